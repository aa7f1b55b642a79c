"""The vector index: its effort, its limits and its tables."""

import io
import json
import math
import pickle
from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import stats

import coarsefit as cf
from benchmarks.vector_index import performance, season
from tests.support import EXAMPLES, close, refused, shared

POOLS = pl.DataFrame(
    {
        "week": [1, 1, 1, 1, 2],
        "trap": list("aabba"),
        "species": ["pip", "pip", "pip", "tar", "tar"],
        "size": [10, 10, 10, 5, 8],
        "result": [1, 0, 0, 0, 0],
        "nights": [2, 2, 1, 1, 1],
    }
)
TOTALS = pl.DataFrame(
    {
        "week": [1, 1, 2],
        "species": ["PIP", "tar", "tar"],
        "caught": [90, 12, 8],
        "nights": [3, 3, 1],
    }
)
INDEX = {"species": "species", "by": "week"}
EACH = {"nights": "nights", "trap": "trap"}
PIP = cf.fit(cf.Reports([1, 0, 0], size=10), estimator="firth")
MOSQUITOES = {"species": "species", "nights": 1, "trap": ["site", "date"]}


def figures(index):
    return [index.nights, index.caught, index.vector_index, index.low, index.high]


def test_each_collection_counts_once_and_species_add_in_squares():
    first, second = cf.vector_index(POOLS, fixed_catch=True, **EACH, **INDEX)
    assert (first.nights, first.vector_index) == (3, close(10 * PIP.rate))
    mle = 1 - (2 / 3) ** (1 / 10)
    tar = cf.fit(cf.Reports([0], size=5))
    reach = math.hypot(10 * (PIP.high - mle), 5 / 3 * tar.high)
    assert [first.low, first.high] == close([10 * PIP.low, 10 * mle + reach])
    assert (second.vector_index, second.status) == (0, "at-zero")


def test_one_positive_pool_does_not_count_a_whole_catch_as_infected():
    pools = pl.DataFrame(
        {
            "site": list("AAABB"),
            "species": ["pip"] * 4 + ["tar"],
            "size": [50, 50, 50, 50, 40],
            "result": [0, 1, 0, 0, 1],
        }
    )
    options = {"species": "species", "nights": 1, "trap": "site"}

    def burrows(positives, count, size):  # Firth's estimate, for pools of one size.
        return 1 - (1 - positives / (count + (size - 1) / (2 * size))) ** (1 / size)

    found = cf.vector_index(pools, **options)
    assert found.vector_index == close(100 * burrows(1, 4, 50) + 20 * burrows(1, 1, 40))
    assert (found.status, found.notes) == ("ok", ("all-positive-species",))
    old = cf.vector_index(pools, estimator="mle", **options)
    assert (old.vector_index, old.status) == (close(20.57, 1e-3), "at-limit")


def test_the_limits_add_a_t_interval_for_the_catch():
    pools = pl.DataFrame({"species": "a", "size": 50, "result": [1] * 8 + [0] * 12})
    caught = np.array([40.0, 700, 130, 0, 380])
    nights = np.array([1.0, 3, 1, 2, 2])
    catches = pl.DataFrame({"trap": range(5), "species": "a", "caught": caught, "nights": nights})
    found = cf.vector_index(pools, species="species", catches=catches, **EACH)
    abundance = caught.sum() / nights.sum()
    error = np.std(caught - abundance * nights, ddof=1) / math.sqrt(5) / nights.mean()
    error /= abundance
    margin = stats.t.ppf(0.975, 4) * error
    fit = cf.fit(pools)
    below = math.hypot(math.log(fit.low / fit.rate), margin)
    above = math.hypot(math.log(fit.high / fit.rate), margin * (1 + 2 * error))
    assert [found.low, found.high] == close(list(abundance * fit.rate * np.exp([-below, above])))
    assert "catch-taken-as-known" not in found.notes


