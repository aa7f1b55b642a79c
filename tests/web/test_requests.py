"""What the server makes of the analysis page's requests, with no browser."""

import json

import pytest

from coarsefit.options import declared
from coarsefit.web.analyze.fields.base import Offers
from coarsefit.web.analyze.form import Form
from coarsefit.web.analyze.recipes import Opened
from coarsefit.web.analyze.review import review
from coarsefit.web.analyze.running import run
from coarsefit.web.analyze.submission import SentFile, Submission
from coarsefit.web.analyze.tasks import MEASURES, SHAPES, TASKS, job_of
from tests.support import EXAMPLES
from tests.web.analysis import FLAG_OR_LIBRARY

POOLS = SentFile("pools.csv", b"site,size,result\na,5,1\na,5,0\nb,9,0\n")
ROLES = {"report": "result", "size": "size"}
ON_DISK = str(EXAMPLES / "mosquitoes.csv")
RULE_ON_DISK = str(EXAMPLES / "dilution.toml")
COMMANDS = [
    (name, command) for name, task in TASKS.items() if name != "series" for command in task.commands
]


def sent(task="fit", values=ROLES, **files):
    return Submission(task, values, {"file": [POOLS], **files})


def recipe(*lines, files=(POOLS,)):
    text = "\n".join(["format = 1", *lines])
    return Submission("recipe", {}, {"file": [SentFile("week.toml", text.encode()), *files]})


def section(data, *more):
    return "\n".join(["[[sections]]", 'command = "fit"', f"data = {json.dumps(data)}", *more])


@pytest.mark.parametrize(("task", "command"), COMMANDS)
def test_every_declared_option_has_a_field_in_plain_words(task, command):
    offered = set()
    for shape in SHAPES:
        for measure in MEASURES:
            form = Form(sent(task, {"question": command, "shape": shape, "measure": measure}))
            offered |= form.fields.keys()
            for field in form.drawn(Offers()):
                assert not FLAG_OR_LIBRARY.search(f"{field['label']} {field['help']}")
    assert declared(job_of(command)).keys() - offered <= {"tally"}


@pytest.mark.parametrize(
    "values",
    [
        {"rule": RULE_ON_DISK},
        {"rule": "count:", "rule.1": RULE_ON_DISK},
        {"rule": "file", "rule.1": RULE_ON_DISK},
        {"join": ON_DISK, "on.0": "site", "on.0.1": "site"},
        {"join": "file", "join.1": ON_DISK, "on.0": "site", "on.0.1": "site"},
    ],
)
def test_a_path_in_a_control_is_never_opened(values):
    assert run("results", sent(values=ROLES | values))["prompt"].field in values


def test_a_files_name_is_only_a_name():
    named = SentFile(ON_DISK, POOLS.content)
    assert review(sent(file=[named]))["understood"].startswith("3 pools")


def test_an_uploaded_rule_file_is_used_and_named():
    rule = SentFile("two.toml", b"[reports]\nnegative = [1, 0.5, 0]\npositive = [0, 0.5, 1]\n")
    pools = SentFile("pairs.csv", b"size,result\n2,positive\n2,negative\n2,negative\n2,negative\n")
    reply = run(
        "results", sent(values=ROLES | {"rule": "file"}, file=[pools], **{"rule.1": [rule]})
    )
    assert "--rule two.toml" in reply["command"]
    assert "0.2500" in reply["sections"][0]["html"]  # P(positive) = p(1 - p) + p^2 = p.


@pytest.mark.parametrize(
    "lines",
    [
        [section(ON_DISK)],
        [section(str(EXAMPLES / "*.csv"))],
        [section("pools.csv", f"rule = {json.dumps(RULE_ON_DISK)}")],
        [section("pools.csv", f"rule = {json.dumps([RULE_ON_DISK])}")],
        [section("pools.csv", f"join = {json.dumps(ON_DISK)}", 'on = "site"')],
    ],
)
def test_a_recipes_paths_are_only_matched_against_the_uploads(lines):
    asked = recipe(*lines, files=[POOLS] * ("pools.csv" in lines[0]))
    reply = review(asked)
    assert "understood" not in reply
    assert "prompt" in run("results", asked.filled(reply["suggested"]))


def test_a_recipes_patterns_match_by_name_and_doubt_is_asked_about():
    second = SentFile("Week 2.CSV", b"site,size,result\nc,7,0\n")
    files = [POOLS._replace(name="week 1.csv"), second, SentFile("notes.txt", b"x")]
    reply = review(recipe(section("2024/week*.csv"), files=files))
    assert reply["understood"] == "4 pools of 5 to 9 trials, 26 in all; 1 positive."
    assert "The recipe does not read 'notes.txt'." in [each.text for each in reply["remarks"]]
    doubtful = review(recipe(section("north/*.csv"), section("south/*.csv"), files=files))
    assert doubtful["suggested"] == {}
    assert "The recipe reads 'north/*.csv'" in doubtful["prompt"].text


def test_the_example_bulletins_files_find_their_places_without_their_folders():
    folder = EXAMPLES / "bulletin"
    files = [SentFile(path.name, path.read_bytes()) for path in sorted(folder.rglob("*.*"))]
    asked = Submission("recipe", {}, {"file": files})
    opened = Opened(asked)
    for path, chosen in opened.chosen(asked.filled(opened.matches())).items():
        assert [file.name for file in chosen] == [each.name for each in sorted(folder.glob(path))]


def test_a_header_alone_is_refused():
    reply = review(sent(values={}, file=[SentFile("new.csv", b"size,result\n")]))
    assert reply["prompt"].text == "'new.csv' has no rows below its header."
    assert reply["unreadable"]


def test_a_job_takes_no_suggestion_by_itself():
    assert run("results", sent(values={}))["prompt"].field == "report"


def test_odd_text_in_any_control_gets_a_plain_message():
    base = ROLES | {"species": "site"}
    for name, field in Form(sent("vector_index", base)).fields.items():
        values = base | dict.fromkeys(field.spare().names, "1e999999999=`")
        prompt = review(sent("vector_index", values))["prompt"]
        assert not (prompt and FLAG_OR_LIBRARY.search(prompt.text)), name


def test_malformed_requests_are_refused(client):
    for choices in ("", "[]", '{"task": "serve"}', '{"task": "fit", "values": {"size": []}}'):
        for part in ("review", "csv"):
            parts = {"choices": (None, choices)}
            assert client.post(f"/api/analyze/{part}", files=parts).status_code == 422
    assert client.post("/api/analyze/review", data={"file": ON_DISK}).status_code == 422
    broken = {"content-type": "multipart/form-data; boundary=b"}
    assert client.post("/api/analyze/review", content=b"x", headers=broken).status_code // 100 == 4


@pytest.mark.parametrize("part", ["review", "csv"])
@pytest.mark.parametrize("content", [POOLS.content, b"size,result\nfive,1\n"])
def test_no_copy_of_an_upload_outlasts_its_request(client, scratch, part, content):
    choices = json.dumps({"task": "fit", "values": ROLES})
    files = {"file": ("pools.csv", content), "choices": (None, choices)}
    assert client.post(f"/api/analyze/{part}", files=files).status_code in (200, 422)
    assert not list(scratch.iterdir())
