"""A fitted model: its maximum, and the profile limits and tests of any function of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.inference.mixing import Beta, Normal
from coarsefit.inference.newton import Optimum, Point, complement
from coarsefit.inference.profile import FINE, ROUGH, Calibration, Quantity, Surface
from coarsefit.inference.regression.basis import Basis, leans_on
from coarsefit.inference.regression.likelihood import Likelihood
from coarsefit.inference.regression.rows import ModelRows
from coarsefit.inference.regression.separation import Separation
from coarsefit.inference.stencil import differentiate

FEW_CLUSTERS = 10
_MANY_CLUSTERS = 20
_SHARP_CLUSTER = 50  # Its information: about as many positive pools.
_MANY_ROWS = 2_000
_MOST_INFLATION = 4  # Beyond this it is the noise of a nearly flat likelihood.


@dataclass(frozen=True, eq=False)
class Model:
    """The coefficients in `optimum` are those on `basis`."""

    likelihood: Likelihood
    basis: Basis
    optimum: Optimum
    separation: Separation
    starts: list[Floats]  # Just one where the likelihood is concave.
    several: bool
    at_edge: bool
    independent: Optimum  # With no spread between clusters.
    spread_unknown: bool = False

    @property
    def rows(self) -> ModelRows:
        return self.likelihood.rows

    @property
    def loglik(self) -> float:
        return self.optimum.point.value

    @property
    def pools_loglik(self) -> float:
        """To set beside that of the pools alone: validation counts only cost what they lose."""
        return self.loglik - self.rows.accuracy.best_loglik if self.optimum.converged else np.nan

    @property
    def spread_at_limit(self) -> bool:
        """A beta's range ends where clusters are all or nothing, which is no restriction."""
        spread = self.likelihood.spread
        if not spread or isinstance(spread.form, Beta):
            return False
        return bool(self.likelihood.spreads_at(self.optimum.x).max() > 0.99 * spread.largest)

    @property
    def clusters(self) -> int:
        """At the outermost level."""
        return len(self.rows.cluster_starts[0]) if self.rows.clusters else 0

    @property
    def random(self) -> bool:
        return self.likelihood.spread is not None

    @property
    def robust(self) -> bool:
        return bool(self.rows.clusters) and not self.random

    @cached_property
    def expected_information(self) -> Floats | None:
        """Where it is simple to have; else the observed information serves."""
        return None if self.random else self.rows.expected_information(self.optimum.x)

    @cached_property
    def covariance(self) -> Floats:
        """Of the parameters, in the directions that are not free, if the model is right."""
        expected = self.expected_information
        return self.observed_covariance if expected is None else self.inverse(expected)

    @cached_property
    def observed_covariance(self) -> Floats:
        return self.inverse(-self.optimum.point.hessian)

    def inverse(self, information: Floats) -> Floats:
        """Of an information about the first parameters, in the directions that are not free."""
        held = complement(self.likelihood.padded(self.separation.free.T)[:, : len(information)])
        return held @ np.linalg.pinv(held.T @ information @ held, 1e-15, hermitian=True) @ held.T

    @cached_property
    def spread_is_sharp(self) -> bool:
        """Whether the spreads are so well known that no other branch of a profile can matter."""
        own = self.likelihood.spreads
        curved = np.diag(self.optimum.point.hessian)[own] < -1
        sharp = np.abs(np.diag(self.observed_covariance)[own]) < 0.25**2
        assert self.likelihood.marginal is not None
        each_sharp = np.median(self.likelihood.marginal.resolution.information) > _SHARP_CLUSTER
        enough = self.clusters >= _MANY_CLUSTERS or each_sharp
        return bool(enough and self.optimum.converged and (curved & sharp).all())

    def rivals(self, x: Floats, narrow: bool = True) -> list[Floats]:
        """Other starts for a search that has ended at x."""
        likelihood = self.likelihood
        others = self.starts[1:]
        if likelihood.spread and not self.spread_is_sharp:
            spreads = (0.2, likelihood.spread.wide) if narrow else (likelihood.spread.wide,)
            others = [*others, *(likelihood.with_spreads(x, each) for each in spreads)]
        return others

    def surface(self, quick: bool = False) -> Surface:
        """What limits are read from. If `quick`, a large model's are found less finely."""
        objective = self.likelihood.objective
        tolerance = ROUGH if quick and len(self.rows.matrix) > _MANY_ROWS else FINE
        return Surface(objective, self.optimum, self.rivals, tolerance)

    @cached_property
    def narrowed(self) -> "Model":
        """The same fit, with the range of spreads that the limits of a rate or effect allow for."""
        if not self.likelihood.spread:
            return self
        spreads = self.likelihood.spreads_at(self.optimum.x)
        spread = self.likelihood.spread.narrowed(spreads)
        if spread == self.likelihood.spread:
            return self
        likelihood = replace(self.likelihood, spread=spread)
        x = likelihood.with_spreads(self.optimum.x, spreads)
        optimum = self.optimum._replace(x=x, point=likelihood.evaluate(x))
        return replace(self, likelihood=likelihood, optimum=optimum)

    def quantity(self, evaluate: Callable[[Floats], Point]) -> Quantity:
        """A function, with its standard error or a unit step of the predictor as its scale."""
        gradient = evaluate(self.optimum.x).gradient
        unit = gradient @ gradient / max(self.likelihood.reach(gradient), 1e-300)
        variance = gradient @ self.observed_covariance @ gradient
        infinite = leans_on(gradient[None, self.likelihood.coefficients], self.separation.free)[0]
        scale = unit if infinite or not variance > 0 else min(np.sqrt(variance), 3 * unit)
        return Quantity(evaluate, float(scale))

    def of_predictor_and_spreads(
        self, function: Callable[[Floats], Floats], vector: Floats
    ) -> Callable[[Floats], Point]:
        """`function` takes rows of a contrast's value and the spreads' angles."""
        inputs = np.r_[
            self.likelihood.padded(vector[None]),
            np.eye(self.likelihood.size)[self.likelihood.spreads],
        ]

        def evaluate(x: Floats) -> Point:
            value, first, second = differentiate(function, inputs @ x)
            return Point(float(value), first @ inputs, inputs.T @ second @ inputs)

        return evaluate

    def calibration(self, vectors: Floats) -> Calibration:
        """Contrasts rest on the outermost level inside whose clusters they cannot be told."""
        for clusters, (shares, axes) in self._within_clusters:
            parts = (vectors[:, : len(axes)] @ axes) ** 2
            if (parts @ (1 / np.maximum(shares, 1e-30)) > 2 * parts.sum(axis=1)).any():
                return Calibration(clusters, clusters - int(np.sum(shares < 1e-9)), self.inflation)
        return Calibration()

    @cached_property
    def inflation(self) -> float:
        """Nested betas or gammas fix how the sites' variance grows with their village's rate.

        Where it grows faster, they understate the mean's variance, and the sandwich shows by how
        much.
        """
        spread = self.likelihood.spread
        if not spread or len(spread) < 2 or isinstance(spread.form, Normal):
            return 1.0
        if self.separation.free.size or self.spread_unknown or not self.optimum.converged:
            return 1.0
        return float(np.clip(self.likelihood.sandwich_ratio(self.optimum.x), 1, _MOST_INFLATION))

    @cached_property
    def _within_clusters(self) -> list[tuple[int, tuple[Floats, Floats]]]:
        """For each level, the share of the matrix's variation that is inside clusters, by axis."""
        found = []
        rows = len(self.rows.matrix)
        for starts in self.rows.cluster_starts if self.likelihood.spread else ():
            sums = np.add.reduceat(self.rows.matrix, starts)
            between = sums.T / np.diff(starts, append=rows) @ sums / rows
            shares, axes = np.linalg.eigh(np.eye(len(between)) - between)
            found.append((len(starts), (shares, axes)))
        return found
