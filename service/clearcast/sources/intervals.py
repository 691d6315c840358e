"""From stamped values to means over intervals."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.ndimage import rank_filter, uniform_filter1d

from clearcast.series.quantities import POWER_UNITS, WEATHER
from clearcast.series.samples import Samples
from clearcast.sources.base import SourceError
from clearcast.sources.counters import GAP_STEPS, refuse_running_total, to_rises
from clearcast.sources.rows import Rows, keep, take
from clearcast.sources.units import AMOUNTS, FACTORS, OUTPUT, RATES, measurand_of
from clearcast.tables import Floats, Ints
from clearcast.times import DAY_S, HOUR_S
from clearcast.times.columns import as_moments, midnights, station_days

LONGEST_S = 6 * HOUR_S  # Short of a day, stamps further apart than this have a gap between them.
DAILY_S = 20 * HOUR_S  # Stamps that are usually this far apart are a day's.
HOLD_S = 1800  # How long a value holds that is logged only when it changes.
MISSED_POLL_S = 150  # Scripts that ask an inverter for its power each minute often miss an answer.
NEIGHBOURS = 9  # The gaps on either side of a row that show its logger's step.
SHORT_STEP = 0.75  # A gap under this share of the step is off it.
FEW_ROWS = 3  # These show no step.
ROWS_JUDGED = 2000
ROWS_AT_ONCE = 2**17
# A daily row belongs to the day that holds its middle. A stamp at noon stays on its own date.
TO_MIDDLE_OF_DAY_S = {"start": DAY_S // 2 - 1, "end": -DAY_S // 2, "instant": 0}

# What loggers write for a failed reading. A plant can really give the large ones, and so can a day's sun.
NEGATIVE_SENTINELS = (-99999, -9999.9, -9999, -9900, -7999, -6999, -999.9, -999, -99.9, -99)
LARGE_SENTINELS = (7999, 9999, 9999.9, 99999)
_REAL_DAILY_TOTALS = {"Wh/m2": (7999,), "kJ/m2": (7999, 9999, 9999.9)}


@dataclass(frozen=True)
class Meaning:
    """What a stamp and a value stand for."""

    unit: str
    stamp: str = "end"
    daily: bool = False
    scale: float = 1
    interval_s: int | None = None  # As configured.
    step_s: int | None = None  # As earlier reads showed it.
    counter: bool | None = False  # None if the settings do not say.
    days_of_24_hours: bool = False  # Daily means come from a clock that never changes.
    missing: tuple[float, ...] = ()
    weather: dict[str, tuple[float, float]] = field(default_factory=dict)  # Scale and offset.


def usual_step_s(time: Ints) -> int | None:
    """The middle one of the last gaps between stamps; None for a lone stamp."""
    stamps = sorted(set(time[-4 * NEIGHBOURS :].tolist()))
    gaps = sorted(later - earlier for earlier, later in pairwise(stamps))
    return gaps[(len(gaps) - 1) // 2] if gaps else None


def times_of_day_s(time: Ints, timezone: str) -> Ints:
    """Of the last rows, by the station's clock."""
    last = time[-2 * NEIGHBOURS :]
    return last - midnights(timezone, station_days(timezone, last))


def looks_daily(time: Ints, lit: bool, unit: str, timezone: str, step_s: int | None) -> bool:
    """Whether rows with a time of day stand for whole days. `lit` says that the last value is above zero."""
    stamps = np.unique(time[-ROWS_JUDGED:])
    if step_s and len(stamps) <= 2:
        return step_s >= DAILY_S
    if len(stamps) > 1 and np.count_nonzero(stamps[1:] - stamps[:-1] < DAILY_S) * 2 >= len(stamps):
        return False
    at_midnight = bool(((times_of_day_s(time, timezone) + HOUR_S) % DAY_S <= 2 * HOUR_S).all())
    if len(stamps) > 1:
        return unit in AMOUNTS or at_midnight or len(stamps) > FEW_ROWS
    return unit in AMOUNTS and at_midnight and lit


def to_samples(rows: Rows, meaning: Meaning, timezone: str, since: float = -np.inf) -> Samples | None:
    """The samples that end after `since`, if there are any. The rows' arrays are used up."""
    return as_samples(to_intervals(rows, meaning, timezone), meaning, since)


