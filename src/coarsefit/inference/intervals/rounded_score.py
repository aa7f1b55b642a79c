"""A whole-number stand-in for the score, whose exact distribution is one convolution.

Any statistic gives an exact test if its weights are chosen without looking at the reports. The
score at the rate under test gives the most powerful one nearby. Its weights are rounded, and held
fixed over short stretches of the rate: within a stretch the tails are then monotone, so the
outermost accepted rate can be found for certain.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from coarsefit.arrays import BLOCK, Floats, Ints, blocks
from coarsefit.model import likelihood
from coarsefit.model.cells import Cells
from coarsefit.model.probabilities import ReportProbabilities

_STRETCH = 0.125
_RESOLUTION = 40  # Units in a typical step from one report to the next.
_LARGEST_STEP = 30 * _RESOLUTION
_NEGLECTED = 36  # The window of the convolution leaves out a probability of exp(-36).


class RoundedScore:
    """The statistic T for one group, whose rule's reports are in `order`."""

    def __init__(self, cells: Cells, order: Ints) -> None:
        strata = cells.strata
        size, code = np.repeat(strata.size, len(order)), np.tile(order, len(strata.size))
        self._reports = ReportProbabilities.of(cells.rule, cells.hidden, size, code)
        self._pools = strata.pools
        rank = np.zeros(len(cells.rule.reports), dtype=np.int64)
        rank[order] = np.arange(len(order))
        self._seen = np.zeros((len(strata.size), len(order)))
        self._seen[cells.stratum, rank[cells.code]] = cells.pools
        (low,), (high,) = likelihood.search_range(cells)
        self._centres = _STRETCH * np.arange(np.floor(low / _STRETCH), np.ceil(high / _STRETCH) + 1)
        self._ends = np.r_[-np.inf, self._centres[1:] - _STRETCH / 2, np.inf]

    def stretches(
        self, side: int, tail: float
    ) -> Iterator[tuple[float, float, Callable[[Ints, Floats, Floats, bool], Floats]]]:
        """From the outside in, the stretches that a bound cannot rule out, with T's tails there."""
        outside_in = np.arange(len(self._centres))[::-side]
        for block in blocks(np.full(len(outside_in), self._seen.size), BLOCK):
            stretch = outside_in[block]
            inner, outer = self._ends[stretch + (side < 0)], self._ends[stretch + (side > 0)]
            weights = self._weights(self._centres[stretch])
            for i in np.flatnonzero(self._bound(side * weights, inner, tail) >= tail):
                yield inner[i], outer[i], self._tails(weights[i])

    def power(self, null: float, truth: float, side: int, tail: float) -> float:
        """The probability that the test rejects the null on one side. Both are log intensities."""
        whole = self._whole(self._weights(np.array([_STRETCH * np.round(null / _STRETCH)]))[0])
        laws = (
            _convolve(self._probabilities(np.array([at]))[0], whole, self._pools)
            for at in (null, truth)
        )
        (start, mass), (true_start, true_mass) = laws
        values = true_start + np.arange(len(true_mass))
        if side < 0:
            return float(true_mass[values < start + np.count_nonzero(np.cumsum(mass) < tail)].sum())
        rejected = np.count_nonzero(np.cumsum(mass[::-1]) < tail)
        return float(true_mass[values >= start + len(mass) - rejected].sum())

    @staticmethod
    def _whole(weights: Floats) -> Ints:
        whole = weights.astype(np.int64)
        return whole // max(int(np.gcd.reduce(whole, None)), 1)

    def _probabilities(self, log_intensity: Floats) -> Floats:
        """P(report), with axes (log intensities, sizes, reports)."""
        return np.exp(self._reports.log(log_intensity[:, None])).reshape(-1, *self._seen.shape)

    def _weights(self, log_intensity: Floats) -> Floats:
        shape = (-1, *self._seen.shape)
        value, slope, _ = (
            term.reshape(shape) for term in self._reports.terms(log_intensity[:, None])
        )
        steps = np.maximum(np.diff(slope), 0) * self._reports.possible.reshape(shape)[..., 1:]
        with np.errstate(invalid="ignore", divide="ignore"):
            # A step is typical as far as pools fall on both sides of it, however seldom any does.
            below = np.logaddexp.accumulate(value, axis=-1)[..., :-1]
            above = np.logaddexp.accumulate(value[..., ::-1], axis=-1)[..., -2::-1]
            logs = below + above + np.log(self._pools[:, None] * steps)
            relevance = np.exp(logs - logs.max(axis=(1, 2), keepdims=True))
            typical = (relevance * steps).sum(axis=(1, 2)) / relevance.sum(axis=(1, 2))
            units = np.nan_to_num(steps * _RESOLUTION / typical[:, None, None])
        whole = np.minimum(np.round(units), _LARGEST_STEP)
        return np.concatenate([np.zeros_like(value[..., :1]), np.cumsum(whole, axis=-1)], axis=-1)

    def _bound(self, weights: Floats, log_intensity: Floats, tail: float) -> Floats:
        """An upper bound on P(T <= observed): the lesser of Cantelli's and Chernoff's."""
        chance = self._probabilities(log_intensity)
        centred = weights - (chance * weights).sum(axis=-1, keepdims=True)
        variance = (chance * centred**2).sum(axis=-1) @ self._pools
        short = np.maximum(-(self._seen * centred).sum(axis=(1, 2)), 0)
        with np.errstate(all="ignore"):
            tilt = np.sqrt(-2 * np.log(tail) / variance)
            growth = np.log((chance * np.exp(-tilt[:, None, None] * centred)).sum(axis=-1))
            bound = np.fmin(
                variance / (variance + short**2), np.exp(growth @ self._pools - tilt * short)
            )
        return np.where(short > 1e-6, bound, 1.0)

    def _tails(self, weights: Floats) -> Callable[[Ints, Floats, Floats, bool], Floats]:
        whole = self._whole(weights)
        observed = int((self._seen * whole).sum())

        @lru_cache(maxsize=2)
        def law(log_intensity: float) -> tuple[int, Floats, Floats]:
            start, mass = _convolve(
                self._probabilities(np.array([log_intensity]))[0], whole, self._pools
            )
            return start, np.r_[0, np.cumsum(mass)], np.r_[np.cumsum(mass[::-1])[::-1], 0]

        def tails(_: Ints, log_intensity: Floats, offset: Floats, upper: bool) -> Floats:
            start, below, above = law(float(log_intensity[0]))
            index = np.clip(observed + offset - start, 0, len(below) - 1).astype(np.int64)
            return (above if upper else below)[index]

        return tails


