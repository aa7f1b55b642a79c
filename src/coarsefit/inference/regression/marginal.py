"""The log-likelihood of pools in nested clusters, with each cluster's predictor integrated out.

An innermost cluster's log-likelihood is tabulated on the nodes. One product with the level's
kernel turns it into a function of the parent's node, siblings are added, and so on outward. A pass
back inward gives the posterior weights, and the Hessian is then Louis's: the mean Hessian given
the nodes, plus the variance of the score.

The parameters are those of the rows, and then the square root of each level's dispersion.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from coarsefit.arrays import BLOCK, Bools, Floats, Ints, run_starts
from coarsefit.errors import InputError
from coarsefit.inference.mixing import Form
from coarsefit.inference.newton import Point
from coarsefit.inference.regression import quadrature
from coarsefit.inference.regression.outcomes import PoolOutcomes
from coarsefit.inference.regression.rows import ModelRows
from coarsefit.inference.stencil import Derivatives

NOISE = 1e-6
# The nodes needed grow with the square root of a cluster's information about its predictor.
MOST_INFORMATION = 20_000_000
MOST_NESTED_INFORMATION = 300_000
_MANY_ROWS = 1000
_SCAN = np.arange(-15, 15.1, 0.75)
_BEYOND_THE_NODES = 1e-90  # An integral this far below the cluster's peak has lost its terms.


class Kernel(NamedTuple):
    weights: Derivatives
    places: list[int]  # Of the parameters in which it has derivatives.


class Integral(NamedTuple):
    point: Point
    scores: Floats  # A row for each outermost cluster: its part of the gradient.


class _Window(NamedTuple):
    """The predictors, of a large cluster's typical row, outside which its likelihood is nil."""

    row: Floats
    low: float
    high: float


