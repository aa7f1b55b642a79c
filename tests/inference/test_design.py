"""Against SciPy's values beside binGroup2 1.3.1 and PoolPoweR 0.2.0, and against the real fit."""

import json
import math
import pickle
from itertools import product

import numpy as np
import pytest
from scipy import stats

import coarsefit as cf
from coarsefit.inference.design.evaluation import design_effect
from coarsefit.inference.design.plans import Plan, Setting
from coarsefit.model.hidden import BINOMIAL
from tests.support import ROOT, close

REFERENCE = json.loads((ROOT / "tests/reference/design.json").read_text())
NAMES = {
    "p": "rate",
    "sens": "sensitivity",
    "spec": "specificity",
    "rho": "icc",
    "form": "form",
    "size": "size",
}


def reference(name):
    for case in REFERENCE[name]["cases"]:
        row = case["given"]
        yield (
            row,
            {option: row[key] for key, option in NAMES.items() if key in row},
            case["expected"],
        )


def test_the_headline_answers(run):
    assert (
        run("design size --rate 0.01 --pools 10 --max-size 100 --format json").json["results"][0][
            "size"
        ]
        == 33
    )
    assert (
        run("design detect --rate 0.01 --size 10 --format json").json["results"][0]["pools"] == 30
    )
    best = cf.design("power", rate=0.001, threshold=0.005, size=20).best
    assert (best.pools, best.first_pools) == (79, 64)


def test_information():
    for _, options, expected in reference("information"):
        assert cf.design.evaluate(pools=5, **options).best.information == close(
            expected["per_pool"]
        )


def test_least_error():
    for row, options, expected in reference("mse_pool_size"):
        best = cf.design.size(
            pools=row["pools"], max_size=row["smax"], max_bias=row["biasrest"], **options
        ).best
        assert [best.size, best.mse, best.bias] == close(
            [expected["sout"], expected["mse"], expected["bias"]], 1e-6
        )


def test_exact_power():
    for row, options, expected in reference("exact_power"):
        signs = {"less": [-1], "greater": [1], "two.sided": [-1, 1]}[row["alternative"]]
        options |= {
            "interval": row["method"].replace("CP", "exact"),
            "side": "both" if len(signs) > 1 else None,
        }
        rates = [float(row["p0"]) + sign * float(row["delta"]) for sign in signs]
        found = [
            cf.design.power(rate=rate, threshold=row["p0"], pools=row["pools"], **options).best
            for rate in rates
        ]
        assert min(each.power for each in found) == close(expected["power"])
        assert max(each.bias for each in found) == close(expected["bias"], 1e-6, 1e-12)


def test_sample_size():
    for row, _, expected in reference("exact_sample_size"):
        rate = float(row["p0"]) + float(row["delta"]) * (-1 if row["alternative"] == "less" else 1)
        fixed = (
            {"size": row["size"], "max_pools": row["pools"]}
            if row["fixed"] == "s"
            else {"pools": row["pools"], "max_size": row["size"]}
        )
        best = cf.design.power(rate=rate, threshold=row["p0"], **fixed).best
        if "stays_above_from" in expected:
            assert (best.first_pools, best.pools) == (
                expected["nout"],
                expected["stays_above_from"],
            )
        else:
            assert (
                best.size == expected["sout"]
                if "sout" in expected
                else best.pools == expected["nout"]
            )
            assert (best.power, best.status == "ok") == (
                close(expected["powerout"]),
                expected["powerout"] > 0.8,
            )


@pytest.mark.parametrize("name", ["cost_pool_size", "cost_cluster"])
def test_costs(name):
    for row, options, expected in reference(name):
        costs = {
            "cost_trial": row["cost_unit"],
            "cost_pool": row["cost_pool"],
            "cost_cluster": row.get("cost_cluster", 0),
        }
        best = cf.design.size(max_size=row.get("max_s", 50), **costs, **options).best
        assert (best.size, best.cluster_pools, best.method) == (
            expected["s"],
            expected.get("N"),
            "large-sample",
        )
        assert best.cost_variance == close(expected["cost"], 1e-6)


