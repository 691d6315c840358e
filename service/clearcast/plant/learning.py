"""A plant's model from its meter.

Under a clear sky the weather is known, so the clear hours show the plant. They are found in two rounds: first
as the brightest days of each fortnight, which give the arrays; then as the hours that follow that model's
curve steadily, which refine the arrays and give the size. Shade is what the finest days still lack.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.plant import clock, orientation, plateaus
from clearcast.plant.limits import limits_kw
from clearcast.plant.model import INVERTER_EFFICIENCY, ArrayModel, PlantModel, equator_azimuth, stated_plant
from clearcast.plant.physics import Light, light_on, power_in
from clearcast.plant.samples import MeterSamples, meter_samples
from clearcast.plant.shade import learn_shade
from clearcast.plant.totals import learn_from_totals
from clearcast.plant.young import size_without_clear_days
from clearcast.series.quantities import POWER
from clearcast.series.records import Records
from clearcast.solar import maps
from clearcast.solar.clear_sky import clear_sky_at
from clearcast.tables import Floats, Ints, Mask, ratio, station_column, sum_by
from clearcast.times import HOUR_S, MINUTE_S
from clearcast.times.columns import as_moments, day_numbers

LEARNING_DAYS = 730  # Two of each season. Older days say more about a plant's past than its present.
USUAL_TILT_PER_LATITUDE, USUAL_STEEPEST_DEG = 0.7, 30
TOTALS_PER_DETAILED_DAY = 10  # A day of hours tells about as much as this many totals.

HIGH_SUN_COS_ZENITH = 0.17  # 10°. A lower sun's hours are mostly shade and haze.
LEAST_HOURS = 3  # With the sun that high, for a day to be judged.
SPIKE_FACTOR, SPIKE_QUANTILE = 2, 0.95  # Twice the peak of nearly all days is no power, but a counter's jump.
BLOCK_DAYS, BRIGHTEST_PER_BLOCK = 15, 2
FIT_HOURS = 400  # More change the angles by less than their error, and cost time.
STEADY = 0.03  # From one clear hour to the next, power over the model's changes by less.
BRIGHT = 0.85  # Of the model. Steady hours below it are haze, high cloud or a fault.
CLEAR_DAY_SHARE = 0.35  # Of a day's hours.
CLEAR_HOUR_INDEX = 1.0  # The median clear-sky index of steady, bright hours at pyranometers.
BRIGHT_DAY_QUANTILE = 0.75
DULL_BLOCK = (
    0.6  # Of the usual brightest day. A fortnight whose best is below that had no clear one, or snow.
)
LOW_SUN_COS_ZENITH = 0.05  # 3°.
TINY = 1e-4  # kW for each kWp; keeps shares of the clear sky finite.
NEAR_LIMIT = 0.97
LIMIT_DAYS = 3


class Hours(NamedTuple):
    """A meter's hourly means in daylight."""

    day: Ints  # Days since the first.
    power_kw: Floats
    held: Mask  # At a limit or stuck, so that it does not follow the weather.
    high: Mask  # Whether the sun is high enough to fit the arrays.
    light: Light  # Of the clear sky.


def learn_plant(records: Records, station_id: str) -> PlantModel | None:
    """The plant that explains the station's meter, or None if that has shown no power yet.

    The station's `plant` setting is only where the search begins.
    """
    station, meter = records.stations[station_id], _own_rows(records, station_id)
    if meter.empty or not (meter[POWER] > 0).any():
        return None
    guess = stated_plant(station) or _usual_plant(station)
    samples = meter_samples(meter)
    totals = int(np.sum(samples.daily & (samples.power_kw > 0)))
    detailed_days = len(np.unique(samples.day[~samples.daily & (samples.power_kw > 0)]))
    if totals > TOTALS_PER_DETAILED_DAY * detailed_days:
        return learn_from_totals(records, station, meter[meter["daily"]], guess)
    plant = _learn_from_hours(station, samples, guess.model_copy(update={"days_learnt": detailed_days}))
    return plant if plant.settled else size_without_clear_days(records, station, meter, plant)


def _own_rows(records: Records, station_id: str) -> pd.DataFrame:
    """The station's last rows, without a value where it was limited, excluded or not yet complete."""
    if records.meter.empty:
        return records.meter
    meter = records.meter[records.meter["station"] == station_id]
    if meter.empty:
        return meter
    dates = meter["date"].to_numpy()
    unusable = meter["unfinished"].to_numpy().copy()
    if len(records.limits):
        unusable |= ~np.isnan(limits_kw(records.limits, meter.assign(end=meter["sample_end"])))
    for span in records.stations[station_id].exclude:
        unusable |= (np.datetime64(span.first) <= dates) & (dates <= np.datetime64(span.last))
    meter = meter.assign(**{POWER: meter[POWER].mask(unusable)})
    return meter.iloc[np.searchsorted(dates, dates[-1] - np.timedelta64(LEARNING_DAYS, "D"), "right") :]


