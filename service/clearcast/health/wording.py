"""Figures as people read them."""

from datetime import date
from math import inf

from clearcast.times import DAY_S, HOUR_S, MINUTE_S, from_unix, zone_info

UNKNOWN = "–"
NEAR_DAYS = {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}  # By their distance from today.
WH_PER_KWH = 1000
WHOLE_FROM, TENTHS_FROM = 100, 10


def duration(seconds: float) -> str:
    if seconds == inf:
        return "no data"
    if seconds < MINUTE_S:
        return "under 1 min"
    if seconds < 2 * HOUR_S:
        return f"{seconds // MINUTE_S:.0f} min"
    return f"{seconds // HOUR_S:.0f} h" if seconds < 2 * DAY_S else f"{seconds // DAY_S:.0f} days"


def percent(share: float | None, form: str = ".0%") -> str:
    return UNKNOWN if share is None else format(share, form.replace(".", "z."))


def chance(probability: float) -> str:
    """Rounding must not promise certainty."""
    return {"0%": "<1%", "100%": ">99%"}.get(text := percent(probability), text)


def amount(value: float | None, largest: float | None = None) -> str:
    """Three digits or more, from a balcony's output to a portfolio's. A column goes by its largest value."""
    if value is None:
        return UNKNOWN
    size = abs(value) if largest is None else largest
    decimals = 0 if size >= WHOLE_FROM or size == 0 else 1 if size >= TENTHS_FROM else 2
    return f"{value:z,.{decimals}f}"


def energy(*kwh: float) -> str:
    """One amount, or a range."""
    return " to ".join(amount(each, max(map(abs, kwh))) for each in kwh) + " kWh"


def irradiation(*wh_m2: float) -> str:
    return " to ".join(f"{each / WH_PER_KWH:.2f}" for each in wh_m2) + " kWh/m²"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def short_date(day: date | str, year: bool = False) -> str:
    day = date.fromisoformat(str(day))
    return f"{day:%a} {day.day} {day:%b}" + (f" {day.year}" if year else "")


def day_name(day: date, today: date) -> str:
    return NEAR_DAYS.get((day - today).days, f"{day:%A}")


def date_and_time(at: float, timezone: str) -> str:
    local = from_unix(at).astimezone(zone_info(timezone))
    return f"{short_date(local.date(), year=True)}, {local:%H:%M %Z}"


def clock_time(at: float, timezone: str, now: float) -> str:
    """As in "tomorrow at 04:00 CET"."""
    local, today = (from_unix(moment).astimezone(zone_info(timezone)) for moment in (at, now))
    near = NEAR_DAYS.get((local.date() - today.date()).days, "").lower()
    return f"{near or 'on ' + short_date(local.date(), local.year != today.year)} at {local:%H:%M %Z}"


def days_ahead(count: int) -> str:
    return {0: "the same day", 1: "the next day"}.get(count, f"{count} days ahead")
