"""Estimate a hidden rate from coarsened reports.

Names are imported on first use, so that a command loads only the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from coarsefit.version import __version__ as __version__

# The functions that are also commands, in the order in which help lists them.
COMMANDS = (
    "fit",
    "audit",
    "check",
    "curve",
    "posterior",
    "compare",
    "vector_index",
    "regress",
    "design",
)

_HOMES = {
    "errors": ("InputError",),
    "model.rule": ("Band", "Rule"),
    "model.rules": ("Alarm", "Bins", "Count", "Routing", "Table", "Threshold"),
    "model.reports": ("GroupedReports", "Reports"),
    "tables.reading": ("read",),
    "tables.rule_files": ("load_rule",),
    "tables.source": ("Source", "source"),
    "jobs.rates": ("Fit",),
    "jobs.fit": ("Fits", "fit"),
    "jobs.audit": ("Audit", "Audits", "audit"),
    "jobs.check": ("Check", "Checks", "check"),
    "jobs.curve": ("Curve", "curve"),
    "jobs.posterior": ("Posterior", "Posteriors", "posterior"),
    "jobs.compare": ("Comparison", "Comparisons", "compare"),
    "jobs.vector_index": ("VectorIndex", "VectorIndices", "vector_index"),
    "jobs.regress": ("Regression", "regress"),
    "jobs.design": ("Designs", "design"),
    "jobs.recipes": ("Document", "run"),
    "jobs.simulate": ("simulate",),
}

if TYPE_CHECKING:
    from coarsefit.errors import InputError
    from coarsefit.jobs.audit import Audit, Audits, audit
    from coarsefit.jobs.check import Check, Checks, check
    from coarsefit.jobs.compare import Comparison, Comparisons, compare
    from coarsefit.jobs.curve import Curve, curve
    from coarsefit.jobs.design import Designs, design
    from coarsefit.jobs.fit import Fits, fit
    from coarsefit.jobs.posterior import Posterior, Posteriors, posterior
    from coarsefit.jobs.rates import Fit
    from coarsefit.jobs.recipes import Document, run
    from coarsefit.jobs.regress import Regression, regress
    from coarsefit.jobs.simulate import simulate
    from coarsefit.jobs.vector_index import VectorIndex, VectorIndices, vector_index
    from coarsefit.model.reports import GroupedReports, Reports
    from coarsefit.model.rule import Band, Rule
    from coarsefit.model.rules import Alarm, Bins, Count, Routing, Table, Threshold
    from coarsefit.tables.reading import read
    from coarsefit.tables.rule_files import load_rule
    from coarsefit.tables.source import Source, source
else:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"coarsefit.{home}"), name)
        raise AttributeError(f"module 'coarsefit' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


__all__ = [
    "Alarm",
    "Audit",
    "Audits",
    "Band",
    "Bins",
    "Check",
    "Checks",
    "Comparison",
    "Comparisons",
    "Count",
    "Curve",
    "Designs",
    "Document",
    "Fit",
    "Fits",
    "GroupedReports",
    "InputError",
    "Posterior",
    "Posteriors",
    "Regression",
    "Reports",
    "Routing",
    "Rule",
    "Source",
    "Table",
    "Threshold",
    "VectorIndex",
    "VectorIndices",
    "audit",
    "check",
    "compare",
    "curve",
    "design",
    "fit",
    "load_rule",
    "posterior",
    "read",
    "regress",
    "run",
    "simulate",
    "source",
    "vector_index",
]
