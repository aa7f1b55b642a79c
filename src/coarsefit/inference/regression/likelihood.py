"""The one likelihood for several parameters: coefficients, accuracies and spreads in one vector."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.inference.newton import Objective, Point
from coarsefit.inference.regression.marginal import NOISE, Marginal
from coarsefit.inference.regression.rows import ModelRows
from coarsefit.inference.regression.spread import SpreadBlock
from coarsefit.inference.stencil import differentiate


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Without a spread, pools are independent whatever clusters the rows have."""

    rows: ModelRows
    spread: SpreadBlock | None = None
    marginal: Marginal | None = None

    @property
    def coefficients(self) -> slice:
        return slice(0, self.rows.columns)

    @property
    def accuracies(self) -> slice:
        return slice(self.rows.columns, self.rows.parameters)

    @property
    def spreads(self) -> slice:
        return slice(self.rows.parameters, self.size)

    @cached_property
    def size(self) -> int:
        return self.rows.parameters + len(self.spread or ())

    @property
    def objective(self) -> Objective:
        noise = NOISE if self.marginal else 1e-9 if self.rows.accuracy else 0.0
        return Objective(self.evaluate, self.reach, noise)

    def evaluate(self, x: Floats) -> Point:
        point = self.evaluate_pools(x)
        return Point.total([point, self.validation(x)]) if self.rows.accuracy else point

    def validation(self, x: Floats) -> Point:
        own = self.rows.accuracy.evaluate(x[self.accuracies])
        return own.placed(range(self.size)[self.accuracies], self.size)

    def evaluate_pools(self, x: Floats) -> Point:
        """Without the validation counts."""
        if self.spread is None or self.marginal is None:
            return self.rows.evaluate(x)
        # The chain rule, from the marginal's centre and dispersions to the parameters.
        known = self.rows.parameters
        inputs = [0, *range(known, self.size)]
        outputs = [0, *range(known, known + self.spread.levels)]
        natural, first, second = differentiate(self.spread.natural, x[inputs])
        if not self.spread.about_mean:  # The coefficient passes through, whatever its size.
            natural[0], first[0, 0], second[..., 0] = x[0], 1, 0
        value, gradient, hessian = self.marginal.integrate(
            np.concatenate([natural[:1], x[1:known], natural[1:]])
        ).point
        jacobian = np.eye(self.size, len(gradient))
        jacobian[np.ix_(inputs, outputs)] = first
        hessian = jacobian @ hessian @ jacobian.T
        hessian[np.ix_(inputs, inputs)] += second @ gradient[outputs]
        return Point(value, jacobian @ gradient, hessian)

    def sandwich_ratio(self, x: Floats) -> float:
        """The mean's variance as the outermost clusters' scores show it, over the model's.

        It is for a model of one rate, and takes the test's accuracy as known.
        """
        assert self.spread is not None
        assert self.marginal is not None
        natural = self.spread.natural(np.r_[x[0], x[self.spreads]][None])[0]
        point, scores = self.marginal.integrate(np.r_[natural[0], x[self.accuracies], natural[1:]])
        own = np.delete(np.arange(self.size), self.accuracies)
        pull = np.linalg.pinv(-point.hessian[np.ix_(own, own)], 1e-8, hermitian=True)[0]
        return float(((scores[:, own] @ pull) ** 2).sum() / pull[0]) if pull[0] > 0 else 1.0

    def reach(self, step: Floats) -> float:
        reach = np.abs(self.rows.matrix @ step[self.coefficients]).max()
        if self.size > self.rows.columns:
            reach += 10 * np.abs(step[self.accuracies]).sum() + 4 * np.abs(step[self.spreads]).sum()
        return float(reach)

    def padded(self, vectors: Floats) -> Floats:
        """Contrasts of the coefficients, in rows, as contrasts of all the parameters."""
        return np.column_stack([vectors, np.zeros((len(vectors), self.size - vectors.shape[1]))])

    def with_spreads(self, x: Floats, spreads: Floats | float) -> Floats:
        assert self.spread is not None
        angles = self.spread.angles(np.broadcast_to(spreads, len(self.spread)))
        return np.concatenate([x[: self.rows.parameters], angles])

    def spreads_at(self, x: Floats) -> Floats:
        assert self.spread is not None
        return np.abs(self.spread.spreads(x[self.spreads]))
