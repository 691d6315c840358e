"""Updates within the day: a base forecast from the newest guidance, joined with the newest readings.

An update is a row of `station`, `date` and `issue_time`. Its base is the forecast of that whole day that was
made at the day's first update, or at the first one after newer guidance had come.
"""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd

from clearcast import updates as update_stage
from clearcast.forecasting.day_ahead import DayForecasts
from clearcast.models.intervals import IntervalForecast
from clearcast.plant import PlantModel, ac_power_kw, screen_meter
from clearcast.series.lookup import rows_of_days
from clearcast.series.quantities import GHI, POWER
from clearcast.series.records import Records
from clearcast.solar.clear_sky import clear_sky_at
from clearcast.tables import Ints, concat_stations, per_row
from clearcast.times import QUARTER_S
from clearcast.times.columns import as_moments, unix_seconds

SCORED_LEADS_MIN = (15, 60, 120, 240)  # From an update to the end of the interval.


def newest_guidance_s(guidance: pd.DataFrame, updates: pd.DataFrame) -> Ints:
    """For each update, when the newest guidance of its day had come, in Unix seconds; 0 without any."""
    newest = np.zeros(len(updates), np.int64)
    if len(guidance):
        runs = guidance[["station", "date", "available_at"]].drop_duplicates()
        row, update = rows_of_days(runs, updates)
        available_s = unix_seconds(runs["available_at"])[row]
        np.maximum.at(
            newest, update, available_s * (available_s <= unix_seconds(updates["issue_time"])[update])
        )
    return newest


def without_limits(forecasts: DayForecasts) -> DayForecasts:
    """A base serves for hours, so each update applies the limits of its own moment."""
    return replace(forecasts, records=replace(forecasts.records, limits=pd.DataFrame()))


def bases_of(forecasts: DayForecasts) -> dict[str, IntervalForecast]:
    """By quantity: power for stations with a plant, and GHI for those without a meter."""
    ghi = forecasts.ghi
    unmetered = per_row(ghi.intervals, forecasts.records.stations, lambda station: station.meter is None)
    bases = {GHI: ghi.take(unmetered)} if unmetered.any() else {}
    return bases | ({POWER: forecasts.power.published} if forecasts.power else {})


def update_days(
    records: Records,
    plants: Mapping[str, PlantModel],
    bases: Mapping[str, IntervalForecast],
    updates: pd.DataFrame,
    horizon: timedelta | None = None,
) -> dict[str, update_stage.Update]:
    """By quantity. Each update has the `request` of its base, and its other columns are handed on."""
    results = {}
    for quantity, base in bases.items():
        based = updates[updates["request"].isin(base.intervals["request"].unique())].reset_index(drop=True)
        readings = records.readings if quantity == GHI else _power_readings(records, plants)
        limits = records.limits if quantity == POWER else pd.DataFrame()
        inputs = update_stage.prepare(
            base, readings, based, records.stations, limits, live=records.live, horizon=horizon
        )
        results[quantity] = update_stage.predict(inputs)
    return results


def _power_readings(records: Records, plants: Mapping[str, PlantModel]) -> pd.DataFrame:
    """The screened meter, and for a plant without one, its sensor through the physical model."""
    metered = screen_meter(
        {name: plant for name, plant in plants.items() if records.stations[name].meter}, records
    )
    sensed = records.readings
    if len(sensed):
        modelled = per_row(
            sensed, records.stations, lambda station: station.id in plants and not station.meter
        )
        sensed = sensed[modelled & ~sensed["daily"].to_numpy()]
    if len(sensed):
        sky = clear_sky_at(
            records.stations, sensed, as_moments(unix_seconds(sensed["start"]) + QUARTER_S // 2)
        )
        sky = sky.assign(station=sensed["station"], date=sensed["date"], start=sensed["start"])
        ghi = sensed["sound_ghi_w_m2"].to_numpy(float)
        power_kw = np.where(np.isnan(ghi), np.nan, ac_power_kw(plants, sky, np.nan_to_num(ghi)))
        sensed = sensed[["station", "date", "start", "sample_end", "daily", "unfinished", "fault"]].assign(
            power_kw=power_kw,
            measured_share=sensed["sound_share"],
            flagged_at=sensed["sample_end"],
            clock_offset_min=0,
        )
    return concat_stations([metered, sensed])
