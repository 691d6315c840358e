"""Issued messages, the forecasts among them, and those that were missed."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from typing import Any, NamedTuple

from clearcast.store.connection import AMONG, Db
from clearcast.times import DAY_S, MINUTE_S

MODELS = ("published", "hmm", "persistence", "climatology", "guidance")
_KEY = "(station, date, slot, days_ahead) = (?, ?, ?, ?)"


class ForecastKey(NamedTuple):
    station: str  # Or a portfolio.
    date: str
    slot: str
    days_ahead: int


def add_message(db: Db, name: str, kind: str, timestamp: str, data: str) -> None:
    db.execute("INSERT INTO messages VALUES (?, ?, ?, ?)", (name, kind, timestamp, data))


def has_message(db: Db, name: str) -> bool:
    return bool(db.execute("SELECT 1 FROM messages WHERE id = ?", (name,)).fetchone())


def add_forecast(db: Db, row: Mapping[str, Any], probability_below: str | None = None) -> None:
    """`row` has columns of `forecasts`."""
    db.execute(f"INSERT INTO forecasts ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)
    db.execute(f"DELETE FROM misses WHERE {_KEY}", [row[name] for name in ForecastKey._fields])
    if probability_below:
        db.execute("INSERT INTO distributions VALUES (?, ?)", (row["id"], probability_below))


def add_miss(db: Db, key: ForecastKey, now: float) -> None:
    db.execute("INSERT INTO misses VALUES (?, ?, ?, ?, ?)", (*key, now))


def forget_misses_ahead(db: Db, stations: Collection[str], now: float) -> None:
    """Misses that were noticed in the future came from a clock that ran ahead, and skipped their slots."""
    query = f"DELETE FROM misses WHERE station {AMONG} AND noticed_at > ?"
    db.execute(query, (json.dumps(list(stations)), now + MINUTE_S))


def issued_between(db: Db, stations: Collection[str], first: date, last: date) -> set[ForecastKey]:
    query = f"""SELECT station, date, slot, days_ahead FROM forecasts
        WHERE station {AMONG} AND date BETWEEN ? AND ?"""
    return set(map(ForecastKey._make, db.execute(query, (json.dumps(list(stations)), str(first), str(last)))))


def keys_of(db: Db, station: str) -> set[ForecastKey]:
    return issued_between(db, [station], date.min, date.max)


def last_settled(db: Db, until: ForecastKey) -> date | None:
    """The last date up to that one whose forecast was issued or counted as missed."""
    newest = """SELECT date FROM {} WHERE station = ? AND date <= ? AND slot = ? AND days_ahead = ?
        ORDER BY date DESC LIMIT 1"""
    found = (db.execute(newest.format(table), until).fetchone() for table in ("forecasts", "misses"))
    return max((date.fromisoformat(row[0]) for row in found if row), default=None)


def first_issued_at(db: Db) -> int | None:
    row = db.execute("SELECT issued_at FROM forecasts ORDER BY date LIMIT 1").fetchone()
    return row[0] if row else None


def latest_id_sql(station: str, now: str) -> str:
    """A subquery for the id of the last forecast issued; of several at once, the nearest day's.

    The arguments are SQL expressions. What a clock issued while it ran far ahead does not count.
    """
    return f"""(
        SELECT id FROM forecasts AS newest INDEXED BY forecasts_by_issue
        WHERE newest.station = {station} AND issued_at <= {now} + {DAY_S}
        ORDER BY issued_at DESC, date, slot_at DESC LIMIT 1)"""


def latest(db: Db, station: str, now: float) -> str | None:
    query = f"SELECT data FROM messages WHERE id = {latest_id_sql('?1', '?2')}"
    row = db.execute(query, (station, now)).fetchone()
    return row[0] if row else None


def newest_of_each_day(db: Db, station: str, first: date, now: float) -> list[str]:
    """For each day from `first` on, the forecast that was issued last."""
    query = f"""SELECT data FROM messages JOIN (
        SELECT id, date, max(issued_at) FROM forecasts
        WHERE station = ? AND date >= ? AND issued_at <= ? + {DAY_S} GROUP BY date
    ) USING (id) ORDER BY date"""
    return [row[0] for row in db.execute(query, (station, str(first), now))]


def issued_messages(db: Db, since: float) -> Iterable[str]:
    """Every forecast from then on. It reads any version of the schema."""
    query = "SELECT data FROM forecasts JOIN messages USING (id) WHERE issued_at >= ? ORDER BY issued_at"
    return (row[0] for row in db.execute(query, (since,)))


def with_unfiled(db: Db) -> list[str]:
    query = "SELECT DISTINCT station FROM forecasts INDEXED BY forecasts_unfiled WHERE NOT filed"
    return [row[0] for row in db.execute(query)]


def unfiled(db: Db, station: str) -> list[sqlite3.Row]:
    query = """SELECT station, date, slot, days_ahead, issued_at, data
        FROM forecasts INDEXED BY forecasts_unfiled JOIN messages USING (id)
        WHERE station = ? AND NOT filed"""
    return db.execute(query, (station,)).fetchall()


def note_filed(db: Db, keys: Iterable[ForecastKey]) -> None:
    db.executemany(f"UPDATE forecasts SET filed = 1 WHERE {_KEY}", keys)


def note_files_deleted(db: Db, keys: Iterable[ForecastKey]) -> None:
    db.executemany(f"UPDATE forecasts SET files_deleted = 1 WHERE {_KEY}", keys)


def with_files_before(db: Db, first_kept: date) -> list[ForecastKey]:
    """The search begins where the last one ended."""
    query = """SELECT station, date, slot, days_ahead FROM forecasts INDEXED BY forecasts_by_date
        WHERE filed AND NOT files_deleted AND date < ?1 AND date >= coalesce(
            (SELECT date FROM forecasts WHERE date < ?1 AND files_deleted ORDER BY date DESC LIMIT 1), ?2)
        ORDER BY date"""
    return list(map(ForecastKey._make, db.execute(query, (str(first_kept), str(date.min)))))


def issue_day_before(db: Db, now: float, days_back: int) -> date | None:
    """The UTC day that lies so many days of issuing back, at one index look-up for each."""
    query = """WITH RECURSIVE dates(date) AS (
            SELECT max(date) FROM forecasts UNION ALL
            SELECT (SELECT max(date) FROM forecasts WHERE date < dates.date) FROM dates WHERE date NOT NULL)
        SELECT DISTINCT (SELECT date(issued_at, 'unixepoch') FROM forecasts WHERE date = dates.date) AS day
        FROM dates WHERE day < date(?, 'unixepoch') LIMIT 1 OFFSET ?"""
    row = db.execute(query, (now, days_back)).fetchone()
    return date.fromisoformat(row[0]) if row else None
