"""The parts of a bulletin, each without a recipe, and whole bulletins."""

import io
import json
import pickle
import re

import numpy as np
import openpyxl
import polars as pl
import pytest

import coarsefit as cf
from coarsefit.tables.commands import command_line
from tests.support import EXAMPLES, close, refused, shared

POOLS = EXAMPLES / "mosquitoes.csv"
# With ten single mosquitoes in each group, a rate is simply the share of positives.
COUNTS = {
    (2021, 30, "a"): 1, (2021, 31, "a"): 2, (2021, 31, "b"): 0,
    (2022, 30, "a"): 4, (2022, 31, "a"): 6, (2022, 32, "a"): 5,
    (2023, 30, "a"): 3, (2023, 30, "b"): 1, (2023, 31, "a"): 7,
}  # fmt: skip
YEARS = pl.DataFrame(
    [(*key, 1, int(i < hits)) for key, hits in COUNTS.items() for i in range(10)],
    ["year", "week", "zone", "size", "result"],
    orient="row",
)


def rates(fits):
    return {"/".join(fit.group.values()): fit.rate and round(fit.rate, 9) for fit in fits}


def records(result):
    rows = json.loads(result.to_json(), parse_float=lambda text: f"{float(text):.5g}")["results"]
    return [{name: value for name, value in row.items() if name != "group"} for row in rows]


@pytest.mark.parametrize(
    ("job", "options"),
    [
        (cf.fit, {}),
        (cf.fit, {"cluster": "site"}),
        (cf.audit, {}),
        (cf.check, {}),
        (cf.curve, {"at": 0.01}),
        (cf.posterior, {"prior": "jeffreys"}),
        (cf.compare, {"between": "site"}),
        (cf.regress, {"formula": "site"}),
    ],
)
def test_the_row_for_all_is_the_result_without_that_group(job, options):
    both = records(job(POOLS, by="species", overall=True, **options))
    apart = records(job(POOLS, by="species", **options)) + records(job(POOLS, **options))
    assert both == apart


def test_a_check_of_all_groups_counts_no_pool_twice():
    with_all, without = (cf.check(POOLS, by="site", overall=each) for each in (True, False))
    assert json.loads(with_all.to_json())["common"] == json.loads(without.to_json())["common"]


def test_the_latest_week_and_the_season_to_date():
    latest = cf.fit(YEARS, latest=["year", "week"], by="zone", overall=True)
    assert rates(latest) == {"2023/31/a": 0.7, "2023/31/all": 0.7}
    assert rates(cf.fit(YEARS, latest="year", by="zone")) == {"2023/a": 0.5, "2023/b": 0.1}
    beside = cf.fit(YEARS, latest=["year", "week"], by="week", overall=True)
    assert rates(beside) == {"2023/31": 0.7, "2023/all": round(11 / 30, 9)}
    assert rates(cf.fit(cf.read(YEARS, by=["year", "zone"]), latest="year")) == {
        "2023/a": 0.5,
        "2023/b": 0.1,
    }


def test_a_week_that_awaits_its_results_is_not_the_latest(run, write):
    ran = run("fit --latest week --format json", write("week,size,result\n9,1,1\n10,1,0\n11,1,\n"))
    assert [row["group"] for row in ran.json["results"]] == [{"week": "10"}]
    assert "There are none for '11'" in ran.err


def test_a_table_of_weeks_by_zones():
    fits = cf.fit(
        YEARS, where="year=2023", by="week", across="zone", overall=True, per=100, action_level=30
    )
    assert re.search(r"week +a +b +all\n.*\n30 +\* 30 +10 +20\n31 +\* 70 +- +\* 70\n", str(fits))
    wide = pl.read_csv(fits.to_bytes(".csv"))
    assert wide.columns == ["week", "rate_a", "rate_b", "rate_all", "notes", "per"]
    assert wide.row(0)[:4] == close((30, 30, 10, 20))
    book = openpyxl.load_workbook(io.BytesIO(fits.to_bytes(".xlsx")))
    assert list(book["Results"].values)[2] == (31, close(70), None, close(70), None, 100)
    assert [fit.reaches_action_level for fit in fits] == [True, False, False, True, True]


