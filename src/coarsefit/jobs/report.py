"""One self-contained HTML file for a result."""

import base64
from datetime import date
from typing import Any

from coarsefit import limits
from coarsefit.errors import InputError
from coarsefit.jobs.audit import audit
from coarsefit.jobs.check import check
from coarsefit.jobs.curve import curve
from coarsefit.jobs.fit import Fits
from coarsefit.jobs.results import Results
from coarsefit.model.reports import GroupedReports
from coarsefit.views import check as check_view
from coarsefit.views.report import Section, page
from coarsefit.views.view import View

_OVERLAID = 8


def report(results: Results[Any]) -> str:
    """A fit's report also holds its likelihood, its audit and its checks."""
    sections = [Section("Results", results.view(), _images(results))]
    if isinstance(results, Fits):
        if len(results) <= _OVERLAID:
            sections[0].images.extend(_images(curve(_reports(results), **_shared(results))))
        audited, checked = audit_view(results), checks_view(results)
        plots = (
            _images(audit(_reports(results), **_shared(results)).as_table())
            if len(results) == 1 and audited.blocks
            else []
        )
        sections += [
            Section("What the reports could not show", audited, plots),
            Section("Does the model hold?", checked, []),
        ]
    return page(results.table, sections, date.today())


def audit_view(fits: Fits) -> View:
    """The audit of a fit's reports against exact counts, or why there is none."""
    return _unavailable(fits, "audit") or audit(_reports(fits), **_shared(fits)).view()


def checks_view(fits: Fits) -> View:
    return _unavailable(fits, "check") or check_view.view(check(_reports(fits)).table, brief=True)


def image_address(results: Results[Any]) -> str:
    """The plot as a data URL. In an image nothing is markup, whatever the labels hold."""
    suffix, kind = (".svg", "svg+xml") if len(results) <= 1_000 else (".png", "png")
    return f"data:image/{kind};base64,{base64.b64encode(results.to_bytes(suffix)).decode()}"


def _unavailable(fits: Fits, command: str) -> View | None:
    if not fits.cells[0].rule.complete:
        return View(f"The {command} is not defined for pools with retests.", [])
    if len(fits) > limits.REPORT_GROUPS:
        return View(
            f"Past {limits.REPORT_GROUPS:,} groups this is left out. Run coarsefit {command}.", []
        )
    return None


def _reports(fits: Fits) -> GroupedReports:
    return GroupedReports.of(fits.cells[0], fits.table.groups)


def _shared(fits: Fits) -> dict[str, Any]:
    return {name: fits.table.settings[name] for name in ("level", "per")}


def _images(results: Results[Any]) -> list[str]:
    try:
        return [image_address(results)]
    except InputError:  # Not every result has a plot.
        return []
