"""The coverage and width of intervals, summed over every outcome of small designs.

The outcomes' probabilities come from SciPy, and not from coarsefit.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import polars as pl
from scipy import optimize, special, stats

import coarsefit as cf
from benchmarks.tools import header, row
from coarsefit.inference.intervals.exact import MANY_POSITIVES


@dataclass(frozen=True)
class Design:
    """`pools` is like 8x5+8x20. A report begins at each count in `edges`, and at 0."""

    pools: str
    measure: str = "size"
    edges: tuple[int, ...] = (1,)
    sensitivity: float = 1
    specificity: float = 1

    def __str__(self):
        parts = [self.pools]
        if self.measure == "amount":
            parts.append("amounts")
        if self.edges != (1,):
            parts.append(f"`{self.rule}`")
        if not self.perfect:
            parts.append(f"sensitivity {self.sensitivity}, specificity {self.specificity}")
        return ", ".join(parts)

    @property
    def perfect(self):
        return self.sensitivity == self.specificity == 1

    @cached_property
    def rule(self):
        if len(self.edges) == 1:
            accuracy = {"sensitivity": self.sensitivity, "specificity": self.specificity}
            return cf.Threshold(self.edges[0], **accuracy)
        bins = zip((0, *self.edges), self.edges, strict=False)
        closed = [f"{low}" if end == low + 1 else f"{low}-{end - 1}" for low, end in bins]
        return cf.Bins([*closed, f"{self.edges[-1]}+"])

    @cached_property
    def strata(self):
        """Each size, with every histogram of reports that its pools can give."""
        strata = []
        for part in self.pools.split("+"):
            pools, size = map(float, part.split("x"))
            histograms = product(range(int(pools) + 1), repeat=len(self.edges))
            listed = [(pools - sum(rest), *rest) for rest in histograms if sum(rest) <= pools]
            strata.append((size, np.array(listed, dtype=int)))
        return strata

    @cached_property
    def outcomes(self):
        """A row for each outcome, with its histogram's number in each stratum."""
        return np.array(list(product(*(range(len(each)) for _, each in self.strata))))

    @cached_property
    def reports(self):
        frames = [
            pl.DataFrame({"outcome": np.arange(len(chosen)), "n": histograms[chosen, code]})
            .with_columns(pl.lit(size).alias(self.measure), report=pl.lit(report))
            .filter(pl.col("n") > 0)
            for (size, histograms), chosen in zip(self.strata, self.outcomes.T, strict=True)
            for code, report in enumerate(self.rule.reports)
        ]
        return cf.read(pl.concat(frames), by="outcome", freq="n", rule=self.rule)

    def limits(self, **options):
        fits = cf.fit(self.reports, **options).to_polars()
        return fits["low"].to_numpy(), fits["high"].to_numpy()

    def reached(self, size, rates):
        """P(count >= edge), with axes (rates, edges)."""
        below = np.array(self.edges) - 1
        if self.measure == "amount":
            return stats.poisson.sf(below, size * rates[:, None])
        return stats.binom.sf(below, size, rates[:, None])

    def probabilities(self, rates):
        """With axes (rates, outcomes)."""
        joint = 1.0
        for (size, histograms), chosen in zip(self.strata, self.outcomes.T, strict=True):
            reached = self.reached(size, rates)
            reached = self.sensitivity * reached + (1 - self.specificity) * (1 - reached)
            shares = np.abs(np.diff(reached, prepend=1, append=0))
            orderings = special.factorial(histograms[0].sum()) / special.factorial(histograms).prod(
                1
            )
            each = orderings * (shares[:, None] ** histograms).prod(axis=-1)
            joint = joint * each[:, chosen]
        return joint

    @cached_property
    def usual_rates(self):
        """Evenly up to where every pool reaches the last edge 5% of the time."""

        def excess(rate):
            each = [
                self.reached(size, np.array([rate]))[0, -1] ** histograms[0].sum()
                for size, histograms in self.strata
            ]
            return np.prod(each) - 0.05

        top = optimize.brentq(excess, 1e-9, 1 if self.measure == "size" else 1e9)
        return (np.arange(RATES) + 0.5) / RATES * top

    def coverage(self, low, high, rates):
        return np.concatenate(
            [
                (self.probabilities(part) * ((low <= part[:, None]) & (part[:, None] <= high))).sum(
                    1
                )
                for part in np.array_split(rates, len(rates) // 200 + 1)
            ]
        )

    def worst_coverage(self, low, high, most=np.inf):
        """Coverage is lowest just outside some limit, so all those rates are tried."""
        rates = np.unique(np.r_[0, low * (1 - 1e-9), high * (1 + 1e-9), self.usual_rates])
        rates = rates[
            np.isfinite(rates) & (rates <= min(most, 1 if self.measure == "size" else most))
        ]
        return self.coverage(low, high, rates).min()

    def mean_width(self, low, high):
        """The last outcome, in which every pool gives the highest report, is left out."""
        highest = self.outcomes == [each[:, -1].argmax() for _, each in self.strata]
        kept = ~highest.all(axis=1)
        weight = self.probabilities(self.usual_rates)[:, kept]
        return (weight @ np.nan_to_num(high - low)[kept] / weight.sum(axis=1)).mean()


RATES = 500
ALARMS = tuple(
    map(
        Design,
        (
            "8x2",
            "20x50",
            "10x5+10x25+10x50",
            "3x50",
            "100x25",
            "5x1+5x10+5x50",
            "8x5+8x20",
            "3x1+3x10+3x100+3x1000",
        ),
    )
)
OTHERS = (
    Design("1x2+1x5+1x9+1x14+1x20+1x27+1x35+1x44+2x50"),
    Design("1x1+1x7+24x50"),
    Design("3x0.1+3x0.01+3x0.001", "amount"),
    Design("8x1+8x0.25+8x0.0625", "amount"),
    Design("12x10", edges=(1, 3)),
    Design("4x5+4x20", edges=(1, 3)),
    Design("4x1+4x0.1", "amount", edges=(1, 5)),
    Design("8x10+8x30", edges=(3,)),
    Design("40x50", sensitivity=0.95, specificity=0.95),
    Design("150x10", specificity=0.98),
    Design("10x5+10x25", sensitivity=0.9, specificity=0.97),
    Design("1x1+1x7+24x50", sensitivity=0.95, specificity=0.99),
    Design("5x1+5x10+5x50", sensitivity=0.95, specificity=0.99),
    Design("1x3+2x20+12x50", sensitivity=0.8, specificity=0.99),
)
INTERVALS = (
    "blaker",
    "exact",
    "lr",
    "lr-plain",
    "score",
    "skew-score",
    "wald",
    "log-wald",
    "jarvis",
    "cloglog-wald",
)


def main():
    the_default()
    print()
    each_interval()
    print()
    many_positives()


def many_positives(pools=20_000):
    """The worst coverage of `lr` at the rates where the default may use it for want of time.

    Pools of one size stand for those of nearly one size, whose coverage swings the most.
    """
    positives = np.arange(400, 3_000)
    frame = pl.DataFrame({"outcome": positives, "y": positives})
    header("Side", "Worst coverage of `lr` with many positives")
    for side in ("both", "upper", "lower"):
        fits = cf.fit(
            frame, positives="y", pools=pools, size=10, by="outcome", interval="lr", side=side
        ).to_polars()
        low, high = (1 - (1 - fits[end].to_numpy()) ** 10 for end in ("low", "high"))
        shares = np.r_[low * (1 - 1e-9), high * (1 + 1e-9)]
        shares = shares[(pools * shares * (1 - shares) >= MANY_POSITIVES) & (shares < 0.12), None]
        covered = (low <= shares) & (shares <= high)
        row(side, f"{(stats.binom.pmf(positives, pools, shares) * covered).sum(axis=1).min():.4f}")


def the_default():
    header(
        "Pools x size", "Both limits", "Upper bound", "Lower bound", "`lr`", "Width against `lr`"
    )
    ratios = []
    for design in ALARMS + OTHERS:
        limits = [design.limits(side=side) for side in ("both", "upper", "lower")]
        worst = [design.worst_coverage(*each) for each in limits]
        lr = design.limits(interval="lr")
        ratio = design.mean_width(*limits[0]) / design.mean_width(*lr)
        coverages = (*worst, design.worst_coverage(*lr))
        row(design, *(f"{coverage:.3f}" for coverage in coverages), f"{ratio:.3f}")
        assert min(worst) >= 0.95 - 1e-9
        if design.perfect:
            ratios.append(ratio)
    row("Mean of those with no test errors", "", "", "", "", f"{np.mean(ratios):.3f}")


def each_interval():
    def measure(design, interval):
        low, high = design.limits(interval=interval)
        return (
            design.worst_coverage(low, high, design.usual_rates[-1]),
            design.coverage(low, high, design.usual_rates).mean(),
            design.mean_width(low, high),
        )

    found = {name: np.array([measure(design, name) for design in ALARMS]) for name in INTERVALS}
    header("95% interval", "Worst coverage", "Mean coverage", "Width against `lr`")
    for name, each in found.items():
        row(
            f"`{name}`",
            f"{each[:, 0].min():.3f}",
            f"{each[:, 1].mean():.3f}",
            f"{(each[:, 2] / found['lr'][:, 2]).mean():.2f}",
        )
