import math

import numpy as np
import polars as pl
import pytest
from scipy import stats

import coarsefit as cf
from coarsefit.inference.comparison import holm
from tests.support import RULES, Z, as_reports, close, draw_rows, maximum

BATCH = {"positives": "y", "pools": "n", "between": "arm"}


@pytest.mark.parametrize("rates", [(0.1, 0.25), (0.2, 0), (0, 0.2), (0, 0), (1, 0.1)])
@pytest.mark.parametrize("name", ["alarm", "imperfect", "bins"])
def test_profile_limits_solve_their_equation(name, rates):
    generator = np.random.default_rng(4)
    rows = [draw_rows(generator, name, [2, 6] * 10, rate) for rate in rates]
    base, other = (as_reports(name, each) for each in rows)
    frame = pl.DataFrame(
        [(arm, s, r) for arm, each in zip("ab", rows, strict=True) for s, r in each],
        ["arm", "size", "report"],
        orient="row",
    )
    found = cf.compare(frame, between="arm", rule=RULES[name][0])
    best = cf.fit(base).loglik + cf.fit(other).loglik
    assert found.p_value == close(stats.chi2.sf(2 * (best - cf.fit(base + other).loglik), 1), 1e-6)
    (pair,) = found.pairs
    assert (pair.label, pair.baseline) == ("b", "a")
    for d in {pair.difference.low, pair.difference.high} - {-1, 1}:
        height = maximum(
            lambda p, d=d: base.loglik(p) + other.loglik(min(max(p + d, 0), 1)),
            max(0, -d),
            min(1, 1 - d),
        )
        assert height == close(best - Z**2 / 2, 1e-6)
    for r in {pair.ratio.low, pair.ratio.high} - {0, math.inf}:
        height = maximum(
            lambda p, r=r: base.loglik(p) + other.loglik(min(p * r, 1)), 0, min(1, 1 / r)
        )
        assert height == close(best - Z**2 / 2, 1e-6)
    assert (pair.ratio.high == math.inf) == (cf.fit(base, interval="lr-plain").low == 0)


@pytest.mark.parametrize(
    ("first", "second", "limits"),
    # Newcombe (1998), Statistics in Medicine 17:873, table II, Mee's method.
    [
        ((56, 70), (48, 80), (0.0533, 0.3377)),
        ((5, 56), (0, 29), (-0.0313, 0.1926)),
        ((0, 10), (0, 20), (-0.1611, 0.2775)),
    ],
)
def test_the_score_interval_for_single_trials_is_mees(first, second, limits):
    frame = pl.DataFrame([("b", *first), ("a", *second)], ["arm", "y", "n"], orient="row")
    difference = cf.compare(frame, size=1, interval="score", **BATCH).pairs[0].difference
    assert [difference.low, difference.high] == close(limits, 0, 1e-4)


def test_within_groups_one_odd_group_stops_nothing():
    frame = pl.DataFrame(
        {"year": [1, 1, 2, 3, 3], "arm": list("abbab"), "y": [2, 6, 1, 0, 9], "n": [9] * 5}
    )
    both, alone, extreme = cf.compare(
        cf.read(frame, amount=2, positives="y", pools="n", by="year", keep="arm"),
        between="arm",
        interval="wald",
    )
    assert both.pairs[0].ratio.estimate == close(math.log(3 / 9) / math.log(7 / 9))
    assert (alone.p_value, alone.pairs, alone.notes) == (None, (), ("one-group",))
    assert extreme.pairs[0].difference.high == math.inf
    assert "lr-at-boundary" in extreme.pairs[0].notes


def test_a_default_baseline_with_no_positive_pool_is_pointed_out():
    pools = pl.DataFrame({"g": list("abb"), "size": 5, "result": [0, 1, 0]})
    assert "Choose another with baseline=" in str(cf.compare(pools, between="g"))


def test_every_pair_has_eldas_chi_square_and_holms_adjustment():
    positives = [2, 3, 2, 1, 6, 5, 6, 1, 2, 3, 4, 2, 6, 6, 6, 1]  # The example of statmod::elda.
    frame = pl.DataFrame(
        {"arm": np.repeat([1, 2, 3, 4], 4), "amount": [30000, 20000, 4000, 500] * 4, "y": positives}
    )
    found = cf.compare(frame, between="arm", positives="y", pools=6, pairs="all")
    assert [pair.baseline + pair.label for pair in found.pairs] == [
        "12",
        "13",
        "14",
        "23",
        "24",
        "34",
    ]
    elda = [16.70, 0.549, 28.71, 12.39, 3.825, 23.85]
    assert [pair.statistic for pair in found.pairs] == close(elda, 1e-3)
    p_values = stats.chi2.sf([pair.statistic for pair in found.pairs], 1)
    assert [pair.p_value for pair in found.pairs] == close(list(p_values))
    assert [pair.p_holm for pair in found.pairs] == close(list(p_values * [4, 1, 6, 3, 2, 5]))
    assert (
        cf.compare(frame, between="arm", positives="y", pools=6, like="elda").pairs == found.pairs
    )


def test_holms_adjustment_never_reverses_two_p_values():
    adjusted = holm(np.array([0.04, np.nan, 0.03, 0.9, 0.6]))
    np.testing.assert_allclose(adjusted, [0.12, np.nan, 0.12, 1, 1])


def test_like_takes_the_tools_estimator_and_interval():
    frame = pl.DataFrame({"arm": ["a", "b"], "y": [2, 7], "n": 24, "size": 50})
    named = cf.compare(frame, estimator="firth", interval="skew-score", **BATCH)
    assert cf.compare(frame, like="pooledinfrate", **BATCH).pairs == named.pairs
    assert named.pairs != cf.compare(frame, **BATCH).pairs
