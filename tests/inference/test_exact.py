from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import stats

import coarsefit as cf
from benchmarks.coverage import Design
from coarsefit.inference.intervals.convolution import Sums, convolve
from tests.support import close


def enumerated(design, interval, **rule):
    """Every outcome of a design of (pools, size), and its limits."""
    outcomes = np.array(list(product(*(range(pools + 1) for pools, _ in design))))
    rows = [
        (i, size, pools, int(y))
        for i, ys in enumerate(outcomes)
        for (pools, size), y in zip(design, ys, strict=True)
    ]
    frame = pl.DataFrame(rows, ["outcome", "size", "n", "y"], orient="row")
    fits = cf.fit(
        frame, positives="y", pools="n", by="outcome", interval=interval, **rule
    ).to_polars()
    return outcomes, fits["low"].fill_null(2).to_numpy(), fits["high"].fill_null(2).to_numpy()


@pytest.mark.parametrize(
    ("design", "sensitivity", "specificity"),
    [
        ([(20, 50)], 1, 1),
        ([(4, 5), (4, 20)], 1, 1),
        ([(2, 1), (2, 10), (2, 100)], 1, 1),
        ([(4, 3), (4, 25)], 0.9, 0.97),
    ],
)
def test_exact_and_blaker_never_undercover(design, sensitivity, specificity):
    widths = {}
    for interval in ("exact", "blaker"):
        outcomes, low, high = enumerated(
            design, interval, sensitivity=sensitivity, specificity=specificity
        )
        # Coverage is lowest just outside some limit.
        rates = np.r_[low * (1 - 1e-7), high * (1 + 1e-7), np.linspace(0, 1, 200)]
        rates = rates[rates <= 1, None]
        chance = np.prod(
            [
                stats.binom.pmf(
                    outcomes[:, i],
                    pools,
                    sensitivity - (sensitivity + specificity - 1) * (1 - rates) ** size,
                )
                for i, (pools, size) in enumerate(design)
            ],
            axis=0,
        )
        assert (chance * ((low <= rates) & (rates <= high))).sum(axis=1).min() >= 0.95 - 1e-9
        widths[interval] = high - low
    assert (widths["blaker"] <= widths["exact"] + 1e-12).all()
    assert widths["blaker"].sum() < widths["exact"].sum()


def test_blaker_is_the_hull_of_its_acceptable_rates():
    pools, rates = 12, np.linspace(1e-6, 1 - 1e-6, 20_001)
    counts = np.arange(pools + 1)[:, None]
    tail = np.minimum(
        stats.binom.cdf(counts, pools, rates), stats.binom.sf(counts - 1, pools, rates)
    )
    _, low, high = enumerated([(pools, 1)], "blaker")
    for seen in range(pools + 1):
        acceptable = rates[
            (stats.binom.pmf(counts, pools, rates) * (tail <= tail[seen] * (1 + 1e-10))).sum(axis=0)
            > 0.05
        ]
        assert [low[seen], high[seen]] == close([acceptable.min(), acceptable.max()], 0, 1e-4)


def test_saturated_pools_do_not_drown_the_informative_ones():
    fit = cf.fit(size=[1, 10, 100, 1000], positives=[0, 3, 3, 3], pools=3, interval="exact")
    assert fit.high == close(1 - 0.025 ** (1 / 3), 1e-4)


def test_counts_of_an_amount_get_garwoods_interval():
    fit = cf.fit(cf.Reports([3, 4], amount=[1, 1.5], rule=cf.Count()), interval="exact")
    assert [fit.low, fit.high] == close(
        [stats.gamma.ppf(0.025, 7) / 2.5, stats.gamma.ppf(0.975, 8) / 2.5]
    )


def test_reports_with_no_order_have_no_exact_interval():
    rule = cf.Routing({"00": "same", "01": "mixed", "10": "mixed", "11": "same"})
    with pytest.raises(cf.InputError, match="put in order"):
        cf.fit(cf.Reports({"same": 5, "mixed": 2}, rule=rule), interval="exact")


def test_past_the_limit_is_refused():
    with pytest.raises(cf.InputError, match="too large for an exact interval"):
        cf.fit(cf.Reports(["positive", "negative"], size=[5, 6], freq=10**10), interval="exact")


