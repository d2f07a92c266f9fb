"""Knowledge bases: sources, the memory-mapped index, and candidate lookup."""
