"""The options that describe a survey's clusters, and its pools sorted into them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, NamedTuple

import numpy as np

from coarsefit import limits
from coarsefit.arrays import Ints
from coarsefit.errors import InputError, flag, quoted
from coarsefit.inference.methods import Method
from coarsefit.inference.mixing import FORMS, LARGEST_ICC, Clustering, choose_form
from coarsefit.jobs.common import parts_by_group, split_off
from coarsefit.model.cells import Cells
from coarsefit.model.groups import OVERALL, Groups
from coarsefit.model.members import validations_of
from coarsefit.model.numbers import probability
from coarsefit.model.reports import Recorded
from coarsefit.model.rule import fold
from coarsefit.options import Option, comma_list, several
from coarsefit.tables.options import Names
from coarsefit.tables.reading import gather

_PERIOD = re.compile(r"(?i)(?<![a-z])(date|day|(epi)?week|month|season|year)(?![a-z])")
_LARGEST_NORMAL_ICC = 0.5  # At a low rate, no sd that can be integrated gives much more.

Clusters = Annotated[
    Names | None,
    Option(
        "Sites",
        "A column of sites whose rates may differ, so that a rate is the mean over sites. For "
        "sites within villages, give the villages first.",
        "column",
        repeats=True,
    ),
]
ClusterForm = Annotated[
    str | None,
    Option(
        "Form of the spread",
        "How rates vary between sites. The default is beta, or gamma for amounts.",
        choices=tuple(FORMS),
    ),
]
AssumedIcc = Annotated[
    float | str | Sequence[float | str] | None,
    Option(
        "Assumed correlation",
        "The correlation within a site, if it is to be assumed and not estimated. Give one for "
        "each level of sites.",
        repeats=True,
    ),
]


@dataclass(frozen=True)
class Level:
    """One level of clusters. `icc` is the correlation of two trials in the same cluster."""

    column: str
    clusters: int
    icc: float | None
    icc_low: float | None
    icc_high: float | None
    sd: float | None


class Sample(NamedTuple):
    """The pools of one group, with a group of cells for each innermost cluster."""

    cells: Cells
    labels: tuple[Ints, ...]

    @property
    def counts(self) -> list[int]:
        return cluster_counts(self.labels)


@dataclass(frozen=True)
class Survey:
    """With no columns, the pools are independent."""

    columns: tuple[str, ...]
    form: str | None
    icc: tuple[float, ...]

    @classmethod
    def of(cls, cluster: Names | None, form: str | None, icc: object) -> "Survey":
        columns = nested_columns(cluster, "cluster")
        typed = [each for value in several(icc) for each in comma_list(value)]
        assumed = tuple(float(probability(each, "A correlation", "icc")) for each in typed)
        if not columns and (form or assumed):
            option = "form" if form else "icc"
            raise InputError(f"{flag(option)} describes clusters. Add --cluster.", option=option)
        if assumed:
            _check_correlations(assumed, len(columns), form)
        return cls(columns, form, assumed)

    def gather(self, data: object, options: Mapping[str, Any], **further: str) -> Recorded:
        with refusing_crossed(self.columns, "cluster"):
            return gather(data, options, **further, cluster=self.columns)

    def needs_model(self, data: Recorded, method: Method) -> bool:
        """Whether there is more to estimate than a rate. Then there is one way to fit it."""
        if self.columns:
            method.require_default("cluster")
        validated = next(iter(validations_of(data.rule)), None)
        if validated and (method.estimator != "mle" or method.named_interval not in (None, "lr")):
            raise InputError(
                f"Validation counts in {flag(validated)} go only with `--estimator mle` and "
                "`--interval lr`. To take the accuracy as known, write it as a decimal.",
                option=validated,
            )
        return bool(self.columns or validated)

    def clustering(self, cells: Cells) -> Clustering | None:
        return Clustering(choose_form(self.form, cells.hidden), self.icc) if self.columns else None

    def settings(self, cells: Cells) -> dict[str, Any]:
        settings: dict[str, Any] = {"interval": "lr"}
        if clustering := self.clustering(cells):
            settings |= {"cluster": " / ".join(self.columns), "form": clustering.form.name}
        if self.icc:
            settings["icc"] = self.icc if len(self.icc) > 1 else self.icc[0]
        return settings | ({"accuracy": "profiled"} if validations_of(cells.rule) else {})

    def samples(self, fine: Recorded) -> tuple[Recorded, list[Sample]]:
        """The pools in their groups without the clusters, and each of those groups' clusters."""
        fine = self._with_labels(fine)
        data, parent = split_off(fine, *self.columns)
        labels = [fine.groups.keys[column].index for column in self.columns]
        tested = np.diff(fine.cells.starts) > 0
        dated = [bool(fine.groups.keys[column].dated) for column in self.columns]
        present = [each[tested] for each in labels]
        remarks = check_nesting(present, self.columns, "cluster", dated)
        remarks += overall_remarks(data.groups, parent[tested], present, self.columns)
        for remark in remarks:
            data = Recorded.of(data.cells, data.groups, data.origin.remarking(remark))
        samples = []
        for part in parts_by_group(fine, parent, data.groups.count):
            part = part[np.lexsort([part, *(each[part] for each in labels[::-1])])]
            samples.append(Sample(fine.cells.take(part), tuple(each[part] for each in labels)))
        return data, samples

    def _with_labels(self, fine: Recorded) -> Recorded:
        """Pools with no site are not one more site."""
        for column in self.columns:
            blank = fine.groups.keys[column].blank()
            if blank.all():
                raise InputError(f"The column {quoted(column)} is empty.", option="cluster")
            if pools := int(fine.cells.total()[blank].sum()):
                kept = np.flatnonzero(~blank)
                remark = f"Left out {pools:,} pool{'s' * (pools > 1)} with no {quoted(column)}."
                origin = fine.origin.remarking(remark)
                fine = Recorded.of(fine.cells.take(kept), fine.groups.take(kept), origin)
        return fine


