"""What the columns are probably for. One is taken only if nothing else would do; else we ask.

A suggestion only fills a control. No job runs until the user has confirmed it.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

from coarsefit.errors import quoted
from coarsefit.web.analyze.columns import Sample
from coarsefit.web.analyze.fields.base import TYPED
from coarsefit.web.analyze.prompts import Answer, Prompt

_RESULT = "result results report outcome resultado resultat ergebnis"
_FINDING = "present positive pos infected detected growth grew reactive wnv virus pcr"
_NOT_A_FINDING = "tested submitted received sent valid qc control ctrl pooled gravid fed sex"
_NEGATIVE = "negative negatives neg uninfected"
_POSITIVE = "positive positives pos infected responding responders response dead"
_POOLS = "pools tubes wells droplets partitions replicates reps plates animals mice cultures"
_TRIALS = (
    "mosquitoes mosquitos mosq insects ticks flies midges seeds females specimens individuals "
    "swabs plants leaves fish"
)
_HOW_MANY = "count num number no n total tested # qty quantity"
_NOT_TESTED = "caught collected trapped catch males male"
_AMOUNT = "amount volume vol dose mass weight inoculum cells"
_DILUTION = "dilution dil df fold log log10 power"
_PER_POOL = "pool size group of in per each the " + _HOW_MANY.replace("total", "") + " " + _TRIALS
_DIVIDING = ("by.", "between", "formula.", "species")
_NOTHING_FOUND = re.compile(r"(?i)|-+|0|no|none|nil|n/?[ad]|neg.*|no(t|ne)? .*")
_MOST_ANSWERS = 8


class Suggestion(NamedTuple):
    values: Mapping[str, str]
    question: Prompt | None = None


def suggest(columns: Sequence[Sample], chosen: Mapping[str, str], task: str = "fit") -> Suggestion:
    """Values for the controls that the user has not touched, as far as the first doubt."""
    reader = _Reader(columns, chosen)
    question = reader.outcome() or reader.measure() or reader.weights()
    question = question or reader.repeats() or reader.dilution()
    if not question and reader.value("shape") != "export":
        reader.groups(task)
        reader.nouns()
    return Suggestion(reader.suggested, question)


def has_outcome(columns: Sequence[Sample]) -> bool:
    """Whether a sheet could hold results at all."""
    reader = _Reader(columns, {})
    return bool(reader.results() or reader.positives() or reader.readings())


class _Reader:
    def __init__(self, columns: Sequence[Sample], chosen: Mapping[str, str]) -> None:
        self._columns = [column for column in columns if column.cells]
        self._chosen = chosen
        self.suggested: dict[str, str] = {}

    def value(self, name: str) -> str:
        return self._chosen.get(name, self.suggested.get(name, ""))

    def take(self, **values: str) -> None:
        self.suggested |= {name: v for name, v in values.items() if name not in self._chosen}

    def column(self, role: str) -> Sample | None:
        return next((each for each in self._columns if each.name == self.value(role)), None)

    def free(self) -> list[Sample]:
        """The columns that have no role in the chosen shape."""
        outcome = ("positives", "pools", "negatives") if self.is_batch else ("report", "freq")
        used = {self.value(role) for role in (*outcome, self.value("measure"))}
        return [each for each in self._columns if each.name not in used]

    @property
    def is_batch(self) -> bool:
        return self.value("shape") in ("batch", "split")

    def counts(self) -> list[Sample]:
        return [each for each in self.free() if each.is_count and not each.says("% percent rate")]

    def results(self) -> list[Sample]:
        return [
            each
            for each in self._columns
            if each.has_result_words
            or (each.is_yes_or_no and not each.says(f"{_NOT_A_FINDING} {_NEGATIVE} size"))
            or (each.says(_RESULT) and not each.is_dated and not each.is_label)
            if not each.says("control ctrl qc")
            and not (each.is_yes_or_no and each.says(f"{_POOLS} {_AMOUNT} {_TRIALS} count freq n"))
        ]

    def positives(self) -> list[Sample]:
        return [
            each
            for each in self._columns
            if each.is_count and (each.says(_POSITIVE) or _counts_an_effect(each))
            if not each.says("% percent rate control")
        ]

    def readings(self) -> list[Sample]:
        """Plate counts beside their amounts, and cycle thresholds."""
        plated = any(each.says(f"{_AMOUNT} dilution") for each in self._columns)
        return [
            each
            for each in self._columns
            if each.says("ct cq") or each.says("colonies cfu plaques" + " count" * plated)
        ]

    def outcome(self) -> Prompt | None:
        if "shape" not in self._chosen:
            self.take(shape=self._shape())
        if self.is_batch:
            return self._batch()
        if self.value("shape") not in ("pool", "member"):
            return None
        question = None if "report" in self._chosen else self._report()
        report = self.column("report")
        if report and report in self.readings() and not report.says("ct cq"):
            crowded = any(cell.upper() == "TNTC" for cell in report.cells)
            self.take(rule="count:" if crowded else "count")
        elif report and report.says("ct cq") and not report.is_yes_or_no:
            self.take(positive_if="<=")
        return question

    def _shape(self) -> str:
        if self._chosen.get("report") or any(each.has_result_words for each in self._columns):
            return "pool"
        if all(any(each.says(size) for each in self.counts()) for size in ("large", "small")):
            return "tray"
        counted = any(each.is_count and each.says(_POOLS) for each in self._columns)
        is_batch = any(counted or not each.is_yes_or_no for each in self.positives())
        return "batch" if is_batch else "pool"

    def _report(self) -> Prompt | None:
        found = self.results() or self.readings()
        worded = [each for each in found if each.has_result_words]
        headed = [each for each in found if each.says(_RESULT)]
        likely = [each for each in found if each in (*worded, *headed) or each.says(_FINDING)]
        confirmed = any(each.says("confirmed confirmation final") for each in found)
        alone = len(found) == 1 and (likely or not found[0].is_yes_or_no)
        sure = len(likely) == 1 and (likely == headed or (likely == worded and len(found) == 1))
        if alone or (sure and not confirmed):
            self.take(report=(likely or found)[0].name)
            return None
        answers = [
            Answer(each.name, {"shape": self.value("shape"), "report": each.name}) for each in found
        ]
        if len(self.counts()) > 1:
            batch = Answer("Each row counts several pools: positive and tested", {"shape": "batch"})
            answers = [*answers[: _MOST_ANSWERS - 1], batch]
        if not found:
            for shape, held in (("wide_batch", "positive tubes"), ("wide_pool", "results")):
                wide = {"shape": shape, "measure": "amount"}
                answers.append(Answer(f"Each dilution has a column of {held}", wide, "series"))
        return _question("Which column holds each pool's result?", "report", answers)

    def _batch(self) -> Prompt | None:
        found = self.positives()
        if "positives" not in self._chosen:
            if len(found) != 1:
                possible = found or [each for each in self.counts() if not each.is_label]
                answers = [Answer(each.name, {"positives": each.name}) for each in possible]
                return _question("Which column counts the positive pools?", "positives", answers)
            self.take(positives=found[0].name)
        positives = self.column("positives")
        if not positives or self._chosen.keys() & {"pools", "negatives"}:
            return None
        counts = [each for each in self.counts() if not each.is_label and each not in found]
        negatives = [each for each in counts if each.says(_NEGATIVE)]
        enough = [each for each in counts if each.bounds(positives) and each not in negatives]
        named = [each for each in enough if each.says(_POOLS) and not each.says("size per")]
        if len(named) == 1 and self.value("shape") == "batch":
            self.take(pools=named[0].name)
            return None
        if len(negatives) == 1 and not named and self._chosen.get("shape") != "batch":
            self.take(shape="split", negatives=negatives[0].name)
            return None
        answers = [
            Answer(each.name, {"shape": "batch", "pools": each.name}) for each in named or enough
        ]
        answers.append(Answer("It is the same in every row", {"pools": TYPED}, "pools"))
        return _question("Which column counts the pools that were tested?", "pools", answers)

    def measure(self) -> Prompt | None:
        if self.value("shape") not in ("pool", "batch", "split"):
            return None
        measure = self._chosen.get("measure")
        if (measure or "size") in self._chosen:
            self.take(measure="size")
            return None
        unsuited = f"{_POSITIVE} {_NEGATIVE} {_RESULT} {_DILUTION} retest"
        counts = [each for each in self.counts() if not each.says(unsuited)]
        stated = [each for each in counts if _states_a_pools_size(each)]
        possible = stated or [each for each in counts if not (each.is_label or each.is_serial)]
        likely = stated or [each for each in possible if each.says(f"{_HOW_MANY} {_TRIALS} size")]
        amounts = [each for each in self.free() if each.is_numeric and each.says(_AMOUNT)]
        if measure:
            amounts = amounts if "amount" in measure else []
            stated, possible, likely = (stated, possible, likely) if "size" in measure else [[]] * 3
        if len(likely) == 1 and (stated or (not amounts and self._is_a_size(likely[0]))):
            self.take(measure=measure or "size", **{measure or "size": likely[0].name})
            return None
        if len(amounts) == 1 and not likely and (measure or not self._may_be_a_total(amounts[0])):
            self.take(measure=measure or "amount", **{measure or "amount": amounts[0].name})
            return None
        sizes = [each for each in likely or possible if each not in amounts]
        return None if measure else self._ask_for_measure(sizes, amounts)

    def _is_a_size(self, column: Sample) -> bool:
        """In a batch, a number of insects may be of each pool or of them all."""
        unclear = column.says_only("number no num #") or column.says(f"{_NOT_TESTED} {_POOLS}")
        known = column.says_only(f"{_HOW_MANY} {_TRIALS} of in pool cx culex")
        return known and not unclear and not self.is_batch

    def _may_be_a_total(self, amount: Sample) -> bool:
        """An instrument gives the volume of a whole well, which holds thousands of partitions."""
        pools = self.column("pools") or self.column("negatives")
        many = pools is not None and any(number and number > 500 for number in pools.numbers)
        return self.is_batch and (many or amount.says("total"))

    def _ask_for_measure(self, sizes: Sequence[Sample], amounts: Sequence[Sample]) -> Prompt:
        answers = []
        for measure, columns in (("size", sizes), ("amount", amounts)):
            for column in columns:
                per_pool = {"measure": measure, measure: column.name}
                total = {"measure": f"total_{measure}", f"total_{measure}": column.name}
                if self.is_batch:
                    answers.append(Answer(f"{quoted(column.name)} is for each pool", per_pool))
                    answers.append(Answer(f"{quoted(column.name)} is the row's total", total))
                else:
                    answers.append(Answer(column.name, per_pool))
        answers = answers[:_MOST_ANSWERS]
        for each in self.free():
            if not self.is_batch and each.says("pool") and each.distinct < len(each.cells):
                label = f"Each row is one member of its {quoted(each.name)}"
                answers.append(Answer(label, {"shape": "member", "pool_id": each.name}))
        for measure, words in (("size", "size"), ("amount", "volume or dose")):
            same = {"measure": measure, measure: TYPED}
            answers.append(Answer(f"Every pool has the same {words}", same, measure))
        return Prompt("How much is in each pool?", "size", answers)

    def weights(self) -> Prompt | None:
        """A column of frequencies that went unused would give a wrong rate quietly."""
        if self.value("shape") != "pool" or "freq" in self._chosen:
            return None
        words = "freq frequency frequencies count n number num no # of pools tubes wells replicates"
        found = [e for e in self.counts() if e.says_only(words) and not e.is_serial]
        if not found:
            return None
        answers = [Answer(f"{quoted(e.name)} counts such pools", {"freq": e.name}) for e in found]
        one = Answer("Each row is one pool", {"freq": ""})
        return Prompt("Does a row stand for several identical pools?", "freq", [*answers, one])

    def repeats(self) -> Prompt | None:
        """A pool that has a row for each member or each test would be counted several times."""
        report, measure = self.column("report"), self.column(self.value("measure"))
        if self.value("shape") != "pool" or "pool_id" in self._chosen or not report or not measure:
            return None
        for each in self.free():
            is_an_id = each.says("pool well") and each.says_only("pool well id number no # code")
            repeats = each.distinct < len(each.cells)
            if is_an_id and repeats and each.settles(report) and each.settles(measure):
                answers = [
                    Answer("Yes, count each once", {"pool_id": each.name}),
                    Answer("No, every row is a pool", {"pool_id": ""}),
                ]
                text = f"Are rows with the same {quoted(each.name)} one pool?"
                return Prompt(text, "pool_id", answers)
        return None

    def dilution(self) -> Prompt | None:
        if "amount" not in self.value("measure") or "dilution" in self._chosen:
            return None
        found = [each for each in self.free() if each.says(_DILUTION)]
        amount = self.column(self.value("measure"))
        # An amount that never changes cannot hold the dilution already.
        if len(found) == 1 and (amount is None or amount.distinct == 1):
            self.take(dilution=found[0].name)
        elif found:
            answers = [Answer(f"Apply {quoted(e.name)}", {"dilution": e.name}) for e in found]
            already = Answer("They allow for it already", {"dilution": ""})
            return Prompt("Must the amounts still be diluted?", "dilution", [*answers, already])
        return None

    def nouns(self) -> None:
        """The confirmation and the results then call things by the same names."""
        measure = "size" if self.value("shape") == "member" else self.value("measure")
        if "size" in measure and self.value("shape") != "tray":
            are_mosquitoes = "mosq" in self.value(measure).lower()
            self.take(trial_name="mosquitoes" if are_mosquitoes else "individuals")
        pools = self.column("pools") if self.value("shape") == "batch" else None
        for noun in ("wells", "tubes"):
            if pools and pools.says(noun):
                self.take(pool_name=noun)

    def _names_findings(self, column: Sample) -> bool:
        """A column of what was found, unlike one of what was sought, would group by the result."""
        outcome = self.column("positives" if self.is_batch else "report")
        rows = zip(column.rows, outcome.rows if outcome else column.rows, strict=True)
        return any(result and _NOTHING_FOUND.fullmatch(cell) for cell, result in rows)

    def groups(self, task: str) -> None:
        """Different targets, or the samples of an assay, never share one rate."""
        labels = [each for each in self.free() if not each.is_numeric and not each.is_dated]
        species = [each for each in labels if each.says("species spp taxon")]
        if task == "vector_index" and len(species) == 1:
            self.take(species=species[0].name)
        targets = [each for each in labels if each.says("target pathogen analyte virus")]
        apart = [each for each in targets if not self._names_findings(each)]
        if task == "fit" and "amount" in self.value("measure"):
            samples = [each for each in labels if each.says("sample") and each.distinct > 1]
            apart += [each for each in samples if self.is_batch or each.distinct < len(each.cells)]
        used = [value for name, value in self._chosen.items() if name.startswith(_DIVIDING)]
        places = (f"by.{n}" for n in count() if f"by.{n}" not in self._chosen)
        unused = (each.name for each in apart if each.name not in used)
        # The page's script notes each group that the user removes by its column's name.
        names = (name for name in unused if f"not by {name}" not in self._chosen)
        self.take(**dict(zip(places, names, strict=False)))


def _counts_an_effect(column: Sample) -> bool:
    """Such as `Wells with CPE`, and never `Wells without CPE`."""
    return column.says("cpe") and column.says_only(f"cpe with showing of number # {_POOLS}")


def _states_a_pools_size(column: Sample) -> bool:
    per_pool = "per pool" in column.heading or "in pool" in column.heading
    return column.says_only(_PER_POOL) and (column.says("size") or per_pool)


def _question(text: str, field: str, answers: Sequence[Answer]) -> Prompt:
    other = Answer("Choose among all the columns", {}, field)
    return Prompt(text, field, [*answers[:_MOST_ANSWERS], other])
