"""A dataframe's groups come back as they went in, and a result is at home in Python."""

import io
from datetime import date, datetime

import duckdb
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure

import coarsefit as cf
from tests.support import EXAMPLES, refused

DAYS = ["2024-08-02", "2024-07-01", "2024-07-01", "2024-07-15"]
COLUMNS = {
    "integers": pd.Series([2023, 9, 9, 10], dtype="int16"),
    "integers with a null": pd.Series([2, None, 10, 10], dtype="Int64"),
    "floats": pd.Series([0.5, 2.0, 2.0, 10.25]),
    "booleans": pd.Series([True, False, False, True]),
    "dates": pd.Series([date.fromisoformat(day) for day in DAYS]),
    "timestamps": pd.to_datetime(pd.Series(DAYS)),
    "times": pd.to_datetime(pd.Series(DAYS)) + pd.Timedelta("90min"),
    "zoned": pd.to_datetime(pd.Series(DAYS)).dt.tz_localize("Asia/Tokyo"),
    "periods": pd.to_datetime(pd.Series(DAYS)).dt.to_period("M"),
    "ordered": pd.Categorical(["low", "high", "mid", "low"], ["low", "mid", "high", "top"], True),
    "numbered categories": pd.Categorical([3, 1, 1, 20]),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_pandas_groups_merge_back(name):
    frame = pd.DataFrame({"g": COLUMNS[name], "result": [1, 0, 1, 0]})
    found = cf.fit(frame, size=5, by="g").to_pandas()
    expected = frame.groupby("g", dropna=False, observed=True).size().reset_index(name="pools")
    pd.testing.assert_frame_equal(found[["g", "pools"]], expected)


@pytest.mark.parametrize(
    "column",
    [
        pl.Series([2023, None, 9, 10], dtype=pl.UInt16),
        pl.Series(DAYS).str.to_date(),
        pl.Series(DAYS).str.to_datetime(time_zone="America/Denver"),
        pl.Series(DAYS).str.to_datetime(time_zone="America/Denver").dt.offset_by("23h"),
        pl.Series(["low", "high", "mid", "low"], dtype=pl.Enum(["low", "mid", "high"])),
    ],
)
def test_polars_groups_join_back(column):
    frame = pl.DataFrame({"g": column, "result": [1, 0, 1, 0]})
    found = cf.fit(frame, size=5, by="g").to_polars()["g"]
    assert found.equals(frame["g"].unique().sort(nulls_last=True), check_dtypes=True)


def test_an_ordered_category_orders_a_filter():
    frame = pd.DataFrame({"g": COLUMNS["ordered"], "result": 0})
    assert cf.read(frame, size=5, where="g>=mid").pools == 2


def test_a_number_is_not_taken_for_a_label():
    fits = cf.fit(pl.DataFrame({"year": [2023, 2024], "result": 0}), size=5, by="year")
    with pytest.raises(IndexError, match=r'fits\["2023"\]'):
        fits[2023]
    assert fits["2023"] == fits[0]


def test_a_zoned_time_falls_in_one_week_in_every_engine():
    sunday_night = pd.Series([datetime(2024, 7, 7, 23, 30)]).dt.tz_localize("America/Chicago")
    frame = pd.DataFrame({"time": sunday_night, "result": 0})
    connection = duckdb.connect(config={})
    connection.execute("SET TimeZone = 'Asia/Tokyo'")
    engines = frame, pl.from_pandas(frame), frame.astype({"time": str}), connection.from_df(frame)

    def week(data, **options):
        return cf.fit(data, size=5, by="time:week", **options)[0].group["time:week"]

    assert [week(data) for data in engines[:3]] == ["2024-W27"] * 3
    assert [week(data, time_zone="America/Chicago") for data in engines] == ["2024-W27"] * 4
    assert [week(data, time_zone="UTC") for data in engines] == ["2024-W28"] * 4
    with refused("does not keep the time zone.*--time-zone"):
        week(engines[3])
    with refused("not a time zone"):
        week(frame, time_zone="Mars")


def test_a_period_in_a_parquet_file(tmp_path):
    pd.DataFrame({"g": COLUMNS["periods"], "result": 0}).to_parquet(tmp_path / "a.parquet")
    assert cf.fit(tmp_path / "a.parquet", size=5, by="g")["2024-07"].pools == 3


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_name_like_a_pattern_is_saved(suffix):
    fits = cf.fit(pl.DataFrame({"^a$": [1, 2], "result": 0}), size=5, by="^a$")
    read = {".csv": pl.read_csv, ".xlsx": pd.read_excel, ".parquet": pl.read_parquet}[suffix]
    assert read(io.BytesIO(fits.to_bytes(suffix))).columns[0] == "^a$"
    assert fits.to_pandas()["^a$"].tolist() == [1, 2]


def test_a_plot_of_one_panel_goes_on_given_axes():
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert cf.fit(EXAMPLES / "mosquitoes.csv", by="site").plot(ax=right) is figure
    assert (len(figure.axes), left.has_data(), right.has_data()) == (2, False, True)
    assert "Meadow" in [label.get_text() for label in right.get_yticklabels()]
    with refused("panels"):
        cf.fit(EXAMPLES / "mosquitoes.csv", by=["site", "date:week"]).plot(ax=left)