def test_this_season_against_earlier_ones():
    seasons = cf.fit(YEARS, where="zone=a", by="week", seasons="year", action_level="50%")
    seasons = pickle.loads(pickle.dumps(seasons))
    assert rates(seasons) == {"30": 0.3, "31": 0.7, "32": None}
    summaries = [(r.earlier_seasons, r.earlier_mean, r.earlier_min, r.earlier_max) for r in seasons]
    assert np.array(summaries) == pytest.approx(
        np.array([(2, 0.25, 0.1, 0.4), (2, 0.4, 0.2, 0.6), (1, 0.5, 0.5, 0.5)])
    )
    assert [row.reaches_action_level for row in seasons] == [False, True, None]
    assert "In week 31, the rate was 0.700" in str(seasons)
    (axes,) = seasons.plot().axes
    band = axes.collections[0].get_datalim(axes.transData)
    assert (band.y0, band.y1) == close((0.1, 0.6))
    assert axes.get_ylim()[1] > 0.7
    assert rates(cf.fit(YEARS, where="zone=a", latest="week", seasons="year")) == {"31": 0.7}


def test_seasons_from_dates_and_across_new_year():
    days = ["2023-01-03", "2023-12-05", "2024-12-03", "2024-12-31"]  # The last is in 2025-W01.
    pools = pl.DataFrame({"date": days * 2, "size": 1, "result": [1, 0, 0, 0, 0, 0, 1, 0]})
    seasons = cf.fit(pools, by="date:epiweek", seasons="date:year")
    assert seasons.table.settings["season"] == "2025"
    assert [(row.rate, row.earlier_mean) for row in seasons] == [
        (0, close(0.5)),
        (None, close(0.25)),
    ]
    southern = pl.DataFrame(
        {
            "season": ["2022-23"] * 3 + ["2023-24"] * 3,
            "week": [51, 52, 1] * 2,
            "size": 1,
            "result": 0,
        }
    )
    assert list(rates(cf.fit(southern, by="week", seasons="season"))) == ["51", "52", "1"]


def dated(*days, **columns):
    return pl.DataFrame({"date": days, "size": 1, "result": 0, **columns})


@pytest.mark.parametrize(
    ("pools", "way"),
    [
        (dated("2023-07-25", "2024-07-24", week=[30, 30]), "date:year"),
        (dated("2023-12-27", "2024-01-17", week=[52, 3]), "date:year"),
        (dated("", "", week=[30, 30], CollectionYear=[2023, 2024]), "CollectionYear"),
        (dated("", "", week=[30, 30], Collected=["2023-07-25", "2024-07-24"]), "Collected:year"),
        (dated("", "", week=[30, 30], Jahr=[2023, 2024]), "Jahr"),
        (dated("", "", week=[38, 30], surv_year=[2023, 2024]), "surv_year"),
    ],
)
def test_the_latest_week_is_never_that_of_another_year(pools, way):
    with refused(f"several years.*--latest {way}"):
        cf.fit(pools, latest="week")
    (row,) = cf.fit(pools, latest=[way, "week"])
    assert (row.pools, row.group["week"]) == (1, str(pools["week"][1]))


def test_week_52_is_not_later_than_the_week_2_that_follows_it():
    pools = dated("", "", "", "", season=["2022-23", *["2023-24"] * 3], week=[2, 52, 1, 2])
    with refused("runs through New Year"):
        cf.fit(pools, latest=["season", "week"])
    assert cf.fit(pools, latest="week", seasons="season")[0].group["week"] == "2"


def test_a_wet_season_is_no_year():
    pools = dated("", "", "", month=[3, 7, 11], season=["dry", "wet", "dry"])
    assert cf.fit(pools, latest="month")[0].group["month"] == "11"


def test_a_birth_year_does_not_divide_the_latest_week():
    pools = dated("2024-07-17", "2024-07-23", "2024-07-25", week=[29, 30, 30], birth_year=[3, 1, 2])
    assert cf.fit(pools, latest="week")[0].pools == 2


def test_a_week_that_spans_new_year_belongs_to_one_season():
    pools = dated("2023-01-03", "2023-12-31", "2024-01-02", result=[1, 1, 0])
    (row,) = cf.fit(pools, by="date:epiweek", seasons="date:year")
    assert (row.pools, row.rate, row.earlier_seasons) == (2, close(0.5), 1)


def test_an_all_positive_week_does_not_swamp_the_earlier_mean():
    pools = pl.DataFrame({"year": [1, 2], "week": 30, "size": 50, "result": [1, 0]})
    (row,) = cf.fit(pools, by="week", seasons="year")
    assert row.earlier_mean == close(cf.fit(pools[:1]).low)
    assert "earlier-at-limit" in row.notes


