import math
from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import integrate, optimize, special, stats

import coarsefit as cf
from coarsefit.inference import newton
from coarsefit.inference.regression import fitting, reduction
from tests.support import (
    CHICAGO,
    EXAMPLES,
    REFERENCE,
    ROOT,
    RULES,
    Z,
    close,
    draw_rows,
    reference_cases,
    shared,
    shared_cases,
    shared_rows,
)

FORMULAS = {"pools_sim": "~ habitat + temp", "pools_pooltestr": "~ region + year"}
SWABS = {"pool_id": "pool", "sensitivity": 0.95, "specificity": 0.98}


def pools_file(name):
    if name == "pools_sim":
        return REFERENCE / "regression/pools_sim.csv"
    return shared(f"data/{name}.csv")


def recorded(name, model):
    """Figures from other people's data are kept with those data."""
    if name == "pools_sim":
        return reference_cases(f"regression/{model}.json")
    return shared_cases(f"reference/regression/{model}.json")


def column(regression, name):
    return regression.to_polars()[name].to_list()


def sites(seed, clusters=25, sd=0.8, each=8):
    generator = np.random.default_rng(seed)
    site, x = np.repeat(np.arange(clusters), each), generator.normal(size=clusters * each)
    rate = special.expit(-3 + 0.5 * x + sd * generator.normal(size=clusters)[site])
    return pl.DataFrame(
        {"site": site, "x": x, "size": 10, "result": generator.binomial(10, rate) > 0}
    )


@pytest.mark.parametrize(("name", "link"), list(product(FORMULAS, ["logit", "cloglog"])))
def test_pool_level_references(name, link):
    expected = recorded(name, "pool_level")[f"{name}.{link}"]["scipy"]
    options = {"formula": FORMULAS[name], "link": link}
    found = cf.regress(pools_file(name), interval="profile", **options)
    assert [*column(found, "estimate"), found.loglik] == close(
        [*expected["coef"], expected["loglik"]]
    )
    assert column(found, "se") == close(expected["se_expected"], 1e-6)
    assert [found[-1].low, found[-1].high] == close(expected["profile_ci_last_term"], 1e-6)
    assert column(cf.regress(pools_file(name), cluster="site", **options), "se") == close(
        expected["se_cluster_default"], 1e-6
    )

    expected = recorded(name, "random_intercept")[name][f"scipy_{link}"]
    found = cf.regress(pools_file(name), random="site", **options)
    assert [*column(found, "estimate"), found.loglik] == close(
        [*expected["coef"], expected["sd_site"], expected["loglik"]], 1e-6
    )
    assert column(found, "se") == close([*expected["se_observed"], expected["se_sd_site"]], 1e-4)


def test_member_level_references():
    members = pl.read_csv(shared("data/hivsurv.csv")).sample(fraction=1, shuffle=True, seed=0)
    for case in shared_cases("reference/regression/individual_level.json").values():
        if case["link"] != "probit":
            found = cf.regress(
                members,
                formula="pool_result ~ age + educ",
                pool_id="pool",
                link=case["link"],
                sensitivity=case["sens"],
                specificity=case["spec"],
            )
            assert column(found, "estimate") == close(case["scipy"]["coef"], 1e-6)
            assert column(found, "se") == close(case["scipy"]["se_observed"], 1e-5)


def test_retest_references():
    retests = {"retest": "retest", "retest_sensitivity": 0.99, "retest_specificity": 0.995}
    for name, case in reference_cases("regression/dorfman.json").items():
        options = SWABS | (retests if name == "with_retests" else {})
        found = cf.regress(
            REFERENCE / "regression/dorfman.csv",
            formula="~ x",
            report="pool_result",
            **options,
        )
        assert [*column(found, "estimate"), found.loglik] == close(
            [*case["scipy"]["coef"], case["scipy"]["loglik"]], 1e-6
        )
        assert column(found, "se") == close(case["scipy"]["se_observed"], 1e-5)