class Marginal:
    """`pilot` is a fit without clusters, near which the sharpness of their likelihoods is read."""

    def __init__(self, rows: ModelRows, form: Form, pilot: Floats, silent: Bools) -> None:
        self.form = form
        # Rows with an infinite predictor would carry the typical one off with them.
        activity = rows.activity(pilot, np.zeros(1)) * (silent.all() | ~silent) + 1e-300
        # The row that stands for the data, wherever one predictor is needed for all of them.
        self.typical_row: Floats = activity @ rows.matrix / activity.sum()
        self._pieces = [_Piece(piece) for piece in rows.pieces(BLOCK // 16)]
        scans = [piece.scan(pilot) for piece in self._pieces]
        changing = np.concatenate([shifts for _, shifts in scans])
        centre = self.centre(pilot)
        self.resolution = quadrature.Resolution(
            np.concatenate([information for information, _ in scans]),
            _parents(rows),
            centre + changing.min(initial=0),
            centre + changing.max(initial=0),
        )
        sharpest = self.resolution.information.max()
        limit = MOST_NESTED_INFORMATION if self.resolution.parents else MOST_INFORMATION
        if sharpest > limit:
            raise InputError(
                f"One cluster holds the equivalent of over {limit:,} counted positives, which is "
                "the limit for these levels. Its rate is known almost exactly, so fit each cluster "
                "with --by and treat the rates as measurements."
            )
        if sharpest > 1000:  # More nodes, so fewer rows.
            self._pieces = [_Piece(piece) for piece in rows.pieces(int(5e4 / sharpest**0.5) + 1)]
            for piece in self._pieces:
                piece.scan(pilot)

    def centre(self, x: Floats) -> float:
        return float(self.typical_row @ x[: len(self.typical_row)])

    def integrate(self, x: Floats) -> Integral:
        first = self._pieces[0].rows.parameters
        centre = self.centre(x)
        levels = quadrature.choose_levels(self.form, centre, x[first:] ** 2, self.resolution)
        if levels is None:
            return _impossible(len(x))
        kernels = []
        shifts = np.zeros(1)
        for place, level in enumerate(levels, first):
            weights = quadrature.kernel(self.form, level, shifts, centre, x[place])
            # A form whose shape depends on the centre has the intercept as its one coefficient.
            kernels.append(Kernel(weights, [place, 0][: len(weights.first)]))
            shifts = level.shifts
        parts = [piece.integrate(x, shifts, kernels) for piece in self._pieces]
        scores = np.concatenate([part.scores for part in parts])
        return Integral(Point.total([part.point for part in parts]), scores)


class _Piece:
    """Some whole outermost clusters. Pools that are alike are evaluated once for all of them."""

    def __init__(self, rows: ModelRows) -> None:
        from scipy.sparse import csr_array, vstack

        self.parents = _parents(rows)
        cluster = np.cumsum(run_starts(*rows.clusters)) - 1
        if isinstance(rows.outcomes, PoolOutcomes):
            keys = np.c_[rows.outcomes.code, rows.outcomes.size, rows.matrix]
            _, first, kind = np.unique(keys, axis=0, return_index=True, return_inverse=True)
            self.pools: Any = csr_array((rows.outcomes.pools, (cluster, kind.ravel())))
            one_each = replace(rows.outcomes, pools=np.ones(len(cluster)))
            rows = replace(rows, outcomes=one_each).take(first)
        else:
            owner = cluster[rows.outcomes.starts]
            self.pools = csr_array((np.ones(len(owner)), (owner, np.arange(len(owner)))))
        self.rows = rows
        self.members = self.pools[:, rows.pool_of_row]
        self.columns = vstack([self.members * column for column in rows.matrix.T], format="csr")
        self.clusters_of_pools = self.pools.T.tocsr()
        self._window: _Window | None = None

    def scan(self, x: Floats) -> tuple[Floats, Floats]:
        """Each cluster's information near its peak, and the shifts at which any of them changes.

        A large cluster also learns its window here.
        """
        terms, _ = self.rows.terms(x, _SCAN)
        logs = self.pools @ terms.value.T
        slope = self.members @ terms.slope.T
        curvature = self.members @ terms.curvature.T
        if terms.loading is not None and terms.coupling is not None:
            loading = np.add.reduceat(terms.loading, self.rows.outcomes.starts, -1)
            curvature += self.pools @ (terms.coupling * loading**2).T
        fall = logs.max(axis=1, keepdims=True) - logs
        if len(logs) == 1 and len(self.rows.matrix) > _MANY_ROWS:
            activity = np.abs(terms.curvature[fall.argmin()]) * self.members.toarray()[0] + 1e-300
            row = activity @ self.rows.matrix / activity.sum()
            possible = _SCAN[fall[0] < -2 * quadrature.LEAST_LOG] + row @ x[: len(row)]
            beyond = np.where(fall[0, [0, -1]] < -2 * quadrature.LEAST_LOG, np.inf, 0.75)
            self._window = _Window(row, possible[0] - beyond[0], possible[-1] + beyond[1])
        changing = (fall < 8) & (np.abs(slope) + np.abs(curvature) > 0.02)
        return np.abs(curvature * (fall < 1)).max(axis=1), _SCAN[changing.any(axis=0)]

    def integrate(self, x: Floats, nodes: Floats, kernels: Sequence[Kernel]) -> Integral:
        """`nodes` are the innermost level's shifts."""
        used: Ints | slice = slice(None)
        if self._window:
            predictors = nodes + self._window.row @ x[: self.rows.columns]
            used = np.flatnonzero(
                (predictors > self._window.low) & (predictors < self._window.high)
            )
            if not len(used):
                return _impossible(len(x))
        shifts, carry = nodes[used], None
        # A log-likelihood is smooth however sharp its peak, unless a report needs many successes.
        smooth = self.rows.outcomes.rule.edges[-1] <= 3
        if smooth and len(self.rows.matrix) > 100 and len(shifts) > 7 * np.ptp(shifts) + 15:
            shifts, carry = quadrature.interpolation(shifts)

        def on_nodes(values: Floats) -> Floats:
            return values if carry is None else values @ carry.T

        terms, accuracy = self.rows.terms(x, shifts)
        logs = np.full((self.pools.shape[0], len(nodes)), -np.inf)
        logs[:, used] = on_nodes(self.pools @ terms.value.T)
        scores = np.zeros((len(x), *logs.shape))
        by_column = on_nodes(self.columns @ terms.slope.T)
        scores[: self.rows.columns, :, used] = by_column.reshape(self.rows.columns, len(logs), -1)
        for place, slope in enumerate(accuracy.slope if accuracy else (), self.rows.columns):
            scores[place][:, used] = on_nodes(self.pools @ slope.T)
        whole, posterior = _integrate_out(logs, scores, kernels, self.parents)
        posterior = posterior[:, used] if carry is None else posterior[:, used] @ carry
        own = slice(self.rows.parameters)
        weight = (self.clusters_of_pools @ posterior).T
        whole.point.hessian[own, own] += self.rows.hessian(terms, accuracy, weight)
        return whole


def _integrate_out(
    logs: Floats, scores: Floats, kernels: Sequence[Kernel], parents: Sequence[Ints]
) -> tuple[Integral, Floats]:
    """The levels from the last of `kernels` outward, and that level's posterior weights.

    `logs` has the axes (clusters, nodes), and `scores` has the parameters before those. The
    Hessian lacks the posterior mean of the Hessian of `logs`.
    """
    (weights, first, second), places = kernels[-1]
    top = logs.max(axis=1, keepdims=True)
    likelihood = quadrature.relative_exp(logs, top)
    weighted_scores = scores * likelihood
    integral = likelihood @ weights.T + 1e-250
    gradients = weighted_scores @ weights.T
    gradients[places] += likelihood @ first.swapaxes(1, 2)
    gradients /= integral
    outer_logs = np.log(integral) + top
    if parents:
        starts = np.flatnonzero(run_starts(parents[-1]))
        summed = np.add.reduceat(outer_logs, starts), np.add.reduceat(gradients, starts, 1)
        whole, outer_posterior = _integrate_out(*summed, kernels[:-1], parents[:-1])
        outer_posterior = outer_posterior[parents[-1]]
    else:
        size = len(scores)
        point = Point(float(outer_logs.sum()), gradients.sum(axis=(1, 2)), np.zeros((size, size)))
        whole, outer_posterior = Integral(point, gradients[..., 0].T), np.ones_like(integral)
    if whole.point.value == -np.inf or outer_posterior[integral < _BEYOND_THE_NODES].sum() > 1e-6:
        return _impossible(len(scores)), np.zeros_like(logs)

    ratio = outer_posterior / integral * (outer_posterior > 1e-100)
    prior = ratio @ weights
    cross = _products(ratio @ first, weighted_scores)
    hessian = whole.point.hessian
    hessian += _products(weighted_scores * prior, scores)
    hessian -= _products(gradients * outer_posterior, gradients)
    hessian[places] += cross
    hessian[:, places] += cross.T
    hessian[np.ix_(places, places)] += np.tensordot(second, ratio.T @ likelihood)
    return whole, prior * likelihood


def _products(first: Floats, second: Floats) -> Floats:
    return first.reshape(len(first), -1) @ second.reshape(len(second), -1).T


def _parents(rows: ModelRows) -> list[Ints]:
    return [
        np.searchsorted(outer, inner, side="right") - 1
        for outer, inner in pairwise(rows.cluster_starts)
    ]


def _impossible(size: int) -> Integral:
    return Integral(Point(-np.inf, np.zeros(size), np.zeros((size, size))), np.zeros((0, size)))
