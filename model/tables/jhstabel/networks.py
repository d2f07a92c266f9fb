"""The hybrid matcher and the global model on a device. Linking imports torch only through here."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Self

import numpy as np
import torch

from tablelink.common.errors import ModelError
from tablelink.common.ragged import Ragged
from tablelink.kb.index import Index
from tablelink.model.tables.jhstabel.global_decision import Columns, GlobalDecision
from tablelink.model.tables.jhstabel.hybrid import HybridMatcher
from tablelink.model.tables.jhstabel.pairs import Pairs
from tablelink.model.tables.jhstabel.paper_decision import PaperDecision
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.tables.layout import Layout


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
    def __init__(self, settings: Settings, features: int) -> None:
        super().__init__()
        self.matcher = HybridMatcher(settings, features)
        self.decider = (
            PaperDecision(settings) if settings.inputs == "paper" else GlobalDecision(settings)
        )

    @classmethod
    def load(
        cls, weights: Mapping[str, np.ndarray], settings: Settings, features: int, device: str
    ) -> Self:
        networks = cls(settings, features)
        networks.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        return networks.to(torch_device(device)).eval()

    def weights(self) -> dict[str, np.ndarray]:
        return {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}

    @_applying()
    def match(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        return self.matcher.match(pairs)

    @_applying()
    def decide(
        self,
        layout: Layout,
        groups: Ragged,
        local: np.ndarray,
        hybrid: np.ndarray,
        index: Index,
        judged: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Each candidate's logit, changed only for `judged` mentions; and format 1's absence."""
        columns, mentions, places = Columns.of(layout, groups, local, hybrid, index, judged)
        decided, absence = self.decider(columns)
        logits = local.copy()
        logits[places] = decided.cpu().numpy()
        absent = None if absence is None else absence.sigmoid().cpu().numpy()[mentions.argsort()]
        return np.where(judged[groups.rows], logits, local), absent
