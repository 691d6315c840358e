"""A plant's model from its meter.

Under a clear sky the weather is known, so the clear hours show the plant. They are found in two rounds: first
as the brightest days of each fortnight, which give the arrays; then as the hours that follow that model's
curve steadily, which refine the arrays and give the size. Shade is what the finest hours still lack.
"""

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.plant import clock, orientation, plateaus, sizes
from clearcast.plant.history import working_shares
from clearcast.plant.hours import (
    BLOCK_DAYS,
    BRIGHT_DAY_QUANTILE,
    Hours,
    best_by_position,
    brightest_days,
    clear_days,
    clear_hours,
    daylight_hours,
    unclipped_kw,
)
from clearcast.plant.level import clear_day_index, size_without_clear_days
from clearcast.plant.limits import limits_kw
from clearcast.plant.model import (
    INVERTER_EFFICIENCY,
    SETTLED_CLEAR_DAYS,
    SETTLED_DAYS,
    ArrayModel,
    PlantModel,
    equator_azimuth,
    stated_plant,
)
from clearcast.plant.samples import MeterSamples, meter_samples
from clearcast.plant.shade import learn_shade
from clearcast.plant.totals import learn_from_totals
from clearcast.plant.weather import day_index
from clearcast.series.days import is_excluded
from clearcast.series.quantities import POWER
from clearcast.series.records import Records
from clearcast.solar import maps
from clearcast.tables import Ints, Mask, station_column

LEARNING_DAYS = 730  # Two of each season. Older days say more about a plant's past than its present.
USUAL_TILT_PER_LATITUDE, USUAL_STEEPEST_DEG = 0.7, 30  # Where the search begins if no plant is stated.
TOTALS_PER_DETAILED_DAY = 10  # A day of hours tells about as much as this many totals.
SPIKE_FACTOR, SPIKE_QUANTILE = 2, 0.95  # Twice the peak of nearly all days is no power, but a counter's jump.
BEST_HOUR_INDEX = 1.07  # The best hours in a part of the sky are a little brighter than a clear day's.
FIT_HOURS = 400  # More change the angles by less than their error, and cost time.


def learn_plant(records: Records, station_id: str) -> PlantModel | None:
    """The plant that explains the station's meter, or None if that has shown no power yet.

    The station's `plant` setting is only where the search begins. A sensor or guidance, where `records` has
    one, says how bright the clear days were.
    """
    station, meter = records.stations[station_id], _own_rows(records, station_id)
    if meter.empty:
        return None
    guess, samples = stated_plant(station) or _usual_plant(station), meter_samples(meter)
    producing = samples.power_kw > 0
    detailed_days = len(np.unique(samples.day[producing & ~samples.daily]))
    if np.sum(producing & samples.daily) > TOTALS_PER_DETAILED_DAY * detailed_days:
        plant = learn_from_totals(records, station, meter[meter["daily"] & (meter[POWER] > 0)], guess)
    elif detailed_days:
        guess = guess.model_copy(update={"days_learnt": detailed_days})
        plant = _learn_from_samples(records, station, _without_spikes(samples), guess)
    else:
        return None
    return (
        plant
        if plant.clear_days or plant.settled
        else size_without_clear_days(records, station, meter, plant)
    )


def _own_rows(records: Records, station_id: str) -> pd.DataFrame:
    """The station's last rows, without a value where it was limited, excluded or not yet complete."""
    meter = records.meter[records.meter["station"] == station_id] if len(records.meter) else records.meter
    if meter.empty:
        return meter
    dates = meter["date"].to_numpy()
    unusable = meter["unfinished"].to_numpy().copy()
    if len(records.limits):
        limit_kw = limits_kw(records.limits, meter.assign(end=meter["sample_end"]))
        out_of_reach_kw = np.inf if meter["daily"].all() else (1 + plateaus.AT_LIMIT) * meter[POWER].max()
        unusable |= limit_kw <= out_of_reach_kw
    unusable |= is_excluded(records.stations, meter)
    meter = meter.assign(**{POWER: meter[POWER].mask(unusable)})
    return meter.iloc[np.searchsorted(dates, dates[-1] - np.timedelta64(LEARNING_DAYS, "D"), "right") :]


def _usual_plant(station: Station) -> PlantModel:
    tilt = min(USUAL_TILT_PER_LATITUDE * abs(station.latitude), USUAL_STEEPEST_DEG)
    array = ArrayModel(kwp=1, tilt=round(tilt), azimuth=equator_azimuth(station.latitude))
    return PlantModel(arrays=(array,), altitude_m=maps.altitude_m(station))


def _without_spikes(samples: MeterSamples) -> MeterSamples:
    power_kw = np.where(samples.daily, np.nan, samples.power_kw.clip(min=0))
    peaks_kw = samples._replace(power_kw=power_kw).peaks_kw()
    usual_peak_kw = np.quantile(peaks_kw[peaks_kw > 0], SPIKE_QUANTILE)
    return samples._replace(power_kw=np.where(power_kw > SPIKE_FACTOR * usual_peak_kw, np.nan, power_kw))


