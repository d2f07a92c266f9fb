"""What a reviewer's answers say about the cells that nobody has answered."""
