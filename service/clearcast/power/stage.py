"""The power stage: `prepare`, `fit` and `predict`.

A metered plant's forecast is mostly the pretrained network's, with the plant's own correction. The rest is
the sky stage's GHI through the plant's physical model, which is all that a plant without a meter has.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from clearcast.guidance.newest import first_rows
from clearcast.models.intervals import IntervalForecast
from clearcast.power.correction import MODES, first_guess
from clearcast.power.inputs import Inputs, prepare
from clearcast.power.model import UNTRAINED, PowerModel
from clearcast.power.network import pretrained
from clearcast.power.past import RECENT_DAYS
from clearcast.power.physical import days_seen, physical_kw
from clearcast.power.profile import as_forecast, interval_means, no_forecast, within_limits
from clearcast.power.training import TRAINING_DAYS, Hindcast, fit, fit_with_hindcast
from clearcast.tables import Floats, Ints, Mask, station_codes

__all__ = [
    "GUIDANCE_DAYS_NEEDED",
    "METER_DAYS_NEEDED",
    "TRAINING_DAYS",
    "UNTRAINED",
    "Hindcast",
    "Inputs",
    "PowerModel",
    "PowerPrediction",
    "fit",
    "fit_with_hindcast",
    "predict",
    "prepare",
]

# Both count back from the issue time less the meter's `delay_hours`.
METER_DAYS_NEEDED = GUIDANCE_DAYS_NEEDED = RECENT_DAYS + 1

# The network's weight in the average of quantiles, with guidance and without, for a well-known plant.
GUIDED_WEIGHT, UNGUIDED_WEIGHT = 0.85, 0.5
HALF_WEIGHT_DAYS = 0.5  # After this much of the meter, it has half of that.
REFERENCES = {"persistence": "persistence_kw", "guidance": "raw_guidance_kw"}


@dataclass(frozen=True)
class PowerPrediction:
    published: IntervalForecast  # In kW.
    # For the same intervals: `persistence` and `guidance`, in kW, and NaN where they have no forecast.
    references: pd.DataFrame


def predict(
    models: Mapping[str, PowerModel], inputs: Inputs, ghi: IntervalForecast, ruled_out: Mask | None = None
) -> PowerPrediction:
    """The power of every interval of the requested days.

    Parameters
    ----------
    models : by station id. A station without one is `UNTRAINED`.
    ghi : the sky stage's forecast for the same requests.
    ruled_out : for each request, whether the sky stage has found its guidance false. The network has read
        that guidance, and so has no say.
    """
    target, days = inputs.target, inputs.target.days
    if days.empty:
        return PowerPrediction(no_forecast(), pd.DataFrame(columns=list(REFERENCES), dtype=float))
    quantiles_kw = physical_kw(inputs, ghi)
    seen = days_seen(inputs) * days["metered"].to_numpy()
    weight = np.where(days["index"].notna(), GUIDED_WEIGHT, UNGUIDED_WEIGHT)
    # The physical model knows nothing of snow.
    weight = np.where(days["snow_expected"], 1, weight) * seen / (seen + HALF_WEIGHT_DAYS)
    if ruled_out is not None:
        weight[ruled_out[days["request"].to_numpy()] & days["index"].notna().to_numpy()] = 0
    rows = np.flatnonzero(weight[target.day] > 0)
    if len(rows):
        learnt_kw = _learnt_shares(models, inputs, rows) * inputs.reference_kw()[rows, None]
        quantiles_kw[rows] += weight[target.day[rows], None] * (learnt_kw - quantiles_kw[rows])

    published = as_forecast(target, within_limits(target, quantiles_kw))
    day = np.searchsorted(days["request"].to_numpy(), published.intervals["request"].to_numpy())
    references = {}
    for name, column in REFERENCES.items():
        absent = (target.total(~np.isnan(target[column])) == 0) & (target.total(target["clear_kw"]) > 0)
        references[name] = np.where(absent[day], np.nan, interval_means(target, target[column]))
    return PowerPrediction(published, pd.DataFrame(references, copy=False))


def _learnt_shares(models: Mapping[str, PowerModel], inputs: Inputs, rows: Ints) -> Floats:
    """The corrected network at those rows of the features, by (row, level)."""
    features = inputs.features.take(rows)
    guess = first_guess(pretrained(), features)
    ids, station = station_codes(inputs.target.days)
    station, guided = station[inputs.target.day[rows]], features["guided"].to_numpy() > 0
    modes, widening = np.empty((len(rows), len(MODES))), np.empty((len(rows), 2))
    for first, last in pairwise([*first_rows(station, guided), len(rows)]):
        model = models.get(ids[station[first]], UNTRAINED)
        correction = model.guided if guided[first] else model.unguided
        modes[first:last] = correction.modes(guess.terms[first:last])
        widening[first:last] = correction.widening
    return guess.corrected(modes, widening)
