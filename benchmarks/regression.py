"""Regression against statsmodels and lme4, and its growth with the number of members."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import coarsefit as cf
from benchmarks.tools import agree, at_most, faster, has_r, header, row, run_r, timed

GLMER = """
suppressMessages(library(lme4)); d <- read.csv('pools.csv')
took <- system.time(m <- glmer(result ~ x0 + x1 + (1 | site) + offset(log(size)), d,
                               binomial('cloglog'), nAGQ = 25))[['elapsed']]
cat(took, format(c(fixef(m), sqrt(VarCorr(m)$site[1])), digits = 15))
"""


def pools(rows, covariates, sites=1, sd=0.0):
    generator = np.random.default_rng(rows)
    x, size, site = (
        generator.normal(size=(covariates, rows)),
        generator.integers(1, 51, rows),
        np.arange(rows) % sites,
    )
    intensity = np.exp(
        -4.5 + np.linspace(0.4, 0.1, covariates) @ x + sd * generator.normal(size=sites)[site]
    )
    result = (generator.random(rows) > np.exp(-size * intensity)).astype(np.int8)
    return pl.DataFrame(
        {
            "site": site,
            "size": size,
            "result": result,
            **{f"x{i}": column for i, column in enumerate(x)},
        }
    )


def estimates(frame, **options):
    formula = "~ " + " + ".join(name for name in frame.columns if name.startswith("x"))
    return (
        cf.regress(frame, formula=formula, link="cloglog", **options)
        .to_polars()["estimate"]
        .to_numpy()
    )


def peak_memory(work):
    """In GB, of what Python and NumPy allocate."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e9


def main():
    header("Job", "coarsefit", "Against", "Ratio", "Target")
    against_statsmodels()
    against_lme4()
    small, large = (
        timed(partial(estimates, members(rows), pool_id="pool"))[0] for rows in (10_000, 100_000)
    )
    at_most("100,000 members, against our 10,000", large, small, 10)


def against_statsmodels():
    import statsmodels.api as sm

    frame = pools(1_000_000, 10)
    matrix = sm.add_constant(frame.select(pl.col("^x.*$")).to_numpy())
    family, offset = (
        sm.families.Binomial(sm.families.links.CLogLog()),
        np.log(frame["size"].to_numpy()),
    )

    def peer():
        return sm.GLM(frame["result"].to_numpy(), matrix, family, offset=offset).fit().params

    (ours, found), (theirs, expected) = timed(lambda: estimates(frame), 3), timed(peer, 3)
    agree(found, expected, 1e-5)
    faster("1,000,000 pools by 10 covariates, against statsmodels", ours, theirs, 4)
    at_most("Its peak memory", peak_memory(lambda: estimates(frame)), peak_memory(peer), 0.5, "GB")


def against_lme4():
    if not has_r("lme4"):
        row("1,000 sites of 20 pools", "", "lme4 is not installed", "", "")
        return
    frame = pools(20_000, 2, sites=1_000, sd=0.7)
    with tempfile.TemporaryDirectory() as folder:
        frame.write_csv(Path(folder) / "pools.csv")
        took, *expected = run_r(GLMER, folder)
    ours, found = timed(lambda: estimates(frame, random="site"), 3)
    agree(found, expected, 1e-3)
    faster("1,000 sites of 20 pools, against `glmer` with nAGQ=25", ours, took, 10)


def members(rows):
    generator = np.random.default_rng(rows)
    x = generator.normal(size=rows)
    positive = generator.random(rows) > np.exp(-np.exp(-3 + 0.5 * x))
    return pl.DataFrame(
        {
            "pool": np.arange(rows) // 5,
            "x0": x,
            "result": np.repeat(positive.reshape(-1, 5).any(axis=1), 5),
        }
    )
