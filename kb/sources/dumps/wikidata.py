"""Wikidata JSON dumps: an array with one entity on each line."""

from collections.abc import Iterator
from typing import Any

import orjson

from tablelink.kb.datatypes import OUTRANKED
from tablelink.kb.sources.dumps.literal_values import wikidata_values
from tablelink.kb.sources.dumps.options import ImportOptions
from tablelink.kb.sources.dumps.rows import UNREADABLE, EntityRow, Rows
from tablelink.kb.sources.dumps.titles import page_id, site_host

INSTANCE_OF = "P31"
SUBCLASS_OF = "P279"
# Wikimedia's disambiguation pages (two kinds), categories, templates and modules.
WIKI_PAGES = frozenset({"Q4167410", "Q22808320", "Q4167836", "Q11266439", "Q15184295"})
# The language code of names that are the same in every language.
_ANY_LANGUAGE = "mul"


def parse_items(run: bytes, head: bytes, options: ImportOptions) -> Rows:
    rows = Rows()
    for line in run.splitlines():
        try:
            # A subset that a script has saved may have its whole array on one line.
            items = orjson.loads(b"[%b]" % line.strip(b"[], \t"))
        except orjson.JSONDecodeError:
            items = [None]
        for item in items:
            try:
                rows.counts[_add_item(item, options, rows)] += 1
            except (AttributeError, KeyError, TypeError, ValueError):
                rows.counts[UNREADABLE] += 1
    return rows


def _add_item(item: dict[str, Any], options: ImportOptions, rows: Rows) -> str:
    """Adds an item's rows, and returns what kind of item it is."""
    entity = item["id"]
    languages = [options.languages[0], _ANY_LANGUAGE, *options.languages[1:]]
    labels = [term["value"] for term in _in_languages(item, "labels", languages)]
    if not entity.startswith("Q"):
        rows.property_labels += [(entity, label) for label in labels[:1]]
        return "properties and lexemes"
    # Older dumps write an empty object as [].
    sitelinks = item.get("sitelinks") or {}
    article = sitelinks.get(options.site, {}).get("title")
    snaks = list(_main_snaks(item.get("claims") or {}))
    claims = [(prop, value) for prop, snak in snaks if (value := _item_of(snak))]
    types = [value for prop, value in claims if prop == INSTANCE_OF]
    rows.taxonomy += [(entity, value) for prop, value in claims if prop == SUBCLASS_OF]
    if WIKI_PAGES.intersection(types):
        rows.excluded += [page_id(article)] if article else []
        return "items for disambiguation pages, categories and templates"
    if options.only_with_article and not article:
        return f"items without an article in {options.site}"
    others = [
        term["value"] for terms in _in_languages(item, "aliases", languages) for term in terms
    ]
    descriptions = [term["value"] for term in _in_languages(item, "descriptions", languages)]
    names = list(dict.fromkeys([*labels, *([article] if article else []), *others]))
    # A name in another language is often the same, and better than none.
    names = names or [term["value"] for term in (item.get("labels") or {}).values()][:1]
    title = names[0] if names else None
    values = [value for prop, snak in snaks for value in wikidata_values(prop, snak, languages)]
    abstract = next(iter(descriptions), None)
    rows.entities.append(EntityRow(entity, title, abstract, names[1:], types, len(sitelinks)))
    rows.add_values(entity, values)
    rows.links += [(entity, value, prop) for prop, value in claims if prop != INSTANCE_OF]
    if article:
        rows.redirects.append((page_id(article), entity))
        rows.wikis.add((site_host(options.site), None))
    return "items"


def _in_languages(item: dict[str, Any], field: str, languages: list[str]) -> list[Any]:
    terms = item.get(field) or {}
    return [terms[language] for language in languages if language in terms]


def _main_snaks(claims: dict[str, list[dict[str, Any]]]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The property and main snak of each statement that has a value and is not deprecated."""
    for prop, statements in claims.items():
        # A preferred "no value" outranks the others too.
        has_best = len(statements) > 1 and any(s.get("rank") == "preferred" for s in statements)
        for statement in statements:
            snak, rank = statement["mainsnak"], statement.get("rank")
            if "datavalue" in snak and rank != "deprecated":
                yield prop + OUTRANKED if has_best and rank != "preferred" else prop, snak


def _item_of(snak: dict[str, Any]) -> str | None:
    value = snak["datavalue"]["value"]
    is_item = isinstance(value, dict) and value.get("entity-type") == "item"
    return (value.get("id") or f"Q{value['numeric-id']}") if is_item else None
