"""What the join knows of a KB as a whole. An index of several shards stores it."""
