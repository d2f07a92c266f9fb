"""The manual's commands and options are those of the parser that prints `--help`."""

import argparse
import re
import shlex
from pathlib import Path

import pytest

from tablelink.pipeline.cli import build_parser, parse_args

ROOT = Path(__file__).parents[2]
COMMANDS = ROOT / "docs/reference/commands.md"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
INTRODUCTION = """\
# Commands and options

This is what `--help` prints. `make docs` writes this page from `pipeline/commands/`.
"""
# Main commands come first, since an option is described where it first appears.
ORDER = ["link", "match", "serve", "report", "populate", "export", "extract", "link-text", "kb"]


def commands(parser, summary=""):
    """Each command's parser, with its line in its parent's help."""
    if parser._subparsers is None:
        yield parser, summary
        return
    [group] = parser._subparsers._group_actions
    place = {name: number for number, name in enumerate(ORDER)}
    for line in sorted(group._get_subactions(), key=lambda line: place.get(line.dest, len(place))):
        yield from commands(group.choices[line.dest], line.help)


def usage(action):
    if action.choices:
        value = "|".join(action.choices)
    else:
        value = action.metavar or action.dest.upper()
        value = value if isinstance(value, str) else " ".join(value)
    value = {0: "", "+": f"{value}...", "?": f"[{value}]"}.get(action.nargs, value)
    return f"{', '.join(action.option_strings)} {value}".strip()


def section(parser, summary, described):
    actions = [a for a in parser._actions if not isinstance(a, argparse._HelpAction)]
    needed = [usage(a) for a in actions if a.required or not a.option_strings]
    rows, repeated = [], []
    for action in actions:
        assert action.help, f"{parser.prog} does not explain {usage(action)}"
        cells = f"`{usage(action)}`", action.help % vars(action)
        row = "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
        if row not in described:
            rows.append(row)
        elif action.option_strings:
            repeated.append(f"`{action.option_strings[0]}`")
        described.add(row)
    parts = [
        f"## {parser.prog.removeprefix('tablelink ')}",
        f"`{' '.join([parser.prog, *needed])}`",
        parser.description or f"{summary[0].upper()}{summary[1:]}.",
        "\n".join(["| Argument | Meaning |", "|---|---|", *rows]) if rows else "",
        f"As above: {', '.join(repeated)}." if repeated else "",
        parser.epilog,
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def test_the_page_of_options_is_what_help_prints(refresh):
    described = set()
    sections = [section(*command, described) for command in commands(build_parser())]
    text = "\n".join([INTRODUCTION, *sections])
    if refresh:
        COMMANDS.write_text(text, encoding="utf-8")
    assert COMMANDS.read_text(encoding="utf-8") == text, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_that_a_page_shows_are_accepted(page):
    blocks = "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text(encoding="utf-8")))
    for line in re.findall(r"(?m)^tablelink (.*)", blocks.replace("\\\n", "")):
        for_beam = getattr(parse_args(shlex.split(line, comments=True)), "beam_args", [])
        assert not for_beam or "--runner" in " ".join(for_beam), line
