"""What `populate` added, as N-Triples."""

from collections.abc import Iterable, Iterator

from pyoxigraph import Literal, NamedNode, Triple

from tablelink.common.errors import InputError
from tablelink.kb.calendars import JULIAN, in_other_calendar, usual_calendar
from tablelink.knowledge.iris import PROPERTY, Iris, unit_iri
from tablelink.knowledge.knowledge_records import AS_CODE, AS_DATE, iso_date
from tablelink.pipeline.export.destination import check_exports, open_export
from tablelink.pipeline.export.populated import Additions, Row
from tablelink.runs.output.results import Results

_OWN_NAMESPACE = Iris("urn:tablelink:entity:", "urn:tablelink:property:")
_XSD = "http://www.w3.org/2001/XMLSchema#"
_TYPE = NamedNode("http://www.w3.org/1999/02/22-rdf-syntax-ns#type")
_LABEL = NamedNode("http://www.w3.org/2000/01/rdf-schema#label")
_ALIAS = NamedNode("http://www.w3.org/2004/02/skos/core#altLabel")
# By the number of hyphens.
_DATES = ("gYear", "gYearMonth", "date")


def write_ntriples(results: Results, folder: str, additions: Additions, iris: Iris | None) -> str:
    iris, facts, names = iris or _OWN_NAMESPACE, f"{folder}/facts.nt", f"{folder}/entities.nt"
    check_exports(results, [facts, names])
    stated = _write(results, facts, (_fact(fact, iris) for fact in additions.facts()))
    named = _write(results, names, _names(additions, iris))
    return f"{stated:,} facts to {facts}, and {named:,} names and types to {names}"


def _write(results: Results, path: str, triples: Iterable[Triple]) -> int:
    written = 0
    with open_export(results, path) as file:
        for triple in triples:
            file.write(f"{triple} .\n".encode())
            written += 1
    return written


def _fact(fact: Row, iris: Iris) -> Triple:
    subject, property = _node(iris.entity(fact["subject"])), _node(iris.term(fact["property"]))
    object = _literal(fact) if fact["datatype"] else _node(iris.entity(fact["object"]))
    return Triple(subject, property, object)


def _names(additions: Additions, iris: Iris) -> Iterator[Triple]:
    for entity in additions.entities():
        node = _node(iris.entity(entity["id"]))
        yield Triple(node, _LABEL, Literal(entity["name"]))
        yield from (Triple(node, _ALIAS, Literal(alias)) for alias in entity["aliases"])
        if entity["type"]:
            yield Triple(node, _TYPE, _node(iris.term(entity["type"])))
    for alias in additions.aliases():
        yield Triple(_node(iris.entity(alias["subject"])), _ALIAS, Literal(alias["value"]))


def _node(iri: str) -> NamedNode:
    try:
        return NamedNode(iri)
    except ValueError as error:
        raise InputError(f"{iri} is an invalid IRI ({error}); mend that id in the KB") from error


def _literal(fact: Row) -> Literal:
    value = fact["value"]
    if fact["datatype"] == AS_CODE:
        return Literal(value)
    if fact["datatype"] == AS_DATE:
        datatype = _XSD + _DATES[value.count("-")]
        # xsd:date is Gregorian, and Wikidata's own RDF converts its Julian days.
        is_day = value.count("-") == 2 and PROPERTY.fullmatch(fact["property"])
        if is_day and usual_calendar(int(value[:4])) == JULIAN:
            value = iso_date(in_other_calendar(int(value.replace("-", "")), JULIAN))
    elif fact["unit"]:
        datatype = unit_iri(fact["unit"])
    else:
        datatype = _XSD + ("decimal" if "." in value else "integer")
    return Literal(value, datatype=_node(datatype))
