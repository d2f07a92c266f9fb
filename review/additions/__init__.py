"""The curator's page: what `populate` added, beside its cells, to be read and rejected."""
