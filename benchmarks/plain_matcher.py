"""The paper's hybrid matcher at its own sizes, written plainly: the peer for speed."""

import time

import torch
from torch import Tensor, nn

TOKENS, K, DIMENSIONS, UNITS, FILTERS, VOCABULARY = 64, 5, 300, 128, 128, 30_000
MEANS = torch.tensor([1.0, *(0.9 - 0.2 * k for k in range(10))])
SIGMAS = torch.tensor([1e-3] + [0.1] * 10)


class PlainMatcher(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, DIMENSIONS)
        self.lstm = nn.LSTM(DIMENSIONS, UNITS, batch_first=True)
        self.abstract = nn.Sequential(
            *(nn.Linear(2 * UNITS, UNITS), nn.ReLU(), nn.Linear(UNITS, UNITS), nn.ReLU()),
            nn.Linear(UNITS, UNITS),
        )
        self.filters = nn.ModuleList(nn.Conv1d(DIMENSIONS, FILTERS, h) for h in (1, 2, 3))
        self.similarity = nn.Sequential(
            nn.Linear(UNITS + 99, UNITS), nn.ReLU(), nn.Linear(UNITS, 1)
        )

    def encode(self, tokens: Tensor) -> list[Tensor]:
        words = self.embed(tokens)
        grams = [filters(words.transpose(1, 2)).relu() for filters in self.filters]
        return [
            self.lstm(words)[1][0][0],
            *(nn.functional.normalize(gram, dim=1) for gram in grams),
        ]

    def forward(self, mentions: Tensor, entities: Tensor) -> Tensor:
        mention, *mention_grams = (
            part.repeat_interleave(K, dim=0) for part in self.encode(mentions)
        )
        entity, *entity_grams = self.encode(entities)
        features = [self.abstract(torch.cat([mention, entity], dim=1))]
        for left in mention_grams:
            for right in entity_grams:
                cosines = (left.transpose(1, 2) @ right)[..., None]
                counts = torch.exp(-((cosines - MEANS) ** 2) / (2 * SIGMAS**2)).sum(dim=2)
                features.append(counts.clamp(min=1e-10).log().sum(dim=1))
        return self.similarity(torch.cat(features, dim=1))


@torch.inference_mode()
def mentions_per_second(seconds: float = 2) -> float:
    """The matcher alone, on one thread, at its best batch size. It has no lookup or I/O to do."""
    torch.set_num_threads(1)
    # Kernels that are far from a cosine give denormal numbers, which would slow the peer unfairly.
    torch.set_flush_denormal(True)
    matcher, rates = PlainMatcher().eval(), []
    for batch in (2, 8, 32):
        inputs = [torch.randint(VOCABULARY, (size, TOKENS)) for size in (batch, batch * K)]
        matcher(*inputs)
        started, done = time.process_time(), 0
        while (spent := time.process_time() - started) < seconds:
            matcher(*inputs)
            done += batch
        rates.append(done / spent)
    return max(rates)
