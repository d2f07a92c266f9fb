"""The Arrow schemas of what is read from a corpus."""

import pyarrow as pa

_SLOT = [("row", pa.int32()), ("col", pa.int32())]
_SPAN = [("start", pa.int32()), ("end", pa.int32())]

TABLES = pa.schema(
    [
        ("source", pa.string()),
        ("url", pa.string()),
        ("table_id", pa.string()),
        ("title", pa.string()),
        # The table's own caption or title row, else its section.
        ("caption", pa.string()),
        # The headings that it stands under, outermost first, joined by " -- ".
        ("section", pa.string()),
        # One string a column, or empty.
        ("header", pa.list_(pa.string())),
        # Every row of the source, header rows too, so that grid[row][col] is a record's cell.
        ("grid", pa.list_(pa.list_(pa.string()))),
        # The numbers of the rows that hold data.
        ("body", pa.list_(pa.int32())),
        # Whether like entities run along rows, with their labels in the first column.
        ("across", pa.bool_()),
        # The cells that span several slots. Their text is repeated in each.
        ("spans", pa.list_(pa.struct([*_SLOT, ("height", pa.int32()), ("width", pa.int32())]))),
        # Spaces in a cell's text that stand for a new line, paragraph or list item.
        ("breaks", pa.list_(pa.struct([*_SLOT, ("at", pa.int32())]))),
        ("anchors", pa.list_(pa.struct([*_SLOT, *_SPAN, ("href", pa.string())]))),
        # Whether it only lays out a page or navigates, so that nothing but targets is linked in it.
        ("layout", pa.bool_()),
        # The day on which its page was fetched, as YYYY-MM-DD, or "".
        ("date", pa.string()),
    ]
)

# Sorted by table, row and column.
MENTIONS = pa.schema(
    [
        # The position of the mention's table among the tables of its block.
        ("table", pa.int32()),
        *_SLOT,
        ("mention", pa.string()),
        *_SPAN,
        # The absolute URL of a hyperlink on the mention, if it has one.
        ("href", pa.string()),
        # A reviewer's answer, which linking keeps: an entity id, "NIL", or null for none.
        ("pinned", pa.string()),
    ]
)

# The lines of cells, in which names are still to be found, with the hyperlinks in each.
LINES = MENTIONS.append(TABLES.field("anchors"))

# Mentions have these too where there are corrections: the row in the file of the one that pins the
# mention, and until spans are settled its pins.Basis.
PINNING = [pa.field("line", pa.int32()), pa.field("basis", pa.int8())]

# Each mention that a correction pinned, with the correction's row in its file.
APPLIED = pa.schema(
    [PINNING[0], ("table_id", pa.string()), *_SLOT, _SPAN[0], ("row_key", pa.string())]
)

REJECTS = pa.schema([("source", pa.string()), ("url", pa.string()), ("reason", pa.string())])

# A null `mention` is the whole cell. Only gold labels and corrections have an `entity`.
TARGETS = pa.schema(
    [("table_id", pa.string()), *_SLOT, ("mention", pa.string()), ("entity", pa.string())]
)
