"""Files on web servers, which may be busy, drop a connection, or not serve byte ranges."""

import errno
import html
import io
import os
import re
import time
from collections.abc import Generator, Iterator
from fnmatch import fnmatchcase
from functools import cache, lru_cache, partial
from importlib.metadata import version
from typing import Any
from urllib.parse import urljoin

import fsspec
import requests
import urllib3
from requests.adapters import HTTPAdapter

from tablelink.common import common_crawl
from tablelink.common.errors import StorageError
from tablelink.common.streams import RemoteFile, Span

# Seconds before a request is made again. It doubles from the third try on.
PAUSE = 1.0

_TIMEOUT = 60
_CHUNK = 1 << 16
_LINK = re.compile(r"""href=["']([^"'?#]+)["']""", re.IGNORECASE)
_VERSION_HEADERS = ("ETag", "Last-Modified")


class HttpFileSystem(fsspec.AbstractFileSystem):
    """Read-only. fsspec's own takes a busy server's answer for a missing file."""

    protocol = ("http", "https")

    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        return path

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        """`size` is None where the server does not say."""
        # Signed URLs and some servers refuse HEAD, so this hangs up after the headers of a GET.
        with _get(path, {"Range": "bytes=0-0"}) as response:
            return _described(path, response)

    def exists(self, path: str, **_: Any) -> bool:
        try:
            return bool(self.info(path))
        except FileNotFoundError:
            return False

    def glob(self, path: str, **_: Any) -> list[str]:
        """The URLs that match a pattern with `*`, by the links on the server's index pages."""
        folder = path[: path.rfind("/", 0, path.index("*")) + 1]
        pattern, slash, rest = path.removeprefix(folder).partition("/")
        with _get(folder, {}) as response:
            links = {urljoin(folder, html.unescape(to)) for to in _LINK.findall(response.text)}
        names = {
            link.removeprefix(folder).split("/")[0] for link in links if link.startswith(folder)
        }
        urls = [folder + n + slash + rest for n in sorted(names) if n and fnmatchcase(n, pattern)]
        if "*" in rest:
            return [found for url in urls for found in self.glob(url)]
        return [url for url in urls if url in links or (slash and self.exists(url))]

    def _open(self, path: str, mode: str = "rb", **_: Any) -> io.BufferedReader:
        if mode != "rb":
            raise PermissionError(errno.EACCES, "a web address cannot be written to")
        return io.BufferedReader(open_url(path))


@lru_cache(maxsize=1024)
def serves_ranges(url: str) -> bool:
    return not common_crawl.is_crawl_file(url) and bool(HttpFileSystem().info(url)["ranges"])


def open_url(url: str, span: Span = None) -> RemoteFile:
    """Without a span, a file that is read from start to end takes one request."""
    response = _get(url, {"Range": "bytes=0-0"} if span else {})
    about = _described(url, response)
    waiting = [] if about["ranges"] else [response]
    if not waiting:
        response.close()
    return RemoteFile(
        partial(_fetch, about, waiting, bool(span and about["size"])), about["size"], span
    )


def _fetch(
    about: dict[str, Any], waiting: list[requests.Response], bounded: bool, start: int, stop: int
) -> Generator[bytes, None, None]:
    """`waiting` holds the answer that opened the file, until it is read."""
    if waiting and start:
        waiting.pop().close()
    wanted = {"Range": f"bytes={start}-{stop - 1 if bounded else ''}"}
    with waiting.pop() if waiting else _get(about["name"], wanted) as response:
        if response.status_code == 416:
            return
        if any(response.headers.get(key) != about[key] for key in _VERSION_HEADERS):
            raise OSError("it changed on the server while it was read")
        unwanted = 0 if response.status_code == 206 else start
        progressed = False
        try:
            for chunk in _body(about["name"], response):
                if len(chunk) > unwanted:
                    progressed = True
                    yield chunk[unwanted:]
                unwanted = max(unwanted - len(chunk), 0)
        except urllib3.exceptions.HTTPError as error:
            if not progressed or about["size"] is None:
                raise ConnectionError("the server broke off") from error
            # The caller asks again for the rest.
            time.sleep(PAUSE)


def _body(url: str, response: requests.Response) -> Iterator[bytes]:
    return response.raw.stream(_CHUNK, decode_content=_is_encoded(url, response))


def _is_encoded(url: str, response: requests.Response) -> bool:
    """Whether the server compressed the file. Some also set this header on a stored .gz file."""
    encoding = response.headers.get("Content-Encoding", "identity")
    return encoding != "identity" and not url.partition("?")[0].endswith((".gz", ".tgz"))


def _described(url: str, response: requests.Response) -> dict[str, Any]:
    headers, ranges = response.headers, response.status_code in (206, 416)
    length = headers.get("Content-Range" if ranges else "Content-Length", "").split("/")[-1]
    size = int(length) if length.isdecimal() and not _is_encoded(url, response) else None
    about = {"name": url, "type": "file", "size": size, "ranges": ranges}
    return about | {key: headers.get(key) for key in _VERSION_HEADERS}


def _get(url: str, headers: dict[str, str]) -> requests.Response:
    is_crawl, pauses = common_crawl.is_crawl_file(url), iter(common_crawl.BLOCKED_PAUSES)
    while True:
        try:
            response = _session(is_crawl).get(url, headers=headers, stream=True, timeout=_TIMEOUT)
        except requests.RequestException as error:
            raise ConnectionError(_reason(error)) from error
        if not (is_crawl and response.status_code == 403):
            break
        response.close()
        if (pause := next(pauses, None)) is None:
            # With no OSError as its cause, nothing above tries again.
            raise StorageError(
                f"cannot read {url}: the server keeps answering 403, as Common Crawl does when it "
                "blocks an address; run again later, with fewer --workers"
            )
        time.sleep(PAUSE * pause)
    # 416 answers a range of an empty file.
    if response.ok or response.status_code == 416:
        return response
    response.close()
    status = response.status_code
    number = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}
    raise OSError(number.get(status, errno.EIO), f"the server answers {status} {response.reason}")


def _reason(error: BaseException) -> str:
    """What lies at the bottom of the errors that requests wraps around one another."""
    party = "proxy" if isinstance(error, requests.exceptions.ProxyError) else "server"
    while cause := error.__cause__ or error.__context__:
        error = cause
    return f"no connection to the {party} ({getattr(error, 'strerror', None) or error})"


class _PoliteRetry(urllib3.Retry):
    def get_backoff_time(self) -> float:
        # urllib3 would make its first retry at once.
        return PAUSE * min(max(2 ** (len(self.history) - 2), 1), self.backoff_max)


@cache
def _session(is_crawl: bool) -> requests.Session:
    retry = _PoliteRetry(
        total=None,
        status=common_crawl.ATTEMPTS if is_crawl else 4,
        connect=2,
        read=2,
        other=0,
        status_forcelist=(429, 500, 502, 503, 504),
        backoff_max=2 if is_crawl else 4,
        raise_on_status=False,
    )
    session = requests.Session()
    # In the form that Wikimedia's policy asks for.
    about = "; ".join(filter(None, ["batch download bot", os.environ.get("TABLELINK_CONTACT")]))
    library = requests.utils.default_user_agent()
    session.headers["User-Agent"] = f"tablelink/{version('tablelink')} ({about}) {library}"
    session.headers["Accept-Encoding"] = "identity"
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session
