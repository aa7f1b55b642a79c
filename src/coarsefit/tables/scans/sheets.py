"""Rows of text under a header, as people keep them: with totals, titles and labels typed once."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from coarsefit.arrays import Bools, Ints
from coarsefit.errors import InputError, quoted
from coarsefit.tables.scans.blanks import fill_blanks, lower_headings, settle_merged
from coarsefit.tables.scans.blocks import aligned, find_blocks
from coarsefit.tables.scans.body import Body
from coarsefit.tables.scans.headers import Header, matches
from coarsefit.tables.scans.scan import BLOCK, ROW, ROWS, Field, PolarsScan, Tally, slot, slots
from coarsefit.tables.scans.totals import find_totals

UNSAVED = "#FORMULA!"  # Stands for a formula whose value the workbook does not hold.


@dataclass(kw_only=True)
class Sheet(PolarsScan):
    """`frame` has one more column than the header, which shows rows that are too long."""

    header: Header
    options: Mapping[str, Any]
    # Whether it is too large to hold unless its tally shows a sign of something untidy.
    streams: bool = False
    left_out: Mapping[str, int] = field(default_factory=dict)
    remarks: Sequence[str] = ()
    titles: Sequence[str] = ()  # The sheets of a workbook, with this one first.
    merged: Mapping[int, Ints] = field(default_factory=dict)  # The rows merged with those above.

    def __post_init__(self) -> None:
        self.advice = self.header.advice
        if self.options.get("blocks") == "split" and not matches(self.columns, BLOCK):
            self.columns = [*self.columns, BLOCK]

    def tally(self, fields: Sequence[Field], merge: bool = True) -> Tally:
        keys = slots(fields)
        if self.streams and merge and "blocks" not in self.options:
            beyond = pl.col(slot(len(self.header.names))).count().alias("long")
            counted = self.collect(self.frame.group_by(keys).agg(pl.len().alias(ROWS), beyond))
            if not counted["long"].sum() and self._is_tidy(counted, fields):
                tally = self.tally_of(counted.drop("long"))
                return replace(tally, skipped=self.left_out, remarks=self.remarks)
        body, skipped, remarks = self._tidied(fields)
        rows = body.cells.select(keys).with_columns(pl.Series(ROW, body.row), pl.lit(1).alias(ROWS))
        if merge:
            rows = rows.group_by(keys, maintain_order=True).agg(pl.min(ROW), pl.sum(ROWS))
        tally = self.tally_of(rows.drop(ROW))
        places = replace(tally.places, rows=rows[ROW].to_numpy().copy)
        return replace(tally, places=places, skipped=skipped, remarks=[*self.remarks, *remarks])

    def _tidied(self, fields: Sequence[Field]) -> tuple[Body, Counter[str], list[str]]:
        width, skipped = len(self.header.names), Counter(self.left_out)
        fields = [each for each in fields if each.column < width]
        body = Body.of(self.collect(self.frame), self.first_row)
        body = aligned(body, self.header.names, fields)
        self._require_whole(body, fields)
        if not len(body):
            return body, skipped, []

        blocks = find_blocks(body, self.header.names, self.header.above, fields)
        if "blocks" not in self.options:
            blocks.require_one()
        skipped["repeated header"] += int(blocks.headers.sum())
        skipped["title"] += int(blocks.titles.sum())
        titles = blocks.labels().filter(~(blocks.headers | blocks.titles))
        body = body.without(blocks.headers | blocks.titles)

        totals = self._totals(body, fields)
        skipped["totals row"] += int(totals.sum())
        choice = self.options.get("blanks") or ("keep" if _is_export(fields) else None)
        body = body.with_column(width, titles)
        if choice != "keep":
            body = lower_headings(body, totals, fields)
        gaps = body.after_gap[~totals]  # A subtotal does not end the block of a label.
        body = replace(body.without(totals), after_gap=gaps)
        if not len(body):
            return body, skipped, []

        body = settle_merged(body, self.columns, fields, self.merged, choice)
        body, remarks = fill_blanks(body, self.columns, fields, choice)
        for each in fields:
            repeated = np.isin(body.row, self.merged.get(each.column, [])).sum()
            if repeated and each.is_count and not each.is_outcome:
                name = quoted(self.columns[each.column].strip())
                remarks.append(f"In {name}, each row of a merged cell was given its whole value.")
        return body, skipped, remarks

    def _require_whole(self, body: Body, fields: Sequence[Field]) -> None:
        if (long := (body.column(len(self.header.names)) != "").to_numpy()).any():
            row = int(body.row[long][0])
            raise InputError(
                f"Row {row:,} has more cells than the header has names, so its values may be under "
                "the wrong columns. Put quotes around text or numbers that hold the separator, or "
                "give the last column a name.",
                option="file",
                row=row,
            )
        for column in sorted({each.column for each in fields}) if self.titles else ():
            if (unsaved := (body.column(column) == UNSAVED).to_numpy()).any():
                row, name = int(body.row[unsaved][0]), self.columns[column].strip()
                raise InputError(
                    f"Row {row:,}, column {quoted(name)}: the workbook holds a formula there, but "
                    "not its value. Open the workbook in a spreadsheet program, and save it again.",
                    option="file",
                    row=row,
                    column=name,
                )

    def _totals(self, body: Body, fields: Sequence[Field]) -> Bools:
        choice = self.options.get("totals")
        if choice == "keep":
            return np.zeros(len(body), dtype=np.bool_)
        certain, suspected, times = find_totals(body, self.header.names, fields)
        if choice is None and _is_export(fields):
            return certain
        if times > 1:
            raise InputError(
                f"The rows add up to {times} times the table's own total, so there must be "
                "subtotals among them, as in a pivot table. They cannot be told from the data. "
                "Delete them or, if the total is wrong, delete that.",
                option="file",
            )
        if suspected.any() and choice is None:
            first, *others = np.flatnonzero(suspected).tolist()
            numbers = ", ".join(f"{row:,}" for row in body.row[others[:5]]) + ", ..." * (
                len(others) > 5
            )
            also = f" So {'do rows' if others[1:] else 'does row'} {numbers}." if others else ""
            raise InputError(
                f"Row {body.row[first]:,} ({body.quote(first)}) looks like a totals row, which "
                f"would count pools twice.{also} Add `--totals skip` to leave such rows out, or "
                "`--totals keep` if they are data.",
                option="totals",
                row=int(body.row[first]),
            )
        return certain | suspected

    def _is_tidy(self, counted: pl.DataFrame, fields: Sequence[Field]) -> bool:
        """A total, a title, an empty row or a label typed once each leave a trace in the tally."""
        rows = counted[ROWS].to_numpy()
        body = Body.of(counted.select(slots(fields)), 0)
        if len(body) < len(rows):
            return False
        for each in fields:
            cells = body.column(each.column)
            if (cells.str.to_lowercase() == self.header.names[each.column].strip().lower()).any():
                return False
            missing = cells.is_in(["", '"']).to_numpy()
            if each.is_label and missing.any():
                return False
            if each.is_count:
                values = np.nan_to_num(body.numbers(each.column))
                # A sum of many rows is far beyond any one of them.
                if values.max(initial=0) > 100 * max(values @ rows / rows.sum(), 1):
                    return False
        return True


def _is_export(fields: Sequence[Field]) -> bool:
    """A program wrote it, and its description says which rows are not measurements."""
    return any(each.option == "export" for each in fields)
