"""Nested clusters, the forms of their spread, and tests of uncertain accuracy."""

import json
import math
import pickle
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from scipy import optimize, special, stats

import coarsefit as cf
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.design import cluster_fits
from coarsefit.inference.design.plans import Plan, Setting
from coarsefit.inference.mixing import FORMS, Clustering, choose_form
from coarsefit.inference.regression.one_rate import fit_rate, summarise
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import BINOMIAL, POISSON
from tests.support import EXAMPLES, ROOT, Z, close, refused

FOLDER = ROOT / "tests/reference/surveys"
REFERENCE = json.loads((FOLDER / "surveys.json").read_text())
NESTED = FOLDER / "nested.csv"
LEVELS = ["village", "site"]
BATCHES = {"positives": "positive", "pools": "pools"}


def survey(positives, pools=10, size=25, **columns):
    sites = {"site": range(len(positives)), "positive": positives}
    return pl.DataFrame({**sites, **columns, "pools": pools, "size": size})


def student_drop(clusters, freedom, tail=0.025):
    return clusters / 2 * math.log1p(stats.t.isf(tail, freedom) ** 2 / freedom)


def best(function, start):
    options = {"xatol": 1e-7, "fatol": 1e-10}
    return -optimize.minimize(
        lambda x: -function(*x), start, method="Nelder-Mead", options=options
    ).fun


def beta_binomial(positives, trials, mean, icc):
    a, b = mean * (1 / icc - 1), (1 - mean) * (1 / icc - 1)
    return special.betaln(a + positives, b + trials - positives) - special.betaln(a, b)


def test_the_nested_reference_in_fit_and_regress():
    expected = REFERENCE["nested"]
    sds = [expected["sd_village"], expected["sd_site"]]
    fit = cf.fit(NESTED, cluster=LEVELS, form="logitnorm")
    assert [fit.rate, *(level.sd for level in fit.levels)] == close([expected["rate"], *sds], 1e-5)
    assert [(level.column, level.clusters) for level in fit.levels] == [
        ("village", 20),
        ("site", 120),
    ]
    model = cf.regress(NESTED, formula="~ 1", random=LEVELS)
    assert [term.estimate for term in model] == close([expected["intercept"], *sds], 1e-5)
    assert [fit.loglik, model.loglik] == close([expected["loglik"]] * 2, 1e-8)
    (mean,) = model.predict({"any": [1]})
    assert [mean.mean_rate, mean.mean_low, mean.mean_high] == close(
        [fit.rate, fit.low, fit.high], 1e-5
    )
    for own, other in zip(fit.levels, model.levels, strict=True):
        assert [own.icc, own.icc_low, own.icc_high] == close(
            [other.icc, other.icc_low, other.icc_high], 1e-4
        )


@pytest.mark.parametrize("case", REFERENCE["validated"], ids=lambda case: str(case["positives"]))
def test_the_validated_references_in_fit_and_regress(case):
    options = {
        name: case[name] for name in ("positives", "pools", "size", "sensitivity", "specificity")
    }
    expected = close([case["rate"], case["low"], case["high"]], 1e-6)
    fit = cf.fit(**options)
    assert [fit.rate, fit.low, fit.high] == expected
    (term,) = cf.regress(pl.DataFrame({"any": [1]}), formula="~ 1", **options)
    assert special.expit([term.estimate, term.low, term.high]) == expected


def test_only_counts_are_uncertain():
    def limits(sensitivity):
        fit = cf.fit(positives=12, pools=30, size=8, sensitivity=sensitivity, interval="lr")
        return [fit.low, fit.high], json.loads(fit.to_json()).get("accuracy")

    assert limits(Fraction(18, 20)) == limits(0.9) == limits("90%")
    assert limits("18000000/20000000") == (close(limits(0.9)[0], 1e-5), "profiled")
    for wrong in ("51/50", "0/0", "4.5/5"):
        with refused("right answers out of"):
            limits(wrong)
    with refused("write it as a decimal"):
        cf.fit(positives=1, pools=9, size=5, specificity="99/100", estimator="firth")


