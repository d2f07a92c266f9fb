"""The hybrid matcher and the global model on a device."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import safetensors.torch
import torch

from tablelink.common.errors import ModelError
from tablelink.common.ragged import Ragged
from tablelink.model.tables.jhstabel.networks.global_decision import Columns, GlobalDecision
from tablelink.model.tables.jhstabel.networks.hybrid import HybridMatcher
from tablelink.model.tables.jhstabel.networks.pairs import Pairs
from tablelink.model.tables.jhstabel.settings import Settings


def torch_device(name: str) -> torch.device:
    if name != "cpu" and not torch.cuda.is_available():
        raise ModelError(f"torch finds no GPU for --device {name}; leave the option out")
    # TensorFloat would move close calls away from the CPU's.
    torch.backends.cudnn.allow_tf32 = False
    return torch.device(name)


@contextmanager
def _applying() -> Iterator[None]:
    """The networks are small: beside a busy core, threads that wait for each other slow them."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(before)


class Networks(torch.nn.Module):
    def __init__(self, settings: Settings, features: int, saved: bytes = b"", device: str = "cpu"):
        """With the weights that `save` gave, or else with random ones."""
        super().__init__()
        self.matcher, self.decider = HybridMatcher(settings, features), GlobalDecision(settings)
        if saved:
            self.load_state_dict(safetensors.torch.load(saved))
        self.to(torch_device(device)).eval()

    def save(self) -> bytes:
        return safetensors.torch.save({name: t.cpu() for name, t in self.state_dict().items()})

    @_applying()
    def match(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        return self.matcher.match(pairs)

    @_applying()
    def decide(
        self, column: np.ndarray, groups: Ragged, local: np.ndarray, hybrid: np.ndarray
    ) -> np.ndarray:
        """The `local` logits, with those at the positions in `groups` decided by column."""
        columns, _, places = Columns.of(column, groups, local, hybrid)
        logits = local.copy()
        logits[places] = self.decider(columns).cpu().numpy()
        return logits
