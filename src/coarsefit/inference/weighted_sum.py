"""A weighted sum of independent rates, such as the vector index."""

import numpy as np

from coarsefit.arrays import Floats, Ints, sum_by
from coarsefit.inference.fitting import AT_LIMIT, Estimates
from coarsefit.model.hidden import Hidden


def weighted_sum(
    group: Ints, groups: int, weight: Floats, fits: Estimates, hidden: Hidden
) -> Floats:
    """Each group's sum, its limits and the sum of the MLEs, as four rows. A weight of 0 adds 0.

    The distances from the MLE to the limits add in squares (the method of variance estimates
    recovery), so one term keeps its own interval, and a rate of 0 still brings its upper limit. An
    MLE at the top of the range says nothing of its variance, so such a term adds its own limits.
    """
    values = [fits.rate, fits.low, fits.high, hidden.rate(fits.log_intensity)]
    rate, low, high, best = np.where(weight == 0, 0.0, values) * weight
    ends = []
    for side, end in ((-1, low), (1, high)):
        centre = np.where(fits.status == AT_LIMIT, end, best)
        distance = np.sqrt(sum_by(group, (end - centre) ** 2, groups))
        ends.append(np.maximum(sum_by(group, centre, groups) + side * distance, 0))
    return np.array([sum_by(group, rate, groups), *ends, sum_by(group, best, groups)])
