"""How bright the days were from which a plant is sized.

The meter cannot say: to it, a brighter sky and a larger plant are the same.
"""

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.plant.model import PlantModel, stated_plant
from clearcast.plant.physics import ac_power_kw
from clearcast.plant.weather import day_index, day_weather
from clearcast.series.lookup import find_rows, split_days
from clearcast.series.quantities import GHI, POWER
from clearcast.series.records import Records
from clearcast.tables import sum_by
from clearcast.times import DAY_S, QUARTER_S

COMPARED_DAYS = 30  # Enough for a median within 0.01.
DULLEST_FIRST_DAY = 0.15  # The least share of a clear day that a first day is taken to show.

USUAL_CLEAR_INDEX = 1.035  # Of clear days: the mean at seven SURFRAD pyranometers in 2017 and 2018.
CLEAR_INDEX_RANGE = (0.8, 1.2)  # At 44 pyranometers. Beyond it, the sensor or the guidance is at fault.
GUIDED_QUANTILE = 0.65  # On a day that turned out clear, guidance has often expected some cloud.
GUIDED_WEIGHT = 0.7  # Against what is assumed without it, since it misses clouds and aerosol too.
USUAL_WORTH_DAYS = 3  # The usual index counts as much as that many days.


def clear_day_index(records: Records, days: pd.DataFrame) -> float:
    """The index of one station's clear `days`: by its sensor, by its guidance, or else the usual one."""
    days = days.iloc[np.linspace(0, len(days) - 1, min(len(days), COMPARED_DAYS)).astype(int)]
    index = day_index(records, days)
    sensed = index["sensed"].notna().any()
    known = index["sensed" if sensed else "guided"].dropna()
    if known.empty:
        return USUAL_CLEAR_INDEX
    quantile, weight = (1 / 2, 1.0) if sensed else (GUIDED_QUANTILE, GUIDED_WEIGHT)
    weight *= len(known) / (len(known) + USUAL_WORTH_DAYS)
    return float(
        weight * np.clip(np.quantile(known, quantile), *CLEAR_INDEX_RANGE) + (1 - weight) * USUAL_CLEAR_INDEX
    )


def size_without_clear_days(
    records: Records, station: Station, meter: pd.DataFrame, plant: PlantModel
) -> PlantModel:
    """Enlarge a `plant` that was sized as if its best days had been clear.

    The sensor or the guidance says how dull they were. Without either, the stated size holds as far as dull
    weather can explain the difference, which is less with each day.
    """
    size = _size_by_weather(records, station, meter, plant)
    if size is None:
        stated = stated_plant(station)
        size = stated.kwp / plant.kwp if stated else 1
    most = 1 + (1 / DULLEST_FIRST_DAY - 1) / plant.days_learnt
    return plant.resized(float(np.clip(size, 1, most)))


def _size_by_weather(
    records: Records, station: Station, meter: pd.DataFrame, plant: PlantModel
) -> float | None:
    dates = meter["date"].to_numpy()
    meter = meter[(dates > dates[-1] - np.timedelta64(COMPARED_DAYS, "D")) & (meter[POWER] > 0)]
    if meter.empty:
        return None
    days, day = split_days(meter)
    weather = day_weather(records, days)
    modelled_kw = ac_power_kw({station.id: plant}, weather, weather[GHI], weather["temp_c"], clipped=False)
    day_mean_kw = sum_by(weather["day"].to_numpy(), modelled_kw, len(days)) * QUARTER_S / DAY_S
    daily = meter["daily"].to_numpy()
    modelled_kw = np.where(daily, day_mean_kw[day], modelled_kw[find_rows(weather, meter, "start")])
    known = modelled_kw > 0
    if not known.any():
        return None
    size = float(np.sum(meter[POWER].to_numpy(float)[known]) / np.sum(modelled_kw[known]))
    return size if weather["sensed"].any() else float(size**GUIDED_WEIGHT)
