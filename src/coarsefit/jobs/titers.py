"""`--titer`: rates as 50% infectious doses, by likelihood or by a classical endpoint."""

import math
from dataclasses import replace

import numpy as np

from coarsefit.errors import InputError, listed
from coarsefit.inference.endpoints import ENDPOINTS, endpoints
from coarsefit.jobs.rates import Rates
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import POISSON
from coarsefit.model.rules import Alarm, is_perfect_alarm
from coarsefit.views.titers import ENDS, in_titers

_OUTSIDE = "estimate-outside-interval"


def require_titration(cells: Cells, estimator: str | None, modelled: bool) -> None:
    """`modelled` says that the fit allows for clusters or for a test's uncertain accuracy."""
    classical = estimator in ENDPOINTS
    asked = f"`--estimator {estimator}`" if classical else "--titer"
    option = "estimator" if classical else "titer"
    if cells.hidden is not POISSON or not isinstance(cells.rule, Alarm):
        raise InputError(
            f"{asked} is for wells that are positive or negative, each with an --amount of sample.",
            option=option,
        )
    if classical and (modelled or not is_perfect_alarm(cells.rule)):
        raise InputError(
            f"{asked} cannot allow for clusters or for a test's errors. Use --titer alone.",
            option=option,
        )


def with_endpoints(rates: Rates, estimator: str) -> Rates:
    """The rates that a classical endpoint implies, beside the likelihood's limits."""
    table = rates.table
    log_dose, faults = endpoints(rates.cells[0], estimator)
    names = np.array(table.groups.names())
    remarks = [
        f"{ENDPOINTS[estimator].name} needs {need}"
        + (f", unlike {listed(names[failed], 6)}." if table.groups.keys else ".")
        for need, failed in faults.items()
        if failed.any()
    ]
    if np.isnan(log_dose).all():
        raise InputError(
            f"{' '.join(remarks)} For the likelihood's titer, which needs no such thing, give "
            "--titer and leave out --estimator.",
            option="estimator",
        )
    rate = math.log(2) * np.exp(-log_dose) * table.settings["per"]
    outside = (rate < table.columns["low"]) | (rate > table.columns["high"])
    refused = np.logical_or.reduce(list(faults.values()))
    added = np.select([refused, outside], ["no-endpoint", _OUTSIDE], "").tolist()
    notes = [
        (*own, note) if note else own
        for own, note in zip(table.columns["notes"], added, strict=True)
    ]
    changed = replace(
        table,
        settings={**table.settings, "estimator": estimator},
        columns={**table.columns, "rate": rate, "notes": notes},
        origin=table.origin.remarking(*remarks),
    )
    return replace(rates, table=changed)


def bounds_in_titers(bounds: Rates) -> Rates:
    """Beside titers, a threshold is in TCID50 too."""
    return replace(bounds, table=in_titers(with_titers(bounds).table))


def with_titers(rates: Rates) -> Rates:
    """Half the wells are infected by a dose that holds log 2 infectious units on average."""
    table = rates.table
    titers = {f"tcid50{end}": table.columns[name] / math.log(2) for end, name in ENDS.items()}
    with np.errstate(divide="ignore"):
        logs = {f"log10_{name}": np.log10(values) for name, values in titers.items()}
    origin = replace(table.origin, nouns={"pools": "wells", **table.origin.nouns})
    columns = {**table.columns, **titers, **logs}
    return replace(rates, table=replace(table, columns=columns, origin=origin))
