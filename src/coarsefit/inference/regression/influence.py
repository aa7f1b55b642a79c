"""How many clusters a contrast really rests on.

A cluster-robust error is learnt from how the clusters that bear on a contrast differ. The effect
of a region with two sites rests on those two, however many sites there are elsewhere.
"""

from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.inference.regression.study import Study

_LISTED = 200  # Past the most influential clusters, the rest are taken to share alike.


class Influence(NamedTuple):
    bread: Floats  # The covariance if pools were independent.
    information: Floats  # (listed clusters, coefficients, coefficients)
    clusters: int

    @classmethod
    def of(cls, study: Study, coefficients: Floats, bread: Floats) -> "Influence":
        starts = np.append(study.cluster_starts, len(study.matrix))
        leverage = np.einsum("ij,ij->i", study.matrix @ bread, study.matrix)
        leverage = np.add.reduceat(leverage * study.activity(coefficients), starts[:-1])
        listed = np.argsort(-leverage)[:_LISTED]
        parts = (study.part(slice(starts[g], starts[g + 1])) for g in listed)
        return cls(bread, np.array([p.information(coefficients) for p in parts]), len(leverage))

    def effective_clusters(self, vectors: Floats) -> Floats:
        """For each contrast, 1 / sum of the squares of the clusters' shares of its variance."""
        pull = vectors @ self.bread
        total = np.maximum((pull * vectors).sum(axis=1), 1e-300)
        shares = np.array([(pull @ each * pull).sum(axis=1) / total for each in self.information])
        rest = (1 - shares.sum(axis=0)) ** 2 / max(self.clusters - len(shares), 1)
        return np.asarray(np.minimum(1 / ((shares**2).sum(axis=0) + rest), self.clusters))
