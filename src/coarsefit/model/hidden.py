"""The hidden count of successes in a pool: binomial for a size, Poisson for an amount.

Both are written in the *intensity* t, for which P(count = 0) = exp(-size t): t = -log(1 - rate)
for a size and t = rate for an amount. It keeps the digits of rates near 0 and near 1. Inference
moves along the *log intensity* u = log t, and every derivative in this package is in u.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, betaincc, gammainc, gammaincc

from coarsefit.arrays import Bools, Floats
from coarsefit.model.special import log_one_minus_exp, log_ratio_series, shortfall, stirling_rest

_UNDERFLOW = 1e-200


class Terms(NamedTuple):
    """A logarithm with its first two derivatives in the log intensity."""

    value: Floats
    slope: Floats
    curvature: Floats


class Moments(NamedTuple):
    """Sums over every report that could be given, with primes in the log intensity."""

    information: Floats  # sum of P'^2 / P
    cross: Floats  # sum of P' P'' / P
    skew: Floats  # sum of P'^3 / P^2


class Hidden(ABC):
    """A family of hidden counts. Array arguments of one call have one shape."""

    measure: str  # What a pool has: "size" or "amount".
    limit: float  # The largest rate.

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def __reduce__(self) -> str:
        """Each family is one object, and is still that object after pickling."""
        return type(self).__name__.upper()

    def log_intensity(self, rate: Floats) -> Floats:
        """The log intensity of a rate: minus infinity at 0 and infinity at the limit."""
        with np.errstate(divide="ignore"):
            return np.log(self.intensity(rate))

    def tail(self, edge: Floats, size: Floats, t: Floats, upper: bool | Bools) -> Floats:
        """P(count >= edge) if `upper`, else P(count < edge), for any edge."""
        real = (edge > 0) & (edge <= self.most(size))
        tail = self._tail(np.where(real, edge, 1), size, t, np.full(t.shape, upper))
        return np.where(real, tail, (edge <= 0) == upper)

    def log_tail(self, edge: Floats, size: Floats, t: Floats, upper: Bools) -> Floats:
        """log P(count >= edge) where `upper`, else log P(count < edge), for a real edge >= 1."""
        tail = self._tail(edge, size, t, upper)
        far = tail < _UNDERFLOW
        logs = np.log(np.where(far, 1.0, tail))
        if far.any():
            upper = upper[far]
            size = size[far]
            t = t[far]
            first = np.where(upper, edge[far], edge[far] - 1)
            rise, step = self._growth(first, size, t)
            one = np.ones_like(t)
            up = (rise, step, first + 1, one)
            down = (first, one, rise + step, step)
            logs[far] = self.mass(first, size, t).value + log_ratio_series(
                *np.where(upper, up, down)
            )
        return logs

    @abstractmethod
    def intensity(self, rate: Floats) -> Floats:
        """The intensity of a rate."""

    @abstractmethod
    def rate(self, log_intensity: Floats) -> Floats:
        """The rate at a log intensity."""

    @abstractmethod
    def rate_derivatives(self, log_intensity: Floats) -> tuple[Floats, Floats]:
        """rate' and rate'' / rate', which carry derivatives over to the rate."""

    @abstractmethod
    def most(self, size: Floats) -> Floats:
        """The largest count that a pool can hold."""

    @abstractmethod
    def saturation(self, total: Floats, smallest: Floats, edge: Floats) -> Floats:
        """An intensity past which counts up to `edge` no longer tell a rate from the limit."""

    @abstractmethod
    def mass(self, count: Floats, size: Floats, t: Floats) -> Terms:
        """log P(count), for a possible count."""

    @abstractmethod
    def flow_factor(self, t: Floats) -> tuple[Floats, Floats]:
        """log r and its slope, where P(count >= k)' = r k P(count = k)."""

    @abstractmethod
    def count_moments(self, size: Floats, t: Floats) -> Moments:
        """The sums over all counts, in closed form."""

    @abstractmethod
    def draw(self, generator: np.random.Generator, size: Floats, rate: Floats) -> Floats:
        """Random counts."""

    @abstractmethod
    def _tail(self, edge: Floats, size: Floats, t: Floats, upper: Bools) -> Floats:
        """The tails of `log_tail`, which may underflow."""

    @abstractmethod
    def _growth(self, count: Floats, size: Floats, t: Floats) -> tuple[Floats, Floats]:
        """(count + 1) P(count + 1) / P(count), and how much it falls with each further count."""


