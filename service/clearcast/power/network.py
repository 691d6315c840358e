"""The pretrained quantile network: from a quarter-hour's features to its power, as a share of the reference.

It is a small perceptron. `tools/pretrain_power.py` fits it over real and simulated plants.
"""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Self

import numpy as np
import pandas as pd
import xxhash

from clearcast.tables import Floats

SCALING = ("mean", "deviation", "lowest", "highest")
ROWS_AT_ONCE = 2048  # Keeps each layer within the processor's cache.


@dataclass(frozen=True)
class Network:
    digest: str  # Of its file, so that a plant's correction is never applied to another network.
    features: tuple[str, ...]
    mean: Floats
    deviation: Floats
    lowest: Floats  # The network has seen little beyond these, and must not extrapolate.
    highest: Floats
    weights: tuple[Floats, ...]  # For each layer, by (input, output).
    biases: tuple[Floats, ...]

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        features, layers = stored["features"], stored["layers"]
        scaling = {name: np.array([feature[name] for feature in features.values()]) for name in SCALING}
        return cls(
            digest=xxhash.xxh64_hexdigest(text.encode()),
            features=tuple(features),
            weights=tuple(np.array(layer["weights"]) for layer in layers),
            biases=tuple(np.array(layer["biases"]) for layer in layers),
            **scaling,
        )

    def standardised(self, features: pd.DataFrame) -> Floats:
        """By (row, feature). What is unknown counts as usual."""
        scores = features[list(self.features)].to_numpy(float).clip(self.lowest, self.highest)
        scores -= self.mean
        scores /= self.deviation
        scores[np.isnan(scores)] = 0
        return scores

    def shares(self, standardised: Floats) -> Floats:
        """By (row, level), rising."""
        shares = np.empty((len(standardised), len(self.biases[-1])))
        for first in range(0, len(shares), ROWS_AT_ONCE):
            layer = standardised[first : first + ROWS_AT_ONCE]
            for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
                layer = _silu(layer @ weights + biases)
            shares[first : first + ROWS_AT_ONCE] = layer @ self.weights[-1] + self.biases[-1]
        shares.sort(axis=1)
        return shares


def _silu(values: Floats) -> Floats:
    """x / (1 + exp(−x)), in a form that cannot overflow. It has no corner, so the quarter-hours have none."""
    half = values / 2
    return np.asarray(half * (1 + np.tanh(half)))


@cache
def pretrained() -> Network:
    return Network.from_json(files(__package__).joinpath("pretrained.json").read_text())
