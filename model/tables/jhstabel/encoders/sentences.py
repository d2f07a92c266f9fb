"""A pretrained sentence encoder, run by transformers."""

import json
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from tablelink.common.cache import checksum
from tablelink.common.ragged import Ragged
from tablelink.model.tables.jhstabel.encoders.batches import encoded_in_batches, has_bfloat16
from tablelink.model.tables.jhstabel.encoders.files import POOLING
from tablelink.model.tables.jhstabel.networks.networks import torch_device

# A longer text is cut. Attention takes time by its square, and an opening says what a thing is.
_MOST_PIECES = 32
_REFERENCE_PIECES = 200
# The vectors of about this many texts are kept, since the parts of a long file repeat them.
_REMEMBERED = 50_000


class SentenceEncoder:
    def __init__(self, folder: Path, device: str = "cpu") -> None:
        self._folder = folder
        self._remembered: dict[str, np.ndarray] = {}
        transformers.logging.disable_progress_bar()
        transformers.logging.set_verbosity_error()
        kind = torch.bfloat16 if has_bfloat16(torch_device(device)) else torch.float32
        self._network = transformers.AutoModel.from_pretrained(
            folder, dtype=kind, use_safetensors=True, trust_remote_code=False
        ).to(device)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_PIECES)
        pooling = folder / POOLING
        self._by_first = pooling.exists() and json.loads(pooling.read_bytes()).get(
            "pooling_mode_cls_token"
        )

    @cached_property
    def identity(self) -> str:
        return checksum(self._folder / "model.safetensors")

    @cached_property
    def mean(self) -> np.ndarray:
        """The mean vector of some of its own word pieces."""
        size = self._tokenizer.get_vocab_size()
        pieces = range(0, size, 1 + size // _REFERENCE_PIECES)
        return self.encode([self._tokenizer.decode([piece]) for piece in pieces]).mean(axis=0)

    def _pooled(self, pieces: Tensor) -> Tensor:
        states = self._network(input_ids=pieces).last_hidden_state.float()
        return functional.normalize(states[:, 0] if self._by_first else states.mean(dim=1))

    def encode(self, texts: list[str], title: str = "") -> np.ndarray:
        """Unit vectors, whatever the letter case. With a `title`, a long job shows its progress."""
        texts, known, network = [text.lower() for text in texts], self._remembered, self._network
        new, size = [t for t in dict.fromkeys(texts) if t not in known], network.config.hidden_size
        ids = [self._tokenizer.encode(text).ids for text in new]
        pieces = Ragged.of_lengths(
            np.fromiter(map(len, ids), int), np.fromiter(chain.from_iterable(ids), int)
        )
        vectors = encoded_in_batches(self._pooled, pieces, 1, size, network.device, title)
        known.update(zip(new, vectors, strict=True))
        if len(known) > _REMEMBERED:
            self._remembered = {}
        return np.array([known[text] for text in texts], np.float32).reshape(-1, size)