def test_a_limit_that_the_test_errors_squeeze_is_flagged():
    options = {
        "positives": 0,
        "size": 10,
        "specificity": 0.98,
        "interval": "exact",
        "side": "upper",
    }
    assert "limit-too-tight" in cf.fit(pools=145, **options).notes
    assert cf.fit(pools=20, **options).notes == ()


@pytest.mark.parametrize(
    "design",
    [
        Design("20x50"),
        Design("1x2+1x9+1x20+1x35+2x50"),
        Design("3x0.1+3x0.01+3x0.001", "amount"),
        Design("3x5+2x20", edges=(1, 3)),
        Design("4x10+4x30", edges=(3,)),
        Design("150x10", specificity=0.98),
        Design("2x1+6x10+6x50", sensitivity=0.9, specificity=0.9),
    ],
    ids=str,
)
@pytest.mark.parametrize("side", ["both", "upper", "lower"])
def test_the_default_covers_at_every_rate_and_holds_the_estimate(design, side):
    fits = cf.fit(design.reports, side=side).to_polars()
    rate, low, high = (fits[name].to_numpy() for name in ("rate", "low", "high"))
    assert 0.95 - 1e-9 <= design.worst_coverage(low, high) < 0.9521
    assert ((low <= rate) & (rate <= high) & (low < high)).all()


def test_the_default_is_hardly_wider_than_the_likelihood_ratio():
    design = Design("8x5+8x20")
    lr = design.mean_width(*design.limits(interval="lr"))
    assert design.mean_width(*design.limits()) < 1.02 * lr


def test_an_upper_bound_covers_where_the_likelihood_ratio_does_not():
    design = Design("100x10")
    default, lr = (
        design.coverage(*design.limits(side="upper", interval=name), np.array([0.00366]))[0]
        for name in (None, "lr")
    )
    assert default >= 0.95
    assert lr == close(0.879, 2e-3)


def test_equal_sizes_match_bingroup2():
    # binGroup2 1.3.1: propCI(x = 3, m = 7, n = 24, ci.method = "CP"), and "Blaker", which it
    # finds in steps of 0.0001 in the share of positive pools.
    pools = {"positives": 3, "size": 7, "pools": 24}
    exact = cf.fit(**pools, interval="exact")
    assert [exact.low, exact.high] == close([0.0038380993, 0.0543240826], 1e-7)
    default = cf.fit(**pools)
    assert [default.low, default.high] == close([0.005055947, 0.051297397], 0, 2e-5)


@pytest.mark.parametrize("pools", [1, 40, 10**6, 10**14])
def test_no_positives_give_the_closed_form_bound_in_a_group_of_any_size(pools):
    fit = cf.fit(positives=[0, 0, 0], pools=pools, size=[1, 7, 50], side="upper")
    assert fit.high == close(-np.expm1(np.log(0.05) / (58 * pools)))
    assert '"interval": "exact"' in fit.to_json()


def test_a_huge_group_with_few_positives_gets_garwoods_limits():
    fit = cf.fit(positives=[3, 2], pools=10**10, size=[5, 6], interval="exact")
    garwood = stats.gamma.ppf([0.025, 0.975], [5, 6]) / (11 * 10**10)
    assert [fit.low, fit.high] == close(garwood.tolist(), 1e-7)


def test_only_the_groups_with_no_exact_interval_fall_back_and_are_named():
    frame = pl.DataFrame(
        {"g": list("aabb"), "size": [5, 6] * 2, "n": 10**10, "y": [3, 2, 10**9, 10**9]}
    )
    options = {"positives": "y", "pools": "n", "by": "g"}
    fits = cf.fit(frame, **options)
    assert [fit.notes for fit in fits] == [(), ("lr-used",)]
    assert fits["b"].high == close(cf.fit(frame, interval="lr", **options)["b"].high)


def test_reports_with_no_order_get_the_likelihood_ratio_by_name():
    rule = cf.Routing({"00": "none", "01": "one", "10": "none", "11": "none"})
    reports = cf.Reports({"none": 5, "one": 1}, rule=rule)
    assert cf.fit(reports).to_json() == cf.fit(reports, interval="lr").to_json()


