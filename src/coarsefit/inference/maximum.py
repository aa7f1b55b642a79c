"""The global maximum of each group's likelihood, boundaries included."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coarsefit.arrays import Bools, Floats, Ints, max_by, members, min_by, run_starts, sum_by
from coarsefit.inference.landscape import Landscape, survey
from coarsefit.model.cells import Cells
from coarsefit.model.likelihood import search_range

DEPTH = 8.0  # Deep enough for a 99.99% interval.


@dataclass(frozen=True, eq=False)
class Maximum:
    """Where the likelihood of each group is highest. Every group has pools."""

    cells: Cells
    landscape: Landscape
    log_intensity: Floats  # Infinite at a boundary. One of the tied maxima where not identified.
    loglik: Floats
    curvature: Floats
    identified: Bools
    several: Bools

    def take(self, groups: Ints) -> "Maximum":
        """The chosen groups, numbered from 0. A group may be chosen many times."""
        starts = np.searchsorted(self.landscape.group, np.arange(self.cells.groups + 1))
        points, group = members(starts, groups)
        _, log_intensity, value, curvature, peak = self.landscape
        return Maximum(
            self.cells.take(groups),
            Landscape(group, log_intensity[points], value[points], curvature[points], peak[points]),
            self.log_intensity[groups],
            self.loglik[groups],
            self.curvature[groups],
            self.identified[groups],
            self.several[groups],
        )

    @property
    def inside(self) -> Bools:
        return self.identified & np.isfinite(self.log_intensity)

    @property
    def starting_point(self) -> Floats:
        """Where a climb can start: the maximum, or for a boundary, where there is a slope."""
        low, high = search_range(self.cells)
        log_intensity = np.where(
            np.isfinite(self.log_intensity), self.log_intensity, low + np.log(1e7)
        )
        return np.clip(log_intensity, low, high)

    @cached_property
    def rate(self) -> Floats:
        return np.where(self.identified, self.cells.hidden.rate(self.log_intensity), np.nan)

    @cached_property
    def at_edge(self) -> Bools:
        """Whether the maximum is a boundary at which every pool gave its most probable report."""
        edge = self.identified & np.isinf(self.log_intensity)
        groups = np.flatnonzero(edge)
        part = self.cells.take(groups)
        count = np.where(
            self.log_intensity[groups][part.group] > 0, part.hidden.most(part.size), 0.0
        )
        likeliest = part.rule.layers(part.rule.likeliest(count)).at_count(count)
        surprising = part.probabilities.layers.at_count(count) < likeliest - 1e-12
        edge[groups] = sum_by(part.group, surprising, part.groups) == 0
        return edge


def depth_for(alpha: float) -> float:
    """How far below the maximum the landscape must be known, for limits with this error rate."""
    return max(DEPTH, 1 - float(np.log(alpha)))


def maximise(cells: Cells, depth: float = DEPTH) -> Maximum:
    """The highest peak of each group, and whether any other ties with it."""
    landscape = survey(cells, depth)
    group, log_intensity, value, curvature, peak = landscape
    height = np.where(peak, value, -np.inf)
    best = max_by(group, height, cells.groups)
    rounding = 1e-10 + 1e-13 * np.abs(best)

    highest = np.flatnonzero(height == best[group])
    chosen = np.empty(cells.groups, dtype=np.int64)
    chosen[group[highest]] = highest

    # Peaks count as distinct only across a valley that is deeper than rounding.
    sides = np.minimum(np.roll(height, 1), np.roll(height, -1))
    divides = ~peak & np.isfinite(log_intensity) & (value < sides - rounding[group])
    begins = run_starts(group) | divides
    hill_group = group[begins]
    hill_top = max_by(np.cumsum(begins) - 1, height, len(hill_group))
    tied = sum_by(hill_group, hill_top >= (best - rounding)[hill_group], cells.groups) > 1
    flat = (min_by(group, value, cells.groups) >= best - rounding) | (curvature[chosen] == 0)
    several = (np.bincount(hill_group) > 1) & ~flat
    return Maximum(
        cells, landscape, log_intensity[chosen], best, curvature[chosen], ~(tied | flat), several
    )


def maximum_loglik(cells: Cells) -> tuple[Floats, Floats]:
    """Where each group has its maximum, and how high: NaN and 0 where there are no pools."""
    log_intensity = np.full(cells.groups, np.nan)
    loglik = np.zeros(cells.groups)
    for block in cells.batches():
        top = maximise(cells.take(block), depth=0)
        log_intensity[block] = top.log_intensity
        loglik[block] = top.loglik
    return log_intensity, loglik
