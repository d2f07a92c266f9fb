"""One HTML page in which to review a run."""
