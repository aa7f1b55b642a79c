"""Against MPN 0.4.0, statmod 1.5.0 and SciPy."""

import math

import polars as pl
import pytest

import coarsefit as cf
from tests.support import close, shared, shared_cases, shared_rows

WELLS = {"positives": "positive", "pools": "tested"}


def test_a_tube_series(run):
    assert (
        "21.06  6.17 to 54.28"
        in run("fit --positives 2,2,0 --pools 3 --amount 0.1,0.01,0.001 --interval lr").out
    )


def test_most_probable_numbers():
    tubes = cf.read(
        shared("reference/dilution/mpn.csv"), positives="positive", pools="tubes", by="series"
    )
    cases = shared_cases("reference/dilution/mpn.json")
    for fit, like in zip(cf.fit(tubes, interval="lr"), cf.fit(tubes, like="mpn"), strict=True):
        case = cases[fit.group["series"]]
        expected = case["scipy"]
        assert [fit.rate, fit.low, fit.high] == close([expected["mpn"], *expected["lr"]])
        assert [like.low, like.high] == close(expected["jarvis"])
        assert fit.rarity == close(case["rarity"], 1e-6)
        assert fit.adjusted == (None if case["mpn_adj"] == "NA" else close(case["mpn_adj"], 1e-6))


def test_plates_too_numerous_to_count():
    plates = shared_rows("reference/dilution/apc.csv")
    for series, case in shared_cases("reference/dilution/apc.json").items():
        rows = [row for row in plates if row["series"] == series]
        counts = ["TNTC" if row["tntc"] == "1" else row["count"] for row in rows]
        rule, expected = cf.Count(int(rows[-1]["tntc_limit"])), case["exact_poisson_ge_limit"]
        fit = cf.fit(
            cf.Reports(counts, amount=[float(row["amount"]) for row in rows], rule=rule),
            interval="lr",
        )
        assert [fit.rate, fit.low, fit.high] == close([expected["apc"], *expected["lr"]])


def test_limiting_dilution():
    wells = pl.read_csv(shared("reference/dilution/elda.csv"))
    for name, case in shared_cases("reference/dilution/elda.json").items():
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
