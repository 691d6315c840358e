"""Days on which a plant runs with some of its inverters out; see `even`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from clearcast.plant import even
from clearcast.plant.faults import Expected
from clearcast.plant.history import working_shares
from clearcast.plant.model import PlantModel
from clearcast.plant.samples import NEVER_S, MeterSamples, shown_at, sum_so_far
from clearcast.plant.weather import day_index
from clearcast.series.lookup import find_rows, row_keys
from clearcast.series.records import Records
from clearcast.tables import Floats, Ints, Mask, per_row, ratio
from clearcast.times import DAY_S, HOUR_S, QUARTER_S
from clearcast.times.columns import as_moments

REPEAT_DAYS = 14  # Long enough for a few clear days.
REPAIRED = 1.3  # Of the smaller plant's clear day. The edges of clouds add less to a whole morning.
TELLING_KWH_PER_KWP = 1  # Before a clear day has given this much, the model's own error is too large.
AFTERNOON_RAD = 0.5  # Two hours after noon, by when a curve has shown both of its sides.


def partly_out(
    plants: Mapping[str, PlantModel], records: Records, samples: MeterSamples, expected: Expected
) -> Ints:
    """The clear day's curve far lower, where the sky is not to blame. The result is as in `faults`."""
    counted = (expected.cos_zenith > even.EVEN_COS_ZENITH) & ~samples.daily & ~np.isnan(samples.power_kw)
    counted &= expected.clear_kw > even.EVEN_POWER * expected.capacity_kw
    hours = (samples.end_s - samples.start_s) / HOUR_S * counted
    height = even.even_share(ratio(samples.power_kw, expected.clear_kw), hours, samples.day)
    suspect = even.is_dull(height) & (expected.hour_angle_rad > AFTERNOON_RAD) & expected.seen_clear
    if not suspect.any():
        return np.full(len(suspect), NEVER_S)

    first = samples.first_of_day()
    last = np.flatnonzero(np.diff(samples.day, append=-1))
    given_kwh, clear_kwh = (
        sum_so_far(np.nan_to_num(power_kw) * hours, first)[last]
        for power_kw in (samples.power_kw, expected.clear_kw)
    )
    (key_s,) = row_keys("date", samples.days)
    days = even.Heights(key_s // DAY_S, height[last], ratio(given_kwh, clear_kwh))

    at = np.flatnonzero(suspect)
    blames = np.zeros(len(suspect))
    sensed = _sensed_so_far(records, samples, expected, hours)
    blames[at] = _blame(plants, records, samples.days, samples.day[at], height[at], sensed[at])
    earlier = even.repeated_blame(days, blames[last], samples.day[at], height[at], -REPEAT_DAYS)
    suspect[at] = (blames[at] > 0) & (blames[at] + earlier > 1 - even.ROUNDING)
    return np.where(expected.ghi_clear_w_m2 > 0, shown_at(suspect, first, samples.end_s), NEVER_S)


def working_since_training(
    plants: Mapping[str, PlantModel], samples: MeterSamples, whole_clear_kw: Floats
) -> tuple[Floats, Ints]:
    """The share of the plant that is at work in each sample, allowing for a repair that is not yet learnt.

    A day far above what the learnt share can give ends it. That day itself is of neither size, and the second
    result says from when this shows, as in `faults`.
    """
    working = working_shares(plants, samples.days)
    last_change = per_row(
        samples.days,
        plants,
        lambda plant: np.datetime64(plant.sizes[-1].since if plant.sizes else "NaT", "D"),
    )
    smaller = (working < 1) & (samples.days["date"].to_numpy() >= last_change)
    if not smaller.any():
        return working[samples.day], np.full(len(samples.day), NEVER_S)
    hours = (samples.end_s - samples.start_s) / HOUR_S * ~np.isnan(samples.power_kw)
    first, last = samples.first_of_day(), np.flatnonzero(np.diff(samples.day, append=-1))
    given_kwh, clear_kwh = (
        sum_so_far(np.nan_to_num(power_kw) * hours, first) for power_kw in (samples.power_kw, whole_clear_kw)
    )
    kwp = per_row(samples.days, plants, lambda plant: plant.kwp)[samples.day]
    too_much = smaller[samples.day] & (clear_kwh > TELLING_KWH_PER_KWP * kwp)
    too_much &= given_kwh > REPAIRED * working[samples.day] * clear_kwh

    (key_s,) = row_keys("date", samples.days)
    shown = np.where(too_much[last], np.arange(len(last)), -1)
    before = np.append(-1, np.maximum.accumulate(shown)[:-1])
    repaired = smaller & (before >= 0) & (np.abs(key_s - key_s[before]) <= REPEAT_DAYS * DAY_S)
    shown_s = shown_at(too_much & ~repaired[samples.day], first, samples.end_s)
    return np.where(repaired, 1, working)[samples.day], np.where(whole_clear_kw > 0, shown_s, NEVER_S)


def _blame(
    plants: Mapping[str, PlantModel],
    records: Records,
    days: pd.DataFrame,
    day: Ints,
    height: Floats,
    sensed: Floats,
) -> Floats:
    """Of some samples, each on its `day` of `days`."""
    distinct, position = np.unique(day, return_inverse=True)
    days = days.iloc[distinct]
    guided = day_index(replace(records, days=pd.DataFrame()), days)["guided"].to_numpy()[position]
    ragged = per_row(days, plants, lambda plant: plant.ragged_sky)[position]
    usual: Mask = np.zeros(len(day), bool)
    for name in days["station"].unique():
        own = (days["station"] == name).to_numpy()[position]
        usual[own] = even.same_height(height[own, None], np.array(plants[name].usual_overcast)).any(axis=1)
    return even.blame(height, sensed, guided, ragged, usual)


def _sensed_so_far(records: Records, samples: MeterSamples, expected: Expected, hours: Floats) -> Floats:
    """The sensor's index over the `hours` of each sample's day so far; NaN if it missed half of them."""
    readings = records.readings
    if readings.empty:
        return np.full(len(hours), np.nan)
    stations = samples.days["station"].array[samples.day]
    middle_s = (samples.start_s + samples.end_s) // 2
    wanted = pd.DataFrame({"station": stations, "start": as_moments(middle_s - middle_s % QUARTER_S)})
    row = find_rows(readings, wanted, "start")
    ghi = readings["sound_ghi_w_m2"].to_numpy(float)[row]
    has_sensor = per_row(samples.days, records.stations, lambda station: station.source is not None)
    read_h = hours * (
        (row >= 0) & ~readings["daily"].to_numpy()[row] & ~np.isnan(ghi) & has_sensor[samples.day]
    )
    first = samples.first_of_day()
    index = ratio(
        *(sum_so_far(np.nan_to_num(w_m2) * read_h, first) for w_m2 in (ghi, expected.ghi_clear_w_m2))
    )
    return np.where(sum_so_far(read_h - hours / 2, first) > even.ROUNDING, index, np.nan)
