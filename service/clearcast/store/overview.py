"""The state of the installation at one moment, for the metrics, the page, the API and `clearcast status`.

Only what is in the configuration appears. Nothing here imports NumPy, which `status` must not wait for.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from math import cos, inf, tau
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from clearcast.config import Config, Station
from clearcast.config.slots import LAST_ISSUE
from clearcast.store.connection import Db, connect
from clearcast.store.states import (
    ClassScore,
    FeedState,
    JobState,
    LeadKey,
    Overview,
    StationState,
    StoredFinding,
    Undelivered,
    WebhookState,
)

_BATCH = 500
_DAY = timedelta(days=1)


@contextmanager
def snapshot(config: Config) -> Iterator[Db]:
    """A read-only connection on which all queries see the same moment."""
    with closing(connect(config.service.state_dir)) as db:
        db.execute("BEGIN")
        yield db


def data_version(db: Db) -> int:
    """It changes when another connection commits."""
    return int(db.execute("PRAGMA data_version").fetchone()[0])


def take_overview(db: Db, config: Config, now: float, stations: Sequence[Station] | None = None) -> Overview:
    chosen, states = config.stations if stations is None else stations, []
    undelivered: dict[str, list[Undelivered]] = {}
    for name, *rest in db.execute(_UNDELIVERED, {"now": now}):
        undelivered.setdefault(name, []).append(Undelivered(*rest))
    for first in range(0, len(chosen), _BATCH):
        batch = chosen[first : first + _BATCH]
        values = {"ids": json.dumps([station.id for station in batch]), "now": now}
        rows = {row["id"]: row for row in json.loads(db.execute(_STATIONS, values).fetchone()[0])}
        states += [
            _state(config, station, rows[station.id], now, undelivered.get(station.id, []))
            for station in batch
        ]
    webhooks = [
        WebhookState(hook.id, *db.execute(_WEBHOOK, {"id": hook.id, "now": now}).fetchone())
        for hook in config.webhooks
    ]
    jobs = [JobState(*row) for row in db.execute("SELECT name, success_at, failures FROM jobs ORDER BY 1")]
    backed_up_at = next((job.success_at for job in jobs if job.name == "backup"), None)
    return Overview(now, states, webhooks, jobs, _age(now, backed_up_at) if config.service.backups else None)


# One row for the whole batch: each row would cost a wait for the GIL beside a busy job.
# Dates and times from a clock that once ran ahead are left out.
_STATIONS = f"""
SELECT json_group_array(json_object(
    'id', name, 'last_good_date', last_good_date,
    'clock_error_min', clock_error_min, 'sensor_gain', sensor_gain,
    'last_index', (SELECT "index" FROM days WHERE station = name AND date = last_good_date),
    'first_date', (SELECT min(date) FROM days WHERE station = name),
    'settled_date', (
        SELECT date FROM days WHERE station = name AND flag IN ('', 'no_sun', 'excluded')
        AND date <= date(:now, 'unixepoch', '+1 day') ORDER BY date DESC LIMIT 1),
    'dark_date', (
        SELECT max(date) FROM forecasts WHERE station = name AND status = 'no_sun'
        AND date BETWEEN date(:now, 'unixepoch', '-30 days') AND date(:now, 'unixepoch', '+2 days')),
    'trained_at', (SELECT trained_at FROM models WHERE station = name),
    'training_days', (SELECT days FROM models WHERE station = name),
    'classes_by_date', json((SELECT json_group_object(date, json_array(published_2, published_3)) FROM (
        SELECT date, published_2, published_3, max(issued_at) FROM forecasts WHERE station = name AND date >= recent GROUP BY date))),
    'misses', (SELECT count(*) FROM misses WHERE station = name),
    'missed_at', (SELECT max(noticed_at) FROM misses WHERE station = name AND noticed_at <= :now + 60),
    'handled', (
        SELECT group_concat(' ' || slot || '/' || days_ahead || '/' || date, '') FROM (
            SELECT station, date, slot, days_ahead FROM forecasts WHERE station = name AND date >= recent
            UNION ALL
            SELECT station, date, slot, days_ahead FROM misses WHERE station = name AND date >= recent)),
    'forecast', json((
        SELECT json_remove(data, '$.profile') FROM messages WHERE id = (
            SELECT id FROM forecasts WHERE station = name AND issued_at <= :now + 86400
            AND date <= date(:now, 'unixepoch', '+11 days') AND date >= (
                SELECT date(date, '-8 days') FROM forecasts WHERE station = name
                AND issued_at <= :now + 86400 ORDER BY date DESC LIMIT 1)
            ORDER BY issued_at DESC, date, slot_at DESC LIMIT 1))),
    'feeds', json((
        SELECT json_group_array(json_array(kind, newest_at, {"tried_at, NULL, error, failures_in_a_row, failures, bad_rows, refused_days"}))
        FROM feeds WHERE station = name)),
    'scores', json((
        SELECT json_group_array(json_array({", ".join(ClassScore._fields)})) FROM scores WHERE station = name))
))
FROM (SELECT value AS name, date(:now, 'unixepoch', '-3 days') AS recent FROM json_each(:ids))
LEFT JOIN stations ON stations.id = name"""

_UNDELIVERED = """
SELECT station, webhook, state, count(*), max(:now - min(queued_at), 0), gone FROM (
    SELECT * FROM deliveries WHERE state = 'pending'
    UNION ALL
    SELECT * FROM deliveries WHERE state = 'dropped' AND expires_at BETWEEN :now - 86400 AND :now
) JOIN webhooks ON webhooks.id = webhook GROUP BY station, webhook, state"""

_WEBHOOK = """
SELECT pending, max(:now - coalesce(oldest, :now), 0), coalesce(gone, 0), error,
    coalesce(delivered, 0), coalesce(failures, 0), coalesce(dropped, 0)
