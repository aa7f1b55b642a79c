"""The options that choose, arrange and word the results of a job that reads data."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, TypedDict

from coarsefit.options import Option

_layout = partial(Option, group="Bulletins")
_wording = partial(Option, group="Wording")


class WordingOptions(TypedDict, total=False):
    title: Annotated[str | None, _wording("Title", "The title of the report.")]
    pool_name: Annotated[
        str | None, _wording("Pools are called", "What to call the pools, such as tubes.")
    ]
    trial_name: Annotated[
        str | None, _wording("Trials are called", "What a pool is made of, such as mosquitoes.")
    ]
    unit: Annotated[
        str | None, _wording("Unit", "The unit in which the amounts are given, such as mL.")
    ]


class ResultOptions(WordingOptions, total=False):
    overall: Annotated[
        bool,
        _layout("Overall", "Add a row for all values of the last --by together.", "switch"),
    ]
    latest: Annotated[
        str | Sequence[str] | None,
        _layout(
            "Latest only",
            "Group by a column of weeks or dates, and show only the latest that has data.",
            "column",
            repeats=True,
        ),
    ]


class LayoutOptions(TypedDict, total=False):
    """For jobs with one estimate in each row."""

    across: Annotated[
        str | None,
        _layout(
            "Across the table",
            "Give each value of this column its own column, as in a table of weeks by zones.",
            "column",
        ),
    ]
    seasons: Annotated[
        str | None,
        _layout(
            "Seasons",
            "Set the latest of this column's seasons against the earlier ones, week by week.",
            "column",
        ),
    ]
    action_level: Annotated[
        float | str | None,
        _layout("Action level", "Mark the estimates that reach this, on the scale of --per."),
    ]
