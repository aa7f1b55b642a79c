"""Saving a recipe loses nothing, and advice about a recipe can be followed in one."""

import re
import shutil

import openpyxl
import pytest

import coarsefit as cf
from coarsefit import cli
from tests.support import EXAMPLES

POOLS = EXAMPLES / "mosquitoes.csv"


def save(path, *options):
    return cli.run(["fit", str(POOLS), *options, "--save-recipe", str(path)])


def test_a_saved_command_gives_way_to_another(tmp_path):
    path = tmp_path / "r.toml"
    assert save(path, "--title", "Été", "--where", "site=Meadow", "--level", "0.9") == 0
    assert save(path, "--by", "site") == 0
    assert 'by = ["site"]' in path.read_text()


@pytest.mark.parametrize(
    "more",
    [
        "# Agreed in May.\n",
        'text = "Read me"\n',
        "plot = false\n",
        '\n[[sections]]\ncommand = "check"\n',
        "\n[defaults]\nper = 1000\n",
        "unfinished = ",
    ],
)
def test_a_recipe_that_holds_more_is_kept(tmp_path, capsys, more):
    path = tmp_path / "r.toml"
    save(path)
    text = path.read_text() + more
    path.write_text(text)
    assert save(path, "--output", str(tmp_path / "out.csv")) != 0
    assert "would be lost" in capsys.readouterr().err
    with pytest.raises(cf.InputError, match="would be lost"):
        cf.fit(POOLS).save(path)
    assert path.read_text() == text
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(
    ("line", "mended"),
    [
        ('by = "site, species"', 'by = ["site", "species"]'),
        ('where = ["site=Meadow,Harbour"]', 'where = ["site=Meadow", "site=Harbour"]'),
    ],
)
def test_a_recipe_is_shown_the_list_to_write(tmp_path, line, mended):
    shutil.copy(POOLS, tmp_path)
    path = tmp_path / "r.toml"
    start = 'format = 1\n[[sections]]\ncommand = "fit"\ndata = "mosquitoes.csv"\n'
    path.write_text(start + line)
    with pytest.raises(cf.InputError, match=re.escape(mended)):
        cf.run(path)
    path.write_text(start + mended)
    assert len(cf.run(path)[0].as_table())


def test_a_remark_never_asks_for_a_key_twice(tmp_path):
    shutil.copy(POOLS, tmp_path)
    path = tmp_path / "r.toml"
    path.write_text(
        'format = 1\n[[sections]]\ncommand = "fit"\ndata = "mosquitoes.csv"\n'
        'where = ["site=Riverside", "site=Meadow,Harbour"]'
    )
    assert "give 'where' a list" in " ".join(cf.run(path).account())


def test_a_workbook_has_whole_words_for_names(tmp_path):
    cf.run(EXAMPLES / "bulletin" / "bulletin.toml").save(tmp_path / "b.xlsx")
    book = openpyxl.load_workbook(tmp_path / "b.xlsx")
    assert book.sheetnames[-2:] == ["Against earlier (seasons)", "Week by week (details)"]
    assert book["This week"]["A1"].value == "epiweek"