def test_the_beta_form_is_the_beta_binomial():
    positives = np.array([0, 1, 9, 3, 0, 0, 14, 2, 5, 0, 1, 7])
    fit = cf.fit(survey(positives, 40, 1), cluster="site", **BATCHES)

    def loglik(mean, icc):
        return beta_binomial(positives, 40, mean, icc).sum()

    def at_mean(mean):
        return best(lambda logit: loglik(mean, special.expit(logit)), [-2])

    def at_icc(icc):
        return best(lambda logit: loglik(special.expit(logit), icc), [-2])

    top = fit.loglik
    (level,) = fit.levels
    assert [loglik(fit.rate, fit.icc), at_mean(fit.rate), at_icc(fit.icc)] == close([top] * 3, 1e-8)
    edge = top - student_drop(12, 11)
    found = [at_mean(fit.low), at_mean(fit.high), loglik(fit.high, fit.icc_at_high)]
    assert found == close([edge] * 3, 1e-5)
    assert [at_icc(level.icc_low), at_icc(level.icc_high)] == close([top - Z**2 / 2] * 2, 1e-7)
    bound = cf.fit(survey(positives, 40, 1), cluster="site", threshold=0.2, **BATCHES)
    assert at_mean(bound.upper_bound) == close(top - student_drop(12, 11, 0.05), 1e-7)
    assert bound.below_threshold


@pytest.mark.parametrize("mean", [3, 30_000])
def test_the_gamma_form_is_the_negative_binomial(mean):
    counts = np.random.default_rng(0).negative_binomial(2, 2 / (2 + mean), 15)
    frame = pl.DataFrame({"site": range(15), "amount": 1.0, "report": counts})
    fit = cf.fit(frame, rule="count", cluster="site")

    def at_mean(rate):
        def loglik(log_shape):
            shape = np.exp(log_shape)
            return stats.nbinom.logpmf(counts, shape, shape / (shape + rate)).sum()

        return best(loglik, [0.5])

    assert [fit.rate, fit.loglik] == close([counts.mean(), at_mean(counts.mean())], 1e-6)
    assert at_mean(fit.high) == close(fit.loglik - student_drop(15, 14), 1e-6)


def test_three_nested_betas_against_gauss_jacobi():
    positives = np.array([1, 2, 6, 3, 9, 7, 12, 8, 0, 1, 2, 0, 3, 1, 1, 5]).reshape(4, 2, 2)
    region, village, _ = np.indices(positives.shape).reshape(3, -1)
    frame = survey(positives.ravel(), 20, 1, region=region, village=village)
    iccs = [0.02, 0.03, 0.0301]
    fit = cf.fit(frame, cluster=["region", "village", "site"], icc=iccs, **BATCHES)

    def nodes(mean, icc):
        x, weight = special.roots_jacobi(
            60, (1 - mean) * (1 / icc - 1) - 1, mean * (1 / icc - 1) - 1
        )
        return (x + 1) / 2, weight / weight.sum()

    def in_region(mean):
        rates, weight = nodes(mean, 1 - (1 - iccs[1]) / (1 - iccs[0]))
        sites = beta_binomial(positives[..., None], 20, rates, 1 - (1 - iccs[2]) / (1 - iccs[1]))
        return (np.exp(sites.sum(axis=2)) @ weight).prod(axis=1)

    def loglik(mean):
        rates, weight = nodes(mean, iccs[0])
        return np.log(weight @ np.array(list(map(in_region, rates)))).sum()

    drops = np.array([0, 1, 1]) * Z**2 / 2
    assert [loglik(fit.rate), loglik(fit.low), loglik(fit.high)] == close(
        list(fit.loglik - drops), 1e-6
    )


