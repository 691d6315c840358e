"""What is made from the whole fleet's overview, which takes a while: kept until the database changes."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar, cast

from clearcast.config import Config
from clearcast.store.connection import Db, connect
from clearcast.store.overview import data_version, snapshot, take_overview
from clearcast.store.states import Overview

Result = TypeVar("Result")
FRESH_S = 10  # Ages move with the clock, also while the database stands still.
OLDEST_S = 150  # Enough for a scrape every two minutes, Prometheus's longest useful interval.
SMALL_FLEET = 100  # Up to here, a new result is quick enough to always wait for.


@dataclass(frozen=True)
class _Kept:
    config: Config
    version: int
    at: float
    result: object

    def serves(self, config: Config, now: float, oldest_s: float) -> bool:
        return self.config is config and 0 <= now - self.at < oldest_s


class OverviewCache:
    """One thread makes them all, which bounds the memory and the time that requests can take from the jobs.

    For a large fleet, a request starts a new result and gets the last one meanwhile.
    """

    def __init__(self, config: Callable[[], Config], now: Callable[[], float]) -> None:
        self._config, self._now = config, now
        self._thread = ThreadPoolExecutor(1, "render")
        self._lock = threading.Lock()
        self._kept: dict[object, _Kept] = {}
        self._pending: dict[object, Future[object]] = {}
        self._watcher: Db | None = None  # `data_version` is comparable only within one connection.

    def get(self, render: Callable[[Db, Overview], Result]) -> Result:
        config = self._config()
        with self._lock:
            if render not in self._pending or self._pending[render].done():
                self._pending[render] = self._thread.submit(self._renew, render)
            pending = self._pending[render]
        if len(config.stations) > SMALL_FLEET and not pending.done():
            kept = self._kept.get(render)
            if kept and kept.serves(config, self._now(), OLDEST_S):
                return cast(Result, kept.result)
        return cast(Result, pending.result())

    def close(self) -> None:
        self._thread.submit(self._forget)
        self._thread.shutdown(wait=False)

    def _renew(self, render: Callable[[Db, Overview], Result]) -> Result:
        config, now, kept = self._config(), self._now(), self._kept.get(render)
        try:
            # The watcher would not notice that its file has gone; a new connection does.
            with snapshot(config) as db:
                self._watcher = self._watcher or connect(config.service.state_dir)
                version = data_version(self._watcher)
                if not (kept and kept.serves(config, now, FRESH_S) and kept.version == version):
                    result = render(db, take_overview(db, config, now))
                    kept = self._kept[render] = _Kept(config, version, now, result)
        except BaseException:
            self._forget()  # Nothing from before a fault is served after it.
            raise
        return cast(Result, kept.result)

    def _forget(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._watcher = None
        self._kept.clear()
