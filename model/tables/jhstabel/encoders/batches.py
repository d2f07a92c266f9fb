"""Running an encoder over many texts, so that no text's vector depends on the others."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from tablelink.common.ragged import Ragged

# A batch has about this many letters or word pieces.
_BATCH = {"cpu": 2048, "cuda": 65_536}


def has_bfloat16(device: torch.device) -> bool:
    """Where the processor has instructions for it, it is three times as fast as float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported()
    return torch.cpu._is_avx512_bf16_supported()


def by_length(texts: Ragged, step: int, size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of about `size` values: their rows, and these padded to a multiple of `step`."""
    widths = -(-texts.lengths.clip(1) // step) * step
    for width in np.unique(widths).tolist():
        alike = np.flatnonzero(widths == width)
        for rows in np.array_split(alike, -(-len(alike) * width // max(size, width))):
            batch, own = np.zeros((len(rows), width), np.int64), texts.take(rows)
            batch[np.arange(width) < own.lengths[:, None]] = own.values
            yield rows, batch


def encoded_in_batches(
    network: Callable[[Tensor], Tensor],
    texts: Ragged,
    step: int,
    dimensions: int,
    device: torch.device,
    title: str = "",
) -> np.ndarray:
    """[texts, dimensions]"""
    vectors = np.empty((texts.size, dimensions), np.float32)
    bar = tqdm(None, title, texts.size, False, disable=None if title else True, delay=1)
    with bar, torch.inference_mode():
        for rows, batch in by_length(texts, step, _BATCH[device.type]):
            vectors[rows] = network(torch.from_numpy(batch).to(device)).cpu().numpy()
            bar.update(len(rows))
    return vectors
