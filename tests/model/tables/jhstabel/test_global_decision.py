from dataclasses import replace

import numpy as np
import pytest
import torch

from tablelink.model.tables.jhstabel.networks.global_decision import Columns, GlobalDecision
from tablelink.model.tables.jhstabel.settings import Settings


def moved_by(order, changed):
    """Which mentions' scores move when one candidate changes, in columns of three and two."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    decider = GlobalDecision(replace(Settings(), order=order)).eval()
    torch.nn.init.normal_(decider.label[-1].weight)
    columns = Columns(
        lengths=np.array([3, 2]),
        counts=np.ones(5, int),
        logits=np.array([0.5, 5, 2, 1, 3], np.float32),
        hybrid=rng.normal(size=(5, Settings().hybrid_size)).astype(np.float32),
    )
    before = decider(columns)
    columns.hybrid[changed] *= -1
    return set(torch.nonzero(decider(columns) != before).flatten().tolist()) - {changed}


@pytest.mark.parametrize(
    ("order", "changed", "moved"),
    [
        ("ranked", 1, {0, 2}),
        ("ranked", 2, {0}),
        ("ranked", 0, set()),
        ("ranked", 4, {3}),
        ("unranked", 1, {2}),
        ("both ways", 1, {0, 2}),
    ],
)
def test_an_answer_informs_only_the_later_mentions_of_its_column(order, changed, moved):
    assert moved_by(order, changed) == moved
