"""Station days and moments, one at a time. `times.columns` does the same for tables.

A `date` is a station day, and a `datetime` always has a zone. Nothing here imports NumPy, which
`clearcast status` must not wait for.
"""

from datetime import UTC, date, datetime, time, timedelta
from functools import cache, lru_cache
from zoneinfo import ZoneInfo

MINUTE_S, QUARTER_S, HOUR_S, DAY_S = 60, 900, 3600, 86400
QUARTERS_PER_HOUR = HOUR_S // QUARTER_S
YEAR_DAYS = 365.2425
ONE_DAY = timedelta(days=1)

zone_info = cache(ZoneInfo)  # By itself it keeps eight, and reads the others from disk each time.


def from_unix(seconds: float) -> datetime:
    """The clock and the database count Unix seconds; the forecasting stages take datetimes."""
    return datetime.fromtimestamp(seconds, UTC)


def local_date(timezone: str, moment: datetime) -> date:
    return moment.astimezone(zone_info(timezone)).date()


@lru_cache(maxsize=4096)
def local_moment(timezone: str, day: date, at: time = time()) -> datetime:
    """In UTC. A repeated local time means its first passing; a skipped one moves on by the skip."""
    return datetime.combine(day, at, zone_info(timezone)).astimezone(UTC)


def iso_utc(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
