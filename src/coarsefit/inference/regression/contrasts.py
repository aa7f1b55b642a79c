"""What a fitted regression says of its coefficients, its terms and the rates that it predicts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from coarsefit import progress
from coarsefit.arrays import Floats
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.newton import Point, complement
from coarsefit.inference.profile import ROUGH, Calibration, Profile, Quantity, Surface, linear
from coarsefit.inference.regression.basis import leans_on
from coarsefit.inference.regression.model import Model
from coarsefit.inference.regression.reduction import NO_MOVE, SMALL_MOVE, reductions
from coarsefit.inference.regression.robust import Sandwich


class Contrasts(NamedTuple):
    """NaN where the data do not determine a value."""

    estimate: Floats
    se: Floats
    low: Floats
    high: Floats
    p_value: Floats


@dataclass(frozen=True, eq=False)
class Effects:
    """Contrasts are given as rows of the model matrix.

    `interval` is `wald`, `profile`, or None for profile limits that a large model approximates.
    An infinite estimate has no Wald limits, so it always gets its one profile limit.
    """

    fit: Model
    confidence: Confidence
    interval: str | None

    @property
    def model(self) -> Model:
        return self.fit.narrowed

    @cached_property
    def sandwich(self) -> Sandwich | None:
        return Sandwich(self.model) if self.model.robust and self.model.optimum.converged else None

    @property
    def covariance(self) -> Floats:
        return self.sandwich.covariance if self.sandwich else self.model.covariance

    def support(self, rows: Floats) -> Floats:
        """The clusters on which each contrast's error rests; NaN where a sandwich gives none."""
        vectors = rows @ self.model.basis.expand
        if self.sandwich:
            return self.sandwich.support(vectors)
        if self.interval == "wald" or not self.model.random:
            return np.full(len(rows), self.model.clusters or np.inf)
        return np.array([self.model.calibration(vector[None]).clusters for vector in vectors])

    def coefficients(self, rows: Floats, tested: bool = True) -> Contrasts:
        """Linear combinations of the coefficients, and if `tested`, the p-value of each being 0."""
        model = self.model
        if not model.optimum.converged:
            return Contrasts(*np.full((5, len(rows)), np.nan))
        vectors, signs = self._vectors(rows)
        freedom = self.support(rows) - 1
        finite = signs == 0
        estimate = np.where(finite, vectors @ model.optimum.x, np.where(finite, 1, signs) * np.inf)
        variance = np.maximum((vectors @ self.covariance * vectors).sum(axis=1), 0)
        se = np.where(finite & ~np.isnan(freedom), np.sqrt(variance), np.nan)
        margin = -stdtrit(freedom, self.confidence.tail) * se
        with np.errstate(divide="ignore", invalid="ignore"):
            p_value = 2 * stdtr(freedom, -np.abs(estimate / se))
        found = np.array([estimate, se, estimate - margin, estimate + margin, p_value])

        chosen = np.flatnonzero((np.abs(signs) == 1) | ((self.interval != "wald") & (se > 0)))
        _, first, kind = np.unique(rows[chosen], axis=0, return_index=True, return_inverse=True)
        if len(first):
            profiled = self._profiles(vectors[chosen[first]], signs[chosen[first]], tested)
            found[2:, chosen] = profiled[kind.ravel()].T
        return Contrasts(*found)

    def population_means(self, rows: Floats) -> Floats:
        """With a random intercept, the link of the mean rate over clusters, and its limits."""
        model = self.model
        found = np.full((3, len(rows)), np.nan)
        if not model.optimum.converged:
            return found
        distinct, kind = np.unique(rows, axis=0, return_inverse=True)
        vectors, signs = self._vectors(distinct)
        for i in progress.track(np.flatnonzero(~np.isnan(signs)).tolist(), "Predicting"):
            mean = self._mean(vectors[i])
            estimate, gradient, _ = mean(model.optimum.x)
            if self.interval == "wald" and not signs[i]:
                ends = self._wald_limits(estimate, gradient)
            else:
                profile = Profile(self._surface, model.quantity(mean))
                ends = profile.limits(self._drop(vectors[i], signs[i], True), signs[i])
            found[:, i] = signs[i] * np.inf if signs[i] else estimate, *ends
        return found[:, kind.ravel()]

    def average_rate(self, rows: Floats, weight: Floats) -> Floats:
        """The weighted mean of the population's rate over some rows, with Wald's limits."""
        model, link = self.model, self.model.rows.link
        if not model.optimum.converged:
            return np.full(3, np.nan)
        vectors = rows @ model.basis.expand

        def averaged(x: Floats) -> float:
            predictor = vectors @ x[model.likelihood.coefficients]
            if spread := model.likelihood.spread:
                angles = np.tile(x[model.likelihood.spreads], (len(rows), 1))
                predictor = spread.means(np.c_[predictor, angles])
            rate = min(np.average(link.rate(predictor), weights=weight), link.hidden.limit - 1e-15)
            return float(link.of_rate(np.array(rate)))

        x, steps = model.optimum.x, 1e-4 * np.eye(model.likelihood.size)
        estimate = averaged(x)
        gradient = np.array([averaged(x + step) - estimate for step in steps]) / 1e-4
        return link.rate(np.array([estimate, *self._wald_limits(estimate, gradient)]))

    def test(self, kept: Floats) -> tuple[float, int, float]:
        """Whether the columns of the matrix outside `kept` are needed: statistic, df and p-value.

        It is a likelihood-ratio test, or with cluster-robust errors a Wald test.
        """
        model, basis = self.model, self.model.basis
        seen = kept - basis.blind @ (basis.blind.T @ kept)  # Less the parts that move no row.
        spanned = (np.linalg.pinv(basis.expand * basis.scale[:, None]) @ seen).T
        dropped = complement(np.r_[spanned, self._constant]).T
        df, vectors = len(dropped), model.likelihood.padded(dropped)
        if not df or not model.optimum.converged:
            return np.nan, df, np.nan
        infinite = leans_on(dropped, model.separation.free).any()
        if self.sandwich:
            own = np.eye(len(kept))[~kept.any(axis=1)]
            support = self.support(own[basis.sees(own)]).min(initial=model.clusters)
            if df >= model.clusters or infinite or np.isnan(support):
                return np.nan, df, np.nan
            statistic, p_value = self.sandwich.test(vectors, model.optimum.x, support)
            return statistic, df, p_value
        surface = model.surface()
        if model.separation.free.size:  # From far out on a plateau there is no good guess.
            surface = surface._replace(optimum=surface.optimum._replace(x=model.starts[0]))
        directions = vectors if infinite else vectors @ model.observed_covariance
        statistic = surface.statistic_at(vectors, directions)
        calibration = Calibration() if self.interval == "wald" else model.calibration(vectors)
        return statistic, df, calibration.p_value(statistic, df)

    @cached_property
    def _constant(self) -> Floats:
        """The direction that moves all rows alike, in a row, if the matrix has one.

        It is never dropped, so that `0 + g` tests whether the labels' rates are equal, as `g` does.
        """
        mean: Floats = self.model.rows.matrix.mean(axis=0, keepdims=True)
        return mean if abs((mean**2).sum() - 1) < 1e-9 else mean[:0]

    @property
    def _surface(self) -> Surface:
        return self.model.surface(quick=self.interval != "profile")

    def _vectors(self, rows: Floats) -> tuple[Floats, Floats]:
        """The contrasts of the parameters, and `Separation.signs`, which is NaN if collinear."""
        model = self.model
        vectors = rows @ model.basis.expand
        signs = np.where(model.basis.sees(rows), model.separation.signs(vectors), np.nan)
        return model.likelihood.padded(vectors), signs

    def _mean(self, vector: Floats) -> Callable[[Floats], Point]:
        assert self.model.likelihood.spread is not None
        return self.model.of_predictor_and_spreads(self.model.likelihood.spread.means, vector)

    def _wald_limits(self, estimate: float, gradient: Floats) -> tuple[float, float]:
        quantile = -stdtrit((self.model.clusters or np.inf) - 1, self.confidence.tail)
        margin = float(quantile * np.sqrt(np.maximum(gradient @ self.covariance @ gradient, 0)))
        return estimate - margin, estimate + margin

    def _profiles(self, vectors: Floats, signs: Floats, tested: bool) -> Floats:
        """Rows of the two limits and the p-value."""
        model, x = self.model, self.model.optimum.x
        small_move = NO_MOVE if self.interval == "profile" else SMALL_MOVE
        reduced = reductions(model, vectors, self.confidence.z**2 / 2, small_move)
        free = model.likelihood.padded(model.separation.free.T)
        directions = np.where(
            signs[:, None], vectors @ free.T @ free, vectors @ model.observed_covariance
        )
        found = np.full((len(vectors), 3), np.nan)
        for i in progress.track(range(len(vectors)), "Profiling"):
            vector, direction, offset = vectors[i], directions[i], 0.0
            surface = self._surface
            if reduction := next(reduced):
                surface, basis = reduction
                offset = float(vector @ x)
                vector, direction = vector @ basis, direction @ basis
            unit = vector @ direction / surface.objective.reach(direction)
            scale = unit if signs[i] else min(np.sqrt(abs(vector @ direction)), 3 * abs(unit))
            profile = Profile(surface, Quantity(linear(vector), scale))
            drop = self._drop(vectors[i], signs[i], not tested)
            ends = np.add(profile.limits(drop, signs[i]), offset)
            found[i, :2] = ends
            if not tested or np.isnan(drop):
                continue
            estimate = profile.estimate + offset
            margins = np.abs(ends - estimate) / np.sqrt(2 * drop)
            if surface.tolerance == ROUGH and (np.abs(margins / scale - 1) < ROUGH).all():
                # Both limits are Wald's, so a parabola through the nearer one gives the test.
                statistic = (estimate / margins[int(estimate < 0)]) ** 2
            else:
                statistic = surface.statistic_at(vector[None], direction[None], -offset)
            found[i, 2] = self._calibration(vectors[i]).p_value(statistic / self._inflation)
        return found

    @property
    def _inflation(self) -> float:
        """A sandwich has nothing to say of an infinite estimate, so its profile is flattened."""
        return self.sandwich.inflation if self.sandwich else 1.0

    def _calibration(self, vector: Floats) -> Calibration:
        if self.sandwich:
            return Calibration(self.model.clusters, self.model.clusters - 1)
        return self.model.calibration(vector[None])

    def _drop(self, vector: Floats, sign: float, is_rate: bool) -> float:
        """At an edge, as in `fit`, a limit is where the very outcome has probability alpha."""
        edge = -float(np.log(self.confidence.alpha))
        if self.model.at_edge:
            return edge if not self.sandwich else np.nan
        usual = self._calibration(vector).drop(self.confidence)
        if sign and self._at_edge(vector[: self.model.rows.columns], sign, is_rate):
            usual = max(usual, edge)
        return usual * self._inflation

    def _at_edge(self, vector: Floats, sign: float, is_rate: bool) -> bool:
        """Whether an infinite contrast is a rate, whose pools all gave the expected report."""
        rows, (free, _, silent) = self.model.rows, self.model.separation
        matrix = rows.matrix[silent]
        is_rate = is_rate or bool((np.abs(matrix - vector).max(axis=1) < 1e-8).any())
        moves = matrix @ (free @ (vector @ free))
        own = moves > 1e-6 * np.abs(moves).max()
        return is_rate and bool((rows.outcomes.reactive[silent][own] == (sign > 0)).all())
