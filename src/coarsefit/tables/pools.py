"""From rows to groups and pools."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from coarsefit import limits
from coarsefit.arrays import Bools, Floats, Ints
from coarsefit.errors import InputError, quoted
from coarsefit.inference.regression.outcomes import PoolOutcomes
from coarsefit.model import validity
from coarsefit.model.groups import Groups
from coarsefit.tables.batch_totals import doubt_totals, shared_out
from coarsefit.tables.dilutions import column_reading, read_dilutions
from coarsefit.tables.layout import Layout
from coarsefit.tables.outcomes import pools_in, read_outcomes
from coarsefit.tables.roles import Roles
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.scan import Field


def read_groups(
    rows: Rows, fields: Mapping[str, Field], listed: Bools | None = None
) -> tuple[Groups, Ints]:
    """The groups of the live rows, and each row's group.

    A `listed` row that was skipped still names its group, unless, like a footnote, it has none.
    """
    keys = {name: rows.key(field) for name, field in fields.items()}
    kept = rows.live
    if listed is not None and keys:
        kept = kept | (listed & ~np.logical_and.reduce([key.blank() for key in keys.values()]))
    live = np.flatnonzero(kept)
    keys = {name: key.take(live) for name, key in keys.items()}
    for name, key in keys.items():
        if blank := rows.count[live][key.blank()].sum():
            rows.remarks.append(
                f"{quoted(name)} is blank in {blank:,.0f} of the rows, which form a group of "
                "their own."
            )
    groups, found = Groups.of_rows(keys, len(live))
    if groups.count > limits.GROUPS:
        raise InputError(
            f"There are {groups.count:,} groups, past the limit of {limits.GROUPS:,}.", option="by"
        )
    group = np.zeros(len(rows.live), dtype=np.int64)
    group[live] = found
    return groups, group


class _Runs(NamedTuple):
    """Runs of identical pools, and each one's row in the tally."""

    size: Floats
    code: Ints
    pools: Floats
    row: Ints


def read_pools(rows: Rows, layout: Layout) -> tuple[PoolOutcomes, Ints]:
    """Runs of identical pools, and each one's row in the tally.

    Rows that hold no pool are skipped, and impossible ones refused.
    """
    if layout.export:
        layout.export.skip_failures(rows)
    roles = [each.get("dilution", 1.0) for each in layout.series]
    reading = column_reading(rows, roles, layout.options.get("dilution_as"))
    if len(layout.series) == 1:
        runs = _runs(rows, layout, layout.roles, reading)
    else:
        runs = _runs_across(rows, layout, reading)
    if runs.pools.sum() > limits.POOLS:
        raise InputError(
            f"There are more than {limits.POOLS:,} pools, which is the limit.", option="file"
        )
    return PoolOutcomes(layout.rule, layout.hidden, runs.size, runs.code, runs.pools), runs.row


def trials_held(rows: Rows, layout: Layout) -> Floats:
    """The trials in each row's pools, whether or not those have a report yet."""
    held = np.zeros(len(rows.live))
    for roles in layout.series:
        if "total_size" in roles:
            trials = rows.numbers(roles["total_size"])
        else:
            trials = rows.numbers(roles["size"]) * pools_in(rows, roles)
        held += np.maximum(np.nan_to_num(trials), 0)
    return held


def _runs_across(rows: Rows, layout: Layout, reading: str) -> _Runs:
    """Each column of a wide sheet skips cells of its own, and a row goes once all are skipped."""
    views = [rows.among(rows.live) for _ in layout.series]
    parts = [
        _runs(view, layout, roles, reading)
        for view, roles in zip(views, layout.series, strict=True)
    ]
    used = np.logical_or.reduce([view.live for view in views])
    rows.skip(~used, "no report")
    for view, roles in zip(views, layout.series, strict=True):
        field = roles.get("report", roles.get("positives"))
        assert isinstance(field, Field)
        if "tray" in layout.options:
            rows.refuse(~view.live, field, lambda _: "this tray has no count. If none, write 0.")
        rows.remarks += view.remarks
    if cells := sum(rows.count[rows.live & ~view.live].sum() for view in views):
        plural = "s" if cells > 1 else ""
        rows.remarks.append(f"Left out {cells:,.0f} cell{plural} with no result.")
    return _Runs(*map(np.concatenate, zip(*parts, strict=True)))


def _runs(rows: Rows, layout: Layout, roles: Roles, reading: str) -> _Runs:
    """The pools of one column of outcomes. `reading` says how its dilutions are written."""
    rule = layout.rule
    hidden = layout.hidden
    code, pools = read_outcomes(rows, layout, roles)
    rows.skip(pools.sum(axis=0) == 0, "no pools")
    measure = hidden.measure if hidden.measure in roles else f"total_{hidden.measure}"
    role = roles[measure]
    size = rows.numbers(role)
    if measure == "amount" and isinstance(role, Field):
        _doubt_powers(rows, role, size)

    def refuse(bad: Bools, option: str, message: Callable[[int], str]) -> None:
        option = measure if option == hidden.measure else option
        rows.refuse(bad, roles.get(option, role), message, option)

    advice = "Fill it in, or leave the row out with --where."
    refuse(
        np.isnan(size), measure, lambda _: f"there is a report but no {hidden.measure}. {advice}"
    )
    dilution = read_dilutions(rows, roles.get("dilution", 1.0), reading)
    size = np.where(rows.live, size * dilution, 1.0)
    validity.require_sizes(hidden, size, refuse)
    if measure == hidden.measure:
        doubt_totals(rows, role, pools.sum(axis=0))
    else:
        size = shared_out(rows, layout, role, size, pools.sum(axis=0))
    reactive = (code != rule.nonreactive) & (pools > 0)
    refuse(
        (size == 0) & reactive.any(axis=0),
        measure,
        lambda row: (
            f"a pool of {hidden.measure} 0 cannot give the report "
            f"{quoted(rule.report(int(code[reactive[:, row], row][0])))}. Correct the "
            f"{hidden.measure}, or leave the row out with --where."
        ),
    )
    rows.skip(size == 0, f"{hidden.measure} 0")
    for codes, counts in zip(code, pools, strict=True):
        used = rows.live & (counts > 0)
        validity.require_possible(
            rule,
            hidden,
            size,
            np.where(used, codes, 0),
            lambda bad, *rest, used=used: refuse(bad & used, *rest),
        )
    held = rows.live & (pools > 0)
    cell = np.flatnonzero(held)
    row = cell % len(size) if len(held) > 1 else cell
    return _Runs(size[row], code.take(cell), pools.take(cell) * rows.count[row], row)


def _doubt_powers(rows: Rows, field: Field, amounts: Floats) -> None:
    """A CSV file keeps no superscripts, so a series of doses becomes 103, 104 and 105."""
    if field.column in rows.scan.types:
        return
    like_a_power = (amounts >= 100) & (amounts < 110) & (amounts % 1 == 0)
    if len(np.unique(amounts[like_a_power])) < 3:
        return
    if not (rows.live & ~like_a_power & ~np.isin(amounts, (0, 1, 10))).any():
        texts = rows.texts(field)
        rows.refuse(
            texts.where(texts.distinct.str.contains("^10[1-9]$")),
            field,
            lambda row: (
                f"{amounts[row]:.0f} may be 10^{amounts[row] - 100:.0f} without its superscript. "
                f"Write it so, or as the text {amounts[row]:.1f}."
            ),
        )
