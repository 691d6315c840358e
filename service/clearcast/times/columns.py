"""Columns of station days and of moments.

In a table, a `date` column is naive `datetime64[s]` at midnight, and a moment is `datetime64[s, UTC]`. A
function that needs speed may count in days or seconds since 1970, but hands no such number on.
"""

from collections.abc import Mapping
from datetime import date, time, timedelta
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clearcast.config import Site
from clearcast.tables import Ints, station_codes
from clearcast.times import DAY_S, local_moment

Dates = NDArray[np.datetime64]
Column = pd.Series | pd.Index | NDArray[Any]
MOMENT = pd.DatetimeTZDtype("s", "UTC")

_EPOCH = date(1970, 1, 1)
_DAYS_PER_BLOCK = 32  # Zone look-ups are slow, so they are cached in blocks.


def unix_seconds(moments: Column) -> Ints:
    values = moments if isinstance(moments, np.ndarray) else moments.array
    return np.asarray(values, "datetime64[s]").view(np.int64)


def as_moments(seconds: NDArray[Any]) -> pd.DatetimeIndex:
    """The inverse of `unix_seconds`."""
    return pd.DatetimeIndex(seconds.astype(np.int64, copy=False), dtype=MOMENT, copy=False)


def iso_moments(moments: Column) -> list[str]:
    """Such as 2027-06-01T19:00:00Z. A batch of stations has few distinct ones, so each is written once."""
    position, distinct = pd.factorize(unix_seconds(moments))
    texts = np.datetime_as_string(distinct.view("datetime64[s]"), timezone="UTC").astype(object)
    return list(texts[position].tolist())


def day_numbers(dates: Column) -> Ints:
    """Days since 1970-01-01."""
    return unix_seconds(dates) // DAY_S


def as_dates(numbers: Ints) -> Dates:
    """The inverse of `day_numbers`."""
    return (numbers.astype(np.int64, copy=False) * DAY_S).view("datetime64[s]")


def local_moments(timezone: str, dates: Column, at: time = time()) -> pd.DatetimeIndex:
    """That local time on each date; by default the dates' starts."""
    return as_moments(_local_seconds(timezone, day_numbers(dates), at))


def local_dates(timezone: str, moments: Column) -> Dates:
    return as_dates(station_days(timezone, unix_seconds(moments)))


def day_starts(
    sites: Mapping[str, Site], table: pd.DataFrame, days_later: int = 0, at: time = time()
) -> pd.DatetimeIndex:
    """When each row's `date` begins at its `station`. With `days_later=1`, when it ends; or another time."""
    days = day_numbers(table["date"]) + days_later
    seconds = np.empty(len(table), np.int64)
    for timezone, rows in _rows_by_zone(sites, table):
        seconds[rows] = _local_seconds(timezone, days[rows], at)
    return as_moments(seconds)


def station_dates(sites: Mapping[str, Site], table: pd.DataFrame, moments: Column) -> Dates:
    """The day on which each row's moment falls at its `station`."""
    seconds = unix_seconds(moments)
    days = np.empty(len(table), np.int64)
    for timezone, rows in _rows_by_zone(sites, table):
        days[rows] = station_days(timezone, seconds[rows])
    return as_dates(days)


def _rows_by_zone(sites: Mapping[str, Site], table: pd.DataFrame) -> list[tuple[str, Ints | slice]]:
    ids, codes = station_codes(table)
    zones: dict[str, int] = {}
    zone_of_station = [zones.setdefault(sites[name].timezone, len(zones)) for name in ids]
    if len(zones) <= 1:
        return [(zone, slice(None)) for zone in zones]
    zone_of_row = np.array(zone_of_station)[codes]
    return [(zone, np.flatnonzero(zone_of_row == number)) for zone, number in zones.items()]


@lru_cache(maxsize=8192)
def _block_seconds(timezone: str, at: time, block: int) -> Ints:
    days = (_EPOCH + timedelta(days=block * _DAYS_PER_BLOCK + n) for n in range(_DAYS_PER_BLOCK))
    return np.array([int(local_moment(timezone, day, at).timestamp()) for day in days])


def _local_seconds(timezone: str, days: Ints, at: time) -> Ints:
    if not len(days):
        return days
    first, last = int(days.min()) // _DAYS_PER_BLOCK, int(days.max()) // _DAYS_PER_BLOCK
    seconds = np.concatenate([_block_seconds(timezone, at, block) for block in range(first, last + 1)])
    return seconds[days - first * _DAYS_PER_BLOCK]


def midnights(timezone: str, days: Ints) -> Ints:
    """When each day, counted from 1970, begins; in Unix seconds."""
    return _local_seconds(timezone, days.astype(np.int64, copy=False), time())


def station_days(timezone: str, seconds: Ints) -> Ints:
    """The day that holds each moment, counted from 1970."""
    if not len(seconds):
        return seconds
    days = np.arange(seconds.min() // DAY_S - 1, seconds.max() // DAY_S + 2)
    return days[np.searchsorted(midnights(timezone, days), seconds, side="right") - 1]