def test_design_effects():
    for row, _, expected in reference("design_effect"):
        rule = cf.Alarm(sensitivity=row["sens"], specificity=row["spec"])
        setting = Setting(rule, BINOMIAL, icc=float(row["rho"]), form=row["form"])
        plan = Plan.of(row["size"], row["pools"], int(row["pools"]))
        assert design_effect(setting, plan, float(row["p"])) == close(
            expected["design_effect"], 1e-6
        )
    row, options, expected = next(reference("design_effect"))
    best = cf.design.evaluate(pools=row["pools"], **options).best
    assert best.design_effect == close(expected["design_effect"], 1e-6)


def test_large_sample_power_with_clusters():
    for row, options, expected in reference("asymptotic_power"):
        options |= {"rate": row["p1"], "threshold": row["p0"], "cluster_pools": row["pools"]}
        pools = int(row["pools"]) * int(row["clusters"])
        given = cf.design.power(pools=pools, **options).best
        assert given.large_sample_power == close(expected["power"], 1e-6)
        needed = cf.design.power(max_pools=pools, **options).best.large_sample_pools
        assert needed == expected["clusters_for_80"] * int(row["pools"])


def test_detection():
    for row, options, expected in reference("detection"):
        options |= {"cluster_pools": row["pools"]} if float(row["rho"]) else {}
        best = cf.design.detect(pools=int(row["pools"]) * int(row["clusters"]), **options).best
        keys = ("typeI", "prob_detect", "prob_free_prior_half")
        assert [best.false_alarm, best.any_positive, best.freedom] == close(
            [expected[key] for key in keys], 1e-6
        )
        assert (best.clusters_for_95 or best.pools_for_95) == expected.get(
            "clusters_for_95", expected.get("pools_for_95")
        )


@pytest.mark.parametrize(
    ("rule", "found"), [("alarm", 1 - 0.99**10), ("threshold:2", stats.binom.sf(1, 10, 0.01))]
)
def test_false_alarms_never_count_as_detections(rule, found):
    for specificity in (1, 0.99, 0.8):
        best = cf.design.detect(
            rate=0.01, size=10, rule=rule, sensitivity=0.9, specificity=specificity
        ).best
        assert best.pools == math.ceil(math.log(0.05) / math.log1p(-0.9 * found))


@pytest.mark.parametrize(
    ("design", "interval"),
    [
        ({"size": 20}, "exact"),
        ({"size": 20, "sensitivity": 0.9, "specificity": 0.99}, "lr"),
        ({"amount": 20, "rule": "count"}, "score"),
        ({"size": 20, "rule": "bins:0,1,2+"}, "lr"),
        ({"size": 20, "rule": "bins:0,1,2+"}, "exact"),
    ],
)
def test_the_real_fit_keeps_the_promised_power(design, interval):
    best = cf.design.power(rate=0.01, threshold=0.025, interval=interval, **design).best
    runs = 250 if "bins" in design.get("rule", "") and interval == "exact" else 3000
    fits = cf.fit(
        cf.simulate(0.01, pools=best.pools, replicates=runs, **design),
        interval=interval,
        side="upper",
    )
    assert best.power >= 0.8
    assert stats.binomtest(sum(fit.high < 0.025 for fit in fits), runs, best.power).pvalue > 0.001


def test_power_stays_above_from_the_answer_on():
    options = {"rate": 0.03, "threshold": 0.01, "size": 10}
    pools = cf.design.power(**options).best.pools
    powers = [cf.design.power(pools=n, **options).best.power for n in range(pools - 1, pools + 30)]
    assert powers[0] < 0.8 <= min(powers[1:])


