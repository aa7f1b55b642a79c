"""`check`: whether the model holds."""

from dataclasses import asdict, dataclass, fields
from functools import cache
from typing import Annotated, Any, Unpack

import numpy as np

from coarsefit import progress
from coarsefit.arrays import Floats
from coarsefit.errors import InputError, listed, quoted
from coarsefit.inference.checks import assumptions
from coarsefit.inference.checks.assumptions import Test
from coarsefit.inference.maximum import maximum_loglik
from coarsefit.inference.misfit import fit_warnings
from coarsefit.jobs.common import (
    job,
    note_lists,
    parts_by_group,
    scale,
    settings_of,
    split_off,
    tallies,
)
from coarsefit.jobs.options import Per, Seed
from coarsefit.jobs.results import Result, Results
from coarsefit.model.cells import Cells
from coarsefit.model.groups import Groups
from coarsefit.model.numbers import whole
from coarsefit.model.reports import Recorded
from coarsefit.model.validity import require_complete
from coarsefit.options import Option
from coarsefit.tables.options import ReadOptions
from coarsefit.tables.reading import gather
from coarsefit.tables.regrouping import overall_rows
from coarsefit.tables.results import ResultTable
from coarsefit.views import check as check_view
from coarsefit.views.view import View
from coarsefit.views.warnings import with_warnings


@dataclass(frozen=True, repr=False, kw_only=True)
class Check(Result):
    """One group's tests. `check["fit"]` picks one by name."""

    pools: int
    positives: int | None
    trials: int | None
    tests: tuple[Test, ...]
    notes: tuple[str, ...]

    def __getitem__(self, name: str) -> Test:
        return {test.name: test for test in self.tests}[name]


class Checks(Results[Check]):
    row_type = Check

    @property
    def common(self) -> Test | None:
        """The test of one slope on log size for all groups, if any of them has a slope."""
        return check_view.common_test(self.table)

    def view(self) -> View:
        return with_warnings(check_view.view(self.table), self.table)


@job(Check)
def check(
    data: Any = None,
    /,
    *,
    time: Annotated[
        str | None, Option("Time", "A column of dates or numbers, to test for drift.", "column")
    ] = None,
    cluster: Annotated[
        str | None,
        Option("Sites", "A column of sites, to test for differences between them.", "column"),
    ] = None,
    seed: Seed = 0,
    per: Per = 1,
    **options: Unpack[ReadOptions],
) -> Checks:
    """Test whether the model holds.

    Test the fit and the independence of trials; and drift over `time` and between `cluster`s.
    """
    seed = whole(seed, "--seed", 0, 2**63, "seed")
    per = scale(per)
    fine = gather(data, options, time=time, cluster=cluster)
    require_complete(fine.rule)
    reports, _ = split_off(fine, time, cluster)
    cells = reports.cells
    log_intensity, _ = maximum_loglik(cells)
    slopes = assumptions.slopes(cells, log_intensity)
    parts = {
        name: _parts(fine, column, other, reports.groups.count, ordered=name == "drift")
        for name, column, other in (("drift", time, cluster), ("clusters", cluster, time))
        if column is not None
    }
    tests = []
    for group in progress.track(range(cells.groups), "Checking"):
        own = cells.take(np.array([group]))
        at = float(log_intensity[group])
        tests.append(
            (
                assumptions.check_fit(own, at, seed),
                assumptions.check_dependence(own, at, tuple(slopes[:, group]), seed),
                *(
                    assumptions.check_variation(name, each[group], seed)
                    for name, each in parts.items()
                ),
            )
        )
    own_pools = np.flatnonzero(~overall_rows(reports.groups, options))
    common = (
        {"common": cache(lambda: _common(cells.take(own_pools), log_intensity[own_pools], seed))}
        if reports.groups.keys
        else {}
    )
    settings = settings_of(cells.rule, None, per, time=time, cluster=cluster, seed=seed)
    notes = note_lists(fit_warnings(cells), cells.groups)
    columns = {**tallies(cells), "tests": tests, "notes": notes}
    return Checks(ResultTable(settings, reports.groups, columns, reports.origin, common))


def _parts(
    fine: Recorded, column: str, other: str | None, groups: int, ordered: bool
) -> list[Cells]:
    """Each group's pools by the values of one column. Pools with no value there are left out."""
    data, _ = split_off(fine, None if other == column else other)
    key = data.groups.keys[column]
    if ordered and not key.ordered:
        raise InputError(
            f"--time needs dates or numbers, which have an order, but {quoted(column)} holds "
            f"{listed(key.labels, 4)}. To test for differences between them, use --cluster.",
            option="time",
        )
    named = ~key.blank()
    members = parts_by_group(data, data.groups.without(column)[1], groups)
    return [data.cells.take(each[named[each]]) for each in members]


def _common(cells: Cells, log_intensity: Floats, seed: int) -> ResultTable:
    test = assumptions.check_common_slope(cells, log_intensity, seed)
    columns = {
        field.name: [] if test is None else [asdict(test)[field.name]] for field in fields(Test)
    }
    return ResultTable({}, Groups(count=int(test is not None)), columns)
