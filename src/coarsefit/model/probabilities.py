"""P(report | rate) = sum over counts of P(report | count) P(count | rate, size)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coarsefit.arrays import Bools, Floats, Ints
from coarsefit.model.bands import alarm_terms, band_terms
from coarsefit.model.hidden import Hidden, Terms
from coarsefit.model.rule import Layers, Rule


@dataclass(frozen=True)
class ReportProbabilities:
    """The probability of each of some (size, report) pairs, as a function of the log intensity.

    A log intensity array has one entry for each pair, or broadcasts to that in its last axis.
    """

    hidden: Hidden
    size: Floats
    layers: Layers

    @classmethod
    def of(cls, rule: Rule, hidden: Hidden, size: Floats, codes: Ints) -> "ReportProbabilities":
        return cls(hidden, size, rule.layers(codes))

    @classmethod
    def of_all(cls, rule: Rule, hidden: Hidden, size: Floats) -> "ReportProbabilities":
        """Every listed report for each size in turn."""
        codes = np.arange(len(rule.reports))
        return cls.of(rule, hidden, np.repeat(size, len(codes)), np.tile(codes, len(size)))

    def take(self, index: Ints) -> "ReportProbabilities":
        return ReportProbabilities(self.hidden, self.size[index], self.layers.take(index))

    @property
    def depth(self) -> int:
        """The bands evaluated for each pair."""
        return len(self.layers.weight)

    @cached_property
    def concave(self) -> bool:
        """Whether each report is one band, whose log-probability is then concave."""
        return self.depth == 1 and not self.layers.floor.any()

    @cached_property
    def possible(self) -> Bools:
        """Whether any count that the pool can hold gives the report."""
        floor, weight, low, _ = self.layers
        return np.asarray(
            (floor > 0) | ((weight > 0) & (low <= self.hidden.most(self.size))).any(0)
        )

    def at_boundary(self, upper: bool) -> Floats:
        """The probabilities at a rate of 0, or at the limit."""
        return self.layers.at_count(self.hidden.most(self.size) if upper else 0 * self.size)

    def log(self, log_intensity: Floats) -> Floats:
        """log P anywhere in the closed range."""
        inside = np.isfinite(log_intensity)
        if inside.all():
            return self.terms(log_intensity).value
        with np.errstate(divide="ignore"):
            ends = np.log(
                np.where(log_intensity > 0, self.at_boundary(True), self.at_boundary(False))
            )
        logs = np.where(inside, self.terms(np.where(inside, log_intensity, 0.0)).value, ends)
        return np.where(np.isnan(log_intensity), np.nan, logs)

    def terms(self, log_intensity: Floats) -> Terms:
        """log P and its derivatives at finite log intensities."""
        bands = self._bands(log_intensity)
        if self.concave:
            value, slope, curvature = (term[..., 0, :] for term in bands)
            return Terms(value + self._log_weight[0], slope, curvature)
        value, share = self._mix(bands.value)
        pull = share * bands.slope
        slope = _over_layers(pull)
        second = _over_layers(share * bands.curvature + pull * bands.slope)
        return Terms(value, slope, second - slope**2)

    def envelope(
        self, log_intensity: Floats, reach: float
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """log P, its slope, and upper bounds on log P at `reach` below and above.

        A band's log-probability is concave in the intensity, so it lies under its tangent. With
        tangents in the bands' place log P is convex, as is any sum of such terms: between the two
        ends, the sum stays under the larger of its two bounds.
        """
        bands = self._bands(log_intensity)
        value, share = self._mix(bands.value)
        below, above = (
            self._mix(bands.value + bands.slope * np.expm1(step))[0] for step in (-reach, reach)
        )
        return value, _over_layers(share * bands.slope), below, above

    @cached_property
    def _log_weight(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.layers.weight)

    @cached_property
    def _alarm_bands(self) -> Bools | None:
        """Which bands are "at least one", if all the others are "none"."""
        some = (self.layers.low == 1) & (self.layers.high == np.inf)
        return some if (some | (self.layers.high == 0)).all() else None

    def _bands(self, log_intensity: Floats) -> Terms:
        t = np.exp(log_intensity)[..., None, :]
        if self._alarm_bands is not None:
            return alarm_terms(self._alarm_bands, self.size * t)
        return band_terms(self.hidden, self.layers.low, self.layers.high, self.size, t)

    def _mix(self, bands: Floats) -> tuple[Floats, Floats]:
        """log(floor + sum of weight * exp(band)), and each band's share of that sum."""
        floor, weight = self.layers[:2]
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            parts = weight * np.exp(bands)
            total = floor + _over_layers(parts)
            value = np.log(total)
            share = parts / total[..., None, :]
            # Sums near 0, near 1 or past the floats need more care, and are few.
            delicate = ~((total > 1e-200) & (np.abs(value) > 1e-4) & (total < 1e200))
            if delicate.any():
                pair = np.nonzero(delicate)[-1]
                value[delicate], np.moveaxis(share, -2, -1)[delicate] = _careful_mix(
                    floor[pair], weight.T[pair], np.moveaxis(bands, -2, -1)[delicate]
                )
        return value, share


def _over_layers(values: Floats) -> Floats:
    return values[..., 0, :] if values.shape[-2] == 1 else values.sum(axis=-2)


def _careful_mix(floor: Floats, weight: Floats, bands: Floats) -> tuple[Floats, Floats]:
    """`_mix` without underflow or lost digits. Here layers are the last axis."""
    logs = np.log(weight) + bands
    value = np.logaddexp(np.log(floor), np.logaddexp.reduce(logs, axis=-1))
    full = bands > -1
    rest = np.where(full, weight * np.expm1(bands), np.exp(logs)).sum(axis=-1)
    near_one = np.log1p(floor + (weight * full).sum(axis=-1) - 1 + rest)
    value = np.where(np.abs(value) < 0.1, near_one, value)
    return value, np.where(logs > -np.inf, np.exp(logs - value[:, None]), 0.0)
