"""Common Crawl's lists of files, such as warc.paths.gz, and its advice on fetching them.

The advice (status.commoncrawl.org) is to ask for whole files, and after a "503 Slow Down" to try
again many times, at most once a second. An address that asks too often gets 403 for a while.
"""

import posixpath
import re

HOME = "https://data.commoncrawl.org"
ATTEMPTS = 100
# Seconds to wait after each 403 in a row. Asking more often would prolong the block.
BLOCKED_PAUSES = (1, 2, 4, 8, 16, 32, 60)
# Asking for the size of each of a crawl's 90,000 files would be slow and impolite. They are about
# this large, and never change once published.
USUAL_SIZE, VERSION = 1 << 30, "published"

_FOLDER = "/crawl-data/"


def is_path_list(path: str) -> bool:
    return re.search(r"\.paths(\.gz)?$", path) is not None


def is_crawl_file(url: str) -> bool:
    """Whether a URL lies in Common Crawl or a mirror of it."""
    return "://" in url and _FOLDER in url


def root_of(path_list: str) -> str:
    """What the lines of a list are relative to, if its files are stored where it is."""
    return (
        path_list.rpartition(_FOLDER)[0] if _FOLDER in path_list else posixpath.dirname(path_list)
    )
