"""What the meter showed in given quarter-hours, and whether that was the plant's answer to the weather."""

import numpy as np
import pandas as pd

from clearcast.guidance.newest import first_rows
from clearcast.series.days import is_excluded
from clearcast.series.lookup import find_rows
from clearcast.series.records import Records
from clearcast.tables import Floats, Ints, Mask, ratio, station_codes, sum_by
from clearcast.times import DAY_S, MINUTE_S, QUARTER_S
from clearcast.times.columns import as_moments, unix_seconds

LEAST_MEASURED_SHARE = 0.5  # Of a quarter-hour. Less says little about its mean.
NEVER_S = 2**36  # A Unix time beyond any issue time.


def metered_quarters(records: Records, quarters: pd.DataFrame) -> pd.DataFrame:
    """The meter at each row of `quarters`. A longer sample is spread along the shape that is expected.

    Parameters
    ----------
    records : with a meter that has been through `plant.screen_meter`.
    quarters : whole days of `Daylight.quarters`. They are in true time, and the meter's clock may not be.

    Returns
    -------
    - `power_kw`: NaN where nothing was measured, or the station's settings exclude the day;
    - `sample_quarters`: how many quarter-hours the sample spans, and `sample_end`, when it ended;
    - `unsound_from`: from when it was known to be faulty or limited; in the far future if it is sound;
    - `snow` and `outage`: whether that is the fault.
    """
    meter, rows = records.meter, len(quarters)
    power_kw, sample_quarters = np.full(rows, np.nan), np.zeros(rows, int)
    sample_end_s, unsound_from_s = np.full(rows, NEVER_S), np.full(rows, NEVER_S)
    snow, outage = np.zeros(rows, bool), np.zeros(rows, bool)
    if len(meter) and rows:
        row = _meter_rows(meter, quarters)
        found = np.flatnonzero(row >= 0)
        row = row[found]
        spread_kw, spanned = _spread_samples(meter)
        power_kw[found], sample_quarters[found] = spread_kw[row], spanned[row]
        if (daily := meter["daily"].to_numpy()[row]).any():
            power_kw[found[daily]] *= _shape_of_day(quarters)[found[daily]]
        sample_end_s[found] = unix_seconds(meter["sample_end"])[row]
        faulty = meter["fault"].notna().to_numpy()[row]
        unsound_from_s[found[faulty]] = unix_seconds(meter["flagged_at"])[row[faulty]]
        snow[found], outage[found] = ((meter["fault"] == name).to_numpy()[row] for name in ("snow", "outage"))
    columns = {
        "power_kw": np.where(is_excluded(records.stations, quarters), np.nan, power_kw),
        "sample_quarters": sample_quarters,
        "sample_end": as_moments(sample_end_s),
        "unsound_from": as_moments(unsound_from_s),
        "snow": snow,
        "outage": outage,
    }
    return pd.DataFrame(columns, quarters.index, copy=False)


def under_snow(metered: pd.DataFrame, snow_expected: Mask) -> Mask:
    """Snow is a fault to the classes, but weather to the power. Deep snow looks like an outage."""
    return np.asarray(metered["snow"].to_numpy() | metered["outage"].to_numpy() & snow_expected)


def _meter_rows(meter: pd.DataFrame, quarters: pd.DataFrame) -> Ints:
    """The row of each quarter-hour, or else of its day's total, or -1."""
    daily = meter["daily"].to_numpy()
    true_start_s = unix_seconds(meter["start"]) - meter["clock_offset_min"].to_numpy(np.int64) * MINUTE_S
    row = _find(meter, ~daily, "start", true_start_s, quarters)
    if daily.any():
        row = np.where(row >= 0, row, _find(meter, daily, "date", unix_seconds(meter["date"]), quarters))
    return row


def _find(meter: pd.DataFrame, among: Mask, column: str, seconds: Ints, quarters: pd.DataFrame) -> Ints:
    rows = np.flatnonzero(among)
    _, station = station_codes(meter)
    # When a clock is set forward, two rows have the same true time. The first is known first.
    _, first = np.unique(station[rows] * NEVER_S + seconds[rows], return_index=True)
    rows = rows[first]
    table = pd.DataFrame({"station": meter["station"].array[rows], column: as_moments(seconds[rows])})
    return np.append(rows, -1)[find_rows(table, quarters, column)]


def _spread_samples(meter: pd.DataFrame) -> tuple[Floats, Ints]:
    """Each row's power, with a sample's energy spread along the clear day; and the sample's quarter-hours."""
    daily = meter["daily"].to_numpy()
    measured = (meter["measured_share"].to_numpy() >= LEAST_MEASURED_SHARE) & ~meter["unfinished"].to_numpy()
    power_kw = np.where(measured, meter["power_kw"].to_numpy(float).clip(min=0), np.nan)
    first = first_rows(station_codes(meter)[1], unix_seconds(meter["sample_end"]))
    rows = np.diff(first, append=len(meter))
    clear_kw = meter["clear_kw"].to_numpy(float)
    shape = ratio(clear_kw, np.repeat(np.add.reduceat(clear_kw, first) / rows, rows))
    return power_kw * np.nan_to_num(shape, nan=1), np.where(daily, DAY_S // QUARTER_S, np.repeat(rows, rows))


def _shape_of_day(quarters: pd.DataFrame) -> Floats:
    """Each quarter-hour's power over the day's 24-hour mean: by the guidance, or else by the clear sky."""
    day, guided_kw = quarters["day"].to_numpy(), quarters["guided_kw"].to_numpy()
    days = day.max() + 1
    shape = np.where(sum_by(day, guided_kw, days)[day] > 0, guided_kw, quarters["clear_kw"].to_numpy())
    return ratio(shape * (DAY_S // QUARTER_S), sum_by(day, shape, days)[day])
