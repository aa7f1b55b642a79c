"""Totals, titles, merged cells and stray marks never change a result unseen."""

import io
import random
import zipfile
from datetime import datetime

import openpyxl
import pytest
import xlsxwriter
from openpyxl.utils.datetime import CALENDAR_MAC_1904

import coarsefit as cf
from coarsefit.tables.scans import texts
from tests.support import ROOT, close, refused, shared

FAULTS = ROOT / "tests/tables/faults"
BATCHES = {"positives": "positive", "pools": "pools", "size": 50}
STOCKS = {"positives": "Infected", "pools": 6, "amount": 0.1, "dilution": "Dilution"}
TUBES = {"positives": "positive", "pools": "tubes"}


def counted(data, **options):
    reports = cf.read(io.StringIO(data) if isinstance(data, str) else data, **options)
    return reports.histogram.get("positive", 0), reports.pools


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("total_equals_a_row.csv", BATCHES | {"totals": "skip"}, (3, 60)),
        ("subtotals_in_column_2.csv", BATCHES, (10, 100)),
        ("all_sites_row.csv", BATCHES, (10, 100)),
        ("total_then_footnote.csv", BATCHES | {"totals": "skip"}, (10, 100)),
        ("bare_subtotals.csv", BATCHES | {"totals": "skip"}, (10, 100)),
        ("total_coliforms.csv", TUBES | {"totals": "skip"}, (7, 20)),
        ("total_coliforms.csv", TUBES, (7, 20)),
        ("stray_quotes.csv", {"quotes": "ignore"}, (2, 4)),
        ("stray_quotes.csv", {"quotes": "keep"}, (0, 1)),
        ("ditto_marks.csv", {"quotes": "ignore", "where": "site=A"}, (1, 3)),
        ("month_names.csv", BATCHES | {"where": "month>=July"}, (17, 60)),
        ("two_digit_years.csv", {"where": "date>=01-07-24", "dates": "dmy"}, (0, 2)),
        ("number_spellings.csv", {"where": "amount=0.1"}, (2, 3)),
        ("times.csv", {"where": "date>=2024-07-31 18:00"}, (0, 1)),
        ("euro_utf8.csv", {"where": "site=\u00a33"}, (1, 1)),
        ("numero_cp1252.csv", {"where": "trap=N\u00b02"}, (2, 2)),
    ],
)
def test_the_pools_of_a_sample(name, options, expected):
    assert counted(FAULTS / name, **options) == expected


@pytest.mark.parametrize(
    ("name", "options", "rates"),
    [
        ("two_tables.csv", STOCKS | {"blocks": "split"}, [1202.8, 10989.5]),
        ("two_tables.csv", STOCKS | {"blocks": "merge"}, [2475]),
        ("merged_pool_ids.xlsx", {"pool_id": "pool"}, [1 - (2 / 3) ** 0.25]),
        ("id_on_first_row.csv", {"pool_id": "pool", "blanks": "fill"}, [1 - (2 / 3) ** 0.25]),
        ("merged_samples.xlsx", TUBES | {"where": "sample=river"}, [542.3]),
    ],
)
def test_the_rates_of_a_sample(name, options, rates):
    assert [fit.rate for fit in cf.fit(FAULTS / name, **options).as_table()] == close(rates, 2e-4)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("total_equals_a_row.csv", BATCHES, "Row 5 .*totals row.*--totals skip"),
        ("total_then_footnote.csv", BATCHES, "Row 6 .*--totals skip"),
        ("bare_subtotals.csv", BATCHES, "Row 4 .*So does row 7"),
        ("two_tables.csv", STOCKS, "2 tables.*'Stock A', 'Stock B'.*--blocks split"),
        ("id_on_first_row.csv", {"pool_id": "pool"}, "Row 3, column 'pool'.*--blanks fill"),
        ("error_cells.xlsx", {}, "Row 6, column 'result': '#VALUE!'"),
        ("stray_quotes.csv", {}, "Row 2 opens a quote.*--quotes ignore"),
        ("ditto_marks.csv", {}, "Row 3 opens a quote.*--quotes ignore"),
        ("two_digit_years.csv", {"where": "date>=01-07-24"}, "--dates dmy"),
        (
            "unnamed_column.csv",
            {"by": "Well", "positives": "Positive", "pools": "Valid", "amount": 1},
            "columns are '#1', 'Sample'.*--rename '#1=Well'",
        ),
    ],
)
def test_a_sample_that_is_asked_about(name, options, message):
    with refused(message):
        cf.fit(FAULTS / name, **options)


