"""Long tables by `station` and `date`, kept in packed chunks of a few days. Any column can be added."""

import json
from collections import Counter
from collections.abc import Collection
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from clearcast.series.lookup import between_dates, on_days, row_keys
from clearcast.series.quantities import WEATHER
from clearcast.store import packing
from clearcast.store.connection import AMONG, Db
from clearcast.tables import Ints, concat_stations, station_codes, station_column, sum_by
from clearcast.times.columns import as_dates, day_numbers

_EPOCH = date(1970, 1, 1)
_JULIAN_DAY_OF_EPOCH = 2440587.5


class Series(NamedTuple):
    name: str
    # A chunk is written whole, so one that changes at each poll is a single day.
    days_per_chunk: int = 1


_MONTH = 32
DAYS = Series("days", _MONTH)
GUIDANCE = Series("guidance")
SCREENED_METER = Series("screened meter")  # Just the days that a forecast reads.
POWER_FORECASTS = Series("power forecasts")  # With their references, for the scores.
UPDATE_FORECASTS = Series("updates by lead")
UPDATE_BASE = Series("base of updates")
POWER_ERRORS = Series("power errors by day", _MONTH)


def totals(feed: str) -> Series:
    return Series(f"{feed} by day", _MONTH)


def quarter_hours(feed: str) -> Series:
    return Series(f"{feed} by quarter-hour")


def premature(feed: str) -> Series:
    return Series(f"{feed} dated in the future")


def benchmark(name: str) -> Series:
    return Series(f"benchmarks.{name}")


def load(
    db: Db, series: Series, stations: Collection[str], first: date = date.min, last: date = date.max
) -> pd.DataFrame:
    """Those stations' rows from `first` to `last`, ordered by station and date."""
    first_chunk = first.toordinal() - (first - _EPOCH).days % series.days_per_chunk
    cursor = db.execute(
        f"""SELECT station, layout, CAST(julianday(first_date) - {_JULIAN_DAY_OF_EPOCH} AS INTEGER),
            packed_rows
        FROM series WHERE station {AMONG} AND name = ? AND first_date BETWEEN ? AND ?
        ORDER BY station, first_date""",
        (json.dumps(list(stations)), series.name, str(date.fromordinal(max(first_chunk, 1))), str(last)),
    )
    cursor.row_factory = None  # Plain tuples are quicker, and there are thousands.
    if not (rows := cursor.fetchall()):
        return pd.DataFrame()
    owners, layout_ids, first_days, packed_rows = zip(*rows, strict=True)
    query = f"SELECT id, columns FROM layouts WHERE id {AMONG}"
    layouts = dict(db.execute(query, (json.dumps(list(set(layout_ids))),)).fetchall())
    chunks = packing.Chunks(np.array(layout_ids), np.array(first_days), packed_rows)
    columns, rows_each = packing.unpack(chunks, layouts)
    chunks_each = Counter(owners)
    first_chunks = np.cumsum([0, *chunks_each.values()])[:-1]
    station = station_column(chunks_each, np.add.reduceat(rows_each, first_chunks))
    table = pd.DataFrame({"station": station} | columns, copy=False)
    return table if series.days_per_chunk == 1 else between_dates(table, first, last)


def date_span(table: pd.DataFrame) -> tuple[date, date]:
    dates = table["date"].to_numpy()
    return dates.min().astype("datetime64[D]").item(), dates.max().astype("datetime64[D]").item()


def save(db: Db, series: Series, table: pd.DataFrame) -> None:
    """Each day in the table replaces all that is stored of that day."""
    if table.empty:
        return
    if series.days_per_chunk > 1:
        table = concat_stations([_other_days_of_chunks(db, series, table), table])
    _write(db, series, table)


def extend(db: Db, series: Series, table: pd.DataFrame) -> None:
    """Add rows to those that are stored of their days."""
    if len(table):
        stored = load(db, series, station_codes(table)[0], *date_span(table))
        save(db, series, concat_stations([stored[on_days(stored, table)], table]))


def drop_before(db: Db, series: Series, stations: Collection[str], first_kept: date) -> None:
    query = f"DELETE FROM series WHERE station {AMONG} AND name = ? AND first_date < ?3 AND last_date < ?3"
    db.execute(query, (json.dumps(list(stations)), series.name, str(first_kept)))


def drop(db: Db, series: Series, days: pd.DataFrame) -> None:
    """Forget those `station` and `date`."""
    if days.empty:
        return
    rest = _other_days_of_chunks(db, series, days) if series.days_per_chunk > 1 else pd.DataFrame()
    first_dates = np.datetime_as_string(as_dates(_first_days(series, days)), "D").tolist()
    chunks = {
        (station, series.name, first) for station, first in zip(days["station"], first_dates, strict=True)
    }
    db.executemany("DELETE FROM series WHERE (station, name, first_date) = (?, ?, ?)", chunks)
    _write(db, series, rest)


