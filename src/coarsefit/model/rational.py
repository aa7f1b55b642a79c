"""Binomial probabilities and likelihoods as exact fractions."""

import math
from fractions import Fraction

from coarsefit import limits
from coarsefit.errors import InputError
from coarsefit.model.cells import Cells
from coarsefit.model.rule import Rule


def probability(rule: Rule, size: int, code: int, rate: Fraction) -> Fraction:
    """P(report | rate) for one pool."""
    _require_short(size * _digits(rate))
    hit, miss = rate.numerator, rate.denominator - rate.numerator
    ways = sum(
        band.weight * _band_ways(band.low, int(min(band.high, size)), size, hit, miss)
        for band in rule.bands(code)
        if band.low <= size
    )
    return Fraction(ways, rate.denominator**size)


def likelihood(cells: Cells, rate: Fraction, *, histogram: bool = False) -> Fraction:
    """The likelihood of all the cells, as a sequence or as a histogram."""
    rows = list(zip(map(int, cells.size), map(int, cells.code), map(int, cells.pools), strict=True))
    weight_digits = {
        code: max(math.log10(band.weight.denominator) for band in cells.rule.bands(code))
        for code in set(cells.code.tolist())
    }
    _require_short(sum(n * (size * _digits(rate) + weight_digits[code]) for size, code, n in rows))
    product = Fraction(1)
    placed: dict[int, int] = {}
    for size, code, pools in rows:
        product *= probability(cells.rule, size, code, rate) ** pools
        if histogram:
            placed[size] = placed.get(size, 0) + pools
            product *= math.comb(placed[size], pools)
    return product


def _band_ways(low: int, high: int, size: int, hit: int, miss: int) -> int:
    """The sum from low to high of C(size, k) hit^k miss^(size - k)."""
    if low > high:
        return 0
    if 2 * (high - low) > size:
        outside = _band_ways(0, low - 1, size, hit, miss) + _band_ways(
            high + 1, size, size, hit, miss
        )
        return int((hit + miss) ** size - outside)
    if miss == 0:
        return int(hit**size) if high == size else 0
    total = term = math.comb(size, low) * hit**low * miss ** (size - low)
    for k in range(low, high):
        term = term * ((size - k) * hit) // ((k + 1) * miss)
        total += term
    return int(total)


def _digits(rate: Fraction) -> float:
    return math.log10(max(rate.denominator, 2))


def _require_short(digits: float) -> None:
    if digits > limits.FRACTION_DIGITS:
        raise InputError(
            f"The exact fraction would have about {digits:,.0f} digits, past the limit of "
            f"{limits.FRACTION_DIGITS:,}. Give the rate as a decimal number instead."
        )