def test_the_samples_that_get_a_remark():
    assert "add freq='Frequency'" in str(cf.fit(FAULTS / "frequency_column.csv"))
    assert "'AA' and 'Aa' and 'aa'" in str(cf.fit(FAULTS / "genotypes.csv", by="genotype"))
    assert len(cf.fit(FAULTS / "genotypes.csv", by="genotype", case="keep")) == 3
    named = {"positives": "Positive", "pools": "Valid", "amount": 1, "rename": "#1=Well"}
    assert cf.fit(FAULTS / "unnamed_column.csv", by="Well", **named)["B1"].positives == 400


HEAD = "site,week,pools,positive\n"
NORTH, SOUTH = "North,1,20,2\nNorth,2,30,4\n", "South,1,25,1\nSouth,2,25,3\n"


@pytest.mark.parametrize(
    "rows",
    [
        "Total,,100,10\n" + NORTH + SOUTH,
        NORTH + "North total,,50,6\n" + SOUTH + "Total for South,,50,4\nGRAND TOTAL:,,100,10\n",
        NORTH + SOUTH + "\n\nInsgesamt,,100,10\n\nChecked,,,\n",
        NORTH + SOUTH + "\u5408\u8a08,,100,10\n",
        NORTH + SOUTH + "North,All,50,6\nSouth,All,50,4\nAll,All,100,10\n",
        NORTH + SOUTH + "Total,1,45,3\nTotal,2,55,7\n",
        NORTH + SOUTH + "Total pools,,100,\n",
        NORTH + ",Subtotal,50,6\n" + SOUTH,
    ],
)
def test_a_total_that_says_so_is_skipped_and_counted(rows):
    reports = cf.read(io.StringIO(HEAD + rows), **BATCHES)
    assert reports.histogram == {"positive": 10, "negative": 90}
    assert dict(reports.skipped)["totals row"] >= 1


@pytest.mark.parametrize(
    "rows",
    [
        NORTH + SOUTH + "County,2,100,10\n",
        "County,2,100,10\n" + NORTH + SOUTH,
        NORTH + SOUTH + "County,1,45,3\nCounty,2,55,7\n",
        NORTH + "North,3,50,6\n" + SOUTH + "South,3,50,4\n",
        "North,,50,6\n" + NORTH + "South,,50,4\n" + SOUTH,
        NORTH + SOUTH + "North,,50,6\nSouth,,50,4\n",
        NORTH + ",,50,6\n" + SOUTH + ",,50,4\nTotal,,100,10\n",
        NORTH + "North,both,50,6\n" + SOUTH + "South,both,50,4\n,,100,10\n",
        NORTH + SOUTH + "Total,,99,10\n",
        NORTH + SOUTH + "All sites,All,100,11\n",
        NORTH + SOUTH + "Total 2024,2,101,10\n",
        NORTH + SOUTH + "Total mosquitoes,2,5000,10\n",
        NORTH + SOUTH + ",2,101,10\n",
        NORTH + "Subtotal,2,50,6\n" + SOUTH + "Season,2,100,10\n",
        NORTH + "Total,2,50,6\n" + SOUTH + "Total,2,50,4\nStatewide,2,100,10\n",
        NORTH + "Upper total,2,50,6\n" + SOUTH + "Lower total,2,51,4\n",
        NORTH + SOUTH + "Total,,100,10\nAverage,,25,2\n",
        NORTH + SOUTH + "Lowest,1,20,1\nHighest,1,30,4\n",
        NORTH + SOUTH + "Median,1,25,2\n",
        NORTH + SOUTH + "Geometric mean,1,25,2\n",
        NORTH + SOUTH + "Total,,100,10\nMin,,20,1\nMax,,30,4\n",
        NORTH + SOUTH + "Mean,,25,2\nSD,,4,1\nMedian,,25,2\n",
    ],
)
def test_any_other_total_is_asked_about(rows):
    with refused("totals row"):
        counted(HEAD + rows, **BATCHES)
    assert counted(HEAD + rows, **BATCHES, totals="skip") == (10, 100)
    assert counted(HEAD + rows, **BATCHES, totals="keep")[1] > 100


