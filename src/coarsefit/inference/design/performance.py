"""How well a plan will do at a true rate, found by running the real fit on its outcomes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coarsefit import progress
from coarsefit.arrays import Floats, sum_by
from coarsefit.inference.design import clusters
from coarsefit.inference.design.cluster_fits import STUDIES, simulated_fits
from coarsefit.inference.design.outcomes import Outcomes, outcomes
from coarsefit.inference.design.plans import Plan, Setting
from coarsefit.inference.estimators import ESTIMATORS
from coarsefit.inference.fitting import estimate
from coarsefit.inference.maximum import maximise
from coarsefit.model.cells import Cells

EXACT, SIMULATION, LARGE_SAMPLE = "exact", "simulation", "large-sample"
MOST_UNDEFINED = 0.01  # A plan may fail to give a finite estimate this often, and no more.


class Performance(NamedTuple):
    """Bias, error and width are over the outcomes in which they are finite."""

    bias: float
    rmse: float
    width: float
    coverage: float
    all_positive: float
    undefined: float  # The probability of an estimate that is infinite or not identified.
    method: str
    rmse_se: float = np.nan  # The standard errors of a simulation.
    width_se: float = np.nan
    coverage_se: float = np.nan


def fitted_outcomes(
    setting: Setting, plan: Plan, rate: float, rough: bool = False
) -> tuple[Floats, Floats, bool] | None:
    """Rows of (rate, low, high), their weights, and whether they are all the outcomes there are.

    None for a study in clusters that has only large-sample figures.
    """
    if setting.icc:
        fits = simulated_fits(setting, plan, rate)
        return None if fits is None else (fits, np.full(STUDIES, 1 / STUDIES), False)
    # With test errors a limit can jump from one outcome to the next, so none may be passed over.
    cells, weight, exact = _plan_outcomes(setting, plan, rate, rough and setting.rule.error_free)
    fitted = estimate(cells, setting.method)
    return np.array([fitted.rate, fitted.low, fitted.high]), weight, exact


def _plan_outcomes(setting: Setting, plan: Plan, rate: float, rough: bool) -> Outcomes:
    """As many outcomes as the setting's interval can be worked out for in a few seconds."""
    simple = len(setting.rule.reports) <= 2 and (len(plan.sizes) == 1 or not setting.rule.reports)
    if setting.method.interval in ("exact", "blaker") and not simple:
        return outcomes(setting, plan, rate, 400, 400)
    return outcomes(
        setting, plan, rate, 30_000, 10_000 if len(setting.rule.reports) < 20 else 2_000, rough
    )


def evaluate(setting: Setting, plan: Plan, rate: float, rough: bool = False) -> Performance:
    """A `rough` evaluation is quicker for large plans, and as good in all but the coverage."""
    one = Plan.of(plan.sizes[0], plan.cluster_pools) if setting.icc else plan
    each = setting.all_positive(one, clusters.spread(setting, rate).log_intensity)
    all_positive = clusters.all_pools(setting, rate, plan.total / one.total, each)
    if (fits := fitted_outcomes(setting, plan, rate, rough)) is None:
        error = float(np.sqrt(clusters.variance(setting, plan, rate)))
        width = 2 * setting.method.confidence.z * error
        return Performance(np.nan, error, width, np.nan, all_positive, 0.0, LARGE_SAMPLE)
    (estimates, low, high), weight, exact = fits
    with np.errstate(invalid="ignore"):
        values = estimates - rate, (estimates - rate) ** 2, high - low
    covered = ((low <= rate) & (rate <= high)).astype(np.float64)
    (bias, _), (mse, mse_se), (width, width_se), (coverage, coverage_se) = (
        _mean(value, weight) for value in (*values, covered)
    )
    undefined = float(weight[~np.isfinite(estimates)].sum())
    method = EXACT if exact else SIMULATION
    found = Performance(bias, np.sqrt(mse), width, coverage, all_positive, undefined, method)
    if exact:
        return found
    return found._replace(
        rmse_se=mse_se / 2 / max(found.rmse, 1e-300), width_se=width_se, coverage_se=coverage_se
    )


def errors(setting: Setting, plans: Sequence[Plan], rates: Sequence[float]) -> Floats:
    """The bias, the RMSE and the chance of no finite estimate, with axes (3, plans, rates).

    This is the quick evaluation with which plans are searched.
    """
    found = np.zeros((3, len(plans), len(rates)))
    if setting.icc:
        found[1] = np.sqrt(
            [[clusters.variance(setting, plan, rate) for rate in rates] for plan in plans]
        )
        return found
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
            rare * [not part.exact for part in each] * (rare < 1e-3) * (setting.hidden.limit == 1)
        )
        found[:, i] = bias, np.sqrt(square + unseen), sum_by(which, weight * ~finite, len(rates))
    return found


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
