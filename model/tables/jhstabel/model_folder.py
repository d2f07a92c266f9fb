"""A trained model on disk: JSON, XGBoost's own format and safetensors. Nothing is pickled."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import xxhash
from fsspec.core import url_to_fs

from tablelink.common.errors import ModelError
from tablelink.model.tables.jhstabel.pieces import pieces_checksum
from tablelink.model.tables.jhstabel.settings import Settings

FORMAT = 2
# Format 1 had other words in the names of some features.
_FORMAT_1_WORDS = {
    "fame": "popularity",
    "chance": "probability",
    "rarity": "idf",
    "usual": "typical",
    "usually": "in_column",
    "unusual": "over_column",
}
# What it did where it had no setting.
_FORMAT_1_SETTINGS = {
    "screen_trees": 0,
    "unlikely": 0.0015,
    "contradiction": 0.0,
    "misfit": 0.0,
    "inputs": "bags",
    "contending": 0.0,
    "pretraining": 0,
    "restraint": 0.0,
    "weight_decay": 0.05,
}
SHIPPED = Path(__file__).parents[2] / "shipped" / "jhstabel"
CARD = "model.json"
FIRST_TREES, JOINT_TREES, NETWORKS = "first.json", "joint.json", "networks.safetensors"
SCREEN = "screen.json"
# Every model has these, and most have a screen too.
FILES = (FIRST_TREES, JOINT_TREES, NETWORKS)
FORMAT_1_FILES = ("first.ubj", "joint.ubj", NETWORKS)


class ModelFolder:
    """Reads and checks a model's files, and needs neither torch nor XGBoost to do so."""

    def __init__(self, path: str | None) -> None:
        self.path = path or str(SHIPPED)
        filesystem, root = url_to_fs(self.path)
        try:
            text = filesystem.cat_file(f"{root}/{CARD}")
            card = json.loads(text)
            self.format = card["format"]
            if card["method"] != "jhstabel" or self.format not in (1, FORMAT):
                raise ModelError(
                    f"{self.path} is a {card['method']} model of format {card['format']}, not a "
                    f"jhstabel model of format {FORMAT}; check --method, or upgrade tablelink"
                )
            settings = card["settings"]
            settings["ngrams"] = tuple(settings["ngrams"])
            if self.format == 1:
                settings = _FORMAT_1_SETTINGS | settings
                del settings["catalogues"]
                settings["joint_candidates"] = 8
            self.settings = Settings(**settings)
            if card.get("pieces") not in (None, pieces_checksum()):
                raise ModelError(
                    f"the model {self.path} learned from other word pieces than this version of "
                    "tablelink has; train it again"
                )
            self.vectors, self.vectors_id = card["vectors"], card["vectors_id"]
            names = FORMAT_1_FILES if self.format == 1 else FILES
            screen = (SCREEN,) if self.settings.screen_trees else ()
            stored = {name: filesystem.cat_file(f"{root}/{name}") for name in names + screen}
            if _checksums(stored) != card["checksums"]:
                raise ValueError("a checksum differs")
            self.files = dict(zip(FILES + screen, stored.values(), strict=True))
        except (FileNotFoundError, NotADirectoryError) as error:
            raise ModelError(
                f"{self.path} is not a whole model ({error}); give the output of `tablelink train`"
            ) from None
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(
                f"the model {self.path} is damaged ({error}); copy or train it again"
            ) from None
        self.fingerprint = xxhash.xxh3_128_hexdigest(text)

    def current_names(self, features: Sequence[str]) -> list[str]:
        """Today's names of the features that the model's trees name."""
        words = _FORMAT_1_WORDS if self.format == 1 else {}
        return ["_".join(words.get(word, word) for word in name.split("_")) for name in features]


def write_model(path: str, files: dict[str, bytes], settings: Settings, kb: dict[str, Any]) -> None:
    """`kb` is the `info` of an index with the word vectors that the model learned from."""
    filesystem, root = url_to_fs(path)
    filesystem.makedirs(root, exist_ok=True)
    card = {
        "method": "jhstabel",
        "format": FORMAT,
        "vectors": kb["vectors"],
        "vectors_id": kb["vectors_id"],
        "pieces": pieces_checksum() if settings.inputs == "pieces" else None,
        "settings": asdict(settings),
        "checksums": _checksums(files),
    }
    for name, content in (files | {CARD: json.dumps(card, indent=1).encode() + b"\n"}).items():
        filesystem.pipe_file(f"{root}/{name}", content)
    for name in {SCREEN, *FORMAT_1_FILES} - set(files):
        if filesystem.exists(f"{root}/{name}"):
            filesystem.rm_file(f"{root}/{name}")


def _checksums(files: dict[str, bytes]) -> dict[str, str]:
    return {name: xxhash.xxh3_128_hexdigest(content) for name, content in files.items()}
