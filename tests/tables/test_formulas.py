"""Formulas: what they mean, what they predict and what they refuse."""

import json
import math
import pickle
import random
import time
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import coarsefit as cf
from coarsefit.model.groups import Key
from coarsefit.tables.formulas import Formula, Terms
from coarsefit.tables.formulas.functions import LEARNT, OPERATORS, ROW_BY_ROW
from tests.support import EXAMPLES, ROOT, close

MOSQUITOES = EXAMPLES / "mosquitoes.csv"
RECORDED = json.loads((ROOT / "tests/reference/formulas.json").read_text())["cases"]
X = np.array([1.0, 2, 3.5, 4, 7, 8, 11, 12.5, 13, 20])
COPIES = np.array([1, 3, 1, 2, 1, 1, 4, 1, 1, 2])
EVERY_X = np.repeat(X, COPIES)
NEW_X = np.array([0.5, 3, 12.5, 26])


def swabs(formula):
    return cf.regress(EXAMPLES / "swabs.csv", pool_id="pool", formula=formula)


def learnt(formula, weight=COPIES, **covariates):
    covariates = covariates or {"x": X}
    return Terms(Formula.parse(formula), covariates, weight.astype(float), weight > 0)


def at(terms, x):
    return terms.matrix({"x": x}, len(x))


def years():
    rng = np.random.default_rng(3)
    columns = {"year": rng.integers(2021, 2024, 300), "size": rng.integers(1, 20, 300)}
    return pl.DataFrame(columns | {"result": rng.random(300) < 0.3})


@pytest.mark.parametrize("formula", RECORDED)
def test_names_and_estimates_match_a_peer(formula):
    found = cf.regress(MOSQUITOES, formula=formula, interval="wald")
    assert [term.term for term in found] == list(RECORDED[formula])
    assert [term.estimate for term in found] == close(list(RECORDED[formula].values()), 1e-5)


ARITHMETIC = {
    "-x^2 + 2^-1 * x - 3 - 1": lambda x: -(x**2) + 0.5 * x - 4,
    "2**x^0.5 / 4 / x": lambda x: 2 ** math.sqrt(x) / (4 * x),
    "x // 3 + x % 3 * (x %% 2)": lambda x: x // 3 + (x % 3) * (x % 2),
    "(x > 3 & x <= 20 | x < 1) + 2 * (x == 3) + 4 * (x != 26) + 8 * (x >= 12.5)": lambda x: (
        (3 < x <= 20 or x < 1) + 2 * (x == 3) + 4 * (x != 26) + 8 * (x >= 12.5)
    ),
    "log(x) + 2 * log2(x) + 3 * np.log10(x) + 4 * log1p(x)": lambda x: (
        math.log(x) + 2 * math.log2(x) + 3 * math.log10(x) + 4 * math.log(1 + x)
    ),
    "exp(-x) + sqrt(x) * abs(4 - x) + floor(x) * sin(x) + cos(x)": lambda x: (
        math.exp(-x) + x**0.5 * abs(4 - x) + math.floor(x) * math.sin(x) + math.cos(x)
    ),
    "pmin(x, 4) + 2 * pmax(x, 10)": lambda x: min(x, 4) + 2 * max(x, 10),
    "(x - mean(x)) / sd(x) + median(x)": lambda x: (
        (x - EVERY_X.mean()) / EVERY_X.std(ddof=1) + np.median(EVERY_X)
    ),
    "center(log(x))^2 + scale(x)": lambda x: (
        (math.log(x) - np.log(EVERY_X).mean()) ** 2 + (x - EVERY_X.mean()) / EVERY_X.std(ddof=1)
    ),
}


@pytest.mark.parametrize("text", ARITHMETIC)
def test_arithmetic_on_new_rows_taken_one_at_a_time(text):
    terms = pickle.loads(pickle.dumps(learnt(f"~ 0 + I({text})")))
    found = [at(terms, np.array([x]))[0, 0] for x in NEW_X]
    assert found == close([ARITHMETIC[text](x) for x in NEW_X.tolist()], 1e-12)
    # The term's name is a formula with the same meaning.
    assert at(learnt(f"~ 0 + {terms.names[0]}"), NEW_X)[:, 0].tolist() == found


