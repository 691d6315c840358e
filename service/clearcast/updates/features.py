"""The named features of an update.

An index here is a value over what a clear day would give, for power and for GHI alike. `last` is each
update's newest sound quarter-hour, as a column of `Today`.
"""

import numpy as np
import pandas as pd

from clearcast.models.intervals import IntervalForecast
from clearcast.tables import Floats, Ints, ratio
from clearcast.times import HOUR_S, QUARTER_S, QUARTERS_PER_HOUR
from clearcast.times.columns import unix_seconds
from clearcast.updates.today import Today

HIGHEST_INDEX = 2.0  # Reached only at a low sun, where a small error of the clear day looks large.
CALM_STEP = 0.003  # Changes of the index below this are a meter's noise. It keeps their logarithm finite.
SMALL_CHANGE = 0.02  # Larger ones are compressed, so that a clear day's drift shows beside broken cloud.
MEMORY_HOURS = {"1h": 1.0, "day": 6.0}  # The time constants of the weighted means over today's readings.


def build_features(
    today: Today, last: Ints, coming: IntervalForecast, unit: Floats, highest: Floats
) -> pd.DataFrame:
    """A row for each coming interval, of updates that have a sound reading. See `Inputs` for the arrays."""
    update = coming.intervals["request"].to_numpy()
    features = {name: values[update] for name, values in _of_readings(today, last).items()}
    features |= _of_intervals(today, last, coming, unit)

    def change(newer: str, older: str, scale: Floats | float = SMALL_CHANGE) -> Floats:
        return np.asarray(np.arcsinh((features[newer] - features[older]) / scale))

    features |= {
        "last_change": change("last_index", "second_last_index"),
        "second_last_change": change("second_last_index", "third_last_index"),
        "base_change": change("base_index", "last_base_index"),
        "surprise": change("last_index", "last_base_index", features["last_base_spread"] + SMALL_CHANGE),
        "headroom": (highest / unit).clip(max=HIGHEST_INDEX),
    }
    features["last_change_size"] = np.abs(features["last_change"])
    return pd.DataFrame(features, dtype=np.float32)


def _of_readings(today: Today, last: Ints) -> dict[str, Floats]:
    """One value for each update. It means nothing for one without a sound reading."""
    update, quarter = np.arange(len(last)), np.arange(today.sound.shape[1])
    same_sample = today.sample_end == today.sample_end[update, last][:, None]
    sample_quarters = same_sample.sum(axis=1).clip(min=1)
    quarters_ago = last[:, None] - quarter
    samples_ago = quarters_ago // sample_quarters[:, None]
    quarter_index = np.nan_to_num(ratio(today.measured, today.clear)).clip(max=HIGHEST_INDEX)
    last_clear = today.clear[update, last]

    def index(values: Floats, weights: Floats) -> Floats:
        part, whole = (np.einsum("uq,uq->u", one, weights) for one in (values, today.clear))
        return ratio(part, whole).clip(max=HIGHEST_INDEX)

    newest = today.sound * (samples_ago == 0)
    features = {
        "sample_hours": sample_quarters / QUARTERS_PER_HOUR,
        "log_sound_hours": np.log(today.sound.sum(axis=1).clip(min=1) / QUARTERS_PER_HOUR),
        "last_index": index(today.measured, newest),
        "last_base_index": index(today.base_mean, newest),
        "last_base_spread": index(today.base_spread, newest),
        "last_clear_share": ratio(last_clear, today.clear.max(axis=1)),
        "last_day_share": _day_share(today)[update, last],
        "highest_index": (quarter_index * (today.clear > last_clear[:, None] / 2)).max(axis=1),
    }
    later = features["last_index"]
    for ago, name in enumerate(("second_last_index", "third_last_index"), start=1):
        earlier = index(today.measured, today.sound * (samples_ago == ago))
        features[name] = later = np.where(np.isnan(earlier), later, earlier)

    bends = _bends(quarter_index, today, sample_quarters) * today.clear
    for name, hours in MEMORY_HOURS.items():
        weights = today.sound * np.exp(-quarter / (hours * QUARTERS_PER_HOUR))[quarters_ago.clip(min=0)]
        features[f"index_{name}"] = index(today.measured, weights)
        features[f"base_index_{name}"] = index(today.base_mean, weights)
        features[f"log_roughness_{name}"] = np.log(index(bends, weights) + CALM_STEP)
    return features


def _bends(index: Floats, today: Today, sample_quarters: Ints) -> Floats:
    """By (update, quarter-hour): the size of the index's second difference from sample to sample, or 0.

    Broken cloud shows in it, while a steady drift adds nothing.
    """
    update, quarter = np.arange(len(index))[:, None], np.arange(index.shape[1])
    before, long_before = ((quarter - ago * sample_quarters[:, None]).clip(min=0) for ago in (1, 2))
    in_a_row = today.sound & today.sound[update, before] & today.sound[update, long_before]
    return np.asarray(in_a_row * np.abs(index - 2 * index[update, before] + index[update, long_before]))


def _day_share(today: Today) -> Floats:
    """By (update, quarter-hour): how much of a clear day's energy has passed at its end."""
    return ratio(today.clear.cumsum(axis=1), today.clear.sum(axis=1, keepdims=True))


def _of_intervals(today: Today, last: Ints, coming: IntervalForecast, unit: Floats) -> dict[str, Floats]:
    """One value for each interval. Its lead runs from the end of the last reading to its own end."""
    update, end = coming.intervals["request"].to_numpy(), unix_seconds(coming.intervals["end"])
    lead_hours = (end - today.end[update, last[update]]) / HOUR_S
    p10, p50, p90 = (coming.at([0.1, 0.5, 0.9]).to_numpy().T / unit).clip(max=HIGHEST_INDEX)
    return {
        "lead_hours": lead_hours,
        "log_lead_hours": np.log(lead_hours),
        "interval_hours": coming.hours(),
        "measured_share": (1 - lead_hours / coming.hours()).clip(min=0),
        "clear_share": unit / today.clear.max(axis=1)[update],
        "day_share": _day_share(today)[update, (end - today.end[update, 0]) // QUARTER_S],
        "base_index": coming.mean().to_numpy() / unit,
        "base_p10_index": p10,
        "base_p50_index": p50,
        "base_p90_index": p90,
    }
