"""Opening the database, and transactions. A connection belongs to one thread."""

import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

Db = sqlite3.Connection
FILE, BACKUPS = "clearcast.db", "backups"
VERSION = 2  # The number of migrations; kept in SQLite's user_version.
BUSY_S = 20.0
AMONG = "IN (SELECT value FROM json_each(?))"  # Its parameter is a JSON list, of any length.
# A retry time is void once the clock has stepped back past the attempt that set it.
MAY_TRY = "(retry_at IS NULL OR retry_at <= :now OR tried_at > :now + 60)"


class StoreError(Exception):
    """The state folder cannot be used. The text names the cause and the remedy."""


def connect(state_dir: Path, write: bool = False) -> Db:
    """The database as it is; `prepare` makes and migrates it."""
    path = state_dir / FILE
    if not path.exists():
        raise StoreError(f"there is no database at {path}; `clearcast once` or `clearcast run` makes it")
    db = _open(path, "rw")
    try:
        if _version(db, path) < VERSION:
            raise StoreError(
                f"{path} needs an upgrade; `clearcast once` or `clearcast run` does it, "
                f"and first copies it to {BACKUPS}/"
            )
        db.execute(f"PRAGMA query_only = {not write}")
    except BaseException:
        db.close()
        raise
    return db


def prepare(state_dir: Path) -> None:
    """Create or migrate the database. The caller holds the state folder's lock."""
    path = state_dir / FILE
    with closing(_open(path, "rwc")) as db:
        version = _version(db, path)
        db.execute("PRAGMA journal_mode = WAL")
        if version == VERSION:
            return
        from sqlite_utils import Database  # It imports pandas, which `status` must not wait for.

        from clearcast.store.migrations import migrations

        if version:
            copy(db, state_dir / BACKUPS / f"before-version-{VERSION}.db")
        db.row_factory = None
        db.execute("PRAGMA foreign_keys = OFF")  # Tables are made anew, and their rows copied.
        with writing(db):
            migrations.apply(Database(db, execute_plugins=False))
            db.execute(f"PRAGMA user_version = {VERSION}")
        with suppress(sqlite3.OperationalError):  # It only gives space back, and needs some to do so.
            db.execute("VACUUM")


def open_backup(path: Path) -> Db:
    """For reading; it may be of an older version."""
    db = _open(path, "ro")
    try:
        ours = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'forecasts_unfiled'").fetchone()
        if not (_version(db, path) and ours):
            raise StoreError(f"{path} is not a Clearcast database; choose another backup")
    except BaseException:
        db.close()
        raise
    return db


def copy(db: Db, target: Path, go_on: Callable[[], bool] = lambda: True) -> None:
    """A checked copy through SQLite's backup API, beside any writer. It appears whole or not at all."""

    def step(*_: int) -> None:
        if not go_on():
            raise sqlite3.OperationalError("interrupted")

    partial = target.with_name(f".{target.name}.tmp")
    db.execute("BEGIN")  # Without one snapshot, each write by others would start the copy again.
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.unlink(missing_ok=True)
        size = db.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).fetchone()[0]
        if shutil.disk_usage(target.parent).free < 1.25 * size:  # Forecasts need the rest more.
            raise StoreError(f"{target.parent} lacks room for {1.25 * size / 1e6:.1f} MB; free some space")
        partial.touch()
        with closing(sqlite3.connect(partial)) as other:
            other.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            db.backup(other, pages=4096, progress=step)
            other.execute("PRAGMA journal_mode = DELETE")
            other.set_progress_handler(lambda: not go_on(), 1_000_000)
            if other.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                raise sqlite3.DatabaseError("database disk image is malformed")
        sync(partial)
        partial.replace(target)
        sync(target.parent)
    except OSError as error:
        raise StoreError(explain(error, target.parent)) from None
    finally:
        db.rollback()
        if partial.exists():
            partial.unlink()


def sync(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def hand_over(path: Path, like: Path) -> None:
    """What root makes with a command must stay usable by the daemon's own user."""
    if os.geteuid() == 0 and (owner := like.stat()).st_uid:
        os.chown(path, owner.st_uid, owner.st_gid)


@contextmanager
def writing(db: Db) -> Iterator[None]:
    """A transaction, or a savepoint within one. A deferred BEGIN would fail at once beside another writer."""
    nested = db.in_transaction
    db.execute("SAVEPOINT part" if nested else "BEGIN IMMEDIATE")
    try:
        yield
        db.execute("RELEASE part" if nested else "COMMIT")
    except BaseException:
        # A full disk has already rolled everything back.
        for statement in ("ROLLBACK TO part", "RELEASE part") if nested else ("ROLLBACK",):
            if db.in_transaction:
                db.execute(statement)
        raise


def explain(error: Exception, folder: Path) -> str:
    """A failure of the database or its disk, with the remedy."""
    text = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else str(error)
    remedies = {
        ("full", "space", "quota", "i/o"): "free some space, or check the disk",
        ("readonly", "read-only", "permission", "unable to open"): "let this user write to that folder",
        ("locked",): "end the other program's transaction",
        ("malformed", "not a database"): "the database is damaged; `clearcast restore` a backup",
    }
    found = [remedy for words, remedy in remedies.items() if any(word in text.lower() for word in words)]
    return text if isinstance(error, StoreError) else "; ".join([f"{folder}: {text}", *found[:1]])


def _open(path: Path, mode: str) -> Db:
    address = f"{path.absolute().as_uri()}?mode={mode}"
    db = sqlite3.connect(address, BUSY_S, uri=True, isolation_level=None)
    db.row_factory = sqlite3.Row
    return db


def _version(db: Db, path: Path) -> int:
    db.execute("PRAGMA foreign_keys = ON")
    db.execute("PRAGMA synchronous = FULL")
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise StoreError(f"{path} is from a newer Clearcast; upgrade, or restore a backup of this release")
    return version