@pytest.mark.parametrize("totals", [None, "skip"])
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (NORTH + "North,3,50,6\nTotal,,100,12\n", (12, 100)),
        (NORTH + ",3,50,6\nTotal,,100,12\n", (12, 100)),
        (NORTH + "North,3,50,6\n" + SOUTH, (16, 150)),
        (NORTH + "Total coliforms,1,50,6\nTotal coliforms,2,7,1\n" + SOUTH, (17, 157)),
        (NORTH + "All Saints,2,50,6\n" + SOUTH, (16, 150)),
        ("A,1,10,1\nAll,1,10,1\nB,1,10,0\n", (2, 30)),
        ("A,1,10,1\nB,1,10,1\nC,1,20,2\n", (4, 40)),
        (NORTH + "Total,,50,6\nSE,1,7,1\nMax,1,9,0\nSW,1,8,0\n", (7, 74)),
    ],
)
def test_an_honest_row_that_is_a_sum_is_never_lost(rows, expected, totals):
    assert counted(HEAD + rows, **BATCHES, totals=totals) == expected


def test_a_mean_shows_that_the_rows_above_it_are_data():
    rows = "A,1,20,2\nB,1,30,4\nC,1,12,3\nD,1,62,9\nMean,,31,4.5\n"
    assert counted(HEAD + rows, **BATCHES, totals="skip") == (18, 124)


@pytest.mark.parametrize("mean", ["NE,Mean", "Mean,"])
@pytest.mark.parametrize("zone", ["SE,1,8,0\nSE,2,14,4\n", "SE,1,22,4\n"])
def test_a_zone_under_a_mean_is_no_standard_error(mean, zone):
    rows = f"NE,1,10,1\nNE,2,12,3\n{mean},11,2\n{zone}{mean},11,2\n"
    assert counted(HEAD + rows, **BATCHES, totals="skip") == (8, 44)


def test_labels_on_subtotals_of_two_levels():
    week = "{},,,44,7\n,North,,22,3\n,,A,10,1\n,,B,12,2\n,South,,22,4\n,,C,8,1\n,,D,14,3\n"
    text = f"week,zone,site,pools,positive\n{week.format(30)}{week.format(31)}Grand Total,,,88,14\n"
    fits = cf.fit(io.StringIO(text), by=["week", "zone"], totals="skip", blanks="fill", **BATCHES)
    assert [(*fit.group.values(), fit.positives) for fit in fits] == [
        (week, *zone) for week in ("30", "31") for zone in (("North", 3), ("South", 4))
    ]


def test_a_label_that_adds_up_some_of_the_rows_wherever_it_stands():
    weeks = ["NW,1,20,2", "NE,1,31,4", "Citywide,1,51,6", "Rural,1,17,1"]
    weeks += ["NW,2,25,1", "NE,2,22,3", "Citywide,2,47,4", "Rural,2,12,0"]
    with refused("Row 4 .*Citywide.*totals row.*row 8"):
        counted(HEAD + "\n".join(weeks), **BATCHES)
    assert counted(HEAD + "\n".join(weeks), **BATCHES, totals="skip") == (11, 127)


PIVOT = "Row Labels,pools,positive\nNorth,50,6\nA,20,2\nB,30,4\nSouth,25,1\nC,25,1\n"


