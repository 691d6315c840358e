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

MANY_ROWS = 1_000_000  # Beyond this, values are kept in single precision, which is ample for measurements.


def take(rows: Rows, which: Ints | Mask | slice) -> Rows:
    return {name: column[which] for name, column in rows.items()}


def keep(rows: Rows, which: Ints | Mask) -> None:
    """`take` in place, so that no more than one column exists twice."""
    for name in rows:
        rows[name] = rows[name][which]


class GrowingRows:
    """Collects blocks of rows. A bytearray grows in place, whereas joining arrays would double the memory."""

    def __init__(self, counter: bool = False) -> None:
        self.count = 0
        self._counter = counter  # Its readings need all their digits.
        self._buffers: dict[str, bytearray] = {}
        self._types: dict[str, np.dtype[Any]] = {}
        self._models: list[str] = []

    def add(self, rows: Rows) -> None:
        """A column that some blocks lack is NaN in their rows."""
        size = len(next(iter(rows.values())))
        if self.count <= MANY_ROWS < self.count + size:
            self._narrow()
        if "model" in rows or self._models:
            self._models += [""] * (self.count - len(self._models)) + list(rows.get("model", [""] * size))
        for name in [name for name in rows if name not in self._types and name != "model"]:
            self._types[name] = rows[name].dtype
            self._buffers[name] = bytearray(np.full(self.count, np.nan).astype(rows[name].dtype).data)
        for name, dtype in self._types.items():
            column = rows[name] if name in rows else np.full(size, np.nan)
            self._buffers[name] += _as_type(column, dtype).data
        self.count += size

    def rows(self) -> Rows:
        """All rows so far. They are handed over, and nothing can be added after."""
        rows = {name: np.frombuffer(self._buffers.pop(name), dtype) for name, dtype in self._types.items()}
        return rows | ({"model": np.array(self._models, object)} if self._models else {})

    def _narrow(self) -> None:
        for name, dtype in self._types.items():
            if dtype == np.float64 and not (self._counter and name == "value"):
                self._types[name] = np.dtype(np.float32)
                wide = np.frombuffer(self._buffers[name], dtype)
                self._buffers[name] = bytearray(_as_type(wide, self._types[name]).data)


def _as_type(column: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    with np.errstate(over="ignore"):  # A huge number becomes infinite, and so missing.
        return np.ascontiguousarray(column, dtype)


def joined(parts: list[Rows], counter: bool = False) -> Rows:
    """The parts one after another. They are emptied on the way, to save memory."""
    if len(parts) == 1:
        return parts[0]
    growing = GrowingRows(counter)
    for part in parts:
        growing.add(part)
        part.clear()
    return growing.rows()
