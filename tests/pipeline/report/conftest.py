import shutil

import pytest

from tablelink.pipeline.cli import main

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("no Chromium on PATH")
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def open_report(browser):
    """Reports on a run and opens the file. Any error, dialog or request fails the test."""
    context, faults = browser.new_context(offline=True), []

    def run(folder, *options):
        assert main(["report", str(folder), *map(str, options)]) == 0
        page, url = context.new_page(), (folder / "report.html").as_uri()
        for event in ("pageerror", "dialog", "console"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda request: request.url == url or faults.append(request.url))
        page.goto(url)
        return page

    yield run
    context.close()
    assert faults == []
