"""Records changed to have the difficulties of one kind of catalogue or another."""

import random
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date
from itertools import pairwise

from tablelink.model.linking import NIL
from tablelink.model.training.generated.pools import Record, Value
from tablelink.model.training.name_variants import HAN, HANGUL, Variants, unspaced

QUALIFIER = "region"
PERIOD, DAY = ("from", "until"), "date"


def with_codes(records: Sequence[Record], rng: random.Random) -> list[Record]:
    """With a register number each. Neighbours' numbers are alike."""
    form, start = rng.choice(["{}", "{}", "AB-{}", "X{}-0"]), rng.randint(100, 10**7)
    step = rng.choice([1, 7, 113])
    ordered = sorted(records, key=lambda record: record.title)
    as_alias, coded = rng.random() < 0.3, []
    for number, record in enumerate(ordered):
        code = form.format(start + step * number)
        facts = record.facts | {"code": [Value(code)]}
        coded.append(replace(record, facts=facts, broader=[code] * as_alias))
    return coded


def with_compounds(records: Sequence[Record], rng: random.Random) -> list[Record]:
    """Some become things that are named after two others, as districts and merged firms are."""

    def compound(record: Record) -> Record:
        joint = rng.choice([" and ", " and ", "-", " & "])
        return Record(NIL, record.name + joint + rng.choice(records).name, kind=record.kind)

    return [compound(r) if rng.random() < 0.4 else replace(r, abstract="") for r in records]


