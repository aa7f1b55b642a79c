"""The coverage and the bias of the vector index, in seasons with overdispersed catches."""

from itertools import product

import numpy as np
import polars as pl

import coarsefit as cf
from benchmarks.tools import header, row

WEEKS = 2000
POOL_SIZE = 50
TRAPS = (5, 10, 20, 40)
# Each species' mean catch and rate, the negative binomial's k, and whether a trap that is good
# for one species is good for the other.
DESIGNS = {
    "Means 75 and 75, rate 0.02, k = 1": ((75, 75), (0.02, 0.02), 1, False),
    "The same, with the species varying together": ((75, 75), (0.02, 0.02), 1, True),
    "Means 15 and 300, rates 0.01 and 0.003, k = 1": ((15, 300), (0.01, 0.003), 1, False),
    "Means 20 and 20, rate 0.002, k = 0.5": ((20, 20), (0.002, 0.002), 0.5, False),
    "Means 200 and 200, rate 0.01, k = 0.5": ((200, 200), (0.01, 0.01), 0.5, False),
    "Means 20 and 600, rate 0.01, k = 0.3": ((20, 600), (0.01, 0.01), 0.3, False),
}


def season(traps, means, rates, k, together, weeks=WEEKS):
    """Each catch is split into pools. An empty trap has a row of size 0."""
    generator = np.random.default_rng(traps)
    quality = generator.gamma(k, 1 / k, (weeks, traps, 1 if together else 2))
    caught = generator.poisson(quality * means).ravel()
    pools = np.maximum(-(-caught // POOL_SIZE), 1)
    catch = np.repeat(np.arange(len(caught)), pools)
    earlier = np.arange(len(catch)) - (np.cumsum(pools) - pools)[catch]
    size = np.minimum(caught[catch] - POOL_SIZE * earlier, POOL_SIZE)
    week, trap, species = np.unravel_index(catch, (weeks, traps, 2))
    positive = generator.binomial(size, np.array(rates)[species]) > 0
    columns = {"week": week, "trap": trap, "species": species, "size": size, "result": positive}
    return pl.DataFrame(columns).with_columns(pl.when(pl.col("size") > 0).then("result"))


def performance(pools, truth, **options):
    """The share of weeks whose interval holds the truth, and the mean estimate over the truth."""
    found = cf.vector_index(
        pools, species="species", by="week", nights=1, trap="trap", **options
    ).to_polars()
    covered = ((found["low"] <= truth) & (truth <= found["high"])).fill_null(False)
    return covered.mean(), found["vector_index"].mean() / truth


def main():
    header("Design", "Traps", "Coverage", "With `--fixed-catch`", "Mean over the truth")
    for (name, (means, rates, k, together)), traps in product(DESIGNS.items(), TRAPS):
        pools = season(traps, means, rates, k, together)
        truth = float(np.dot(means, rates))
        coverage, mean = performance(pools, truth)
        fixed, _ = performance(pools, truth, fixed_catch=True)
        row(name, traps, f"{coverage:.1%}", f"{fixed:.1%}", f"{mean:.3f}")
