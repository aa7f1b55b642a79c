"""Special functions that keep their digits where the textbook forms lose them."""

import numpy as np
from scipy.special import gammaln

from coarsefit.arrays import Floats

_HALF_LOG_TAU = 0.5 * np.log(2 * np.pi)
_FRACTION_DEPTH = 24


def log_one_minus_exp(x: Floats) -> Floats:
    """log(1 - e^x) for x <= 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(x > -0.7, np.log(-np.expm1(x)), np.log1p(-np.exp(x)))


def stirling_rest(n: Floats) -> Floats:
    """log n! - (n log n - n), for n >= 1."""
    square = 1 / n**2
    series = (1 / 12 - (1 / 360 - (1 / 1260 - square / 1680) * square) * square) / n
    large = 0.5 * np.log(n) + _HALF_LOG_TAU + series
    return np.where(n < 30, gammaln(n + 1) - n * np.log(n) + n, large)


def shortfall(count: Floats, mean: Floats, log_mean: Floats) -> Floats:
    """count log(count / mean) + mean - count, for count >= 1, without cancellation."""
    excess = (mean - count) / count
    with np.errstate(divide="ignore", invalid="ignore"):
        log_ratio = np.where(excess > -0.5, np.log1p(excess), log_mean - np.log(count))
    return count * (excess - log_ratio)


def log_ratio_series(top: Floats, top_step: Floats, bottom: Floats, bottom_step: Floats) -> Floats:
    """log(1 + r0 + r0 r1 + ...), where r_i = (top - i top_step) / (bottom + i bottom_step).

    A binomial or Poisson tail is its first term times this sum. Gauss's continued fraction for it
    converges in a few steps far out in the tail, which is where the direct tails underflow.
    """
    rest = np.ones_like(top)
    for j in range(_FRACTION_DEPTH, 0, -1):
        inner = bottom + (j - 1) * bottom_step
        middle = bottom + (2 * j - 1) * bottom_step
        odd = np.maximum(top - j * top_step, 0) / middle * inner / (middle + bottom_step)
        even = j * (top_step * (inner / middle) + top * (bottom_step / middle))
        rest = 1 + even / (middle - bottom_step) / (1 - odd / rest)
    return -np.log1p(-top / bottom / rest)
