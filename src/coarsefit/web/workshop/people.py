"""Exercise 2: people tested one by one. More of them give a sharper likelihood."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from coarsefit.errors import InputError
from coarsefit.model.reports import Reports
from coarsefit.views import numbers
from coarsefit.web.messages import Message
from coarsefit.web.workshop.numerals import decimals, read_count, read_share

_MOST_PEOPLE = 5_000


def curves(message: Message) -> dict[str, Any]:
    sizes = [
        read_count(text, "The number of people", 1, _MOST_PEOPLE, f"size_{place}")
        for place, text in enumerate(message.texts("sizes", 5), start=1)
    ]
    if not sizes:
        raise InputError("Give at least one number of people.", option="sizes")
    share = read_share(message.text("share"), "share")
    uneven = [people for people in dict.fromkeys(sizes) if (people * share).denominator > 1]
    return {
        "samples": [_sample(people, share) for people in sizes],
        "rounding": " ".join(_rounding(people, share) for people in uneven),
    }


def _positives(people: int, share: Fraction) -> int:
    return math.floor(people * share + Fraction(1, 2))


def _rounding(people: int, share: Fraction) -> str:
    positives = _positives(people, share)
    return (
        f"{numbers.short(float(100 * share), 8)}% of {people:,} is "
        f"{numbers.short(float(people * share), 8)}, which is rounded to {positives:,} positive, "
        f"so that maximum is at {positives / people:.6g}."
    )


def _sample(people: int, share: Fraction) -> dict[str, Any]:
    positives = _positives(people, share)
    reports = Reports({"positive": positives, "negative": people - positives}, size=1)
    mean = Fraction(positives, people)
    best = float(mean)
    around_peak = best + np.linspace(-2, 2, 81) / np.sqrt(people)
    rates = np.unique(np.clip(np.r_[np.linspace(0, 1, 201), around_peak], 0, 1))
    return {
        "people": people,
        "positives": positives,
        "best": best,
        "best_text": f"{best:.6g}",
        "likelihood_text": decimals(reports.likelihood(mean, histogram=True)),
        "loglik_text": f"{reports.loglik(best) + 0.0:.8f}",
        "rates": rates.tolist(),
        "likelihood": reports.likelihood(rates, histogram=True).tolist(),
        "loglik": [
            value if value > -math.inf else None for value in reports.loglik(rates).tolist()
        ],
    }
