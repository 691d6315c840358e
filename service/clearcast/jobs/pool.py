"""Threads for calls that may hang."""

import ctypes
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

Result = TypeVar("Result")
M_ARENA_MAX = -8  # From glibc's malloc.h.


def _share_one_heap() -> None:
    """glibc gives each thread a heap, so what a reader has freed would be of no use to the rest."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_ARENA_MAX, 1)


class GrowingPool:
    """A pool that grows only while work waits on stuck threads, and that never holds up an exit."""

    def __init__(self, most: int, patience_s: float) -> None:
        _share_one_heap()
        self._most, self._patience_s = most, patience_s
        self._waiting: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self._lock = threading.Lock()
        self._threads, self._taken_at = 0, 0.0

    def submit(self, task: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        self._waiting.append((future, task))
        self.grow_if_stuck()
        return future

    def grow_if_stuck(self) -> None:
        """Whoever waits for results calls this now and then."""
        with self._lock:
            stuck = time.monotonic() - self._taken_at >= self._patience_s
            if self._waiting and self._threads < self._most and (stuck or not self._threads):
                self._threads, self._taken_at = self._threads + 1, time.monotonic()
                threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._threads -= 1
                    return
                future, task = self._waiting.popleft()
                self._taken_at = time.monotonic()
            try:
                future.set_result(task())
            except Exception as error:
                future.set_exception(error)
