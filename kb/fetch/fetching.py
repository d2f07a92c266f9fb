"""Getting the current dumps onto this machine, for as long as a build needs them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import xxhash
from tqdm import tqdm

from tablelink.common.cache import cache_folder
from tablelink.common.files import file_system
from tablelink.kb.fetch.download import download_all, missing_bytes
from tablelink.kb.fetch.wikimedia import Snapshot

# Bytes a second: about what Wikimedia's own server gives one connection.
_DOWNLOAD_SPEED = 4e6
_DUMP_NAME = re.compile(r"(\w+)-(\d{4})-?(\d\d)-?(\d\d)[\w.-]+\.(?:bz2|gz)(\.part)?")


def default_folder(index: str) -> Path:
    """Beside a local index, whose disk is likely to have room."""
    system, root = file_system(index)
    if "file" in system.protocol:
        return Path(f"{root}.downloads")
    return cache_folder() / "downloads" / xxhash.xxh3_64_hexdigest(os.fsencode(index))


def begun_dates(folder: Path, wiki: str, keep: bool) -> set[str]:
    """The dates of a wiki's dumps that an interrupted fetch left, whole or in part.

    In a folder that the user keeps, a whole dump is only an earlier build's.
    """
    names = filter(None, (_DUMP_NAME.fullmatch(path.name) for path in folder.glob(f"{wiki}-*")))
    return {"-".join(name.group(2, 3, 4)) for name in names if name[5] or not keep}


def estimate(snapshots: Sequence[Snapshot], folder: Path, workers: int, keep: bool) -> str:
    """How large the download is, how long all of it will take, and what it will delete."""
    lines, importing = [], 0.0
    for snapshot in snapshots:
        size, count = sum(file.size for file in snapshot.files), len(snapshot.files)
        importing += size / snapshot.import_speed / workers
        files = "1 file" if count == 1 else f"{count} files"
        lines.append(f"{snapshot.name} of {snapshot.date}: {_bytes(size)} in {files}")
        if snapshot.date in begun_dates(folder, snapshot.name.lower(), keep):
            lines.append(f"  Resuming. For the newest dump, first delete its files in {folder}.")
    for path in [] if keep else _other_dumps(folder, snapshots):
        lines.append(
            f"To delete: {path} ({_bytes(path.stat().st_size)}), left by an earlier fetch of a "
            "dump that the mirror no longer has, or that is not asked for now."
        )
    missing = missing_bytes([file for each in snapshots for file in each.files], folder)
    lines.append(
        f"To download into {folder}: {_bytes(missing)}, about "
        f"{_duration(missing / _DOWNLOAD_SPEED)} at {_bytes(_DOWNLOAD_SPEED)}/s. Importing takes "
        f"about {_duration(importing)} more with {workers} worker{'s' * (workers > 1)}."
    )
    return "\n".join(lines)


@contextmanager
def downloaded(snapshots: Sequence[Snapshot], folder: Path, keep: bool) -> Iterator[list[str]]:
    """The paths of the verified dumps. Unless `keep`, they go once the build has succeeded."""
    files = [file for snapshot in snapshots for file in snapshot.files]
    for path in [] if keep else _other_dumps(folder, snapshots):
        path.unlink()
    paths = download_all(files, folder)
    yield list(map(str, paths))
    if not keep:
        for path in paths:
            path.unlink()
        with suppress(OSError):
            folder.rmdir()


def _other_dumps(folder: Path, snapshots: Sequence[Snapshot]) -> list[Path]:
    wanted = {file.name for snapshot in snapshots for file in snapshot.files}
    dumps = (path for path in sorted(folder.glob("*")) if _DUMP_NAME.fullmatch(path.name))
    return [path for path in dumps if path.name.removesuffix(".part") not in wanted]


def _bytes(size: float) -> str:
    return str(tqdm.format_sizeof(size, "B"))


def _duration(seconds: float) -> str:
    if seconds < 90:
        return "a minute"
    return f"{seconds / 60:.0f} minutes" if seconds < 90 * 60 else f"{seconds / 3600:.0f} hours"
