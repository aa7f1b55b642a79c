"""`posterior`: what to believe of the rate, given a prior."""

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any, Unpack

import numpy as np

from coarsefit import progress
from coarsefit.arrays import BLOCK, blocks
from coarsefit.errors import InputError, quoted
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.maximum import maximise
from coarsefit.inference.posterior import density
from coarsefit.inference.priors import choose_prior
from coarsefit.jobs.common import job, note_lists, scale, settings_of, tallies
from coarsefit.jobs.options import Level, Per
from coarsefit.jobs.results import Result, Results
from coarsefit.model.numbers import exact
from coarsefit.model.reports import require_rates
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
    confidence, per = Confidence(level), scale(per)
    reports = gather(data, options)
    cells, hidden, origin = reports.cells, reports.cells.hidden, reports.origin
    belief = choose_prior(prior, hidden)
    limit = None
    if below is not None:
        if (number := exact(below)) is None:
            raise InputError(
                f"--below takes a rate like 0.0005 or 0.5/1000, not {quoted(below)}.",
                option="below",
            )
        limit = float(require_rates(hidden, number, "below"))
        if per != 1 and "/" not in str(below):
            remark = (
                f"--below is not scaled by --per: {limit:g} is {limit * per:g} per {per:,}. For "
                f"less, write {limit:g}/{per}."
            )
            origin = origin.remarking(remark)
    values, status = (
        np.full((5, cells.groups), np.nan),
        np.full(cells.groups, "no-data", dtype=object),
    )
    flags = {
        note: np.zeros(cells.groups, dtype=np.bool_)
        for note in ("improper-posterior", "extended-to-boundary")
    }
    tested = np.flatnonzero(cells.total())
    for run in progress.track(
        [b for b in blocks(np.diff(cells.starts)[tested] + 10, BLOCK // 8) if len(b)], "Integrating"
    ):
        block = tested[run]
        top = maximise(cells.take(block))
        found = density(top, belief)
        quantiles = np.array(
            [found.quantile(share) for share in (0.5, confidence.tail, 1 - confidence.tail)]
        )
        if belief.name == "jeffreys":
            quantiles[1, top.rate == 0], quantiles[2, top.rate == hidden.limit] = 0, hidden.limit
            flags["extended-to-boundary"][block] = top.identified & ~top.inside
        chance = (
            np.full(len(block), np.nan)
            if limit is None
            else found.below(hidden.log_intensity(np.array(limit)).item())
        )
        values[:, block] = np.where(
            found.proper, [found.mean() * per, *(quantiles * per), chance], np.nan
        )
        status[block], flags["improper-posterior"][block] = (
            np.where(found.proper, "ok", "not-identified"),
            ~found.proper,
        )
    columns = {
        **tallies(cells),
        **dict(zip(("mean", "rate", "low", "high", "probability_below"), values, strict=True)),
        "status": status.tolist(),
        "notes": note_lists(flags, cells.groups),
    }
    settings = settings_of(cells.rule, None, per, prior=belief.name)
    settings |= {"estimator": "median", "interval": "equal-tailed", "level": confidence.level}
    settings["below"] = None if limit is None else limit * per
    return Posteriors(ResultTable(settings, reports.groups, columns, origin), [cells])
