import math
from collections import Counter
from fractions import Fraction as F
from itertools import product

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coarsefit as cf
from coarsefit.model import likelihood
from coarsefit.model.bands import band_terms
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import BINOMIAL, POISSON
from tests.support import RULES, as_reports, close, draw_rows, plain_chance, plain_loglik

COUNTS = cf.Reports({0: 2, 1: 2, 2: 4}, size=2, rule=cf.Count())
ALARMS = COUNTS.coarsen(cf.Alarm())
rates = st.fractions(0, 1, max_denominator=50)


def test_the_worked_figures_are_exact():
    assert COUNTS.probabilities(F(5, 8)) == {0: F(9, 64), 1: F(30, 64), 2: F(25, 64)}
    assert ALARMS.probability("positive", F(5, 8)) == F(55, 64)
    assert COUNTS.likelihood(F(5, 8)) == F(7119140625, 2**46)
    assert COUNTS.likelihood(F(5, 8), histogram=True) == 420 * F(7119140625, 2**46)
    assert COUNTS.likelihood(F(1, 2)) == F(1, 16384)
    assert ALARMS.histogram == {"negative": 2, "positive": 6}
    assert ALARMS.likelihood(F(1, 2)) == F(729, 65536)
    assert ALARMS.likelihood(F(3, 4)) == F(15**6, 16**8)
    assert (cf.fit(COUNTS).rate, cf.fit(ALARMS).rate) == (0.625, 0.5)


def test_an_unseen_report_counts_as_one_and_an_impossible_one_as_zero():
    quiet = cf.Reports({"negative": 8, "positive": 0}, size=2)
    assert quiet.likelihood(F(0)) == quiet.likelihood(0.0) == 1
    assert ALARMS.likelihood([0.0, 1.0]).tolist() == [0, 0]
    assert ALARMS.loglik(0.0) == -math.inf


@given(st.sampled_from(list(RULES)), st.integers(1, 12), rates)
def test_report_probabilities_sum_to_one_and_match_the_plain_sum(name, size, rate):
    empty = cf.Reports({}, size=size, rule=RULES[name][0])
    exact = empty.probabilities(rate, size)
    assert sum(exact.values()) == 1
    for report, chance in empty.probabilities(float(rate), size).items():
        assert chance == close(exact[report], 1e-11)
        assert chance == close(plain_chance(name, report, size, float(rate)), 1e-10, 1e-300)


@pytest.mark.parametrize("poisson", [False, True])
@pytest.mark.parametrize("name", RULES)
def test_loglik_with_unequal_sizes(name, poisson):
    rows = draw_rows(np.random.default_rng(1), name, [1, 2, 5, 9, 20] * 4, 0.15, poisson)
    at = np.array([1e-9, 1e-3, 0.2, 0.9])
    assert as_reports(name, rows, poisson).loglik(at) == close(
        plain_loglik(name, rows, at, poisson).tolist(), 1e-10
    )


@given(st.lists(st.sampled_from("abc"), min_size=8, max_size=8), rates)
def test_a_routing_sums_its_patterns(cells, rate):
    routes = dict(zip(map("".join, product("01", repeat=3)), cells, strict=True))
    for report, chance in cf.Reports({}, rule=cf.Routing(routes)).probabilities(rate, 3).items():
        patterns = [pattern for pattern, cell in routes.items() if cell == report]
        assert chance == sum(rate ** p.count("1") * (1 - rate) ** p.count("0") for p in patterns)


@pytest.mark.parametrize(
    ("hidden", "low", "high", "size", "t"),
    [
        (BINOMIAL, 1, math.inf, 10**9, 1e-18),
        (BINOMIAL, 3, math.inf, 50, 1e-90),
        (BINOMIAL, 0, 2, 400, 9.0),
        (BINOMIAL, 40, 60, 100, 0.7),
        (BINOMIAL, 5, 5, 10**12, 1e-11),
        (POISSON, 250, math.inf, 1, 0.5),
        (POISSON, 0, 3, 1, 5000.0),
        (POISSON, 10**6, 10**6, 1, 10.0**6),
    ],
)
def test_bands_and_their_derivatives_against_high_precision(hidden, low, high, size, t):
    def log_band(u):
        t = mpmath.exp(u)
        counts = range(low, int(min(high, low + 400, size if hidden is BINOMIAL else math.inf)) + 1)
        if hidden is POISSON:
            return mpmath.log(
                mpmath.fsum(mpmath.exp(k * u - t) / mpmath.factorial(k) for k in counts)
            )
        terms = (
            mpmath.binomial(size, k) * (-mpmath.expm1(-t)) ** k * mpmath.exp(-t * (size - k))
            for k in counts
        )
        return mpmath.log(mpmath.fsum(terms))

    found = band_terms(hidden, *(np.array([float(v)]) for v in (low, high, size, t)))
    with mpmath.workdps(60):
        expected = [float(d) for d in mpmath.diffs(log_band, mpmath.log(t), 2)]
    assert [term.item() for term in found] == close(expected, 1e-8, 1e-9)