@pytest.mark.parametrize("design", [{"size": 10}, {"amount": 5, "rule": "count:3"}])
def test_the_real_fit_keeps_the_promised_width(design):
    best = cf.design.precision(rate=0.02, width=0.02, **design).best
    fits = cf.fit(cf.simulate(0.02, pools=best.pools, replicates=4000, **design)).to_polars()
    assert (fits["high"] - fits["low"]).mean() == close(best.width, 0.01)
    assert ((fits["low"] <= 0.02) & (fits["high"] >= 0.02)).mean() == close(best.coverage, 0, 0.012)
    assert (
        best.width
        <= 0.02
        < cf.design.evaluate(rate=0.02, pools=best.pools - 1, **design).best.width
    )


def test_a_wide_range_gets_a_mix_that_clearly_wins():
    mix = cf.design.size(rate=(0.001, 0.1), pools=30).best
    singles = [
        cf.design.evaluate(rate="0.001-0.1", pools=30, size=size).best.relative_error
        for size in (10, 20, 40)
    ]
    assert mix.size is None
    assert mix.relative_error < 0.9 * min(singles)
    assert cf.design.size(rate=(0.009, 0.011), pools=30).best.size is not None
    assert "+" in cf.design.size(rate=(1, 1000), pools=15, max_amount=10).best.plan


def test_a_budget_is_kept():
    best = cf.design.size(rate=0.01, budget=1000, cost_trial=1, cost_pool=4).best
    assert best.pools == 1000 // (best.size + 4)


def test_what_cannot_be_reached_gets_the_nearest():
    for answer in (
        cf.design.precision(rate=0.01, size=10, width=0.001, max_pools=50),
        cf.design.detect(rate=1e-6, size=10, max_pools=50),
        cf.design.power(rate=0.01, threshold=0.011, pools=10),
        cf.design.size(rate=0.3, pools=3, max_bias=1e-9, sensitivity=0.8),
    ):
        assert answer.best.status == "unreachable"
        assert answer.best.pools <= 50


def test_a_sample_is_labelled_with_its_error():
    best = cf.design.evaluate(rate=0.05, size=[5, 10, 20, 40], pools=60, rule="bins:0,1,2+").best
    assert best.method == "simulation"
    assert abs(best.rmse - (best.information * 240) ** -0.5) < 5 * best.rmse_se


def test_simulation_is_seeded_and_clusters_vary_as_asked():
    first, again, other = (
        cf.simulate(0.1, size=5, pools=500, seed=seed).histogram for seed in (1, 1, 2)
    )
    assert first == again != other
    clustered = cf.simulate(0.1, size=1000, pools=4000, rule="count", icc=0.05, cluster_pools=1)
    rates = cf.fit(clustered).to_polars()["rate"].to_numpy()
    assert [rates.mean(), np.var(rates) / 0.09] == close([0.1, 0.051], 0.08)


def test_precision_is_met_where_the_upper_limit_jumps():
    assert cf.design.precision(rate=0.05, size=50, width=0.1, sensitivity=0.9).best.width <= 0.1


def test_a_budget_finds_the_deepest_trough():
    def error(size):
        pools = 500 // (size + 30)
        y = np.arange(pools + 1)
        estimate = 1 - (1 - y / pools) ** (1 / size)
        return stats.binom.pmf(y, pools, 1 - 0.995**size) @ (estimate - 0.005) ** 2

    found = cf.design.size(rate=0.005, budget=500, cost_trial=1, cost_pool=30)
    assert found.best.size == min(range(1, 471), key=error)


def test_a_width_is_not_scaled_by_per():
    with pytest.raises(cf.InputError, match="2/1000"):
        cf.design.precision(rate=0.001, size=10, width=2, per=1000)


