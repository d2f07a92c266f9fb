"""Records as somebody else would tabulate them: other columns, formats, spellings and figures."""

import datetime
import random
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence

from tablelink.corpus.table import Table
from tablelink.kb.build.abstracts import split_title
from tablelink.kb.index import Index
from tablelink.model.linking import NIL
from tablelink.model.tables.properties import property_words
from tablelink.model.training.generated.pools import Record, Value
from tablelink.model.training.name_variants import Variants, last_words, short_code
from tablelink.model.training.sets import Label, Labelled

Scene = tuple[list[Labelled], Index]

# The shares of a table's entities that its KB lacks.
ABSENT = [0, 0, 0, 0, 0.02, 0.02, 0.05, 0.1, 0.2, 0.35, 0.35, 0.5, 0.7]
ROWS = [1, 1, 2, 3, 5, 6, 10, 20, 40, 100]
_UNITS = {"km": 1e3, "km2": 1e6, "ft": 0.3048, "cm": 0.01, "lb": 0.4536, "mi": 1609.344}
_DATE_FORMS = ["%Y-%m-%d", "%Y-%m-%d", "%d %B %Y", "%B %d, %Y", "%m/%d/%Y", "%d.%m.%Y", "%Y", "%Y"]
_ABSTRACT = "description"
# The share of tables that have their names in two columns.
_SPLIT = 0.05
_CODE = re.compile(r"K\d+")


def common_properties(records: Sequence[Record]) -> list[str]:
    """Those that a good share of the records have."""
    counts = Counter(name for record in records for name in record.facts)
    return [name for name, count in counts.most_common(12) if count >= 0.25 * len(records)]


def tabulated(
    records: Sequence[Record],
    properties: Sequence[str],
    rng: random.Random,
    aliases: float,
    label_others: bool = False,
    titles: Collection[str] = (),
    care: float = 0,
) -> Labelled:
    """A row for each record. `aliases` is the share of those with another name that go by it.

    `label_others` labels the other columns too, and `titles` are the names in their catalogue.
    Where no column tells namesakes apart, a name that is among `titles` keeps its qualifier.
    `care` is the chance that names are written as they are, beside all properties, none wrong.
    """
    chosen = rng.sample(properties, min(len(properties), rng.choice([1, 1, 2, 2, 3, 4, 6, 8])))
    if careful := rng.random() < care:
        chosen = list(properties)
    if any(record.abstract for record in records) and rng.random() < (0.2 if chosen else 0.4):
        chosen.append(_ABSTRACT)
    columns = [_fact_column(records, name, careful, rng) for name in chosen]
    columns += [_idle_column(records, rng) for _ in range(rng.choice([0, 0, 0, 1, 1, 2]))]
    rng.shuffle(columns)
    subject = 0 if rng.random() < 0.7 else rng.randint(0, len(columns))
    header = rng.choice(["name", "Name", "title", records[0].kind, records[0].kind, ""])
    if careful:
        names = [record.name for record in records]
    else:
        names = _names(records, rng, aliases, () if set(chosen) - {_ABSTRACT} else titles)
    columns.insert(subject, (header, [Value(n, r.id) for n, r in zip(names, records, strict=True)]))

    if not careful and rng.random() < _SPLIT and (parts := _split(names, rng)):
        columns[subject] = (
            header,
            [Value(a, r.id) for (a, _), r in zip(parts, records, strict=True)],
        )
        columns.insert(subject + 1, (_any_word(records, rng), [Value(b) for _, b in parts]))

    headers = [header for header, _ in columns]
    rows = list(zip(*(cells for _, cells in columns), strict=True))
    grid = [headers, *([cell.text for cell in row] for row in rows)]

    def answer(col: int, cell: Value) -> str:
        if col == subject or (label_others and cell.entity):
            return cell.entity
        # A catalogue has none of its brands, towns or descriptions as entities.
        worded = len(cell.text) < 60 and any(map(str.isalpha, cell.text))
        return NIL if label_others and worded and titles and cell.text not in titles else ""

    labels = [
        Label(number, col, None, entity)
        for number, row in enumerate(rows, 1)
        for col, cell in enumerate(row)
        if cell.text and (entity := answer(col, cell))
    ]
    shown = headers if rng.random() < 0.9 else []
    return Labelled(Table(header=shown, grid=grid, body=list(range(1, len(grid)))), labels)


def _split(names: Sequence[str], rng: random.Random) -> list[tuple[str, ...]]:
    """Each name's last word and the rest, in either order; nothing unless most have several."""
    way = rng.choice([1, -1, -1])
    parts = [
        (start, last)[::way] if start else (last, "")
        for start, _, last in (n.rpartition(" ") for n in names)
    ]
    return parts if 4 * sum(" " in name for name in names) >= 3 * len(names) else []


def with_amounts(labelled: Labelled, records: Sequence[Record], rng: random.Random) -> Labelled:
    """With a column of amounts, a few of which equal a figure of a namesake in `records`."""
    figures: dict[str, list[float]] = defaultdict(list)
    for record in records:
        texts = (value.text for values in record.facts.values() for value in values)
        figures[record.name] += [float(text) for text in texts if re.fullmatch(r"\d{1,4}", text)]
    top, decimals = rng.choice([100, 1000, 10_000]), rng.choice([0, 2])
    grid, names = labelled.table.grid, {label.row: label.col for label in labelled.labels}
    grid[0].append(_any_word(records, rng))
    for number, row in enumerate(grid[1:], 1):
        own = figures.get(row[names.get(number, 0)])
        amount = rng.choice(own) if own and rng.random() < 0.15 else rng.uniform(0, top)
        row.append(f"{amount + rng.uniform(-0.4, 0.4):.{decimals}f}")
    return labelled