@pytest.mark.parametrize(
    ("rest", "expected"),
    [("Grand Total,75,7\n", (7, 75)), ("West,33,5\nD,14,2\nE,19,3\n", (12, 108))],
)
def test_a_pivot_table_with_a_group_of_one(rest, expected):
    with refused("totals row"):
        counted(PIVOT + rest, **BATCHES)
    assert counted(PIVOT + rest, **BATCHES, totals="skip") == expected


def test_subtotals_that_only_the_grand_total_betrays():
    rows = "Upper,75,7\n" + PIVOT.partition("\n")[2] + "Lower,9,1\nEast,9,1\nF,9,1\n"
    with refused("3 times the table's own total"):
        counted(f"x,pools,positive\n{rows}Grand Total,84,8\n", **BATCHES, totals="skip")


@pytest.mark.parametrize(
    "heads", [("North,Total", "South,Total"), ("North total,", "South total,")]
)
def test_a_label_that_stands_only_on_its_subtotal(heads):
    text = HEAD + "{},50,6\n,1,20,2\n,2,30,4\n{},50,4\n,1,25,1\n,2,25,3\n".format(*heads)
    with refused("--blanks fill"):
        cf.fit(io.StringIO(text), by="site", totals="skip", **BATCHES)
    fits = cf.fit(io.StringIO(text), by="site", totals="skip", blanks="fill", **BATCHES)
    assert {fit.group["site"]: fit.positives for fit in fits} == {"North": 6, "South": 4}


def test_totals_of_single_pools():
    rows = "trap,size,result\nA,50,neg\nB,25,pos\nC,30,neg\n"
    assert counted(rows + "Total,105,1\n") == (1, 3)
    with refused("totals row"):
        counted(rows.replace("neg", "0").replace("pos", "0") + "Season,105,0\n")


@pytest.mark.parametrize(
    "rows",
    ["ABB,25,0\nABB,25,1\nALL,50,1\nBRK,44,0\n", "Fecal,5,1\nTotal,5,1\nFecal,9,0\nTotal,9,0\n"],
)
def test_an_honest_label_that_reads_like_a_total_is_not_dropped_unasked(rows):
    with refused("--totals keep"):
        counted("site,size,result\n" + rows)


def test_a_row_with_a_word_for_its_result_is_no_total():
    text = "site,size,result\nA,20,0\nA,30,Confirmed\nB,10,0\n"
    assert counted(text, means="Confirmed=positive", totals="skip") == (1, 3)


def test_a_later_table_with_its_columns_in_another_order():
    text = "site,size,WNV,SLE\nA,20,0,0\nA,30,1,0\n\nsite,size,SLE,WNV\nB,10,1,0\nB,15,1,0\n"
    assert counted(text, report="WNV") == (1, 4)
    text = "June\nsite,pools,positive\nA,20,3\n\nJuly\npositive,site,pools\n1,C,5\n0,D,4\n"
    assert cf.fit(io.StringIO(text), blocks="split", **BATCHES)["July"].pools == 9


def test_honest_tables_are_seldom_asked_about_and_never_cut():
    generator, asked = random.Random(1), 0
    for _ in range(150):
        pools = [generator.choice([5, 10, 10, 20, 30]) for _ in range(generator.randint(3, 30))]
        positives = [generator.choice([0, 0, 0, 1, 1, 2, 3]) for _ in pools]
        sites = [generator.choice(["Mill", "Mill", "Pond", "Pond", "A1", ""]) for _ in pools]
        rows = zip(sites, range(len(pools)), pools, positives, strict=True)
        text = HEAD + "".join(f"{s},{w // 3},{n},{y}\n" for s, w, n, y in rows)
        try:
            assert counted(text, **BATCHES) == (sum(positives), sum(pools))
        except cf.InputError:
            asked += 1
    assert asked <= 3


def test_real_files_are_not_asked_about():
    assert (
        cf.read(shared("data/chicago.csv"), size="NumMosquitos", report="WnvPresent").pools
        == 10_506
    )
    assert cf.read(shared("data/fort_collins.csv"), size="total", report="test_code").pools > 18_000


