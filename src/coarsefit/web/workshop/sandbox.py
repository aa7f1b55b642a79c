"""The sandbox: any routing of the hidden patterns, tried on simulated pools."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.errors import InputError, require_choice
from coarsefit.inference.audit import information_kept
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.maximum import maximise
from coarsefit.inference.peaks import likelihood_ratio_ranges, peaks
from coarsefit.jobs import simulate as simulation
from coarsefit.model.numbers import whole
from coarsefit.model.reports import Reports
from coarsefit.model.rules import Count, Routing
from coarsefit.views import numbers
from coarsefit.web.messages import Message
from coarsefit.web.workshop.explanations import Findings, explain
from coarsefit.web.workshop.numerals import read_count, read_share

_LARGEST_SIZE = 4
_MOST_POOLS = 10_000
_CELLS = tuple("ABCDE")
_VISIBLE = 0.01  # A lower peak than this share of the maximum does not show on the chart.


def simulate(message: Message) -> dict[str, Any]:
    pools = read_count(message.text("pools"), "The number of pools", 0, _MOST_POOLS, "pools")
    truth = float(read_share(message.text("rate"), "rate"))
    seed = whole(message.text("seed"), "The seed", 0, 2**53)
    routes = _read_routes(message)
    rule = Routing(routes)
    hidden = _draw_patterns(sorted(routes), truth, pools, seed)
    seen: Counter[str] = Counter()
    for pattern, count in hidden.items():
        seen[routes[pattern]] += count
    reports = Reports(seen, rule=rule)
    found = _examine(reports, routes)
    rates = _rates_to_draw(found, pools)
    loglik = reports.loglik(rates)
    return {
        "hidden": hidden,
        "seen": dict(sorted(seen.items())),
        "rates": rates.tolist(),
        "curve": np.exp(loglik - loglik.max()).tolist(),
        "truth": truth,
        "peaks": [peak._asdict() for peak in found.peaks],
        "ranges": found.ranges,
        "estimate": "no unique estimate" if found.rate is None else _rate_text(found.rate),
        "interval": ", or ".join(" to ".join(map(_rate_text, ends)) for ends in found.ranges),
        "kept": "undefined" if found.kept is None else numbers.percent(found.kept),
        "explanation": explain(found, reports, routes),
    }


def _read_routes(message: Message) -> Mapping[str, str]:
    routes = message.mapping("routes")
    if not 2 <= len(routes) <= 2**_LARGEST_SIZE:
        raise InputError(f"Route every pattern of a pool of 1 to {_LARGEST_SIZE} trials.")
    for cell in routes.values():
        require_choice("cell", cell, _CELLS)
    return routes


def _draw_patterns(patterns: list[str], rate: float, pools: int, seed: int) -> dict[str, int]:
    """The patterns are drawn apart from the routes, so that a new routing sees the same pools."""
    if not pools:
        return dict.fromkeys(patterns, 0)
    bare = Routing({pattern: f"pattern {pattern}" for pattern in patterns})
    drawn = simulation.simulate(rate, size=bare.size, pools=pools, rule=bare, seed=seed).histogram
    return {pattern: drawn.get(f"pattern {pattern}", 0) for pattern in patterns}


def _examine(reports: Reports, routes: Mapping[str, str]) -> Findings:
    if not reports.pools or len(set(routes.values())) == 1:
        return Findings(rate=None, peaks=[], ranges=[(0.0, 1.0)], kept=None)
    top = maximise(reports.cells)
    visible = [peak for peak in peaks(top) if peak.height >= _VISIBLE]
    # Only a likelihood-ratio interval can be read off the curve that the learner sees.
    ranges = likelihood_ratio_ranges(top, Confidence(0.95))
    if top.several[0] and not top.identified[0]:
        return Findings(rate=None, peaks=visible, ranges=ranges, kept=None)
    counts = reports.cells.strata.retally(rule=Count())
    kept = float(information_kept(counts, reports.rule, top.log_intensity)[0])
    highest = max(visible, key=lambda peak: peak.height)
    return Findings(highest.rate, visible, ranges, None if np.isnan(kept) else round(kept, 12))


def _rates_to_draw(found: Findings, pools: int) -> Floats:
    """An even grid, a finer one around each peak, and the ends of each range."""
    nearby = np.linspace(-2, 2, 61) / np.sqrt(pools + 1)
    around_peaks = [peak.rate + nearby for peak in found.peaks]
    rates = np.concatenate([np.linspace(0, 1, 301), *around_peaks, np.ravel(found.ranges)])
    return np.unique(np.clip(rates, 0, 1))


def _rate_text(rate: float) -> str:
    """A boundary is a plain 0 or 1, and no other rate is rounded to one."""
    if rate in (0, 1):
        return f"{rate:g}"
    return numbers.figure(rate, 6 if rate > 0.999 else 4)
