"""Group labels as the types of the dataframe's columns that they came from."""

from collections.abc import Callable, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import polars as pl

from coarsefit.model.groups import Groups, Key

_READERS: Mapping[type, Callable[[str], object]] = {
    int: int,
    float: float,
    Decimal: Decimal,
    bool: lambda label: {"true": True, "false": False}[label.lower()],
    date: date.fromisoformat,
    datetime: datetime.fromisoformat,
    time: time.fromisoformat,
}


def typed_polars(frame: pl.DataFrame, groups: Groups) -> pl.DataFrame:
    """`frame` begins with a column of labels for each key."""
    columns = frame.get_columns()
    for place, key in enumerate(groups.keys.values()):
        columns[place] = _typed(columns[place], key)
    return pl.DataFrame(columns)


def typed_pandas(frame: pl.DataFrame, groups: Groups) -> Any:
    import pandas as pd

    columns = {column.name: column.to_numpy() for column in frame}
    for labels, key in zip(frame, groups.keys.values(), strict=False):
        values = _typed(labels, key)
        native = key.type and key.type.pandas
        if native is None and isinstance(values.dtype, pl.Enum):
            native = pd.CategoricalDtype(values.dtype.categories.to_list(), ordered=True)
        if isinstance(native, pd.CategoricalDtype):
            codes = {
                str(name).removesuffix(" 00:00:00").removesuffix(".0"): i
                for i, name in enumerate(native.categories)
            }
            places = [codes.get(label, -1) if label else -1 for label in labels]
            if all(label in codes for label in labels if label):
                columns[labels.name] = pd.Categorical.from_codes(places, dtype=native)
        elif isinstance(native, pd.PeriodDtype):
            columns[labels.name] = pd.PeriodIndex(labels.to_list(), dtype=native)
        elif values.dtype != pl.String:
            zone = getattr(native, "tz", None)
            nullable = "Int64" if values.dtype.is_integer() and values.has_nulls() else None
            dated = "datetime64[ms]" if values.dtype == pl.Date else None
            entries = (
                [datetime.fromisoformat(v) if v else None for v in labels]
                if zone
                else values.to_list()
            )
            columns[labels.name] = pd.Series(entries, dtype=native or nullable or dated)
    return pd.DataFrame(columns)


def _typed(labels: pl.Series, key: Key) -> pl.Series:
    """Labels that are not of the type, such as the `all` of an overall row, stay text."""
    if key.type is None or key.type.polars == pl.String:
        return labels
    dtype = key.type.polars
    read = _READERS.get(dtype.to_python(), str)
    try:
        values = pl.Series([read(label) if label else None for label in labels.to_list()])
        zone = getattr(dtype, "time_zone", None)
        if zone and getattr(values.dtype, "time_zone", None) is None:
            values = values.dt.replace_time_zone(zone)
        return values.cast(dtype).alias(labels.name)
    except (ValueError, KeyError, pl.exceptions.PolarsError):
        return labels
