"""What cells hold that is not a name: numbers, dates, scores, and the stock words of tables.

Quantities, dates and contractions are told by their form, and the names of months and weekdays come
from Unicode's CLDR. The lists here add the jargon of English and Chinese tables to that.
"""

import json
import re
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np

from tablelink.corpus.mentions.characters import APOSTROPHE, DIGIT, LETTER, SIGN

VALUE_WORDS_FILE = Path(__file__).parents[1] / "shipped" / "value_words.json"


def word_set(text: str) -> frozenset[str]:
    """The words of a text, where an underscore stands for a space."""
    return frozenset(word.replace("_", " ") for word in text.split())


_CALENDAR = word_set("""
    january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec
    monday tuesday wednesday thursday friday saturday sunday
""")
# A text of digits and only these words, or single letters, is a quantity, a date or a score.
_WITH_NUMBERS = _CALENDAR | word_set("""
    st nd rd th km cm mm mi ft in yd yds kg mg lb lbs oz ml cl ha sq mph rpm hz khz mhz ghz kb mb gb
    tb kw mw gw kv hp bhp cc ps am pm pt pts pkt bn us usd eur gbp bc bce ad ce ca sec secs min mins
    hr hrs second seconds minute minutes hour hours day days week weeks month months year years yr
    yrs lap laps point points mile miles acre acres vote votes seat seats run runs goal goals game
    games time times episode episodes season seasons round rounds stroke strokes wicket wickets wkts
    tonne tonnes ton tons yard yards feet thousand million billion and to or of from since until
    circa about approx age aged born died present current no vol ep part match leg place rank group
    mon tue wed thu fri sat sun spring summer autumn fall winter early mid late first third
    utc gmt est edt cst cdt mst mdt pst pdt et cet cest ot so aet pen pens agg ret isbn replay
    won lost drew tied win wins loss draw total 年 月 日 时 分 秒 万 亿 元 岁
    第 届 名 万元 亿元 分钟
""")
_STOCK = _CALENDAR | word_set("""
    yes no true false none null nil nan na n_a tba tbc tbd unknown unk other others various misc
    not_available not_applicable not_known not_held not_ranked not_released not_awarded no_data
    total totals subtotal sub_total grand_total career_total career_totals season_total sum average
    mean overall all both same ditto etc won win wins winner winners lost loss lose draw drawn drew
    tie tied nominated nominee pending champion champions runner_up runners_up final finals finalist
    semifinal semifinals semi_final semi_finals semifinalist quarterfinal quarterfinals
    quarter_final quarter_finals quarterfinalist qualified eliminated first second third
    first_round second_round third_round fourth_round group_stage replay majority turnout swing
    dnf dns dnq dnp dnpq dsq dq ret retired wd qf ot bye home away neutral active inactive
    open closed vacant incumbent present current elected re_elected cancelled canceled postponed
    defunct ongoing complete completed free loan male female men women himself herself self
    themselves note notes detail details report recap box_score boxscore result results source
    sources ref link links website more read_more view edit download here click_here help info
    listen play citation_needed withdrawn relegated promoted unaired none_awarded total_votes
    是 否 无 有 男 女 合计 总计 小计 其他 未知 不详 暂无 待定 获奖 提名 胜 负 平
""")
_LETTERS = re.compile(r"[^\W\d_²³½¼¾]+")
_DIGIT = re.compile(r"\d")
_ADDRESS = re.compile(r"(?:https?://|www\.)\S+|[^\s@]+@[^\s@.]+\.\S+")
_DID_NOT = ("did not ", "does not ")
_LONGEST_VALUE = 60
_RESULT_LETTERS = frozenset("wldt")


_NUMBER = r"[-+−~<>]?\d[\d.,:/–-]*"
_WORD = r"[^\W\d_]"
# These hold in any language, as they go by form alone.
_DATES = (
    r"\d\d?([./-])\d\d?\1\d{2,4}",
    r"\d{4}([./-])\d\d?\2\d\d?",
    r"\d\d?:\d\d",
    r"\d\d?\.\d\d ?[-–] ?\d\d?\.\d\d",
    # "12. Februar 2020", "1er mars 1980", "3 de marzo de 2020"
    rf"\d\d?(?:\.|er|º)? (?:[a-z]{{2}} )?{_WORD}{{3,12}}\.? (?:[a-z]{{2}} )?[12]\d{{3}}",
)
_DATE = re.compile(rf"(?<![\d.])(?:{'|'.join(_DATES)})(?!\.?\d)")
# "1331kJ", "48 Monate", "ab 5 Euro", "12 g/100 ml": numbers, each with at most a unit.
_QUANTITY = re.compile(
    rf"(?:[a-zà-ÿа-я]{{1,5}}\.? ){{0,2}}\W?{_NUMBER}"
    rf"(?: ?[°%]?{_WORD}{{0,4}}[²³.]?(?:[ /(=x×-]+{_NUMBER}|/{_WORD}{{1,3}}\b)){{0,4}}+"
    rf"(?:\.? ?[°%]?{_WORD}{{1,14}})?\W{{0,3}}"
)
# "2002 Busan" is one of a series of events.
_EDITION = re.compile(r"(?:1[89]|20)\d\d [^\Wa-z\d]\w\w")
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")
_PART_NUMBER = re.compile(r"[A-Z]+-\d{3,}")
# "They're", "geht's", "c'est". A longer word with 's is more often a name: "Nando's".
_CONTRACTION = re.compile(
    rf"{_WORD}{{1,4}}['’]s|{_WORD}+['’](?!s$)[a-z]{{1,2}}|{_WORD}{{1,2}}['’][a-z]+"
)


