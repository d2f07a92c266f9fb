"""Users' spreadsheets: given back with their answers, or written anew."""
