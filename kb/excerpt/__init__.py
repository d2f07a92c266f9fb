"""A partial index for the shuffled join, filled by requests to the shards."""
