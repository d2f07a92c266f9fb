"""The ways in which people miswrite names. All training data get their noisy names from here."""

import random
import re
import string
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice

from anyascii import anyascii
from nicknames import name_triplets

from tablelink.kb.words import ROMAN

# Legal forms and generic ends of firms' names. Those of one group stand for each other.
LEGAL_FORMS = [
    group.strip().split("/")
    for group in """Inc./Inc/Incorporated; Corp./Corp/Corporation; Co./Co/Company/& Co.;
    Ltd/Ltd./Limited; Group/Grp; Co., Ltd./Company Limited/Co Ltd; LLC/L.L.C.; LLP; LP/L.P.; plc;
    Pty Ltd/Pty. Limited; Pvt. Ltd./Private Limited; Pte Ltd; GmbH/G.m.b.H./GmbH & Co. KG; KG; SE;
    AG/A.G./Aktiengesellschaft; SA/S.A.; SAS; SARL/S.a r.l.; SpA/S.p.A.; Srl/S.r.l.; SL/S.L.;
    NV/N.V.; BV/B.V.; AB/Aktiebolag; AS/ASA; ApS; Oy/Oyj; KK/K.K./Kabushiki Kaisha; Ltda; e.V.;
    S.A. de C.V.; Sp. z o.o.; s.r.o.; Kft; OOO/JSC/PJSC; Bhd/Berhad/Sdn Bhd; Holdings/Hldgs;
    International/Intl""".split(";")  # noqa: SIM905
]
# The units of government and the legal forms that end Chinese, Japanese and Korean names.
HAN_DESIGNATORS = """省 市 县 区 镇 乡 村 町 郡 州 都 府 道 自治区 自治州 自治县 特别行政区
株式会社 有限会社 合同会社 合资会社 (株) 公司 有限公司 股份有限公司 有限责任公司 集团"""
HANGUL_DESIGNATORS = """도 시 군 구 읍 면 동 리 특별시 광역시 특별자치시 특별자치도
주식회사 유한회사 (주)"""
# Made-up names in these scripts use this many letters, from the first on.
HAN, HANGUL, _UNSPACED_LETTERS = 0x4E00, 0xAC00, 900
_HONORIFICS = ("The", "Sir", "Dr.", "Prof.", "Mr.", "Mrs.", "Ms.", "Rev.", "Hon.", "Lord")
_ENDINGS = ("s", "s", "", "e", "al", "ic", "a", "ie")
# Letters that look or sound alike.
_CONFUSIONS = [
    pair.split("/")[::way]
    for pair in """rn/m cl/d l/1 i/1 l/i o/0 s/5 b/8 e/c h/b u/v n/u vv/w t/f g/q a/o li/h ph/f c/k
    s/z y/i y/j v/w ou/u ou/o ie/ei kh/h ks/x sh/sch ch/tch ee/i oo/u ae/e oe/e er/re ck/k th/t
    ce/se e/a e/i""".split()  # noqa: SIM905
    for way in (1, -1)
]
_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "đ": "dj"})
_CARDINALS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_NUMERALS = {number: numeral.upper() for numeral, number in ROMAN.items()}
_NUMBER, _UNIT, _LONG_WORD = r"\d+", r"(?<=\d )[a-z]{1,3}\b", r"[^\W\d_]{5,}"

Change = Callable[[str], str]


