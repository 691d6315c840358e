"""Keeping a sensor's or a meter's readings. A good day never gives way to a worse reading of it."""

import logging
from collections.abc import Mapping
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.jobs.keep import stamps
from clearcast.jobs.keep.base import Correction, Kept, Read
from clearcast.quality.stuck import STUCK_DAYS
from clearcast.series.days import GOOD, assess_days
from clearcast.series.intake import take_samples
from clearcast.series.lookup import changed_rows, find_rows, on_days, split_days
from clearcast.series.quantities import GHI, POWER
from clearcast.series.readings import merge_readings
from clearcast.store import days as stored_days
from clearcast.store import models, series, stations
from clearcast.store.connection import Db
from clearcast.tables import Ints, Mask, station_codes, sum_by
from clearcast.times import from_unix
from clearcast.times.columns import day_starts, unix_seconds

log = logging.getLogger(__name__)
QUANTITY = {"source": GHI, "meter": POWER}
# When another column is chosen, a day that it has less of than this share of the old one's stays as it was.
LEAST_REPLACING_SHARE = 0.9
MANY_SAMPLES = 1_000_000


def keep_measurements(db: Db, feed: str, reads: Mapping[str, Read]) -> dict[str, Kept]:
    """`feed` is `source` or `meter`. Each read has samples."""
    sites = {name: read.station for name, read in reads.items()}
    now, quantity = from_unix(max(read.at for read in reads.values())), QUANTITY[feed]
    samples = stamps.without_known_premature(db, feed, reads, quantity)
    intake = take_samples(sites, samples, quantity, now, [name for name, read in reads.items() if read.first])
    if len(reads) == 1:  # Only a batch is tried again.
        _use_up(next(iter(reads.values())))
    del samples
    kept = {
        name: Kept(refusal=intake.refused.get(name), read_again=name in intake.to_read_again)
        for name in reads
    }
    stamps.note_future(db, feed, reads, intake, kept)
    new = intake.readings
    if new.empty:
        return kept
    stamps.note_freshness(new, quantity, reads, kept)
    for name in station_codes(new)[0]:
        if (correction := reads[name].correction()) in (Correction.SELECTION, Correction.MEANING):
            _make_way(db, feed, sites[name], new, correction)

    reach = timedelta(days=STUCK_DAYS - 1 if new["daily"].any() else 0)  # A total's flag needs those before.
    first, last = series.date_span(new)
    stored = series.load_readings(db, feed, list(reads), first - reach, last + reach)
    merged = merge_readings(stored, new, quantity)
    days, day = split_days(merged)
    altered = sum_by(day, changed_rows(stored, merged, "start"), len(days)) > 0
    remeasured = on_days(days, _revised(stored, merged, quantity))
    if feed == "source":
        changed, refused = _keep_days(db, sites, merged, altered, remeasured, now)
    else:
        refused = _lost_all_output(stored, merged, days)
        changed = altered & ~refused
        first_dates = days[changed].drop_duplicates("station")
        stations.note_meter_changed(db, zip(first_dates["station"], first_dates["date"].dt.date, strict=True))
    if len(stored):  # A day may have changed from a total to quarter-hours, or back.
        was_total, is_total = (on_days(days, table[table["daily"]]) for table in (stored, merged))
        series.drop_readings(db, feed, days[changed & on_days(days, stored) & (was_total != is_total)])
    series.save_readings(db, feed, merged[changed[day]])
    _note_open_days(db, sites, days[changed], now)

    ids, station = station_codes(days)
    for name, changes, refusals in zip(
        ids, *(sum_by(station, mask, len(ids)) for mask in (changed, refused)), strict=True
    ):
        kept[name].changed_days, kept[name].refused_days = int(changes), int(refusals)
    return kept


def _use_up(read: Read) -> None:
    """Years of one-minute samples take more memory than all that is done with their readings."""
    samples = read.fetched.samples
    if samples and len(samples.table) > MANY_SAMPLES:
        for name in list(samples.table):
            del samples.table[name]  # Its `Read` is still held.


def _revised(stored: pd.DataFrame, merged: pd.DataFrame, quantity: str) -> pd.DataFrame:
    """The stored readings that are gone or have another value, unless they were only completed."""
    if stored.empty:
        return stored
    row, share = find_rows(merged, stored, "start"), stored["measured_share"].to_numpy()
    completed = (row >= 0) & (merged["measured_share"].to_numpy()[row] > share)
    return stored[changed_rows(merged, stored, "start", [quantity]) & ~completed]


