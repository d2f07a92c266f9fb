"""Writes corpus/shipped/value_words.json: months, weekdays, yes and no, from Unicode's CLDR.

npm install --prefix DIR cldr-dates-full cldr-misc-full
python benchmarks/value_words.py DIR/node_modules
"""

import argparse
import json
from pathlib import Path

from tablelink.corpus.mentions.not_names import VALUE_WORDS_FILE

# The web's most used languages, of those whose months have names.
LANGUAGES = """ar bg ca cs da de el en es et fa fi fr he hi hr hu id it lt lv nb nl pl pt ro ru sk
sl sr sr-Latn sv th tr uk"""


def names_of(forms: dict, width: str) -> set[str]:
    names = (name for form in forms.values() for name in form[width].values())
    return {name.lower().removeprefix("de ").rstrip(".").removesuffix("-feira") for name in names}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("modules", type=Path)
    dates, misc = (parser.parse_args().modules / f"cldr-{part}-full" for part in ("dates", "misc"))
    words: dict[str, set[str]] = {"months": set(), "weekdays": set(), "answers": set()}
    for language in LANGUAGES.split():
        gregorian, posix = (
            json.loads((folder / "main" / language / name).read_bytes())["main"][language]
            for folder, name in ((dates, "ca-gregorian.json"), (misc, "posix.json"))
        )
        calendar = gregorian["dates"]["calendars"]["gregorian"]
        words["months"] |= names_of(calendar["months"], "wide")
        words["months"] |= names_of(calendar["months"], "abbreviated")
        words["weekdays"] |= names_of(calendar["days"], "wide")
        words["answers"] |= {said.split(":")[0] for said in posix["posix"]["messages"].values()}
    version = json.loads((dates / "package.json").read_bytes())["version"]
    content = {"source": f"Unicode CLDR {version}", "licence": (dates / "LICENSE").read_text()}
    content |= {kind: " ".join(sorted(filter(str.isalpha, found))) for kind, found in words.items()}
    VALUE_WORDS_FILE.write_text(json.dumps(content, ensure_ascii=False, indent=0) + "\n", "utf-8")


if __name__ == "__main__":
    main()
