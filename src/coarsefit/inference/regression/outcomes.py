"""What was recorded for the rows of a model matrix: whole pools, or members of pools."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from coarsefit.arrays import Bools, Floats, Ints, run_starts
from coarsefit.model import likelihood
from coarsefit.model.bands import alarm_terms
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import Hidden, Terms
from coarsefit.model.members import Members, report_probabilities
from coarsefit.model.probabilities import ReportProbabilities
from coarsefit.model.rule import Rule
from coarsefit.model.rules import Threshold, is_perfect_alarm
from coarsefit.model.special import log_one_minus_exp

# Values to use in the place of a rule's own accuracies, by the names of their options.
Accuracy = Mapping[str, Floats]


class RowTerms(NamedTuple):
    """The log-likelihood with derivatives in each row's log intensity. Rows are the last axis.

    A pool's report couples its members, which adds coupling * loading loading' to its Hessian.
    """

    value: Floats  # For each pool.
    slope: Floats
    curvature: Floats
    coupling: Floats | None = None  # For each pool.
    loading: Floats | None = None


class Outcomes(Protocol):
    @property
    def rule(self) -> Rule:
        """The rule of the pools' own reports."""

    @property
    def starts(self) -> Ints:
        """The row at which each pool begins."""

    @property
    def reactive(self) -> Bools:
        """Whether each row's pool gave any report but the nonreactive one."""

    def take(self, rows: Ints | slice) -> "Outcomes":
        """Some rows, which make up whole pools."""

    def cells(self, group: Ints, groups: int) -> Cells:
        """The histogram, given each row's group. A pool goes where its first member does."""

    def terms(self, log_intensity: Floats, accuracy: Accuracy | None = None) -> RowTerms:
        """The accuracies broadcast against the log intensities."""

    def information(self, log_intensity: Floats) -> Floats | None:
        """Each row's expected information, where rows are independent."""

    def sides(self, log_intensity: Floats) -> Floats:
        """For a row that has stopped changing: -1 at a rate of 0, 1 at the limit, else 0."""


@dataclass(frozen=True)
class PoolOutcomes:
    rule: Rule
    hidden: Hidden
    size: Floats
    code: Ints
    pools: Floats

    @property
    def starts(self) -> Ints:
        return np.arange(len(self.size))

    @cached_property
    def _probabilities(self) -> ReportProbabilities:
        return ReportProbabilities.of(self.rule, self.hidden, self.size, self.code)

    @property
    def reactive(self) -> Bools:
        return np.asarray(self.code != self.rule.nonreactive)

    def take(self, rows: Ints | slice) -> "PoolOutcomes":
        return PoolOutcomes(
            self.rule, self.hidden, self.size[rows], self.code[rows], self.pools[rows]
        )

    def cells(self, group: Ints, groups: int) -> Cells:
        return Cells.tally(
            self.rule,
            self.hidden,
            size=self.size,
            code=self.code,
            pools=self.pools,
            group=group,
            groups=groups,
        )

    def terms(self, log_intensity: Floats, accuracy: Accuracy | None = None) -> RowTerms:
        if accuracy:
            value, slope, curvature = self._terms_at_accuracy(log_intensity, accuracy)
        elif self._alarms is None:
            value, slope, curvature = self._probabilities.terms(log_intensity)
        else:
            return self._alarm_terms(log_intensity, self._alarms)
        return RowTerms(self.pools * value, self.pools * slope, self.pools * curvature)

    @cached_property
    def _alarms(self) -> Ints | slice | None:
        """The positive rows, if the rule is a perfect alarm: the usual case, worth a fast path."""
        if not is_perfect_alarm(self.rule):
            return None
        positive = np.flatnonzero(self.code)
        negatives = len(self.code) - len(positive)
        return positive if self.code[:negatives].any() else slice(negatives, None)

    def _alarm_terms(self, log_intensity: Floats, positive: Ints | slice) -> RowTerms:
        """All three terms of a negative pool are minus its mean count."""
        intensity = np.exp(log_intensity)
        terms = np.empty((3, *intensity.shape))
        terms[:] = intensity * -(self.size * self.pools)
        own = alarm_terms(np.array(True), intensity[..., positive] * self.size[positive])
        for every, term in zip(terms, own, strict=True):
            every[..., positive] = term * self.pools[positive]
        return RowTerms(*terms)

    def _terms_at_accuracy(self, log_intensity: Floats, accuracy: Accuracy) -> Terms:
        """P(report) mixes the two reports that a perfect test could give."""
        assert isinstance(self.rule, Threshold)
        below, above = (each.terms(log_intensity) for each in self._perfect)
        if_below, if_above = report_probabilities(self.rule, self.code, accuracy)
        with np.errstate(divide="ignore"):
            parts = np.log(if_below) + below.value, np.log(if_above) + above.value
        value = np.logaddexp(*parts)
        share = np.exp(parts[1] - value)
        rest = np.exp(parts[0] - value)
        curvature = share * above.curvature + rest * below.curvature
        curvature += share * rest * (above.slope - below.slope) ** 2
        return Terms(value, share * above.slope + rest * below.slope, curvature)

    @cached_property
    def _perfect(self) -> list[ReportProbabilities]:
        assert isinstance(self.rule, Threshold)
        rule = Threshold(self.rule.hits)
        return [
            ReportProbabilities.of(rule, self.hidden, self.size, np.full_like(self.code, code))
            for code in (0, 1)
        ]

    def information(self, log_intensity: Floats) -> Floats:
        if self._alarms is not None:
            mean = np.minimum(self.size * np.exp(log_intensity), 700)
            return np.asarray(self.pools * mean**2 / np.expm1(mean))
        return (
            self.pools
            * likelihood.pool_moments(self.rule, self.hidden, self.size, log_intensity).information
        )

    def sides(self, log_intensity: Floats) -> Floats:
        chance = np.exp(self._probabilities.log(log_intensity))
        from_zero, from_limit = (
            np.abs(chance - self._probabilities.at_boundary(end)) for end in (False, True)
        )
        return np.asarray(np.sign(from_zero - from_limit))


