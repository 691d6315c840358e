"""One series of a plant's or portfolio's power from now on, for the programs that steer batteries.

It is put together from the messages as they were issued, so it holds no number that they do not.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic_core import from_json

from clearcast.times import HOUR_S, ONE_DAY, QUARTER_S, from_unix, iso_utc, local_date, local_moment

DEFAULT_HOURS = 48
LONGEST_HOURS = 8 * 24  # A slot looks at most seven days beyond today.
W_PER_KW = 1000
_KWH_DECIMALS = 3


class Measured(NamedTuple):
    """What the meter has counted today, and the moment that it reaches to."""

    energy_kwh: float
    until: datetime


class Interval(NamedTuple):
    start_s: int  # Unix seconds.
    end_s: int
    power_kw: dict[str, float]  # As in the message: `mean`, each `pN`, and any `bid`.
    issued_at: str
    status: str


@dataclass(frozen=True)
class PowerSeries:
    """An energy is None unless forecasts cover all of its span: missing is never zero."""

    now: datetime
    timezone: str
    intervals: list[Interval]  # In order. The first may have begun before now.
    measured: Measured | None
    today_kwh: float | None
    rest_of_today_kwh: float | None
    tomorrow_kwh: float | None

    def as_json(self) -> dict[str, Any]:
        under_way = [one for one in self.intervals[:1] if one.start_s <= self.now.timestamp()]
        return {
            "schema": 1,
            "at": iso_utc(self.now),
            "timezone": self.timezone,
            "now_kw": under_way[0].power_kw["mean"] if under_way else None,
            "today_kwh": self.today_kwh,
            "rest_of_today_kwh": self.rest_of_today_kwh,
            "tomorrow_kwh": self.tomorrow_kwh,
            "measured_kwh": self.measured and round(self.measured.energy_kwh, _KWH_DECIMALS),
            "measured_until": self.measured and iso_utc(self.measured.until),
            "intervals": [
                {
                    "start": _stamp(one.start_s),
                    "end": _stamp(one.end_s),
                    "power_kw": one.power_kw,
                    "issued_at": one.issued_at,
                    "status": one.status,
                }
                for one in self.intervals
            ],
        }

    def as_evcc(self) -> list[dict[str, Any]]:
        """The rates of a custom solar tariff, in W.

        evcc takes a value for the power at `start`, so an hour's mean would come half an hour early.
        """
        return [
            {"start": _stamp(start_s), "end": _stamp(start_s + QUARTER_S), "value": _watts(power_kw["mean"])}
            for start_s, power_kw in self._quarter_hours()
        ]

    def as_emhass(self) -> dict[str, dict[str, float]]:
        """Runtime parameters, in W. With time stamps, EMHASS fits them to its own step and horizon."""
        quarter_hours = [(_stamp(start_s), power_kw) for start_s, power_kw in self._quarter_hours()]
        return {
            parameter: {start: _watts(power_kw[name]) for start, power_kw in quarter_hours}
            for parameter, name in (("pv_power_forecast", "mean"), ("pv_power_forecast_p10", "p10"))
        }

    def _quarter_hours(self) -> Iterator[tuple[int, dict[str, float]]]:
        for one in self.intervals:
            for start_s in range(one.start_s, one.end_s, QUARTER_S):
                yield start_s, one.power_kw


FORMATS = {"json": PowerSeries.as_json, "evcc": PowerSeries.as_evcc, "emhass": PowerSeries.as_emhass}


def power_series(
    messages: Iterable[str],
    timezone: str,
    now: datetime,
    measured: Measured | None = None,
    hours: float = DEFAULT_HOURS,
) -> PowerSeries:
    """The newest forecast of each interval in the coming `hours`, and the energy of today and tomorrow.

    Parameters
    ----------
    messages : the JSON of day forecasts and updates, in any order. Include today's forecast even if there
        is an update, which begins only at its own issue time.
    timezone : of today and tomorrow. A portfolio's messages may be for the days of another zone.
    measured : None without a meter. Today's energy is this, and from where it ends the forecast means.
    """
    intervals = _newest_intervals(messages)
    now_s, today = now.timestamp(), local_date(timezone, now)
    today_s, tomorrow_s, after_tomorrow_s = (_day_start(timezone, today + n * ONE_DAY) for n in range(3))
    if measured and not today_s < measured.until.timestamp() <= tomorrow_s:
        measured = None
    so_far_kwh, so_far_s = (measured.energy_kwh, measured.until.timestamp()) if measured else (0, today_s)
    return PowerSeries(
        now,
        timezone,
        [one for one in intervals if one.end_s > now_s and one.start_s < now_s + hours * HOUR_S],
        measured,
        today_kwh=_energy_kwh(intervals, so_far_s, tomorrow_s, so_far_kwh),
        rest_of_today_kwh=_energy_kwh(intervals, now_s, tomorrow_s),
        tomorrow_kwh=_energy_kwh(intervals, tomorrow_s, after_tomorrow_s),
    )


def _newest_intervals(texts: Iterable[str]) -> list[Interval]:
    """In order, without overlap. A profile is one unbroken span, and cuts that span out of older ones."""
    intervals: list[Interval] = []
    for message in sorted(map(from_json, texts), key=_precedence):
        if newer := _intervals_of(message):
            first_s, last_s = newer[0].start_s, newer[-1].end_s
            before = [one for one in intervals if one.start_s < first_s]
            after = [one for one in intervals if one.end_s > last_s]
            if before:
                before[-1] = before[-1]._replace(end_s=min(before[-1].end_s, first_s))
            if after:
                after[0] = after[0]._replace(start_s=max(after[0].start_s, last_s))
            intervals = before + newer + after
    return intervals


def _precedence(message: dict[str, Any]) -> tuple[datetime, bool]:
    """Within one second an update wins, since it has seen today's readings."""
    is_update = "days_ahead" not in message
    return datetime.fromisoformat(message["issued_at"]), is_update


def _intervals_of(message: dict[str, Any]) -> list[Interval]:
    issued_at, status = message["issued_at"], message["status"]
    return [
        Interval(_seconds(row["start"]), _seconds(row["end"]), _with_mean(row["power_kw"]), issued_at, status)
        for row in message["profile"]
        if row.get("power_kw")
    ]


def _with_mean(power_kw: dict[str, float]) -> dict[str, float]:
    """A forecast from before an upgrade has only quantiles."""
    return power_kw if "mean" in power_kw else power_kw | {"mean": power_kw["p50"]}


def _energy_kwh(intervals: list[Interval], start_s: float, end_s: float, plus_kwh: float = 0) -> float | None:
    overlaps = [
        (min(one.end_s, end_s) - max(one.start_s, start_s), one.power_kw["mean"])
        for one in intervals
        if one.end_s > start_s and one.start_s < end_s
    ]
    if round(end_s - start_s - sum(seconds for seconds, _ in overlaps)) > 0:
        return None
    return round(plus_kwh + sum(seconds * mean_kw for seconds, mean_kw in overlaps) / HOUR_S, _KWH_DECIMALS)


def _day_start(timezone: str, day: date) -> float:
    return local_moment(timezone, day).timestamp()


def _watts(power_kw: float) -> float:
    return round(power_kw * W_PER_KW, 1)


# A fleet's stations share their few hundred stamps.
@lru_cache(maxsize=2048)
def _seconds(stamp: str) -> int:
    return int(datetime.fromisoformat(stamp).timestamp())


@lru_cache(maxsize=2048)
def _stamp(seconds: int) -> str:
    return iso_utc(from_unix(seconds))
