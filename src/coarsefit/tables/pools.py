"""From rows to groups and pools."""

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl

from coarsefit import limits
from coarsefit.arrays import Bools, Floats, Ints
from coarsefit.errors import InputError, quoted
from coarsefit.inference.regression.outcomes import PoolOutcomes
from coarsefit.model import validity
from coarsefit.model.groups import Groups
from coarsefit.model.rule import NEGATIVE, POSITIVE
from coarsefit.model.rules import Count
from coarsefit.tables import words
from coarsefit.tables.layout import Layout
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.scan import Field


def read_groups(
    rows: Rows, fields: Mapping[str, Field], listed: Bools | None = None
) -> tuple[Groups, Ints]:
    """The groups of the live rows, and each row's group.

    A `listed` row that was skipped still names its group, unless, like a footnote, it has none.
    """
    keys, kept = {name: rows.key(field) for name, field in fields.items()}, rows.live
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


def read_pools(rows: Rows, layout: Layout) -> tuple[PoolOutcomes, Ints]:
    """Runs of identical pools, and each one's row in the tally.

    Rows that hold no pool are skipped, and impossible ones refused.
    """
    rule, hidden, roles = layout.rule, layout.hidden, layout.roles
    code, pools = (_batches if "positives" in roles else _reports)(rows, layout)
    rows.skip(pools.sum(axis=0) == 0, "no pools")
    role = roles[hidden.measure]
    size = rows.numbers(role)
    rows.refuse(
        np.isnan(size),
        role,
        lambda _: (
            f"there is a report but no {hidden.measure}. Fill it in, or leave the row out with "
            "--where."
        ),
    )

    def refuse(bad: Bools, option: str, message: Callable[[int], str]) -> None:
        rows.refuse(bad, roles.get(option, role), message, option)

    if "dilution" in roles:
        size = size * _dilutions(rows, roles["dilution"])
    size = np.where(rows.live, size, 1.0)
    validity.require_sizes(hidden, size, refuse)
    reactive = (code != rule.nonreactive) & (pools > 0)
    refuse(
        (size == 0) & reactive.any(axis=0),
        hidden.measure,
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
    found = PoolOutcomes(
        rule, hidden, size[row], code[kind, row], pools[kind, row] * rows.count[row]
    )
    if found.pools.sum() > limits.POOLS:
        raise InputError(
            f"There are more than {limits.POOLS:,} pools, which is the limit.", option="file"
        )
    return found, row


def _dilutions(rows: Rows, role: Field | float) -> Floats:
    shares = rows.numbers(role)
    rows.refuse(
        ~((shares > 0) & (shares <= 1)),
        role,
        lambda _: (
            "a dilution is the share that is sample, above 0 and at most 1. Write a "
            "hundredfold one as 0.01 or 1/100."
        ),
        "dilution",
    )
    return shares


def _reports(rows: Rows, layout: Layout) -> tuple[Ints, Floats]:
    """One report in each row."""
    field, rule = layout.roles["report"], layout.rule
    assert isinstance(field, Field)
    code = words.report_codes(rows, field, rule, layout.options)
    if isinstance(rule, Count) and rule.limit is not None:
        rows.refuse(
            code == words.BLANK,
            field,
            lambda _: (
                "the count is blank. Leaving out a plate that was too numerous to count would "
                "bias the rate, so write TNTC there, or add `--means =TNTC` or `--means =skip` for "
                "all blanks."
            ),
            "means",
        )
    rows.skip(code == words.BLANK, "no report")
    rows.skip(code == words.SKIP, "skipped by --means")
    return code[None], _counts(rows, layout.roles.get("freq", 1.0), "freq")[None]


def _batches(rows: Rows, layout: Layout) -> tuple[Ints, Floats]:
    """So many positives among so many pools in each row."""
    codes = [layout.rule.code(report) for report in (NEGATIVE, POSITIVE)]
    if None in codes or len(layout.rule.reports) != 2:
        raise InputError(
            "--positives needs a rule whose reports are positive and negative, unlike "
            f"{layout.rule}. Use --report or --tally.",
            option="positives",
        )
    role = layout.roles["positives"]
    rows.skip(rows.blank(role), "no report")
    pools = _counts(rows, layout.roles["pools"], "pools")
    positives = _positives(rows, role, pools)
    rows.refuse(
        positives > pools,
        role,
        lambda row: (
            f"there cannot be {positives[row]:.0f} positives among {pools[row]:.0f} pools. "
            "Check --positives and --pools."
        ),
    )
    return np.repeat(np.array(codes)[:, None], len(pools), axis=1), np.array(
        [pools - positives, positives]
    )


def _positives(rows: Rows, role: Field | float, pools: Floats) -> Floats:
    """`2/3` in a cell is two positives of three pools."""
    if not isinstance(role, Field) or rows.is_numeric(role):
        return _counts(rows, role, "positives")
    texts = rows.texts(role)
    parts = texts.distinct.str.extract_groups(r"^(\d+) *(?:/|of|out of) *(\d+)$").struct.unnest()
    some, among = parts.cast(pl.Float64).to_numpy()[texts.index].T
    written = ~np.isnan(some)
    rows.refuse(
        written & (among != pools),
        role,
        lambda row: (
            f"{quoted(texts.of_row(row))} is out of {among[row]:.0f} pools, but --pools says "
            f"{pools[row]:.0f}."
        ),
    )
    return np.where(written, some, _counts(rows.among(rows.live & ~written), role, "positives"))


def _counts(rows: Rows, role: Field | float, option: str) -> Floats:
    counts = rows.numbers(role)
    rows.refuse(np.isnan(counts), role, lambda _: "the number of pools is blank. Fill it in.")
    counts = np.where(rows.live, counts, 0.0)
    validity.require_pools(
        counts, option, lambda bad, name, message: rows.refuse(bad, role, message, name)
    )
    return counts
