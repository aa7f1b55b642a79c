"""`--pool-id`: one row for each member of a pool, in any order."""

from collections.abc import Callable

import numpy as np

from coarsefit import limits
from coarsefit.arrays import Bools, Ints, max_by, min_by, sum_by
from coarsefit.errors import InputError, quoted
from coarsefit.model.members import NOT_RETESTED, Members
from coarsefit.model.rules import Alarm
from coarsefit.tables import words
from coarsefit.tables.layout import Layout
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.scan import Field


class Roster:
    """Which pool each row is in. A pool is kept or left out whole, so that its size stays true."""

    def __init__(self, rows: Rows, layout: Layout) -> None:
        if not isinstance(layout.rule, Alarm):
            raise InputError(
                f"--pool-id works with the rule alarm only, not {layout.rule}.", option="pool-id"
            )
        if len(layout.series) > 1:
            raise InputError(
                "With a row for each member, --report takes one column.", option="report"
            )
        self._rows = rows
        self._layout = layout
        self._test = layout.rule
        self._field = self._role("pool_id")
        self._key = rows.key(self._field)
        self._named = ~rows.blank(self._field)
        self.require_shared(rows.left_out, _SPLIT_BY_WHERE, rows.live | rows.left_out)

    def whole_pools(self, marked: Bools) -> Bools:
        """The rows of every pool that has a marked member."""
        hit = sum_by(self._key.index, marked & self._rows.live, len(self._key.labels)) > 0
        return np.where(self._named, hit[self._key.index], marked)

    def require_shared(self, values: Ints | Bools, fault: str, among: Bools | None = None) -> None:
        """The members of a pool agree."""
        among = self._named & (self._rows.live if among is None else among)
        pool = self._key.index
        pools = len(self._key.labels)
        held = values[among].astype(np.float64)
        differ = max_by(pool[among], held, pools) > min_by(pool[among], held, pools)
        self._refuse(differ[pool], lambda label: f"the members of pool {label} {fault}")

    def members(self) -> tuple[Members, Ints]:
        """The members of the pools that have a report, and each one's row in the tally."""
        rows = self._rows
        pool = self._key.index
        report = self._role("report")
        cut_off = self._layout.cut_off
        code = words.report_codes(rows, report, self._test, self._layout.means, cut_off)
        rows.skip(self.whole_pools(code == words.SKIP), "skipped by --means")
        unreported = ~self.whole_pools(code >= 0)
        words.require_filled(rows, unreported, report, self._test, cut_off)
        rows.skip(unreported, "no report")
        rows.refuse(
            ~self._named, self._field, lambda _: "there is a report but no pool id. Fill it in."
        )
        self.require_shared(
            code,
            "have different reports. Each must hold the pool's report, or a blank.",
            rows.live & (code >= 0),
        )
        order = np.flatnonzero(rows.live)
        order = order[np.argsort(pool[order], kind="stable")]
        kept, renumbered = np.unique(pool[order], return_inverse=True)
        pool_code = max_by(renumbered, code[order].astype(np.float64), len(kept)).astype(np.int64)
        retest, retest_test = self._retests()
        members = Members(
            renumbered, rows.count[order], retest[order], pool_code, self._test, retest_test
        )
        self._refuse(
            np.isin(pool, kept[members.possible() == 0]),
            lambda label: (
                f"the report of pool {label} contradicts its retests, which tests that never "
                "err cannot do. Give --sensitivity and --specificity, or --retest-sensitivity and "
                "--retest-specificity."
            ),
        )
        large = (members.sizes() > limits.RETESTED_SIZE) & ("retest" in self._layout.roles)
        self._refuse(
            np.isin(pool, kept[large]),
            lambda label: (
                f"with --retest, pool {label} is past the limit of {limits.RETESTED_SIZE} members."
            ),
        )
        return members, order

    def _retests(self) -> tuple[Ints, Alarm]:
        options = self._layout.options
        test = Alarm(
            sensitivity=options.get("retest_sensitivity", self._test.sensitivity),
            specificity=options.get("retest_specificity", self._test.specificity),
        )
        if "retest" not in self._layout.roles:
            return np.full(len(self._rows.live), NOT_RETESTED), test
        code = words.report_codes(self._rows, self._role("retest"), test, self._layout.means)
        return np.where(code < 0, NOT_RETESTED, code), test

    def _role(self, name: str) -> Field:
        field = self._layout.roles[name]
        assert isinstance(field, Field)
        return field

    def _refuse(self, bad: Bools, message: Callable[[str], str]) -> None:
        self._rows.refuse(
            bad, self._field, lambda row: message(quoted(self._key.labels[self._key.index[row]]))
        )


_SPLIT_BY_WHERE = "are partly left out by --where, but a pool's report speaks for all of them."
SPLIT_BY_GROUP = (
    "fall in different groups. If these are different pools, give each its own id; if members "
    "differ within a pool, use regress."
)
