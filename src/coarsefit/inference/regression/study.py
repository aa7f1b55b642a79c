"""A model matrix with its outcomes: the log-likelihood as a function of the coefficients."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coarsefit.arrays import BLOCK, Floats, Ints, blocks, run_starts
from coarsefit.inference.links import Link
from coarsefit.inference.newton import Objective, Point
from coarsefit.inference.regression.outcomes import Outcomes, RowTerms


@dataclass(frozen=True, eq=False)
class Study:
    """Rows are in order of cluster, if there are clusters, and then of pool."""

    matrix: Floats
    outcomes: Outcomes
    link: Link
    cluster: Ints | None = None

    @cached_property
    def cluster_starts(self) -> Ints:
        return (
            self.outcomes.starts
            if self.cluster is None
            else np.flatnonzero(run_starts(self.cluster))
        )

    def pieces(self, rows: int) -> list["Study"]:
        """Whole clusters in runs of about so many rows, which share this study's memory."""
        starts = np.append(self.cluster_starts, len(self.matrix))
        spans = [
            slice(starts[run[0]], starts[run[-1] + 1]) for run in blocks(np.diff(starts), rows)
        ]
        return list(map(self.part, spans))

    def part(self, rows: slice) -> "Study":
        cluster = None if self.cluster is None else self.cluster[rows]
        return Study(self.matrix[rows], self.outcomes.take(rows), self.link, cluster)

    @cached_property
    def _pieces(self) -> list["Study"]:
        return self.pieces(BLOCK // 4)

    def terms(self, predictor: Floats) -> RowTerms:
        """The outcomes' terms, with derivatives in the linear predictor."""
        if self.link.bend is None:
            return self.outcomes.terms(self.link.log_intensity(predictor))
        log_intensity, slope, curvature = self.link.bend(predictor)
        found = self.outcomes.terms(log_intensity)
        return found._replace(
            slope=found.slope * slope,
            curvature=found.curvature * slope**2 + found.slope * curvature,
            tie=None if found.tie is None else found.tie * slope,
        )

    def sums(self, values: Floats, starts: Ints) -> Floats:
        """Within each run of rows, the sum of value times matrix row. Columns are the last axis."""
        return np.stack(
            [np.add.reduceat(values * column, starts, -1) for column in self.matrix.T], -1
        )

    def weighted_square(self, weight: Floats) -> Floats:
        return (self.matrix.T * weight) @ self.matrix

    @property
    def objective(self) -> Objective:
        return Objective(self._evaluate, lambda step: float(np.abs(self.matrix @ step).max()))

    def activity(self, coefficients: Floats) -> Floats:
        """How much each row's log-likelihood still responds to its predictor."""
        each = (piece.terms(piece.matrix @ coefficients) for piece in self._pieces)
        return np.concatenate([np.abs(terms.slope) + np.abs(terms.curvature) for terms in each])

    def expected_information(self, coefficients: Floats) -> Floats | None:
        total = np.zeros((len(coefficients),) * 2)
        for piece in self._pieces:
            predictor = piece.matrix @ coefficients
            each = piece.outcomes.information(self.link.log_intensity(predictor))
            if each is None:
                return None
            total += piece.weighted_square(
                each * self.link.bend(predictor)[1] ** 2 if self.link.bend else each
            )
        return total

    def information(self, coefficients: Floats) -> Floats:
        """The expected information where it is simple to have, and otherwise the observed."""
        expected = self.expected_information(coefficients)
        return -self._evaluate(coefficients).hessian if expected is None else expected

    def cluster_scores(self, coefficients: Floats) -> Floats:
        return np.concatenate(
            [p.sums(p.terms(p.matrix @ coefficients).slope, p.cluster_starts) for p in self._pieces]
        )

    def _evaluate(self, coefficients: Floats) -> Point:
        value, gradient, hessian = (
            0.0,
            np.zeros(len(coefficients)),
            np.zeros((len(coefficients),) * 2),
        )
        for piece in self._pieces:
            terms = piece.terms(piece.matrix @ coefficients)
            value += terms.value.sum()
            gradient += terms.slope @ piece.matrix
            hessian += piece.weighted_square(terms.curvature)
            if terms.tie is not None and terms.bond is not None:
                ties = piece.sums(terms.tie, piece.outcomes.starts)
                hessian += (ties.T * terms.bond) @ ties
        return Point(value, gradient, hessian)
