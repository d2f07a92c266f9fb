"""What the terms of RDFS, OWL, SKOS, schema.org, DBpedia and Wikidata mean for a KB."""

import re
from enum import Enum, auto
from functools import lru_cache

from tablelink.kb.sources.dumps.titles import quoted_page_id
from tablelink.kb.sources.dumps.wikidata import INSTANCE_OF, SUBCLASS_OF

# DBpedia's ontology and Wikidata need no prefix, which lets them merge with other sources.
PREFIXES = {
    "http://dbpedia.org/ontology/": "",
    "http://www.wikidata.org/entity/": "",
    "http://www.wikidata.org/prop/direct/": "",
    "http://dbpedia.org/property/": "dbp:",
    "http://yago-knowledge.org/resource/": "yago:",
    "http://schema.org/": "schema:",
    "https://schema.org/": "schema:",
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#": "rdf:",
    "http://www.w3.org/2000/01/rdf-schema#": "rdfs:",
    "http://www.w3.org/2002/07/owl#": "owl:",
    "http://www.w3.org/2004/02/skos/core#": "skos:",
    "http://www.w3.org/2008/05/skos-xl#": "xl:",
    "http://wikiba.se/ontology#": "wikibase:",
    "http://purl.org/dc/terms/": "dct:",
    "http://purl.org/dc/elements/1.1/": "dct:",
    "http://xmlns.com/foaf/0.1/": "foaf:",
    "http://www.geneontology.org/formats/oboInOwl#": "obo:",
    "http://purl.obolibrary.org/obo/": "obo:",
    "http://lexvo.org/ontology#": "lexvo:",
}
_NAMESPACE = re.compile("|".join(map(re.escape, PREFIXES)))
_RESOURCE = re.compile(r"http://(?:([a-z-]+)\.)?dbpedia\.org/resource/(.+)")
_ARTICLE = re.compile(r"https?://([a-z-]+)\.wikipedia\.org/wiki/(.+)")
_WIKI_PAGE = re.compile(r"https?://[\w.-]*\b(?:wik[a-z]+|mediawiki)\.org/wiki/")
# Terms that describe entities, DBpedia's helper nodes such as Lionel_Messi__1, and all of
# Wikidata's nodes but its items: those of data sets, statements, values and properties.
_NOT_ENTITY = re.compile(
    r"https?://(?:dbpedia\.org/(?:ontology|property|datatype|class)/|schema\.org/|www\.w3\.org/"
    r"|xmlns\.com/|[a-z.-]*dbpedia\.org/resource/(?:Category:|File:|Template:|.*__)"
    r"|wikiba\.se/|www\.wikidata\.org/(?!entity/Q\d+$))"
)


class Role(Enum):
    TITLE = auto()
    ALIAS = auto()
    ABSTRACT = auto()
    POPULARITY = auto()
    TYPE = auto()
    SUBCLASS = auto()
    BROADER = auto()
    NARROWER = auto()
    REDIRECT = auto()
    DEPRECATED = auto()
    REPLACED_BY = auto()
    DISAMBIGUATES = auto()
    SAME_AS = auto()
    ARTICLE = auto()
    PLAIN_LINK = auto()
    IGNORED = auto()


