"""Making the taxonomy acyclic."""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import numbers
from tablelink.kb.sources.merge.ids import Repairs


def merge_taxonomy(table: pa.Table, repairs: Repairs) -> list[pa.Array]:
    """The children and parents of the distinct edges, less those that close a cycle."""
    table = table.drop_null()
    if not len(table):
        return table.columns
    # Importing these takes longer than building a small catalogue's index.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    names = pc.unique(pa.chunked_array([c.combine_chunks() for c in table.columns])).sort()
    children, parents = (numbers(pc.index_in(end, names)).astype(np.int64) for end in table.columns)
    children, parents = np.divmod(np.unique(children * len(names) + parents), len(names))

    graph = coo_array((np.ones(len(children), bool), (children, parents)), (len(names),) * 2)
    _, component = connected_components(graph, connection="strong")
    in_cycle = component[children] == component[parents]
    # Where a cycle is entered from below is taken as its most specific class.
    entries = parents[~in_cycle & np.isin(parents, children[in_cycle])]
    cut = _back_edges(children, parents, np.flatnonzero(in_cycle), entries)
    repairs["taxonomy edges that closed a cycle dropped"] += len(cut)
    return [names.take(np.delete(end, cut)) for end in (children, parents)]


def _back_edges(
    children: np.ndarray, parents: np.ndarray, edges: np.ndarray, entries: np.ndarray
) -> list[int]:
    """Those of `edges` by which a depth-first search returns to a class on its own path."""
    upward = defaultdict(list)
    for edge in edges[::-1].tolist():
        upward[int(children[edge])].append(edge)
    cut = []
    on_path: dict[int, bool] = {}
    for root in [*entries.tolist(), *children[edges].tolist()]:
        path = [] if root in on_path else [root]
        while path:
            on_path[path[-1]] = bool(remaining := upward[path[-1]])
            if not remaining:
                path.pop()
                continue
            edge = remaining.pop()
            parent = int(parents[edge])
            if parent not in on_path:
                path.append(parent)
            elif on_path[parent]:
                cut.append(edge)
    return cut
