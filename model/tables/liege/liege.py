"""LIEGE (Shen et al., KDD 2012): a column is a list, whose items are entities of one kind."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, number_groups, numbers
from tablelink.kb.index import Index
from tablelink.model.answers import Decision
from tablelink.model.features.coherence import Coherence
from tablelink.model.features.name_features import NAME_FEATURES, regrouped
from tablelink.model.features.weights import Scorer, Weights, with_columns
from tablelink.model.tables.candidates import Joined, by_mention, renumbered
from tablelink.model.tables.layout import Layout, slices
from tablelink.model.tables.liege.items import DOUBT_FEATURES, FIT_FEATURES, Items
from tablelink.model.tables.liege.substitution import substitute

# The slides' Sim_hr and Sim_ds.
SIMILARITIES = ("type_similarity", "context_similarity")
_OWN = (*NAME_FEATURES, *FIT_FEATURES, *DOUBT_FEATURES)
FEATURES = {"names": NAME_FEATURES, "table": _OWN, "list": (*_OWN, *SIMILARITIES)}
# A column with more different items is cut into lists of this many, so time grows linearly.
LONGEST_LIST = 16_384


class Liege:
    searches = False

    def __init__(self, model: str | None = None) -> None:
        self.weights = Weights.load("liege", model, FEATURES)
        self.fingerprint = self.weights.fingerprint

    def check_fits(self, index: Index) -> None:
        pass

    def score(self, joined: Joined, index: Index) -> Joined:
        """Adds `own`, the part of the linking quality that no substitution changes."""
        stages, parts = self.weights.stages, []
        tables, mentions, candidates = joined[:3]
        for (start, _), part in zip(slices(mentions), joined.slices, strict=True):
            items = Items(part.encoded, index)
            found = regrouped(candidates, len(mentions), start + items.layout.first_mentions)
            found = stages["names"].judge(items.named(found))
            found = stages["table"].judge(items.placed(found))
            found = own_scores(found, stages["list"]).select(
                ["mention", "entity", "probability", "own"]
            )
            found = regrouped(found, len(items.layout.first_mentions), items.layout.query)
            parts.append(renumbered(found, numbers(found["mention"]) + start))
        # An item that recurs in later slices of a long table keeps the candidates of its first.
        layout = Layout.of(tables, mentions)
        firsts = layout.first_mentions[layout.query]
        return joined._replace(candidates=regrouped(pa.concat_tables(parts), len(mentions), firsts))

    def decide(self, joined: Joined, index: Index) -> Decision:
        tables, mentions, candidates = joined[:3]
        scorer = self.weights.stages["list"]
        layout, items = _items(tables, mentions, candidates)
        items = substituted(index, items, layout.query_columns, scorer)
        quality = numbers(items["own"]) + scorer.only(SIMILARITIES).scores(items)
        rows = by_mention(items, len(layout.first_mentions)).take(layout.query)
        free = numbers(mentions["answer"].is_null())
        groups = by_mention(candidates, len(mentions))
        scores = np.zeros(len(candidates))
        scores[free[groups.rows]] = quality[rows.values[free[rows.rows]]]
        return scorer.decide(Ragged(groups.offsets, scores))


def own_scores(candidates: pa.Table, scorer: Scorer) -> pa.Table:
    return with_columns(candidates, own=scorer.only(_OWN).scores(candidates))


def substituted(index: Index, items: pa.Table, column: np.ndarray, scorer: Scorer) -> pa.Table:
    """Adds SIMILARITIES to the mapping at which substitution ends. `column` is each item's."""
    place = np.arange(len(column)) - np.searchsorted(column, column)
    lists = Coherence.of(items, number_groups(column, place // LONGEST_LIST)[0])
    weights = (scorer.weights.get(name, 0.0) for name in SIMILARITIES)
    outcome = substitute(index, lists, numbers(items["own"]), *weights)
    return with_columns(items, **{name: getattr(outcome, name) for name in SIMILARITIES})


def _items(tables: pa.Table, mentions: pa.Table, candidates: pa.Table) -> tuple[Layout, pa.Table]:
    """The candidates of each item. A reviewer's answer is an item with no other candidate."""
    answers = mentions["answer"]
    marked = pc.binary_join_element_wise("\0", answers.cast(pa.string()), "")
    texts = pc.coalesce(marked, mentions["mention"])
    layout = Layout.of(tables, mentions.drop_columns("mention").append_column("mention", texts))
    pinned = np.flatnonzero(numbers(answers.fill_null(-1)) >= 0).astype(np.int32)
    pins = pa.table({"mention": pinned, "entity": answers.take(pinned)})
    pins = with_columns(pins, probability=np.ones(len(pinned)), own=np.zeros(len(pinned)))
    free = candidates.filter(answers.is_null().take(candidates["mention"]))
    merged = pa.concat_tables([free, pins]).sort_by("mention")
    return layout, regrouped(merged, len(mentions), layout.first_mentions)
