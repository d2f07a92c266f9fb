"""One numbering of all that a cell can be compared with: built-in properties, values and links."""

import re
from functools import lru_cache

from tablelink.kb.index import Index
from tablelink.kb.words import fold

# Every KB has these. A period runs from an entity's first date to its last.
BUILT_IN = ("title", "description", "period")
TITLE, DESCRIPTION, PERIOD = range(len(BUILT_IN))
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


@lru_cache(maxsize=4)
def all_property_names(index: Index, labelled: bool = True) -> list[str]:
    """By number. One such as P17 goes by its label if `labelled`."""
    links = [name or "links" for name in index.property_names.to_pylist()]
    labels = index.info.get("property_labels", {}) if labelled else {}
    return [labels.get(n, n) for n in (*BUILT_IN, *index.value_property_names.to_pylist(), *links)]


def first_link_property(index: Index) -> int:
    return len(BUILT_IN) + len(index.value_property_names)


def has_facts(index: Index) -> bool:
    """Whether the KB has values, or links with properties."""
    return bool(index.info["values"] or index.info["properties"])


@lru_cache(maxsize=1 << 12)
def property_words(name: str) -> str:
    """ "dbo:birthDate" as "birth date"."""
    return fold(_CAMEL_HUMP.sub(" ", re.sub(r"^\S*[/#:]", "", name)))
