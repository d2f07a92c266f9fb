"""The records that linking writes."""

import pyarrow as pa

NIL = "NIL"
ANSWER = [
    ("entity_id", pa.string()),
    ("entity_title", pa.string()),
    ("confidence", pa.float32()),
    ("candidates", pa.list_(pa.struct([("entity_id", pa.string()), ("score", pa.float32())]))),
]

LINKS = pa.schema(
    [
        ("source", pa.string()),
        ("url", pa.string()),
        ("table_id", pa.string()),
        ("row", pa.int32()),
        ("col", pa.int32()),
        ("mention", pa.string()),
        ("start", pa.int32()),
        ("end", pa.int32()),
        *ANSWER,
    ]
)
