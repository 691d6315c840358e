"""Bringing the database into line with the configuration. A removed station keeps its history."""

import sqlite3
from datetime import datetime

from clearcast.config import Config, Station
from clearcast.forecasting.schedule import leads_of
from clearcast.jobs.context import Context, digest
from clearcast.jobs.derive import derive_anew
from clearcast.jobs.keep.base import feed_settings
from clearcast.store import days, feeds, findings, leads, limits, outbox, stations
from clearcast.store.connection import Db, writing
from clearcast.times import from_unix

STATIONS_AT_ONCE = 1000


def enrol(context: Context, config: Config) -> None:
    db, now = context.db, context.now()
    rows, stored_feeds = stations.rows(db), feeds.settings(db)
    wanted_feeds = {}
    for batch in context.batches(config.stations, STATIONS_AT_ONCE):
        with writing(db):
            for station in batch:
                site = digest(
                    station.latitude, station.longitude, station.altitude_m, station.timezone, station.exclude
                )
                _enrol_station(db, station, site, rows.get(station.id), from_unix(now))
                for kind, settings in feed_settings(station).items():
                    key = (station.id, kind)
                    wanted_feeds[key] = digest(settings, site)
                    if wanted_feeds[key] != stored_feeds.get(key):
                        feeds.start_over(db, key, wanted_feeds[key])
                        stations.note_changed(db, [station.id])
    if context.stopping.is_set():
        return
    with writing(db):
        for name, kind in stored_feeds.keys() - wanted_feeds.keys():
            if name in config.by_id:
                _retire_feed(db, name, kind)
        for portfolio in config.portfolios:
            if portfolio.id not in rows:
                stations.add(db, portfolio.id, config.timezone_of(portfolio))
        slot_times = {
            (owner.id, lead.name): f"{lead.slot.at} {lead.timezone}"
            for owner in config.owners
            for lead in leads_of(config, owner)
        }
        leads.configure(db, slot_times, now)
        for hook in config.webhooks:
            outbox.configure(db, hook.id, digest(hook.url, hook.secret_env, hook.secret_file))


def _enrol_station(db: Db, station: Station, site: str, row: sqlite3.Row | None, now: datetime) -> None:
    if row is None:
        stations.add(db, station.id, station.timezone)
    moved = row is not None and row["site"] != site
    # Balanced thresholds are kept for as long as the index that they balanced.
    kept = row and row["balanced"] and station.thresholds == "balanced" and not moved
    stored = row and not row["balanced"] and (row["two"], row["three_low"], row["three_high"])
    if not kept and stored != (*station.classes.two, *station.classes.three):
        days.reclassify(db, station.id, station.classes, balanced=False)
    if row and moved:
        derive_anew(db, station, row["timezone"], now)
    if row is None or moved:
        stations.update(
            db, {station.id: {"site": site, "timezone": station.timezone, "sun_returns_at": None}}
        )


def _retire_feed(db: Db, station: str, kind: str) -> None:
    """What it gave stays stored, but for limits, which would go on capping the plant."""
    feeds.remove(db, (station, kind))
    if kind == "availability":
        limits.clear(db, station)
    if kind == "meter":
        findings.replace(db, "plant", {station: ()})
    stations.note_changed(db, [station])
