"""The pretrained model of updates, which tools/fit_updates.py fits."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from types import ModuleType
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from clearcast.models.intervals import LEVELS, IntervalForecast
from clearcast.tables import Floats
from clearcast.updates.features import Inputs

PRETRAINED = files("clearcast.updates") / "pretrained.json"

# The median is the last index, moved some way towards each of these.
ANCHORS = (
    "second_last_index",
    "third_last_index",
    "index_1h",
    "index_day",
    "last_base_index",
    "base_index_day",
    "base_index",
    "base_p50_index",
)
MEDIAN = int(np.argmin(np.abs(LEVELS - 0.5)))
OUTPUT_COUNT = len(ANCHORS) + 2 + len(LEVELS)
TYPICAL_STEP = 0.01  # Of the index, between two levels. It only sets the scale of the network's outputs.

# Hours from the last sound reading to an interval's end, over which the update fades into its base.
FADE_HOURS = (5.0, 9.0)
ROWS_AT_ONCE = 20_000  # Keeps the network's layers within the processor's cache.


class Layer(BaseModel):
    weights: list[list[float]]  # By (input, output).
    bias: list[float]


class UpdateModel(BaseModel):
    """A small network with rectified hidden layers, on standardised features."""

    version: Literal[1]
    data_digest: str
    features: list[str]
    feature_means: list[float]
    feature_scales: list[float]
    layers: list[Layer]

    def outputs(self, features: pd.DataFrame) -> Floats:
        values = (features[self.features].to_numpy(float) - self.feature_means) / self.feature_scales
        for layer in self.layers[:-1]:
            values = np.maximum(values @ np.array(layer.weights) + layer.bias, 0)
        return np.asarray(values @ np.array(self.layers[-1].weights) + self.layers[-1].bias)


@cache
def pretrained() -> UpdateModel:
    return UpdateModel.model_validate_json(PRETRAINED.read_text())


@dataclass(frozen=True)
class Update:
    """In `forecast`, `request` is the row of `updates`.

    `updates` has gained `last_observed_at`, the end of the newest reading that was used (or NaT);
    `left_out_minutes`, how much of today was faulty or at a limit; and `fault`, the cause if the newest
    readings are among those.
    """

    updates: pd.DataFrame
    forecast: IntervalForecast


def predict(inputs: Inputs, model: UpdateModel | None = None) -> Update:
    """The distribution of each coming interval, given today's readings.

    The network was trained on the pinball loss. It sets how far the median moves from the last reading
    towards the base, and how wide the distribution is; see `index_quantiles`. Over `FADE_HOURS` the result
    is blended into the base, and without a sound reading it is the base.
    """
    model = model or pretrained()
    quantiles = inputs.base.quantiles.to_numpy(float, copy=True)
    for first in range(0, len(inputs.features), ROWS_AT_ONCE):
        part = slice(first, first + ROWS_AT_ONCE)
        features, unit = inputs.features.iloc[part], inputs.unit.to_numpy()[part, None]
        base = quantiles[features.index]
        indices = features[["last_index", *ANCHORS]].to_numpy(float)
        updated = unit * index_quantiles(model.outputs(features), indices, base / unit)
        updated = updated.clip(0, inputs.highest.to_numpy()[part, None])
        weight = np.interp(features["lead_hours"].to_numpy(), FADE_HOURS, (1, 0))[:, None]
        quantiles[features.index] = weight * updated + (1 - weight) * base
    quantiles = np.fmin(quantiles, inputs.limit.to_numpy()[:, None])
    return Update(
        inputs.updates, IntervalForecast(inputs.base.intervals, pd.DataFrame(quantiles, columns=LEVELS))
    )


def index_quantiles(outputs: Any, indices: Any, base: Any, xp: ModuleType = np) -> Any:
    """Quantiles of the index by (row, level), which rise whatever the network gives.

        q(τ) = k + c + Σ gᵢ (aᵢ − k) + w (b(τ) − b(½)) + s(τ) − s(½)

    k is the last index and aᵢ are the `ANCHORS`, together `indices`; b is the `base`. The network's `outputs`
    are the gains gᵢ, the shift c, the base's weight w between 0 and 1, and the logarithms of the steps of s.
    In training, `xp` is torch.
    """
    gains, log_steps = outputs[:, : len(ANCHORS)], outputs[:, -len(LEVELS) :]
    shift, base_logit = outputs[:, len(ANCHORS)], outputs[:, len(ANCHORS) + 1]
    median = indices[:, 0] + TYPICAL_STEP * shift + (gains * (indices[:, 1:] - indices[:, :1])).sum(1)
    base_weight = (1 + xp.tanh(base_logit)) / 2
    rising = base_weight[:, None] * base + TYPICAL_STEP * xp.exp(log_steps).cumsum(1)
    return median[:, None] + rising - rising[:, MEDIAN : MEDIAN + 1]
