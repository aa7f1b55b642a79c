import io
import json
import math
import os
import pickle
import shutil
import threading
from pathlib import Path

import openpyxl
import pytest

import coarsefit as cf
from coarsefit.jobs.recipes import read_recipe, recipe_text, run_recipe
from tests.cli.test_commands import COMMANDS
from tests.support import EXAMPLES, close

HERE = Path(__file__).parent
STORED = HERE / "format_1.toml"
HEAD = f"format = 1\n[tables.pools]\nfiles = ['{EXAMPLES / 'mosquitoes.csv'}']\n"
FIT = "[[sections]]\ntitle = 'Rates'\ncommand = 'fit'\ndata = 'pools'\n"


def rate(negative_share):
    return 1 - negative_share ** (1 / 10)


def test_format_1_always_runs():
    document = cf.run(STORED)
    assert document.title == "A stored recipe"
    assert [fit.rate for fit in document["Rates"]] == close([1e3 * rate(3 / 4), 1e3 * rate(1 / 3)])
    assert document["Index"].vector_index == close(70 / 4 * rate(4 / 7))
    assert document["Typed"].rate == close(625)
    assert document[4][0].pools == math.ceil(math.log(0.05) / math.log(0.99**10))
    assert pickle.loads(pickle.dumps(document)).to_json() == document.to_json()


def test_one_run_writes_every_format(run, tmp_path):
    outputs = [word for end in ("html", "xlsx") for word in ("--output", tmp_path / f"b.{end}")]
    found = run("run --format json", STORED, *outputs).json
    assert list(found) == ["title", "sections"]
    foreword, rates, *_ = found["sections"]
    assert (foreword["command"], foreword["text"][:3]) == (None, "Two")
    own = json.loads(cf.run(STORED)["Rates"].to_json())
    assert rates == {"title": "Rates", "command": "fit"} | own
    book = openpyxl.load_workbook(tmp_path / "b.xlsx")
    assert book.sheetnames == ["Rates", "Index", "Typed", "Section 5", "About"]
    page = (tmp_path / "b.html").read_text(encoding="utf-8")
    assert "<p>Two lines.</p><p>A second paragraph.</p>" in page
    assert "pools_1.csv and pools_2.csv" in page
    assert "zone is not test" in page


def test_titles_stay_text_and_make_valid_sheet_names(write):
    titles = ["<b>=1</b>", "a/b:c" * 9, "A/B:C" * 9, "About", "'"]
    sections = "".join(FIT.replace("'Rates'", json.dumps(title)) for title in titles)
    document = cf.run(write(HEAD + sections, "r.toml"))
    book = openpyxl.load_workbook(io.BytesIO(document.to_bytes(".xlsx")))
    assert len({name.lower() for name in book.sheetnames}) == 6
    assert "&lt;b&gt;=1" in document.to_bytes(".html").decode()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title = 'x'", "must begin with the line: format = 1"),
        ("format = 2", "has format 2, and this coarsefit reads format 1"),
        ("format = 1\nfiles = [", "not valid TOML"),
        ('format = 1\ntitle = "C:\\Users"', "write / for \\"),
        ("format = 1", "[[sections]]"),
        (
            HEAD + "shet = 'x'\n" + FIT,
            "Table 'pools': There is no key 'shet'. Did you mean 'sheet'",
        ),
        (HEAD + "join = 'pools'\non = 'site'\n" + FIT, "joined to itself"),
        (HEAD + "where = 'cite=a'\n" + FIT, "key 'where' in the table 'pools'"),
        (HEAD + "[defaults]\nsise = 3\n" + FIT, "[defaults]: There is no key 'sise'"),
        (HEAD + "[defaults]\nsize = 'n'\n" + FIT, "('Rates'), key 'size' in [defaults]"),
        (HEAD + FIT + FIT + "by = 'sight'", "Section 2 ('Rates'), key 'by': "),
        (HEAD + FIT + "between = 'site'", "Section 1 ('Rates'): There is no key 'between'"),
        (HEAD + FIT + "output = 'x.csv'", "A recipe names no output"),
        (HEAD + FIT + "level = [0.9, 0.8]", "key 'level'"),
        (HEAD + FIT + "by = true", "key 'by'"),
        (HEAD + FIT + "plot = 'x.png'", "key 'plot': Write true or false"),
        (HEAD + FIT + "positives = 3", "'pools'"),
        (HEAD + FIT.replace("'pools'", "'pool'"), "key 'data': There is no table 'pool'"),
        (HEAD + FIT.replace("'pools'", "'none/*.csv'"), "key 'data': No file matches"),
        (HEAD + FIT.replace("'fit'", "'serve'"), "key 'command': There is no command 'serve'"),
        (HEAD + FIT.replace("'fit'", "'compare'"), "key 'between'"),
        (HEAD + FIT.replace("'fit'", "'regress'") + "formula = 'len(site)'", "key 'formula'"),
    ],
)
def test_a_mistake_names_its_place_and_writes_nothing(run, write, text, message):
    old = write("old", "out.html")
    ran = run("run", write(text, "r.toml"), "--output", old)
    assert (ran.status, ran.out, len(ran.err.splitlines())) == (2, "", 1)
    assert message in ran.err
    assert " --" not in ran.err
    assert {path.name for path in old.parent.iterdir()} == {"r.toml", "out.html"}
    assert old.read_text() == "old"


