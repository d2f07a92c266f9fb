"""The siamese LSTM that reads a name by its characters, in any script.

Each character is romanised, and its letters carry embeddings of the character and of its script.
Those start at zero, so a script that training never saw is read by its romanisation alone.
"""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import safetensors.torch
import torch
from anyascii import anyascii
from torch import Tensor, nn
from torch.nn import functional

from tablelink.common.ragged import Ragged, numbers
from tablelink.model.tables.jhstabel.encoders.batches import by_length, encoded_in_batches
from tablelink.model.tables.jhstabel.networks.networks import torch_device

_EMBEDDING, _UNITS, DIMENSIONS = 48, 160, 128
# Characters share this many embeddings. A script is a block of 128 code points; all Han is one.
_CHARACTERS, _SCRIPTS = 6007, 104
_MOST_LETTERS = 64
# Names are padded to a multiple of this, so that few batches serve all lengths.
_STEP = 4
# Folding puts a space after each character of a script that is written without spaces.
_UNSPACED = r"([^\x{0}-\x{dff}]) "


@cache
def _romanised(code: int) -> bytes:
    """A character with no sound of its own, such as a length mark, still takes a step."""
    return anyascii(chr(code)).lower().encode() or b"-"


def letters_of(folded: pa.Array) -> Ragged:
    """Each text's romanised letters, as 128 × the code point that it is from + the letter."""
    texts = pc.replace_substring_regex(folded, _UNSPACED, r"\1")
    codes = np.frombuffer("".join(texts.to_pylist()).encode("utf-32-le"), np.int32)
    distinct, at = np.unique(codes, return_inverse=True)
    forms = Ragged.of_strings(pa.array(list(map(_romanised, distinct.tolist())), pa.large_string()))
    forms = Ragged(forms.offsets, 128 * distinct[forms.rows] + forms.values)
    letters = forms.gather(Ragged.of_lengths(numbers(pc.utf8_length(texts)), at))
    return letters.take(np.arange(len(texts)), _MOST_LETTERS)


class CharacterLstm(nn.Module):
    def __init__(self, saved: bytes = b"", device: str = "cpu") -> None:
        super().__init__()
        self.letters = nn.Embedding(128, _EMBEDDING, padding_idx=0)
        self.characters = nn.Embedding(_CHARACTERS, _EMBEDDING, padding_idx=0)
        self.scripts = nn.Embedding(_SCRIPTS, _EMBEDDING, padding_idx=0)
        nn.init.zeros_(self.characters.weight)
        nn.init.zeros_(self.scripts.weight)
        self.lstm = nn.LSTM(_EMBEDDING, _UNITS, batch_first=True, bidirectional=True)
        self.projection = nn.Linear(2 * _UNITS, DIMENSIONS)
        if saved:
            weights = safetensors.torch.load(saved)
            self.load_state_dict({name: weights[name] for name in self.state_dict()})
        self.to(torch_device(device)).eval()

    def forward(self, letters: Tensor) -> Tensor:
        """[names, steps], with 0 for padding -> unit vectors, [names, dimensions]."""
        code = (letters >> 7) * (letters >> 14 > 0)
        steps = self.letters(letters & 127) + self.characters(code % _CHARACTERS)
        steps = steps + self.scripts((code >> 7).clamp(max=_SCRIPTS - 1))
        states = self.lstm(steps)[0] * (letters > 0)[..., None]
        pooled = states.sum(dim=1) / (letters > 0).sum(dim=1, keepdim=True).clamp(min=1)
        return functional.normalize(self.projection(pooled).float())

    def read(self, letters: Ragged) -> Tensor:
        """With gradients."""
        rows, batches = zip(*by_length(letters, _STEP, len(letters.values)), strict=True)
        vectors = torch.cat([self(torch.from_numpy(batch)) for batch in batches])
        return vectors[np.argsort(np.concatenate(rows))]

    def encode(self, folded: pa.Array, title: str = "") -> np.ndarray:
        """With a `title`, a long job shows its progress."""
        device = self.projection.weight.device
        return encoded_in_batches(self, letters_of(folded), _STEP, DIMENSIONS, device, title)
