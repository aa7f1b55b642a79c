"""`fit --threshold`, and what people are shown at a boundary."""

import json
from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy import stats

import coarsefit as cf
from tests.support import EXAMPLES, close, refused


@pytest.mark.parametrize(("positives", "below"), [(7, True), (8, False)])
def test_the_verdict_is_the_one_sided_binomial_test(positives, below):
    fit = cf.fit(positives=positives, pools=18, size=100, threshold=0.01)
    assert fit.below_threshold is below
    assert (stats.binom.cdf(positives, 18, 1 - 0.99**100) < 0.05) == below
    assert stats.binom.cdf(positives, 18, 1 - (1 - fit.upper_bound) ** 100) == close(0.05)
    assert f"The data {'show' if below else 'do not show'} the rate to be below 0.01:" in str(fit)


def test_groups_are_judged_one_by_one_on_the_scale_of_the_output():
    frame = pl.DataFrame({"g": ["a", "b", "c"], "y": [7, 8, 0], "n": [18, 18, 0], "size": 100})
    fits = cf.fit(frame, positives="y", pools="n", by="g", threshold="10/1000", per=1000)
    found = json.loads(fits.to_json())
    assert (found["threshold"], found["bound"]) == (10, "exact")
    assert [row["below_threshold"] for row in found["results"]] == [True, False, None]
    assert fits.to_polars()["below_threshold"].to_list() == [True, False, None]
    assert "below 10 per 1,000 in 1 of 3 groups" in str(fits)


def test_a_preset_does_not_weaken_the_verdict():
    fit = cf.fit(positives=0, pools=100, size=10, like="pooltestr", threshold=0.0025)
    assert (fit.high < 0.0025, fit.below_threshold) == (True, False)


def test_clusters_are_judged_by_their_own_bound():
    path = EXAMPLES / "mosquitoes.csv"
    fit = cf.fit(path, cluster="site", threshold=0.02)
    assert fit.upper_bound == close(cf.fit(path, cluster="site", side="upper").high)


@pytest.mark.parametrize("threshold", [0, 1, 5, "low"])
def test_a_threshold_that_is_no_rate_is_refused(threshold):
    with refused("--threshold"):
        cf.fit(positives=0, pools=5, size=10, threshold=threshold, per=1000)


def test_where_every_pool_is_positive_people_see_the_lower_limit():
    fit = cf.fit(positives=1, pools=1, size=43, per=1000)
    assert [fit.rate, fit.low] == close([1000, 1000 * (1 - 0.95 ** (1 / 43))])
    assert "at least 1.192" in str(fit)
    (axes,) = fit.plot().axes
    assert "at least 1.19" in axes.get_yticklabels()[0].get_text()
    drawn = np.concatenate([line.get_xdata() for line in axes.lines])
    assert fit.low in drawn
    assert axes.get_xlim()[1] < 10


@pytest.mark.parametrize(
    "command", [cf.fit, partial(cf.posterior, prior="jeffreys"), cf.curve, cf.audit, cf.check]
)
def test_every_command_that_fits_gives_the_same_warnings(command):
    swapped = {"positives": [0, 5, 10], "pools": 10, "amount": [10, 1, 0.1]}
    assert "poor-fit: " in str(command(**swapped))
    assert "poor-fit" not in str(command(**swapped | {"positives": [10, 5, 0]}))
    backwards = command(positives=4, pools=9, size=2, sensitivity=0.2, specificity=0.3)
    assert "worse-than-chance: " in str(backwards)
