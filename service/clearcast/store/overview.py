"""The state of the installation at one moment, for the metrics, the pages, the API and `clearcast status`.

Only what is in the configuration appears. Nothing here imports NumPy, which `status` must not wait for.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date
from functools import lru_cache
from math import inf
from typing import Any

from clearcast.config import Config, Portfolio, Station
from clearcast.quality.report import Finding
from clearcast.store.connection import Db, connect
from clearcast.store.forecasts import latest_id_sql
from clearcast.store.states import (
    ClassScore,
    FeedState,
    JobState,
    Overview,
    PortfolioState,
    SlotLead,
    StationState,
    Undelivered,
    WebhookState,
)
from clearcast.times import DAY_S, HOUR_S, MINUTE_S, ONE_DAY, from_unix, local_date

UNWRITABLE_FILES = "unwritable_files"  # The reason of a finding.
WITHOUT_INTERVALS = "json_remove(data, '$.profile', '$.schedule_kw')"
_OWNERS_AT_ONCE = 500
_FEED_COLUMNS = ("interval_s", "error", "failures_in_a_row", "failures", "bad_rows", "refused_days")

# One row for a whole batch: each row would cost a wait for the GIL beside a busy job.
# Dates and times from a clock that once ran ahead are left out.
_OWNERS = f"""
SELECT json_group_array(json_object(
    'id', owner, 'last_good_date', last_good_date, 'clock_error_min', clock_error_min,
    'sensor_gain', sensor_gain, 'sun_returns_at', sun_returns_at, 'capacity_kw', capacity_kw,
    'yield_ratio', yield_ratio, 'trained_at', trained_at, 'training_days', coalesce(models.days, 0),
    'last_index', (SELECT "index" FROM station_days WHERE station = owner AND date = last_good_date),
    'first_date', (SELECT min(date) FROM station_days WHERE station = owner),
    'settled_date', (
        SELECT date FROM station_days WHERE station = owner AND flag IN ('good', 'no_sun', 'excluded')
        AND date <= date(:now, 'unixepoch', '+1 day') ORDER BY date DESC LIMIT 1),
    'due_at', (SELECT min(due_at) FROM leads WHERE station = owner),
    'misses', (SELECT count(*) FROM misses WHERE station = owner),
    'missed_at', (
        SELECT max(noticed_at) FROM misses WHERE station = owner AND noticed_at <= :now + {MINUTE_S}),
    'forecast', json((SELECT {WITHOUT_INTERVALS} FROM messages WHERE id = {latest_id_sql("owner", ":now")})),
    'classes_by_date', json((
        SELECT json_group_object(date, json_array(published_2, published_3)) FROM (
            SELECT date, published_2, published_3, max(issued_at) FROM forecasts
            WHERE station = owner AND issued_at <= :now + {DAY_S}
            AND date BETWEEN date(:now, 'unixepoch', '-1 day') AND date(:now, 'unixepoch', '+2 days')
            GROUP BY date))),
    'findings', json((
        SELECT json_group_array(json_array({", ".join(Finding._fields)}))
        FROM findings WHERE station = owner)),
    'feeds', json((
        SELECT json_group_object(kind, json_array(newest_at, tried_at, {", ".join(_FEED_COLUMNS)}))
        FROM feeds WHERE station = owner)),
    'scores', json((
        SELECT json_group_array(json_array({", ".join(ClassScore._fields)}))
        FROM scores WHERE station = owner))
))
FROM (SELECT value AS owner FROM json_each(:ids))
LEFT JOIN stations ON stations.id = owner LEFT JOIN models ON models.station = owner"""

# An update within the day is no loss: the next one replaces it.
_UNDELIVERED = f"""
SELECT station, webhook, state, count(*), max(:now - min(queued_at), 0), gone FROM (
    SELECT * FROM deliveries WHERE state = 'pending'
    UNION ALL
    SELECT * FROM deliveries WHERE state = 'dropped' AND expires_at BETWEEN :now - {DAY_S} AND :now
) JOIN webhooks ON webhooks.id = webhook
WHERE message NOT IN (SELECT id FROM updates) GROUP BY station, webhook, state"""

_WEBHOOK = """
SELECT pending, max(:now - coalesce(oldest, :now), 0), coalesce(gone, 0), error,
    coalesce(delivered, 0), coalesce(failures, 0), coalesce(dropped, 0)
