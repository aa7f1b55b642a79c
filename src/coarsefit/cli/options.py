"""The options that commands share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from coarsefit.tables.options import VALUES, NumberOrColumn

_DATA, _READING, _OUTPUT = (
    Group("Data", sort_key=2),
    Group("Untidy files", sort_key=4),
    Group("Output", sort_key=3),
)

File = Annotated[
    str | None,
    Parameter(
        help="CSV, TSV, Excel or Parquet, perhaps gzipped; - for standard input.",
        allow_leading_hyphen=False,
    ),
]
Level = Annotated[float, Parameter(help="The confidence level.")]
Estimator = Annotated[str | None, Parameter(help="mle (the default), firth, gart or mir.")]
Interval = Annotated[
    str | None,
    Parameter(
        help="lr (the default), lr-plain, score, skew-score, wald, log-wald, exact, blaker, "
        "jarvis, cloglog-wald or share-wald."
    ),
]
Like = Annotated[
    str | None,
    Parameter(help="Follow another tool: pooledinfrate, cdc-excel, pooltestr, mpn or elda."),
]


@Parameter(name="*", group=_DATA)
@dataclass(kw_only=True)
class RuleWords:
    rule: str | None = None
    "alarm (the default), count, count:250, threshold:3, bins:0,1-3,4+ or a .toml file."
    sensitivity: str | None = None
    "The chance that a truly positive pool tests positive, from 0 to 1."
    specificity: str | None = None
    "The chance that a truly negative pool tests negative, from 0 to 1."

    def options(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


@Parameter(name="*", group=_DATA)
@dataclass(kw_only=True)
class Data(RuleWords):
    size: str | None = None
    "Trials per pool: a column or a number."
    amount: str | None = None
    "Volume, mass or dose per pool: a column or a number."
    dilution: str | None = None
    "The share of an amount that is sample, such as 0.01: a column or a number."
    report: str | None = None
    "The column of reports."
    freq: str | None = None
    "The column that says how many identical pools a row stands for."
    positives: str | None = None
    "Positive pools in a batch: a column; with no file, numbers such as 2,2,0."
    pools: str | None = None
    "Pools in a batch: a column or a number."
    tally: str | None = None
    "With no file, report=frequency pairs such as 0=2,1=2,2=4."
    by: list[str] | None = None
    "Group by a column, or by COL:year, COL:month, COL:week or COL:epiweek. Repeatable."
    where: list[str] | None = None
    "Keep rows with COL=VALUE; also !=, >= and <=. Repeatable."
    means: list[str] | None = None
    "What a word means, as in Confirmed=positive or Pending=skip. Repeatable."
    pool_id: str | None = None
    "With one row for each member, the column that names its pool."
    retest: str | None = None
    "With --pool-id, the column of individual retests."
    retest_sensitivity: str | None = None
    "That of a retest, if not the same as the pool's."
    retest_specificity: str | None = None
    "That of a retest, if not the same as the pool's."
    sheet: Annotated[str | None, Parameter(group=_READING)] = None
    "The sheet of a workbook."
    encoding: Annotated[str | None, Parameter(group=_READING)] = None
    "The encoding, if not UTF-8, UTF-16 or Windows-1252."
    decimal: Annotated[str | None, Parameter(group=_READING)] = None
    "The decimal mark, where 1,000 is ambiguous: point or comma."
    dates: Annotated[str | None, Parameter(group=_READING)] = None
    "The order, where 03/04/2024 is ambiguous: dmy, mdy or ymd; or excel for day numbers."
    totals: Annotated[str | None, Parameter(group=_READING)] = None
    "What to do with a totals row: skip or keep."
    last_line: Annotated[str | None, Parameter(group=_READING)] = None
    "What to do with a last line that looks cut off: skip or keep."

    def options(self) -> dict[str, Any]:
        return {n: NumberOrColumn(v) if n in VALUES else v for n, v in super().options().items()}


@Parameter(name="*", group=_OUTPUT)
@dataclass(kw_only=True)
class Output:
    format: Literal["table", "csv", "json"] | None = None
    "What to print. The default is a table, or nothing with --output."
    output: Path | None = None
    "Write a .csv, .json, .parquet or .xlsx file, or an .html report."
    plot: Path | None = None
    "Draw to a .png, .svg or .pdf file."
    per: float = 1
    "Scale rates and limits, as in --per 1000."
