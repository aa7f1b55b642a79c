"""The sandbox: any routing of the hidden patterns, tried on simulated pools."""

from collections import Counter
from typing import Any

import numpy as np

from coarsefit.errors import InputError, require_choice
from coarsefit.inference.maximum import maximise
from coarsefit.jobs import simulate as simulation
from coarsefit.jobs.audit import audit
from coarsefit.jobs.rates import Fit
from coarsefit.model.numbers import whole
from coarsefit.model.reports import Reports
from coarsefit.model.rules import Routing
from coarsefit.views import numbers
from coarsefit.web.messages import Message
from coarsefit.web.workshop.numerals import read_share

_LARGEST_SIZE, _MOST_POOLS = 4, 10_000
_CELLS = tuple("ABCDE")


def simulate(message: Message) -> dict[str, Any]:
    routes, rate = message.mapping("routes"), float(read_share(message.text("rate"), "rate"))
    pools = whole(message.text("pools"), "The number of pools", 0, _MOST_POOLS, "pools")
    if not 2 <= len(routes) <= 2**_LARGEST_SIZE:
        raise InputError(f"Route every pattern of a pool of 1 to {_LARGEST_SIZE} trials.")
    for cell in routes.values():
        require_choice("cell", cell, _CELLS)
    rule, seed = Routing(routes), whole(message.text("seed"), "The seed", 0, 2**53)
    # The patterns are drawn apart from the routes, so that a new routing sees the very same pools.
    bare = Routing({pattern: f"pattern {pattern}" for pattern in sorted(routes)})
    drawn = (
        simulation.simulate(rate, size=rule.size, pools=pools, rule=bare, seed=seed).histogram
        if pools
        else {}
    )
    hidden = {pattern: drawn.get(f"pattern {pattern}", 0) for pattern in routes}
    seen: Counter[str] = Counter()
    for pattern, count in hidden.items():
        seen[routes[pattern]] += count
    reports = Reports(seen, rule=rule)
    found, peaks = audit(reports), _highest_peaks(reports)
    fitted = found.after
    rates = np.unique(
        np.clip(
            np.r_[
                np.linspace(0, 1, 301),
                *(np.linspace(-2, 2, 61) / np.sqrt(pools + 1) + p for p in peaks),
            ],
            0,
            1,
        )
    )
    estimate, interval = numbers.estimate(fitted.rate, fitted.low, fitted.high)
    return {
        "hidden": hidden,
        "seen": dict(sorted(seen.items())),
        "rates": rates.tolist(),
        "curve": np.exp(reports.loglik(rates) - (fitted.loglik or 0)).tolist(),
        "truth": rate,
        "peaks": peaks,
        "low": fitted.low,
        "high": fitted.high,
        "estimate": "no unique estimate" if fitted.rate is None else estimate,
        "interval": interval,
        "kept": "undefined"
        if found.information_kept is None
        else numbers.percent(found.information_kept),
        "explanation": _explanation(fitted, peaks, found.information_kept),
    }


def _highest_peaks(reports: Reports) -> list[float]:
    """Where the likelihood is at its maximum; nowhere in particular if it is flat."""
    if not reports.pools:
        return []
    top = maximise(reports.cells)
    land = top.landscape
    tied = land.log_intensity[land.peak & (land.value >= top.loglik[0] - 1e-8)]
    return reports.cells.hidden.rate(tied).tolist() if top.identified[0] or top.several[0] else []


def _explanation(fitted: Fit, peaks: list[float], kept: float | None) -> str:
    if not fitted.pools:
        return "With no pools the likelihood is 1 at every rate, so there is no unique estimate."
    if fitted.rate is None and not peaks:
        return (
            "The likelihood is flat, so the rate is not identified: under this routing the "
            "reports are equally probable at every rate."
        )
    if fitted.rate is None:
        places = " and ".join(numbers.figure(peak, 3) for peak in peaks)
        mirror = (
            "Swapping successes and failures leaves every report's probability as it was, so p "
            "and 1 - p look the same"
        )
        cause = (
            mirror
            if abs(peaks[0] + peaks[-1] - 1) < 1e-6
            else "These rates give the reports the very same probabilities"
        )
        return (
            f"The likelihood has tied maxima, at {places}, so the rate is not identified. "
            f"{cause}. More pools would sharpen the peaks, but never choose between them."
        )
    if fitted.status != "ok":
        return (
            f"The maximum is at the boundary, p = {fitted.rate:g}. It is a valid estimate, and "
            "the other end of the interval is what matters."
        )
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
