"""Each job, from an upload to a download that equals the command line's; and recipes."""

import io
import shutil

import openpyxl
import pytest
from playwright.sync_api import expect

from coarsefit.web.analyze.fields.base import TYPED
from tests.support import EXAMPLES
from tests.web.accessibility import serious_violations
from tests.web.analysis import FLAG_OR_LIBRARY

POOLS = "mosquitoes.csv --size size --report result"
FILES = {
    "june.csv": "id,size\n1,10\n2,20\n",
    "july.csv": "id,size\n3,30\n4,50\n",
    "lab.csv": "tube,result\n1,positive\n2,negative\n3,negative\n4,positive\n",
    "wide.csv": "mouse,neat,tenth\nm1,TNTC,22\nm2,40,3\n",
    "tray.csv": "sample,large,small\ntap,10,1\nstream,45,12\n",
    "ct.csv": "size,Ct\n50,31\n50,Undetermined\n25,39\n",
    "droplets_qx.csv": "Well,Sample,Target,Positives,AcceptedDroplets\nA01,pond,x,1000,15000\n",
}
# The task, its files, what is chosen, and the same as a command.
JOBS = {
    "clusters": (
        "fit", ["mosquitoes.csv"], {"cluster.0": "site", "per-fit-size": "1000"},
        f"fit {POOLS} --cluster site --per 1000",
    ),
    "two files and a second table": (
        "fit", ["june.csv", "july.csv"],
        {"join": "file", "join.1": "lab.csv", "on.0": "id", "on.0.1": "tube", "report": "result"},
        "fit june.csv july.csv --join lab.csv --on id=tube",
    ),
    "tubes": (
        "fit", ["tubes.csv"], {},
        "fit tubes.csv --positives positive --pools tubes --amount amount --by sample",
    ),
    "a column for each dilution": (
        "fit", ["wide.csv"],
        {"shape": "wide_pool", "measure": "amount", "series.0": "neat", "series.0.1": "0.1",
         "series.1": "tenth", "series.1.1": "0.01", "rule": "count:", "rule.1": "100",
         "by.0": "mouse"},
        "fit wide.csv --report neat,tenth --amount 0.1,0.01 --rule count:100 --by mouse",
    ),
    "a tray": (
        "fit", ["tray.csv"], {"tray": "quanti-tray-2000"}, "fit tray.csv --tray quanti-tray-2000"
    ),
    "a cut-off": (
        "fit", ["ct.csv"], {"positive_if.1": "37"}, "fit ct.csv --report Ct --positive-if '<=37'"
    ),
    "an export": (
        "fit", ["droplets_qx.csv"], {"amount": TYPED, "amount.1": "0.00085"},
        "fit droplets_qx.csv --amount 0.00085",
    ),
    "a typed series": (
        "series", [],
        {"series.0": "0.1", "series.0.1": "3", "series.0.2": "2",
         "series.1": "0.01", "series.1.1": "3", "series.1.2": "1"},
        "fit --amount 0.1,0.01 --pools 3 --positives 2,1",
    ),
    "compare": (
        "compare", ["mosquitoes.csv"], {"between": "species", "baseline": "Culex tarsalis"},
        f"compare {POOLS} --between species --baseline 'Culex tarsalis'",
    ),
    "vector index": (
        "vector_index", ["mosquitoes.csv"],
        {"by.0": "site", "catches": "file", "catches.1": "catches.csv", "total_nights": "nights",
         "overall": True},
        f"vector-index {POOLS} --species species --by site --catches catches.csv "
        "--total-nights nights --overall",
    ),
    "regression": (
        "regress", ["mosquitoes.csv"],
        {"formula.0": "species", "formula.1": TYPED, "formula.1.1": "C(site)"},
        f"regress {POOLS} --formula '~ species + C(site)'",
    ),
    "posterior": (
        "more", ["mosquitoes.csv"], {"question": "posterior", "prior": "uniform"},
        f"posterior {POOLS} --prior uniform",
    ),
    "pass mark": (
        "design", [],
        {"question": "design power", "rate": "0.001", "size": "100", "threshold": "1%"},
        "design power --rate 0.001 --size 100 --threshold 1%",
    ),
}  # fmt: skip


@pytest.fixture
def folder(tmp_path, monkeypatch, run):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    for name, content in FILES.items():
        (tmp_path / name).write_text(content)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(("task", "files", "choices", "line"), JOBS.values(), ids=JOBS)
def test_a_download_equals_the_command_lines(app, folder, run, task, files, choices, line):
    app.start(task)
    if files:
        app.upload(*(folder / name for name in files))
    app.choose({n: folder / v if str(v).endswith(".csv") else v for n, v in choices.items()})
    app.confirm()
    assert not FLAG_OR_LIBRARY.search(app.words())
    expected = run(f"{line} --format csv").out
    assert len(expected.splitlines()) > 1
    assert app.download("csv")[1].decode("utf-8-sig").splitlines() == expected.splitlines()
    shown = app.page.locator("#command").inner_text()
    assert run(f"{shown.removeprefix('coarsefit')} --format csv").out == expected


def cells(content):
    book = openpyxl.load_workbook(io.BytesIO(content))
    return [list(sheet.values) for sheet in book.worksheets]


def test_last_weeks_recipe_runs_on_this_weeks_file(app, folder, run):
    lines = (folder / "mosquitoes.csv").read_text().splitlines(keepends=True)
    (folder / "week 29.csv").write_text("".join(lines[:100]))
    (folder / "week 30.csv").write_text("".join([lines[0], *lines[100:]]))
    app.upload(folder / "week 29.csv")
    choices = {"by.0": "species", "per-fit-size": "1000", "where.0": "site", "where.0.1": "!="}
    app.choose(choices | {"where.0.2": "Harbour"})
    app.confirm()
    name, recipe = app.download("toml")
    (folder / name).write_bytes(recipe)
    asked = "--by species --per 1000 --where site!=Harbour --format json"
    (section,) = run("run", name, "--format", "json").json["sections"]
    assert section["results"] == run(f"fit 'week 29.csv' {asked}").json["results"]

    app.upload(folder / name, folder / "week 30.csv")
    expect(app.page.locator("#understood")).to_contain_text("'week 30.csv' will be read as")
    expect(app.results).to_be_hidden()
    app.confirm()
    assert serious_violations(app.page) == []
    assert b"Culex tarsalis" in app.download("html")[1]
    (folder / name).write_bytes(recipe.replace(b"week 29", b"week 30"))
    run("run", name, "--output", "bulletin.xlsx")
    assert cells(app.download("xlsx")[1]) == cells((folder / "bulletin.xlsx").read_bytes())

    app.answer("Change its choices in the form")
    expect(app.control("where.0.2")).to_have_value("Harbour")
    app.confirm()
    assert app.download("toml")[1] == (folder / name).read_bytes()
