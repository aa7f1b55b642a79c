"""Against MPN 0.4.0, statmod 1.5.0 and SciPy."""

import itertools
import json
import math

import numpy as np
import polars as pl
import pytest
from scipy import stats

import coarsefit as cf
from tests.support import ROOT, close, refused, shared_cases, shared_rows

WELLS = {"positives": "positive", "pools": "tested"}
PEERS = ROOT / "tests/reference/dilution"


def peer_cases(name):
    return json.loads((PEERS / f"{name}.json").read_text())["cases"]


def test_a_tube_series(run):
    assert (
        "21.06  6.17 to 54.28"
        in run("fit --positives 2,2,0 --pools 3 --amount 0.1,0.01,0.001 --interval lr").out
    )


def test_most_probable_numbers():
    tubes = cf.read(PEERS / "mpn.csv", positives="positive", pools="tubes", by="series")
    cases = peer_cases("mpn")
    for fit, like in zip(cf.fit(tubes, interval="lr"), cf.fit(tubes, like="mpn"), strict=True):
        case = cases[fit.group["series"]]
        expected = case["scipy"]
        assert [fit.rate, fit.low, fit.high] == close([expected["mpn"], *expected["lr"]])
        assert [like.low, like.high] == close(expected["jarvis"])
        assert fit.rarity == close(case["rarity"], 1e-6)
        assert fit.adjusted == (None if case["mpn_adj"] == "NA" else close(case["mpn_adj"], 1e-6))


def test_plates_too_numerous_to_count():
    plates = pl.read_csv(PEERS / "apc.csv", infer_schema=False).to_dicts()
    for series, case in peer_cases("apc").items():
        rows = [row for row in plates if row["series"] == series]
        counts = ["TNTC" if row["tntc"] == "1" else row["count"] for row in rows]
        rule, expected = cf.Count(int(rows[-1]["tntc_limit"])), case["exact_poisson_ge_limit"]
        fit = cf.fit(
            cf.Reports(counts, amount=[float(row["amount"]) for row in rows], rule=rule),
            interval="lr",
        )
        assert [fit.rate, fit.low, fit.high] == close([expected["apc"], *expected["lr"]])


def test_limiting_dilution():
    wells = pl.read_csv(PEERS / "elda.csv")
    for name, case in peer_cases("elda").items():
        rows, expected = wells.filter(dataset=name), case["scipy"]
        for fit, limits in zip(
            cf.fit(rows, amount="dose", by="group", like="elda", **WELLS),
            expected["ci"],
            strict=True,
        ):
            assert [
                max(value, 1) for value in (fit.one_in_high, fit.one_in, fit.one_in_low)
            ] == close(limits)
        if "group_chisq" in expected:
            assert cf.compare(rows, amount="dose", between="group", **WELLS).statistic == close(
                expected["group_chisq"]
            )
        if "slope" in expected:
            checks = cf.check(rows, amount="dose", by="group", **WELLS)
            slope = checks.common if len(checks) > 1 else checks[0]["dependence"]
            assert [slope.slope, slope.se] == close(expected["slope"], 1e-6)


@pytest.mark.parametrize(
    ("interval", "key"),
    [
        ("lr", "lr"),
        ("share-wald", "wald_on_fraction"),
        ("score", "wilson"),
        ("exact", "clopper_pearson"),
    ],
)
def test_digital_pcr(interval, key):
    for row, case in zip(
        shared_rows("data/dpcr.csv"), shared_cases("reference/dilution/dpcr.json"), strict=True
    ):
        fit = cf.fit(
            positives=row["positive"],
            pools=row["total"],
            amount=float(row["volume_nl"]) / 1000,
            interval=interval,
        )
        assert fit.rate == close(case["conc"])
        if case["conc"]:
            assert [fit.low, fit.high] == close(case[key])
        elif interval == "lr":
            assert fit.high == close(case["one_sided_upper"])


def test_all_positive_is_infinite_with_a_lower_limit():
    fit = cf.fit(positives=5, pools=5, amount=2, interval="lr")
    assert (fit.status, fit.rate, fit.high) == ("at-limit", math.inf, math.inf)
    assert (1 - math.exp(-2 * fit.low)) ** 5 == close(0.05)


TITRATION = {"pools": 6, "amount": 0.1, "dilution": [-1, -2, -3, -4, -5, -6]}


def test_a_titer_is_the_rate_over_log_two():
    fit = cf.fit(positives=[6, 6, 5, 2, 1, 0], titer=True, **TITRATION)
    assert fit.log10_tcid50 == close(4.5738, 2e-5)
    titers = [fit.tcid50, fit.tcid50_low, fit.tcid50_high]
    assert titers == close([value / math.log(2) for value in (fit.rate, fit.low, fit.high)])
    assert [10**fit.log10_tcid50_low, 10**fit.log10_tcid50_high] == close(titers[1:])
    assert cf.fit(positives=3, pools=6, amount=1, titer=True).tcid50 == close(1)


def test_beside_titers_a_threshold_is_a_titer():
    fit = cf.fit(positives=0, pools=1, amount=1, titer=True, threshold=4)
    assert (fit.upper_bound, fit.below_threshold) == (close(-math.log2(0.05)), False)


def test_a_titer_at_either_boundary_is_one_limit():
    assert "at least 1.00" in str(
        cf.fit(positives=1, pools=1, amount=0.0074, side="lower", titer=True)
    )
    none = cf.fit(positives=0, pools=1, amount=0.4322, side="upper", titer=True)
    assert (none.tcid50, none.log10_tcid50) == (0, -math.inf)
    assert "at most 1.00" in str(none)


