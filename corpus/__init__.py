"""Users' files as tables, lists and texts, and the mentions in them."""
