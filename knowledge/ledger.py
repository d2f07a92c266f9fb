"""The ledger: every addition that ever passed the threshold, and what has become of it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tablelink.kb.words import fold
from tablelink.knowledge.knowledge_records import Kind, Status
from tablelink.knowledge.rejections import Rejections

Entry = dict[str, Any]
Key = tuple[str | None, ...]
# Gives the entries anew at each call, with at least the columns that it is given, or all.
Entries = Callable[[list[str] | None], Iterable[Entry]]

KEY_COLUMNS = ["kind", "subject", "property", "object", "value"]


def key_of(entry: Entry) -> Key:
    """An entity stays the same when its name or type changes, and an alias when its case does."""
    if entry["kind"] == Kind.ENTITY:
        return (entry["subject"],)
    if entry["kind"] == Kind.ALIAS:
        return entry["subject"], fold(entry["value"])
    return tuple(entry[name] for name in KEY_COLUMNS[1:])


def updated(earlier: Entries, passed: Entries, rejected: Rejections, now: str) -> Iterator[Entry]:
    """The ledger after a run. Only keys and dates are held in memory, not sources."""
    history = {
        key_of(entry): (entry["first_seen"], entry["changed"], entry["status"])
        for entry in earlier([*KEY_COLUMNS, "first_seen", "changed", "status"])
    }
    standing = set()
    for entry in passed(None):
        if not entry["conflict"]:
            standing.add(key := key_of(entry))
            first_seen, changed, status = history.get(key, (now, now, None))
            dates = {
                "first_seen": first_seen,
                "changed": changed if status == Status.ADDED else now,
            }
            yield entry | dates | {"status": Status.ADDED}
    rejected = rejected.with_entities(earlier(None))
    for entry in earlier(None):
        if key_of(entry) not in standing:
            status = Status.REJECTED if rejected.covers(entry) else Status.WITHDRAWN
            yield entry if status == entry["status"] else entry | {"status": status, "changed": now}


def changes(ledger: Entries, since: str) -> Counter[str]:
    """By status, how many entries got it after a time."""
    entries = ledger(["status", "changed"])
    return Counter(entry["status"] for entry in entries if entry["changed"] > since)


def conflicts(passed: Entries) -> set[Key]:
    return {key_of(entry) for entry in passed([*KEY_COLUMNS, "conflict"]) if entry["conflict"]}
