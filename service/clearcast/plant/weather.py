"""The weather over a plant from something other than its meter: its sensor, or else its guidance."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from clearcast.guidance.as_of import guidance_as_of
from clearcast.plant.model import PlantModel
from clearcast.plant.physics import ac_power_kw
from clearcast.series.lookup import find_rows
from clearcast.series.quantities import GHI
from clearcast.series.records import Records
from clearcast.solar.clear_sky import clear_sky_quarters
from clearcast.tables import Floats, per_row, ratio, sum_by
from clearcast.times.columns import day_starts

COLUMNS = (GHI, "temp_c", "precip_mm", "snowfall_cm", "snow_depth_cm")


def day_weather(records: Records, days: pd.DataFrame) -> pd.DataFrame:
    """`clear_sky_quarters` of those days, with `COLUMNS` (NaN where unknown) and `sensed`.

    Guidance is taken as it stood when each day began, so that the result never changes afterwards.
    """
    days = days[["station", "date"]].reset_index(drop=True)
    sky = clear_sky_quarters(records.stations, days)
    weather = {name: np.full(len(sky), np.nan) for name in COLUMNS}
    if len(records.guidance) and len(days):
        requests = days.assign(issue_time=day_starts(records.stations, days))
        guided = guidance_as_of(records.guidance, requests, sky, records.stations).quarters
        weather |= {name: guided[name].to_numpy(float) for name in COLUMNS if name in guided}
    sensed_ghi = _sensed_ghi(records, days, sky)
    sensed = ~np.isnan(sensed_ghi)
    return sky.assign(**weather | {GHI: np.where(sensed, sensed_ghi, weather[GHI])}, sensed=sensed)


def day_index(records: Records, days: pd.DataFrame) -> pd.DataFrame:
    """Each day's clear-sky index: `sensed` on a sensor's good days, and else `guided`. NaN where unknown."""
    if days.empty or (records.guidance.empty and records.days.empty):
        return pd.DataFrame(np.nan, range(len(days)), ["sensed", "guided"])
    weather = day_weather(records, days)
    ghi, ghi_clear, sensed = (
        sum_by(weather["day"].to_numpy(), weather[name].to_numpy(), len(days))
        for name in (GHI, "ghi_clear_w_m2", "sensed")
    )
    index = pd.Series(ratio(ghi, ghi_clear))
    return pd.DataFrame({"sensed": index.where(sensed > 0), "guided": index.mask(sensed > 0)})


def _sensed_ghi(records: Records, days: pd.DataFrame, sky: pd.DataFrame) -> Floats:
    """On the sensor's good days: its readings, with the day's index where there are none."""
    has_sensor = per_row(days, records.stations, lambda station: station.source is not None)
    if records.days.empty or not has_sensor.any():
        return np.full(len(sky), np.nan)
    row = find_rows(records.days, days, "date")
    index = np.where(has_sensor & (row >= 0), records.days["clearsky_index"].to_numpy()[row], np.nan)
    ghi = index[sky["day"].to_numpy()] * sky["ghi_clear_w_m2"].to_numpy()
    if records.readings.empty:
        return np.asarray(ghi)
    row = find_rows(records.readings, sky, "start")
    read = records.readings["sound_ghi_w_m2"].to_numpy(float)[row]
    usable = (row >= 0) & ~records.readings["daily"].to_numpy()[row] & ~np.isnan(read + ghi)
    return np.where(usable, read, ghi)


def expected_kw(plants: Mapping[str, PlantModel], weather: pd.DataFrame) -> Floats:
    """The power that the rows of `day_weather` allow; NaN where the GHI is unknown."""
    ghi = weather[GHI].to_numpy()
    return np.where(np.isnan(ghi), np.nan, ac_power_kw(plants, weather, ghi, weather["temp_c"].to_numpy()))
