"""From sunlit quarter-hours in true time to the published intervals, which follow the meter's clock."""

import numpy as np
import pandas as pd

from clearcast.guidance.newest import first_rows
from clearcast.models.intervals import LEVELS, IntervalForecast
from clearcast.power.daylight import Daylight
from clearcast.tables import Floats, consecutive, station_column
from clearcast.times import QUARTER_S
from clearcast.times.columns import as_moments, unix_seconds


def interval_means(target: Daylight, values: Floats) -> Floats:
    """Each interval's mean, with zero at night. `target` is that of `Inputs`; `values` may have columns."""
    days, day = target.days, target.day
    day_quarters, step = days["day_quarters"].to_numpy(), days["interval_quarters"].to_numpy()
    intervals = -(-day_quarters // step)
    stamped = (target.quarters["quarter"].to_numpy() + days["clock_quarters"].to_numpy()[day]) % day_quarters[
        day
    ]
    interval = (intervals.cumsum() - intervals)[day] + stamped // step[day]
    length = np.minimum(step[day], day_quarters[day] - stamped // step[day] * step[day])
    first = first_rows(interval)
    means = np.zeros((intervals.sum(), *values.shape[1:]))
    means[interval[first]] = (np.add.reduceat(values, first).T / length[first]).T
    return means


def as_forecast(target: Daylight, quantiles_kw: Floats) -> IntervalForecast:
    """`quantiles_kw` are by (sunlit quarter-hour, level).

    Where hours are published, the four quarter-hours were forecast as parts of their hour's mean, so their
    quantiles can be averaged.
    """
    days = target.days
    day_quarters, step = days["day_quarters"].to_numpy(), days["interval_quarters"].to_numpy()
    day, position = consecutive(np.zeros(len(days), int), -(-day_quarters // step))
    day_start_s = unix_seconds(days["day_start"])[day]
    clear_kw = np.minimum(
        target["clear_kw"] * days["level"].to_numpy()[target.day], days["ceiling_kw"].to_numpy()[target.day]
    )
    intervals = {
        "request": days["request"].to_numpy()[day],
        "station": days["station"].array[day],
        "start": as_moments(day_start_s + position * step[day] * QUARTER_S),
        "end": as_moments(
            day_start_s + np.minimum((position + 1) * step[day], day_quarters[day]) * QUARTER_S
        ),
        "clear": interval_means(target, clear_kw),
    }
    quantiles = pd.DataFrame(interval_means(target, quantiles_kw), columns=LEVELS, copy=False)
    return IntervalForecast(pd.DataFrame(intervals, copy=False), quantiles)


def within_limits(target: Daylight, quantiles_kw: Floats) -> Floats:
    most_kw = np.fmin(target.days["ceiling_kw"].to_numpy()[target.day], target["limit_kw"])
    return np.asarray(quantiles_kw.clip(0, most_kw[:, None]))


def no_forecast() -> IntervalForecast:
    none = np.zeros(0, np.int64)
    intervals = {
        "request": none,
        "station": station_column([], 0),
        "start": as_moments(none),
        "end": as_moments(none),
    }
    return IntervalForecast(
        pd.DataFrame(intervals).assign(clear=0.0), pd.DataFrame(columns=LEVELS, dtype=float)
    )
