"""The posterior of the rate, by adaptive Clenshaw-Curtis quadrature over the log intensity.

Panels are halved until a polynomial matches the density on each. They share their end points and
begin at every turning point of the likelihood, so no peak can hide between two of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev

from coarsefit.arrays import Bools, Floats, Ints, max_by, sum_by
from coarsefit.inference.maximum import Maximum
from coarsefit.inference.priors import Prior
from coarsefit.inference.roots import Evaluate, solve
from coarsefit.model import likelihood
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import BINOMIAL

_NODES = chebyshev.chebpts2(17)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1))
_TO_AREA = chebyshev.chebint(_TO_SERIES, lbnd=-1)
_WEIGHTS = _TO_AREA.sum(axis=0)
_LOWEST = -250.0  # Below this the density is a plain exponential, with a closed-form area.
_TOLERANCE = 1e-11
_MOST_HALVINGS = 45


@dataclass(frozen=True)
class Density:
    """Each group's posterior density on panels, in order of group and log intensity."""

    cells: Cells
    group: Ints
    start: Floats
    half: Floats
    values: Floats  # (panels, nodes). Each group's area is 1.
    before: Floats  # The probability below each panel.
    growth: Floats  # For each group, the slope of the log-density below _LOWEST.
    proper: Bools

    @property
    def log_intensities(self) -> Floats:
        return _nodes(self.start, self.half)

    def mean(self) -> Floats:
        moment = (self.values * self.cells.hidden.rate(self.log_intensities)) @ _WEIGHTS * self.half
        return sum_by(self.group, moment, self.cells.groups)

    def at(self, group: int, log_intensity: Floats) -> Floats:
        """One group's density of the log intensity."""
        panels = np.flatnonzero(self.group == group)
        panel = panels[np.maximum(np.searchsorted(self.start[panels], log_intensity) - 1, 0)]
        x = np.clip((log_intensity - self.start[panel]) / self.half[panel] - 1, -1, 1)
        return np.maximum(self._cumulative(panel, x)[1] / self.half[panel], 0)

    def below(self, log_intensity: float) -> Floats:
        """Each group's probability of a log intensity below this one."""
        panel = self._last(self.start <= log_intensity)
        x = np.clip((log_intensity - self.start[panel]) / self.half[panel] - 1, -1, 1)
        tail = np.exp(self.growth * min(log_intensity - _LOWEST, 0))
        return np.clip(self._cumulative(panel, x)[0] * tail, 0, 1)

    def quantile(self, share: float) -> Floats:
        """Each group's rate with this probability below it."""
        panel = self._last(self.before <= share)

        def restrict(rows: Ints) -> Evaluate:
            def evaluate(x: Floats) -> tuple[Floats, Floats]:
                value, slope = self._cumulative(panel[rows], x)
                return value - share, slope

            return evaluate

        one = np.ones(len(panel))
        log_intensity = self.start[panel] + self.half[panel] * (1 + solve(restrict, one, -one))
        shortfall = np.log(share / np.maximum(self.before[panel], share))
        return self.cells.hidden.rate(log_intensity + shortfall / self.growth)

    def _last(self, marked: Bools) -> Ints:
        first = np.searchsorted(self.group, np.arange(self.cells.groups))
        return first + np.maximum(sum_by(self.group, marked, self.cells.groups) - 1, 0).astype(
            np.int64
        )

    def _cumulative(self, panel: Ints, x: Floats) -> tuple[Floats, Floats]:
        values = (self.values[panel] * self.half[panel, None]).T
        area, slope = (
            chebyshev.chebval(x, m @ values, tensor=False) for m in (_TO_AREA, _TO_SERIES)
        )
        return self.before[panel] + area, np.asarray(slope, dtype=np.float64)


