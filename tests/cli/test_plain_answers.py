"""Comparisons and remarks, in a reader's words."""

import polars as pl
import pytest

import coarsefit as cf
from tests.support import EXAMPLES

POOLS = EXAMPLES / "mosquitoes.csv"


def test_a_comparison_gives_its_answer_in_the_unit():
    # With one amount, a concentration is -log(share negative): log(4) and log(2).
    tubes = pl.DataFrame({"virus": ["a", "b"], "hits": [50, 75], "tubes": 100, "mL": 1})
    found = cf.compare(
        tubes, between="virus", positives="hits", pools="tubes", amount="mL", unit="mL"
    )
    view = found.as_table().shown()
    assert view.title == "Concentrations per mL compared between virus"
    assert "is 1.39 per mL for b and 0.693 per mL for a, a ratio of 2.00 (95%" in view.answer
    names = [column.name for column in view.blocks[1].columns]
    assert len(set(names)) == len(names)


def test_a_regression_leads_with_its_answer():
    view = cf.regress(POOLS, formula="site").as_table().shown()
    assert view.answer.startswith("There is evidence that the rate varies with site")
    names = [column.name for column in view.blocks[0].columns]
    assert len(set(names)) == len(names)


def test_the_plot_of_every_pair_names_each():
    found = cf.compare(POOLS, between="site", pairs="all")
    drawn = [label.get_text() for label in found.as_table().draw().axes[0].get_yticklabels()]
    assert drawn == [f"{pair.label} minus {pair.baseline}" for pair in found.pairs]


@pytest.mark.parametrize("means", ["Lost=skip", {"Lost": "skip"}, ["Lost=skip", "x=positive"]])
def test_skipped_rows_are_described_by_their_word(means):
    pools = pl.DataFrame({"size": 10, "result": ["Lost", "negative", "positive"]})
    found = cf.fit(pools, means=means)
    assert "Skipped 1 row: marked 'Lost'." in str(found)
    assert "skipped by --means" in found.to_json()


def test_the_tool_that_is_imitated_is_named():
    pools = pl.DataFrame({"size": [10, 20], "result": 0})
    assert "As in the CDC's Excel add-in, the limits" in str(cf.fit(pools, like="cdc-excel"))
