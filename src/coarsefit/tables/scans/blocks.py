"""Tables that stand one below another in a sheet, each with its title or its own header."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from coarsefit.arrays import Bools
from coarsefit.errors import InputError, listed
from coarsefit.model.rule import fold
from coarsefit.tables.scans.body import BLANK, Body
from coarsefit.tables.scans.scan import Field

_TITLE_LINES = 3


class Blocks(NamedTuple):
    headers: Bools  # The rows that repeat the header.
    titles: Bools
    starts: list[int]  # The row at which each block begins.
    names: list[str]
    is_titled: bool

    def labels(self) -> pl.Series:
        """Each row's block."""
        block = np.searchsorted(self.starts, np.arange(len(self.headers)), side="right") - 1
        return pl.Series(self.names)[block]

    def require_one(self) -> None:
        if len(set(map(fold, self.names))) > 1 and self.is_titled:
            raise InputError(
                f"The sheet holds {len(self.names):,} tables, one below another: "
                f"{listed(self.names, 4)}. Add `--blocks split` for a result for each, or "
                "`--blocks merge` if they are all one.",
                option="blocks",
            )


def aligned(body: Body, header: Sequence[str], fields: Sequence[Field]) -> Body:
    """Where a later table has the columns in another order, they are put in the first one's."""
    names = [name.strip().lower() for name in header]
    used = {names[field.column] for field in fields} - {""}
    if len(used) < 2 or not len(body):
        return body
    lowered = pl.all().str.to_lowercase()
    has_all = pl.all_horizontal(pl.any_horizontal(lowered == name) for name in used)
    starts = body.cells.select(has_all).to_series().arg_true().to_list()
    parts, moved = [body.cells[: starts[0] if starts else 0]], False
    for start, end in pairwise([*starts, len(body)]):
        part = body.cells[start:end]
        own = [cell.lower() for cell in part.row(0)]
        # A column that this table lacks is blank in it.
        order = [
            i if own[i] == name else own.index(name) if name in own else -1
            for i, name in enumerate(names)
        ]
        if any(order[field.column] != field.column for field in fields):
            blank = pl.repeat("", len(part), eager=True)
            columns = [*(part[:, i] if i >= 0 else blank for i in order), part[:, -1]]
            # A title has one cell, which must stay where it can be seen.
            lone = part.select(pl.sum_horizontal(pl.all() != "") == 1).to_series()
            part = pl.DataFrame(
                {old.name: old.zip_with(lone, new) for old, new in zip(part, columns, strict=True)}
            )
            moved = True
        parts.append(part)
    return replace(body, cells=pl.concat(parts)) if moved else body


def find_blocks(
    body: Body, header: Sequence[str], above: Sequence[Sequence[str]], fields: Sequence[Field]
) -> Blocks:
    """`above` holds the rows above the first header."""
    headers = _repeated_headers(body, header, fields)
    above = [cells for row in above if (cells := [cell.strip() for cell in row if cell.strip()])]
    filled = (body.looks != BLANK).sum(axis=1)
    textual = ~headers & (filled <= max([1, *map(len, above[-_TITLE_LINES:])]))
    for field in fields:
        if field.is_outcome and textual.any():
            looks = body.looks[:, field.column]
            textual &= (looks == BLANK) | (filled == 1) & np.isnan(body.numbers(field.column))
    if headers.any():
        starts = np.flatnonzero(headers & ~np.r_[False, headers[:-1]])
        starts = starts[starts > 0]
        lines = _title_lines(body, textual, starts.tolist(), above)
    else:
        starts = _section_titles(body, textual & (filled == 1), fields, titled=bool(above))
        lines = [[start] for start in starts.tolist()]
    titles = np.zeros_like(headers)
    titles[[line for each in lines for line in each]] = True
    texts = [[" ".join(filter(None, body.cells.row(line))) for line in each] for each in lines]
    if not len(starts) or starts[0] > 0:
        count = max([1, *map(len, lines)])
        texts.insert(0, [" ".join(cells) for cells in above[-count:]])
        starts = np.r_[0, starts]
    corners = _corner_titles(body, header, starts[1:][headers[starts[1:]]].tolist())
    if len(corners) == len(texts):
        texts = [[*each, corner] for each, corner in zip(texts, corners, strict=True)]
    shared = set(texts[0]).intersection(*texts[1:])
    own = [[line for line in each if line not in shared] or each for each in texts]
    names = [", ".join(each) or f"table {number}" for number, each in enumerate(own, 1)]
    return Blocks(
        headers, titles, starts.astype(np.int64).tolist(), names, bool(titles.any() or corners)
    )