def density(top: Maximum, prior: Prior) -> Density:
    cells = top.cells
    group, start, half, logs = _refined(top, prior)
    peak = max_by(group, logs.max(axis=1), cells.groups)
    proper = np.isfinite(peak)
    if cells.hidden is not BINOMIAL and prior.name == "uniform":
        proper &= np.isinf(likelihood.loglik(cells, np.full(cells.groups, np.inf)))
    logs = np.where(proper[group, None], logs - np.where(proper, peak, 0)[group, None], 0.0)
    first = np.searchsorted(group, np.arange(cells.groups))
    lowest = np.maximum(logs[first], -1e300)
    growth = np.maximum((lowest[:, 1] - lowest[:, 0]) / (half[first] * (_NODES[1] + 1)), 1e-9)
    values = np.exp(logs)
    area = values @ _WEIGHTS * half
    tail = values[first, 0] / growth
    total = sum_by(group, area, cells.groups) + tail
    area = area / total[group]
    passed = np.cumsum(area) - area
    before = passed - passed[first][group] + (tail / total)[group]
    return Density(cells, group, start, half, values / total[group, None], before, growth, proper)


def _nodes(start: Floats, half: Floats) -> Floats:
    return start[:, None] + half[:, None] * (_NODES + 1)


def _refined(top: Maximum, prior: Prior) -> tuple[Ints, Floats, Floats, Floats]:
    cells = top.cells

    def measure(part: Cells, log_intensity: Floats) -> Sequence[Floats]:
        if prior.name != "jeffreys":
            return [part.probabilities.log(log_intensity)]
        moments = likelihood.pool_moments(part.rule, part.hidden, part.size, log_intensity)
        return part.probabilities.log(log_intensity), moments.information

    group, start, half = _first_panels(top, prior)
    settled = np.full(cells.groups, -np.inf)
    finished = []
    for halvings in range(_MOST_HALVINGS + 1):
        at = _nodes(start, half)
        logs, *information = likelihood.sample(
            cells, np.repeat(group, len(_NODES)), at.ravel(), measure
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            weight = (
                np.log(information[0]) / 2
                if information
                else prior.log_density(cells.hidden, at.ravel())
            )
            logs = (logs + weight).reshape(at.shape)
            # Only present nodes count, so that the panel with the highest is always resolved.
            peak = np.maximum(settled, max_by(group, logs.max(axis=1), cells.groups))
            error = np.abs(np.exp(logs - peak[group, None]) @ _TO_SERIES[-3:].T).sum(axis=1)
        # A large log-likelihood is itself known only to its last digits.
        split = (error > _TOLERANCE + 1e-14 * np.abs(peak[group])) & (halvings < _MOST_HALVINGS)
        settled = np.maximum(settled, max_by(group[~split], logs[~split].max(axis=1), cells.groups))
        finished.append((group[~split], start[~split], half[~split], logs[~split]))
        if not split.any():
            break
        group = np.tile(group[split], 2)
        half = np.tile(half[split] / 2, 2)
        start = np.r_[start[split], start[split] + 2 * half[: len(half) // 2]]
    group, start, half, logs = (np.concatenate(part) for part in zip(*finished, strict=True))
    order = np.lexsort((start, group))
    return group[order], start[order], half[order], logs[order]


def _first_panels(top: Maximum, prior: Prior) -> tuple[Ints, Floats, Floats]:
    cells = top.cells
    land = top.landscape
    low, high = likelihood.search_range(cells)
    high = high + 2
    if prior.name != "jeffreys" and prior.b:
        reach = (2 * prior.a + 100) / prior.b
        high = np.maximum(
            high, np.log(reach if cells.hidden is not BINOMIAL else np.log1p(reach) + 100 / prior.b)
        )
    cuts = np.c_[np.full(cells.groups, _LOWEST), low - 30, np.linspace(low, high, 12, axis=1)]
    turning = (land.log_intensity > _LOWEST) & (land.log_intensity < high[land.group])
    group = np.r_[np.repeat(np.arange(cells.groups), cuts.shape[1]), land.group[turning]]
    log_intensity = np.r_[cuts.ravel(), land.log_intensity[turning]]
    order = np.lexsort((log_intensity, group))
    group = group[order]
    log_intensity = log_intensity[order]
    panel = np.flatnonzero((np.diff(group) == 0) & (np.diff(log_intensity) > 0))
    return group[panel], log_intensity[panel], np.diff(log_intensity)[panel] / 2
