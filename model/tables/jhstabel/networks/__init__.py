"""The hybrid matcher and the global decision model."""