@dataclass(frozen=True)
class Variants:
    """Each change returns its name unchanged where it does not apply."""

    rng: random.Random
    # The words that changes add, taken from similar names.
    words: Sequence[str] = ()

    def writer(self, carelessness: float = 1) -> Callable[[str, Collection[str]], str]:
        """One person's way of writing a column: a style, and rates of rewording and of typos.

        It is called with a name, and with other entities' names that rewording must not produce.
        """
        rng, tags = self.rng, [self._word()[: self.rng.choice([2, 12])].lower() for _ in range(3)]
        rewording = carelessness * rng.choices([0, 0.1, 0.3, 0.7, 1], [35, 22, 20, 15, 8])[0]
        typos = rng.choices([0, 0.05, 0.3, 0.7], [62, 18, 12, 8])[0]
        styles: dict[Change, float] = {
            str: 100 / carelessness - 35,
            str.upper: 6,
            str.lower: 7,
            _last_word_first: 6,
            lambda name: name.encode("ascii", "replace").decode() if _is_latin(name) else name: 8,
            lambda name: re.sub(r"^([A-Z])[a-z]+(?= [A-Z]\w+$)", r"\1.", name): 4,
            lambda name: f"{name} ({tags[len(name) % len(tags)]})": 4,
        }
        [style] = rng.choices(list(styles), list(styles.values()))

        def write(name: str, taken: Collection[str]) -> str:
            if rng.random() < rewording:
                changed = self.reworded(name)
                changed = self.reworded(changed) if rng.random() < rewording / 3 else changed
                name = name if changed in taken else changed
            return style(self.misspelled(name) if rng.random() < typos else name)

        return write

    def reworded(self, name: str) -> str:
        """With a word added, dropped, replaced or inflected, or else restated."""
        changes: dict[Change, int] = {
            self._with_word: 28,
            self._without_word: 22,
            self._inflected: 16,
            self._abbreviated: 7,
            self._reordered: 4,
            self._with_legal_form: 8,
            self.restated: 15,
        }
        return self._one_of(changes, name)

    def restated(self, name: str) -> str:
        """In another form that can only mean the same entity."""
        changes: dict[Change, int] = {
            self._abbreviated: 14,
            self._acronym: 8,
            self._reordered: 8,
            self._with_dates: 3,
            self._with_legal_form: 9,
            self._with_honorific: 5,
            self._with_aside: 4,
            self._respaced: 3,
            self._number_restyled: 12,
            self._with_authors: 12,
            self.nicknamed: 12,
            lambda name: anyascii(name.translate(_DIGRAPHS)) if _is_latin(name) else name: 25,
        }
        return self._one_of(changes, name)

    def restated_in_full(self, name: str) -> str:
        """In another form that adds no word of any weight."""
        changes: dict[Change, int] = {
            self._abbreviated: 5,
            self._acronym: 3,
            self._reordered: 1,
            self.affixed: 3,
            self.misspelled: 2,
        }
        return self._one_of(changes, name)

    def affixed(self, name: str) -> str:
        """With a legal form or an honour, or with a number written in another way."""
        changes: dict[Change, int] = {
            self._with_legal_form: 6,
            self._with_honorific: 3,
            self._number_restyled: 1,
        }
        return self._one_of(changes, name)

    def nicknamed(self, name: str) -> str:
        given, _, rest = name.partition(" ")
        short = nicknames().get(given.lower()) if rest else None
        return f"{self.rng.choice(short).title()} {rest}" if short else name

    def misspelled(self, name: str) -> str:
        rng = self.rng
        if rng.random() < 0.12:
            return self._in_one(_LONG_WORD, name, self._confused)
        for _ in range(rng.choice([1, 1, 1, 2])):
            letters = [at for at, character in enumerate(name) if character.isalnum()]
            if len(letters) < 4:
                break
            at = rng.choice(letters)
            letter, after = name[at], name[at + 1 :]
            other = rng.choice(string.ascii_lowercase) if letter.isascii() else chr(ord(letter) ^ 5)
            edits = [after, after[:1] + letter + after[1:], other + after, letter + other + after]
            if rng.random() < 0.4 or letter.isdigit():
                edits = [letter * rng.choice([2, 2, 3]) + after]
            name = name[:at] + rng.choice(edits)
        return name

    def renumbered(self, name: str) -> str:
        """Another entity's name, which differs only in a number: a sequel, or a later model."""
        rng = self.rng

        def other(digits: str) -> str:
            at, near = rng.randrange(len(digits)), abs(int(digits) + rng.choice([-2, -1, 1, 2]))
            changed = f"{digits[:at]}{(int(digits[at]) + rng.randint(1, 9)) % 10}{digits[at + 1 :]}"
            longer = digits + rng.choice(["0", ".5", "A", "S"])
            return rng.choice([changed, changed, changed, str(near), longer])

        changed = self._in_one(_NUMBER, name, other)
        return changed if changed != name else f"{name} {rng.choice([2, 2, 3, 4, 'II', 'III'])}"

    def contrasted(self, name: str) -> str:
        """Another entity's name, which differs little: a relative, a neighbour or an opposite."""
        rng, words = self.rng, name.split() or [""]

        def prefixed(word: str) -> str:
            stem = word[rng.choice([0, 0, min(4, len(word) - 5)]) :].lower()
            return self._word()[: rng.randint(2, 5)] + stem

        changes: dict[Change, int] = {
            self.renumbered: 30 if re.search(_NUMBER, name) else 1,
            lambda _: self._in_one(_UNIT, name, lambda _: self._word()[:2].lower()): 3,
            lambda _: " ".join([self._word(), *words[1:]]): 4 * (len(words) > 1),
            lambda _: self._in_one(r"\S+", name, lambda _: self._word()): 2 * (len(words) > 2),
            lambda _: rng.choice([f"{self._word()} {name}", f"{name} {self._word()}"]): 3,
            lambda _: f"{self._word()} {name} {self._word()}": 1,
            lambda _: f"{name} ({self._word()} {self._word()})": 2,
            lambda _: self._in_one(r"[^\W\d_]{6,}", name, prefixed): 2,
        }
        return self._one_of(changes, name)

    def misread(self, name: str, script: int) -> str:
        """A name without spaces, as a scanner read it."""
        rng, rate = self.rng, self.rng.choice([0.1, 0.2, 0.35])

        def other() -> str:
            return chr(script + rng.randrange(_UNSPACED_LETTERS)) * (rng.random() < 0.8)

        return "".join(other() if rng.random() < rate else letter for letter in name) or name

    def _one_of(self, changes: Mapping[Change, int], name: str) -> str:
        for change in self.rng.choices(list(changes), list(changes.values()), k=8):
            if name.strip() and (changed := change(name).strip()) not in (name, ""):
                return changed
        return name

    def _in_one(self, pattern: str, name: str, change: Change) -> str:
        """Apply `change` to one match of the pattern."""
        if not (matches := list(re.finditer(pattern, name))):
            return name
        match = self.rng.choice(matches)
        return name[: match.start()] + change(match[0]) + name[match.end() :]

    def _word(self) -> str:
        return self.rng.choice(self.words or ("Edition", "USA", "Jr.", "new")).strip("()") or "new"

    def _with_word(self, name: str) -> str:
        word, (start, _, last) = self._word(), name.rpartition(" ")
        forms = [f"{word.lower()} {name}"] * 2 + [f"{start} {word} {last}".strip()]
        forms += [f"{name} {self.rng.choice([word, f'({word})', f'- {word}'])}"] * 2
        return self.rng.choice(forms)

    def _without_word(self, name: str) -> str:
        if len(words := name.split()) < 3:
            return name
        at = self.rng.choice([len(words) - 1, *self.rng.choices(range(len(words)), k=3)])
        words[at : at + 1] = [self._word()] * (self.rng.random() < 0.25)
        return " ".join(words)

    def _inflected(self, name: str) -> str:
        """With another ending on one word, as in a plural, an adjective or a sister language."""
        cut, ending = self.rng.choice([None, None, -1, -2]), self.rng.choice(_ENDINGS)
        return self._in_one(_LONG_WORD, name, lambda word: word[:cut] + ending)

    def _confused(self, word: str) -> str:
        old, new = self.rng.choice([pair for pair in _CONFUSIONS if pair[0] in word] or [["", ""]])
        return word.replace(old, new, 1)

    def _abbreviated(self, name: str) -> str:
        rng, stop = self.rng, self.rng.choice([".", ".", ""])

        def short(word: str) -> str:
            contracted = word[0] + re.sub("[aeiou]", "", word[1:-1])[: rng.randint(0, 2)] + word[-1]
            return rng.choice([word[:1], word[:3], word[:4], contracted]) + stop

        if " " not in name:
            return name
        if rng.random() < 0.85:
            return self._in_one(_LONG_WORD, name, short)
        return re.sub(_LONG_WORD, lambda word: short(word[0]), name)

    def _acronym(self, name: str) -> str:
        words = name.split()
        start = self.rng.choice([0, self.rng.randrange(len(words))])
        stop = self.rng.choice([len(words), start + 2, start + 3])
        run = [word[0] for word in words[start:stop] if word[0].isupper()]
        if len(run) < (3 if stop - start >= len(words) else 2):
            return name
        return " ".join([*words[:start], self.rng.choice(["", "", "."]).join(run), *words[stop:]])

    def _reordered(self, name: str) -> str:
        head, of, tail = name.partition(" of ")
        if of:
            return self.rng.choice([f"{tail} {head}", f"{tail}, {head} of"])
        if len(words := name.split()) < 2:
            return name
        at = self.rng.choice([-1, self.rng.randrange(1, len(words))])
        return " ".join(words[at:]) + self.rng.choice([", ", " "]) + " ".join(words[:at])

    def _with_dates(self, name: str) -> str:
        """As libraries list people."""
        if name.count(" ") not in (1, 2) or re.search(_NUMBER, name):
            return name
        born = self.rng.randint(1400, 1990)
        dates = f"{born}-{self.rng.choice(['', *[born + self.rng.randint(25, 95)] * 4])}"
        return self.rng.choice([f"{_last_word_first(name)}, {dates}", f"{name} ({dates})"])

    def _with_legal_form(self, name: str) -> str:
        """With a legal form added, or with its own written in another way."""
        rng = self.rng
        if ord(name[-1]) >= HAN:
            ends = HANGUL_DESIGNATORS if ord(name[-1]) >= HANGUL else HAN_DESIGNATORS
            return name + rng.choice(ends.split())
        stem, _, last = name.rpartition(" ")
        if stem and (own := [group for group in LEGAL_FORMS if last in group]):
            return f"{stem.rstrip(',')} {rng.choice(['', *own[0]])}"
        group = rng.choice(LEGAL_FORMS[: rng.choice([5, None])])
        return name + rng.choice([" ", " ", ", "]) + rng.choice(group)

    def _with_honorific(self, name: str) -> str:
        if name.startswith("The "):
            return name[4:] + self.rng.choice(["", "", ", The", " (The)"])
        rng, name = self.rng, f"{self.rng.choice(_HONORIFICS[: self.rng.choice([1, None])])} {name}"
        orders = (
            "".join(rng.choices(string.ascii_uppercase, k=rng.randint(2, 3))) for _ in range(2)
        )
        return " ".join([name, *islice(orders, 0 if name[:4] == "The " else rng.choice([0, 1, 2]))])

    def _with_aside(self, name: str) -> str:
        aside = self.rng.choice([self._word(), self._word()[:3], self.rng.randint(1900, 2030)])
        return f"{name} ({aside})"

    def _respaced(self, name: str) -> str:
        if " " in name and self.rng.random() < 0.5:
            return re.sub(r"(?<=\D) (?=\D)", "", name, count=1)
        at = self.rng.randint(2, 5)
        return self._in_one(r"[^\W\d_]{7,}", name, lambda word: f"{word[:at]} {word[at:]}")

    def _with_authors(self, name: str) -> str:
        """A species with the authors of its name."""
        if not re.fullmatch(r"[A-Z][a-z]+ [a-z]+(us|a|um|is|i|ae|es|ns|or|x)", name):
            return name
        first, second = (self._word()[: self.rng.choice([1, 4, 5, 9])] for _ in range(2))
        form = self.rng.choice(["{0}.", "({0}.) {1}.", "{0}, {2}", "({0}, {2})"])
        return f"{name} {form.format(first, second, self.rng.randint(1758, 2020))}"

    def _number_restyled(self, name: str) -> str:
        def restyled(digits: str) -> str:
            if (number := int(digits)) >= len(_CARDINALS):
                return f"{number:,}" if number % 100 == 0 else digits
            forms = [_CARDINALS[number], _NUMERALS.get(number, digits), f"No. {number}"]
            return self.rng.choice([*forms, f"0{number}"])

        return self._in_one(_NUMBER, name, restyled)


