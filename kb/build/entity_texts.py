"""Reading the titles, abstracts and aliases of the entities, and sorting their names."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.errors import KbError
from tablelink.common.ragged import Ragged, numbers, whole
from tablelink.kb.buckets import Buckets
from tablelink.kb.build.abstracts import definition, split_titles
from tablelink.kb.build.name_table import NAMES, list_names
from tablelink.kb.build.steps import Build, Part, written_lists
from tablelink.kb.sources.stored.current import ENTITY_TEXTS
from tablelink.kb.workspace import CHUNK, chunk_rows

# Each entity's texts, unfolded. Words are numbered in the order of these columns.
TEXTS = pa.schema(
    dict.fromkeys(("title", "qualifier", "definition", "abstract"), pa.large_string())
)
_ABSTRACT_CHARACTERS = 450
# A bucket of names holds about this many chunks' worth of rows, and is sampled this many times.
_BUCKET_CHUNKS, _SAMPLES = 4, 64


def write_texts(build: Build, popularity: np.ndarray) -> tuple[pa.Table, Buckets, Buckets]:
    """Returns the entities' stored columns; their `TEXTS` by chunk; and all names in order."""
    source, _, work = build
    texts, names = Buckets(work, TEXTS), Buckets(work, NAMES)
    samples: list[np.ndarray] = []
    share = _SAMPLES / (_BUCKET_CHUNKS * CHUNK)

    def read(chunk: int) -> Part:
        entities = source["entities"].read(chunk, ENTITY_TEXTS)
        titles, abstracts = whole(entities["title"]), whole(entities["abstract"])
        short_titles, qualifiers = split_titles(titles)
        openings = pc.utf8_slice_codeunits(abstracts, 0, _ABSTRACT_CHARACTERS)
        described = pc.not_equal(openings, "")
        defined = pa.array(map(definition, openings.filter(described).to_pylist()), openings.type)
        definitions = pc.replace_with_mask(openings, described, defined)
        texts.put(chunk, pa.table([titles, qualifiers, definitions, openings], schema=TEXTS))

        rows, aliases = chunk_rows(chunk, source.size), source["aliases"].read(chunk)
        listed = list_names(rows, titles, short_titles, openings, aliases, popularity)
        # Break ties by chunk, or millions of equal ranks would land in one bucket.
        ranks = numbers(listed["rank"]) | np.uint64((chunk << 16) // source.chunks)
        names.put(chunk, listed.set_column(4, "rank", pa.array(ranks)))
        samples.append(ranks[np.random.default_rng(chunk).random(len(ranks)) < share])
        return {f"entity_{name}": Ragged.of_strings(entities[name]) for name in ENTITY_TEXTS}

    written = build.write(read, "Reading texts")
    if not names.rows:
        raise KbError("no title or alias of the KB has a letter or digit; check its columns")
    stored = {name: written_lists(written, f"entity_{name}").strings() for name in ENTITY_TEXTS}
    cuts = np.unique(np.sort(np.concatenate(samples))[_SAMPLES::_SAMPLES])
    return pa.table(stored), texts, _ranked(build, names, cuts)


def _ranked(build: Build, names: Buckets, cuts: np.ndarray) -> Buckets:
    """A sample sort: each range of ranks between two cuts is a bucket, and is sorted by itself."""
    work = build.work
    ranges, ranked = Buckets(work, NAMES, compress=False), Buckets(work, NAMES)
    for rows in work.map(names.read, len(names), "Dividing names"):
        ranges.deal(rows, np.searchsorted(cuts, numbers(rows["rank"])))
    names.close()
    work.run(lambda n: ranked.put(n, ranges.read(n).sort_by("rank")), len(ranges), "Sorting names")
    ranges.close()
    return ranked
