"""What a fit's report holds beside the rates: the likelihood, the audit and the checks."""

from typing import Any

from coarsefit import limits
from coarsefit.jobs.audit import audit
from coarsefit.jobs.check import check
from coarsefit.jobs.curve import curve
from coarsefit.jobs.rates import Rates
from coarsefit.model.reports import GroupedReports
from coarsefit.views import check as check_view
from coarsefit.views.view import Section, View

_OVERLAID = 8


def fit_sections(fits: Rates) -> list[Section]:
    if "cluster" in fits.table.settings:
        # The likelihood, the audit and the checks are all of one rate, which was not fitted.
        return []
    curves = curve(_reports(fits), **_shared(fits)).images() if len(fits) <= _OVERLAID else []
    audited = audit_view(fits)
    plotted = len(fits) == 1 and audited.blocks
    plots = audit(_reports(fits), **_shared(fits)).images() if plotted else []
    return [
        Section("Does the model hold?", checks_view(fits), curves),
        Section("What exact counts would have added", audited, plots),
    ]


def audit_view(fits: Rates) -> View:
    """The audit of a fit's reports against exact counts, or why there is none."""
    return _unavailable(fits, "audit") or audit(_reports(fits), **_shared(fits)).view()


def checks_view(fits: Rates) -> View:
    return _unavailable(fits, "check") or check_view.view(check(_reports(fits)).table, brief=True)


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
    return GroupedReports.of(fits.cells[0], fits.table.groups)


def _shared(fits: Rates) -> dict[str, Any]:
    return {name: fits.table.settings[name] for name in ("level", "per")}