def test_every_function_and_operator_is_tested_and_in_the_manual():
    manual = (ROOT / "docs/formulas.md").read_text().replace("\\|", "|")
    tested = " ".join([*ARITHMETIC, *CURVES])
    for name in [*ROW_BY_ROW, *LEARNT, *OPERATORS]:
        assert f"`{name}`" in manual or f"`{name}(" in manual
        assert name in tested


def truncated_powers(x, degree, knots):
    pieces = [np.maximum(x - knot, 0) ** degree for knot in knots]
    return np.column_stack([x**k for k in range(degree + 1)] + pieces)


def natural_cubics(x, knots):
    slopes = [
        (np.maximum(x - knot, 0) ** 3 - np.maximum(x - knots[-1], 0) ** 3) / (knots[-1] - knot)
        for knot in knots[:-1]
    ]
    return np.column_stack([x**0, x, *(slope - slopes[-1] for slope in slopes[:-1])])


CURVES = {
    "poly(x, 3)": lambda x: truncated_powers(x, 3, []),
    "poly(x, degree=2, raw=TRUE)": lambda x: truncated_powers(x, 2, []),
    "bs(x, 5)": lambda x: truncated_powers(x, 3, np.quantile(EVERY_X, [1 / 3, 2 / 3])),
    "bs(x, knots=c(9, 5), degree=1)": lambda x: truncated_powers(x, 1, [5, 9]),
    "cr(x, 4)": lambda x: natural_cubics(x, np.quantile(X, [0, 1 / 3, 2 / 3, 1])),
    "cr(x, knots=[6])": lambda x: natural_cubics(x, [1, 6, 20]),
}


@pytest.mark.parametrize("text", CURVES)
def test_a_curve_spans_its_textbook_basis_inside_and_past_the_data(text):
    terms = pickle.loads(pickle.dumps(learnt(f"~ {text}")))
    textbook = CURVES[text]
    assert at(terms, X).shape == textbook(X).shape
    change = np.linalg.lstsq(at(terms, X), textbook(X))[0]
    assert np.allclose(at(terms, NEW_X) @ change, textbook(NEW_X), atol=1e-7)


def test_polynomials_are_orthonormal_over_the_pools():
    columns = at(learnt("~ 0 + poly(x, 3)"), EVERY_X)
    assert np.allclose(columns.T @ columns, np.eye(3))


def test_ties_put_no_knot_at_an_end():
    terms = learnt("~ bs(x, 4)", weight=np.r_[np.ones(9), 50])
    assert np.linalg.matrix_rank(at(terms, X)) == 5


def test_any_terms_span_all_their_cells_with_no_column_to_spare():
    rng = np.random.default_rng(0)
    sizes = {"a": 2, "b": 3, "c": 2, "d": 3}
    labels = {n: Key(list("pqr"[:k]), rng.integers(0, k, 600)) for n, k in sizes.items()}
    covariates = labels | {"x": rng.normal(size=600)}
    indicators = {n: np.eye(sizes[n])[key.index] for n, key in labels.items()}
    indicators["x"] = covariates["x"][:, None]
    choose = random.Random(0)
    for _ in range(40):
        chosen = [choose.sample("abcdx", choose.randint(1, 4)) for _ in range(choose.randint(1, 4))]
        intercept = choose.randint(0, 1)
        formula = " + ".join([str(intercept), *map(":".join, chosen)])
        matrix = learnt(formula, np.ones(600), **covariates).matrix(covariates, 600)
        cells = [np.ones((600, intercept))]
        for term in chosen:
            cells.append(np.ones((600, 1)))
            for name in term:
                cells[-1] = np.einsum("ij,ik->ijk", cells[-1], indicators[name]).reshape(600, -1)
        ranks = [np.linalg.matrix_rank(np.hstack(m)) for m in ([matrix], cells, [matrix, *cells])]
        assert ranks == [matrix.shape[1]] * 3, formula


def test_a_condition_as_labels():
    term = swabs("~ factor(age > 40)").terms["C(age > 40)[T.True]"]
    assert term.ratio == close(11.44, 1e-3)
    assert term.ratio == close(swabs("~ I(age > 40)")[1].ratio)


