import json
import shlex
from typing import NamedTuple

import pytest
from hypothesis import settings

from coarsefit import cli
from tests.support import ROOT

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def run(capsys, monkeypatch):
    """Run a command line in this process, from the project's root."""
    monkeypatch.chdir(ROOT)

    def run(line, *more):
        return Ran(cli.run([*shlex.split(line), *map(str, more)]), *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
