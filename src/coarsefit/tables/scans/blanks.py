"""Labels that are typed once for a block of rows, merged over it, or repeated by ditto marks."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from coarsefit.arrays import Bools, Ints
from coarsefit.errors import InputError, quoted
from coarsefit.tables.scans.body import Body
from coarsefit.tables.scans.scan import Field
from coarsefit.tables.scans.total_labels import TOTAL_WORDS

_DITTO = ('"', '""', "''", "\u201d", "\u201c", "\u3003", '-"-', "ditto", "Ditto")


def fill_blanks(
    body: Body, names: Sequence[str], fields: Sequence[Field], choice: str | None
) -> tuple[Body, list[str]]:
    """The rows with their labels filled in, and what to tell the reader of that."""
    remarks = []
    outcomes = {field.column for field in fields if field.is_outcome}
    for column in sorted({field.column for field in fields} - outcomes):
        own = [field for field in fields if field.column == column and field.option != "export"]
        cells, name = body.column(column), quoted(names[column].strip())
        wanted = cells.is_in(_DITTO).to_numpy()
        blank = (cells == "").to_numpy()
        above = _row_above(blank | wanted, body.after_gap & ~wanted)
        if own and choice != "keep" and (blank & (above >= 0)).any():
            is_label = any(field.is_label for field in own)
            is_id = any(field.option == "pool_id" for field in own)
            typed_once = _is_typed_once(cells, blank & (above >= 0), above, is_id)
            if choice == "fill" and above[0] == 0 and (typed_once or _is_key(own)):
                wanted = wanted | blank
            elif typed_once and is_label:
                raise _question(body, name, names[column], blank & (above >= 0))
        if (wanted := wanted & (above >= 0)).any():
            body = body.with_column(column, cells[np.where(wanted, above, np.arange(len(body)))])
            remarks.append(f"In {name}, {wanted.sum():,} of the rows took the value above them.")
    return body, remarks


def lower_headings(body: Body, totals: Bools, fields: Sequence[Field]) -> Body:
    """Where each block's label stands only on a subtotal above it, its first row takes that."""
    if not totals[0] or totals.all():
        return body
    first = int(totals.argmin())
    heads = np.flatnonzero(totals[:-1] & ~totals[1:])
    for column in {field.column for field in fields if field.is_label}:
        cells = body.column(column)
        if cells[first] == "":
            labels = cells.str.replace(rf"(?i)\W*\b({TOTAL_WORDS})\b\W*", "")
            # Subtotals of several levels may stand one under another.
            source = _row_above((labels == "").to_numpy() & totals, ~np.r_[False, totals[:-1]])
            found = heads[(source[heads] >= 0) & (cells[heads + 1] == "").to_numpy()]
            body = body.with_column(column, cells.clone().scatter(found + 1, labels[source[found]]))
    return body


def settle_merged(
    body: Body,
    names: Sequence[str],
    fields: Sequence[Field],
    merged: Mapping[int, Ints],
    choice: str | None,
) -> Body:
    """A result that is merged over several rows may be one pool's, or each row's own."""
    if choice == "fill" or any(field.option == "pool_id" for field in fields):
        return body
    for column in {field.column for field in fields if field.is_outcome} & merged.keys():
        repeated = np.isin(body.row, merged[column])
        if repeated.any() and choice is None:
            row, name = int(body.row[repeated][0]), names[column].strip()
            raise InputError(
                f"Row {row:,}, column {quoted(name)}: this cell is merged with the one above. Add "
                "`--blanks fill` if each row is a pool with that result, or `--blanks keep` if "
                "the result counts once. If the rows are the members of a pool, give --pool-id.",
                option="blanks",
                row=row,
                column=name,
            )
        body = body.with_column(column, body.column(column).set(pl.Series(repeated), ""))
    return body


def _row_above(missing: Bools, after_gap: Bools) -> Ints:
    """The nearest row at or above each that has a value; -1 where an empty row comes first."""
    rows = np.arange(len(missing))
    above = np.maximum.accumulate(np.where(missing, -1, rows))
    block_start = np.maximum.accumulate(np.where(after_gap, rows, 0))
    return np.where(above >= block_start, above, -1)


def _is_typed_once(cells: pl.Series, blank: Bools, above: Ints, is_id: bool) -> bool:
    """Whoever types the same label twice running does not mean a blank as the label above."""
    typed = cells.filter(cells != "").str.to_lowercase()
    repeats = int((typed == typed.shift()).sum())
    blocks = len(np.unique(above[blank]))
    if above[0] != 0 or 2 * repeats >= blocks:
        return False
    share = blank.mean()
    return bool(is_id or share >= 0.5 or (blocks > 1 and share >= 0.25))


def _is_key(fields: Sequence[Field]) -> bool:
    """A column that only filters, such as one of remarks, may well be blank on purpose."""
    return any(field.is_label and field.option not in ("where", "formula") for field in fields)


def _question(body: Body, name: str, column: str, blank: Bools) -> InputError:
    row = int(body.row[blank][0])
    return InputError(
        f"Row {row:,}, column {name}: this is blank in {blank.sum():,} of the rows, as if it were "
        "typed only on the first row of each block. Add `--blanks fill` to read each blank as "
        "the value above it, or `--blanks keep` if they are truly blank.",
        option="blanks",
        row=row,
        column=column.strip(),
    )