def as_samples(intervals: Rows, meaning: Meaning, since: float = -np.inf) -> Samples | None:
    first = int(intervals["end"].searchsorted(int(since), "right")) if since > -np.inf else 0
    if first == len(intervals["end"]):
        return None
    columns = {
        name: as_moments(column) if name in ("start", "end", "available_at") else column
        for name, column in take(intervals, slice(first, None)).items()
    }
    return Samples(pd.DataFrame(columns, copy=False), meaning.daily, meaning.unit)


def to_intervals(rows: Rows, meaning: Meaning, timezone: str) -> Rows:
    """Sort the rows and give each its `start`, `end` and mean. The columns are named as in `Samples`."""
    measurand = measurand_of(meaning.unit)
    real = _REAL_DAILY_TOTALS.get(meaning.unit, ()) if meaning.daily or meaning.counter else ()
    _blank(rows["value"], meaning.missing, LARGE_SENTINELS if measurand is OUTPUT else real)
    if meaning.counter:
        if meaning.unit in RATES:
            raise SourceError(f"a counter holds energy, not {meaning.unit}; check unit, or remove counter")
        _sort(rows)
        rows["value"] *= np.sign(meaning.scale)
        rows["span"] = to_rises(rows, meaning.daily)
    if meaning.daily:
        rows["time"] = station_days(timezone, rows["time"] + TO_MIDDLE_OF_DAY_S[meaning.stamp])
    _sort(rows)
    start, end = _edges(rows, meaning, timezone)
    values = rows.pop("value")
    if meaning.counter is None and meaning.unit in AMOUNTS and (measurand is OUTPUT or not meaning.daily):
        refuse_running_total(end, values)

    values *= (abs(meaning.scale) if meaning.counter else meaning.scale) * FACTORS[meaning.unit]
    if meaning.unit in AMOUNTS or meaning.days_of_24_hours:
        for first in range(0, len(values), ROWS_AT_ONCE):
            piece = slice(first, first + ROWS_AT_ONCE)
            values[piece] *= (HOUR_S if meaning.unit in AMOUNTS else DAY_S) / (end[piece] - start[piece])
    intervals = {"start": start, "end": end, measurand.name: values}
    for name in [name for name in rows if name in WEATHER]:
        intervals[name] = weather = rows.pop(name)
        _blank(weather, meaning.missing)
        if name in meaning.weather:
            weather *= meaning.weather[name][0]
            weather += meaning.weather[name][1]
        if WEATHER[name].daily == "sum":  # KNMI writes -1 for a trace of rain or sunshine.
            np.maximum(weather, 0, out=weather)
    return intervals | ({"available_at": rows["available"]} if "available" in rows else {})


def _blank(values: Floats, missing: tuple[float, ...], real: tuple[float, ...] = ()) -> None:
    odd = ((values <= max(NEGATIVE_SENTINELS)) | (values >= min(LARGE_SENTINELS))).nonzero()[0]
    if len(odd):
        sentinels = [*NEGATIVE_SENTINELS, *(n for n in LARGE_SENTINELS if n not in real), np.inf, -np.inf]
        values[odd[np.isin(values[odd], np.array(sentinels, values.dtype))]] = np.nan
    if missing:
        values[np.isin(values, np.array(missing, values.dtype))] = np.nan


def _sort(rows: Rows) -> None:
    """Of repeated stamps, the last one with a value counts."""
    if (rows["time"][1:] > rows["time"][:-1]).all():
        return
    keys = [name for name in ("available", "time") if name in rows]
    for name in keys:
        if (rows[name][1:] < rows[name][:-1]).any():
            keep(rows, rows[name].argsort(kind="stable").astype(np.int32))
    repeats = np.flatnonzero(np.all([rows[name][1:] == rows[name][:-1] for name in keys], axis=0)) + 1
    counts = np.ones(len(rows["time"]), bool)
    counts[repeats - 1] = False
    for row in repeats[np.isnan(rows["value"][repeats])]:
        rows["value"][row] = rows["value"][row - 1]
    keep(rows, counts)


