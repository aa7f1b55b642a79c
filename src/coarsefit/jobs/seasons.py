"""`--seasons`: the latest season against the earlier ones, period by period."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from coarsefit.arrays import Floats, Ints, sum_by
from coarsefit.errors import InputError, listed, quoted
from coarsefit.jobs.results import Result, Results
from coarsefit.lazy import Lazy
from coarsefit.model.groups import OVERALL, Groups, Key
from coarsefit.tables.dates import MONTHS
from coarsefit.tables.periods import finest_time, positions
from coarsefit.tables.results import ResultTable
from coarsefit.views import seasons as seasons_view
from coarsefit.views.view import View

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, kw_only=True)
class SeasonRow(Result):
    """One period of the latest season. The job decides which of the two estimates it has."""

    pools: int | None
    positives: int | None
    rate: float | None = None
    vector_index: float | None = None
    low: float | None
    high: float | None
    earlier_seasons: int
    earlier_mean: float | None
    earlier_min: float | None
    earlier_max: float | None
    status: str
    notes: tuple[str, ...]


class Seasons(Results[SeasonRow]):
    row_type = SeasonRow

    def view(self) -> View:
        return seasons_view.view(self.table)

    def draw(self) -> "Figure":
        from coarsefit.plots.seasons import plot_seasons

        return plot_seasons(self.table)


def against_earlier(table: ResultTable, column: str, week: str | None) -> Seasons:
    """`table` has an estimate for each season and period, and perhaps for further groups.

    Where a group of dated weeks is named, the seasons are the years of those.
    """
    if week:
        keys = table.groups.keys
        years = _relabelled(keys[week], [label[:4] for label in keys[week].labels])
        table = replace(table, groups=replace(table.groups, keys={column: years, **keys}))
    season, period, groups, line = _matched(table.groups, column)
    estimate = table.columns[table.estimate]
    known = ~np.isnan(estimate) & ~season.blank()
    has_data = (known | (table.columns["pools"] > 0)) & ~season.blank()
    if len(np.unique(season.index[has_data])) < 2:
        raise InputError(
            f"--seasons needs results from two or more values of {quoted(column)}.",
            option="seasons",
        )
    latest = season.index[has_data].max()
    now = np.flatnonzero(season.index == latest)
    earlier = np.flatnonzero(known & (season.index < latest))

    def this_season(values: Floats) -> Floats:
        placed = np.full(groups.count, np.nan)
        placed[line[now]] = values[now]
        return placed

    names = ("pools", "positives", table.estimate, "low", "high")
    columns: dict[str, Any] = {name: this_season(table.columns[name]) for name in names}
    # An estimate at the top of the range would swamp the mean, so its lower limit stands for it.
    at_top = table.at_top()
    values = np.where(at_top, table.columns["low"], estimate)
    columns |= _summary(values[earlier], line[earlier], groups.count)
    columns["status"] = ["no-data"] * groups.count
    columns["notes"] = [()] * groups.count
    for row in now.tolist():
        for name in ("status", "notes"):
            columns[name][line[row]] = table.columns[name][row]
    for place in np.unique(line[earlier[at_top[earlier]]]).tolist():
        columns["notes"][place] += ("earlier-at-limit",)
    settings = {
        **table.settings,
        "period": period,
        "season": season.labels[latest],
        "earlier": [season.labels[i] for i in np.unique(season.index[earlier])],
    }
    parts = {"seasons": Lazy(lambda: table)}
    summed = ResultTable(settings, groups, columns, table.origin, parts)
    return Seasons(summed.take(np.unique(line[np.r_[now, earlier]])))


def _summary(values: Floats, line: Ints, lines: int) -> dict[str, Floats]:
    """Each season counts once, however many pools it had."""
    count = np.bincount(line, minlength=lines).astype(np.float64)
    least, most = np.full((2, lines), np.nan)
    np.fmin.at(least, line, values)
    np.fmax.at(most, line, values)
    mean = sum_by(line, values, lines) / np.where(count > 0, count, np.nan)
    return {
        "earlier_seasons": count,
        "earlier_mean": mean,
        "earlier_min": least,
        "earlier_max": most,
    }


def _matched(groups: Groups, column: str) -> tuple[Key, str, Groups, Ints]:
    """Each row's season, the name of the period, and the groups that seasons have in common."""
    season = groups.keys[column]
    if not season.ordered or OVERALL in season.labels:
        raise InputError(
            f"--seasons needs years or other labels with an order, but {quoted(column)} holds "
            f"{listed(season.labels, 4)}.",
            option="seasons",
        )
    keys = {name: key for name, key in groups.keys.items() if name != column}
    period = finest_time(Groups(keys, groups.count))
    if period is None or keys[period].dated == "year" or OVERALL in keys[period].labels:
        raise InputError(
            "--seasons compares like with like, since this season may be unfinished. Give --by a "
            "column of weeks or months, such as `--by date:epiweek`, and do not add them up with "
            "--overall.",
            option="by",
        )
    key = keys[period]
    if key.dated and season.dated == "year":
        season = _relabelled(key, [label[:4] for label in key.labels])
    if key.dated:
        is_monthly = key.dated == "month"
        key = _relabelled(key, [label[5:] for label in key.labels])
        if is_monthly:
            key = replace(
                key, labels=[each and MONTHS[int(each) - 1].title() for each in key.labels]
            )
    keys[period] = _in_season_order(key, season)
    common, line = Groups.of_rows(keys, groups.count)
    if len(np.unique(line * len(season.labels) + season.index)) < groups.count:
        raise InputError(
            f"A value of {quoted(column)} holds the same {quoted(period)} of two years. Give a "
            "column that names each season, or the year of the same dates, as in "
            "`--seasons date:year`.",
            option="seasons",
        )
    return season, period, common, line


def _relabelled(key: Key, texts: list[str]) -> Key:
    labels = sorted(set(texts), key=lambda label: (label == "", label))
    place = {label: i for i, label in enumerate(labels)}
    return Key(labels, np.array([place[text] for text in texts])[key.index], ordered=True)


def _in_season_order(key: Key, season: Key) -> Key:
    """A season named like 2022-23 runs through New Year, so it begins after its longest pause."""
    count = len(key.labels) - ("" in key.labels)
    gaps = np.diff(positions(key)[:count])
    if all(label.isdecimal() for label in season.labels if label) or gaps.max(initial=0) < 4:
        return key
    order = np.r_[np.roll(np.arange(count), -gaps.argmax() - 1), count : len(key.labels)]
    return replace(key, labels=[key.labels[i] for i in order], index=np.argsort(order)[key.index])
