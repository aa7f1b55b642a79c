"""The block of parameters that says how much the clusters of each level vary.

A level's *spread* is the sd of a normal form, the coefficient of variation of a gamma, and about
that for a beta. It is sinh(T sin(angle / T)) for an unbounded angle: the angle itself near 0, its
exponential farther out, and never more than `largest`, which is sinh(T).
"""

from dataclasses import dataclass, replace

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.inference.mixing import LARGEST_ICC, LARGEST_SD, Beta, Form, Normal

# Limits allow for at least this spread: as an sd, rates 400 times apart between z = -1 and z = 1.
_LEAST_ALLOWED = 3.0
_LARGEST_VARIATION = 300.0


def allowed_spread(estimate: Floats) -> Floats:
    """The largest spread that limits allow for, under a form that needs a bound."""
    return np.maximum(_LEAST_ALLOWED, 2 * estimate)


@dataclass(frozen=True)
class SpreadBlock:
    form: Form
    levels: int
    largest: float
    unit: float  # For a beta, the dispersion at a spread of 1.
    assumed: tuple[float, ...] = ()  # Each level's icc, where they are not estimated.
    # Whether the one coefficient is the link of the population's mean, and not the centre.
    about_mean: bool = False

    @classmethod
    def of(
        cls,
        form: Form,
        levels: int,
        predictor: float,
        assumed: tuple[float, ...] = (),
        about_mean: bool = False,
    ) -> "SpreadBlock":
        """With the widest range. `predictor` is any that is typical of the data."""
        unit = float(form.unit_dispersion(np.array(predictor)))
        largest = LARGEST_SD if isinstance(form, Normal) else _LARGEST_VARIATION
        if isinstance(form, Beta):
            largest = np.sqrt(LARGEST_ICC / (1 - LARGEST_ICC) / unit)
        return cls(form, levels, largest, unit, assumed, about_mean)

    def __len__(self) -> int:
        return 0 if self.assumed else self.levels

    def narrowed(self, estimates: Floats) -> "SpreadBlock":
        """The range that limits allow for.

        A beta needs no bound. Under the other forms a large enough spread can hide any mean in
        clusters that were never sampled, so few positives would give no limit at all.
        """
        if isinstance(self.form, Beta):
            return self
        allowed = float(allowed_spread(estimates.max(initial=0)))
        return replace(self, largest=min(self.largest, allowed))

    @property
    def wide(self) -> float:
        """A spread from which a search finds a maximum at strong clustering."""
        return self.unit**-0.5 if isinstance(self.form, Beta) else 0.9 * _LEAST_ALLOWED

    def spreads(self, angles: Floats) -> Floats:
        bound = np.arcsinh(self.largest)
        return np.asarray(np.sinh(bound * np.sin(angles / bound)))

    def angles(self, spreads: Floats) -> Floats:
        bound = np.arcsinh(self.largest)
        return np.asarray(bound * np.arcsin(np.clip(np.arcsinh(spreads) / bound, -1, 1)))

    def natural(self, points: Floats) -> Floats:
        """Rows of the centre and each level's root dispersion, from a predictor and the angles."""
        predictor = np.clip(points[:, 0], -150, 150)
        if self.assumed:
            correlations = np.tile(self.assumed, (len(points), 1))
            roots = np.sqrt(self.form.dispersions(predictor, correlations))
        elif isinstance(self.form, Beta):
            roots = self.spreads(points[:, 1:]) * np.sqrt(self.unit)
        else:
            unit = self.form.unit_dispersion(predictor)
            roots = self.spreads(points[:, 1:]) * np.sqrt(unit)[:, None]
        centre = self.form.centre(predictor, roots**2) if self.about_mean else predictor
        return np.column_stack([centre, roots])

    def means(self, points: Floats) -> Floats:
        """The link of the population's mean rate, for the same rows."""
        return self.form.mean(points[:, 0], self.spreads(points[:, 1:]) ** 2)

    def odds(self, points: Floats) -> Floats:
        """icc / (1 - icc) for each level, for the same rows."""
        natural = self.natural(points)
        return self.form.odds(natural[:, 0], natural[:, 1:] ** 2)