@pytest.mark.parametrize("link", ["logit", "cloglog"])
def test_separation_reference(link):
    expected = reference_cases("regression/separation.json")[link]["scipy"]
    found = cf.regress(REFERENCE / "regression/separation.csv", formula="~ arm", link=link)
    intercept, arm = found
    assert [intercept.estimate, found.loglik] == close(
        [expected["intercept"], expected["sup_loglik"]]
    )
    assert (arm.status, arm.se) == ("separated", None)
    assert [arm.estimate, arm.low, arm.high] == close(["-Inf", *expected["arm_b_profile_ci"]], 1e-6)


@pytest.mark.parametrize(
    "model",
    list(
        map(
            "_".join,
            product(["chicago", "fortcollins"], ["logit", "cloglog", "cloglog_free_logsize"]),
        )
    ),
)
def test_surveillance_models(model):
    rows = [
        row for row in shared_rows("reference/surveillance/regression.csv") if row["model"] == model
    ]
    if model.startswith("chicago"):
        species = [f"Species=CULEX {name}" for name in ("PIPIENS", "PIPIENS/RESTUANS", "RESTUANS")]
        data, options, terms = (
            "chicago",
            CHICAGO | {"where": species},
            ("Species", "Date:year", "Date:epiweek"),
        )
    else:
        data, options, terms = (
            "fort_collins",
            {"size": "total", "report": "test_code", "where": "year>=2015"},
            ("spp", "year", "week"),
        )
    formula = "~ {0} + factor({1}) + I(({2} - 33) / 4) + I((({2} - 33) / 4)^2)".format(*terms)
    expected = [float(row["estimate"]) for row in rows]
    if model.endswith("logsize"):
        formula, expected[-1] = f"{formula} + log({options['size']})", expected[-1] - 1
    found = cf.regress(
        shared(f"data/{data}.csv"), formula=formula, link=model.split("_")[1], **options
    )
    assert [*column(found, "estimate"), found.loglik] == close([*expected, rows[0]["loglik"]], 1e-6)
    assert column(found, "se") == close([row["se"] for row in rows], 1e-4)


@pytest.mark.parametrize("rate", [0, 0.12])
@pytest.mark.parametrize("measure", ["size", "amount"])
@pytest.mark.parametrize("name", RULES)
def test_an_intercept_alone_equals_fit(name, measure, rate):
    rows = draw_rows(np.random.default_rng(1), name, [3, 8, 20] * 12, rate, measure == "amount")
    frame = pl.DataFrame(
        [(size, str(report)) for size, report in rows], [measure, "report"], orient="row"
    )
    fit, regression = (
        cf.fit(frame, rule=RULES[name][0], interval="lr"),
        cf.regress(frame, formula="~ 1", rule=RULES[name][0], interval="profile"),
    )
    back = np.exp if measure == "amount" else special.expit
    assert back([regression[0].estimate, regression[0].low, regression[0].high]) == close(
        [fit.rate, fit.low, fit.high], 1e-6
    )
    assert regression.loglik == close(fit.loglik, floor=1e-9)


def test_a_factor_alone_equals_the_grouped_fit_and_its_test_equals_compare():
    path = EXAMPLES / "mosquitoes.csv"
    found, fits = cf.regress(path, formula="~ site", per=1000), cf.fit(path, by="site", per=1000)
    predicted = found.predict({"site": [fit.group["site"].upper() for fit in fits]})
    assert [row.rate for row in predicted] == close([fit.rate for fit in fits])
    (test,) = found.tests
    assert (test.df, test.p_value) == (3, close(cf.compare(path, between="site").p_value))
    assert found.aic == close(8 - 2 * sum(fit.loglik for fit in fits))


def test_merged_rows_give_the_same_spline():
    path, formula = EXAMPLES / "mosquitoes.csv", "~ bs(epiweek(date), 4)"
    frame = pl.read_csv(path).filter(pl.col("result").is_not_null())
    assert column(cf.regress(path, formula=formula), "estimate") == close(
        column(cf.regress(frame, formula=formula), "estimate")
    )


