"""The exports and trays that are known by name. Each is a description, which `exports` applies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

Headings = Sequence[str]  # What one column is called, in each version of an export.


class Skip(NamedTuple):
    """The rows with a cell that matches a pattern, whatever its case."""

    column: Headings
    pattern: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Export:
    name: str
    signature: Sequence[Headings]  # A table that has all these columns is this export.
    roles: Mapping[str, Headings]  # The column of each option that the user leaves out.
    nouns: Mapping[str, str]
    # Never pooled over. The later columns tell apart targets that were left without a name.
    targets: Sequence[Headings]
    samples: Sequence[Headings] = ()  # Kept apart too, if the user names no column at all.
    words: Mapping[str, str] = field(default_factory=dict)  # As in --means.
    summaries: Sequence[Skip] = ()  # Rows that restate other rows.
    failures: Sequence[Skip] = ()  # Rows whose numbers are not a result.
    well: Headings = ()
    merged: Headings = ()  # Lists the wells that a row adds up.
    stage: Headings = ()  # Numbers the tests of a pool, of which later ones depend on the first.
    concentration: Headings = ()  # The instrument's own, per microlitre.
    lacking: str = ""  # What to do if it holds no size or amount.


_ASK_FOR_VOLUME = (
    "Give the volume of one partition in microlitres with --amount: 0.85 nL is 0.00085. It "
    "differs between instruments and between versions of their software."
)
_QUANTASOFT_CONCENTRATION = ("Concentration",)
_QX_CONCENTRATION = ("Conc(copies/µL)", "Conc(copies/uL)")
_NO_CALL = "No Call, where the reader could set no threshold"

EXPORTS = (
    Export(
        name="Bio-Rad's QuantaSoft",
        signature=[["Well"], ["Positives"], ["AcceptedDroplets"]],
        roles={"positives": ["Positives"], "pools": ["AcceptedDroplets"]},
        nouns={"pools": "droplets"},
        targets=[["Target", "Assay"], ["TargetType", "TypeAssay"]],
        samples=[["Sample"]],
        failures=[Skip(_QUANTASOFT_CONCENTRATION + _QX_CONCENTRATION, "no call", _NO_CALL)],
        well=["Well"],
        merged=["MergedWells"],
        concentration=_QUANTASOFT_CONCENTRATION + _QX_CONCENTRATION,
        lacking=_ASK_FOR_VOLUME,
    ),
    Export(
        name="Bio-Rad's QX Manager",
        signature=[["Well"], ["Positives"], ["Accepted Droplets"]],
        roles={"positives": ["Positives"], "pools": ["Accepted Droplets"]},
        nouns={"pools": "droplets"},
        targets=[["Target"], ["DyeName(s)"]],
        samples=[["Sample"], *([f"Sample description {number}"] for number in (1, 2, 3, 4))],
        failures=[Skip(_QX_CONCENTRATION, "no call", _NO_CALL)],
        well=["Well"],
        merged=["MergedWells"],
        concentration=_QX_CONCENTRATION,
        lacking=_ASK_FOR_VOLUME,
    ),
    Export(
        name="Absolute Q",
        signature=[["Well"], ["Total"], ["Positives"], ["Sample", "Name"]],
        roles={"positives": ["Positives"], "pools": ["Total"], "dilution": ["DF"]},
        nouns={"pools": "partitions"},
        targets=[["Target"], ["Dye"]],
        samples=[["Sample", "Name"]],
        summaries=[Skip(["Well"], "average|pooled|", "a summary of other wells")],
        well=["Well"],
        concentration=["Conc. cp/uL", "Conc."],
        lacking=_ASK_FOR_VOLUME,
    ),
    Export(
        name="VectorSurv",
        signature=[
            ["num_count"],
            ["test_target_acronym", "target_acronym"],
            ["test_status_name", "status_name"],
        ],
        roles={
            "size": ["num_count"],
            "report": ["test_status_name", "status_name"],
            "pool_id": ["pool_id", "id"],
        },
        nouns={},
        targets=[["test_target_acronym", "target_acronym"]],
        summaries=[Skip(["test_target_acronym", "target_acronym"], "na|", "not tested")],
        words={"Confirmed": "positive", "Pending": "skip"},
    ),
    Export(
        name="NEON",
        signature=[["testingVialID"], ["testPathogenName"], ["testResult"]],
        roles={"size": ["poolSize"], "report": ["testResult"], "pool_id": ["testingVialID"]},
        nouns={"trials": "mosquitoes"},
        targets=[["testPathogenName"]],
        summaries=[Skip(["finalResult"], "n", "not the pool's final result")],
        well=["testingVialID"],
        stage=["testNumber"],
        lacking=(
            "The pools' sizes are in its table mos_pathogenpooling. Add "
            "`--join mos_pathogenpooling.csv` and `--on testingVialID`."
        ),
    ),
)


class Wells(NamedTuple):
    """The wells of one size in a tray."""

    name: str  # A word in the heading of their column.
    number: int
    millilitres: float


# The maker states no volumes. These give its tables of most probable numbers.
TRAYS: Mapping[str, Sequence[Wells]] = {
    "quanti-tray": [Wells("positive", 51, 100 / 51)],
    "quanti-tray-2000": [Wells("large", 49, 1.9), Wells("small", 48, 0.16)],
}
