"""Where Wikimedia's servers and their mirrors keep the newest complete dumps."""

import json
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass

from tablelink.common.compression import decompress
from tablelink.common.errors import KbError
from tablelink.common.files import file_system, open_raw, storage_failures
from tablelink.kb.fetch.download import Download

WIKIMEDIA = "https://dumps.wikimedia.org"
_LONGEST_LIST = 64 << 20
# Wikidata's dump starts with countries and the like, which nearly every Wikipedia has articles on.
_HEAD_BYTES = 32 << 20
_DATE = re.compile(r"/(\d{4})-?(\d\d)-?(\d\d)/")
_SUM = re.compile(r"^([0-9a-f]{40}|[0-9a-f]{64}) [ *](?:\./)?(\S+)\s*$", re.M)
_ARTICLE_JOBS = {
    "articlesmultistreamdump": r"pages-articles-multistream\d*\.xml(-p\d+p\d+)?\.bz2",
    "articlesdump": r"pages-articles\d*\.xml(-p\d+p\d+)?\.bz2",
}


@dataclass(frozen=True)
class Snapshot:
    """The files of one dump. `import_speed` is roughly their bytes per CPU second."""

    name: str
    date: str
    files: list[Download]
    import_speed: float


def newest_wikipedia(mirror: str, site: str, begun: Container[str] = ()) -> Snapshot:
    """Wikimedia is replacing its XML dumps with content exports, so the newer of the two is taken.

    Of one date the dump is the smaller, as it has no talk or user pages. A date whose download
    has `begun` goes before newer ones.
    """
    if not re.fullmatch(r"[a-z_]+", site):
        raise KbError(f"{site!r} is no Wikipedia; give a code such as --language de")
    dumps = _find(mirror, f"{site}/2*/dumpstatus.json")
    exports = _find(mirror, f"other/mediawiki_content_current/{site}/2*/xml/bzip2/SHA256SUMS")
    # A mirror may keep only the links to the latest dump.
    latest = _find(mirror, f"{site}/latest/{site}-latest-sha1sums.txt")
    for url in _by_preference(dumps + exports, begun) + latest:
        if url in dumps:
            files = _dumped_articles(url, site)
        elif url in exports:
            # The list appears once the export is complete.
            files = list(_listed(url, rf"{site}-[\w-]+\.xml\.bz2"))
        else:
            files = list(_listed(url, rf"{site}-\w+-pages-articles(-multistream)?\.xml\.bz2"))[:1]
        if files:
            return Snapshot(site, _date(url) or "the latest date", files, 1e6)
    raise KbError(f"{mirror} has no complete dump of {site}; check --language and --mirror")


def newest_wikidata(mirror: str, begun: Container[str] = ()) -> Snapshot:
    """Most dated folders hold only RDF or lexemes. A file is listed once it is complete."""
    lists = _find(mirror, "wikidatawiki/entities/2*/wikidata-*-sha1sums.txt")
    lists = lists or _find(mirror, "other/wikibase/wikidatawiki/2*/wikidata-*-sha1sums.txt")
    # Only bzip2 divides among workers.
    for compression in ("bz2", "gz"):
        for url in _by_preference(lists, begun):
            if files := list(_listed(url, rf"wikidata-\d+-all\.json\.{compression}")):
                return Snapshot("Wikidata", _date(url), files[:1], 0.5e6)
    raise KbError(f"{mirror} has no complete JSON dump of Wikidata; check --mirror")


def check_site(mirror: str, site: str, wikidata: Snapshot) -> None:
    """Raises unless Wikidata's items have articles in a Wikipedia of that name."""
    if re.fullmatch(r"[a-z_]+", site):
        if _find(mirror, f"{site}/") or _find(mirror, f"other/mediawiki_content_current/{site}/"):
            return
        # A mirror may hold Wikidata alone.
        [dump] = wikidata.files
        with open_raw(dump.url, (0, _HEAD_BYTES // 16)) as file:
            if f'"{site}"'.encode() in decompress(file, dump.name).read(_HEAD_BYTES):
                return
    raise KbError(
        f"there is no Wikipedia {site!r}, so no item would have an article; check --language, "
        "name another Wikipedia with --site, or add --no-only-with-article"
    )


def _by_preference(urls: list[str], begun: Container[str]) -> list[str]:
    return sorted(urls, key=lambda url: (_date(url) in begun, _date(url)), reverse=True)


def _date(url: str) -> str:
    return "-".join((_DATE.findall(url) or [()])[-1])


def _find(mirror: str, pattern: str) -> list[str]:
    system, root = file_system(mirror.rstrip("/"))
    with storage_failures("list", mirror):
        try:
            if "*" not in pattern:
                found = [f"{root}/{pattern}"] if system.exists(f"{root}/{pattern}") else []
            else:
                found = system.glob(f"{root}/{pattern}")
        except FileNotFoundError:
            return []
        except PermissionError as error:
            raise KbError(
                f"{mirror} refuses us ({error.strerror}). Wikimedia asks whom to contact about a "
                "download: give your email address as --contact, or use a --mirror"
            ) from error
    return [system.unstrip_protocol(path) for path in found]


def _read(url: str) -> str:
    with open_raw(url) as file:
        return file.read(_LONGEST_LIST).decode(errors="replace")


def _dumped_articles(status_url: str, site: str) -> list[Download]:
    """A run takes days, and its status says which of its jobs are done."""
    try:
        jobs = json.loads(_read(status_url))["jobs"]
        for name, ending in _ARTICLE_JOBS.items():
            if jobs.get(name, {}).get("status") != "done":
                continue
            listed = jobs[name]["files"]
            names = [file for file in listed if re.fullmatch(rf"{site}-\d+-{ending}", file)]
            # A large wiki comes in numbered parts, and again in one file.
            names = [file for file in names if not re.search(r"\d\.xml", file)] or names
            files = _present(status_url, {file: listed[file]["sha1"] for file in sorted(names)})
            if files:
                return files
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    return []


def _listed(sums_url: str, pattern: str) -> Iterator[Download]:
    sums = {name: digest for digest, name in _SUM.findall(_read(sums_url))}
    yield from _present(sums_url, {n: d for n, d in sums.items() if re.fullmatch(pattern, n)})


def _present(list_url: str, digests: dict[str, str]) -> list[Download]:
    """The files beside a list; or none if one is missing, as when a mirror is catching up."""
    folder, files = list_url.rpartition("/")[0], []
    for name, digest in digests.items():
        url = f"{folder}/{name}"
        if folder.endswith("/latest"):
            url = f"{folder}/{re.sub(r'-[0-9]{8}-', '-latest-', name)}"
        system, inner = file_system(url)
        with storage_failures("read", url):
            try:
                files.append(Download(url, name, system.size(inner) or 0, digest))
            except FileNotFoundError:
                return []
    return files
