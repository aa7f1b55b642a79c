"""Recorded reports: the data that every job takes."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coarsefit import limits
from coarsefit.arrays import Floats
from coarsefit.errors import InputError, quoted
from coarsefit.model import likelihood, rational, validity
from coarsefit.model.cells import Cells
from coarsefit.model.coarsening import coarsen
from coarsefit.model.groups import Groups
from coarsefit.model.hidden import BINOMIAL, Hidden
from coarsefit.model.probabilities import ReportProbabilities
from coarsefit.model.rule import Report, Rule
from coarsefit.model.rules import Alarm

Rates = Sequence[float] | NDArray[Any]


class Skipped(NamedTuple):
    """Rows that were left out, and why."""

    reason: str
    rows: int


@dataclass(frozen=True)
class Origin:
    """Where reports came from."""

    name: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    skipped: tuple[Skipped, ...] = ()
    remarks: tuple[str, ...] = ()
    # The files that a command would name. None where no command gives these reports.
    paths: tuple[str, ...] | None = None
    inputs: tuple[str, ...] = ()  # The files that were read, in order.
    # What a known assay calls its `pools`, its `trials` and the `unit` of its amounts.
    nouns: Mapping[str, str] = field(default_factory=dict)
    targets: tuple[str, ...] = ()  # The grouping columns whose values must never be pooled.

    def remarking(self, *remarks: str) -> "Origin":
        return replace(self, remarks=(*self.remarks, *remarks))


class Recorded:
    """What one set of reports and a table of them have in common."""

    cells: Cells
    groups: Groups
    origin: Origin
    kept: object = None  # From `read`: the columns that a job may still ask for.

    @classmethod
    def of(cls, cells: Cells, groups: Groups | None = None, origin: Origin | None = None) -> Self:
        """Wrap cells that are already known to be valid."""
        made = cls.__new__(cls)
        made.cells, made.groups, made.origin = cells, groups or Groups(), origin or Origin()
        return made

    @property
    def rule(self) -> Rule:
        return self.cells.rule

    @property
    def pools(self) -> int:
        return int(self.cells.pools.sum())

    @property
    def skipped(self) -> tuple[Skipped, ...]:
        return self.origin.skipped

    def coarsen(self, rule: Rule) -> Self:
        """The same pools as a coarser rule would have reported them."""
        coarse = self.of(coarsen(self.cells, rule), self.groups, replace(self.origin, paths=None))
        coarse.kept = self.kept
        return coarse


class Reports(Recorded):
    """The reports of pools that share one rate.

    `reports` maps each report to its number of pools, or lists one report for each pool (for each
    `freq` pools). `size` or `amount` is one number, or one for each entry. `+` joins two sets.
    """

    def __init__(
        self,
        reports: Mapping[Any, int] | Iterable[Report],
        *,
        size: ArrayLike | None = None,
        amount: ArrayLike | None = None,
        freq: ArrayLike | None = None,
        rule: Rule | None = None,
    ) -> None:
        rule = Alarm() if rule is None else rule
        if not isinstance(rule, Rule):
            raise InputError(f"rule must be a rule such as cf.Count(), not {quoted(rule)}.")
        size = rule.size if size is None and amount is None else size
        hidden = validity.choose_hidden(size, amount)
        if isinstance(reports, Mapping):
            if freq is not None:
                raise InputError("A mapping of reports already holds their numbers; drop freq.")
            freq = list(reports.values())
        code = np.array([_code(rule, report) for report in reports], dtype=np.int64)
        sizes = _one_each(amount if size is None else size, hidden.measure, len(code))
        pools = _one_each(1 if freq is None else freq, "freq", len(code))
        _require_sizes(hidden, sizes)
        validity.require_pools(pools, "freq")
        validity.require_possible(rule, hidden, sizes[pools > 0], code[pools > 0])
        self.cells = Cells.tally(rule, hidden, size=sizes, code=code, pools=pools)
        self.groups, self.origin = Groups(), Origin()

    def __add__(self, other: "Reports") -> "Reports":
        if not isinstance(other, Reports):
            return NotImplemented
        a, b = self.cells, other.cells
        if (a.rule, a.hidden) != (b.rule, b.hidden):
            raise InputError(
                "Only reports of one rule, all by size or all by amount, can be joined."
            )
        return Reports.of(Cells.side_by_side([a, b]).merged(np.zeros(2, dtype=np.int64), 1))

    def __repr__(self) -> str:
        sizes, measure = np.unique(self.cells.size), self.cells.hidden.measure
        span = " to ".join(f"{size:g}" for size in dict.fromkeys([*sizes[:1], *sizes[-1:]]))
        return f"Reports({self.histogram}, {measure} {span or 'unknown'}, rule {self.rule})"

    @property
    def histogram(self) -> dict[Report, int]:
        """The pools that gave each report, over all sizes."""
        cells = self.cells.retally(size=np.ones_like(self.cells.size))
        return {
            self.rule.report(int(c)): int(n) for c, n in zip(cells.code, cells.pools, strict=True)
        }

    @overload
    def probability(
        self, report: Report, rate: Fraction, size: float | None = None
    ) -> Fraction: ...
    @overload
    def probability(self, report: Report, rate: float, size: float | None = None) -> float: ...
    @overload
    def probability(self, report: Report, rate: Rates, size: float | None = None) -> Floats: ...
    def probability(self, report: Report, rate: Any, size: float | None = None) -> Any:
        """P(report | rate) for one pool. `size` (or amount) is needed where the pools differ."""
        hidden, code, sizes = self.cells.hidden, _code(self.rule, report), self._one_size(size)
        log_intensity = self._log_intensity(rate)
        if isinstance(rate, Fraction) and hidden is BINOMIAL:
            return rational.probability(self.rule, int(sizes[0]), code, rate)
        probabilities = ReportProbabilities.of(self.rule, hidden, sizes, np.array([code]))
        return _like(log_intensity, np.exp(probabilities.log(log_intensity.reshape(-1, 1))))

    @overload
    def probabilities(
        self, rate: Fraction, size: float | None = None
    ) -> dict[Report, Fraction]: ...
    @overload
    def probabilities(self, rate: float, size: float | None = None) -> dict[Report, float]: ...
    @overload
    def probabilities(self, rate: Rates, size: float | None = None) -> dict[Report, Floats]: ...
    def probabilities(self, rate: Any, size: float | None = None) -> dict[Report, Any]:
        """P(report | rate) for every report of one pool."""
        most = self.cells.hidden.most(self._one_size(size))[0]
        if not self.rule.reports and most > limits.RULE_REPORTS:
            raise InputError("These counts are too many to list. Ask for one with probability().")
        reports = self.rule.reports or range(int(most) + 1)
        return {report: self.probability(report, rate, size) for report in reports}

    @overload
    def likelihood(self, rate: Fraction, *, histogram: bool = False) -> Fraction: ...
    @overload
    def likelihood(self, rate: float, *, histogram: bool = False) -> float: ...
    @overload
    def likelihood(self, rate: Rates, *, histogram: bool = False) -> Floats: ...
    def likelihood(self, rate: Any, *, histogram: bool = False) -> Any:
        """The probability of the ordered sequence of reports, or of their histogram."""
        log_intensity = self._log_intensity(rate)
        if isinstance(rate, Fraction) and self.cells.hidden is BINOMIAL:
            return rational.likelihood(self.cells, rate, histogram=histogram)
        return _like(log_intensity, np.exp(self._loglik(log_intensity, histogram)))

    @overload
    def loglik(self, rate: float | Fraction, *, histogram: bool = False) -> float: ...
    @overload
    def loglik(self, rate: Rates, *, histogram: bool = False) -> Floats: ...
    def loglik(self, rate: Any, *, histogram: bool = False) -> Any:
        """The logarithm of `likelihood`, which does not underflow."""
        log_intensity = self._log_intensity(rate)
        return _like(log_intensity, self._loglik(log_intensity, histogram))

    def _loglik(self, log_intensity: Floats, histogram: bool) -> Floats:
        values: Floats = likelihood.tabulate(
            self.cells, log_intensity.ravel(), likelihood.log_probabilities
        )[0, 0]
        return values + likelihood.log_orderings(self.cells) if histogram else values

    def _log_intensity(self, rate: Any) -> Floats:
        return self.cells.hidden.log_intensity(require_rates(self.cells.hidden, rate))

    def _one_size(self, size: float | None) -> Floats:
        hidden = self.cells.hidden
        sizes = np.unique(self.cells.size) if size is None else _one_each(size, hidden.measure, 1)
        if len(sizes) != 1:
            raise InputError(
                f"These pools do not share one {hidden.measure}; say which with size=."
            )
        _require_sizes(hidden, sizes)
        validity.require_served(self.rule, hidden, sizes)
        return sizes


class GroupedReports(Recorded):
    """Reports in groups, each with its own rate. `cf.read(..., by=...)` makes them."""

    def __len__(self) -> int:
        return self.groups.count

    def __iter__(self) -> Iterator[tuple[dict[str, str], Reports]]:
        """Each group's labels with its reports."""
        for group in range(len(self)):
            yield self.groups.labels(group), Reports.of(self.cells.take(np.array([group])))

    def __repr__(self) -> str:
        by = ", ".join(self.groups.keys)
        return (
            f"GroupedReports({self.pools:,} pools in {len(self):,} groups by {by}, rule "
            f"{self.rule})"
        )


