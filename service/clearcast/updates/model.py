"""The pretrained model of updates, which tools/pretrain_updates.py fits."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from clearcast.models import pretrained
from clearcast.models.intervals import LEVELS, IntervalForecast
from clearcast.updates.inputs import Inputs

NETWORK = "updates"

# The median is the first of these, moved some way towards each of the others.
INDICES = (
    "last_index",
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
OUTPUT_COUNT = len(INDICES) + 1 + len(LEVELS)
TYPICAL_STEP = 0.01  # Of the index, between two levels. It only sets the scale of the network's outputs.

# Hours from the last sound reading to an interval's end, over which the update fades into its base.
FADE_HOURS = (5.0, 9.0)
# The distribution is widened by those hours, since a network is too sure of the days it was fitted on.
# With this, updates of training days that were left out hold as much within P10 to P90 as their bases do.
WIDENING = {0.25: 1.0, 1.0: 1.1}
ROWS_AT_ONCE = 2048  # Keeps the network's layers within the processor's cache.


@dataclass(frozen=True)
class Update:
    """In `forecast`, `request` is the row of `updates`.

    `updates` has gained `last_observed_at`, the end of the newest reading that was used (or NaT);
    `left_out_minutes`, how much of today was faulty or at a limit; and `fault`, the cause if the newest
    readings are among those.
    """

    updates: pd.DataFrame
    forecast: IntervalForecast


def predict(inputs: Inputs) -> Update:
    """The distribution of each coming interval, given today's readings.

    The network was trained on the pinball loss. It sets how far the median moves from the last reading
    towards the base, and how wide the distribution is; see `index_quantiles`. Over `FADE_HOURS` the result
    is blended into the base, and without a sound reading it is the base.
    """
    network = pretrained.load(NETWORK)
    quantiles = inputs.base.quantiles.to_numpy(float, copy=True)
    for first in range(0, len(inputs.features), ROWS_AT_ONCE):
        part = slice(first, first + ROWS_AT_ONCE)
        features, unit = inputs.features.iloc[part], inputs.unit.to_numpy()[part, None]
        base = quantiles[features.index]
        indices = features[list(INDICES)].to_numpy(float)
        updated = unit * index_quantiles(network.outputs(features), indices, base / unit).mean(axis=0)
        median, lead_hours = updated[:, [MEDIAN]], features[["lead_hours"]].to_numpy()
        updated = median + (updated - median) * np.interp(lead_hours, list(WIDENING), list(WIDENING.values()))
        updated = updated.clip(0, inputs.highest.to_numpy()[part, None])
        weight = np.interp(lead_hours, FADE_HOURS, (1, 0))
        quantiles[features.index] = weight * updated + (1 - weight) * base
    quantiles = np.fmin(quantiles, inputs.limit.to_numpy()[:, None])
    return Update(
        inputs.updates, IntervalForecast(inputs.base.intervals, pd.DataFrame(quantiles, columns=LEVELS))
    )


def index_quantiles(outputs: Any, indices: Any, base: Any, xp: ModuleType = np) -> Any:
    """Quantiles of the index by (member of the ensemble, row, level), which rise whatever the network gives.

        q(τ) = k + c + Σ gᵢ (aᵢ − k) + w (b(τ) − b(½)) + s(τ) − s(½)

    k is the first of `INDICES` and aᵢ are the others; b is the `base`. The network's `outputs`
    are the gains gᵢ, the shift c, the base's weight w between 0 and 1, and the logarithms of the steps of s.
    In training, `xp` is torch.
    """
    anchors = len(INDICES) - 1
    gains, log_steps = outputs[..., :anchors], outputs[..., -len(LEVELS) :]
    shift, base_logit = outputs[..., anchors], outputs[..., anchors + 1]
    moved = (gains * (indices[..., 1:] - indices[..., :1])).sum(-1)
    median = indices[..., 0] + TYPICAL_STEP * shift + moved
    base_weight = (1 + xp.tanh(base_logit)) / 2
    rising = base_weight[..., None] * base + TYPICAL_STEP * xp.exp(log_steps).cumsum(-1)
    return median[..., None] + rising - rising[..., MEDIAN : MEDIAN + 1]
