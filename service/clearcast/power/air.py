"""The air temperature for the physical model, on days for which the guidance gives none."""

import numpy as np
import pandas as pd

from clearcast.series.lookup import find_rows
from clearcast.series.records import Records
from clearcast.tables import Floats, per_row, ratio
from clearcast.times import HOUR_S
from clearcast.times.columns import as_dates, as_moments, day_numbers, station_dates, unix_seconds

AIR_DAYS = 7
# Weighted by the sun, the air is about this far from the day's low to its high, or this far above its mean.
DAYTIME_SHARE_OF_RANGE, DAYTIME_ABOVE_MEAN_K = 0.75, 2.0


def recent_air_c(records: Records, requests: pd.DataFrame) -> Floats:
    """The daytime temperature of the last week that the station had measured by each issue time, or NaN."""
    columns = ["temp_c", "temp_min_c", "temp_max_c"]
    if records.days.columns.intersection(columns).empty:
        return np.full(len(requests), np.nan)
    mean, low, high = records.days.reindex(columns=columns).to_numpy(float).T
    by_range = low + DAYTIME_SHARE_OF_RANGE * (high - low)
    daytime_c = np.append(np.where(np.isnan(by_range), mean + DAYTIME_ABOVE_MEAN_K, by_range), np.nan)

    delay_s = per_row(requests, records.stations, lambda station: round(station.delay_hours * HOUR_S))
    known_until = as_moments(unix_seconds(requests["issue_time"]) - delay_s)
    day = (
        day_numbers(station_dates(records.stations, requests, known_until))[:, None] - 1 - np.arange(AIR_DAYS)
    )
    week = pd.DataFrame(
        {"station": requests["station"].array.repeat(AIR_DAYS), "date": as_dates(day.ravel())}
    )
    week_c = daytime_c[find_rows(records.days, week, "date")].reshape(day.shape)
    return ratio(np.nansum(week_c, axis=1), (~np.isnan(week_c)).sum(axis=1))