def _keep_days(
    db: Db,
    sites: Mapping[str, Station],
    readings: pd.DataFrame,
    altered: Mask,
    remeasured: Mask,
    now: datetime,
) -> tuple[Mask, Mask]:
    """Which of the readings' days have changed, and which stay as they were although they would have."""
    days = assess_days(sites, readings, now)
    stored = series.load(db, series.DAYS, list(sites), *series.date_span(days))
    was_good = on_days(days, stored[stored["flag"] == GOOD]) if len(stored) else np.zeros(len(days), bool)
    refused = was_good & (days["flag"] != GOOD).to_numpy() & remeasured
    # The days that were loaded only for context lack their own, so they may seem sounder than they are.
    _, station = station_codes(days)
    first_altered = np.full(station.max() + 1, len(days))
    np.minimum.at(first_altered, station[altered], np.flatnonzero(altered))
    follows = (np.arange(len(days)) > first_altered[station]) & changed_rows(stored, days, "date", ["flag"])
    changed = (altered | follows) & ~refused
    stored_days.save(db, days[changed])
    return changed, refused


def _lost_all_output(stored: pd.DataFrame, merged: pd.DataFrame, days: pd.DataFrame) -> Mask:
    """Days on which the meter had shown power, and now shows only zeros, as a portal does when it fails."""
    if stored.empty:
        return np.zeros(len(days), bool)
    return on_days(days, stored[stored[POWER] > 0]) & ~on_days(days, merged[merged[POWER] > 0])


def _note_open_days(db: Db, sites: Mapping[str, Station], days: pd.DataFrame, now: datetime) -> None:
    newest = days.drop_duplicates("station", keep="last")
    if len(newest):
        newest = newest[unix_seconds(day_starts(sites, newest, days_later=1)) > now.timestamp()]
        stations.note_open_days(db, zip(newest["station"], newest["date"].dt.date, strict=True))


def _make_way(db: Db, feed: str, station: Station, new: pd.DataFrame, correction: Correction) -> None:
    """After a correction, drop the stored days that the new readings stand for, lest they fill their gaps."""
    stored = series.load_readings(db, feed, [station.id])
    if stored.empty:
        return
    own = new[new["station"] == station.id]
    (days, day), (new_days, _) = split_days(stored), split_days(own)
    row = find_rows(new_days, days, "date")
    if correction is Correction.SELECTION:
        replaced = (row >= 0) & ~_thinner(stored, day, own[own["measured_share"] > 0])
    else:
        # A rotating file may hold only the end of its first day.
        replaced = (row > 0) | ((row == 0) & ~_thinner(stored, day, own))
        # A wrong stamp or clock may have pushed the first or last readings into a day that the source lacks.
        replaced[-1] |= days["date"].iloc[-1] == new_days["date"].iloc[-1] + timedelta(days=1)
        replaced[0] |= days["date"].iloc[0] == new_days["date"].iloc[0] - timedelta(days=1) and (
            len(days) <= len(new_days) + 1
        )
        if not replaced.all():
            log.warning(
                "%s: the %s no longer has %d days from %s to %s, which stay as the old settings read them; "
                "if those were wrong, list the days under `exclude`",
                *(station.id, feed, (~replaced).sum(), *series.date_span(days[~replaced])),
            )
    series.drop_readings(db, feed, days[replaced])
    if feed == "meter":
        stored_days.drop_metered(db, days[replaced])
        series.drop(db, series.SCREENED_METER, days[replaced])
    if feed == "source" or not station.source:
        stored_days.drop(db, days[replaced])
        stored_days.reclassify(db, station.id, station.classes, balanced=False)
    models.outdate(db, [station.id])


def _thinner(stored: pd.DataFrame, day: Ints, new: pd.DataFrame) -> Mask:
    """For each stored day: whether the new readings lack much of the time that it has."""
    daily = stored["daily"].to_numpy()
    whole_days = daily | on_days(stored, new[new["daily"]])
    given_again = np.where(whole_days, on_days(stored, new), find_rows(new, stored, "start") >= 0)
    share = stored["measured_share"].to_numpy()
    return sum_by(day, share * given_again, day[-1] + 1) < LEAST_REPLACING_SHARE * sum_by(
        day, share, day[-1] + 1
    )
