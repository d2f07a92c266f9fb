"""RDF as DBpedia, YAGO, Wikidata, OWL ontologies and SKOS vocabularies use it.

A resource's triples may be far apart or in other files. Each piece gives a partial row for it, and
reading the source merges those by id.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from pyoxigraph import BlankNode, Literal, NamedNode, Quad

from tablelink.kb.sources.dumps import vocabulary
from tablelink.kb.sources.dumps.literal_values import rdf_values
from tablelink.kb.sources.dumps.options import ImportOptions
from tablelink.kb.sources.dumps.rows import EntityRow, Rows
from tablelink.kb.sources.dumps.titles import page_title, site_host, unqualified
from tablelink.kb.sources.dumps.vocabulary import ROLES, Role, can_be_entity, shorten
from tablelink.kb.sources.dumps.wikidata import WIKI_PAGES
from tablelink.kb.sources.tables.source_schemas import OTHER_LANGUAGE

# OBO writes a term's replacement as text, such as "GO:0006915".
_OBO_ID = re.compile(r"([A-Za-z]\w*):(\w+)")


@dataclass
class _Resource:
    # (rank of the language, rank within the language, text). The smallest is the best.
    titles: list[tuple[int, int, str]] = field(default_factory=list)
    abstracts: list[tuple[int, int, str]] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    types: list[str] = field(default_factory=list)
    popularity: float | None = None
    is_property: bool = False


def triple_rows(quads: Iterable[Quad], options: ImportOptions) -> Rows:
    piece = _Piece(options)
    for quad in quads:
        piece.add(quad)
    return piece.finish()


class _Piece:
    def __init__(self, options: ImportOptions) -> None:
        self._options, self._rows, self._triples = options, Rows(), 0
        self._ranks = {code: rank for rank, code in enumerate([*options.languages, "mul", ""])}
        self._resources: defaultdict[str, _Resource] = defaultdict(_Resource)
        # SKOS-XL makes a node of each label: its text, and the concepts that it names and how.
        self._forms: dict[str, Literal] = {}
        self._labels: list[tuple[str, str, str]] = []

    def add(self, quad: Quad) -> None:
        self._triples += 1
        subject, term, value = quad.subject, shorten(quad.predicate.value), quad.object
        if term == vocabulary.LABEL_FORM and isinstance(value, Literal):
            self._forms[_node_id(subject)] = value
        elif not isinstance(subject, NamedNode) or term.startswith(vocabulary.WIKIBASE_TERMS):
            return
        elif term in vocabulary.LABEL_NODES:
            self._labels.append((subject.value, vocabulary.LABEL_NODES[term], _node_id(value)))
        elif term in vocabulary.PAGE_TERMS and vocabulary.is_wiki_page(subject.value):
            # Wikidata's data nodes are "about" their items too.
            if term == "schema:about" and can_be_entity(subject.value):
                self._add_sitelink(subject.value, _node_id(value))
        elif isinstance(value, NamedNode):
            self._add_relation(subject.value, term, value.value)
        elif isinstance(value, Literal) and (
            can_be_entity(subject.value) or ROLES.get(term) == Role.TITLE
        ):
            self._add_literal(subject.value, term, value)

    def _rank(self, literal: Literal) -> int:
        language = literal.language or ""
        general = self._ranks.get(language.partition("-")[0], OTHER_LANGUAGE)
        return self._ranks.get(language, general)

    def _add_literal(self, iri: str, term: str, literal: Literal) -> None:
        role, rank, text = ROLES.get(term), self._rank(literal), literal.value
        match role:
            # A title in another language is often the same, and better than none.
            case Role.TITLE:
                self._resources[iri].titles.append((rank, vocabulary.TITLE_TERMS.index(term), text))
            case _ if rank == OTHER_LANGUAGE:
                pass
            case Role.ALIAS:
                self._resources[iri].aliases.append(text)
            case Role.ABSTRACT:
                self._resources[iri].abstracts.append((rank, -len(text), text))
            case Role.POPULARITY if text.isdecimal():
                self._resources[iri].popularity = float(text)
            case Role.DEPRECATED if text.lower() in ("true", "1"):
                self._rows.excluded.append(shorten(iri))
            case Role.REPLACED_BY:
                short = _OBO_ID.fullmatch(text)
                self._add_relation(iri, term, f"obo:{short[1]}_{short[2]}" if short else text)
            case None:
                self._rows.add_values(shorten(iri), rdf_values(term, literal))

    def _add_sitelink(self, url: str, item: str) -> None:
        self._rows.views[item] += 1
        if page := vocabulary.article_id(url, self._options.site):
            self._rows.redirects.append((page, item))
            self._rows.add_name(page_title(page), item)
            self._rows.wikis.add((site_host(self._options.site), None))

    def _add_relation(self, iri: str, term: str, other: str) -> None:
        subject, value, rows = shorten(iri), shorten(other), self._rows
        match ROLES.get(term):
            case Role.TYPE if vocabulary.SCHEMA_TYPE.fullmatch(value) or value in WIKI_PAGES:
                rows.excluded += [subject] if can_be_entity(iri) else []
                if value.endswith("Property"):
                    self._resources[iri].is_property = True
            case Role.TYPE if value in vocabulary.PAGE_TYPES and vocabulary.is_wiki_page(iri):
                pass
            case Role.TYPE if vocabulary.is_informative_type(value):
                self._resources[iri].types.append(value)
            case Role.SUBCLASS if vocabulary.is_informative_type(value):
                rows.taxonomy.append((subject, value))
            case Role.BROADER if can_be_entity(iri):
                self._resources[iri].types.append(value)
                rows.taxonomy.append((subject, value))
                rows.links.append((subject, value, term))
            case Role.NARROWER:
                self._add_relation(other, "skos:broader", iri)
            case Role.REDIRECT:
                rows.add_redirect(subject, value)
            case Role.REPLACED_BY:
                rows.redirects.append((subject, value))
                rows.excluded.append(subject)
            case Role.DISAMBIGUATES:
                rows.excluded.append(subject)
                rows.add_name(unqualified(page_title(subject)), value)
            case Role.SAME_AS if vocabulary.is_wikidata_item(other):
                rows.redirects.append((subject, value))
            case Role.ARTICLE if page := vocabulary.article_id(other, self._options.site):
                rows.redirects += [(page, subject)] if page != subject else []
                rows.wikis.add((site_host(self._options.site), None))
            case Role.PLAIN_LINK:
                rows.links.append((subject, value, None))
            case None if can_be_entity(iri) and can_be_entity(other):
                rows.links.append((subject, value, term))

    def finish(self) -> Rows:
        self._rows.counts["triples"] = self._triples
        self._join_labels()
        for iri, resource in self._resources.items():
            if resource.titles and (resource.is_property or vocabulary.is_wikidata_property(iri)):
                self._rows.property_labels.append((shorten(iri), min(resource.titles)[2]))
            if can_be_entity(iri):
                self._add_resource(iri, resource)
        return self._rows

    def _join_labels(self) -> None:
        """A label whose text is in another piece reaches its concept through a redirect."""
        rows = self._rows
        for iri, term, node in self._labels:
            if node in self._forms:
                self._add_literal(iri, term, self._forms[node])
                continue
            rows.entities.append(EntityRow(shorten(iri)))
            rows.redirects.append((node, shorten(iri)))
            rows.excluded += [node] if ROLES[term] == Role.ALIAS else []
        # Another concept may share a label, unless that is a blank node.
        joined = {node for _, _, node in self._labels if node.startswith("_:")}
        for node, form in self._forms.items():
            if node not in joined:
                rank = self._row_rank(self._rank(form))
                rows.pending_entities.append(EntityRow(node, form.value, language_rank=rank))

    def _row_rank(self, rank: int) -> int:
        """Against other sources, text in no language counts as in the last that was asked for."""
        return rank if rank == OTHER_LANGUAGE else min(rank, len(self._options.languages) - 1)

    def _add_resource(self, iri: str, resource: _Resource) -> None:
        entity, titles = shorten(iri), sorted(resource.titles)
        rank, _, title = titles[0] if titles else (0, 0, None)
        names = [text for rank, _, text in titles if rank != OTHER_LANGUAGE and text != title]
        aliases = list(dict.fromkeys(names + resource.aliases))
        described = resource.types, resource.popularity, self._row_rank(rank)
        found = [EntityRow(entity, title, None, aliases, *described)]
        if resource.abstracts:
            rank, _, abstract = min(resource.abstracts)
            found.append(EntityRow(entity, None, abstract, language_rank=self._row_rank(rank)))
            if found[0].language_rank == found[1].language_rank:
                found = [found[0]._replace(abstract=abstract)]
        needs_article = self._options.only_with_article and vocabulary.is_wikidata_item(iri)
        (self._rows.pending_entities if needs_article else self._rows.entities).extend(found)
        if language := vocabulary.dbpedia_language(iri):
            self._rows.wikis.add((f"{language}.wikipedia.org", language))


def _node_id(node: object) -> str:
    if isinstance(node, BlankNode):
        return f"_:{node.value}"
    return shorten(node.value) if isinstance(node, NamedNode) else str(node)
