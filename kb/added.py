"""The mark on what `populate` adds to a KB, which keeps it from becoming evidence for itself."""

# Starts the id of an added entity, the property of an added link, and the text of an added alias.
MARK = "tablelink:"
# The bit of such an alias in `name_origin` (build/name_table.py).
ADDED = 1 << 7
