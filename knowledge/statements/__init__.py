"""New links and values for entities."""
