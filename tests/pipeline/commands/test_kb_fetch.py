import bz2
import hashlib
import json
import random
import shutil
import threading
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tablelink.common.errors import KbError, StorageError
from tablelink.kb.editions import language_of, site_of
from tablelink.kb.fetch.download import download_all
from tablelink.kb.fetch.wikimedia import newest_wikidata, newest_wikipedia
from tablelink.kb.index import Index
from tablelink.pipeline.cli import main

WIKI = bz2.compress(
    b'<mediawiki xml:lang="en"><siteinfo><dbname>simplewiki</dbname>'
    b"<base>https://simple.wikipedia.org/wiki/Main_Page</base></siteinfo>"
    b"<page><title>Bern</title><ns>0</ns><revision><text>A city.</text></revision></page>"
    b"<page><title>Aare</title><ns>0</ns><revision><text>A river.</text></revision></page>"
    b"</mediawiki>"
)
ITEMS = bz2.compress(
    b'[\n{"type": "item", "id": "Q70", "labels": {"en": {"value": "Berne"}},'
    b' "sitelinks": {"simplewiki": {"title": "Bern"}}},\n'
    b'{"type": "item", "id": "Q1", "labels": {"en": {"value": "No article"}}}\n]'
)


class Mirror(SimpleHTTPRequestHandler):
    """Serves a folder with byte ranges, or breaks off at byte `server.broken_at` of a file."""

    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Range"], self.headers["User-Agent"]))
        file = Path(self.translate_path(self.path))
        if self.server.refuses:
            self.send_error(403)
        elif file.is_file():
            self.send_file(file.read_bytes())
        else:
            super().do_GET()

    def send_file(self, content):
        first, last = self.headers.get("Range", "0-").removeprefix("bytes=").split("-")
        start, end = int(first), min(int(last or len(content)) + 1, len(content))
        self.send_response(206 if self.headers["Range"] else 200)
        self.send_header("Content-Range", f"bytes {start}-{end - 1}/{len(content)}")
        self.send_header("Content-Length", end - start)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(content[: self.server.broken_at][start:end])

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setattr("tablelink.common.http_files.PAUSE", 0)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Mirror, directory=tmp_path / "mirror"))
    server.requests, server.broken_at, server.refuses = [], None, False
    server.root, server.url = tmp_path / "mirror", f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def publish(mirror, folder, files, listing, status="done", algorithm="sha1"):
    folder = mirror.root / folder
    folder.mkdir(parents=True)
    digests = {name: hashlib.new(algorithm, data).hexdigest() for name, data in files.items()}
    text = "".join(f"{digest}  {name}\n" for name, digest in digests.items())
    if listing == "dumpstatus.json":
        job = {"status": status, "files": {name: {"sha1": d} for name, d in digests.items()}}
        text = json.dumps({"jobs": {"articlesmultistreamdump": job}})
    for name, data in (files | {listing: text.encode()}).items():
        (folder / name).write_bytes(data)
    return folder


def publish_dump(mirror, date, content=WIKI, endings=(".xml.bz2", "-index.txt.bz2"), **more):
    files = {f"simplewiki-{date}-pages-articles-multistream{end}": content for end in endings}
    return publish(mirror, f"simplewiki/{date}", files, "dumpstatus.json", **more)


def publish_wikidata(mirror, date, name="all.json.bz2"):
    files, listing = {f"wikidata-{date}-{name}": ITEMS}, f"wikidata-{date}-sha1sums.txt"
    publish(mirror, f"wikidatawiki/entities/{date}", files, listing)


def names(snapshot):
    return [file.name for file in snapshot.files]


def test_fetch_says_the_size_first_and_builds_one_kb(mirror, tmp_path, capsys):
    publish_dump(mirror, "20260101")
    publish_wikidata(mirror, "20260105")
    (vectors := tmp_path / "vectors.txt").write_text("bern 1 0 0\ncity 0 1 0\nriver 0 0 1\n")
    index = tmp_path / "out" / "index"
    command = f"kb fetch wikipedia wikidata --language simple --mirror {mirror.url} --workers 1"
    command = [*command.split(), "--vectors", str(vectors), "--output", str(index)]
    assert main([*command, "--dry-run"]) == 0
    assert capsys.readouterr().out.startswith(f"simplewiki of 2026-01-01: {len(WIKI)}B in 1 file")
    assert not list(index.parent.iterdir())
    assert main(command) == 0
    assert "100%" in capsys.readouterr().err
    assert list(index.parent.iterdir()) == [index]
    kb = Index.open(str(index))
    assert kb.entity_id.to_pylist() == ["Aare", "Q70"]
    assert (kb.entity_title[1].as_py(), kb.entity_abstract[1].as_py()) == ("Berne", "A city.")
    assert kb.info["wikis"] == {"simple.wikipedia.org": "en"}
    assert all(agent.startswith("tablelink/") and "bot" in agent for *_, agent in mirror.requests)