def headed(labelled: Labelled, header: str) -> Labelled:
    """With this over its first labelled column."""
    labelled.table.grid[0][labelled.labels[0].col] = header
    if labelled.table.header:
        labelled.table.header = labelled.table.grid[0]
    return labelled


def _names(
    records: Sequence[Record], rng: random.Random, aliases: float, taken: Collection[str]
) -> list[str]:
    variants = Variants(rng, last_words([record.title for record in records]))
    # An alias is already another wording, so it is reworded less often.
    write = variants.writer(1 - aliases * sum(bool(r.aliases) for r in records) / len(records) / 2)
    unqualified, abbreviated, names = rng.choice([0.3, 1, 1]), rng.random() < 0.25, []
    for record in records:
        plain = rng.random() < unqualified and record.name not in taken
        name = record.name if plain else record.title
        if abbreviated and not plain and (qualifier := name[len(record.name) :].strip(" ,()")):
            name = f"{record.name}, {short_code(qualifier)}"
        if record.aliases and rng.random() < aliases:
            name = rng.choice(record.aliases)
        names.append(write(name, taken))
    return names


def _fact_column(
    records: Sequence[Record], name: str, careful: bool, rng: random.Random
) -> tuple[str, list[Value]]:
    headers = [name, property_words(name).title(), _any_word(records, rng)]
    [header] = rng.choices(headers, [3, 3, 4])
    if name == _ABSTRACT:
        return header, [Value(_excerpt(record.abstract, rng)) for record in records]
    write, unit = _writer(rng)
    missing = 0 if careful else rng.choice([0, 0, 0.1, 0.4])
    wrong = 0 if careful else rng.choices([0, 0.02, 0.1, 0.3], [5, 4, 1.5, 0.7])[0]
    lists = rng.random() < 0.25
    held = [record.facts[name] for record in records if name in record.facts] or [[Value("")]]
    cells = []
    for record in records:
        values = record.facts.get(name)
        if not values or rng.random() < wrong:
            # The table knows what the KB does not, or knows otherwise.
            values = rng.choice(held) if values or rng.random() < 0.6 else []
        if not values or rng.random() < missing:
            cells.append(Value(""))
        elif lists and len(values) > 1:
            cells.append(Value(", ".join(write(value.text) for value in values[:4])))
        else:
            value = rng.choice(values)
            text = write(value.text)
            # Nothing could link a code that the KB does not list.
            cells.append(Value(text, "" if _CODE.fullmatch(text) else value.entity))
    return (f"{header} ({unit})" if unit else header), cells


def _writer(rng: random.Random) -> tuple[Callable[[str], str], str]:
    """How one column writes its values, and the unit that its header names."""
    date_form, typos = rng.choice(_DATE_FORMS), rng.choices([0, 0.1, 0.4], [7, 2, 1])[0]
    drift = rng.choices([0, 0.001, 0.02, 0.2], [6, 1, 2, 2])[0]
    unit = rng.choice(list(_UNITS)) if rng.random() < 0.2 else ""
    place = rng.choice(["cell", "cell", "header", "nowhere"])
    digits, grouping = rng.choice([3, 4, 9, 9]), rng.choice(["", "", ",", ",", "."])
    variants, loosely = Variants(rng), rng.choices([0, 0.2, 0.7], [6, 3, 1])[0]
    coded = rng.choices([None, short_code, _arbitrary_code], [86, 8, 6])[0]

    def number(value: float) -> str:
        if value.is_integer() and 1000 <= value <= 2100:
            return str(int(value))
        varied = float(f"{value * (1 + rng.gauss(0, drift)) / _UNITS.get(unit, 1):.{digits}g}")
        decimals = 0 if value.is_integer() and not unit else 4
        text = f"{varied:,.{decimals}f}"
        text = text.rstrip("0").rstrip(".") if decimals else text
        text = text.translate({44: grouping, 46: "," if grouping == "." else "."})
        return f"{text} {unit}" if unit and place == "cell" else text

    def write(text: str) -> str:
        if re.fullmatch(r"-?\d+(\.\d+)?([eE]-?\d\d?)?", text):
            return number(float(text))
        try:
            return datetime.date.fromisoformat(text).strftime(date_form)
        except ValueError:
            text = split_title(text)[0] or text
            if coded:
                return coded(text)
            text = variants.reworded(text) if rng.random() < loosely else text
            return variants.misspelled(text) if rng.random() < typos else text

    return write, unit if place == "header" else ""


def _arbitrary_code(text: str) -> str:
    return f"K{zlib.crc32(text.encode()) % 10_000}"


def _excerpt(abstract: str, rng: random.Random) -> str:
    words = abstract.split()[4:]
    start = rng.randint(0, max(len(words) - 3, 0))
    return " ".join(w for w in words[start : start + rng.choice([2, 4, 12])] if rng.random() < 0.8)


def _any_word(records: Sequence[Record], rng: random.Random) -> str:
    return rng.choice(rng.choice(records).title.split() or [""])


def _idle_column(records: Sequence[Record], rng: random.Random) -> tuple[str, list[Value]]:
    """One that the KB knows nothing of."""
    few = [_any_word(records, rng) for _ in range(rng.choice([2, 5, 30]))]
    top = rng.choice([10, 100, 10_000])
    makers: list[Callable[[int], object]] = [
        lambda row: row + 1,
        lambda _: rng.randint(0, top),
        lambda _: round(rng.uniform(0, top), 2),
        lambda _: rng.randint(1950, 2025),
        lambda _: rng.choice(few),
    ]
    make = rng.choice(makers)
    return _any_word(records, rng), [Value(str(make(row))) for row in range(len(records))]
