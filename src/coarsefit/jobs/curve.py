"""`curve`: the likelihood over the rate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any, Unpack

import numpy as np

from coarsefit import limits
from coarsefit.arrays import Floats, Ints
from coarsefit.errors import InputError, quoted
from coarsefit.inference.curves import round_steps, visible_range
from coarsefit.inference.fitting import point_estimates
from coarsefit.inference.methods import Method, choose
from coarsefit.inference.misfit import fit_warnings
from coarsefit.jobs.common import note_lists, recorded, scale, settings_of
from coarsefit.jobs.options import Level, Per
from coarsefit.jobs.rates import fit_reports
from coarsefit.jobs.results import Results
from coarsefit.model import likelihood, rational
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import BINOMIAL
from coarsefit.model.numbers import exact, whole
from coarsefit.model.reports import Recorded, require_rates
from coarsefit.options import Option, comma_list
from coarsefit.tables.options import ReadOptions
from coarsefit.tables.reading import gather
from coarsefit.tables.results import ResultTable
from coarsefit.views import curve as curve_view
from coarsefit.views.numbers import fraction
from coarsefit.views.view import View
from coarsefit.views.warnings import with_warnings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SMALLEST_LOG = -700.0


@dataclass(frozen=True, kw_only=True)
class CurvePoint:
    group: Mapping[str, str]
    rate: float
    likelihood: float | None  # None where it is above 0 but too small for a float.
    loglik: float
    sequence_loglik: float  # Without the multinomial factor, even for a histogram.
    relative: float  # The likelihood over its maximum.
    exact: str | None  # The likelihood as a fraction, for a rate that was given as one.
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Curve(Results[CurvePoint]):
    row_type = CurvePoint
    reports: Recorded
    method: Method  # Of the limits that the plot shades.

    def view(self) -> View:
        return with_warnings(curve_view.view(self.table), self.table)

    def draw(self) -> "Figure":
        from coarsefit.plots.likelihood import plot_curves

        fits = fit_reports(self.reports, self.method, self.table.settings["per"])
        return plot_curves(fits.table, self.reports.cells, self.table.settings["histogram"])


@recorded
def curve(
    data: Any = None,
    /,
    *,
    at: Annotated[
        str | float | Fraction | Sequence[float | Fraction | str] | Floats | None,
        Option(
            "At these rates",
            "Rates such as 0.1,0.2. Fractions such as 1/2,3/4 give exact likelihoods too.",
        ),
    ] = None,
    points: Annotated[int, Option("Points", "About how many rates to list.")] = 20,
    histogram: Annotated[
        bool, Option("Of the histogram", "Include the multinomial factor.", "switch")
    ] = False,
    level: Level = 0.95,
    per: Per = 1,
    **options: Unpack[ReadOptions],
) -> Curve:
    """Tabulate or draw the likelihood.

    The likelihood `at` some rates, or at its maximum and about so many `points` around it.
    """
    method = choose(level=level)
    per = scale(per)
    points = whole(points, "--points", 2, 100_000, "points")
    reports = gather(data, options)
    cells = reports.cells
    best = point_estimates(cells)
    tested = np.flatnonzero(cells.total())
    asked = [_rate(value) for value in comma_list(at)]
    if len(tested) * (len(asked) or points) > limits.CURVE_POINTS:
        raise InputError(
            f"That is past the limit of {limits.CURVE_POINTS:,} points on all curves.",
            option="points",
        )
    if asked:
        chosen = np.array([require_rates(cells.hidden, value, "at") for value in asked])
        group = np.repeat(tested, len(asked))
        rate = np.tile(chosen, len(tested))
    else:
        group, rate = _round_rates(cells, tested, best.rate, points)
    (sequence,) = likelihood.sample(
        cells, group, cells.hidden.log_intensity(rate), likelihood.log_probabilities
    )
    loglik = sequence + histogram * likelihood.log_orderings(cells)[group]
    underflow = np.isfinite(loglik) & (loglik < _SMALLEST_LOG)
    fractions: list[str | None] = [None] * len(rate)
    if cells.hidden is BINOMIAL and asked:
        fractions = [
            fraction(rational.likelihood(cells.take(np.array([g])), value, histogram=histogram))
            if isinstance(value, Fraction)
            else None
            for g in tested
            for value in asked
        ]
    found = fit_warnings(cells, best.loglik, ~np.isfinite(best.log_intensity))
    warnings = {note: marked[group] for note, marked in found.items()}
    columns = {
        "rate": rate * per,
        "likelihood": np.where(underflow, np.nan, np.exp(loglik)),
        "loglik": loglik,
        "sequence_loglik": sequence,
        "relative": np.exp(np.minimum(sequence - best.loglik[group], 0)),
        "exact": fractions,
        "notes": note_lists({"underflow": underflow, **warnings}, len(rate)),
    }
    settings = settings_of(cells.rule, method, per, histogram=bool(histogram))
    table = ResultTable(settings, reports.groups.take(group), columns, reports.origin)
    return Curve(table, reports=reports, method=method)


def _rate(value: object) -> Fraction | float:
    """A rate that is written as a fraction stays one."""
    number = exact(value)
    if number is None or abs(number) > 1e300:
        raise InputError(f"--at takes rates like 0.25 or 1/4, not {quoted(value)}.", option="at")
    return (
        number
        if isinstance(value, Fraction) or "/" in str(value) or str(value) in ("0", "1")
        else float(number)
    )


def _round_rates(cells: Cells, tested: Ints, best: Floats, points: int) -> tuple[Ints, Floats]:
    low, high = visible_range(cells)
    each = [round_steps(low[g], high[g], points, cells.hidden.limit) for g in tested]
    each = [
        np.union1d(rates, best[[g]][np.isfinite(best[[g]])])
        for g, rates in zip(tested, each, strict=True)
    ]
    return np.repeat(tested, [len(rates) for rates in each]), np.concatenate([[], *each])
