"""A test's accuracies as parameters, with the binomial likelihood of their validation counts.

Each accuracy is the squared sine of an angle, so that 100 right out of 100 is an ordinary maximum.
"""

from dataclasses import dataclass

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.inference.newton import Point
from coarsefit.inference.regression.outcomes import Accuracy
from coarsefit.inference.stencil import STEP, Stencil
from coarsefit.model.cells import Cells
from coarsefit.model.members import validations_of
from coarsefit.model.rules import Validation


@dataclass(frozen=True)
class AccuracyBlock:
    counts: tuple[Validation, ...] = ()
    names: tuple[tuple[str, ...], ...] = ()  # The options that each parameter stands for.
    step: float = STEP

    @classmethod
    def of(cls, cells: Cells) -> "AccuracyBlock":
        """A retest with the same counts as the pool's test is that test, validated once."""
        studies: dict[tuple[str, Validation], list[str]] = {}
        for name, counts in validations_of(cells.rule).items():
            studies.setdefault((name.removeprefix("retest_"), counts), []).append(name)
        tests = cells.pools.sum() + sum(counts.tested for _, counts in studies)
        return cls(
            tuple(counts for _, counts in studies),
            tuple(map(tuple, studies.values())),
            min(STEP / 4, 0.01 / np.sqrt(tests)),
        )

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def start(self) -> Floats:
        return np.arcsin(np.sqrt([(right + 0.3) / (tested + 0.6) for right, tested in self.counts]))

    @property
    def best_loglik(self) -> float:
        shares = [right / tested for right, tested in self.counts]
        return self.evaluate(np.arcsin(np.sqrt(shares))).value

    def stencil(self, angles: Floats) -> Stencil:
        return Stencil(angles, np.full(len(self), self.step))

    def values(self, angles: Floats) -> Accuracy:
        """Parameters are the first axis."""
        pairs = zip(self.names, np.sin(angles) ** 2, strict=True)
        return {name: value for names, value in pairs for name in names}

    def evaluate(self, angles: Floats) -> Point:
        """The log-likelihood of the validation studies, each as an ordered sequence."""
        right, tested = np.reshape(self.counts, (-1, 2)).T.astype(np.float64)
        wrong = tested - right
        sine = np.where(right > 0, np.sin(angles), 1.0)
        cosine = np.where(wrong > 0, np.cos(angles), 1.0)
        value = right @ np.log(sine**2) + wrong @ np.log(cosine**2)
        slope = 2 * (right * np.cos(angles) / sine - wrong * np.sin(angles) / cosine)
        return Point(float(value), slope, np.diag(-2 * (right / sine**2 + wrong / cosine**2)))
