"""The look that all plots share."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from coarsefit.errors import InputError
from coarsefit.views.view import printable

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#8c6d31")
GREY = "#8a939b"
WIDTH = 8  # In inches. On a printed page, text then keeps nearly its size.
_DPI = 130
_given_axes: ContextVar[Axes | None] = ContextVar("given_axes", default=None)


class Plot(Figure):
    """A figure that shows itself in a notebook, with or without pyplot."""

    def _repr_png_(self) -> bytes:
        return figure_bytes(self, ".png")


@contextmanager
def drawing_on(axes: Axes | None) -> Iterator[None]:
    """Within this, a plot of one panel goes on a user's own axes."""
    token = _given_axes.set(axes)
    try:
        yield
    finally:
        _given_axes.reset(token)


def canvas(
    width: float, height: float, title: str, rows: int = 1, columns: int = 1, **sharing: Any
) -> tuple[Figure, Any]:
    """A figure and its two-dimensional array of axes."""
    given = _given_axes.get()
    if given is None:
        figure: Figure = Plot(figsize=(width, height), layout="constrained", dpi=_DPI)
        heading = label(title, 300, wrap=int(width * 11))
        figure.suptitle(heading, x=0.01, ha="left", fontsize=10, fontweight="bold")
        grid = figure.subplots(rows, columns, squeeze=False, **sharing)
    elif rows * columns == 1:
        figure = cast(Figure, given.get_figure(root=True))
        inches = given.get_position().width * figure.get_figwidth()
        given.set_title(label(title, 300, wrap=max(int(inches * 12), 10)), loc="left", fontsize=10)
        grid = np.array([[given]])
    else:
        raise InputError(
            f"This plot has {rows * columns} panels, so it needs a figure of its own. Leave out "
            "ax=, or plot fewer groups.",
            option="ax",
        )
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GREY)
        axes.tick_params(color=GREY, labelsize=8.5)
        axes.grid(color="#e8ebee", linewidth=0.7)
        axes.set_axisbelow(True)
    return figure, grid


def label(text: str, most: int = 45, wrap: int | None = None) -> str:
    """A user's text, shortened in the middle if need be. A dollar sign starts no mathematics."""
    text = printable(text)
    text = text if len(text) <= most else f"{text[: most // 2 - 1]}\u2026{text[-(most // 2) :]}"
    return (textwrap.fill(text, wrap) if wrap else text).replace("$", r"\$")


def plain_ticks(axes: Axes, which: str = "x", log: bool = False, percent: bool = False) -> None:
    """Whole numbers at the ticks, with no offset or factor hidden in a corner."""
    if log:
        (axes.set_xscale if which == "x" else axes.set_yscale)("log")
    axis = axes.xaxis if which == "x" else axes.yaxis
    show = FuncFormatter(lambda value, _: f"{100 * value:g}%" if percent else f"{value:,.8g}")
    axis.set_major_formatter(show)
    if log:
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axis.set_minor_formatter(show if high < 4 * low else NullFormatter())
    else:
        axes.locator_params(axis=which, nbins=6)  # type: ignore[arg-type]


def legend(figure: Figure, names: Sequence[str]) -> None:
    """A key to the colours, under the plot."""
    lines = [Line2D([], [], color=COLOURS[i % len(COLOURS)]) for i in range(len(names))]
    if given := _given_axes.get():
        given.legend(lines, [label(name) for name in names], frameon=False, fontsize=9)
        return
    columns = int(
        np.clip(figure.get_figwidth() * 11 // (min(max(map(len, names)), 45) + 8), 1, len(names))
    )
    figure.legend(
        lines,
        [label(name) for name in names],
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=9,
    )


def caption(figure: Figure, *sentences: str) -> None:
    """Add small print under the plot. A user's own figure is left as it is."""
    text = " ".join(filter(None, sentences))
    if not text or _given_axes.get():
        return
    lines = label(text, 900, wrap=int(figure.get_figwidth() * 15))
    if figure.legends:  # The legend has that place.
        figure.suptitle(f"{figure.get_suptitle()}\n{lines}", x=0.01, ha="left", fontsize=10)
    else:
        lines = "\n".join(filter(None, [figure.get_supxlabel(), lines]))
        figure.supxlabel(lines, x=0.01, ha="left", fontsize=8, color="#55626e")


def action_line(axes: Axes, level: float | None, upright: bool) -> None:
    if level is not None:
        draw = axes.axhline if upright else axes.axvline
        draw(level, color=COLOURS[1], linestyle="--", linewidth=1.1)


def figure_bytes(figure: Figure, suffix: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=suffix[1:], dpi=_DPI)
    return buffer.getvalue()
