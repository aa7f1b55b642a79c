"""Regression and nested fits against their peers, their growth, and some awkward runs."""

import subprocess
import sys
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
GLMMTMB = """
suppressMessages(library(glmmTMB)); d <- read.csv('pools.csv')
took <- system.time({
  m <- glmmTMB(result ~ 1 + (1 | village / site) + offset(log(size)), d, binomial('cloglog'))
  limits <- confint(m, method = 'uniroot')
})[['elapsed']]
cat(took, fixef(m)$cond, rev(sapply(VarCorr(m)$cond, attr, 'stddev')))
"""
# A rule whose likelihood has several maxima.
WAVY = "[reports]\na=[0.0,0.2,0.08,0.1]\nb=[0.09,0.49,0.2,0.79]\nc=[0.91,0.31,0.72,0.11]\n"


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
    against_glmmtmb()
    awkward_runs()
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


def villages(count):
    """Each has 10 sites of 6 pools."""
    generator = np.random.default_rng(count)
    site = np.repeat(np.arange(count * 10), 6)
    shift = 0.5 * generator.normal(size=count)[site // 10]
    shift += 0.9 * generator.normal(size=count * 10)[site]
    size = generator.integers(10, 26, len(site))
    result = (generator.random(len(site)) > np.exp(-size * np.exp(-4.3 + shift))).astype(np.int8)
    return pl.DataFrame({"village": site // 10, "site": site % 10, "size": size, "result": result})


def against_glmmtmb():
    frame = villages(100)
    nested = partial(cf.fit, cluster=["village", "site"])
    default, _ = timed(lambda: nested(frame), 3)
    larger = villages(1_000)
    large, _ = timed(lambda: nested(larger), 3)
    at_most("1,000 villages of 10 sites, against our 100", large, default, 12)
    if not has_r("glmmTMB"):
        row("100 villages of 10 sites", "", "glmmTMB is not installed", "", "")
        return
    with tempfile.TemporaryDirectory() as folder:
        frame.write_csv(Path(folder) / "pools.csv")
        took, _, *sds = run_r(GLMMTMB, folder)
    same, found = timed(lambda: nested(frame, form="cloglognorm"), 3)
    agree([level.sd for level in found.levels], sds, 0.1)  # The peer uses Laplace's approximation.
    faster("100 villages of 10 sites with limits, against glmmTMB", same, took, 2)
    faster("The same in the default form", default, took, 2)


def sites(count, each=12):
    """With rates so unequal that some sites have no positive pool."""
    generator = np.random.default_rng(count)
    site = np.repeat(np.arange(count), each)
    size = generator.integers(1, 51, len(site))
    intensity = np.exp(-4 + 0.8 * generator.normal(size=count))[site]
    result = (generator.random(len(site)) > np.exp(-size * intensity)).astype(np.int8)
    x = generator.normal(size=len(site))
    return pl.DataFrame({"g": [f"s{i}" for i in site], "x": x, "size": size, "result": result})


def awkward_runs():
    """Whole commands, against one that has next to nothing to do."""
    few = pl.DataFrame(
        {"g": list("AAABBBBBAB"), "size": [7, 27, 52] * 3 + [7], "report": list("baacbcbbcb")}
    )
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "wavy.toml").write_text(WAVY)

        def seconds(frame, options):
            frame.write_csv(Path(folder) / "pools.csv")
            command = [sys.executable, "-m", "coarsefit", options[0], "pools.csv", *options[1:]]
            run = partial(subprocess.run, command, cwd=folder, capture_output=True, check=True)
            return timed(run, 3)[0]

        start_up = seconds(sites(1), ["fit"])
        for name, frame, options in (
            (
                "12 pools in 6 sites",
                sites(6, 2),
                "~x --random g --sensitivity 0.95 --specificity 0.9",
            ),
            ("10 pools", few, "~g --rule wavy.toml"),
            ("450 sites", sites(450), "~g"),
            ("200 sites", sites(200), "~g --sensitivity 0.95 --specificity 0.98"),
        ):
            took = seconds(frame, ["regress", "--formula", *options.split()])
            at_most(
                f"`regress --formula {options}` on {name}, against start-up", took, start_up, 10
            )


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
