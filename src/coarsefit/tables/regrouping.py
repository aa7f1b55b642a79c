"""`--overall` and `--latest`, which add and drop groups between the reading and the fitting."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from coarsefit.arrays import Bools, Ints
from coarsefit.errors import InputError, listed, quoted
from coarsefit.model.groups import OVERALL, Groups
from coarsefit.model.reports import GroupedReports, Origin, Recorded
from coarsefit.model.rule import fold
from coarsefit.options import several
from coarsefit.tables.periods import spans_new_year

_OPTIONS = ("overall", "latest")


class Regrouping(NamedTuple):
    """Old group source[i] goes into new group target[i]. One may go into two, or into none."""

    groups: Groups
    source: Ints
    target: Ints
    places: Ints  # Of the new groups, among those that there would be without --latest.
    origin: Origin


def reading_options(data: object, options: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The options with which to read the data, and the groups that these ask for.

    Any --latest is among the groups, in front unless --by names it.
    """
    known = list(data.groups.keys) if isinstance(data, Recorded) else []
    by = [str(name) for name in several(options.get("by"))] or known
    if options.get("overall") and not by:
        raise InputError("--overall adds up the values of a --by, so give one.", option="overall")
    added = [str(n) for n in several(options.get("latest")) if fold(n) not in map(fold, by)]
    reading = {name: value for name, value in options.items() if name not in _OPTIONS}
    return reading | ({"by": [*added, *by]} if added else {}), [*added, *by]


def is_regrouped(options: Mapping[str, Any]) -> bool:
    return any(options.get(name) for name in _OPTIONS)


def overall_rows(groups: Groups, options: Mapping[str, Any]) -> Bools:
    """The rows that --overall added, which count the pools of the others again."""
    marked = np.zeros(groups.count, dtype=np.bool_)
    for key in reversed(list(groups.keys.values()) if options.get("overall") else []):
        if key.labels[-1] == OVERALL:
            return np.asarray(key.index == len(key.labels) - 1)
    return marked


def regrouping(
    groups: Groups, by: Sequence[str], has_data: Bools, options: Mapping[str, Any], origin: Origin
) -> Regrouping:
    """`by` names the keys that the user asked for. A job may have added others after them."""
    if options.get("overall") and by[-1] in origin.targets:
        raise InputError(
            f"--overall would pool the values of {quoted(by[-1])}, and one rate over them would "
            "mean nothing. Put another --by last.",
            option="overall",
        )
    names = [
        next(n for n in by if fold(n) == fold(each)) for each in several(options.get("latest"))
    ]
    is_latest, remarks = _latest(groups, names, has_data)
    source = np.flatnonzero(is_latest)
    target = source
    if options.get("overall"):
        groups, part, whole = groups.with_overall(by[-1])
        # Where the latest week is the part, the whole is the season to date.
        outer = [name for name in names if name != by[-1]]
        in_whole = np.flatnonzero(_latest_of(is_latest, groups.take(part), outer))
        target = np.r_[part[source], whole[in_whole]]
        source = np.r_[source, in_whole]
    kept, target = np.unique(target, return_inverse=True)
    return Regrouping(groups.take(kept), source, target, kept, origin.remarking(*remarks))


def _latest(groups: Groups, names: Sequence[str], has_data: Bools) -> tuple[Bools, list[str]]:
    chosen = np.ones(groups.count, dtype=np.bool_)
    remarks = []
    for name in names:
        key = groups.keys[name]
        if not key.ordered and len(key.labels) > 1:
            raise InputError(
                f"--latest needs dates or numbers, which have an order, but {quoted(name)} holds "
                f"{listed(key.labels, 4)}.",
                option="latest",
            )
        labelled = chosen & ~key.blank()
        if not (labelled & has_data).any():
            raise InputError(f"No tested pool has a value in {quoted(name)}.", option="latest")
        if spans_new_year(name, key, np.unique(key.index[labelled])):
            raise InputError(
                f"{quoted(name)} runs through New Year, so its highest value may not be the "
                "latest. Give --latest a part of a column of dates, such as date:epiweek, or name "
                "the column of seasons with --seasons.",
                option="latest",
            )
        last = key.index[labelled & has_data].max()
        if later := [key.labels[i] for i in np.unique(key.index[labelled]) if i > last]:
            remarks.append(
                f"The latest {quoted(name)} with results is {quoted(key.labels[last])}. There are "
                f"none for {listed(later, 4)}."
            )
        chosen &= key.index == last
    return chosen, remarks


def _latest_of(is_latest: Bools, groups: Groups, names: Sequence[str]) -> Bools:
    """The groups that share these keys' labels with the latest."""
    same = np.ones_like(is_latest)
    for name in names:
        index = groups.keys[name].index
        same &= index == index[is_latest][0]
    return same


class _Gather(Protocol):
    def __call__(self, data: object, options: Mapping[str, Any], **further: Any) -> Recorded: ...


def regrouped(gather: _Gather) -> _Gather:
    """Give a function that gathers a job's reports the options --overall and --latest."""

    @functools.wraps(gather)
    def run(data: object, options: Mapping[str, Any], **further: Any) -> Recorded:
        reading, by = reading_options(data, options)
        reports = gather(data, reading, **further)
        if not is_regrouped(options):
            return reports
        new = regrouping(reports.groups, by, reports.cells.total() > 0, options, reports.origin)
        cells = reports.cells.take(new.source).merged(new.target, new.groups.count)
        return GroupedReports.of(cells, new.groups, new.origin)

    return run
