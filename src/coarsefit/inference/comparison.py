"""Contrasts between the rates of two independent groups: the first against the second."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, expit

from coarsefit import progress
from coarsefit.arrays import BLOCK, Bools, Floats, Ints, blocks, sum_by
from coarsefit.inference.intervals.ratio import log_intensities_within
from coarsefit.inference.maximum import DEPTH, Maximum, maximise, maximum_loglik
from coarsefit.inference.roots import Evaluate, solve
from coarsefit.model import likelihood
from coarsefit.model.cells import Cells

_SIDES = np.array([[-1.0], [1.0]])
_ANGLES = np.linspace(0, 1, 9)
_ZOOMS = 8
_SMALLEST_ANGLE = 1e-6


class Tests(NamedTuple):
    """Likelihood-ratio tests that rates are equal. NaN where there is nothing to compare."""

    statistic: Floats
    p_value: Floats


def equal_rates(cells: Cells, loglik: Floats, family: Ints, families: int) -> Tests:
    """For each family of groups. `loglik` is each group's own maximum, or NaN with no pools."""
    df = sum_by(family, ~np.isnan(loglik), families) - 1
    together = maximum_loglik(cells.merged(family, families))[1]
    gain = sum_by(family, np.nan_to_num(loglik), families) - together
    statistic = np.where(df > 0, 2 * np.maximum(gain, 0), np.nan)
    return Tests(statistic, chdtrc(np.maximum(df, 1), statistic))


def holm(p_values: Floats) -> Floats:
    """Holm's step-down adjustment for making all these tests. NaN counts as a test not made."""
    order = np.argsort(p_values)
    remaining = np.count_nonzero(~np.isnan(p_values)) - np.arange(len(order))
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * remaining), 1)
    return adjusted


