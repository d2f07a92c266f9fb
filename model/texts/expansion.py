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
    (probability, popularity), (is_title, is_sure) = np.zeros((2, size)), np.zeros((2, size), bool)
    name = coherence.mention[best]
    probability[name] = coherence.probability[best]
    popularity[name] = reading.index.popularity[coherence.entity[best]]
    is_title[name] = numbers(candidates["written_title"])[best]
    is_sure[name] = numbers(candidates["exact"])[best] * (probability[name] > SURE)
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
    stays = np.select(
        [way == LAST, way == FIRST],
        [
            is_sure[short] & is_title[short] & better_known,
            is_sure[short] & (is_title[short] | capitals | (better_known & (popularity[full] > 0))),
        ],
        probability[full] < SURE,
    )
    # A text names a thing in full before it shortens it, and never shortens it to a demonym.
    demonym = np.bincount(coherence.mention, numbers(candidates["demonym"]), size) > 0
    is_thing = is_sure[short] & ~is_person[short] & ~(is_person & (probability > SURE))[full]
    stays |= (way != INITIALS) & is_thing & (short < full)
    stays |= (way == FIRST) & demonym[short]
    # "Lewis said" needs a person. A full name that the KB lacks is taken to be one.
    may_speak = (is_person | (probability < SURE))[full]
    stays &= (way != LAST) | (reading.cues["speaking"][short] == 0) | ~may_speak
    stands_for, ruled_out = np.arange(size), np.full(size, -1)
    stands_for[short[~stays]] = full[~stays]
    rival = stays & (way != INITIALS) & (entity[full] != entity[short])
    ruled_out[short[rival]] = entity[full[rival]]
    return stands_for[stands_for], ruled_out
