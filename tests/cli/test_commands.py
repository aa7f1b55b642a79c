import inspect
import os
import pickle
import pydoc
import select
import shlex
import signal
import subprocess
import sys
from operator import attrgetter

import polars as pl
import pytest

import coarsefit as cf
from coarsefit.errors import flag
from coarsefit.options import declared
from coarsefit.tables.commands import command_line
from tests.support import EXAMPLES, close

COARSEFIT = [sys.executable, "-m", "coarsefit"]
POOLS = "examples/mosquitoes.csv"
COMMANDS = [
    f"fit {POOLS} --by species --sensitivity 0.9",
    f"fit {POOLS} --cluster site",
    f"audit {POOLS} --by species",
    "audit --size 2 --rule count --tally 0=2,1=2,2=4 --to alarm",
    f"check {POOLS} --by species --time date --cluster site",
    "curve --size 2 --tally positive=6,negative=2 --at 1/2,1",
    f"posterior {POOLS} --prior beta:1,9 --below 0.01",
    f"compare {POOLS} --between site --by species",
    f"vector-index {POOLS} --species species --by site --catches examples/catches.csv --nights "
    "nights",
    f"regress {POOLS} --formula species+site --predict examples/catches.csv",
    "design evaluate --rate 0.01 --size 5,20 --pools 10",
    "design size --rate 0.01 --cost-trial 1 --cost-pool 4",
    "design precision --rate 0.01 --size 10 --relative-width 1",
    "design power --rate 0.001 --threshold 0.005 --pools 30",
    "design detect --rate 0.01 --amount 3",
]


def test_the_envelope(run):
    ran = run(f"fit {POOLS} --by species --per 1000 --format json")
    found = ran.json
    head = {"rule": "alarm", "estimator": "mle", "interval": "blaker", "level": 0.95, "per": 1000}
    assert found == head | {
        "skipped": [{"reason": "no report", "rows": 2}],
        "results": found["results"],
    }
    first = found["results"][0]
    assert list(first) == [
        "group",
        "pools",
        "positives",
        "trials",
        "rate",
        "low",
        "high",
        "loglik",
        "status",
        "notes",
    ]
    assert first["group"] == {"species": "Culex pipiens"}
    assert first["high"] == close(1000 * cf.fit(EXAMPLES / "mosquitoes.csv", by="species")[0].high)
    assert "Skipped 2 rows: no report." in ran.err


def test_infinite_and_undefined_values(run):
    (row,) = run("fit --amount 1 --tally 5+=3 --rule count:5 --format json").json["results"]
    assert (row["rate"], row["positives"], row["trials"]) == ("Infinity", None, None)