_TERMS = {
    Role.TITLE: "skos:prefLabel rdfs:label schema:name foaf:name dct:title",
    Role.ALIAS: "skos:altLabel skos:hiddenLabel schema:alternateName foaf:nick alias lexvo:label"
    " obo:hasExactSynonym obo:hasRelatedSynonym",
    Role.ABSTRACT: "abstract dbp:abstract rdfs:comment skos:definition skos:scopeNote"
    " schema:description dct:description obo:IAO_0000115",
    Role.POPULARITY: "dbp:refCount wikiPageInLinkCount",
    Role.TYPE: f"rdf:type dct:subject {INSTANCE_OF}",
    Role.SUBCLASS: f"rdfs:subClassOf {SUBCLASS_OF}",
    Role.BROADER: "skos:broader",
    Role.NARROWER: "skos:narrower",
    Role.REDIRECT: "wikiPageRedirects dbp:redirect",
    Role.DEPRECATED: "owl:deprecated",
    Role.REPLACED_BY: "obo:IAO_0100001 dct:isReplacedBy schema:supersededBy",
    Role.DISAMBIGUATES: "wikiPageDisambiguates dbp:disambiguates",
    Role.SAME_AS: "owl:sameAs",
    Role.ARTICLE: "schema:mainEntityOfPage schema:sameAs foaf:isPrimaryTopicOf",
    Role.PLAIN_LINK: "wikiPageWikiLink dbp:wikilink",
    Role.IGNORED: "wikiPageExternalLink thumbnail foaf:depiction foaf:homepage schema:image"
    " schema:url dbp:wikiPageUsesTemplate skos:inScheme skos:topConceptOf skos:hasTopConcept"
    " http://www.w3.org/ns/prov#wasDerivedFrom"
    " wikiPageID wikiPageRevisionID wikiPageLength wikiPageOutDegree wikiPageExtracted"
    " wikiPageModified",
}
ROLES = {term: role for role, terms in _TERMS.items() for term in terms.split()}
# Where a resource has several kinds of title, the earlier kind wins.
TITLE_TERMS = _TERMS[Role.TITLE].split()
# SKOS-XL's terms that lead to a label's node, with the plain terms that they stand for.
LABEL_NODES = {f"xl:{name}": f"skos:{name}" for name in ("prefLabel", "altLabel", "hiddenLabel")}
LABEL_FORM = "xl:literalForm"
# Start the terms of Wikidata's bookkeeping and full statements. Its direct claims say the same.
WIKIBASE_TERMS = ("wikibase:", "http://www.wikidata.org/")
# What Wikidata and DBpedia say of a wiki's page, as opposed to the page's subject.
PAGE_TERMS = {"schema:about", "schema:name", "schema:inLanguage", "schema:isPartOf"}
PAGE_TERMS |= {"foaf:primaryTopic", "dct:language"}
PAGE_TYPES = {"schema:Article", "foaf:Document"}
# Types that say nothing about an entity, and types of what is no entity.
_EMPTY_TYPES = {"owl:Thing", "owl:NamedIndividual", "owl:Class", "rdfs:Class", "rdfs:Resource"}
_EMPTY_TYPES |= {"skos:Concept", "xl:Label"}
SCHEMA_TYPE = re.compile(r"(rdf|owl):\w*Property|owl:Ontology|rdfs:Datatype|skos:ConceptScheme")


@lru_cache(maxsize=1 << 16)
def shorten(iri: str) -> str:
    """An IRI as an id: a DBpedia resource as its Wikipedia title, a known namespace as a prefix."""
    if resource := _RESOURCE.match(iri):
        return quoted_page_id(resource[2])
    if namespace := _NAMESPACE.match(iri):
        return PREFIXES[namespace[0]] + iri[namespace.end() :] or iri
    return iri


def can_be_entity(iri: str) -> bool:
    return not _NOT_ENTITY.match(iri)


def is_informative_type(name: str) -> bool:
    return name not in _EMPTY_TYPES and not name.startswith(WIKIBASE_TERMS)


def is_wiki_page(iri: str) -> bool:
    return bool(_WIKI_PAGE.match(iri))


def dbpedia_language(iri: str) -> str | None:
    """The language of the Wikipedia that a DBpedia resource was taken from."""
    resource = _RESOURCE.match(iri)
    return (resource[1] or "en") if resource else None


def is_wikidata_item(iri: str) -> bool:
    return iri.startswith("http://www.wikidata.org/entity/Q")


def is_wikidata_property(iri: str) -> bool:
    return iri.startswith("http://www.wikidata.org/entity/P")


def article_id(url: str, site: str) -> str | None:
    """The id of the page at `url`, if that is an article of `site`."""
    match = _ARTICLE.match(url)
    on_site = match and f"{match[1].replace('-', '_')}wiki" == site
    return quoted_page_id(match[2]) if match and on_site else None
