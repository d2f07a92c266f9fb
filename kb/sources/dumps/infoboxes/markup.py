"""A lead section in which each link and template is one character, so that it splits as plain text.

On infoboxes this is many times quicker than mwparserfromhell.
"""

import re
from typing import NamedTuple

# Private-use ranges. A character's offset in its range is an index into `Markup`'s list.
_FIRST_TEMPLATE, _FIRST_LINK = 0xF0000, 0x100000
TEMPLATE = re.compile("[\U000f0000-\U000fffff]")
LINK = re.compile("[\U00100000-\U0010ffff]")
_PRIVATE = re.compile("[\U000f0000-\U0010ffff]")
_INNERMOST_LINK = re.compile(r"\[\[((?:[^\[\]]++|\[(?!\[)|\](?!\]))*+)\]\]")
_INNERMOST_TEMPLATE = re.compile(r"\{\{((?:[^{}]++|\{(?!\{)|\}(?!\}))*+)\}\}")
_DEEPEST = 10


class Template(NamedTuple):
    # In lower case, with spaces.
    name: str
    positional: list[str]
    named: dict[str, str]


class Markup:
    def __init__(self, lead: str) -> None:
        self._links: list[str] = []
        self._templates: list[str] = []
        text = _folded(_PRIVATE.sub("", lead), "[[", _INNERMOST_LINK, self._links, _FIRST_LINK)
        self.text = _folded(text, "{{", _INNERMOST_TEMPLATE, self._templates, _FIRST_TEMPLATE)

    def link(self, mark: str) -> str:
        """What stands between its brackets."""
        return self._links[ord(mark) - _FIRST_LINK]

    def source(self, mark: str) -> str:
        """What stands between a template's braces."""
        return self._templates[ord(mark) - _FIRST_TEMPLATE]

    def template(self, mark: str) -> Template:
        first, *arguments = self.source(mark).split("|")
        # A parser function's first argument follows a colon, as in {{formatnum:1200}}.
        name, colon, rest = first.partition(":")
        is_function = colon and name.strip().lower() == "formatnum"
        name = " ".join((name if is_function else first).replace("_", " ").lower().split())
        template = Template(name, [rest.strip()] if is_function else [], {})
        for argument in arguments:
            key, equals, value = argument.partition("=")
            if not equals or "<" in key:
                template.positional.append(argument.strip())
            elif key.strip().isdigit():
                template.positional.append(value.strip())
            else:
                template.named[key.strip()] = value.strip()
        return template


def _folded(text: str, opener: str, innermost: re.Pattern[str], kept: list[str], first: int) -> str:
    def mark(match: re.Match[str]) -> str:
        kept.append(match[1])
        return chr(first + len(kept) - 1)

    for _ in range(_DEEPEST):
        text, count = innermost.subn(mark, text)
        if not count or opener not in text:
            break
    return text
