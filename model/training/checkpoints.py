"""The finished parts of a training run, kept so that the same command resumes it."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePath

import xxhash
from fsspec.core import url_to_fs

from tablelink.common.errors import ModelError
from tablelink.common.files import expand
from tablelink.kb.index import Index
from tablelink.model.tables.jhstabel.features.matrix import JOINT, SCREEN
from tablelink.model.tables.jhstabel.model_folder import CARD, EARLIER_FILES, FILES
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.training.sets import HYPERLINKS, LabelledSet

_FOLDER = ".tablelink-checkpoints"

# Gives the bytes saved under a name, making them first if need be.
Saved = Callable[[str, Callable[[], bytes]], bytes]


def unsaved(name: str, make: Callable[[], bytes]) -> bytes:
    return make()


class Checkpoints:
    def __init__(
        self,
        output: str,
        sets: Sequence[LabelledSet],
        generate_from: Sequence[Index],
        settings: Settings,
        weights: Iterable[bytes],
    ) -> None:
        """`weights` are all that the run starts from."""
        self._filesystem, root = url_to_fs(output)
        present = self._filesystem.ls(root, detail=False) if self._filesystem.exists(root) else []
        names = {PurePath(path).name for path in present} - {_FOLDER}
        layouts = [FILES, *EARLIER_FILES.values()]
        is_model = any(set(files[:3]) <= names for files in layouts)
        if names and not (is_model and names <= {CARD, "README.md"}.union(*layouts)):
            raise ModelError(f"{output} holds files that are not a model; choose an empty folder")
        inputs = [
            (
                expand([path for path in (s.input, s.labels) if path != HYPERLINKS]),
                s.index.fingerprint,
                s.nil_weight,
            )
            for s in sets
        ]
        inputs += [([], index.fingerprint, 1.0) for index in generate_from]
        given = repr((inputs, settings, JOINT, SCREEN)).encode()
        run = xxhash.xxh3_64_hexdigest(b"".join([given, *weights]))
        self._all = f"{root}/{_FOLDER}"
        self._own = f"{self._all}/{run}"

    def saved(self, name: str, make: Callable[[], bytes]) -> bytes:
        path = f"{self._own}/{name}"
        if not self._filesystem.exists(path):
            content = make()
            self._filesystem.makedirs(self._own, exist_ok=True)
            self._filesystem.pipe_file(f"{path}.partial", content)
            self._filesystem.mv(f"{path}.partial", path)
        return bytes(self._filesystem.cat_file(path))

    def clear(self) -> None:
        self._filesystem.rm(self._all, recursive=True)
