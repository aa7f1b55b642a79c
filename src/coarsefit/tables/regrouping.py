"""`--overall` and `--latest`, which add and drop groups between the reading and the fitting."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from coarsefit.arrays import Bools, Ints
from coarsefit.errors import InputError, listed, quoted
from coarsefit.model.groups import Groups
from coarsefit.model.reports import GroupedReports, Recorded
from coarsefit.model.rule import fold
from coarsefit.options import several

OPTIONS = ("overall", "latest")


class Regrouping(NamedTuple):
    """Old group source[i] goes into new group target[i]. One may go into two, or into none."""

    groups: Groups
    source: Ints
    target: Ints
    places: Ints  # Of the new groups, among those that there would be without --latest.
    remarks: Sequence[str]


def with_latest_in_by(options: Mapping[str, Any], known: Sequence[str] = ()) -> dict[str, Any]:
    """The options with each --latest in front of --by, or of the `known` keys of the data."""
    by = [str(name) for name in several(options.get("by"))] or list(known)
    added = [str(n) for n in several(options.get("latest")) if fold(n) not in map(fold, by)]
    if options.get("overall") and not by and added:
        raise InputError("--overall adds up the values of a --by, so give one.", option="overall")
    return {**options, "by": [*added, *by]} if added else dict(options)


def regrouping(
    groups: Groups, by: Sequence[str], has_data: Bools, options: Mapping[str, Any]
) -> Regrouping:
    """`by` names the keys that the user asked for. A job may have added others after them."""
    names = [
        next(n for n in by if fold(n) == fold(each)) for each in several(options.get("latest"))
    ]
    is_latest, remarks = _latest(groups, names, has_data)
    source = np.flatnonzero(is_latest)
    target = source
    if options.get("overall"):
        groups, part, whole = (groups if by else Groups()).with_overall(by[-1] if by else None)
        # Where the latest week is the part, the whole is the season to date.
        outer = [name for name in names if name != by[-1]]
        in_whole = np.flatnonzero(_latest_of(is_latest, groups.take(part), outer))
        target = np.r_[part[source], whole[in_whole]]
        source = np.r_[source, in_whole]
    kept, target = np.unique(target, return_inverse=True)
    return Regrouping(groups.take(kept), source, target, kept, remarks)


def _latest(groups: Groups, names: Sequence[str], has_data: Bools) -> tuple[Bools, list[str]]:
    chosen = np.ones(groups.count, dtype=np.bool_)
    remarks = []
    for name in names:
        key = groups.keys[name]
        if not key.ordered:
            raise InputError(
                f"--latest needs dates or numbers, which have an order, but {quoted(name)} holds "
                f"{listed(key.labels, 4)}.",
                option="latest",
            )
        labelled = chosen & ~key.blank()
        if not (labelled & has_data).any():
            raise InputError(f"No tested pool has a value in {quoted(name)}.", option="latest")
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
        rest = {name: value for name, value in options.items() if name not in OPTIONS}
        if not any(options.get(name) for name in OPTIONS):
            return gather(data, rest, **further)
        known = list(data.groups.keys) if isinstance(data, Recorded) else []
        widened = with_latest_in_by(options, known)
        reports = gather(data, {n: v for n, v in widened.items() if n not in OPTIONS}, **further)
        by = [str(name) for name in several(widened.get("by"))] or known
        new = regrouping(reports.groups, by, reports.cells.total() > 0, options)
        cells = reports.cells.take(new.source).merged(new.target, new.groups.count)
        return GroupedReports.of(cells, new.groups, reports.origin.remarking(*new.remarks))

    return run
