"""pandas, PyArrow, DuckDB, Dask and PySpark frames. Only the histogram leaves their engine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from coarsefit.arrays import Ints
from coarsefit.errors import InputError
from coarsefit.tables.scans.scan import ROWS, Field, PolarsScan, Scan, Tally, slot


class FrameScan(Scan):
    def __init__(self, data: Any) -> None:
        try:
            frame = nw.from_native(data)
        except TypeError:
            raise InputError(
                "Data must be a path, an open file, a dataframe or cf.Reports, not a "
                f"{type(data).__name__}."
            ) from None
        except nw.exceptions.DuplicateError:
            raise InputError("The dataframe has two columns of one name. Rename one.") from None
        self._frame: Any = frame
        self._names = frame.collect_schema().names()
        self.name, self.columns = "dataframe", list(map(str, self._names))
        self.in_memory = isinstance(frame, nw.DataFrame)
        self.distributed = not self.in_memory

    def tally(self, fields: Sequence[Field], merge: bool = True) -> Tally:
        chosen = self._select(sorted({field.column for field in fields}) or [0])
        counted = chosen.with_columns(nw.lit(1).alias(ROWS))
        if merge:
            keys = chosen.collect_schema().names()
            counted = chosen.group_by(keys, drop_null_keys=False).agg(nw.len().alias(ROWS))
        cells = _to_polars(counted if self.in_memory else counted.collect())

        def tally_among(rows: pl.DataFrame) -> Tally:
            return PolarsScan(self.name, self.columns, rows.lazy()).tally_of(cells)

        def first_rows() -> Ints:
            if not self.in_memory:  # Rows that are spread over several machines have no order.
                return np.zeros(cells.height, dtype=np.int64)
            return tally_among(_to_polars(chosen).cast(cells.drop(ROWS).schema)).places.rows()

        tally = tally_among(cells)
        return replace(tally, places=replace(tally.places, rows=first_rows))

    def fingerprints(self, columns: Sequence[int], needed: Sequence[int]) -> pl.Series:
        rows = _to_polars(self._select(columns)).lazy()
        return PolarsScan(self.name, self.columns, rows).fingerprints(columns, needed)

    def _select(self, columns: Sequence[int]) -> Any:
        schema = self._frame.collect_schema()
        chosen = []
        for column in columns:
            values = nw.col(self._names[column])
            # Engines list unused categories, or every combination of them, among the groups.
            if schema[self._names[column]] in (nw.Categorical, nw.Enum):
                values = values.cast(nw.String)
            chosen.append(values.alias(slot(column)))
        return self._frame.select(chosen)


def _to_polars(frame: Any) -> pl.DataFrame:
    """Numbers stay numbers, and everything else becomes its text."""
    columns = {}
    for column in frame.iter_columns():
        if column.dtype.is_float() or (column.dtype.is_integer() and not column.null_count()):
            columns[column.name] = pl.Series(column.to_numpy())
        else:
            values = zip(column.to_list(), column.is_null().to_list(), strict=True)
            columns[column.name] = pl.Series(
                [None if null else str(v) for v, null in values], dtype=pl.String
            )
    return pl.DataFrame(columns)