def _edges(rows: Rows, meaning: Meaning, timezone: str) -> tuple[Ints, Ints]:
    time = rows.pop("time")
    if meaning.daily:
        edges = midnights(timezone, np.concatenate([time, time + 1]))
        return edges[: len(time)], edges[len(time) :]
    if meaning.counter:
        if meaning.stamp == "start":  # The reading is the one at the end of the step that the stamp starts.
            time = time + (meaning.interval_s or usual_step_s(time) or meaning.step_s or 0)
        return time - rows.pop("span"), time
    if "available" in rows:
        stamps, which = np.unique(time, return_inverse=True)
        start, end = _stamps_edges(stamps, meaning)
        return start[which], end[which]
    return _stamps_edges(time, meaning)


def _stamps_edges(time: Ints, meaning: Meaning) -> tuple[Ints, Ints]:
    """Piece by piece, and with `time` as one of the two, since years of one-minute rows are large."""
    widths = np.empty(len(time) + 1, np.uint16)  # None is over GAP_STEPS times LONGEST_S.
    for first in range(0, len(time), ROWS_AT_ONCE):
        lead_in = min(first, 2 * NEIGHBOURS)
        piece = _widths(time[first - lead_in : first + ROWS_AT_ONCE + 2 * NEIGHBOURS], meaning)
        widths[first : first + ROWS_AT_ONCE + 1] = piece[lead_in : lead_in + ROWS_AT_ONCE + 1]
    if len(time) > ROWS_AT_ONCE and meaning.stamp != "instant" and widths[1:-1].sum() == time[-1] - time[0]:
        # Without a gap, each end is the next start, and one array serves for both.
        opening, closing = [time[0] - widths[0]], [time[-1] + widths[-1]]
        edges = np.concatenate([opening, time] if meaning.stamp == "end" else [time, closing])
        return edges[:-1], edges[1:]
    if meaning.stamp == "start":
        return time, time + widths[1:]
    if meaning.stamp == "end":
        return time - widths[:-1], time
    start = time - widths[:-1] // 2
    time += (widths[1:] + 1) // 2
    return start, time


def _widths(time: Ints, meaning: Meaning) -> Ints:
    """Before, between and after the rows, the seconds that a row covers.

    A row reaches to its neighbour, unless that is far off by the measure of the rows around.
    """
    gaps = np.full(len(time) + 1, DAY_S)
    inner = np.subtract(time[1:], time[:-1], out=gaps[1:-1])
    shortest = inner.min(initial=DAY_S)
    if meaning.interval_s or len(time) <= FEW_ROWS:
        known_s = meaning.step_s if meaning.step_s and meaning.step_s <= LONGEST_S else HOUR_S
        before = after = np.full_like(gaps, meaning.interval_s or min(shortest, known_s))
    elif shortest == inner.max() <= LONGEST_S:
        return np.full_like(gaps, shortest)
    else:
        # The step on either side is the second shortest gap there. So a logger may change its interval,
        # but neither a stray row nor a patchy afternoon passes for that.
        usual = rank_filter(np.pad(inner, NEIGHBOURS + 1, mode="symmetric"), 1, NEIGHBOURS)
        usual[usual > LONGEST_S] = min(HOUR_S, shortest)
        before, after = (usual[NEIGHBOURS // 2 + shift :][: len(gaps)] for shift in (0, NEIGHBOURS + 1))
    step = np.maximum(before, after)
    near = gaps <= GAP_STEPS * step
    if meaning.unit in RATES and not meaning.interval_s:
        # Values that are logged when they change have no step, and hold until the next one.
        on_step = (near & (gaps >= SHORT_STEP * step)).astype(float)
        stepless = (uniform_filter1d(on_step, 2 * NEIGHBOURS + 1) < 0.5) | (on_step.sum() < len(inner) / 2)
        near |= stepless & (gaps <= HOLD_S) & (len(time) > FEW_ROWS or not meaning.step_s)
    if meaning.unit in POWER_UNITS:
        near |= gaps <= MISSED_POLL_S
    own = {"start": before, "end": after}.get(meaning.stamp, step)
    return np.where(near, gaps, np.minimum(gaps, own))
