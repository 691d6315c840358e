"""What the jobs share: the configuration, the clock, the database and the calls under way."""

import fcntl
import hashlib
import json
import logging
import os
import random
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakSet

from pydantic import BaseModel, SecretStr

from clearcast.config import Config, Station
from clearcast.forecasting.neighbours import Neighbourhood
from clearcast.jobs.pool import GrowingPool
from clearcast.quality.report import Finding
from clearcast.store import findings, jobs
from clearcast.store.connection import Db, StoreError, connect, explain, writing

log = logging.getLogger(__name__)
Item = TypeVar("Item")
Result = TypeVar("Result")
BATCH = 100  # Stations to a transaction.
DAILY_BATCH = 500  # A station with neither a meter nor guidance takes little memory, so more go together.
GIVE_WAY_S = 0.05  # How often a job that waits for a slot looks again.


class Superseded(BaseException):
    """A reload has replaced the configuration that a job began with. It is no station's trouble."""


class Context:
    def __init__(self, config: Config, clock: Callable[[], float] = time.time) -> None:
        self.now = clock
        self._local = threading.local()
        self.use(config)
        self.stopping = threading.Event()
        self.issuing = threading.Lock()  # Held during a slot; see `give_way`.
        self.storing, self.publishing = threading.Lock(), threading.Lock()
        self.file_readers = GrowingPool(most=32, patience_s=1)
        self.service_readers = GrowingPool(most=128, patience_s=0.02)
        self.senders = GrowingPool(most=1024, patience_s=0)
        self.reads: dict[tuple[str, str], Future[Any]] = {}
        self.hung = WeakSet[Future[Any]]()  # Reads of files that no job need wait for all over again.
        self.sends: dict[str, Future[None]] = {}
        self.troubles = 0
        self.done = Counter[str]()  # Of each `day`, `model`, `forecast` and `update`, for `once` to tell of.
        self.beats: dict[str, float] = {}  # When each job last made progress, on the monotonic clock.

    def use(self, config: Config) -> None:
        heavy = any(station.meter or station.guidance for station in config.stations)
        self._batch_size = BATCH if heavy else DAILY_BATCH
        self._newest = config, Neighbourhood(config)

    @property
    def newest_config(self) -> Config:
        return self._newest[0]

    @property
    def config(self) -> Config:
        """Within a job, the one that it began with, so that a reload changes nothing under its hands."""
        return self._settings[0]

    @property
    def _settings(self) -> tuple[Config, Neighbourhood]:
        return getattr(self._local, "settings", self._newest)

    def neighbours_of(self, stations: Mapping[str, Station]) -> dict[str, tuple[str, ...]]:
        _, neighbourhood = self._settings
        return {name: tuple(other.id for other in neighbourhood.of(one)) for name, one in stations.items()}

    @property
    def db(self) -> Db:
        """This thread's connection, while it runs a job."""
        db: Db = self._local.db
        return db

    @contextmanager
    def running(self, job: str) -> Iterator[None]:
        """A job's own connection. One that is opened anew each time outlives no fault of the disk."""
        outer = vars(self._local).copy()
        with closing(connect(self.config.service.state_dir, write=True)) as db:
            self._local.job, self._local.db, self._local.settings = job, db, self._settings
            try:
                yield
            finally:
                vars(self._local).clear()
                vars(self._local).update(outer)

    def beat(self) -> None:
        self.beats[self._local.job] = time.monotonic()

    def give_way(self) -> None:
        """Between two batches, with no lock held: wait while a slot is issued, and end after a reload.

        SQLite's writers do not queue, so a job that writes batch after batch would keep the slot out.
        """
        while self._local.job != "forecast" and self.issuing.locked() and not self.stopping.wait(GIVE_WAY_S):
            self.beat()
        if self.config is not self.newest_config:
            raise Superseded

    def batches(self, items: Sequence[Item], size: int | None = None) -> Iterator[Sequence[Item]]:
        size = size or self._batch_size
        for first in range(0, len(items), size):
            if self.stopping.is_set():
                return
            self.beat()
            yield items[first : first + size]

    def trouble(self, who: str, what: object, job: str | None = None) -> None:
        """Log and count a failure that stops nothing else."""
        job = job or self._local.job
        log.warning("%s: %s: %s", who, job, what)
        self.troubles += 1
        jobs.note_failure(self.db, job)

    def note_findings(self, origin: str, found: Mapping[str, Iterable[Finding]]) -> None:
        """Replace what that origin had found at those stations. A finding is logged when it appears."""
        for station, finding in findings.replace(self.db, origin, found):
            log.warning("%s: %s", station, finding.text)

    def together(
        self, items: Mapping[str, Item], work: Callable[[Mapping[str, Item]], Result]
    ) -> list[Result]:
        """Work on many stations' items in one batch, which is quick, or else on each alone.

        So the station whose fault it is costs no other its turn. Within a transaction, what failed is undone.
        """

        def attempt(part: Mapping[str, Item]) -> Result:
            with writing(self.db) if self.db.in_transaction else nullcontext():
                return work(part)

        if len(items) > 1:
            try:
                return [attempt(items)]
            except sqlite3.OperationalError:
                raise
            except Exception as error:
                log.debug("where it failed", exc_info=True)
                log.warning(
                    "%s: a batch of %d failed with %s; taking them one by one",
                    *(self._local.job, len(items), type(error).__name__),
                )
        results = []
        for station, item in items.items():
            with self.alone(station):
                results.append(attempt({station: item}))
        return results

    @contextmanager
    def alone(self, station: str) -> Iterator[None]:
        """One station's trouble is its own. The database's is everyone's."""
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.DataError) as error:
            self.trouble(station, error)
        except sqlite3.Error:
            raise
        except OSError as error:
            where = Path(error.filename).parent if error.filename else self.config.service.state_dir
            self.trouble(station, explain(error, where))
        except Exception as error:
            log.debug("where it failed", exc_info=True)
            self.trouble(station, f"{type(error).__name__}: {error}")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Sole use of the state folder. The kernel frees the lock however we end."""
    folder.mkdir(parents=True, exist_ok=True)
    handle = os.open(folder, os.O_RDONLY)  # The folder itself: a lock file could be deleted, or be root's.
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StoreError(
                f"another Clearcast process is using {folder}; stop it, or set another state_dir"
            ) from None
        yield
    finally:
        os.close(handle)


def digest(*settings: object) -> str:
    """Tells whether settings have changed, without holding them."""

    def plain(value: object) -> object:
        if isinstance(value, BaseModel):
            return vars(value)
        return value.get_secret_value() if isinstance(value, SecretStr) else str(value)

    return hashlib.sha256(json.dumps(settings, default=plain).encode()).hexdigest()[:16]


def backoff_s(failures: int, first_s: float, longest_s: float) -> float:
    """The wait after that many earlier failures, with jitter so that retries do not arrive together."""
    return min(first_s * 3.0 ** min(failures, 12), longest_s) * random.uniform(0.8, 1.2)
