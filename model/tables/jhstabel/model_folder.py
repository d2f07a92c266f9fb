"""A trained model on disk: JSON and safetensors. Nothing is pickled.

The folder holds every weight that the model reads, and its card the checksum of each.
"""

import json
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import xxhash
from fsspec.core import url_to_fs

from tablelink.common.errors import ModelError
from tablelink.model.forest import Forest
from tablelink.model.tables.jhstabel.absence import UNTRAINED
from tablelink.model.tables.jhstabel.features.matrix import JOINT, LOCAL, SCREEN, names_of
from tablelink.model.tables.jhstabel.features.word_edits import EditTable
from tablelink.model.tables.jhstabel.settings import Settings

FORMAT = 3
SHIPPED = Path(__file__).parents[2] / "shipped" / "jhstabel"
CARD = "model.json"
FILES = FIRST, JOINT_TREES, SCREEN_TREES, EDITS, ABSENCE, NETWORKS, ENCODERS = tuple(
    f"{name}.safetensors"
    for name in ("first", "joint", "screen", "word_edits", "absence", "networks", "encoders")
)
# By format: the files of the two passes' trees, and all others.
EARLIER_FILES = {
    1: ("first.ubj", "joint.ubj", NETWORKS),
    2: ("first.json", "joint.json", NETWORKS, "screen.json"),
}
# Format 1 had other words in the names of some features.
_FORMAT_1_WORDS = {
    "fame": "popularity",
    "chance": "probability",
    "rarity": "idf",
    "usual": "typical",
    "usually": "in_column",
    "unusual": "over_column",
}


@dataclass(frozen=True)
class Model:
    settings: Settings
    screen: Forest
    first: Forest
    joint: Forest
    edits: EditTable
    # The weights of absence.py.
    absence: np.ndarray
    # What `Networks.save` gave; empty for a model of trees alone.
    networks: bytes = b""
    # What `Encoders` reads; empty if the trees have not learned from the encoders.
    encoders: bytes = b""

    def files(self) -> dict[str, bytes]:
        return {
            SCREEN_TREES: self.screen.save(),
            FIRST: self.first.save(),
            JOINT_TREES: self.joint.save(),
            EDITS: safetensors.numpy.save(self.edits._asdict()),
            ABSENCE: safetensors.numpy.save({"absence": self.absence}),
            NETWORKS: self.networks,
            ENCODERS: self.encoders,
        }


def read_edits(saved: bytes | None = None) -> EditTable:
    """Those of the shipped model by default."""
    arrays = safetensors.numpy.load(saved or (SHIPPED / EDITS).read_bytes())
    return EditTable(**{name: array.copy() for name, array in arrays.items()})


def shipped_encoders() -> bytes:
    return (SHIPPED / ENCODERS).read_bytes()


class ModelFolder:
    """Reads and checks a model's files, and needs neither torch nor XGBoost to do so."""

    def __init__(self, path: str | None) -> None:
        self.path = path or str(SHIPPED)
        filesystem, root = url_to_fs(self.path)
        try:
            text = filesystem.cat_file(f"{root}/{CARD}")
            card = json.loads(text)
            self.format = card["format"]
            if card["method"] != "jhstabel" or self.format not in (*EARLIER_FILES, FORMAT):
                raise ModelError(
                    f"{self.path} is a {card['method']} model of format {card['format']}, not a "
                    f"jhstabel model of format {FORMAT}; check --method, or upgrade tablelink"
                )
            self.settings = _settings(card["settings"], self.format)
            self.vectors, self.vectors_id = card["vectors"], card["vectors_id"]
            known = EARLIER_FILES.get(self.format, FILES)
            names = [name for name in known if name != "screen.json" or name in card["checksums"]]
            self.files = {name: filesystem.cat_file(f"{root}/{name}") for name in names}
            if _checksums(self.files) != card["checksums"]:
                raise ValueError("a checksum differs")
        except (FileNotFoundError, NotADirectoryError) as error:
            raise ModelError(
                f"{self.path} is not a whole model ({error}); give the output of `tablelink train`"
            ) from None
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(
                f"the model {self.path} is damaged ({error}); copy or train it again"
            ) from None
        self.fingerprint = xxhash.xxh3_128_hexdigest(text)

    def model(self) -> Model:
        if self.format < FORMAT:
            return self._migrated()
        files = self.files
        weights = safetensors.numpy.load(files[ABSENCE])["absence"]
        screen, first, joint = (
            Forest.load(files[name]) for name in (SCREEN_TREES, FIRST, JOINT_TREES)
        )
        edits, networks = read_edits(files[EDITS]), (files[NETWORKS], files[ENCODERS])
        return Model(self.settings, screen, first, joint, edits, weights, *networks)

    def _migrated(self) -> Model:
        """The trees, folded onto today's features. The networks read others, and are left out."""

        def current(name: str) -> str:
            words = _FORMAT_1_WORDS if self.format == 1 else {}
            return "_".join(words.get(word, word) for word in name.split("_"))

        def trees(file: str, features: np.dtype) -> Forest:
            return Forest.from_xgboost(self.files[file]).renamed(current).folded(names_of(features))

        first, joint = map(trees, EARLIER_FILES[self.format], (LOCAL, JOINT))
        # Without a screen of its own, the first pass stands in, and drops nothing.
        has_screen = "screen.json" in self.files
        screen = trees("screen.json", SCREEN) if has_screen else first.folded(())
        settings = self.settings if has_screen else replace(self.settings, screened=0)
        weights = safetensors.numpy.load(self.files[NETWORKS]).get("absence", UNTRAINED)
        weights = np.pad(weights, (0, len(UNTRAINED) - len(weights)))
        return Model(settings, screen, first, joint, read_edits(), weights)


def _settings(stored: dict[str, Any], format: int) -> Settings:
    """An earlier format's settings count only for its trees."""
    if format == FORMAT:
        return replace(Settings(**stored), ngrams=tuple(stored["ngrams"]))
    pruner = [field.name for field in fields(Settings)]
    return Settings(
        **{name: stored[name] for name in pruner[: pruner.index("sure")] if name in stored}
    )


def write_model(path: str, model: Model, kb: dict[str, Any]) -> None:
    """`kb` is the `info` of an index with the word vectors that the model learned from."""
    filesystem, root = url_to_fs(path)
    filesystem.makedirs(root, exist_ok=True)
    files = model.files()
    card = {
        "method": "jhstabel",
        "format": FORMAT,
        "vectors": kb["vectors"],
        "vectors_id": kb["vectors_id"],
        "settings": asdict(model.settings),
        "checksums": _checksums(files),
    }
    for name, content in (files | {CARD: json.dumps(card, indent=1).encode() + b"\n"}).items():
        filesystem.pipe_file(f"{root}/{name}", content)
    for name in {name for names in EARLIER_FILES.values() for name in names} - set(files):
        if filesystem.exists(f"{root}/{name}"):
            filesystem.rm_file(f"{root}/{name}")


def _checksums(files: dict[str, bytes]) -> dict[str, str]:
    return {name: xxhash.xxh3_128_hexdigest(content) for name, content in files.items()}
