"""The options of the jobs that give one estimate for each group."""

from coarsefit.tables.options import ReadOptions
from coarsefit.tables.presentation import LayoutOptions


class EstimateOptions(ReadOptions, LayoutOptions, total=False):
    pass
