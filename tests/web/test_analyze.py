"""The analysis page in a browser: guesses, messages, lost work and layout."""

import csv
import time
from datetime import date

import openpyxl
from playwright.sync_api import expect

from coarsefit import limits
from tests.support import EXAMPLES
from tests.web.accessibility import serious_violations
from tests.web.analysis import CHECKS, FLAG_OR_LIBRARY, SHEETS, Analysis

MOSQUITOES = EXAMPLES / "mosquitoes.csv"
HOSTILE = ['<img src=x onerror="alert(1)">', "</table><script>alert(2)</script>", "=1+1", "{{ 7 }}"]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_no_rate_appears_until_the_right_columns_are_confirmed(app):
    forty = "40 pools of 5 to 50 individuals, 1,200 in all; 8 positive."
    for name, sentence, marked, rate in (
        ("result_words", "5 pools of 10 to 50 individuals", ["Pool Size", "WNV Result"], "0.0142"),
        ("pool_number", forty, ["Count", "Result"], "0.007516"),
        ("tested_column", forty, ["size", "WNV"], "0.007516"),
    ):
        app.upload(SHEETS / f"{name}.csv")
        expect(app.sentence).to_contain_text(sentence)
        expect(app.page.locator("#preview th.used")).to_contain_text(marked)
        expect(app.results).to_be_hidden()
        app.confirm()
        expect(app.table).to_contain_text(rate)
    app.choose({"per-fit-size": "1000"})
    expect(app.results).to_be_hidden()


def test_a_batchs_total_is_asked_about(app):
    app.upload(SHEETS / "batch_totals.csv")
    expect(app.page.locator("#go")).to_be_hidden()
    app.answer("is for each pool")
    app.answer("Total size: Mosquitoes Tested")  # The warning's own way out.
    expect(app.sentence).to_have_text("60 pools of 35 to 40 mosquitoes, 2,300 in all; 6 positive.")


def test_the_sheet_and_the_header_row_can_be_corrected_and_the_grouping_stays(app, tmp_path):
    header = ["Date", "Species", "Pool Size", "Result"]
    june = [[date(2024, 6, 3), "a", 10, "Positive"], [date(2024, 6, 3), "b", 20, "Negative"]]
    july = [[date(2024, 7, 1), "a", 50, "Negative"]] * 3
    summary = [["Species", "Pools", "Positive pools", "Total", "Rate"], ["a", 4, 1, 160, 0.006]]
    titles = [["Made by", "the lab", "in", "July"]]
    book = {"Summary": summary, "June": [header, *june], "July": [*titles, header, *july]}
    app.upload(workbook(tmp_path / "summer.xlsx", **book))
    expect(app.prompt).to_contain_text("Which sheet holds the pools?")
    app.answer("June")
    app.choose({"by.0": "Species", "by.1": "Date:month", "sheet": "July", "header_row": "1"})
    expect(app.prompt).not_to_be_empty()
    app.choose({"header_row": "2"})
    expect(app.sentence).to_have_text("3 pools of 50 individuals, 150 in all; 0 positive.")
    app.choose({"header_row": "", "more_sheets.0": "June", "encoding": "utf-8"})
    expect(app.sentence).to_contain_text("180 in all; 1 positive. They fall into 3 groups.")


def test_a_double_click_answers_one_word(app, write):
    app.upload(write("size,result\n5,Alpha\n5,Beta\n5,negative\n"))
    expect(app.prompt).to_contain_text("What does 'Alpha' mean?")
    button = app.page.get_by_role("button", name="It means positive")
    button.click()
    expect(app.prompt).to_contain_text("What does 'Beta' mean?")
    button.dispatch_event("click", {"detail": 2})  # The second click of the pair.
    app.answer("Skip those rows")
    expect(app.sentence).to_have_text("2 pools of 5 individuals, 10 in all; 1 positive.")
    app.page.locator("#go").dispatch_event("click", {"detail": 2})
    app.page.wait_for_timeout(500)
    assert app.page.locator("#results:visible, #running:visible").count() == 0


def test_a_no_about_one_file_is_not_an_answer_about_the_next(app, write):
    for name in ("first.csv", "second.csv"):
        app.upload(write("size,result,count\n5,1,3\n5,0,9\n", name))
        app.answer("Each row is one pool")
        expect(app.sentence).to_contain_text("2 pools")


def test_a_refusal_marks_its_place_and_offers_its_way_out(app, write):
    rows = "a,10,negative\n" * 30 + "b,lost,positive\n" + "b,20,positive\nTotal,320,\n"
    app.upload(write("site,size,result\n" + rows))
    expect(app.page.locator("#preview .fault")).to_have_text(["lost"])
    expect(app.control("size")).to_have_attribute("aria-invalid", "true")
    assert not FLAG_OR_LIBRARY.search(app.words())
    assert serious_violations(app.page) == []
    app.answer("Choose another column")
    expect(app.control("size")).to_be_focused()
    app.answer("Leave out rows where it is 'lost'")
    app.choose({"sensitivity": "95"})
    expect(app.page.locator('[data-field="sensitivity"] .error')).to_contain_text("write 0.95")
    app.answer("Clear “Sensitivity”")
    expect(app.sentence).to_have_text("31 pools of 10 to 20 individuals, 320 in all; 1 positive.")
    app.choose({"where.1": "site"})
    expect(app.control("where.1.2").locator("option")).to_contain_text(["a", "b"])
    expect(app.page.locator("#go")).to_be_hidden()  # A filter that is half made is not ignored.
    app.choose({"where.1.2": "b"})
    expect(app.sentence).to_contain_text("1 pool of 20")


