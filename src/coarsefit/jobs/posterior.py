"""`posterior`: what to believe of the rate, given a prior."""

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any, Unpack

import numpy as np

from coarsefit.inference.confidence import Confidence
from coarsefit.inference.credible import summarize
from coarsefit.inference.misfit import fit_warnings
from coarsefit.inference.priors import choose_prior
from coarsefit.jobs.common import job, note_lists, scale, settings_of, tallies
from coarsefit.jobs.options import Level, Per
from coarsefit.jobs.results import Result, Results
from coarsefit.jobs.threshold import given_rate, remark_on_scale
from coarsefit.options import Option
from coarsefit.tables.options import ReadOptions
from coarsefit.tables.reading import gather
from coarsefit.tables.results import ResultTable
from coarsefit.views import posterior as posterior_view
from coarsefit.views.view import View

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, kw_only=True)
class Posterior(Result):
    pools: int
    positives: int | None
    trials: int | None
    mean: float | None
    rate: float | None  # The median.
    low: float | None
    high: float | None
    probability_below: float | None
    status: str
    notes: tuple[str, ...]


class Posteriors(Results[Posterior]):
    row_type = Posterior

    def view(self) -> View:
        return posterior_view.view(self.table)

    def draw(self) -> "Figure":
        from coarsefit.plots.posterior import plot_posteriors

        return plot_posteriors(self.table, self.cells[0])


@job(Posterior)
def posterior(
    data: Any = None,
    /,
    *,
    prior: Annotated[
        str | None,
        Option("Prior", "jeffreys, uniform, beta:a,b, or gamma:a,b (shape and rate) for amounts."),
    ] = None,
    below: Annotated[
        float | Fraction | str | None,
        Option(
            "Probability below", "Also give the probability of a rate below this, such as 0.5/1000."
        ),
    ] = None,
    level: Level = 0.95,
    per: Per = 1,
    **options: Unpack[ReadOptions],
) -> Posteriors:
    """Combine the reports with a prior."""
    confidence = Confidence(level)
    per = scale(per)
    reports = gather(data, options)
    cells = reports.cells
    origin = reports.origin
    belief = choose_prior(prior, cells.hidden)
    limit = None
    if below is not None:
        limit = given_rate(below, cells.hidden, "below")
        origin = remark_on_scale(origin, below, limit, per, "below")
    found = summarize(cells, belief, confidence, limit)
    status = np.select([cells.total() == 0, found.improper], ["no-data", "not-identified"], "ok")
    flags = {
        "improper-posterior": found.improper,
        "extended-to-boundary": found.extended,
        **fit_warnings(cells),
    }
    columns = {
        **tallies(cells),
        "mean": found.mean * per,
        "rate": found.median * per,
        "low": found.low * per,
        "high": found.high * per,
        "probability_below": found.below,
        "status": status.tolist(),
        "notes": note_lists(flags, cells.groups),
    }
    settings = settings_of(cells.rule, None, per, prior=belief.name)
    settings |= {"estimator": "median", "interval": "equal-tailed", "level": confidence.level}
    settings["below"] = None if limit is None else limit * per
    return Posteriors(ResultTable(settings, reports.groups, columns, origin), [cells])
