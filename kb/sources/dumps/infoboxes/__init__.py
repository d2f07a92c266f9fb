"""Wikipedia's infoboxes, in any language, as types, links and values."""
