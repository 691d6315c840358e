"""The calendar of a station's days."""

from calendar import Calendar
from collections.abc import Sequence
from datetime import date

from clearcast.store.track_record import DayOutcome

MOST_MONTHS, FEWEST_MONTHS = 12, 3


def with_missing_flagged(days: Sequence[DayOutcome], awaited_from: date) -> list[DayOutcome]:
    """A day without a reading is `missing` once the record has begun, unless its values are still awaited."""
    began = next((day.date for day in days if day.observed or day.flag), date.max)
    return [
        day._replace(flag="missing")
        if began < day.date < awaited_from and not (day.observed or day.flag)
        else day
        for day in days
    ]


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
