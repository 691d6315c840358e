"""From the samples of a guidance source to the guidance table.

The table has the values as they were issued: `station`, `date`, `model`, `start`, `end`, `available_at`,
`archived`, `ghi_w_m2`, and any of `COLUMNS`. A value that straddles midnight is listed under both of its
days. The rows are ordered by `ORDER`, which `guidance.as_of` relies on.
"""

from collections.abc import Mapping
from typing import get_args

import numpy as np
import pandas as pd

from clearcast.config import Site
from clearcast.config.open_meteo import FurtherColumn
from clearcast.guidance.newest import first_rows
from clearcast.series.quantities import GHI
from clearcast.series.samples import Samples
from clearcast.tables import consecutive, station_column
from clearcast.times.columns import MOMENT, as_dates, as_moments, day_numbers, station_dates, unix_seconds

COLUMNS: tuple[str, ...] = get_args(FurtherColumn)  # What guidance may have besides GHI.
ORDER = ("station", "date", "model", "start", "end", "available_at")
LONGEST_VALUE = pd.Timedelta(hours=25)  # A longer mean cannot tell one day from the next.

_NO_NAMES, _NO_TIMES = pd.Categorical([], pd.Index([], dtype=str)), np.zeros(0, np.int64)
NO_GUIDANCE = pd.DataFrame(
    {
        "station": _NO_NAMES,
        "date": as_dates(_NO_TIMES),
        "model": _NO_NAMES,
        **dict.fromkeys(("start", "end", "available_at"), as_moments(_NO_TIMES)),
        "archived": np.zeros(0, bool),
        GHI: np.zeros(0),
    }
)


def to_guidance(stations: Mapping[str, Site], samples: Mapping[str, Samples]) -> pd.DataFrame:
    """The guidance table of some stations. Values are checked when they are read, by `guidance.as_of`."""
    tables = {name: one.table for name, one in samples.items() if len(one.table)}
    if not tables:
        return NO_GUIDANCE.copy()
    table = pd.concat(tables.values(), ignore_index=True)
    table["station"] = station_column(tables, [len(part) for part in tables.values()])
    table = table.astype(dict.fromkeys(("start", "end", "available_at"), MOMENT) | {"archived": bool})
    length = table["end"] - table["start"]
    usable = np.isfinite(table[GHI]) & table["available_at"].notna()
    table = table[usable & (length > pd.Timedelta(0)) & (length <= LONGEST_VALUE)]

    first_day = day_numbers(station_dates(stations, table, table["start"]))
    last_day = day_numbers(station_dates(stations, table, as_moments(unix_seconds(table["end"]) - 1)))
    row, day = consecutive(first_day, last_day - first_day + 1)
    table = table.iloc[row].assign(date=as_dates(day))
    return in_order(table[[*ORDER, "archived", GHI, *(name for name in COLUMNS if name in table)]])


def merge_guidance(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Both tables' rows. For the same model, interval and `available_at`, the new value holds."""
    parts = [part for part in (stored, new) if len(part)]
    return in_order(pd.concat(parts, ignore_index=True)) if parts else stored


def in_order(table: pd.DataFrame) -> pd.DataFrame:
    """The rows by `ORDER`, with the last one of those that are equal in it."""
    model = table["model"].astype("category")
    table = table.assign(
        station=table["station"].astype("category"),
        model=model.cat.reorder_categories(model.cat.categories.sort_values()),
    )
    keys = [
        table[name].cat.codes.to_numpy() if name in ("station", "model") else unix_seconds(table[name])
        for name in ORDER
    ]
    order = np.lexsort(keys[::-1])
    last = np.append(first_rows(*(key[order] for key in keys))[1:], len(order))[: len(order)] - 1
    return table.take(order[last]).reset_index(drop=True)
