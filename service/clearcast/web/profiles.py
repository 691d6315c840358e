"""One day's intervals in local time: the forecast, the newest update, and what was measured."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from statistics import fmean

from clearcast.store.states import Message
from clearcast.times import ONE_DAY, QUARTER_S, local_moment, zone_info

QUARTER = timedelta(seconds=QUARTER_S)
DARK_BELOW = 0.002  # Of the day's highest value. Sensors and meters read a little at night.


@dataclass(frozen=True)
class ProfileRow:
    start: datetime
    end: datetime
    forecast: dict[str, float]  # By level, such as `p10` or `mean`; empty if there is none.
    update: float | None  # Its P50.
    measured: float | None

    @property
    def highest(self) -> float:
        return max(self.forecast.get("p90", 0), self.update or 0, self.measured or 0)


def profile_rows(
    day: date,
    timezone: str,
    quantity: str,
    forecast: Message | None,
    update: Message | None = None,
    measured: Mapping[datetime, float] | None = None,
) -> list[ProfileRow]:
    """The intervals from just before the first light to just after the last.

    `quantity` is `power_kw` or `ghi_w_m2`. `measured` holds its mean by the start of each quarter-hour, and
    an interval has a measured value only if all its quarter-hours have one.
    """
    issued = _by_interval(forecast, quantity)
    updated = {
        quarter: quantiles["p50"]
        for interval, quantiles in _by_interval(update, quantity).items()
        if quantiles
        for quarter in _quarter_starts(*interval)
    }
    whole_day = _quarter_starts(local_moment(timezone, day), local_moment(timezone, day + ONE_DAY))
    zone, rows = zone_info(timezone), []
    for start, end in issued or [(start, start + QUARTER) for start in whole_day]:
        quarters = _quarter_starts(start, end)
        update_p50 = _mean_if_whole([updated.get(quarter) for quarter in quarters])
        measured_mean = _mean_if_whole([(measured or {}).get(quarter) for quarter in quarters])
        local_start, local_end = start.astimezone(zone), end.astimezone(zone)
        rows.append(
            ProfileRow(local_start, local_end, issued.get((start, end), {}), update_p50, measured_mean)
        )
    dark = DARK_BELOW * max(row.highest for row in rows)
    lit = [number for number, row in enumerate(rows) if row.highest > dark]
    return rows[max(lit[0] - 1, 0) : lit[-1] + 2] if lit else []


def _by_interval(message: Message | None, quantity: str) -> dict[tuple[datetime, datetime], dict[str, float]]:
    return {
        (_utc(interval["start"]), _utc(interval["end"])): interval.get(quantity) or {}
        for interval in (message["profile"] if message else ())
    }


def _mean_if_whole(quarters: list[float | None]) -> float | None:
    known = [value for value in quarters if value is not None]
    return fmean(known) if len(known) == len(quarters) else None


def _utc(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)


def _quarter_starts(start: datetime, end: datetime) -> list[datetime]:
    return [start + number * QUARTER for number in range((end - start) // QUARTER)]
