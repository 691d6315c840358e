"""How far a meter's clock is off, from when its plant wakes and goes to sleep.

Diffuse light starts and stops an inverter whichever way the modules face and whatever the weather, so the
middle between the two is solar noon. Offsets are whole hours, as from summer time, a wrong zone or stamps at
the wrong end of the hour. What is left cannot be told from an azimuth, and is learnt as one.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from clearcast.config import Site
from clearcast.plant.history import clock_offsets_min
from clearcast.plant.model import ClockChange, PlantModel
from clearcast.plant.samples import NEVER_S, MeterSamples
from clearcast.solar.geometry import ephemeris
from clearcast.tables import Floats, Ints, per_row, station_codes
from clearcast.times import DAY_S, HOUR_S, MINUTE_S
from clearcast.times.columns import day_numbers, day_starts, unix_seconds

HOUR_MIN = HOUR_S // MINUTE_S
AWAKE_SHARE = 0.003  # Of the day's peak: above an idle meter's noise, and reached within minutes of sunrise.
EDGE_SHARE = 0.5  # A day whose first or last power is above this share of its peak was cut short.
# How long after sunrise a plant wakes, and before sunset it sleeps, on a day that tells the time.
LEAST_INSET_MIN, MOST_INSET_MIN = -40, 50
TWILIGHT_MIN = 25  # No weather gives power for longer while the sun is down.
SHIFT_MIN = 45  # Hills and a steep east or west roof move the middle by up to half an hour.
LARGEST_OFFSET_MIN = 120  # More is no clock, but a wrong zone or longitude.
VOTING_DAYS = 5  # The last days that told the time; three that agree set the clock.
CLOCK_DAYS = 14  # How old they may be.
SMOOTHING_DAYS = 9  # In learning, a change must last for more than half as many days that tell the time.


def daylight_edges(sites: Mapping[str, Site], samples: MeterSamples) -> pd.DataFrame:
    """For each of `samples.days`: `offset_min`, `inset_min` and `asleep_at_s`. NaN if it does not tell."""
    days, power_kw = samples.days, np.nan_to_num(samples.power_kw) * ~samples.daily
    peak_kw = samples._replace(power_kw=power_kw).peaks_kw()
    awake = np.flatnonzero(power_kw > AWAKE_SHARE * peak_kw.clip(min=0)[samples.day])
    first = awake[np.diff(samples.day[awake], prepend=-1) != 0]
    last = awake[np.diff(samples.day[awake], append=-1) != 0]
    day = samples.day[first]
    whole = (last - first >= 2) & (np.maximum(power_kw[first], power_kw[last]) < EDGE_SHARE * peak_kw[day])
    first, last, day = first[whole], last[whole], day[whole]

    def awake_s(edge: Ints, inner: Ints) -> Floats:
        # On a straight ramp, the two samples' ratio r gives the edge one's awake share as r + √(r² + r).
        ratio = power_kw[edge] / np.maximum(power_kw[inner], power_kw[edge])
        share = np.minimum(ratio + np.sqrt(ratio**2 + ratio), 1)
        return np.asarray(share * (samples.end_s[edge] - samples.start_s[edge]))

    woke_s = samples.end_s[first] - awake_s(first, first + 1)
    slept_s = samples.start_s[last] + awake_s(last, last - 1)
    noon_s, half_day_s = (values[day] for values in _solar_day(sites, days))
    offset_min, inset_min = np.full((2, len(days)), np.nan)
    inset_min[day] = (half_day_s - (slept_s - woke_s) / 2) / MINUTE_S
    offset_min[day] = ((woke_s + slept_s) / 2 - noon_s) / MINUTE_S
    offset_min[~((inset_min > LEAST_INSET_MIN) & (inset_min < MOST_INSET_MIN))] = np.nan
    asleep_at_s = np.full(len(days), NEVER_S)
    asleep_at_s[day] = samples.end_s[last]
    return pd.DataFrame({"offset_min": offset_min, "inset_min": inset_min, "asleep_at_s": asleep_at_s})


def _solar_day(sites: Mapping[str, Site], days: pd.DataFrame) -> tuple[Floats, Floats]:
    """Solar noon in Unix seconds, and half the day's length; NaN where the sun does not both rise and set."""
    midday_s = unix_seconds(day_starts(sites, days)) + DAY_S // 2
    sun = ephemeris(midday_s.view("datetime64[s]"))
    hour_angle_rad = sun.greenwich_hour_angle_rad + np.radians(per_row(days, sites, lambda s: s.longitude))
    turns = hour_angle_rad / (2 * np.pi)
    cos_sunset = -np.tan(np.radians(per_row(days, sites, lambda s: s.latitude))) * np.tan(sun.declination_rad)
    sunset_rad = np.arccos(np.where(np.abs(cos_sunset) < 1, cos_sunset, np.nan))
    return midday_s - (turns - np.rint(turns)) * DAY_S, sunset_rad / (2 * np.pi) * DAY_S


def _whole_hours(offset_min: Floats) -> Ints:
    """In minutes; 0 for what is too small or too large to be a clock's offset."""
    whole_min = (np.abs(offset_min) + HOUR_MIN - SHIFT_MIN) // HOUR_MIN * HOUR_MIN
    return np.where(whole_min <= LARGEST_OFFSET_MIN, np.sign(offset_min) * whole_min, 0).astype(int)


def learn_clock(days: pd.DataFrame, edges: pd.DataFrame) -> tuple[ClockChange, ...]:
    """The changes of one station's clock, with hindsight."""
    telling = np.flatnonzero(edges["offset_min"].notna())
    if len(telling) <= VOTING_DAYS // 2:
        return ()
    smooth_min = median_filter(edges["offset_min"].to_numpy()[telling], SMOOTHING_DAYS, mode="mirror")
    changes, in_force, position = [], 0, 0
    while len(moved := np.flatnonzero(steps := _whole_hours(smooth_min[position:] - in_force))):
        step, position = int(steps[moved[0]]), position + int(moved[0]) + 1
        if abs(in_force + step) <= LARGEST_OFFSET_MIN:
            in_force += step
            since = days["date"].iloc[telling[position - 1] if position > 1 else 0].date()
            changes.append(ClockChange(since=since, offset_min=in_force))
    return tuple(changes)


def follow_clock(plants: Mapping[str, PlantModel], days: pd.DataFrame, edges: pd.DataFrame) -> pd.DataFrame:
    """Each day's `clock_offset_min`, and `shifted`: whether the day itself proves another one.

    The offset is the learnt one, unless the days just before agree on another.
    """
    offset_min = clock_offsets_min(plants, days)
    seen_min = edges["offset_min"].to_numpy()
    telling = np.flatnonzero(~np.isnan(seen_min))
    if len(telling):
        _, station = station_codes(days)
        number = day_numbers(days["date"])
        # By (day, voter).
        position = np.searchsorted(telling, np.arange(len(days)))[:, None] - 1 - np.arange(VOTING_DAYS)
        voter = telling[position.clip(min=0)]
        valid = (position >= 0) & (station[voter] == station[:, None])
        valid &= number[:, None] - number[voter] <= CLOCK_DAYS
        votes_min = np.where(valid, (seen_min - offset_min)[voter], 0)
        offset_min = offset_min + _whole_hours(np.median(votes_min, axis=1))
    shifted = np.abs(seen_min - offset_min) > np.maximum(SHIFT_MIN, edges["inset_min"] + TWILIGHT_MIN)
    return pd.DataFrame({"clock_offset_min": offset_min, "shifted": shifted})
