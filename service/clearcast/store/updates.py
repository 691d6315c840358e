"""The newest update within the day, for each station or portfolio and slot."""

from collections.abc import Mapping
from typing import Any

from clearcast.store.connection import Db
from clearcast.times import MINUTE_S


def replace(db: Db, row: Mapping[str, Any]) -> None:
    """`row` has the columns of `updates`. The last one goes, also where it still waits to be delivered."""
    last = "SELECT id FROM updates WHERE (station, slot) = (:station, :slot)"
    db.execute(f"DELETE FROM deliveries WHERE message = ({last})", row)
    db.execute(f"INSERT OR REPLACE INTO updates ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)


def issued_at(db: Db) -> dict[tuple[str, str], int]:
    """By station and slot."""
    return {(row[0], row[1]): row[2] for row in db.execute("SELECT station, slot, issued_at FROM updates")}


def newest(db: Db, station: str, now: float) -> str | None:
    """Of any slot, unless it is from a clock that ran ahead."""
    query = "SELECT data FROM updates WHERE station = ? AND issued_at <= ? ORDER BY issued_at DESC LIMIT 1"
    row = db.execute(query, (station, now + MINUTE_S)).fetchone()
    return row[0] if row else None