def test_separation_in_both_directions_and_a_baseline_with_no_positives():
    frame = pl.DataFrame({"arm": list("abc"), "y": [0, 3, 9], "n": 9})
    found = cf.regress(frame, formula="~ arm", size=5, positives="y", pools="n")
    assert {t.term: t.estimate for t in found[1:]} == {"arm[T.a]": -math.inf, "arm[T.c]": math.inf}
    assert "baseline of 'arm' is 'b'" in str(found)
    none, _, every = found.predict(frame)
    assert (none.rate, none.high, none.status) == (
        0,
        close(1 - 0.05 ** (1 / 45), 1e-6),
        "at-zero",
    )
    assert (every.rate, every.status) == (1, "at-limit")


def test_complete_separation_on_a_number():
    frame = pl.DataFrame({"x": np.arange(20.0), "result": np.arange(20) > 9, "size": 3})
    slope = cf.regress(frame, formula="~ x").terms["x"]
    assert (slope.status, slope.estimate, slope.high) == ("separated", math.inf, math.inf)
    assert 0 < slope.low < 3


def test_collinear_terms_are_named_and_the_others_kept():
    frame = sites(1).with_columns(twice=2 * pl.col("x"), other=pl.col("site") % 3)
    found = cf.regress(frame, formula="~ x + twice + other")
    assert [t.term for t in found if "collinear" in t.notes and t.estimate is None] == [
        "x",
        "twice",
    ]
    assert found.terms["other"].estimate == close(
        cf.regress(frame, formula="~ x + other").terms["other"].estimate
    )
    assert [test.df for test in found.tests] == [0, 0, 1]


def test_missing_covariates_are_counted_and_a_slip_is_refused(write):
    text = "size,result,x\n" + "".join(f"5,{i % 3 == 0},{i}\n" for i in range(12))
    assert cf.regress(write(text + "5,1,\n5,0,NA\n"), formula="~ x").skipped == (
        ("missing covariate x", 2),
    )
    with pytest.raises(cf.InputError, match="Row 14, column 'x': '1o' is not a number"):
        cf.regress(write(text + "5,1,1o\n"), formula="~ x")
    with pytest.raises(cf.InputError, match=r"Row 2: the term 'log\(x\)' has no finite value"):
        cf.regress(write(text), formula="~ log(x)")


def test_a_fit_that_did_not_converge_gives_no_numbers(monkeypatch):
    monkeypatch.setattr(newton, "_MOST_STEPS", 1)
    found = cf.regress(sites(1), formula="~ x")
    assert {(t.status, t.estimate, t.p_value) for t in found} == {("not-converged", None, None)}
    assert found.loglik is None


def marginal_loglik(frame, intercept, slope, sd):
    z = np.linspace(-9, 9, 1201)
    miss = special.expit(-(intercept + slope * frame["x"].to_numpy()[:, None] + sd * z)) ** 10
    each = np.where(frame["result"].to_numpy()[:, None], 1 - miss, miss).reshape(
        frame["site"].n_unique(), -1, len(z)
    )
    return np.log(integrate.trapezoid(each.prod(axis=1) * stats.norm.pdf(z), z)).sum()


def population_mean(centre, sd):
    return stats.norm.expect(lambda z: special.expit(centre + sd * z))


def test_a_random_intercept_maximises_the_integral_and_predicts_both_rates():
    frame = sites(2, sd=1.5)
    found = cf.regress(frame, formula="~ x", random="site")
    best = optimize.minimize(lambda b: -marginal_loglik(frame, *b), [-3, 0, 1], tol=1e-9)
    assert [*column(found, "estimate"), found.loglik] == close([*best.x, -best.fun], 1e-4)
    (row,) = found.predict({"x": [0.0]})
    assert [row.typical_rate, row.mean_rate] == close(
        [special.expit(best.x[0]), population_mean(*best.x[::2])], 1e-4
    )
    assert row.mean_low < row.mean_rate < row.mean_high


