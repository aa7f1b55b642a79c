"""`read`: a file or a dataframe as reports."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Unpack, overload

from coarsefit.errors import InputError, flag
from coarsefit.model.reports import GroupedReports, Recorded, Reports
from coarsefit.options import Option, several, takes_options
from coarsefit.tables.layout import Layout, open_layout
from coarsefit.tables.members import SPLIT_BY_GROUP, Roster
from coarsefit.tables.options import By, Names, UngroupedOptions
from coarsefit.tables.pools import read_groups, read_pools
from coarsefit.tables.regrouping import regrouped
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.scan import Field

Keep = Annotated[
    Names | None,
    Option(
        "Keep",
        "A column that a later job needs, such as a cluster, a time or a covariate.",
        "column",
        repeats=True,
    ),
]


@overload
def read(
    data: object = None, *, by: None = None, keep: Keep = None, **options: Unpack[UngroupedOptions]
) -> Reports: ...
@overload
def read(
    data: object, *, by: Names, keep: Keep = None, **options: Unpack[UngroupedOptions]
) -> GroupedReports: ...
@takes_options
def read(
    data: object = None, *, by: By = None, keep: Keep = None, **options: Unpack[UngroupedOptions]
) -> Recorded:
    """Read a path, a source, an open file or a dataframe, with the options of the command line.

    A string names a column and a number stands for itself. With `by`, the result is in groups.
    """
    kept = several(keep)
    layout = open_layout(
        data, options if by is None else {**options, "by": by}, kept
    ).keeping_apart()
    rows = layout.rows(layout.table.field(name, "keep") for name in kept)
    reports = reports_of(rows, layout, layout.by)
    reports.kept = replace(layout, table=layout.table.keeping(rows, numbered=bool(kept)))
    return reports


def layout_of(
    data: object, options: Mapping[str, Any], names: Sequence[str], option: str
) -> Layout:
    """The layout of a job's data, in which `option` needs further columns."""
    if not isinstance(data, Recorded):
        return open_layout(data, options, names).keeping_apart(names)
    for given in options.keys() - {"by"}:
        raise InputError(
            f"These reports are already read. Give {flag(given)} to cf.read instead.", option=given
        )
    if not isinstance(data.kept, Layout):
        raise InputError(
            f"{flag(option)} names a column, and these reports have none. Give the file or "
            "dataframe.",
            option=option,
        )
    return replace(data.kept, options={**data.kept.options, **options}).keeping_apart(names)


@regrouped
def gather(data: object, options: Mapping[str, Any], **further: Names | None) -> Recorded:
    """A job's reports, grouped also by the columns that its own options name."""
    columns = {name: option for option, names in further.items() for name in several(names)}
    if isinstance(data, Recorded) and not options and columns.keys() <= data.groups.keys.keys():
        return data
    layout = layout_of(data, options, list(columns), next(iter(columns.values()), "by"))
    if isinstance(data, Recorded):
        columns = {name: option for name, option in columns.items() if name not in layout.by}
    extra = {name: layout.further(name, option) for name, option in columns.items()}
    reports = reports_of(layout.rows(extra.values()), layout, layout.by | extra)
    coarsened = isinstance(data, Recorded) and data.rule != reports.rule
    return reports.coarsen(data.rule) if isinstance(data, Recorded) and coarsened else reports


def reports_of(rows: Rows, layout: Layout, by: Mapping[str, Field]) -> Recorded:
    """The histogram of the live rows, in groups."""
    listed = rows.live
    roster = roster_of(rows, layout)
    found, row = roster.members() if roster else read_pools(rows, layout)
    require_some(rows)
    groups, group = read_groups(rows, by, listed)
    if roster:
        roster.require_shared(group, SPLIT_BY_GROUP)
    cells = found.cells(group[row], groups.count)
    return (GroupedReports if by else Reports).of(cells, groups, layout.origin(rows))


def roster_of(rows: Rows, layout: Layout) -> Roster | None:
    """Which pool each row is in, where rows are members."""
    return Roster(rows, layout) if layout.shape.has_members else None


def require_some(rows: Rows) -> None:
    if not rows.live.any():
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in rows.skipped)
        raise InputError(
            f"No row holds a tested pool. Every row was skipped ({reasons}).", option="file"
        )
