"""The options with which every command takes its data. Those of pools are in `pool_options`."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, TypedDict

from coarsefit.model.rule import Rule
from coarsefit.options import Option
from coarsefit.tables.pool_options import Pairs as Pairs
from coarsefit.tables.pool_options import PoolOptions, Share
from coarsefit.tables.presentation import ResultOptions

Names = str | Sequence[str]

_table = partial(Option, group="Tables")
_untidy = partial(Option, group="Untidy files")
_rule = partial(Option, group="The test")


class SourceOptions(TypedDict, total=False):
    """Where a table comes from, and how it is tidied."""

    sheet: Annotated[str | None, _table("Sheet", "The sheet of a workbook.")]
    rename: Annotated[
        Pairs, _table("Rename a column", "Give a column another name: OLD=NEW.", repeats=True)
    ]
    recode: Annotated[
        Pairs,
        _table("Replace a value", "Replace a value in a column: COL:OLD=NEW.", repeats=True),
    ]
    join: Annotated[
        Any, _table("Second table", "A table in which to look up more columns.", "table")
    ]
    on: Annotated[
        Pairs,
        _table(
            "Matched on",
            "The column that matches a row to the second table's: COL, or OURS=THEIRS.",
            "column",
            repeats=True,
        ),
    ]
    unmatched: Annotated[
        str | None,
        _table(
            "Rows with no match",
            "What to do with a row that the second table lacks.",
            choices=("skip", "keep"),
        ),
    ]
    repeats: Annotated[
        str | None,
        _untidy("Repeated rows", "Count rows that several files share.", choices=("keep",)),
    ]
    where: Annotated[
        Pairs, _table("Filter", "Keep rows with COL=VALUE; also !=, >, >=, < and <=.", repeats=True)
    ]
    encoding: Annotated[
        str | None, _untidy("Encoding", "The encoding, if not UTF-8, UTF-16 or Windows-1252.")
    ]
    decimal: Annotated[
        str | None,
        _untidy("Decimal mark", "Settles a number such as 1,000.", choices=("point", "comma")),
    ]
    dates: Annotated[
        str | None,
        _untidy(
            "Order of dates",
            "Settles a date such as 03/04/2024, or reads a spreadsheet's day numbers.",
            choices=("dmy", "mdy", "ymd", "excel"),
        ),
    ]
    time_zone: Annotated[
        str | None,
        _untidy("Time zone", "Read times that carry a zone as the clocks of this one show them."),
    ]
    case: Annotated[
        str | None,
        _untidy(
            "Letter case",
            "Whether labels that differ only in case are one, as by default, or are kept apart.",
            choices=("merge", "keep"),
        ),
    ]
    header_row: Annotated[
        int | str | None, _untidy("Header row", "The number of the row that names the columns.")
    ]
    quotes: Annotated[
        str | None,
        _untidy(
            "Quotation marks",
            "Whether a quotation mark may join lines that look like rows into one cell.",
            choices=("ignore", "keep"),
        ),
    ]
    blanks: Annotated[
        str | None,
        _untidy(
            "Blank labels",
            "Whether a label that is typed once holds for the blank cells below it.",
            choices=("fill", "keep"),
        ),
    ]
    blocks: Annotated[
        str | None,
        _untidy(
            "Tables in one sheet",
            "Whether titled tables, one below another, are one or are grouped by their titles.",
            choices=("merge", "split"),
        ),
    ]
    totals: Annotated[
        str | None,
        _untidy("Totals", "What to do with a row that may be a total.", choices=("skip", "keep")),
    ]
    last_line: Annotated[
        str | None,
        _untidy("Last line", "What to do if it looks cut off.", choices=("skip", "keep")),
    ]


class RuleOptions(TypedDict, total=False):
    rule: Annotated[
        Rule | str | None,
        _rule(
            "Kind of result",
            "alarm (positive or negative; the default), count, count:250, threshold:3, "
            "bins:0,1-3,4+ or a .toml file.",
            "rule",
        ),
    ]
    sensitivity: Annotated[
        Share,
        _rule(
            "Sensitivity",
            "The chance that a truly positive pool tests positive, or the counts of a "
            "validation study, such as 45/50.",
        ),
    ]
    specificity: Annotated[
        Share,
        _rule(
            "Specificity",
            "The chance that a truly negative pool tests negative, or the counts of a "
            "validation study, such as 45/50.",
        ),
    ]


class UngroupedOptions(PoolOptions, RuleOptions, SourceOptions, total=False):
    pass


By = Annotated[
    Names | None,
    Option(
        "Group by",
        "Group by a column, or by COL:year, COL:month, COL:week or COL:epiweek.",
        "column",
        repeats=True,
    ),
]


class ReadOptions(UngroupedOptions, ResultOptions, total=False):
    by: By
