"""Root finding: bracketed, and vectorised over many equations."""

from collections.abc import Callable

import numpy as np

from coarsefit.arrays import Floats, Ints

# Maps points to the equations' values there, and to their slopes if those are known.
Evaluate = Callable[[Floats], tuple[Floats, Floats | None]]
# Gives the `Evaluate` of some of the equations, so that solved ones stop costing time.
Equations = Callable[[Ints], Evaluate]

FARTHEST = 300.0
_NEWTON_TOLERANCE = 5e-8  # The error left by a Newton step is about its square.
_BRACKET_TOLERANCE = 1e-13
_MOST_STEPS = 400


def solve(
    equations: Equations, positive: Floats, negative: Floats, start: Floats | None = None
) -> Floats:
    """A root of each equation, between a point where it is positive and one where it is not.

    The two ends come in either order, may be infinite, and are never evaluated. Steps are
    Newton's, or secant steps where no slope is given. One that leaves the bracket or shrinks too
    slowly gives way to bisection, so every equation converges. The unknown is a logarithm or of
    order one, which makes the absolute tolerance a relative one.
    """
    positive, negative = (np.clip(end, -FARTHEST, FARTHEST) for end in (positive, negative))
    x = (positive + negative) / 2
    if start is not None:
        x = np.where((start - positive) * (start - negative) < 0, start, x)
    roots = x.copy()
    rows = np.arange(len(x))
    done = np.zeros(len(x), dtype=np.bool_)
    if not len(x):
        return roots
    reach = np.ones_like(x)
    previous = np.full_like(x, np.nan)
    last = np.full_like(x, np.inf)
    before_last = np.full_like(x, np.inf)
    evaluate = equations(rows)
    for _ in range(_MOST_STEPS):
        value, slope = evaluate(x)
        if np.isnan(value[~done]).any():
            break
        above = value > 0
        positive = np.where(above, x, positive)
        negative = np.where(above, negative, x)
        gap = np.where(above, negative, positive) - x
        width = np.abs(gap)
        toward = np.sign(gap)
        tolerance = _BRACKET_TOLERANCE * np.maximum(1, np.abs(x))
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            ahead = -toward * value / ((value - previous) / last if slope is None else slope)
        if slope is None:
            # Only a closed bracket ends a secant search, so step just past the root.
            ahead = np.where(ahead > 0, np.maximum(ahead, tolerance), np.nan)
        trusted = (ahead > 0) & (ahead < np.minimum(width, 2 * reach))
        trusted &= ahead <= np.abs(before_last) / 2
        step = toward * np.where(trusted, ahead, np.minimum(width / 2, reach))
        step[done | (value == 0)] = 0
        done |= (value == 0) | (width <= 2 * tolerance)
        if slope is not None:
            arrived = (ahead > 0) & (ahead < _NEWTON_TOLERANCE) & ~done
            step[arrived] = (toward * np.minimum(ahead, width))[arrived]
            done |= arrived
        x = x + step
        previous = value
        before_last = last
        last = step
        reach = np.where(trusted, reach, np.minimum(2 * reach, FARTHEST))
        if 2 * np.count_nonzero(done) >= len(done):
            roots[rows[done]] = x[done]
            if done.all():
                return roots
            state = x, positive, negative, reach, previous, last, before_last
            x, positive, negative, reach, previous, last, before_last = (a[~done] for a in state)
            rows = rows[~done]
            done = done[~done]
            evaluate = equations(rows)
    raise ArithmeticError("The root finder did not converge. This is a fault in coarsefit.")


def solve_smooth(
    evaluate: Callable[[Ints, Floats], Floats],
    positive: Floats,
    negative: Floats,
    start: Floats,
    slope: Floats,
    tolerance: float,
) -> Floats:
    """`solve` for smooth equations that are costly to evaluate, and may have no root.

    `evaluate` takes some rows and their points, and `slope` is a rough one for the first step.
    An end is evaluated only if the steps lead to it, and is returned if it has the wrong sign.
    The search stops once a secant step should leave a value within the tolerance of 0.
    """
    given = np.array([negative, positive])
    ends = np.clip(given, -FARTHEST, FARTHEST)
    tried = np.zeros(ends.shape, dtype=np.bool_)
    start = np.clip(start, ends.min(axis=0), ends.max(axis=0))
    roots = np.empty_like(start)
    rows = np.arange(len(start))
    x = start
    reach = np.ones_like(x)
    previous = np.full_like(x, np.nan)
    last = before_last = np.full_like(x, np.inf)
    for _ in range(_MOST_STEPS):
        if not len(rows):
            return roots
        value = evaluate(rows, np.where(np.abs(x) == FARTHEST, np.copysign(np.inf, x), x))
        column = np.arange(len(rows))
        here = (value > 0).astype(np.int64)
        ends[here, column] = x
        tried[here, column] = True
        target = ends[1 - here, column]
        untried = ~tried[1 - here, column]
        width = np.abs(target - x)
        toward = np.sign(target - x)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            secant = np.where(np.isnan(previous), slope[rows], (value - previous) / last)
            ahead = -toward * value / secant
            error = np.abs(value) * np.maximum(np.abs(previous), np.abs(last))
        within = (ahead >= 0) & (ahead < width)
        trusted = within & (ahead < 2 * reach) & (ahead <= np.abs(before_last) / 2)

        # Bisection goes from the end nearer the start, since the other may be at infinity.
        base = np.where(np.abs(target - start[rows]) < np.abs(x - start[rows]), target, x)
        halved = base + np.where(base == x, toward, -toward) * np.minimum(width / 2, reach)
        following = np.where(
            trusted, x + toward * ahead, np.where(untried & ~within, target, halved)
        )
        closed = width <= _BRACKET_TOLERANCE * np.maximum(1, np.abs(x))
        done = closed | (value == 0) | (trusted & ((error < tolerance) | (following == x)))
        found = np.where(closed & untried, given[1 - here, rows], np.where(trusted, following, x))
        roots[rows[done]] = found[done]

        going = ~done
        before_last = last[going]
        last = (following - x)[going]
        previous = value[going]
        reach = np.where(trusted, reach, np.minimum(2 * reach, FARTHEST))[going]
        x = following[going]
        ends = ends[:, going]
        tried = tried[:, going]
        rows = rows[going]
    raise ArithmeticError("The root finder did not converge. This is a fault in coarsefit.")
