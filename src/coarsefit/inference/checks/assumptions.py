"""Tests of the model's assumptions. Each takes the cells of one group."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtr

from coarsefit.arrays import Floats, sum_by
from coarsefit.inference.checks import statistics
from coarsefit.inference.checks.p_values import PValue, p_value
from coarsefit.inference.checks.slope import fit_slopes
from coarsefit.inference.maximum import maximum_loglik
from coarsefit.model.cells import Cells
from coarsefit.model.probabilities import ReportProbabilities

FLAGGED_BELOW = 0.05
_ONE = np.zeros(1, dtype=np.int64)
_SAFE_EXPECTED = 5
_SAFE_SKEW = 0.1
_NO_ESTIMATE = "there is no estimate inside the range, so the results carry no variation to test"


@dataclass(frozen=True)
class Test:
    """`p_value` is None where the data cannot support the test, and `verdict` then says why."""

    name: str
    statistic: float | None
    p_value: float | None
    method: str | None
    verdict: str
    slope: float | None = None
    se: float | None = None

    @property
    def flagged(self) -> bool:
        return self.p_value is not None and self.p_value < FLAGGED_BELOW


def check_fit(cells: Cells, log_intensity: float, seed: int) -> Test:
    """Observed against expected reports."""
    if np.isnan(log_intensity):
        return _unsupported("fit", "there is no estimate to test")
    at = np.array([log_intensity])
    g = statistics.deviance(cells, at).item()
    freedom = float((statistics.possible_reports(cells) - 1).sum() - 1)
    if cells.pools.sum() < 2 or (g < 1e-9 and (freedom < 1 or np.isinf(log_intensity))):
        return _unsupported(
            "fit", "one rate can match any such results exactly, so nothing is left to test"
        )
    if freedom >= 1 and _expects_many(cells, log_intensity):
        p = PValue(float(chdtrc(freedom, g)), "chi-square")
    else:
        p = p_value(cells, at, _ONE, statistics.deviance, seed)
    return _judge(
        "fit",
        g,
        p,
        "The results do not fit a single rate.",
        "No sign that the results depart from a single rate.",
    )


def check_dependence(
    cells: Cells, log_intensity: float, slope: tuple[float, float], seed: int
) -> Test:
    """Whether a pool's trials share a hidden condition."""
    reports = statistics.possible_reports(cells)
    if reports.max(initial=0) < 3 and np.count_nonzero(reports > 1) < 2:
        return _unsupported(
            "dependence",
            f"with two possible results, pools of one {cells.hidden.measure} look the same whether "
            "or not their trials are independent",
        )
    if not np.isfinite(log_intensity) or cells.pools.sum() < 2:
        return _unsupported(
            "dependence", _NO_ESTIMATE if cells.pools.sum() > 1 else "there is only one pool"
        )
    at = np.array([log_intensity])
    if reports.max() < 3:
        return check_slope(cells, at, slope, seed)
    return _judge(
        "dependence",
        statistics.dispersion(cells, at).item(),
        p_value(cells, at, _ONE, statistics.dispersion, seed),
        "Pools vary more than independent trials allow, so the interval is too narrow.",
        "No sign that pools vary more than independent trials would.",
    )


def check_slope(
    cells: Cells, log_intensity: Floats, fitted: tuple[float, float], seed: int
) -> Test:
    """The score test that the slope on log size, which the groups share, is 1."""
    score, variance, third = statistics.slope_score(cells, log_intensity).sum(axis=1)
    if third < _SAFE_SKEW * variance**1.5:
        p = PValue(float(2 * ndtr(-abs(score) / np.sqrt(variance))), "normal")
    else:
        groups = cells.groups
        p = p_value(
            cells,
            log_intensity,
            np.arange(groups),
            lambda c, at: statistics.slope_z(c, at, groups),
            seed,
        )
    measure = cells.hidden.measure
    slope, se = (None if np.isnan(value) else float(value) for value in fitted)
    found = (
        f"Positives rise with {measure} more slowly than independent trials allow: successes come "
        "in clumps, the rate varies between pools, or large pools dilute the test."
        if score < 0
        else f"Positives rise with {measure} faster than independent trials allow: a positive may "
        "need several successes, or large pools come from where the rate is higher."
    )
    clear = (
        f"No sign that the slope on log {measure} differs from 1, its value for independent trials."
    )
    return Test("dependence", slope, *p, found if p.value < FLAGGED_BELOW else clear, slope, se)


