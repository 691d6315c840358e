"""The backups folder. Only the daily copies are ever deleted."""

import fcntl
import logging
import os
import shutil
from collections.abc import Callable
from datetime import UTC, date, datetime
from pathlib import Path

from clearcast.store import jobs
from clearcast.store.connection import BACKUPS, FILE, Db, copy, hand_over, sync

log = logging.getLogger(__name__)
_DAILY = "clearcast-[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9].db"
_LEAP_DAYS = 7  # After a longer gap between backups, the clock may be wrong.


def daily_path(state_dir: Path, now: float) -> Path:
    return state_dir / BACKUPS / f"clearcast-{datetime.fromtimestamp(now, UTC):%Y-%m-%d}.db"


def dailies(state_dir: Path) -> list[Path]:
    """Oldest first."""
    return sorted((state_dir / BACKUPS).glob(_DAILY))


def make_daily(db: Db, state_dir: Path, now: float, go_on: Callable[[], bool] = lambda: True) -> None:
    path = daily_path(state_dir, now)
    path.parent.mkdir(exist_ok=True)
    hand_over(path.parent, like=state_dir)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # `clearcast backup` may run beside the daemon.
        for leftover in path.parent.glob(f".{_DAILY}.tmp"):
            leftover.unlink()
        copy(db, path, go_on)
        hand_over(path, like=state_dir)
    finally:
        os.close(folder)


def settle(db: Db, state_dir: Path, now: float, keep: int) -> None:
    """Rotate and note the success, once today's copy exists.

    It goes by count, and leaves out later dates, so a wrong clock cannot empty the folder.
    """
    today = daily_path(state_dir, now)
    earlier = [path for path in dailies(state_dir) if path < today]
    if keep and earlier:
        leap = (_day(today) - _day(earlier[-1])).days > _LEAP_DAYS
        for path in earlier[::-1][keep - 1 + leap :]:
            path.unlink(missing_ok=True)
    jobs.note_success(db, "backup", now)


def _day(path: Path) -> date:
    return date.fromisoformat(path.stem.removeprefix("clearcast-"))


def rescue(state_dir: Path) -> None:
    """Backups of a new, empty database must not rotate away the last one of a lost database."""
    path = state_dir / FILE
    if (not path.exists() or not path.stat().st_size) and (found := dailies(state_dir)):
        kept = found[-1].rename(found[-1].with_name(f"lost-{found[-1].name}"))
        log.warning("%s is missing or empty, so a new one begins; for the old one, restore %s", path, kept)


def put_in_place(staged: Path, state_dir: Path, now: float) -> Path | None:
    """Make `staged` the database, and return where the old one is kept. The caller holds the lock."""
    path, kept = state_dir / FILE, None
    parts = [path.with_name(FILE + ending) for ending in ("", "-wal", "-shm")]
    if path.exists():
        # Byte for byte, with its log: SQLite may be unable to read it.
        stamp = datetime.fromtimestamp(now, UTC).strftime("%Y-%m-%dT%H%M%S.%f")[:-3]
        kept = state_dir / BACKUPS / f"replaced-{stamp}.db"
        kept.parent.mkdir(exist_ok=True)
        hand_over(kept.parent, like=state_dir)
        for part in filter(Path.exists, parts[:2]):
            twin = Path(shutil.copy2(part, f"{kept}{part.name.removeprefix(FILE)}"))
            hand_over(twin, like=state_dir)
            sync(twin)
        sync(kept.parent)
    for part in parts[1:]:
        part.unlink(missing_ok=True)  # The old log would be replayed into the new database.
    hand_over(staged, like=state_dir)
    staged.replace(path)
    sync(state_dir)
    return kept
