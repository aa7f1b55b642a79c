"""Results in words and small tables, for the terminal, the notebook, the report and the page."""