@pytest.mark.parametrize("line", COMMANDS)
def test_every_command_in_every_format(run, tmp_path, line):
    found = run(line, "--format", "json").json
    assert {"rule", "estimator", "interval", "level", "per", "skipped", "results"} <= found.keys()
    assert "---" in run(line).out
    flat = pl.read_csv(run(line, "--format", "csv").out.encode())
    assert flat.height >= len(found["results"])
    for suffix in ("xlsx", "html"):
        assert run(line, "--output", tmp_path / f"out.{suffix}")[:2] == (0, "")
    assert "Methods" in (tmp_path / "out.html").read_text(encoding="utf-8")
    assert pl.read_excel(tmp_path / "out.xlsx").height >= len(found["results"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit missing.csv", "Cannot read 'missing.csv'"),
        ("fit examples", "Cannot read 'examples'"),
        ("fit", "Give the data"),
        (f"fit {POOLS} --sise 3", "--size"),
        (f"fit {POOLS} --level high", "--level"),
        (f"fit {POOLS} --level nan", "level"),
        (f"fit {POOLS} --size -5", "whole number of trials"),
        (f"fit {POOLS} --rule [red]", "'[red]' is not a rule"),
        (f"fit {POOLS} --output out.docx", "must end in"),
        (f"fit {POOLS} --plot nowhere/a.png", "folder does not exist"),
        (f"check {POOLS} --plot a.png", "has no plot"),
        (f"compare {POOLS}", "--between"),
        (f"compare {POOLS} --between site --baseline Harbor", "Did you mean 'Harbour'"),
        (f"regress {POOLS} --formula sight", "Did you mean 'site'"),
        (f"regress {POOLS} --formula 'site +'", "formula"),
        (f"regress {POOLS} --formula 'site + (1|date)'", "--random"),
        (f"regress {POOLS} --formula site --link log", "logit or cloglog"),
        ("design power --rate 0.01 --threshold 0.01 --size 5", "one side"),
        ("design size --rate 5 --pools 10", "below 1"),
        ("fitt", "fit"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(run, line, message):
    ran = run(line)
    assert (ran.status, ran.out, len(ran.err.splitlines())) == (2, "", 1)
    assert message in ran.err


def test_a_number_that_is_also_a_column(run, write):
    path = write("10,result\n3,0\n")
    assert "both a number and the name of a column" in run("fit --size 10", path).err
    assert [
        run(f"fit --format json --size {size}", path).json["results"][0]["trials"]
        for size in ("10.0", "10#1")
    ] == [10, 3]
    assert cf.fit(path, size="10").trials == 3


@pytest.mark.parametrize(
    "name", [*cf.COMMANDS[:-1], *(f"design.{question}" for question in cf.design.questions)]
)
def test_help_gives_every_option_with_its_meaning(run, name):
    job = attrgetter(name)(cf)
    typed = " ".join(run(name.replace("_", "-").replace(".", " "), "--help").out.split())
    written = pydoc.render_doc(job, renderer=pydoc.plaintext)
    assert {"rule", "per"} <= inspect.signature(job).parameters.keys()
    for keyword, option in declared(job).items():
        assert flag(keyword) in typed
        assert option.help in written
        assert option.help.split()[-1] in typed


def test_each_front_end_words_an_option_in_its_own_way(run, write):
    path = write("size,result\n5,0\n5,it's --odd\n")
    with pytest.raises(cf.InputError) as caught:
        cf.read(path)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.row, error.column, error.option) == (3, "result", "means")
    assert error.value == "it's --odd"
    assert error.remedies[-1] == ("means", "it's --odd=skip")
    assert """"it's --odd" is neither positive nor negative""" in str(error)
    assert """or means="it's --odd=skip".""" in str(error)
    assert f"or --means {shlex.quote(error.remedies[-1][1])}." in run("fit", path).err


@pytest.mark.parametrize(
    "make",
    [
        lambda: cf.fit(pl.read_csv(EXAMPLES / "mosquitoes.csv")),
        lambda: cf.fit(EXAMPLES / "mosquitoes.csv", rule=cf.load_rule(EXAMPLES / "dilution.toml")),
        lambda: cf.fit(cf.read(size=2, rule="count", tally="0=2,2=4").coarsen(cf.Alarm())),
        lambda: cf.fit(cf.Reports({"positive": 1, "negative": 3}, size=2)),
    ],
)
def test_a_result_that_no_command_gives_names_none(make):
    assert command_line(make().as_table().table) is None


def test_a_result_knows_the_command_that_gives_it(run):
    fits = cf.fit(
        EXAMPLES / "mosquitoes.csv",
        by=["site"],
        where={"species": "Culex pipiens"},
        rule=cf.Alarm(sensitivity=0.9),
        side="upper",
    )
    assert (
        run(command_line(fits.table).removeprefix("coarsefit"), "--format", "json").out
        == fits.to_json()
    )


def test_standard_input_and_a_closed_pipe():
    rows = "g,size,result\n" + "".join(f"{g},5,{g % 2}\n" for g in range(5000))
    with subprocess.Popen(
        [*COARSEFIT, "fit", "-", "--by", "g"], text=True, stdin=-1, stdout=-1, stderr=-1
    ) as process:
        process.stdin.write(rows)
        process.stdin.close()
        assert process.stdout.readline().startswith("Rate")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)


def test_long_work_shows_progress_and_ctrl_c_ends_it_quietly(write):
    path, old = (
        write(
            "g,size,result\n"
            + "".join(f"{g},{s + g % 97},{s % 2}\n" for g in range(9000) for s in range(1, 30))
        ),
        write("old", "out.csv"),
    )
    ours, theirs = pytest.importorskip("pty").openpty()
    line = [*COARSEFIT, "fit", path, "--by", "g", "--interval", "exact", "--output", old]
    with subprocess.Popen(
        line,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        shown = b""
        while (
            b"Exact" not in shown
            and b"Fitting" not in shown
            and select.select([ours], [], [], 30)[0]
        ):
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert b"Exact" in shown or b"Fitting" in shown
    os.write(theirs, b"end")  # So that there is something to read.
    assert b"Traceback" not in os.read(ours, 65536)
    assert old.read_text() == "old"


def test_a_small_fit_loads_no_slow_library():
    script = "import sys; from coarsefit import cli; cli.run(sys.argv[1:]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script, "fit", EXAMPLES / "mosquitoes.csv"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "polars" in loaded.stdout.split()
    assert not {
        "matplotlib",
        "pandas",
        "scipy.stats",
        "scipy.optimize",
        "starlette",
    } & set(loaded.stdout.split())
