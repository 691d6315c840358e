"""Reading back what was issued, for the API and the pages. Messages stay the text that went out."""

import json
from collections.abc import Iterable
from datetime import date, datetime
from typing import NamedTuple

from clearcast.store.connection import AMONG, Db
from clearcast.store.overview import WITHOUT_INTERVALS
from clearcast.store.states import Message, SlotLead
from clearcast.times import DAY_S, iso_utc


class Event(NamedTuple):
    id: str
    type: str
    timestamp: str
    data: str


class DeliveryRecord(NamedTuple):
    webhook: str
    message: str
    state: str
    attempts: int
    error: str | None


def forecasts_between(
    db: Db, owner: str, first: date, last: date, slot: str | None, days_ahead: int | None, limit: int
) -> list[str]:
    """By date, and then by the time of issue."""
    rows = db.execute(
        """SELECT data FROM forecasts JOIN messages USING (id)
        WHERE station = ? AND date BETWEEN ? AND ?
        AND slot = coalesce(?, slot) AND days_ahead = coalesce(?, days_ahead)
        ORDER BY date, issued_at, slot_at LIMIT ?""",
        (owner, str(first), str(last), slot, days_ahead, limit),
    )
    return [data for (data,) in rows]


def forecast_named(db: Db, owner: str, name: str) -> str | None:
    """By the name of its files, `DATE-SLOT-dN`."""
    row = db.execute(
        """SELECT data FROM forecasts JOIN messages USING (id) WHERE station = :owner
        AND date = substr(:name, 1, length('YYYY-MM-DD'))
        AND date || '-' || slot || '-d' || days_ahead = :name""",
        {"owner": owner, "name": name},
    ).fetchone()
    return row[0] if row else None


def slot_has_issued(db: Db, owner: str, slot: str) -> bool:
    query = "SELECT 1 FROM forecasts WHERE station = ? AND slot = ?"
    return db.execute(query, (owner, slot)).fetchone() is not None


def newest_by_date(
    db: Db, owners: Iterable[str], first: date, last: date, now: float, profiles: bool = True
) -> dict[str, dict[date, Message]]:
    """For each station or portfolio, the forecast that holds for each day: the last one issued."""
    found: dict[str, dict[date, Message]] = {owner: {} for owner in owners}
    # SQLite takes `id` from the row that has the maximum. What a clock issued that ran ahead is left out.
    rows = db.execute(
        f"""SELECT station, date, {"data" if profiles else WITHOUT_INTERVALS} FROM (
            SELECT station, date, id, max(issued_at) FROM forecasts
            WHERE station {AMONG} AND date BETWEEN ? AND ? AND issued_at <= ?
            GROUP BY station, date
        ) JOIN messages USING (id) ORDER BY station, date""",
        (json.dumps(list(found)), str(first), str(last), now + DAY_S),
    )
    for owner, day, data in rows:
        found[owner][date.fromisoformat(day)] = json.loads(data)
    return found


def forecast_energies(
    db: Db, owner: str, lead: SlotLead, first: date, last: date
) -> dict[date, dict[str, float]]:
    """The `energy_kwh` of one lead's forecasts."""
    rows = db.execute(
        """SELECT date, json_extract(data, '$.energy_kwh') FROM forecasts JOIN messages USING (id)
        WHERE station = ? AND date BETWEEN ? AND ? AND slot = ? AND days_ahead = ?""",
        (owner, str(first), str(last), *lead),
    )
    return {date.fromisoformat(day): json.loads(energy) for day, energy in rows if energy}


def position_after(db: Db, event_id: str) -> int | None:
    """Positions follow the order of the commits, so that a reader who keeps the last id skips nothing."""
    row = db.execute("SELECT rowid + 1 FROM messages WHERE id = ?", (event_id,)).fetchone()
    return row[0] if row else None


def position_since(db: Db, moment: datetime) -> int | None:
    """None if nothing has been issued since."""
    # The plus makes SQLite use the index of times, and not walk the table from its start.
    query = "SELECT min(+rowid) FROM messages WHERE timestamp >= ?"
    position: int | None = db.execute(query, (iso_utc(moment),)).fetchone()[0]
    return position


def events_from(db: Db, position: int, limit: int) -> list[Event]:
    query = "SELECT id, type, timestamp, data FROM messages WHERE rowid >= ? ORDER BY rowid LIMIT ?"
    return [Event(*row) for row in db.execute(query, (position, limit))]


def last_deliveries(db: Db, owner: str, limit: int) -> list[DeliveryRecord]:
    query = f"""SELECT {", ".join(DeliveryRecord._fields)} FROM deliveries
        WHERE station = ? ORDER BY id DESC LIMIT ?"""
    return [DeliveryRecord(*row) for row in db.execute(query, (owner, limit))]
