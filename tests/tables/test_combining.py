"""Several files, a join, a renaming or a recoding give what the one tidy table gives."""

import io
import pickle

import duckdb
import pandas as pd
import polars as pl
import pytest

import coarsefit as cf
from coarsefit.tables.commands import command_line
from tests.support import EXAMPLES, close, refused, shared

POOLS = pl.read_csv(EXAMPLES / "mosquitoes.csv").with_row_index("id")
SITES = POOLS.partition_by("site", as_dict=True)


def results(data, **options):
    return (
        cf.fit(data, **{"by": ["site", "species"], **options})
        .to_polars()
        .drop("low", "high")
        .rows()
    )


CLEAN = results(EXAMPLES / "mosquitoes.csv")


@pytest.fixture
def season(tmp_path):
    """One file for each site, each saved in its own way."""
    first, second, third, fourth = SITES.values()
    first.write_csv(tmp_path / "w1.csv")
    second.select(reversed(second.columns)).rename(str.upper).write_excel(tmp_path / "w2.xlsx")
    third.with_columns(note=pl.lit("x")).write_parquet(tmp_path / "w3.parquet")
    fourth.write_csv(tmp_path / "w4.csv", separator=";")
    return tmp_path


def test_files_stack_by_the_names_of_their_columns(season, run):
    (season / "~$w2.xlsx").write_text("Excel's lock")
    assert results(season / "*w*") == results(sorted(season.iterdir())) == CLEAN
    by_file = cf.fit(season / "w*", by="file")
    assert {fit.group["file"]: fit.pools for fit in by_file} == {
        name: site["result"].count()
        for name, site in zip(
            ("w1.csv", "w2.xlsx", "w3.parquet", "w4.csv"), SITES.values(), strict=True
        )
    }
    again = run(command_line(by_file.table).removeprefix("coarsefit"), "--format", "json")
    assert again.out == by_file.to_json()
    assert "never overwritten" in run("fit", season / "w*", "--output", season / "w4.csv").err


def test_frames_stack():
    frames = list(SITES.values())
    frames[1] = frames[1].to_pandas()
    assert results(frames) == CLEAN


def test_a_fault_names_its_file(season, write):
    with refused(r"w5.csv' has no column 'size'.*--rename"):
        cf.fit([season / "w1.csv", write("n,result\n5,1\n", "w5.csv")])
    assert cf.fit([season / "w1.csv", season / "w5.csv"], rename="n=size").pools > 1
    with refused(r"In '.*w5.csv': Row 3, column 'size'") as caught:
        cf.fit([season / "w1.csv", write("size,result\n5,1\nfive,0\n", "w5.csv")])
    assert (caught.value.file, caught.value.row) == (str(season / "w5.csv"), 3)
    with refused("No file matches"):
        cf.fit(season / "x*.csv")


def test_each_file_settles_its_own_decimal_mark(write):
    files = [write("amount;result\n0,5;1\n1.500;0\n", "a.csv"), write("amount,result\n1.125,0\n")]
    assert cf.read(files).cells.size.tolist() == [0.5, 1.125, 1500]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (POOLS[:100], POOLS),
        (POOLS[:100].with_columns(result=pl.when(pl.col("id") < 80).then("result")), POOLS[::-1]),
        (POOLS[:100], POOLS[50:150]),
        (POOLS[:90, ["size", "result"]], POOLS[["size", "result"]]),
        (POOLS[:3], POOLS[:3]),
        (POOLS[:2], POOLS[:3]),
        (POOLS[:30].with_columns(saved=1), POOLS[:31].with_columns(saved=2)),
        (
            POOLS[:30],
            POOLS[30::-1].with_columns(pl.col("date").str.to_date().dt.to_string("%-m/%-d/%y")),
        ),
    ],
)
def test_files_that_repeat_rows_get_a_question(write, old, new):
    files = [write(old.write_csv(), "old.csv"), write(new.write_csv(), "new.csv")]
    with refused(r"old.csv' and '.*new.csv'.*--repeats keep"):
        cf.fit(files)
    total = old["result"].count() + new["result"].count()
    assert cf.fit(files, repeats="keep").pools == total
    assert sum(fit.pools for fit in cf.fit(files, by="file")) == total


def test_rows_that_are_equal_by_chance_get_none(write):
    files = [write(s[["size", "result"]].write_csv(), f"{n}.csv") for (n,), s in SITES.items()]
    assert cf.fit(files).pools == 249


