"""The coverage and width of every interval, over every outcome of eight alarm designs."""

from itertools import product

import numpy as np
import polars as pl
from scipy import optimize, stats

import coarsefit as cf
from benchmarks.tools import header, row

DESIGNS = (
    "8x2",
    "20x50",
    "10x5+10x25+10x50",
    "3x50",
    "100x25",
    "5x1+5x10+5x50",
    "8x5+8x20",
    "3x1+3x10+3x100+3x1000",
)
INTERVALS = (
    "exact",
    "blaker",
    "lr",
    "lr-plain",
    "score",
    "skew-score",
    "wald",
    "log-wald",
    "jarvis",
    "cloglog-wald",
)
RATES = 2000


def measure(design, interval):
    """The worst and the mean coverage, and the mean width.

    Rates run up to where all pools are positive 5% of the time. Widths leave that outcome out.
    """
    pools, sizes = np.array([part.split("x") for part in design.split("+")], dtype=int).T
    outcomes = np.array(list(product(*(range(n + 1) for n in pools))))
    columns = {
        "outcome": np.arange(len(outcomes))[:, None],
        "size": sizes,
        "n": pools,
        "y": outcomes,
    }
    frame = pl.DataFrame(
        {name: np.broadcast_to(values, outcomes.shape).ravel() for name, values in columns.items()}
    )
    fits = cf.fit(frame, positives="y", pools="n", by="outcome", interval=interval).to_polars()
    low, high = fits["low"].to_numpy(), fits["high"].to_numpy()
    top = optimize.brentq(lambda p: np.prod((1 - (1 - p) ** sizes) ** pools) - 0.05, 1e-9, 1)

    def probabilities(rates):
        each = [
            stats.binom.pmf(np.arange(n + 1), n, 1 - (1 - rates[:, None]) ** s)[:, y]
            for n, s, y in zip(pools, sizes, outcomes.T, strict=True)
        ]
        return np.prod(each, axis=0)

    def coverage(rates):
        return (probabilities(rates) * ((low <= rates[:, None]) & (rates[:, None] <= high))).sum(
            axis=1
        )

    even = (np.arange(RATES) + 0.5) / RATES * top
    outside = np.r_[low * (1 - 1e-9), high * (1 + 1e-9)]  # Coverage is lowest just past a limit.
    weight = probabilities(even)[:, :-1]
    width = (weight @ np.nan_to_num(high - low)[:-1] / weight.sum(axis=1)).mean()
    return (
        coverage(np.r_[even, outside[(outside > 0) & (outside < top)]]).min(),
        coverage(even).mean(),
        width,
    )


def main():
    found = {
        interval: np.array([measure(design, interval) for design in DESIGNS])
        for interval in INTERVALS
    }
    header("95% interval", "Worst coverage", "Mean coverage", "Width against `exact`")
    for interval, each in found.items():
        row(
            f"`{interval}`",
            f"{each[:, 0].min():.3f}",
            f"{each[:, 1].mean():.3f}",
            f"{(each[:, 2] / found['exact'][:, 2]).mean():.2f}",
        )
    print()
    header(
        "Pools x size",
        "`exact`: worst coverage",
        "mean width",
        "`blaker`: worst coverage",
        "mean width",
    )
    for design, exact, blaker in zip(DESIGNS, found["exact"], found["blaker"], strict=True):
        row(design, f"{exact[0]:.4f}", f"{exact[2]:.5f}", f"{blaker[0]:.4f}", f"{blaker[2]:.5f}")
    assert min(found[name][:, 0].min() for name in ("exact", "blaker")) >= 0.95 - 1e-9
