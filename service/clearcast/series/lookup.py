"""Finding rows by station and time. It is what `merge` on those columns does, many times faster."""

import numpy as np
import pandas as pd

from clearcast.tables import Ints, Mask, station_codes
from clearcast.times.columns import unix_seconds

_SECONDS_PER_STATION = 2**40  # More than lie between any two moments.


def row_keys(column: str, *tables: pd.DataFrame) -> list[Ints]:
    """For each table, one number a row that is equal where `station` and that time column are equal."""
    position: dict[str, int] = {}
    keys = []
    for table in tables:
        ids, codes = station_codes(table)
        positions = np.array([position.setdefault(name, len(position)) for name in ids], np.int64)
        keys.append(positions[codes] * _SECONDS_PER_STATION + unix_seconds(table[column]))
    return keys


def find_rows(table: pd.DataFrame, wanted: pd.DataFrame, column: str) -> Ints:
    """The row of `table` with each wanted row's `station` and `column`, or -1. `table` has each only once."""
    if table.empty or wanted.empty:
        return np.full(len(wanted), -1)
    have, want = row_keys(column, table, wanted)
    return np.asarray(pd.Index(have).get_indexer(pd.Index(want)))


def on_days(table: pd.DataFrame, days: pd.DataFrame) -> Mask:
    """Whether each row's `station` and `date` is among `days`."""
    if table.empty or days.empty:
        return np.zeros(len(table), bool)
    return np.isin(*row_keys("date", table, days))


def rows_of_days(table: pd.DataFrame, days: pd.DataFrame) -> tuple[Ints, Ints]:
    """The rows of `table` for each row of `days` in turn, and the row of `days` that each belongs to."""
    if table.empty or days.empty:
        return np.zeros(0, int), np.zeros(0, int)
    have, want = row_keys("date", table, days)
    order = np.argsort(have, kind="stable")
    first = np.searchsorted(have[order], want, "left")
    count = np.searchsorted(have[order], want, "right") - first
    day = np.repeat(np.arange(len(days)), count)
    return order[np.arange(len(day)) + (first - (count.cumsum() - count))[day]], day


def split_days(table: pd.DataFrame) -> tuple[pd.DataFrame, Ints]:
    """The `station` and `date` of each day in an ordered table, and the day that each row belongs to."""
    (keys,) = row_keys("date", table)
    begins = np.diff(keys, prepend=keys[:1] - 1) != 0
    days = {"station": table["station"].array[begins], "date": table["date"].to_numpy()[begins]}
    return pd.DataFrame(days, copy=False), begins.cumsum() - 1