def _corner_titles(body: Body, header: Sequence[str], headers: list[int]) -> list[str]:
    """Each table's title, if it stands in the first cell of its header."""
    corners = [header[0].strip(), *body.column(0).gather(headers).str.strip_prefix("\ufeff")]
    known = {"", *map(fold, header)}
    return corners if any(fold(corner) not in known for corner in corners) else []


def _repeated_headers(body: Body, header: Sequence[str], fields: Sequence[Field]) -> Bools:
    """One cell alone may well equal its heading, as in a column `positive`."""
    used = {field.column for field in fields if header[field.column].strip()}
    named = [place for place, name in enumerate(header) if name.strip()]
    others = [place for place in named if place not in used]
    compared = sorted(used) + others[: max(2 - len(used), 0)]
    repeats = np.full(len(body), len(compared) > 1)
    for place in compared:
        if repeats.any():
            cells = body.column(place).str.strip_prefix("\ufeff").str.to_lowercase()
            repeats &= (cells == header[place].strip().lower()).to_numpy()
    return repeats


def _title_lines(
    body: Body, textual: Bools, headers: Sequence[int], above: Sequence[Sequence[str]]
) -> list[list[int]]:
    """A title's lines stand together. Only where all are alike may one lie beyond an empty row."""
    near = [_lines_above(body, textual, header) for header in headers]
    depth = max(map(len, near), default=0)
    texts = {tuple(" ".join(filter(None, body.cells.row(line))) for line in each) for each in near}
    alike = depth > 0 and texts == {tuple(" ".join(cells) for cells in above[-depth:])}
    if alike and len(above) > depth and all(each[0] and textual[each[0] - 1] for each in near):
        return [[each[0] - 1, *each] for each in near]
    return near


def _lines_above(body: Body, textual: Bools, header: int) -> list[int]:
    lines: list[int] = []
    for line in range(header - 1, max(header - 1 - _TITLE_LINES, -1), -1):
        if not textual[line]:
            break
        lines.insert(0, line)
        if body.after_gap[line]:
            break
    return lines


def _section_titles(body: Body, lone: Bools, fields: Sequence[Field], titled: bool) -> np.ndarray:
    """Under one header, a row of one cell is a title if the first rows have a title too."""
    none = np.empty(0, dtype=np.int64)
    if lone.all() or any(field.option == "pool_id" for field in fields):
        return none
    titles = np.flatnonzero(lone & np.r_[~lone[1:], False])
    if not len(titles) or (titles[0] > 0 and not titled):
        return none
    place = (body.looks[titles] != BLANK).argmax(axis=1)
    text = body.cells[titles].select(pl.concat_str(pl.all())).to_series()
    letters = body.cells.filter(~lone).select(pl.all().str.contains(r"^\pL").mean()).to_numpy()[0]
    # An id with no result is a row of one cell too, but it stands among other ids.
    set_apart = (letters[place] < 0.5) | body.after_gap[titles] | (titles == 0)
    titles = titles[text.str.contains(r"\pL").to_numpy() & set_apart]
    if len(titles) and titles[0] == 0:
        return titles if len(titles) > 1 else none
    return titles if titled and body.after_gap[titles].all() else none
