"""The public functions, one for each command, and the frozen results that they return."""