def test_computed_labels_equal_a_column_of_them():
    frame = pl.read_csv(EXAMPLES / "swabs.csv").with_columns(band=pl.col("age") // 20)
    computed = swabs("~ C(age // 20)")
    stored = cf.regress(frame, pool_id="pool", formula="~ C(band)")
    assert len(computed) == frame["band"].n_unique()
    assert [t.term.replace("age // 20", "band") for t in computed] == [t.term for t in stored]
    assert computed.predict({"age": [45]})[0].rate == close(stored.predict({"band": [2]})[0].rate)
    with pytest.raises(cf.InputError, match=r"no row in which 'C\(age // 20\)' is '10'"):
        computed.predict({"age": [200]})


def test_a_column_can_be_both_labels_and_a_number():
    found = cf.regress(years(), formula="~ C(year) + year:size")
    twin = cf.regress(years().with_columns(copy="year"), formula="~ C(copy) + year:size")
    assert list(found.terms) == ["Intercept", "C(year)[T.2022]", "C(year)[T.2023]", "year:size"]
    assert found.loglik == close(twin.loglik)


def test_a_curve_is_drawn_only_where_its_labels_are_known():
    assert learnt("~ C(x // 5) + x").grid("x", X, 50).tolist() == X.tolist()
    assert learnt("~ x").grid("x", X, 20).tolist() == list(range(1, 21))


def test_a_number_as_the_baseline():
    usual = cf.regress(years(), formula="~ C(year)")
    chosen = cf.regress(years(), formula="~ C(year, contr.treatment(2022))")
    assert chosen[1].term == "C(year, contr.treatment(2022))[T.2021]"
    assert chosen[1].estimate == close(-usual.terms["C(year)[T.2022]"].estimate)


def test_a_mean_is_that_of_the_fitted_rows():
    model = pickle.loads(pickle.dumps(swabs("~ I(age - np.mean(age))").observations.terms))
    mean = pl.read_csv(EXAMPLES / "swabs.csv")["age"].mean()
    assert model.matrix({"age": np.array([20.0])}, 1)[0, 1] == close(20 - mean)
    centred = swabs("~ I(age - np.mean(age))")
    assert [centred.predict({"age": [age]})[0].rate for age in (20, 70)] == close(
        [0.0206, 0.283], 3e-3
    )


def test_a_natural_spline_beside_an_intercept():
    found = cf.regress(MOSQUITOES, formula="~ cr(date:epiweek, 4)")
    heights = list(RECORDED["~ 0 + cr(epiweek(date), 4)"].values())
    above_the_first = [height - heights[0] for height in heights[1:]]
    assert [term.estimate for term in found] == close([heights[0], *above_the_first], 1e-5)


def test_a_part_of_a_date_in_an_interaction():
    spelled = cf.regress(MOSQUITOES, formula="~ species:epiweek(date)")
    assert spelled[1].term == "species[Culex pipiens]:date:epiweek"
    assert spelled.loglik == cf.regress(MOSQUITOES, formula="~ species:date:epiweek").loglik


def rising(days):
    positives = np.linspace(2, 20, len(days)).round()
    return pl.DataFrame({"date": days, "positive": positives})


def trend(frame, formula):
    return cf.regress(frame, size=10, pools=40, positives="positive", formula=formula)


@pytest.mark.parametrize("part", ["epiweek", "week"])
@pytest.mark.parametrize(
    ("first", "fortnights"),
    [(date(2023, 12, 5), 4), (date(2020, 12, 1), 6), (date(2023, 7, 4), 26)],
    ids=["short", "53 weeks", "whole year"],
)
def test_weeks_count_on_through_new_year(part, first, fortnights):
    frame = rising([first + timedelta(14 * i) for i in range(fortnights)])
    weekly, daily = trend(frame, f"~ date:{part}"), trend(frame, "~ date:day")
    assert weekly[1].estimate == close(7 * daily[1].estimate, 1e-6)
    assert "runs through New Year" in str(weekly)
    for day in frame["date"]:
        new = {"date": [day]}
        assert weekly.predict(new)[0].rate == close(daily.predict(new)[0].rate, 1e-6)


def test_southern_seasons_line_up_and_northern_ones_keep_their_numbers():
    def seasons(months):
        return pl.concat(
            rising([date(year + month // 12, month % 12 + 1, 15) for month in months])
            for year in (2021, 2022)
        )

    southern, northern = seasons(range(10, 15)), seasons(range(4, 9))
    south, north = trend(southern, "~ date:month"), trend(northern, "~ date:month")
    assert south[1].estimate == close(north[1].estimate, 1e-6)
    assert south[0].estimate == close(north[0].estimate - 6 * north[1].estimate, 1e-6)
    assert "starts again each year" in str(north)
    january = trend(southern, "~ I(date:month == 1)")
    assert january[1].estimate == close(trend(northern, "~ I(date:month == 7)")[1].estimate, 1e-6)


def test_a_spline_predicts_past_its_range_with_a_note():
    cubic = swabs("~ age + I(age^2) + I(age^3)").predict({"age": [10, 40, 80]})
    spline = swabs("~ bs(age, 3)").predict({"age": [10, 40, 80]})
    assert [row.rate for row in spline] == close([row.rate for row in cubic], 1e-4)
    assert ["extrapolated" in row.notes for row in spline] == [True, False, True]


def test_na_is_a_label_among_labels_and_missing_among_numbers():
    frame = pl.DataFrame(
        {"region": ["EU", "NA", "SA", None], "year": ["2021", "NA", "2022", "2022"], "positive": 9}
    )
    regions = trend(frame, "~ region")
    assert list(regions.terms) == ["Intercept", "region[T.NA]", "region[T.SA]"]
    assert regions.predict({"region": ["NA"]})[0].rate == close(1 - (31 / 40) ** 0.1)
    assert regions.skipped == (("missing covariate region", 1),)
    assert list(trend(frame, "~ C(year)").terms) == ["Intercept", "C(year)[T.2022]"]


def test_an_exact_spelling_of_a_label_wins():
    genotypes = {"g": Key(["AA", "Aa", "aa"], np.arange(3))}
    terms = learnt("~ 0 + I(g == 'Aa')", np.ones(3), **genotypes)
    assert terms.matrix(genotypes, 3).ravel().tolist() == [0, 1, 0]
    names = learnt("~ C(g, contr.treatment('aa'))", np.ones(3), **genotypes).names
    assert [name[-6:] for name in names[1:]] == ["[T.AA]", "[T.Aa]"]
    with pytest.raises(cf.InputError, match="no row has"):
        learnt("~ I(g == 'aA')", np.ones(3), **genotypes)


def test_labels_are_compared_as_they_are_matched_elsewhere():
    found = cf.regress(MOSQUITOES, formula="~ I(site != 'meadow')", per=1000)
    meadow = cf.fit(MOSQUITOES, where="site=Meadow", per=1000)
    assert found.predict({"site": ["Meadow"]})[0].rate == close(meadow.rate)


@pytest.mark.parametrize("name", ["class", "Trap.ID", "C", "log", "größe", "`a + b ~ (c)`"])
def test_a_column_may_have_any_name(name):
    frame = years().rename({"year": name.strip("`")})
    found = cf.regress(frame, formula=f"result ~ center({name})")
    assert found[1].estimate == close(cf.regress(years(), formula="~ year")[1].estimate, 1e-5)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("~ eval('1')", "function 'eval'"),
        ("~ I(__import__('math').pi)", "function '__import__'"),
        ("~ I(x.mean())", "function 'x.mean'"),
        ("~ np.cumsum(x)", "function 'np.cumsum'"),
        ("~ lag(x)", "function 'lag'"),
        ("~ I(x[0])", "cannot have '['"),
        ("~ I(x if x else 1)", "cannot have 'if'"),
        ("~ {x + 1}", "cannot have '{'"),
        ("~ .", "cannot have '.'"),
        ("~ a %in% b", "cannot have '%in%'"),
        ("y ~ a ~ b", "cannot have '~'"),
        ("~ x + (1 | site)", "random="),
        ("~ x + offset(log(size))", "without an offset"),
        ("~ Trap type", "backticks"),
        ("~ x > 40", "inside I()"),
        ("~ I(x = 40 + 1)", "Write it like I(x)"),
        ("~ I(1 < x < 4)", "with &"),
        ("~ log(x, 10)", "Write it like log(x)"),
        ("~ bs(x, 2)", "Write it like bs(x, 4)"),
        ("~ bs(x, 4.5)", "Write it like bs(x, 4)"),
        ("~ bs(x, 4, knots=[3])", "Write it like bs(x, 4)"),
        ("~ cr(x)", "Write it like cr(x, 4)"),
        ("~ poly(x, z)", "Write it like poly(x, 2)"),
        ("~ C(x, contr.sum)", "contr.treatment"),
        ("~ C(x, 2)", "contr.treatment"),
        ("~ log(bs(x, 4))", "'bs(x, 4)' is not one value"),
        ("~ week(x + 1)", "column of dates"),
        ("~ log(x", "ends too soon"),
        ("~ x +", "ends too soon"),
        ("~ 0", "no terms"),
        # Each of these would lose a term.
        ("~ x + x^2", "I(x^2)"),
        ("~ x * x", "I(x^2)"),
        ("~ a - b", "I(a - b)"),
        ("~ 2 * x", "I(x / 10)"),
        ("~ x / 10", "I(x / 10)"),
        ("~ (x - 1)", "I(x / 10)"),
        ("~ x + I(2)", "uses no column"),
    ],
)
def test_a_formula_is_refused_before_the_table_is_opened(formula, cause):
    with pytest.raises(cf.InputError) as raised:
        cf.regress("no such file.csv", formula=formula)
    assert cause in str(raised.value)
    assert raised.value.option == "formula"


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("~ size + C(date:year)", "is '2024' in every row"),
        ("~ C(size > 100)", "is 'False' in every row"),
        ("~ log(site)", "'site' holds labels"),
        ("~ bs(date, 4)", "write date:day"),
        ("~ I(site == 'Medow')", "which no row has"),
        ("~ log(size + 'size')", "between backticks"),
        ("~ C(site, contr.treatment('Pond'))", "'Pond' is not a label of 'site'"),
        ("~ poly(date:month, 4)", "needs 5 different values"),
        ("~ bs(size, knots=[70])", "lie between"),
        ("~ I(log(size - 20) > 1)", "no finite value there"),
        ("~ bs(log(size - 20), 4)", "no finite value there"),
        ("~ C(floor(sqrt(size - 20)))", "no finite value there"),
        ("~ I(size * 9^9^9^9)", "no finite value there"),
        ("~ C(size) * C(date) * site", "500 coefficients"),
    ],
)
def test_a_formula_that_does_not_suit_the_table(formula, cause):
    with pytest.raises(cf.InputError) as raised:
        cf.regress(MOSQUITOES, formula=formula)
    assert cause in str(raised.value)


