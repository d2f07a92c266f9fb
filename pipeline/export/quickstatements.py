"""The facts and new entities that `populate` found, as QuickStatements' version 1 commands."""

import re
from itertools import chain

from tablelink.common.errors import InputError
from tablelink.kb.calendars import JULIAN, usual_calendar
from tablelink.kb.sources.dumps.literal_values import WIKIDATA_UNITS
from tablelink.kb.sources.dumps.wikidata import INSTANCE_OF
from tablelink.knowledge.iris import ITEM, PROPERTY, escaped
from tablelink.knowledge.knowledge_records import AS_CODE, AS_DATE, AS_NUMBER
from tablelink.pipeline.export.destination import check_exports, open_export
from tablelink.pipeline.export.populated import Additions, Row
from tablelink.runs.output.results import Results, read_records

Commands = list[list[str]]

_UNITS = {"": ""} | {unit: f"U{item[1:]}" for item, unit in WIKIDATA_UNITS.items()}
# Wikidata's precision of a year. A month's is 10 and a day's 11.
_YEAR = 9
_POINT_IN_TIME = "P585"
# The syntax has no escapes, and these would start a comment or, in a URL's commands, a new field.
_UNQUOTABLE = re.compile(r"/\*|\*/|\|")


def write_quickstatements(
    results: Results, folder: str, additions: Additions, language: str
) -> str:
    """Entities have a file of their own: unlike a statement, CREATE must not be run twice."""
    if not _is_wikidata(results):
        raise InputError(
            f"nothing in {results.folder.url} has Wikidata's ids, such as Q42 and P50; "
            "link to a KB imported from Wikidata, or use --format ntriples"
        )
    facts, entities = f"{folder}/facts.qs", f"{folder}/new_entities.qs"
    check_exports(results, [facts, entities])
    created, unnamed, stated, others = {}, 0, 0, 0
    for entity in additions.entities():
        if commands := _creation(entity, language):
            created[entity["id"]] = commands
        unnamed += not commands
    with open_export(results, facts) as file:
        for fact in additions.facts():
            subject, claim = fact["subject"], _claim(fact)
            if claim and subject in created:
                created[subject].append(["LAST", *claim])
            elif claim and ITEM.fullmatch(subject):
                file.write(_line([subject, *claim]))
                stated += 1
            else:
                others += 1
    with open_export(results, entities) as file:
        file.writelines(map(_line, chain.from_iterable(created.values())))
    notes = [f"{stated:,} facts to {facts} and {len(created):,} new entities to {entities}"]
    if others:
        notes.append(f"{others:,} without Wikidata's ids, units or syntax are left out")
    if unnamed:
        notes.append(f"{unnamed:,} new entities whose names the syntax cannot hold are left out")
    return "; ".join(notes)


def _is_wikidata(results: Results) -> bool:
    """Against another KB, a new entity may be in Wikidata, and CREATE would duplicate it."""
    linked = (read_records(links, ["entity_id"])[0].drop_null() for links, _ in results.pairs())
    return any(ITEM.fullmatch(id) for ids in linked for id in ids.unique().to_pylist())


def _line(command: list[str]) -> bytes:
    return "\t".join(command).encode() + b"\n"


def _claim(fact: Row) -> list[str]:
    """A statement after its subject; empty if QuickStatements cannot say it."""
    if not (PROPERTY.fullmatch(fact["property"]) and (object := _object(fact))):
        return []
    # Only numbers are dated, and only by a year: a full date may be just that of the crawl.
    is_dated = fact["datatype"] == AS_NUMBER and (fact["as_of"] or "").isdigit()
    qualifier = [_POINT_IN_TIME, _time(fact["as_of"])] if is_dated else []
    return [fact["property"], object, *qualifier, *_reference(fact)]


def _object(fact: Row) -> str | None:
    value = fact["value"]
    if fact["datatype"] is None:
        return str(fact["object"]) if ITEM.fullmatch(fact["object"]) else None
    if fact["datatype"] == AS_CODE:
        return _string(value)
    if fact["datatype"] == AS_DATE:
        return _time(value)
    unit = _UNITS.get(fact["unit"] or "")
    return None if unit is None else f"{value}{unit}"


def _time(date: str) -> str:
    calendar = "/J" if usual_calendar(int(date[:4])) == JULIAN else ""
    return f"+{f'{date}-00-00'[:10]}T00:00:00Z/{_YEAR + date.count('-')}{calendar}"


def _creation(entity: Row, language: str) -> Commands:
    if not (label := _string(entity["name"])):
        return []
    commands = [["CREATE"], ["LAST", f"L{language}", label]]
    commands += [
        ["LAST", f"A{language}", alias] for alias in filter(None, map(_string, entity["aliases"]))
    ]
    if ITEM.fullmatch(entity["type"] or ""):
        commands.append(["LAST", INSTANCE_OF, entity["type"], *_reference(entity)])
    return commands


def _string(text: str) -> str | None:
    return None if _UNQUOTABLE.search(text) else f'"{" ".join(text.split())}"'


def _reference(row: Row) -> list[str]:
    """A page that states it, as the reference URL."""
    urls = (source["url"] for source in row["sources"])
    url = next((url for url in urls if url.startswith(("http://", "https://"))), None)
    return ["S854", f'"{escaped(url).replace("*", "%2A")}"'] if url else []
