"""The table that the backtest-only models read, from the same known days as the live models' features."""

import numpy as np
import pandas as pd

from clearcast.features.arrays import Columns, feature_table
from clearcast.features.guided import QUARTERS, index_by_part
from clearcast.features.intervals import sunset_hour_angle
from clearcast.features.known_days import DAYS_NEEDED, KnownDays, known_days
from clearcast.series.lookup import find_rows
from clearcast.series.quantities import WEATHER
from clearcast.series.records import Records
from clearcast.solar.clear_sky import clear_sky_quarters, daily_totals
from clearcast.solar.geometry import ephemeris
from clearcast.tables import Floats, per_row
from clearcast.times import DAY_S, HOUR_S, YEAR_DAYS
from clearcast.times.columns import as_dates, as_moments, day_starts, unix_seconds

LAGS = 32


def patterns(records: Records, requests: pd.DataFrame) -> pd.DataFrame:
    """A row for each request, labelled with its day's number since 1970.

    `lag_N` is the Nth last good day's index. `last_` marks the last observed day, `part_N` is its index in
    four parts of equal clear-sky energy, and the weather is that day's too.
    """
    known = known_days(records, requests)
    last_days = requests[["station"]].assign(date=as_dates(known.last_day))
    last_sky = clear_sky_quarters(records.stations, last_days)
    year_rad = known.target_day * (2 * np.pi / YEAR_DAYS)
    columns = {
        **{f"lag_{n}": lag for n, lag in enumerate(_lags(known).T, 1)},
        "month": requests["date"].dt.month.to_numpy(),
        "gap": known.gap_days,
        "season_sin": np.sin(year_rad),
        "season_cos": np.cos(year_rad),
        **_sun(records, requests, clear_sky_quarters(records.stations, requests)),
        **{f"last_{name}": values for name, values in _sun(records, last_days, last_sky).items()},
        **{f"part_{n}": part for n, part in enumerate(_parts(records, known, last_days, last_sky).T, 1)},
        **{name: known.last(name) for name in WEATHER},
    }
    return feature_table(columns).astype({"month": int, "gap": int}).set_axis(known.target_day)


def _lags(known: KnownDays) -> Floats:
    """By (request, lag)."""
    calendar, station = known.calendar, known.open_day.station
    good = ~np.isnan(calendar.grid("clearsky_index"))
    lags, day = [known.last("clearsky_index")], known.last_day
    for _ in range(LAGS - 1):
        day = calendar.newest(good, station, day - 1)
        remembered = day >= known.issue_day - DAYS_NEEDED
        lags.append(np.where(remembered, calendar.at("clearsky_index", station, day), np.nan))
    return np.column_stack(lags)


def _parts(records: Records, known: KnownDays, last_days: pd.DataFrame, sky: pd.DataFrame) -> Floats:
    """By (request, part)."""
    readings, ghi = records.readings, np.full(len(sky), np.nan)
    if len(readings):
        row, day = find_rows(readings, sky, "start"), sky["day"].to_numpy()
        ended = unix_seconds(readings["sample_end"])[row] <= unix_seconds(known.open_day.known_until)[day]
        usable = (row >= 0) & ended & ~readings["daily"].to_numpy()[row]
        ghi = np.where(usable, readings["sound_ghi_w_m2"].to_numpy()[row], np.nan)
    ghi_clear = sky["ghi_clear_w_m2"].to_numpy() * ~np.isnan(ghi)
    return index_by_part(sky["day"].to_numpy(), ghi, ghi_clear, len(last_days), QUARTERS)


def _sun(records: Records, days: pd.DataFrame, sky: pd.DataFrame) -> Columns:
    noon = as_moments(unix_seconds(day_starts(records.stations, days)) + DAY_S // 2)
    latitude_rad = np.radians(per_row(days, records.stations, lambda station: station.latitude))
    totals, sunset_rad = daily_totals(sky), sunset_hour_angle(latitude_rad, ephemeris(noon).declination_rad)
    return {
        "clear_sky_wh_m2": totals["ghi_clear_wh_m2"].to_numpy(),
        "top_wh_m2": totals["ghi_extra_wh_m2"].to_numpy(),
        "day_length_h": sunset_rad / np.pi * DAY_S / HOUR_S,
    }