def pair_limits(
    cells: Cells, first: Ints, second: Ints, interval: str, z: float
) -> tuple[Floats, Bools]:
    """Rows of the difference's two limits and the ratio's; and where `lr` had to stand in."""
    limits = np.empty((4, len(first)))
    swapped = np.zeros(len(first), dtype=np.bool_)
    cost = np.diff(cells.starts)
    batches = [block for block in blocks(cost[first] + cost[second], BLOCK // 4) if len(block)]
    for block in progress.track(batches, "Comparing"):
        own, other = (maximise(cells.take(g[block]), max(DEPTH, z**2)) for g in (first, second))
        ends = DIFFERENCES[interval](own, other, z)
        swapped[block] = np.isnan(ends).any(axis=0) & (interval != "lr")
        if swapped[block].any():
            ends = np.where(swapped[block], profile_difference(own, other, z), ends)
        limits[:, block] = *ends, *profile_limits(own, other, z, np.divide)
    # Where both rates may be 0, or both infinite, a contrast may be anything.
    return np.where(np.isnan(limits), np.c_[[-np.inf, np.inf, 0, np.inf]], limits), swapped


def profile_limits(first: Maximum, second: Maximum, z: float, contrast: np.ufunc) -> Floats:
    """The range of a contrast over all pairs of rates whose joint log-likelihood is within z^2 / 2.

    At either end the two groups share that drop, one pushed up and the other down, so only the
    sharing is searched for. This holds at boundaries and with several maxima.
    """
    pairs = first.cells.groups
    rows = np.repeat(np.tile(np.arange(pairs), 2), len(_ANGLES))
    side = np.repeat([-1.0, 1.0], pairs)[:, None]
    first, second = first.take(rows), second.take(rows)
    rate = first.cells.hidden.rate
    start, end = np.full((2, 2 * pairs, 1), [[[_SMALLEST_ANGLE]], [[np.pi / 2 - _SMALLEST_ANGLE]]])
    for _ in range(_ZOOMS):
        angle = start + (end - start) * _ANGLES
        own = log_intensities_within(first, (z * np.cos(angle.ravel())) ** 2 / 2)
        other = log_intensities_within(second, (z * np.sin(angle.ravel())) ** 2 / 2)
        (own_low, own_high), (other_low, other_high) = (
            rate(np.reshape(found[:2], (2, *angle.shape))) for found in (own, other)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            values = side * contrast(
                *np.where(side > 0, (own_high, other_low), (own_low, other_high))
            )
        best = np.where(np.isnan(values), np.inf, values).argmax(axis=1)[:, None]
        start, end = (
            np.take_along_axis(angle, np.clip(best + step, 0, len(_ANGLES) - 1), 1)
            for step in (-1, 1)
        )
    return np.reshape(side * np.take_along_axis(values, best, 1), (2, pairs))


def profile_difference(first: Maximum, second: Maximum, z: float) -> Floats:
    return profile_limits(first, second, z, np.subtract)


def wald_difference(first: Maximum, second: Maximum, z: float) -> Floats:
    """The difference of the MLEs, give or take z standard errors. NaN at a boundary."""
    inside = first.inside & second.inside
    variance = sum(
        1
        / _in_the_rate(
            top.cells, np.where(inside, top.rate, 1 / (1 + top.cells.total(top.cells.size)))
        )[1]
        for top in (first, second)
    )
    limit = first.cells.hidden.limit
    with np.errstate(invalid="ignore"):
        ends = np.clip(first.rate - second.rate + _SIDES * z * np.sqrt(variance), -limit, limit)
    return np.where(inside, ends, np.nan)


def score_difference(first: Maximum, second: Maximum, z: float, skew: bool) -> Floats:
    """Every difference at which the score, at the best rates with that difference, is within z.

    The statistic is (U1 / I1 - U2 / I2) / sqrt(1 / I1 + 1 / I2), less g (z^2 - 1) / 6 if `skew`,
    g being its skewness. NaN for an infinite estimate, or where no difference is accepted.
    """
    ends = np.full((2, first.cells.groups), np.nan)
    usable = np.flatnonzero(np.isfinite(first.rate) & np.isfinite(second.rate))
    if not len(usable):
        return ends
    pair = np.tile(usable, 2)
    side = np.repeat([-1.0, 1.0], len(usable))
    limit = first.cells.hidden.limit
    centre = first.rate[pair] - second.rate[pair]
    guide = profile_difference(first, second, z)[:, usable].ravel()
    scale = np.maximum(np.abs(np.where(np.isfinite(guide), guide, centre + 1) - centre), 1e-300)

    def difference(rows: Ints, steps: Floats) -> Floats:
        moved: Floats = centre[rows] + side[rows] * scale[rows] * steps
        return np.clip(moved, -limit, limit)

    def excess(rows: Ints, steps: Floats) -> Floats:
        parts = first.cells.take(pair[rows]), second.cells.take(pair[rows])
        statistic = _score_statistic(*parts, difference(rows, steps), (z**2 - 1) / 6 * skew)
        return np.asarray(z + side[rows] * statistic)

    def restrict(rows: Ints) -> Evaluate:
        return lambda steps: (excess(rows, steps), None)

    # The statistic need not be monotone, so scan for the outermost accepted step first.
    scan = np.r_[0, 2.0 ** np.arange(-3, 7, 0.5)]
    every = np.arange(len(pair))
    accepted = excess(np.repeat(every, len(scan) - 1), np.tile(scan[1:], len(pair))) > 0
    last = (accepted.reshape(len(pair), -1) * np.arange(1, len(scan))).max(axis=1)
    steps = solve(restrict, scan[last], scan[np.minimum(last + 1, len(scan) - 1)])
    found = np.where(last == len(scan) - 1, side * limit, difference(every, steps))
    empty = (last == 0) & (steps < 1e-9) & (np.abs(centre) < limit)
    ends[:, usable] = np.where(empty, np.nan, found).reshape(2, -1)
    return ends


def _score_statistic(first: Cells, second: Cells, difference: Floats, correction: float) -> Floats:
    rates = _best_rates(first, second, difference)
    (u1, i1, g1), (u2, i2, g2) = _in_the_rate(first, rates[0]), _in_the_rate(second, rates[1])
    variance = 1 / i1 + 1 / i2
    skew = (g1 / i1 / i1 / i1 - g2 / i2 / i2 / i2) / variance
    return (u1 / i1 - u2 / i2 - correction * skew) / np.sqrt(variance)


def _best_rates(first: Cells, second: Cells, difference: Floats) -> Floats:
    """The most likely two rates with a given difference, kept just inside the range."""
    hidden = first.hidden
    least = np.array([np.maximum(difference, 0), np.maximum(-difference, 0)])
    ranges = [np.exp(likelihood.search_range(cells)) for cells in (first, second)]
    room = 1 - np.abs(difference) if hidden.limit == 1 else np.maximum(ranges[0][1], ranges[1][1])
    lowest = np.log(np.minimum(ranges[0][0], ranges[1][0]) / np.maximum(room, 1)) - 8

    def rates(rows: Ints, x: Floats) -> Floats:
        both: Floats = least[:, rows] + room[rows] * expit(x)
        return np.clip(both, 1e-60, hidden.limit * (1 - 1e-14))

    def restrict(rows: Ints) -> Evaluate:
        parts = first.take(rows), second.take(rows)
        return lambda x: (sum(map(_score, parts, rates(rows, x)), np.zeros(len(x))), None)

    every = np.arange(len(difference))
    grid = np.linspace(lowest, np.full_like(lowest, 25), 2 if first.probabilities.concave else 120)
    heights = [
        likelihood.loglik(first, own) + likelihood.loglik(second, other)
        for own, other in (hidden.log_intensity(rates(every, x)) for x in grid)
    ]
    best = np.argmax(heights, axis=0)
    bracket = grid[np.maximum(best - 1, 0), every], grid[np.minimum(best + 1, len(grid) - 1), every]
    return rates(every, solve(restrict, *bracket))


def _score(cells: Cells, rate: Floats) -> Floats:
    log_intensity = cells.hidden.log_intensity(rate)
    return (
        likelihood.terms(cells, log_intensity).slope
        / cells.hidden.rate_derivatives(log_intensity)[0]
    )


def _in_the_rate(cells: Cells, rate: Floats) -> tuple[Floats, Floats, Floats]:
    """The score, the information and the score's third moment, with the rate as the parameter."""
    log_intensity = cells.hidden.log_intensity(rate)
    rate_slope = cells.hidden.rate_derivatives(log_intensity)[0]
    moments = likelihood.moments(cells, log_intensity)
    information = np.maximum(moments.information / rate_slope**2, 1e-90)
    return _score(cells, rate), information, moments.skew / rate_slope**3


DIFFERENCES: Mapping[str, Callable[[Maximum, Maximum, float], Floats]] = {
    "lr": profile_difference,
    "score": partial(score_difference, skew=False),
    "skew-score": partial(score_difference, skew=True),
    "wald": wald_difference,
}
