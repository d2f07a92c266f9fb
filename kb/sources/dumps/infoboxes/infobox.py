"""Finding an article's infobox, and naming its type and properties."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from tablelink.kb.sources.dumps.infoboxes.fields import UNITS, FieldReader, Item, Literal
from tablelink.kb.sources.dumps.infoboxes.markup import LINK, TEMPLATE, Markup, Template
from tablelink.kb.sources.dumps.infoboxes.notation import notation_of

# What the larger editions call one. The word is no part of the type.
_INFOBOX = re.compile(
    r"infobox|\b(?:ficha[ _]de\b|info/|infotaula|faktamall|tietolaatikko|карточка|картка)"
    r"|基礎情報|信息框|資訊框|bilgi[ _]kutusu|kotak[ _]info|صندوق[ _]معلومات|جعبه[ _]اطلاعات",
    re.I,
)
# A template that is not called an infobox needs this many different fields, and few of them files.
_LEAST_FIELDS, _MOST_FILES = 5, 0.2
_LONGEST_NAME = 50
# Ends at the first letter outside templates, images, notes and switches.
_PROSE = re.compile(r"^(?![:<]|__).*?[^\W_]", re.M)
_FIELD_NAME = re.compile(r"\w[^\n<>{}\[\]\"\U000f0000-\U0010ffff]*")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_NUMBERED = re.compile(r"(?<!\d)(?<!km)(?<!_m)(?<!_mi)\d\d?(?=_|$)")
# English names for what only shapes the box. Most editions use some of them.
_LAYOUT = re.compile(
    r"(?:^|_)(?:image\w*|caption|alt|[a-z]+(?:colou?r|style)|align|upright|pushpin\w*"
    r"|display\w*|\w*(?:foot)?notes?|ref|(?:logo|map|flag|font|icon|photo)_?(?:size|width))(?:_|$)"
)
# A field that another one names, as `leader_title1 = Mayor` does `leader_name1`.
_LABELLED = re.compile(r"(.*?)(name|info|date|data)(\d*(?:_sec\d)?)")
_LABELS = {"name": ("type", "title"), "info": ("name",), "date": ("title",), "data": ("label",)}


class Infobox(NamedTuple):
    type: str | None
    facts: list[tuple[str, Item]]


def read_infobox(lead: str, language: str) -> Infobox | None:
    """The first template called an infobox, or else the fullest form above the article's text."""
    markup = Markup(lead)
    reader, found = FieldReader(markup, notation_of(language)), []
    prose = _PROSE.search(markup.text)
    for mark in TEMPLATE.finditer(markup.text):
        is_called_so = is_infobox_name(markup.source(mark[0]))
        is_above = not prose or mark.start() < prose.end()
        if is_called_so or (is_above and _is_form(mark[0], markup, reader)):
            template = markup.template(mark[0])
            box = Infobox(infobox_type(template.name), list(_facts(template, markup, reader)))
            if is_called_so and box.facts:
                return box
            found += [box] if is_called_so or len(box.facts) > 1 else []
    return max(found, key=lambda box: len(box.facts), default=None)


def is_infobox_name(template: str) -> bool:
    return bool(_INFOBOX.search(template.partition("|")[0]))


def infobox_type(template: str) -> str | None:
    """ "Infobox:Film" for "Infobox film", "Film infobox" and "Film"."""
    words = _INFOBOX.sub(" ", template.lower().rpartition(":")[2]).replace("_", " ").split()
    name = "_".join(words).strip("/")
    return f"Infobox:{name.capitalize()}" if _FIELD_NAME.fullmatch(name) else None


def _is_form(mark: str, markup: Markup, reader: FieldReader) -> bool:
    """Editors write an infobox with a field on each line."""
    if markup.source(mark).count("\n") < _LEAST_FIELDS:
        return False
    fields = markup.template(mark).named
    is_varied = len({_NUMBERED.sub("", name) for name in fields}) >= _LEAST_FIELDS
    return is_varied and sum(map(reader.is_file, fields.values())) <= _MOST_FILES * len(fields)


def _facts(box: Template, markup: Markup, reader: FieldReader) -> Iterator[tuple[str, Item]]:
    fields = {key: text for name, text in box.named.items() if text and (key := _key(name))}
    # In any language, the fields about a file start with its name: Bild, Bildbeschreibung.
    files = tuple(key for key, text in fields.items() if "." in text and reader.is_file(text))
    labels = {key: label for key in fields if (label := _label_key(key, fields))}
    labelling = set(labels.values())
    for key, text in fields.items():
        if key in labelling or key.startswith(files):
            continue
        if TEMPLATE.fullmatch(text) and _is_module(text, markup, reader):
            yield from _facts(markup.template(text), markup, reader)
            continue
        name = _label(fields[labels[key]], markup) if key in labels else key
        property, unit = _property(name)
        for item in reader.read(text) if property else ():
            if unit and isinstance(item, Literal) and not item.unit and item.text[-1].isdigit():
                item = item._replace(unit=unit)
            yield property, item


def _is_module(mark: str, markup: Markup, reader: FieldReader) -> bool:
    """A box within the box says more about the same subject."""
    return is_infobox_name(markup.source(mark)) or _is_form(mark, markup, reader)


@lru_cache(maxsize=1 << 14)
def _key(name: str) -> str:
    """ "largest_city" for "LargestCity" and "Largest city"; empty for what is no field's name."""
    if len(name) > _LONGEST_NAME or not _FIELD_NAME.fullmatch(name):
        return ""
    return "_".join(re.split(r"[\s_.:-]+", _CAMEL_HUMP.sub(" ", name).lower())).strip("_")


@lru_cache(maxsize=1 << 14)
def _property(key: str) -> tuple[str, str | None]:
    """A field's property, which is empty for layout, and the unit that its name ends in."""
    if _LAYOUT.search(key):
        return "", None
    name = _NUMBERED.sub("", key).strip("_").replace("__", "_")
    stem, _, ending = name.replace("sq_mi", "sqmi").rpartition("_")
    # A density is per unit, and "born_in" has none.
    has_unit = stem and "density" not in stem and ending not in ("in", "min", "s", "t", "h", "l")
    return name, UNITS.get(ending) if has_unit else None


def _label_key(key: str, fields: dict[str, str]) -> str | None:
    return next((label for label in _label_keys(key) if label in fields), None)


@lru_cache(maxsize=1 << 14)
def _label_keys(key: str) -> list[str]:
    match = _LABELLED.fullmatch(key)
    if not match or not (match[1] or match[2] == "data"):
        return []
    return [match[1] + word + match[3] for word in _LABELS[match[2]]]


def _label(field: str, markup: Markup) -> str:
    shown = LINK.sub(lambda mark: markup.link(mark[0]).rpartition("|")[2], field)
    return _key(re.split(r"[<(]", TEMPLATE.sub("", shown).replace("'", ""))[0].strip())