def test_the_catch_widens_a_limit_with_no_positive_pool_and_with_equal_catches():
    pools = pl.DataFrame({"trap": list("abc"), "species": "a", "size": 9, "result": 0})
    options = {"species": "species", "nights": 1, "trap": "trap"}
    distance = math.log(math.log(0.025) / math.log(0.5))
    poisson = stats.t.ppf(0.975, 2) * (27**-0.5 + 2 / 27)
    factor = math.exp(math.hypot(distance, poisson) - distance)
    assert cf.vector_index(pools, **options).high == close(9 * cf.fit(pools).high * factor)


def test_limits_that_cannot_include_the_catch_say_so():
    both, one = cf.vector_index(POOLS, **EACH, **INDEX)
    totals = cf.vector_index(POOLS, catches=TOTALS, total_nights="nights", **INDEX)[0]
    marked = ["catch-taken-as-known" in index.notes for index in (both, one, totals)]
    assert marked == [False, True, True]
    assert "catch-taken-as-known" in str(totals)


def test_overdispersed_catches_are_covered():
    pools = season(10, (75, 75), (0.02, 0.02), 1, together=True, weeks=600)
    coverage, mean = performance(pools, 3.0)
    assert coverage >= 0.94
    assert mean == close(1, 0.05)


@pytest.mark.parametrize("rate", [0.002, 0.01, 0.03])
def test_one_pool_for_each_species_is_covered(rate):
    positive = 1 - (1 - rate) ** 50
    covered = 0
    for results in product((0, 1), repeat=2):
        pools = pl.DataFrame({"species": ["a", "b"], "size": 50, "result": results})
        index = cf.vector_index(pools, species="species", total_nights=1)
        assert ("all-positive-species" in index.notes) == any(results)
        chance = positive ** sum(results) * (1 - positive) ** (2 - sum(results))
        covered += chance * (index.low <= 100 * rate <= index.high)
    assert covered >= 0.95


def test_one_species_keeps_its_interval_whatever_the_estimator():
    pools = pl.DataFrame({"species": "a", "size": 50, "result": [1] * 19 + [0]})
    index = cf.vector_index(pools, species="species", total_nights=1, estimator="mir")
    fit = cf.fit(pools, estimator="mir")
    expected = [19, 1000 * fit.low, 1000 * fit.high]
    assert [index.vector_index, index.low, index.high] == close(expected)


def test_it_warns_as_fit_does():
    sizes = [1] * 30 + [200] * 30
    pools = pl.DataFrame({"species": "a", "size": sizes, "result": [1] * 30 + [0] * 30})
    options = {"species": "species", "total_nights": 1}
    assert "poor-fit" in cf.fit(pools).notes
    assert "poor-fit" in cf.vector_index(pools, **options).notes
    swapped = {"sensitivity": 0.1, "specificity": 0.2}
    assert "worse-than-chance" in cf.vector_index(pools, **options, **swapped).notes


def test_leaving_out_a_species_keeps_the_traps_that_caught_only_it():
    first = cf.vector_index(POOLS, where="species=tar", **EACH, **INDEX)[0]
    assert (first.nights, first.caught) == (3, 5)


def test_a_week_without_the_chosen_species_has_an_index_of_0():
    pools = pl.DataFrame(
        {"week": [1, 2, 2], "trap": list("aab"), "species": list("baa"), "size": 9, "result": 0}
    )
    _, empty = cf.vector_index(pools, nights=1, trap="trap", where="species=b", **INDEX)
    assert figures(empty) == close([2, 0, 0, 0, -math.log(0.025) / 2])
    assert [each.species for each in empty.species] == ["b"]


def test_a_second_table_gives_the_abundance():
    first, _ = cf.vector_index(POOLS, catches=TOTALS, nights="nights", **INDEX)
    assert first.vector_index == close(30 * PIP.rate)
    more = pl.DataFrame({"week": [2], "species": ["pip"], "caught": [4], "nights": [1]})
    found = cf.vector_index(POOLS, catches=pl.concat([TOTALS, more]), nights="nights", **INDEX)
    assert (found[1].vector_index, found[1].notes) == (None, ("untested-species",))
    assert "'2, pip'" in str(found)