FROM (
    SELECT count(*) AS pending, min(queued_at) AS oldest FROM deliveries INDEXED BY deliveries_pending
    WHERE webhook = :id AND state = 'pending'
) LEFT JOIN webhooks ON id = :id"""


def _state(
    config: Config, station: Station, row: dict[str, Any], now: float, undelivered: list[Undelivered]
) -> StationState:
    zone, delay_s = station.timezone, station.source.delay_hours * 3600
    leads = [LeadKey(slot.name, days) for slot in config.slots_of(station) for days in slot.days_ahead]
    # The forecasts say which days have no sun. Before a station's first one, geometry does.
    day = today(zone, now)
    dark = max(row["dark_date"] or "", str(day) if sunless(station.latitude, day) else "")
    sunrise_at = moment(zone, date.fromisoformat(dark) + _DAY) if dark else None

    feeds, stored = [], {kind: rest for kind, *rest in row["feeds"]}
    for kind in ("source", "guidance") if station.guidance else ("source",):
        newest_at, tried_at, *counts = stored.get(kind, (None, None))
        since = max(filter(None, (newest_at, sunrise_at)), default=None)
        feeds.append(
            FeedState(
                kind,
                getattr(getattr(station, kind), "path", None),
                _age(now - delay_s * (kind == "source"), since),
                _age(now, tried_at),
                *counts,
            )
        )

    settled = max(filter(None, (row["settled_date"], dark)), default=None)
    first_open = date.fromisoformat(settled) + _DAY if settled else None
    first_open = first_open or (row["first_date"] and date.fromisoformat(row["first_date"]))
    return StationState(
        id=station.id,
        name=station.name,
        timezone=zone,
        today=day,
        due_at=min(
            (
                at
                for slot in config.slots_of(station)
                for n in (0, 1)
                if (at := moment(slot.timezone or zone, day + n * _DAY, slot.at)) > now
            ),
            default=None,
        ),
        undelivered=undelivered,
        findings=[
            StoredFinding(
                "check_stamp_timezone",
                None,
                "The readings' noon is far from solar noon; check stamp_timezone",
            )
        ]
        * (abs(row["clock_error_min"] or 0) > 20)
        + [StoredFinding("sensor_drift", None, "Clear days read lower than before; clean the sensor")]
        * ((row["sensor_gain"] or 1) < 0.92),
        classes_by_date=row["classes_by_date"],
        training_days=row["training_days"] or 0,
        forecast=row["forecast"],
        feeds=feeds,
        scores=[
            ClassScore._make(score) for lead in leads for score in row["scores"] if tuple(score[:2]) == lead
        ],
        leads=leads,
        polar_night=bool(sunrise_at and now < sunrise_at),
        last_good_date=row["last_good_date"],
        last_index=row["last_index"],
        unclassified_days=max((today(zone, now - delay_s) - first_open).days, 0) if first_open else 0,
        clock_error_min=row["clock_error_min"],
        sensor_gain=row["sensor_gain"],
        model_age_s=row["trained_at"] and _age(now, row["trained_at"]),
        overdue_s=_overdue_s(config, station, row["handled"] or "", now),
        misses=row["misses"],
        miss_age_s=row["missed_at"] and _age(now, row["missed_at"]),
    )


def sunless(latitude: float, day: date) -> bool:
    """Whether the sun surely stays below the horizon. The margin is for Cooper's rough declination."""
    declination = -23.45 * cos(tau * ((day - date(day.year, 1, 1)).days + 11) / 365)
    return abs(latitude - declination) > 91.5


def _overdue_s(config: Config, station: Station, handled: str, now: float) -> float:
    """How long ago the oldest slot passed whose forecast is neither issued nor counted as missed."""
    longest = 0.0
    for slot in config.slots_of(station):
        zone = slot.timezone or station.timezone
        day = today(zone, now)
        day = day if moment(zone, day, slot.at) <= now else day - _DAY
        for days_ahead in slot.days_ahead:
            lead, target = f" {slot.name}/{days_ahead}/", day + days_ahead * _DAY
            # A new slot owes nothing for a day that had begun when it was added.
            if f"{lead}{target}" not in handled and (
                lead in handled or now < moment(station.timezone, target, LAST_ISSUE)
            ):
                longest = max(longest, now - moment(zone, day, slot.at))
    return longest


def _age(now: float, since: float | None) -> float:
    return inf if since is None else max(now - since, 0)


@lru_cache(maxsize=1024)
def today(zone: str, now: float) -> date:
    return datetime.fromtimestamp(now, ZoneInfo(zone)).date()


@lru_cache(maxsize=4096)
def moment(zone: str, day: date, at: time = time()) -> float:
    return datetime.combine(day, at, ZoneInfo(zone)).timestamp()
