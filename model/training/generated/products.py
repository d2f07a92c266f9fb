"""Made-up goods, whose long names differ from their siblings' in a code, a size or a colour."""

import random
import string
from collections.abc import Sequence

from tablelink.model.training.generated.pools import Record, Value
from tablelink.model.training.name_variants import Variants


def products(words: Sequence[str], size: int, rng: random.Random) -> list[Record]:
    """`words` supplies brands, lines and attributes. Aliases are other sellers' names."""

    def some(count: int) -> list[str]:
        return [word.title() for word in rng.sample(words, min(count, len(words)))]

    brands, kinds = some(3 + size // 60), some(4 + size // 40)
    attributes = [some(rng.randint(4, 14)) for _ in range(rng.randint(1, 3))]
    unit, sizes = _letters(2, rng).lower(), rng.sample(range(1, 130), 9)
    attributes.append([f"{number}{rng.choice(['', ' '])}{unit}" for number in sizes])
    filler = some(30 + size // 5)
    coded, wordy = rng.choice([0, 0.5, 0.9, 1]), rng.choice([0, 1, 3, 5])
    liberty = rng.choice([0, 0.1, 0.2, 0.35])
    records: dict[str, Record] = {}
    for family in range(size):
        brand, kind = rng.choice(brands), rng.choice(kinds)
        line = rng.sample(filler, rng.randint(0, wordy))
        stem = _code(rng) if rng.random() < coded else ""
        traits, price = [rng.choice(values) for values in attributes], rng.lognormvariate(4, 1.3)
        for sibling in range(rng.choice([1, 1, 1, 2, 3, 5])):
            if sibling:
                at = rng.randrange(len(traits))
                traits = [*traits[:at], rng.choice(attributes[at]), *traits[at + 1 :]]
                stem, price = stem and _changed(stem, rng), price * rng.uniform(0.8, 1.3)
            parts = [brand, *line, *traits, kind]
            title = " ".join(parts) + (f" - {stem.replace('-', '')}" if stem else "")
            features = rng.sample(filler, 8)
            records[title] = Record(
                f"p{family}-{sibling}",
                title,
                " ".join([title, *features]),
                kind,
                aliases=[_sellers_name(parts, stem, features, liberty, rng) for _ in range(2)],
                facts={
                    "brand": [Value(brand)],
                    "price": [Value(f"{price:.2f}")],
                    "colour": [Value(traits[0])],
                },
            )
        if len(records) >= size:
            break
    return list(records.values())


def _letters(count: int, rng: random.Random) -> str:
    return "".join(rng.choices(string.ascii_uppercase, k=count))


def _code(rng: random.Random) -> str:
    pieces = [_letters(rng.randint(0, 3), rng), _letters(rng.randint(0, 1), rng)]
    pieces[1] += str(rng.randint(10, 10 ** rng.randint(2, 5))) + _letters(rng.randint(0, 2), rng)
    return "-".join(filter(None, pieces))


def _changed(code: str, rng: random.Random) -> str:
    if rng.random() < 0.5:
        return code.rstrip(string.ascii_uppercase) + _letters(rng.randint(1, 2), rng)
    return Variants(rng).renumbered(code)


def _sellers_name(
    parts: list[str], code: str, features: list[str], liberty: float, rng: random.Random
) -> str:
    brand, *rest = parts
    rest = [part for part in rest if rng.random() > liberty * (1.6 if code else 0.5)]
    rest += [word for word in features[:5] if rng.random() < liberty]
    if code and rng.random() > liberty / 2:
        rest.append(rng.choice([code, code, code.replace("-", ""), code.replace("-", " ")]))
    if rng.random() < liberty:
        rest.append(_code(rng))
    rng.shuffle(rest)
    rest.insert(0 if rng.random() < 0.8 else rng.randint(0, len(rest)), brand)
    return " ".join(rest)
