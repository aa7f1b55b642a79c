"""Statistics made of the score and the information, followed over the whole range.

Firth's equation and the score intervals are not monotone: with unequal sizes they can cross a
level many times. So they are traced on a fine lattice first, and solved between its points.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from coarsefit.arrays import BLOCK, Bools, Floats, Ints, blocks, run_starts
from coarsefit.inference.roots import Evaluate, solve
from coarsefit.model import likelihood
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import Moments

# A function of the score, the moments and the log intensity.
Statistic = Callable[[Floats, Moments, Floats], Floats]

_LEAST_INFORMATION = 1e-180  # Below this the skew, which goes as its 3/2 power, underflows.


class Trace(NamedTuple):
    """The points at which a statistic's state changes, with each group's first and last."""

    group: Ints
    log_intensity: Floats
    state: Ints  # -1 below the band, 0 within it, 1 above it.
    first: Bools
    last: Bools
    changes: Ints  # The points whose state is not that of the next one in their group.


def trace(cells: Cells, statistic: Statistic, floor: float, ceiling: float) -> Trace:
    """Where each group's statistic is below, within and above a band of values."""
    low, high = likelihood.search_range(cells)
    # A report that needs k successes switches on over 1 / sqrt(k) of the log intensity.
    step = np.clip(0.5 / np.sqrt(cells.rule.edges[-1] + 1), 1 / 512, 1 / 16)
    lattice = step * np.arange(np.floor(low.min() / step), np.ceil(high.max() / step) + 1)
    found = []
    for block in blocks(np.full(cells.groups, len(lattice)), 16 * BLOCK):
        part = cells.take(block)
        (score,) = likelihood.tabulate(
            part, lattice, lambda c, at: [c.probabilities.terms(at).slope]
        )
        moments = Moments(*likelihood.tabulate(part.strata, lattice, _pool_moments))
        with np.errstate(all="ignore"):
            value = statistic(score, moments, lattice)
        usable = (lattice > low[block, None] - step) & (lattice < high[block, None] + step)
        usable &= moments.information > _LEAST_INFORMATION
        state = np.where(usable, (value > ceiling).astype(np.int8) - (value <= floor), 2)
        needed = usable.copy()
        needed[:, 1:-1] &= (state[:, 1:-1] != state[:, :-2]) | (state[:, 1:-1] != state[:, 2:])
        row, column = np.nonzero(needed)
        found.append((block[row], lattice[column], state[needed].astype(np.int64)))
    group, log_intensity, states = (np.concatenate(part) for part in zip(*found, strict=True))
    first = run_starts(group)
    last = np.roll(first, -1)
    changes = np.flatnonzero(~last & (states != np.roll(states, -1)))
    return Trace(group, log_intensity, states, first, last, changes)


def crossings(
    cells: Cells, statistic: Statistic, path: Trace, changes: Ints, level: Floats
) -> Floats:
    """The log intensity at which the statistic passes a level, after each of some traced points."""

    def restrict(rows: Ints) -> Evaluate:
        part = cells.take(path.group[changes[rows]])

        def evaluate(log_intensity: Floats) -> tuple[Floats, None]:
            score = likelihood.terms(part, log_intensity).slope
            moments = likelihood.moments(part, log_intensity)
            moments = moments._replace(information=np.maximum(moments.information, 1e-300))
            return statistic(score, moments, log_intensity) - level[rows], None

        return evaluate

    falls = path.state[changes] > path.state[changes + 1]
    return solve(
        restrict, path.log_intensity[changes + ~falls], path.log_intensity[changes + falls]
    )


def _pool_moments(cells: Cells, log_intensity: Floats) -> Moments:
    return likelihood.pool_moments(cells.rule, cells.hidden, cells.size, log_intensity)