def _convolve(chance: Floats, weights: Ints, pools: Floats) -> tuple[int, Floats]:
    """The distribution of the sum of every pool's weight: its first value and its masses.

    The transform is circular, so it needs to span only the window in which the sum can
    noticeably fall, which Bernstein's inequality gives.
    """
    means = (chance * weights).sum(axis=1)
    distance = np.abs(weights - means[:, None])
    variance = (chance * distance**2).sum(axis=1) @ pools
    jump = distance[chance * pools[:, None] > 1e-22].max()
    half = np.sqrt(2 * _NEGLECTED * variance) + 2 / 3 * _NEGLECTED * jump
    start = max(0, int(means @ pools - half))
    end = min(int(weights[:, -1] @ pools), int(means @ pools + half) + 1)
    length = 1 << max(1, (end - start).bit_length())

    # Most frequencies die out after a few sizes, so only the live ones are carried on.
    live = np.arange(length // 2 + 1)
    product = np.ones(len(live), dtype=np.complex128)
    turn = np.exp(-2j * np.pi * np.arange(length) / length)
    for size in np.argsort(-pools * (1 - chance.max(axis=1))):
        if weights.shape[1] * len(live) < 8 * length:
            factor = (
                chance[size, :, None] * turn[np.outer(weights[size], live) & (length - 1)]
            ).sum(0)
        else:
            factor = np.fft.rfft(np.bincount(weights[size] % length, chance[size], length))[live]
        product *= factor ** int(pools[size])
        if length > 1024:
            alive = np.abs(product) > 1e-18
            live, product = live[alive], product[alive]
    spectrum = np.zeros(length // 2 + 1, dtype=np.complex128)
    spectrum[live] = product
    return start, np.roll(np.fft.irfft(spectrum, length), -start)
