import gzip
import random
import zlib
from itertools import pairwise

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.corpus.readers import read_items, read_tables
from tablelink.corpus.table import Page, Reject, Skipped, Table


def record(body, headers="Content-Type: text/html", status="200 OK", kind="response", name="p"):
    block = f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n".encode() + body
    return (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: http://example.org/{name}\r\n"
        f"Content-Type: application/http; msgtype=response\r\nContent-Length: {len(block)}\r\n\r\n"
    ).encode() + (block + b"\r\n\r\n")


def chunked(body):
    pieces = [body[at : at + 20] for at in range(0, len(body), 20)]
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])


@pytest.mark.parametrize(
    ("headers", "encode"),
    [
        ("Transfer-Encoding: Chunked", chunked),
        ("Content-Encoding: gzip", gzip.compress),
        (
            "Content-Encoding: gzip\r\nTransfer-Encoding: chunked",
            lambda b: chunked(gzip.compress(b)),
        ),
        ("Content-Encoding: deflate", zlib.compress),
        ("Content-Encoding: deflate", lambda body: zlib.compress(body, wbits=-15)),
        ("Content-Encoding: br", lambda body: pa.compress(body, "brotli", asbytes=True)),
        ("Content-Encoding: zstd", lambda body: pa.compress(body, "zstd", asbytes=True)),
        ("Content-Encoding: gzip\r\nTransfer-Encoding: chunked", bytes),
    ],
)
def test_bodies_are_decoded_as_their_headers_say(headers, encode, museums, read_file):
    body = encode(museums.replace("Louvre", "Эрмитаж").encode("koi8-r"))
    content = record(body, f"Content-Type: text/html; charset=koi8-r\r\n{headers}")
    [table] = read_file("a.warc", content, Table)
    assert (table.table_id, table.rows[0]) == ("http://example.org/p#0", ["Эрмитаж", "Paris"])


TOWNS = [["Salem", "175535"], ["Phoenix", "1512491"], ["Tucson", "542629"]]
TOWNS_PAGE = (
    "<html><body><table><tr><td>Menu<td><table><tr><th>Town</th><th>People</th></tr>"
    + "".join(f"<tr><td><a href='/t'>{a}</a><!-- <b> --></td><td>{b}</td></tr>" for a, b in TOWNS)
    + "</table><p class=end>Sources</table></body></html>"
).encode()


def truncated(body):
    return record(body).replace(b"\r\n", b"\r\nWARC-Truncated: length\r\n", 1)


@pytest.mark.parametrize(("name", "wrap"), [("a.warc", truncated), ("saved.html", bytes)])
def test_a_page_that_is_cut_anywhere_gives_its_whole_rows_and_no_other(name, wrap, read_file):
    for cut in range(TOWNS_PAGE.index(b"Menu"), TOWNS_PAGE.index(b"Sources")):
        items = read_file(name, wrap(TOWNS_PAGE[:cut]))
        rows = [row for t in items if isinstance(t, Table) and t.header for row in t.rows]
        assert rows == TOWNS[: TOWNS_PAGE[:cut].count(b"</td></tr>")], cut
        [notice] = [item for item in items if isinstance(item, Reject | Skipped)]
        assert isinstance(notice, Skipped if name == "a.warc" else Reject)


START = TOWNS_PAGE[: TOWNS_PAGE.index(b"491")]


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        (f"Content-Length: {len(TOWNS_PAGE)}", START),
        ("Transfer-Encoding: chunked", chunked(START).removesuffix(b"\r\n0\r\n\r\n")),
        ("Content-Encoding: gzip", gzip.compress(START, 0)[:-8]),
        ("Content-Type: text/html", START.rjust(1 << 20)),
    ],
    ids=["length", "chunks", "gzip", "the crawler's limit"],
)
def test_a_cut_is_noticed_without_the_crawlers_word(headers, body, read_file):
    assert read_file("a.warc", record(body, headers), Table)[-1].rows == TOWNS[:1]


def test_a_whole_page_may_leave_its_table_open(museums, read_file):
    page = museums.removesuffix("</table>").encode()
    for name, content in {"a.warc": record(page), "a.html": page + b"</body>"}.items():
        [table] = read_file(name, content, Table | Reject | Skipped)
        assert table.rows[-1] == ["Prado", "Madrid"]


def test_a_table_has_the_date_of_its_record(museums, read_file):
    dated = record(museums.encode()).replace(b"\n", b"\nWARC-Date: 2024-03-01T09:00:00Z\r\n", 1)
    assert read_file("a.warc", dated, Table)[0].date == "2024-03-01"


