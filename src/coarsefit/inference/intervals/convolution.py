"""The exact distributions of many sums of whole-number weights, by Fourier transform.

Each pool adds the weight of its report. The transform of a sum is the product of its pools'
transforms, and it is circular, so it needs to span only the window in which the sum can fall.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import log1p

from coarsefit.arrays import BLOCK, Bools, Floats, Ints, blocks, sum_by

_NEGLECTED = 30  # A window, or a dropped frequency, leaves out a probability of exp(-30).
_UNREACHABLE = 1e-20  # A report that is expected this seldom in a stratum is ignored.
_SHORT = 256  # Up to this length of a window, looking for frequencies to drop saves no time.
_TOGETHER = 3  # Pools of two reports in one factor.
_FEW_POOLS = 8  # Up to so many pools of a size, multiplying is quicker than taking a power.


@dataclass(frozen=True, eq=False)
class Sums:
    """Sum i is over the strata from starts[i] to starts[i + 1]. A stratum is pools of one size."""

    starts: Ints
    pools: Floats
    weights: Ints  # With axes (reports, strata), rising from 0 along the reports.

    @cached_property
    def owner(self) -> Ints:
        """The sum to which each stratum belongs."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @cached_property
    def pool_counts(self) -> Floats:
        return self.total(1.0)

    @cached_property
    def extremes(self) -> tuple[Floats, Floats]:
        """The least and the most that each sum can be."""
        return self.total(self.weights[0]), self.total(self.weights[-1])

    def take(self, rows: Ints) -> tuple["Sums", Ints]:
        """The chosen sums, and the places that their strata had."""
        counts = self.starts[rows + 1] - self.starts[rows]
        starts = np.concatenate([[0], np.cumsum(counts)])
        strata = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], counts)
        return Sums(starts, self.pools[strata], self.weights.take(strata, axis=1)), strata

    def total(self, per_pool: Floats | Ints | float) -> Floats:
        return np.add.reduceat(self.pools * per_pool, self.starts[:-1])

    def largest(self, per_stratum: Floats | Ints) -> Floats:
        return np.maximum.reduceat(per_stratum, self.starts[:-1]).astype(np.float64)


@dataclass(frozen=True)
class Distributions:
    """The distribution function of each sum, less the `origin` of each of its pools."""

    origin: Ints  # For each stratum. It keeps the digits of a sum over very many pools.
    first: Floats  # The lowest value in each window.
    length: Ints
    start: Ints
    cumulative: Floats  # From start[i] on: P(sum < first), P(sum < first + 1), and so on.

    def below(self, value: Floats) -> Floats:
        """P(sum < value)."""
        place = np.minimum(np.maximum(value - self.first, 0), self.length).astype(np.int64)
        return np.asarray(np.minimum(np.maximum(self.cumulative[self.start + place], 0), 1))


def half_window(variance: Floats, jump: Floats) -> Floats:
    """How far a sum can stray from its mean, by Bernstein's inequality."""
    linear = _NEGLECTED * jump / 3
    return np.asarray(linear + np.sqrt(linear**2 + 2 * _NEGLECTED * variance))


def convolve(sums: Sums, probability: Floats) -> Distributions:
    """`probability` is that of each report, with axes (reports, strata)."""
    strata = np.diff(sums.starts)
    pools = sums.pool_counts
    by_power = pools > _FEW_POOLS * strata
    origin = np.zeros(len(sums.pools), dtype=np.int64)
    many = np.flatnonzero(by_power[sums.owner])
    origin[many] = sums.weights[probability[:, many].argmax(axis=0), many]
    centred = replace(sums, weights=sums.weights - origin) if len(many) else sums

    first, length = _windows(centred, probability)
    start = np.empty_like(length)
    cumulative = np.zeros((length + 1).sum())
    filled = 0
    factors = np.where(by_power, strata, pools).astype(np.int64)
    shape = (length * 64 + np.frexp(factors)[1]) * 2 + by_power
    for kind in np.unique(shape):
        alike = np.flatnonzero(shape == kind)
        size = int(length[alike[0]])
        for block in blocks(factors[alike] * len(probability) + size, 2 * BLOCK):
            rows = alike[block]
            part, chosen = centred.take(rows)
            mass = _masses(
                part, probability.take(chosen, axis=1), first[rows], size, by_power[rows[0]]
            )
            start[rows] = filled + (size + 1) * np.arange(len(rows))
            table = cumulative[filled : filled + (size + 1) * len(rows)].reshape(len(rows), -1)
            np.cumsum(mass, axis=1, out=table[:, 1:])
            filled += table.size
    return Distributions(origin, first, length, start, cumulative)


