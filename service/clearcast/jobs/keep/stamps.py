"""What a read's time stamps tell: how fresh the feed is, and whether its clock is ahead of ours."""

from collections.abc import Mapping
from datetime import timedelta

import numpy as np
import pandas as pd

from clearcast.jobs.keep.base import Kept, Read
from clearcast.quality.report import Finding
from clearcast.series.intake import Intake, without_premature
from clearcast.series.quantities import POWER
from clearcast.series.samples import Samples
from clearcast.store import series
from clearcast.store.connection import Db
from clearcast.tables import Ints, concat_stations, station_codes, station_column
from clearcast.times import DAY_S, HOUR_S, from_unix, iso_utc, local_date
from clearcast.times.columns import local_dates, unix_seconds

RHYTHM_DAYS = 2  # A first read's last days show how long the logger usually keeps us waiting.
RHYTHM_HALF_LIFE_S = 3 * DAY_S  # One long wait is forgotten at this rate.


def without_known_premature(
    db: Db, feed: str, reads: Mapping[str, Read], quantity: str
) -> dict[str, Samples]:
    """Each read's samples, but for those that were once seen before their time."""
    samples = {name: read.fetched.samples for name, read in reads.items() if read.fetched.samples}
    series.drop_all(db, series.premature(feed), [name for name, read in reads.items() if read.first])
    premature = series.load(db, series.premature(feed), list(samples))
    for name, rows in premature.groupby("station", observed=True) if len(premature) else ():
        samples[str(name)] = without_premature(samples[str(name)], rows, quantity)
    return samples


def note_future(
    db: Db, feed: str, reads: Mapping[str, Read], intake: Intake, kept: Mapping[str, Kept]
) -> None:
    """Sunlit rows that are dated in the future."""
    key = f"{feed}.stamp_timezone"
    for name, end in intake.ahead_until.items():
        text = (
            f"the {feed} has sunlit rows dated in the future, until {iso_utc(end)}; "
            f"check this server's clock, and {key}"
        )
        kept[name].findings.append(Finding("future_stamps", key, text, degrades=False))
    for name, rows in intake.premature.items():
        text = (
            f"the {feed} has {len(rows)} sunlit rows dated in the future, "
            f"until {iso_utc(rows['end'].iloc[-1])}, which are left out; set the logger's clock, or {key}"
        )
        kept[name].findings.append(Finding("check_stamp_timezone", key, text, degrades=True))
        timezone, known = reads[name].station.timezone, series.premature(feed)
        rows = rows.assign(
            station=station_column([name], len(rows)), date=local_dates(timezone, rows["start"])
        )
        since = local_date(timezone, from_unix(reads[name].at)) - timedelta(days=1)
        series.save(
            db, known, concat_stations([series.load(db, known, [name], since), rows]).drop_duplicates()
        )


def note_freshness(
    readings: pd.DataFrame, quantity: str, reads: Mapping[str, Read], kept: Mapping[str, Kept]
) -> None:
    """Each feed's `newest_at` and `interval_s`, and a meter's `newest_kw`."""
    measured = readings["measured_share"].to_numpy() > 0
    ids, station = station_codes(readings)
    station, end = station[measured], unix_seconds(readings["sample_end"])[measured]
    value, daily = readings[quantity].to_numpy()[measured], readings["daily"].to_numpy()[measured]
    first_rows = np.flatnonzero(np.diff(station, prepend=-1))
    for first, after_last in zip(first_rows, [*first_rows[1:], len(station)], strict=False):
        name, last = ids[station[first]], after_last - 1
        read, changes = reads[name], kept[name].feed
        before, newest_at = read.feed["newest_at"], min(float(end[last]), read.at)
        if before is not None and newest_at <= before <= read.at:
            continue
        interval_s = DAY_S if daily[last] else _usual_wait_s(read, end[first:after_last], newest_at)
        changes |= {"newest_at": newest_at, "interval_s": min(interval_s, DAY_S)}
        if quantity == POWER:
            changes["newest_kw"] = None if daily[last] else float(value[last])


def _usual_wait_s(read: Read, sample_ends: Ints, newest_at: float) -> float:
    """The longest recent step between samples, or a longer wait that a read saw, as for a nightly copy."""
    before, usual_s = read.feed["newest_at"], read.feed["interval_s"]
    ends = np.append(sample_ends, before) if before else sample_ends
    ends = np.sort(ends[ends >= max(before or 0, newest_at - RHYTHM_DAYS * DAY_S)])
    step_s = float(np.diff(ends).max(initial=0))
    if not (before and usual_s):
        return step_s or DAY_S
    seen_s = (read.feed["success_at"] or before) - before - getattr(read.settings, "delay_hours", 0) * HOUR_S
    return float(max(step_s, seen_s, usual_s * 0.5 ** (abs(newest_at - before) / RHYTHM_HALF_LIFE_S)))
