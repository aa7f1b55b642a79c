"""A fitted regression: its maximum, and what is known of any contrast of its coefficients."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc, stdtr, stdtrit

from coarsefit.arrays import Floats
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.newton import (
    Objective,
    Summit,
    complement,
    highest,
    profile,
    profile_limit,
)
from coarsefit.inference.normal_spread import population_mean
from coarsefit.inference.regression.basis import Basis, leans_on
from coarsefit.inference.regression.influence import Influence
from coarsefit.inference.regression.separation import Separation
from coarsefit.inference.regression.study import Study

_MOST_PROFILED = 200
_FEWEST_CLUSTERS = 1.5
_BRANCHES = 4
_PLATEAU = 150  # A profile that holds up until some predictor is this large has levelled off.


class Contrasts(NamedTuple):
    """NaN where the data do not determine a value."""

    estimate: Floats
    se: Floats
    low: Floats
    high: Floats
    p_value: Floats


@dataclass(frozen=True, eq=False)
class Model:
    """The parameters x are the coefficients on `basis`, and then the sd if `random`."""

    study: Study
    basis: Basis
    objective: Objective
    summit: Summit
    separation: Separation
    starts: list[Floats]
    random: bool
    fixed_loglik: float
    several: bool
    at_edge: bool

    @property
    def loglik(self) -> float:
        return self.summit.point.value

    @property
    def parameters(self) -> int:
        return len(self.summit.x)

    @property
    def clusters(self) -> int:
        return 0 if self.study.cluster is None else len(self.study.cluster_starts)

    @property
    def robust(self) -> bool:
        return self.study.cluster is not None and not self.random

    @property
    def sd(self) -> float:
        sd = abs(float(self.summit.x[-1])) if self.random else 0.0
        return sd if sd > 1e-4 else 0.0

    @cached_property
    def expected(self) -> Floats | None:
        """The expected information, where it is simple to have; else the observed one serves."""
        return None if self.random else self.study.expected_information(self.summit.x)

    @property
    def spread_unknown(self) -> bool:
        """Whether the sd stayed where it was put, since none at all fits as well."""
        return self.sd > 0.05 and self.loglik < self.fixed_loglik + 1e-6

    @cached_property
    def _bread(self) -> Floats:
        held = complement(self._padded(self.separation.free.T))
        information = -self.summit.point.hessian if self.expected is None else self.expected
        inverse = np.linalg.pinv(held.T @ information @ held, rtol=1e-15, hermitian=True)
        return held @ inverse @ held.T

    @cached_property
    def covariance(self) -> Floats:
        """Of the parameters, in the directions that are not free."""
        if not self.robust:
            return self._bread
        pulls = self.study.cluster_scores(self.summit.x) @ self._bread
        factor = self.clusters / (self.clusters - 1) if self.clusters > 1 else np.nan
        return pulls.T @ pulls * factor

    @cached_property
    def _influence(self) -> Influence:
        return Influence.of(self.study, self.summit.x, self._bread)

    def support(self, rows: Floats) -> Floats:
        """The clusters on which each contrast's error rests; NaN where a sandwich gives none."""
        if not (self.robust and self.summit.converged):
            return np.full(len(rows), self.clusters or np.inf)
        vectors = rows @ self.basis.expand
        effective = self._influence.effective_clusters(vectors)
        own, plain = ((vectors @ v * vectors).sum(axis=1) for v in (self.covariance, self._bread))
        return np.where((effective > _FEWEST_CLUSTERS) & (own > 1e-10 * plain), effective, np.nan)

    def quantile(self, confidence: Confidence) -> float:
        """Variation between clusters is known only as well as their number allows: Student's t."""
        return (
            -float(stdtrit(self.clusters - 1, confidence.tail)) if self.clusters else confidence.z
        )

    def contrasts(
        self, rows: Floats, confidence: Confidence, profiled: bool = False, rates: bool = False
    ) -> Contrasts:
        """Linear combinations of the coefficients. An infinite one gets its one profile limit.

        For `rates`, which are predictions, that limit has the cut-off that `fit` uses at an edge.
        """
        if not self.summit.converged:
            return Contrasts(*np.full((5, len(rows)), np.nan))
        vectors = rows @ self.basis.expand
        sign = np.where(self.basis.sees(rows), self.separation.signs(vectors), np.nan)
        vectors, finite, freedom = self._padded(vectors), sign == 0, self.support(rows) - 1
        estimate = np.where(finite, vectors @ self.summit.x, np.where(finite, 1, sign) * np.inf)
        variance = np.maximum((vectors @ self.covariance * vectors).sum(axis=1), 0)
        se = np.where(finite & ~np.isnan(freedom), np.sqrt(variance), np.nan)
        margin = -stdtrit(freedom, confidence.tail) * se
        with np.errstate(divide="ignore", invalid="ignore"):
            p_value = 2 * stdtr(freedom, -np.abs(estimate / se))
        found = np.array([estimate, se, estimate - margin, estimate + margin, p_value])
        chosen = np.flatnonzero((np.abs(sign) == 1) | (profiled & (se > 0)))
        distinct, which = np.unique(vectors[chosen], axis=0, return_inverse=True)
        drop = -np.log(confidence.alpha) if self.at_edge or rates else confidence.z**2 / 2
        for i, vector in enumerate(distinct if profiled else distinct[:_MOST_PROFILED]):
            same = chosen[which.ravel() == i]
            found[2:, same] = np.array(self._profile(vector, sign[same[0]], drop))[:, None]
        return Contrasts(*found)

    def population(self, rows: Floats, confidence: Confidence) -> Floats:
        """The mean rate over clusters with its limits, by the delta method on the link's scale."""
        link, typical = self.study.link, self.contrasts(rows, confidence)
        finite = np.isfinite(typical.estimate)
        ends = np.array([typical.estimate, typical.low, typical.high])
        means = population_mean(link, np.nan_to_num(ends.ravel()), self.sd).value.reshape(
            ends.shape
        )
        means = np.where(np.isfinite(ends), means, link.rate(ends))
        mean = population_mean(link, typical.estimate[finite], float(self.summit.x[-1]))
        gradient = np.c_[
            mean.gradient[:, :1] * (rows[finite] @ self.basis.expand), mean.gradient[:, 1]
        ]
        means[:, finite] = self._around(mean.value, gradient, confidence)
        return means

    def average(self, rows: Floats, weight: Floats, confidence: Confidence) -> Floats:
        """The weighted mean of the population's rate over some rows, with delta-method limits."""
        link, vectors = self.study.link, rows @ self.basis.expand
        coefficients, sd = self.summit.x[: vectors.shape[1]], float(self.summit.x[-1]) * self.random
        mean = population_mean(link, vectors @ coefficients, sd)
        share = weight / weight.sum()
        gradient = np.r_[share * mean.gradient[:, 0] @ vectors, share @ mean.gradient[:, 1]][
            : self.parameters
        ]
        return self._around(np.array([share @ mean.value]), gradient[None], confidence)[:, 0]

    def _around(self, rate: Floats, gradient: Floats, confidence: Confidence) -> Floats:
        """Rates with limits that are symmetric on the link's scale, given their gradients."""
        link = self.study.link
        centre = link.of_rate(np.minimum(rate, link.hidden.limit * (1 - 1e-15)))
        variance = np.maximum((gradient @ self.covariance * gradient).sum(axis=1), 0)
        margin = self.quantile(confidence) * np.sqrt(variance) / link.rate_terms(centre)[1]
        return link.rate(centre + np.array([[0], [-1], [1]]) * margin)

    def spread(self, confidence: Confidence, profiled: bool) -> Contrasts:
        """The sd, with a test that it is 0. Near 0 only a profile gives a sound interval."""
        if not self.summit.converged or self.spread_unknown:
            return Contrasts(*np.full((5, 1), np.nan))
        sd, se = self.sd, np.sqrt(max(self.covariance[-1, -1], 0))
        gain = max(self.loglik - self.fixed_loglik, 0)
        if profiled or sd < 3 * se or not sd:
            last, level = np.eye(self.parameters)[-1], self.loglik - confidence.z**2 / 2
            top = np.r_[self.summit.x[:-1], sd]
            high = profile_limit(
                self.objective, top, last, last * np.clip(2 * se, 0.05, 0.5), level
            )
            inside = self.fixed_loglik >= level
            low = (
                0.0
                if inside
                else profile_limit(self.objective, top, last, -last * sd / 2, level, farthest=2)
            )
        else:
            low, high = sd * np.exp(np.array([-1, 1]) * confidence.z * se / sd)
        p_value = chdtrc(1, 2 * gain) / 2 if sd else 1.0  # Half, since an sd cannot be negative.
        return Contrasts(*np.array([[sd, se if sd else np.nan, low, high, p_value]]).T)

    def test(self, kept: Floats) -> tuple[float, int, float]:
        """Whether the columns of the matrix outside `kept` are needed: statistic, df and p-value.

        It is a likelihood-ratio test, or with cluster-robust errors a Wald test.
        """
        dropped = complement(
            (np.linalg.pinv(self.basis.expand * self.basis.scale[:, None]) @ self._seen(kept)).T
        ).T
        freedom, vectors = len(dropped), self._padded(dropped)
        if not freedom or not self.summit.converged:
            return np.nan, freedom, np.nan
        if self.robust:
            own = np.eye(len(kept))[~kept.any(axis=1)]
            support = self.support(own[self.basis.sees(own)]).min(initial=self.clusters)
            if (
                freedom >= self.clusters
                or leans_on(dropped, self.separation.free).any()
                or np.isnan(support)
            ):
                return np.nan, freedom, np.nan
            values = vectors @ self.summit.x
            wald = float(values @ np.linalg.pinv(vectors @ self.covariance @ vectors.T) @ values)
            rest = self.clusters - freedom
            ratio = wald * rest / freedom / (self.clusters - 1)
            return wald, freedom, float(fdtrc(freedom, min(rest, support - 1), ratio))
        within = complement(vectors)
        smaller = highest(
            self.objective.within(0 * self.summit.x, within), [x @ within for x in self.starts]
        )[0]
        statistic = max(2 * (self.loglik - smaller.point.value), 0) if smaller.converged else np.nan
        return statistic, freedom, float(chdtrc(freedom, statistic))

    def _seen(self, kept: Floats) -> Floats:
        """Columns of scaled coefficients, less their parts that move no row."""
        return kept - self.basis.blind @ (self.basis.blind.T @ kept)

    def _padded(self, vectors: Floats) -> Floats:
        return np.c_[vectors, np.zeros(len(vectors))] if self.random else vectors

    def _profile(self, vector: Floats, sign: float, drop: float) -> tuple[float, float, float]:
        """The profile limits of a contrast, and the likelihood-ratio p-value of its being 0."""
        if sign:
            free = self._padded(self.separation.free.T)
            step = free.T @ (free @ vector)
            # The optimiser may have run far out, and the way back should take few steps.
            way_back = abs(float(vector @ self.summit.x / (vector @ step)))
            step *= max(1 / self.objective.reach(step), way_back / 30)
        else:
            step = self.covariance @ vector
            step *= np.sqrt(2 * drop / (vector @ step))
        low, high = (
            side * np.inf if side == sign else self._limit(vector, side * step, self.loglik - drop)
            for side in (-1, 1)
        )
        at_zero = self._best_at(vector, step, 0.0)
        gain = max(self.loglik - at_zero.point.value, 0) if at_zero.converged else np.nan
        return low, high, float(chdtrc(1, 2 * gain))

    def _limit(self, vector: Floats, step: Floats, level: float) -> float:
        """With several maxima, another may still be above the level where one has fallen to it."""
        top = self.summit.x
        for _ in range(_BRANCHES):
            limit = profile_limit(self.objective, top, vector, step, level, self._off_zero)
            if len(self.starts) == 1 or not np.isfinite(limit):
                return limit
            other = self._best_at(vector, step, limit)
            if self.objective.reach(other.x) > _PLATEAU:
                return float(np.sign(vector @ step) * np.inf)
            if other.point.value < level + 1e-4:
                return limit
            top = other.x
            # The other branch may run far out, along a line on which the coefficients keep pace.
            along = top / (vector @ top)
            step = along * (vector @ step) if self.objective.reach(top) > 20 else step
        return np.nan

    def _best_at(self, vector: Floats, step: Floats, value: float) -> Summit:
        """The highest point found, from every start, among those where a contrast has a value."""
        starts = [self.summit.x, *self.starts[1:]]
        moved = (x + step * (value - vector @ x) / (vector @ step) for x in starts)
        summits = [profile(self.objective, self._off_zero(x), vector) for x in moved]
        return max(summits, key=lambda summit: np.nan_to_num(summit.point.value, nan=-np.inf))

    def _off_zero(self, x: Floats) -> Floats:
        """An sd of exactly 0 is a turning point whatever the coefficients, so start beside it."""
        return np.r_[x[:-1], max(abs(x[-1]), 0.1)] if self.random else x
