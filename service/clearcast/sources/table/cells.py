"""Blocks of lines into stamps and numbers. A bad row costs only itself."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from sys import intern
from typing import Any

import numpy as np
import pandas as pd

from clearcast.config.sources import Table
from clearcast.sources.base import SourceError
from clearcast.sources.numbers import decimal_mark, decimal_mark_by_size, to_numbers
from clearcast.sources.rows import Rows, take
from clearcast.sources.stamps import (
    COUNTS,
    NO_TIME,
    best_reading,
    formats_of,
    is_date,
    is_zoned,
    parse,
    to_utc,
)
from clearcast.sources.table.layout import TEXT_COLUMNS, Layout
from clearcast.sources.table.text import FILLERS, key, one_row_a_line, split
from clearcast.sources.table.time_columns import joined_stamp
from clearcast.tables import Ints, Mask
from clearcast.times import DAY_S, HOUR_S
from clearcast.times.columns import midnights

PANDAS_LINES = 1000  # For fewer, a call of `read_csv` takes longer than the `csv` module needs for them all.
QUOTED_LINES = 1000  # Of a block's bad lines, these are searched for a second header.
_NO_MARK = "\1"  # As the decimal mark, it leaves every cell that has one as text.
_OFFSET = re.compile(r"(Z|[+-][\d:]{2,5})\s*$")

Cells = dict[int, Any]  # By column: a list of texts, or an array where pandas has parsed them.


@dataclass(frozen=True)
class Block:
    rows: Rows
    offsets: Ints  # Where each row's line starts.
    bad_offsets: Ints  # The same for lines that could not be read in full.


class BlockReader:
    """Reads one file's blocks, in order."""

    def __init__(self, layout: Layout, table: Table, timezone: str) -> None:
        self._layout, self._table, self._timezone = layout, table, timezone
        self._numeric = {name: n for name, n in layout.columns.items() if name not in TEXT_COLUMNS}
        self._wanted = sorted({*layout.time, *layout.where.values(), *layout.columns.values()})
        self._latest_clock = NO_TIME

    def read(self, text: bytes) -> Block:
        layout = self._layout
        text, ends = one_row_a_line(text, layout.separator)
        offsets = np.concatenate([[0], ends[:-1] + 1])
        cells, overlong, lines = self._by_pandas(text, len(ends)) or self._by_csv(text)
        if lines is not None:
            offsets = offsets[lines]
        for name, n in layout.where.items():
            own = np.array([cell.strip() == self._table.where[name] for cell in cells[n]], bool)
            cells = {
                n: np.array(c, object)[own].tolist() if isinstance(c, list) else c[own]
                for n, c in cells.items()
            }
            offsets, overlong = offsets[own], overlong[own]

        rows: Rows = {"time": self._clock(cells)}
        whole = (rows["time"] != NO_TIME) & ~overlong
        if "available" in layout.columns:
            rows["available"] = self._available(cells[layout.columns["available"]])
            whole &= rows["available"] != NO_TIME
        if "model" in layout.columns:
            rows["model"] = np.array(
                [intern(cell.strip()) for cell in cells[layout.columns["model"]]], object
            )
        bad = ~whole
        rows |= self._numbers(cells, bad)
        bad_offsets = self._not_empty(text, offsets[bad])
        if not whole.all():
            rows, offsets = take(rows, whole), offsets[whole]
        rows["time"] = self._moments(rows["time"])
        return Block(rows, offsets, bad_offsets)

    def _by_csv(self, text: bytes) -> tuple[Cells, Mask, list[int] | None]:
        """The cells, which rows have too many, and the rows' lines unless every line has one."""
        width = self._layout.width
        rows = split(text, self._layout.encoding, self._layout.separator)
        if set(map(len, rows)) == {width}:
            cells = {n: [row[n] for row in rows] for n in self._wanted}
            return cells, np.zeros(len(rows), bool), None
        lines = [line for line, row in enumerate(rows) if any(row)]
        rows = [rows[line] for line in lines]
        cells = {n: [row[n] if n < len(row) else "" for row in rows] for n in self._wanted}
        overlong = [any(map(str.strip, row[width:])) for row in rows]
        return cells, np.array(overlong, bool), lines

    def _by_pandas(self, text: bytes, lines: int) -> tuple[Cells, Mask, None] | None:
        """The same, many times as fast, for a long and orderly block."""
        layout = self._layout
        if lines < PANDAS_LINES or lines * layout.width > len(text):  # pandas pads short rows in memory.
            return None
        # ISO stamps and counts are parsed without making strings of them.
        iso = (
            layout.time if layout.formats == ["ISO8601"] and len(layout.time) == 1 and not layout.date else []
        )
        counts = layout.time if layout.formats[0] in COUNTS else []
        texts = set(self._wanted) - {*iso, *counts, *self._numeric.values()}
        # One more column than the table has: only a broken row fills it.
        header = layout.separator.join(map(str, range(layout.width + 1))).encode() + b"\n"
        with suppress(pd.errors.ParserError):
            frame = pd.read_csv(
                io.BytesIO(header + text),
                sep=r"\s+" if layout.separator == " " else layout.separator,
                usecols=[*self._wanted, layout.width],
                index_col=False,
                converters={str(n): str for n in texts},
                parse_dates=[str(n) for n in iso] or False,
                date_format="ISO8601",
                decimal=layout.decimal or _NO_MARK,
                na_values=["NAN"],
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                encoding=layout.encoding,
                encoding_errors="replace",
            )
            if len(frame) == lines:  # Else a quotation mark that was left open has swallowed some.
                cells = {n: _as_cells(frame[str(n)]) for n in self._wanted}
                return cells, frame[str(layout.width)].notna().to_numpy(), None
        return None

    def _clock(self, cells: Cells) -> Ints:
        """Seconds on the stamps' own clock, or in UTC if they have offsets."""
        layout, texts = self._layout, cells[self._layout.time[0]]
        if layout.date or len(layout.time) > 1:
            parts = [[layout.date] * len(texts), *(cells[n] for n in layout.time)]
            hhmm = layout.formats[0].endswith(" %H%M")
            texts = [joined_stamp(stamp, hhmm) for stamp in zip(*parts, strict=True)]
        clock, layout.formats = best_reading(texts, layout.formats, layout.zoned)
        if layout.zoned and layout.formats == ["ISO8601"] and getattr(texts, "tz", None) is None:
            # Among stamps with an offset, one without is on an unknown clock.
            endings = [str(text)[-len("T00:00Z") :] for text in texts]
            if bare := {ending for ending in set(endings) if not _OFFSET.search(ending)}:
                clock[[ending in bare for ending in endings]] = NO_TIME
        return clock

    def _moments(self, clock: Ints) -> Ints:
        layout = self._layout
        if is_date(layout.formats[0]):
            return midnights(self._timezone, clock // DAY_S)
        if layout.zoned or not len(clock):
            return clock
        if layout.date:  # A day's file may end with the next day's 00:00.
            clock[1:] += DAY_S * np.cumsum(np.diff(clock) < -DAY_S // 2)
        # In the hour that autumn repeats, the block before shows which pass it is.
        lead_in = [self._latest_clock] if 0 <= self._latest_clock - int(clock[0]) < HOUR_S else []
        self._latest_clock = max([int(clock.max()), *lead_in])
        return to_utc(np.insert(clock, 0, lead_in) if lead_in else clock, layout.zone or self._timezone)[
            len(lead_in) :
        ]

    def _available(self, texts: list[str]) -> Ints:
        """These stamps are in UTC unless they have an offset."""
        codes, runs = pd.factorize(np.array(texts, object))
        for text in map(str.strip, runs):
            if forms := formats_of(text, self._table.date_order):
                if len(forms) > 1 or is_date(forms[0]):
                    raise SourceError(
                        f"{text!r} does not say exactly when a value became known; use ISO 8601"
                    )
                return parse(runs, forms[0], aware=forms[0] == "ISO8601" or is_zoned(text, forms[0]))[codes]
        return np.full(len(texts), NO_TIME)

    def _numbers(self, cells: Cells, bad: Mask) -> Rows:
        """Marks in `bad` the rows with a cell that is no number."""
        layout = self._layout
        texts = {name: cells[n] for name, n in self._numeric.items() if isinstance(cells[n], list)}
        if layout.decimal is None:
            unit = layout.unit if self._table.scale == 1 else None
            layout.decimal = decimal_mark(
                [cell for column in texts.values() for cell in column]
            ) or decimal_mark_by_size(
                texts.get("value", []), unit, is_date(layout.formats[0]), layout.separator
            )
        numbers = {name: np.array(cells[n], float) for name, n in self._numeric.items() if name not in texts}
        for name, column in texts.items():
            numbers[name], unreadable = to_numbers(
                column, layout.decimal, layout.unit if name == "value" else name
            )
            if unreadable:
                bad[unreadable] = True
        numbers["value"][np.isinf(numbers["value"])] = np.nan
        return numbers

    def _not_empty(self, text: bytes, offsets: Ints) -> Ints:
        """Those of the bad lines that hold something. None may be a header that moves the values."""
        if not len(offsets):
            return offsets
        layout, fillers = self._layout, FILLERS.encode()
        lines = ((at, text[at : text.index(b"\n", at)]) for at in offsets.tolist())
        filled = {at: line for at, line in lines if line.strip(fillers)}
        time_name, name = key(layout.names[0]), key(layout.names[-1])
        for line in islice(filled.values(), QUOTED_LINES):
            keys = [key(cell) for cell in split(line + b"\n", layout.encoding, layout.separator)[0]]
            if name in keys and time_name in keys and keys.index(name) != layout.columns["value"]:
                raise SourceError(
                    "its columns change at a second header; split it there into files in a folder"
                )
        return np.array(list(filled), np.int64)


def _as_cells(column: pd.Series) -> Any:
    if column.dtype.kind == "M":
        return pd.DatetimeIndex(column)
    return column.to_numpy() if column.dtype.kind in "fiu" else column.astype(str).fillna("").tolist()
