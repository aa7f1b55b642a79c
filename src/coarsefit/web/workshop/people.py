"""Exercise 2: people tested one by one. More of them give a sharper likelihood."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from coarsefit.errors import InputError
from coarsefit.jobs.fit import fit
from coarsefit.model.numbers import whole
from coarsefit.model.reports import Reports
from coarsefit.web.messages import Message
from coarsefit.web.workshop.numerals import decimals, read_share

_MOST_PEOPLE = 5_000


def curves(message: Message) -> dict[str, Any]:
    share, sizes = read_share(message.text("share"), "share"), message.texts("sizes", 5)
    if not sizes:
        raise InputError("Give at least one number of people.", option="sizes")
    return {
        "samples": [
            _sample(whole(size, "The number of people", 1, _MOST_PEOPLE, "sizes"), share)
            for size in sizes
        ]
    }


def _sample(people: int, share: Fraction) -> dict[str, Any]:
    positives = math.floor(people * share + Fraction(1, 2))
    reports, mean = (
        Reports({"positive": positives, "negative": people - positives}, size=1),
        Fraction(positives, people),
    )
    best = fit(reports).rate or 0.0
    rates = np.unique(
        np.clip(
            np.r_[np.linspace(0, 1, 201), best + np.linspace(-2, 2, 81) / np.sqrt(people)], 0, 1
        )
    )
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
