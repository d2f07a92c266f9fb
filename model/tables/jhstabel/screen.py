"""A few trees that drop hopeless candidates before the pruner's features, which cost far more.

They read what lookup already knows. Every bearer of a mention's name passes, since only its row can
tell which one is meant.
"""

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import BY_ROW, IMPLIED
from tablelink.model.features.lookup_features import lookup_features
from tablelink.model.tables.jhstabel.context import Context
from tablelink.model.tables.jhstabel.habit_features import title_coverage
from tablelink.model.tables.jhstabel.kernels import leads
from tablelink.model.tables.jhstabel.local_features import kb_features
from tablelink.model.tables.jhstabel.row_features import Features


def screen_features(
    context: Context, candidates: pa.Table, groups: Ragged, index: Index
) -> Features:
    """`groups` holds the entities of each mention's `candidates`."""
    features, layout, rows = lookup_features(index, candidates), context.layout, groups.rows
    namesakes = np.bincount(rows, features["exact"], groups.size)
    named = np.bincount(layout.column, namesakes > 0) / np.bincount(layout.column)
    features |= {
        "by_row": numbers(candidates["found"]) & BY_ROW > 0,
        "column_implies": numbers(candidates["found"]) & IMPLIED > 0,
        "title_coverage": title_coverage(layout, groups, features["mention_alike"], index),
        "title_words": index.title_words.lengths_at(groups.values),
        "facts_held": index.values.lengths_at(groups.values).clip(max=6),
        "namesakes": namesakes[rows],
        "column_named": named[layout.column][rows],
        "mention_words": context.own.lengths[layout.query][rows],
        "row_words": context.row.lengths[rows],
    }
    for name in ("match", "popularity", "name_in_context", "title_coverage"):
        features[f"{name}_lead"] = leads(groups.offsets, features[name].astype(np.float32))
    return features | kb_features(index, len(rows))
