"""Reading an index that is not at hand, by asking its shards for what lookup lacks."""