def test_species_that_differ_in_case_can_be_kept_apart():
    pools = pl.DataFrame({"species": ["AA", "aa"], "size": 9, "result": 0})
    catches = pl.DataFrame({"species": ["aa", "AA"], "caught": [20, 30]})
    found = cf.vector_index(pools, species="species", catches=catches, total_nights=1, case="keep")
    assert {each.species: each.caught for each in found.species} == {"AA": 30, "aa": 20}


def test_more_may_be_tested_than_were_caught():
    pools = pl.DataFrame({"species": "a", "size": 50, "result": [1, 0, 0, 0, 0]})
    catches = pl.DataFrame({"species": ["a"], "caught": [233]})
    found = cf.vector_index(pools, species="species", catches=catches, total_nights=6)
    assert found.vector_index == close(233 / 6 * cf.fit(pools, estimator="firth").rate)
    assert "More were tested than caught" in str(found)


def test_several_sites_are_never_divided_by_the_nights_of_one():
    path = EXAMPLES / "mosquitoes.csv"
    options = {"species": "species", "catches": EXAMPLES / "catches.csv", "estimator": "mle"}
    with refused("several values of 'site'"):
        cf.vector_index(path, total_nights="nights", **options)
    for effort in ({"nights": "nights", "trap": "site"}, {"total_nights": 48}):
        assert cf.vector_index(path, **effort, **options).vector_index == close(2.439, 2e-4)
    options["catches"] = pl.read_csv(options["catches"]).rename({"site": "farm"})
    with refused("several catches of one species"):
        cf.vector_index(path, total_nights="nights", **options)
    pools = pl.read_csv(path).with_columns(nights=12, total_nights=48)
    with refused("several values of 'site'"):
        cf.vector_index(pools, species="species", total_nights="nights")
    assert cf.vector_index(pools, species="species", total_nights="total_nights").nights == 48


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "never guessed"),
        ({"nights": "nights"}, "cannot simply be added"),
        ({"total_nights": 9, "trap": "trap"}, "nights of each collection"),
        ({"nights": "size", "trap": "trap"}, "different numbers"),
        ({"nights": 0, "trap": "trap"}, "above 0"),
        ({**EACH, "total_nights": 2}, "fewer trap-nights .* '1': 2 against 3"),
        ({**EACH, "catches_where": "trap=z"}, "--catches-where leaves no rows.*'z'"),
        ({**EACH, "catches_where": "trap"}, "--catches-where takes COL=VALUE"),
        ({**EACH, "roster": POOLS[1:3].rename({"week": "date"})}, "roster.*no column 'week'"),
        ({"catches": TOTALS[1:], "nights": "nights"}, "no row in .*'1, pip'.*never 'pip'"),
        ({"catches": TOTALS[:2], "nights": "nights"}, "no row in .*'2, tar'.*catch of 0"),
        ({"catches": pl.concat([TOTALS, TOTALS]), "nights": "nights"}, "cannot simply be added"),
        ({**EACH, "roster": POOLS}, "listed twice"),
        ({**EACH, "roster": POOLS[1:3]}, "fewer trap-nights .* '2'"),
    ],
)
def test_effort_is_never_guessed(options, message):
    with refused(message):
        cf.vector_index(POOLS, **INDEX, **options)


def test_abundance_from_some_traps_and_rates_from_all():
    pools = POOLS.with_columns(kind=pl.Series(list("GGLLG")))
    catches = pools.with_columns(caught="size").drop("size", "result")
    own = cf.vector_index(pools, catches_where="kind=L", **EACH, **INDEX)
    apart = cf.vector_index(pools, catches=catches, catches_where="kind=L", **EACH, **INDEX)
    for light, none in (own, apart):
        assert figures(light)[:3] == close([1, 15, 10 * PIP.rate])
        assert light.pools == 4
        assert (none.vector_index, none.status, none.notes) == (
            None,
            "no-data",
            ("no-trap-nights",),
        )


