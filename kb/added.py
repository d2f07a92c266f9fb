"""The mark on what `populate` adds to a KB, which keeps it from becoming evidence for itself."""

# Starts the id of an added entity, the property of an added link, and the text of an added alias.
MARK = "tablelink:"
# The bit of such an alias among the origins of kb/names.py.
ADDED = 1 << 7