@pytest.mark.parametrize("side", ["both", "upper"])
def test_false_alarms_never_squeeze_the_default(side):
    design = Design("400x10", specificity=0.95)
    _, high = design.limits(side=side)
    assert (np.diff(high) >= -1e-12).all()
    assert high[0] == close(1 - 0.05 ** (1 / 4000))
    assert "widened" in cf.fit(positives=0, pools=400, size=10, specificity=0.95, side=side).notes


def test_one_small_pool_does_not_let_in_far_off_rates():
    pools = {"positives": [1, 12], "pools": [1, 29], "size": [2, 50]}
    test = {"sensitivity": 0.95, "specificity": 0.99}
    assert cf.fit(**pools, **test).high < 1.2 * cf.fit(**pools, **test, interval="lr").high


@pytest.mark.parametrize("pools", [[1, 3, 2], [300, 40, 500]])
def test_the_convolution_matches_adding_one_pool_at_a_time(pools):
    weights = np.array([[0, 0, 0], [3, 4, 1], [5, 9, 8]])
    probability = np.array([[0.7, 0.1, 0.5], [0.2, 0.1, 0.3], [0.1, 0.8, 0.2]])
    mass = np.ones(1)
    for stratum in np.repeat(range(3), pools):
        mass = np.convolve(mass, np.bincount(weights[:, stratum], probability[:, stratum]))
    law = convolve(Sums(np.array([0, 3]), np.array(pools, dtype=float), weights), probability)
    values = np.arange(len(mass)) - law.origin @ pools
    np.testing.assert_allclose(law.below(values + 1), np.cumsum(mass), rtol=0, atol=1e-11)


def test_the_default_holds_the_estimate_of_any_estimator():
    pools = {"positives": 18, "pools": 20, "size": 50, "estimator": "mir"}
    assert "estimate-outside-interval" in cf.fit(**pools, interval="blaker").notes
    default = cf.fit(**pools)
    assert (default.low, default.notes) == (18 / 1000, ())


def test_the_default_is_exact_up_to_where_positives_are_many():
    # Sizes this close get one weight, so the exact bound is all but Clopper and Pearson's.
    halves = np.array([10, 270, 290, 330, 2_000])
    frame = pl.DataFrame({"y": np.repeat(halves, 2), "size": [10**9, 10**9 + 1] * len(halves)})
    options = {"positives": "y", "pools": 50_000, "by": "g", "side": "upper"}
    frame = frame.with_columns(g=pl.col("y"))
    default, exact, lr = (
        cf.fit(frame, interval=name, **options).to_polars() for name in (None, "exact", "lr")
    )
    share = stats.beta.ppf(0.95, 2 * halves + 1, 100_000 - 2 * halves)
    assert exact["high"].to_list() == close((-np.log1p(-share) / 1e9).tolist(), 1e-7)
    assert default["notes"].to_list() == ["", "", "lr-used", "lr-used", "lr-used"]
    assert default["high"].to_list() == close([*exact["high"][:2], *lr["high"][2:]])


def test_false_alarms_do_not_squeeze_a_large_group_either():
    fit = cf.fit(positives=[3, 2], pools=10**6, size=[5, 6], specificity=0.99)
    assert fit.high == close(1 - 0.05 ** (1 / (11 * 10**6)), 1e-6)


def test_a_group_of_a_few_thousand_pools_is_exact_however_many_are_positive():
    fit = cf.fit(positives=[900, 1_100], pools=2_000, size=[9, 11])
    assert fit.notes == ()
    named = cf.fit(positives=[900, 1_100], pools=2_000, size=[9, 11], interval="blaker")
    assert (fit.low, fit.high) == (named.low, named.high)


@pytest.mark.parametrize("positives", [[5, 5, 0], [3, 1, 1], [0, 0, 0], [5, 5, 5]])
def test_limits_do_not_depend_on_the_unit_of_the_amount(positives):
    in_ml = cf.fit(positives=positives, pools=5, amount=[10, 1, 0.1], per=100)
    in_100_ml = cf.fit(positives=positives, pools=5, amount=[0.1, 0.01, 0.001])
    assert [in_ml.low, in_ml.high] == close([in_100_ml.low, in_100_ml.high], 1e-8)
