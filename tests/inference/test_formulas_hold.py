"""Formulas in which a slip would change a number quietly, each against an independent value."""

import math

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import coarsefit as cf
from coarsefit.inference.profile import Calibration
from tests.support import close, plain_chance

BATCHES = {"positives": "positive", "pools": "pools"}


@pytest.mark.parametrize(
    ("level", "side", "tail"), [(0.8, "both", 0.1), (0.99, "both", 0.005), (0.9, "upper", 0.1)]
)
def test_a_group_too_large_for_exact_limits_keeps_the_level_that_was_asked(level, side, tail):
    sizes = np.array([5, 6])
    positives = np.array([100_000, 120_000])
    pools = 1_000_000
    fit = cf.fit(
        positives=positives.tolist(), pools=pools, size=sizes.tolist(), level=level, side=side
    )

    def loglik(rate):
        return stats.binom.logpmf(positives, pools, 1 - (1 - rate) ** sizes).sum()

    assert "likelihood-ratio" in str(fit)
    for limit in (fit.low, fit.high) if side == "both" else (fit.high,):
        assert loglik(fit.rate) - loglik(limit) == close(stats.norm.isf(tail) ** 2 / 2, 1e-5)


def test_equal_rates_among_four_groups_is_the_g_test():
    positives = np.array([5, 11, 9, 17])
    frame = pl.DataFrame({"arm": list("abcd"), "positive": positives, "pools": 40, "size": 10})
    found = cf.compare(frame, between="arm", **BATCHES)
    expected = stats.chi2_contingency([positives, 40 - positives], lambda_="log-likelihood")
    assert [found.statistic, found.df, found.p_value] == close(
        [expected.statistic, expected.dof, expected.pvalue]
    )


# PooledInfRate 1.6, pooledBinDiff(ci.method=..., tol=1e-12), with R's uniroot() held to 1e-15.
@pytest.mark.parametrize(
    ("interval", "limits"),
    [
        ("skew-score", (0.00717850421136, 0.0281327281907)),
        ("score", (0.00731194189627, 0.0277142430794)),
        ("lr", (0.00718616132191, 0.0282318227733)),
        ("wald", (0.00566299783806, 0.0264233079242)),
    ],
)
def test_a_difference_between_pools_of_unequal_size_is_pooledinfrates(interval, limits):
    frame = pl.DataFrame(
        {
            "arm": list("aaabbb"),
            "size": [5, 20, 50, 10, 25, 40],
            "pools": [10, 12, 15, 20, 18, 30],
            "positive": [1, 4, 9, 0, 2, 3],
        }
    )
    options = {"between": "arm", "baseline": "b", "estimator": "firth", "interval": interval}
    difference = cf.compare(frame, **options, **BATCHES).pairs[0].difference
    assert [difference.estimate, difference.low, difference.high] == close(
        [0.0155805829920, *limits]
    )


@pytest.mark.parametrize(
    ("measure", "prior", "posterior"),
    [
        ("size", "beta:2,3", stats.beta(2 + 10, 3 + 6)),
        ("amount", "gamma:2,3", stats.gamma(2 + 10, scale=1 / (3 + 16))),
    ],
)
def test_the_plotted_posterior_is_the_conjugate_density(measure, prior, posterior):
    counts = cf.Reports({0: 2, 1: 2, 2: 4}, rule=cf.Count(), **{measure: 2})
    (axes,) = cf.posterior(counts, prior=prior).plot().axes
    rates, heights = axes.lines[0].get_data()
    assert list(heights[1:-1]) == close(list(posterior.pdf(rates[1:-1])), 1e-6, 1e-9)


def test_the_slope_check_is_raos_score_test():
    """R 4.2.2: anova(test="Rao") for adding log(size) to a cloglog glm with that offset."""
    checked = cf.check(positives=[300, 900, 1780], pools=3000, size=[5, 20, 50])
    test = checked["dependence"]
    assert test.method == "normal"
    assert [test.slope, test.p_value] == close([0.94819215, 0.045437644], 1e-6)


def test_an_audit_fits_frequencies_to_the_pools_of_each_size():
    sizes = [2] * 9 + [12] * 3
    counts = [0] * 6 + [1, 1, 2, 0, 2, 4]
    audit = cf.audit(cf.Reports(counts, size=sizes, rule=cf.Count()), to=cf.Alarm())
    rate = sum(counts) / sum(sizes)
    fitted = [sum(plain_chance("count", k, size, rate) for size in sizes) for k in range(5)]
    assert [row.fitted for row in audit.frequencies[:5]] == close(fitted)


def test_the_lognormal_icc_is_the_correlation_of_two_unit_amounts():
    frame = pl.DataFrame(
        {"site": range(8), "positive": [1, 3, 14, 7, 0, 18, 5, 10], "pools": 20, "amount": 2.0}
    )
    intercept, sd = cf.regress(frame, formula="~ 1", random="site", **BATCHES)
    rates = stats.lognorm(sd.estimate, scale=math.exp(intercept.estimate))
    fit = cf.fit(frame, cluster="site", form="lognorm", **BATCHES)
    assert [fit.rate, fit.icc] == close(
        [rates.mean(), rates.var() / (rates.var() + rates.mean())], 1e-5
    )


def test_the_p_value_for_few_clusters_is_the_analysis_of_variance_for_normal_means():
    means = np.random.default_rng(0).normal([[0], [1], [2]], size=(3, 4))
    statistic = means.size * math.log(means.var() / means.var(axis=1).mean())
    assert Calibration(clusters=12, freedom=9).p_value(statistic, df=2) == close(
        stats.f_oneway(*means).pvalue
    )


def test_a_term_that_differs_only_between_clusters_is_judged_by_f():
    positives = [1, 4, 0, 7, 5, 12, 3, 9, 15, 6, 17, 10]
    frame = pl.DataFrame(
        {"site": range(12), "region": list("aaaabbbbcccc"), "positive": positives, "pools": 20}
    )
    (test,) = cf.regress(frame, formula="~ region", random="site", size=10, **BATCHES).tests
    ratio = math.expm1(test.statistic / 12) * 9 / 2
    assert test.p_value == close(stats.f.sf(ratio, 2, 9))


def test_a_robust_error_adds_the_uncertainty_of_validation_counts():
    """With one size the rate is a function of two independent shares, so the delta method holds."""
    positives = np.array([6, 9, 14, 7, 12, 10, 5, 13, 11, 8])
    frame = pl.DataFrame({"site": range(10), "positive": positives, "pools": 20, "size": 1})
    (term,) = cf.regress(frame, formula="~ 1", cluster="site", sensitivity="40/50", **BATCHES)
    shares = positives / 20
    rate = shares.mean() / 0.8
    relative_error = math.hypot(stats.sem(shares) / shares.mean(), math.sqrt(0.8 * 0.2 / 50) / 0.8)
    assert [term.estimate, term.se] == close(
        [special.logit(rate), relative_error / (1 - rate)], 1e-5
    )
