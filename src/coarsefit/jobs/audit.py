"""`audit`: what a coarse rule throws away."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Unpack

import numpy as np

from coarsefit import progress
from coarsefit.arrays import Floats
from coarsefit.inference.audit import frequencies, information_kept, merged_reports, naive_rates
from coarsefit.inference.fitting import tidy
from coarsefit.inference.intervals.default import LR_USED
from coarsefit.inference.maximum import maximum_loglik
from coarsefit.inference.methods import choose
from coarsefit.jobs.common import job, note_lists, scale, settings_of
from coarsefit.jobs.options import Level, Per
from coarsefit.jobs.rates import Fit, Rates, fit_reports
from coarsefit.jobs.results import Result, Results
from coarsefit.model import likelihood
from coarsefit.model.cells import Cells
from coarsefit.model.rule import Report, Rule
from coarsefit.model.rules import Count
from coarsefit.options import Option
from coarsefit.tables.options import ReadOptions
from coarsefit.tables.reading import gather
from coarsefit.tables.results import ResultTable
from coarsefit.tables.rule_files import to_rule
from coarsefit.views import audit as audit_view
from coarsefit.views.view import View

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Naive(NamedTuple):
    """A shortcut's answer, and how many times less likely it makes the coarse reports."""

    rate: float | None
    loglik: float | None
    times_less_likely: float | None


class Frequency(NamedTuple):
    report: Report
    observed: int
    fitted: float | None


@dataclass(frozen=True, repr=False, kw_only=True)
class Audit(Result):
    pools: int
    before: Fit | None  # None for reports that were recorded coarsely.
    after: Fit
    information_kept: float | None
    pools_needed: float | None
    identified: bool
    merged: Mapping[str, list[str]]
    naive: Mapping[str, Naive]
    frequencies: tuple[Frequency, ...]  # Of the reports as recorded.
    notes: tuple[str, ...]


class Audits(Results[Audit]):
    row_type = Audit

    def view(self) -> View:
        return audit_view.view(self.table)

    def draw(self) -> "Figure":
        from coarsefit.plots.audit import plot_audit

        return plot_audit(self.table, *self.cells)

    def _row(self, index: int, record: dict[str, Any]) -> Audit:
        for name, cells in zip(("before", "after"), self.cells, strict=True):
            if record[name] is not None:
                record[name] = Rates(self.table.columns[name], [cells])[index]
        return super()._row(index, record)


@job(Audit)
def audit(
    data: Any = None,
    /,
    *,
    to: Annotated[
        Rule | str | None,
        Option(
            "Coarser rule",
            "The coarser rule. Without it, the reports are compared with exact counts.",
            "rule",
        ),
    ] = None,
    level: Level = 0.95,
    per: Per = 1,
    **options: Unpack[ReadOptions],
) -> Audits:
    """Show what a coarse rule throws away."""
    method = choose(level=level)
    per = scale(per)
    target = None if to is None else to_rule(to)
    reports = gather(data, options)
    coarse = reports if target is None else reports.coarsen(target)
    after = fit_reports(coarse, method, per).table
    before = None if target is None else fit_reports(reports, method, per).table
    cells = reports.cells
    groups = reports.groups.count
    fine = cells.strata.retally(rule=Count()) if target is None else cells
    rate = (after if before is None else before).columns["rate"]
    log_intensity = np.where(np.isnan(rate), np.nan, maximum_loglik(cells)[0])
    kept = tidy(information_kept(fine, coarse.rule, log_intensity))
    with np.errstate(divide="ignore", invalid="ignore"):
        needed = np.ceil(cells.total() / kept - 1e-9)
    # The two fits may differ in method, as when only the coarse reports have no order.
    if before is not None and before.settings["interval"] != after.settings["interval"]:
        before, after = (_naming_lr(table) for table in (before, after))
    columns = {
        "pools": cells.total(),
        "before": [None] * groups if before is None else before,
        "after": after,
        "information_kept": kept,
        "pools_needed": needed,
        "identified": (~np.isnan(after.columns["rate"])).tolist(),
        "merged": [merged_reports(fine, coarse.rule)] * groups,
        "naive": _naive(coarse.cells, after.columns["loglik"], per),
        "frequencies": [
            _frequencies(cells, g, log_intensity[g])
            for g in progress.track(range(groups), "Auditing")
        ],
        "notes": note_lists(
            {
                "boundary-limit": np.isinf(log_intensity) & ~np.isnan(kept),
                "information-undefined": np.isnan(kept) & (cells.total() > 0),
            },
            groups,
        ),
    }
    settings = settings_of(cells.rule, method, per) | {
        "interval": after.settings["interval"],
        "to": None if target is None else target.name,
    }
    return Audits(
        ResultTable(settings, reports.groups, columns, reports.origin), [fine, coarse.cells]
    )


def _naming_lr(fits: ResultTable) -> ResultTable:
    """The same fits, with any likelihood-ratio limits named in the notes and not in the head."""
    if fits.settings["interval"] != "lr":
        return fits
    notes = [(*each, LR_USED) for each in fits.columns["notes"]]
    settings = {**fits.settings, "interval": choose().interval}
    return replace(fits, settings=settings, columns={**fits.columns, "notes": notes})


def _naive(cells: Cells, best: Floats, per: float) -> list[dict[str, Naive]]:
    answers: list[dict[str, Naive]] = [{} for _ in best]
    for name, rate in naive_rates(cells).items():
        loglik = np.where(
            np.isnan(rate), np.nan, likelihood.loglik(cells, cells.hidden.log_intensity(rate))
        )
        with np.errstate(over="ignore"):
            rows = np.array([rate * per, loglik, np.exp(np.maximum(best - loglik, 0))]).T.tolist()
        for answer, row in zip(answers, rows, strict=True):
            answer[name] = Naive(*(None if value != value else value for value in row))
    return answers


def _frequencies(cells: Cells, group: int, log_intensity: float) -> tuple[Frequency, ...]:
    part = cells.take(np.array([group]))
    rows = frequencies(part, log_intensity) if len(part.code) else []
    return tuple(
        Frequency(report, int(seen), None if fitted != fitted else fitted)
        for report, seen, fitted in rows
    )