def _learn_from_samples(
    records: Records, station: Station, samples: MeterSamples, guess: PlantModel
) -> PlantModel:
    peak_kw, resolution_kw = plateaus.top_kw(samples.peaks_kw()), plateaus.resolution_kw(samples.power_kw)
    limit_kw = plateaus.ac_limit_kw(samples, resolution_kw)
    seen = {
        "clock": clock.learn_clock(samples.days, clock.daylight_edges({station.id: station}, samples)),
        "peak_kw": peak_kw,
        "resolution_kw": resolution_kw,
    }
    plant = guess.unlimited().model_copy(update=seen)
    plant = plant.resized(peak_kw / plant.capacity_kw)
    hours = daylight_hours(station, samples, plant, limit_kw)
    if len(hours.day):
        plant = _learn_from_hours(records, station, samples.days["date"].iloc[0], hours, plant)
    # A stated limit holds until the meter shows another, or rises above it.
    if limit_kw is None and (1 - plateaus.AT_LIMIT) * peak_kw <= (guess.ac_limit_kw or 0) < 2 * plant.kwp:
        limit_kw = guess.ac_limit_kw
    return plant.model_copy(update={"ac_limit_kw": limit_kw})


def _learn_from_hours(
    records: Records, station: Station, first_date: pd.Timestamp, hours: Hours, guess: PlantModel
) -> PlantModel:
    def days(numbers: Ints) -> pd.DataFrame:
        dates = (first_date + pd.to_timedelta(numbers, "D")).as_unit("s")
        return pd.DataFrame({"station": station_column([station.id], len(numbers)), "date": dates})

    sized, plant = _first_round(hours, guess)
    changes = sizes.size_changes(
        first_date.date(),
        hours,
        sizes.with_sky(plant, hours),
        lambda chosen: day_index(records, days(chosen)),
    )
    if changes:
        guess = guess.model_copy(update={"sizes": changes})
        hours = hours._replace(power_kw=hours.power_kw / working_shares({station.id: guess}, days(hours.day)))
        sized, plant = _first_round(hours, guess)
    clear = clear_hours(hours, unclipped_kw(plant, hours.light))
    if clear_days(hours, clear).sum() < SETTLED_CLEAR_DAYS and guess.days_learnt >= SETTLED_DAYS:
        return _from_envelope(hours, plant)
    if not clear_days(hours, clear).any():  # Then the fit has followed the clouds.
        return sized

    plant = _fitted(orientation.refit, plant, hours, clear)
    clear_kw = unclipped_kw(plant, hours.light)
    clear |= clear_hours(hours, clear_kw)
    fine = clear_days(hours, clear)
    seen_days, hazy = int(fine.sum()), sizes.hazy_days(plant, hours)
    if (fine & ~hazy).any():
        clear, fine = clear & ~hazy[hours.day], fine & ~hazy
    level = float(np.median(hours.power_kw[clear] / clear_kw[clear]))
    shade = learn_shade(hours, fine, plant.resized(level))
    plant = plant.resized(level / clear_day_index(records, days(np.flatnonzero(fine))))
    return sizes.with_sky(plant.model_copy(update={"shade": shade, "clear_days": seen_days}), hours)


def _first_round(hours: Hours, guess: PlantModel) -> tuple[PlantModel, PlantModel]:
    """The guess with the size of the brightest days, and the arrays that fit those days best."""
    clear_kw = unclipped_kw(guess, hours.light)
    bright = brightest_days(hours, clear_kw)
    if not bright.any():
        return guess, guess
    sized = guess.resized(float(np.quantile(hours.power_kw[bright] / clear_kw[bright], BRIGHT_DAY_QUANTILE)))
    return sized, _fitted(orientation.best_arrays, sized, hours, bright)


def _from_envelope(hours: Hours, plant: PlantModel) -> PlantModel:
    """For a plant that trees or haze allow no clear day: from the best hours in each part of the sky."""
    best = best_by_position(hours)
    if not best.any():
        return plant
    plant = _fitted(orientation.best_arrays, plant, hours, best)
    share = hours.power_kw[best] / unclipped_kw(plant, hours.light)[best]
    plant = plant.resized(float(np.median(share)) / BEST_HOUR_INDEX)
    shade = learn_shade(hours, np.zeros(hours.day[-1] + 1, bool), plant)
    return plant.model_copy(update={"shade": shade})


def _fitted(fit: orientation.Fitter, plant: PlantModel, hours: Hours, chosen: Mask) -> PlantModel:
    at = np.flatnonzero(chosen)
    at = at[np.linspace(0, len(at) - 1, min(len(at), FIT_HOURS)).astype(int)]
    dc_kw = hours.power_kw[at] / (INVERTER_EFFICIENCY * (1 - plant.losses_pct / 100))
    found = fit(hours.light.take(at), dc_kw, plant.arrays, len(np.unique(hours.day[at] // BLOCK_DAYS)))
    return plant.model_copy(update={"arrays": found.arrays})
