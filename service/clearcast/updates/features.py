"""The named features of an update, as of its issue time.

An index here is a value over what a clear day would give, for power and for GHI alike.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.models.intervals import IntervalForecast
from clearcast.plant.limits import limits_kw
from clearcast.quality.limits import FAULTS
from clearcast.scoring.ranges import consecutive
from clearcast.series.quantities import GHI
from clearcast.tables import Floats, Ints, ratio
from clearcast.times import HOUR_S, QUARTER_S, QUARTERS_PER_HOUR
from clearcast.times.columns import as_moments, unix_seconds
from clearcast.updates.today import LEAST_LIGHT, Today, today_as_of

HIGHEST_INDEX = 2.0  # Reached only at a low sun, where a small error of the clear day looks large.
CALM_STEP = 0.003  # Changes of the index below this are a meter's noise. It keeps their logarithm finite.
MEMORY_HOURS = {"1h": 1.0, "day": 6.0}  # The time constants of the weighted means over today's readings.

_SECONDS_PER_REQUEST = 2**36  # More than any moment, so that a request and a moment make one integer.


@dataclass(frozen=True)
class Inputs:
    updates: pd.DataFrame  # As given, with `last_observed_at`, `fault` and `left_out_minutes`.
    base: IntervalForecast  # The intervals of each update; `request` is now the row of `updates`.
    features: pd.DataFrame  # For the intervals that readings can inform, indexed by their row in `base`.
    unit: pd.Series  # What an index of 1 is in each of those intervals.
    highest: pd.Series  # The most that each can be: an inverter's limit shows in the base and the readings.
    limit: pd.Series  # For every interval of `base`: the planned limit, or NaN.


def prepare(
    base: IntervalForecast,
    readings: pd.DataFrame,
    updates: pd.DataFrame,
    stations: Mapping[str, Station],
    limits: pd.DataFrame | None = None,
    *,
    live: bool = False,
    horizon: timedelta | None = None,
) -> Inputs:
    """Set today's readings against today's forecast. Nothing that was unknown at an issue time is used.

    Parameters
    ----------
    base : forecasts of whole station days, of power in kW or of GHI in W/m².
    readings : for power the screened `meter` table, and for GHI the sensor's. Only those days' rows are read.
        It may be empty, and an update without readings is its base.
    updates : `station`, `issue_time`, and `request`: which of the forecasts in `base` to update.
    limits : planned limits of power. They cap the update.
    live : every reading is known once it has ended. Otherwise it is known `delay_hours` later.
    horizon : an update has the intervals that end after its issue time, and begin within this of it.
    """
    updates = updates.reset_index(drop=True)
    limits = pd.DataFrame() if limits is None or GHI in readings else limits
    today = today_as_of(base, readings, updates, stations, live)
    last = _last_true(today.sound)
    described = pd.concat([updates, _describe_readings(today, last)], axis="columns")

    update, base_row = _coming_rows(base, updates, horizon)
    coming = base.take(base_row)
    coming = IntervalForecast(coming.intervals.assign(request=update), coming.quantiles)
    top = coming.quantiles.to_numpy()[:, -1]
    rows = np.flatnonzero((last[update] >= 0) & (top > 0))
    informed, update = coming.take(rows), update[rows]

    peak = today.clear.max(axis=1)
    unit = np.maximum(informed.intervals["clear"].to_numpy(), informed.mean().to_numpy())
    unit = np.maximum(unit, LEAST_LIGHT * peak[update])
    features = {name: values[update] for name, values in _reading_features(today, last).items()}
    features |= _interval_features(informed, unit, today, last)

    top_of_day = base.quantiles.iloc[:, -1].groupby(base.intervals["request"]).transform("max").to_numpy()
    highest = np.maximum(top_of_day[base_row[rows]], today.measured.max(axis=1)[update])
    return Inputs(
        described,
        coming,
        pd.DataFrame(features, rows, dtype=np.float32),
        pd.Series(unit, rows),
        pd.Series(np.maximum(highest, informed.intervals["clear"].to_numpy()), rows),
        pd.Series(limits_kw(limits, coming.intervals, np.maximum(top, coming.intervals["clear"].to_numpy()))),
    )


def _last_true(mask: np.typing.NDArray[np.bool_]) -> Ints:
    """The last column that is true in each row, or -1."""
    return np.asarray(np.where(mask, np.arange(mask.shape[1]), -1).max(axis=1))


def _coming_rows(
    base: IntervalForecast, updates: pd.DataFrame, horizon: timedelta | None
) -> tuple[Ints, Ints]:
    """For each interval of each update: the row of `updates`, and the row of `base`."""
    request_s = base.intervals["request"].to_numpy(np.int64) * _SECONDS_PER_REQUEST
    start, end = (request_s + unix_seconds(base.intervals[name]) for name in ("start", "end"))
    wanted_s = updates["request"].to_numpy(np.int64) * _SECONDS_PER_REQUEST
    issued = wanted_s + unix_seconds(updates["issue_time"])
    until = wanted_s + _SECONDS_PER_REQUEST if horizon is None else issued + int(horizon.total_seconds())
    first = np.searchsorted(end, issued, side="right")
    return consecutive(first, np.searchsorted(start, until) - first)


def _describe_readings(today: Today, last: Ints) -> pd.DataFrame:
    update, last_left_out = np.arange(len(last)), _last_true(today.left_out)
    fault = np.where(last_left_out > last, today.fault[update, last_left_out], -1)
    columns = {
        "last_observed_at": as_moments(today.end[update, last]).where(last >= 0),
        "fault": pd.Categorical.from_codes(fault, dtype=FAULTS),
        "left_out_minutes": today.left_out.sum(axis=1) * (QUARTER_S // 60),
    }
    return pd.DataFrame(columns)


def _reading_features(today: Today, last: Ints) -> dict[str, Floats]:
    """One value for each update, which means nothing for one without a sound reading."""
    update, quarter = np.arange(len(last)), np.arange(today.sound.shape[1])
    same_sample = today.sample_end == today.sample_end[update, last][:, None]
    sample_quarters = same_sample.sum(axis=1).clip(min=1)
    quarters_ago = last[:, None] - quarter
    samples_ago = quarters_ago // sample_quarters[:, None]
    clear = today.clear * today.sound

    def index(values: Floats, weights: Floats) -> Floats:
        whole = np.einsum("uq,uq->u", clear, weights)
        return ratio(np.einsum("uq,uq->u", values, weights), whole).clip(max=HIGHEST_INDEX)

    features = {"sample_hours": sample_quarters / QUARTERS_PER_HOUR}
    newest = today.sound * (samples_ago == 0)
    features["last_index"] = later = index(today.measured, newest)
    for ago, name in enumerate(("second_last_index", "third_last_index"), start=1):
        earlier = index(today.measured, today.sound * (samples_ago == ago))
        features[name] = later = np.where(np.isnan(earlier), later, earlier)
    features["last_base_index"] = index(today.base_mean, newest)
    features["last_base_spread"] = index(today.base_spread, newest)
    features["last_clear_share"] = ratio(today.clear[update, last], today.clear.max(axis=1))
    features["last_day_share"] = ratio(today.clear.cumsum(axis=1)[update, last], today.clear.sum(axis=1))

    # Broken cloud shows in the index's second difference, to which a steady drift adds nothing.
    step = sample_quarters[:, None]
    before, long_before = (
        (update[:, None], quarter - step),
        (update[:, None], (quarter - 2 * step).clip(min=0)),
    )
    in_a_row = today.sound & today.sound[before] & today.sound[long_before] & (quarter >= 2 * step)
    quarter_index = np.nan_to_num(ratio(today.measured, today.clear)).clip(max=HIGHEST_INDEX)
    bend = np.abs(quarter_index - 2 * quarter_index[before] + quarter_index[long_before]) * today.clear
    features["log_last_change"] = np.log(
        np.abs(features["last_index"] - features["second_last_index"]) + CALM_STEP
    )
    for name, hours in MEMORY_HOURS.items():
        weights = today.sound * np.exp(-quarter / (hours * QUARTERS_PER_HOUR))[quarters_ago.clip(min=0)]
        features[f"index_{name}"] = index(today.measured, weights)
        features[f"base_index_{name}"] = index(today.base_mean, weights)
        features[f"log_roughness_{name}"] = np.log(index(bend * in_a_row, weights) + CALM_STEP)
    features["highest_index"] = (quarter_index * (clear > today.clear[update, last][:, None] / 2)).max(axis=1)
    features["log_sound_hours"] = np.log(today.sound.sum(axis=1).clip(min=1) / QUARTERS_PER_HOUR)
    return features


def _interval_features(
    informed: IntervalForecast, unit: Floats, today: Today, last: Ints
) -> dict[str, Floats]:
    """One value for each interval."""
    update = informed.intervals["request"].to_numpy()
    end = unix_seconds(informed.intervals["end"])
    lead_hours = (end - today.end[update, last[update]]) / HOUR_S
    last_quarter = (end - today.end[update, 0]) // QUARTER_S
    day_share = ratio(today.clear.cumsum(axis=1), today.clear.sum(axis=1, keepdims=True))
    p10, p50, p90 = informed.at([0.1, 0.5, 0.9]).to_numpy().T
    return {
        "lead_hours": lead_hours,
        "log_lead_hours": np.log(lead_hours),
        "interval_hours": informed.hours(),
        "measured_share": (1 - lead_hours / informed.hours()).clip(min=0),
        "clear_share": unit / today.clear.max(axis=1)[update],
        "day_share": day_share[update, last_quarter],
        "base_index": informed.mean().to_numpy() / unit,
        "base_p10_index": (p10 / unit).clip(max=HIGHEST_INDEX),
        "base_p50_index": (p50 / unit).clip(max=HIGHEST_INDEX),
        "base_p90_index": (p90 / unit).clip(max=HIGHEST_INDEX),
    }
