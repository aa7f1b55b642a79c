"""The one optimiser for several parameters: Newton's method, safeguarded, and profiles from it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Floats, Ints
from coarsefit.inference.maximum import DEPTH
from coarsefit.inference.roots import FARTHEST, Evaluate, solve

_GAIN = 1e-12
_MOST_STEPS = 300
_FIRST_REACH = 4.0


class Point(NamedTuple):
    value: float
    gradient: Floats
    hessian: Floats


class Objective(NamedTuple):
    evaluate: Callable[[Floats], Point]
    reach: Callable[[Floats], float]  # How far a step moves any pool's linear predictor.
    noise: float = 0.0  # The error of the value, beyond rounding.

    def within(self, origin: Floats, basis: Floats) -> "Objective":
        """The same on origin + basis @ x."""

        def evaluate(x: Floats) -> Point:
            value, gradient, hessian = self.evaluate(origin + basis @ x)
            return Point(value, gradient @ basis, basis.T @ hessian @ basis)

        return Objective(evaluate, lambda step: self.reach(basis @ step), self.noise)


class Summit(NamedTuple):
    """Where nothing more was to be gained, if `converged`: a maximum, or far along a plateau."""

    x: Floats
    point: Point
    converged: bool


def climb(objective: Objective, start: Floats) -> Summit:
    x, point, allowed = start, objective.evaluate(start), _FIRST_REACH
    for _ in range(_MOST_STEPS):
        if not len(x) or not np.isfinite([point.value, point.hessian.sum()]).all():
            return Summit(x, point, not len(x))
        curvatures, axes = np.linalg.eigh(-point.hessian)
        scale = np.abs(curvatures).max()
        # Taking each curvature's size makes the step go uphill where the surface is not concave.
        step = axes @ (
            point.gradient @ axes / np.maximum(np.abs(curvatures), 1e-14 * scale + 1e-200)
        )
        if step @ point.gradient < _GAIN:
            if curvatures[0] > -1e-7 * (1 + scale):
                return Summit(x + step if objective.reach(step) < 1e-3 else x, point, True)
            step = axes[:, 0] / objective.reach(axes[:, 0])  # Off a saddle.
        reach = objective.reach(step)
        length = min(1.0, allowed / max(reach, 1e-300))
        slack = objective.noise + 1e-13 * (1 + abs(point.value))
        while not (trial := objective.evaluate(x + length * step)).value >= point.value - slack:
            length /= 3
            if length * reach < 1e-10:
                return Summit(x, point, False)
        x, point, allowed = x + length * step, trial, max(_FIRST_REACH, 2 * length * reach)
    return Summit(x, point, False)


def highest(objective: Objective, starts: list[Floats]) -> tuple[Summit, bool]:
    """The highest summit, and whether another of note was found."""
    summits = [climb(objective, start) for start in starts]
    best = max(
        summits, key=lambda s: np.nan_to_num(s.point.value, nan=-np.inf) + 1e-6 * s.converged
    )
    gaps = [best.point.value - summit.point.value for summit in summits if summit.converged]
    return best, any(1e-3 < gap < DEPTH for gap in gaps)


def complement(vectors: Floats) -> Floats:
    """An orthonormal basis, in columns, of the directions at right angles to some rows."""
    if not vectors.size:
        return np.eye(vectors.shape[1])
    _, sizes, directions = np.linalg.svd(vectors)
    return directions[np.count_nonzero(sizes > 1e-9 * sizes[0]) :].T


def profile(objective: Objective, start: Floats, contrast: Floats) -> Summit:
    """The best point among those at which a contrast has the value that it has at `start`."""
    basis = complement(contrast[None])
    found = climb(objective.within(start, basis), np.zeros(basis.shape[1]))
    return Summit(start + basis @ found.x, found.point, found.converged)


def profile_limit(
    objective: Objective,
    top: Floats,
    contrast: Floats,
    step: Floats,
    level: float,
    restart: Callable[[Floats], Floats] = lambda x: x,
    farthest: float = FARTHEST,
) -> float:
    """The contrast's value at which its profile falls to a level, going from `top` along `step`.

    `step` is a guess at the way there. The limit is infinite if `farthest` steps do not reach it,
    and NaN if the search at it did not converge.
    """
    settled = True

    def restrict(_: Ints) -> Evaluate:
        def evaluate(steps: Floats) -> tuple[Floats, Floats]:
            nonlocal settled
            found = profile(objective, restart(top + steps[0] * step), contrast)
            point = objective.evaluate(found.x)
            settled = found.converged
            value, slope = np.nan_to_num([point.value - level, point.gradient @ step], nan=-1e300)
            return np.array(
                [value if abs(value) > 1e-9 + objective.noise / 100 else 0.0]
            ), np.array([slope])

        return evaluate

    (steps,) = solve(restrict, np.zeros(1), np.full(1, farthest), np.ones(1))
    if steps > farthest - 1e-6:
        return float(np.sign(contrast @ step) * np.inf)
    return float(contrast @ (top + steps * step)) if settled else np.nan
