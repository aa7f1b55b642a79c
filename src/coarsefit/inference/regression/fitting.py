"""Finding a regression's maximum: its starts, and how fine a random intercept's quadrature is."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.inference.maximum import maximise
from coarsefit.inference.newton import (
    Objective,
    Summit,
    highest,
)
from coarsefit.inference.regression.basis import orthonormalise
from coarsefit.inference.regression.model import Model
from coarsefit.inference.regression.random_intercept import marginal
from coarsefit.inference.regression.separation import find_separation
from coarsefit.inference.regression.study import Study
from coarsefit.model.cells import Cells

_FIRST_SD, _LARGEST_SD = 0.5, 10.0
_QUADRATURE_ERROR = 1e-4
# How far each random start moves the predictor. Few rows can have steep maxima far out.
_REACHES, _REACHES_FOR_FEW, _FEW_ROWS = (3,) * 6, (3, 10, 30) * 8, 300


def fit_model(study: Study, pooled: Cells, random: bool = False) -> Model:
    """Fit a study, whose matrix is overwritten. `pooled` holds the same pools as one group."""
    matrix, basis = orthonormalise(study.matrix)
    study, top = replace(study, matrix=matrix), maximise(pooled)
    level = float(study.link.predictor(top.foothold)[0])
    starts = list(_starts(matrix, level, pooled.probabilities.concave))
    objective = study.objective
    summit, several = highest(objective, starts)
    separation, fixed_loglik = find_separation(study, summit.x), summit.point.value
    if random:
        starts = [np.r_[x, _FIRST_SD] for x in [summit.x, *starts[1:3]]]
        objective, summit, several = _best_marginal(study, starts)
    return Model(
        study,
        basis,
        objective,
        summit,
        separation,
        starts,
        random,
        fixed_loglik,
        several,
        bool(top.at_edge[0]),
    )


def _starts(matrix: Floats, level: float, concave: bool) -> Iterator[Floats]:
    """The best single rate; and where there may be several maxima, others around it."""
    constant = matrix.mean(axis=0)
    yield level * constant
    if not concave:
        yield from ((level + shift) * constant for shift in (-2, 2))
        generator = np.random.default_rng(0)
        for reach in _REACHES_FOR_FEW if len(matrix) <= _FEW_ROWS else _REACHES:
            shift = generator.normal(size=len(constant))
            yield level * constant + reach * shift / max(np.abs(matrix @ shift).max(), 1e-300)


def _best_marginal(study: Study, starts: list[Floats]) -> tuple[Objective, Summit, bool]:
    """Double the nodes until doubling them again leaves the maximum's height as it is."""
    for fineness in (1, 2, 4):
        objective = marginal(study, fineness)
        summit, several = highest(objective, starts)
        error = abs(marginal(study, 2 * fineness).evaluate(summit.x).value - summit.point.value)
        if abs(summit.x[-1]) > _LARGEST_SD:
            break
        if error < _QUADRATURE_ERROR:
            return objective, summit, several
        starts = [summit.x]
    return objective, summit._replace(converged=False), several
