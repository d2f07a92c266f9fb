"""What a table's columns hold: their types, and the relations between them."""
