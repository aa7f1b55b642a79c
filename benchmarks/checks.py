"""How often each check rejects at 5%: when the model is true, and when it is false."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import polars as pl

import coarsefit as cf
from benchmarks.tools import header, row

RUNS, RUNS_WHEN_FALSE = 2000, 300
TIMES, SITES = 6, 4
TESTS = ("fit", "dependence", "drift", "clusters")
# The rule, the sizes, the number of pools and the rate.
DESIGNS = {
    "12 alarms of 3 sizes": ("alarm", [5, 20, 50], 12, 0.03),
    "48 alarms of 3 sizes": ("alarm", [5, 20, 50], 48, 0.03),
    "1,200 alarms of 3 sizes": ("alarm", [5, 20, 50], 1200, 0.03),
    "12 counts of 2": ("count", [2], 12, 0.4),
    "240 counts of 10": ("count", [10], 240, 0.1),
    "24 bins of 10": ("bins:0,1-2,3+", [10], 24, 0.15),
    "1,200 bins of 10": ("bins:0,1-2,3+", [10], 1200, 0.15),
}


def rejections(name, fault):
    """A fault varies the log-odds between pools (sd 1.5), over time (by 1.5) or sites (sd 0.7)."""
    rule, sizes, pools, rate = DESIGNS[name]
    runs, generator = RUNS_WHEN_FALSE if fault else RUNS, np.random.default_rng(pools)
    run, pool = np.divmod(np.arange(runs * pools), pools)
    size, time, site = np.take(sizes, pool % len(sizes)), pool * TIMES // pools, pool % SITES
    shift = {
        None: 0 * pool,
        "dependence": 1.5 * generator.normal(size=len(pool)),
        "drift": 1.5 * (time / (TIMES - 1) - 0.5),
        "clusters": 0.7 * generator.normal(size=(runs, SITES))[run, site],
    }[fault]
    count = generator.binomial(size, 1 / (1 + (1 / rate - 1) * np.exp(-shift)))
    report = {"alarm": count > 0, "count": count}.get(
        rule, np.select([count == 0, count < 3], ["0", "1-2"], "3+")
    )
    frame = pl.DataFrame({"run": run, "size": size, "time": time, "site": site, "report": report})
    # Each run has its own seed, so that the bootstrap's own error averages out.
    checks = [
        cf.check(part, rule=rule, time="time", cluster="site", seed=seed)
        for seed, part in enumerate(frame.partition_by("run"))
    ]
    return {test: np.mean([check[test].flagged for check in checks]) for test in TESTS}


def main():
    header("Design", *(f"`{test}`" for test in TESTS))
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as workers:
        jobs = {
            (name, fault): workers.submit(rejections, name, fault)
            for name in DESIGNS
            for fault in (None, *TESTS[1:])
        }
        for name in DESIGNS:
            faults = {test: "dependence" if test == "fit" else test for test in TESTS}
            row(
                name,
                *(
                    f"{jobs[name, None].result()[t]:.1%} / {jobs[name, faults[t]].result()[t]:.0%}"
                    for t in TESTS
                ),
            )