def test_nested_betas_allow_for_the_variance_that_the_villages_show():
    generator = np.random.default_rng(3)
    odds = -1.5 + 0.6 * generator.normal(size=(12, 1)) + 0.6 * generator.normal(size=(12, 6))
    positives = generator.binomial(40, special.expit(odds))
    frame = survey(positives.ravel(), 40, 1, village=np.repeat(range(12), 6))
    fit = cf.fit(frame, cluster=LEVELS, **BATCHES)

    def villages(x):
        mean, outer, inner = special.expit(x)
        nodes, weight = special.roots_jacobi(
            80, (1 - mean) * (1 / outer - 1) - 1, mean * (1 / outer - 1) - 1
        )
        sites = beta_binomial(positives[..., None], 40, (nodes + 1) / 2, inner)
        return special.logsumexp(sites.sum(axis=1), b=weight / weight.sum(), axis=1)

    def slopes(function, x):
        return np.array([(function(x + h) - function(x - h)) / 2e-3 for h in 1e-3 * np.eye(3)])

    outer, both = (level.icc for level in fit.levels)
    top = special.logit([fit.rate, outer, 1 - (1 - both) / (1 - outer)])
    pull = np.linalg.inv(-slopes(lambda x: slopes(villages, x).sum(axis=1), top))[0]
    ratio = ((pull @ slopes(villages, top)) ** 2).sum() / pull[0]
    at_high = best(lambda *iccs: villages([special.logit(fit.high), *iccs]).sum(), top[1:])
    assert ratio > 1.1
    assert fit.loglik - at_high == close(ratio * student_drop(12, 11), 1e-3)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_the_gradient_and_hessian_of_every_block(form):
    generator = np.random.default_rng(0)
    rule = cf.Alarm(sensitivity="45/50", specificity="99/100")
    rows = {"size": generator.choice([2.0, 9.0], 200), "code": generator.integers(0, 2, 200)}
    cells = Cells.tally(
        rule, form.link.hidden, **rows, pools=np.ones(200), group=np.arange(200) % 12, groups=12
    )
    model = fit_rate(cells, (np.arange(12) // 3, np.arange(12)), Clustering(form))
    x = np.array([-2.2, 1.2, 1.4, 0.4, 0.7])
    point = model.likelihood.evaluate(x)
    for i, step in enumerate(1e-3 * np.eye(5)):
        ahead, behind = model.likelihood.evaluate(x + step), model.likelihood.evaluate(x - step)
        assert point.gradient[i] == close((ahead.value - behind.value) / 2e-3, 1e-4, 1e-3)
        assert point.hessian[i] == close(
            list((ahead.gradient - behind.gradient) / 2e-3), 1e-3, 1e-2
        )


def test_where_half_the_sites_are_free_the_default_gives_their_mean():
    fit = cf.fit(FOLDER / "half_the_sites_free.csv", cluster="site", per=1000, **BATCHES)
    assert fit.rate == close(20, 0.03)


def test_with_no_positives_the_bound_shows_its_correlation_or_takes_one():
    frame = survey([0] * 40)
    free = cf.fit(frame, cluster="site", **BATCHES)
    assert (free.icc, free.icc_at_high, free.notes) == (None, 1, ("spread-unknown",))
    assert free.high == close(1 - 0.05 ** (1 / 40), 1e-3)
    assumed = cf.fit(frame, cluster="site", icc=0.01, **BATCHES)
    assert 40 * beta_binomial(0, 250, assumed.high, 0.01) == close(math.log(0.05), 1e-6)
    assert cf.fit(frame, cluster="site", icc=0, **BATCHES).high == close(1 - 0.05**1e-4, 1e-6)


def test_an_assumed_correlation_holds_under_a_normal_form():
    fit = cf.fit(survey([1, 3, 0, 5]), cluster="site", form="logitnorm", icc=0.02, **BATCHES)

    def moment(centre, power):
        return stats.norm.expect(lambda z: special.expit(centre + fit.levels[0].sd * z) ** power)

    centre = optimize.brentq(lambda centre: moment(centre, 1) - fit.rate, -9, 0)
    assert (moment(centre, 2) - fit.rate**2) / (fit.rate * (1 - fit.rate)) == close(0.02, 1e-5)


def test_fit_and_design_mean_the_same_by_a_design_effect():
    generator = np.random.default_rng(1)
    rates = generator.beta(0.02 * 49, 0.98 * 49, 3000)
    fit = cf.fit(
        survey(generator.binomial(6, 1 - (1 - rates) ** 10), 6, 10), cluster="site", **BATCHES
    )
    plan = cf.design.evaluate(rate=fit.rate, icc=fit.icc, size=10, pools=600_000, cluster_pools=6)
    assert fit.design_effect == close(plan.best.design_effect, 0.02)


def test_a_comparison_of_clustered_groups_profiles_both_beta_binomials():
    positives = np.array([[0, 1, 9, 3, 0, 14], [2, 5, 20, 11, 17, 7]])
    frame = survey(positives.ravel(), 40, 1, arm=np.repeat(["a", "b"], 6))
    found = cf.compare(frame, between="arm", cluster="site", **BATCHES)
    fits = cf.fit(frame, by="arm", cluster="site", **BATCHES)
    (pair,) = found.pairs
    assert [pair.baseline_rate, pair.rate] == close([fit.rate for fit in fits])

    def fall(second_rate):
        def loglik(*logits):
            rate, *iccs = special.expit(logits)
            means = np.c_[[rate, min(max(second_rate(rate), 1e-9), 1 - 1e-9)]]
            return beta_binomial(positives, 40, means, np.c_[iccs]).sum()

        return sum(fit.loglik for fit in fits) - best(loglik, [-2, -2, -2])

    falls = [fall(lambda a: a + pair.difference.high), fall(lambda a: a * pair.ratio.low)]
    assert falls == close([student_drop(12, 10)] * 2, 1e-5)
    assert found.statistic == close(2 * fall(lambda a: a), 1e-5)
    t = math.sqrt(10 * math.expm1(found.statistic / 12))
    assert [found.p_value, pair.p_value] == close([2 * stats.t.sf(t, 10)] * 2, 1e-6)


@pytest.mark.parametrize("positives", [[9, 21, 4], [9, 0, 30]])
def test_a_ratio_with_uncertain_accuracy_is_the_same_in_compare_and_regress(positives):
    frame = pl.DataFrame({"g": list("abc"), "positive": positives, "pools": 40, "amount": 2.0})
    options = {"sensitivity": "45/50", "specificity": "98/100", **BATCHES}
    found = cf.compare(frame, between="g", **options)
    model = cf.regress(frame, formula="~ g", **options)
    for pair, term in zip(found.pairs, model[1:], strict=True):
        assert [pair.ratio.estimate, pair.ratio.low, pair.ratio.high, pair.p_value] == close(
            [term.ratio, term.ratio_low, term.ratio_high, term.p_value], 1e-5
        )
    assert found.statistic == close(model.tests[0].statistic, 1e-6)


def test_uncertain_accuracy_with_retests_is_the_same_in_fit_and_regress():
    path = EXAMPLES / "swabs.csv"
    options = {"pool_id": "pool", "retest": "retest", "specificity": 0.98}
    fit = cf.fit(path, sensitivity="19/20", **options)
    (term,) = cf.regress(path, formula="~ 1", sensitivity="19/20", **options)
    assert special.expit([term.estimate, term.low, term.high]) == close(
        [fit.rate, fit.low, fit.high], 1e-6
    )

    def loglik(logit):
        known = float(special.expit(logit))
        return cf.fit(path, sensitivity=known, **options).loglik + math.log(known**19 * (1 - known))

    top = optimize.minimize_scalar(lambda x: -loglik(x), bounds=(1, 6), options={"xatol": 1e-3})
    assert fit.loglik == close(-top.fun, 1e-7)


def test_every_command_warns_of_swapped_dilutions():
    frame = pl.read_csv(FOLDER / "swapped_dilutions.csv")
    assert "poor-fit" in cf.fit(frame, cluster="g", **BATCHES).notes
    assert "poor-fit" in cf.regress(frame, formula="~ g", **BATCHES)[0].notes
    assert "poor-fit" in cf.compare(frame, between="g", **BATCHES).pairs[0].notes


def test_an_improbable_pattern_is_flagged_with_validation_counts_too():
    fit = cf.fit(FOLDER / "swapped_dilutions.csv", sensitivity="50/50", **BATCHES)
    assert "rare-outcome" in fit.notes


def test_pools_with_no_site_are_left_out_and_counted():
    frame = survey([1, 3, 0, 5, 9]).with_columns(site=pl.Series(["a", "b", "c", "d", None]))
    fit = cf.fit(frame, cluster="site", **BATCHES)
    assert fit.rate == cf.fit(frame[:4], cluster="site", **BATCHES).rate
    assert "Left out 10 pools with no 'site'" in str(fit)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": ["site", "village"]}, "outermost level first"),
        ({"cluster": "village + site"}, "Crossed levels"),
        ({"cluster": ["site", "site"]}, "same column twice"),
        ({"cluster": "site", "form": "gamma"}, "beta or logitnorm or cloglognorm"),
        ({"icc": 0.1}, "Add --cluster"),
        ({"cluster": LEVELS, "icc": 0.1}, "one --icc for each"),
        ({"cluster": LEVELS, "icc": [0.1, 0.05]}, "cannot be below"),
        ({"cluster": "site", "icc": 1}, "at most 0.9999"),
    ],
)
def test_levels_that_cannot_be_fitted_are_refused(options, message):
    with refused(message):
        cf.fit(survey([1, 3, 0, 5], village=[1, 1, 2, 2]), **options, **BATCHES)