def slopes(cells: Cells, log_intensity: Floats) -> Floats:
    """Each group's own slope and its standard error; NaN where it has none."""
    found = np.full((2, cells.groups), np.nan)
    sloped = np.flatnonzero(has_slope(cells, log_intensity))
    part = cells.take(sloped)
    for block in part.batches():
        found[:, sloped[block]] = fit_slopes(
            part.take(block), log_intensity[sloped[block]], np.arange(len(block))
        )
    return found


def check_common_slope(cells: Cells, log_intensity: Floats, seed: int) -> Test | None:
    """One slope for all groups, each with its own intercept."""
    sloped = np.flatnonzero(has_slope(cells, log_intensity))
    if not len(sloped):
        return None
    part = cells.take(sloped)
    (slope,), (se,) = fit_slopes(part, log_intensity[sloped], 0 * sloped)
    return check_slope(part, log_intensity[sloped], (slope, se), seed)


def has_slope(cells: Cells, log_intensity: Floats) -> np.ndarray:
    reports, group = statistics.possible_reports(cells), cells.strata.group
    two, more = (sum_by(group, marked, cells.groups) for marked in (reports == 2, reports > 2))
    return np.asarray(np.isfinite(log_intensity) & (two > 1) & (more == 0))


def check_variation(name: str, parts: Cells, seed: int) -> Test:
    """Whether the rate differs among a group's parts: `drift` over time, or between `clusters`."""
    parts = parts.take(np.flatnonzero(np.diff(parts.starts)))
    if parts.groups < 2:
        return _unsupported(name, f"there is only one {'time' if name == 'drift' else 'cluster'}")
    if (
        name == "clusters"
        and parts.total().max() < 2
        and statistics.possible_reports(parts).max() < 3
    ):
        return _unsupported(
            name, "one pool with two possible results cannot show its cluster's rate"
        )
    parent = np.zeros(parts.groups, dtype=np.int64)
    log_intensity = maximum_loglik(parts.merged(parent, 1))[0][parent]
    if not np.isfinite(log_intensity[0]):
        return _unsupported(name, _NO_ESTIMATE)

    def statistic(cells: Cells, at: Floats) -> Floats:
        differing, trend = statistics.variation(cells, at, parts.groups)
        return np.maximum(differing, np.abs(trend)) if name == "drift" else np.asarray(differing)

    if name == "drift":
        differing, trend = statistics.variation(parts, log_intensity, parts.groups).ravel()
        way = "changes" if abs(trend) < differing else "rises" if trend > 0 else "falls"
        found = f"The rate {way} over time. Fit by period, or use regress."
        clear = "No sign that the rate changes over time."
    else:
        found = (
            "The rate differs between clusters, so the interval is too narrow. Use fit --cluster."
        )
        clear = "No sign that the rate differs between clusters."
    p = p_value(parts, log_intensity, parent, statistic, seed)
    return _judge(name, statistic(parts, log_intensity).item(), p, found, clear)


def _expects_many(cells: Cells, log_intensity: float) -> bool:
    strata, reports = cells.strata, len(cells.rule.reports)
    if not reports or np.isinf(log_intensity) or strata.pools.min() < 2 * _SAFE_EXPECTED:
        return False
    probabilities = ReportProbabilities.of_all(cells.rule, cells.hidden, strata.size)
    expected = np.repeat(strata.pools, reports) * np.exp(
        probabilities.log(np.full(len(probabilities.size), log_intensity))
    )
    # With few cells the statistic takes few values, and needs larger ones to be smooth.
    least = _SAFE_EXPECTED * (2 + 16 / np.count_nonzero(probabilities.possible))
    return bool(expected[probabilities.possible].min() >= least)


def _judge(name: str, statistic: float, p: PValue, found: str, clear: str) -> Test:
    return Test(name, statistic, *p, found if p.value < FLAGGED_BELOW else clear)


def _unsupported(name: str, reason: str) -> Test:
    return Test(name, None, None, None, f"Cannot be tested: {reason}.")