@pytest.mark.parametrize(
    "middle", ["Total,,100,10\n", "\nStock B\n" + HEAD, ",,5,1\n" * 30, "Z,9,1500000,150000\n"]
)
def test_a_large_file_is_read_as_a_small_one(write, monkeypatch, middle):
    rows = (NORTH + SOUTH) * 300
    path = write("Stock A\n" + HEAD + NORTH + SOUTH + middle + rows)

    def outcome():
        try:
            return cf.fit(path, by="site", **BATCHES).to_json()
        except cf.InputError as error:
            return error.message

    small = outcome()
    monkeypatch.setattr(texts, "_HEAD_BYTES", 200)
    assert outcome() == small


SERIES = (
    "Dilution,Infected\n0.1,6\n0.01,4\n0.001,1\n",
    "Dilution,Infected\n0.1,6\n0.01,6\n0.001,4\n",
)
BARE = [series.partition("\n")[2] for series in SERIES]


@pytest.mark.parametrize(
    "text",
    [
        f"Stock A\n{SERIES[0]}Stock B\n{SERIES[1]}",
        f"Assay 7\n\nStock A\nDay 5\n{SERIES[0]}\nRead twice\n\nStock B\nDay 5\n{SERIES[1]}",
        f"Stock A\n\nSTART\n{SERIES[0]}END\n\nStock B\n\nSTART\n{SERIES[1]}",
        f"Dilution,Infected\nStock A\n{BARE[0]}Stock B\n{BARE[1]}",
        f"Stock A\n{SERIES[0]}\nStock B\n{BARE[1]}",
        "".join(
            f"Stock {name}," + series.strip().replace("\n", "\n,") + "\n"
            for name, series in zip("AB", SERIES, strict=True)
        ),
    ],
)
def test_titled_tables(text):
    with refused("--blocks split"):
        cf.fit(io.StringIO(text), **STOCKS)
    fits = cf.fit(io.StringIO(text), blocks="split", **STOCKS)
    assert {fit.group["block"]: fit.positives for fit in fits} == {"Stock A": 11, "Stock B": 16}


def test_pasted_tables_with_one_title_are_one():
    assert counted(f"Results\n{SERIES[0]}\nResults\n{SERIES[1]}", **STOCKS) == (27, 36)


def test_labels_typed_once():
    text = HEAD + "North,1,20,2\n,2,30,4\n,Total,50,6\nSouth,1,25,1\n,2,25,3\n\nSource: lab,,,\n"
    for options in ({"by": "site"}, {"where": "site=South"}):
        with refused("Row 3, column 'site'.*--blanks fill"):
            cf.fit(io.StringIO(text), **BATCHES, **options)
    assert counted(text, **BATCHES) == (10, 100)
    assert counted(text, **BATCHES, where="site=South", blanks="fill") == (4, 50)
    assert counted(text, **BATCHES, where="site=South", blanks="keep") == (1, 25)


def test_a_label_that_is_merely_missing_is_not_asked_about():
    text = HEAD + NORTH + ",3,7,0\n" + SOUTH + ",3,9,0\n"
    assert cf.fit(io.StringIO(text), by="site", **BATCHES)[""].pools == 16


def book(rows, merged=(), **more):
    made = openpyxl.Workbook()
    made.epoch = more.pop("epoch", made.epoch)
    for row in rows:
        made.active.append(row)
    for cells in merged:
        made.active.merge_cells(cells)
    for title, cells in more.items():
        made.create_sheet(title).append(cells)
    saved = io.BytesIO()
    made.save(saved)
    saved.seek(0)
    return saved


def test_merged_cells_away_from_the_corner():
    rows = [[], [None, "Title"], [None, "site", "size", "result"], [None, "A", 5, 1]]
    rows += [[None, None, None, 0], [None, "B", 9, 0]]
    fits = cf.fit(book(rows, ["B2:D2", "B4:B5", "C4:C5"]), by="site")
    assert [(fit.pools, fit.trials) for fit in fits] == [(2, 10), (1, 9)]


