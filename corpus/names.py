"""Finding the names in lines of text."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa

_PART = re.compile(r"[^\s,;/()][^,;/()]*(?<!\s)")


def find_names(
    lines: pa.Array, knows: Callable[[list[str]], np.ndarray]
) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """The number of names in each line, then the span and the text of each name."""
    texts = lines.to_pylist()
    counts, spans, names = [], [], []
    for text, known in zip(texts, knows(texts), strict=True):
        parts = [(0, len(text))] if known else [part.span() for part in _PART.finditer(text)]
        parts = [(s, e) for s, e in parts if 1 < e - s < 80 and any(map(str.isalpha, text[s:e]))]
        counts.append(len(parts))
        spans += parts
        names += [text[start:end] for start, end in parts]
    return np.array(counts, int), np.array(spans, int).reshape(-1, 2), pa.array(names, pa.string())
