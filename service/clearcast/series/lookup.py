"""Finding rows by station and time. It is what `merge` on those columns does, many times faster."""

from collections.abc import Iterable
from datetime import date

import numpy as np
import pandas as pd

from clearcast.tables import Ints, Mask, consecutive, station_codes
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


def changed_rows(
    old: pd.DataFrame, new: pd.DataFrame, column: str, compared: Iterable[str] | None = None
) -> Mask:
    """Whether each row of `new` is absent from `old`, or differs in a compared column; by default in any."""
    row = find_rows(old, new, column)
    changed, both = row < 0, np.flatnonzero(row >= 0)
    for name in (compared or new.columns.drop(["station", column])) if len(both) else ():
        now = new[name].array[both]
        before = old[name].array[row[both]] if name in old else np.full(len(both), np.nan)
        if isinstance(now, pd.Categorical):
            before = pd.Categorical(before).set_categories(now.categories)
        changed[both] |= np.asarray(before != now) & ~(pd.isna(before) & pd.isna(now))
    return changed


def on_days(table: pd.DataFrame, days: pd.DataFrame) -> Mask:
    """Whether each row's `station` and `date` is among `days`."""
    if table.empty or days.empty:
        return np.zeros(len(table), bool)
    keys, wanted = row_keys("date", table, days)
    return np.asarray(pd.Index(keys).isin(wanted))


def rows_of_days(table: pd.DataFrame, days: pd.DataFrame) -> tuple[Ints, Ints]:
    """The rows of `table` for each row of `days` in turn, and the row of `days` that each belongs to."""
    if table.empty or days.empty:
        return np.zeros(0, int), np.zeros(0, int)
    have, want = row_keys("date", table, days)
    order = np.argsort(have, kind="stable")
    first = np.searchsorted(have[order], want, "left")
    count = np.searchsorted(have[order], want, "right") - first
    day, position = consecutive(first, count)
    return order[position], day


def between_dates(table: pd.DataFrame, first: date, last: date, station: str | None = None) -> pd.DataFrame:
    """The rows from `first` to `last`, and of that station if one is given."""
    if table.empty:
        return table
    dates = table["date"].to_numpy()
    wanted = (np.datetime64(first) <= dates) & (dates <= np.datetime64(last))
    if station:
        wanted &= (table["station"] == station).to_numpy()
    return table if wanted.all() else table[wanted].reset_index(drop=True)


def split_days(table: pd.DataFrame) -> tuple[pd.DataFrame, Ints]:
    """The `station` and `date` of each day in an ordered table, and the day that each row belongs to."""
    (keys,) = row_keys("date", table)
    begins = np.diff(keys, prepend=keys[:1] - 1) != 0
    days = {"station": table["station"].array[begins], "date": table["date"].to_numpy()[begins]}
    return pd.DataFrame(days, copy=False), begins.cumsum() - 1
