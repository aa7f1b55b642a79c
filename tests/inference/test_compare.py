import math
from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import stats

import coarsefit as cf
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


POOLS = pl.DataFrame(
    {
        "week": [1, 1, 1, 1, 2],
        "trap": list("aabba"),
        "species": ["pip", "pip", "pip", "tar", "tar"],
        "size": [10, 10, 10, 5, 8],
        "result": [1, 0, 0, 0, 0],
        "nights": [2, 2, 1, 1, 1],
    }
)
CATCHES = pl.DataFrame(
    {
        "week": [1, 1, 2],
        "species": ["PIP", "tar", "tar"],
        "caught": [90, 12, 8],
        "nights": [3, 3, 1],
    }
)
INDEX = {"species": "species", "by": "week"}
PIP = cf.fit(cf.Reports([1, 0, 0], size=10))


def test_the_vector_index_counts_each_collection_once():
    first, second = cf.vector_index(POOLS, nights="nights", trap="trap", **INDEX)
    assert (first.nights, first.vector_index) == (3, close(10 * PIP.rate))
    reach = math.hypot(10 * (PIP.high - PIP.rate), 5 / 3 * (1 - 0.05 ** (1 / 5)))
    assert [first.low, first.high] == close([10 * PIP.low, 10 * PIP.rate + reach])
    assert [second.vector_index, second.high] == close([0, 8 * (1 - 0.05 ** (1 / 8))])


def test_leaving_out_a_species_keeps_the_traps_that_caught_only_it():
    first = cf.vector_index(POOLS, nights="nights", trap="trap", where="species=tar", **INDEX)[0]
    assert (first.nights, first.caught) == (3, 5)


def test_a_second_table_gives_the_abundance():
    first, _ = cf.vector_index(POOLS, catches=CATCHES, nights="nights", **INDEX)
    assert first.vector_index == close(30 * PIP.rate)
    more = pl.concat(
        [CATCHES, pl.DataFrame({"week": [2], "species": ["pip"], "caught": [4], "nights": [1]})]
    )
    found = cf.vector_index(POOLS, catches=more, nights="nights", **INDEX)
    assert (found[1].vector_index, found[1].notes) == (None, ("untested-species",))
    assert "'2, pip'" in str(found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "never guessed"),
        ({"nights": "nights"}, "trap="),
        ({"total_nights": "nights"}, "different numbers"),
        ({"catches": CATCHES[1:], "nights": "nights"}, "no row in catches=: '1, pip'"),
        ({"catches": pl.concat([CATCHES, CATCHES]), "nights": "nights"}, "cannot simply be added"),
        ({"catches": CATCHES.with_columns(caught=9), "nights": "nights"}, "More were tested"),
    ],
)
def test_effort_is_never_guessed(options, message):
    with pytest.raises(cf.InputError, match=message):
        cf.vector_index(POOLS, **INDEX, **options)


@pytest.mark.parametrize("rate", [0.002, 0.01, 0.03])
def test_the_vector_index_covers_with_one_pool_for_each_species(rate):
    positive, covered = 1 - (1 - rate) ** 50, 0
    for results in product((0, 1), repeat=2):
        pools = pl.DataFrame({"species": ["a", "b"], "size": 50, "result": results})
        index = cf.vector_index(pools, species="species", total_nights=1)
        assert ("all-positive-species" in index.notes) == any(results)
        chance = positive ** sum(results) * (1 - positive) ** (2 - sum(results))
        covered += chance * (index.low <= 100 * rate <= index.high)
    assert covered >= 0.95


def test_one_species_keeps_its_interval_whatever_the_estimator():
    pools = pl.DataFrame({"species": "a", "size": 50, "result": [1] * 19 + [0]})
    index, fit = (
        cf.vector_index(pools, species="species", total_nights=1, estimator="mir"),
        cf.fit(pools),
    )
    assert [index.vector_index, index.low, index.high] == close(
        [19, 1000 * fit.low, 1000 * fit.high]
    )


def test_a_week_without_the_chosen_species_has_an_index_of_0():
    pools = pl.DataFrame({"week": [1, 2], "species": ["b", "a"], "size": 9, "result": [0, 1]})
    found = cf.vector_index(pools, species="species", by="week", total_nights=1, where="species=b")
    assert [(index.caught, index.vector_index) for index in found] == [(9, 0), (0, 0)]
    assert [each.species for each in found[1].species] == ["b"]


@pytest.mark.parametrize("effort", [{"trap": "trap"}, {"catches": CATCHES}])
def test_the_species_rows_add_up_to_the_index(effort):
    options = {"species": "species", "nights": "nights", **effort}
    whole = cf.vector_index(POOLS, by="week", **options)[0]
    parts = cf.vector_index(POOLS, by=["week", "Species"], **options)[:2]
    assert [part.nights for part in parts] == [whole.nights] * 2
    assert sum(part.vector_index for part in parts) == close(whole.vector_index)


def test_a_default_baseline_with_no_positive_pool_is_pointed_out():
    pools = pl.DataFrame({"g": list("abb"), "size": 5, "result": [0, 1, 0]})
    assert "Choose another with baseline=" in str(cf.compare(pools, between="g"))
