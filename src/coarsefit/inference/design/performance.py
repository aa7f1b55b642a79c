"""How well a plan will do at a true rate, found by running the real fit on its outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coarsefit import progress
from coarsefit.arrays import Floats, sum_by
from coarsefit.inference.design import clusters
from coarsefit.inference.design.cluster_fits import STUDIES, simulated_fits
from coarsefit.inference.design.outcomes import Outcomes, listed, outcomes, sample
from coarsefit.inference.design.pass_marks import coverage_by_total, one_total_decides
from coarsefit.inference.design.plans import Candidate, Plan, Setting
from coarsefit.inference.estimators import ESTIMATORS
from coarsefit.inference.fitting import estimate
from coarsefit.inference.maximum import maximise
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import BINOMIAL

EXACT = "exact"
SIMULATION = "simulation"
LARGE_SAMPLE = "large-sample"
CLUSTER_INTERVAL = "lr"
MOST_UNDEFINED = 0.01  # A plan may fail to give a finite estimate this often, and no more.
# An outcome this rare adds nothing to a width or a coverage, though a wild estimate may to an RMSE.
_NO_LIMITS_BELOW = 1e-10
_FEW = 1_000  # So few outcomes are all fitted, even for a rough figure.


class Performance(NamedTuple):
    """Bias, error and width are over the outcomes in which they are finite."""

    bias: float
    rmse: float
    width: float
    coverage: float
    all_positive: float
    undefined: float  # The probability of an estimate that is infinite or not identified.
    method: str
    interval: str  # The name of the one that the fit takes for this plan.
    rmse_se: float = np.nan  # The standard errors of a simulation.
    width_se: float = np.nan
    coverage_se: float = np.nan


@dataclass(frozen=True, kw_only=True)
class Assessed(Candidate):
    performance: Performance

    @property
    def relative_error(self) -> float:
        return self.performance.rmse / self.rate

    @property
    def interval(self) -> str:
        return self.performance.interval


class FittedOutcomes(NamedTuple):
    rate: Floats
    low: Floats
    high: Floats
    weight: Floats
    method: str  # Whether these are all the outcomes, or a sample.
    interval: str


class Errors(NamedTuple):
    """Each has the axes (plans, rates)."""

    bias: Floats
    rmse: Floats
    undefined: Floats  # The probability of no finite estimate.


def interval_used(setting: Setting, plan: Plan, rate: float) -> str:
    """The name of the interval that the fit takes for a plan's reports at this rate."""
    if setting.icc:
        return CLUSTER_INTERVAL
    if setting.method.named_interval:
        return setting.method.named_interval
    return str(estimate(sample(setting, plan, rate, 1).cells, setting.method).interval)


def fitted_outcomes(
    setting: Setting, plan: Plan, rate: float, rough: bool = False
) -> FittedOutcomes | None:
    """None for a study in clusters that has only large-sample figures."""
    if setting.icc:
        if (fits := simulated_fits(setting, plan, rate)) is None:
            return None
        weight = np.full(STUDIES, 1 / STUDIES)
        return FittedOutcomes(fits[0], fits[1], fits[2], weight, SIMULATION, CLUSTER_INTERVAL)
    cells, weight, exact = _plan_outcomes(setting, plan, rate, rough)
    likely = np.flatnonzero(weight > _NO_LIMITS_BELOW)
    fitted = estimate(cells.take(likely), setting.method)
    rates, low, high = np.full((3, cells.groups), np.nan)
    rates[likely] = fitted.rate
    low[likely] = fitted.low
    high[likely] = fitted.high
    if len(rare := np.flatnonzero(weight <= _NO_LIMITS_BELOW)):
        rates[rare] = _rates(setting, [cells.take(rare)])
    method = EXACT if exact else SIMULATION
    return FittedOutcomes(rates, low, high, weight, method, str(fitted.interval))


def needs_convolution(setting: Setting, plan: Plan) -> bool:
    """Whether each outcome's interval takes one, which makes it many times slower."""
    exact = setting.method.interval in ("exact", "blaker") and not setting.icc
    return exact and not one_total_decides(setting, plan)


def _plan_outcomes(setting: Setting, plan: Plan, rate: float, rough: bool) -> Outcomes:
    """As many outcomes as the setting's interval can be worked out for in about a second."""
    if rough and (few := listed(setting, plan, rate, _FEW)) is not None:
        return few
    # With test errors a limit can jump from one outcome to the next, so none may be passed over.
    rough = rough and setting.rule.error_free
    if needs_convolution(setting, plan):
        return outcomes(setting, plan, rate, 4_000, 1_000, rough)
    draws = 10_000 if len(setting.rule.reports) < 20 else 2_000
    return outcomes(setting, plan, rate, 30_000, draws, rough)