def drop_all(db: Db, series: Series, stations: Collection[str]) -> None:
    db.execute(
        f"DELETE FROM series WHERE station {AMONG} AND name = ?", (json.dumps(list(stations)), series.name)
    )


def load_readings(
    db: Db, feed: str, stations: Collection[str], first: date = date.min, last: date = date.max
) -> pd.DataFrame:
    """A source's or a meter's totals and quarter-hours; a station whose source changed may have both."""
    parts = [load(db, series, stations, first, last) for series in (totals(feed), quarter_hours(feed))]
    readings = concat_stations(parts)
    if all(len(part) for part in parts):
        return readings.take(np.argsort(row_keys("start", readings)[0], kind="stable")).reset_index(drop=True)
    return readings


def save_readings(db: Db, feed: str, readings: pd.DataFrame) -> None:
    if readings.empty:
        return
    daily = readings["daily"].to_numpy()
    for series, rows in ((totals(feed), daily), (quarter_hours(feed), ~daily)):
        if rows.any():
            save(db, series, readings if rows.all() else readings[rows])


def drop_readings(db: Db, feed: str, days: pd.DataFrame) -> None:
    for series in (totals(feed), quarter_hours(feed)):
        drop(db, series, days)


def _first_days(series: Series, table: pd.DataFrame) -> Ints:
    """The first day of each row's chunk."""
    return day_numbers(table["date"]) // series.days_per_chunk * series.days_per_chunk


def _other_days_of_chunks(db: Db, series: Series, days: pd.DataFrame) -> pd.DataFrame:
    """The stored rows that share a chunk with those days."""

    def chunks(table: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({"station": table["station"].array, "date": as_dates(_first_days(series, table))})

    touched = chunks(days)
    first, last = date_span(touched)
    last = date.fromordinal(last.toordinal() + series.days_per_chunk - 1)
    stored = load(db, series, station_codes(days)[0], first, last)
    return stored[on_days(chunks(stored), touched) & ~on_days(stored, days)] if len(stored) else stored


def _write(db: Db, series: Series, table: pd.DataFrame) -> None:
    if table.empty:
        return
    (keys,) = row_keys("date", table)
    if (np.diff(keys) < 0).any():
        table = table.take(np.argsort(keys, kind="stable"))
    ids, station = station_codes(table)
    first_day = _first_days(series, table)
    columns = packing.encode(table.drop(columns="station"), first_day)

    # Stations that share a table differ in their weather columns, and none stores one that it lacks.
    optional = [name for name in columns if name in WEATHER]
    present = [sum_by(station, ~np.isnan(columns[name].values), len(ids)) > 0 for name in optional]
    has_column = np.array(present, bool).reshape(len(optional), len(ids)).T
    selections, selection_of_station = np.unique(has_column, axis=0, return_inverse=True)
    for number, selection in enumerate(selections):
        lacking = {name for name, has in zip(optional, selection, strict=True) if not has}
        rows = (
            slice(None) if len(selections) == 1 else np.flatnonzero(selection_of_station[station] == number)
        )
        layout, records = packing.pack([columns[name] for name in columns if name not in lacking], rows)
        _insert(db, series, _layout_id(db, layout), ids, station[rows], first_day[rows], records)


def _insert(
    db: Db, series: Series, layout: int, ids: list[str], station: Ints, first_day: Ints, records: np.ndarray
) -> None:
    first_row = np.flatnonzero(np.diff(first_day, prepend=first_day[0] - 1) | np.diff(station, prepend=-1))
    first_dates, last_dates = (
        np.datetime_as_string(as_dates(first_day[first_row] + days), "D").tolist()
        for days in (0, series.days_per_chunk - 1)
    )
    data, edges = records.tobytes(), (np.append(first_row, len(records)) * records.itemsize).tolist()
    db.executemany(
        """INSERT INTO series VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (station, name, first_date)
        DO UPDATE SET layout = excluded.layout, packed_rows = excluded.packed_rows""",
        (
            (ids[code], series.name, first_dates[n], last_dates[n], layout, data[edges[n] : edges[n + 1]])
            for n, code in enumerate(station[first_row].tolist())
        ),
    )


def _layout_id(db: Db, layout: str) -> int:
    db.execute("INSERT OR IGNORE INTO layouts (columns) VALUES (?)", (layout,))
    return int(db.execute("SELECT id FROM layouts WHERE columns = ?", (layout,)).fetchone()[0])