TRAPS = pl.DataFrame({"trap": list("abcd"), "nights": 1})


@pytest.mark.parametrize(
    "effort",
    [
        {"nights": 1, "total_nights": 4},
        {"nights": 1, "roster": TRAPS},
        {"nights": "nights", "roster": TRAPS.join(pl.DataFrame({"week": [2, 1]}), how="cross")},
        {"nights": 1, "total_nights": "n", "roster": pl.DataFrame({"week": [1, 2], "n": 4})},
    ],
    ids=["number", "traps", "collections", "totals"],
)
def test_a_roster_equals_rows_for_the_empty_traps(effort):
    pools = POOLS.drop("nights")
    empty = pl.DataFrame({"week": [1, 1, 2, 2, 2], "trap": list("cdbcd"), "size": 0})
    whole = cf.vector_index(
        pl.concat([pools, empty], how="diagonal_relaxed"), nights=1, trap="trap", **INDEX
    )
    found = cf.vector_index(pools, trap="trap", **effort, **INDEX)
    assert found[0].vector_index == close(30 / 4 * PIP.rate)
    for ours, expected in zip(found, whole, strict=True):
        assert figures(ours) == close(figures(expected))
        assert ours.species == expected.species


def test_a_roster_follows_the_filters_and_needs_the_places():
    roster = TRAPS.with_columns(kind=pl.Series(list("LLLG")), zone=pl.Series(list("NNSS")))
    pools = POOLS.with_columns(kind=pl.lit("L"), zone=pl.lit("N"))
    options = {"species": "species", "by": ["week", "zone"], "nights": 1, "trap": "trap"}
    found = cf.vector_index(pools, roster=roster, catches_where="kind=L", where="week=1", **options)
    assert [(i.group["zone"], i.nights, i.caught) for i in found] == [("N", 2, 35), ("S", 1, 0)]
    assert "taken to have caught nothing: '1, S'" in str(found)
    with refused(r"roster.*'zone'"):
        cf.vector_index(pools, roster=roster.drop("zone"), **options)


@pytest.mark.parametrize("heading", ["Mosquito site", "Trap Location Name", "Site address"])
def test_a_column_of_nights_is_doubted_under_any_heading_of_sites(heading):
    with refused(f"several values of '{heading}'"):
        cf.vector_index(POOLS.rename({"trap": heading}), total_nights="nights", **INDEX)


def test_several_sites_never_share_the_nights_of_one():
    with refused("2 different values of 'trap'. Add --trap trap"):
        cf.vector_index(POOLS, nights=2, trap="week", **INDEX)
    found = cf.vector_index(
        POOLS.with_columns(total_nights=3), nights="total_nights", trap="week", **INDEX
    )
    assert (found[0].nights, found[0].caught) == (3, 35)


@pytest.mark.parametrize(
    ("columns", "trap", "lacking"),
    [
        ({"Site": "a", "Week": [1, 2]}, "Site", "Week"),
        ({"Site": "a", "Collected": ["2024-07-01", "2024-07-08"]}, "Site", "Collected"),
        ({"Site": "a", "Trap ID": [1, 2]}, "Site", "Trap ID"),
        ({"Week": 1, "Trap Method": "CDC", "Site": ["a", "b"]}, "Week", "Site"),
        ({"Week": 1, "Plate location": ["A1", "A2"], "Parasite": ["x", "y"]}, "Week", None),
    ],
)
def test_a_collection_is_of_one_trap_at_one_time(columns, trap, lacking):
    pools = pl.DataFrame({**columns, "species": "pip", "size": [10, 20], "result": 0})
    options = {"species": "species", "nights": 1}
    if lacking:
        with refused(f"2 different values of '{lacking}'"):
            cf.vector_index(pools, trap=trap, **options)
    found = cf.vector_index(pools, trap=[trap, *filter(None, [lacking])], **options)
    assert found.nights == (2 if lacking else 1)


