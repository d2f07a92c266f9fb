"""A sentence encoder's files: in a folder, in the hub's cache, or shared with a cluster."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import xxhash

from tablelink.common.cache import cached_folder
from tablelink.common.files import expand, file_system, open_output, storage_failures

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NO_ENCODER = "none"
POOLING = "1_Pooling/config.json"
_NEEDED = ("config.json", "tokenizer.json", "model.safetensors")
# Its presence tells a worker that the shared folder has all that there is.
_MARK = "shared"


def encoder_folder(name: str, shared: str = "") -> Path:
    """Raises OSError or ValueError. The hub is asked only for what is not at hand."""
    if shared and _exists(f"{shared}/{_MARK}"):
        return _fetched(f"{shared}/{_digest(name)}")
    if (folder := Path(name)).is_dir():
        if lacking := [file for file in _NEEDED if not (folder / file).exists()]:
            raise FileNotFoundError(f"it has no {lacking[0]}")
        return folder
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    copies = [try_to_load_from_cache(name, file) for file in _NEEDED]
    if not all(isinstance(copy, str) for copy in copies):
        hf_hub_download(name, _NEEDED[0])
        with suppress(OSError):
            hf_hub_download(name, POOLING)
        copies = [hf_hub_download(name, file) for file in _NEEDED]
    return Path(str(copies[0])).parent


def share_encoders(folders: Iterable[tuple[str, Path]], shared: str) -> None:
    """Copies the encoders of these names to where a cluster's workers take them from."""
    system, root = file_system(shared)
    with storage_failures("write", shared):
        for name, folder in folders:
            for file in (folder / file for file in (*_NEEDED, POOLING) if (folder / file).exists()):
                copy = f"{root}/{_digest(name)}/{file.relative_to(folder).as_posix()}"
                if not system.exists(copy) or system.size(copy) != file.stat().st_size:
                    with (
                        file.open("rb") as source,
                        open_output(system.unstrip_protocol(copy)) as out,
                    ):
                        shutil.copyfileobj(source, out)
        with open_output(f"{shared}/{_MARK}"):
            pass


def _digest(name: str) -> str:
    return xxhash.xxh3_64_hexdigest(name.encode())


def _exists(url: str) -> bool:
    system, path = file_system(url)
    with storage_failures("read", url):
        return bool(system.exists(path))


def _fetched(url: str) -> Path:
    """A failure of the storage fails the job, since linking on without it would change answers."""
    if not _exists(f"{url}/{_NEEDED[-1]}"):
        raise FileNotFoundError("the job's driver did not have it")
    system, root = file_system(url)

    def copy(folder: str) -> None:
        with storage_failures("read", url):
            system.get(f"{root}/", folder, recursive=True)

    return Path(cached_folder("encoders", url, repr(expand([f"{url}/{_NEEDED[-1]}"])), copy))
