"""Learned weights, and the file that holds them."""

import json
import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import xxhash

from tablelink.common.errors import InputError, ModelError
from tablelink.common.files import open_raw
from tablelink.common.outputs import check_result, check_result_folder, open_result
from tablelink.common.ragged import Ragged, numbers, offsets_of
from tablelink.model.answers import Decision, probabilities

FORMAT = 4
# Formats 1 to 3 had more features, and 1 had other words in the names of some.
_FORMAT_1_WORDS = {"fame": "popularity", "chance": "probability"}
_FILE = "weights.json"
_SIGNATURE = rb'\A\{\s*"format": \d+,\s*"method"'
_SHIPPED = Path(__file__).parent.parent / "shipped"


def _migrate(stage: dict[str, Any], method: str, version: int) -> None:
    """Brings a stored Scorer onto today's features.

    A feature that no longer exists is replaced by its linear regression on those that do.
    """
    if version == 1:
        stage["weights"] = {
            "_".join(_FORMAT_1_WORDS.get(word, word) for word in name.split("_")): weight
            for name, weight in stage["weights"].items()
        }
    network = stage.get("network") or {"weights": {}}
    regressions = json.loads((_SHIPPED / "retired_features.json").read_text())
    regressions = regressions["lists" if method == "liege" else "texts"]

    def substitute(weights: dict[str, Any]) -> Any:
        """Returns the constant that is left over."""
        for retired in sorted(weights.keys() & regressions.keys()):
            weight = np.asarray(weights.pop(retired))
            for name, slope in regressions[retired].items():
                weights[name] = (weights.get(name, 0) + slope * weight).tolist()
        return np.asarray(weights.pop("intercept", 0))

    stage["threshold"] -= float(substitute(stage["weights"]))
    if network["weights"]:
        network["biases"] = (network["biases"] + substitute(network["weights"])).tolist()


def with_columns(table: pa.Table, **columns: np.ndarray) -> pa.Table:
    """The table with these float columns, in place of any that have their names."""
    added = {name: np.asarray(values, np.float32) for name, values in columns.items()}
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | added)


def per_mention(candidates: pa.Table, values: np.ndarray) -> Ragged:
    return Ragged(offsets_of(np.bincount(numbers(candidates["mention"]))), values)


