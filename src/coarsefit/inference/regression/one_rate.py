"""One rate, with clusters or uncertain accuracies: the model that has only an intercept."""

from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Floats, Ints
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.fitting import AT_LIMIT, point_estimates
from coarsefit.inference.links import choose_link
from coarsefit.inference.mixing import Clustering
from coarsefit.inference.profile import Profile, linear
from coarsefit.inference.regression.fitting import add_clusters, fit_model
from coarsefit.inference.regression.levels import LevelFit, Levels
from coarsefit.inference.regression.model import Model
from coarsefit.inference.regression.outcomes import MemberOutcomes, Outcomes, PoolOutcomes
from coarsefit.inference.regression.rows import ModelRows
from coarsefit.model import likelihood
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import BINOMIAL
from coarsefit.model.members import Retested, tests_of, validations_of

_SATURATING = 7.0  # The expected positives in a pool at which 1 in 1,000 is negative.


class RateFit(NamedTuple):
    """NaN where there is no value."""

    rate: float = np.nan
    low: float = np.nan
    high: float = np.nan
    loglik: float = np.nan
    icc_at_high: float = np.nan  # The innermost correlation at which the upper limit is reached.
    design_effect: float = np.nan
    cluster_effect: float = np.nan
    levels: tuple[LevelFit, ...] = ()


def fit_rate(
    cells: Cells, labels: tuple[Ints, ...] = (), clustering: Clustering | None = None
) -> Model:
    """The model's one coefficient is the link of the population's mean rate.

    With clusters, `cells` has a group for each innermost one, in order of their `labels`.
    """
    outcomes: Outcomes
    group = cells.group
    if isinstance(cells.rule, Retested) and validations_of(cells.rule):
        cell = np.repeat(np.arange(len(group)), cells.pools.astype(np.int64))
        members = cells.rule.members(cells.code[cell])
        outcomes, group = MemberOutcomes(members), group[cell[members.pool]]
    else:
        outcomes = PoolOutcomes(cells.rule, cells.hidden, cells.size, cells.code, cells.pools)
    link = clustering.form.link if clustering else choose_link(None, cells.hidden)
    varies = clustering is not None and (not clustering.assumed or any(clustering.assumed))
    clusters = tuple(each[group] for each in labels) if varies else ()
    rows = ModelRows(np.ones((len(group), 1)), outcomes, link, clusters)
    model = fit_model(rows, cells.merged(np.zeros(cells.groups, dtype=np.int64), 1))
    return add_clusters(model, *clustering, about_mean=True) if clustering and varies else model


def summarise(model: Model, cells: Cells, confidence: Confidence) -> RateFit:
    if not model.optimum.converged:
        return RateFit()
    low, high, icc_at_high = rate_limits(model, confidence)
    levels = Levels(model, Confidence(confidence.level), quick=True)
    fits = tuple(map(levels.fit, range(len(model.rows.clusters))))
    effects = _effects(model, cells)
    return RateFit(rate_of(model), low, high, model.loglik, icc_at_high, *effects, fits)


def rate_of(model: Model) -> float:
    predictor = _boundary(model) * np.inf if _boundary(model) else model.optimum.x[0]
    return float(model.rows.link.rate(np.array(predictor)))


def rests_on_saturation(model: Model, cells: Cells) -> bool:
    """Whether the mean comes from clusters whose rates are too high for their pools to measure.

    It is then the form's tail that sets the mean, and not the data.
    """
    if not model.random or not model.optimum.converged or _boundary(model):
        return False
    icc = float(Levels(model, Confidence()).correlations(model.optimum.x)[-1])
    # The intensity where a typical positive comes from, which is E[rate^2] / E[rate].
    with np.errstate(divide="ignore"):
        if cells.hidden is BINOMIAL:
            intensity = -np.log1p(-rate_of(model)) - np.log1p(-icc)
        else:
            intensity = rate_of(model) + np.divide(icc, 1 - icc)
    if not intensity * cells.size.max() > _SATURATING:  # Then no cluster need be fitted alone.
        return False
    saturated = (point_estimates(cells).status == AT_LIMIT)[cells.group]
    return bool(saturated.any() and intensity * cells.size[saturated].min() > _SATURATING)


def _boundary(model: Model) -> float:
    """-1 if the rate is estimated as 0, 1 if as the limit, NaN if it is not identified, else 0."""
    return float(model.separation.signs(np.ones((1, 1)))[0])


def rate_limits(model: Model, confidence: Confidence) -> tuple[float, float, float]:
    """The limits of the mean rate, and the innermost icc at which the upper one is reached."""
    model = model.narrowed
    intercept = np.eye(model.likelihood.size)[0]
    drop = model.calibration(intercept[None]).drop(confidence)
    if model.at_edge and not np.isnan(drop):
        drop = -np.log(confidence.alpha)
    profile = Profile(model.surface(), model.quantity(linear(intercept)))
    low, high, icc = -np.inf, np.inf, np.nan
    if confidence.side != "upper" and _boundary(model) != -1:
        low = profile.limit(-1, drop).value
    if confidence.side != "lower" and _boundary(model) != 1:
        high, x = profile.limit(1, drop)
        if model.random and np.isfinite(high):
            icc = float(Levels(model, confidence).correlations(x)[-1])
    low, high = model.rows.link.rate(np.array([low, high])).tolist()
    return low, high, icc


def _effects(model: Model, cells: Cells) -> tuple[float, float]:
    """The estimate's variance, over that of as many single trials and that of the same pools.

    Both are without clusters, and all three take the test's accuracy as known.
    """
    one_cluster = model.clusters == 1 and bool(model.likelihood.spread)
    if _boundary(model) or model.spread_unknown or one_cluster:
        return np.nan, np.nan
    x, link = model.optimum.x, model.rows.link
    own = np.delete(np.arange(len(x)), model.likelihood.accuracies)
    variance = np.linalg.pinv(-model.optimum.point.hessian[np.ix_(own, own)], hermitian=True)[0, 0]
    same_pools = -model.independent.point.hessian[0, 0]
    singly = np.nan
    if cells.hidden is BINOMIAL and cells.rule.size is None:
        rule = tests_of(cells.rule).get("", cells.rule)
        one = likelihood.pool_moments(rule, BINOMIAL, np.ones(1), link.log_intensity(x[:1]))
        slope: Floats | float = link.transform(x[:1])[1] if link.transform else 1.0
        singly = (one.information * slope**2)[0] * cells.total(cells.size).sum()
    effects = variance * np.array([singly, same_pools])
    design, cluster = np.where(effects > 1e-6, effects, np.nan).tolist()
    return design, cluster
