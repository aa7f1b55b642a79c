"""Coefficients whose best value is infinite, as for a species with no positive pool.

The optimiser runs along such a direction until the rows that it moves stop responding. The
directions that move no other row are then *free*, and the likelihood's supremum lies at their end.
"""

from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Bools, Floats
from coarsefit.inference.newton import complement
from coarsefit.inference.regression.basis import leans_on, triangle
from coarsefit.inference.regression.rows import ModelRows

SILENT = 1e-8


class Separation(NamedTuple):
    free: Floats  # Orthonormal columns; none without separation.
    outward: Floats  # Each row is above 0 on a free direction that leads to the supremum.
    silent: Bools  # The rows that have stopped responding.

    @classmethod
    def none(cls, rows: ModelRows) -> "Separation":
        silent = np.zeros(len(rows.matrix), dtype=np.bool_)
        return cls(np.zeros((rows.columns, 0)), np.zeros((0, 0)), silent)

    @property
    def simple(self) -> bool:
        """Whether the silent rows can go outward independently, as the levels of a factor can."""
        return len(self.outward) == len(self.free.T)

    def signs(self, contrasts: Floats) -> Floats:
        """0 for a finite contrast, -1 or 1 for an infinite one, NaN where it may be either."""
        signs = np.zeros(len(contrasts))
        leaning = leans_on(contrasts, self.free)
        if leaning.any():
            ways, way = np.unique(
                _unit(contrasts[leaning] @ self.free), axis=0, return_inverse=True
            )
            rises, falls = self._can_be_positive(ways), self._can_be_positive(-ways)
            found = np.where(rises == falls, np.nan, np.where(rises, 1.0, -1.0))
            signs[leaning] = found[way.ravel()]
        return signs

    def _can_be_positive(self, ways: Floats) -> Bools:
        if self.simple:
            return np.asarray((ways @ np.linalg.pinv(self.outward) > 1e-6).any(axis=1))
        from scipy.optimize import linprog

        above = np.r_[np.ones(len(self.outward)), 0]
        programs = (
            linprog(0 * way, -np.r_[self.outward, [way]], -above, bounds=(None, None))
            for way in ways
        )
        return np.array([program.success for program in programs])


def find_separation(rows: ModelRows, x: Floats, sd: float = 0.0) -> Separation:
    """With a random intercept, a row is silent only if it is so in every likely cluster."""
    shifts = np.linspace(-3 * sd, 3 * sd, 7 if sd else 1, dtype=np.float64)
    silent = rows.activity(x, shifts) < SILENT
    if not silent.any():
        return Separation.none(rows)
    free = complement(triangle(rows.matrix, ~silent))
    side = rows.outcomes.sides(rows.link.log_intensity(rows.matrix @ x[: rows.columns]))
    moved = silent & (side != 0)
    moved[moved] = leans_on(rows.matrix[moved], free)
    outward = _unit(side[moved, None] * rows.matrix[moved] @ free)
    # Rounding can leave equal rows a last digit apart.
    _, distinct = np.unique(np.round(outward, 5), axis=0, return_index=True)
    return Separation(free, outward[distinct], silent)


def _unit(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.round(vectors / lengths, 9)
