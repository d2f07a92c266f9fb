"""The sizes of the model's parts and how they are trained."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Settings:
    # The screen drops a candidate that is less likely than `screened`. With no trees there is none.
    screen_trees: int = 30
    screened: float = 0.003
    # The pruner: a quick pass over every candidate, then a joint one over those that are left.
    first_trees: int = 100
    first_depth: int = 6
    joint_trees: int = 200
    joint_depth: int = 8
    # How many of a mention's candidates reach the joint pass at most, and how many leave it.
    joint_candidates: int = 32
    top_k: int = 5
    # A candidate less likely than these is dropped after the first pass and after the joint one,
    # unless it is its mention's best.
    unlikely: float = 0.012
    hopeless: float = 0.002
    # Labels seldom contradict an exact name, so the trees trust it too far. Where none of its row
    # agrees, this share of the weight of the facts against it is added to their logit.
    contradiction: float = 0.35
    # Nor do they mind enough a header that names another kind of thing. This weighs that misfit.
    misfit: float = 4.0
    # A mention with an answer this likely skips the networks. Training asks for more, to see more.
    settled: float = 0.8
    settled_in_training: float = 0.97
    # Nor does the matcher read a candidate less likely than this, unless it is the best.
    contending: float = 0.03

    # The hybrid matcher.
    representation: bool = True
    interaction: bool = True
    # What it reads (matcher_inputs.py). With "paper" every part is as published, and models of
    # format 1 read "bags" of distinct words.
    inputs: Literal["pieces", "paper", "bags"] = "pieces"
    # Whether it corrects the pruner's score from the pruner's features, or stands alone.
    informed: bool = True
    mention_words: int = 12
    entity_words: int = 16
    lstm_units: int = 32
    ngrams: tuple[int, ...] = (1, 2)
    filters: int = 32
    kernels: int = 6
    layers: int = 2
    hidden: int = 64
    hybrid: int = 16

    # The global model reads a column easy to hard, top to bottom, or both down and up.
    order: Literal["ranked", "unranked", "both ways"] = "ranked"
    global_units: int = 32

    # Training. Each set is read once as it is, and `noisy_passes` times with noise.
    noisy_passes: int = 2
    # Rounds of tables and catalogues that are generated from each KB given for that.
    generated_rounds: int = 30
    loss: Literal["softmax", "paper"] = "softmax"
    # How many groups of pairs from the KBs each model of the matcher is pre-trained on, at most.
    pretraining: int = 200_000
    # The cost of moving a logit, by its square. It keeps to corrections that hold on other KBs.
    restraint: float = 0.08
    matcher_epochs: int = 2
    global_epochs: int = 2
    matcher_batch: int = 256
    global_batch: int = 96
    learning_rate: float = 4e-3
    dropout: float = 0.0
    word_dropout: float = 0.15
    weight_decay: float = 0.5
    seed: int = 0

    @property
    def hybrid_size(self) -> int:
        """The number of hybrid features. The paper's are V_abs and V_con themselves."""
        if self.inputs != "paper":
            return self.hybrid
        concrete = len(self.ngrams) ** 2 * self.kernels
        return self.representation * self.lstm_units + self.interaction * concrete


PRESETS = {
    "default": Settings(),
    # Section 4.1. Its "dropout 0.9" is read as the probability of keeping a unit.
    "paper": Settings(
        screen_trees=0,
        unlikely=0.0015,
        hopeless=0.0,
        settled=2.0,
        settled_in_training=2.0,
        inputs="paper",
        contending=0.0,
        informed=False,
        mention_words=32,
        entity_words=32,
        lstm_units=128,
        ngrams=(1, 2, 3),
        filters=128,
        kernels=11,
        layers=3,
        hidden=128,
        global_units=256,
        noisy_passes=0,
        loss="paper",
        pretraining=0,
        restraint=0.0,
        weight_decay=0.0,
        global_epochs=10,
        matcher_batch=64,
        global_batch=32,
        learning_rate=1e-4,
        dropout=0.1,
        word_dropout=0.0,
    ),
}
