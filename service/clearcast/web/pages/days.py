"""One day as the pages show it: its forecast beside what was measured."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from clearcast.health.wording import day_name
from clearcast.series.classes import LABELS
from clearcast.store.states import Message
from clearcast.store.track_record import MeasuredDay
from clearcast.times import ONE_DAY
from clearcast.web import charts
from clearcast.web.pages.query import PageQuery, day_parameter
from clearcast.web.profiles import ProfileRow

LONGEST_LEAD_DAYS = 8  # A slot's seven days, and one for a slot in a zone that is ahead of the station's.


@dataclass(frozen=True)
class DayView:
    today: date
    date: date
    query: PageQuery
    forecast: Message | None
    measured: MeasuredDay | None
    rows: Sequence[ProfileRow] = ()
    update: Message | None = None

    @property
    def name(self) -> str:
        return day_name(self.date, self.today)

    @property
    def parameter(self) -> str:
        return day_parameter(self.date, self.today)

    @property
    def is_over(self) -> bool:
        return self.date < self.today

    @property
    def issued_at(self) -> float | None:
        return _issued_at(self.forecast)

    @property
    def updated_at(self) -> float | None:
        return _issued_at(self.update)

    @property
    def class_forecast(self) -> dict[str, Any] | None:
        """None in polar night, and for a portfolio."""
        return self.forecast.get(self.query.class_key) if self.forecast else None

    @property
    def observed_label(self) -> str | None:
        """By the thresholds that the forecast was issued with, so that the two can be compared."""
        if not self.measured or self.measured.index is None:
            return None
        if self.class_forecast:
            return LABELS[self.query.classes][
                bisect_right(self.class_forecast["thresholds"], self.measured.index)
            ]
        number = self.measured.class_2 if self.query.classes == 2 else self.measured.class_3
        return LABELS[self.query.classes][number - 1] if number else None

    @property
    def class_was_right(self) -> bool | None:
        return (
            self.observed_label == self.class_forecast["label"]
            if self.observed_label and self.class_forecast
            else None
        )

    @property
    def flag(self) -> str | None:
        """Why a measured day has no class, in words."""
        if self.forecast and self.forecast["status"] == "no_sun":
            return "no sun"
        return self.measured.flag.replace("_", " ") if self.measured and self.measured.flag else None

    @property
    def meter_flag(self) -> str | None:
        """What the meter's day is flagged with, where that adds something."""
        if not self.measured or self.measured.meter_flag in (None, "unjudged", self.measured.flag):
            return None
        return str(self.measured.meter_flag).replace("_", " ")

    @property
    def forecast_kwh(self) -> dict[str, float] | None:
        return self.forecast["energy_kwh"] if self.forecast else None

    @property
    def measured_kwh(self) -> float | None:
        return self.measured.energy_kwh if self.measured else None

    @property
    def levels(self) -> list[str]:
        """The columns of its table: the percentiles in order, then the mean and the bid."""
        return ordered_levels(next((row.forecast for row in self.rows if row.forecast), {}))

    def chart(self, now: datetime, at_least: float = 0) -> charts.Chart | None:
        return charts.profile_chart(self.rows, now, at_least)


def _issued_at(message: Message | None) -> float | None:
    return datetime.fromisoformat(message["issued_at"]).timestamp() if message else None


def ordered_levels(quantiles: dict[str, float]) -> list[str]:
    percentiles = sorted(
        (level for level in quantiles if level[1:].isdigit()), key=lambda level: int(level[1:])
    )
    return percentiles + [level for level in ("mean", "bid") if quantiles.get(level) is not None]


def shown_dates(today: date, forecast_dates: Iterable[date]) -> list[date]:
    """Yesterday, today, tomorrow, and each later day that has a forecast."""
    return [
        today - ONE_DAY,
        today,
        today + ONE_DAY,
        *(day for day in forecast_dates if day > today + ONE_DAY),
    ]


def headline_day(days: Sequence[DayView], now: datetime) -> DayView:
    """The first that has a forecast and daylight still to come, or else today."""
    today = next(day for day in days if day.date == day.today)
    coming = [day for day in days if day.forecast and not day.is_over]
    return next((day for day in coming if not day.rows or day.rows[-1].end > now), today)
