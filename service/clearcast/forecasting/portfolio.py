"""A portfolio's forecast: which of its members' days it needs, and their total."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd

from clearcast.config import Portfolio, Station
from clearcast.models.intervals import IntervalForecast
from clearcast.scenarios import PortfolioSum, PortfolioTotal, Scenarios
from clearcast.solar.clear_sky import clear_sky_quarters
from clearcast.tables import Floats, Ints, consecutive, station_column, sum_by
from clearcast.times import HOUR_S, QUARTER_S
from clearcast.times.columns import (
    Column,
    as_dates,
    as_moments,
    day_numbers,
    day_starts,
    local_moments,
    station_dates,
    unix_seconds,
)

REFERENCES = ("persistence", "guidance")


def market_days(timezone: str, dates: Column, issue_times: Column) -> pd.DataFrame:
    """Periods: a portfolio's forecasts, each of the time from `start` to `end` of its `date`."""
    dates = np.asarray(dates, "datetime64[s]")
    return pd.DataFrame(
        {
            "date": dates,
            "issue_time": as_moments(unix_seconds(issue_times)),
            "start": local_moments(timezone, dates),
            "end": local_moments(timezone, dates + np.timedelta64(1, "D")),
        }
    )


def rest_of_days(periods: pd.DataFrame, horizon: timedelta | None = None) -> pd.DataFrame:
    """Those periods from the quarter-hour of their `issue_time` on, for updates."""
    start = periods["issue_time"].dt.floor("15min")
    end = periods["end"] if horizon is None else periods["end"].clip(upper=start + horizon)
    return periods.assign(start=start, end=end.dt.as_unit("s"))


def member_days(members: Mapping[str, Station], periods: pd.DataFrame) -> pd.DataFrame:
    """`station`, `date`, `issue_time` and `period` of each member's days whose sun is up in a period.

    A member in another zone may need two of its days.
    """
    period = np.tile(np.arange(len(periods)), len(members))
    pairs = pd.DataFrame({"station": station_column(members, len(periods))})
    start, end = (unix_seconds(periods[name])[period] for name in ("start", "end"))
    first, last = (day_numbers(station_dates(members, pairs, as_moments(at))) for at in (start, end - 1))
    pair, day = consecutive(first, last - first + 1)
    days = pd.DataFrame({"station": pairs["station"].array[pair], "date": as_dates(day)})
    days["issue_time"], days["period"] = periods["issue_time"].array[period[pair]], period[pair]

    # A day that the period only touches is needed if the sun is up in the part that they share.
    needed = np.ones(len(days), bool)
    touched = np.flatnonzero((last > first)[pair])
    if len(touched):
        sky = clear_sky_quarters(members, days.iloc[touched])
        row, quarter = sky["day"].to_numpy(), unix_seconds(sky["start"])
        shared = (start[pair[touched]][row] <= quarter) & (quarter < end[pair[touched]][row])
        needed[touched] = sum_by(row, shared & (sky["cos_zenith"].to_numpy() > 0), len(touched)) > 0
    return days[needed].reset_index(drop=True)


def profile_step(members: Mapping[str, Station], periods: pd.DataFrame) -> timedelta:
    """Hours, if every member's profile is of the same whole hours; else quarter-hours."""
    days = pd.DataFrame({"station": station_column(members, 1), "date": periods["date"].iloc[0]})
    apart_s = unix_seconds(day_starts(members, days)) - unix_seconds(periods["start"])[0]
    hourly = all(station.profile_minutes * 60 == HOUR_S for station in members.values())
    return timedelta(seconds=HOUR_S if hourly and not (apart_s % HOUR_S).any() else QUARTER_S)


@dataclass(frozen=True)
class Total:
    forecast: PortfolioTotal
    references: pd.DataFrame  # The sums of the members' REFERENCES; NaN where one of them has none.


class Totalling:
    """Adds up members' forecasts batch by batch, so that time and memory grow in step with their number."""

    def __init__(
        self, portfolio: Portfolio, members: Mapping[str, Station], periods: pd.DataFrame, step: timedelta
    ):
        self._sum = PortfolioSum(portfolio.id, members, periods, step)
        self._start, self._end = (unix_seconds(periods[name]) // QUARTER_S for name in ("start", "end"))
        quarters = self._end - self._start
        self._first_row = quarters.cumsum() - quarters
        self._references = {name: np.zeros(quarters.sum()) for name in REFERENCES}

    def add(self, scenarios: Scenarios, pairs: pd.DataFrame, references: pd.DataFrame | None = None) -> None:
        """`pairs` says which `request` counts in which `period`. `references` has the forecast's rows."""
        self._sum.add(scenarios, pairs)
        row, target = self._quarter_rows(scenarios.forecast, pairs)
        lit = scenarios.forecast.intervals["clear"].to_numpy()[row] > 0
        for name, total in self._references.items():
            values = np.nan if references is None else references[name].to_numpy()[row]
            total += sum_by(target, np.where(lit, values, 0), len(total))

    def result(self, without: Collection[str] = ()) -> Total:
        """`without` are members that have no forecast."""
        forecast = self._sum.result(without)
        intervals = forecast.power.intervals
        period = intervals["request"].to_numpy()
        start, end = (unix_seconds(intervals[name]) // QUARTER_S for name in ("start", "end"))
        first_row = self._first_row[period] + start - self._start[period]

        def means(by_quarter: Floats) -> Floats:
            return np.asarray(np.add.reduceat(by_quarter, first_row) / (end - start))

        return Total(forecast, pd.DataFrame({name: means(total) for name, total in self._references.items()}))

    def _quarter_rows(self, forecast: IntervalForecast, pairs: pd.DataFrame) -> tuple[Ints, Ints]:
        """For each quarter-hour of a paired request in its period: the forecast's row, and the sum's."""
        request, paired = forecast.intervals["request"].to_numpy(), pairs["request"].to_numpy()
        first, after = (np.searchsorted(request, paired, side) for side in ("left", "right"))
        pair, row = consecutive(first, after - first)
        period = pairs["period"].to_numpy()[pair]
        start, end = (unix_seconds(forecast.intervals[name])[row] // QUARTER_S for name in ("start", "end"))
        start, end = np.maximum(start, self._start[period]), np.minimum(end, self._end[period])
        piece, quarter = consecutive(start, (end - start).clip(min=0))
        return row[piece], (self._first_row - self._start)[period[piece]] + quarter
