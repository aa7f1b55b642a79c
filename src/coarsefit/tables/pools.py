"""From rows to groups and pools."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from coarsefit import limits
from coarsefit.arrays import Bools, Floats, Ints
from coarsefit.errors import InputError, quoted
from coarsefit.inference.regression.outcomes import PoolOutcomes
from coarsefit.model import validity
from coarsefit.model.groups import Groups
from coarsefit.model.hidden import BINOMIAL
from coarsefit.model.rules import Alarm
from coarsefit.tables import words
from coarsefit.tables.dilutions import column_reading, read_dilutions
from coarsefit.tables.layout import Layout
from coarsefit.tables.roles import MEASURES, Roles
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
        elif "negatives" in roles:
            pools = rows.numbers(roles["positives"]) + rows.numbers(roles["negatives"])
            trials = pools * rows.numbers(roles["size"])
        elif "positives" in roles and "pools" not in roles:
            trials = _out_of(rows, roles["positives"])[1] * rows.numbers(roles["size"])
        else:
            pools = rows.numbers(roles.get("pools", roles.get("freq", 1.0)))
            trials = pools * rows.numbers(roles["size"])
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
    code, pools = (_batches if "positives" in roles else _reports)(rows, layout, roles)
    rows.skip(pools.sum(axis=0) == 0, "no pools")
    measure = hidden.measure if hidden.measure in roles else f"total_{hidden.measure}"
    role = roles[measure]
    size = rows.numbers(role)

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
        _doubt_totals(rows, role, pools.sum(axis=0))
    else:
        size = _shared_out(rows, layout, role, size, pools.sum(axis=0))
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
    kind, row = np.nonzero(rows.live & (pools > 0))
    return _Runs(size[row], code[kind, row], pools[kind, row] * rows.count[row], row)


def _shared_out(
    rows: Rows, layout: Layout, role: Field | float, total: Floats, pools: Floats
) -> Floats:
    """Each pool's part of its batch's total. A mean size need not be whole."""
    size = np.where(rows.live, total / np.maximum(pools, 1), 1.0)
    if layout.hidden is BINOMIAL:
        rows.refuse(
            (size > 0) & (size < 1),
            role,
            lambda row: (
                f"{total[row]:.0f} trials cannot fill {pools[row]:.0f} pools. If that is the size "
                "of each pool, give it as --size."
            ),
            "total_size",
        )
        rows.refuse(
            (size % 1 > 0) & (not isinstance(layout.rule, Alarm)),
            role,
            lambda row: (
                f"{total[row]:.0f} trials do not divide into {pools[row]:.0f} equal pools, which "
                f"the rule {layout.rule} needs. Give each pool's --size."
            ),
            "total_size",
        )
    if (pools[rows.live] > 1).any():
        rows.remarks.append(
            f"Only the total {layout.hidden.measure} of each batch is known, so its pools were "
            "taken as equal. If they differed much, the rate is likely to be somewhat higher."
        )
    return size


def _doubt_totals(rows: Rows, role: Field | float, pools: Floats) -> None:
    """A size that keeps step with the number of pools, or is called a total, is likely one."""
    if not isinstance(role, Field) or (pools[rows.live] == 1).all():
        return
    size = rows.numbers(role)
    used = rows.live & (size > 0)
    if not used.any():
        return
    each = np.log(size[used] / pools[used])
    in_step = 2 * each.std() < np.log(size[used]).std() and len(np.unique(pools[used])) > 1
    name = rows.name(role)
    is_named = re.search(r"(?i)total|tested", name) and (role.option == "amount" or each.min() >= 0)
    if in_step or is_named:
        rows.remarks.append(
            f"{quoted(name)} was read as the {role.option} of each single pool, but it looks like "
            f"a total over the row's pools. If so, these rates are far too low: give "
            f"`--total-{role.option} {name}` in the place of --{role.option}."
        )


def _reports(rows: Rows, layout: Layout, roles: Roles) -> tuple[Ints, Floats]:
    """One report in each row."""
    field = roles["report"]
    assert isinstance(field, Field)
    code = words.report_codes(rows, field, layout.rule, layout.means, layout.cut_off)
    measure = next(roles[name] for name in MEASURES if name in roles)
    unfilled = code == words.BLANK
    if unfilled.any():  # A row with no size or amount either, such as a footnote, holds no pool.
        unfilled &= rows.numbers(measure, unfilled & rows.live, strict=False) > 0
    words.require_filled(rows, unfilled, field, layout.rule, layout.cut_off)
    rows.skip(code == words.BLANK, "no report")
    rows.skip(code == words.SKIP, "skipped by --means" if "means" in layout.options else "pending")
    return code[None], _counts(rows, roles.get("freq", 1.0), "freq")[None]


def _batches(rows: Rows, layout: Layout, roles: Roles) -> tuple[Ints, Floats]:
    """So many positives among so many pools in each row."""
    codes = words.two_codes(layout.rule, "positives")
    role = roles["positives"]
    means = words.meanings(layout.rule, layout.options.get("means"), {})
    if set(means.values()) - {words.SKIP}:
        raise InputError(
            "With --positives, --means can only skip a word, as in `--means ND=skip`.",
            option="means",
        )
    if isinstance(role, Field):
        rows.skip(words.skipped_cells(rows, role, means), "skipped by --means")
    if "negatives" in roles:
        rows.skip(rows.blank(role) & rows.blank(roles["negatives"]), "no report")
        positives = _counts(rows, role, "positives")
        negatives = _counts(rows, roles["negatives"], "negatives")
    else:
        rows.skip(rows.blank(role), "no report")
        positives, pools = _positives_and_pools(rows, roles)
        negatives = pools - positives
        advice = "Check --positives and " + ("--tray." if "tray" in layout.options else "--pools.")
        rows.refuse(
            negatives < 0,
            role,
            lambda row: (
                f"there cannot be {positives[row]:.0f} positives among {pools[row]:.0f} pools. "
                + advice
            ),
        )
    code = np.repeat(np.array(codes)[:, None], len(positives), axis=1)
    return code, np.array([negatives, positives])


def _out_of(rows: Rows, role: Field | float) -> tuple[Floats, Floats]:
    """The positives and the pools in cells such as `2/3`. NaN in any other."""
    if not isinstance(role, Field) or rows.is_numeric(role):
        return rows.numbers(np.nan), rows.numbers(np.nan)
    texts = rows.texts(role)
    parts = texts.distinct.str.extract_groups(r"^(\d+) *(?:/|of|out of) *(\d+)$").struct.unnest()
    some, among = parts.cast(pl.Float64).to_numpy()[texts.index].T
    return some, among


def _positives_and_pools(rows: Rows, roles: Roles) -> tuple[Floats, Floats]:
    role = roles["positives"]
    some, among = _out_of(rows, role)
    written = ~np.isnan(some)
    if "pools" in roles:
        pools = _counts(rows, roles["pools"], "pools")
    else:
        need = "--positives needs --pools or --negatives, unless each is written like 2/3."
        if (rows.live & ~written).any() and not written.any():
            raise InputError(need, option="pools")
        rows.refuse(~written, role, lambda _: need, "pools")
        pools = np.where(rows.live, among, 0)
    rows.refuse(
        written & (among != pools),
        role,
        lambda row: f"this is out of {among[row]:.0f} pools, but --pools says {pools[row]:.0f}.",
    )
    plain = _counts(rows.among(rows.live & ~written), role, "positives")
    return np.where(written, some, plain), pools


def _counts(rows: Rows, role: Field | float, option: str) -> Floats:
    counts = rows.numbers(role)
    rows.refuse(np.isnan(counts), role, lambda _: "the number of pools is blank. Fill it in.")
    counts = np.where(rows.live, counts, 0.0)
    validity.require_pools(
        counts, option, lambda bad, name, message: rows.refuse(bad, role, message, name)
    )
    return counts
