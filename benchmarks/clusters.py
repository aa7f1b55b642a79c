"""The coverage of 95% intervals on 40 clusters of 10 pools, allowing for them and ignoring them."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import polars as pl
from scipy import special, stats

import coarsefit as cf
from benchmarks.tools import header, row

RUNS, CLUSTERS, EACH, SIZE = 1000, 40, 10, 10
CENTRE, EFFECT, SD = -3.5, 0.5, 0.8


def covered(seed):
    """Half of the clusters are treated. For the population rate, a copy has none treated."""
    generator = np.random.default_rng(seed)
    site = np.repeat(np.arange(CLUSTERS), EACH)
    odds = CENTRE + SD * generator.normal(size=CLUSTERS)[site]
    plain, treated = (
        pl.DataFrame(
            {
                "site": site,
                "arm": site % 2,
                "size": SIZE,
                "result": generator.binomial(SIZE, special.expit(odds + effect * (site % 2))) > 0,
            }
        )
        for effect in (0, EFFECT)
    )

    def holds(result, truth):
        return result.low is not None and result.low <= truth <= result.high

    def arm(**options):
        return cf.regress(treated, formula="~ arm", **options).terms["arm"]

    return [
        [holds(cf.fit(plain, cluster="site"), MEAN), holds(cf.fit(plain), MEAN)],
        [holds(arm(random="site"), EFFECT), holds(arm(), EFFECT)],
        [holds(arm(cluster="site"), AVERAGED_EFFECT), holds(arm(), AVERAGED_EFFECT)],
    ]


def averaged_log_odds(centre):
    """What a model with no clusters estimates: the rate for the mean share of quiet pools."""
    return special.logit(
        1 - stats.norm.expect(lambda z: special.expit(-centre - SD * z) ** SIZE) ** (1 / SIZE)
    )


MEAN = stats.norm.expect(lambda z: special.expit(CENTRE + SD * z))
AVERAGED_EFFECT = averaged_log_odds(CENTRE + EFFECT) - averaged_log_odds(CENTRE)


def main():
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as workers:
        shares = np.mean(list(workers.map(covered, range(RUNS), chunksize=20)), axis=0)
    header("Interval", "For", "Coverage", "Ignoring clusters")
    names = (
        ("`fit --cluster`", "the population's mean rate"),
        ("`regress --random`", "the effect within a cluster"),
        ("`regress --cluster`", "the effect averaged over clusters"),
    )
    for name, (allowed, ignored) in zip(names, shares, strict=True):
        row(*name, f"{allowed:.1%}", f"{ignored:.1%}")