def test_members_with_a_random_intercept_equal_whole_pools():
    frame = sites(3, clusters=12).with_row_index("pool")
    members = pl.concat([frame.drop("size")] * 10)
    whole, apart = (
        cf.regress(frame, formula="~ x", random="site"),
        cf.regress(members, formula="~ x", random="site", pool_id="pool"),
    )
    for name in ("estimate", "se"):
        assert column(apart, name) == close(column(whole, name), 1e-6)


def test_the_clustered_fit_profiles_the_population_mean():
    frame = sites(4)
    fit, alone = cf.fit(frame, cluster="site", form="logitnorm"), cf.fit(frame)

    def profile(mean):
        def height(sd):
            centre = optimize.brentq(lambda c: population_mean(c, sd) - mean, -12, 0)
            return -marginal_loglik(frame, centre, 0, sd)

        return -optimize.minimize_scalar(height, bounds=(0, 3), options={"xatol": 1e-4}).fun

    assert profile(fit.rate) == close(fit.loglik, 1e-6)
    means = np.random.default_rng(0).normal(size=25)
    student = stats.ttest_1samp(means, 0).confidence_interval().high
    best, at_limit = (
        stats.norm.logpdf(means, centre, np.sqrt(np.mean((means - centre) ** 2))).sum()
        for centre in (means.mean(), student)
    )
    assert profile(fit.high) == close(fit.loglik - (best - at_limit), 1e-6)
    assert fit.high - fit.low > alone.high - alone.low
    assert (fit.clusters, fit.icc > 0, fit.cluster_effect > 1.3) == (25, True, True)


def test_the_clustered_fit_at_its_edges():
    alike = pl.DataFrame({"site": range(12), "y": 2, "n": 10, "size": 5})
    options = {"positives": "y", "pools": "n"}
    fit = cf.fit(alike, cluster="site", **options)
    assert [fit.rate, fit.icc, fit.cluster_effect] == close(
        [cf.fit(alike, **options).rate, 0, 1], 1e-5
    )
    none = cf.fit(alike.with_columns(y=0), cluster="site", **options)
    assert (none.rate, none.status) == (0, "at-zero")
    assert 1 - 0.05 ** (1 / 600) < none.high < 1 - 0.05 ** (1 / 12)
    one = cf.fit(alike[:1], cluster="site", **options)
    assert (one.high, one.notes) == (None, ("one-cluster",))


def test_fit_with_retests_matches_enumeration_and_regress():
    path, options = EXAMPLES / "swabs.csv", SWABS | {"retest": "retest", "retest_sensitivity": 0.9}
    fit, total = cf.fit(path, **options), 0.0
    for _, pool in pl.read_csv(path).group_by("pool"):
        chance = 0.0
        for truth in product((0, 1), repeat=5):
            alarm = 0.95 if any(truth) else 0.02
            retests = [
                1 if r is None else (0.9 if t else 0.02) if r else (0.1 if t else 0.98)
                for t, r in zip(truth, pool["retest"], strict=True)
            ]
            chance += (
                fit.rate ** sum(truth)
                * (1 - fit.rate) ** (5 - sum(truth))
                * math.prod(retests)
                * (alarm if pool["result"][0] else 1 - alarm)
            )
        total += math.log(chance)
    assert (fit.pools, fit.trials, fit.loglik) == (60, 300, close(total))
    term = cf.regress(path, formula="~ 1", interval="profile", **options)[0]
    assert special.expit([term.estimate, term.low, term.high]) == close(
        [fit.rate, fit.low, fit.high], 1e-6
    )
    with pytest.raises(cf.InputError, match="retests"):
        cf.fit(path, interval="score", **options)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("1,1,a,\n1,0,a,\n", {}, "different reports"),
        ("1,1,a,\n1,1,b,\n", {"by": "g"}, "different groups"),
        ("1,1,a,\n1,1,b,\n", {"where": "g=a"}, "partly left out"),
        ("1,1,a,0\n1,1,a,0\n", {"retest": "again"}, "contradicts its retests"),
        (",1,a,\n", {}, "no pool id"),
        ("1,1,a,\n", {"rule": "count"}, "alarm only"),
    ],
)
def test_a_pool_is_never_split_or_guessed(write, rows, options, message):
    with pytest.raises(cf.InputError, match=message):
        cf.fit(write("pool,result,g,again\n" + rows), pool_id="pool", **options)