def test_a_typed_series_names_the_right_row_and_an_old_error_goes(app):
    app.start("series")
    cells = {"series.0": "0,1", "series.0.1": "3", "series.0.2": "2"}
    app.choose(cells | {"series.2": "0.01", "series.2.1": "3", "series.2.2": "4"})
    expect(app.prompt).to_contain_text("Row 3, “Positive tubes”")
    expect(app.page.locator('[aria-invalid="true"]')).to_have_attribute("name", "series.2.2")
    app.start("design")
    app.choose({"question": "design precision", "rate": "0.01", "size": "10", "width": "wide"})
    app.page.click("#go")
    expect(app.prompt).to_contain_text("“Width”")
    app.choose({"question": "design detect"})
    expect(app.prompt).to_be_empty()


def test_nothing_is_lost_by_a_wrong_file_a_reload_or_back(app, write, address):
    page = app.page
    app.start("series")
    app.choose({"series.0": "0.25"})
    app.start("compare")
    app.upload(MOSQUITOES)
    app.choose({"between": "site", "per-compare-size": "1000"})
    for content, message in ((b"", "empty"), (b"%PDF-1.7\n" + bytes(range(256)) * 20, "workbook")):
        app.upload(write(content))
        expect(page.locator("#file-error")).to_contain_text(message)
        expect(app.sentence).to_contain_text("249 pools")
        assert not FLAG_OR_LIBRARY.search(app.words())
    with (large := write(b"")).open("wb") as file:
        file.truncate(limits.UPLOAD_BYTES + 1)
    page.set_input_files("#file", large)
    expect(page.locator("#file-error")).to_contain_text("limit of 100 MB")
    page.reload()
    app.settle()
    page.goto(address)
    page.go_back()
    expect(page.locator("#file-again")).to_contain_text("Choose mosquitoes.csv again")
    app.upload(MOSQUITOES)
    expect(app.control("between")).to_have_value("site")
    expect(app.control("per-compare-size")).to_have_value("1000")
    app.start("series")
    expect(app.control("series.0")).to_have_value("0.25")


def test_cancelling_stops_the_work_and_leaves_no_copy(app, write, scratch, client):
    rows = (f"{i % 400},{i % 3000},{5 + i % 45},{int(i * i % 7 == 2)}\n" for i in range(60_000))
    app.upload(write("week,site,size,result\n" + "".join(rows)))
    app.choose({"by.0": "week", "cluster.0": "site"})
    app.page.click("#go")
    expect(app.page.locator("#running")).to_contain_text("Working")
    assert client.post("/api/workshop/merge", json={"markers": [2, 2, 4]}).status_code == 200
    assert list(scratch.iterdir())
    app.page.click("#cancel")
    expect(app.prompt).to_contain_text("the work has stopped")
    # The job's folder goes only once its process has ended, and the whole job takes minutes.
    deadline = time.monotonic() + 5
    while list(scratch.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not list(scratch.iterdir())
    expect(app.control("cluster.0")).to_have_value("site")


def test_a_long_table_on_a_phone(visit):
    app = Analysis(visit("analyze", viewport={"width": 360, "height": 700}))
    page = app.page
    page.click('[data-example="mosquitoes.csv"]')
    expect(app.sentence).to_be_in_viewport()
    app.choose({"by.0": "site", "by.1": "date:epiweek", "per-fit-size": "1000"})
    app.confirm()
    expect(page.locator("#results-heading")).to_be_in_viewport()
    expect(app.table.locator("tbody tr:visible")).to_have_count(25)
    page.locator("#main-result").get_by_role("button", name="25 of 48 rows").click()
    expect(app.table.locator("tbody tr:visible")).to_have_count(48)
    overflows = (
        "(node) => node.scrollWidth > node.clientWidth || node.scrollHeight > node.clientHeight"
    )
    assert not page.locator("#main-result .grid").first.evaluate(overflows)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_hostile_labels_stay_text_and_the_table_sorts(app, tmp_path):
    page = app.page
    page.unroute(CHECKS)
    with (tmp_path / "i&amp;.csv").open("w", newline="") as file:
        rows = ([label, size, result] for size, label in enumerate(HOSTILE, 8) for result in (0, 1))
        csv.writer(file).writerows([["<b>group", "size", "result"], *rows])
    app.upload(tmp_path / "i&amp;.csv")
    app.choose({"by.0": "<b>group"})
    app.confirm()
    for _ in range(2):
        app.table.get_by_role("button", name="rate").click()
    expect(app.table.locator("td:first-child")).to_have_text(HOSTILE)
    expect(page.locator("#more-results")).to_contain_text("Does the model hold?")
    assert page.locator("main script, .grid td *, th b").count() == 0
    assert serious_violations(page) == []
    name, report = app.download("html")
    assert name == "i&amp;-report.html"
    assert b"&lt;img src=x" in report
    assert b"<script" not in report


def test_removing_one_group_leaves_the_other(app, write):
    app.upload(write("Species,size,result\na,5,1\nb,5,0\n", "first.csv"))
    app.choose({"by.0": "Species"})
    app.upload(write("Virus,size,result\nWNV,5,1\nSLE,5,0\n", "second.csv"))
    for ending in ("They fall into 2 groups.", "1 positive."):
        app.page.get_by_role("button", name="Remove Group by 1").click()
        app.settle()
        assert app.sentence.inner_text().endswith(ending)


def test_a_long_interval_is_whole_on_a_phone(visit, write):
    app = Analysis(visit("analyze", viewport={"width": 360, "height": 700}))
    app.upload(write("Amount,Wells,Positive wells\n1e-9,8,7\n1e-10,8,2\n"))
    app.choose({"titer": True})
    app.confirm()
    clipped = "(cells) => cells.filter((cell) => cell.scrollWidth > cell.clientWidth).length"
    assert app.table.locator("td").evaluate_all(clipped) == 0