class Binomial(Hidden):
    """P(count = k) = C(size, k) rate^k (1 - rate)^(size - k)."""

    measure = "size"
    limit = 1.0

    def intensity(self, rate: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return -np.log1p(-rate)

    def rate(self, log_intensity: Floats) -> Floats:
        return -np.expm1(-np.exp(log_intensity))

    def rate_derivatives(self, log_intensity: Floats) -> tuple[Floats, Floats]:
        t = np.exp(log_intensity)
        return t * np.exp(-t), 1 - t

    def most(self, size: Floats) -> Floats:
        return size

    def saturation(self, total: Floats, smallest: Floats, edge: Floats) -> Floats:
        return np.log(total * 1e7)

    def mass(self, count: Floats, size: Floats, t: Floats) -> Terms:
        failures = size - count
        log_rate = log_one_minus_exp(-t)
        hits = np.maximum(count, 1)
        misses = np.maximum(failures, 1)
        inside = (
            stirling_rest(size)
            - stirling_rest(hits)
            - stirling_rest(misses)
            - shortfall(hits, -size * np.expm1(-t), np.log(size) + log_rate)
            - shortfall(misses, size * np.exp(-t), np.log(size) - t)
        )
        value = np.where((count > 0) & (failures > 0), inside, count * log_rate - failures * t)
        log_factor, factor_slope = self.flow_factor(t)
        gain = count * np.exp(log_factor)
        return Terms(value, gain - failures * t, gain * factor_slope - failures * t)

    def flow_factor(self, t: Floats) -> tuple[Floats, Floats]:
        per_rate = t / -np.expm1(-t)
        return np.log(per_rate) - t, 1 - per_rate

    def count_moments(self, size: Floats, t: Floats) -> Moments:
        rate = -np.expm1(-t)
        miss = np.exp(-t)
        information = size * t**2 * miss / rate
        return Moments(information, information * (1 - t), information * (miss - rate) * t / rate)

    def draw(self, generator: np.random.Generator, size: Floats, rate: Floats) -> Floats:
        return generator.binomial(size.astype(np.int64), rate).astype(np.float64)

    def _tail(self, edge: Floats, size: Floats, t: Floats, upper: Bools) -> Floats:
        # The beta function gets the smaller of rate and 1 - rate, which has all its digits.
        flip = t > np.log(2)
        a, b = np.where(flip, (size - edge + 1, edge), (edge, size - edge + 1))
        x = np.where(flip, np.exp(-t), -np.expm1(-t))
        direct = upper != flip
        tail = np.empty_like(x)
        tail[direct] = betainc(a[direct], b[direct], x[direct])
        tail[~direct] = betaincc(a[~direct], b[~direct], x[~direct])
        return tail

    def _growth(self, count: Floats, size: Floats, t: Floats) -> tuple[Floats, Floats]:
        odds = np.expm1(np.minimum(t, 300))  # Past this the series is 1 to the last digit.
        return (size - count) * odds, odds


class Poisson(Hidden):
    """P(count = k) = mean^k exp(-mean) / k!, with mean = rate * amount."""

    measure = "amount"
    limit = np.inf

    def intensity(self, rate: Floats) -> Floats:
        return rate

    def rate(self, log_intensity: Floats) -> Floats:
        return np.exp(log_intensity)

    def rate_derivatives(self, log_intensity: Floats) -> tuple[Floats, Floats]:
        return np.exp(log_intensity), np.ones_like(log_intensity)

    def most(self, size: Floats) -> Floats:
        return np.full_like(size, np.inf)

    def saturation(self, total: Floats, smallest: Floats, edge: Floats) -> Floats:
        return (2 * edge + 120) / smallest

    def mass(self, count: Floats, size: Floats, t: Floats) -> Terms:
        mean = size * t
        hits = np.maximum(count, 1)
        some = -stirling_rest(hits) - shortfall(hits, mean, np.log(mean))
        return Terms(np.where(count > 0, some, -mean), count - mean, -mean)

    def flow_factor(self, t: Floats) -> tuple[Floats, Floats]:
        return np.zeros_like(t), np.zeros_like(t)

    def count_moments(self, size: Floats, t: Floats) -> Moments:
        return Moments(size * t, size * t, size * t)

    def draw(self, generator: np.random.Generator, size: Floats, rate: Floats) -> Floats:
        return generator.poisson(size * rate).astype(np.float64)

    def _tail(self, edge: Floats, size: Floats, t: Floats, upper: Bools) -> Floats:
        return np.where(upper, gammainc(edge, size * t), gammaincc(edge, size * t))

    def _growth(self, count: Floats, size: Floats, t: Floats) -> tuple[Floats, Floats]:
        return size * t, np.zeros_like(t)


BINOMIAL = Binomial()
POISSON = Poisson()
