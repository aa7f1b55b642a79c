"""Flat arrays with a group index: the shapes that every layer shares."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

# Elements in one step of work: small enough to stay in the processor's cache.
BLOCK = 1 << 15


def sum_by(group: Ints, values: Floats | Bools, groups: int) -> Floats:
    """The sum of `values` within each group."""
    return np.bincount(group, values, groups).astype(np.float64, copy=False)


def max_by(group: Ints, values: Floats, groups: int) -> Floats:
    """The largest of `values` within each group; minus infinity for an empty one."""
    largest = np.full(groups, -np.inf)
    np.maximum.at(largest, group, values)
    return largest


def min_by(group: Ints, values: Floats, groups: int) -> Floats:
    """The smallest of `values` within each group; infinity for an empty one."""
    return -max_by(group, -values, groups)


def members(starts: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """The positions of the chosen groups' members, and each one's place among `chosen`.

    Group g holds positions starts[g] to starts[g + 1]. A group may be chosen many times.
    """
    lengths = starts[chosen + 1] - starts[chosen]
    place = np.repeat(np.arange(len(chosen)), lengths)
    shift = starts[chosen] - (np.cumsum(lengths) - lengths)
    return np.arange(len(place)) + shift[place], place


def run_starts(*keys: Ints | Floats) -> Bools:
    """Where a run of equal keys begins."""
    first = np.zeros(len(keys[0]), dtype=np.bool_)
    first[:1] = True
    for key in keys:
        first[1:] |= key[1:] != key[:-1]
    return first


def blocks(costs: Ints, budget: int = BLOCK) -> Iterator[Ints]:
    """Consecutive positions, in runs whose costs add up to about `budget`."""
    run = (np.cumsum(costs) - costs) // budget
    yield from np.split(np.arange(len(costs)), np.flatnonzero(np.diff(run)) + 1)


def rank(values: Ints, span: int) -> tuple[Ints, int]:
    """Each value's place among the distinct ones, and their number. Values are below `span`."""
    if span <= 4 * len(values):  # Counting is quicker than sorting.
        places = np.cumsum(np.bincount(values, minlength=span) > 0)
        return places[values] - 1, int(places[-1]) if span else 0
    distinct, inverse = np.unique(values, return_inverse=True)
    return inverse, len(distinct)