def _usual_plant(station: Station) -> PlantModel:
    tilt = min(USUAL_TILT_PER_LATITUDE * abs(station.latitude), USUAL_STEEPEST_DEG)
    array = ArrayModel(kwp=1, tilt=round(tilt), azimuth=equator_azimuth(station.latitude))
    return PlantModel(arrays=(array,), altitude_m=maps.altitude_m(station))


def _learn_from_hours(station: Station, samples: MeterSamples, guess: PlantModel) -> PlantModel:
    samples = _without_spikes(samples)
    changes = clock.learn_clock(samples.days, clock.daylight_edges({station.id: station}, samples))
    peak_kw = float(np.nanmax(samples.power_kw))
    limit_kw = _ac_limit_kw(samples, peak_kw)
    plant = guess.model_copy(
        update={
            "arrays": tuple(array.model_copy(update={"ac_limit_kw": None}) for array in guess.arrays),
            "ac_limit_kw": None,
            "clock": changes,
            "peak_kw": peak_kw,
            "resolution_kw": plateaus.resolution_kw(samples.power_kw),
        }
    )
    hours = _hours(station, samples, plant, limit_kw)
    if hours.high.sum() < LEAST_HOURS:
        return plant.resized(peak_kw / plant.capacity_kw)

    bright = _brightest_days(hours, _clear_kw(plant, hours.light))
    plant = _sized(plant, hours, bright, BRIGHT_DAY_QUANTILE)
    fitted = _fitted(orientation.best_arrays, plant, hours, bright)
    clear = _clear_hours(hours, _clear_kw(fitted, hours.light))
    if not _clear_days(hours, clear).any():  # Then the fit has followed the clouds.
        return _limited(plant, limit_kw, guess)
    plant = _fitted(orientation.refit, fitted, hours, clear)

    clear_kw = _clear_kw(plant, hours.light)
    clear = _clear_hours(hours, clear_kw)
    size = float(np.median(hours.power_kw[clear] / clear_kw[clear])) / CLEAR_HOUR_INDEX if clear.any() else 1
    plant, clear_days = plant.resized(size), _clear_days(hours, clear)
    fine = np.flatnonzero(clear_days[hours.day] & ~hours.held)
    light = hours.light.take(fine)
    shaded_kw = _clear_kw(plant, light._replace(dni=0 * light.dni))
    shade = learn_shade(light, hours.power_kw[fine], size * clear_kw[fine], shaded_kw)
    plant = plant.model_copy(update={"shade": shade, "clear_days": int(clear_days.sum())})
    return _limited(plant, limit_kw, guess)


def _without_spikes(samples: MeterSamples) -> MeterSamples:
    power_kw = np.where(samples.daily, np.nan, samples.power_kw.clip(min=0))
    first = np.flatnonzero(np.diff(samples.day, prepend=-1))
    peaks_kw = np.fmax.reduceat(power_kw, first)
    usual_peak_kw = np.quantile(peaks_kw[peaks_kw > 0], SPIKE_QUANTILE)
    return samples._replace(power_kw=np.where(power_kw > SPIKE_FACTOR * usual_peak_kw, np.nan, power_kw))


def _ac_limit_kw(samples: MeterSamples, peak_kw: float) -> float | None:
    """The level of the plateaus that the plant never rises above."""
    at_top = plateaus.in_long_run(samples, plateaus.LEVEL / 2) & (samples.power_kw > NEAR_LIMIT * peak_kw)
    if len(np.unique(samples.day[at_top])) < min(LIMIT_DAYS, len(samples.days)):
        return None
    return float(np.median(samples.power_kw[at_top]))


def _limited(plant: PlantModel, limit_kw: float | None, guess: PlantModel) -> PlantModel:
    """A stated limit holds until the meter shows another, or rises above it."""
    if limit_kw is None and guess.ac_limit_kw and NEAR_LIMIT * (plant.peak_kw or 0) <= guess.ac_limit_kw:
        limit_kw = guess.ac_limit_kw if guess.ac_limit_kw < plant.kwp else None
    return plant.model_copy(update={"ac_limit_kw": limit_kw})


