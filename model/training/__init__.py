"""Learning models from labelled sets."""
