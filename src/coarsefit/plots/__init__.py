"""Results in, matplotlib figures out. No global state of matplotlib is touched."""