def test_a_merged_result_is_asked_about():
    def sheet():
        return book([["size", "result"], [5, 0], [7, None], [9, 1]], ["B2:B3"])

    with refused("Row 3, column 'result'.*merged.*--blanks fill"):
        cf.read(sheet())
    assert (counted(sheet(), blanks="fill"), counted(sheet(), blanks="keep")) == ((1, 3), (1, 2))


def test_a_formula_with_no_stored_value():
    with refused("Row 3, column 'result'.*formula.*not its value"):
        cf.read(book([["size", "result"], [5, 0], [5, "=1*1"]]))
    assert counted(book([["size", "result", "x"], [5, 1, "=1*1"]])) == (1, 1)

    def written(**value):
        saved = io.BytesIO()
        with xlsxwriter.Workbook(saved) as made:
            sheet = made.add_worksheet()
            sheet.write_row(0, 0, ["size", "result"])
            sheet.write(1, 0, 5)
            sheet.write_formula(1, 1, "=1*1", **value)
        return io.BytesIO(saved.getvalue())

    assert counted(written(value=1)) == (1, 1)
    with refused("not its value"):
        cf.read(written())


def test_a_new_kind_of_error_on_another_sheet():
    mended = io.BytesIO()
    saved = book([["size", "result"], [0.07 * 100, 1]], Notes=["#N/A"])
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(mended, "w") as new:
        for entry in old.namelist():
            new.writestr(entry, old.read(entry).replace(b"#N/A", b"#SPILL!"))
    assert cf.fit(io.BytesIO(mended.getvalue())).trials == 7


def test_day_numbers_count_from_the_workbooks_own_epoch():
    day = (datetime(2024, 7, 1) - CALENDAR_MAC_1904).days
    saved = book([["date", "size", "result"], [day, 5, 0]], epoch=CALENDAR_MAC_1904)
    assert cf.fit(saved, by="date", dates="excel")[0].group == {"date": "2024-07-01"}


def test_a_header_far_down():
    text = "A note, and more\n" * 200 + "n,y\n5,1\n"
    with refused("first 200 rows.*--header-row"):
        counted(text, size="n", report="y")
    assert counted(text, size="n", report="y", header_row=201) == (1, 1)


def test_columns_set_apart_by_spaces():
    text = " Dose Tested Response\n 500  24  3\n1000\t24  8 \n"
    options = {"amount": "Dose", "pools": "Tested", "positives": "Response"}
    assert counted(text, **options) == (11, 48)
    with refused("Row 4 has fewer values"):
        counted(text + "24 9\n", **options)


@pytest.mark.parametrize("inline", [False, True])
def test_a_power_that_is_raised_by_its_format(inline):
    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved, {"constant_memory": inline}) as made:
        page, raised = made.add_worksheet(), made.add_format({"font_script": 1, "bold": True})
        page.write_row(0, 0, ["dose", "positive"])
        for row, (power, positive) in enumerate([("-1", 1), ("1", 3), ("2", 5)], 1):
            page.write_rich_string(row, 0, "10", raised, power)
            page.write(row, 1, positive)
    found = cf.fit(io.BytesIO(saved.getvalue()), amount="dose", positives="positive", pools=6)
    assert found.rate == close(cf.fit(amount=[0.1, 10, 100], positives=[1, 3, 5], pools=6).rate)


def test_doses_that_lost_their_superscripts():
    doses = {"amount": "dose", "positives": "positive", "pools": 6}
    with refused(r"Row 2.*103 may be 10\^3"):
        counted("dose,positive\n103,1\n104,3\n105,5\n", **doses)
    assert counted("dose,positive\n103.0,1\n104.0,3\n105.0,5\n", **doses) == (9, 18)
    assert counted("dose,positive\n103,1\n104,3\n105,5\n98,0\n", **doses) == (9, 24)
