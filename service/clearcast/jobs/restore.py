"""Putting a backup in the database's place, without forgetting what has been issued since."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from clearcast.config import Config
from clearcast.jobs import rounds
from clearcast.jobs.adopt import adopt_all_files, adopt_messages
from clearcast.jobs.context import locked
from clearcast.outputs import files
from clearcast.store import backups, forecasts
from clearcast.store.connection import FILE, StoreError, copy, open_backup
from clearcast.times import DAY_S


@dataclass(frozen=True)
class Restored:
    kept: Path | None  # The database that was replaced.
    adopted: int  # Forecasts taken back from their files, or from that database.


def restore(config: Config, backup: Path, now: float) -> Restored:
    """All is made ready in a scratch folder, so that a failure leaves the database as it was."""
    state_dir = config.service.state_dir
    with locked(state_dir), _scratch(state_dir) as stage:
        try:
            with closing(open_backup(backup)) as db:
                copy(db, stage / FILE)
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            raise StoreError(f"{backup} is damaged ({error}); choose another backup") from None
        staged = config.model_copy(update={"service": config.service.model_copy(update={"state_dir": stage})})
        with rounds.started(staged, lambda: now) as context, context.running("restore"):
            adopted = adopt_all_files(context, files.folder(config))
            # Some may have gone to webhooks without a file. The old database may well be unreadable.
            with suppress(sqlite3.Error, StoreError), closing(open_backup(state_dir / FILE)) as old:
                adopted += adopt_messages(
                    context, forecasts.issued_messages(old, now - config.service.keep_days * DAY_S)
                )
        return Restored(backups.put_in_place(stage / FILE, state_dir, now), adopted)


@contextmanager
def _scratch(state_dir: Path) -> Iterator[Path]:
    stage = state_dir / ".restore"
    shutil.rmtree(stage, ignore_errors=True)  # Left by a restore that was killed.
    try:
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)
