"""What the analysis page asks of the library."""
