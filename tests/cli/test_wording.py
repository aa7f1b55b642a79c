"""What a reader is told, and how it reaches a terminal, a shell or a spreadsheet."""

import datetime
import io
import os
import subprocess
import sys

import openpyxl
import polars as pl
import pytest

import coarsefit as cf
from coarsefit import shell
from coarsefit.views import numbers
from tests.support import EXAMPLES

COARSEFIT = [sys.executable, "-m", "coarsefit"]
POOLS = EXAMPLES / "mosquitoes.csv"


def test_a_result_leads_with_its_title_what_it_includes_and_the_answer():
    where = ["site=Meadow", "site=Harbour", "date>=2024-08-01"]
    fit = cf.fit(POOLS, where=where, per=1000, trial_name="mosquitoes", title="August")
    title, included, _, answer, *_ = str(fit).splitlines()
    assert title == "August"
    assert included == (
        "The data are from mosquitoes.csv. Only rows where site is Meadow or Harbour, and date is "
        "2024-08-01 or later are included."
    )
    assert answer.startswith(f"The rate is {fit.rate:.2f} per 1,000 mosquitoes (95% interval")
    assert answer.endswith(f"{fit.positives} of {fit.pools} pools were positive.")
    page = fit.to_bytes(".html").decode()
    order = [page.index(text) for text in ("<h1>August", included, answer, "model hold", "Methods")]
    assert order == sorted(order)


@pytest.mark.parametrize("job", [cf.fit, cf.audit, cf.check, cf.curve])
def test_no_reader_meets_a_rules_own_name(job):
    text = str(job(POOLS, by="site"))
    assert "positive or negative" in text
    assert "alarm" not in text


def test_a_status_says_what_happened_and_what_to_do():
    fit = cf.fit(amount=1, positives=5, pools=5, pool_name="tubes", unit="mL")
    said = f"Every tube was positive, so the concentration is at least {fit.low:.3f} per mL; dilute"
    assert said in str(fit)
    assert fit.status == "at-limit"
    false_alarms = cf.fit(size=5, positives=1, pools=50, specificity=0.9)
    assert false_alarms.status == "at-zero"
    assert "No pool was positive" not in str(false_alarms)


def test_a_glance_at_many_rows_still_answers_for_all():
    many = cf.fit(POOLS, by=["site", "species", "date"])
    assert len(many) > 60
    assert repr(many).splitlines()[:4] == str(many).splitlines()[:4]


def test_a_report_sums_up_the_audit_and_the_checks_of_many_groups():
    page = cf.fit(POOLS, by=["site", "species", "date"]).to_bytes(".html").decode()
    front, _, table = page.partition("The full table</h2>")
    assert front.count("<tr") < 20 < table.count("<tr")


def test_files_say_their_scale_and_excel_holds_numbers_and_dates():
    pools = pl.DataFrame(
        {"week": ["9", "10"], "id": ["007", "8"], "day": "2024-03-04", "amount": 1, "result": 0}
    )
    fits = cf.fit(pools, by=["day", "id", "week"], overall=True, per=100, unit="mL")
    assert pl.read_csv(fits.to_bytes(".csv")).select("per", "unit").row(0) == (100, "mL")
    _, first, second, *_ = openpyxl.load_workbook(io.BytesIO(fits.to_bytes(".xlsx"))).active.values
    assert first[:3] == (datetime.datetime(2024, 3, 4), "007", 9)
    assert (second[2], second[-2:]) == ("all", (100, "mL"))


def test_a_huge_ratio_has_three_digits():
    assert numbers.figure(1.179673233258548992e18, 3) == "1.18e+18"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="Needs a device that is always full.")
@pytest.mark.parametrize("words", [["fit", POOLS], ["--help"]])
def test_a_full_disk_gets_one_message(words):
    with open("/dev/full", "w") as full:
        ran = subprocess.run([*COARSEFIT, *words], stdout=full, stderr=-1, text=True, check=False)
    assert (ran.returncode, ran.stderr) == (
        2,
        "Error: Cannot write the output: No space left on device.\n",
    )


def test_a_legacy_console_shows_what_it_can(write):
    path = write("g,size,result\nZo\u00eb \u6771,5,0\n")
    ours, theirs = pytest.importorskip("pty").openpty()
    legacy = os.environ | {"PYTHONIOENCODING": "cp437:strict"}
    subprocess.run([*COARSEFIT, "fit", path, "--by", "g"], stdout=theirs, env=legacy, check=True)
    os.write(theirs, b"end")  # So that there is something to read.
    assert "Zo\u00eb \\u6771" in os.read(ours, 65536).decode("cp437")


@pytest.mark.parametrize(
    ("word", "in_cmd", "in_powershell"),
    [
        ("C:\\data\\a.csv", "C:\\data\\a.csv", "C:\\data\\a.csv"),
        ("Test Result", '"Test Result"', '"Test Result"'),
        ("date>=2024", '"date>=2024"', '"date>=2024"'),
        ("1,2", '"1,2"', '"1,2"'),
        ("it's $5", '"it\'s $5"', "'it''s $5'"),
        ('5" & up', '"5"" & up"', "'5\" & up'"),
    ],
)
def test_words_are_quoted_for_windows_shells(monkeypatch, word, in_cmd, in_powershell):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.delenv("MSYSTEM", raising=False)
    monkeypatch.delenv("PROMPT", raising=False)
    assert shell.quote(word) == in_powershell
    monkeypatch.setenv("PROMPT", "$P$G")
    assert shell.quote(word) == in_cmd


def test_a_known_assay_keeps_its_unit(run):
    tray = "fit --tray quanti-tray-2000 --positives 10,1"
    refused = run(tray, "--unit", "mL")
    assert refused.status == 2
    assert "per 100 mL" in refused.err
    assert run(tray, "--unit", "100 ml").status == 0
    assert "per uL" in run("fit examples/qx_manager.csv --unit uL").out


def test_the_row_for_all_is_not_counted_among_the_groups_below_a_threshold():
    text = str(cf.fit(POOLS, by="species", overall=True, threshold=0.01))
    assert "below 0.01 in 1 of 2 groups" in text
    assert "For the whole, they show it." in text
