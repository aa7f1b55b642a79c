"""The warnings of a fit, for views whose tables have no column of notes."""

from dataclasses import replace

from coarsefit.errors import listed
from coarsefit.tables.results import ResultTable
from coarsefit.views import notes
from coarsefit.views.view import View


def with_warnings(view: View, table: ResultTable) -> View:
    """The view, with each warning's meaning and the groups that it concerns."""
    names = table.groups.names() if table.groups.keys else [""] * len(table)
    blocks = list(view.blocks)
    legend = dict(view.legend)
    for warning in ("poor-fit", "worse-than-chance"):
        rows = zip(names, table.columns["notes"], strict=True)
        groups = list(dict.fromkeys(name for name, words in rows if warning in words))
        if groups:
            legend |= notes.legend([[warning]])
        if groups and table.groups.keys:
            blocks.append(f"The warning {warning} applies to {listed(groups)}.")
    return replace(view, blocks=blocks, legend=legend)
