"""Each cluster's predictor is shifted by sd * z, and z is integrated out.

The quadrature is Gauss-Hermite, centred and scaled on each cluster's own peak. The gradient is the
posterior mean of the score given z, and the Hessian its mean Hessian plus its variance.
"""

from functools import lru_cache

import numpy as np
from scipy.special import roots_hermitenorm

from coarsefit.arrays import BLOCK, Floats, Ints, run_starts
from coarsefit.inference.newton import Objective, Point
from coarsefit.inference.regression.study import Study
from coarsefit.inference.roots import Evaluate, solve

_FEWEST_NODES, _MOST_NODES = 25, 200
NOISE = 1e-5


def marginal(study: Study, fineness: int = 1) -> Objective:
    """The log-likelihood of the coefficients followed by the sd, whose sign is of no account."""
    pieces = study.pieces(BLOCK // 8)

    def evaluate(x: Floats) -> Point:
        # A wide spread makes a cluster's likelihood a steep step, which needs closer nodes.
        nodes = fineness * int(np.clip(15 + 10 * x[-1] ** 2, _FEWEST_NODES, _MOST_NODES))
        points = [_integrate(piece, x[:-1], x[-1], nodes) for piece in pieces]
        return Point(*map(sum, zip(*points, strict=True)))  # type: ignore[arg-type]

    return Objective(
        evaluate, lambda step: study.objective.reach(step[:-1]) + 4 * abs(step[-1]), NOISE
    )


@lru_cache(maxsize=64)
def _rule(nodes: int) -> tuple[Floats, Floats]:
    """Nodes, and log-weights for an integrand that carries its own normal density."""
    x, weight = roots_hermitenorm(nodes)
    x, weight = x[weight > 1e-60], weight[weight > 1e-60]
    return x[:, None], (np.log(weight) + x**2 / 2 - np.log(2 * np.pi) / 2)[:, None]


def _integrate(study: Study, coefficients: Floats, sd: float, nodes: int) -> Point:
    assert study.cluster is not None
    cluster, starts, pools = (
        np.cumsum(run_starts(study.cluster)) - 1,
        study.cluster_starts,
        study.outcomes.starts,
    )
    pool_starts = np.searchsorted(pools, starts)
    predictor = study.matrix @ coefficients

    def bend(z: Floats) -> tuple[Floats, Floats]:
        """The slope and curvature in z of each cluster's log-integrand."""
        terms = study.terms(predictor + sd * z[cluster])
        curvature = np.add.reduceat(terms.curvature, starts)
        if terms.tie is not None:
            curvature += np.add.reduceat(
                terms.bond * np.add.reduceat(terms.tie, pools) ** 2, pool_starts
            )
        return sd * np.add.reduceat(terms.slope, starts) - z, sd**2 * curvature - 1

    def restrict(rows: Ints) -> Evaluate:
        def evaluate(z: Floats) -> tuple[Floats, Floats]:
            every = np.zeros(len(starts))
            every[rows] = z
            slope, curvature = bend(every)
            return slope[rows], curvature[rows]

        return evaluate

    far = np.full(len(starts), 100.0)
    peak = solve(restrict, -far, far)
    width = np.maximum(-bend(peak)[1], 1.0) ** -0.5
    x, log_weight = _rule(nodes)
    z = peak + width * x
    terms = study.terms(predictor + sd * z[:, cluster])
    logs = np.add.reduceat(terms.value, pool_starts, -1) + log_weight + np.log(width) - z**2 / 2
    top = logs.max(axis=0)
    weight = np.exp(logs - top)
    total = weight.sum(axis=0)
    weight /= total

    def with_sd(values: Floats, runs: Ints) -> Floats:
        """The sums of `Study.sums`, with z as one more column."""
        last = np.add.reduceat(values, runs, -1) * z[:, cluster[runs]]
        return np.concatenate([study.sums(values, runs), last[..., None]], axis=-1)

    def square(vectors: Floats, weights: Floats) -> Floats:
        flat = vectors.reshape(-1, vectors.shape[-1])
        return (flat.T * weights.ravel()) @ flat

    scores = with_sd(terms.slope, starts)
    means = np.einsum("nc,nck->ck", weight, scores)
    hessian = square(scores - means, weight)
    curvature = terms.curvature * weight[:, cluster]
    mixed = curvature * z[:, cluster]
    hessian[:-1, :-1] += study.weighted_square(curvature.sum(axis=0))
    hessian[-1, :-1] = hessian[:-1, -1] = hessian[-1, :-1] + mixed.sum(axis=0) @ study.matrix
    hessian[-1, -1] += (mixed * z[:, cluster]).sum()
    if terms.tie is not None:
        hessian += square(with_sd(terms.tie, pools), terms.bond * weight[:, cluster[pools]])
    return Point(float((top + np.log(total)).sum()), means.sum(axis=0), hessian)
