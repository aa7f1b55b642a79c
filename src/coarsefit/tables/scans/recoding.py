"""`--rename` and `--recode`, which apply before all else."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from coarsefit.errors import InputError, quoted, suggestion
from coarsefit.tables.cells import as_text, comparable
from coarsefit.tables.scans.headers import find_column, matches
from coarsefit.tables.scans.scan import Field, Scan, Tally
from coarsefit.tables.source import Pair


def rename(scan: Scan, names: Sequence[Pair]) -> set[Pair]:
    """Rename the columns that a scan has, and say which those are."""
    found = {pair for pair in names if matches(scan.columns, pair.left)}
    new = {find_column(scan.columns, pair.left, "rename"): pair.right for pair in found}
    scan.columns = [new.get(place, column) for place, column in enumerate(scan.columns)]
    return found


def recoded_column(columns: Sequence[str], pair: Pair) -> tuple[int, str] | None:
    """The column and the old value of `COL:OLD`, either of which may hold a colon."""
    for colon in (place for place, sign in enumerate(pair.left) if sign == ":"):
        if matches(columns, pair.left[:colon]):
            column = find_column(columns, pair.left[:colon], "recode")
            return column, pair.left[colon + 1 :].strip()
    return None


class Recoded(Scan):
    def __init__(self, scan: Scan, pairs: Sequence[Pair], keep_case: bool, quiet: bool) -> None:
        """If `quiet`, the pairs serve several tables, so some may well match nothing here."""
        self._scan = scan
        self._keep_case = keep_case
        self._quiet = quiet
        self._values: dict[int, list[Pair]] = {}
        for pair in pairs:
            if found := recoded_column(scan.columns, pair):
                self._values.setdefault(found[0], []).append(Pair(found[1], pair.right))
        self.name = scan.name
        self.columns = scan.columns
        self.in_memory = scan.in_memory
        self.distributed = scan.distributed
        self.advice = scan.advice
        self.types = {i: kind for i, kind in scan.types.items() if i not in self._values}

    def tally(self, fields: Sequence[Field], merge: bool = True) -> Tally:
        tally = self._scan.tally(fields, merge)
        cells, remarks = dict(tally.cells), list(tally.remarks)
        for column in sorted(self._values.keys() & cells.keys()):
            name, texts = self.columns[column].strip(), as_text(cells[column])
            present = comparable(texts, self._keep_case)
            olds = comparable(pl.Series([p.left for p in self._values[column]]), self._keep_case)
            new: dict[str, str] = {}
            for old, pair in zip(olds, self._values[column], strict=True):
                if new.setdefault(old, pair.right) != pair.right:
                    raise InputError(
                        f"--recode gives {quoted(pair.left)} two new values.", option="recode"
                    )
                if not self._quiet and old not in present:
                    near = suggestion(pair.left, texts.unique().head(10_000))
                    remarks.append(
                        f"No row has {quoted(pair.left)} in {quoted(name)} to recode.{near}"
                    )
            cells[column] = (
                present.replace_strict(new, default=None).cast(pl.String).fill_null(texts)
            )
        return replace(tally, cells=cells, remarks=remarks)