@pytest.mark.parametrize("measure", ["size", "amount"])
def test_fast_paths_equal_the_general_path(measure):
    sizes, reports = (
        {measure: [1, 7, 7, 50, 50]},
        ["negative", "positive", "negative", "positive", "positive"],
    )
    # The same alarm, with a third report that no pool of these sizes comes near.
    general = cf.Table(
        {"negative": [1, 0], "positive": [0, *[1] * 900, 0], "never": [*[0] * 901, 1]}
    )
    fast, slow = (cf.Reports(reports, rule=rule, **sizes) for rule in (cf.Alarm(), general))
    for interval in ("lr", "wald"):
        a, b = (cf.fit(each, interval=interval) for each in (fast, slow))
        assert [a.rate, a.low, a.high, a.loglik] == close([b.rate, b.low, b.high, b.loglik], 1e-9)

    hidden, size, log_intensity = fast.cells.hidden, np.array([30.0]), np.array([-2.0])
    closed, summed = (
        likelihood.pool_moments(rule, hidden, size, log_intensity)
        for rule in (cf.Count(), cf.Count(200))
    )
    assert np.ravel(closed) == close(np.ravel(summed).tolist(), 1e-9)


@given(st.lists(st.integers(0, 6), min_size=1, max_size=20), rates)
def test_coarsening_conserves_pools_and_equals_summing(counts, rate):
    fine = cf.Reports(counts, size=6, rule=cf.Count())
    coarse, probabilities = fine.coarsen(cf.Bins("0,1-2,3+")), fine.probabilities(rate)
    assert coarse.pools == len(counts)
    assert coarse.histogram.get("1-2", 0) == counts.count(1) + counts.count(2)
    assert coarse.probability("3+", rate) == sum(probabilities[k] for k in range(3, 7))
    assert coarse.coarsen(cf.Alarm()).histogram == fine.coarsen(cf.Alarm()).histogram


@pytest.mark.parametrize("finer", [cf.Count(), cf.Threshold(2), cf.Bins("0,1,2+")])
def test_an_erased_distinction_cannot_be_had(finer):
    with pytest.raises(cf.InputError, match="erased"):
        ALARMS.coarsen(finer)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cf.Alarm(sensitivity=95), "write 0.95"),
        (lambda: cf.Bins("0,2+"), "gap"),
        (lambda: cf.Bins("0-2,2+"), "overlaps"),
        (lambda: cf.Threshold(0), "threshold"),
        (lambda: cf.Table({"a": [0.5], "b": [0.4]}), "add up to 0.9"),
        (lambda: cf.Routing({"00": "a", "01": "b"}), "none for '10', '11'"),
        (lambda: cf.Reports({3: 1}, size=2, rule=cf.Count()), "cannot give"),
        (lambda: cf.Reports({"maybe": 1}, size=2), "neither positive nor"),
        (lambda: cf.Reports({"positive": -1}, size=2), "whole number"),
        (lambda: cf.Reports({"positive": 1}, size=2.5), "amount="),
        (lambda: cf.Reports({"positive": 1}, size=2, amount=1), "not both"),
        (lambda: ALARMS.likelihood(1.5), "from 0 to 1"),
        (lambda: ALARMS.likelihood(math.nan), "from 0 to 1"),
        (lambda: cf.Reports({"positive": 10**6}, size=50).likelihood(F(1, 3)), "past the limit"),
    ],
)
def test_bad_input_names_its_cause(make, message):
    with pytest.raises(cf.InputError, match=message):
        make()


@pytest.mark.parametrize(
    ("sizes", "codes", "groups"),
    [((1, 2, 3), 2, 3), ((0.5, 2.25, 1e9), 3, 4), ((1, 7, 900), 50, 40), ((1, 5), 10**15, 10**4)],
    ids=["counted", "amounts", "sorted", "too wide for one key"],
)
def test_a_tally_is_the_plain_count_of_equal_rows(sizes, codes, groups):
    generator = np.random.default_rng(0)
    size = generator.choice(np.array(sizes, dtype=float), 300)
    code, group, pools = (generator.integers(0, top, 300) for top in (codes, groups, 3))
    expected = Counter()
    for *key, count in zip(group, size, code, pools, strict=True):
        expected[tuple(key)] += count
    cells = Cells.tally(
        cf.Count(), POISSON, size=size, code=code, pools=pools * 1.0, group=group, groups=groups
    )
    keys = zip(cells.group, cells.size, cells.code, strict=True)
    assert list(zip(keys, cells.pools, strict=True)) == sorted((+expected).items())