def test_an_input_is_never_overwritten(run, write, tmp_path):
    cf.fit(EXAMPLES / "mosquitoes.csv", by="site").save(tmp_path / "a.xlsx")
    recipe = write(
        "format = 1\n[[sections]]\ncommand = 'fit'\ndata = '*.xlsx'\nsheet = 'Results'\n"
        "size = 5\npositives = 'positives'\npools = 'pools'",
        "r.toml",
    )
    assert "never overwritten" in run("run", recipe, "--output", tmp_path / "a.xlsx").err
    with pytest.raises(cf.InputError, match="never overwritten"):
        cf.run(recipe).save(tmp_path / "a.xlsx")


def test_paths_are_relative_to_the_recipe_whatever_its_folder_is_called(tmp_path):
    folder = shutil.copytree(HERE, tmp_path / "week [30] #1")
    assert cf.run(folder / STORED.name).to_json() == cf.run(STORED).to_json()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="Needs a named pipe.")
def test_a_table_is_read_once(write, tmp_path):
    """A pipe gives its rows only once."""
    os.mkfifo(tmp_path / "pipe.csv")
    rows = "g,n,result\na,10,1\na,10,0\nb,10,0\nb,10,0\nTotal,40,1\n"
    threading.Thread(target=(tmp_path / "pipe.csv").write_text, args=[rows], daemon=True).start()
    table = "format = 1\n[tables.pools]\nfiles = 'pipe.csv'\nrename = 'n=size'\ntotals = 'skip'\n"
    found = []
    recipe = write(table + FIT + FIT + "by = 'g'", "r.toml")
    reader = threading.Thread(target=lambda: found.extend(cf.run(recipe)), daemon=True)
    reader.start()
    reader.join(20)
    whole, parts = found
    assert [whole.rate, parts[0].rate] == close([rate(3 / 4), rate(1 / 2)])
    assert whole.skipped == parts.skipped == (("totals row", 1),)
    assert not parts.table.origin.remarks


@pytest.mark.parametrize(
    "line",
    [
        *COMMANDS,
        "fit --amount 1,0.1,0.01 --positives 3,1,0 --pools 3 --title 'A \"title\"'",
        "fit examples/mosquitoes.csv --rename site=place --where place=Meadow",
        "audit --size 5 --tally positive=6,negative=2 --rule examples/dilution.toml",
    ],
)
def test_any_command_saves_a_recipe_that_gives_its_results(run, tmp_path, line):
    direct = run(line, "--format", "json", "--save-recipe", tmp_path / "r.toml").json
    (section,) = run("run --format json", tmp_path / "r.toml").json["sections"]
    assert {key: section[key] for key in direct} == direct


def test_sources_within_options_become_tables(tmp_path):
    pools = cf.source(
        HERE / "pools_*.csv",
        join=cf.source(HERE / "sites.csv", where="zone!=test"),
        on="trap",
        unmatched="skip",
    )
    fits = cf.fit(pools, size="n", report="wnv", by="zone", rule=cf.Alarm(sensitivity=0.9))
    fits.save(tmp_path / "r.toml")
    assert (
        json.loads(cf.run(tmp_path / "r.toml")[0].to_json())["results"]
        == json.loads(fits.to_json())["results"]
    )
    with pytest.raises(cf.InputError, match="cannot hold"):
        cf.fit(cf.Reports({"positive": 1, "negative": 3}, size=2)).save(tmp_path / "r.toml")


def test_a_resolver_decides_what_each_path_stands_for():
    upload = io.BytesIO(b"size,result\n10,1\n10,0\n")
    text = recipe_text("fit", ["up.csv"], {"per": "1000", "by": []})
    document = run_recipe(read_recipe(text, {"up.csv": [upload]}.get))
    assert document[0].rate == close(1000 * rate(1 / 2))
    for named in ("data = 'a.csv'", "rule = 'a.toml'", "join = 'a.csv'"):
        with pytest.raises(cf.InputError, match="No file matches 'a\\."):
            read_recipe(f"format = 1\n[[sections]]\ncommand = 'fit'\n{named}", lambda _: [])
