"""Follows each guide: runs the commands of its `console` blocks, and clicks what it says to.

The tests check what a guide's prose claims. The output that it shows is only renewed, since
confidences change with every model.
"""

import csv
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from itertools import takewhile
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tablelink.pipeline.cli import main

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r"(?ms)(?<=^```console\n).*?(?=^```)")
COMMAND = re.compile(r"(?m)^\$ ((?:.*\\\n)*.*)")


def run_in_shell(command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path}
    return subprocess.check_output(
        command, shell=True, text=True, env=env, stderr=subprocess.STDOUT
    )


def run_tablelink(arguments):
    """In this process, which saves importing Beam and torch for each command."""
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(output):
        code = main(arguments)
    assert code == 0, output.getvalue()
    return output.getvalue()


def run_server(arguments, browser, visit):
    command = [sys.executable, "-m", "tablelink.pipeline", *arguments, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            output = ""
            while "Ctrl-C" not in output:
                line = server.stdout.readline()
                assert line, output
                output += line
            address = re.search(r"http://[\d.:]+", output)[0]
            with browser.new_page(
                base_url=address, viewport={"width": 1280, "height": 720}
            ) as page:
                page.set_default_timeout(90_000)
                visit(page)
        finally:
            server.kill()
    return output.replace(address, "http://127.0.0.1:8765")


@pytest.fixture
def follow(examples, chromium_process, refresh, tmp_path, monkeypatch):
    """`follow(name, visit)` gives each command's output. `visit` uses the page that is served."""
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)

    def run(command, visit):
        program, *arguments = shlex.split(command.replace("\\\n", ""))
        if (program, arguments[0]) == ("tablelink", "serve"):
            return run_server(arguments, chromium_process, visit)
        # The times that a guide shows must be those of a whole process.
        if program != "tablelink" or refresh:
            return run_in_shell(command)
        return run_tablelink(list(takewhile(lambda word: word != ">", arguments)))

    def follow_guide(name, visit):
        outputs = {}

        def with_output(block):
            text = ""
            for command in COMMAND.findall(block[0]):
                outputs[command] = run(command, visit)
                text += f"$ {command}\n{outputs[command]}"
            text = text.replace(os.environ["TABLELINK_CACHE"], "~/.cache/tablelink")
            return text.replace(f"{tmp_path}/", "").replace("\ufeff", "")

        guide = DOCS / "guides" / name
        text = BLOCK.sub(with_output, guide.read_text(encoding="utf-8"))
        if refresh:
            guide.write_text(text, encoding="utf-8")
        return outputs

    return follow_guide


@pytest.fixture
def picture(refresh):
    def take(page, name):
        if refresh:
            page.mouse.move(0, 0)
            page.screenshot(path=DOCS / name)

    return take


def column(path, name):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def answers(mention):
    """The entity of a mention, by table."""
    links = pq.read_table("out/links").to_pylist()
    return {link["table_id"]: link["entity_id"] for link in links if link["mention"] == mention}


def select(page, mention):
    page.locator("#grid .mention", has_text=mention).first.click()
    page.locator("#detail h2", has_text=mention).wait_for()
    page.locator("#options button").first.wait_for()


def test_a_spreadsheet_is_matched_and_reviewed_and_the_answers_last(follow, picture):
    def visit(page):
        page.goto("/")
        select(page, "Richmond")
        picture(page, "guides/spreadsheet.png")
        for count, (mention, entity) in enumerate([("Richmond", "NIL"), ("Springfield", "T38")], 1):
            select(page, mention)
            with page.expect_response(lambda response: response.request.method == "POST"):
                page.locator(f'#options [value="{entity}"]').click()
            page.locator("#done", has_text=f"{count} answered").wait_for()
        page.locator("#saved", has_text="Saved").wait_for()

    follow("spreadsheet.md", visit)
    towns = ["T32", "T33", "T27", "T30", "T14", "T21", "T38", "T16", "NIL", "T17"]
    assert column("matched.csv", "City id")[:6] == towns[:6]
    assert column("corrected.csv", "City id") == towns
    assert column("new-matched.csv", "City id")[:3] == ["T03", "T38", "T35"]
    assert all(column("jobs.csv", "Job title id") + column("cities.csv", "Город id"))


def test_a_crawl_is_linked_and_a_second_run_adds_the_new_page(follow, picture):
    def visit(page):
        page.goto("/")
        page.locator("#tables button", has_text="Europe and the Caucasus").click()
        page.locator("#about", has_text="Europe and the Caucasus").wait_for()
        select(page, "Paris")
        picture(page, "report.png")

    outputs = follow("crawl.md", visit)
    assert answers("Paris") == {
        "crawl/countries.html#0": "Paris",
        "crawl/united-states.html#2": "Paris,_Texas",
    }
    assert set(answers("Mercury").values()) == {"Mercury_(planet)", "Mercury_(element)"}
    assert answers("Ljubljana") == {"crawl/countries.html#0": None}
    assert answers("Films") == {}
    assert "1 of 6 inputs" in outputs["tablelink link crawl --kb index --output out"]
    assert answers("Anfield")["crawl/away-games.html#0"] == "Anfield"


def test_a_kb_grows_by_all_but_what_is_rejected(follow, picture):
    def visit(page):
        page.goto("/additions")
        tungsten = page.locator("article", has=page.locator("h3", has_text="Tungsten"))
        tungsten.wait_for()
        picture(page, "guides/additions.png")
        tungsten.get_by_role("button", name="Reject", exact=True).click()
        tungsten.wait_for(state="detached")

    outputs = follow("nightly.md", visit)
    assert re.search("Fargo.*director.*Joel_Coen", outputs["cat out/export/facts.nt"])
    added = {row["title"]: row["id"] for row in pq.read_table("out/additions/entities").to_pylist()}
    assert "Tungsten" not in added
    assert answers("Birkenhead") == {
        "crawl/football.html#0": None,
        "crawl/away-games.html#0": added["Birkenhead"],
    }
