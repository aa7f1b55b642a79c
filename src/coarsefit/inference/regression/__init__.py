"""A rate that varies with covariates, on the same likelihood as one that does not."""
