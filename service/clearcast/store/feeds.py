"""Where each of a station's sources stands: its cursor, its freshness and its failures."""

import json
import sqlite3
from collections.abc import Collection, Mapping
from typing import Any

from clearcast.store.connection import AMONG, MAY_TRY, Db

FeedKey = tuple[str, str]  # A station, and the key of one of its sources in the settings.


def settings(db: Db) -> dict[FeedKey, str]:
    return {(row[0], row[1]): row[2] for row in db.execute("SELECT station, kind, settings FROM feeds")}


def start_over(db: Db, key: FeedKey, digest: str) -> None:
    """A new feed, or one with other settings, is read from its beginning."""
    db.execute(
        """INSERT INTO feeds (station, kind, settings) VALUES (?1, ?2, ?3) ON CONFLICT (station, kind)
        DO UPDATE SET settings = ?3, cursor = NULL, retry_at = NULL, failures_in_a_row = 0""",
        (*key, digest),
    )


def remove(db: Db, key: FeedKey) -> None:
    db.execute("DELETE FROM feeds WHERE (station, kind) = (?, ?)", key)
    db.execute("DELETE FROM findings WHERE (station, origin) = (?, ?)", key)


def may_be_read(db: Db, stations: Collection[str], now: float) -> list[sqlite3.Row]:
    """All but those that wait after a failure."""
    query = f"SELECT * FROM feeds WHERE station {AMONG.replace('?', ':ids')} AND {MAY_TRY}"
    return db.execute(query, {"ids": json.dumps(list(stations)), "now": now}).fetchall()


def of_stations(db: Db, stations: Collection[str]) -> dict[FeedKey, sqlite3.Row]:
    found = db.execute(f"SELECT * FROM feeds WHERE station {AMONG}", (json.dumps(list(stations)),))
    return {(row["station"], row["kind"]): row for row in found}


def update(db: Db, key: FeedKey, values: Mapping[str, Any]) -> None:
    """New values for columns of `feeds`."""
    assignments = ", ".join(f"{column} = ?" for column in values)
    db.execute(f"UPDATE feeds SET {assignments} WHERE (station, kind) = (?, ?)", (*values.values(), *key))


def weather_models(db: Db, stations: Collection[str]) -> dict[str, list[str]]:
    """Those that each station's guidance has under its present settings. One that is absent allows all."""
    query = f"""SELECT station, weather_models FROM feeds
        WHERE kind = 'guidance' AND weather_models NOT NULL AND station {AMONG}"""
    return {
        station: json.loads(models) for station, models in db.execute(query, (json.dumps(list(stations)),))
    }
