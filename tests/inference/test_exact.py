from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import stats

import coarsefit as cf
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
