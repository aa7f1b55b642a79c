"""`read`: a file or a dataframe as reports."""

import io
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack, overload

from coarsefit.errors import InputError
from coarsefit.model.cells import Cells
from coarsefit.model.groups import Groups
from coarsefit.model.reports import GroupedReports, Recorded, Reports
from coarsefit.tables import where
from coarsefit.tables.layout import Layout, open_layout
from coarsefit.tables.members import SPLIT_BY_GROUP, SPLIT_BY_WHERE, Roster
from coarsefit.tables.options import Names, UngroupedOptions, given
from coarsefit.tables.pools import read_groups, read_pools
from coarsefit.tables.rows import Field, Rows


@overload
def read(
    data: object = None, *, by: None = None, **options: Unpack[UngroupedOptions]
) -> Reports: ...
@overload
def read(data: object, *, by: Names, **options: Unpack[UngroupedOptions]) -> GroupedReports: ...
def read(
    data: object = None, *, by: Names | None = None, **options: Unpack[UngroupedOptions]
) -> Recorded:
    """Read a path, an open file or a dataframe, with the options of the command line.

    A string names a column and a number stands for itself. With `by`, the result is in groups.
    """
    found = read_with(data, given({**options, "by": by}), {})
    return found if by is None else GroupedReports.of(found.cells, found.groups, found.origin)


def read_with(data: object, options: Mapping[str, Any], further: Mapping[str, str]) -> Recorded:
    """Read, grouping also by `further`: the options of a job, each with the column it names."""
    with open_layout(data, options, list(further.values())) as layout:
        extra = {name: layout.further(name, option) for option, name in further.items()}
        rows = layout.rows(list(extra.values()))
        roster = apply_where(rows, layout)
        groups, cells = tally_cells(rows, layout, roster, {**layout.by, **extra})
    origin = replace(
        rows.origin(), options=options, data=None if isinstance(data, io.IOBase) else data
    )
    return (GroupedReports if groups.keys else Reports).of(cells, groups, origin)


def apply_where(rows: Rows, layout: Layout) -> Roster | None:
    """Leave out the rows that `--where` excludes. For members, also say which pool each is in."""
    roster = Roster(rows, layout) if "pool_id" in layout.roles else None
    excluded = where.excluded(rows, layout.tests)
    if roster:
        roster.require_shared(excluded, SPLIT_BY_WHERE)
    rows.skip(excluded, where.LEFT_OUT)
    return roster


def tally_cells(
    rows: Rows, layout: Layout, roster: Roster | None, by: Mapping[str, Field]
) -> tuple[Groups, Cells]:
    """The groups and the histogram of the live rows."""
    listed = rows.live
    found, row = roster.members() if roster else read_pools(rows, layout)
    require_some(rows)
    groups, group = read_groups(rows, by, listed)
    if roster:
        roster.require_shared(group, SPLIT_BY_GROUP)
    return groups, found.cells(group[row], groups.count)


def require_some(rows: Rows) -> None:
    if not rows.live.any():
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in rows.origin().skipped)
        raise InputError(
            f"No row holds a tested pool. Every row was skipped ({reasons}).", option="file"
        )
