"""From stamped values to mean W/m² over intervals."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.ndimage import rank_filter

from clearcast.series.quantities import WEATHER
from clearcast.sky.calendar import DAY_S, HOUR_S, Floats, Ints, Mask, days_at, moments_of
from clearcast.sky.samples import ENERGY_UNITS, POWER_UNITS, Samples

Rows = dict[str, Any]  # Arrays of one length: `time` in Unix seconds, `ghi`, and any others.

LONGEST_S = 6 * HOUR_S  # Short of a day, stamps further apart than this have a gap between them.
_HOLD_S = 1800
_SENTINELS = np.array([-99999, -9999.9, -9999, -9900, -7999, -6999, -999.9, -999, -99.9, -99, 9999.9, 99999])


@dataclass(frozen=True)
class Meaning:
    """What a stamp and a value stand for."""

    unit: str
    stamp: str = "end"
    daily: bool = False
    scale: float = 1
    interval_s: int | None = None
    missing: tuple[float, ...] = ()
    weather: dict[str, tuple[float, float]] = field(default_factory=dict)  # Scale and offset.


def take(rows: Rows, which: Ints | Mask | slice) -> Rows:
    return {name: column[which] for name, column in rows.items()}


def joined(parts: list[Rows]) -> Rows:
    """The parts one after another, with NaN where one lacks a column. Empties them, to save memory."""
    if len(parts) == 1:
        return parts[0]
    sizes = [len(part["time"]) for part in parts]
    rows = {}
    for name in {name for part in parts for name in part}:
        columns = zip(parts, sizes, strict=True)
        rows[name] = np.concatenate([p.pop(name) if name in p else np.full(n, np.nan) for p, n in columns])
    return rows


def to_samples(rows: Rows, meaning: Meaning, timezone: str) -> Samples:
    """Sort the rows and give each its interval. Of repeated stamps, the last one with a value counts.

    The rows' arrays are used up.
    """
    # Loggers write ±7999 and 9999 for a failed reading, but some daily totals really come to that.
    real = {"Wh/m2": [7999], "kJ/m2": [7999, 9999]}.get(meaning.unit, []) if meaning.daily else []
    rows = rows | {"ghi": _values(rows["ghi"], meaning, [n for n in (7999, 9999) if n not in real])}
    if meaning.daily:
        # The day that holds the interval's middle. A stamp at noon stays on its own date.
        shift_s = {"start": DAY_S // 2 - 1, "end": -DAY_S // 2, "instant": 0}[meaning.stamp]
        rows["time"] = days_at(timezone, rows["time"] + shift_s)
    if (rows["time"][1:] <= rows["time"][:-1]).any():
        keys = [rows[name] for name in ("available", "time") if name in rows]
        order = np.lexsort([~np.isnan(rows["ghi"]), *keys])
        differs = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
        rows = take(rows, order[np.append(differs, True)])

    time = rows["time"]
    if meaning.daily:
        start, end = moments_of(timezone, time), moments_of(timezone, time + 1)
    elif "available" in rows:
        stamps, which = np.unique(time, return_inverse=True)
        start, end = (edge[which] for edge in _edges(stamps, meaning))
    else:
        start, end = _edges(time, meaning)

    ghi = rows["ghi"]
    if meaning.unit in ENERGY_UNITS:
        ghi *= meaning.scale * ENERGY_UNITS[meaning.unit] * HOUR_S
        ghi /= end - start
    else:
        ghi *= meaning.scale * POWER_UNITS[meaning.unit]
    weather = {}
    for name in WEATHER.keys() & rows.keys():
        scale, offset = meaning.weather.get(name, (1, 0))
        weather[name] = _values(rows[name], meaning, [7999, 9999]) * scale + offset
        if WEATHER[name].daily == "sum":  # KNMI writes -1 for a trace of rain or sunshine.
            weather[name] = np.maximum(weather[name], 0)
    return Samples(start, end, ghi, meaning.daily, meaning.unit, weather, available=rows.get("available"))


def _values(values: Floats, meaning: Meaning, sentinels: list[int]) -> Floats:
    odd = ((values <= -99) | (values >= 7999)).nonzero()[0]
    if len(odd):
        values[odd[np.isin(values[odd], [*_SENTINELS, *sentinels, np.inf, -np.inf])]] = np.nan
    if meaning.missing:
        values[np.isin(values, meaning.missing)] = np.nan
    return values


def _edges(time: Ints, meaning: Meaning) -> tuple[Ints, Ints]:
    widths = _widths(time, meaning)
    if meaning.stamp == "start":
        return time, time + widths[1:]
    if meaning.stamp == "end":
        return time - widths[:-1], time
    return time - widths[:-1] // 2, time + (widths[1:] + 1) // 2


def _widths(time: Ints, meaning: Meaning) -> Ints:
    """Before, between and after the rows, the seconds that a row covers.

    A row reaches to its neighbour, unless that is far off by the measure of the rows around.
    """
    gaps = np.full(len(time) + 1, DAY_S, np.int32)
    inner = np.subtract(time[1:], time[:-1], out=gaps[1:-1], casting="unsafe")
    if meaning.interval_s or len(inner) < 3:
        before = after = np.full_like(gaps, meaning.interval_s or inner.min(initial=HOUR_S))
    else:
        # The step on either side: the second shortest of nine gaps. So a logger may change its interval,
        # but neither a stray row nor a patchy afternoon passes for that.
        usual = rank_filter(np.pad(inner, 10, mode="symmetric"), 1, 9)
        usual[usual > LONGEST_S] = min(HOUR_S, inner.min())
        before, after = usual[4:-14], usual[14:-4]
    step = np.maximum(before, after)
    bound = step * 3
    bound //= 4  # In place, since years of one-minute rows make these arrays large.
    short = gaps < bound
    bound += step
    near = gaps <= bound
    on_step = np.count_nonzero(near & ~short)
    # Values that are logged when they change have no step, and hold until the next one.
    if meaning.unit in POWER_UNITS and not meaning.interval_s and on_step < len(inner) / 2:
        near |= gaps <= _HOLD_S
    own = {"start": before, "end": after}.get(meaning.stamp, step)
    return np.minimum(gaps, own, out=gaps, where=~near)


def after(samples: Samples, moment: float) -> Samples:
    """The samples that end after that moment."""
    later = slice(samples.end.searchsorted(moment, side="right"), None)
    arrays = {name: value for name, value in vars(samples).items() if isinstance(value, np.ndarray)}
    return replace(samples, weather=take(samples.weather, later), **take(arrays, later))
