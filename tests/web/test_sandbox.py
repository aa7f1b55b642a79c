"""The sandbox's peaks, ranges and reasons, against a sum over the patterns on a fine grid."""

import json
import random
from itertools import product

import numpy as np
import pytest
from scipy.special import xlogy
from scipy.stats import chi2

from coarsefit.web.messages import Message
from coarsefit.web.workshop.sandbox import simulate

GRID = np.linspace(0, 1, 4001)


def ask(cells, rate, pools, seed=1):
    """`cells` has a letter for each pattern, in binary order."""
    size = len(cells).bit_length() - 1
    routes = dict(zip(map("".join, product("01", repeat=size)), cells, strict=True))
    question = {"routes": routes, "rate": rate, "pools": pools, "seed": seed}
    return routes, simulate(Message(json.dumps(question)))


def loglik(routes, seen, rate):
    probabilities = dict.fromkeys(seen, 0)
    for pattern, cell in routes.items():
        probabilities[cell] += rate ** pattern.count("1") * (1 - rate) ** pattern.count("0")
    return sum(xlogy(pools, probabilities[cell]) for cell, pools in seen.items())


def test_the_ranges_hold_just_the_rates_above_the_cut_and_each_peak_is_named():
    generator = random.Random(1)
    split = 0
    for seed in range(60):
        cells = ["A", "B", *generator.choices("ABC"[: 2 + seed % 2], k=14)]
        routes, reply = ask(cells, generator.choice([0.1, 0.25, 0.8]), 60, seed)
        curve = loglik(routes, reply["seen"], GRID)
        drop = curve.max() - curve
        if drop[0] == 0 or drop[-1] == 0:
            continue  # A boundary has a cut of its own.
        shaded = np.any([(low <= GRID) & (high >= GRID) for low, high in reply["ranges"]], axis=0)
        cut = chi2.ppf(0.95, 1) / 2
        assert drop[shaded].max() < cut + 1e-3
        assert drop[~shaded].min() > cut - 1e-3
        padded = np.r_[np.inf, drop, np.inf]
        peaks = GRID[(drop < padded[:-2]) & (drop <= padded[2:]) & (drop < np.log(100))]
        assert [peak["rate"] for peak in reply["peaks"]] == pytest.approx(peaks, abs=3e-4)
        if reply["estimate"] != "no unique estimate":
            assert reply["explanation"].count("Another peak") == len(peaks) - 1
        split += len(reply["ranges"]) > 1
    assert split > 10


def test_with_every_pool_quiet_the_limit_makes_that_outcome_five_percent_likely():
    _, reply = ask("ABBB", 0, 60)
    assert reply["ranges"] == [(0, pytest.approx(1 - 0.05 ** (1 / 120)))]


@pytest.mark.parametrize(
    ("cells", "rate", "reason"),
    [
        ("ABBA", 0.2, "Swapping successes and failures"),
        ("ABBABBBA", 0, "Both patterns go to A"),
        ("ABBABBBA", 0.1, "turns back as the rate grows"),
        ("AAAA", 0.2, "Every pattern gives the same report"),
    ],
)
def test_a_tie_is_given_its_own_reason(cells, rate, reason):
    assert reason in ask(cells, rate, 60)[1]["explanation"]


def test_a_tie_by_chance_is_not_called_permanent():
    # B and C mirror each other, so the curve is symmetric only when they are seen equally often.
    replies = (ask("ABBCBCCA", 0.5, 8, seed)[1] for seed in range(300))
    tie = next(r for r in replies if len(r["peaks"]) > 1 and r["seen"]["B"] == r["seen"]["C"] > 0)
    assert "More pools could break the tie" in tie["explanation"]
