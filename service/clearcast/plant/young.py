"""The size of a plant whose meter has not yet shown it under a clear sky."""

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.plant.model import PlantModel, stated_plant
from clearcast.plant.physics import ac_power_kw
from clearcast.plant.weather import day_weather
from clearcast.series.lookup import find_rows, split_days
from clearcast.series.quantities import GHI, POWER
from clearcast.series.records import Records
from clearcast.tables import sum_by
from clearcast.times import DAY_S, QUARTER_S

COMPARED_DAYS = 30
DULLEST_FIRST_DAY = 0.15  # The least share of a clear day that a first day is taken to show.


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
        if plant.clear_days:
            size = 1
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
    return float(np.sum(meter[POWER].to_numpy(float)[known]) / np.sum(modelled_kw[known]))
