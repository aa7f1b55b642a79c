"""A group that lacks data must not pass for one with little infection."""

import math

import polars as pl
import pytest

import coarsefit as cf
from tests.support import EXAMPLES, close

TRAPS = EXAMPLES / "bulletin" / "traps.csv"
WEEK = pl.read_csv(EXAMPLES / "bulletin" / "weeks" / "2024-W33.csv").join(
    pl.read_csv(TRAPS), on="trap"
)
IS_SOUTH = pl.col("zone") == "South"
EFFORT = {"species": "species", "nights": 1, "trap": "trap"}
ZONES = {**EFFORT, "roster": TRAPS, "by": "zone", "overall": True}


@pytest.mark.parametrize("fixed_catch", [False, True])
def test_a_zone_with_no_rows_is_named(fixed_catch):
    found = cf.vector_index(WEEK.filter(~IS_SOUTH), fixed_catch=fixed_catch, **ZONES)
    assert found["South"].notes == ("no-catch",)
    assert found["all"].notes == ("part-without-catch",)
    assert fixed_catch or found["South"].high == close(-math.log(0.025) / 6)
    assert "No catch is recorded for South" in found.shown().answer
    assert "may be too low" in found.shown().answer
    assert "0 to 0\n" not in str(found).replace(" " * 2, "\n")
    assert "at-zero" not in str(found)


def test_a_zone_with_no_results_is_named():
    pending = pl.when(IS_SOUTH).then(None).otherwise("result").alias("result")
    found = cf.vector_index(WEEK.with_columns(pending), **ZONES)
    assert found["all"].notes == ("part-untested",)
    assert "There is no index for South" in found.shown().answer
    assert cf.vector_index(WEEK, **ZONES)["all"].notes == ()


def test_a_tested_pool_is_not_called_untested():
    pools = pl.DataFrame(
        {"trap": ["a", "b"], "species": ["p", "t"], "size": 30, "result": [None, "negative"]}
    )
    found = cf.vector_index(pools, **EFFORT)
    assert found.status == "no-data"
    assert "Nothing was tested" not in str(found)
    assert "The only pool tested was negative. There is no index, since a species" in str(found)


def test_an_upper_limit_that_tells_nothing_is_not_in_the_answer():
    pools = pl.DataFrame({"trap": list("abc"), "species": list("ppt"), "size": 40})
    found = cf.vector_index(pools.with_columns(result=pl.Series([1, 1, 0])), **EFFORT)
    answer = found.as_table().shown().answer
    assert "is at least 0." in answer
    assert "every pool of a species was positive" in answer
    assert "interval" not in answer


def test_a_species_with_two_names_is_pointed_to_recode():
    pools = pl.DataFrame({"species": ["pip"], "size": 30, "result": 0})
    catches = pl.DataFrame({"species": ["pipiens"], "caught": 60})
    options = {"species": "species", "catches": catches, "total_nights": 2}
    with pytest.raises(cf.InputError, match=r"recode.*'species:pip=NAME'"):
        cf.vector_index(pools, **options)
    assert cf.vector_index(pools, recode="species:pip=pipiens", **options).caught == 60
