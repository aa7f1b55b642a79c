"""A small stand-in for a large model's likelihood, good for the profile of one contrast.

On the way to a contrast's limit most rows' predictors hardly move, and the quadratic at the
maximum serves for them. Only the others are evaluated, and the profile then lies in as many
dimensions as they span. If no row moves far, the limits are Wald's.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from coarsefit.arrays import BLOCK, Bools, Floats, blocks, sum_by
from coarsefit.inference.newton import Objective, Optimum, Point
from coarsefit.inference.profile import FINE, Surface
from coarsefit.inference.regression.model import Model

# A row's curvature changes by about as much as its predictor, and a limit by a sixth of that.
SMALL_MOVE, NO_MOVE = 0.05, 1e-6
_COSTLY = 3e6  # Rows times the square of the coefficients.


def reductions(
    model: Model, vectors: Floats, drop: float, small_move: float
) -> Iterator[tuple[Surface, Floats] | None]:
    """For each contrast, a surface and the columns that span it; None where it would not pay."""
    rows, free = model.rows, model.separation.free
    plain = model.likelihood.size == rows.columns and model.separation.simple
    if not plain or rows.matrix.size * rows.columns < _COSTLY:
        yield from [None] * len(vectors)
        return
    covariance = model.observed_covariance
    for block in blocks(np.full(len(vectors), len(rows.matrix)), 32_000_000):
        steps = vectors[block] @ covariance
        variance = np.maximum((steps * vectors[block]).sum(axis=1, keepdims=True), 1e-300)
        exact = _moved(rows.matrix, steps * np.sqrt(2 * drop / variance), small_move)
        exact &= ~model.separation.silent
        if free.size:
            unit = vectors[block] / np.linalg.norm(vectors[block], axis=1, keepdims=True)
            exact |= _moved(rows.matrix, unit @ free @ free.T, NO_MOVE)
        for vector, chosen in zip(vectors[block], exact, strict=True):
            few = 2 * np.count_nonzero(chosen) < len(chosen)
            yield _reduce(model, vector, chosen) if few else None


def _moved(matrix: Floats, steps: Floats, distance: float) -> Bools:
    """For each step of the coefficients, the rows whose predictor moves by more than a distance."""
    moved = np.empty((len(steps), len(matrix)), dtype=np.bool_)
    for start in range(0, len(matrix), BLOCK // 4):
        piece = slice(start, start + BLOCK // 4)
        moved[:, piece] = np.abs(steps @ matrix[piece].T) > distance
    return moved


def _reduce(model: Model, vector: Floats, exact: Bools) -> tuple[Surface, Floats]:
    free, (x, top, _) = model.separation.free, model.optimum
    if exact.any():
        pool = model.rows.pool_of_row
        exact = (sum_by(pool, exact, 0) > 0)[pool]
    rows = model.rows.take(np.flatnonzero(exact))
    pulls = _span(np.r_[rows.matrix, [vector / np.linalg.norm(vector)]].T)
    finite = model.observed_covariance @ pulls
    basis = _span(np.c_[finite / np.abs(finite).max(), free @ (free.T @ pulls)])
    # The reduced parameters are the maximum's own predictors, with a coefficient of 1, and `basis`.
    rows = replace(rows, matrix=rows.matrix @ np.c_[x, basis])

    def own(y: Floats) -> Point:
        if not len(rows.matrix):
            return Point(0.0, 0 * y, np.zeros((len(y), len(y))))
        value, gradient, hessian = rows.evaluate(np.concatenate([[1.0], y]))
        return Point(value, gradient[1:], hessian[1:, 1:])

    origin = np.zeros(basis.shape[1])
    at_top = own(origin)
    rest = basis.T @ top.hessian @ basis - at_top.hessian

    def evaluate(y: Floats) -> Point:
        value, gradient, hessian = own(y)
        value += top.value - at_top.value + float((rest @ y / 2 - at_top.gradient) @ y)
        return Point(value, gradient + rest @ y - at_top.gradient, hessian + rest)

    def reach(step: Floats) -> float:
        return float(np.abs(rows.matrix[:, 1:] @ step).max(initial=np.abs(step).max()))

    optimum = Optimum(origin, evaluate(origin), True)
    return Surface(Objective(evaluate, reach), optimum, None, 30 * FINE), basis


def _span(columns: Floats) -> Floats:
    axes, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(axes[:, sizes > 1e-8 * sizes[0]])
