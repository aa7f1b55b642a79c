"""The manual's examples give what it shows, and its reference is whole."""

import dataclasses
import doctest
import inspect
import re
import shutil

import pytest

import coarsefit as cf
from coarsefit.errors import flag, worded
from coarsefit.jobs.design.answers import Design
from coarsefit.tables.options import ReadOptions
from coarsefit.views.notes import MEANINGS
from tests.support import EXAMPLES, ROOT, doc_blocks

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
COMMANDS = [block.partition("\n") for page in PAGES for block in doc_blocks(page, "console")]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def _in_a_copy_of_the_examples(run, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("line", "shown"), [pytest.param(a, b, id=a) for a, _, b in COMMANDS])
def test_a_command(run, line, shown):
    ran = run(line.removeprefix("$ coarsefit "))
    assert ran.status == 0
    assert re.fullmatch(re.escape(shown).replace(r"\.\.\.", r"\d*"), ran.out + ran.err), ran


@pytest.mark.parametrize("page", [page for page in PAGES if doc_blocks(page, "pycon")])
def test_a_python_session(page):
    session = "\n".join(doc_blocks(page, "pycon"))
    examples = doctest.DocTestParser().get_doctest(session, {}, page, page, 0)
    for example in examples.examples:
        example.options[doctest.NORMALIZE_WHITESPACE] = True
    assert doctest.DocTestRunner().run(examples) == (0, session.count(">>>"))


def test_the_rule_file_is_the_example(write):
    (shown,) = doc_blocks("docs/files.md", "toml")
    assert cf.load_rule(write(shown, "rule.toml")) == cf.load_rule(EXAMPLES / "dilution.toml")


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(path).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_reference_is_whole():
    reference, design = text_of("docs/reference.md"), text_of("docs/design.md")
    jobs = (
        cf.fit,
        cf.audit,
        cf.check,
        cf.curve,
        cf.posterior,
        cf.compare,
        cf.vector_index,
        cf.regress,
    )
    options = {name for job in jobs for name in inspect.signature(job).parameters}
    options = options - {"data", "options"} | set(ReadOptions.__annotations__)
    assert [name for name in options if f"`{flag(name)}" not in reference] == []
    rows = [f"`{word}` | {worded(text)}" for word, text in MEANINGS.items()]
    assert [row for row in rows if row not in reference] == []
    assert [name for name in Design.__annotations__ if f"`{name}`" not in design] == ["group"]


@pytest.mark.parametrize("row", [cf.Fit, cf.Audit, cf.Check, cf.Comparison, cf.Posterior])
def test_the_reference_defines_every_field(row):
    reference = text_of("docs/reference.md")
    names = [field.name for field in dataclasses.fields(row) if not field.name.startswith("_")]
    assert [name for name in names if f"`{name}`" not in reference] == []
