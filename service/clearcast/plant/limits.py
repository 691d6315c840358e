"""Planned outages and limits, interval by interval."""

import numpy as np
import pandas as pd

from clearcast.tables import Floats, consecutive, station_codes
from clearcast.times import QUARTER_S
from clearcast.times.columns import unix_seconds


def limits_kw(limits: pd.DataFrame, intervals: pd.DataFrame, unlimited_kw: Floats | None = None) -> Floats:
    """The most that a plant may give in each interval, as a mean over it; NaN where no limit touches it.

    Parameters
    ----------
    limits : `station`, `start`, `end` and `limit_kw`. Where rows overlap, the lowest holds.
    intervals : `station`, `start` and `end`; without `end`, they are quarter-hours.
    unlimited_kw : what the plant could give in each interval without limits, such as its clear-day power or
        its capacity. It counts for the part of an interval that no limit covers, and caps the limits. Without
        it, the result is the mean over the covered part alone.
    """
    result = np.full(len(intervals), np.nan)
    if limits.empty or intervals.empty:
        return result
    ids, codes = station_codes(intervals)
    start = unix_seconds(intervals["start"])
    end = unix_seconds(intervals["end"]) if "end" in intervals else start + QUARTER_S
    limited_ids, limited_codes = station_codes(limits)
    limit_station = pd.Index(ids).get_indexer(pd.Index(limited_ids))[limited_codes]
    limit_kw = limits["limit_kw"].to_numpy(float)

    # One axis of time for all stations, each in a stretch of its own.
    earliest, latest = start.min(), end.max()
    stretch = latest - earliest + 1
    start, end = (codes * stretch + moment - earliest for moment in (start, end))
    limit_start, limit_end = (
        limit_station * stretch + unix_seconds(limits[name]).clip(earliest, latest) - earliest
        for name in ("start", "end")
    )
    in_force = (limit_station >= 0) & (limit_start < limit_end) & ~np.isnan(limit_kw)
    if not in_force.any():
        return result
    limit_start, limit_end, limit_kw = limit_start[in_force], limit_end[in_force], limit_kw[in_force]

    # Between two neighbouring edges, one limit holds, or none.
    edges = np.unique([0, len(ids) * stretch, *limit_start, *limit_end])
    lowest_kw = np.full(len(edges), np.nan)
    for first, last, kw in zip(
        edges.searchsorted(limit_start), edges.searchsorted(limit_end), limit_kw, strict=True
    ):
        lowest_kw[first:last] = np.fmin(lowest_kw[first:last], kw)

    first_piece = edges.searchsorted(start, side="right") - 1
    pieces = edges.searchsorted(end) - first_piece
    interval, piece = consecutive(first_piece, pieces)
    seconds = np.minimum(edges[piece + 1], end[interval]) - np.maximum(edges[piece], start[interval])
    allowed_kw = lowest_kw[piece]
    touched = np.bincount(interval, ~np.isnan(allowed_kw), len(intervals)) > 0
    if unlimited_kw is not None:
        allowed_kw = np.fmin(allowed_kw, unlimited_kw[interval])
    seconds = seconds * ~np.isnan(allowed_kw)
    allowed_kws = np.bincount(interval, np.nan_to_num(allowed_kw) * seconds, len(intervals))
    result[touched] = allowed_kws[touched] / np.bincount(interval, seconds, len(intervals))[touched]
    return result
