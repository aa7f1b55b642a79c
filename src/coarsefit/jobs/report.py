"""What a fit's report holds beside the rates: the likelihood, the audit and the checks."""

from dataclasses import replace
from typing import Any

import numpy as np

from coarsefit import limits
from coarsefit.jobs.audit import audit
from coarsefit.jobs.check import check
from coarsefit.jobs.curve import curve
from coarsefit.jobs.rates import Rates
from coarsefit.model.reports import GroupedReports, Origin
from coarsefit.tables.regrouping import overall_rows
from coarsefit.views import audit as audit_views
from coarsefit.views import check as check_views
from coarsefit.views.finishing import finished
from coarsefit.views.view import Section, View

_OVERLAID = 8


def fit_sections(fits: Rates) -> list[Section]:
    if "cluster" in fits.table.settings:
        # The likelihood, the audit and the checks are all of one rate, which was not fitted.
        return []
    sections = [Section("Does the model hold?", checks_view(fits), [])]
    if len(fits) <= _OVERLAID:
        curves = curve(_reports(fits), **_shared(fits)).images()
        meaning = "The higher a curve is at some rate, the better that rate explains the results."
        sections += [Section("The likelihood", View("", [meaning]), curves)] if curves else []
    if fits.table.settings["rule"] != "count":
        audited = audit_view(fits)
        plotted = len(fits) == 1 and audited.blocks
        plots = audit(_reports(fits), **_shared(fits)).images() if plotted else []
        sections.append(Section("Would exact counts have told more?", audited, plots))
    return sections


def audit_view(fits: Rates) -> View:
    """The audit of a fit's reports against exact counts, or why there is none."""
    if unavailable := _unavailable(fits, "audit"):
        return unavailable
    table = audit(_reports(fits), **_shared(fits)).table
    return replace(finished(audit_views.view(table, brief=True), table), included=(), method=())


def checks_view(fits: Rates) -> View:
    if unavailable := _unavailable(fits, "check"):
        return unavailable
    table = check(_reports(fits)).table
    view = finished(check_views.view(table, brief=True), table)
    return replace(view, title="", included=(), method=())


def _unavailable(fits: Rates, command: str) -> View | None:
    if "cluster" in fits.table.settings:
        return View(f"The {command} is of one rate, so it is left out where sites differ.", [])
    if not fits.cells[0].rule.complete:
        return View(f"The {command} is not defined for pools with retests.", [])
    if len(fits) > limits.REPORT_GROUPS:
        return View(
            f"Past {limits.REPORT_GROUPS:,} groups this is left out. Run coarsefit {command}.", []
        )
    return None


def _reports(fits: Rates) -> GroupedReports:
    """Without any row for all, which would count the pools twice."""
    table = fits.table
    is_whole = overall_rows(table.groups, table.options)
    rows = np.flatnonzero(~is_whole | is_whole.all())
    origin = Origin(nouns=table.nouns._asdict())
    return GroupedReports.of(fits.cells[0].take(rows), table.groups.take(rows), origin)


def _shared(fits: Rates) -> dict[str, Any]:
    return {name: fits.table.settings[name] for name in ("level", "per")}
