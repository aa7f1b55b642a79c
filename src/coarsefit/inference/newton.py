"""The one optimiser for several parameters: Newton's method, safeguarded."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Floats

TOLERANCE = 1e-12
_MOST_STEPS = 300
_MOST_IDLE_STEPS = 3
_FIRST_REACH = 4.0
_STRIDE = 4.0


class Point(NamedTuple):
    value: float
    gradient: Floats
    hessian: Floats

    @classmethod
    def total(cls, points: Sequence["Point"]) -> "Point":
        if len(points) == 1:
            return points[0]
        return cls(*map(sum, zip(*points, strict=True)))  # type: ignore[arg-type]

    def placed(self, places: Sequence[int], size: int) -> "Point":
        """The same function of a longer vector, in which its arguments stand at some places."""
        gradient = np.zeros(size)
        gradient[places] = self.gradient
        hessian = np.zeros((size, size))
        hessian[np.ix_(places, places)] = self.hessian
        return Point(self.value, gradient, hessian)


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


class Optimum(NamedTuple):
    """Where nothing more was to be gained, if `converged`: a maximum, or far along a plateau."""

    x: Floats
    point: Point
    converged: bool

    @property
    def value(self) -> float:
        return self.point.value if self.point.value == self.point.value else -np.inf


def ascend(
    objective: Objective, start: Floats, tolerance: float = TOLERANCE, polish: bool = True
) -> Optimum:
    """Go uphill until a Newton step would gain less than about `tolerance`.

    With `polish`, that last step is taken too if it is short, but not evaluated.
    """
    x = start
    point = objective.evaluate(start)
    allowed = _FIRST_REACH
    idle_steps = 0
    gain_on_a_tail = np.inf
    for _ in range(_MOST_STEPS):
        if not len(x) or not np.isfinite([point.value, point.hessian.sum()]).all():
            return Optimum(x, point, not len(x))
        step, escape = _newton_step(point)
        gain = step @ point.gradient
        if gain < tolerance or idle_steps == _MOST_IDLE_STEPS:
            if escape is None or idle_steps == _MOST_IDLE_STEPS:
                polish = polish and objective.reach(step) < 1e-3
                return Optimum(x + step if polish else x, point, True)
            step = escape / objective.reach(escape)
        reach = objective.reach(step)
        # Toward an infinite estimate each step of length 1 leaves 1 / e of the gain, so stride out.
        on_a_tail = gain < 0.1 and abs(gain / gain_on_a_tail - 1) < 0.1
        length = min(_STRIDE if on_a_tail else 1.0, allowed / max(reach, 1e-300))
        slack = objective.noise + 1e-13 * (1 + abs(point.value))
        while not (trial := objective.evaluate(x + length * step)).value >= point.value - slack:
            length /= 3
            if length * reach < 1e-10:
                return Optimum(x, point, False)
        # Where rounding or noise outweighs the slope, steps stop paying before they get small.
        idle_steps += bool(trial.value <= point.value and gain < 100 * slack)
        x = x + length * step
        point = trial
        gain_on_a_tail = max(gain, 1e-300) * np.exp(-length)
        allowed = max(_FIRST_REACH, 2 * length * reach)
    return Optimum(x, point, False)


def _newton_step(point: Point) -> tuple[Floats, Floats | None]:
    """An uphill step; and where the surface curves upward, the way off a saddle."""
    curvatures, axes = np.linalg.eigh(-point.hessian)
    scale = np.abs(curvatures).max()
    # Taking each curvature's size makes the step go uphill where the surface is not concave.
    step = axes @ (point.gradient @ axes / np.maximum(np.abs(curvatures), 1e-14 * scale + 1e-200))
    return step, None if curvatures[0] > -1e-7 * (1 + scale) else axes[:, 0]


def best_of(optima: Sequence[Optimum]) -> Optimum:
    """The highest, and of near ties the first that converged."""
    top = max(optimum.value for optimum in optima)
    near = [optimum for optimum in optima if optimum.value >= top - 1e-8]
    settled = [each for each in optima if each.converged and each.value >= top - 1e-6]
    return next((each for each in near if each.converged), (settled or near)[0])


def ascend_within(
    objective: Objective, start: Floats, held: Floats, tolerance: float = TOLERANCE
) -> Optimum:
    """The best point among those at which the contrasts in `held` keep their values."""
    basis = complement(held)
    found = ascend(objective.within(start, basis), np.zeros(basis.shape[1]), tolerance)
    return found._replace(x=start + basis @ found.x)


def complement(vectors: Floats) -> Floats:
    """An orthonormal basis, in columns, of the directions at right angles to some rows."""
    if not vectors.size:
        return np.eye(vectors.shape[1])
    _, sizes, directions = np.linalg.svd(vectors)
    return directions[np.count_nonzero(sizes > 1e-9 * sizes[0]) :].T
