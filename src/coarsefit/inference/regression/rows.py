"""A model matrix with its outcomes: the log-likelihood of pools that are independent.

Its parameters are the coefficients and then the angles of any estimated accuracies.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from coarsefit.arrays import BLOCK, Floats, Ints, run_starts
from coarsefit.inference.links import Link
from coarsefit.inference.newton import Point
from coarsefit.inference.regression.accuracy import AccuracyBlock
from coarsefit.inference.regression.outcomes import Outcomes, RowTerms

_MANY_COLUMNS = 50


class AccuracyTerms(NamedTuple):
    """Derivatives in the accuracies' angles, which are the first axes."""

    slope: Floats  # For each pool.
    curvature: Floats  # For each pool.
    cross: Floats  # For each row, also in its predictor.


@dataclass(frozen=True, eq=False)
class ModelRows:
    """Rows are in order of cluster, if there are clusters, and then of pool."""

    matrix: Floats
    outcomes: Outcomes
    link: Link
    clusters: tuple[Ints, ...] = ()  # Each row's label at each level, outermost first.
    accuracy: AccuracyBlock = field(default_factory=AccuracyBlock)

    @property
    def columns(self) -> int:
        return int(self.matrix.shape[1])

    @property
    def parameters(self) -> int:
        return self.columns + len(self.accuracy)

    @cached_property
    def cluster_starts(self) -> list[Ints]:
        """For each level, the row at which each cluster begins. A label belongs to its parent."""
        levels = range(1, len(self.clusters) + 1)
        return [np.flatnonzero(run_starts(*self.clusters[:level])) for level in levels]

    def take(self, rows: Ints | slice) -> "ModelRows":
        return replace(
            self,
            matrix=self.matrix[rows],
            outcomes=self.outcomes.take(rows),
            clusters=tuple(labels[rows] for labels in self.clusters),
        )

    def pieces(self, rows: int) -> list["ModelRows"]:
        """Whole clusters in runs of about so many rows, which share this one's memory."""
        starts = self.cluster_starts[0] if self.clusters else self.outcomes.starts
        starts = np.append(starts, len(self.matrix))
        edges = np.unique(starts[np.searchsorted(starts, np.r_[: starts[-1] : rows, starts[-1]])])
        return [self.take(slice(*pair)) for pair in pairwise(edges)]

    @cached_property
    def _pieces(self) -> list["ModelRows"]:
        return self.pieces(BLOCK // 4) if len(self.matrix) > BLOCK // 4 else [self]

    def terms(
        self, x: Floats, shifts: Floats | None = None
    ) -> tuple[RowTerms, AccuracyTerms | None]:
        """With derivatives in the predictor. Shifts of the predictor make a leading axis."""
        predictor = self.matrix @ x[: self.columns]
        if shifts is not None:
            predictor = predictor + shifts[:, None]
        if not self.accuracy:
            return self._terms(predictor), None
        stencil = self.accuracy.stencil(x[self.columns : self.parameters])
        stacked = self._terms(predictor, stencil.points.T[(..., *(None,) * predictor.ndim)])
        _, slope, curvature = stencil.derivatives(stacked.value)
        found = RowTerms(*(term[0] for term in stacked if term is not None))
        return found, AccuracyTerms(slope, curvature, stencil.derivatives(stacked.slope).first)

    def _terms(self, predictor: Floats, angles: Floats | None = None) -> RowTerms:
        accuracy = None if angles is None else self.accuracy.values(angles)
        if self.link.transform is None:
            return self.outcomes.terms(self.link.log_intensity(predictor), accuracy)
        log_intensity, slope, curvature = self.link.transform(predictor)
        found = self.outcomes.terms(log_intensity, accuracy)
        return found._replace(
            slope=found.slope * slope,
            curvature=found.curvature * slope**2 + found.slope * curvature,
            loading=None if found.loading is None else found.loading * slope,
        )

    def hessian(
        self, terms: RowTerms, accuracy: AccuracyTerms | None, weight: Floats | None = None
    ) -> Floats:
        """`weight` gives each pool's posterior probability of each shift, where there are any."""
        by_row = weight
        if weight is not None and terms.loading is not None:
            by_row = weight[:, self.pool_of_row]

        def averaged(values: Floats, weights: Floats | None) -> Floats:
            return values if weights is None else np.einsum("...sr,sr->...r", values, weights)

        hessian = self.weighted_square(averaged(terms.curvature, by_row))
        if terms.loading is not None and terms.coupling is not None:
            loadings = self.sums(terms.loading, self.outcomes.starts).reshape(-1, self.columns)
            coupling = terms.coupling if weight is None else terms.coupling * weight
            hessian += (loadings.T * coupling.ravel()) @ loadings
        if accuracy is None:
            return hessian
        cross = averaged(accuracy.cross, by_row) @ self.matrix
        own = averaged(accuracy.curvature, weight).sum(axis=-1)
        return np.block([[hessian, cross.T], [cross, own]])

    @cached_property
    def pool_of_row(self) -> Ints:
        lengths = np.diff(self.outcomes.starts, append=len(self.matrix))
        return np.repeat(np.arange(len(lengths)), lengths)

    def sums(self, values: Floats, starts: Ints) -> Floats:
        """Within each run of rows, the sum of value times matrix row. Columns are the last axis."""
        return np.stack(
            [np.add.reduceat(values * column, starts, -1) for column in self.matrix.T], -1
        )

    def weighted_square(self, weight: Floats) -> Floats:
        if self.columns > _MANY_COLUMNS and weight.max() <= 0:
            root = self.matrix * np.sqrt(-weight)[:, None]
            return -(root.T @ root)  # NumPy sees the symmetry, and does half the work.
        return (self.matrix.T * weight) @ self.matrix

    def evaluate(self, x: Floats) -> Point:
        return Point.total([piece._evaluate(x) for piece in self._pieces])

    def _evaluate(self, x: Floats) -> Point:
        terms, accuracy = self.terms(x)
        gradient = terms.slope @ self.matrix
        if accuracy is not None:
            gradient = np.concatenate([gradient, accuracy.slope.sum(axis=-1)])
        return Point(float(terms.value.sum()), gradient, self.hessian(terms, accuracy))

    def activity(self, x: Floats, shifts: Floats) -> Floats:
        """How much each row's log-likelihood responds to its predictor, at any of some shifts."""
        each = (piece.terms(x, shifts)[0] for piece in self._pieces)
        return np.concatenate([(np.abs(t.slope) + np.abs(t.curvature)).max(axis=0) for t in each])

    def expected_information(self, x: Floats) -> Floats | None:
        """None where it is not simple to have."""
        if self.accuracy:
            return None
        total = np.zeros((self.columns, self.columns))
        for piece in self._pieces:
            predictor = piece.matrix @ x
            each = piece.outcomes.information(self.link.log_intensity(predictor))
            if each is None:
                return None
            if self.link.transform:
                each = each * self.link.transform(predictor)[1] ** 2
            total += piece.weighted_square(each)
        return total

    def information(self, x: Floats) -> Floats:
        """About the coefficients alone: expected where that is simple, and otherwise observed."""
        expected = self.expected_information(x)
        if expected is not None:
            return expected
        return -self.evaluate(x).hessian[: self.columns, : self.columns]

    def cluster_scores(self, x: Floats) -> Floats:
        """The gradient of each outermost cluster's log-likelihood, in rows."""
        scores = []
        for piece in self._pieces:
            terms, accuracy = piece.terms(x)
            starts = piece.cluster_starts[0]
            own = piece.sums(terms.slope, starts)
            if accuracy is not None:
                pools = piece.pool_of_row[starts]
                own = np.c_[own, np.add.reduceat(accuracy.slope, pools, -1).T]
            scores.append(own)
        return np.concatenate(scores)
