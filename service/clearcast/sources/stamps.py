"""Time stamps: their formats, and the moments that they mean."""

import re
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from clearcast.sources.base import NotATable, SourceError
from clearcast.tables import Ints
from clearcast.times import DAY_S, HOUR_S, MINUTE_S
from clearcast.times.columns import midnights, unix_seconds

NO_TIME = np.iinfo(np.int64).min
# Outside these, a stamp is a misprint.
EARLIEST, LATEST = unix_seconds(np.array(["1950", "2100"], "datetime64[s]")).tolist()
LEAST_COUNTED_S = 1e8  # A shorter number is a cut stamp or a row count, not a time in the early 1970s.

# Formats that count: the seconds in one step, and the count at the start of 1970.
COUNTS = {"unix": (1, 0), "unix_ms": (1e-3, 0), "unix_ns": (1e-9, 0), "serial": (DAY_S, 25569)}
_MONTH_DAY = r"(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])"
_OFFSET = r"Z|[+-]\d\d(?::?\d\d)?"
_WHOLE = {
    rf"\d{{4}}-\d\d-\d\d[T ]\d\d?:\d\d(:\d\d(\.\d+)?)? ?({_OFFSET})?": "ISO8601",
    rf"(19|20)\d\d{_MONTH_DAY}[0-2]\d": "%Y%m%d%H",
    r"\d{9,10}(\.\d+)?": "unix",
    r"1\d{12}": "unix_ms",
    r"1\d{18}": "unix_ns",
    r"[2-6]\d{4}([.,]\d+)?": "serial",
}
# A date's pattern, and the formats that it may have.
_DATES = {
    r"\d{4}([-/. ])\d\d?\1\d\d?(?!\d)": [r"%Y\1%m\1%d"],
    rf"(?:19|20)\d\d{_MONTH_DAY}": ["%Y%m%d"],
    r"\d\d?\.\d\d?\.\d{4}": ["%d.%m.%Y"],
    r"\d\d?([-/ ])\d\d?\1\d{4}": [r"%d\1%m\1%Y", r"%m\1%d\1%Y"],
    r"\d\d?([-/.])\d\d?\1\d\d(?!\d)": [r"%d\1%m\1%y", r"%m\1%d\1%y", r"%y\1%m\1%d"],
    r"\d\d?([- ])[A-Za-z]{3}\1\d{4}": [r"%d\1%b\1%Y"],
    r"\d\d?([- ])[A-Za-z]{3}\1\d\d": [r"%d\1%b\1%y"],
    r"[A-Za-z]{3} \d\d?(,?) \d{4}": [r"%b %d\1 %Y"],
    r"(?:19|20)\d\d( |-(?=\d{3}))\d{1,3}(?!\d)": [r"%Y\1%j"],
    r"\d{4}(?P<y>[年년] ?)\d\d?(?P<m>[月월] ?)\d\d?(?P<d>[日일])": [r"%Y\g<y>%m\g<m>%d\g<d>"],
    r"\d{4}\. \d\d?\. \d\d?(\.?)": [r"%Y. %m. %d\1"],
}
_DATES_IN_NAMES = {
    r"((?:19|20)\d\d)[-_./]?(0\d|1[0-2])[-_./]?([0-3]\d)": ["%Y %m %d"],
    r"((?:19|20)\d\d)[-_./](\d\d?)[-_./](\d\d?)": ["%Y %m %d"],
    r"(\d\d?)\.(\d\d?)\.(\d{4})": ["%d %m %Y"],
    r"(\d\d)[-_]?(\d\d)[-_]?((?:19|20)\d\d)": ["%d %m %Y", "%m %d %Y"],
    r"((?:19|20)\d\d)[-_]?(\d{3})": ["%Y %j"],
    r"(\d\d)[-_.]?(\d\d)[-_.]?(\d\d)": ["%y %m %d", "%d %m %y", "%m %d %y"],
}
_CLOCK = re.compile(
    r"(?P<lead>,? |[T:_]?)(?P<H>\d\d?)(?:(?P<mark>[:. ]?)(?P<M>\d\d?)(?P<S>(?P=mark)\d\d?)?(?P<f>\.\d+)?)?"
    rf"(?P<p> ?[AaPp][Mm])?(?P<z> ?(?:{_OFFSET}|UTC|GMT))?"
)
_FEW_STAMPS = 1000
_PLAIN_SHAPES = {
    ("%Y-%m-%d", False): re.compile(r"(?:\d{4}-\d\d-\d\d\n)*"),
    ("ISO8601", False): re.compile(r"(?:\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d)?\n)*"),
    ("ISO8601", True): re.compile(r"(?:\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d)?Z\n)*"),
}
_HOUR_24 = re.compile(rf"(?:(?<=[ T])|(?<=^\d{{8}}))24(?=([:. ]?00?){{0,2}} ?({_OFFSET}|UTC|GMT)?$)")
_ZONED = re.compile(rf"(\d:\d\d(\.\d+)? ?({_OFFSET})|\d ?(Z|UTC|GMT)|\d{{4}}[+-]\d{{4}})$")


