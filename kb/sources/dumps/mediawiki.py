"""MediaWiki XML dumps: articles with their links and infoboxes, redirects and disambiguations."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from lxml import etree

from tablelink.kb.sources.dumps import wikitext
from tablelink.kb.sources.dumps.disambiguation import is_disambiguation
from tablelink.kb.sources.dumps.infoboxes.fields import Link
from tablelink.kb.sources.dumps.infoboxes.infobox import (
    Infobox,
    infobox_type,
    is_infobox_name,
    read_infobox,
)
from tablelink.kb.sources.dumps.options import ImportOptions
from tablelink.kb.sources.dumps.rows import UNREADABLE, EntityRow, Rows
from tablelink.kb.sources.dumps.titles import page_id, page_title, site_host, unqualified

PAGE = b"<page>"
_PAGE_END = b"</page>"
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_TEMPLATE_KEY, _CATEGORY_KEY = "10", "14"
# English names work in every edition; dumps do not list the other aliases of a namespace.
_CATEGORY_NAMES = frozenset({"category", "分类", "分類"})
_OTHER_NAMES = frozenset({"file", "image", "media", "template", "wikipedia", "wp", "help"})
_INTERWIKI = re.compile(r"[a-z]{1,12}(-[a-z]+)*")
_LONGEST_ALIAS = 200


@dataclass(frozen=True)
class Site:
    """What the head of a dump says of its wiki. The namespace names are in lower case."""

    name: str
    host: str
    language: str
    categories: frozenset[str]
    namespaces: frozenset[str]
    capitalises: bool


def read_site(head: bytes) -> Site:
    root = etree.fromstring(head.partition(PAGE)[0], _xml_parser(recover=True))
    names = {
        (namespace.text or "").lower(): namespace.get("key")
        for namespace in root.iterfind(".//{*}namespace")
    }
    categories = _CATEGORY_NAMES | {name for name, key in names.items() if key == _CATEGORY_KEY}
    name, base = (root.findtext(f".//{{*}}{tag}") or "" for tag in ("dbname", "base"))
    return Site(
        name=name,
        host=base.partition("//")[2].partition("/")[0] or site_host(name),
        language=root.get(_XML_LANG) or "",
        categories=categories,
        namespaces=(categories | _OTHER_NAMES | set(names)) - {""},
        capitalises=root.findtext(".//{*}case") != "case-sensitive",
    )


def parse_pages(run: bytes, head: bytes, options: ImportOptions) -> Rows:
    site, parser, rows = read_site(head), _xml_parser(recover=False), Rows()
    rows.wikis |= {(site.host, site.language or None)} if site.host else set()
    for record in run.split(PAGE)[1:]:
        body, end, _ = record.partition(_PAGE_END)
        try:
            page = etree.fromstring(PAGE + body + end, parser)
        except etree.XMLSyntaxError:
            rows.counts[UNREADABLE] += 1
        else:
            rows.counts[_add_page(page, site, options, rows)] += 1
    return rows


def _xml_parser(recover: bool) -> etree.XMLParser:
    return etree.XMLParser(resolve_entities=False, no_network=True, recover=recover)


def _add_page(page: etree._Element, site: Site, options: ImportOptions, rows: Rows) -> str:
    """Adds a page's rows, and returns what kind of page it is."""
    title = page.findtext("title") or ""
    entity = _article_id(title, site)
    if options.infoboxes and page.findtext("ns") == _TEMPLATE_KEY and is_infobox_name(title):
        _add_other_name(title, page, rows)
    if not entity or page.findtext("ns", "0") != "0":
        return "pages that are not articles"
    text = wikitext.visible(page.findtext("revision[last()]/text") or "")
    if (redirect := page.find("redirect")) is not None:
        target = redirect.get("title") or next(wikitext.find_links(text), ("", ""))[0]
        if target := _article_id(target, site):
            rows.add_redirect(entity, target)
        return "redirects"
    links = list(wikitext.find_links(text))
    types = [category for link, _ in links if (category := _category_id(link, site))]
    if is_disambiguation(unqualified(title), text, bool(types), options.disambiguation_templates):
        _add_meanings(unqualified(title), text, site, rows)
        return "disambiguation pages"
    lead = wikitext.lead_section(text)
    anchors = [(shown, target) for link, shown in links if (target := _article_id(link, site))]
    for shown, target in anchors:
        if 0 < len(shown) <= _LONGEST_ALIAS:
            rows.add_name(shown, target, 1)
    stated = {entity}
    if options.infoboxes and (box := read_infobox(lead, site.language)):
        types = [box.type, *types] if box.type else types
        stated |= _add_facts(entity, box, anchors, site, rows)
    targets = dict.fromkeys(target for _, target in anchors if target not in stated)
    rows.links += [(entity, target, None) for target in targets]
    abstract = wikitext.abstract(lead, site.namespaces)
    rows.entities.append(EntityRow(entity, title, abstract, (), types))
    return "articles"


def _add_facts(
    entity: str, box: Infobox, anchors: list[tuple[str, str]], site: Site, rows: Rows
) -> set[str]:
    """Returns the entities that the infobox links to."""
    targets, name = set(), unqualified(page_title(entity))
    # Editors link a name once on a page. One word may have many meanings, unless it is a title.
    named = {shown: target for shown, target in anchors if " " in shown}
    named |= {target.replace("_", " "): target for _, target in anchors}
    for property, item in dict.fromkeys(box.facts):
        if isinstance(item, Link):
            target = _article_id(item.target, site)
        elif item.text == name:
            continue
        elif item.text in named and item.text[0].isalpha():
            target = named[item.text]
        else:
            rows.values.append((entity, property + item.part, item.text, item.unit))
            continue
        if target and target != entity:
            rows.links.append((entity, target, property))
            targets.add(target)
    return targets


def _add_other_name(title: str, page: etree._Element, rows: Rows) -> None:
    """An infobox that redirects, such as that for cities, is a kind of its target."""
    if (redirect := page.find("redirect")) is not None:
        child, parent = infobox_type(title), infobox_type(redirect.get("title") or "")
        rows.taxonomy += [(child, parent)] if child and parent and child != parent else []


def _category_id(link: str, site: Site) -> str:
    prefix, colon, name = link.partition(":")
    is_category = colon and prefix.strip().lower() in site.categories
    return f"Category:{_normalise(name, site)}" if is_category else ""


def _add_meanings(name: str, text: str, site: Site, rows: Rows) -> None:
    """Each item of the page's lists gives one meaning: its first link."""
    for line in text.splitlines():
        if line.startswith(("*", "#", "'''")):
            targets = (_article_id(link, site) for link, _ in wikitext.find_links(line))
            if target := next(filter(None, targets), None):
                rows.add_name(name, target)


def _article_id(link: str, site: Site) -> str:
    """The id of the article that a link points to; empty for any other page or wiki."""
    title = link.partition("#")[0].strip().lstrip(":")
    prefix, colon, _ = title.partition(":")
    if colon and (page_title(prefix).lower() in site.namespaces or _INTERWIKI.fullmatch(prefix)):
        return ""
    return _normalise(title, site)


def _normalise(title: str, site: Site) -> str:
    title = unquote(title).strip(" _")
    capital = title[:1].upper()
    # "ß" has no capital of one letter, and Georgian titles are never capitalised.
    if site.capitalises and len(capital) == 1 and not "ა" <= title[0] <= "ჿ":
        title = capital + title[1:]
    return page_id(title)
