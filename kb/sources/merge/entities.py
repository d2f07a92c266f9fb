"""Making one record of all the rows that describe an entity, a chunk at a time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import numbers, offsets_of, whole
from tablelink.kb.sources.merge.ids import EXCLUDED, OWN
from tablelink.kb.sources.merged import ALIASES, ENTITIES
from tablelink.kb.sources.tables.source_schemas import OTHER_LANGUAGE


def merge_entities(rows: pa.Table, views: pa.Table) -> tuple[pa.Table, pa.Table, int]:
    """The entities, the other names that their rows give, and how many had no title.

    `rows` are those of a chunk, with their `entity`, `precedence` and place in the sources, `row`.
    """
    rows = rows.sort_by([("entity", "ascending"), ("row", "ascending")])
    entity, precedence = numbers(rows["entity"]), numbers(rows["precedence"])
    owners, ranks = entity - entity[0], numbers(rows["language_rank"].fill_null(0))
    size = owners[-1] + 1

    def best(column: str, allowed: np.ndarray, *keys: np.ndarray) -> pa.Array:
        """Of each entity, the allowed cell with the lowest keys, and then the first; or null."""
        order = np.lexsort((*reversed(keys), owners))
        order = order[(allowed & numbers(rows[column].is_valid()))[order]]
        order = order[np.diff(owners[order], prepend=-1) != 0]
        chosen = np.full(size, -1)
        chosen[owners[order]] = order
        return whole(rows[column]).take(pa.array(chosen, mask=chosen < 0))

    # An excluded id that redirects, such as an obsolete term, passes on its names alone.
    describes, is_foreign = precedence != EXCLUDED, ranks == OTHER_LANGUAGE
    ids, titles = (
        best("id", precedence == OWN),
        best("title", describes, is_foreign, precedence, ranks),
    )
    if untitled := titles.null_count:
        names = pc.replace_substring_regex(ids, r"^(?:\w+://.*[/#]|[a-z]+:)(.+)$", r"\1")
        titles = pc.coalesce(titles, pc.utf8_trim_whitespace(pc.replace_substring(names, "_", " ")))
    # The longest, so that an article's lead wins over a description of three words.
    lengths = numbers(pc.binary_length(rows["abstract"]).fill_null(0))
    abstracts = best("abstract", describes, ranks, -lengths).fill_null("")

    # All of an entity's types, each once, in the order given.
    types, at = _items(rows["types"])
    pairs = owners[at].astype(np.int64) << 32 | numbers(types.dictionary_encode().indices)
    kept = np.flatnonzero(describes[at])
    kept = np.sort(kept[np.unique(pairs[kept], return_index=True)[1]])
    offsets = offsets_of(np.bincount(owners[at[kept]], minlength=size))
    types = pa.LargeListArray.from_arrays(offsets, types.take(kept))

    # The greatest figure that a row gives, plus all the views, summed in one order on every build.
    popularity, views = np.zeros(size), views.sort_by("count")
    np.maximum.at(popularity, owners, numbers(rows["popularity"].fill_null(0)))
    np.add.at(popularity, numbers(views["entity"]) - entity[0], numbers(views["count"]))

    is_other = numbers(pc.not_equal(rows["title"], titles.take(owners)).fill_null(False))
    is_other &= ~is_foreign
    listed, at = _items(rows["aliases"])
    names = pa.concat_arrays([whole(rows["title"]).filter(is_other), listed])
    named = [names, np.append(entity[is_other], entity[at]), np.zeros(len(names))]
    merged = pa.table([ids, titles, abstracts, types, popularity], schema=ENTITIES)
    return merged, pa.table(named, schema=ALIASES), untitled


def _items(column: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The items of all lists but the null ones, and the row of each."""
    lists = whole(column)
    items = lists.flatten()
    rows = np.arange(len(lists)).repeat(numbers(pc.list_value_length(lists).fill_null(0)))
    return items.drop_null(), rows[numbers(items.is_valid())]
