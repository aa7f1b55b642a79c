"""Pools whose members are known one by one, and may have been retested singly.

Tests are independent given the truth. A member's retest has probability a if the member is
positive and c if not (both 1 without a retest), and the pool's own report has probability `some`
if any member is positive and `none` if not.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import comb

from coarsefit.arrays import Floats, Ints, run_starts, sum_by
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import BINOMIAL
from coarsefit.model.rule import Band, Report, Rule
from coarsefit.model.rules import Alarm, Threshold, Validation

NOT_RETESTED = 2  # Beside an alarm's own codes: 0 for negative and 1 for positive.


def report_probabilities(
    test: Threshold, code: Ints, accuracy: Mapping[str, Floats] | None = None, prefix: str = ""
) -> tuple[Floats, Floats]:
    """P(code) if truly negative and if truly positive; 1 for a test that was not made.

    `accuracy` may hold values to use in the place of the test's own, named as in `tests_of`.
    """
    sensitivity, specificity = (
        (accuracy or {}).get(prefix + name, np.array(float(own)))
        for name, own in zip(("sensitivity", "specificity"), test.accuracy, strict=True)
    )
    return (
        np.where(code == 0, specificity, np.where(code == 1, 1 - specificity, 1.0)),
        np.where(code == 0, 1 - sensitivity, np.where(code == 1, sensitivity, 1.0)),
    )


class Members(NamedTuple):
    """Rows of identical members, in order of pool."""

    pool: Ints
    copies: Floats  # The members that each row stands for.
    retest: Ints  # The code of the retest.
    code: Ints  # For each pool, its own report.
    pool_test: Alarm
    retest_test: Alarm

    def sizes(self) -> Floats:
        return sum_by(self.pool, self.copies, len(self.code))

    def retests(self, code: int) -> Floats:
        """Each pool's members with this retest."""
        return sum_by(self.pool, self.copies * (self.retest == code), len(self.code))

    def possible(self) -> Floats:
        """For each pool, above 0 if its report and retests can occur together."""
        c, a = report_probabilities(self.retest_test, self.retest)
        none, some = report_probabilities(self.pool_test, self.code)
        pools = len(self.code)
        chance: Floats = some * (sum_by(self.pool, a > 0, pools) > 0)
        chance += none * (sum_by(self.pool, c == 0, pools) == 0)
        return chance

    def cells(self, group: Ints, groups: int) -> Cells:
        """Members who share one rate are ordinary pools. `group` is given for each row."""
        rule, code = self._as_reports()
        first, pools = run_starts(self.pool), np.ones(len(code))
        return Cells.tally(
            rule,
            BINOMIAL,
            size=self.sizes(),
            code=code,
            pools=pools,
            group=group[first],
            groups=groups,
        )

    def _as_reports(self) -> tuple[Rule, Ints]:
        if (self.retest == NOT_RETESTED).all():
            return self.pool_test, self.code
        rows = np.c_[self.code, self.retests(0), self.retests(1), self.retests(NOT_RETESTED)]
        kinds, codes = np.unique(rows.astype(np.int64), axis=0, return_inverse=True)
        listed = tuple(map(tuple, kinds.tolist()))
        return Retested(self.pool_test, self.retest_test, listed), codes.ravel()


@dataclass(frozen=True)
class Retested(Rule):
    """A pool's report with its retests, as one report.

    A kind is the pool's code, and its members retested negative, retested positive and not
    retested. Only the kinds that were seen are listed.
    """

    pool_test: Alarm
    retest_test: Alarm
    kinds: tuple[tuple[int, ...], ...]
    complete = False

    @property
    def name(self) -> str:
        return self.pool_test.name

    @cached_property
    def positives(self) -> tuple[int, ...]:
        return tuple(code for code, kind in enumerate(self.kinds) if kind[0])

    def members(self, codes: Ints) -> Members:
        """Pools that gave these reports, each as a row for every retest that it holds."""
        kinds = np.array(self.kinds)[codes]
        pool, retest = np.nonzero(kinds[:, 1:])
        copies = kinds[pool, retest + 1].astype(np.float64)
        return Members(pool, copies, retest, kinds[:, 0], self.pool_test, self.retest_test)

    def report_bands(self) -> Mapping[Report, Sequence[Band]]:
        return {
            f"{self.pool_test.report(code)}, retests {cleared} negative and {found} positive, "
            f"{rest} not retested": self._kind_bands(code, (cleared, found, rest))
            for code, cleared, found, rest in self.kinds
        }

    def _kind_bands(self, code: int, members: Sequence[int]) -> list[Band]:
        """Given k positive members, every choice of them is equally likely.

        So the retests' probability is the coefficient of x^k in the product of (c + a x), over
        C(size, k).
        """
        ways = np.ones(1)
        retests = np.repeat(np.arange(3), members)
        for factor in np.transpose(report_probabilities(self.retest_test, retests)):
            ways = np.convolve(ways, factor)
        counts = np.arange(len(ways))
        none, some = report_probabilities(self.pool_test, np.array([code]))
        own = np.where(counts > 0, some, none)
        weights = own * ways / comb(counts[-1], counts)
        return [Band(k, k, Fraction(weight)) for k, weight in enumerate(weights.tolist())]


def tests_of(rule: Rule) -> dict[str, Threshold]:
    """A rule's tests that have a sensitivity and a specificity, by the prefix of their options."""
    if isinstance(rule, Retested):
        return {"": rule.pool_test, "retest_": rule.retest_test}
    return {"": rule} if isinstance(rule, Threshold) else {}


def validations_of(rule: Rule) -> dict[str, Validation]:
    """The accuracies that were given as validation counts, by the names of their options."""
    return {
        prefix + name: counts
        for prefix, test in tests_of(rule).items()
        for name, counts in test.validations.items()
    }
