import io
import pickle

import polars as pl
import pytest

import coarsefit as cf
from coarsefit import limits
from tests.support import EXAMPLES, close, refused

HEADER = "size,result\n"


def labels(fits):
    return [" ".join(fit.group.values()) for fit in fits]


def test_usual_words_need_no_option(write):
    words = (
        ["1", "Positive", "POS", "true", "Yes", "Detected", "1.0"],
        ["0", "negative", "Neg", "FALSE", "no", "Not  Detected"],
    )
    text = HEADER + "".join(f"5,{word}\n" for word in words[0] + words[1])
    assert cf.read(write(text)).histogram == {"negative": 6, "positive": 7}


def test_every_row_is_accounted_for(write):
    text = (
        "id,size,result\n1,5,1\n1,5,1\n2,5,\n3,0,0\n4,0,\n\n,,\n"
        "5,5,Pending\n6,,\n7,5,Confirmed\n8,5,0\n"
    )
    reports = cf.read(write(text), means=["pending=skip", "Confirmed=positive"], where="id!=8")
    assert reports.histogram == {"positive": 3}
    assert dict(reports.skipped) == {
        "no report": 3,
        "size 0": 1,
        "skipped by --means": 1,
        "left out by --where": 1,
    }


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            HEADER + "5,0\n5,Confirmed\n",
            {},
            "Row 3, column 'result': 'Confirmed' is neither positive.*--means Confirmed=positive",
        ),
        (HEADER + "5,N/A\n", {}, "--means N/A=skip"),
        (HEADER + "5,2\n", {}, "--rule count"),
        (HEADER + "5,0\n0,1\n", {}, "Row 3, column 'size': a pool of size 0 cannot give"),
        (HEADER + "5,0\n,1\n", {}, "Row 3, column 'size': there is a report but no size"),
        (HEADER + "5,0\n-5,0\n-6,0\n", {}, r"Row 3, column 'size'.*not -5.*1 more row"),
        (HEADER + "2.5,0\n", {}, "not 2.5.*--amount"),
        (HEADER + "five,0\n", {}, "'five' is not a number"),
        (HEADER + "inf,0\n", {}, "'inf' is not a number"),
        (HEADER + "1e13,0\n", {}, "1,000,000,000,000"),
        (HEADER + "2,3\n", {"rule": "count"}, "Row 2, column 'result'.*cannot give the report '3'"),
        ("amount,result\n1,20\n1,\n", {"rule": "count:250"}, "Row 3.*blank.*TNTC"),
        ("amount,result\n1,300\n", {"rule": "count:250"}, "--means 300=250\\+"),
        (HEADER + "5,0\n", {"sensitivity": 95}, "write 0.95"),
        (HEADER + "5,0\n", {"size": "sise"}, "no column 'sise'.*Did you mean 'size'"),
        (HEADER + "5,0\n", {"by": "size:decade"}, "not a part of a date"),
        (HEADER + "5,0\n", {"where": "size=6"}, "leaves no rows"),
        (HEADER + "5,0\n", {"means": "x=perhaps"}, "In --means"),
        (HEADER + "5,\n", {}, "Every row was skipped"),
        (HEADER, {}, "no rows at all"),
        ("", {}, "no rows at all"),
        ("\n\n", {}, "no rows at all"),
        ("n,result\n5,0\n", {}, "Give --size"),
        ("size,y,n\n5,4,3\n", {"positives": "y", "pools": "n"}, "Row 2.*4 positives among 3 pools"),
        ("size,result,n\n5,1,\n", {"freq": "n"}, "number of pools is blank"),
        ("size,result,n\n5,1,1.5\n", {"freq": "n"}, "whole number"),
    ],
)
def test_bad_rows_name_their_cause(write, text, options, message):
    with refused(message):
        cf.read(write(text), **options)


def test_the_shapes_of_data_agree(write):
    expected = cf.Reports({"positive": 3, "negative": 21}, size=7).histogram
    assert cf.read(write("size,result,n\n7,1,3\n7,0,21\n"), freq="n").histogram == expected
    assert (
        cf.read(write("y,n\n1,20\n2,4\n"), size=7, positives="y", pools="n").histogram == expected
    )
    assert cf.read(size=7, tally="positive=3,negative=21").histogram == expected
    assert cf.read(size=7, positives=[1, 2], pools=12).histogram == expected
    assert cf.read(io.StringIO(HEADER + "7,1\n" * 3 + "7,0\n" * 21)).histogram == expected


