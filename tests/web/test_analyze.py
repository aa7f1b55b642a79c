"""From a spreadsheet to a report, in Chromium."""

import csv
from datetime import date

import openpyxl
import pytest
from playwright.sync_api import expect

from coarsefit import limits
from tests.support import EXAMPLES, shared

HOSTILE = [
    '<img src=x onerror="alert(1)">',
    "</table><script>alert(2)</script>",
    "=1+1",
    "{{ 7 * 7 }}",
]
TABLE = '[data-panel]:not([hidden]) [data-part="table"]'


@pytest.fixture
def page(visit):
    return visit("analyze")


def download(page, kind, folder):
    with page.expect_download() as event:
        page.click(f'[data-panel]:not([hidden]) [data-download="{kind}"]')
    event.value.save_as(folder / event.value.suggested_filename)
    return folder / event.value.suggested_filename


def test_a_messy_workbook_gives_the_command_lines_numbers(page, tmp_path, run, monkeypatch):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "only"])
    sheet = book.create_sheet("Pools")
    for row in (["Summer trapping"], [], ["Date", " Species", "Pool Size", "Test result"]):
        sheet.append(row)
    for i, row in enumerate(csv.DictReader((EXAMPLES / "mosquitoes.csv").read_text().splitlines())):
        word = "Confirmed" if row["result"] == "positive" else row["result"].upper()
        sheet.append(
            [
                date.fromisoformat(row["date"]),
                row["species"].upper() if i % 7 == 0 else row["species"],
                row["size"],
                word,
            ]
        )
    book.save(tmp_path / "summer 24.xlsx")

    page.set_input_files("#file", tmp_path / "summer 24.xlsx")
    expect(page.locator('[data-error="means"]')).to_contain_text("What does “Confirmed” mean?")
    page.select_option("#file-by-2", "Date:epiweek")
    page.select_option("#file-per", "1000")
    page.get_by_role("button", name="It means positive").click()
    expect(page.locator(f"{TABLE} tbody tr")).to_have_count(24)
    expect(page.locator('[data-part="account"]').first).to_contain_text("Skipped 2 rows: no report")
    expect(page.locator('[data-part="checks"]').first).to_contain_text("cannot be tested")
    expect(page.locator('[data-part="audit"]').first).to_contain_text("information kept")
    expect(page.locator('[data-part="plot"] img')).to_be_visible()

    got = download(page, "csv", tmp_path).read_text()
    clean = run(
        "fit examples/mosquitoes.csv --by species --by date:epiweek --per 1000 --format csv"
    ).out
    assert got.splitlines()[1:] == clean.splitlines()[1:]
    monkeypatch.chdir(tmp_path)
    assert (
        run(
            page.locator('[data-part="command"]').first.inner_text().removeprefix("coarsefit"),
            "--format",
            "csv",
        ).out
        == got
    )
    assert openpyxl.load_workbook(download(page, "xlsx", tmp_path)).worksheets[0].max_row == 25


def test_hostile_labels_stay_text_in_the_page_and_the_report(page, browser, tmp_path):
    with (tmp_path / "<i>.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [
                ["<b>group", "size", "result"],
                *([label, 5, result] for label in HOSTILE for result in (0, 1)),
            ]
        )
    page.set_input_files("#file", tmp_path / "<i>.csv")
    expect(page.locator(f"{TABLE} tbody tr")).to_have_count(4)
    report = browser.new_page()
    asked = []
    report.on("request", lambda request: asked.append(request.url))
    report.goto(download(page, "html", tmp_path).as_uri())
    for shown in (page, report):
        for label in HOSTILE:
            expect(shown.get_by_role("cell", name=label, exact=True).first).to_be_visible()
        assert shown.locator("body script, .grid td *, h1 *").count() == 0
    expect(report.locator("h2")).to_have_text(
        [
            "Results",
            "What the reports could not show",
            "Does the model hold?",
            "Skipped rows",
            "Methods",
        ]
    )
    assert len([url for url in asked if not url.startswith("data:")]) == 1
    report.close()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"%PDF-1.7\n" + bytes(range(256)) * 20, "not a workbook"),
        (None, "limit of 100 MB"),
    ],
    ids=["empty", "wrong", "oversized"],
)
def test_a_file_that_cannot_be_used(page, write, content, message):
    path = write(content or b"")
    if content is None:
        with path.open("wb") as file:
            file.truncate(limits.UPLOAD_BYTES + 1)
    page.set_input_files("#file", path)
    expect(page.locator('#file-form [data-error="file"]')).to_contain_text(message)


def test_an_error_stands_beside_its_field_and_keeps_the_choices(page):
    page.click('[data-example="mosquitoes.csv"]')
    page.select_option("#file-by", "site")
    page.fill("#file-sensitivity", "95")
    page.press("#file-sensitivity", "Tab")
    expect(page.locator("#file-sensitivity + .error")).to_contain_text("write 0.95")
    expect(page.locator(TABLE)).to_be_hidden()
    page.fill("#file-sensitivity", "0.95")
    page.press("#file-sensitivity", "Tab")
    expect(page.locator(f"{TABLE} tbody tr")).to_have_count(4)


def test_the_table_sorts_by_number(page):
    page.click('[data-example="tubes.csv"]')
    for _ in range(2):
        page.locator(TABLE).get_by_role("button", name="rate").click()
    expect(page.locator(f"{TABLE} td:first-child")).to_have_text(["outfall", "river", "well"])


def test_chicago_needs_only_its_week_chosen(page):
    page.set_input_files("#file", shared("data/chicago.csv"))
    page.select_option("#file-by-2", "Date:epiweek")
    expect(page.locator(f"{TABLE} tbody tr")).to_have_count(271)


def test_a_typed_series(page):
    page.click('[data-tab="series"]')
    for box, positives in zip(page.locator('#series [name="positives"]').all(), "220", strict=True):
        box.fill(positives)
    page.get_by_role("button", name="Estimate").click()
    expect(page.locator(TABLE)).to_contain_text("21.066.17 to 54.28")


def test_the_design_questions(page):
    page.click('[data-tab="design"]')
    page.fill("#design-pools", "10")
    answers = {
        "size": "10 pools of 33",
        "detect": "30 pools of 10",
        "precision": "160 pools",
        "power": "the power is",
        "evaluate": "RMSE",
    }
    for question, words in answers.items():
        page.select_option("#design-question", question)
        page.get_by_role("button", name="Answer").click()
        expect(page.locator("#design-answer .title")).to_contain_text(words)


def test_a_plate_sheet_gets_its_dilution_and_its_rule(page, write):
    text = "Dilution,Volume (mL),Count\n0.1,0.5,TNTC\n0.001,0.5,100\n"
    page.set_input_files("#file", write(text))
    expect(page.locator(TABLE)).to_contain_text("200,000")
    expect(page.locator("#file-detail")).to_have_value("250")