def share_of_mention(mention: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each candidate's share of the weights of its mention's candidates, or 0 if they have none."""
    return weights / np.bincount(mention, weights).clip(1e-12)[mention]


@dataclass(frozen=True)
class Network:
    """One hidden layer of rectified units: each feature's weights, their biases, and the output."""

    weights: Mapping[str, Sequence[float]]
    biases: Sequence[float]
    output: Sequence[float]

    def scores(self, candidates: pa.Table) -> np.ndarray:
        inputs = np.array([np.asarray(candidates[name]) for name in self.weights], float)
        hidden = inputs.T @ np.array(list(self.weights.values())) + self.biases
        return hidden.clip(0) @ np.asarray(self.output)


@dataclass(frozen=True)
class Scorer:
    """A candidate's score is the weighted sum of its features, which are columns of a table.

    A network's output for the same features may be added to it.
    """

    weights: Mapping[str, float]
    # A mention whose best score is no higher than this is NIL.
    threshold: float = 0.0
    # Turns differences between scores into log odds.
    scale: float = 1.0
    # Weighs `evidence` into the log odds that an answer is right.
    calibration: Sequence[float] = (0.0, 1.0, 0.0, 1.0, 3.0)
    network: Network | None = None

    def only(self, features: Collection[str]) -> "Scorer":
        """The part of the score that needs just these features."""
        weights = {name: weight for name, weight in self.weights.items() if name in features}
        has_inputs = self.network and all(name in features for name in self.network.weights)
        return Scorer(weights, network=self.network if has_inputs else None)

    @classmethod
    def read(cls, stored: dict[str, Any], features: Sequence[str]) -> Self:
        """Raises ValueError, TypeError or KeyError if it is damaged."""
        network = Network(**stored["network"]) if stored.get("network") else None
        scorer = replace(cls(**stored), network=network)
        if unknown := {*scorer.weights, *(network.weights if network else ())} - set(features):
            raise ValueError(f"no feature is called {min(unknown)}")
        values = [*scorer.weights.values(), scorer.threshold, scorer.scale, *scorer.calibration]
        if network:
            values += np.ravel([*network.weights.values(), network.biases, network.output]).tolist()
        if not all(map(math.isfinite, values)):
            raise ValueError("a weight is not finite")
        if len(scorer.calibration) != len(cls.calibration):
            raise ValueError("the calibration is incomplete")
        return scorer

    def scores(self, candidates: pa.Table) -> np.ndarray:
        total = self.network.scores(candidates) if self.network else np.zeros(len(candidates))
        for name, weight in self.weights.items():
            total += weight * np.asarray(candidates[name])
        return total

    def judge(self, candidates: pa.Table) -> pa.Table:
        """Sets `probability`. What a mention's candidates leave of 1 is the probability of NIL."""
        logits = self.scale * (self.scores(candidates) - self.threshold)
        return with_columns(candidates, probability=probabilities(per_mention(candidates, logits)))

    def evidence(self, scores: Ragged) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The candidates' probabilities, whether each mention is linked, and calibration's inputs.

        A link, a NIL against candidates and a NIL without any are each calibrated by themselves:
        the first two by a line through the answer's log odds, the last by a constant.
        """
        logits = self.scale * (scores.values - self.threshold)
        softmax = probabilities(Ragged(scores.offsets, logits))
        linked = scores.maxima(-np.inf) > self.threshold
        best = Ragged(scores.offsets, softmax).maxima(0)
        probability = np.where(linked, best, 1 - np.bincount(scores.rows, softmax, scores.size))
        odds = np.log(probability.clip(1e-4) / (1 - probability).clip(1e-4))
        is_empty = scores.lengths == 0
        nil = ~linked & ~is_empty
        return softmax, linked, np.stack([linked, linked * odds, nil, nil * odds, is_empty], axis=1)

    def decide(self, scores: Ragged) -> Decision:
        """The answer gets its calibrated probability. Its rivals are scaled to stay below that."""
        softmax, linked, evidence = self.evidence(scores)
        confidence = 1 / (1 + np.exp(-evidence @ np.asarray(self.calibration)))
        rows = scores.rows
        best = Ragged(scores.offsets, softmax).maxima(0)
        total = np.bincount(rows, softmax, scores.size)
        is_answer = linked[rows] & (Ragged(scores.offsets, scores.values).ranks(1) == 0)
        room = (1 - confidence) / np.where(linked, 1 - best, total).clip(1e-6)
        others = np.minimum(softmax * np.minimum(room, 1)[rows], 0.999 * confidence[rows])
        softmax = np.where(is_answer, confidence[rows], others)
        return Decision(softmax.astype(np.float32), np.where(linked, 0, confidence))


@dataclass(frozen=True)
class Weights:
    """A method works in stages, each of which scores candidates with more features."""

    method: str
    stages: Mapping[str, Scorer]
    # The optional steps that are switched on. They have no weights.
    rules: Sequence[str] = ()

    @property
    def fingerprint(self) -> str:
        return xxhash.xxh3_128_hexdigest(self._encoded())

    @staticmethod
    def check_folder(folder: str) -> None:
        """Raises unless the folder is free, or holds just an earlier model."""
        check_result_folder(folder, [_FILE])
        check_result(f"{folder}/{_FILE}", signature=_SIGNATURE)

    def save(self, folder: str) -> None:
        with open_result(f"{folder}/{_FILE}", signature=_SIGNATURE) as file:
            file.write(self._encoded())

    def _encoded(self) -> bytes:
        text = json.dumps({"format": FORMAT, **asdict(self)}, indent=1)
        # A list of numbers takes one line.
        return re.sub(r"(?<=[\[,])\n +(?=[-\d])", "", text).encode() + b"\n"

    @classmethod
    def load(cls, method: str, folder: str | None, features: Mapping[str, Sequence[str]]) -> Self:
        """The weights in `folder`, or else the shipped ones. `features` are those of each stage."""
        path = f"{folder or _SHIPPED / method}/{_FILE}"
        advice = f"give a folder that `tablelink train --method {method}` wrote"
        try:
            with open_raw(path) as file:
                content = file.read()
        except InputError as error:
            raise ModelError(f"there is no readable {path}; {advice}") from error
        try:
            stored = json.loads(content, parse_int=float)
            if stored["format"] not in range(1, FORMAT + 1):
                raise ModelError(f"{path} is in a later format than {FORMAT}; upgrade tablelink")
            if stored["method"] != method:
                raise ModelError(f"{path} is a model for {stored['method']}; {advice}")
            for stage in stored["stages"].values() if stored["format"] < FORMAT else ():
                _migrate(stage, method, stored["format"])
            stages = {n: Scorer.read(stored["stages"][n], known) for n, known in features.items()}
            return cls(method, stages, list(stored["rules"]))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{path} is damaged ({error}); {advice}") from error
