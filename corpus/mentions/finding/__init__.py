"""Finding the names in cells, where no targets are given."""
