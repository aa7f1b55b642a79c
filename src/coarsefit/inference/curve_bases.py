"""Centres, polynomials and splines, fixed by the fitted rows so that they serve any other row.

Each takes values with the number of times that each occurs, so merging equal rows changes nothing.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.errors import InputError

Transform = Callable[[Floats], Floats]


def mean(x: Floats, weight: Floats) -> Transform:
    return partial(np.full_like, fill_value=np.average(x, weights=weight))


def median(x: Floats, weight: Floats) -> Transform:
    return partial(np.full_like, fill_value=_quantiles(x, weight, np.array([0.5]))[0])


def standard_deviation(x: Floats, weight: Floats) -> Transform:
    return partial(np.full_like, fill_value=_spread(x, weight))


def centred(x: Floats, weight: Floats) -> Transform:
    return partial(_shifted, float(np.average(x, weights=weight)), 1.0)


def standardised(x: Floats, weight: Floats) -> Transform:
    return partial(_shifted, float(np.average(x, weights=weight)), _spread(x, weight))


def polynomial(x: Floats, weight: Floats, degree: float = 1, raw: bool = False) -> Transform:
    """Orthonormal over the rows: b[k+1] p[k+1] = (x - a[k]) p[k] - b[k] p[k-1]."""
    _distinct(x, int(degree) + 1)
    if raw:
        return partial(_powers, int(degree))
    constant = float(weight.sum() ** -0.5)
    previous = np.zeros_like(x)
    current = np.full_like(x, constant)
    a: list[float] = []
    b = [0.0]
    for _ in range(int(degree)):
        a.append(float(weight @ (x * current**2)))
        following = (x - a[-1]) * current - b[-1] * previous
        b.append(float(np.sqrt(weight @ following**2)))
        previous, current = current, following / b[-1]
    return partial(_recurrence, constant, a, b)


def b_spline(
    x: Floats, weight: Floats, df: float = 0, knots: Sequence[float] = (), degree: float = 3
) -> Transform:
    """B-splines without the first, with knots at quantiles. The end pieces go on past the data."""
    from scipy.interpolate import BSpline

    order = int(degree) + 1
    count = int(df - degree) if df else len(knots)
    distinct = _distinct(x, count + order)
    if df:
        shares = np.linspace(0, 1, count + 2)[1:-1]
        inner = _quantiles(x, weight, shares)
        _, repeats = np.unique(np.r_[distinct[0], inner, distinct[-1]], return_counts=True)
        if (
            max(repeats[0], repeats[-1]) > 1 or repeats.max() >= order
        ):  # Ties would break the curve.
            inner = np.quantile(distinct, shares)
    else:
        inner = _inner_knots(knots, distinct)
    padded = np.r_[[distinct[0]] * order, inner, [distinct[-1]] * order]
    return BSpline(padded, np.eye(count + order)[:, 1:], order - 1)


def natural_spline(
    x: Floats, weight: Floats, df: float = 0, knots: Sequence[float] = ()
) -> Transform:
    """For each knot, the natural cubic spline that is 1 there and 0 at the others.

    Knots stand at quantiles of the distinct values. The columns add up to 1.
    """
    from scipy.interpolate import CubicSpline

    distinct = _distinct(x, int(df) or len(knots) + 2)
    if df:
        places = np.quantile(distinct, np.linspace(0, 1, int(df)))
    else:
        places = np.r_[distinct[0], _inner_knots(knots, distinct), distinct[-1]]
    spline = CubicSpline(places, np.eye(len(places)), bc_type="natural")
    return partial(_straight_beyond, distinct[0], distinct[-1], spline, spline.derivative())


def _distinct(x: Floats, needed: int) -> Floats:
    distinct = np.unique(x)
    if len(distinct) < needed:
        raise InputError(f"it needs {needed} different values, and the rows have {len(distinct)}.")
    return distinct


def _inner_knots(knots: Sequence[float], distinct: Floats) -> Floats:
    inner = np.sort(knots)
    if (np.diff(np.r_[distinct[0], inner, distinct[-1]]) <= 0).any():
        raise InputError(
            f"its knots must differ, and lie between {distinct[0]:g} and {distinct[-1]:g}."
        )
    return inner


def _quantiles(x: Floats, weight: Floats, shares: Floats) -> Floats:
    """Between order statistics, as if each value were written out `weight` times."""
    order = np.argsort(x)
    ends = np.cumsum(weight[order])
    rank = shares * (ends[-1] - 1)
    below = x[order[np.searchsorted(ends, np.floor(rank), side="right")]]
    above = x[order[np.searchsorted(ends, np.ceil(rank), side="right")]]
    return np.asarray(below + (above - below) * (rank % 1))


def _spread(x: Floats, weight: Floats) -> float:
    _distinct(x, 2)
    return float(np.sqrt(weight @ (x - np.average(x, weights=weight)) ** 2 / (weight.sum() - 1)))


def _shifted(centre: float, unit: float, x: Floats) -> Floats:
    return (x - centre) / unit


def _powers(degree: int, x: Floats) -> Floats:
    return x[:, None] ** np.arange(1.0, degree + 1)


def _recurrence(constant: float, a: list[float], b: list[float], x: Floats) -> Floats:
    columns = [np.zeros_like(x), np.full_like(x, constant)]
    for k in range(len(a)):
        columns.append(((x - a[k]) * columns[-1] - b[k] * columns[-2]) / b[k + 1])
    return np.column_stack(columns[2:])


def _straight_beyond(
    first: float, last: float, curve: Transform, slope: Transform, x: Floats
) -> Floats:
    nearest = np.clip(x, first, last)
    return curve(nearest) + slope(nearest) * (x - nearest)[:, None]
