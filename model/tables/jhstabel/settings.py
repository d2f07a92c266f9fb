"""The sizes of the model's parts and how they are trained."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Settings:
    # Whether the character LSTM and the sentence encoder add candidates and features.
    encoders: bool = True
    # The screen drops a candidate that is less likely than `screened`.
    screen_trees: int = 24
    screen_depth: int = 5
    screened: float = 0.004
    # The pruner: a quick pass over every candidate, then a joint one over those that are left.
    first_trees: int = 100
    first_depth: int = 6
    joint_trees: int = 170
    joint_depth: int = 8
    # Each pass has this many more for the mentions that an encoder has read.
    encoder_trees: int = 100
    encoder_depth: int = 6
    # How many of a mention's candidates reach the joint pass at most, and how many leave it.
    joint_candidates: int = 32
    top_k: int = 5
    # A candidate less likely than these is dropped after the first pass and after the joint one,
    # unless it is its mention's best.
    unlikely: float = 0.012
    hopeless: float = 0.002
    # A mention with an answer this likely skips the joint pass, and one that is `settled` skips the
    # networks. Training asks for more, to see more.
    sure: float = 0.98
    settled: float = 0.8
    settled_in_training: float = 0.95
    # Nor do the networks read a candidate less likely than this, unless it is the best.
    contending: float = 0.03

    # The hybrid matcher. With neither of its two models there are no networks. By default the
    # siamese LSTM is the encoders', on characters, and not this one on words.
    representation: bool = False
    interaction: bool = True
    # It compares a mention with a name; or, as in the paper, those around it with an abstract.
    context: Literal["name", "mentions"] = "name"
    # Whether the networks correct the pruner's logit from its features, or stand alone.
    informed: bool = True
    mention_words: int = 6
    entity_words: int = 6
    lstm_units: int = 32
    ngrams: tuple[int, ...] = (1, 2)
    filters: int = 32
    kernels: int = 6
    layers: int = 2
    hidden: int = 64

    # The global model reads a column easy to hard, top to bottom, or both down and up.
    order: Literal["ranked", "unranked", "both ways"] = "ranked"
    global_units: int = 32

    # Training. Each set is read once as it is, and `noisy_passes` times with noise.
    noisy_passes: int = 2
    # Rounds of tables and catalogues that are generated from each KB given for that.
    generated_rounds: int = 20
    loss: Literal["softmax", "paper"] = "softmax"
    # The cost of moving a logit, by its square. It keeps to corrections that hold on other KBs.
    restraint: float = 0.08
    matcher_epochs: int = 2
    global_epochs: int = 2
    matcher_batch: int = 256
    global_batch: int = 96
    learning_rate: float = 4e-3
    dropout: float = 0.0
    weight_decay: float = 0.5
    seed: int = 0

    @property
    def hybrid_size(self) -> int:
        """The number of hybrid features: V_abs and V_con."""
        concrete = len(self.ngrams) ** 2 * self.kernels
        return self.representation * self.lstm_units + self.interaction * concrete


PRESETS = {
    "default": Settings(),
    # Section 4.1. Its "dropout 0.9" is read as the probability of keeping a unit.
    "paper": Settings(
        encoders=False,
        screened=0.0,
        unlikely=0.0015,
        hopeless=0.0,
        sure=2.0,
        settled=2.0,
        settled_in_training=2.0,
        contending=0.0,
        representation=True,
        context="mentions",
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
        restraint=0.0,
        weight_decay=0.0,
        global_epochs=10,
        matcher_batch=64,
        global_batch=32,
        learning_rate=1e-4,
        dropout=0.1,
    ),
}
