"""Profile-likelihood limits of any function of the parameters.

Maximising loglik(x) - (f(x) - target)^2 / (2 width^2) gives a point on the profile of f, since no
point with the same f is higher. The penalty's pull there is the profile's slope. Moving the
target thus walks along the profile, with no constraint to solve and no change of parameters.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc, stdtrit

from coarsefit.arrays import Floats
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.newton import Objective, Optimum, Point, ascend, ascend_within, best_of

# The error allowed in the signed root of the likelihood ratio. A last correction squares it.
FINE, ROUGH = 1e-4, 0.03
_SCOUTING = 1e-3  # The tolerance of a search that only asks whether it ends somewhere better.
_MOST_STEPS = 80
_PLATEAU = 50  # A profile that is still level when predictors have gone this far never falls.


class Quantity(NamedTuple):
    """A function of the parameters, and a change in it of about one standard error."""

    evaluate: Callable[[Floats], Point]
    scale: float


def linear(vector: Floats) -> Callable[[Floats], Point]:
    return lambda x: Point(float(vector @ x), vector, np.zeros((1, 1)))


class Limit(NamedTuple):
    """Infinite if the profile never falls far enough, and NaN if the search did not settle."""

    value: float
    x: Floats


class Calibration(NamedTuple):
    """How a likelihood ratio is judged: by chi-square, or by Student's t for a few clusters.

    The second is exact for normal cluster means, of which `freedom` are left over by the model.
    """

    clusters: float = np.inf
    freedom: float = np.inf
    inflation: float = 1.0  # How many times the model understates the estimate's variance.

    def quantile(self, confidence: Confidence) -> float:
        return -float(stdtrit(self.freedom, confidence.tail))

    def drop(self, confidence: Confidence) -> float:
        if self.clusters == np.inf:
            return confidence.z**2 / 2
        if not self.freedom > 0:
            return np.nan
        ratio = self.quantile(confidence) ** 2 / self.freedom
        return self.inflation * self.clusters / 2 * float(np.log1p(ratio))

    def p_value(self, statistic: float, df: float = 1) -> float:
        if self.clusters == np.inf:
            return float(chdtrc(df, statistic))
        ratio = np.expm1(min(statistic / self.inflation / self.clusters, 700)) * self.freedom / df
        return float(fdtrc(df, self.freedom, ratio))


class _Stop(NamedTuple):
    """A point on the profile: how far it is from the estimate, and how far below the maximum."""

    x: Floats
    distance: float
    fall: float
    slope: float
    converged: bool = True
    merit: float = 0.0  # The penalised log-likelihood.


class Surface(NamedTuple):
    """A log-likelihood with its maximum."""

    objective: Objective
    optimum: Optimum
    # Other starts for a search that has ended at a point, where there may be several branches.
    rivals: Callable[[Floats], Sequence[Floats]] | None = None
    tolerance: float = FINE

    def statistic_at(self, held: Floats, directions: Floats, value: float = 0.0) -> float:
        """Twice the fall to the best point at which some contrasts, in rows, all have a value.

        Searches start from points that are moved there along as many `directions`, in rows.
        """

        def search(x: Floats, tolerance: float) -> Optimum:
            start = x - np.linalg.lstsq(held @ directions.T, held @ x - value)[0] @ directions
            return ascend_within(self.objective, start, held, tolerance)

        found = search(self.optimum.x, self.tolerance**2 / 10)
        for start in self.rivals(found.x) if self.rivals else ():
            rival = search(start, _SCOUTING)
            if rival.value > found.value - _SCOUTING * (not found.converged):
                found = best_of([found, search(rival.x, self.tolerance**2 / 10)])
        return 2 * max(self.optimum.value - found.value, 0) if found.converged else np.nan


class Profile:
    def __init__(self, surface: Surface, quantity: Quantity) -> None:
        self._objective, self._optimum, self._rivals, self._tolerance = surface
        self._quantity = quantity
        self.estimate = quantity.evaluate(surface.optimum.x).value
        self._known = {surface.optimum.x.tobytes(): surface.optimum.point}

    def limits(self, drop: float, infinite: float = 0) -> tuple[float, float]:
        """Both limits. `infinite` is the sign of an infinite estimate, which is one of them."""
        low, high = (
            side * np.inf if side == infinite else self.limit(side, drop).value for side in (-1, 1)
        )
        return low, high

    def limit(self, side: float, drop: float, start: Floats | None = None) -> Limit:
        """Where the profile has fallen by `drop`, below the estimate (-1) or above it (1)."""
        if np.isnan(drop):
            return Limit(np.nan, self._optimum.x)
        scale = self._quantity.scale
        root = np.sqrt(2 * drop)
        inside = _Stop(self._optimum.x if start is None else start, 0.0, 0.0, 0.0)
        outside = np.inf
        x, aim, pull = inside.x, root * scale, root / scale
        slackness = 0.7
        for _ in range(_MOST_STEPS):
            width = slackness * min(max(scale, inside.distance / 4), outside - inside.distance)
            target = aim + width**2 * pull
            stop = self._stop_at(side, target, width, [x], self._tolerance**2)
            end = self._end(stop, inside, drop, outside)
            if end is not None:
                starts = self._rivals(stop.x) if self._rivals and np.isfinite(end) else []
                rival = self._stop_at(side, target, width, starts, _SCOUTING) if starts else stop
                if rival.merit < stop.merit + 10 * self._tolerance:
                    value = self.estimate + side * end
                    return Limit(value if stop.converged or np.isinf(end) else np.nan, stop.x)
                x, outside = rival.x, np.inf
                continue
            if not inside.distance < stop.distance < outside:
                slackness /= 2  # The penalty let go of a part where the profile is convex.
            elif stop.fall < drop:
                inside = stop
            else:
                outside = stop.distance
            x = stop.x if stop.fall < 3 * drop else inside.x
            farthest = inside.distance + 2 * max(inside.distance, root * scale)
            aim, pull = _extrapolate(stop, drop)
            if not inside.distance < aim < min(outside, farthest):
                aim, pull = min((inside.distance + outside) / 2, farthest), max(inside.slope, 0)
        return Limit(np.nan, inside.x)

    def _end(self, stop: _Stop, inside: _Stop, drop: float, outside: float) -> float | None:
        """The distance of the limit, if this stop settles it."""
        scale = max(self._quantity.scale, inside.distance)
        if abs(np.sqrt(2 * stop.fall) - np.sqrt(2 * drop)) < self._tolerance:
            distance = _extrapolate(stop, drop)[0]
            if abs(distance - stop.distance) < 100 * self._tolerance * scale:
                return distance
        if outside - inside.distance < 1e-7 * scale:
            return inside.distance
        if stop.fall < drop and outside == np.inf:
            gone = self._objective.reach(stop.x) - self._objective.reach(self._optimum.x)
            if abs(stop.distance - inside.distance) < 1e-5 * scale:
                return stop.distance  # The quantity is at the end of its range.
            if gone > _PLATEAU and stop.fall - inside.fall < 1e-3:
                return np.inf
        return None

    def _stop_at(
        self, side: float, target: float, width: float, starts: Sequence[Floats], tolerance: float
    ) -> _Stop:
        def penalised(x: Floats) -> Point:
            value, gradient, hessian = self._loglik(x)
            own = self._quantity.evaluate(x)
            gap = (own.value - self.estimate - side * target) / width
            steepness = own.gradient / width
            curvature = np.outer(steepness, steepness) + gap / width * own.hessian
            return Point(value - gap**2 / 2, gradient - gap * steepness, hessian - curvature)

        objective = self._objective._replace(evaluate=penalised)
        found = best_of([ascend(objective, start, tolerance, polish=False) for start in starts])
        distance = side * (self._quantity.evaluate(found.x).value - self.estimate)
        fall = self._optimum.value - self._loglik(found.x).value
        slope = (target - distance) / width**2
        return _Stop(found.x, distance, max(fall, 0.0), slope, found.converged, found.value)

    def _loglik(self, x: Floats) -> Point:
        """Each search starts where another ended, so the last few points are kept."""
        key = x.tobytes()
        if key not in self._known:
            if len(self._known) > 8:
                del self._known[list(self._known)[1]]
            self._known[key] = self._objective.evaluate(x)
        return self._known[key]


def _extrapolate(stop: _Stop, drop: float) -> tuple[float, float]:
    """The distance and slope at the drop, if the fall is a power of the distance."""
    if not (stop.fall > 1e-3 and stop.slope > 0 and stop.distance > 0 and stop.fall < np.inf):
        return np.nan, np.nan
    power = stop.slope * stop.distance / stop.fall
    distance = stop.distance * np.exp(np.clip(np.log(drop / stop.fall) / power, -30, 30))
    return float(distance), float(power * drop / distance)
