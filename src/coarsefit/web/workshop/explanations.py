"""Why the sandbox's likelihood has the shape that it has."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from coarsefit.inference.peaks import Peak
from coarsefit.model.reports import Reports
from coarsefit.views import numbers

_TIED = 1 - 1e-8


class Findings(NamedTuple):
    rate: float | None  # None without a unique maximum.
    peaks: list[Peak]
    ranges: list[tuple[float, float]]  # Of the interval.
    kept: float | None  # The share of a count's information, at the estimate.


def explain(found: Findings, reports: Reports, routes: Mapping[str, str]) -> str:
    if not reports.pools:
        return "With no pools the likelihood is 1 at every rate, so there is no unique estimate."
    if not found.peaks:
        return (
            "Every pattern gives the same report, whatever the rate. The likelihood is flat, so "
            "the rate is not identified."
        )
    tied = [peak.rate for peak in found.peaks if peak.height >= _TIED]
    if found.rate is None:
        places = " and ".join(map(numbers.short, tied))
        sentences = [f"The likelihood has tied maxima, at {places}."]
        sentences.append(_cause_of_tie(tied, reports, routes))
    else:
        sentences = [_worth(found.rate, found.kept)]
    sentences += [_lower_peak(peak, found) for peak in found.peaks if peak.height < _TIED]
    if len(found.ranges) > 1:
        sentences.append(
            f"The interval is {len(found.ranges)} separate ranges, because the curve rules out "
            "the rates between them."
        )
    elif sum(_in_interval(peak, found) for peak in found.peaks) > 1:
        sentences.append(
            "The dip between the peaks is too shallow to rule out any rate, so they share a range."
        )
    return " ".join(sentences)


def _cause_of_tie(rates: list[float], reports: Reports, routes: Mapping[str, str]) -> str:
    probabilities = np.array(list(reports.probabilities(np.array(rates)).values()))
    if np.ptp(probabilities, axis=1).max() > 1e-6:
        return (
            "These rates give the reports different probabilities, and happen to fit this sample "
            "equally well. More pools could break the tie."
        )
    if _symmetric(routes):
        cause = (
            "Swapping successes and failures leaves every report's probability as it was, so p "
            "and 1 - p look the same."
        )
    elif rates == [0, 1]:
        none = min(routes)
        cause = (
            f"At a rate of 0 every pool is {none}, and at a rate of 1 every pool is {max(routes)}. "
            f"Both patterns go to {routes[none]}."
        )
    else:
        cause = (
            "Under this routing a report's probability turns back as the rate grows, and these "
            "rates give every report the same probability."
        )
    return f"{cause} More pools would never choose between these rates."


def _symmetric(routes: Mapping[str, str]) -> bool:
    """Whether each cell has as many patterns with k successes as with k failures."""
    by_successes = Counter((cell, pattern.count("1")) for pattern, cell in routes.items())
    by_failures = Counter((cell, pattern.count("0")) for pattern, cell in routes.items())
    return by_successes == by_failures


def _worth(rate: float, kept: float | None) -> str:
    if rate in (0, 1):
        return f"The maximum is at the boundary, p = {rate:g}. It is a valid estimate all the same."
    if kept is not None and kept > 1 - 1e-9:
        return (
            "This routing loses nothing: which trials succeeded says no more about the rate than "
            "how many did."
        )
    if not kept:
        return (
            "At this rate the reports' probabilities are at a turning point, so they barely tell "
            "nearby rates apart."
        )
    return (
        f"At the estimate, one of these reports is worth {numbers.percent(kept)} of an exact count."
    )


def _lower_peak(peak: Peak, found: Findings) -> str:
    verdict = "cannot be ruled out" if _in_interval(peak, found) else "is outside the interval"
    return (
        f"Another peak, at {numbers.short(peak.rate)}, is {numbers.percent(peak.height)} "
        f"as high and {verdict}."
    )


def _in_interval(peak: Peak, found: Findings) -> bool:
    return any(low <= peak.rate <= high for low, high in found.ranges)
