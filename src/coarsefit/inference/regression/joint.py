"""Several groups' rates in one model, for comparing them.

Each group has its own mean and its own spread between clusters, as in a fit of it alone. What
they share is the test, so any uncertain accuracy is one parameter for all of them.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from coarsefit.arrays import Bools, Floats
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.newton import Objective, Optimum, Point, ascend, best_of
from coarsefit.inference.profile import Calibration, Profile, Quantity, Surface
from coarsefit.inference.regression.model import Model
from coarsefit.inference.regression.separation import find_separation
from coarsefit.inference.stencil import differentiate


class JointRates:
    """`models` come from `fit_rate`. The vector holds the accuracies, then each group's own."""

    def __init__(self, models: Sequence[Model]) -> None:
        self.models = [model.narrowed for model in models]
        self.link = models[0].rows.link
        self.shared = len(models[0].rows.accuracy)
        self.size = self.shared
        self.places = []
        for model in models:
            own = range(self.size, self.size + model.likelihood.size - self.shared)
            self.places.append([own[0], *range(self.shared), *own[1:]])
            self.size = own.stop
        self.means = [places[0] for places in self.places]

    def evaluate(self, x: Floats) -> Point:
        parts = [
            model.likelihood.evaluate_pools(x[places]).placed(places, self.size)
            for model, places in zip(self.models, self.places, strict=True)
        ]
        validation = self.models[0].rows.accuracy.evaluate(x[: self.shared])
        return Point.total([*parts, validation.placed(range(self.shared), self.size)])

    def reach(self, step: Floats) -> float:
        pairs = zip(self.models, self.places, strict=True)
        return max(model.likelihood.reach(step[places]) for model, places in pairs)

    @property
    def objective(self) -> Objective:
        return Objective(self.evaluate, self.reach, self.models[0].likelihood.objective.noise)

    @cached_property
    def optimum(self) -> Optimum:
        apart = self._joined([model.optimum.x for model in self.models])
        converged = all(model.optimum.converged for model in self.models)
        if not self.shared or not converged:
            return Optimum(apart, self.evaluate(apart), converged)
        return best_of([ascend(self.objective, start) for start in (apart, self._inside)])

    @cached_property
    def rates(self) -> Floats:
        if not self.optimum.converged:
            return np.full(len(self.models), np.nan)
        return self.link.rate(self._predictors)

    def test(self, groups: Sequence[int]) -> tuple[float, float]:
        """The likelihood-ratio statistic that some groups' rates are equal, and its p-value."""
        if not self.optimum.converged:
            return np.nan, np.nan
        means = [self.means[group] for group in groups]
        held = np.diff(np.eye(self.size)[means], axis=0)
        start = np.where(self._at_boundary, self._inside, self.optimum.x)
        surface = self._surface(groups)._replace(optimum=self.optimum._replace(x=start))
        statistic = surface.statistic_at(held, held)
        return statistic, self._calibration(groups).p_value(statistic, len(held))

    def contrast(self, first: int, second: int, confidence: Confidence) -> Floats:
        """A pair's test, and then its limits. Other groups matter only through the accuracies."""
        if self.shared or len(self.models) == 2:
            return np.array([*self.test([first, second]), *self._limits(first, second, confidence)])
        return JointRates([self.models[first], self.models[second]]).contrast(0, 1, confidence)

    def _limits(self, first: int, second: int, confidence: Confidence) -> Floats:
        """Those of the first rate minus the second, and then of the first over the second."""
        pair = [first, second]
        drop = self._calibration(pair).drop(confidence)
        if not self.optimum.converged or np.isnan(drop):
            return np.full(4, np.nan)
        rates = self.rates[pair]
        own = [self.means[first], self.means[second]]
        errors = np.sqrt(np.abs(1 / np.minimum(np.diag(self.optimum.point.hessian)[own], -1)))
        near = np.where(self._at_boundary, self._inside, self.optimum.x)[own]
        changes = self.link.rate(near) - self.link.rate(near - errors)

        def limits_of(scaled: Callable[[Floats], Floats], scale: float) -> tuple[float, float]:
            with np.errstate(divide="ignore", invalid="ignore"):
                estimate = -np.diff(scaled(rates))[0]
            if np.isnan(estimate):  # Both are 0, or both infinite.
                return -np.inf, np.inf

            def evaluate(x: Floats) -> Point:
                value, *derivatives = differentiate(
                    lambda points: -np.diff(scaled(self.link.rate(points)))[:, 0], x[own]
                )
                return Point(float(value), *derivatives).placed(own, self.size)

            profile = Profile(self._surface(pair), Quantity(evaluate, scale))
            return profile.limits(drop, np.sign(estimate) if np.isinf(estimate) else 0)

        difference = limits_of(np.asarray, np.hypot(*changes))
        log_ratio = limits_of(np.log, np.hypot(*errors))
        return np.array([*difference, *np.exp(log_ratio)])

    @cached_property
    def _predictors(self) -> Floats:
        """Infinite at a boundary."""
        found = []
        for model, places in zip(self.models, self.places, strict=True):
            x = self.optimum.x[places]
            separation = find_separation(model.rows, x) if self.shared else model.separation
            (sign,) = separation.signs(np.ones((1, 1)))
            found.append(sign * np.inf if sign else x[0])
        return np.array(found)

    @cached_property
    def _at_boundary(self) -> Bools:
        return np.isin(np.arange(self.size), np.array(self.means)[np.isinf(self._predictors)])

    @cached_property
    def _inside(self) -> Floats:
        """A point at which every group's likelihood has a slope."""
        return self._joined([model.starts[0] for model in self.models])

    def _joined(self, vectors: Sequence[Floats]) -> Floats:
        x = np.zeros(self.size)
        for own, places in zip(vectors, self.places, strict=True):
            x[places] = own
        return x

    def _surface(self, groups: Sequence[int]) -> Surface:
        def rivals(x: Floats) -> list[Floats]:
            found = []
            for group in groups:
                model, places = self.models[group], self.places[group]
                inside = [model.starts[0]] if self._at_boundary[places[0]] else []
                for own in [*inside, *model.rivals(x[places])]:
                    found.append(x.copy())
                    found[-1][places] = own
            return found

        return Surface(self.objective, self.optimum, rivals)

    def _calibration(self, groups: Sequence[int]) -> Calibration:
        """Welch's degrees of freedom, for means of clusters that vary alike in each group."""
        if not self.models[0].likelihood.spread:
            return Calibration()
        clusters = np.array([self.models[group].clusters for group in groups])
        if clusters.min() < 2:
            return Calibration(np.nan, np.nan)
        share = 1 / clusters / (1 / clusters).sum()
        freedom = 1 / (share**2 / (clusters - 1)).sum()
        inflation = share @ [self.models[group].inflation for group in groups]
        return Calibration(freedom * share @ (clusters / (clusters - 1)), freedom, inflation)