@cache
def value_words() -> tuple[frozenset[str], ...]:
    """The months, the weekdays, and yes and no, in many languages."""
    listed = json.loads(VALUE_WORDS_FILE.read_bytes())
    return tuple(word_set(listed[kind]) for kind in ("months", "weekdays", "answers"))


def is_stock(text: str) -> bool:
    """Whether a text is a word that tables use in place of a value."""
    return " ".join(_LETTERS.findall(text.lower())) in _STOCK and not _DIGIT.search(text)


def words_beside_date(text: str) -> list[tuple[int, int]]:
    """The spans of the words that may be names in "Paris 12.02.2020"."""
    words = _LETTERS.finditer(_DATE.sub(lambda date: " " * len(date[0]), text))
    found = [word.span() for word in words if len(word[0]) > 3 and word[0].istitle()]
    return [span for span in found if _DATE.search(text) and text[span[1] :][:1] != ":"]


def is_contraction(text: str) -> bool:
    return ("'" in text or "’" in text) and _CONTRACTION.fullmatch(text) is not None


def is_not_name(text: str) -> bool:
    """Whether a text is no name unless its column shows otherwise, even if a KB knows it."""
    lower = text.lower()
    first = _LETTERS.search(lower)
    if first and len(first[0]) > 2 and first[0] not in _first_words() and "@" not in text:
        return False
    words = _LETTERS.findall(lower)
    if _DIGIT.search(text):
        if _is_quantity(text, words) or _is_date(text, words):
            return not _PART_NUMBER.fullmatch(text)
    elif " ".join(words) in _STOCK or _RESULT_LETTERS.issuperset(words) or _is_letter(words):
        return True
    return lower.startswith(_DID_NOT) or _ADDRESS.fullmatch(lower) is not None


@cache
def _first_words() -> frozenset[str]:
    """How a text may start that is no name, unless it is with a letter or two."""
    phrases = (*_STOCK, *_WITH_NUMBERS, *_DID_NOT, "http", "https", "www")
    return frozenset(phrase.split()[0] for phrase in phrases).union(*value_words())


def are_not_names(texts: list[str], classes: np.ndarray) -> np.ndarray:
    """`is_not_name` for texts with these classes of characters."""
    found = classes & (DIGIT | SIGN) > 0
    found |= np.array(
        [len(t) < 4 or t in _STOCK or t.startswith(_DID_NOT) for t in map(str.lower, texts)], bool
    )
    found &= classes & LETTER > 0
    found[found] = list(map(is_not_name, compress(texts, found.tolist())))
    return found | (classes & LETTER == 0)


def are_doubtful(texts: list[str], classes: np.ndarray) -> np.ndarray:
    """`is_doubtful` for texts with these classes of characters."""
    found = classes & (DIGIT | APOSTROPHE) > 0
    found[found] = list(map(is_doubtful, compress(texts, found.tolist())))
    return found


def is_doubtful(text: str) -> bool:
    """Whether a text has the form of a quantity, date or contraction, as only few names have."""
    if not _DIGIT.search(text):
        return is_contraction(text)
    if len(text) > _LONGEST_VALUE:
        return False
    rest, dates = _DATE.subn(" ", text)
    if dates:
        return sum(len(word) > 3 for word in _LETTERS.findall(rest)) < 2
    return _QUANTITY.fullmatch(text) is not None and not _EDITION.match(text)


def _is_letter(words: list[str]) -> bool:
    """Whether there is just one Latin, Greek or Cyrillic letter. One ideograph is a word."""
    return len(words) == 1 and len(words[0]) == 1 and words[0] < "\u0530"


def _is_quantity(text: str, words: list[str]) -> bool:
    # A capital that leads its number makes a code: M8, A380, U2. T3 is a tied rank.
    if text[0].isupper() and text[1:2].isdigit() and text[0] not in "TRQWL":
        return False
    return all(word in _WITH_NUMBERS or (len(word) == 1 and word.isascii()) for word in words)


def _is_date(text: str, words: list[str]) -> bool:
    """Such as "Dezember 2018" and "lunes, 3 de marzo". "Mars 3" is none."""
    months, weekdays, _ = value_words()
    others = [word for word in words if word not in months and word not in weekdays]
    if len(others) == len(words) or not all(len(word) < 4 and word in text for word in others):
        return False
    return text[0].isdigit() or _YEAR.search(text) is not None or not weekdays.isdisjoint(words)