def _windows(sums: Sums, probability: Floats) -> tuple[Floats, Ints]:
    """Each window's first value, and its length, which is a power of 2 times 4, 5, 6 or 7."""
    mean = (probability * sums.weights).sum(axis=0)
    distance = sums.weights - mean
    variance = sums.total((probability * distance**2).sum(axis=0))
    distance *= probability * sums.pools > _UNREACHABLE
    down = half_window(variance, sums.largest(-distance.min(axis=0)))
    up = half_window(variance, sums.largest(distance.max(axis=0)))
    centre = sums.total(mean)
    first = np.maximum(np.floor(centre - down), sums.extremes[0])
    last = np.minimum(np.ceil(centre + up), sums.extremes[1])
    span = last - first + 1
    unit = np.maximum(2 ** (np.floor(np.log2(span)) - 2), 16)
    return first, (np.ceil(span / unit) * unit).astype(np.int64)


def _masses(sums: Sums, probability: Floats, first: Floats, length: int, by_power: Bools) -> Floats:
    """P(sum = first), P(sum = first + 1) and so on, for sums whose windows have one length."""
    rows = len(first)
    frequency = _live_frequencies(sums, probability, length)
    turns = np.fft.fftfreq(length)
    roots_less_one = np.expm1(-2j * np.pi * turns)
    mass, weights, power = _factors(sums, probability, bool(by_power))
    waves = roots_less_one[np.outer(weights, frequency) % length] + (0 if by_power else 1)

    product = np.empty((rows, len(frequency)), dtype=np.complex128)
    step = max(1, BLOCK // 2 // (mass.shape[1] * len(frequency)))
    for start in range(0, rows, step):
        part = slice(start, start + step)
        each = (mass[part].reshape(-1, len(weights)) @ waves.view(np.float64)).view(np.complex128)
        each = each.reshape(-1, mass.shape[1], len(frequency))
        if by_power:
            logs = log1p(np.where(each == -1, -1 + 1e-16, each))
            product[part] = np.exp((power[part, :, None] * logs).sum(axis=1))
        else:
            product[part] = each.prod(axis=1)
    if first.any():
        product *= 1 + roots_less_one[np.outer(-first.astype(np.int64), frequency) % length]
    if len(frequency) > length // 2:
        return np.fft.irfft(product, length)
    spectrum = np.zeros((rows, length // 2 + 1), dtype=np.complex128)
    spectrum[:, frequency] = product
    return np.fft.irfft(spectrum, length)


def _factors(sums: Sums, probability: Floats, by_power: bool) -> tuple[Floats, Ints, Floats]:
    """Masses with axes (sums, factors, distinct weights); those weights; and the factors' powers.

    A factor is a stratum if powers are taken. Otherwise it is a pool, or with two reports a few
    pools, which are quicker to combine directly than by their transforms.
    """
    copies = np.ones(len(sums.pools), dtype=np.int64) if by_power else sums.pools.astype(np.int64)
    together = _TOGETHER if len(probability) == 2 and not by_power else 1
    counts = np.add.reduceat(copies, sums.starts[:-1])
    factors = -(-int(counts.max()) // together)

    # Spare places are filled from one more stratum, which has no pools and adds nothing.
    stratum = np.full((len(counts), factors * together), len(copies))
    stratum[np.arange(factors * together) < counts[:, None]] = np.repeat(
        np.arange(len(copies)), copies
    )
    nothing = np.zeros((len(probability), 1), dtype=np.int64)
    reachable = sums.weights * (probability * sums.pools > _UNREACHABLE)
    all_weights = np.hstack([reachable, nothing])
    all_shares = np.hstack([probability, nothing + 1 / len(probability)])

    first, *others = np.split(stratum, together, axis=1)
    weight = all_weights.take(first, axis=1)
    share = all_shares.take(first, axis=1)
    for other in others:
        weight = (weight + all_weights.take(other, axis=1)[:, None]).reshape(-1, *first.shape)
        share = (share * all_shares.take(other, axis=1)[:, None]).reshape(weight.shape)

    least = int(weight.min())
    weight -= least
    present = np.bincount(weight.ravel()) > 0
    weights = np.flatnonzero(present) + least
    place = (np.cumsum(present) - 1)[weight]
    place += len(weights) * np.arange(first.size).reshape(first.shape)
    mass = sum_by(place.ravel(), share.ravel(), first.size * len(weights))
    return mass.reshape(*first.shape, -1), weights, np.append(sums.pools, 0)[first]


def _live_frequencies(sums: Sums, probability: Floats, length: int) -> Ints:
    """The frequencies at which some sum's transform may be more than negligible.

    If a pool's likeliest report has probability p, and the others q at a distance d from it, the
    pool's transform at the angle a is at most exp(-p sum(q (1 - cos(a d)))).
    """
    if length <= _SHORT:
        return np.arange(length // 2 + 1)
    mode = probability.argmax(axis=0)[None]
    distance = (sums.weights - np.take_along_axis(sums.weights, mode, axis=0)) % length
    share = sums.pools * probability.max(axis=0) * probability * (distance > 0)
    rows = len(sums.starts) - 1
    mass = np.bincount((sums.owner * length + distance).ravel(), share.ravel(), rows * length)
    waves = np.fft.rfft(mass.reshape(rows, length)).real
    return np.flatnonzero((waves[:, :1] - waves < _NEGLECTED).any(axis=0))
