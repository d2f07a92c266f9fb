"""New entities, and new names for known ones."""
