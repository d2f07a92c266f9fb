"""Reading from a web server and from S3, both on loopback."""

import gzip
import io
import os
import random
import re
import socket
import threading
import time
import zipfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import fsspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.common import common_crawl, http_files
from tablelink.common.errors import InputError, StorageError
from tablelink.common.files import expand, open_output, open_raw
from tablelink.common.streams import RemoteFile
from tablelink.corpus.readers import can_split, read_items
from tablelink.corpus.table import Page

CSV = b"Name,Place\nLouvre,Paris\n"


def warc(pages, size=20_000):
    chance, members = random.Random(0), []
    for number in range(pages):
        block = b"<p>" + chance.randbytes(int(chance.expovariate(1 / size)))
        header = f"WARC/1.0\r\nWARC-Type: resource\r\nWARC-Target-URI: http://example.org/{number}"
        header += f"\r\nContent-Type: text/html\r\nContent-Length: {len(block)}\r\n\r\n"
        members.append(gzip.compress(header.encode() + block + b"\r\n\r\n", 1))
    return b"".join(members)


class Handler(BaseHTTPRequestHandler):
    """Serves `server.files`, as a web server and as the objects of S3."""

    def do_GET(self):
        server = self.server
        server.log.append((self.path, self.headers["Range"], time.monotonic()))
        fault = server.faults.pop(0) if server.faults else None
        body = server.files.get(self.path)
        if body is None or isinstance(fault, int):
            self.send_error(fault or 404)
            return
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"] or "")
        self.send_response(206 if wanted and server.ranges else 200)
        if wanted and server.ranges:
            start, last = int(wanted[1]), min(int(wanted[2] or len(body)), len(body) - 1)
            self.send_header("Content-Range", f"bytes {start}-{last}/{len(body)}")
            body = body[start : last + 1]
        if server.lengths:
            self.send_header("Content-Length", len(body))
        self.send_header("Last-Modified", server.modified)
        self.end_headers()
        if self.command == "GET":
            server.sent += len(body)
            with suppress(ConnectionError):
                self.wfile.write(body[: len(body) // 2] if fault == "drop" else body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(http_files, "PAUSE", 0.01)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.files, server.faults, server.log, server.sent = {"/t.csv": CSV}, [], [], 0
        server.ranges = server.lengths = True
        server.modified = "Mon, 01 Jan 2024 00:00:00 GMT"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def s3(server, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    settings = {"endpoint_url": server.url, "key": "test", "secret": "test"}
    monkeypatch.setitem(fsspec.config.conf, "s3", settings)
    return server


def pages(url, span=None):
    items = list(read_items(url, span))
    assert all(isinstance(item, Page) for item in items)
    return [int(item.url.rpartition("/")[2]) for item in items]


@given(
    st.lists(st.tuples(st.integers(0, 210_000), st.integers(0, 70_000)), max_size=8),
    st.none() | st.just((50_000, 90_000)),
)
def test_a_remote_file_reads_as_a_local_one(reads, span):
    content = random.Random(0).randbytes(200_000)
    file = io.BufferedReader(RemoteFile(lambda a, b: (c for c in [content[a:b]]), 200_000, span))
    for position, size in reads:
        file.seek(position)
        assert file.read(size) == content[position : position + size]


@pytest.mark.parametrize("scheme", ["http", "s3"])
def test_the_units_of_a_warc_fetch_little_more_than_its_size(scheme, s3):
    s3.files["/data/a.warc.gz"] = content = warc(300)
    url = f"{s3.url if scheme == 'http' else 's3:/'}/data/a.warc.gz"
    # The planner's smallest units.
    cuts = [*range(0, len(content), 550_000), len(content)]
    assert can_split(url)
    assert [n for span in pairwise(cuts) for n in pages(url, span)] == list(range(300))
    assert s3.sent < 1.2 * len(content)


@pytest.mark.parametrize(("ranges", "lengths"), [(True, True), (False, True), (False, False)])
def test_any_server_gives_the_whole_file(ranges, lengths, server):
    server.ranges, server.lengths = ranges, lengths
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("t.csv", CSV)
    server.files |= {"/a.warc.gz": warc(30), "/t.zip?key=1": packed.getvalue()}
    assert pages(f"{server.url}/a.warc.gz") == list(range(30))
    assert len(server.log) == 1
    assert can_split(f"{server.url}/a.warc.gz") == ranges
    [file] = expand([f"{server.url}/t.zip?key=1"])
    assert next(read_items(file.path)).rows == [["Louvre", "Paris"]]


@pytest.mark.parametrize("ranges", [True, False])
def test_a_busy_server_and_a_dropped_connection_lose_nothing(ranges, server):
    server.ranges, server.faults = ranges, [503, 429, "drop", 502]
    server.files["/a.warc.gz"] = warc(30)
    assert pages(f"{server.url}/a.warc.gz") == list(range(30))


def test_a_file_that_changes_gets_another_version_and_is_never_blended(server):
    server.files["/a.bin"], server.faults = bytes(500_000), [None, "drop"]
    [before] = expand([f"{server.url}/a.bin"])
    with pytest.raises(StorageError, match="changed"), open_raw(before.path) as file:
        server.modified = "Tue, 02 Jan 2024 00:00:00 GMT"
        file.read()
    assert "" != before.version != expand([before.path])[0].version


def test_failures_are_one_line_that_names_the_url(server, monkeypatch):
    with pytest.raises(InputError, match=r"/gone\.csv: no such file"):
        expand([f"{server.url}/gone.csv"])
    server.faults = [503] * 9
    with pytest.raises(StorageError, match=r"/t\.csv: the server answers 503"):
        expand([f"{server.url}/t.csv"])
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "none")
        with pytest.raises(StorageError, match="no connection to the proxy"):
            expand([f"{server.url}/t.csv"])


def test_a_glob_follows_the_links_of_index_pages(server):
    server.files["/"] = b'<a href="../">Up</a> <a href="t.csv">t</a> <a href="/a.png">a</a>'
    assert [file.path for file in expand([f"{server.url}/*.csv"])] == [f"{server.url}/t.csv"]


def test_a_missing_bucket_is_not_made(s3):
    with pytest.raises(InputError, match="no bucket mistyped"), open_output("s3://mistyped/a/b"):
        pass


CRAWL = [f"crawl-data/CC-MAIN-2024-10/segments/1/warc/{n}.warc.gz" for n in range(3)]
LIST = "crawl-data/CC-MAIN-2024-10/warc.paths.gz"


@pytest.mark.parametrize("scheme", ["http", "s3"])
def test_a_list_of_common_crawl_stands_for_its_files(scheme, s3):
    s3.files |= {f"/mirror/{path}": warc(2) for path in CRAWL}
    s3.files[f"/mirror/{LIST}"] = gzip.compress("\n".join(CRAWL).encode())
    root = f"{s3.url if scheme == 'http' else 's3:/'}/mirror"
    files = expand([f"{root}/{LIST}"])
    assert not any(".warc" in path for path, *_ in s3.log)
    assert [file.path for file in files] == [f"{root}/{path}" for path in CRAWL]
    assert all(file.version for file in files)
    assert pages(files[0].path) == [0, 1]


def test_common_crawl_is_asked_for_whole_files_patiently(server):
    server.files[f"/{CRAWL[0]}"], server.faults = warc(2), [503] * 12
    assert not can_split(f"{server.url}/{CRAWL[0]}")
    assert pages(f"{server.url}/{CRAWL[0]}") == [0, 1]
    _, ranges, times = zip(*server.log, strict=True)
    assert ranges == (None,) * 13
    assert min(later - earlier for earlier, later in pairwise(times)) >= http_files.PAUSE


@pytest.fixture
def crawl(s3):
    """The address of a list of three files, each with a page that has a table."""
    page = b"<table><tr><th>City<tr><td>Paris<tr><td>Rome</table>"
    for number, path in enumerate(CRAWL):
        header = f"WARC/1.0\r\nWARC-Type: resource\r\nWARC-Target-URI: http://example.org/{number}"
        header += f"\r\nContent-Length: {len(page)}\r\n\r\n"
        s3.files[f"/mirror/{path}"] = gzip.compress(header.encode() + page)
    s3.files[f"/mirror/{LIST}"] = gzip.compress("\n".join(CRAWL).encode())
    return f"{s3.url}/mirror/{LIST}"


def test_throttling_loses_nothing_and_a_block_stops_the_job(crawl, server, run_link):
    blocked = len(common_crawl.BLOCKED_PAUSES) + 1
    server.faults = [None] * 3 + [403] * 1000
    stopped = run_link(crawl, "--workers=1")
    assert stopped.code == 1 and "403" in stopped.error
    assert [path for path, *_ in server.log[3:]] == [f"/mirror/{CRAWL[1]}"] * blocked
    server.faults = [None, None, 403, 403, 403]
    totals = run_link(crawl, "--workers=1").manifest["totals"]
    assert (totals["pages"], totals["rejects"]) == (3, 0)


def test_any_server_that_starts_to_refuse_is_a_failure_of_storage(server):
    server.faults = [403]
    with pytest.raises(StorageError, match="403"):
        list(read_items(f"{server.url}/t.csv"))


@pytest.mark.parametrize("scheme", ["http", "s3"])
def test_a_missing_file_of_a_crawl_is_rejected_and_asked_for_again(scheme, crawl, s3, run_link):
    crawl = crawl.replace(s3.url, "s3:/") if scheme == "s3" else crawl
    late = s3.files.pop(f"/mirror/{CRAWL[1]}")
    [reject] = run_link(crawl, "--workers=1", "--max-rejects=1").rows("rejects")
    assert reject["source"].endswith(CRAWL[1])
    s3.files[f"/mirror/{CRAWL[1]}"] = late
    manifest = run_link(crawl, "--workers=1").manifest
    assert (manifest["this_run"]["pages"], manifest["totals"]["pages"]) == (1, 3)
    assert not manifest["totals"]["rejects"]


def test_a_list_of_other_files_keeps_the_one_that_is_missing(server):
    server.files["/own.paths"] = b"gone.csv\nt.csv\n"
    reject, table = (next(read_items(file.path)) for file in expand([f"{server.url}/own.paths"]))
    assert "gone.csv: no such file" in reject.reason and table.rows == [["Louvre", "Paris"]]


def test_a_local_list_means_the_files_beside_it_or_else_the_crawls_own(
    server, tmp_path, monkeypatch
):
    monkeypatch.setattr(common_crawl, "HOME", server.url)
    (listing := tmp_path / "few.paths").write_text(CRAWL[0] + "\r\n")
    assert expand([str(listing)])[0].path == f"{server.url}/{CRAWL[0]}"
    assert [file.path for file in expand([str(tmp_path)])] == [str(listing)]
    (copy := tmp_path / CRAWL[0]).parent.mkdir(parents=True)
    copy.touch()
    assert expand([str(listing)])[0].path == str(copy)
    listing.write_text("\n".join(CRAWL[:2]))
    [reject] = read_items(expand([str(listing)])[1].path)
    assert "no such file" in reject.reason
    listing.write_text("../secret.csv")
    with pytest.raises(InputError, match="no path within the crawl"):
        expand([str(listing)])
