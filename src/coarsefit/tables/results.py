"""A table of results, and its two shapes: nested for JSON and flat for spreadsheets."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from coarsefit.arrays import Bools, Ints
from coarsefit.lazy import Lazy
from coarsefit.model.groups import Groups
from coarsefit.model.reports import Origin
from coarsefit.options import Option
from coarsefit.tables.nouns import Nouns

if TYPE_CHECKING:
    import polars as pl

# Columns that count something. They are held as floats, so that NaN can stand for null.
WHOLE = frozenset(
    ("pools", "positives", "trials", "size", "clusters", "cluster_pools", "df", "parameters",
     "pools_needed", "first_pools", "large_sample_pools", "pools_for_95", "clusters_for_95",
     "accept_at_most", "reject_at_least", "earlier_seasons")
)  # fmt: skip
# Lists that become one flat row for each entry. Any other list becomes text.
_EXPLODED = ("tests", "pairs")


@dataclass(frozen=True, eq=False)
class ResultTable:
    """Each column is an array, a list, or a table with the same rows."""

    settings: Mapping[str, Any]
    groups: Groups  # One for each row.
    columns: Mapping[str, Any]
    origin: Origin = field(default_factory=Origin)
    parts: Mapping[str, Callable[[], "ResultTable"]] = field(
        default_factory=dict
    )  # Made on demand.
    command: str = ""
    asked: Mapping[str, Any] = field(default_factory=dict)  # The options that it was given.
    declarations: Mapping[str, Option] = field(default_factory=dict)  # All that it takes.

    def __post_init__(self) -> None:
        parts = {
            n: part if isinstance(part, Lazy) else Lazy(part) for n, part in self.parts.items()
        }
        object.__setattr__(self, "parts", parts)

    def __len__(self) -> int:
        return self.groups.count

    @property
    def options(self) -> dict[str, Any]:
        """All that was asked, of the reading and of the job."""
        return {**self.origin.options, **self.asked}

    @property
    def nouns(self) -> Nouns:
        """A user's own names come before those of a known assay."""
        names = {"pools": "pool_name", "trials": "trial_name", "unit": "unit"}
        own = {noun: str(self.asked[key]) for noun, key in names.items() if self.asked.get(key)}
        return Nouns(**{**self.origin.nouns, **own})

    @property
    def estimate(self) -> str:
        """The name of the column that `low` and `high` are the limits of."""
        return "vector_index" if "vector_index" in self.columns else "rate"

    def at_top(self) -> Bools:
        """The estimates at the top of the range, of which only the lower limit tells anything."""
        at_limit = np.array([status == "at-limit" for status in self.columns["status"]], np.bool_)
        at_top = at_limit & (self.columns[self.estimate] == self.columns["high"])
        if "cluster" in self.settings:
            saturated = ["saturated-clusters" in notes for notes in self.columns["notes"]]
            at_top |= (self.columns["low"] > 0) & saturated
        return np.asarray(at_top)

    def take(self, rows: Ints) -> "ResultTable":
        columns = {
            name: [column[row] for row in rows.tolist()]
            if isinstance(column, list)
            else column.take(rows)
            for name, column in self.columns.items()
        }
        return replace(self, groups=self.groups.take(rows), columns=columns)

    def values(self, name: str) -> list[Any]:
        """A column as Python values, with None for what is undefined."""
        column = self.columns[name]
        if isinstance(column, ResultTable):
            return [
                {k: v for k, v in record.items() if k != "group"} for record in column.records()
            ]
        if isinstance(column, list):
            return column
        if name in WHOLE:
            return [int(v) if math.isfinite(v) else None if v != v else v for v in column.tolist()]
        return [None if v != v else v for v in column.tolist()]

    def records(self) -> list[dict[str, Any]]:
        keys = {name: key.texts() for name, key in self.groups.keys.items()}
        columns = {name: self.values(name) for name in self.columns}
        return [
            {"group": {name: texts[i] for name, texts in keys.items()}}
            | {name: values[i] for name, values in columns.items()}
            for i in range(len(self))
        ]

    def to_json(self, first: Mapping[str, Any] | None = None) -> str:
        """Strict JSON, with one line for each result."""
        head = {**(first or {}), **self.settings, "skipped": self.origin.skipped}
        lines = [f" {_dumps(key)}: {_dumps(value)}" for key, value in head.items()]
        for name, table in {
            "results": self,
            **{name: part() for name, part in self.parts.items()},
        }.items():
            rows = ",".join(f"\n  {_dumps(record)}" for record in table.records())
            lines.append(f" {_dumps(name)}: [{rows}\n ]")
        return "{\n" + ",\n".join(lines) + "\n}\n"

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        table = self._exploded()
        columns = table._flat_columns("")
        labels: dict[str, pl.Series] = {}
        for name, key in table.groups.keys.items():
            while name in columns or name in labels:
                name = f"group_{name}"
            labels[name] = pl.Series(key.labels, dtype=pl.String).gather(key.index)
        return pl.DataFrame(labels | columns)

    def to_file_frame(self) -> "pl.DataFrame":
        """A file travels alone, so it also holds any scale and unit of its rates."""
        import polars as pl

        frame = self.to_polars()
        per = self.settings.get("per", 1)
        scale = {"per": None if per == 1 else per, "unit": self.nouns.unit or None}
        for name, value in scale.items():
            if value is not None:
                name = f"rate_{name}" if name in frame.columns else name
                frame = frame.hstack([pl.repeat(value, frame.height, eager=True).alias(name)])
        return frame

    def _exploded(self) -> "ResultTable":
        name = next((name for name in _EXPLODED if name in self.columns), None)
        if name is None:
            return self
        entries = [entry or [None] for entry in self.columns[name]]
        table = self.take(np.repeat(np.arange(len(self)), [len(each) for each in entries]))
        spread = [
            _flattened(plain(entry, finite=False) or {}) for each in entries for entry in each
        ]
        columns = {key: column for key, column in table.columns.items() if key != name}
        for key in dict.fromkeys(key for entry in spread for key in entry):
            columns[f"{name[:-1]}_{key}" if key in table.columns else key] = [
                entry.get(key) for entry in spread
            ]
        return replace(table, columns=columns)

    def _flat_columns(self, prefix: str) -> "dict[str, pl.Series]":
        import polars as pl

        flat: dict[str, pl.Series] = {}
        for name, column in self.columns.items():
            if isinstance(column, ResultTable):
                flat |= column._flat_columns(f"{prefix}{name}_")
            elif isinstance(column, list):
                cells = _cells(column) if name in ("status", "notes") else list(map(_cell, column))
                flat[prefix + name] = pl.Series(
                    cells,
                    strict=False,
                    dtype=None if any(c is not None for c in cells) else pl.Float64,
                )
            else:
                series = pl.Series(column, nan_to_null=True)
                whole = name in WHOLE and not (np.abs(column) >= 2**63).any()
                flat[prefix + name] = series.cast(pl.Int64) if whole else series
        return flat


def plain(value: Any, finite: bool = True) -> Any:
    """A value in JSON's own types. Infinity becomes text if `finite`."""
    if isinstance(value, float):
        if math.isinf(value) and finite:
            return "Infinity" if value > 0 else "-Infinity"
        return None if value != value else float(value)
    if value is None or isinstance(value, str | int):
        return value
    if is_dataclass(value):
        value = {each.name: getattr(value, each.name) for each in fields(value)}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {str(key): plain(entry, finite) for key, entry in value.items()}
    if isinstance(value, Sequence):
        return [plain(entry, finite) for entry in value]
    return str(value)


def _dumps(value: Any) -> str:
    return json.dumps(plain(value), allow_nan=False)


def _flattened(entry: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in entry.items():
        flat |= (
            {f"{key}_{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}
        )
    return flat


def _cells(column: list[Any]) -> list[Any]:
    """For a column with few distinct values."""
    cell_of = {value: _cell(value) for value in set(column)}
    return [cell_of[value] for value in column]


def _cell(value: Any) -> Any:
    if isinstance(value, tuple | list) and all(isinstance(word, str) for word in value):
        return "; ".join(value)
    value = plain(value, finite=False)
    return _dumps(value) if isinstance(value, list | dict) else value
