"""The files inside tar and zip archives. Nothing is ever unpacked to disk."""

import tarfile
import zipfile
from collections.abc import Callable, Iterator
from typing import IO, Self

from tablelink.common.local_folders import is_hidden
from tablelink.common.streams import rejoined
from tablelink.corpus.table import Reject, Skipped

# Each member's name, and its content or why it has none. The reason has no source yet.
Members = Iterator[tuple[str, IO[bytes] | Reject | Skipped]]


def _tar_members(file: IO[bytes]) -> Members:
    is_closed = False

    class Header(tarfile.TarInfo):
        """tarfile takes a cut or damaged header for the end of the archive."""

        @classmethod
        def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
            nonlocal is_closed
            try:
                header = super().fromtarfile(archive)
            except tarfile.HeaderError as error:
                # Only a block of zeros ends an archive, and padding may follow it.
                is_closed |= isinstance(error, tarfile.EOFHeaderError)  # type: ignore[attr-defined]
                if is_closed:
                    raise
                raise OSError(str(error)) from None
            is_closed = False
            return header

    # With `ignore_zeros`, archives that were joined end to end are all read.
    with tarfile.open(
        fileobj=file, mode="r|", errors="backslashreplace", tarinfo=Header, ignore_zeros=True
    ) as archive:
        while member := archive.next():
            # tarfile remembers every member, and a crawl has millions.
            archive.members.clear()  # type: ignore[attr-defined]
            name = member.name.removeprefix("./")
            if member.isdir() or is_hidden(name):
                continue
            content = archive.extractfile(member) if member.isfile() else None
            # A member of a stream fails when asked whether it can seek.
            yield name, rejoined(b"", content) if content else Skipped("", "link in an archive")


def _zip_members(file: IO[bytes]) -> Members:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if member.is_dir() or is_hidden(member.filename):
                continue
            content: IO[bytes] | Reject
            try:
                content = archive.open(member)
            except RuntimeError:
                content = Reject("", "", "it is encrypted or oddly compressed; unpack the archive")
            yield member.filename, content


ARCHIVES: dict[str, Callable[[IO[bytes]], Members]] = {".tar": _tar_members, ".zip": _zip_members}
