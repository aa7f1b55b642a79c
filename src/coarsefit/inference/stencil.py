"""Derivatives by central differences, for cheap functions of a few parameters."""

from collections.abc import Callable
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Floats

STEP = 2e-4  # Balances the error of the formula, about its square, against rounding.


class Derivatives(NamedTuple):
    """Of an array. The axes of the parameters come first."""

    value: Floats
    first: Floats
    second: Floats


class Stencil(NamedTuple):
    centre: Floats
    steps: Floats

    @property
    def points(self) -> Floats:
        """In rows: the centre, then pairs on either side of it."""
        return self.centre + _offsets(len(self.centre)) * self.steps

    def derivatives(self, values: Floats) -> Derivatives:
        """From a function's values at `points`, along the first axis."""
        count = len(self.centre)
        steps = self.steps.reshape(-1, *(1,) * (values.ndim - 1))
        ahead, behind = values[1::2], values[2::2]
        bulges = (ahead - values[0]) + (behind - values[0])
        second = np.empty((count, count, *values.shape[1:]))
        second[range(count), range(count)] = bulges[:count] / steps**2
        for bulge, (i, j) in zip(bulges[count:], combinations(range(count), 2), strict=True):
            second[i, j] = (bulge - bulges[i] - bulges[j]) / (2 * steps[i] * steps[j])
            second[j, i] = second[i, j]
        return Derivatives(values[0], (ahead[:count] - behind[:count]) / (2 * steps), second)


def differentiate(function: Callable[[Floats], Floats], x: Floats) -> Derivatives:
    """`function` takes many points in rows, whose entries are of order 1."""
    stencil = Stencil(x, np.full(len(x), STEP))
    return stencil.derivatives(function(stencil.points))


@cache
def _offsets(count: int) -> Floats:
    axes = np.eye(count)
    directions = [*axes, *(first + second for first, second in combinations(axes, 2))]
    return np.array([np.zeros(count), *(way * each for each in directions for way in (1, -1))])
