"""What the page carries over, confirms and offers, without a browser."""

import pytest

from coarsefit.web.analyze.fields.base import TYPED
from coarsefit.web.analyze.form import Form
from coarsefit.web.analyze.review import review
from coarsefit.web.analyze.running import run
from coarsefit.web.analyze.submission import SentFile, Submission

POOLS = """Site,Date,Spp,# Mosquitoes,Result,Nights
Park,2024-07-15,pipiens,50,NEG,2
Park,2024-07-15,tarsalis,30,POS,2
Park,2024-07-22,pipiens,20,NEG,1
Lake,2024-07-15,pipiens,10,NEG,3
"""
CATCHES = """Site,Species,caught,Nights
Park,Cx pipiens,700,3
Park,tarsalis,300,3
Lake,Cx pipiens,234,4
"""
COLLECTIONS = {"nights": "Nights", "trap.0": "Site", "trap.1": "Date"}


def sent(task, text, values):
    files = {"file": text, "catches.1": CATCHES}
    return Submission(task, values, {n: [SentFile("a.csv", t.encode())] for n, t in files.items()})


def answers(reply):
    return {each.label: each for each in reply["prompt"].answers}


@pytest.mark.parametrize(
    ("task", "values", "per"),
    [
        ("fit", {}, "1000"),
        ("fit", {"shape": "batch", "measure": "total_size"}, "1000"),
        ("fit", {"shape": "batch", "measure": "amount"}, None),
        ("fit", {"shape": "tray"}, None),
        ("fit", {"shape": "export"}, None),
        ("vector_index", {}, None),
        ("regress", {}, None),
    ],
)
def test_a_scale_stays_with_its_job_and_kind_of_pool(task, values, per):
    (entry,) = Form(Submission("fit", {}, {})).fields["per"].shown()
    form = Form(Submission(task, {entry.name: "1000", **values}, {}))
    assert form.options(["per"]).get("per") == per


def test_a_scale_that_is_set_is_never_folded_away():
    (entry,) = Form(Submission("vector_index", {}, {})).fields["per"].shown()
    assert "per" in Form(Submission("vector_index", {entry.name: "100"}, {})).first


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (COLLECTIONS, "110 were caught in 3 collections over 6 trap-nights, if the pools"),
        ({**COLLECTIONS, "by.0": "Spp"}, "110 were caught in 3 collections over 6 trap-nights"),
        ({"total_nights": TYPED, "total_nights.1": "9"}, "110 were caught over 9 trap-nights"),
    ],
)
def test_the_vector_index_confirms_its_catch_and_effort(values, words):
    assert words in review(sent("vector_index", POOLS, values))["understood"]


@pytest.mark.parametrize(("heading", "offered"), [("DATE", ["Site", "DATE"]), ("When", ["Site"])])
def test_a_button_names_only_a_column_that_the_table_has(heading, offered):
    values = {"nights": "Nights", "species": "Spp", "size": "# Mosquitoes", "report": "Result"}
    asked = sent("vector_index", POOLS.replace("Date", heading), values)
    for reply in (review(asked), run("results", asked)):
        buttons = answers(reply)
        assert [b.values["trap.0"] for b in buttons.values() if "trap.0" in b.values] == offered


def test_with_no_likely_column_a_button_leads_to_the_field():
    values = {"nights": "Nights", "species": "Spp", "size": "# Mosquitoes", "report": "Result"}
    asked = sent("vector_index", POOLS.replace("Site,Date", "Where,When"), values)
    for reply in (review(asked), run("results", asked)):
        buttons = answers(reply)
        assert not any("trap.0" in b.values for b in buttons.values())
        assert buttons["Go to “Collection”"].focus == "trap"


@pytest.mark.parametrize("species", ["Spp", "Species"])
def test_tables_that_name_things_differently_are_brought_together(species):
    values = {"species": species, "catches": "file", "nights": "Nights", "trap.0": "Site"}
    button = answers(review(sent("vector_index", POOLS, values)))["Rename a column"]
    assert button.focus == "rename"
    assert species in button.values.values()
    values |= {"rename.0": "Spp", "rename.0.1": "Species"}
    if species == "Spp":
        reply = review(sent("vector_index", POOLS, values))
        values |= answers(reply)["Use its new name, 'Species'"].values
    assert "Go to “Replace a value”" in answers(review(sent("vector_index", POOLS, values)))
    values |= {"recode.0": "Species", "recode.0.1": "pipiens", "recode.0.2": "Cx pipiens"}
    sentence = review(sent("vector_index", POOLS, values))["understood"]
    assert sentence.endswith("1,234 were caught in 2 collections over 7 trap-nights.")


TITRATION = "Virus,Dilution,Wells inoculated,Wells with CPE\nWT,-3,8,8\nWT,-5,8,5\nWT,-7,8,0\n"
VOLUME = {"measure": "amount", "amount": TYPED, "amount.1": "0.05"}


def test_a_titration_is_confirmed_in_wells_dilutions_and_volume():
    assert review(sent("fit", TITRATION, {}))["prompt"].text == "How much is in each pool?"
    assert review(sent("fit", TITRATION, {**VOLUME, "unit": "mL"}))["understood"] == (
        "24 wells at 3 dilutions from 1:1,000 to 1:10,000,000, with 0.05 mL in each; 13 positive."
    )


@pytest.mark.parametrize("heading", ["Wells without CPE", "No CPE", "Cloudy"])
def test_counts_under_other_headings_are_offered_and_never_taken(heading):
    text = TITRATION.replace("Wells with CPE", heading)
    batch = answers(review(sent("fit", text, {})))[
        "Each row counts several pools: positive and tested"
    ]
    reply = review(sent("fit", text, batch.values))
    assert answers(reply)[heading].values == {"positives": heading}


@pytest.mark.parametrize(
    ("heading", "noun"), [("# Mosquitoes", "mosquitoes"), ("Size", "individuals")]
)
def test_the_results_use_the_confirmations_noun(heading, noun):
    asked = sent("fit", f"{heading},Result\n5,POS\n9,NEG\n", {})
    reply = review(asked)
    (section,) = run("results", asked.filled(reply["suggested"]))["sections"]
    assert noun in reply["understood"]
    assert noun in section["html"]
    assert "trials" not in section["html"]


def test_a_recipe_confirms_its_catch_and_effort():
    asked = sent("vector_index", POOLS, COLLECTIONS)
    recipe = run("toml", asked.filled(review(asked)["suggested"]))
    files = {"file": [SentFile("a.toml", recipe), *asked.data]}
    reply = review(Submission("recipe", {}, files))
    assert "mosquitoes" in reply["understood"]
    assert "110 were caught in 3 collections over 6 trap-nights" in reply["remarks"][0].text
