"""Whether the model holds."""