def test_clusters_too_sharp_to_integrate_are_refused():
    frame = pl.DataFrame(
        {"village": [1, 1, 2, 2], "site": range(4), "report": [1e6, 2e6, 4e6, 5e6]}
    )
    with refused("over 300,000 counted positives"):
        cf.fit(frame, amount=1, rule="count", cluster=LEVELS)


def test_a_regression_pickles_and_still_predicts():
    frame = survey([1, 3, 0, 5, 2, 7], x=range(6))
    model = cf.regress(frame, formula="~ x", random="site", **BATCHES)
    copy = pickle.loads(pickle.dumps(model))
    assert str(copy) == str(model)
    assert list(copy.predict({"x": [2]})) == list(model.predict({"x": [2]}))


@pytest.mark.parametrize(
    ("rule", "hidden", "rate", "plan"),
    [
        (cf.Alarm(), BINOMIAL, 0.001, Plan.of(25, 150, 10)),
        (cf.Alarm(sensitivity=0.9, specificity=0.99), BINOMIAL, 0.03, Plan.of(10, 300, 5)),
        (cf.Alarm(), BINOMIAL, 1e-9, Plan.of(20, 50, 5)),
        (cf.Count(), BINOMIAL, 0.05, Plan.of(10, 24, 3)),
        (cf.Alarm(), POISSON, 0.5, Plan.of(1, 400, 4)),
        (cf.Alarm(), POISSON, 0.01, Plan.of(1, 200, 10)),
    ],
)
def test_simulated_designs_get_the_real_fits_answers(rule, hidden, rate, plan):
    form = choose_form(None, hidden)
    setting = Setting(rule, hidden, icc=0.02, form=form.name)
    outcomes, counts = cluster_fits.draw_studies(setting, plan, rate)
    quick = cluster_fits.simulated_fits(setting, plan, rate)
    for study in (0, 1, 2, quick[0].argmin()):
        cells = outcomes.take(np.repeat(np.arange(outcomes.groups), counts[study].astype(int)))
        model = fit_rate(cells, (np.arange(cells.groups),), Clustering(form))
        assert summarise(model, cells, Confidence())[:3] == close(quick[:, study].tolist(), 0.02)