def test_a_missing_member_drops_its_whole_pool():
    frame = pl.read_csv(EXAMPLES / "swabs.csv")
    found = cf.regress(
        frame.with_columns(frame["age"].scatter(0, None)), formula="~ age", pool_id="pool"
    )
    assert found.skipped == (("missing covariate age", 5),)
    assert column(found, "estimate") == close(
        column(cf.regress(frame[5:], formula="~ age", pool_id="pool"), "estimate")
    )


def test_a_robust_error_counts_the_clusters_that_bear_on_it():
    frame = sites(1, clusters=20)

    def region(count):
        regions = frame.with_columns(b=(pl.col("site") < count).cast(int))
        return cf.regress(regions, formula="~ b", cluster="site").terms["b"]

    alone, pair, half = region(1), region(2), region(10)
    assert (alone.se, alone.low, alone.p_value, alone.notes) == (None,) * 3 + (
        ("no-robust-error",),
    )
    assert pair.notes == ("few-clusters",)
    assert (pair.high - pair.estimate) / pair.se > stats.t.ppf(0.975, 2)
    assert (half.high - half.estimate) / half.se == close(stats.t.ppf(0.975, 19), 0.01)


def test_identical_clusters_give_no_zero_width_interval():
    frame = pl.DataFrame({"site": range(12), "b": [0, 1] * 6, "y": [1, 2] * 6, "size": 9})
    found = cf.regress(frame, positives="y", pools=5, formula="~ b", cluster="site")
    assert (found.terms["b"].se, found.tests[0].p_value) == (None, None)


def test_a_prediction_for_a_negative_level_has_the_limit_of_fit():
    frame = pl.DataFrame({"g": ["a", "b"], "y": [9, 0], "size": 50})
    (found,) = cf.regress(frame, positives="y", pools=40, formula="~ g").predict({"g": ["b"]})
    assert found.high == close(1 - 0.05 ** (1 / 2000), 1e-6)


def test_clusters_of_one_pool_cannot_show_a_spread():
    frame = pl.DataFrame({"site": range(50), "size": 50, "result": [1, 0, 0, 0, 0] * 10})
    fit = cf.fit(frame, cluster="site")
    assert (fit.icc, fit.design_effect, fit.notes) == (None, None, ("spread-unknown",))
    assert fit.rate == close(1 - 0.8 ** (1 / 50))
    assert cf.check(frame, cluster="site")["clusters"].p_value is None
    with pytest.raises(cf.InputError, match="Every cluster has one pool"):
        cf.regress(frame, formula="~ 1", random="site")


def test_warnings_about_the_rule_reach_clustered_fits_and_regressions():
    frame, swapped = sites(2), {"sensitivity": 0.1, "specificity": 0.05}
    assert "poor-fit" in cf.fit(frame, cluster="site", specificity=0.2).notes
    assert "worse-than-chance" in cf.regress(frame, formula="~ x", **swapped).terms["x"].notes


def test_a_profile_that_levels_off_on_another_branch_has_no_limit():
    frame = pl.read_csv(ROOT / "tests/reference/two_branches.csv")
    found = cf.regress(frame, formula="~ x + g", sensitivity=0.8, interval="profile")
    height = 0
    for part in frame.partition_by("g"):  # At a slope of 1,000, each level's best intercept.
        predictor = np.linspace(-3000, 3000, 60_001)[:, None] + 1000 * part["x"].to_numpy()
        chance = -0.8 * np.expm1(-10 * np.logaddexp(0, predictor))
        height += stats.bernoulli.logpmf(part["result"].to_numpy(), chance).sum(axis=1).max()
    assert height > found.loglik - Z**2 / 2
    assert found.terms["x"].high == math.inf


