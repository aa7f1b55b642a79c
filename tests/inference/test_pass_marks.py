"""Pass marks and their risks, against binomial sums and against the real fit of every outcome."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import stats

import coarsefit as cf
from coarsefit.inference.design.passing import ThresholdTest
from coarsefit.inference.design.plans import Plan, Setting
from coarsefit.inference.methods import choose
from coarsefit.model.hidden import BINOMIAL
from tests.support import close, refused

SEED_LOT = "design power --rate 0.0025 --threshold 0.01 --size 100 --power 0.95"


def positive(rate, size, sensitivity=1, specificity=1):
    empty = (1 - rate) ** size
    return sensitivity * (1 - empty) + (1 - specificity) * empty


def alarms(positives, sizes, pools, **accuracy):
    """The reports of one outcome: so many positives among the pools of each size."""
    return cf.Reports(
        ["positive"] * len(sizes) + ["negative"] * len(sizes),
        size=[*sizes, *sizes],
        freq=[*positives, *(n - y for n, y in zip(pools, positives, strict=True))],
        rule=cf.Alarm(**accuracy),
    )


def test_a_seed_lot(run):
    best = run(f"{SEED_LOT} --format json").json["results"][0]
    assert (best["pools"], best["accept_at_most"], best["reject_at_least"]) == (18, 7, None)
    assert isinstance(best["accept_at_most"], int)
    at_threshold, good = stats.binom.cdf(7, 18, positive(np.array([0.01, 0.0025]), 100))
    assert [round(at_threshold, 4), round(good, 4)] == [0.0300, 0.9707]
    found = [best["risk_at_threshold"], best["power"], best["risk_at_rate"]]
    assert found == close([at_threshold, good, 1 - good])
    text = run(SEED_LOT).out
    assert "accept with at most 7 positive pools of 18" in text
    assert "wrongly accepting is 3.0%" in text
    assert "wrongly rejecting is 2.9%" in text


@pytest.mark.parametrize(
    "options",
    [
        {"size": 100},
        {"size": 25, "level": 0.99, "sensitivity": 0.9, "specificity": 0.95},
        {"size": 100, "interval": "lr"},
        {"amount": 50},
    ],
)
def test_fit_with_a_threshold_passes_at_the_mark_and_fails_past_it(options):
    best = cf.design.power(rate=0.0025, threshold=0.01, power=0.95, **options).best
    verdicts = [
        cf.fit(positives=positives, pools=best.pools, threshold=0.01, **options).below_threshold
        for positives in (0, best.accept_at_most, best.accept_at_most + 1)
    ]
    assert verdicts == [True, True, False]


def test_pools_come_in_whole_clusters():
    best = cf.design.power(rate=0.001, threshold=0.005, size=20, cluster_pools=6).best
    assert (best.pools, best.clusters) == (84, 14)  # The power stays up from 79 pools.


def test_the_plot_is_the_chance_of_passing_by_the_true_rate():
    answer = cf.design.power(rate=2.5e-3, threshold=0.01, size=100, pools=18, per=1000)
    rates, chances = answer.plot().axes[0].lines[0].get_data()
    assert rates.min() < 2.5 < 10 < rates.max()
    assert chances == close(stats.binom.cdf(7, 18, positive(rates / 1000, 100)).tolist())


@pytest.mark.parametrize("accuracy", [{}, {"sensitivity": 0.9, "specificity": 0.9}])
@pytest.mark.parametrize(
    ("side", "interval"), [(None, None), ("both", None), (None, "lr"), ("both", "score")]
)
@pytest.mark.parametrize(("rate", "threshold"), [(0.004, 0.03), (0.08, 0.02)])
def test_the_mark_is_where_the_fit_changes_its_verdict(rate, threshold, side, interval, accuracy):
    best = cf.design.power(
        rate=rate, threshold=threshold, size=20, pools=25, side=side, interval=interval, **accuracy
    ).best
    below = rate < threshold
    rows = [
        {"outcome": y, "size": 20, "result": int(pool < y)} for y in range(26) for pool in range(25)
    ]
    fits = cf.fit(
        pl.DataFrame(rows),
        by="outcome",
        side=side or ("upper" if below else "lower"),
        interval=interval,
        **accuracy,
    )
    passing = [
        int(fit.group["outcome"])
        for fit in fits
        if fit.low is not None and (fit.high < threshold if below else fit.low > threshold)
    ]
    marked = range(best.accept_at_most + 1) if below else range(best.reject_at_least, 26)
    assert sorted(passing) == list(marked)
    chances = [
        stats.binom.pmf(passing, 25, positive(true, 20, **accuracy)).sum()
        for true in (rate, threshold)
    ]
    assert [1 - best.risk_at_rate, best.risk_at_threshold] == close(chances)


@pytest.mark.parametrize("accuracy", [{}, {"specificity": 0.9}])
@pytest.mark.parametrize("side", ["upper", "both"])
def test_a_mix_has_no_mark_but_has_the_risks_of_the_real_fit(side, accuracy):
    sizes, pools = (10, 40), (4, 5)
    answer = cf.design.power(
        rate=0.005, threshold=0.04, size=sizes, pools=pools, side=side, **accuracy
    )
    chances = np.zeros(2)
    for outcome in product(range(5), range(6)):
        if cf.fit(alarms(outcome, sizes, pools, **accuracy), side=side).high < 0.04:
            each = positive(np.array([[0.005], [0.04]]), np.array(sizes), **accuracy)
            chances += stats.binom.pmf(outcome, pools, each).prod(axis=1)
    assert answer.best.accept_at_most is None
    assert ("fit --threshold 0.04" in answer.answer) == (side == "upper")
    assert [1 - answer.best.risk_at_rate, answer.best.risk_at_threshold] == close(
        chances.tolist(), 1e-5
    )


def test_counts_are_judged_by_their_total():
    answer = cf.design.power(rate=0.5, threshold=1, amount=[1, 3], pools=[4, 6], rule="count")
    mark = stats.poisson.ppf(0.05, 22) - 1
    assert answer.best.accept_at_most == mark
    assert answer.best.power == close(stats.poisson.cdf(mark, 11))
    assert f"a total count of at most {mark:.0f} in the 10 pools" in answer.answer


@pytest.mark.parametrize(("rate", "threshold"), [(0.001, 0.01), (0.9, 0.5)])
def test_too_few_pools_have_no_mark(rate, threshold):
    answer = cf.design.power(rate=rate, threshold=threshold, size=10, pools=3)
    best = answer.best
    assert (best.accept_at_most, best.reject_at_least, best.power) == (None, None, 0)
    assert "No result" in answer.answer


def exact_power(pools, size, rate, threshold):
    """Of the one-sided binomial test, on the pools that speak against the aim."""
    null, true = (1 - np.array([threshold, rate])) ** size
    if rate < threshold:
        return stats.binom.sf(stats.binom.isf(0.05, pools, null), pools, true)
    return stats.binom.cdf(stats.binom.ppf(0.05, pools, null) - 1, pools, true)


@pytest.mark.parametrize(
    ("rate", "threshold", "size"),
    [
        (0.05, 0.1, 100),
        (0.05, 0.2, 100),
        (0.05, 0.3, 100),
        (0.1, 0.2, 70),
        (0.07, 0.05, 80),
        (0.01, 0.011, 50),
        (0.012, 0.011, 200),
        (0.3, 0.01, 100),
        (0.01, 0.3, 100),
    ],
)
def test_the_search_misses_no_tooth(rate, threshold, size):
    best = cf.design.power(rate=rate, threshold=threshold, size=size).best
    pools = np.arange(1, 2 * best.pools + 50)
    reached = exact_power(pools, size, rate, threshold) >= 0.8
    assert (best.first_pools, best.pools) == (pools[reached][0], pools[~reached][-1] + 1)


@pytest.mark.parametrize(("rate", "threshold"), [(0.05, 0.1), (0.05, 0.3), (0.2, 0.3), (0.3, 0.2)])
def test_pools_that_are_nearly_all_positive_get_a_smaller_size(rate, threshold):
    answer = cf.design.power(rate=rate, threshold=threshold, size=100)
    smaller = min(answer, key=lambda plan: plan.pools)
    assert "nearly every pool would be positive" in answer.answer
    assert f"{smaller.pools} pools of {smaller.size} would do" in answer.answer
    assert smaller.pools < 60
    assert exact_power(smaller.pools, smaller.size, rate, threshold) >= 0.8


def test_pools_that_tell_the_rates_apart_get_no_such_warning():
    assert "nearly every" not in cf.design.power(rate=0.3, threshold=0.01, size=100).answer


def test_wide_teeth_are_found_where_there_is_no_mark():
    best = cf.design.power(rate=0.001, threshold=0.005, size=10, rule="bins:0,1,2+").best
    setting = Setting(cf.Bins("0,1,2+"), BINOMIAL, choose(side="upper"))
    test = ThresholdTest(setting, 0.005, above=False)
    pools = np.arange(60, 240)
    reached = np.array([test.chance(Plan.of(10, n), 0.001).value >= 0.8 for n in pools])
    assert (best.first_pools, best.pools) == (pools[reached][0], pools[~reached][-1] + 1)


def test_saturated_pools_with_three_reports_get_the_fewest_that_will_do():
    options = {"rate": 0.12, "threshold": 0.3, "size": 100, "rule": "bins:0,1,2+"}
    best = cf.design.power(**options).best
    # One pool with under two successes is all but impossible at the threshold.
    fewest = np.ceil(np.log(0.2) / stats.binom.logsf(1, 100, 0.12))
    assert best.pools == fewest


def test_a_total_too_large_to_count_is_refused():
    for ask in (
        lambda: cf.design.power(rate=1e10, threshold=2e10, amount=1e10, rule="count"),
        lambda: cf.design.evaluate(rate=1e10, amount=1e10, pools=2, rule="count"),
    ):
        with refused("past the limit"):
            ask()
