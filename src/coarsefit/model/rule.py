"""What every rule is: bands of counts, with a weight for each report in each band."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Floats, Ints

Report = int | str
POSITIVE, NEGATIVE = "positive", "negative"

_USUAL_WORDS = {
    POSITIVE: ("1", "pos", "true", "yes", "detected"),
    NEGATIVE: ("0", "neg", "false", "no", "not detected"),
}


def fold(text: object) -> str:
    """Text without the differences that people do not mean: letter case and stray spaces."""
    return " ".join(str(text).split()).casefold()


class Band(NamedTuple):
    """P(report | count) = weight, for counts from low to high, both included."""

    low: int
    high: float
    weight: Fraction = Fraction(1)


class Layers(NamedTuple):
    """P(report | count) as a floor plus stacked bands, one column for each report.

    Stacked bands overlap where a rule's own bands abut. Their probabilities then move together,
    so derivatives do not cancel, and a rule that ignores the count is a floor and nothing else.
    """

    floor: Floats
    weight: Floats  # (layers, reports); 0 pads a report that has fewer layers.
    low: Floats
    high: Floats

    def take(self, index: Ints) -> "Layers":
        return Layers(*(field.take(index, axis=-1) for field in self))

    def at_count(self, count: Floats) -> Floats:
        """P(report | count)."""
        inside = (self.low <= count[..., None, :]) & (count[..., None, :] <= self.high)
        chance: Floats = self.floor + (self.weight * inside).sum(axis=-2)
        return chance


class Rule(ABC):
    """A known way of turning a pool's hidden count into a report.

    A rule of your own is a subclass with a `name` and `report_bands`.

    Arrays hold a report as its *code*: its place in `reports`, or the count itself for a count.
    """

    size: int | None = None  # The only pool size that the rule serves, if it is tied to one.
    complete = True  # Whether `reports` holds every report that could have been given.

    @property
    @abstractmethod
    def name(self) -> str:
        """The rule as `--rule` spells it."""

    @abstractmethod
    def report_bands(self) -> Mapping[Report, Sequence[Band]]:
        """Each report's bands, in order of count. At each count the weights add up to 1."""

    def __str__(self) -> str:
        return self.name

    @cached_property
    def _listed(self) -> tuple[tuple[Band, ...], ...]:
        return tuple(tuple(b for b in bands if b.weight) for bands in self.report_bands().values())

    @cached_property
    def reports(self) -> tuple[Report, ...]:
        """Every report; empty for a count with no limit, which has too many to list."""
        return tuple(self.report_bands())

    @cached_property
    def _codes(self) -> dict[str, int]:
        codes = {fold(report): code for code, report in enumerate(self.reports)}
        if codes.keys() == _USUAL_WORDS.keys():
            codes |= {word: codes[key] for key, words in _USUAL_WORDS.items() for word in words}
        return codes

    def code(self, report: object) -> int | None:
        """The code of a report as a person writes it, or None if the rule has no such report."""
        word = fold(report)
        whole, _, decimals = word.replace(",", ".").partition(".")
        plain = whole if whole.isdecimal() and decimals in ("0", "00") else word
        return self._codes.get(word, self._codes.get(plain))

    def report(self, code: int) -> Report:
        return self.reports[code]

    @cached_property
    def positives(self) -> tuple[int, ...]:
        """The codes of the reports that call a pool positive."""
        code = self.code(POSITIVE)
        return () if code is None else (code,)

    @cached_property
    def nonreactive(self) -> int:
        """The code of the report that a pool with no successes most probably gives."""
        negative = self.code(NEGATIVE)
        return int(self.likeliest(np.zeros(1))[0]) if negative is None else negative

    def bands(self, code: int) -> tuple[Band, ...]:
        return self._listed[code]

    @cached_property
    def _layers(self) -> Layers:
        stacks = [_stack(bands) for bands in self._listed]
        floor = np.zeros(len(stacks))
        columns = np.zeros((3, max(map(len, stacks)) or 1, len(stacks)))
        depth = 1
        for code, stack in enumerate(stacks):
            if stack and stack[-1][:2] == (0, math.inf):
                floor[code] = stack.pop().weight
            for layer, band in enumerate(stack):
                columns[:, layer, code] = band.weight, band.low, band.high
            depth = max(depth, len(stack))
        return Layers(floor, *columns[:, :depth])

    def layers(self, codes: Ints) -> Layers:
        return self._layers.take(codes)

    @cached_property
    def edges(self) -> Floats:
        """The counts at which a band begins."""
        lows = {band.low for bands in self._listed for band in bands}
        return np.array(sorted(lows | {0}), dtype=np.float64)

    @cached_property
    def most(self) -> float:
        """The largest count that has a report."""
        return max((band.high for bands in self._listed for band in bands), default=math.inf)

    @cached_property
    def error_free(self) -> bool:
        """Whether the count settles the report."""
        return all(band.weight == 1 for bands in self._listed for band in bands)

    def weights(self, counts: Floats) -> Floats:
        """P(report | count), with a row for each count and a column for each listed report."""
        return self._layers.at_count(counts[:, None])

    @cached_property
    def _likeliest(self) -> Ints:
        """The code of the most probable report from each edge on."""
        if not self.error_free:
            return np.asarray(self.weights(self.edges).argmax(axis=1))
        starts = {band.low: code for code, bands in enumerate(self._listed) for band in bands}
        return np.array([starts[low] for low in sorted(starts)])

    def likeliest(self, counts: Floats) -> Ints:
        """The code of each count's most probable report."""
        return self._likeliest[np.searchsorted(self.edges, counts, side="right") - 1]

    def order(self, most: float) -> Ints | None:
        """The codes from the report that speaks for the lowest counts to that for the highest.

        None if, for counts up to `most`, no order gives a monotone likelihood ratio.
        """
        counts = self.edges[self.edges <= most]
        if self.error_free:
            codes = self.likeliest(counts)
            codes = codes[np.append(True, np.diff(codes) != 0)]
            return codes if len(np.unique(codes)) == len(codes) else None
        weights = self.weights(counts)
        possible = np.flatnonzero(weights.any(axis=0))
        shares = weights[:, possible] / weights[:, possible].sum(axis=0)
        codes = possible[np.argsort(np.arange(len(counts)) @ shares, kind="stable")]
        for lower, higher in pairwise(weights[:, codes].T):
            either = lower + higher > 0
            if (np.diff(higher[either] / (lower + higher)[either]) < -1e-12).any():
                return None
        return codes


def _stack(bands: Sequence[Band]) -> list[Band]:
    """Slice a report's skyline of weights horizontally. The widest slice comes last."""
    steps: dict[float, Fraction] = {}
    for band in bands:
        steps[band.low] = band.weight
        steps[band.high + 1] = Fraction(0)
    slices: list[Band] = []
    rising: list[tuple[float, Fraction]] = []
    for edge, height in steps.items():
        start = edge
        while rising and rising[-1][1] > height:
            start, top = rising.pop()
            below = max(height, rising[-1][1]) if rising else height
            slices.append(Band(int(start), edge - 1, top - below))
        if height and (not rising or rising[-1][1] < height):
            rising.append((start, height))
    return slices
