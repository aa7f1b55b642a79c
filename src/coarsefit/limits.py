"""Every stated limit. docs/limits.md lists them for users."""

POOL_SIZE = 10**12
POOLS = 10**15  # In one table; below 2^53, so floats count them exactly.
SMALLEST_AMOUNT = 1e-30
LARGEST_AMOUNT = 1e30
GROUPS = 2_000_000

RULE_REPORTS = 10_000
RULE_COUNT = 10**7  # The largest threshold, or end of a bin.
TABLE_REPORTS = 100
TABLE_COUNTS = 1_001
PATTERN_LENGTH = 12
RULE_FILE_BYTES = 5_000_000

FRACTION_DIGITS = 100_000
# For each group, where the exact interval needs a convolution.
EXACT_REPORTS = 1_001
EXACT_CELLS = 100_000  # Distinct sizes times reports.
EXACT_VALUES = 100_000  # The values that the statistic can plausibly take at a rate.
EXACT_WORK = 30_000_000  # The product of the last two.
LEVEL = 1 - 1e-9

WORKBOOK_BYTES = 1_000_000_000
WORKBOOK_CELLS = 100_000_000
EXCEL_ROWS = 1_048_575
COLUMNS = 16_384
HEADER_ROW = 200  # The header is looked for among this many rows.

RETESTED_SIZE = 200
TERMS = 500
FORMULA_LENGTH = 10_000
FORMULA_DEPTH = 50  # Of brackets, or of steps of arithmetic.
INTERACTION_ORDER = 8
MATRIX_CELLS = 500_000_000
CURVE_POINTS = 10_000_000
SIMULATED_POOLS = 100_000_000
DESIGN_POOLS = 10**9
CLUSTER_POOLS = 1_000
UPLOAD_BYTES = 100_000_000
REPORT_GROUPS = 5_000  # For the audit and the checks in a report or on the page.

PAIRS = 20_000
PROFILED_ROWS = 500  # Past so many distinct rows, a prediction's default limits are Wald's.
CLUSTER_LEVELS = 4
SPECIES = 500
RECIPE_BYTES = 1_000_000
RECIPE_SECTIONS = 200
ACROSS_COLUMNS = 200
PANELS = 24
