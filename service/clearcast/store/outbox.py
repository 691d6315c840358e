"""Deliveries that are owed to webhooks."""

import sqlite3
from collections import Counter
from collections.abc import Iterable
from datetime import date

from clearcast.store.connection import MAY_TRY, Db, writing

# What was queued more than a day ahead of now came from a clock that ran ahead, or meets one that is behind.
_CURRENT = "(expires_at > :now AND queued_at <= :now + 86400)"
_WELL = "gone = 0, retry_at = NULL, error = NULL, failures_in_a_row = 0"


def queue(db: Db, webhooks: Iterable[str], message: str, station: str, now: float, expires_at: float) -> None:
    db.executemany(
        "INSERT INTO deliveries (webhook, message, station, queued_at, expires_at) VALUES (?, ?, ?, ?, ?)",
        [(webhook, message, station, now, expires_at) for webhook in webhooks],
    )


def due(db: Db, webhook: str, now: float, since: float, limit: int) -> list[sqlite3.Row]:
    """Nothing while the webhook itself is paused or gone, and none that has been tried `since`.

    Updates within the day wait until no forecast of a whole day is due.
    """
    query = f"""SELECT attempts, message, type, timestamp, data
        FROM deliveries INDEXED BY deliveries_pending JOIN {{}} AS sent ON sent.id = message
        WHERE webhook = :webhook AND state = 'pending' AND {_CURRENT} AND {MAY_TRY}
        AND NOT coalesce(tried_at BETWEEN :since AND :now, FALSE)
        AND EXISTS (SELECT 1 FROM webhooks WHERE id = :webhook AND NOT gone AND {MAY_TRY})
        ORDER BY deliveries.id LIMIT :limit"""
    batches = (
        db.execute(
            query.format(table), {"webhook": webhook, "now": now, "since": since, "limit": limit}
        ).fetchall()
        for table in ("messages", "updates")
    )
    return next(filter(None, batches), [])


def issued(db: Db, station: str, first: date, last: date) -> list[sqlite3.Row]:
    return db.execute(
        """SELECT id AS message, slot, type, timestamp, data FROM forecasts JOIN messages USING (id)
        WHERE station = ? AND date BETWEEN ? AND ? ORDER BY issued_at, date""",
        (station, first.isoformat(), last.isoformat()),
    ).fetchall()


def delivered(db: Db, webhook: str, messages: list[str], now: float) -> None:
    db.executemany(
        """UPDATE deliveries SET state = 'delivered', attempts = attempts + 1, tried_at = ?, error = NULL
        WHERE webhook = ? AND message = ?""",
        [(now, webhook, message) for message in messages],
    )
    db.execute(
        f"UPDATE webhooks SET delivered = delivered + ?, success_at = ?, {_WELL} WHERE id = ?",
        (len(messages), now, webhook),
    )


def configure(db: Db, webhook: str, settings: str) -> None:
    """One whose address or secret has changed starts afresh."""
    change = """INSERT INTO webhooks (id, settings) VALUES (?1, ?2)
        ON CONFLICT (id) DO UPDATE SET settings = ?2 WHERE settings != ?2"""
    if db.execute(change, (webhook, settings)).rowcount:
        revive(db, webhook)


def failures_in_a_row(db: Db, webhook: str) -> int:
    return int(db.execute("SELECT failures_in_a_row FROM webhooks WHERE id = ?", (webhook,)).fetchone()[0])


def revive(db: Db, webhook: str) -> None:
    """Someone has mended it, so nothing need wait for its retry."""
    db.execute(f"UPDATE webhooks SET {_WELL} WHERE id = ?", (webhook,))
    db.execute("UPDATE deliveries SET retry_at = NULL WHERE webhook = ? AND state = 'pending'", (webhook,))


def failed(
    db: Db,
    webhook: str,
    message: str,
    error: str,
    now: float,
    wait_s: float,
    pause_s: float | None,
    gone: bool,
) -> None:
    db.execute(
        """UPDATE deliveries SET attempts = attempts + 1, tried_at = ?, retry_at = ?, error = ?
        WHERE webhook = ? AND message = ?""",
        (now, now + wait_s, error, webhook, message),
    )
    db.execute(
        """UPDATE webhooks SET tried_at = ?, retry_at = ?, error = ?, gone = ?,
        failures = failures + 1, failures_in_a_row = failures_in_a_row + 1 WHERE id = ?""",
        (now, pause_s and now + pause_s, error, gone, webhook),
    )


def expire(db: Db, now: float) -> Counter[str]:
    """Drop what is out of date, and count it by webhook. What a wrong clock dropped is owed again."""
    over, again = f"state = 'pending' AND NOT {_CURRENT}", f"state = 'dropped' AND {_CURRENT}"
    exists = "EXISTS (SELECT 1 FROM deliveries WHERE {})".format
    if not db.execute(f"SELECT {exists(over)} OR {exists(again)}", {"now": now}).fetchone()[0]:
        return Counter()
    with writing(db):
        db.execute(f"UPDATE deliveries SET state = 'pending' WHERE {again}", {"now": now})
        counts = Counter(
            row[0] for row in db.execute(f"SELECT webhook FROM deliveries WHERE {over}", {"now": now})
        )
        db.execute(f"UPDATE deliveries SET state = 'dropped' WHERE {over}", {"now": now})
        db.executemany("UPDATE webhooks SET dropped = dropped + ?2 WHERE id = ?1", counts.items())
    return counts


def forget(db: Db, before: float) -> None:
    db.execute("DELETE FROM deliveries WHERE state IN ('delivered', 'dropped') AND expires_at < ?", (before,))