class UnclearOrder(SourceError):
    """The dates read as well with the day first as with the month first."""


def formats_of(text: str, order: str | None = None) -> list[str]:
    """The formats that a stamp may have: several if the order of day, month and year is open."""
    for pattern, form in _WHOLE.items():
        if re.fullmatch(pattern, text):
            return [form]
    for pattern, forms in _DATES.items():
        if (date := re.match(pattern, text)) and (clock := _clock(text[date.end() :])) is not None:
            found = [date.expand(form) for form in forms]
            chosen = [form for form in found if order_of(form) == order]
            return [form + clock for form in chosen or found]
    return []


def best_reading(texts: Any, formats: list[str], aware: bool) -> tuple[Ints, list[str]]:
    """`parse` by the format that reads most stamps, and the formats that are still in the running."""
    readings = [parse(texts, form, aware) for form in formats]
    if len(formats) == 1:
        return readings[0], formats
    counts = [(seconds != NO_TIME).sum() for seconds in readings]
    best = [n for n, count in enumerate(counts) if count == max(counts)]
    for other in best[1:]:
        if len(differing := np.flatnonzero(readings[other] != readings[best[0]])):
            orders = " or ".join(f'"{order_of(formats[n])}"' for n in best)
            text = texts[differing[0]]
            raise UnclearOrder(
                f"the order of day and month in {text!r} is unclear; set date_order = {orders}"
            )
    return readings[best[0]], [formats[n] for n in best]


def date_in_name(path: str, order: str | None) -> str:
    """The date in a file's name, or else in its folder's, as YYYY-MM-DD."""
    # A date in the name comes before one in a folder's, which may be that of the export.
    for end, (pattern, forms) in product(("[^/]*$", "[^/]*/[^/]*$"), _DATES_IN_NAMES.items()):
        for parts in reversed(re.findall(rf"(?<!\d){pattern}(?!\d)(?={end})", path)):
            chosen = [form for form in forms if order_of(form) == order] or forms
            seconds, _ = best_reading([" ".join(parts)], chosen, aware=False)
            if seconds[0] != NO_TIME:
                return str(np.datetime64(int(seconds[0]), "s").astype("datetime64[D]"))
    raise NotATable("its rows have only a time of day, and its name has no date; list both in time_column")


def order_of(form: str) -> str:
    return re.sub("[^dmy]", "", form.lower())[:3]


def _clock(text: str) -> str | None:
    if not (part := _CLOCK.fullmatch(text)):
        return None if text else ""
    form = part["lead"] + ("%I" if part["p"] else "%H")
    form += "".join(f"{part['mark']}%{code}" for code in "MS" if part[code]) + (".%f" if part["f"] else "")
    form += re.sub(r"\S+", "%p", part["p"] or "")
    return form + re.sub(_OFFSET, "%z", part["z"] or "")


def is_zoned(text: str, form: str) -> bool:
    """Whether such a stamp is a moment by itself."""
    return form.startswith("unix") or "%z" in form or bool(_ZONED.search(text))


def is_date(form: str) -> bool:
    return "%" in form and not re.search("%[HIXcs]", form)


def parse(texts: Any, form: str, aware: bool = False) -> Ints:
    """Seconds since 1970, in UTC if `aware` and else on the stamps' own clock; NO_TIME where unreadable."""
    if isinstance(texts, pd.DatetimeIndex) and (texts.tz is not None) == aware:
        seconds = _seconds(texts)
    else:
        texts = np.asarray(texts, None if form in COUNTS else object)
        seconds = _strict(texts, form, aware)
        if len(failed := np.flatnonzero(seconds == NO_TIME)):
            tidy = [" ".join(str(text).split()) for text in texts[failed]]
            tidy = [text.replace(",", ".") for text in tidy] if form in COUNTS else tidy
            fixed, late = zip(*(_HOUR_24.subn("00", text, count=1) for text in tidy), strict=True)
            again = _strict(np.array(fixed, object), form, aware)
            seconds[failed] = again + np.array(late) * DAY_S
            if len(failed := failed[again == NO_TIME]) and (bare := re.match(r"(.+?)\W+%[HI]", form)):
                seconds[failed] = _strict(texts[failed], bare[1], aware)  # Excel leaves midnight out.
    seconds[(seconds < EARLIEST) | (seconds > LATEST)] = NO_TIME
    return seconds


