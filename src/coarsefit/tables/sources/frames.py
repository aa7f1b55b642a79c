"""pandas, PyArrow, DuckDB, Dask and PySpark frames. Only the histogram leaves their engine."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import polars as pl

from coarsefit.errors import InputError
from coarsefit.tables.sources.source import ROWS, Source, first_among, slot


class FrameSource(Source):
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

    def tally(self, columns: Sequence[int], merge: bool = True) -> pl.DataFrame:
        chosen = self._select(columns)
        if not merge:
            return _to_polars(chosen if self.in_memory else chosen.collect()).with_columns(
                pl.lit(1).alias(ROWS)
            )
        tally = chosen.group_by(list(map(slot, columns)), drop_null_keys=False).agg(
            nw.len().alias(ROWS)
        )
        return _to_polars(tally if self.in_memory else tally.collect())

    def locate(self, cells: pl.DataFrame) -> tuple[int | None, int]:
        if not self.in_memory:
            return None, 0  # Rows that are spread over a cluster have no order.
        keys = [key for key in cells.columns if key != ROWS]
        rows = _to_polars(self._select([int(key[1:]) for key in keys])).with_row_index("row", 1)
        return first_among(rows.cast(cells.select(keys).schema, strict=False), cells)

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