def require_rates(hidden: Hidden, rate: Any, option: str = "rate") -> Floats:
    """Rates as floats, refused outside the closed range."""
    rates = _floats(rate, "A rate")
    span = "from 0 to 1" if hidden.limit == 1 else "0 or more"
    validity.refuse_plainly(
        ~((rates >= 0) & (rates <= hidden.limit)).ravel(),
        option,
        lambda i: f"A rate must be {span}, not {rates.flat[i]:g}.",
    )
    if isinstance(rate, Fraction) and not 0 <= rate <= hidden.limit:  # Rounding may hide it.
        raise InputError(f"A rate must be {span}, not {quoted(rate)}.", option=option)
    return rates


def _require_sizes(hidden: Hidden, sizes: Floats) -> None:
    validity.require_sizes(hidden, sizes)
    if not sizes.all():
        raise InputError(f"A pool's {hidden.measure} must be above 0.", option=hidden.measure)


def _code(rule: Rule, report: object) -> int:
    code = rule.code(report)
    if code is None:
        raise InputError(validity.unknown_report(rule, report), option="report")
    return code


def _floats(values: Any, what: str) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{what} must be a number, not {quoted(values)}.") from None


def _one_each(values: object, name: str, rows: int) -> Floats:
    numbers = _floats(values, name)
    if numbers.shape not in ((), (rows,)):
        raise InputError(f"{name} has {math.prod(numbers.shape)} entries for {rows} reports.")
    return np.broadcast_to(numbers, rows).copy()


def _like(log_intensity: Floats, values: Floats) -> Floats | float:
    return values.reshape(log_intensity.shape) if log_intensity.ndim else float(values.item())
