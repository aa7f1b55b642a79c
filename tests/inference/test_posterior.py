import math
from fractions import Fraction

import pytest
from scipy import stats

import coarsefit as cf
from tests.support import CASES, case_reports, close


@pytest.mark.parametrize(
    "case", [c for c in CASES if "jeffreys95" in c["expected"]], ids=lambda c: c["id"]
)
def test_jeffreys_intervals(case):
    found = cf.posterior(case_reports(case), prior="jeffreys")
    assert [found.low, found.high] == close(case["expected"]["jeffreys95"], 1e-5)


def assert_matches(found, law, below):
    expected = [law.mean(), *law.ppf([0.5, 0.025, 0.975]), law.cdf(below)]
    assert [found.mean, found.rate, found.low, found.high, found.probability_below] == close(
        expected, 1e-6, 1e-100
    )


@pytest.mark.parametrize(("a", "b"), [(1, 1), (0.01, 0.2), (3, 500), (1e6, 2e6)])
@pytest.mark.parametrize(("hits", "size"), [(0, 10), (3, 10), (10, 10), (2_000_000, 10**9)])
def test_a_beta_prior_is_conjugate_for_counts(a, b, hits, size):
    law = stats.beta(a + hits, b + size - hits)
    found = cf.posterior(
        cf.Reports([hits], size=size, rule=cf.Count()), prior=f"beta:{a},{b}", below=law.mean()
    )
    assert_matches(found, law, law.mean())


@pytest.mark.parametrize(
    ("prior", "a", "b"),
    [
        ("gamma:2,0.5", 2, 0.5),
        ("gamma:0.001,0.001", 1e-3, 1e-3),
        ("uniform", 1, 0),
        ("jeffreys", 0.5, 0),
    ],
)
def test_a_gamma_prior_is_conjugate_for_amounts(prior, a, b):
    found = cf.posterior(
        cf.Reports([3, 40], amount=[0.1, 1], rule=cf.Count()), prior=prior, below=35
    )
    assert_matches(found, stats.gamma(a + 43, scale=1 / (b + 1.1)), 35)


def test_an_improper_posterior_is_not_given():
    found = cf.posterior(cf.Reports({"positive": 3}, amount=1), prior="uniform")
    assert (found.rate, found.notes) == (None, ("improper-posterior",))


def test_a_likelihood_is_not_a_posterior():
    with pytest.raises(cf.InputError, match="not a posterior"):
        cf.posterior(cf.Reports({"positive": 3}, size=2))


def test_the_curve_is_exact_at_fractions_and_zero_where_impossible():
    half, naive, one = cf.curve(cf.Reports({"positive": 6, "negative": 2}, size=2), at="1/2,3/4,1")
    assert (half.exact, Fraction(naive.exact), one.exact) == (
        "729/65536",
        Fraction(15**6, 16**8),
        "0",
    )
    assert (one.likelihood, one.loglik, half.relative) == (0, -math.inf, close(1))


def test_the_curves_of_people(run):
    line = (
        "curve examples/people.csv --size 1 --positives positive --pools people --by people "
        "--histogram --at 0.2 --format json"
    )
    rows = run(line).json["results"]
    assert [row["likelihood"] for row in rows] == close([0.21819940, 0.13981901, 0.09930021])
    assert [row["sequence_loglik"] for row in rows] == close(
        [-10.00804847, -25.02012118, -50.04024235]
    )


def test_the_curve_shows_tiny_rates_and_does_not_underflow():
    curve = cf.curve(cf.Reports({"positive": 10**4, "negative": 10**8}, size=100))
    assert all(9e-7 < point.rate < 1.1e-6 and math.isfinite(point.loglik) for point in curve)
    assert sum(point.relative > 0.1 for point in curve) >= 5
    assert {point.likelihood for point in curve} == {None}
    assert "e-44" in str(curve)