FROM (
    SELECT count(*) AS pending, min(queued_at) AS oldest FROM deliveries INDEXED BY deliveries_pending
    WHERE webhook = :id AND state = 'pending'
) LEFT JOIN webhooks ON id = :id"""

_Row = dict[str, Any]


@contextmanager
def snapshot(config: Config) -> Iterator[Db]:
    """A read-only connection on which all queries see the same moment."""
    with closing(connect(config.service.state_dir)) as db:
        db.execute("BEGIN")
        yield db


def data_version(db: Db) -> int:
    """It changes when another connection commits."""
    return int(db.execute("PRAGMA data_version").fetchone()[0])


def take_overview(
    db: Db, config: Config, now: float, owners: Sequence[Station | Portfolio] | None = None
) -> Overview:
    """Of the service, and of those stations and portfolios; by default all."""
    chosen: Sequence[Station | Portfolio] = (
        [*config.stations, *config.portfolios] if owners is None else owners
    )
    undelivered = _undelivered(db, config, now) if chosen else {}
    stations, portfolios = [], []
    for owner, row in _owner_rows(db, chosen, now):
        shared = _owner_fields(config, owner, row, now)
        shared["undelivered"] = undelivered.get(owner.id, [])
        if isinstance(owner, Station):
            stations.append(_station_state(owner, shared, row, now))
        else:
            portfolios.append(PortfolioState(**shared, name=None, members=owner.stations))
    webhooks = [
        WebhookState(hook.id, *db.execute(_WEBHOOK, {"id": hook.id, "now": now}).fetchone())
        for hook in config.webhooks
    ]
    jobs = [JobState(*row) for row in db.execute("SELECT name, success_at, failures FROM jobs ORDER BY 1")]
    backed_up_at = next((job.success_at for job in jobs if job.name == "backup"), None)
    unwritable = db.execute("SELECT station, text FROM findings WHERE reason = ?", (UNWRITABLE_FILES,))
    return Overview(
        at=now,
        stations=stations,
        portfolios=portfolios,
        webhooks=webhooks,
        jobs=jobs,
        backup_age_s=_age(now, backed_up_at) if config.service.backups else None,
        unwritable={
            name: text for name, text in unwritable if name in config.by_id or name in config.portfolio_by_id
        },
    )


def _owner_rows(
    db: Db, owners: Sequence[Station | Portfolio], now: float
) -> Iterator[tuple[Station | Portfolio, _Row]]:
    for first in range(0, len(owners), _OWNERS_AT_ONCE):
        batch = owners[first : first + _OWNERS_AT_ONCE]
        values = {"ids": json.dumps([owner.id for owner in batch]), "now": now}
        rows = {row["id"]: row for row in json.loads(db.execute(_OWNERS, values).fetchone()[0])}
        yield from ((owner, rows[owner.id]) for owner in batch)


def _undelivered(db: Db, config: Config, now: float) -> dict[str, list[Undelivered]]:
    configured, found = {hook.id for hook in config.webhooks}, defaultdict(list)
    for owner, webhook, *counts in db.execute(_UNDELIVERED, {"now": now}):
        if webhook in configured:
            found[owner].append(Undelivered(webhook, *counts))
    return found


def _owner_fields(config: Config, owner: Station | Portfolio, row: _Row, now: float) -> dict[str, Any]:
    timezone = config.timezone_of(owner)
    return {
        "id": owner.id,
        "timezone": timezone,
        "today": _date_at(timezone, now),
        "forecast": row["forecast"],
        "leads": [SlotLead(slot.name, days) for slot in config.slots_of(owner) for days in slot.days_ahead],
        "due_at": row["due_at"],
        "overdue_s": _age(now, row["due_at"] or now),
        "misses": row["misses"],
        "miss_age_s": row["missed_at"] and _age(now, row["missed_at"]),
        "findings": [Finding(*finding) for finding in row["findings"]],
        "capacity_kw": row["capacity_kw"],
    }


def _station_state(station: Station, shared: dict[str, Any], row: _Row, now: float) -> StationState:
    scores = list(map(ClassScore._make, row["scores"]))
    return StationState(
        **shared,
        name=station.name,
        feeds=list(_feeds(station, row, now)),
        scores=[score for lead in shared["leads"] for score in scores if score[: len(lead)] == lead],
        classes_by_date=row["classes_by_date"],
        polar_night=now < (row["sun_returns_at"] or 0),
        last_good_date=row["last_good_date"],
        last_index=row["last_index"],
        unclassified_days=_unclassified_days(station, row, now),
        clock_error_min=row["clock_error_min"],
        sensor_gain=row["sensor_gain"],
        yield_ratio=row["yield_ratio"],
        model_age_s=row["trained_at"] and _age(now, row["trained_at"]),
        training_days=row["training_days"],
    )


def _feeds(station: Station, row: _Row, now: float) -> Iterator[FeedState]:
    configured = {
        "source": station.source,
        "meter": station.meter,
        "guidance": station.guidance,
        "availability": station.availability,
    } | {f"benchmarks.{benchmark.id}": benchmark for benchmark in station.benchmarks}
    for kind, settings in configured.items():
        if settings:
            newest_at, tried_at, *stored = row["feeds"].get(kind, (None, None))
            awaited_since = max(filter(None, (newest_at, row["sun_returns_at"])), default=None)
            # Only a table has a path, and only what measures has a delay.
            path, delay_hours = getattr(settings, "path", None), getattr(settings, "delay_hours", 0)
            age_s = _age(now - delay_hours * HOUR_S, awaited_since)
            yield FeedState(kind, path, age_s, _age(now, tried_at), *stored)


def _unclassified_days(station: Station, row: _Row, now: float) -> int:
    """Since the last day that has a class or needs none, up to the last whose values should have come."""
    if row["settled_date"]:
        first_open = date.fromisoformat(row["settled_date"]) + ONE_DAY
    elif row["first_date"]:
        first_open = date.fromisoformat(row["first_date"])
    else:
        return 0
    if row["sun_returns_at"]:
        first_open = max(first_open, _date_at(station.timezone, row["sun_returns_at"]))
    return max((_date_at(station.timezone, now - station.delay_hours * HOUR_S) - first_open).days, 0)


def _age(now: float, since: float | None) -> float:
    return inf if since is None else max(now - since, 0)


@lru_cache(maxsize=1024)
def _date_at(timezone: str, moment: float) -> date:
    return local_date(timezone, from_unix(moment))
