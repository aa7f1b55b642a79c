"""Fits against R's packages, and the whole command against the libraries that it stands on."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import coarsefit as cf
from benchmarks.tools import agree, at_most, faster, has_r, header, row, run_r, timed

ELDA = """
library(statmod); d <- read.csv('pools.csv'); parts <- split(d, d$group)
took <- system.time(r <- sapply(parts, function(g) elda(g$result, g$size)$CI))[['elapsed']]
cat(took, format(r, digits = 15))
"""
POOLEDINFRATE = """
library(PooledInfRate); d <- read.csv('pools.csv')
took <- system.time(r <- pIR(result ~ size | group, data = d, pt.method = 'mle', ci.method = 'lrt'))
r <- as.data.frame(unclass(r)[1:4])
cat(took[['elapsed']], format(r$P[order(as.numeric(r[[1]]))], digits = 15))
"""
GROUP_BY = """
import sys, polars as pl
tally = pl.scan_csv(sys.argv[1], infer_schema=False).group_by('group', 'size', 'result').len()
print(tally.collect(engine='streaming')['len'].sum())
"""
TWO_PEAKS = "[reports]\na = [0.46, 0.62, 0.13, 0.11]\nb = [0.54, 0.38, 0.87, 0.89]\n"


def pools(groups, each=30, sensitivity=1.0, specificity=1.0):
    generator = np.random.default_rng(groups)
    group = np.repeat(np.arange(groups), each)
    size = generator.integers(1, 51, groups * each)
    some = 1 - (1 - generator.uniform(0.001, 0.03, groups)[group]) ** size
    result = generator.random(len(size)) < sensitivity * some + (1 - specificity) * (1 - some)
    return pl.DataFrame({"group": group, "size": size, "result": result.astype(np.int8)})


def fit(frame, repeats=5, **options):
    return timed(lambda: cf.fit(frame, by="group", **options).to_polars(), repeats)


def main():
    header("Job", "coarsefit", "Against", "Ratio", "Target")
    with tempfile.TemporaryDirectory() as name:
        against_r(Path(name))
        perfect = fit(pools(10_000), repeats=2)[0]
        many = fit(pools(100_000), repeats=1)[0]
        at_most("100,000 groups, against our 10,000", many, perfect, 12)
        errors = {"sensitivity": 0.95, "specificity": 0.99}
        with_errors = fit(pools(10_000, **errors), repeats=2, **errors)[0]
        at_most("10,000 groups with test errors, against none", with_errors, perfect, 5)
        one = cf.read(pools(1, 1000))
        at_most(
            "An exact interval on 1,000 pools of 50 sizes",
            timed(lambda: cf.fit(one, interval="exact"))[0],
            1,
            1,
        )
        whole_commands(Path(name))


def against_r(folder):
    if has_r("statmod"):
        frame = pools(10_000)
        frame.write_csv(folder / "pools.csv")
        took, *limits = run_r(ELDA, folder)
        for name, interval, target in (("the default", None, 2), ("`--interval lr`", "lr", 30)):
            ours, fits = fit(frame, interval=interval)
            # elda's dose is an amount, whose rate is -log(1 - rate), and it answers "one in N".
            agree(-np.log1p(-fits["rate"].to_numpy()), 1 / np.array(limits[1::3]), 1e-4)
            faster(f"10,000 groups, {name}, against a loop over `elda`", ours, took, target)
    else:
        row("10,000 groups", "", "statmod is not installed", "", "")
    if has_r("PooledInfRate"):
        frame = pools(1_000)
        frame.write_csv(folder / "pools.csv")
        took, *rates = run_r(POOLEDINFRATE, folder)
        ours, fits = fit(frame, interval="lr-plain")
        agree(fits["rate"], rates, 1e-4)
        faster(
            "1,000 groups, `--interval lr-plain`, against PooledInfRate's `lrt`", ours, took, 150
        )
    else:
        row("1,000 groups", "", "PooledInfRate is not installed", "", "")


def whole_commands(folder):
    frame = pools(1_000, 20_000).sample(fraction=1, shuffle=True, seed=0)
    frame.write_csv(folder / "large.csv")
    pools(1, 8).write_csv(folder / "small.csv")
    command = [sys.executable, "-m", "coarsefit", "fit"]
    large = [*command, folder / "large.csv", "--by", "group", "--format", "json"]
    ours, theirs = race(large, [sys.executable, "-c", GROUP_BY, folder / "large.csv"], 5)
    output, memory = private_memory(large)
    rates = [result["rate"] for result in json.loads(output)["results"]]
    agree(rates, fit(frame, repeats=1)[1]["rate"], 1e-12)
    at_most("The command on 20 million rows, against polars' group-by alone", ours, theirs, 1.3)
    at_most("Its memory beyond the mapped file, against 750 MB", memory, 0.75, 1, "GB")
    ours, theirs = race(
        [*command, folder / "small.csv"],
        [sys.executable, "-c", "import numpy, scipy.special, polars"],
        15,
    )
    at_most("The command on eight pools, against importing its libraries", ours, theirs, 1.5)
    (folder / "rule.toml").write_text(TWO_PEAKS)
    table = [*command, "--tally", "a=1,b=9", "--size", "7", "--rule", folder / "rule.toml"]
    start_up = [*command, folder / "small.csv"]
    at_most("A table rule with two peaks, against eight pools", *race(table, start_up, 3), 10)


# Bytecode is cached, as it is for any installed package.
TWO_THREADS = os.environ | {"POLARS_MAX_THREADS": "2", "PYTHONDONTWRITEBYTECODE": ""}


def race(first, second, repeats):
    """The shortest time of each command, run in turns."""

    def once(line):
        return timed(
            lambda: subprocess.run(line, env=TWO_THREADS, capture_output=True, check=True), 1
        )[0]

    return np.min([(once(first), once(second)) for _ in range(repeats)], axis=0)


def private_memory(line):
    """A command's output, and its peak of memory that no file backs, in GB. Linux only."""
    peak = 0
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            line, env=TWO_THREADS, stdout=output, stderr=subprocess.DEVNULL
        ) as process,
    ):
        while process.poll() is None:
            status = (
                Path(f"/proc/{process.pid}/status").read_text().partition("RssAnon:")[2].split()
            )
            peak = max(peak, int(status[0]) if status else 0)
            time.sleep(0.002)
        output.seek(0)
        return output.read(), peak * 1024 / 1e9