@pytest.mark.parametrize("heading", ["trap", "Trap ID"])
def test_a_roster_with_no_dates_holds_for_one_visit(heading):
    def roster():
        return io.StringIO(f"{heading}\na\nb\nCity Park\nd\n")

    pools = POOLS.rename({"trap": heading})
    options = {"species": "species", "nights": 1, "trap": [heading, "week"]}
    with refused("2 nights at one trap.*Group by week"):
        cf.vector_index(pools, roster=roster(), **options)
    weeks = cf.vector_index(pools, roster=roster(), by="week", **options)
    assert [week.nights for week in weeks] == [4, 4]


def test_a_roster_cannot_add_the_nights_of_traps_whose_catches_are_left_out():
    pools = POOLS.with_columns(kind=pl.Series(list("LLGGL")))
    options = {"nights": 1, "trap": "trap", "catches_where": "kind=L", **INDEX}
    with refused("In --roster.*catches of 'b', but its nights would count"):
        cf.vector_index(pools, roster=TRAPS, **options)
    found = cf.vector_index(pools, roster=TRAPS.filter(pl.col("trap") != "b"), **options)
    assert (found[0].nights, found[0].caught) == (3, 20)
    assert "has no column 'kind'" in str(found)


def test_a_week_that_is_missing_from_the_catches_is_not_a_catch_of_0():
    catches = TOTALS[:2].with_columns(trap=pl.lit("a"))
    found = cf.vector_index(POOLS, catches=catches, roster=TRAPS, nights=1, trap="trap", **INDEX)
    assert [index.vector_index for index in found] == [close(90 / 4 * PIP.rate), None]


@pytest.mark.parametrize(
    "by", [["site"], ["date:month", "site"], ["site", "species"], ["species", "date:month"]]
)
def test_the_overall_row_is_the_index_without_the_last_column(by):
    path = EXAMPLES / "mosquitoes.csv"
    found = cf.vector_index(path, by=by, overall=True, **MOSQUITOES)
    wider = cf.vector_index(path, by=by[:-1], **MOSQUITOES).as_table()
    wholes = [index for index in found if index.group[by[-1]] == "all"]
    for whole, expected in zip(wholes, wider, strict=True):
        assert figures(whole) == close(figures(expected))
    parts = [figures(index) for index in found if index.group[by[-1]] != "all"]
    assert parts == [figures(index) for index in cf.vector_index(path, by=by, **MOSQUITOES)]
    assert found.to_polars().height == len(found)


def test_the_overall_row_adds_up_the_nights_of_its_parts():
    options = {"species": "species", "by": "site", "overall": True, "estimator": "mle"}
    path = EXAMPLES / "mosquitoes.csv"
    whole = cf.vector_index(
        path, catches=EXAMPLES / "catches.csv", total_nights="nights", **options
    )
    assert (whole["all"].nights, whole["all"].vector_index) == (48, close(2.439, 2e-4))
    assert cf.vector_index(path, nights=1, trap="date", **options)["all"].nights == 48


@pytest.mark.parametrize("effort", [{"trap": "trap"}, {"catches": TOTALS}])
def test_the_species_rows_add_up_to_the_index(effort):
    options = {"species": "species", "nights": "nights", **effort}
    whole = cf.vector_index(POOLS, by="week", **options)[0]
    parts = cf.vector_index(POOLS, by=["week", "Species"], **options)[:2]
    assert [part.nights for part in parts] == [whole.nights] * 2
    assert sum(part.vector_index for part in parts) == close(whole.vector_index)
    assert parts.to_polars()["abundance"].to_list() == [each.abundance for each in whole.species]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_each_species_has_ordinary_columns(suffix):
    found = pickle.loads(pickle.dumps(cf.vector_index(POOLS, **EACH, **INDEX)))
    saved = io.BytesIO(found.to_bytes(suffix))
    table = pl.read_csv(saved) if suffix == ".csv" else pl.read_excel(saved)
    assert "species" not in table.columns
    assert table["abundance_pip"].to_list() == [10, 0]
    assert table["rate_pip"].to_list() == [close(PIP.rate), None]
    assert table["vector_index_pip"].to_list() == close([10 * PIP.rate, 0])
    assert table["abundance_tar"].to_list() == close([5 / 3, 8])
    first = json.loads(found.to_json())["results"][0]
    assert [each["species"] for each in first["species"]] == ["pip", "tar"]


