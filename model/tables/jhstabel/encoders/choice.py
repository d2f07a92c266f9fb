"""Loading a sentence encoder, and what `kb build --encoder` does with the one that it names."""

import logging
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from tablelink.common.errors import KbError
from tablelink.kb.index import Index
from tablelink.model.tables.jhstabel.encoders.files import NO_ENCODER, encoder_folder
from tablelink.model.tables.jhstabel.encoders.kb_vectors import meaning_vectors

if TYPE_CHECKING:
    from tablelink.model.tables.jhstabel.encoders.sentences import SentenceEncoder

_LOG = logging.getLogger(__name__)


def available_folder(name: str, shared: str = "") -> Path | None:
    """Where the encoder's files are. If they cannot be had, it says so."""
    try:
        return encoder_folder(name, shared)
    except (OSError, ValueError) as error:
        _LOG.warning(
            "Linking by spelling alone: the sentence encoder %s is not on this machine, and cannot "
            "be fetched (%s)",
            *(name, str(error).splitlines()[0]),
        )
        return None


@lru_cache(maxsize=2)
def available_encoder(name: str, device: str, shared: str = "") -> "SentenceEncoder | None":
    if not (folder := available_folder(name, shared)):
        return None
    # This takes seconds, so it waits until a text needs it.
    from tablelink.model.tables.jhstabel.encoders.sentences import SentenceEncoder

    return SentenceEncoder(folder, device)


def checked_encoder(name: str, device: str) -> str:
    """The name as an index keeps it. Raises KbError unless that encoder can be run."""
    if name.lower() == NO_ENCODER:
        return NO_ENCODER
    name = str(Path(name).resolve()) if Path(name).is_dir() else name
    try:
        encoder_folder(name)
        available_encoder(name, device)
    except (OSError, ValueError) as error:
        raise KbError(
            f"cannot use {name} as a sentence encoder: {str(error).splitlines()[0]}; give a hub "
            "model or a folder with config.json, tokenizer.json and model.safetensors"
        ) from None
    return name


def encode_index(path: str, device: str) -> None:
    """Leaves the vectors of the index's own encoder in the cache, for the first job to find."""
    name = (index := Index.open(path)).info["encoder"]
    if name != NO_ENCODER and (encoder := available_encoder(name, device)):
        meaning_vectors(index, encoder)
