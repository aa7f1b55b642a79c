import dataclasses
import math
import warnings

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coarsefit as cf
from tests.support import CASES, RULES, Z, as_reports, case_reports, close, draw_rows, plain_loglik

INTERVALS = {
    "lr95": "lr-plain",
    "score95": "score",
    "skew_score95": "skew-score",
    "exact95": "exact",
}
GRID = np.r_[0, 1 / (1 + np.exp(-np.linspace(-14, 14, 1500))), 1]
every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
seeds = st.integers(0, 10**6)


@every_case
def test_reference_estimates(case):
    reports, expected = case_reports(case), case["expected"]
    fit = cf.fit(reports, interval="lr")
    if expected.get("identified") is False:
        assert (fit.status, fit.rate) == ("not-identified", None)
        return
    assert [fit.rate, fit.loglik] == close([expected["mle"], expected["loglik"]], 1e-9)
    assert [fit.low, fit.high] == close(expected.get("lr_edge95", expected["lr95"]), 1e-9)
    assert fit.status == {0: "at-zero", 1: "at-limit"}.get(expected["mle"], "ok")
    assert ("several-maxima" in fit.notes) == (len(expected.get("modes", [])) > 1)
    for estimator in expected.keys() & {"firth", "gart", "mir"}:
        found, fallback = cf.fit(reports, estimator=estimator), expected[estimator] < 0
        assert found.rate == close(expected["mle" if fallback else estimator], 1e-8)
        assert ("gart-out-of-range" in found.notes) == fallback
    if "firth_candidates" in expected:
        found = cf.fit(reports, estimator="firth")
        assert (found.rate, "firth-several-roots" in found.notes) == (fit.rate, True)


@every_case
def test_reference_intervals(case):
    reports, expected = case_reports(case), case["expected"]
    for key in expected.keys() & INTERVALS.keys():
        found = cf.fit(reports, interval=INTERVALS[key])
        assert [found.low, found.high] == close(expected[key], 1e-8), key
        assert ("split-interval" in found.notes) == (len(expected.get(f"{key}_set", [])) > 1), key
    if 0 < expected.get("mle", 0) < 1 and "information" in expected:
        rate, margin = expected["mle"], Z / math.sqrt(expected["information"])
        wald, log_wald = (cf.fit(reports, interval=name) for name in ("wald", "log-wald"))
        assert [wald.low, wald.high] == close([max(rate - margin, 0), min(rate + margin, 1)])
        assert log_wald.low == close(rate * math.exp(-margin / rate))


@given(st.sampled_from(list(RULES)), seeds)
def test_no_rate_beats_the_estimate_and_the_interval_is_the_hull(name, seed):
    generator = np.random.default_rng(seed)
    sizes = generator.choice([1, 2, 50] if seed % 2 else [3, 8, 20], generator.integers(1, 25))
    rows = draw_rows(generator, name, sizes, generator.uniform(0, 0.7) ** 2)
    fit, heights = (
        cf.fit(as_reports(name, rows), interval="lr-plain"),
        plain_loglik(name, rows, GRID),
    )
    assert fit.loglik >= heights.max() - 1e-9
    accepted = GRID[heights > fit.loglik - Z**2 / 2 + 1e-9]
    assert fit.low <= accepted.min() <= accepted.max() <= fit.high
    for end in {fit.low, fit.high} - {0, 1}:
        assert plain_loglik(name, rows, end) == close(fit.loglik - Z**2 / 2)
    if fit.rate is not None:
        assert fit.low <= fit.rate <= fit.high
        assert plain_loglik(name, rows, fit.rate) == close(fit.loglik, floor=1e-12)


@given(st.sampled_from(list(RULES)), seeds)
def test_no_rate_beats_the_estimate_for_amounts(name, seed):
    generator = np.random.default_rng(seed)
    rows = draw_rows(
        generator, name, generator.choice([0.01, 0.1, 1.0], 12), generator.uniform(0.1, 9), True
    )
    fit = cf.fit(as_reports(name, rows, True))
    assert fit.loglik >= plain_loglik(name, rows, np.geomspace(1e-4, 150, 300), True).max() - 1e-9
    assert fit.low <= fit.rate <= fit.high


def test_the_search_finds_the_highest_of_several_maxima():
    generator, several = np.random.default_rng(5), 0
    for _ in range(150):
        rows = [
            (size, generator.choice(["positive", "negative"]))
            for size in generator.choice([1, 2, 50], 12).tolist()
        ]
        fit = cf.fit(as_reports("imperfect", rows), interval="lr")
        assert fit.loglik >= plain_loglik("imperfect", rows, GRID).max() - 1e-9
        several += "several-maxima" in fit.notes
    assert several > 30


