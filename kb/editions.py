"""Wikipedia's editions and the languages of Wikidata's labels, whose codes do not always agree."""

# By the code in an edition's database name. See MediaWiki's LanguageCode.php.
_LANGUAGES = {
    "als": "gsw",
    "bat-smg": "sgs",
    "be-x-old": "be-tarask",
    "bh": "bho",
    "fiu-vro": "vro",
    "no": "nb",
    "roa-rup": "rup",
    "zh-classical": "lzh",
    "zh-min-nan": "nan",
    "zh-yue": "yue",
}
_EDITIONS = {language: edition for edition, language in _LANGUAGES.items()}
# Any other code with a hyphen is a variant, such as pt-br, that shares its language's edition.
_HYPHENATED = {"cbk-zam", "map-bms", "nds-nl", "roa-tara"}


def language_of(code: str) -> str:
    """The language of labels, for the code of an edition or of a language."""
    code = code.lower().replace("_", "-")
    return "en" if code == "simple" else _LANGUAGES.get(code, code)


def site_of(code: str) -> str:
    """A Wikipedia's database name, such as "nowiki", for the code of an edition or a language."""
    code = code.lower().replace("_", "-")
    if code not in {*_LANGUAGES, *_EDITIONS, *_HYPHENATED}:
        code = code.partition("-")[0]
    return f"{_EDITIONS.get(code, code).replace('-', '_')}wiki"
