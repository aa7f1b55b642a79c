"""The probability that the hidden count falls in a band, with its derivatives."""

import numpy as np

from coarsefit.arrays import Bools, Floats
from coarsefit.model.hidden import Hidden, Terms
from coarsefit.model.special import log_one_minus_exp

_REMOTE = 1e10


def band_terms(hidden: Hidden, low: Floats, high: Floats, size: Floats, t: Floats) -> Terms:
    """log P(low <= count <= high) at an intensity strictly between 0 and infinity."""
    low, high, size, t = np.broadcast_arrays(low, high, size, t)
    most = hidden.most(size)
    high = np.minimum(high, most)
    terms = np.zeros((3, *t.shape))
    terms[0, low > high] = -np.inf
    point = low == high
    if point.any():
        terms[:, point] = hidden.mass(low[point], size[point], t[point])
    wide = (low < high) & ((low > 0) | (high < most))
    if wide.any():
        terms[:, wide] = _wide_terms(hidden, low[wide], high[wide], size[wide], t[wide])
    return Terms(*terms)


def alarm_terms(some: Bools, mean: Floats) -> Terms:
    """The fast path for an alarm's bands: count >= 1 where `some`, else count = 0."""
    with np.errstate(over="ignore", divide="ignore"):
        odds_against = 1 / np.expm1(mean)
    slope = mean * odds_against
    none = -mean
    return Terms(
        np.where(some, -np.log1p(odds_against), none),
        np.where(some, slope, none),
        np.where(some, slope * (1 - mean - slope), none),
    )


def _wide_terms(hidden: Hidden, low: Floats, high: Floats, size: Floats, t: Floats) -> Terms:
    """A band is what lies between two edges, and it changes only by what flows across them."""
    low_above, low_tail, inflow, inflow_slope = _edge(hidden, low, size, t)
    high_above, high_tail, outflow, outflow_slope = _edge(hidden, high + 1, size, t)
    near, far = np.where(low_above, (low_tail, high_tail), (high_tail, low_tail))
    with np.errstate(invalid="ignore", over="ignore"):
        value = np.where(
            low_above == high_above,
            near + log_one_minus_exp(far - near),
            log_one_minus_exp(np.logaddexp(low_tail, high_tail)),
        )
    # Where the logarithms are huge their differences have no digits left. The band is then so far
    # out that it moves as its nearest count does.
    remote = value < -_REMOTE
    gain = np.exp(np.where(remote, 0, inflow - value))
    loss = np.exp(np.where(remote, 0, outflow - value))
    slope = gain - loss
    curvature = gain * inflow_slope - loss * outflow_slope - slope**2
    if remote.any():
        nearest = np.where(low_above, low, high)[remote]
        _, slope[remote], curvature[remote] = hidden.mass(nearest, size[remote], t[remote])
    return Terms(value, slope, curvature)


def _edge(
    hidden: Hidden, edge: Floats, size: Floats, t: Floats
) -> tuple[Bools, Floats, Floats, Floats]:
    """Whether an edge is above the mean; the log of its far tail; log flow across it, and slope."""
    real = (edge > 0) & (edge < hidden.most(size) + 1)
    above = np.where(real, edge - 0.5 > size * hidden.rate(np.log(t)), edge > 0)
    tail = np.full_like(t, -np.inf)
    flow = np.full_like(t, -np.inf)
    flow_slope = np.zeros_like(t)
    edge = edge[real]
    size = size[real]
    t = t[real]
    mass = hidden.mass(edge, size, t)
    log_factor, factor_slope = hidden.flow_factor(t)
    tail[real] = hidden.log_tail(edge, size, t, above[real])
    flow[real] = mass.value + np.log(edge) + log_factor
    flow_slope[real] = mass.slope + factor_slope
    return above, tail, flow, flow_slope
