"""The options that act on a finished table: --seasons, --action-level and --across."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from coarsefit.errors import InputError, quoted
from coarsefit.jobs.results import Results
from coarsefit.model.numbers import is_ratio, positive
from coarsefit.model.rule import fold
from coarsefit.options import several
from coarsefit.tables.across import pivot
from coarsefit.tables.regrouping import reading_options, regrouping
from coarsefit.tables.table import split_part
from coarsefit.views.titers import in_titers

OPTIONS = ("across", "seasons", "action_level")


def arranged(
    run: Callable[[dict[str, Any]], Results[Any]], options: Mapping[str, Any], known: list[str]
) -> Results[Any]:
    """Run a job with the groups that these options need. `known` are the data's own groups."""
    own = {name: value for name, value in options.items() if name not in OPTIONS}
    by = [str(name) for name in several(options.get("by"))] or known
    across, seasons = (_as_spelled(options.get(name), by) for name in ("across", "seasons"))
    level = options.get("action_level")
    if level is not None:
        level = positive(level, "--action-level", "action_level")
    if across and across not in by:
        by = own["by"] = [*by, across]
    latest = []
    week = None
    if seasons:
        if across and fold(across) == fold(seasons):
            raise InputError(
                f"Give {quoted(across)} to either --across or --seasons.", option="across"
            )
        if "threshold" in options:
            raise InputError("With --seasons, use --action-level.", option="threshold")
        # Earlier seasons are needed whole, so the latest week is chosen afterwards.
        latest = [name for name in several(own.pop("latest", None)) if fold(name) != fold(seasons)]
        _, by = reading_options(None, {"by": by, "latest": latest})
        own["by"] = [name for name in by if name != seasons]
        week = _dated_week(seasons, by)
        if not week:  # Its label holds the year, even across New Year.
            own["by"].insert(0, seasons)
    results = run(own)
    if seasons:
        results = _against_earlier(results, seasons, week, latest)
    if level is not None:
        per = results.table.settings["per"]
        results = _with_action_level(
            results, level * per if is_ratio(options["action_level"]) else level
        )
    if across:
        table = replace(results.table, settings={**results.table.settings, "across": across})
        pivot(table)  # Refuses a table that is too large.
        results = replace(results, table=table)
    return results


def _as_spelled(name: object, by: list[str]) -> str | None:
    return None if name is None else next((n for n in by if fold(n) == fold(name)), str(name))


def _dated_week(seasons: str, by: list[str]) -> str | None:
    """The group of weeks, if those and the years are both parts of one column of dates."""
    column, part = split_part(seasons)
    weeks = {(fold(column), "week"), (fold(column), "epiweek")} if part == "year" else set()
    return next((name for name in by if split_part(fold(name)) in weeks), None)


def _against_earlier(
    results: Results[Any], seasons: str, week: str | None, latest: list[str]
) -> Results[Any]:
    from coarsefit.jobs.seasons import against_earlier

    if "tcid50" in results.table.columns:
        raise InputError("--seasons compares rates, and not titers.", option="seasons")
    compared = against_earlier(results.table, seasons, week)
    table = compared.table
    has_data = (table.columns["pools"] > 0) | ~np.isnan(table.columns[table.estimate])
    chosen = regrouping(
        table.groups, list(table.groups.keys), has_data, {"latest": latest}, table.origin
    )
    return compared.take(chosen.places)


def _with_action_level(results: Results[Any], level: float) -> Results[Any]:
    table = results.table
    reaches = [
        None if value is None else value >= level * (1 - 1e-12)
        for value in in_titers(table).values(table.estimate)
    ]
    settings = {**table.settings, "action_level": level}
    columns = {**table.columns, "reaches_action_level": reaches}
    return replace(results, table=replace(table, settings=settings, columns=columns))
