"""The labels of groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from coarsefit.arrays import Bools, Ints, rank
from coarsefit.errors import InputError, quoted

OVERALL = "all"


class ColumnType(NamedTuple):
    """The type of a dataframe's column, so that its labels can be given back as they came."""

    polars: Any
    pandas: Any = None


@dataclass(frozen=True)
class Key:
    """One grouping column: its distinct labels in natural order, and each group's among them."""

    labels: Sequence[str]
    index: Ints
    dated: str = ""  # For labels that are dates: "day", "week", "epiweek", "month" or "year".
    ordered: bool = False  # Whether the labels' order can stand for time.
    type: ColumnType | None = None

    def texts(self) -> list[str]:
        return list(map(self.labels.__getitem__, self.index.tolist()))

    def blank(self) -> Bools:
        """A blank label sorts last."""
        return np.asarray((self.index == len(self.labels) - 1) & (self.labels[-1] == ""))

    def take(self, groups: Ints) -> "Key":
        return replace(self, index=self.index[groups])


@dataclass(frozen=True)
class Groups:
    """Groups in natural order. With no keys there is one group, of all the pools."""

    keys: Mapping[str, Key] = field(default_factory=dict)
    count: int = 1

    @classmethod
    def of_rows(cls, keys: Mapping[str, Key], rows: int) -> tuple["Groups", Ints]:
        """The distinct groups among labelled rows, and each row's group."""
        group = np.zeros(rows, dtype=np.int64)
        count = 1
        for key in keys.values():
            group, count = rank(group * len(key.labels) + key.index, count * len(key.labels))
        example = np.zeros(count, dtype=np.int64)
        if keys:
            example[group] = np.arange(rows)
        return cls({name: key.take(example) for name, key in keys.items()}, count), group

    def labels(self, group: int) -> dict[str, str]:
        return {name: key.labels[key.index[group]] for name, key in self.keys.items()}

    def find(self, labels: tuple[str, ...]) -> int:
        """The one group that has these labels."""
        rows = zip(*(key.texts() for key in self.keys.values()), strict=True)
        found = [group for group, row in enumerate(rows) if row == labels]
        if len(found) != 1:
            raise KeyError(f"{len(found)} rows have the labels {labels}.")
        return found[0]

    def names(self) -> list[str]:
        """One line of text for each group."""
        if not self.keys:
            return ["all pools"] * self.count
        columns = [key.texts() for key in self.keys.values()]
        return [", ".join(text or "(blank)" for text in row) for row in zip(*columns, strict=True)]

    def take(self, groups: Ints) -> "Groups":
        return Groups({name: key.take(groups) for name, key in self.keys.items()}, len(groups))

    def without(self, *names: str) -> tuple["Groups", Ints]:
        """The coarser groups that ignore some keys, and each group's parent among them."""
        return Groups.of_rows(
            {n: key for n, key in self.keys.items() if n not in names}, self.count
        )

    def with_overall(self, name: str | None = None) -> tuple["Groups", Ints, Ints]:
        """These groups and one for all values of a key, by default the last.

        Also gives each old group's place among them, and the place of its group for all.
        """
        if not self.keys:
            raise InputError(
                "--overall adds up the values of a --by, so give one.", option="overall"
            )
        name = name or list(self.keys)[-1]
        last = self.keys[name]
        if any(last.labels[i].casefold() == OVERALL for i in np.unique(last.index)):
            raise InputError(
                f"{quoted(name)} already has the label {quoted(OVERALL)}, which --overall would "
                "add. If those rows are totals, leave them out with --where.",
                option="overall",
            )
        twice = self.take(np.tile(np.arange(self.count), 2))
        index = np.r_[last.index, np.full(self.count, len(last.labels))]
        keys = {**twice.keys, name: replace(last, labels=[*last.labels, OVERALL], index=index)}
        groups, place = Groups.of_rows(keys, twice.count)
        return groups, place[: self.count], place[self.count :]