def test_sheets_of_one_workbook(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        POOLS[["id", "size"]].to_pandas().to_excel(book, sheet_name="Sizes")
        for (name,), site in SITES.items():
            site.drop("size").to_pandas().to_excel(book, sheet_name=name, index=False)
    sheets = [f"{path}#{name}" for (name,) in SITES]
    assert results(sheets, join=f"{path}#Sizes", on="id") == CLEAN


def test_the_weekly_workbooks_equal_their_separate_runs(run):
    folder = shared("data/fort_collins_2023")
    line = (
        "fit --sheet 'Weekly Data Input' --size Total --report 'Test Result (CSU enters)' "
        "--by Week --by Account --format json"
    )
    files = sorted(folder.glob("*.xlsx"))
    separate = [row for file in files for row in run(line, file).json["results"]]
    assert len({row["group"]["Week"] for row in separate}) == 3
    stacked = run(line, *files).json["results"]
    assert run(line, folder / "*.xlsx").json["results"] == stacked
    for together, alone in zip(stacked, separate, strict=True):
        assert together == alone | {end: close(alone[end], 1e-12) for end in ("low", "high")}


def test_rename_and_recode_come_before_all_else(write):
    messy = POOLS.rename({"size": "Total", "species": "Spp"}).with_columns(
        pl.col("Spp").replace("Culex pipiens", "PIP"), pl.col("result").replace("positive", "a:+")
    )
    path = write("Title\n\n" + messy.write_csv())
    typed = {
        "rename": ["Total=size", "Spp=species"],
        "recode": ["species:pip=Culex pipiens", "result:a:+=positive"],
    }
    mapped = {
        "rename": {"Total": "size", "Spp": "species"},
        "recode": {"species": {"pip": "Culex pipiens"}, "result:a:+": 1},
    }
    assert results(path, **typed) == results(duckdb.from_arrow(messy), **mapped) == CLEAN
    assert results(cf.source(path, **typed), where="species=Culex pipiens") == CLEAN[::2]


def test_a_rename_or_recode_that_finds_nothing_says_so():
    with refused("no column 'specie' for --recode.*Did you mean 'species'"):
        cf.fit(POOLS, recode="specie:a=b")
    with refused("no column 'sight' for --rename"):
        cf.fit(POOLS, rename="sight=place", by="place")
    said = str(cf.fit(POOLS, recode="site:Medow=M", rename="x=y", by="site"))
    assert "No row has 'Medow' in 'site' to recode. Did you mean 'Meadow'?" in said
    assert "no column 'x' to rename" in said


SIZES = POOLS.select(pl.col("id").cast(pl.Float64).alias("pool"), "size", "site").reverse()
TESTS = POOLS.drop("size")


@pytest.mark.parametrize(
    "form", [lambda f: f, pl.DataFrame.to_pandas, lambda f: io.StringIO(f.write_csv())]
)
def test_a_join_gives_the_whole_table(form):
    assert results(form(TESTS), join=form(SIZES), on="id=pool") == CLEAN
    assert results(form(SIZES), join=form(TESTS), on={"pool": "id"}) == CLEAN


def test_a_join_on_several_columns_and_on_dates_spelled_two_ways(write):
    ours = write("Trap,day,result\nA,2024-07-30,1\nA,2024-07-31,0\nb,2024-07-30,0\n")
    theirs = write("trap,day,size\na,7/30/2024,5\nB,7/30/2024,7\nA,7/31/2024,9\n", "sizes.csv")
    reports = cf.read(ours, join=theirs, on=["trap", "day"], keep="trap")
    assert (reports.cells.size.tolist(), reports.cells.code.tolist()) == ([5, 7, 9], [1, 0, 0])
    assert len(cf.fit(pickle.loads(pickle.dumps(reports)), by="trap")) == 2
    with refused("several rows for 'A', which differ in 'size'|several rows for 'a', which"):
        cf.read(ours, join=theirs, on="trap")


def test_a_join_never_multiplies_or_drops_rows_unseen():
    twice = cf.fit(TESTS, join=pl.concat([SIZES, SIZES[:1]]), on="id=pool")
    assert twice.pools == 249
    assert "several rows for '250'" in str(twice)
    fewer = SIZES.filter(~pl.col("pool").is_in([3.0, 4.0]))
    with refused(r"Row 4, column 'id'.*no row for '3', '4'.*--unmatched skip"):
        cf.fit(TESTS, join=fewer, on="id=pool", where="size>=2")
    skipped = cf.fit(TESTS, join=fewer, on="id=pool", unmatched="skip")
    assert (skipped.pools, dict(skipped.skipped)["no match in --join"]) == (247, 2)
    assert cf.fit(TESTS, join=fewer, on="id=pool", where="id>=5").pools == 244
    assert "No row matches 2 of the rows" in str(cf.fit(fewer, join=TESTS, on="pool=id"))


def test_a_column_in_both_tables_must_agree():
    moved = SIZES.with_columns(pl.col("site").replace("Meadow", "Field"))
    with refused("both tables have this column.*'site#1'.*'site#2'"):
        cf.fit(TESTS, join=moved, on="id=pool", by="site")
    for name, label in (("site#1", "Meadow"), ("site#2", "Field")):
        assert cf.fit(TESTS, join=moved, on="id=pool", by=name)[label].pools == 66


def test_a_fault_in_the_second_table_names_its_own_row(write):
    sizes = write("id,size\nb,5\na,five\n", "sizes.csv")
    with refused(r"In '.*sizes.csv': Row 3, column 'size'"):
        cf.fit(write("id,result\na,1\nb,0\n"), join=sizes, on="id")


def test_an_engine_of_its_own_joins_for_itself():
    with refused("in their own engine"):
        cf.fit(duckdb.from_arrow(TESTS), join=SIZES, on="id=pool")