@pytest.mark.parametrize(
    ("codes", "site", "language"),
    [
        ("nb no", "nowiki", "nb"),
        ("yue zh-yue zh_yue", "zh_yuewiki", "yue"),
        ("be-tarask be-x-old", "be_x_oldwiki", "be-tarask"),
        ("simple", "simplewiki", "en"),
        ("en EN", "enwiki", "en"),
        ("pt-BR", "ptwiki", "pt-br"),
        ("nds-nl", "nds_nlwiki", "nds-nl"),
    ],
)
def test_codes_of_editions_and_of_languages_mean_the_same(codes, site, language):
    assert {(site_of(code), language_of(code)) for code in codes.split()} == {(site, language)}


@pytest.fixture
def plan(mirror, tmp_path, capsys):
    """The exit code and the output of a dry run."""

    def run(*arguments):
        options = f"--mirror {mirror.url} --output {tmp_path}/index --dry-run".split()
        return main(["kb", "fetch", *arguments, *options]), "".join(capsys.readouterr())

    return run


def test_wikidata_is_not_fetched_for_a_wikipedia_that_does_not_exist(plan, mirror):
    publish_wikidata(mirror, "20260105")
    code, said = plan("wikidata", "--language=nb")
    assert code == 2 and "no Wikipedia 'nowiki'" in said
    assert plan("wikidata", "--language=nb", "--no-only-with-article")[0] == 0
    # One Wikipedia is known from the dump's first items, and the other from the mirror.
    publish(mirror, "nowiki/20260101", {}, "dumpstatus.json")
    assert plan("wikidata", "--language=simple")[0] == plan("wikidata", "--language=nb")[0] == 0


def test_a_download_that_has_begun_outlasts_a_newer_dump(plan, mirror, tmp_path):
    older = publish_dump(mirror, "20260101")
    publish_dump(mirror, "20260201")
    (folder := tmp_path / "index.downloads").mkdir()
    partial = folder / f"{next(older.glob('*.xml.bz2')).name}.part"
    partial.write_bytes(WIKI[:100])
    for options in ([], [f"--downloads={folder}"]):
        _, said = plan("wikipedia", "--language=simple", *options)
        assert "of 2026-01-01" in said and "Resuming" in said and "To delete" not in said
    shutil.rmtree(older)
    _, said = plan("wikipedia", "--language=simple")
    assert "of 2026-02-01" in said and f"To delete: {partial}" in said and partial.exists()


def test_the_newest_complete_dump_is_chosen(mirror):
    parts = ("1.xml-p1p9.bz2", "2.xml-p10p20.bz2", "-index1.txt-p1p9.bz2")
    publish_dump(mirror, "20260101")
    publish_dump(mirror, "20260201", endings=parts)
    next(publish_dump(mirror, "20260301").glob("*.xml.bz2")).unlink()
    publish_dump(mirror, "20260401", status="in-progress")
    stem = "simplewiki-20260201-pages-articles-multistream"
    assert names(newest_wikipedia(mirror.url, "simplewiki")) == [stem + end for end in parts[:2]]
    export = {"simplewiki-2026-03-01-p1p9.xml.bz2": WIKI}
    folder = "other/mediawiki_content_current/simplewiki/2026-03-01/xml/bzip2"
    publish(mirror, folder, export, "SHA256SUMS", algorithm="sha256")
    for place in (mirror.url, str(mirror.root)):
        assert names(newest_wikipedia(place, "simplewiki")) == list(export)
    publish_wikidata(mirror, "20260105")
    publish_wikidata(mirror, "20260107", "truthy-BETA.nt.bz2")
    assert names(newest_wikidata(mirror.url)) == ["wikidata-20260105-all.json.bz2"]
    with pytest.raises(KbError, match="no complete dump of xxwiki"):
        newest_wikipedia(mirror.url, "xxwiki")
    mirror.refuses = True
    with pytest.raises(KbError, match=r"403.*--contact"):
        newest_wikidata(mirror.url)


def test_a_mirror_may_keep_only_the_latest_links(mirror, tmp_path):
    name = "simplewiki-20260101-pages-articles.xml.bz2"
    folder = publish(mirror, "simplewiki/latest", {name: WIKI}, "simplewiki-latest-sha1sums.txt")
    (folder / name).rename(folder / name.replace("20260101", "latest"))
    [path] = download_all(newest_wikipedia(mirror.url, "simplewiki").files, tmp_path / "dumps")
    assert path.read_bytes() == WIKI


def test_a_download_resumes_and_is_used_only_if_it_matches(mirror, tmp_path):
    content = random.Random(0).randbytes(600_000)
    [served] = publish_dump(mirror, "20260101", content).glob("*.xml.bz2")
    files, folder = newest_wikipedia(mirror.url, "simplewiki").files, tmp_path / "dumps"
    mirror.broken_at = 400_000
    with pytest.raises(StorageError, match="again to resume"):
        download_all(files, folder)
    [partial] = folder.iterdir()
    held, mirror.broken_at = partial.read_bytes(), None
    assert len(held) > 300_000
    mirror.requests.clear()
    [path] = download_all(files, folder)
    assert path.read_bytes() == content
    assert mirror.requests[-1][1] == f"bytes={len(held)}-"

    path.unlink()
    partial.write_bytes(b"damaged on the disk")
    assert download_all(files, folder)[0].read_bytes() == content
    path.unlink()
    served.write_bytes(content[::-1])
    with pytest.raises(StorageError, match="does not match its checksum"):
        download_all(files, folder)
    assert not list(folder.iterdir())