def test_errors_and_other_content_are_skipped_by_reason(museums, read_file):
    page = museums.encode()
    records = [
        record(page, status="404 Not Found"),
        record(b"%PDF", "Content-Type: application/pdf"),
        record(b"", kind="revisit"),
        record(b"", kind="request"),
    ]
    items = read_file("a.warc", b"".join(records))
    assert all(isinstance(item, Skipped) for item in items)
    assert [i.reason for i in items] == [
        "HTTP error or redirect",
        "not HTML",
        "WARC revisit record",
    ]


def test_a_compression_bomb_is_rejected_and_the_next_page_read(museums, read_file):
    bomb = chunked(gzip.compress(b" " * (65 << 20), 1))
    headers = "Content-Encoding: gzip\r\nTransfer-Encoding: chunked"
    items = read_file("a.warc", record(bomb, headers) + record(museums.encode()), Reject | Table)
    assert "limit of 64 MB" in items[0].reason
    assert items[1].header == ["Name", "Place"]


def test_reading_goes_on_after_a_damaged_member(museums, read_file):
    member = gzip.compress(record(museums.encode()))
    items = read_file("a.warc.gz", member + member[:40] + member + member[:-30], Reject | Table)
    assert [type(item) for item in items] == [Table, Reject, Table, Reject]


@pytest.mark.parametrize(
    "bad", [b"garbage\r\nmore\r\n", b"WARC/1.0\r\nWARC-Type: x\r\n\r\nlost\r\n"]
)
def test_a_plain_file_is_read_on_after_a_damaged_header(bad, museums, read_file):
    page = record(museums.encode())
    items = read_file("a.warc", page + bad + page, Reject | Table)
    assert [type(item) for item in items] == [Table, Reject, Table]


@given(cuts=st.lists(st.integers(1, 99), max_size=4), bad=st.sets(st.integers(0, 19), max_size=3))
def test_ranges_give_each_record_once_around_damage(cuts, bad, tmp_path_factory):
    noise = random.Random(0).randbytes
    members = [gzip.compress(record(b"<p>" + noise(20_000), name=n), 1) for n in range(20)]
    content = b"".join(
        m[:900] + bytes(9) + m[909:] if n in bad else m for n, m in enumerate(members)
    )
    (path := tmp_path_factory.getbasetemp() / "damaged.warc.gz").write_bytes(content)
    edges = sorted({len(content) * cut // 100 for cut in [0, *cuts, 100]})
    items = [item for span in pairwise(edges) for item in read_items(str(path), span)]
    assert items == list(read_items(str(path)))
    assert sum(isinstance(item, Reject) for item in items) == len(bad)
    assert sum(isinstance(item, Page) for item in items) == 20 - len(bad)


def test_a_plain_file_that_is_cut_short_says_so(museums, read_file):
    [reject] = read_file("a.warc", record(museums.encode())[:-30])
    assert "cut short" in reject.reason


@pytest.fixture(scope="module")
def crawls(tmp_path_factory):
    """Twelve pages, with a crawled WARC among them that a reader must not take for records."""
    noise = random.Random(0).randbytes
    inner = [record(noise(3000), name="inner") for _ in range(40)]
    pages = [record(b"<p>" + noise(2000), name=number) for number in range(12)]
    quoted = [b"".join(inner), b"".join(map(gzip.compress, inner))]
    records = [
        *pages[:5],
        *(record(q, "Content-Type: application/warc") for q in quoted),
        *pages[5:],
    ]
    contents = {
        "plain.warc": b"".join(records),
        "members.warc.gz": b"".join(gzip.compress(one, 0) for one in records),
        "whole.warc.gz": gzip.compress(b"".join(records)),
    }
    folder = tmp_path_factory.mktemp("crawls")
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    return folder


@pytest.mark.parametrize("name", ["plain.warc", "members.warc.gz", "whole.warc.gz"])
@given(cuts=st.lists(st.integers(0, 10_000), max_size=6))
def test_ranges_give_each_record_once_wherever_a_file_is_cut(name, cuts, crawls):
    path = crawls / name
    edges = sorted({path.stat().st_size * cut // 10_000 for cut in [0, *cuts, 10_000]})
    items = [item for span in pairwise(edges) for item in read_items(str(path), span)]
    assert items == list(read_items(str(path)))
    urls = [item.url for item in items if isinstance(item, Page)]
    assert urls == [f"http://example.org/{number}" for number in range(12)]
    assert len({item.source for item in items}) == 14


def test_a_later_range_of_a_crawl_has_pages_of_its_own(crawls):
    path = crawls / "members.warc.gz"
    size = path.stat().st_size
    assert len(list(read_items(str(path), (size // 2, size)))) == 7


def test_a_common_crawl_sample_is_read(data):
    items = read_tables(str(data / "formats" / "warc" / "whirlwind.warc.gz"))
    tables = {item.table_id: item for item in items if isinstance(item, Table) and not item.layout}
    assert tables["https://an.wikipedia.org/wiki/Escopete#3"].caption == "Lista d'alcaldes"
