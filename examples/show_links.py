"""Prints the records of a run, a table at a time: python examples/show_links.py DIR"""

import sys
from itertools import groupby

import pyarrow.parquet as pq

links = pq.read_table(f"{sys.argv[1]}/links")
links = links.sort_by([(key, "ascending") for key in ("table_id", "row", "col", "start")])
for table_id, records in groupby(links.to_pylist(), lambda record: record["table_id"]):
    print(f"\n{table_id}")
    for record in records:
        entity = record["entity_id"] or "NIL"
        print(f"  {record['mention'][:32]:32}  {entity[:44]:44}  {record['confidence']:.2f}")
