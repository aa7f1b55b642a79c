"""What was observed in each row: one report, or so many positives among so many pools."""

import numpy as np
import polars as pl

from coarsefit.arrays import Floats, Ints
from coarsefit.errors import InputError
from coarsefit.model import validity
from coarsefit.tables import words
from coarsefit.tables.layout import Layout
from coarsefit.tables.roles import MEASURES, Roles
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.scan import Field


def read_outcomes(rows: Rows, layout: Layout, roles: Roles) -> tuple[Ints, Floats]:
    """The codes of each row's reports, in a column, and the number of pools that gave each."""
    return (_batches if "positives" in roles else _reports)(rows, layout, roles)


def pools_in(rows: Rows, roles: Roles) -> Floats:
    """The pools in each row, whether or not those have a report yet."""
    if "negatives" in roles:
        return rows.numbers(roles["positives"]) + rows.numbers(roles["negatives"])
    if "positives" in roles and "pools" not in roles:
        return _out_of(rows, roles["positives"])[1]
    return rows.numbers(roles.get("pools", roles.get("freq", 1.0)))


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