@pytest.mark.parametrize(
    ("design", "side", "interval"),
    [
        ({"size": [20], "pools": [12]}, "both", "blaker"),
        ({"size": [20], "pools": [12]}, "upper", "exact"),
        ({"size": [5, 40], "pools": [3, 4]}, "both", "blaker"),
    ],
)
def test_a_plan_is_judged_by_the_default_fit(design, side, interval):
    answer = cf.design.evaluate(rate=0.03, side=side, **design)
    sizes, pools = np.array(design["size"]), np.array(design["pools"])
    width = coverage = 0
    for outcome in product(*(range(n + 1) for n in pools)):
        reports = [1] * len(sizes) + [0] * len(sizes)
        freq = np.r_[outcome, pools - outcome]
        fit = cf.fit(cf.Reports(reports, size=np.tile(sizes, 2), freq=freq), side=side)
        chance = stats.binom.pmf(outcome, pools, 1 - 0.97**sizes).prod()
        width += chance * (fit.high - fit.low)
        coverage += chance * (fit.low <= 0.03 <= fit.high)
    assert [answer.best.width, answer.best.coverage] == close([width, coverage], 1e-6)
    assert json.loads(answer.to_json())["interval"] == interval


def test_reports_with_no_order_are_planned_with_the_interval_that_fit_takes():
    rule = cf.Table({"even": [1, 0, 1, 0], "odd": [0, 1, 0, 0], "all": [0, 0, 0, 1]})
    options = {"rate": 0.05, "threshold": 0.25, "size": 3, "rule": rule}
    answer = cf.design.power(**options)
    assert json.loads(answer.to_json())["interval"] == "lr"
    assert "likelihood-ratio" in answer.answer
    assert answer.best == cf.design.power(interval="lr", **options).best


def test_the_column_of_pools_is_for_the_chance_that_was_asked(run):
    line = "design detect --rate 0.01 --size 10 --probability 0.999 --specificity 0.99"
    assert "95%" not in run(line).out
    assert "pools for 99.9%" in run(line, "--pools", 5).out
    best = run(line, "--pools", 5, "--format", "json").json["results"][0]
    assert best["pools_needed"] == math.ceil(math.log(0.001) / math.log(0.99**10))


@pytest.mark.parametrize(
    ("question", "options"),
    [
        ("evaluate", {"size": 10, "pools": 20}),
        ("size", {"pools": 10, "max_size": 20}),
        ("size", {"cost_trial": 1, "cost_pool": 4}),
        ("precision", {"size": 10, "relative_width": 2}),
        ("power", {"size": 10, "threshold": 0.03}),
        ("power", {"pools": 20, "threshold": 0.03}),
        ("detect", {"amount": 3, "specificity": 0.99}),
    ],
)
def test_an_answer_pickles_with_its_chart(question, options):
    answer = cf.design(question, rate=0.01, **options)
    again = pickle.loads(pickle.dumps(answer))
    assert (str(again), again.to_json()) == (str(answer), answer.to_json())
    curves = [each.plot().axes[-1].lines[0].get_xydata() for each in (answer, again)]
    assert len(curves[0]) > 5
    np.testing.assert_array_equal(*curves)


def test_validation_counts_are_planned_at_their_share_and_say_so():
    counted, known = (
        cf.design.power(rate=0.01, threshold=0.03, size=20, pools=30, sensitivity=value)
        for value in ("45/50", 0.9)
    )
    assert counted.best == known.best
    assert "taken as known" in str(counted)
    assert "taken as known" not in str(known)


def test_a_large_plan_gets_the_coverage_and_width_of_all_its_outcomes():
    pools, share = 20_000, 1 - 0.99**25
    best = cf.design.evaluate(rate=0.01, size=25, pools=pools, interval="exact").best
    y = np.arange(3_900, 5_000)
    shares = stats.beta.ppf([[0.025], [0.975]], [y, y + 1], [pools - y + 1, pools - y])
    low, high = 1 - (1 - shares) ** (1 / 25)
    chance = stats.binom.pmf(y, pools, share)
    expected = [chance @ (high - low), chance @ ((low <= 0.01) & (high >= 0.01))]
    assert [best.width, best.coverage] == close(expected)
