import numpy as np
import polars as pl
import pytest
from scipy import stats

import coarsefit as cf
from coarsefit.model.simulation import simulate
from tests.support import RULES, as_reports, close, plain_chance


def test_the_worked_test_is_exact():
    test = cf.check(cf.Reports({0: 2, 1: 2, 2: 4}, size=2, rule=cf.Count()))["fit"]
    assert [test.statistic, test.p_value] == close([1.7619026, 63 / 143])
    assert test.method == "exact"


def test_the_exact_test_with_unequal_sizes_matches_enumeration():
    sizes, seen = np.array([2, 2, 3, 5]), np.array([0, 2, 3, 0])
    every = np.array([k for k in np.ndindex(*(sizes + 1)) if sum(k) == seen.sum()])
    weight = stats.multivariate_hypergeom.pmf(every, sizes, seen.sum())
    dispersion = [
        cf.check(cf.Reports(k, size=sizes, rule=cf.Count()))["dependence"].statistic for k in every
    ]
    test = cf.check(cf.Reports(seen, size=sizes, rule=cf.Count()))["dependence"]
    assert test.p_value == close(weight[np.array(dispersion) >= test.statistic - 1e-9].sum())


def test_many_pools_use_chi_square():
    test = cf.check(cf.Reports({0: 200, 1: 520, "2+": 280}, size=2, rule=cf.Count(2)))["fit"]
    expected = stats.power_divergence(
        [200, 520, 280], 1000 * stats.binom.pmf(range(3), 2, 0.54), 1, lambda_=0
    )
    assert (test.method, [test.statistic, test.p_value]) == ("chi-square", close(list(expected)))


def test_alarms_of_one_size_are_not_told_that_they_passed():
    for test in cf.check(cf.Reports({"positive": 6, "negative": 20}, size=10)).tests:
        assert test.p_value is None
        assert test.verdict.startswith("Cannot be tested")


def test_too_few_positives_for_the_specificity_do_not_fit():
    assert cf.check(cf.Reports({"negative": 100}, size=10, rule=cf.Alarm(specificity=0.9)))[
        "fit"
    ].flagged


@pytest.mark.parametrize("rule", [cf.Count(), cf.Bins("0,1-2,3+")])
def test_overdispersion_is_found(rule):
    counts = cf.Reports({0: 30, 1: 4, 2: 2, 5: 6, 8: 4}, size=10, rule=cf.Count())
    assert cf.check(counts.coarsen(rule))["dependence"].p_value < 0.001


def test_drift_and_clusters_are_found_and_seeded():
    frame = pl.DataFrame(
        {"week": range(1, 13), "site": list("abc") * 4, "y": [0, 1, 0, 1, 2, 2, 4, 3, 6, 7, 8, 9]}
    )
    options = {"size": 10, "positives": "y", "pools": 20, "time": "week", "cluster": "site"}
    checked = cf.check(frame, **options)
    assert "rises" in checked["drift"].verdict
    assert not checked["clusters"].flagged
    assert cf.check(frame, **options).tests == checked.tests
    assert cf.check(frame.with_columns(site=pl.col("week") > 6), **options)["clusters"].flagged
    with pytest.raises(cf.InputError, match="dates or numbers"):
        cf.check(frame, **options | {"time": "site"})


def test_a_true_model_is_seldom_flagged():
    checks = cf.check(cf.simulate(0.03, size=[5, 20, 50], pools=8, replicates=150, seed=3))
    for name in ("fit", "dependence"):
        assert sum(each[name].flagged for each in checks) <= 15


@pytest.mark.parametrize("pools", [1, 4000])
@pytest.mark.parametrize("name", RULES)
def test_simulated_reports_follow_the_model(name, pools):
    quiet = next(iter(RULES[name][1](0)))
    design = as_reports(name, [(6, quiet)] * pools).cells.take(
        np.zeros(4000 // pools, dtype=np.int64)
    )
    cells = simulate(
        design, design.hidden.log_intensity(np.full(design.groups, 0.25)), np.random.default_rng(0)
    )
    assert cells.pools.sum() == 4000
    for code in np.unique(cells.code).tolist():
        chance = plain_chance(name, design.rule.report(code), 6, 0.25)
        assert (
            stats.binomtest(int(cells.pools[cells.code == code].sum()), 4000, chance).pvalue > 1e-3
        )
