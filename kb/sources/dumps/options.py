from dataclasses import dataclass


@dataclass(frozen=True)
class ImportOptions:
    """What to take from the dumps. Empty languages and site are filled in from the dumps."""

    # Names are taken in all of these; the title and abstract in the first that has one.
    languages: tuple[str, ...] = ()
    # The Wikipedia edition whose titles are ids, by its database name, such as "enwiki".
    site: str = ""
    only_with_article: bool = False
    disambiguation_templates: tuple[str, ...] = ()
    # By default they are read unless another dump gives facts, under properties of its own.
    infoboxes: bool | None = None
    # The least bytes of a dump, as stored, that one worker takes at a time.
    unit_bytes: int = 16 << 20
