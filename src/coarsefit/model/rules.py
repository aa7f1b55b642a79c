"""The rules that users name."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from coarsefit import limits
from coarsefit.arrays import Floats, Ints
from coarsefit.errors import InputError, listed, quoted
from coarsefit.model.numbers import probability, whole
from coarsefit.model.rule import NEGATIVE, POSITIVE, Band, Layers, Report, Rule, fold

Probability = float | Fraction | str


class Validation(NamedTuple):
    """A test's right answers among the samples of a validation study."""

    right: int
    tested: int

    def __str__(self) -> str:
        return f"{self.right}/{self.tested}"

    @classmethod
    def parse(cls, accuracy: Probability) -> "Validation | None":
        """The counts in text such as `45/50`. Any other value is a known accuracy."""
        if not isinstance(accuracy, str):
            return None
        counts = re.fullmatch(r"\s*(\d{1,15}) */ *(\d{1,15})\s*", accuracy, re.ASCII)
        return cls(int(counts[1]), int(counts[2])) if counts else None


@dataclass(frozen=True)
class Threshold(Rule):
    """`positive` when the count is at least `hits`, as read by a test that may err.

    An accuracy that is text such as `"45/50"` stands for the counts of a validation study.
    """

    hits: int
    _: KW_ONLY
    sensitivity: Probability = 1
    specificity: Probability = 1

    def __post_init__(self) -> None:
        self.report_bands()

    @property
    def name(self) -> str:
        return "alarm" if self.hits == 1 else f"threshold:{self.hits}"

    @cached_property
    def accuracy(self) -> tuple[Fraction, Fraction]:
        """The sensitivity and the specificity, exactly. Validation counts give their share."""
        return _accuracy(self.sensitivity, "sensitivity"), _accuracy(
            self.specificity, "specificity"
        )

    @property
    def validations(self) -> dict[str, Validation]:
        """The accuracies that were given as counts, by name."""
        given = {"sensitivity": self.sensitivity, "specificity": self.specificity}
        return {name: counts for name in given if (counts := Validation.parse(given[name]))}

    @property
    def perfect(self) -> bool:
        return sum(self.accuracy) == 2

    def report_bands(self) -> Mapping[Report, Sequence[Band]]:
        hits = whole(self.hits, "A threshold", 1, limits.RULE_COUNT, "rule")
        found, cleared = self.accuracy
        return {
            NEGATIVE: (Band(0, hits - 1, cleared), Band(hits, math.inf, 1 - found)),
            POSITIVE: (Band(0, hits - 1, 1 - cleared), Band(hits, math.inf, found)),
        }


@dataclass(frozen=True)
class Alarm(Threshold):
    """`positive` when at least one trial is a success, as read by a test that may err."""

    hits: int = field(default=1, init=False, repr=False)


@dataclass(frozen=True)
class Count(Rule):
    """The count itself. With a `limit`, counts from there up are one report, such as `250+`."""

    limit: int | None = None

    def __post_init__(self) -> None:
        self.report_bands()

    @property
    def name(self) -> str:
        return "count" if self.limit is None else f"count:{self.limit}"

    def report_bands(self) -> Mapping[Report, Sequence[Band]]:
        if self.limit is None:
            return {}
        limit = whole(self.limit, "A count's limit", 1, limits.RULE_REPORTS, "rule")
        counted: dict[Report, Sequence[Band]] = {k: (Band(k, k),) for k in range(limit)}
        return counted | {f"{limit}+": (Band(limit, math.inf),)}

    def code(self, report: object) -> int | None:
        word = fold(report)
        open_bin = len(self.reports) - 1
        if self.reports and word in ("tntc", f"{open_bin}+", f">{open_bin}", f">={open_bin}"):
            return open_bin
        number = re.fullmatch(r"(\d{1,15})(\.0+)?", word)
        ceiling = open_bin if self.reports else limits.POOL_SIZE + 1
        return int(number[1]) if number and int(number[1]) < ceiling else None

    def report(self, code: int) -> Report:
        return self.reports[code] if self.reports else code

    def bands(self, code: int) -> tuple[Band, ...]:
        return super().bands(code) if self.reports else (Band(code, code),)

    def layers(self, codes: Ints) -> Layers:
        if self.reports:
            return super().layers(codes)
        counts = codes[None].astype(np.float64)
        return Layers(np.zeros(len(codes)), np.ones_like(counts), counts, counts)

    def likeliest(self, counts: Floats) -> Ints:
        return np.minimum(counts, self.limit or limits.POOL_SIZE + 1).astype(np.int64)