@pytest.mark.parametrize(
    "formula",
    [
        "x + " * 1_000_000 + "x",
        "(" * 4000 + "x" + ")" * 4000,
        "I(" * 3000 + "x" + ")" * 3000,
        "I(" + "-" * 9000 + "x)",
        "I(" + "x+" * 4000 + "x)",
        "*".join(f"x{i}" for i in range(1000)),
        "(" + "+".join(f"x{i}" for i in range(400)) + ")^" + "9" * 5000,
        "*".join(["(a*b*c*d*e*f*g*h)"] * 500),
    ],
    ids=len,
)
def test_a_huge_formula_is_refused_quickly(formula):
    start = time.process_time()
    with pytest.raises(cf.InputError, match="limit"):
        Formula.parse(formula)
    assert time.process_time() - start < 1


def test_any_jumble_is_either_fitted_or_refused_in_words():
    pieces = "x x x g g 1 0 2 4 'p' + + - * : / ^ > == & , , ( ) ) ) [ ] df= knots= I( C( bs("
    pieces = [*pieces.split(), "cr(", "poly(", "log(", "mean(", "c(", "contr.treatment(", "1e999"]
    covariates = {"x": X, "g": Key(["p", "q"], np.arange(10) % 2)}
    choose = random.Random(1)
    fitted = 0
    for _ in range(20_000):
        inner = " ".join(choose.choices(pieces, k=choose.randint(1, 5)))
        shape = choose.choice(["{}", "I({})", "C({})", "bs(x, {})", "C(g, {})", "poly({})"])
        try:
            if not set(Formula.parse(shape.format(inner)).variables) <= set(covariates):
                continue
            terms = learnt(shape.format(inner), **covariates)
            matrix = terms.matrix(covariates, 10)
        except cf.InputError:
            continue
        assert matrix.shape == (10, len(set(terms.names)))
        fitted += 1
    assert fitted > 100