def test_a_date_part_is_not_mistaken_for_a_column_of_its_name():
    frame = pl.read_csv(EXAMPLES / "mosquitoes.csv").with_columns(week=pl.col("size") % 3)
    part, spelled = (cf.regress(frame, formula=f) for f in ("~ date:week", "~ week(date)"))
    assert part.loglik == spelled.loglik
    assert len(cf.regress(frame, formula="~ species:week")) == 3


def test_the_p_value_of_an_sd_is_half_a_chi_square_tail():
    frame = sites(4)
    mixed = cf.regress(frame, formula="~ x", random="site")
    gain = (
        marginal_loglik(frame, *column(mixed, "estimate")) - cf.regress(frame, formula="~ x").loglik
    )
    assert mixed.terms["sd(site)"].p_value == close(stats.norm.sf(np.sqrt(2 * gain)), 1e-3)


def test_the_robust_test_is_hotellings():
    frame = sites(6).with_columns(kind=pl.Series(["a", "b", "c", "a"] * 50))
    found = cf.regress(frame, formula="~ kind", cluster="site", link="cloglog")
    matrix = np.c_[np.ones(200), frame["kind"] == "b", frame["kind"] == "c"]
    mean = 10 * np.exp(matrix @ column(found, "estimate"))
    slope = np.where(frame["result"], mean / np.expm1(mean), -mean)
    bread = np.linalg.inv(matrix.T * (mean**2 / np.expm1(mean)) @ matrix)
    pulls = (matrix * slope[:, None]).reshape(25, 8, 3).sum(axis=1) @ bread
    effects = np.array(column(found, "estimate")[1:])
    wald = effects @ np.linalg.solve((pulls.T @ pulls * 25 / 24)[1:, 1:], effects)
    (test,) = found.tests
    assert [test.statistic, test.p_value] == close([wald, stats.f.sf(wald * 23 / 48, 2, 23)], 1e-6)


def test_wald_limits_of_the_population_mean_follow_the_delta_method():
    frame = sites(2, sd=1.5)
    found = cf.regress(frame, formula="~ x", random="site", interval="wald")
    best, steps = np.array(column(found, "estimate")), 1e-3 * np.eye(3)

    def gradient(function, at):
        return np.array([function(at + step) - function(at - step) for step in steps]) / 2e-3

    def logit_mean(b):
        return special.logit(population_mean(b[0] + b[1], b[2]))

    hessian = gradient(lambda at: gradient(lambda b: marginal_loglik(frame, *b), at), best)
    slope = gradient(logit_mean, best)
    margin = stats.t.ppf(0.975, 24) * np.sqrt(slope @ np.linalg.solve(-hessian, slope))
    (row,) = found.predict({"x": [1.0]})
    assert [row.mean_low, row.mean_high] == close(
        [special.expit(logit_mean(best) + way * margin) for way in (-1, 1)], 1e-4
    )


def test_the_icc_is_the_correlation_of_two_trials_in_a_cluster():
    frame = sites(4)
    centre, sd = column(cf.regress(frame, formula="~ 1", random="site"), "estimate")
    mean = population_mean(centre, sd)
    both = stats.norm.expect(lambda z: special.expit(centre + sd * z) ** 2)
    assert cf.fit(frame, cluster="site", form="logitnorm").icc == close(
        (both - mean**2) / (mean - mean**2), 1e-4
    )


def test_near_the_false_positive_rate_the_default_limits_agree_with_the_test():
    path = ROOT / "tests/reference/surveys/near_specificity.csv"
    found = cf.regress(path, formula="~ g", positives="positive", pools="pools", specificity=0.95)

    def fall(log_ratio):
        def loss(intercept):
            rates = special.expit(intercept + np.array([0, log_ratio]))
            return -stats.binom.logpmf([11, 60], 200, 1 - 0.95 * (1 - rates) ** 10).sum()

        top = stats.binom.logpmf([11, 60], 200, [11 / 200, 60 / 200]).sum()
        return top + optimize.minimize_scalar(loss, bounds=(-9, 0), options={"xatol": 1e-8}).fun

    term = found.terms["g[T.B]"]
    assert (fall(term.low), term.high) == (close(Z**2 / 2, 1e-6), math.inf)
    assert term.p_value == close(stats.chi2.sf(2 * fall(0), 1), 1e-5)