@pytest.mark.parametrize(
    ("options", "option", "message"),
    [
        ({"overall": True}, "overall", "give one"),
        ({"latest": "zone"}, "latest", "have an order"),
        ({"latest": "week"}, "latest", "pooled over them all"),
        ({"latest": "wek"}, "latest", "'wek'"),
        ({"across": "zon"}, "across", "Did you mean 'zone'"),
        ({"seasons": "year", "by": "zone"}, "by", "like with like"),
        ({"seasons": "year", "by": "week", "overall": True}, "by", "like with like"),
        ({"seasons": "zone", "by": "week"}, "seasons", "with an order"),
        ({"seasons": "year", "by": "week", "where": "year=2023"}, "seasons", "two or more"),
        ({"action_level": "high"}, "action_level", "above 0"),
    ],
)
def test_a_layout_that_cannot_be_made_is_refused(options, option, message):
    with pytest.raises(cf.InputError, match=message) as caught:
        cf.fit(YEARS, **options)
    assert caught.value.option == option


def test_the_recorded_command_is_what_was_asked(run):
    line = "fit examples/mosquitoes.csv --by species --latest date:month --across site --overall"
    fits = cf.fit(
        "examples/mosquitoes.csv", by="species", latest="date:month", across="site", overall=True
    )
    assert command_line(fits.table) == f"coarsefit {line}"
    assert run(line, "--format", "json").out == fits.to_json()


def test_the_programmes_own_indices_from_its_workbooks(write):
    """Its add-in stops its search early, which moves the sixth digit."""
    weeks = shared("data/fort_collins_2023")
    city = '["Zone=NW", "Zone=NE", "Zone=SE", "Zone=SW"]'
    recipe = f"""
        format = 1
        [tables.pools]
        files = ['{weeks}/*.xlsx']
        sheet = "Weekly Data Input"
        rename = ["Spp=Species"]
        where = {city}
        [tables.catches]
        files = ['{weeks}/*.xlsx']
        sheet = "Weekly 009 input"
        recode = ["Species:Culex pipiens=Pipiens", "Species:Culex tarsalis=Tarsalis"]
        [defaults]
        data = "pools"
        size = "Total"
        report = "Test Result (CSU enters)"
        like = "cdc-excel"
        species = "Species"
        catches = "catches"
        caught = "Total CX"
        nights = 1
        trap = ["Trap Number", "Trap Date"]
        by = "Week"
        [[sections]]
        command = "vector-index"
        across = "Zone"
        overall = true
        [[sections]]
        command = "vector-index"
        total_nights = 43
    """
    zones, with_roster = cf.run(write(recipe, "r.toml"))
    found = [zones["30", zone].vector_index for zone in ("NW", "NE", "SE", "SW", "all")]
    assert found == close([0.232985, 0.680003, 0.299146, 1.013301, 0.510335], 5e-6)
    assert with_roster["29"].vector_index == close(0.855915, 5e-6)


def test_the_programmes_history_with_abundance_from_light_traps(write):
    path = shared("data/fort_collins.csv")
    recipe = f"""
        format = 1
        [[sections]]
        command = "vector-index"
        data = '{path}'
        where = ["year<=2023", "zone=NW", "zone=NE", "zone=SE", "zone=SW"]
        size = "total"
        report = "test_code"
        species = "spp"
        nights = 1
        trap = ["trap_id", "trap_date"]
        catches_where = "method=L"
        by = "week"
        seasons = "year"
    """
    week = cf.run(write(recipe, "r.toml"))[0]["29"]
    rows = pl.read_csv(path, infer_schema_length=None, null_values="NA").filter(
        pl.col("zone").is_in(["NW", "NE", "SE", "SW"]), pl.col("week") == 29, pl.col("year") <= 2023
    )
    indices = {}
    for (year,), own in rows.group_by("year"):
        light = own.filter(method="L")
        indices[year] = sum(
            caught["total"].sum()
            / light.n_unique(["trap_id", "trap_date"])
            * cf.fit(own.filter(spp=name), size="total", report="test_code", estimator="firth").rate
            for (name,), caught in light.filter(pl.col("total") > 0).group_by("spp")
        )
    assert week.vector_index == close(indices.pop(2023))
    assert week.earlier_mean == close(np.mean(list(indices.values())))
    assert week.earlier_max == close(max(indices.values()))