def _hours(station: Station, samples: MeterSamples, plant: PlantModel, limit_kw: float | None) -> Hours:
    offset_s = clock.learnt_offsets_min({station.id: plant.clock}, samples.days)[samples.day] * MINUTE_S
    held = plateaus.in_long_run(samples, plateaus.SAME) & (
        samples.power_kw > plateaus.COARSE * plant.resolution_kw
    )
    held |= samples.power_kw > NEAR_LIMIT * (limit_kw or np.inf)
    seconds = np.where(np.isnan(samples.power_kw), 0, samples.end_s - samples.start_s)
    first = np.flatnonzero(np.diff((samples.end_s - 1) // HOUR_S, prepend=-1))

    def total(values: Floats | Ints | Mask) -> Floats:
        return np.asarray(np.add.reduceat(values * seconds, first))

    measured_s = np.add.reduceat(seconds, first)
    middle_s = ratio(total((samples.start_s + samples.end_s) / 2 - offset_s), measured_s)
    whole = np.flatnonzero(measured_s >= HOUR_S / 2)
    table = pd.DataFrame(
        {"station": station_column([station.id], len(whole)), "start": as_moments(middle_s[whole].round())}
    )
    sky = clear_sky_at({station.id: station}, table, table["start"]).assign(start=table["start"])
    lit = sky["cos_zenith"].to_numpy() > LOW_SUN_COS_ZENITH
    sky, kept = sky[lit], whole[lit]
    numbers = day_numbers(samples.days["date"])
    return Hours(
        day=(numbers - numbers[0])[samples.day[first[kept]]],
        power_kw=total(np.nan_to_num(samples.power_kw))[kept] / measured_s[kept],
        held=total(held)[kept] > 0,
        high=sky["cos_zenith"].to_numpy() > HIGH_SUN_COS_ZENITH,
        light=light_on([plant], np.zeros(len(sky), int), sky, sky["ghi_clear_w_m2"].to_numpy()),
    )


def _clear_kw(plant: PlantModel, light: Light) -> Floats:
    return power_in(light, [plant], np.zeros(len(light.ghi), int), clipped=False).clip(min=TINY * plant.kwp)


def _brightest_days(hours: Hours, clear_kw: Floats) -> Mask:
    """The usable hours of the days that are brightest and smoothest in their fortnight."""
    days = hours.day[-1] + 1
    power_kw = hours.power_kw * hours.high
    energy = sum_by(hours.day, power_kw, days)
    brightness = np.nan_to_num(ratio(energy, sum_by(hours.day, clear_kw * hours.high, days)))
    bends = np.abs(np.diff(hours.power_kw, 2, prepend=0, append=0)) * hours.high
    score = brightness * (1 - np.nan_to_num(ratio(sum_by(hours.day, bends, days), energy)).clip(max=1) / 2)
    usable = hours.high & ~hours.held & (hours.power_kw > 0)
    score *= sum_by(hours.day, usable, days) >= min(LEAST_HOURS, np.bincount(hours.day, usable).max())

    blocks = -(-days // BLOCK_DAYS)
    by_block = np.pad(score, (blocks * BLOCK_DAYS - days, 0)).reshape(blocks, BLOCK_DAYS)
    least = np.sort(by_block)[:, -BRIGHTEST_PER_BLOCK].repeat(BLOCK_DAYS)[-days:]
    chosen = (score >= least) & (score > 0)
    if not chosen.any():
        return hours.high
    chosen &= score > DULL_BLOCK * np.quantile(score[chosen], BRIGHT_DAY_QUANTILE)
    return np.asarray(chosen[hours.day] & usable)


def _sized(plant: PlantModel, hours: Hours, chosen: Mask, quantile: float) -> PlantModel:
    at = np.flatnonzero(chosen)
    size = np.quantile(hours.power_kw[at] / _clear_kw(plant, hours.light.take(at)), quantile)
    return plant.resized(float(size) or (plant.peak_kw or 1) / plant.capacity_kw)


def _fitted(fit: orientation.Fitter, plant: PlantModel, hours: Hours, chosen: Mask) -> PlantModel:
    at = np.flatnonzero(chosen)
    at = at[:: -(-len(at) // FIT_HOURS)]
    dc_kw = hours.power_kw[at] / (INVERTER_EFFICIENCY * (1 - plant.losses_pct / 100))
    if not dc_kw.any():
        return plant
    found = fit(hours.light.take(at), dc_kw, plant.arrays, len(np.unique(hours.day[at])))
    return plant.model_copy(update={"arrays": found.arrays})


def _clear_hours(hours: Hours, clear_kw: Floats) -> Mask:
    """Bright hours whose share of the clear sky is that of the hours on both sides."""
    share = hours.power_kw / clear_kw
    steps = np.where(np.diff(hours.day) == 0, np.abs(np.diff(share)), np.inf)
    steady = (steps < STEADY) | hours.held[1:] | hours.held[:-1]
    steady = np.append(steady, False) & np.append(False, steady)
    return np.asarray(steady & hours.high & ~hours.held & (share > BRIGHT) & (share < 1 / BRIGHT**2))


def _clear_days(hours: Hours, clear: Mask) -> Mask:
    days = hours.day[-1] + 1
    clear_hours, usable_hours = (sum_by(hours.day, mask, days) for mask in (clear, hours.high & ~hours.held))
    return (clear_hours >= 2) & (clear_hours >= CLEAR_DAY_SHARE * usable_hours)
