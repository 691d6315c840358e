"""Each station's and portfolio's own row: its thresholds, what is open, and what the checks last found."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from functools import lru_cache
from typing import Any

from clearcast.config import Classes
from clearcast.store.connection import AMONG, Db


def rows(db: Db, stations: Collection[str] | None = None) -> dict[str, sqlite3.Row]:
    """By default of all."""
    if stations is None:
        return {row["id"]: row for row in db.execute("SELECT * FROM stations")}
    found = db.execute(f"SELECT * FROM stations WHERE id {AMONG}", (json.dumps(list(stations)),))
    return {row["id"]: row for row in found}


def add(db: Db, station: str, timezone: str) -> None:
    db.execute("INSERT INTO stations (id, timezone) VALUES (?, ?)", (station, timezone))


def update(db: Db, changes: Mapping[str, Mapping[str, Any]]) -> None:
    """New values for columns of `stations`, by id."""
    for station, values in changes.items():
        assignments = ", ".join(f"{column} = :{column}" for column in values)
        db.execute(f"UPDATE stations SET {assignments} WHERE id = :id", {**values, "id": station})


def classes(db: Db, stations: Collection[str]) -> dict[str, Classes]:
    query = f"SELECT id, two, three_low, three_high FROM stations WHERE id {AMONG}"
    return {
        name: _classes(*thresholds) for name, *thresholds in db.execute(query, (json.dumps(list(stations)),))
    }


@lru_cache(maxsize=1024)
def _classes(two: float, three_low: float, three_high: float) -> Classes:
    return Classes(two=(two,), three=(three_low, three_high))


def note_changed(db: Db, stations: Collection[str]) -> None:
    """Their scores and findings must be worked out again."""
    db.execute(
        f"UPDATE stations SET checked_date = NULL, verified_date = NULL WHERE id {AMONG}",
        (json.dumps(list(stations)),),
    )


def note_meter_changed(db: Db, first_dates: Iterable[tuple[str, date]]) -> None:
    """Each station's days must be derived from its meter again, from its date on."""
    db.executemany(
        "UPDATE stations SET meter_changed_date = min(coalesce(meter_changed_date, ?2), ?2) WHERE id = ?1",
        [(station, str(first)) for station, first in first_dates],
    )


def meter_changes(db: Db, stations: Collection[str]) -> dict[str, date]:
    """What `note_meter_changed` was told since each station's last `note_derived`."""
    query = f"SELECT id, meter_changed_date FROM stations WHERE meter_changed_date NOT NULL AND id {AMONG}"
    return {name: date.fromisoformat(day) for name, day in db.execute(query, (json.dumps(list(stations)),))}


def note_derived(db: Db, stations: Collection[str]) -> None:
    """The days that had changed are still to be scored."""
    db.execute(
        f"""UPDATE stations SET meter_changed_date = NULL,
        unscored_date = min(coalesce(unscored_date, meter_changed_date), meter_changed_date)
        WHERE id {AMONG}""",
        (json.dumps(list(stations)),),
    )


def note_open_days(db: Db, days: Iterable[tuple[str, date]]) -> None:
    """Those days were not over when they were assessed. An older one that is still open comes first."""
    query = "UPDATE stations SET open_date = coalesce(open_date, ?2) WHERE id = ?1"
    db.executemany(query, [(station, str(day)) for station, day in days])


def open_days(db: Db) -> dict[str, date]:
    query = "SELECT id, open_date FROM stations WHERE open_date NOT NULL"
    return {station: date.fromisoformat(day) for station, day in db.execute(query)}
