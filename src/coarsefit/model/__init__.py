"""Rules, hidden distributions and the likelihood of what was recorded."""
