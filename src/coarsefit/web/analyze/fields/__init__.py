"""The kind of field that stands for each option, so that nobody has to type a syntax."""

from collections.abc import Mapping

from coarsefit.options import Option
from coarsefit.web.analyze.fields.base import Field
from coarsefit.web.analyze.fields.choices import (
    Baseline,
    Choice,
    CutOff,
    HeaderRow,
    Scale,
    Sheet,
    Switch,
)
from coarsefit.web.analyze.fields.columns import Column, ColumnOrNumber, Covariates
from coarsefit.web.analyze.fields.pairs import Filter, Match, Meaning, Recode, Rename
from coarsefit.web.analyze.fields.uploads import RuleChoice, SecondTable

_BY_NAME: Mapping[str, type[Field]] = {
    "baseline": Baseline,
    "formula": Covariates,
    "header_row": HeaderRow,
    "means": Meaning,
    "on": Match,
    "per": Scale,
    "positive_if": CutOff,
    "recode": Recode,
    "rename": Rename,
    "sheet": Sheet,
}
_BY_KIND: Mapping[str, type[Field]] = {
    "column": Column,
    "rule": RuleChoice,
    "switch": Switch,
    "table": SecondTable,
    "value": ColumnOrNumber,
}


def kind_of(name: str, option: Option) -> type[Field]:
    if name.endswith("where"):
        return Filter
    return _BY_NAME.get(name) or (Choice if option.choices else _BY_KIND.get(option.takes, Field))