def evaluate(setting: Setting, plan: Plan, rate: float, rough: bool = False) -> Performance:
    """A `rough` evaluation is quicker for large plans, and as good in all but the coverage.

    Where one total decides the interval, a rough list serves, since the coverage needs none.
    """
    all_positive = _all_positive(setting, plan, rate)
    wide_total = (
        one_total_decides(setting, plan)
        and setting.rule.error_free
        and listed(setting, plan, rate, _FEW) is None
    )
    if (fits := fitted_outcomes(setting, plan, rate, rough or wide_total)) is None:
        error = float(np.sqrt(clusters.variance(setting, plan, rate)))
        width = 2 * setting.method.confidence.z * error
        return Performance(
            np.nan, error, width, np.nan, all_positive, 0.0, LARGE_SAMPLE, CLUSTER_INTERVAL
        )
    with np.errstate(invalid="ignore"):
        bias, _ = _mean(fits.rate - rate, fits.weight)
        mse, mse_se = _mean((fits.rate - rate) ** 2, fits.weight)
        width, width_se = _mean(fits.high - fits.low, fits.weight)
    covered = (fits.low <= rate) & (rate <= fits.high)
    coverage, coverage_se = _mean(covered.astype(np.float64), fits.weight)
    if wide_total and not rough:
        coverage = coverage_by_total(setting, plan, rate)
    undefined = float(fits.weight[~np.isfinite(fits.rate)].sum())
    found = Performance(
        bias, np.sqrt(mse), width, coverage, all_positive, undefined, fits.method, fits.interval
    )
    if fits.method == EXACT:
        return found
    return found._replace(
        rmse_se=mse_se / 2 / max(found.rmse, 1e-300), width_se=width_se, coverage_se=coverage_se
    )


def _all_positive(setting: Setting, plan: Plan, rate: float) -> float:
    one = Plan.of(plan.sizes[0], plan.cluster_pools) if setting.icc else plan
    each = setting.all_positive(one, clusters.spread(setting, rate).log_intensity)
    return clusters.all_pools(setting, rate, plan.total / one.total, each)


def errors(setting: Setting, plans: Sequence[Plan], rates: Sequence[float]) -> Errors:
    """The quick evaluation with which plans are searched. It works out no interval."""
    found = np.zeros((3, len(plans), len(rates)))
    if setting.icc:
        found[1] = np.sqrt(
            [[clusters.variance(setting, plan, rate) for rate in rates] for plan in plans]
        )
        return Errors(*found)
    for i, plan in enumerate(progress.track(plans, "Comparing plans")):
        each = [outcomes(setting, plan, rate, 4_000, 600, rough=True) for rate in rates]
        which = np.repeat(np.arange(len(rates)), [len(part.weight) for part in each])
        weight = np.concatenate([part.weight for part in each])
        miss = _rates(setting, [part.cells for part in each]) - np.array(rates)[which]
        finite = np.isfinite(miss)
        miss, mass = np.where(finite, miss, 0), sum_by(which, weight * finite, len(rates))
        bias, square = (
            sum_by(which, weight * v, len(rates)) / (mass + 1e-300) for v in (miss, miss**2)
        )
        # A sample misses the rare outcome in which every pool is positive, and the estimate is 1.
        rare = np.exp(setting.all_positive(plan, setting.hidden.log_intensity(np.array(rates))))
        unseen = (
            rare * [not part.exact for part in each] * (rare < 1e-3) * (setting.hidden is BINOMIAL)
        )
        found[:, i] = bias, np.sqrt(square + unseen), sum_by(which, weight * ~finite, len(rates))
    return Errors(*found)


def bias(setting: Setting, plan: Plan, rate: float) -> float:
    return errors(setting, [plan], [rate]).bias.item()


def _rates(setting: Setting, parts: Sequence[Cells]) -> Floats:
    cells = Cells.side_by_side(parts)
    estimator = ESTIMATORS[setting.method.estimator]
    tops = (maximise(cells.take(block), depth=0) for block in cells.batches())
    return np.concatenate([np.where(top.identified, estimator(top).rate, np.nan) for top in tops])


def _mean(values: Floats, weight: Floats) -> tuple[float, float]:
    """The mean of the finite values, and its standard error if they are a sample."""
    finite = np.isfinite(values)
    if not finite.any():
        return np.nan, np.nan
    mean = float(np.average(values[finite], weights=weight[finite]))
    return mean, float(np.std(values[finite]) / np.sqrt(np.count_nonzero(finite)))
