"""Rows of text under a header, as people keep them: with blank rows, totals and stray cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from coarsefit.errors import InputError, quoted
from coarsefit.model.numbers import exact
from coarsefit.tables.scans.scan import ROWS, Field, PolarsScan, Tally, slot

_TOTAL_WORDS = "totals?|totale|totaal|totaux|sum|summe|suma|gesamt"
TOTAL_LABEL = rf"(?i)^\W*((grand|sub|overall)[ -]?)?({_TOTAL_WORDS})\b|\btotals?\W*$"
TOTAL_HINTS = ("tota", "sum", "gesamt")  # Text with none of these has no totals label.


@dataclass
class Sheet(PolarsScan):
    """`frame` has one more column than the header, which shows rows that are too long."""

    last_rows: Sequence[Sequence[str]] = ()  # The last two that are not blank.
    may_have_totals: bool = True
    totals: str | None = None
    left_out: dict[str, int] = field(default_factory=dict)
    remarks: Sequence[str] = ()
    titles: Sequence[str] = ()  # The sheets of a workbook, with this one first.

    def tally(self, fields: Sequence[Field], merge: bool = True) -> Tally:
        tally = self.tally_of(self._counted(sorted({f.column for f in fields}) or [0], merge))
        return replace(tally, skipped=self.left_out, remarks=self.remarks)

    def _counted(self, columns: Sequence[int], merge: bool) -> pl.DataFrame:
        keys = list(map(slot, columns))
        beyond = _filled(slot(len(self.columns)))
        totals = self._labelled_totals() if self.may_have_totals and self.totals != "keep" else None
        flags = [] if totals is None else [totals.alias("totals")]
        tally = self.collect(
            self.frame.group_by(*keys, *flags).agg(
                pl.len().alias(ROWS), pl.col(slot(len(self.columns))).count().alias("long")
            )
        )
        if tally["long"].sum() and self.collect(self.frame.select(beyond.any())).item():
            row, _ = self._first(beyond)
            raise InputError(
                f"Row {row:,} has more cells than the header has names, so its values may be under "
                "the wrong columns. Put quotes around text or numbers that hold the separator, or "
                "give the last column a name.",
                option="file",
            )
        if not merge and self.totals == "keep":
            return self.collect(
                self.frame.filter(self._any_filled()).select(*keys, pl.lit(1).alias(ROWS))
            )
        if totals is not None and tally["totals"].any():
            row, cells = self._first(totals)
            self._settle_totals(f"Row {row:,} ({quoted(next(filter(str.strip, cells)))})")
            self.left_out["totals row"] = int(tally.filter("totals")[ROWS].sum())
            tally = tally.filter(~pl.col("totals"))
        tally = self._without_blank_rows(tally.select(*keys, ROWS), keys)
        return (
            tally if self.left_out.get("totals row") else self._without_bare_total(tally, columns)
        )

    def _labelled_totals(self) -> pl.Expr:
        cells = [pl.when(_filled(slot(i))).then(slot(i)) for i in range(len(self.columns))]
        return pl.coalesce(cells).str.contains(TOTAL_LABEL).fill_null(False)

    def _without_bare_total(self, tally: pl.DataFrame, columns: Sequence[int]) -> pl.DataFrame:
        """A last row that has lost its labels and holds the sum of those above is a total too."""
        if self.totals == "keep" or len(self.last_rows) < 2 or tally[ROWS].sum() < 3:
            return tally
        before, last = ([*row, *[""] * len(self.columns)] for row in self.last_rows)
        if not any(a.strip() and not b.strip() for a, b in zip(before, last, strict=False)):
            return tally
        for column in columns:
            value = exact(last[column])
            numbers = tally[slot(column)].str.strip_chars().cast(pl.Float64, strict=False)
            if (
                value
                and 2 < value < 1e300
                and abs(float((numbers * tally[ROWS]).sum()) - 2 * float(value)) < 1e-9 * value
            ):
                self._settle_totals(
                    f"The last row, whose {quoted(self.columns[column])} is the sum of the rest,"
                )
                self.left_out["totals row"] = 1
                return tally.filter((numbers != float(value)).fill_null(True))
        return tally

    def _settle_totals(self, which: str) -> None:
        if self.totals is None:
            raise InputError(
                f"{which} looks like a totals row, which would count pools twice. Add `--totals "
                "skip` to leave such rows out, or `--totals keep` if they are data.",
                option="totals",
            )

    def _without_blank_rows(self, tally: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
        """A row with nothing in it is no row. One that is blank only in these columns still is."""
        filled = pl.any_horizontal(map(_filled, keys))
        blank = tally.filter(~filled)
        if blank.is_empty():
            return tally
        real = (
            self.frame.filter(self._any_filled() & ~filled).group_by(keys).agg(pl.len().alias(ROWS))
        )
        return pl.concat([tally.filter(filled), self.collect(real)])

    def _any_filled(self) -> pl.Expr:
        return pl.any_horizontal(_filled(slot(i)) for i in range(len(self.columns)))

    def _first(self, condition: pl.Expr) -> tuple[int, list[str]]:
        numbered = self.frame.with_row_index("row", self.first_row)
        row, *cells = self.collect(numbered.filter(condition).head(1)).row(0)
        return row, [cell or "" for cell in cells]


def _filled(column: str) -> pl.Expr:
    return (pl.col(column).str.strip_chars().str.len_bytes() > 0).fill_null(False)
