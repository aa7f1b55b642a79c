"""How much the clusters of each level vary: the correlation, and for a normal form the sd."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from coarsefit.arrays import Floats
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.mixing import LARGEST_ICC, Beta, Normal
from coarsefit.inference.profile import Profile, Quantity
from coarsefit.inference.regression.contrasts import Contrasts
from coarsefit.inference.regression.model import Model
from coarsefit.inference.regression.spread import SpreadBlock

_NO_SPREAD = 1e-4


class LevelFit(NamedTuple):
    """NaN where there is no value."""

    icc: float = np.nan
    icc_low: float = np.nan
    icc_high: float = np.nan
    sd: float = np.nan


@dataclass(frozen=True, eq=False)
class Levels:
    """Levels are numbered from the outermost. Limits are two-sided, with the drop z^2 / 2."""

    model: Model
    confidence: Confidence
    quick: bool = False

    @property
    def spread(self) -> SpreadBlock:
        assert self.model.likelihood.spread is not None
        return self.model.likelihood.spread

    def known(self, level: int) -> bool:
        """Two levels with the same clusters cannot be told apart, though their sum can."""
        counts = [len(starts) for starts in self.model.rows.cluster_starts]
        distinct = level == len(counts) - 1 or counts[level] < counts[level + 1]
        settled = self.model.optimum.converged and not self.model.spread_unknown
        return distinct and settled and counts[level] > 1

    def correlations(self, x: Floats) -> Floats:
        """With covariates, those at the predictor that is typical of the data."""
        point = np.r_[self._typical_row @ x[: len(self._typical_row)], self._angles(x)]
        return self._from_odds(self.spread.odds(point[None])[0])

    def _from_odds(self, odds: Floats) -> Floats:
        """The end of a beta's range stands for clusters that are all positive or all negative."""
        icc = odds / (1 + odds) if np.isfinite(odds).all() else 1 - 1 / (1 + odds)
        return np.where(isinstance(self.spread.form, Beta) & (icc > LARGEST_ICC - 1e-5), 1.0, icc)

    def fit(self, level: int) -> LevelFit:
        x = self.model.optimum.x
        sd = np.nan
        if isinstance(self.spread.form, Normal):
            sd = abs(float(self.spread.natural(np.r_[x[0], self._angles(x)][None])[0, level + 1]))
        if self.spread.assumed:
            return LevelFit(self.spread.assumed[level], sd=np.nan if self._at_boundary else sd)
        if not self.known(level):
            return LevelFit()
        ends = self._limits(lambda points: self.spread.odds(points)[:, level], [*range(level + 1)])
        low, high = self._from_odds(np.array(ends)).tolist()
        return LevelFit(float(self.correlations(x)[level]), low, high, sd)

    def sd(self, level: int, wald: bool) -> Contrasts:
        """With a test that it is 0. Near 0 only a profile gives a sound interval."""
        if not self.known(level):
            return Contrasts(*np.full((5, 1), np.nan))
        model = self.model

        def variance(points: Floats) -> Floats:
            return self.spread.spreads(points[:, level + 1]) ** 2

        sd = float(self._spreads[level])
        gradient = model.of_predictor_and_spreads(variance, self._typical_row)(
            model.optimum.x
        ).gradient
        se = np.sqrt(abs(gradient @ model.covariance @ gradient)) / (2 * sd) if sd else np.nan
        if wald and sd > 3 * se:
            low, high = sd * np.exp(np.array([-1, 1]) * self.confidence.z * se / sd)
        else:
            low, high = np.sqrt(self._limits(variance, [level]))
            high = np.inf if high > 0.99 * self.spread.largest else high
        # Half a chi-square's tail, since an sd cannot be negative.
        p_value = chdtrc(1, self._statistic_without((level,))) / 2 if sd else 1.0
        return Contrasts(*np.array([[sd, se, low, high, p_value]]).T)

    @property
    def _at_boundary(self) -> bool:
        return bool(self.model.separation.free.size)

    @property
    def _typical_row(self) -> Floats:
        assert self.model.likelihood.marginal is not None
        return self.model.likelihood.marginal.typical_row

    @cached_property
    def _spreads(self) -> Floats:
        spreads = self.model.likelihood.spreads_at(self.model.optimum.x)
        return np.where(spreads > _NO_SPREAD, spreads, 0.0)

    def _angles(self, x: Floats) -> Floats:
        angles = x[self.model.likelihood.spreads]
        return np.where(np.abs(self.spread.spreads(angles)) > _NO_SPREAD, angles, 0.0)

    def _statistic_without(self, levels: tuple[int, ...]) -> float:
        """Twice the log-likelihood that is lost if some levels do not vary."""
        if len(levels) == self.spread.levels:
            return 2 * max(self.model.loglik - self.model.independent.value, 0)
        likelihood = self.model.likelihood
        held = np.eye(likelihood.size)[likelihood.spreads][list(levels)]
        # The other levels take up what these lose. With none, the likelihood may be out of reach.
        others = np.hypot(self._spreads, np.linalg.norm(self._spreads[list(levels)]))
        start = likelihood.with_spreads(self.model.optimum.x, others)
        surface = self.model.surface(self.quick)
        surface = surface._replace(optimum=surface.optimum._replace(x=start), rivals=None)
        return surface.statistic_at(held, held)

    def _limits(
        self, function: Callable[[Floats], Floats], levels: list[int]
    ) -> tuple[float, float]:
        """For a function that grows like a variance, and is 0 where `levels` do not vary."""
        model, likelihood = self.model, self.model.likelihood
        x, drop = model.optimum.x, self.confidence.z**2 / 2
        errors = np.sqrt(np.abs(np.diag(model.observed_covariance)[likelihood.spreads]))
        errors = np.clip(errors, 1e-3, 1)
        predictor = self._typical_row @ x[likelihood.coefficients]
        # On the scale log(value + small), the profile is near a parabola both at 0 and far from it.
        small = float(function(np.r_[predictor, errors][None])[0])
        evaluate = model.of_predictor_and_spreads(
            lambda points: np.log(function(points) + small), self._typical_row
        )
        gradient = evaluate(x).gradient
        scale = np.sqrt(abs(gradient @ model.observed_covariance @ gradient))
        near_zero = (self._spreads < errors)[levels].all()
        quantity = Quantity(evaluate, 0.7 if near_zero else float(np.clip(scale, 1e-3, 1)))
        profile = Profile(model.surface(self.quick)._replace(rivals=None), quantity)
        start = likelihood.with_spreads(x, np.hypot(self._spreads, errors)) if near_zero else None
        high = np.exp(profile.limit(1, drop, start).value) - small
        far_from_zero = (self._spreads > 6 * errors)[levels].any()
        if not far_from_zero and self._statistic_without(tuple(levels)) < 2 * drop:
            return 0.0, high
        return max(np.exp(profile.limit(-1, drop).value) - small, 0.0), high
