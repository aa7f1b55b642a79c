"""What makes a function a job, and the settings and columns that jobs share."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast, overload

import numpy as np

from coarsefit.arrays import Bools, Floats, Ints
from coarsefit.errors import InputError, flag, quoted
from coarsefit.inference.methods import Method
from coarsefit.jobs.results import Results
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import BINOMIAL
from coarsefit.model.members import tests_of, validations_of
from coarsefit.model.numbers import positive
from coarsefit.model.reports import GroupedReports, Recorded, Reports
from coarsefit.model.rule import Rule
from coarsefit.options import declared, several, takes_options
from coarsefit.tables.commands import storable
from coarsefit.tables.presentation import LayoutOptions, WordingOptions

P = ParamSpec("P")
One = TypeVar("One", covariant=True)
Many = TypeVar("Many", bound=Results[Any], covariant=True)
Table = TypeVar("Table", bound=Results[Any])
Single = TypeVar("Single")
_LAYOUT = declared(LayoutOptions)
_WORDING = declared(WordingOptions)


class Job(Protocol[P, One, Many]):
    """One result for reports that share a rate, and a table of them for reports in groups."""

    @overload
    def __call__(self, data: Reports, /, *args: P.args, **kwargs: P.kwargs) -> One: ...
    @overload
    def __call__(self, data: GroupedReports, /, *args: P.args, **kwargs: P.kwargs) -> Many: ...
    @overload
    def __call__(self, data: Any = None, /, *args: P.args, **kwargs: P.kwargs) -> Any: ...


def takes_data(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(inspect.unwrap(function)).parameters.values()
    return any(each.kind < each.KEYWORD_ONLY for each in parameters)


def recorded(function: Callable[P, Table]) -> Callable[P, Table]:
    """Check a job's options, and have its results remember the command that made them."""
    options = declared(function)
    command = function.__name__.replace("_", "-")
    command = f"design {command}" if ".design." in function.__module__ else command

    @takes_options
    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> Table:
        for name in _WORDING:
            if not isinstance(kwargs.get(name, ""), str):
                raise InputError(
                    f"{flag(name)} takes text, not {quoted(kwargs[name])}.", option=name
                )
        own: Any = {name: value for name, value in kwargs.items() if name not in _WORDING}
        try:
            results = _in_one_year(function, args, own)
        except InputError as error:
            raise _blamed(error, own) from None
        table = results.table
        _require_same_unit(kwargs.get("unit"), table.origin.nouns.get("unit"))
        # The groups that an option adds to --by are not part of what was asked.
        if kwargs.keys() & {"latest", *_LAYOUT} and "by" in table.origin.options:
            read = {name: value for name, value in table.origin.options.items() if name != "by"}
            if args and isinstance(args[0], Recorded) and "by" in args[0].origin.options:
                read["by"] = args[0].origin.options["by"]
            table = replace(table, origin=replace(table.origin, options=read))
        asked = {
            name: value
            for name, value in kwargs.items()
            if name not in table.origin.options
            and not (isinstance(value, str | float | int) and value == options[name].default)
        }
        table = replace(table, command=command, asked=storable(asked), declarations=options)
        return replace(results, table=table)

    return run


def _require_same_unit(asked: object, fixed: str | None) -> None:
    """--unit only names a unit, so it must not rename one that an assay has fixed."""

    def spelling(unit: object) -> str:
        return str(unit).casefold().replace(" ", "").replace("\u03bc", "u")

    if asked and fixed and spelling(asked) != spelling(fixed):
        raise InputError(
            f"This assay's results are per {fixed}, and --unit converts nothing. Leave it out. "
            "To scale the results, where the assay allows that, use --per.",
            option="unit",
        )


def _blamed(error: InputError, options: Mapping[str, Any]) -> InputError:
    """A missing column is the fault of the option that named it, though that added it to --by."""
    for option in ("latest", "across", "seasons"):
        names = set(map(str, several(options.get(option)))) - set(
            map(str, several(options.get("by")))
        )
        if error.option == "by" and any(
            f"column {quoted(name)}" in error.message for name in names
        ):
            error.option = option
            error.message = error.message.replace("--by", flag(option))
    return error


