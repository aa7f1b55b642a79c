"""pandas, PyArrow, DuckDB, Dask and PySpark frames. Only the histogram leaves their engine."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from coarsefit.arrays import Ints
from coarsefit.errors import InputError
from coarsefit.model.groups import ColumnType
from coarsefit.tables.scans.scan import ROWS, Field, PolarsScan, Scan, Style, Tally, slot


class FrameScan(Scan):
    def __init__(self, data: Any) -> None:
        self.name = "dataframe"
        spark = hasattr(data, "toDF")
        names = list(data.columns) if spark else []
        try:
            # Spark takes a dot in a name for a field.
            frame = nw.from_native(data.toDF(*map(slot, range(len(names)))) if spark else data)
        except TypeError:
            raise InputError(
                "Data must be a path, an open file, a dataframe or cf.Reports, not a "
                f"{type(data).__name__}."
            ) from None
        except nw.exceptions.DuplicateError:
            raise InputError("The dataframe has two columns of one name. Rename one.") from None
        self._frame: Any = frame
        self._schema = frame.collect_schema()
        self._names = self._schema.names()
        self.columns = names or list(map(str, self._names))
        self.in_memory = isinstance(frame, nw.DataFrame)
        self.distributed = not self.in_memory
        self._style = Style(zone_lost=spark or frame.implementation.is_duckdb())
        native = list(data.dtypes) if frame.implementation.name in ("PANDAS", "DASK") else None
        self.types = {
            place: ColumnType(self._polars_type(name), native and native[place])
            for place, name in enumerate(self._names)
        }

    def tally(self, fields: Sequence[Field], merge: bool = True) -> Tally:
        chosen = self._select(sorted({field.column for field in fields}) or [0])
        counted = chosen.with_columns(nw.lit(1).alias(ROWS))
        if merge:
            keys = chosen.collect_schema().names()
            counted = chosen.group_by(keys, drop_null_keys=False).agg(nw.len().alias(ROWS))
        cells = self._collect(counted)

        def tally_among(rows: pl.DataFrame) -> Tally:
            return PolarsScan(self.name, self.columns, rows.lazy(), style=self._style).tally_of(
                cells
            )

        def first_rows() -> Ints:
            if not self.in_memory:  # Rows that are spread over several machines have no order.
                return np.zeros(cells.height, dtype=np.int64)
            return tally_among(self._collect(chosen).cast(cells.drop(ROWS).schema)).places.rows()

        tally = tally_among(cells)
        return replace(tally, places=replace(tally.places, rows=first_rows))

    def fingerprints(self, columns: Sequence[int], needed: Sequence[int]) -> pl.Series:
        rows = self._collect(self._select(columns)).lazy()
        return PolarsScan(self.name, self.columns, rows).fingerprints(columns, needed)

    def _select(self, columns: Sequence[int]) -> Any:
        chosen = []
        for column in columns:
            values = nw.col(self._names[column])
            # Engines list unused categories, or every combination of them, among the groups.
            if self._schema[self._names[column]] in (nw.Categorical, nw.Enum):
                values = values.cast(nw.String)
            chosen.append(values.alias(slot(column)))
        return self._frame.select(chosen)

    def _collect(self, query: Any) -> pl.DataFrame:
        frame = query if self.in_memory else query.collect()
        for name in frame.columns:
            dtype = self._schema.get(self._names[int(name[1:])]) if name != ROWS else None
            if zone := self._style.zone_lost and getattr(dtype, "time_zone", None):
                frame = frame.with_columns(nw.col(name).dt.convert_time_zone(zone))
        cells = _to_polars(frame)
        # A whole number's category becomes 1.0 in just those partitions that also have a null.
        numbered = [
            slot(place)
            for place, (_, native) in self.types.items()
            if slot(place) in cells.columns and _has_numbered_categories(native)
        ]
        return cells.with_columns(pl.col(name).str.strip_suffix(".0") for name in numbered)

    def _polars_type(self, name: Any) -> Any:
        dtype = self._schema[name]
        if dtype == nw.Enum:
            return pl.Enum([str(category) for category in dtype.categories])
        if dtype == nw.Datetime:
            return pl.Datetime(
                time_zone=dtype.time_zone
                if "/" in str(dtype.time_zone) or dtype.time_zone == "UTC"
                else None
            )
        if dtype == nw.Object and self.in_memory:
            first = next(iter(self._frame[name].drop_nulls().head(1)), None)
            return {date: pl.Date(), int: pl.Int64(), bool: pl.Boolean()}.get(
                type(first), pl.String()
            )
        simple = dtype.is_integer() or dtype.is_float() or dtype in (nw.Date, nw.Boolean)
        return getattr(pl, type(dtype).__name__)() if simple else pl.String()


def _has_numbered_categories(native: Any) -> bool:
    categories = getattr(native, "categories", None)
    return categories is not None and categories.dtype.kind in "iuf"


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
