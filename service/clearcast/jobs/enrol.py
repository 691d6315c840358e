"""Bringing the database into line with the configuration. A removed station keeps its history."""

import sqlite3
from datetime import datetime

from clearcast.config import Config, Portfolio, Station
from clearcast.forecasting.schedule import leads_of
from clearcast.jobs.context import Context, digest
from clearcast.jobs.derive import derive_anew
from clearcast.jobs.keep.base import feed_settings
from clearcast.series.days import assess_days
from clearcast.store import days, feeds, findings, leads, limits, outbox, scores, series, stations
from clearcast.store.connection import Db, writing
from clearcast.times import from_unix

STATIONS_AT_ONCE = 1000
_OF_STATIONS_ONLY = (
    *("two", "three_low", "three_high"),
    *("last_good_date", "clock_error_min", "sensor_gain", "sun_returns_at"),
)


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
                if station.source and station.id in rows and (station.id, "source") not in stored_feeds:
                    _take_sensor_back(db, station, from_unix(now))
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
            if name in config.by_id or name in config.portfolio_by_id:
                _retire_feed(db, name, kind)
        for portfolio in config.portfolios:
            _enrol_portfolio(db, portfolio, config.timezone_of(portfolio), rows.get(portfolio.id))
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
    elif row["two"] is None:  # Its id was a portfolio's.
        _forget_power(db, station.id)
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


def _enrol_portfolio(db: Db, portfolio: Portfolio, timezone: str, row: sqlite3.Row | None) -> None:
    members = digest(sorted(portfolio.stations))
    if row is None:
        stations.add(db, portfolio.id, timezone)
    elif row["two"] is not None:  # Its id was a station's.
        _forget_power(db, portfolio.id)
        findings.clear(db, portfolio.id)
        stations.update(db, {portfolio.id: dict.fromkeys(_OF_STATIONS_ONLY) | {"balanced": False}})
    elif row["site"] != members:  # What was forecast for other members cannot be held against these.
        _forget_unscored(db, portfolio.id)
    if row is None or (row["site"], row["timezone"]) != (members, timezone):
        stations.update(db, {portfolio.id: {"site": members, "timezone": timezone, "verified_date": None}})


def _forget_unscored(db: Db, owner: str) -> None:
    """The errors of the days that are scored stay."""
    for kind in (series.POWER_FORECASTS, series.UPDATE_FORECASTS):
        series.drop_all(db, kind, [owner])


def _forget_power(db: Db, owner: str) -> None:
    """What is kept for the scores of power, where the id has come to mean something else."""
    _forget_unscored(db, owner)
    series.drop_all(db, series.POWER_ERRORS, [owner])
    scores.replace_power_scores(db, [owner], [])


def _take_sensor_back(db: Db, station: Station, now: datetime) -> None:
    """The meter has given the days meanwhile, and no read will show the sensor's stored readings as new."""
    if len(readings := series.load_readings(db, "source", [station.id])):
        days.save(db, assess_days({station.id: station}, readings, now))


def _retire_feed(db: Db, station: str, kind: str) -> None:
    """What it gave stays stored, but for limits, which would go on capping the plant."""
    feeds.remove(db, (station, kind))
    if kind == "availability":
        limits.clear(db, station)
    if kind == "meter":
        for origin in ("plant", "yield"):
            findings.replace(db, origin, {station: ()})
        scores.replace_power_scores(db, [station], [])  # Nothing would move their windows on.
        stations.update(db, {station: {"yield_ratio": None, "capacity_kw": None}})
    stations.note_changed(db, [station])
