"""A file as people save it gives the clean file's result, or a message that names the cause."""

import gzip
import io
from datetime import date, datetime

import openpyxl
import polars as pl
import pytest
from openpyxl.styles import Font

import coarsefit as cf
from coarsefit import limits
from coarsefit.tables.scans import texts
from tests.support import refused

ROWS = [
    ["site", "day", "amount", "result"],
    ["Évora", "2024-03-04", "0.5", "positive"],
    ["Évora", "2024-03-25", "1.25", "negative"],
    ["007", "2024-04-03", "50", "negative"],
    ["007", "2024-04-03", "1200", "positive"],
    ["7", "2024-04-03", "0.001", "negative"],
    ["Évora", "2024-03-04", "0.5", "negative"],
]


def text(separator=",", end="\n", cell=str):
    return "".join(separator.join(map(cell, row)) + end for row in ROWS)


def result(data, **options):
    return cf.fit(data, by=["site", "day", "day:month"], **options).to_json()


CLEAN = result(io.StringIO(text()))
SAVED = {
    "semicolons and decimal commas": text(";").replace(".", ","),
    "quoted decimal commas": text(cell=lambda c: '"{}"'.format(c.replace(".", ","))),
    "tabs": text("\t"),
    "bars": text("|"),
    "bom": text().encode("utf-8-sig"),
    "utf-16": text("\t", "\r\n").encode("utf-16"),
    "windows-1252": text().encode("cp1252"),
    "carriage returns": text(end="\r"),
    "no last line end": text().strip(),
    "titles": 'sep=,\nWeekly results, by site\n"A note\nover two lines"\n\n' + text(),
    "empty rows and columns": text(",,", ",\n,,,,,,,\n\n"),
    "spaces": text(" , "),
    "spaces around quotes": text(", ", " \n", lambda c: f'"{c}"'),
    "case": text()
    .replace("site,day,amount,result", "Site, DAY,Amount ,RESULT")
    .replace("positive", "Positive"),
    "thousands": text().replace("1200", '"1,200"').replace(",50,", ",50.0,"),
    "inch marks": text(end=',5" trap\n'),
    "ids kept from excel": text().replace("007", '="007"'),
    "day first": text()
    .replace("2024-03-04", "04/03/2024")
    .replace("2024-03-25", "25/03/2024")
    .replace("2024-04-03", "3/4/2024"),
    "month first": text()
    .replace("2024-03-04", "3/4/24")
    .replace("2024-03-25", "3/25/24")
    .replace("2024-04-03", "4/3/24"),
    "month names": text()
    .replace("2024-03-04", "4-Mar-24")
    .replace("2024-03-25", '"Monday, March 25th, 2024"'),
    "midnight": text().replace("-03,", "-03 00:00:00,"),
    "spaces between columns": text("   ").replace("7   2", "7 \t2"),
    "a header that begins like compressed data": text(end=",\n")
    .replace("site,", "x^2,site,", 1)
    .replace("\n", "\n,")
    .removesuffix(","),
    "notes over two lines": text(end=',"wet,\nand windy"\n'),
    "full width": text().replace("50", "\uff15\uff10").replace("007", "\uff10\uff107", 1),
    "gzip": gzip.compress(text().encode()),
}


@pytest.mark.parametrize("name", SAVED)
def test_text_as_saved(write, name):
    assert result(write(SAVED[name], "pools [1].csv")) == CLEAN


def test_parquet(tmp_path):
    pl.read_csv(
        text().encode(), schema_overrides={"site": pl.String}, try_parse_dates=True
    ).write_parquet(tmp_path / "a[1].parquet")
    assert result(tmp_path / "a[1].parquet") == CLEAN


def test_pasted_files_keep_their_rows_but_not_their_headers(write):
    reports = cf.read(write(text() + text()))
    assert (reports.pools, reports.skipped) == (12, (("repeated header", 1),))


