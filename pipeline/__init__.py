"""Jobs, runners, the command line and the Python API."""