def test_the_programmes_own_indices_from_its_workbooks():
    """The add-in stops its search early, which moves its sixth digit."""
    files = [shared(f"data/fort_collins_2023/week_{week}.xlsx") for week in (29, 30, 31)]
    recode = ["Species:Culex pipiens=Pipiens", "Species:Culex tarsalis=Tarsalis"]
    options = {
        "catches": cf.source(files, sheet="Weekly 009 input", recode=recode),
        "species": "Species",
        "size": "Total",
        "report": "Test Result (CSU enters)",
        "caught": "Total CX",
        "nights": 1,
        "trap": ["Trap Number", "Trap Date"],
        "like": "cdc-excel",
        "where": [f"Zone={zone}" for zone in ("NW", "NE", "SE", "SW")],
    }
    pools = cf.source(files, sheet="Weekly Data Input", rename="Spp=Species")
    found = cf.vector_index(pools, by=["Week", "Zone"], overall=True, **options)
    theirs = {"NW": 0.232985, "NE": 0.680003, "SE": 0.299146, "SW": 1.013301, "all": 0.510335}
    assert {zone: found["30", zone].vector_index for zone in theirs} == pytest.approx(theirs, 5e-6)
    city = cf.vector_index(pools, by="Week", total_nights=43, **options)
    assert city["29"].vector_index == close(0.855915, 5e-6)
    roster = pl.DataFrame({"Zone": ["NW", "NE", "SE", "SW"], "traps": [9, 10, 15, 9]})
    options |= {"roster": roster, "total_nights": "traps"}
    found = cf.vector_index(pools, by=["Week", "Zone"], overall=True, **options)
    assert [found["29", zone].vector_index for zone in ("NW", "all")] == close(
        [0.391727, 0.855915], 5e-6
    )


def test_abundance_from_light_traps_in_a_file_of_all_pools():
    path = shared("data/fort_collins.csv")
    reading = {"size": "total", "report": "test_code"}
    found = cf.vector_index(
        path,
        species="spp",
        by=["year", "week"],
        nights=1,
        trap=["trap_id", "trap_date"],
        catches_where="method=L",
        **reading,
    )
    week = pl.read_csv(path, infer_schema_length=None).filter(year=2023, week=30)
    light = week.filter(method="L")
    rates = cf.fit(week, by="spp", estimator="firth", **reading)
    infected = sum(light.filter(spp=fit.group["spp"])["total"].sum() * fit.rate for fit in rates)
    assert len(light) < len(week)
    nights = light.n_unique(["trap_id", "trap_date"])
    assert found["2023", "30"].vector_index == close(infected / nights)


def test_a_collection_cannot_span_more_dates_than_it_has_nights():
    path = EXAMPLES / "mosquitoes.csv"
    with refused("different values of 'date'.*--trap date"):
        cf.vector_index(path, species="species", nights=1, trap="site")
    with refused("--trap date"):
        cf.vector_index(
            pl.read_csv(path).with_columns(n=1), species="species", nights="n", trap="site"
        )
    assert cf.vector_index(path, species="species", nights=12, trap="site").nights == 48


def test_two_collections_bound_the_catch_as_one_exponential_catch_would():
    pools = pl.DataFrame({"trap": ["A"] * 20 + ["B"], "sp": "p", "size": 50, "result": 0})
    options = {"species": "sp", "nights": 1, "trap": "trap"}
    known = cf.vector_index(pools, **options, fixed_catch=True).high
    # With an estimate of 0, the rate's own distance counts as it does for no positives.
    own = math.log(math.log(0.025) / math.log(0.5))
    both = math.hypot(own, -math.log(stats.expon.ppf(0.025)))
    assert cf.vector_index(pools, **options).high == close(known * math.exp(both - own))
