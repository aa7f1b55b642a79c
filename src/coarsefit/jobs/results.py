"""What every result can do: be read, exported, plotted and saved."""

import base64
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, overload

import numpy as np

from coarsefit.arrays import Ints
from coarsefit.errors import InputError, as_keyword
from coarsefit.model.cells import Cells
from coarsefit.model.reports import Skipped
from coarsefit.tables.dtypes import typed_pandas, typed_polars
from coarsefit.tables.results import ResultTable
from coarsefit.views import included, notes
from coarsefit.views.finishing import finished, opening
from coarsefit.views.view import Section, View, printable

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from coarsefit.tables.workbook import Part

Row = TypeVar("Row")
TABLE_SUFFIXES = (".csv", ".json", ".parquet", ".xlsx", ".html")
PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_ROWS_AT_A_GLANCE = 60
_drawing = threading.Lock()  # matplotlib shares its caches between figures.


class Output(ABC):
    @abstractmethod
    def as_table(self) -> "Results[Any]":
        """The same as a table, which for a single result has one row."""

    @property
    def skipped(self) -> tuple[Skipped, ...]:
        return self.as_table().table.origin.skipped

    def to_polars(self) -> "pl.DataFrame":
        """Group columns have the types that they had in a dataframe."""
        table = self.as_table().table
        return typed_polars(table.to_polars(), table.groups)

    def to_pandas(self) -> Any:
        table = self.as_table().table
        return typed_pandas(table.to_polars(), table.groups)

    def to_json(self) -> str:
        return self.as_table().table.to_json()

    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """A new figure; or, for a plot of one panel, the figure of the axes `ax`, drawn on."""
        from coarsefit.plots.canvas import drawing_on
        from coarsefit.plots.fonts import use_fonts_for_labels

        with drawing_on(ax):
            figure = self.as_table().draw()
            use_fonts_for_labels(figure)
        return figure

    def to_bytes(self, suffix: str) -> bytes:
        """The content of a file with this ending: a table, a plot, or `.html` for the report."""
        from coarsefit.tables.writing import WRITERS

        if suffix in PLOT_SUFFIXES:
            from coarsefit.plots.canvas import figure_bytes

            with _drawing:
                return figure_bytes(self.plot(), suffix)
        results = self.as_table()
        if suffix == ".html":
            return results.report().encode()
        if suffix == ".xlsx":
            from coarsefit.tables.workbook import workbook

            return workbook(
                [results.workbook_part("Results")], results.table.asked.get("title", "")
            )
        return WRITERS[suffix](results.table)

    def content_for(self, path: Path) -> bytes:
        """A recipe's paths are relative to where it is saved."""
        if path.suffix.lower() == ".toml":
            from coarsefit.tables.recipe_text import recipe_of

            return recipe_of(self.as_table().table, path.parent).encode()
        return self.to_bytes(path.suffix.lower())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a table, a plot, a report or a .toml recipe, chosen by the file's ending.

        An old file gives way only to a whole new one.
        """
        from coarsefit.tables.writing import input_files, require_writable, write_files

        path = Path(path).expanduser()
        table = self.as_table().table
        inputs = input_files(table.origin.inputs, table.options, table.declarations)
        require_writable(path, (*TABLE_SUFFIXES, *PLOT_SUFFIXES, ".toml"), inputs, "output")
        write_files({path: self.content_for(path)})

    def __str__(self) -> str:
        return self._text(self.as_table().shown())

    def __repr__(self) -> str:
        view, rest = self._glance()
        return "\n\n".join([self._text(view), *rest])

    def _repr_html_(self) -> str:
        view, rest = self._glance()
        account = notes.account(self.as_table().table, as_keyword)
        return replace(view, blocks=[*view.blocks, *account, *rest]).html(as_keyword)

    def _text(self, view: View) -> str:
        account = map(printable, notes.account(self.as_table().table, as_keyword))
        return "\n\n".join([view.text(as_keyword), *account])

    def _glance(self) -> tuple[View, list[str]]:
        results = self.as_table()
        if len(results) <= _ROWS_AT_A_GLANCE or "across" in results.table.settings:
            return results.shown(), []
        view = results[:_ROWS_AT_A_GLANCE].shown()
        rest = f"The first {_ROWS_AT_A_GLANCE} of {len(results):,} rows. print() shows them all."
        return replace(view, **opening(replace(view, answer=""), results.table)), [rest]


@dataclass(frozen=True, repr=False, kw_only=True)
class Result(Output):
    """The result for one group."""

    group: Mapping[str, str] = field(hash=False)
    reaches_action_level: bool | None = None  # With `action_level`.
    _row: "tuple[Results[Any], int]" = field(compare=False)

    def as_table(self) -> "Results[Any]":
        results, index = self._row
        return results.take(np.array([index]))


@dataclass(frozen=True, eq=False, repr=False)
class Results(Output, Generic[Row]):
    """A table of results, which is also a sequence of its rows."""

    row_type: ClassVar[type[Any]]
    table: ResultTable
    cells: Sequence[Cells] = ()  # What a plot needs of the data, with a group for each row.

    def as_table(self) -> Self:
        return self

    @abstractmethod
    def view(self) -> View:
        """Its own tables and sentences."""

    def shown(self) -> View:
        """What a person reads: the view in the user's own words, with what was included."""
        return finished(self.view(), self.table)

    def draw(self) -> "Figure":
        raise InputError(f"{self.table.command} has no plot.", option="plot")

    def sections(self) -> list[Section]:
        """What its report holds after the answer."""
        return []

    def report(self) -> str:
        from coarsefit.views.report import Chapter, page

        view = self.shown()
        subtitle = self.view().title if "title" in self.table.asked else ""
        chapter = Chapter("", "", replace(view, title=subtitle), self.images(), self.table)
        return page(view.title, [chapter], self.sections())

    def workbook_part(self, title: str) -> "Part":
        from coarsefit.tables.workbook import Part

        return Part(
            title, "", self.table, included.sentences(self.table), notes.table_legend(self.table)
        )

    def images(self) -> list[str]:
        """Any plot, as a data URL. In an image nothing is markup, whatever the labels hold."""
        suffix, kind = (".svg", "svg+xml") if len(self) <= 1_000 else (".png", "png")
        try:
            content = self.to_bytes(suffix)
        except InputError:  # Not every result has a plot.
            return []
        return [f"data:image/{kind};base64,{base64.b64encode(content).decode()}"]

    def take(self, rows: Ints) -> Self:
        return replace(
            self, table=self.table.take(rows), cells=[cells.take(rows) for cells in self.cells]
        )

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[Row]:
        return (self._row(index, record) for index, record in enumerate(self.table.records()))

    @overload
    def __getitem__(self, index: int | str | tuple[object, ...]) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | str | tuple[object, ...] | slice) -> Row | Self:
        if isinstance(index, str | tuple):
            labels = (index,) if isinstance(index, str) else tuple(map(str, index))
            index = self.table.groups.find(labels)
        if isinstance(index, Integral) and not -len(self) <= int(index) < len(self):
            raise IndexError(
                f"There is no row {index}: these results have {len(self):,}. To find a group by "
                f'its label, give text, as in fits["{index}"].'
            )
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return self.take(np.array(chosen, dtype=np.int64))
        return self._row(chosen, self.table.take(np.array([chosen])).records()[0])

    def _row(self, index: int, record: dict[str, Any]) -> Row:
        extra = {"_row": (self, index)} if issubclass(self.row_type, Result) else {}
        row: Row = self.row_type(**record, **extra)
        return row
