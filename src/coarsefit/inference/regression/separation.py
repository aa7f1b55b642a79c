"""Coefficients whose best value is infinite, as for a species with no positive pool.

The optimiser runs along such a direction until the rows that it moves stop responding. The
directions that move no other row are then *free*, and the likelihood's supremum lies at their end.
"""

from dataclasses import dataclass

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.inference.newton import complement
from coarsefit.inference.regression.basis import leans_on, triangle
from coarsefit.inference.regression.study import Study

_SILENT = 1e-8


@dataclass(frozen=True)
class Separation:
    free: Floats  # Orthonormal columns; none without separation.
    outward: Floats  # Each row is above 0 on a free direction that leads to the supremum.

    def signs(self, contrasts: Floats) -> Floats:
        """0 for a finite contrast, -1 or 1 for an infinite one, NaN where it may be either."""
        signs = np.zeros(len(contrasts))
        leaning = leans_on(contrasts, self.free)
        if leaning.any():
            ways, way = np.unique(
                _unit(contrasts[leaning] @ self.free), axis=0, return_inverse=True
            )
            rises, falls = np.array([[self._can_be_positive(s * w) for w in ways] for s in (1, -1)])
            signs[leaning] = np.where(rises == falls, np.nan, np.where(rises, 1.0, -1.0))[
                way.ravel()
            ]
        return signs

    def _can_be_positive(self, way: Floats) -> bool:
        from scipy.optimize import linprog

        above = np.r_[np.ones(len(self.outward)), 0]
        return bool(
            linprog(0 * way, -np.r_[self.outward, [way]], -above, bounds=(None, None)).success
        )


def find_separation(study: Study, coefficients: Floats) -> Separation:
    silent, columns = study.activity(coefficients) < _SILENT, len(coefficients)
    if not silent.any():
        return Separation(np.zeros((columns, 0)), np.zeros((0, 0)))
    free = complement(triangle(study.matrix, ~silent))
    side = study.outcomes.sides(study.link.log_intensity(study.matrix @ coefficients))
    moved = silent & (side != 0)
    moved[moved] = leans_on(study.matrix[moved], free)
    return Separation(
        free, np.unique(_unit(side[moved, None] * study.matrix[moved] @ free), axis=0)
    )


def _unit(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.round(vectors / lengths, 9)