def _in_one_year(
    function: Callable[..., Table], args: tuple[Any, ...], own: dict[str, Any]
) -> Table:
    if "latest" not in own or not args or args[0] is None or isinstance(args[0], Recorded):
        return _called(function, args, own)
    from coarsefit.tables.scans.once import reading_once
    from coarsefit.tables.years import require_one_year

    with reading_once():
        results = _called(function, args, own)
        require_one_year(args[0], own)
    return results


def _called(function: Callable[..., Table], args: tuple[Any, ...], own: dict[str, Any]) -> Table:
    if not own.keys() & _LAYOUT.keys():
        return function(*args, **own)
    from coarsefit.jobs.arranging import arranged

    known = list(args[0].groups.keys) if args and isinstance(args[0], Recorded) else []
    return cast(Table, arranged(lambda options: function(*args, **options), own, known))


def job(
    row: type[Single],
) -> Callable[[Callable[Concatenate[Any, P], Table]], Job[P, Single, Table]]:
    """Make a `Job` of a function that always gives a table, whose rows have this type."""

    def wrap(function: Callable[Concatenate[Any, P], Table]) -> Job[P, Single, Table]:
        tabled = recorded(function)

        @functools.wraps(tabled)
        def run(data: Any = None, /, *args: P.args, **kwargs: P.kwargs) -> Any:
            results = tabled(data, *args, **kwargs)
            grouped = results.table.groups.keys or (
                isinstance(data, GroupedReports) and not data.groups.keys
            )
            return results if grouped else results[0]

        return cast(Job[P, Single, Table], run)

    return wrap


def split_off(data: Recorded, *columns: str | None) -> tuple[Recorded, Ints]:
    """The same pools without some grouping columns, and each old group's place among the new."""
    groups, parent = data.groups.without(*(name for name in columns if name is not None))
    return Recorded.of(data.cells.merged(parent, groups.count), groups, data.origin), parent


def parts_by_group(fine: Recorded, parent: Ints, groups: int) -> list[Ints]:
    """For each coarse group, its fine groups that have pools, in order."""
    tested = np.flatnonzero(np.diff(fine.cells.starts))
    tested = tested[np.argsort(parent[tested], kind="stable")]
    return np.split(tested, np.searchsorted(parent[tested], np.arange(1, groups)))


def scale(per: float) -> float:
    number = positive(per, "--per", "per")
    return int(number) if number.is_integer() and number < 1e15 else number


def settings_of(rule: Rule, method: Method | None, per: float, **more: object) -> dict[str, Any]:
    """The head of the JSON envelope. Further keys appear only where they say something."""
    settings: dict[str, Any] = {
        "rule": rule.name,
        "estimator": None,
        "interval": None,
        "level": None,
        "per": per,
    }
    if method:
        settings |= {
            "estimator": method.estimator,
            "interval": method.interval,
            "level": method.confidence.level,
        }
        settings |= {} if method.confidence.side == "both" else {"side": method.confidence.side}
    for prefix, test in tests_of(rule).items():
        if prefix or not test.perfect:
            settings |= {
                prefix + name: float(v)
                for name, v in zip(("sensitivity", "specificity"), test.accuracy, strict=True)
            }
    if validations := validations_of(rule):
        settings |= {f"{name}_counts": str(counts) for name, counts in validations.items()}
        settings["accuracy"] = "taken as known"
    return settings | {name: value for name, value in more.items() if value is not None}


def tallies(cells: Cells) -> dict[str, Floats]:
    # A batch's mean size need not be whole, although its total is.
    trials = (
        np.rint(cells.total(cells.size))
        if cells.hidden is BINOMIAL
        else np.full(cells.groups, np.nan)
    )
    return {"pools": cells.total(), "positives": cells.positives(), "trials": trials}


def note_lists(flags: Mapping[str, Bools], rows: int) -> list[tuple[str, ...]]:
    """Each row's notes, from the rows that each note flags."""
    lists: list[tuple[str, ...]] = [()] * rows
    for note, marked in flags.items():
        for row in np.flatnonzero(marked).tolist():
            lists[row] += (note,)
    return lists
