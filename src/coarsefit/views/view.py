"""What a person reads of a result, and its two renderings: plain text and HTML."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

from coarsefit.errors import Spelling, as_flag, worded
from coarsefit.model.groups import OVERALL
from coarsefit.tables.results import ResultTable

_ROWS_KEPT_TOGETHER = 20  # On one printed page.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


class Column(NamedTuple):
    name: str
    cells: Sequence[str]
    numeric: bool = True


class Grid(NamedTuple):
    columns: Sequence[Column]
    heading: str = ""

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


@dataclass(frozen=True)
class View:
    """It is read in this order: title, included, answer, blocks, legend, method."""

    title: str
    blocks: Sequence[Grid | str]
    legend: Mapping[str, str] = field(default_factory=dict)  # The statuses and notes that occur.
    answer: str = ""
    method: Sequence[str] = ()
    included: Sequence[str] = ()

    def text(self, spelling: Spelling = as_flag) -> str:
        head = filter(None, [self.title, " ".join(self.included)])
        parts = ["\n".join(map(printable, head)), printable(worded(self.answer, spelling))]
        parts += [
            printable(worded(block, spelling)) if isinstance(block, str) else _grid_text(block)
            for block in self.blocks
        ]
        lines = (f"{word}: {worded(text, spelling)}" for word, text in self.legend.items())
        parts += ["\n".join(map(printable, lines)), printable(" ".join(self.method))]
        return "\n\n".join(filter(None, parts))

    def html(self, spelling: Spelling = as_flag, images: Sequence[str] = ()) -> str:
        """The images are data URLs, and come between the answer and the tables."""
        title = f'<p class="title"><strong>{escape(self.title)}</strong></p>' if self.title else ""
        lead = f"{title} {_paragraph(' '.join(self.included), 'included')}".strip()
        parts = [
            lead and f'<div class="lead">{lead}</div>',
            _paragraph(worded(self.answer, spelling), "answer"),
        ]
        parts += [f'<img src="{image}" alt="A plot of these results">' for image in images]
        parts += [
            _paragraph(worded(block, spelling)) if isinstance(block, str) else _grid_html(block)
            for block in self.blocks
        ]
        if self.legend:
            entries = "".join(
                f"<dt>{escape(w)}</dt><dd>{escape(worded(m, spelling))}</dd>"
                for w, m in self.legend.items()
            )
            parts.append(f'<dl class="legend">{entries}</dl>')
        parts.append(_paragraph(" ".join(self.method), "quiet"))
        return "\n".join(filter(None, parts))


def _paragraph(text: str, kind: str = "") -> str:
    opening = f'<p class="{kind}">' if kind else "<p>"
    return f"{opening}{escape(text)}</p>" if text else ""


class Section(NamedTuple):
    """One part of a report."""

    heading: str
    view: View
    images: list[str]


def label_columns(table: ResultTable, repeats: Iterable[int] | None = None) -> list[Column]:
    """The group columns; with each row's labels repeated so many times."""
    times = [1] * len(table) if repeats is None else list(repeats)
    return [
        Column(
            name,
            [
                text or "(blank)"
                for text, n in zip(key.texts(), times, strict=True)
                for _ in range(n)
            ],
            False,
        )
        for name, key in table.groups.keys.items()
    ]


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )


def _grid_text(grid: Grid) -> str:
    padded = []
    for name, cells, numeric in grid.columns:
        texts = [printable(text) for text in (name, *cells)]
        width = min(max(map(_width, texts)), 120)
        gaps = [" " * (width - _width(text)) for text in texts]
        lines = [
            gap + text if numeric else text + gap for text, gap in zip(texts, gaps, strict=True)
        ]
        padded.append([lines[0], "-" * (width if numeric or width < 50 else 50), *lines[1:]])
    lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    return "\n".join([printable(grid.heading), *lines] if grid.heading else lines)


def _grid_html(grid: Grid) -> str:
    kinds = ["number" if column.numeric else "text" for column in grid.columns]

    def row(cells: Sequence[str], tag: str) -> str:
        is_overall = tag == "td" and (OVERALL, "text") in zip(cells, kinds, strict=True)
        return (
            ('<tr class="overall">' if is_overall else "<tr>")
            + "".join(
                f'<{tag} class="{k}">{escape(c)}</{tag}>' for c, k in zip(cells, kinds, strict=True)
            )
            + "</tr>"
        )

    caption = f"<caption>{escape(grid.heading)}</caption>" if grid.heading else ""
    head = row([column.name for column in grid.columns], "th")
    body = "\n".join(row(cells, "td") for cells in grid.rows)
    table = f"<table>{caption}<thead>{head}</thead><tbody>\n{body}\n</tbody></table>"
    kind = "grid short" if len(grid.rows) <= _ROWS_KEPT_TOGETHER else "grid"
    return f'<div class="{kind}">{table}</div>'