@pytest.mark.parametrize(
    ("content", "message", "settled"),
    [
        (
            text().replace("2024-03-04", "04/03/2024").replace("2024-04-03", "03/04/2024"),
            "ambiguous.*--dates dmy",
            {"dates": "dmy"},
        ),
        (text() + "Total,,1252.751,2\n", "Row 8.*totals row.*--totals skip", {"totals": "skip"}),
        (text() + "Évora,2024-0", "cut off.*--last-line skip", {"last_line": "skip"}),
        (
            text(end=",1\n").replace("result,1", "result,amount"),
            "2 columns called 'amount'.*amount#1",
            {"amount": "amount#1"},
        ),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(write, content, message, settled):
    with refused(message):
        result(write(content))
    assert (
        result(write(content), **settled).partition('"results"')[2]
        == CLEAN.partition('"results"')[2]
    )


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [('amount,result\n"1,000",0\n', 1000, 1), ("amount;result\n1.500;0\n", 1.5, 1500)],
)
def test_a_mark_that_could_be_thousands(write, content, point, comma):
    with refused(r"Row 2.*ambiguous.*--decimal"):
        cf.read(write(content))
    assert [
        cf.read(write(content), decimal=mark).cells.size.item() for mark in ("point", "comma")
    ] == [point, comma]


def test_a_count_with_thousands(write):
    assert cf.fit(write('size,result\n"9,909",0\n"18,000",1\n')).trials == 27_909
    assert cf.read(write('amount,result\n1,"1,200"\n1,12.0\n'), rule="count").histogram == {
        12: 1,
        1200: 1,
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text().replace("0.5", "0,5"), "Row 2 has more cells"),
        (text().replace("007", '"007'), "Row 4 opens a quote"),
        (
            text().replace("2024-03-04", "13/03/2024").replace("2024-03-25", "03/25/2024"),
            "mixes orders",
        ),
        (text().replace("2024-03-25", "2024-02-30"), "Row 3.*not a date"),
        (text().replace("2024-03-25", "45376"), "--dates excel"),
        (gzip.compress(text().encode())[:-12], "damaged or cut-off gzip"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "not a workbook, a Parquet file, or text"),
        (b"PK\x03\x04 not really", "not a workbook that can be opened"),
        (b"PAR1 not really", "Cannot read"),
    ],
    ids=lambda value: "" if len(value) > 45 else None,
)
def test_a_broken_file_names_its_cause(write, content, message):
    with refused(message):
        result(write(content))


def test_a_character_cut_by_the_sample_does_not_change_the_encoding(write, monkeypatch):
    content = text().encode()
    monkeypatch.setattr(texts, "_HEAD_BYTES", content.rindex("É".encode()) + 1)
    assert result(write(content)) == CLEAN


def test_another_encoding_is_named(write):
    path = write("g,size,result\nЖиж,5,0\n".encode("cp1251"))
    assert cf.fit(path, by="g", encoding="cp1251")[0].group == {"g": "Жиж"}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        sheet.cell(len(rows) + 300, 9).font = Font(bold=True)
    book.save(path)
    return path


def test_a_workbook_as_saved(tmp_path):
    typed = [
        [None, site, date.fromisoformat(day), float(amount), report]
        for site, day, amount, report in ROWS[1:]
    ]
    typed[0][3], typed[1][2], typed[4][1] = "0.5", datetime(2024, 3, 25), 7
    data = [["Weekly results"], [], [None, *ROWS[0]], *typed]
    assert (
        result(workbook(tmp_path / "a.xlsx", Notes=[["amount", "of work"]], Empty=[], Data=data))
        == CLEAN
    )


def test_a_workbook_keeps_every_digit(tmp_path):
    path = workbook(
        tmp_path / "a.xlsx",
        Data=[["amount", "result"], [1.2e-10, True], [1.125, False], ["0,5", False]],
    )
    assert cf.read(path).cells.size.tolist() == [1.2e-10, 0.5, 1.125]


def test_two_likely_sheets_are_asked_about(tmp_path):
    path = workbook(tmp_path / "a.xlsx", June=ROWS, July=ROWS[:3])
    with refused(r"'June', 'July'.*--sheet"):
        cf.read(path)
    assert cf.read(path, sheet="july").pools == 2


@pytest.mark.parametrize("limit", ["WORKBOOK_BYTES", "WORKBOOK_CELLS"])
def test_a_workbook_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 20)
    with refused("past the limit"):
        cf.read(workbook(tmp_path / "a.xlsx", Data=ROWS))


@pytest.mark.parametrize("footnote", ["Exported from the laboratory,,,", ",,(mosquitoes),"])
def test_a_footnote_is_skipped_and_makes_no_group(write, footnote):
    text = "date,g,size,result\n2024-07-02,a,5,1\n2024-07-03,a,5,0\n2024-08-03,b,,\n"
    by = ["g", "date:month"]
    fits = cf.fit(write(text + footnote + "\n"), by=by)
    assert [(*fit.group.values(), fit.pools) for fit in fits] == [
        ("a", "2024-07", 2),
        ("b", "2024-08", 0),
    ]
    assert fits.skipped == (("no report", 2),)
