"""Timings and long simulations. docs/measurements.md holds their current figures."""
