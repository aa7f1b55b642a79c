"""How 95% intervals cover in surveys with clusters, and how near the default is to the mean."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import polars as pl
from scipy import special, stats

import coarsefit as cf
from benchmarks.tools import header, row
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.regression.one_rate import fit_rate, rate_limits, rate_of
from coarsefit.jobs.survey import Survey

RUNS, NESTED_RUNS = 500, 300
# The surveys with the lowest coverage are measured more finely.
MORE_RUNS = {
    "Logit-normal around -5.3, sd 1.3": 5000,
    "Logit-normal around -4.5, sds 0.6 and 0.6: 30 villages": 1000,
}
CLUSTERS, EACH, SIZE = 40, 10, 10
CENTRE, EFFECT, SD = -3.5, 0.5, 0.8


def logit_normal(centre, *sds):
    """A population: its mean rate, and a way to draw rates with a shape of (villages, sites)."""
    mean = stats.norm.expect(lambda z: special.expit(centre + np.linalg.norm(sds) * z))

    def draw(generator, shape):
        outer = sds[0] * generator.normal(size=(shape[0], 1))
        return special.expit(
            centre + outer + sum(sd * generator.normal(size=shape) for sd in sds[1:])
        )

    return mean, draw


def two_point(rate, share):
    return rate * share, lambda generator, shape: rate * (generator.random(shape) < share)


def nested_beta(generator, shape):
    village = generator.beta(3, 147, (shape[0], 1))
    return generator.beta(60 * village, 60 * (1 - village), shape)


# A population, the shape of a survey, and the pools of 25 at each site.
ONE_LEVEL = {
    "All 0.01": two_point(0.01, 1),
    "Logit-normal around -4.8, sd 0.8": logit_normal(-4.8, 0.8),
    "Logit-normal around -5.3, sd 1.3": logit_normal(-5.3, 1.3),
    "Beta(1, 99)": (0.01, lambda generator, shape: generator.beta(1, 99, shape)),
    "0.04 at half of the sites, else 0": two_point(0.04, 0.5),
    "0.03 at 30% of the sites, else 0": two_point(0.03, 0.3),
}
TWO_LEVELS = {
    "Logit-normal around -4.5, sds 0.6 and 0.6": logit_normal(-4.5, 0.6, 0.6),
    "Beta within beta, with a mean of 0.02": (0.02, nested_beta),
}
SURVEYS = {name: (population, (40, 1), 10) for name, population in ONE_LEVEL.items()} | {
    f"{name}: {villages} villages": (population, (villages, 6), 6)
    for name, population in TWO_LEVELS.items()
    for villages in (10, 30)
}


def holds(result, truth):
    return result.low is not None and result.low <= truth <= result.high


def surveyed(name, seed):
    """The estimate over the truth, and whether limits with and without clusters hold it."""
    (mean, draw), shape, pools = SURVEYS[name]
    generator = np.random.default_rng(seed)
    positive = generator.binomial(pools, 1 - (1 - draw(generator, shape)) ** 25)
    village, site = np.indices(shape).reshape(2, -1)
    frame = pl.DataFrame({"village": village, "site": site, "y": positive.ravel()})
    options = {"positives": "y", "pools": pools, "size": 25}
    # The steps of `fit --cluster`, without the correlations' own limits, which double the time.
    survey = Survey.of(["village", "site"] if shape[1] > 1 else "village", None, None)
    data, (sample,) = survey.samples(survey.gather(frame, options))
    model = fit_rate(*sample, survey.clustering(data.cells))
    low, high, _ = rate_limits(model, Confidence())
    return rate_of(model) / mean, low <= mean <= high, holds(cf.fit(frame, **options), mean)


def covered(seed):
    """Half of the clusters are treated."""
    generator = np.random.default_rng(seed)
    site = np.repeat(np.arange(CLUSTERS), EACH)
    odds = CENTRE + SD * generator.normal(size=CLUSTERS)[site] + EFFECT * (site % 2)
    result = generator.binomial(SIZE, special.expit(odds)) > 0
    treated = pl.DataFrame({"site": site, "arm": site % 2, "size": SIZE, "result": result})

    def arm(**options):
        return cf.regress(treated, formula="~ arm", **options).terms["arm"]

    return [
        [holds(arm(random="site"), EFFECT), holds(arm(), EFFECT)],
        [holds(arm(cluster="site"), AVERAGED_EFFECT), holds(arm(), AVERAGED_EFFECT)],
    ]


def averaged_log_odds(centre):
    """What a model with no clusters estimates: the rate for the mean share of quiet pools."""
    return special.logit(
        1 - stats.norm.expect(lambda z: special.expit(-centre - SD * z) ** SIZE) ** (1 / SIZE)
    )


AVERAGED_EFFECT = averaged_log_odds(CENTRE + EFFECT) - averaged_log_odds(CENTRE)


def main():
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as workers:
        header("The sites' true rates", "Mean estimate / truth", "Coverage", "Ignoring clusters")
        for name, (_, shape, _) in SURVEYS.items():
            seeds = range(MORE_RUNS.get(name, NESTED_RUNS if shape[1] > 1 else RUNS))
            found = list(workers.map(partial(surveyed, name), seeds, chunksize=20))
            ratio, allowed, ignored = np.mean(found, axis=0)
            row(name, f"{ratio:.2f}", f"{allowed:.1%}", f"{ignored:.1%}")
        shares = np.mean(list(workers.map(covered, range(RUNS), chunksize=20)), axis=0)
    print()
    header("Interval", "For", "Coverage", "Ignoring clusters")
    names = (
        ("`regress --random`", "the effect within a cluster"),
        ("`regress --cluster`", "the effect averaged over clusters"),
    )
    for name, (allowed, ignored) in zip(names, shares, strict=True):
        row(*name, f"{allowed:.1%}", f"{ignored:.1%}")
