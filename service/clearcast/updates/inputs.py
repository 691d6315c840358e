"""Everything that an update reads, as it was known at its issue time."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.models.intervals import IntervalForecast
from clearcast.plant.limits import limits_kw
from clearcast.quality.limits import FAULTS
from clearcast.series.quantities import GHI
from clearcast.tables import Ints, Mask, consecutive
from clearcast.times import MINUTE_S, QUARTER_S
from clearcast.times.columns import as_moments, unix_seconds
from clearcast.updates.features import build_features
from clearcast.updates.today import LEAST_LIGHT, Today, today_as_of

_SECONDS_PER_REQUEST = 2**36  # More than any moment, so that a request and a moment make one integer.


@dataclass(frozen=True)
class Inputs:
    updates: pd.DataFrame  # As given, with `last_observed_at`, `fault` and `left_out_minutes`.
    base: IntervalForecast  # The intervals of each update; `request` is now the row of `updates`.
    features: pd.DataFrame  # For the intervals that readings can inform, indexed by their row in `base`.
    unit: pd.Series  # What an index of 1 is in each of those intervals.
    highest: pd.Series  # The most that each can be: an inverter's limit shows in the base and the readings.
    limit: pd.Series  # For every interval of `base`: the planned limit, or NaN.


def prepare(
    base: IntervalForecast,
    readings: pd.DataFrame,
    updates: pd.DataFrame,
    stations: Mapping[str, Station],
    limits: pd.DataFrame | None = None,
    *,
    live: bool = False,
    horizon: timedelta | None = None,
) -> Inputs:
    """Set today's readings against today's forecast. Nothing that was unknown at an issue time is used.

    Parameters
    ----------
    base : forecasts of whole station days, of power in kW or of GHI in W/m².
    readings : for power the screened `meter` table, and for GHI the sensor's. Only those days' rows are read.
        It may be empty, and an update without readings is its base.
    updates : `station`, `issue_time`, and `request`: which of the forecasts in `base` to update.
    limits : planned limits of power. They cap the update, so `base` is best made without them.
    live : every reading is known once it has ended. Otherwise it is known `delay_hours` later.
    horizon : an update has the intervals that end after its issue time, and begin within this of it.
    """
    updates = updates.reset_index(drop=True)
    limits = pd.DataFrame() if limits is None or GHI in readings else limits
    today = today_as_of(base, readings, updates, stations, live)
    last = _last_true(today.sound)
    described = pd.concat([updates, _describe_readings(today, last)], axis="columns")

    update, base_row = _coming_rows(base, updates, horizon)
    coming = base.take(base_row)
    coming = IntervalForecast(coming.intervals.assign(request=update), coming.quantiles)
    top = coming.quantiles.to_numpy()[:, -1]
    rows = np.flatnonzero((last[update] >= 0) & (top > 0))
    informed, update = coming.take(rows), update[rows]

    clear = informed.intervals["clear"].to_numpy()
    unit = np.max([clear, informed.mean().to_numpy(), LEAST_LIGHT * today.clear.max(axis=1)[update]], axis=0)
    top_of_day = base.quantiles.iloc[:, -1].groupby(base.intervals["request"]).transform("max").to_numpy()
    highest = np.max([clear, top_of_day[base_row[rows]], today.measured.max(axis=1)[update]], axis=0)
    limit = limits_kw(limits, coming.intervals, np.maximum(top, coming.intervals["clear"].to_numpy()))
    return Inputs(
        described,
        coming,
        build_features(today, last, informed, unit, highest).set_axis(rows),
        pd.Series(unit, rows),
        pd.Series(highest, rows),
        pd.Series(limit),
    )


def _last_true(mask: Mask) -> Ints:
    """The last column that is true in each row, or -1."""
    return np.asarray(np.where(mask, np.arange(mask.shape[1]), -1).max(axis=1))


def _coming_rows(
    base: IntervalForecast, updates: pd.DataFrame, horizon: timedelta | None
) -> tuple[Ints, Ints]:
    """For each interval of each update: the row of `updates`, and the row of `base`."""
    request_s = base.intervals["request"].to_numpy(np.int64) * _SECONDS_PER_REQUEST
    start, end = (request_s + unix_seconds(base.intervals[name]) for name in ("start", "end"))
    wanted_s = updates["request"].to_numpy(np.int64) * _SECONDS_PER_REQUEST
    issued = wanted_s + unix_seconds(updates["issue_time"])
    until = wanted_s + _SECONDS_PER_REQUEST if horizon is None else issued + int(horizon.total_seconds())
    first = np.searchsorted(end, issued, side="right")
    return consecutive(first, np.searchsorted(start, until) - first)


def _describe_readings(today: Today, last: Ints) -> pd.DataFrame:
    update, last_left_out = np.arange(len(last)), _last_true(today.left_out)
    fault = np.where(last_left_out > last, today.fault[update, last_left_out], -1)
    columns = {
        "last_observed_at": as_moments(today.end[update, last]).where(last >= 0),
        "fault": pd.Categorical.from_codes(fault, dtype=FAULTS),
        "left_out_minutes": today.left_out.sum(axis=1) * (QUARTER_S // MINUTE_S),
    }
    return pd.DataFrame(columns)