def with_few_names(records: Sequence[Record], rng: random.Random) -> list[Record]:
    """As churches or streets are: many of each name, which only their facts tell apart."""
    names = [record.name for record in records[: rng.choice([1, 3, 1 + len(records) // 3])]]
    return [replace(r, title=rng.choice(names), abstract="", aliases=[]) for r in records]


def with_neighbours(records: Sequence[Record], rng: random.Random) -> list[Record]:
    """As suburbs are: others with nearly the same facts, under other names or longer ones."""

    def near(value: Value) -> Value:
        if not re.fullmatch(r"-?\d+\.\d+", value.text):
            return value
        return Value(f"{float(value.text) * (1 + rng.gauss(0, 0.002)):.4f}")

    varied = list(records[: 1 + len(records) // 3])
    for other in records[len(varied) :]:
        centre = rng.choice(varied[: 1 + len(records) // 3])
        facts = {
            name: [near(value) for value in values]
            for name, values in (centre.facts if rng.random() < 0.8 else other.facts).items()
        }
        facts |= {n: values for n, values in other.facts.items() if rng.random() < 0.25}
        word = rng.choice(other.name.split() or [""])
        name = f"{word} {centre.name}" if rng.random() < 0.2 else other.name
        varied.append(replace(other, title=name, facts=facts, abstract="", aliases=[]))
    return varied


def with_qualifiers(records: Sequence[Record]) -> list[Record]:
    """With what follows the comma in "Oxford, Indiana" as a fact, if several titles have one."""
    places = [record.title.partition(", ")[2] * (record.title != record.name) for record in records]
    if 3 * sum(map(bool, places)) < len(records):
        return list(records)
    return [
        replace(record, facts=record.facts | {QUALIFIER: [Value(place.rpartition(", ")[2])]})
        for record, place in zip(records, places, strict=True)
    ]


def with_special_cases(
    records: Sequence[Record], words: Sequence[str], rng: random.Random
) -> list[Record]:
    """As a thesaurus: terms with several names, and narrower terms that add a word to one."""
    modifiers = [word.title() for word in rng.sample(words, min(40, len(words)))]
    terms: dict[str, Record] = {}
    plurals = rng.choice([0, 0.8, 1])
    for record in records:
        names = [record.name, *record.aliases]
        if rng.random() < 0.3:
            rng.shuffle(names)
        inverted = [", ".join(name.rsplit(" ", 1)[::-1]) for name in names if " " in name]
        others = [name for name in names[1:] + inverted if rng.random() < 0.8]
        others += [f"{name}s" for name in [names[0], *others] if rng.random() < plurals]
        uses = 3.0 * (1 + len(others))
        terms[record.id] = replace(record, title=names[0], aliases=others, popularity=uses)
        for number in range(rng.choice([0, 0, 1, 2, 5])):
            form = rng.choice(["{0}, {1}", "{0}, {1}", "{0}, {1}, {2}", "{1} {0}", "{0} {2}"])
            title = form.format(rng.choice(names), modifier := rng.choice(modifiers), number + 1)
            aliases = [f"{modifier} {name}" for name in names if rng.random() < 0.4]
            aliases += [f"{name}s" for name in [title, *aliases] if rng.random() < plurals]
            # Its row of the catalogue may list the broader term too.
            listed = names[:1] * (rng.random() < 0.15)
            identifier = f"{record.id}/{number}"
            terms[identifier] = Record(identifier, title, aliases=aliases, broader=listed)
    return list(terms.values())


def narrowed(
    records: Sequence[Record], words: Sequence[str], taken: Collection[str], rng: random.Random
) -> list[Record]:
    """Some terms as running text has them: with a common word or two that the thesaurus lacks."""
    share, common = rng.choice([0, 0.2, 0.4]), words[: 1 + len(words) // 8]

    def phrase(name: str) -> str:
        added = " ".join(rng.choices(common, k=rng.choice([1, 1, 2]))).title()
        longer = rng.choice(["{1} {0}", "{1} {0}", "{0} of the {1}", "{0} {1}"]).format(name, added)
        return name if longer in taken else longer

    return [
        replace(r, title=phrase(r.name), aliases=[phrase(name) for name in r.aliases])
        if words and r.name == r.title and rng.random() < share
        else r
        for r in records
    ]


def without_spaces(records: Sequence[Record], rng: random.Random) -> list[Record]:
    """In a made-up language without spaces. Each one's alias is its title as a scanner read it."""
    script, varied = rng.choice([HAN, HAN, HANGUL]), []
    for record in records:
        title = unspaced(record.name, script) or record.title
        facts = {n: [Value(unspaced(v.text, script)) for v in vs] for n, vs in record.facts.items()}
        aliases = [Variants(rng).misread(title, script)]
        varied.append(Record(record.id, title, aliases=aliases, facts=facts))
    return varied


def with_impostors(
    chosen: list[Record],
    records: list[Record],
    properties: list[str],
    share: float,
    rng: random.Random,
) -> list[Record]:
    """Some rows become namesakes that the catalogue lacks: its name, and other records' facts."""
    rows = []
    for record in chosen:
        other = rng.choice(records)
        facts = {n: other.facts[n] for n in properties if n in other.facts and n in record.facts}
        differs = any(values != record.facts[name] for name, values in facts.items())
        is_impostor = differs and rng.random() < share
        rows.append(replace(record, id=NIL, facts=facts, abstract="") if is_impostor else record)
    return rows


def with_relatives(
    chosen: list[Record],
    taken: Collection[str],
    share: float,
    rng: random.Random,
    words: Sequence[str] = (),
) -> list[Record]:
    """Some rows become absent things, with a record's facts and nearly its name."""
    words = words or [word for record in chosen for word in record.name.split() if word.isalpha()]
    contrasted, rows = Variants(rng, words).contrasted, []
    for record in chosen:
        name = contrasted(record.name) if rng.random() < share else record.name
        if name != record.name and name not in taken:
            rows.append(replace(record, id=NIL, title=name, aliases=[], abstract=""))
            if rng.random() < 0.6:
                continue
        rows.append(record)
    return rows


def with_periods(records: Sequence[Record], rng: random.Random) -> list[Record]:
    """As a register with a history: each record in successive versions, with a day in each."""
    versions = []
    for record in records[: 1 + len(records) // 2]:
        days = sorted(rng.sample(range(675_000, 739_000, 400), rng.choice([2, 3, 3, 4])))
        for number, (first, last) in enumerate(pairwise(days)):
            ordinals = first, last - 1, rng.randrange(first, last)
            dates = ([Value(date.fromordinal(day).isoformat())] for day in ordinals)
            facts = dict(zip((*PERIOD, DAY), dates, strict=True))
            versions.append(Record(f"{record.id}/{number}", record.name, facts=facts))
    return versions
