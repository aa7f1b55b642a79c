"""Formulas are data: they are read here by a grammar of their own, and never run as Python."""

from coarsefit.tables.formulas.formula import Formula
from coarsefit.tables.formulas.terms import Terms
from coarsefit.tables.formulas.values import Covariates, label_places

__all__ = ["Covariates", "Formula", "Terms", "label_places"]