def nested_columns(names: Names | None, option: str) -> tuple[str, ...]:
    columns = tuple(several(names))
    if len(set(map(fold, columns))) < len(columns):
        raise InputError(f"{flag(option)} names the same column twice.", option=option)
    if len(columns) > limits.CLUSTER_LEVELS:
        raise InputError(
            f"{flag(option)} takes at most {limits.CLUSTER_LEVELS} levels.", option=option
        )
    return columns


@contextmanager
def refusing_crossed(columns: Sequence[str], option: str) -> Iterator[None]:
    """Explain a name that is no column because it is lme4's notation for several."""
    try:
        yield
    except InputError as error:
        for name in columns if error.option == option else ():
            if set(name) & set("+*|") and quoted(name) in str(error):
                raise InputError(
                    f"There is no column {quoted(name)}. Crossed levels, such as sites by weeks, "
                    f"cannot be fitted. For nested ones, give {flag(option)} once for each level, "
                    "outermost first.",
                    option=option,
                ) from None
        raise


def cluster_counts(labels: Sequence[Ints]) -> list[int]:
    """For each level. A label belongs to its outer one."""
    depths = range(1, len(labels) + 1)
    return [np.unique(labels[:depth], axis=1).shape[1] for depth in depths]


def check_nesting(
    labels: Sequence[Ints], columns: Sequence[str], option: str, dated: Sequence[bool]
) -> list[str]:
    """Refuse a level that divides nothing or is crossed, and remark on labels that recur.

    Site 1 of two villages is two sites, but a week is the same week everywhere.
    """
    if len(labels) < 2:
        return []
    counts = cluster_counts(labels)
    remarks = []
    for inner, names in enumerate(pairwise(map(quoted, columns)), 1):
        if counts[inner] == counts[inner - 1]:
            raise InputError(
                f"Each {names[0]} has only one {names[1]}, so the second is not a level within "
                f"the first. Give {flag(option)} the outermost level first, or only one of them.",
                option=option,
            )
        if len(np.unique(labels[inner])) < counts[inner]:
            if dated[inner] or _PERIOD.search(columns[inner]):
                raise InputError(
                    f"The same times in {names[1]} occur in several values of {names[0]}, so the "
                    "two are crossed, and only nested levels can be fitted. Make the time a term "
                    "in regress, or give each visit a label of its own.",
                    option=option,
                )
            remarks.append(
                f"The same label in {names[1]} counts as a different cluster in each {names[0]}, "
                f"which makes {counts[inner]:,}. Levels are nested, never crossed."
            )
    return remarks


def overall_remarks(
    groups: Groups, group: Ints, labels: Sequence[Ints], columns: Sequence[str]
) -> list[str]:
    """Two species may share a site, while two villages may only share its label."""
    for name, key in groups.keys.items() if labels else ():
        if key.labels[-1] == OVERALL:
            part = key.index[group] != len(key.labels) - 1
            apart = cluster_counts([labels[0][part], key.index[group][part]])
            if apart[0] < apart[1]:
                return [
                    f"For {quoted(OVERALL)}, a label in {quoted(columns[0])} is one cluster "
                    f"whatever its {quoted(name)}, which makes {apart[0]:,} clusters. If they are "
                    f"{apart[1]:,} different places, give each a label of its own."
                ]
    return []


def _check_correlations(assumed: tuple[float, ...], levels: int, form: str | None) -> None:
    if len(assumed) != levels:
        raise InputError(
            f"Give one --icc for each --cluster, in the same order: {levels}, not {len(assumed)}.",
            option="icc",
        )
    if any(outer > inner for outer, inner in pairwise(assumed)):
        raise InputError(
            "Trials at one site are also in one village, so an inner level's --icc cannot be below "
            "an outer one's. Give the outermost first.",
            option="icc",
        )
    largest = _LARGEST_NORMAL_ICC if form in ("logitnorm", "cloglognorm") else LARGEST_ICC
    if assumed[-1] > largest:
        raise InputError(
            f"With this --form, --icc can be at most {largest}, not {assumed[-1]:g}.", option="icc"
        )
