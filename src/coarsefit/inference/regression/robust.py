"""Cluster-robust errors, and how many clusters each contrast really rests on.

A cluster-robust error is learnt from how the clusters that bear on a contrast differ. The effect
of a region with two sites rests on those two, however many sites there are elsewhere.
"""

import numpy as np
from scipy.special import fdtrc

from coarsefit.arrays import Floats
from coarsefit.inference.regression.model import Model

_LISTED = 200  # Past the most influential clusters, the rest are taken to share alike.
_FEWEST_CLUSTERS = 1.5


class Sandwich:
    def __init__(self, model: Model) -> None:
        rows, x = model.rows, model.optimum.x
        self.clusters = model.clusters
        pulls = rows.cluster_scores(x) @ model.covariance
        factor = self.clusters / (self.clusters - 1) if self.clusters > 1 else np.nan
        validation = -model.likelihood.validation(x).hessian
        self.covariance: Floats = pulls.T @ pulls * factor
        self.covariance += model.covariance @ validation @ model.covariance

        self._bread = model.inverse(rows.information(x))
        starts = np.append(rows.cluster_starts[0], len(rows.matrix))
        leverage = np.einsum("ij,ij->i", rows.matrix @ self._bread, rows.matrix)
        leverage = np.add.reduceat(leverage * rows.activity(x, np.zeros(1)), starts[:-1])
        parts = (rows.take(slice(*starts[g : g + 2])) for g in np.argsort(-leverage)[:_LISTED])
        self._information = np.array([part.information(x) for part in parts])

    @property
    def inflation(self) -> float:
        """How many times clustering multiplies a variance, on average; at least 1."""
        columns = len(self._bread)
        precision = np.linalg.pinv(self._bread, 1e-12, hermitian=True)
        total = np.sum(self.covariance[:columns, :columns] * precision)
        return float(np.maximum(total / max(np.sum(self._bread * precision), 1), 1))

    def support(self, vectors: Floats) -> Floats:
        """For each contrast, 1 / the sum of the squares of the clusters' shares of its variance.

        NaN where that is too few clusters, or they are too alike, to give an error.
        """
        columns = len(self._bread)
        vectors = vectors[:, :columns]
        pull = vectors @ self._bread
        plain = np.maximum((pull * vectors).sum(axis=1), 1e-300)
        shares = np.array([(pull @ each * pull).sum(axis=1) / plain for each in self._information])
        rest = (1 - shares.sum(axis=0)) ** 2 / max(self.clusters - len(shares), 1)
        effective = np.minimum(1 / ((shares**2).sum(axis=0) + rest), self.clusters)
        own = (vectors @ self.covariance[:columns, :columns] * vectors).sum(axis=1)
        return np.where((effective > _FEWEST_CLUSTERS) & (own > 1e-10 * plain), effective, np.nan)

    def test(self, vectors: Floats, x: Floats, support: float) -> tuple[float, float]:
        """Wald's statistic that some contrasts are all 0, and its p-value from Hotelling's F."""
        values = vectors @ x
        wald = float(values @ np.linalg.pinv(vectors @ self.covariance @ vectors.T) @ values)
        rest = self.clusters - len(vectors)
        ratio = wald * rest / len(vectors) / (self.clusters - 1)
        return wald, float(fdtrc(len(vectors), min(rest, support - 1), ratio))
