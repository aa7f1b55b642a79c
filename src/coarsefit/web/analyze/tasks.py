"""The jobs that the page offers, and which of their options come first.

An option that is named nowhere here still appears, under the heading of its group.
"""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import coarsefit
from coarsefit.jobs.design import QUESTIONS


class Task(NamedTuple):
    label: str
    action: str  # The words on the button that starts it.
    commands: tuple[str, ...]
    # Tasks with the same kind of input share their choices.
    input: Literal["table", "series", "plan", "recipe"] = "table"


class Shape(NamedTuple):
    """What one row of a table stands for."""

    label: str
    needs: tuple[str, ...]
    allows: tuple[str, ...] = ()
    lists: tuple[str, ...] = ()  # Options that take an entry for each column of dilutions.
    is_measured: bool = True  # Whether the user must say how much is in a pool.


_OWN_TASK = ("fit", "compare", "vector_index", "regress", "design", "run")
TASKS: Mapping[str, Task] = {
    "fit": Task("Estimate rates", "Estimate", ("fit",)),
    "series": Task("Type a dilution series", "Estimate", ("fit",), "series"),
    "compare": Task("Compare groups", "Compare", ("compare",)),
    "vector_index": Task("Vector index", "Work out the index", ("vector_index",)),
    "regress": Task("Regression", "Fit the regression", ("regress",)),
    "design": Task("Plan a study", "Answer", tuple(f"design {q}" for q in QUESTIONS), "plan"),
    "recipe": Task("Run a recipe", "Make the bulletin", (), "recipe"),
    "more": Task(
        "Checks and more",
        "Work it out",
        tuple(name for name in coarsefit.COMMANDS if name not in _OWN_TASK),
    ),
}

_WORDS = ("means", "positive_if")
_RETESTS = ("retest", "retest_sensitivity", "retest_specificity")
SHAPES: Mapping[str, Shape] = {
    "pool": Shape("one pool, with its result", ("report",), ("freq", "pool_id", *_WORDS)),
    "batch": Shape("several pools: positive and tested", ("positives", "pools"), ("means",)),
    "split": Shape("several pools: positive and negative", ("positives", "negatives"), ("means",)),
    "member": Shape(
        "one member of a pool", ("pool_id", "report"), (*_RETESTS, *_WORDS), is_measured=False
    ),
    "wide_batch": Shape("a series: positives at each dilution", (), (), ("positives", "pools")),
    "wide_pool": Shape("a series: a result at each dilution", (), _WORDS, ("report",)),
    "tray": Shape("one tray of wells", ("tray",), ("positives", "dilution"), is_measured=False),
    "export": Shape(
        "a row of a known export",
        (),
        ("size", "amount", "dilution", "positives", "report", *_WORDS),
        is_measured=False,
    ),
}
MEASURES: Mapping[str, str] = {
    "size": "how many are in each pool",
    "amount": "the volume or dose of each",
    "total_size": "how many are in a row's pools in all",
    "total_amount": "the volume of a row's pools in all",
}
AMOUNTS_ONLY = ("dilution", "dilution_as", "titer", "unit")

ABOUT_THE_CATCH = ("trap", "nights", "total_nights", "caught")
ABOUT_SITES = ("cluster", "form", "icc", "cluster_pools", "max_cluster_pools", "cost_cluster")
# The page's heading for each declared group, in order.
GROUPS: Mapping[str, str] = {
    "Tables": "Filters and other tables",
    "Sites": "Sites and clusters",
    "The test": "The test",
    **dict.fromkeys(("Pools", "Laboratory sheets", "Members and retests"), "More about the pools"),
    "": "Methods and more",
    **dict.fromkeys(("Output", "Bulletins", "Wording"), "Layout and wording"),
    "Untidy files": "Untidy files",
}

_PLAN = ("rate", "size")
FIRST: Mapping[str, tuple[str, ...]] = {
    "fit": ("by", "per", "titer"),
    "compare": ("between", "baseline", "per"),
    "vector_index": ("species", "by", "nights", "trap", "total_nights", "catches", "caught"),
    "regress": ("formula", "random"),
    "audit": ("to", "by"),
    "check": ("by", "time", "cluster"),
    "curve": ("by", "at"),
    "posterior": ("by", "prior", "below"),
    "design evaluate": (*_PLAN, "pools"),
    "design size": ("rate", "pools", "max_size"),
    "design precision": (*_PLAN, "width"),
    "design power": (*_PLAN, "threshold", "power"),
    "design detect": (*_PLAN, "probability"),
}


def job_of(command: str) -> Callable[..., Any]:
    name, _, question = command.partition(" ")
    job = getattr(coarsefit, name)
    found: Callable[..., Any] = getattr(job, question) if question else job
    return found