@pytest.mark.parametrize(
    "job",
    [
        lambda **accuracy: cf.design.detect(rate=0.01, size=10, **accuracy),
        lambda **accuracy: cf.posterior(prior="jeffreys", positives=3, pools=9, size=4, **accuracy),
        lambda **accuracy: cf.curve(points=3, positives=3, pools=9, size=4, **accuracy),
        lambda **accuracy: cf.audit(positives=3, pools=9, size=4, **accuracy),
        lambda **accuracy: cf.check(positives=3, pools=9, size=4, **accuracy),
        lambda **accuracy: cf.vector_index(
            EXAMPLES / "mosquitoes.csv", species="species", total_nights=5, **accuracy
        ),
    ],
)
def test_other_jobs_say_that_they_take_validation_counts_as_known(job):
    assert "as known" in str(job(sensitivity="45/50"))
    assert "as known" not in str(job(sensitivity=0.9))


def test_admitting_uncertainty_never_tightens_a_bound():
    options = {"positives": 1, "pools": 100, "size": 10, "threshold": 0.004}
    exact = 1 - (1 - stats.beta.isf(0.05, 2, 99) / 0.98) ** 0.1
    fit = cf.fit(sensitivity="49/50", **options)
    assert (fit.upper_bound, fit.below_threshold) == (close(exact, 1e-6), False)
    assert cf.fit(sensitivity="49/50", interval="lr", **options).upper_bound < 0.004
    sites = survey([1] + [0] * 9, 10, 10)
    clustered = cf.fit(sites, cluster="site", icc=0.001, side="upper", sensitivity=0.98, **BATCHES)
    assert clustered.high == close(exact, 1e-6)


