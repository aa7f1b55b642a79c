"""Every engine gives the file's result, and only the histogram leaves it."""

import os
import shutil
import sys

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import coarsefit as cf
from coarsefit.tables.scans import frames
from tests.support import EXAMPLES, doc_blocks

PATH = EXAMPLES / "mosquitoes.csv"
OPTIONS = {"by": ["species", "date:epiweek"], "where": "site!=Meadow"}
PANDAS = pd.read_csv(PATH)


def need(module, program=None):
    """CI must run these. Elsewhere they need the `clusters` extra."""
    if not os.environ.get("CI"):
        pytest.importorskip(module, reason=f"{module} is not installed")
        if program and not shutil.which(program):
            pytest.skip(f"{program} is not installed")


@pytest.fixture
def agrees(monkeypatch):
    collected, convert = [], frames._to_polars
    monkeypatch.setattr(
        frames, "_to_polars", lambda frame: collected.append(len(frame)) or convert(frame)
    )

    def agrees(frame):
        assert cf.fit(frame, **OPTIONS).to_json() == cf.fit(PATH, **OPTIONS).to_json()
        cf.read(frame, size=5)
        assert collected[-1:] in ([], [3])

    return agrees


@pytest.fixture
def documented(write):
    path = write('species,size,result\nNA,5,1\n007,5,0\n7,5,\n"say ""a, b""",5,0\n,5,1\n')

    def documented(number, **names):
        example = doc_blocks("docs/files.md", "python")[number]
        exec(example.replace('"examples/mosquitoes.csv"', repr(str(path))), names)
        assert names["fits"].to_json() == cf.fit(path, by="species").to_json()

    return documented


@pytest.mark.parametrize(
    "make",
    [
        lambda: PANDAS,
        lambda: PANDAS.astype(
            {"species": "category", "date": "datetime64[ns]", "size": "Int64", "site": object}
        ),
        lambda: pl.read_csv(PATH, try_parse_dates=True),
        lambda: pl.scan_csv(PATH),
        lambda: pa.Table.from_pandas(PANDAS),
        lambda: duckdb.read_csv(str(PATH)),
    ],
)
def test_local_engines(agrees, make):
    agrees(make())


def test_a_dask_cluster(agrees, documented):
    need("distributed")
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster),
    ):
        agrees(dd.from_pandas(PANDAS, npartitions=4))
        documented(0)
    numbered = pd.DataFrame({"g": pd.Categorical([1, 2, 1, None]), "result": 0})
    fits = cf.fit(dd.from_pandas(numbered, npartitions=2), size=5, by="g")
    assert [(fit.group["g"], fit.pools) for fit in fits] == [("1", 2), ("2", 1), ("", 1)]


def test_spark(agrees, documented, monkeypatch, tmp_path):
    need("pyspark", "java")
    from pyspark.sql import SparkSession

    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    settings = {
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path),
    }
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark:
        agrees(spark.read.csv(str(PATH), header=True, inferSchema=True))
        documented(1, spark=spark)
        spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
        late = spark.sql("select 'a' as `Trap.ID`, timestamp '2024-07-08 04:30:00Z' t, 0 result")
        options = {"size": 5, "by": ["Trap.ID", "t:week"]}
        with pytest.raises(cf.InputError, match="time_zone="):
            cf.fit(late, **options)
        (fit,) = cf.fit(late, **options, time_zone="America/Chicago")
        assert fit.group == {"Trap.ID": "a", "t:week": "2024-W27"}


def test_mixed_objects_missing_values_and_row_numbers():
    frame = pd.DataFrame(
        {"size": [5, "5", 5.0, 5], "result": [True, "neg", None, 0], "g": [1.0, None, 2.0, 1.0]},
        index=[9, 9, 3, 1],
    )
    fits = cf.fit(frame, by="g")
    assert [(fit.group["g"], fit.pools) for fit in fits] == [("1", 2), ("2", 0), ("", 1)]
    assert fits.to_pandas()["rate"].isna().tolist() == [False, True, False]
    with pytest.raises(cf.InputError, match="Row 3, column 'size'"):
        cf.read(pd.DataFrame({"size": [5, 5, -1], "result": 0}))
