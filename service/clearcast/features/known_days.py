"""The measured days as they were known at each issue time. Features of the past read nothing else."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clearcast.features.arrays import mean_of_known
from clearcast.series.days import MIN_COVERAGE, days_so_far
from clearcast.series.quantities import WEATHER
from clearcast.series.records import Records
from clearcast.tables import Floats, Ints, Mask, per_row, station_codes
from clearcast.times import HOUR_S
from clearcast.times.columns import as_dates, as_moments, day_numbers, station_dates, unix_seconds

DAYS_NEEDED = 770  # No feature looks further back from the issue day: two years and a season's margin.
RECENT_DAYS = 32
MEASURED_WEATHER = ("temp_min_c", "temp_max_c", "humidity_pct", "pressure_hpa", "precip_mm", "wind_m_s")
LONGEST_GAP_DAYS = 366  # A day further from the target says nothing of it.


class Calendar:
    """A table of days laid out by (station, day), with a blank day at each end that stands for all beyond."""

    def __init__(self, days: pd.DataFrame, stations: list[str], issue_days: Ints) -> None:
        self._days, self._columns = days, dict[str, Floats]()
        self.first_day, last_day = int(issue_days.min()) - DAYS_NEEDED - 1, int(issue_days.max()) + 1
        self.stations = pd.Index(stations, dtype=str)
        station, day = np.zeros((2, 0), int)
        if len(days):
            ids, codes = station_codes(days)
            station, day = self.stations.get_indexer(pd.Index(ids))[codes], day_numbers(days["date"])
        rows = np.flatnonzero((station >= 0) & (self.first_day < day) & (day < last_day))
        self.first_day = int(day[rows].min(initial=last_day)) - 1
        self.rows = np.full((len(stations), last_day - self.first_day + 1), -1)
        self.rows[station[rows], day[rows] - self.first_day] = rows

    def __contains__(self, column: str) -> bool:
        return column in self._days

    def position(self, day: Ints) -> Ints:
        return (day - self.first_day).clip(0, self.rows.shape[1] - 1)

    def grid(self, column: str) -> Floats:
        """By (station, position of the day)."""
        return self._padded(column).take(self.rows)

    def at(self, column: str, station: Ints, day: Ints) -> Floats:
        """NaN on a day without a row."""
        return np.asarray(self._padded(column)[self.rows[station, self.position(day)]])

    def newest(self, wanted: Mask, station: Ints, day: Ints) -> Ints:
        """The last day up to `day` that is `wanted` by (station, position); else one long before."""
        positions = np.maximum.accumulate(wanted * np.arange(wanted.shape[1]), axis=1)
        position = positions[station, self.position(day)]
        return np.where(position > 0, position + self.first_day, day - 2 * DAYS_NEEDED)

    def _padded(self, column: str) -> Floats:
        if column not in self._columns:
            values = (
                self._days[column].to_numpy(float) if column in self else np.full(len(self._days), np.nan)
            )
            self._columns[column] = np.append(values, np.nan)
        return self._columns[column]


class OpenDay:
    """For each of some stations and issue times, the first day that its source had not yet given whole."""

    def __init__(self, records: Records, calendar: Calendar, asked: pd.DataFrame) -> None:
        stations, self._calendar = records.stations, calendar
        ids, codes = station_codes(asked)
        self.station = calendar.stations.get_indexer(pd.Index(ids))[codes]
        delay_s = per_row(asked, stations, lambda station: round(station.delay_hours * HOUR_S))
        self.known_until = as_moments(unix_seconds(asked["issue_time"]) - delay_s)
        self.due_day = self.day = day_numbers(station_dates(stations, asked, self.known_until))
        self._so_far = pd.DataFrame()
        if records.live:  # A source may be earlier than its delay says.
            issue_day = day_numbers(station_dates(stations, asked, asked["issue_time"]))
            self.day = np.maximum(self.day, calendar.newest(calendar.rows >= 0, self.station, issue_day))
        elif len(records.readings):
            days = {
                "station": asked["station"].array,
                "date": as_dates(self.day),
                "known_until": self.known_until,
            }
            self._so_far = days_so_far(stations, records.readings, pd.DataFrame(days, copy=False))
        self._live = records.live
        # It counts as observed once its coverage would make a good day.
        self.counts = (self.so_far("coverage") >= MIN_COVERAGE) & ~np.isnan(self.so_far("index_so_far"))

    def so_far(self, column: str) -> Floats:
        if self._live:
            return self._calendar.at(column, self.station, self.day)
        return (
            self._so_far[column].to_numpy(float) if column in self._so_far else np.full(len(self.day), np.nan)
        )

    def index_on(self, day: Ints) -> Floats:
        """The index of those days, as far as it was known."""
        closed = np.where(day < self.day, self._calendar.at("clearsky_index", self.station, day), np.nan)
        return np.where((day == self.day) & self.counts, self.so_far("index_so_far"), closed)


@dataclass(frozen=True)
class KnownDays:
    """Each array has an entry for each request. Days are counted from 1970, and stay within this package."""

    calendar: Calendar
    open_day: OpenDay
    target_day: Ints
    issue_day: Ints
    last_day: Ints  # The last observed one: the open day if it counts, or else the last good one.
    observed: Mask  # Whether there is one.

    @property
    def gap_days(self) -> Ints:
        return self.target_day - self.last_day

    def recent(self, column: str, days: int = RECENT_DAYS) -> Floats:
        """A column of the days table by (request, days before the last observed day)."""
        if column not in self.calendar:
            return np.full((len(self.last_day), days), np.nan)
        values = self.calendar.at(
            column, self.open_day.station[:, None], self.last_day[:, None] - np.arange(days)
        )
        so_far = self.open_day.so_far("index_so_far" if column == "clearsky_index" else column)
        values[:, 0] = np.where(self.open_day.counts, so_far, values[:, 0])
        values[~self.observed] = np.nan
        return values

    def last(self, column: str) -> Floats:
        return self.recent(column, days=1)[:, 0]

    @cached_property
    def weather(self) -> dict[str, Floats]:
        """The `recent` weather, with implausible values missing. Rain is skewed, so it is log(1 + mm)."""
        weather = {}
        for name in MEASURED_WEATHER:
            values, quantity = self.recent(name), WEATHER[name]
            weather[name] = np.where(
                (values >= quantity.lowest) & (values <= quantity.highest), values, np.nan
            )
        weather["precip_mm"] = np.log1p(weather["precip_mm"])
        return weather | {"temp_range_c": weather["temp_max_c"] - weather["temp_min_c"]}

    @cached_property
    def weather_anomalies(self) -> dict[str, Floats]:
        """The same, against its own mean."""
        return {name: values - mean_of_known(values)[:, None] for name, values in self.weather.items()}

    def totals(self, terms: Floats, after_day: Ints, last_day: Ints) -> Floats:
        """Sums over each request's span of days, as far as they were closed.

        `terms` is by (term, station, position of the day), and the result by (term, ..., request).
        """
        running, station = terms.cumsum(axis=2), self.open_day.station
        first, last = (
            self.calendar.position(np.minimum(d, self.open_day.day - 1)) for d in (after_day, last_day)
        )
        return np.asarray(running[:, station, last] - running[:, station, first])


def known_days(records: Records, requests: pd.DataFrame) -> KnownDays:
    ids, _ = station_codes(requests)
    stations = list(
        dict.fromkeys([*ids, *(other for name in ids for other in records.neighbours.get(name, ()))])
    )
    issue_day = day_numbers(station_dates(records.stations, requests, requests["issue_time"]))
    calendar = Calendar(records.days, stations, issue_day)
    open_day, target_day = OpenDay(records, calendar, requests), day_numbers(requests["date"])

    good = ~np.isnan(calendar.grid("clearsky_index"))
    last_good = calendar.newest(good, open_day.station, open_day.day - 1)
    remembered = target_day - last_good <= LONGEST_GAP_DAYS
    last_day = np.where(open_day.counts, open_day.day, np.maximum(last_good, target_day - LONGEST_GAP_DAYS))
    return KnownDays(calendar, open_day, target_day, issue_day, last_day, open_day.counts | remembered)