@pytest.mark.parametrize(
    ("positives", "pools", "accuracy", "status"),
    [
        (18, 20, {"sensitivity": "45/50"}, "at-limit"),
        (19, 20, {"sensitivity": "95/100"}, "at-limit"),
        (2, 40, {"specificity": "95/100"}, "at-zero"),
    ],
)
def test_a_share_equal_to_the_tests_own_is_a_boundary(positives, pools, accuracy, status):
    options = {"positives": positives, "pools": pools, "size": 50, **accuracy}
    assert cf.fit(**options).status == status
    assert cf.regress(pl.DataFrame({"x": [1]}), formula="~ 1", **options)[0].status == "separated"


def test_times_that_sites_share_are_refused_as_crossed():
    path = EXAMPLES / "mosquitoes.csv"
    with refused("crossed"):
        cf.fit(path, cluster=["site", "date:epiweek"])
    with refused("crossed"):
        cf.regress(path, formula="~ 1", random=["site", "date"])


def test_an_empty_level_does_not_change_a_regressions_icc():
    frame = survey([1, 6, 0, 4, 2, 8, 0, 0], g=list("aaaaaabb"))
    whole, part = (
        cf.regress(data, formula=formula, random="site", **BATCHES).levels[0].icc
        for data, formula in ((frame, "~ g"), (frame[:6], "~ 1"))
    )
    assert whole == close(part, 1e-4)


def test_the_overall_row_says_that_it_merges_equal_labels():
    frame = survey([1, 3, 0, 5], village=[1, 1, 2, 2]).with_columns(site=pl.Series([1, 2, 1, 2]))
    fits = cf.fit(frame, cluster="site", icc=0.01, by="village", overall=True, **BATCHES)
    assert "makes 2 clusters. If they are 4 different places" in " ".join(str(fits).split())


def test_a_comparison_shows_a_saturated_group_by_its_limit():
    found = cf.compare(survey([3, 10], g=["a", "b"]), between="g", per=1000, **BATCHES)
    assert f"at least {found.pairs[0].difference.low:.1f}" in str(found)
    assert "too high to tell" in str(found)


@pytest.mark.parametrize(
    ("positives", "measure"),
    [([10] + [0] * 29, {}), ([10] * 10 + [9, 9] + [0] * 28, {"amount": "size"})],
)
def test_a_mean_that_rests_on_saturated_sites_is_shown_as_a_lower_limit(positives, measure):
    found = cf.fit(survey(positives), cluster="site", **measure, **BATCHES)
    assert found.notes == ("saturated-clusters",)
    assert found.low == close(cf.fit(survey(positives), **measure, **BATCHES).low)
    assert str(found).count("at least") == 2
    bound = cf.fit(survey(positives), cluster="site", side="upper", **measure, **BATCHES)
    assert "at least" not in str(bound)


def test_a_small_site_that_is_all_positive_by_chance_is_no_saturation():
    sites = survey([2, 1, 0, 0, 1, 0, 0, 0, 1, 0, 2, 0] * 3, pools=2)
    assert cf.fit(sites, cluster="site", **BATCHES).notes == ()


@pytest.mark.parametrize("random", [None, "site"])
def test_a_term_is_tested_alike_with_and_without_an_intercept(random):
    sites = survey([1, 4, 0, 2, 5, 1] * 2 + [3, 6, 2], g=["a"] * 6 + ["b"] * 6 + ["c"] * 3)
    usual, without = (
        cf.regress(sites, formula=formula, random=random, **BATCHES).tests[0]
        for formula in ("~ g", "~ 0 + g")
    )
    assert without.df == 2
    assert (without.statistic, without.p_value) == close((usual.statistic, usual.p_value), 1e-4)


def test_an_upper_bound_has_no_lower_limit_to_show():
    shown = str(cf.fit(positives=5, pools=5, size=10, side="upper"))
    assert "at least" not in shown
    assert "The rate is too high to tell" in shown
