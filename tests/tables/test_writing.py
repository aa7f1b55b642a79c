import csv
import io
import json
from pathlib import Path

import openpyxl
import polars as pl
import pytest

import coarsefit as cf
from tests.support import EXAMPLES

LABELS = ["=1+1", "<b>", "[red]", "$x$", "@cmd", "-2+3", "-5", "http://a.b", "\x1b[2J"]
HOSTILE = pl.DataFrame({"=rate": LABELS, "rate": "x", "amount": 1e6, "result": [1] + [0] * 8})
FITS = cf.fit(HOSTILE, by=["=rate", "rate"])


def test_csv_cells_cannot_run():
    header, *rows = csv.reader(io.StringIO(FITS.to_bytes(".csv").decode()))
    assert header[:3] == ["'=rate", "group_rate", "pools"]
    assert {row[0] for row in rows} == {
        "'" + label if label[0] in "=@" or label == "-2+3" else label for label in LABELS
    }
    assert [row[header.index("rate")] for row in rows if row[0] == "'=1+1"] == ["Infinity"]


def test_a_workbook_holds_text_numbers_and_its_own_record():
    book = openpyxl.load_workbook(io.BytesIO(FITS.to_bytes(".xlsx")))
    assert not any(
        cell.data_type == "f" or cell.hyperlink for sheet in book for row in sheet for cell in row
    )
    header, *rows = book.worksheets[0].values
    assert {row[0] for row in rows} > set(LABELS[:-1])
    assert {row[header.index("high")] for row in rows} == {
        "Infinity",
        float(f"{FITS[0].high:.16g}"),
    }

    about = dict(
        openpyxl.load_workbook(
            io.BytesIO(cf.fit(EXAMPLES / "mosquitoes.csv", by="site").to_bytes(".xlsx"))
        )
        .worksheets[1]
        .values
    )
    assert (about["coarsefit version"], about["--by"], about["skipped: no report"]) == (
        cf.__version__,
        "site",
        2,
    )
    assert about["input"].endswith("mosquitoes.csv")


def test_terminals_and_notebooks_show_labels_as_text():
    assert all(label in str(FITS) for label in LABELS[:-1])
    assert "\x1b" not in str(FITS)
    assert "&lt;b&gt;" in FITS._repr_html_()
    assert "<b>" not in FITS.to_bytes(".html").decode()


def test_every_format_keeps_full_precision():
    fits = cf.fit(EXAMPLES / "mosquitoes.csv", by="site", per=1000)
    rates = [fit.rate for fit in fits]
    assert pl.read_csv(fits.to_bytes(".csv"))["rate"].to_list() == rates
    assert pl.read_parquet(fits.to_bytes(".parquet"))["rate"].to_list() == rates
    assert [row["rate"] for row in json.loads(fits.to_json())["results"]] == rates


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch, fault):
    def fail(*_):
        raise fault

    (tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises((KeyboardInterrupt, cf.InputError)):
        FITS.save(tmp_path / "out.csv")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.csv": "old"}


def test_the_input_is_never_overwritten(run, write):
    path = write("size,result\n5,1\n")
    link = Path(path.with_name("link.csv"))
    link.symlink_to(path)
    assert "never overwritten" in run("fit", path, "--output", link).err
    with pytest.raises(cf.InputError, match="never overwritten"):
        cf.fit(path).save(path)
    assert path.read_text() == "size,result\n5,1\n"
