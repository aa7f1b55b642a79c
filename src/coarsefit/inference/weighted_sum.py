"""A weighted sum of independent rates, such as the vector index."""

import numpy as np

from coarsefit.arrays import Floats, Ints, sum_by


def weighted_sum(group: Ints, groups: int, weight: Floats, estimates: Floats) -> Floats:
    """Each group's sum with its limits, from rows of (rate, low, high). A weight of 0 adds 0.

    The distances to the limits add in squares (the method of variance estimates recovery), so one
    term keeps its own interval, and a rate of 0 still brings its upper limit.
    """
    rate, low, high = np.where(weight > 0, estimates, 0.0) * weight
    total = sum_by(group, rate, groups)
    below, above = (np.sqrt(sum_by(group, (end - rate) ** 2, groups)) for end in (low, high))
    return np.array([total, np.maximum(total - below, 0), total + above])
