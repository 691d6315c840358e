"""The last two years of many stations' days, side by side, for the checks on settings and sensors."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.solar.geometry import ephemeris
from clearcast.tables import Floats, Ints, Mask, station_codes
from clearcast.times import DAY_S
from clearcast.times.columns import as_moments, day_numbers

DAYS_NEEDED = 770  # Two years, and the six weeks before.
YEAR = 365
_LONG_AGO = np.iinfo(np.int64).min
# On these days the total is all that the sensor gave, whether or not it can be right.
WHOLE_DAY_FLAGS = ("good", "impossible", "no_sun")


@dataclass(frozen=True)
class RecentDays:
    """Each array is by (station, days before its newest), so a source that is late is judged alike.

    The names are those of the days table, and NaN is unknown. `clearsky_index` goes back `DAYS_NEEDED`, and
    the rest a year.
    """

    latitude_rad: Floats  # One column.
    declination_rad: Floats
    dni_extra_w_m2: Floats
    clearsky_index: Floats
    ghi_wh_m2: Floats  # Of whole days only.
    ghi_clear_wh_m2: Floats
    noon_shift_min: Floats
    daylight_h: Floats
    daylight_shift_min: Floats
    impossible: Mask  # The day has that flag.


def recent_days(stations: Mapping[str, Station], days: pd.DataFrame, today: Mapping[str, date]) -> RecentDays:
    """The stations are in the order of `stations`. Excluded days count for nothing."""
    last_day = day_numbers(np.array([today[name] for name in stations], "datetime64[D]")) - 1
    year_columns = ("ghi_wh_m2", "ghi_clear_wh_m2", "noon_shift_min", "daylight_h", "daylight_shift_min")
    lengths = {"clearsky_index": DAYS_NEEDED} | dict.fromkeys(year_columns, YEAR)
    grids = {name: np.full((len(stations), length), np.nan, np.float32) for name, length in lengths.items()}
    impossible = np.zeros((len(stations), YEAR), bool)
    if not days.empty:
        ids, codes = station_codes(days)
        station = pd.Index(list(stations)).get_indexer(pd.Index(ids))[codes]
        date_number = day_numbers(days["date"])
        past = (station >= 0) & (date_number <= last_day[station])
        newest_row = np.full(len(stations), _LONG_AGO)
        np.maximum.at(newest_row, station[past], date_number[past])
        last_day = np.where(newest_row > _LONG_AGO, newest_row, last_day)
        age = last_day[station] - date_number
        counts = past & (days["flag"] != "excluded").to_numpy()
        whole = days["flag"].isin(WHOLE_DAY_FLAGS).to_numpy()
        for name in days.columns.intersection(list(grids)):
            rows = np.flatnonzero(counts & (age < lengths[name]) & (whole | (name != "ghi_wh_m2")))
            grids[name][station[rows], age[rows]] = days[name].to_numpy()[rows]
        rows = np.flatnonzero(counts & (age < YEAR) & (days["flag"] == "impossible").to_numpy())
        impossible[station[rows], age[rows]] = True

    newest, newest_of_station = np.unique(last_day, return_inverse=True)
    sun = ephemeris(as_moments((newest[:, None] - np.arange(YEAR)).ravel() * DAY_S + DAY_S // 2))
    declination_rad, dni_extra_w_m2 = (
        values.astype(np.float32).reshape(-1, YEAR)[newest_of_station]
        for values in (sun.declination_rad, sun.dni_extra_w_m2)
    )
    latitude_rad = np.radians([[one.latitude] for one in stations.values()], dtype=np.float32)
    return RecentDays(latitude_rad, declination_rad, dni_extra_w_m2, impossible=impossible, **grids)


def newest_known(values: Floats, count: int) -> Floats:
    """Each station's `count` newest values that are not NaN, followed by NaN if it has fewer."""
    known = ~np.isnan(values)
    place = known.cumsum(axis=1, dtype=np.int16) - 1
    station, day = np.nonzero(known & (place < count))
    newest = np.full((len(values), count), np.nan, values.dtype)
    newest[station, place[station, day]] = values[station, day]
    return newest


def count_known(values: Floats) -> Ints:
    return np.asarray(np.count_nonzero(~np.isnan(values), axis=1))


def ranked(values: Floats, *shares: float) -> list[Floats]:
    """For each share, the value that so many of each station's known ones exceed; 0 gives the highest."""
    falling, known = -np.sort(-values, axis=1), count_known(values)
    return [falling[np.arange(len(values)), (share * known).astype(int)] for share in shares]