def _strict(texts: Any, form: str, aware: bool) -> Ints:
    if form in COUNTS:
        step_s, zero = COUNTS[form]
        counts = np.asarray(pd.to_numeric(texts, errors="coerce"), float)
        seconds = ((counts - zero) * step_s).round()
        return np.where((seconds > LEAST_COUNTED_S) & (seconds < LATEST), seconds, NO_TIME).astype(np.int64)
    if (plain := _plain_iso(texts, form, aware)) is not None:
        return plain
    try:
        times = pd.to_datetime(texts, format=form, errors="coerce", utc=aware, cache=False)
    except (ValueError, re.error) as error:
        if "timezone" not in str(error).lower():
            raise SourceError(f"time_format {form!r} is not valid ({error}); correct it") from None
    else:
        if aware or times.tz is None:
            return _seconds(times)
    raise SourceError("some stamps have a UTC offset and some have none; write them all alike")


def _plain_iso(texts: Any, form: str, aware: bool) -> Ints | None:
    """NumPy reads a few stamps of the commonest forms before pandas has looked at its arguments."""
    shape = _PLAIN_SHAPES.get((form, aware))
    if shape and 0 < len(texts) < _FEW_STAMPS:
        with suppress(TypeError, ValueError):
            if shape.fullmatch(lines := "\n".join(texts) + "\n"):
                return unix_seconds(np.array(lines.replace("Z", "").splitlines(), "datetime64[s]"))
    return None


def _seconds(times: pd.DatetimeIndex) -> Ints:
    ticks = np.asarray(times.view(np.int64))
    per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[times.unit]
    seconds: Ints = ticks + per_second // 2
    seconds //= per_second
    seconds[ticks == NO_TIME] = NO_TIME
    return seconds


def is_fixed(zone: str) -> bool:
    """Whether a `stamp_timezone` is one without clock changes."""
    return zone.startswith(("+", "-", "UTC", "GMT", "Etc/"))


def is_newest_first(time: Ints) -> bool:
    return bool(time[0] > time[-1] and (time[1:] < time[:-1]).sum() > (time[1:] > time[:-1]).sum())


def to_utc(clock: Ints, zone: str) -> Ints:
    """The moments at which a clock in that zone, or at that offset, showed these times."""
    if zone[0] in "+-":
        return clock - int(zone[:3]) * HOUR_S - int(zone[0] + zone[4:]) * MINUTE_S
    if zone == "UTC" or not len(clock):
        return clock
    days = clock // DAY_S
    span = np.arange(days.min(), days.max() + 2)
    offsets = span * DAY_S - midnights(zone, span)
    days -= span[0]
    moments: Ints = clock - offsets[days]
    if len(changing := np.flatnonzero((offsets[1:] != offsets[:-1])[days])):
        changing = changing[:: -1 if is_newest_first(clock) else 1]
        moments[changing] = _across_change(clock[changing], zone)
    return moments


def _across_change(clock: Ints, zone: str) -> Ints:
    times = pd.DatetimeIndex(clock.astype("datetime64[s]"))
    # In the hour that autumn repeats, a stamp that does not advance its day belongs to the second pass.
    latest = pd.Series(clock).groupby(clock // DAY_S).cummax().shift().to_numpy()
    first_pass = ~((clock <= latest) & (latest - clock < HOUR_S))
    moments = _seconds(times.tz_localize(zone, ambiguous=first_pass, nonexistent="NaT"))
    if (skipped := moments == NO_TIME).any():
        # The interval that ends as the clocks go forward may bear the time that they leave.
        edge = _seconds(
            pd.DatetimeIndex(times - pd.Timedelta(seconds=1)).tz_localize(zone, first_pass, "NaT")
        )
        inside = skipped & (edge == NO_TIME)
        twinned = skipped & np.isin(edge + 1, moments)
        if inside.any() or twinned.any():
            time = times[inside if inside.any() else twinned][0]
            offset = f"{(time - pd.Timedelta(days=1)).tz_localize(zone):%z}"
            raise SourceError(
                f"{time:%H:%M} on {time:%Y-%m-%d} does not exist in {zone}, where clocks went forward; "
                f'if the logger stays on standard time, set stamp_timezone = "{offset[:3]}:{offset[3:]}"'
            )
        moments[skipped] = edge[skipped] + 1
    return moments
