"""Plays the stations' loggers and the weather service: each row of the extract is written at its time."""

import gzip
import io
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from clearcast.times.columns import unix_seconds

DATA = Path(__file__).parent / "data"
LAST_ROW_END = datetime(2019, 6, 10, 16, tzinfo=UTC)  # Where the shortest of the plants' records ends.
LOGGING_EVERY_S = 5


class Logger:
    """A measurement is written when its interval ends, and guidance when it becomes available."""

    def __init__(self, folder: Path) -> None:
        self._unwritten: dict[Path, pd.Series] = {}  # Each file's lines, by their time in Unix seconds.
        for packed in sorted(DATA.glob("*.csv.gz")):
            text, path = gzip.decompress(packed.read_bytes()).decode(), folder / packed.stem
            header, *lines = text.splitlines(keepends=True)
            column = "available_utc" if "available_utc" in header else "time_utc_end"
            known_at = pd.to_datetime(pd.read_csv(io.StringIO(text), usecols=[column])[column])
            self._unwritten[path] = pd.Series(lines, unix_seconds(known_at)).sort_index(kind="stable")
            path.write_text(header)

    def write_until(self, now: float) -> None:
        for path, lines in self._unwritten.items():
            if due := lines.index.searchsorted(now, "right"):
                with path.open("a") as file:
                    file.write("".join(lines.iloc[:due]))
                self._unwritten[path] = lines.iloc[due:]

    @contextmanager
    def keeping_up(self, clock: Callable[[], float]) -> Iterator[None]:
        """Goes on writing in the background."""
        stopped = threading.Event()

        def keep_up() -> None:
            while not stopped.wait(LOGGING_EVERY_S):
                self.write_until(clock())

        thread = threading.Thread(target=keep_up, name="logger")
        thread.start()
        try:
            yield
        finally:
            stopped.set()
            thread.join()