@dataclass(frozen=True, init=False)
class Bins(Rule):
    """The bin that holds the count: `Bins("0,1-3,4+")`, or `Bins(["0", "1-3", "4+"])`."""

    bins: tuple[str, ...]

    def __init__(self, bins: str | Iterable[Report]) -> None:
        parts = bins.split(",") if isinstance(bins, str) else bins
        object.__setattr__(self, "bins", tuple(str(part).strip() for part in parts))
        self.report_bands()

    @property
    def name(self) -> str:
        return "bins:" + ",".join(self.bins)

    def report_bands(self) -> Mapping[Report, Sequence[Band]]:
        whole(len(self.bins), "The number of bins", 1, limits.RULE_REPORTS, "rule")
        bands: dict[Report, Sequence[Band]] = {}
        reached: float = 0
        for label in self.bins:
            parts = re.fullmatch(r"(\d{1,12})(?:-(\d{1,12})|(\+))?", label)
            if not parts or int(parts[2] or parts[1]) < int(parts[1]):
                raise InputError(
                    f"{quoted(label)} is not a bin. Write bins like 0,1-3,4+.", option="rule"
                )
            whole(parts[2] or parts[1], "The end of a bin", 0, limits.RULE_COUNT, "rule")
            band = Band(int(parts[1]), math.inf if parts[3] else int(parts[2] or parts[1]))
            if band.low != reached:
                fault = "overlaps the bin before it" if band.low < reached else "leaves a gap"
                raise InputError(
                    f"The bin {quoted(label)} {fault}. Bins start at 0 and hold each count once, "
                    "in order, like 0,1-3,4+.",
                    option="rule",
                )
            bands[label] = (band,)
            reached = band.high + 1
        return bands


@dataclass(frozen=True, init=False)
class Table(Rule):
    """P(report | count) for counts 0, 1, 2, ...; a report's last entry holds for higher counts.

    `size` ties the rule to pools of that size.
    """

    probabilities: tuple[tuple[str, tuple[Fraction, ...]], ...]
    size: int | None

    def __init__(
        self, reports: Mapping[str, Iterable[Probability]], size: int | None = None
    ) -> None:
        whole(len(reports), "The number of reports in a table", 1, limits.TABLE_REPORTS, "rule")
        rows = {str(report).strip(): _table_row(report, row) for report, row in reports.items()}
        if "" in rows or len(set(map(fold, rows))) < len(reports):
            raise InputError(
                "Each report needs a name of its own, whatever the letter case: "
                f"{listed(reports)}.",
                option="rule",
            )
        counts = max(map(len, rows.values()))
        if size is not None:
            size = whole(size, "A rule's size", 1, limits.POOL_SIZE, "rule")
            if counts > size + 1:
                raise InputError(
                    f"The table goes up to a count of {counts - 1}, but its size is {size}.",
                    option="rule",
                )
        padded = [row + row[-1:] * (counts - len(row)) for row in rows.values()]
        columns = [_table_column(k, column) for k, column in enumerate(zip(*padded, strict=True))]
        object.__setattr__(self, "probabilities", tuple(zip(rows, zip(*columns))))  # noqa: B905
        object.__setattr__(self, "size", size)

    @property
    def name(self) -> str:
        return "table"

    def report_bands(self) -> Mapping[Report, Sequence[Band]]:
        return {
            report: [Band(k, k if k < len(row) - 1 else math.inf, w) for k, w in enumerate(row)]
            for report, row in self.probabilities
        }


class Routing(Table):
    """A report for each hidden pattern: `Routing({"00": "same", "01": "mixed", ...})`.

    Patterns with one count are equally likely, so P(report | count) is the share of them that is
    routed to the report.
    """

    def __init__(self, routes: Mapping[str, Report]) -> None:
        size = len(str(next(iter(routes), "")))
        whole(size, "The length of a pattern", 1, limits.PATTERN_LENGTH, "rule")
        patterns = {"".join(trials) for trials in product("01", repeat=size)}
        if strays := [pattern for pattern in routes if pattern not in patterns]:
            raise InputError(f"A pattern is {size} digits, each 0 or 1, unlike {listed(strays)}.")
        if missing := sorted(patterns - routes.keys()):
            raise InputError(f"Every pattern needs a report; there is none for {listed(missing)}.")
        routed = Counter((str(report), pattern.count("1")) for pattern, report in routes.items())
        shares = {
            report: [Fraction(routed[report, k], math.comb(size, k)) for k in range(size + 1)]
            for report in dict.fromkeys(map(str, routes.values()))
        }
        super().__init__(shares, size)


def is_perfect_alarm(rule: Rule) -> bool:
    return isinstance(rule, Threshold) and rule.hits == 1 and rule.perfect


def _accuracy(value: Probability, name: str) -> Fraction:
    counts = Validation.parse(value)
    if (counts is None and "/" in str(value) and isinstance(value, str)) or (
        counts and not counts.right <= counts.tested > 0
    ):
        raise InputError(
            f"A {name} from a validation study is the number of right answers out of the number "
            f"of samples tested, such as 45/50, not {quoted(value)}.",
            option=name,
        )
    return probability(value, f"The {name}", name)


def _table_row(report: str, row: object) -> list[Fraction]:
    if isinstance(row, str | Mapping) or not isinstance(row, Iterable):
        raise InputError(
            f"The report {quoted(report)} needs a list of probabilities, like [0.01, 0.7, 0.95].",
            option="rule",
        )
    entries = list(row)
    whole(len(entries), f"The number of entries for {quoted(report)}", 1, limits.TABLE_COUNTS)
    return [probability(w, f"P({report} | count = {k})", "rule") for k, w in enumerate(entries)]


def _table_column(count: int, column: Sequence[Fraction]) -> list[Fraction]:
    total = sum(column, Fraction(0))
    if abs(total - 1) > 1e-9:
        raise InputError(
            f"At a count of {count} the reports' probabilities add up to {float(total):.10g}, not "
            "1.",
            option="rule",
        )
    return [weight / total for weight in column]
