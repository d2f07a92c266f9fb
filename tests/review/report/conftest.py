"""Chromium through Playwright and Firefox through Marionette, behind one small interface."""

import json
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest

from tablelink.pipeline.cli import main

# Marionette turns off updates and telemetry. Without DNS, nothing else can leave loopback either.
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
}
# A server that is gone, or has a newer run.
_REFUSED = re.compile("net::ERR_|409")


def eventually(get, holds=bool):
    deadline = time.monotonic() + 90
    while not holds(value := get()):
        assert time.monotonic() < deadline, value
        time.sleep(0.05)
    return value


class Tab:
    def texts(self, selector):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        # Firefox gives nothing while the page is reloading.
        return self.js(f"[...{found}].map((one) => one.textContent)") or []

    def shows(self, selector, text):
        """Waits for the text, and returns all that is there."""
        return eventually(lambda: "\n".join(self.texts(selector)), lambda shown: text in shown)

    def lists(self, selector, texts):
        eventually(lambda: self.texts(selector), lambda shown: shown == texts)

    def click(self, selector, text="", nth=0):
        def places():
            return [at for at, own in enumerate(self.texts(selector)) if own.startswith(text)]

        self.click_at(selector, eventually(places, lambda found: len(found) > nth)[nth])

    def cell(self, text, nth=0):
        self.click("#grid .mention", text, nth)
        self.shows("#detail h2", text)

    def answer(self, text, entity, nth=0):
        self.cell(text, nth)
        self.click(f"#options [value={json.dumps(entity)}]")
        self.lists(f"#options [value={json.dumps(entity)}][aria-pressed=false]", [])
        self.shows("#heading", "answered")

    def search(self, text):
        self.click("#search")
        self.js("document.getElementById('search').select()")
        self.press("Backspace", *text, "Enter")

    def answers(self, texts):
        self.lists("#grid .answered span", texts)


class ChromiumTab(Tab):
    def __init__(self, context, url, faults):
        self.page = context.new_page()
        self.page.on("pageerror", lambda fault: faults.append(fault))
        self.page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
        self.page.on("console", lambda line: _REFUSED.search(line.text) or faults.append(line.text))
        self.page.goto(url)

    def js(self, expression):
        from playwright.sync_api import Error

        try:
            return self.page.evaluate(expression)
        except Error as error:
            if "navigation" not in error.message:
                raise
            return []

    def click_at(self, selector, at):
        self.page.locator(selector).nth(at).click()

    def press(self, *keys):
        for key in keys:
            (self.page.keyboard.type if len(key) == 1 else self.page.keyboard.press)(key)

    def reload(self):
        self.page.reload()

    def download(self, path):
        with self.page.expect_download() as started:
            self.click("#download")
        started.value.save_as(path)
        return path


class FirefoxTab(Tab):
    def __init__(self, client, url, downloads):
        self._client, self._downloads = client, downloads
        self.handle = client.open(type="tab", focus=True)["handle"]
        self.client.navigate(url)

    @property
    def client(self):
        self._client.switch_to_window(self.handle)
        return self._client

    def js(self, expression):
        from marionette_driver.errors import JavascriptException

        try:
            return self.client.execute_script(f"return {expression}")
        except JavascriptException as error:
            if "unloaded" not in error.message:
                raise
            return []

    def click_at(self, selector, at):
        from marionette_driver.errors import StaleElementException

        def clicked():
            # The page may draw the element anew, or reload, between finding and clicking it.
            with suppress(StaleElementException, IndexError):
                self.client.find_elements("css selector", selector)[at].click()
                return True

        eventually(clicked)

    def press(self, *keys):
        from marionette_driver.keys import Keys

        named = {"Enter": Keys.ENTER, "Backspace": Keys.BACK_SPACE, "ArrowDown": Keys.ARROW_DOWN}
        typed = "".join(named.get(key, key) for key in keys)
        self.client.actions.sequence("key", "keyboard").send_keys(typed).perform()

    def reload(self):
        self.client.refresh()

    def download(self, path):
        self.click("#download")

        def is_done(files):
            return len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size

        [saved] = eventually(lambda: list(self._downloads.iterdir()), is_done)
        return shutil.move(saved, path)


@pytest.fixture(scope="module")
def firefox_process(tmp_path_factory):
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        pytest.skip("no Firefox on PATH")
    marionette = pytest.importorskip("marionette_driver.marionette")
    folder = tmp_path_factory.mktemp("firefox")
    (downloads := folder / "downloads").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    client = marionette.Marionette(
        port=port,
        bin=path,
        headless=True,
        prefs=FIREFOX_PREFERENCES | {"browser.download.dir": str(downloads)},
        workspace=str(folder),
        gecko_log=str(folder / "log"),
    )
    client.start_session()
    client.set_window_rect(width=1400, height=900)
    yield client, downloads
    client.quit(in_app=True)
    client.cleanup()


@pytest.fixture
def chromium(chromium_process):
    """Opens a tab. Any error in its page, or request for something else, fails the test."""
    context, faults = chromium_process.new_context(), []
    context.set_default_timeout(90_000)
    yield lambda url: ChromiumTab(context, url, faults)
    context.close()
    assert faults == []


@pytest.fixture
def firefox(firefox_process):
    client, downloads = firefox_process
    first, *_ = client.window_handles
    yield lambda url: FirefoxTab(client, url, downloads)
    for handle in client.window_handles[1:]:
        client.switch_to_window(handle)
        client.close()
    client.switch_to_window(first)


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def report():
    """Reports on a run, and gives the file's URL."""

    def write(folder, *options):
        assert main(["report", str(folder), *map(str, options)]) == 0
        return (folder / "report.html").resolve().as_uri()

    return write


@pytest.fixture
def serve():
    """`with serve(run) as url` runs `tablelink serve`, and kills it at the end."""

    @contextmanager
    def start(*arguments, port=0):
        command = [sys.executable, "-m", "tablelink.pipeline", "serve", "--port", port, *arguments]
        with subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, text=True
        ) as process:
            try:
                line = next(line for line in process.stdout if line.startswith("Review: "))
                yield line.split()[1]
            finally:
                process.kill()

    return start