@pytest.mark.parametrize(
    "options",
    [
        {"positives": "2", "pools": "1,000"},
        {"positives": "2", "pools": "3,4"},
        {"positives": "1,2"},
    ],
)
def test_typed_lists_are_never_misread(options):
    with refused("--pools"):
        cf.read(size=5, **options)


def test_labels_keep_ids_merge_spellings_and_sort_naturally(write):
    rows = ["week 10", "007", "7", "Week  2", " week 2", "week 2", "", "WEEK 2"]
    fits = cf.fit(write("g,size,result\n" + "".join(f"{g},5,0\n" for g in rows)), by="g")
    assert labels(fits) == ["007", "7", "week 2", "week 10", ""]
    assert [fit.pools for fit in fits] == [1, 1, 4, 1, 1]
    for ordered in (["-3", "0.5", "2", "10"], ["May", "June", "Aug"]):
        assert (
            labels(cf.fit(pl.DataFrame({"g": ordered[::-1], "result": 0}), size=2, by="g"))
            == ordered
        )


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("year", ["2012", "2013"]),
        ("month", ["2012-12", "2013-08"]),
        ("week", ["2012-W52", "2013-W32"]),
        ("epiweek", ["2013-W01", "2013-W33"]),
    ],
)
def test_parts_of_dates(part, expected):
    frame = pl.DataFrame({"day": ["2013-08-11", "2012-12-30"], "result": 0})
    for data in (frame, frame.with_columns(pl.col("day").str.to_date())):
        assert [fit.group for fit in cf.fit(data, size=5, by=f"day:{part}")] == [
            {f"day:{part}": label} for label in expected
        ]


@pytest.mark.parametrize(
    ("where", "keep"),
    [
        (["site=harbour", "site=Meadow"], pl.col("site").is_in(["Harbour", "Meadow"])),
        ({"site": ["Harbour", "Meadow"]}, pl.col("site").is_in(["Harbour", "Meadow"])),
        (
            ["site!=Harbour", "size>=9", "size<=49"],
            (pl.col("site") != "Harbour") & pl.col("size").is_between(9, 49),
        ),
        ("date>=15 August 2024", pl.col("date") >= "2024-08-15"),
        ("date:month=2024-07", pl.col("date").str.starts_with("2024-07")),
        ("date:week<=2024-W28", pl.col("date") <= "2024-07-14"),
    ],
)
def test_where(where, keep):
    frame = pl.read_csv(EXAMPLES / "mosquitoes.csv")
    assert (
        cf.read(EXAMPLES / "mosquitoes.csv", where=where).histogram
        == cf.read(frame.filter(keep)).histogram
    )


def test_a_value_that_matches_nothing_is_remarked():
    assert "Did you mean 'Meadow'" in str(
        cf.fit(EXAMPLES / "mosquitoes.csv", where=["site=Harbour", "site=Medow"])
    )


def test_a_rule_file():
    rule = cf.load_rule(EXAMPLES / "dilution.toml")
    chance = cf.Reports({}, size=4, rule=rule).probability("positive", 0.5, 4)
    assert chance == close((0.01 + 4 * 0.70 + 6 * 0.85 + 5 * 0.95) / 16)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format = 2\n[reports]\na = [1]", "format 2"),
        ("sizes = 2\n[reports]\na = [1]", "'sizes' is not a key"),
        ("[reports]\na = [0.5]\nb = [0.6]", "add up to 1.1"),
        ("[reports]\na = 1", "list of probabilities"),
        ("[reports]\na = [true]", "from 0 to 1"),
        ("size = 2", "needs a .reports. section"),
        ("[reports", "not valid TOML"),
        ("size = 3\n[reports]\n0 = [1]", "for pools of size 3, not 5"),
    ],
)
def test_a_bad_rule_file(write, text, message):
    with refused(message):
        cf.read(write(HEADER + "5,0\n"), rule=write(text, "rule.toml"))


