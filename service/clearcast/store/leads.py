"""When the next forecast of each station, slot and day ahead is due."""

import sqlite3
from collections.abc import Iterable, Mapping

from clearcast.store.connection import Db
from clearcast.times import DAY_S, HOUR_S

LeadKey = tuple[str, str]  # A station or a portfolio, and SLOT-dN.
LONGEST_DAY_S = DAY_S + HOUR_S


def configure(db: Db, slot_times: Mapping[LeadKey, str], now: float) -> None:
    """Keep just these. One that is new, or whose time has changed, is looked at right away."""
    stored = {(row[0], row[1]): row[2] for row in db.execute("SELECT station, name, slot_time FROM leads")}
    db.executemany("DELETE FROM leads WHERE (station, name) = (?, ?)", stored.keys() - slot_times.keys())
    db.executemany(
        """INSERT INTO leads VALUES (?1, ?2, ?3, ?4, ?3)
        ON CONFLICT (station, name) DO UPDATE SET slot_time = ?4, due_at = min(due_at, ?3)""",
        [(*key, now, slot_time) for key, slot_time in slot_times.items() if stored.get(key) != slot_time],
    )


def due(db: Db, now: float) -> list[sqlite3.Row]:
    """Also those that lie further ahead than any slot can: the clock has stepped back."""
    query = "SELECT station, name, since_at, due_at FROM leads WHERE due_at <= ? OR due_at > ?"
    return db.execute(query, (now, now + LONGEST_DAY_S)).fetchall()


def set_due(db: Db, due_at: Iterable[tuple[LeadKey, float]]) -> None:
    query = "UPDATE leads SET due_at = ?3 WHERE (station, name) = (?1, ?2) AND due_at != ?3"
    db.executemany(query, [(*key, moment) for key, moment in due_at])
