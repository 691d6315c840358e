"""A meter's hours in daylight, and which of them show its plant under a clear sky."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.plant import plateaus
from clearcast.plant.history import clock_offsets_min
from clearcast.plant.model import PlantModel
from clearcast.plant.physics import Light, light_on, power_in
from clearcast.plant.samples import MeterSamples
from clearcast.solar.clear_sky import clear_sky_at
from clearcast.tables import Floats, Ints, Mask, ratio, station_column, sum_by
from clearcast.times import HOUR_S, MINUTE_S
from clearcast.times.columns import as_moments, day_numbers

LOW_SUN_COS_ZENITH = 0.05  # 3°. A lower sun's hour is mostly twilight.
HIGH_SUN_COS_ZENITH = 0.17  # 10°. A lower sun's hour is mostly shade and haze.
LEAST_HOURS = 3  # With the sun that high, for a day to be judged.
LEAST_KW_PER_KWP = 1e-4  # Keeps shares of the clear sky finite.

BLOCK_DAYS, BRIGHTEST_PER_BLOCK = 15, 2
BRIGHT_DAY_QUANTILE = 0.75
DULL_BLOCK = 0.6  # Of the usual brightest day. A fortnight whose best is less had no clear one, or snow.

PLACE_AZIMUTH_DEG, PLACE_ZENITH_DEG, PLACE_HOURS = 15, 10, 10
BEST_RANKS = (0.85, 0.97)  # The very brightest hours had the sun beside a cloud.

STEADY = 0.04  # From one clear hour to the next, power over the model's changes by less.
CLEAR_SHARES = (0.85, 1.4)  # Of the model. Steady hours below are haze, high cloud or a fault.
CLEAR_DAY_SHARE = 0.4  # Of a day's hours.


class Hours(NamedTuple):
    """Hourly means, whatever the meter's own step: they average out the edges of clouds."""

    day: Ints  # Days since the meter's first.
    power_kw: Floats
    held: Mask  # At a limit or stuck, so that it does not follow the weather.
    high: Mask  # Whether the sun is high enough to fit the arrays.
    light: Light  # Of the clear sky.

    def by_day(self, values: Floats | Mask) -> Floats:
        return sum_by(self.day, values, self.day[-1] + 1)


def daylight_hours(
    station: Station, samples: MeterSamples, plant: PlantModel, limit_kw: float | None
) -> Hours:
    offset_s = clock_offsets_min({station.id: plant}, samples.days)[samples.day] * MINUTE_S
    held = plateaus.in_long_run(samples) & (samples.power_kw > plateaus.COARSE * plant.resolution_kw)
    held |= samples.power_kw > (1 - plateaus.AT_LIMIT) * (limit_kw or np.inf)
    seconds = np.where(np.isnan(samples.power_kw), 0, samples.end_s - samples.start_s)
    first = np.flatnonzero(np.diff((samples.end_s - 1) // HOUR_S, prepend=-1))
    measured_s = np.add.reduceat(seconds, first)

    def mean(values: Floats | Ints | Mask) -> Floats:
        return ratio(np.add.reduceat(values * seconds, first), measured_s)

    whole = np.flatnonzero(measured_s >= HOUR_S / 2)
    middle = as_moments(mean((samples.start_s + samples.end_s) / 2 - offset_s)[whole].round())
    table = pd.DataFrame({"station": station_column([station.id], len(whole))})
    sky = clear_sky_at({station.id: station}, table, middle).assign(start=middle)
    lit = sky["cos_zenith"].to_numpy() > LOW_SUN_COS_ZENITH
    sky, kept = sky[lit], whole[lit]
    numbers = day_numbers(samples.days["date"])
    return Hours(
        day=(numbers - numbers[0])[samples.day[first[kept]]],
        power_kw=mean(np.nan_to_num(samples.power_kw))[kept],
        held=mean(held)[kept] > 0,
        high=sky["cos_zenith"].to_numpy() > HIGH_SUN_COS_ZENITH,
        light=light_on([plant], np.zeros(len(sky), int), sky, sky["ghi_clear_w_m2"].to_numpy()),
    )


def unclipped_kw(plant: PlantModel, light: Light) -> Floats:
    power_kw = power_in(light, [plant], np.zeros(len(light.ghi), int), clipped=False)
    return np.asarray(power_kw.clip(min=LEAST_KW_PER_KWP * plant.kwp))


def brightest_days(hours: Hours, clear_kw: Floats) -> Mask:
    """The usable hours of the days that are brightest and smoothest in their fortnight.

    `clear_kw` may be a rough guess, since only days of one season are compared.
    """
    energy = hours.by_day(hours.power_kw * hours.high)
    bends = hours.by_day(np.abs(np.diff(hours.power_kw, 2, prepend=0, append=0)) * hours.high)
    smoothness = 1 - ratio(bends, energy).clip(max=1) / 2
    score = np.nan_to_num(ratio(energy, hours.by_day(clear_kw * hours.high)) * smoothness)
    usable = hours.high & ~hours.held & (hours.power_kw > 0)
    score *= hours.by_day(usable) >= LEAST_HOURS

    by_block = np.pad(score, (-len(score) % BLOCK_DAYS, 0)).reshape(-1, BLOCK_DAYS)
    least = np.sort(by_block)[:, -BRIGHTEST_PER_BLOCK].repeat(BLOCK_DAYS)[-len(score) :]
    chosen = (score >= least) & (score > 0)
    if chosen.any():
        chosen &= score > DULL_BLOCK * np.quantile(score[chosen], BRIGHT_DAY_QUANTILE)
    return np.asarray(chosen[hours.day] & usable)


def best_by_position(hours: Hours) -> Mask:
    """The brightest usable hours among those with the sun in about the same place."""
    usable = np.flatnonzero(hours.high & ~hours.held & (hours.power_kw > 0))
    light = hours.light.take(usable)
    places = [light.solar_azimuth // PLACE_AZIMUTH_DEG, light.solar_zenith // PLACE_ZENITH_DEG]
    brightness = pd.Series(hours.power_kw[usable] / light.ghi).groupby(places)
    chosen = brightness.rank(pct=True).between(*BEST_RANKS) & (brightness.transform("size") >= PLACE_HOURS)
    best = np.zeros(len(hours.day), bool)
    best[usable[chosen]] = True
    return best


def clear_hours(hours: Hours, clear_kw: Floats) -> Mask:
    """Bright hours whose share of the clear sky is that of the hours on both sides."""
    share = hours.power_kw / clear_kw
    steady = (np.abs(np.diff(share)) < STEADY) | hours.held[1:] | hours.held[:-1]
    steady &= np.diff(hours.day) == 0
    steady = np.append(steady, False) & np.append(False, steady)
    lowest, highest = CLEAR_SHARES
    return np.asarray(steady & hours.high & ~hours.held & (share > lowest) & (share < highest))


def clear_days(hours: Hours, clear: Mask) -> Mask:
    """For each day, whether many of its hours are `clear`."""
    return np.asarray(
        hours.by_day(clear) >= np.maximum(2, CLEAR_DAY_SHARE * hours.by_day(hours.high & ~hours.held))
    )