@pytest.mark.parametrize("name", RULES)
def test_groups_row_order_and_split_rows_change_nothing(name):
    generator = np.random.default_rng(2)
    groups = [
        draw_rows(generator, name, generator.integers(1, 20, 9), rate)
        for rate in (0, 0.01, 0.1, 0.5, 1)
    ]
    frame = pl.DataFrame(
        [(g, s, str(r)) for g, rows in enumerate(groups) for s, r in rows],
        ["g", "size", "report"],
        orient="row",
    )
    merged = frame.group_by(pl.all()).len()
    for data, options in (
        (frame.sample(fraction=1, shuffle=True, seed=1), {}),
        (merged, {"freq": "len"}),
    ):
        for together, rows in zip(
            cf.fit(data, by="g", rule=RULES[name][0], **options), groups, strict=True
        ):
            alone = cf.fit(as_reports(name, rows))
            assert (together.status, together.notes) == (alone.status, alone.notes)
            assert [together.rate, together.low, together.high] == close(
                [alone.rate, alone.low, alone.high], 1e-10
            )


@pytest.mark.parametrize("level", [0.5, 0.9, 0.999999])
def test_any_level(level):
    fit = cf.fit(cf.Reports({"negative": 20}, size=50), level=level, interval="lr")
    assert fit.high == close(1 - (1 - level) ** (1 / 1000))


def test_one_sided_bounds():
    assert cf.fit(cf.Reports({"negative": 20}, size=50), side="upper", per=1000).high == close(
        2.9912495, 1e-6
    )
    reports = cf.Reports({"negative": 17, "positive": 3}, size=50)
    for interval in ("lr", "score", "skew-score", "wald", "exact"):
        upper, lower = (
            cf.fit(reports, side=side, interval=interval) for side in ("upper", "lower")
        )
        both = cf.fit(reports, level=0.9, interval=interval)
        assert [upper.low, upper.high, lower.low, lower.high] == close([0, both.high, both.low, 1])


@pytest.mark.parametrize("rule", [cf.Alarm(sensitivity=0.3, specificity=0.7), cf.Threshold(9)])
def test_a_rule_that_says_nothing_identifies_nothing(rule):
    fit = cf.fit(cf.Reports({"negative": 5}, size=4, rule=rule))
    assert (fit.status, fit.rate, fit.low, fit.high) == ("not-identified", None, 0, 1)


def test_no_pools_is_not_a_rate_of_zero():
    fit = cf.fit(cf.Reports({}, size=2))
    assert (fit.status, fit.rate, fit.high) == ("no-data", None, None)


def test_poor_fit_marks_only_gross_contradictions():
    rule = cf.Alarm(specificity=0.9)
    assert (
        "poor-fit" in cf.fit(cf.Reports({"negative": 199, "positive": 1}, size=10, rule=rule)).notes
    )
    assert "poor-fit" in cf.fit(cf.Reports({0: 30, 10: 30}, size=10, rule=cf.Count())).notes
    honest = cf.fit(cf.simulate(0.002, size=[1, 10, 40], pools=20, rule=rule, replicates=1000))
    assert sum("poor-fit" in fit.notes for fit in honest) <= 5


@pytest.mark.parametrize("interval", ["skew-score", "score", "lr-plain"])
def test_naming_a_presets_own_interval_keeps_its_rule_for_no_positives(interval):
    # PooledInfRate 1.6: pIR(ci.method = ...), on 40 negative pools of 50.
    fit = cf.fit(positives=0, pools=40, size=50, like="pooledinfrate", interval=interval)
    assert fit.high == close(0.0019170473, 1e-7)


def test_a_table_rule_prints_no_numpy_warnings():
    rule = cf.Table({"a": [0.46, 0.62, 0.13, 0.11], "b": [0.54, 0.38, 0.87, 0.89]})
    with warnings.catch_warnings(action="error"):
        fit = cf.fit(cf.Reports({"a": 1, "b": 9}, size=7, rule=rule))
    assert (fit.status, fit.high) == ("at-limit", 1)


def test_presets_follow_the_other_tools():
    negative = cf.Reports(["negative"] * 4, size=[11, 7, 12, 50])
    assert cf.fit(negative, like="cdc-excel", per=1000).high == close(28.423, 2e-5)
    assert cf.fit(negative, like="pooledinfrate").high == close(Z**2 / (80 + Z**2))
    assert cf.fit(negative, like="pooltestr").high == close(-math.expm1(-(Z**2) / 160))
    single = cf.fit(cf.Reports({"positive": 3, "negative": 17}, size=1), like="pooledinfrate")
    assert [single.rate, single.low, single.high] == close([0.15, 0.05236875, 0.36041886], 1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": "mir"}, "only for an alarm"),
        ({"interval": "blaker", "side": "upper"}, "no one-sided form"),
        ({"interval": "wlad"}, "Did you mean 'wald'"),
        ({"level": 95}, "write 0.95"),
        ({"per": 0}, "above 0"),
        ({"size": 3}, "already read"),
        ({"sizes": 3}, "Did you mean 'size'"),
    ],
)
def test_a_method_says_when_it_is_not_defined(options, message):
    with pytest.raises(cf.InputError, match=message):
        cf.fit(cf.Reports({0: 2, 1: 2}, size=2, rule=cf.Count()), **options)


def test_results_are_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        cf.fit(cf.Reports({"positive": 1}, size=2)).rate = 0
