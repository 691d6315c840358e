"""The pretrained networks: small ensembles that tools/pretrain fits, kept here as plain numbers."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable

import numpy as np
import pandas as pd

from clearcast.models.distribution import IndexDistribution
from clearcast.tables import Floats

FOLDER: Traversable = files(__name__)
NAMES = ("history", "guided", "intervals")
VERSION = 2  # Of the files' layout and of the features' meaning.
LARGEST_SCORE = 4  # In standard deviations. No feature can throw a network far outside what it has seen.


@dataclass(frozen=True)
class Network:
    """Multilayer perceptrons with rectified linear units, whose outputs are averaged."""

    scaling: pd.DataFrame  # By feature name, in the order of the inputs: `centre` and `scale`.
    layers: tuple[tuple[Floats, Floats], ...]  # Weights by (member, input, output), and biases.
    digest: str = ""  # Of the numbers, which tells stored models what they were fitted against.

    def standard_scores(self, features: pd.DataFrame) -> Floats:
        """By (row, input). A missing value is the centre."""
        scores = features[self.scaling.index].to_numpy(float) - self.scaling["centre"].to_numpy()
        scores /= self.scaling["scale"].to_numpy()
        scores[np.isnan(scores)] = 0
        return np.asarray(scores.clip(-LARGEST_SCORE, LARGEST_SCORE, out=scores))

    def outputs(self, features: pd.DataFrame) -> Floats:
        """By (member, row, output)."""
        signal = self.standard_scores(features)
        for depth, (weights, bias) in enumerate(self.layers):
            signal = (np.maximum(signal, 0, out=signal) if depth else signal) @ weights
            signal += bias
        return signal

    def distribution(self, features: pd.DataFrame) -> IndexDistribution:
        """For a network whose outputs are the logits of the index's bins."""
        logits = self.outputs(features)
        masses = np.exp(logits - logits.max(axis=2, keepdims=True))
        return IndexDistribution.from_masses((masses / masses.sum(axis=2, keepdims=True)).sum(axis=0))


@cache
def load(name: str) -> Network:
    stored = json.loads((FOLDER / f"{name}.json").read_text())
    if stored["version"] != VERSION:
        raise ValueError(f"the pretrained model {name} has version {stored['version']}; reinstall clearcast")
    layers = tuple((np.array(layer["weights"]), np.array(layer["bias"])) for layer in stored["layers"])
    scaling = pd.DataFrame.from_dict(stored["features"], orient="index")
    return Network(scaling, layers, stored["weights_sha256"])
