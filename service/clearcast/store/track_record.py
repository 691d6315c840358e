"""A station's measured days, and how its forecasts of them turned out."""

import json
from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

from clearcast.store.connection import AMONG, Db
from clearcast.store.states import SlotLead
from clearcast.times import ONE_DAY


class MeasuredDay(NamedTuple):
    date: date
    ghi_wh_m2: float | None = None
    clear_sky_wh_m2: float | None = None
    index: float | None = None  # type: ignore[assignment]
    class_2: int | None = None
    class_3: int | None = None
    flag: str | None = None  # None for a good day.
    energy_kwh: float | None = None  # The meter's, flagged or not.
    meter_flag: str | None = None

    def as_row(self, with_energy: bool) -> dict[str, object]:
        """As `clearcast history` and the API give it."""
        left_out = ("meter_flag",) if with_energy else ("meter_flag", "energy_kwh")
        row = self._asdict() | {"date": str(self.date)}
        return {name: value for name, value in row.items() if name not in left_out}


class DayOutcome(NamedTuple):
    """Where there is a forecast, all three classes are by the thresholds that it was issued with."""

    date: date
    clearsky_index: float | None = None
    flag: str | None = None
    observed: int | None = None
    published: int | None = None
    persistence: int | None = None
    missed: bool = False


def measured_days(
    db: Db, stations: Iterable[str], first: date = date.min, last: date = date.max
) -> dict[str, dict[date, MeasuredDay]]:
    """Each station's days in order. One for which nothing was read is left out."""
    found: dict[str, dict[date, MeasuredDay]] = {station: {} for station in stations}
    rows = db.execute(
        f"""SELECT station, date, ghi_wh_m2, clear_sky_wh_m2, "index", class_2, class_3, nullif(flag, 'good'),
            energy_kwh, nullif(meter_flag, 'good')
        FROM station_days WHERE station {AMONG} AND date BETWEEN ? AND ? ORDER BY station, date""",
        (json.dumps(list(found)), str(first), str(last)),
    )
    for station, text, *values in rows:
        day = date.fromisoformat(text)
        found[station][day] = MeasuredDay(day, *values)
    return found


def dates_between(first: date, last: date) -> Iterator[date]:
    return (first + number * ONE_DAY for number in range((last - first).days + 1))


def day_outcomes(
    db: Db, station: str, lead: SlotLead, classes: int, first: date, last: date
) -> list[DayOutcome]:
    """One for every day from `first` to `last`."""
    rows = db.execute(
        f"""WITH RECURSIVE calendar (date) AS (
            SELECT :first UNION ALL SELECT date(date, '+1 day') FROM calendar WHERE date < :last
        )
        SELECT json_group_array(json_array(
            calendar.date, days."index",
            CASE status WHEN 'no_sun' THEN status ELSE nullif(days.flag, 'good') END,
            coalesce(observed, class_{classes}), published, persistence, calendar.date IN (
                SELECT date FROM misses WHERE (station, slot, days_ahead) = (:station, :slot, :days_ahead))
        ))
        FROM calendar
        LEFT JOIN station_days AS days ON days.station = :station AND days.date = calendar.date
        LEFT JOIN (
            SELECT date, status, observed_{classes} AS observed, published_{classes} AS published,
                persistence_{classes} AS persistence
            FROM outcomes WHERE (station, slot, days_ahead) = (:station, :slot, :days_ahead)
            AND date BETWEEN :first AND :last
        ) AS issued ON issued.date = calendar.date""",
        {"station": station, "first": str(first), "last": str(last), **lead._asdict()},
    )
    return [
        DayOutcome(date.fromisoformat(day), *rest) for day, *rest in sorted(json.loads(rows.fetchone()[0]))
    ]
