"""The calendar of a station's days."""

from calendar import Calendar
from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.solar.clear_sky import clear_sky_energy
from clearcast.store.track_record import DayOutcome
from clearcast.tables import station_column
from clearcast.times import HOUR_S, from_unix, local_date

MOST_MONTHS, FEWEST_MONTHS = 12, 3


def with_gaps_flagged(station: Station, days: Sequence[DayOutcome], now: float) -> list[DayOutcome]:
    """Once the record has begun, a day without a reading is `missing`, or `no_sun` if it needed none."""
    began = next((day.date for day in days if day.observed or day.flag), date.max)
    awaited_from = local_date(station.timezone, from_unix(now - station.delay_hours * HOUR_S))
    gaps = [day.date for day in days if began < day.date < awaited_from and not (day.observed or day.flag)]
    if not gaps:
        return list(days)
    table = pd.DataFrame(
        {"station": station_column([station.id], len(gaps)), "date": np.array(gaps, "datetime64[s]")}
    )
    sunless = clear_sky_energy({station.id: station}, table)["no_sun"]
    flags = {day: "no_sun" if dark else "missing" for day, dark in zip(gaps, sunless, strict=True)}
    return [day._replace(flag=flags.get(day.date, day.flag)) for day in days]


def calendar_months(days: Sequence[DayOutcome]) -> dict[date, list[DayOutcome | None]]:
    """By each month's first day, its cells from a Monday on. It starts where the station's record does."""
    by_date = {day.date: day for day in days}
    months = sorted({day.replace(day=1) for day in by_date})[-MOST_MONTHS:]
    began = next((day.date for day in days if day.observed or day.flag or day.published), date.max)
    return {
        month: [
            by_date.get(day, DayOutcome(day)) if day.month == month.month else None
            for day in Calendar().itermonthdates(month.year, month.month)
        ]
        for month in months
        if month >= began.replace(day=1) or month in months[-FEWEST_MONTHS:]
    }
