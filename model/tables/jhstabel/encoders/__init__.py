"""What spelling cannot see: names in another script, and other words for the same thing."""
