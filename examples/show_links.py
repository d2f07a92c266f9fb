"""Prints some of a run's links: python examples/show_links.py DIR [NAME ...]

With no NAME, it prints the names that mean several things, and then those that the KB lacks.
"""

import sys
from collections import defaultdict

import pyarrow.parquet as pq


def show(links: list[dict]) -> None:
    for link in links:
        entity = link["entity_id"] or "NIL"
        print(f"  {link['mention']:16} {entity:26} {link['confidence']:.2f}  {link['table_id']}")


folder, *names = sys.argv[1:]
order = [(column, "ascending") for column in ("mention", "table_id", "row", "col")]
links = pq.read_table(f"{folder}/links").sort_by(order).to_pylist()
if names:
    show([link for link in links if link["mention"] in names])
else:
    meanings = defaultdict(set)
    for link in links:
        meanings[link["mention"]].add(link["entity_id"])
    print("\nNames that mean several things:")
    show([link for link in links if len(meanings[link["mention"]]) > 1])
    print("\nNames that the KB lacks:")
    show([link for link in links if link["entity_id"] is None])
    print(f"\nTo see all {len(links)} links and their evidence: tablelink serve {folder}")