@dataclass(frozen=True)
class MemberOutcomes:
    """A pool's likelihood is some A + (none - some) C, in the terms of `model.members`.

    A is the product over members of a rate + c (1 - rate), and C that of c (1 - rate).
    """

    members: Members

    @property
    def rule(self) -> Rule:
        return self.members.pool_test

    @cached_property
    def starts(self) -> Ints:
        return np.flatnonzero(run_starts(self.members.pool))

    @property
    def reactive(self) -> Bools:
        return self.members.code[self.members.pool] > 0

    def take(self, rows: Ints | slice) -> "MemberOutcomes":
        old = self.members
        first = run_starts(old.pool[rows])
        return MemberOutcomes(
            old._replace(
                pool=np.cumsum(first) - 1,
                copies=old.copies[rows],
                retest=old.retest[rows],
                code=old.code[old.pool[rows][first]],
            )
        )

    def cells(self, group: Ints, groups: int) -> Cells:
        return self.members.cells(group, groups)

    def terms(self, log_intensity: Floats, accuracy: Accuracy | None = None) -> RowTerms:
        members = self.members
        pool, count = members.pool, members.copies
        # Past this a member is positive to the last digit.
        t = np.exp(np.minimum(log_intensity, 6))
        with np.errstate(divide="ignore", invalid="ignore"):
            c, a = report_probabilities(members.retest_test, members.retest, accuracy, "retest_")
            none, some = map(
                np.log, report_probabilities(members.pool_test, members.code, accuracy)
            )
            if_positive, if_negative = np.log(a) + log_one_minus_exp(-t), np.log(c) - t
            own = np.logaddexp(if_positive, if_negative)
            gap = np.add.reduceat(
                count * np.logaddexp(0, if_positive - if_negative), self.starts, -1
            )
            report = np.logaddexp(some + log_one_minus_exp(-gap), none - gap)  # gap = log(A / C)
            # The share of the likelihood that is the term in C. It is negative for a positive pool.
            share = np.exp(none - gap - report) - np.exp(some - gap - report)
        # Derivatives of a member's log(A / C), which is log(1 + (a / c) (e^t - 1)).
        rise = t * np.exp(if_positive - own) / -np.expm1(-t)
        turn = rise * (1 + t - rise)
        kept = 1 - share[..., pool]
        return RowTerms(
            np.add.reduceat(count * own, self.starts, -1) + report,
            count * (kept * rise - t),
            count * (kept * turn - t),
            share * (1 - share),
            count * rise,
        )

    def information(self, log_intensity: Floats) -> None:
        return None

    def sides(self, log_intensity: Floats) -> Floats:
        return (log_intensity > 2.5).astype(np.float64) - (log_intensity < -14)
