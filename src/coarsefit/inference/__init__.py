"""Estimates, intervals, audits, checks and designs, written once for every rule."""
