"""Today's readings beside today's forecast, as each update could have seen them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.models.intervals import IntervalForecast
from clearcast.quality.limits import FAULTS
from clearcast.series.lookup import find_rows
from clearcast.series.quantities import POWER
from clearcast.tables import Floats, Ints, Mask, consecutive, per_row, ratio, sum_by
from clearcast.times import DAY_S, HOUR_S, QUARTER_S
from clearcast.times.columns import as_moments, unix_seconds

LONGEST_DAY_QUARTERS = (DAY_S + 2 * HOUR_S) // QUARTER_S  # No zone turns its clock back by more.
LEAST_LIGHT = 0.01  # Of a clear day's peak. Below it, a reading says more of the inverter than of the sky.
LEAST_MEASURED_SHARE = 0.5  # Of a quarter-hour.


@dataclass(frozen=True)
class Today:
    """Arrays by (update, quarter-hour of its day). Forecasts and readings are in the same unit."""

    end: Ints  # In Unix seconds.
    clear: Floats
    base_mean: Floats
    base_spread: Floats  # P90 less P10.
    measured: Floats  # 0 unless `sound`.
    sample_end: Floats
    sound: Mask  # Known by the issue time, in daylight, and without a fault known by then.
    left_out: Mask  # The same, but with such a fault.
    fault: Ints  # Its code in `FAULTS`, where `left_out`.


def today_as_of(
    base: IntervalForecast,
    readings: pd.DataFrame,
    updates: pd.DataFrame,
    stations: Mapping[str, Station],
    live: bool,
) -> Today:
    """See `inputs.prepare` for the parameters."""
    quarters = _with_readings(_base_quarters(base), readings)
    request = quarters["request"].to_numpy()
    position = np.arange(len(quarters)) - np.searchsorted(request, request)
    row_of = np.full((request.max(initial=0) + 1, LONGEST_DAY_QUARTERS), -1)
    row_of[request, position] = np.arange(len(quarters))
    rows = row_of[updates["request"].to_numpy()]

    def by_update(name: str, after_the_day: float) -> Floats:
        return np.append(quarters[name].to_numpy(), after_the_day)[rows]

    known_until = unix_seconds(updates["issue_time"])[:, None].astype(float)
    if not live:
        delay_hours = per_row(updates, stations, lambda station: _delay_hours(station, POWER in readings))
        known_until -= delay_hours[:, None] * HOUR_S
    clear, sample_end = by_update("clear", 0), by_update("sample_end", np.inf)
    known = (sample_end <= known_until) & (clear > LEAST_LIGHT * clear.max(axis=1, keepdims=True))
    faulty = by_update("flagged_at", np.inf) <= known_until
    measured = by_update("measured", np.nan)
    sound = known & ~faulty & ~np.isnan(measured)
    return Today(
        end=by_update("end", 0).astype(np.int64),
        clear=clear,
        base_mean=by_update("base_mean", 0),
        base_spread=by_update("base_spread", 0),
        measured=np.where(sound, measured, 0),
        sample_end=sample_end,
        sound=sound,
        left_out=known & faulty,
        fault=by_update("fault", -1).astype(int),
    )


def _delay_hours(station: Station, power: bool) -> float:
    """The power of a plant without a meter is worked out from its sensor."""
    return station.meter.delay_hours if power and station.meter else station.delay_hours


def _base_quarters(base: IntervalForecast) -> pd.DataFrame:
    """The base by quarter-hour. Within an hourly interval, it follows the slope of the clear day."""
    start, end = (unix_seconds(base.intervals[name]) for name in ("start", "end"))
    count = (end - start) // QUARTER_S
    interval, quarter = consecutive(start // QUARTER_S, count)
    request, clear = base.intervals["request"].to_numpy(), base.intervals["clear"].to_numpy(float)

    from_middle = ((quarter + 0.5) * QUARTER_S - ((start + end) / 2)[interval]) / (end - start)[interval]
    neighbour = (interval + np.sign(from_middle).astype(int)).clip(0, len(start) - 1)
    neighbour = np.where(request[neighbour] == request[interval], neighbour, interval)
    sloping = clear[interval] + np.abs(from_middle) * (clear[neighbour] - clear[interval])
    shape = np.nan_to_num(ratio(sloping, (sum_by(interval, sloping, len(start)) / count)[interval]), nan=1)

    p10, p90 = base.at([0.1, 0.9]).to_numpy().T
    columns = {
        "request": request[interval],
        "station": base.intervals["station"].array[interval],
        "start": as_moments(quarter * QUARTER_S),
        "end": (quarter + 1) * QUARTER_S,
        "clear": clear[interval] * shape,
        "base_mean": base.mean().to_numpy()[interval] * shape,
        "base_spread": (p90 - p10)[interval] * shape,
    }
    return pd.DataFrame(columns, copy=False)


def _with_readings(quarters: pd.DataFrame, readings: pd.DataFrame) -> pd.DataFrame:
    """Adds `measured`, `sample_end`, `fault` (its code) and `flagged_at`. Never is at infinity."""
    if readings.empty:
        return quarters.assign(measured=np.nan, sample_end=np.inf, fault=-1, flagged_at=np.inf)
    row = find_rows(readings, quarters, "start")
    value, share = (POWER, "measured_share") if POWER in readings else ("sound_ghi_w_m2", "sound_share")
    measured = readings[value].to_numpy(float)[row].clip(min=0)
    measured[readings[share].to_numpy()[row] < LEAST_MEASURED_SHARE] = np.nan
    sample_end = unix_seconds(readings["sample_end"])[row].astype(float)
    # A quarter-hour counts once it is whole, as in a backtest, which never sees it half filled.
    whole = (row >= 0) & ~readings["daily"].to_numpy()[row] & (sample_end >= quarters["end"].to_numpy())

    fault = readings["fault"].astype(FAULTS).cat.codes.to_numpy()[row]
    if POWER in readings:
        # Snow is no weather, but it lasts, so the meter is the best guide to the next hours.
        faulty = (fault >= 0) & (fault != FAULTS.categories.get_loc("snow"))
        flagged_at = np.where(faulty, unix_seconds(readings["flagged_at"])[row], np.inf)
    else:
        flagged_at = np.where((fault >= 0) & np.isnan(measured), sample_end, np.inf)
    sample_end[~whole] = np.inf
    return quarters.assign(measured=measured, sample_end=sample_end, fault=fault, flagged_at=flagged_at)
