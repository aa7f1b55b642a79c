"""The command line that gives a result again."""

import os
import shlex
from collections.abc import Mapping

from coarsefit.model.rule import Rule
from coarsefit.model.rules import Threshold
from coarsefit.tables.options import flag, several
from coarsefit.tables.results import ResultTable

_REPEATED = ("by", "where", "means", "trap")


def command_line(table: ResultTable) -> str:
    words = ["coarsefit", *table.command.split()]
    if name := table.origin.name:
        words.append(
            {"standard input": "-"}.get(name, f"./{name}" if name.startswith("-") else name)
        )
    for option, value in {**table.origin.options, **table.asked}.items():
        words += _words(option, value)
    return shlex.join(words)


def _words(option: str, value: object) -> list[str]:
    if value is None or isinstance(value, bool):
        return [flag(option)] if value else []
    if isinstance(value, Threshold) and option == "rule":
        errs = {"sensitivity": value.sensitivity, "specificity": value.specificity}
        return [
            "--rule",
            value.name,
            *(w for name, v in errs.items() if v != 1 for w in _words(name, v)),
        ]
    if isinstance(value, Mapping):
        texts = [f"{left}={right}" for left, rights in value.items() for right in several(rights)]
    elif isinstance(value, Rule | os.PathLike):
        texts = [str(value)]
    elif hasattr(value, "columns"):
        texts = ["dataframe"]
    else:
        texts = [f"{v:.15g}" if isinstance(v, float) else str(v) for v in several(value)]
    texts = texts if option in _REPEATED else [",".join(texts)]
    return [
        w
        for text in texts
        for w in ([f"{flag(option)}={text}"] if text.startswith("-") else [flag(option), text])
    ]
