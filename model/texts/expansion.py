"""Short names stand for the full names in the same text: "Ford" for "Gerald Ford"."""

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import numbers
from tablelink.model.features.coherence import Coherence
from tablelink.model.texts.kinds import PERSON, kinds_of
from tablelink.model.texts.passages import Reading
from tablelink.model.texts.variants import FIRST, INITIALS, LAST

# A candidate with a higher probability is taken to be what a name means.
SURE = 0.5


def full_names(reading: Reading, candidates: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """The name that each name stands for, most often itself, and an entity ruled out or -1.

    A short name stays as it is if it plainly names something better known than the full one does:
    "Africa" beside "South Africa". The full name's entity is then ruled out for it.
    """
    size = len(reading.written)
    coherence = Coherence.of(candidates, reading.firsts.text)
    best = np.flatnonzero(coherence.is_best())
    (probability, popularity), (titled, surely) = np.zeros((2, size)), np.zeros((2, size), bool)
    name = coherence.mention[best]
    probability[name], popularity[name] = (
        coherence.probability[best],
        reading.index.popularity[coherence.entity[best]],
    )
    titled[name] = numbers(candidates["written_title"])[best]
    surely[name] = numbers(candidates["exact"])[best] * (probability[name] > SURE)
    popularity *= probability > SURE

    entity = np.full(size, -1)
    entity[name] = coherence.entity[best]
    is_person = np.zeros(size, bool)
    is_person[name] = kinds_of(reading.index, entity[name]) == PERSON

    # Of several that fit, the one that the text is most about.
    short, full, way = reading.shortenings
    order = np.argsort(-(reading.repeats * np.log(2 + popularity))[full], kind="stable")
    chosen = order[np.unique(short[order], return_index=True)[1]]
    short, full, way = short[chosen], full[chosen], way[chosen]
    capitals = np.array([reading.written[at].isupper() for at in short.tolist()], bool)
    better_known = popularity[short] > popularity[full]
    alone = np.select(
        [way == LAST, way == FIRST],
        [
            surely[short] & titled[short] & better_known,
            surely[short] & (titled[short] | capitals | (better_known & (popularity[full] > 0))),
        ],
        probability[full] < SURE,
    )
    # A text names a thing in full before it shortens it, and never shortens it to a demonym.
    demonym = np.bincount(coherence.mention, numbers(candidates["demonym"]), size) > 0
    is_thing = surely[short] & ~is_person[short] & ~(is_person & (probability > SURE))[full]
    alone |= (way != INITIALS) & is_thing & (short < full)
    alone |= (way == FIRST) & demonym[short]
    # In "Lewis said" it is a person, as a full name that the KB lacks most often is.
    may_speak = (is_person | (probability < SURE))[full]
    alone &= (way != LAST) | (reading.cues["speaking"][short] == 0) | ~may_speak
    stands_for, ruled_out = np.arange(size), np.full(size, -1)
    stands_for[short[~alone]] = full[~alone]
    rival = alone & (way != INITIALS) & (entity[full] != entity[short])
    ruled_out[short[rival]] = entity[full[rival]]
    return stands_for[stands_for], ruled_out
