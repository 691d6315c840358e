"""When each job last succeeded, and how often it has failed."""

from clearcast.store.connection import Db, writing


def note_success(db: Db, job: str, now: float) -> None:
    with writing(db):
        db.execute(
            "INSERT INTO jobs VALUES (?1, ?2, 0) ON CONFLICT (name) DO UPDATE SET success_at = ?2", (job, now)
        )


def note_failure(db: Db, job: str) -> None:
    with writing(db):
        db.execute(
            "INSERT INTO jobs VALUES (?, NULL, 1) ON CONFLICT (name) DO UPDATE SET failures = failures + 1",
            (job,),
        )


def last_success(db: Db, job: str) -> float | None:
    row = db.execute("SELECT success_at FROM jobs WHERE name = ?", (job,)).fetchone()
    return row[0] if row else None