@pytest.mark.parametrize(
    ("estimator", "positives", "log10"),
    [
        # The cumulative shares are 8/9 at 10^-3 and 3/8 at 10^-4.
        ("reed-muench", [6, 6, 5, 2, 1, 0], 4 + (8 / 9 - 1 / 2) / (8 / 9 - 3 / 8)),
        ("reed-muench", [6, 6, 3, 0, 0, 0], 4),
        ("reed-muench", [3, 0, 0, 0, 0, 0], 2),
        ("spearman-karber", [6, 6, 5, 2, 1, 0], 2 - 1 / 2 + 20 / 6),
        ("spearman-karber", [6, 4, 6, 0, 1, 0], 2 - 1 / 2 + 17 / 6),
    ],
)
def test_a_classical_endpoint(estimator, positives, log10):
    assert cf.fit(positives=positives, estimator=estimator, **TITRATION).log10_tcid50 == close(
        log10
    )


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        ("reed-muench", {"positives": [6, 6, 5]}, "both sides"),
        ("reed-muench", {"pools": [6, 4, 6]}, "as many wells"),
        ("reed-muench", {"amount": [1, 0.1, 0.05]}, "equal steps"),
        ("reed-muench", {"sensitivity": 0.9}, "test's errors"),
        ("spearman-karber", {"positives": [5, 2, 0]}, "every well positive"),
        ("spearman-karber", {"positives": [6, 2, 1]}, "none at the weakest"),
        ("spearman-karber", {"amount": None, "size": [100, 10, 1]}, "--amount"),
    ],
)
def test_a_classical_endpoint_is_refused_where_it_does_not_apply(estimator, options, message):
    series = {"positives": [6, 2, 0], "pools": 6, "amount": [1, 0.1, 0.01]}
    with refused(message):
        cf.fit(estimator=estimator, **series | options)


def test_one_series_with_no_endpoint_does_not_stop_the_others():
    frame = pl.DataFrame({"virus": ["a", "b", "c"], "x": [4, 0, 4], "y": [1, 0, 3], "z": [0] * 3})
    series = {"positives": "x,y,z", "pools": 4, "amount": "1,0.1,0.01", "by": "virus"}
    for estimator, first, last in (("reed-muench", 2 / 3, 4 / 3), ("spearman-karber", 0.75, 1.25)):
        a, b, c = fits = cf.fit(frame, estimator=estimator, **series)
        assert [a.log10_tcid50, c.log10_tcid50] == close([first, last])
        assert (b.tcid50, b.notes) == (None, ("no-endpoint",))
        assert "unlike 'b'" in str(fits)


def test_an_improbable_pattern_is_flagged_at_seven_dilutions():
    path = ROOT / "tests/reference/laboratory/seven_dilutions.csv"
    fit = cf.fit(path, positives="positive", pools="tubes", interval="lr")
    assert (fit.rarity, fit.notes) == (close(0.000217, 3e-3), ("rare-outcome",))


def test_the_flag_follows_the_exact_tail_probability():
    """Sum over all 7^5 patterns. Near 1% the approximation may fall on either side."""
    amounts = 0.5 ** np.arange(5)
    patterns = np.array(list(itertools.product(range(7), repeat=5)))
    chosen = patterns[np.random.default_rng(1).choice(len(patterns), 150)]
    frame = pl.DataFrame(chosen, schema=list("abcde"), orient="row").with_row_index("id")
    series = {"positives": list("abcde"), "pools": 6, "amount": amounts.tolist()}
    verdicts = set()
    for seen, fit in zip(chosen, cf.fit(frame, by="id", interval="lr", **series), strict=True):
        masses = stats.binom.pmf(np.arange(7)[:, None], 6, -np.expm1(-fit.rate * amounts))
        every = masses[patterns, np.arange(5)].prod(axis=1)
        tail = every[every <= masses[seen, np.arange(5)].prod() * (1 + 1e-9)].sum()
        if not 0.007 < tail < 0.014:
            assert ("rare-outcome" in fit.notes) == (tail < 0.01 and fit.rarity < 0.01)
            verdicts.add((tail < 0.01, fit.rarity < 0.01))
    assert len(verdicts) == 3


def test_a_long_sound_series_is_seldom_flagged():
    amounts = 0.7 ** np.arange(24)
    counts = np.random.default_rng(2).binomial(8, -np.expm1(-50 * amounts), (300, 24))
    frame = pl.DataFrame(counts, orient="row").with_row_index("id")
    series = {"positives": frame.columns[1:], "pools": 8, "amount": amounts.tolist()}
    fits = cf.fit(frame, by="id", interval="lr", **series)
    assert sum(fit.rarity < 0.01 for fit in fits) > 100
    assert sum("rare-outcome" in fit.notes for fit in fits) <= 7


def test_the_plot_of_a_limiting_dilution():
    fit = cf.fit(positives=[2, 8, 24], pools=24, amount=[50, 200, 3200], per=1000)
    (axes,) = fit.plot().axes
    line, points, none_negative, _ = axes.lines
    assert axes.get_yscale() == "log"
    dose, share = line.get_xydata()[150]
    assert share == close(math.exp(-fit.rate / 1000 * dose))
    assert points.get_xydata().ravel().tolist() == close([50, 22 / 24, 200, 16 / 24])
    assert list(none_negative.get_xdata()) == [3200]
