"""Writes corpus/shipped/value_words.json: months, weekdays, yes, no and units, from Unicode's CLDR.

npm install --prefix DIR cldr-dates-full cldr-misc-full cldr-numbers-full cldr-units-full
python benchmarks/value_words.py DIR/node_modules
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from tablelink.corpus.mentions.finding.vocabulary import VALUE_WORDS_FILE, letters_of

# The web's most used languages, of those whose months have names.
LANGUAGES = """ar bg ca cs da de el en es et fa fi fr he hi hr hu id it lt lv nb nl pl pt ro ru sk
sl sr sr-Latn sv th tr uk"""
# Here a month is a number with a unit.
NUMBERED = "ja ko zh"
FILES = {"dates": "ca-gregorian", "misc": "posix", "units": "units", "numbers": "numbers"}
QUANTITIES = ("duration", "length", "mass", "area", "volume", "speed", "digital", "power", "freq")


def names_of(forms: dict, width: str) -> set[str]:
    names = (name for form in forms.values() for name in form[width].values())
    return {name.lower().removeprefix("de ").rstrip(".").removesuffix("-feira") for name in names}


def unit_words(units: dict, numbers: dict) -> set[str]:
    """The words for one or several of a unit, and for thousands and millions."""
    patterns = [
        pattern
        for width in ("long", "short")
        for name, forms in units[width].items()
        if name.startswith(QUANTITIES)
        for key, pattern in forms.items()
        if key.startswith("unitPattern-")
    ]
    for width in ("long", "short"):
        patterns += numbers["decimalFormats-numberSystem-latn"][width]["decimalFormat"].values()
    return {word for words in map(letters_of, patterns) if len(words) < 3 for word in words}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("modules", type=Path)
    modules = parser.parse_args().modules
    words: dict[str, set[str]] = defaultdict(set)
    for language in f"{LANGUAGES} {NUMBERED}".split():
        gregorian, posix, units, numbers = (
            json.loads((modules / f"cldr-{part}-full/main/{language}/{name}.json").read_bytes())[
                "main"
            ][language]
            for part, name in FILES.items()
        )
        words["units"] |= unit_words(units["units"], numbers["numbers"])
        calendar = gregorian["dates"]["calendars"]["gregorian"]
        words["answers"] |= {said.split(":")[0] for said in posix["posix"]["messages"].values()}
        if language in NUMBERED.split():
            words["units"].update(*map(letters_of, names_of(calendar["months"], "wide")))
            continue
        words["months"] |= names_of(calendar["months"], "wide")
        words["months"] |= names_of(calendar["months"], "abbreviated")
        words["weekdays"] |= names_of(calendar["days"], "wide")
    dates = modules / "cldr-dates-full"
    version = json.loads((dates / "package.json").read_bytes())["version"]
    content = {"source": f"Unicode CLDR {version}", "licence": (dates / "LICENSE").read_text()}
    content |= {kind: "|".join(sorted(filter(str.isalpha, found))) for kind, found in words.items()}
    VALUE_WORDS_FILE.write_text(json.dumps(content, ensure_ascii=False, indent=0) + "\n", "utf-8")


if __name__ == "__main__":
    main()
