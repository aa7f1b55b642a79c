"""The few rows that the page shows, with the chosen columns and any faulty cell marked."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from coarsefit.errors import InputError, quoted
from coarsefit.model.rule import fold
from coarsefit.tables.table import split_part
from coarsefit.web.analyze.tables import Look

_SHOWN_ROWS = 6
_LONGEST_CELL = 60


def preview(
    look: Look, roles: Mapping[str, str], fault: InputError | None, files: int
) -> dict[str, Any]:
    """`roles` gives the label of the field that names each column."""
    labels = {fold(split_part(name)[0]): label for name, label in roles.items()}
    faulty_row = fault.row if fault else None
    faulty = {each.name for each in look.columns if fault and fold(each.name) == fold(fault.column)}
    # The columns that matter come first, so that they are in view on any screen.
    columns = sorted(
        look.columns, key=lambda each: (each.name not in faulty, fold(each.name) not in labels)
    )
    places = range(len(look.row_numbers))
    first = islice((i for i in places if any(each.rows[i] for each in columns)), _SHOWN_ROWS)
    shown = sorted({*first, *(i for i in places if look.row_numbers[i] == faulty_row)})
    among = f", one of {files:,} files," if files > 1 else ""
    header = f" has its header in row {look.header_row}" if look.header_row else ""
    return {
        "caption": f"{quoted(look.name)}{among}{header}. The columns in use are marked.",
        "columns": [{"name": each.name, "role": labels.get(fold(each.name))} for each in columns],
        "rows": [
            {
                "number": look.row_numbers[i],
                "cells": [each.rows[i][:_LONGEST_CELL] for each in columns],
                "faults": [
                    look.row_numbers[i] == faulty_row and (each.name in faulty or not faulty)
                    for each in columns
                ],
            }
            for i in shown
        ],
    }