@cache
def nicknames() -> dict[str, list[str]]:
    """By English given name, in lower case."""
    found = defaultdict(list)
    for name, _, nickname in name_triplets():
        found[name].append(nickname)
    return found


def _is_latin(name: str) -> bool:
    return max(name, default="") < "\u0250"


def _last_word_first(name: str) -> str:
    start, _, last = name.rpartition(" ")
    return f"{last}, {start}" if start else name


def unspaced(text: str, script: int) -> str:
    """In a made-up language without spaces, where each word is always the same two letters."""

    def word(match: re.Match[str]) -> str:
        hashed = zlib.crc32(match[1].lower().encode())
        return "".join(chr(script + (hashed >> by) % _UNSPACED_LETTERS) for by in (0, 12))

    return re.sub(r"([^\W\d]+)\W*", word, text)


def short_code(text: str) -> str:
    """Always the same for one text: its initials, or two or three of its letters."""
    words, hashed = re.findall(r"[^\W\d]+", text), zlib.crc32(text.encode())
    if len(words) != 1 or len(word := words[0]) < 4:
        return "".join(word[0] for word in words[:4]).upper() or text
    return [word[:2], word[:3], word[0] + word[-1], word[0] + word[2]][hashed % 4].upper()


def last_words(names: Sequence[str]) -> list[str]:
    """The last word of each name that has several, which mostly gives its kind or family."""
    return [word for name in names for word in name.split()[1:][-1:]]