def test_too_many_groups_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "GROUPS", 3)
    with refused("4 groups, past the limit"):
        cf.read(EXAMPLES / "mosquitoes.csv", by="site")


@pytest.mark.parametrize("bound", ["37,5", "37.5", "3.75e1"])
def test_a_bound_is_compared_as_a_number(write, bound):
    path = write("size;result;ct\n10;1;8,5\n10;1;20,1\n10;0;37,25\n10;0;40\n")
    assert cf.read(path, where=f"ct<={bound}").pools == 3


@pytest.mark.parametrize(
    ("where", "message"),
    [("size>=1,000", "ambiguous"), ("size>=3O", "not a number"), ("date>=2024", "date:year")],
)
def test_a_doubtful_bound_is_refused(where, message):
    with refused(message):
        cf.read(EXAMPLES / "mosquitoes.csv", where=where)


def test_a_date_bound_follows_the_columns_order(write):
    path = write("date,size,result\n7/30/2025,5,0\n8/2/2025,5,1\n")
    assert cf.read(path, where="date>=8/1/2025").histogram == {"positive": 1}


def test_a_dilution_multiplies_the_amount(write):
    path = write("Dilution,volume,positive\n1/10,0.5,3\n0.01,0.5,1\n1E-03,0.5,0\n")
    options = {"amount": "volume", "positives": "positive", "pools": 3}
    typed = cf.fit(positives=[3, 1, 0], pools=3, amount=[0.05, 0.005, 0.0005])
    assert cf.fit(path, dilution="Dilution", **options).rate == pytest.approx(typed.rate)
    assert "add dilution='Dilution'" in str(cf.fit(path, **options))
    with refused("--dilution-as fold"):
        cf.fit(path, dilution=3, **options)


@pytest.mark.parametrize(
    ("job", "option"), [(cf.fit, "cluster"), (cf.check, "cluster"), (cf.compare, "between")]
)
def test_a_column_cannot_both_group_and_divide_the_groups(job, option):
    with refused("leave that out of --by"):
        job(EXAMPLES / "mosquitoes.csv", by="site", **{option: "Site"})


def test_a_result_is_found_by_its_labels():
    fits = cf.fit(EXAMPLES / "mosquitoes.csv", by=["site", "species"], sensitivity="95%")
    assert fits["Meadow", "Culex pipiens"] == fits[2]
    with pytest.raises(KeyError):
        fits["Meadow"]


def test_reports_keep_the_columns_asked_for_and_never_read_again(write):
    path = write((EXAMPLES / "mosquitoes.csv").read_bytes())
    jobs = (
        lambda data: cf.fit(data, cluster="site"),
        lambda data: cf.check(data, time="date:month"),
        lambda data: cf.compare(data, between="site"),
        lambda data: cf.regress(data, formula="~ site"),
        lambda data: cf.fit(data, by="site"),
    )
    expected = [job(path).as_table().view().text() for job in jobs]
    reports = pickle.loads(pickle.dumps(cf.read(path, keep=["site", "date"])))
    path.write_text("date,site,species,size,result\n2024-07-01,A,B,5,1\n")
    assert [job(reports).as_table().view().text() for job in jobs] == expected
    with pytest.raises(cf.InputError, match="keep='species'"):
        cf.fit(reports, cluster="species")


def test_a_source_is_a_value_that_a_job_can_narrow():
    two = cf.source(EXAMPLES / "mosquitoes.csv", where=["site=Harbour", "site=Meadow"])
    assert {two, pickle.loads(pickle.dumps(two))} == {two}
    assert cf.fit(two).pools == 65 + 66
    assert cf.fit(two, where="site=Meadow").pools == 66
    with refused("own filter leaves out"):
        cf.fit(two, where="site=Riverside")


@pytest.mark.parametrize(
    "make",
    [
        lambda: cf.check(EXAMPLES / "mosquitoes.csv", by="species"),
        lambda: cf.design.detect(rate=0.01, size=10),
        lambda: cf.curve(io.StringIO(HEADER + "5,0\n5,1\n")),
        lambda: cf.compare(pl.scan_csv(EXAMPLES / "mosquitoes.csv"), between="site"),
    ],
)
def test_results_pickle(make):
    result = make()
    assert pickle.loads(pickle.dumps(result)).to_json() == result.to_json()
