"""The days before each request: those that lead up to its target, and the last that its meter has shown."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.plant import PlantModel
from clearcast.power.daylight import Daylight, daylight_of
from clearcast.series.lookup import row_keys
from clearcast.series.records import Records
from clearcast.solar.clear_sky import clear_sky_quarters
from clearcast.tables import Ints, per_row
from clearcast.times import HOUR_S
from clearcast.times.columns import as_dates, as_moments, day_numbers, day_starts, station_dates, unix_seconds

RECENT_DAYS = 15  # Two weeks and the day in progress. Three or five weeks validated no better.
LEAD_UP_DAYS = 7
# A past day's guidance is read as it stood at this hour of that day: its last forecast before sunrise.
GUIDANCE_READ_AT_H = 6


@dataclass(frozen=True)
class Past:
    """Requests share their past days, so these are listed once. `lead_up` and `recent` are rows of them."""

    daylight: Daylight
    lead_up: Ints  # By (request, days before the target less one).
    recent: Ints  # By (request, days before that of `known_until`).
    known_until: pd.DatetimeIndex  # For each request, how far its meter had been read.


def past_of(records: Records, plants: Mapping[str, PlantModel], requests: pd.DataFrame) -> Past:
    issue_s = unix_seconds(requests["issue_time"])
    known_until = as_moments(issue_s - per_row(requests, records.stations, meter_delay_s))
    newest_day = day_numbers(station_dates(records.stations, requests, known_until))
    day = np.hstack(  # By (request, day).
        [
            day_numbers(requests["date"])[:, None] - 1 - np.arange(LEAD_UP_DAYS),
            newest_day[:, None] - np.arange(RECENT_DAYS),
        ]
    )
    request = np.repeat(np.arange(len(requests)), day.shape[1])
    wanted = pd.DataFrame({"station": requests["station"].array[request], "date": as_dates(day.ravel())})
    morning_s = unix_seconds(day_starts(records.stations, wanted)) + GUIDANCE_READ_AT_H * HOUR_S
    read_at_s = np.minimum(morning_s, issue_s[request])
    first, row = distinct(row_keys("date", wanted)[0], read_at_s)

    days = wanted.take(first).reset_index(drop=True).assign(issue_time=as_moments(read_at_s[first]))
    daylight = daylight_of(records, plants, days, clear_sky_quarters(records.stations, days))
    lead_up, recent = np.hsplit(row.reshape(day.shape), [LEAD_UP_DAYS])
    return Past(daylight, lead_up, recent, known_until)


def meter_delay_s(station: Station) -> int:
    return round(station.meter.delay_hours * HOUR_S) if station.meter else 0


def distinct(first_key: Ints, second_key: Ints) -> tuple[Ints, Ints]:
    """One row for each distinct pair of keys, in their order, and which of those each row equals."""
    (_, first_rank), (_, second_rank) = (
        np.unique(key, return_inverse=True) for key in (first_key, second_key)
    )
    _, first, same = np.unique(
        first_rank * len(second_key) + second_rank, return_index=True, return_inverse=True
    )
    return first, same