def test_fewer_positives_than_the_false_ones_give_one_upper_limit():
    options = {"positives": 1, "pools": 40, "size": 50, "specificity": 0.95}
    found = cf.regress(pl.DataFrame({"x": [1]}), formula="~ 1", **options)
    limits = [special.expit(found[0].high), found.predict({"x": [1]})[0].high]
    assert limits == close([cf.fit(interval="lr", **options).high] * 2, 1e-6)


@pytest.mark.parametrize(("rows", "levels"), [(40_000, 1), (300, 30)])
def test_a_large_models_shortcut_stays_near_the_whole_profile(rows, levels, monkeypatch):
    generator = np.random.default_rng(0)
    x, level = generator.normal(size=rows), np.arange(rows) % levels
    result = (generator.random(rows) < special.expit(0.01 * x - 1)) & (level != 3)
    frame = pl.DataFrame({"x": x, "g": level, "size": 5, "result": result})
    formula = "~ x + C(g)" if levels > 1 else "~ x"
    whole = cf.regress(frame, formula=formula, interval="profile")
    monkeypatch.setattr(reduction, "_COSTLY", 0)
    for quick, exact in zip(cf.regress(frame, formula=formula), whole, strict=True):
        assert [quick.low, quick.high] == close([exact.low, exact.high], 0, 0.01 * (exact.se or 1))
        assert quick.p_value == close(exact.p_value, 0.02, 1e-9)


def test_an_empty_levels_limit_allows_for_clusters_under_robust_errors():
    frame = sites(2, sd=1.5).with_columns(b=pl.col("site") < 4)
    frame = frame.with_columns(result=pl.col("result") & ~pl.col("b"))
    plain, robust = (cf.regress(frame, formula="~ b", cluster=each) for each in (None, "site"))
    inflation = (robust[0].se / plain[0].se) ** 2
    drop = inflation * 25 / 2 * np.log1p(stats.t.ppf(0.975, 24) ** 2 / 24)
    wider = cf.regress(frame, formula="~ b", level=stats.chi2.cdf(2 * drop, 1))
    assert robust[1].high == close(wider[1].high, 1e-5)


def test_large_clusters_with_covariates_match_a_plain_integral():
    frame = sites(7, clusters=4, each=1200)
    found = cf.regress(frame, formula="~ x", random="site", interval="wald")
    intercept, slope, sd = column(found, "estimate")
    shifts = np.linspace(-3, 3, 401)
    miss = special.expit(-(intercept + slope * frame["x"].to_numpy()[:, None] + shifts)) ** 10
    logs = np.log(np.where(frame["result"].to_numpy()[:, None], 1 - miss, miss))
    logs = logs.reshape(4, -1, len(shifts)).sum(axis=1) + stats.norm.logpdf(shifts, scale=sd)
    assert found.loglik == close(special.logsumexp(logs, axis=1, b=0.015).sum(), 1e-7)
    posterior = special.softmax(logs, axis=1).mean(axis=0)
    assert [posterior @ shifts, posterior @ shifts**2] == close([0, sd**2], 1e-4, 1e-4)


def test_with_no_positives_there_is_nothing_to_make_a_robust_limit_from():
    (term,) = cf.regress(sites(1).with_columns(result=False), formula="~ 1", cluster="site")
    assert (term.high, term.p_value, term.notes) == (None, None, ("no-robust-error",))


def test_a_start_from_a_sample_reaches_the_same_maximum(monkeypatch):
    frame = sites(8, clusters=100, each=400)
    whole = cf.regress(frame, formula="~ x", interval="wald")
    monkeypatch.setattr(fitting, "_SAMPLE", 1500)
    sampled = cf.regress(frame, formula="~ x", interval="wald")
    for name in ("estimate", "se"):
        assert column(sampled, name) == close(column(whole, name), 1e-8)
