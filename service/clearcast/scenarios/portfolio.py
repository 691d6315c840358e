"""A portfolio's forecast, as the sum of its members' scenarios."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd

from clearcast.config import Site
from clearcast.models.intervals import LEVELS, IntervalForecast
from clearcast.scenarios.copula import SCENARIO_COUNT
from clearcast.scenarios.draw import Scenarios, day_energy, quantiles_of
from clearcast.solar.clear_sky import clear_sky_at
from clearcast.tables import Floats, Ints, consecutive, station_column
from clearcast.times import QUARTER_S, from_unix, iso_utc
from clearcast.times.columns import as_moments, unix_seconds


@dataclass(frozen=True)
class PortfolioTotal:
    """In kW. A `request` is a row of the periods, and `station` is the portfolio's id."""

    scenarios: Scenarios
    member_means: pd.DataFrame  # A row for each interval, and a column for each member.
    member_quantiles: Floats  # By (interval, member, level). They serve only to share a bid.

    @property
    def power(self) -> IntervalForecast:
        return self.scenarios.forecast

    def energy(self, since: pd.Series | None = None) -> IntervalForecast:
        return day_energy(self.scenarios, since)


class PortfolioSum:
    """Adds up the members' scenarios, batch by batch.

    The sums are kept by quarter-hour, into which every zone and every profile divides. A member with an
    hourly profile counts the same in each quarter of its hour.

    Parameters
    ----------
    members : by station id, in the order of the result's columns.
    periods : has `start` and `end`, on quarter-hours: one market day, or many.
    step : the length of the result's intervals, counted from each period's start.
    """

    def __init__(
        self, portfolio_id: str, members: Mapping[str, Site], periods: pd.DataFrame, step: timedelta
    ):
        self._id, self._members = portfolio_id, members
        self._position = {name: position for position, name in enumerate(members)}
        self._step = int(step.total_seconds()) // QUARTER_S
        self._start, self._end = (unix_seconds(periods[name]) // QUARTER_S for name in ("start", "end"))
        self._period, self._quarter = consecutive(self._start, self._end - self._start)
        self._first_row = np.searchsorted(self._period, range(len(periods)))

        rows = len(self._quarter)
        self._values, self._clear = np.zeros((rows, SCENARIO_COUNT)), np.zeros(rows)
        self._times_added = np.zeros((rows, len(members)), int)
        self._means = np.zeros((rows, len(members)))
        self._quantiles = np.zeros((rows, len(members), len(LEVELS)))

    def add(self, scenarios: Scenarios, pairs: pd.DataFrame | None = None) -> None:
        """Add the members among these forecasts. Other stations are passed over.

        A request counts in every period that it overlaps. Where a day is forecast more than once, `pairs`
        says which `request` belongs to which `period`.
        """
        forecast = scenarios.forecast
        start, end = (unix_seconds(forecast.intervals[name]) // QUARTER_S for name in ("start", "end"))
        values, quantiles = scenarios.values.to_numpy(), forecast.quantiles.to_numpy()
        mean, clear = forecast.mean().to_numpy(), forecast.intervals["clear"].to_numpy()
        stations = forecast.intervals["station"].array
        chosen = None if pairs is None else pairs.groupby("request").indices
        paired_period = np.empty(0, int) if pairs is None else pairs["period"].to_numpy()

        for request, rows in forecast.request_rows().items():
            member = self._position.get(stations[rows.start])
            if member is None:
                continue
            first, last = start[rows.start], end[rows.stop - 1]
            periods = (
                np.arange(len(self._start)) if chosen is None else paired_period[chosen.get(request, [])]
            )
            for period in periods[(self._start[periods] < last) & (self._end[periods] > first)]:
                quarters = np.arange(max(first, self._start[period]), min(last, self._end[period]))
                source = rows.start + np.searchsorted(end[rows], quarters, side="right")
                first_row = self._first_row[period] + quarters[0] - self._start[period]
                target = slice(first_row, first_row + len(quarters))
                self._values[target] += values[source]
                self._clear[target] += clear[source]
                self._times_added[target, member] += 1
                self._means[target, member] = mean[source]
                self._quantiles[target, member] = quantiles[source]

    def result(self, without: Collection[str] = ()) -> PortfolioTotal:
        """Raises ValueError if a member was added twice, or lacks a time at which its sun is up.

        Members in `without` may be lacking, and then count as zero. The caller must say so in its message.
        """
        self._check_members(without)
        first = np.flatnonzero((self._quarter - self._start[self._period]) % self._step == 0)
        quarters = np.diff(first, append=len(self._quarter))
        intervals = {
            "request": self._period[first],
            "station": station_column([self._id], len(first)),
            "start": as_moments(self._quarter[first] * QUARTER_S),
            "end": as_moments((self._quarter[first] + quarters) * QUARTER_S),
            "clear": _interval_means(self._clear, first, quarters),
        }
        values, means = (_interval_means(sums, first, quarters) for sums in (self._values, self._means))
        total = IntervalForecast(pd.DataFrame(intervals), quantiles_of(values), pd.Series(means.sum(axis=1)))
        return PortfolioTotal(
            Scenarios(total, pd.DataFrame(values, copy=False)),
            pd.DataFrame(means, columns=list(self._members)),
            _interval_means(self._quantiles, first, quarters),
        )

    def _check_members(self, without: Collection[str]) -> None:
        needed = ~pd.Index(list(self._members)).isin(list(without))
        row, member = np.nonzero((self._times_added > 1) | ((self._times_added == 0) & needed))
        if not len(row):
            return
        names = list(self._members)
        odd = pd.DataFrame({"station": pd.Categorical.from_codes(member, pd.Index(names))})
        start = self._quarter[row] * QUARTER_S
        lit = (
            clear_sky_at(self._members, odd, as_moments(start + QUARTER_S // 2))["cos_zenith"].to_numpy() > 0
        )
        times = self._times_added[row, member]
        for wrong in np.flatnonzero(lit | (times > 1))[:1]:
            raise ValueError(
                f"portfolio {self._id}: {names[member[wrong]]} has {times[wrong]} forecasts for "
                f"{iso_utc(from_unix(start[wrong]))}; add each of its days that the period touches, once"
            )


def _interval_means(by_quarter: Floats, first: Ints, quarters: Ints) -> Floats:
    """Along the first axis, of the runs that begin at `first`."""
    if len(first) == len(by_quarter):
        return by_quarter
    return np.asarray((np.add.reduceat(by_quarter, first).T / quarters).T)
