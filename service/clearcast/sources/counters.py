"""Running totals: a lifetime counter, or one that starts again each day, month or year."""

import numpy as np

from clearcast.sources.base import SourceError
from clearcast.sources.rows import Rows, keep
from clearcast.tables import Floats, Ints, Mask
from clearcast.times import DAY_S, HOUR_S

RESET_SHARE = 0.5  # A fall to below this share is a reset. A smaller one is rounding, or the night's own use.
FASTER = 1.5  # No rise is believed that is faster than all the others by more than this.
SPREAD_S = 2 * HOUR_S  # A rise is spread over a gap of up to this. Over a longer one, its shape is unknown.
GAP_STEPS = 1.75  # Readings further apart than this many steps have a gap between them.

# What tells a running total from energy for each row, which falls about as often as it rises.
ROWS_JUDGED, LEAST_RISES = 5000, 12
FALLS_PER_RISE = 0.15  # An hourly counter in winter rises eight times, then falls at midnight.
LONGER_THAN_A_MORNING_S = 14 * HOUR_S
LIFETIME_SHARE, LIFETIME_SPAN_S = 0.9, 8 * HOUR_S  # No sky keeps within a tenth for so long while it rises.


class RunningTotal(SourceError):
    """The values are a counter's, and the settings do not say so."""


def refuse_running_total(time: Ints, values: Floats) -> None:
    counting = np.flatnonzero(values[-ROWS_JUDGED:] > 0)
    if len(counting) <= LEAST_RISES:
        return
    time, values = time[-ROWS_JUDGED:][counting], values[-ROWS_JUDGED:][counting]
    rises, falls = np.count_nonzero(values[1:] > values[:-1]), np.count_nonzero(values[1:] < values[:-1])
    lifetime = values.min() > LIFETIME_SHARE * values.max()
    long_enough = time[-1] - time[0] >= (LIFETIME_SPAN_S if lifetime else LONGER_THAN_A_MORNING_S)
    if long_enough and rises >= LEAST_RISES and falls <= FALLS_PER_RISE * rises:
        raise RunningTotal(
            "the values keep rising, as a running total does; set counter = true, or false if each is its "
            "own interval's energy"
        )


def to_rises(rows: Rows, daily: bool) -> Ints:
    """Turn ordered readings into the energy since the reading before. Returns the seconds that each covers.

    Readings that say nothing are dropped: the first, glitches, and one that ends a long gap. But if that one
    is no more than the next, the gap was a night, and the rise belongs to its last step.
    """
    keep(rows, rows["value"] >= 0)
    keep(rows, ~_glitches(rows["value"]))
    readings, gaps = rows["value"], np.diff(rows["time"]).astype(np.int32)
    for name in rows:
        rows[name] = rows[name][1:]
    if not len(gaps):
        return gaps
    rises = _rises(readings, gaps)
    next_gap = np.append(gaps[1:], gaps[-2:].min())
    step = np.minimum(next_gap, np.append(gaps[:2].min(), gaps[:-1]))
    if daily:
        rises[gaps > GAP_STEPS * DAY_S] = np.nan
    elif (long := (gaps > SPREAD_S) & (gaps > GAP_STEPS * step)).any():
        dawn = rises <= np.append(rises[1:], 0)
        rises[long & ~dawn] = np.nan
        gaps[long] = step[long]
    rows["value"], known = rises, ~np.isnan(rises)
    keep(rows, known)
    return gaps[known]


def _glitches(readings: Floats) -> Mask:
    """Zeros, and single readings out of line, after which the counter goes on where it was."""
    counting = np.flatnonzero(readings)
    level = readings[counting]
    glitch = np.zeros(len(readings), bool)
    before, middle, after = level[:-2], level[1:-1], level[2:]
    # The last and first readings of two days may be out of line by chance, but zeros lie between them.
    adjacent = counting[2:] - counting[:-2] == 2
    spike, dip = middle > after / RESET_SHARE, middle < before * RESET_SHARE
    stays = (after >= before) & (before > RESET_SHARE * after)
    glitch[counting[1:-1][adjacent & stays & (spike | dip)]] = True
    for n in np.flatnonzero((np.diff(counting) > 1) & (level[1:] >= level[:-1])):
        glitch[counting[n] + 1 : counting[n + 1]] = True
    return glitch


def _rises(readings: Floats, gaps_s: Ints) -> Floats:
    rises = np.diff(readings)
    falls = np.flatnonzero(rises < 0)
    after, fallen = readings[falls + 1], -rises[falls]
    # What it shows after a reset has come since then, unless that is too much: then it is another meter.
    possible = FASTER * (rises / gaps_s).max(initial=0) * gaps_s[falls]
    reset = after < RESET_SHARE * readings[falls]
    rises[falls] = np.where(np.where(reset, after, fallen) <= possible, after * reset, np.nan)
    # A small fall is taken off the next rise, so that a flickering last digit adds no energy.
    small = ~reset & (fallen <= possible) & (falls + 1 < len(rises))
    rises[falls[small] + 1] = (rises[falls[small] + 1] - fallen[small]).clip(min=0)
    return rises
