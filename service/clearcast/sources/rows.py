"""Stamped values as they stand in a source, before they are given intervals.

They are plain arrays by name, not a DataFrame: a daily cycle reads a thousand files, and a few calls of
pandas would cost more than all the rest of such a read.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clearcast.tables import Ints, Mask

# `time` in Unix seconds, `value`, any weather, and for forecasts `available` in Unix seconds and `model`.
Rows = dict[str, NDArray[Any]]

MANY_ROWS = 300_000  # When room is made for more, values go into single precision, which is ample for them.
GROWTH, MOST_SPARE_ROWS = 15, 6_000_000  # So that ten years of minutes are moved only while they are few.


def take(rows: Rows, which: Ints | Mask | slice) -> Rows:
    return {name: column[which] for name, column in rows.items()}


def keep(rows: Rows, which: Ints | Mask) -> None:
    """`take` in place, so that no more than one column exists twice."""
    for name in rows:
        rows[name] = rows[name][which]


class GrowingRows:
    """Collects blocks of rows in arrays with room to spare, which takes no memory until it is written.

    Joining the blocks at the end would hold every row twice.
    """

    def __init__(self, counter: bool = False) -> None:
        self.count = 0
        self._counter = counter  # Its readings need all their digits.
        self._room = 0
        self._columns: Rows = {}

    def add(self, rows: Rows) -> None:
        """A column that some blocks lack is NaN in their rows."""
        first, self.count = self.count, self.count + len(next(iter(rows.values())))
        if not first:
            self._columns, self._room = dict(rows), self.count
        if not 0 < first < self.count:
            return
        for name in rows.keys() - self._columns.keys():
            self._columns[name] = np.empty(self._room, rows[name].dtype)
            self._columns[name][:first] = _missing(rows[name])
        with np.errstate(
            over="ignore"
        ):  # In single precision a huge number becomes infinite, and so missing.
            if self.count > self._room:
                self._enlarge(first)
            for name, column in self._columns.items():
                column[first : self.count] = rows.get(name, _missing(column))

    def rows(self) -> Rows:
        """All rows so far. They are handed over, and nothing can be added after."""
        return {name: self._columns.pop(name)[: self.count] for name in list(self._columns)}

    def _enlarge(self, filled: int) -> None:
        self._room = self.count + min(GROWTH * self.count, max(MOST_SPARE_ROWS, self.count))
        for name, column in self._columns.items():
            narrow = (
                self.count > MANY_ROWS
                and column.dtype.kind == "f"
                and not (self._counter and name == "value")
            )
            self._columns[name] = np.empty(self._room, np.float32 if narrow else column.dtype)
            self._columns[name][:filled] = column[:filled]


def _missing(column: NDArray[Any]) -> object:
    return "" if column.dtype == object else np.nan


def joined(parts: list[Rows], counter: bool = False) -> Rows:
    """The parts one after another. They are emptied on the way, to save memory."""
    if len(parts) == 1:
        return parts[0]
    growing = GrowingRows(counter)
    for part in parts:
        growing.add(part)
        part.clear()
    return growing.rows()
