"""A plant's planned limits. Each row matters, so one that cannot be read is an error."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearcast.config import Site
from clearcast.config.sources import Availability
from clearcast.series.samples import Samples
from clearcast.sources.base import Cursor, Fetched, NotATable, SourceError, printable
from clearcast.sources.numbers import decimal_mark, decimal_mark_by_size, to_numbers
from clearcast.sources.stamps import (
    LATEST,
    NO_TIME,
    best_reading,
    formats_of,
    is_date,
    is_fixed,
    is_zoned,
    order_of,
    parse,
    to_utc,
)
from clearcast.sources.table.files import Content, find, unpacked
from clearcast.sources.table.layout import choose_sheet, column_of, find_header
from clearcast.sources.table.text import Head, key, one_row_a_line, split
from clearcast.sources.units import FACTORS, OUTPUT
from clearcast.times import DAY_S, from_unix, zone_info
from clearcast.times.columns import as_moments

MAX_BYTES = 2**22
_OPEN_END = re.compile(r"(?i)|-+|open")
_LIMIT_NAMES = ["limit_kw", "limit_w", "limit_mw"]


@dataclass(frozen=True)
class _Row:
    line: int
    start: str
    end: str
    limit: str


def read(table: Availability, site: Site, cursor: Cursor, now: float) -> Fetched:
    files = find(table, cursor, now)
    versions = {file.key: {"version": file.version} for file in files}
    if versions == cursor:
        return Fetched(None, cursor)
    limits = []
    for file in files:
        with unpacked(file) as parts:
            if "" not in parts or parts[""].stream.read(MAX_BYTES).strip():  # An emptied file has no limits.
                limits += _limits(parts, table, table.stamp_timezone or site.timezone)
    start, end, limit_kw = np.array(limits, float).reshape(-1, 3).T
    frame = pd.DataFrame({"start": as_moments(start), "end": as_moments(end), "limit_kw": limit_kw})
    return Fetched(Samples(frame, unit="kW"), versions, how={"file": printable(files[-1].name)})


def _limits(parts: dict[str, Content], table: Availability, zone: str) -> list[tuple[int, int, float]]:
    times = list(table.time_column) if len(table.time_column) == 2 else ["start", "end"]
    limit_names = [table.column] if table.column else _LIMIT_NAMES

    def look(head: Head) -> tuple[Head, int]:
        if (header := find_header(head, [[times[0]], [times[1]], limit_names])) is None:
            raise NotATable(
                f"it needs the columns {times[0]}, {times[1]} and {limit_names[0]}; add that header"
            )
        return head, header

    content, found = choose_sheet(parts, table, zone, look)
    assert found
    head, header = found
    names = head.rows[header]
    limit_name = next(name for name in limit_names if key(name) in map(key, names))
    columns = [column_of(names, name, "column") for name in (*times, limit_name)]
    where = {column_of(names, name, "where"): text for name, text in table.where.items()}
    rows: list[_Row] = []
    for line, cells in _lines(content, head, header + 1):
        if any(cells[len(names) :]):
            raise SourceError(f"line {line} has more cells than the header; check its separators")
        cells += [""] * len(names)
        units_row = not rows and not re.search(r"\d", "".join(cells)) and OUTPUT.unit_in(cells[columns[-1]])
        if not units_row and all(cells[n] == text for n, text in where.items()):
            rows.append(_Row(line, *(cells[n] for n in columns)))

    unit, cells = table.unit or OUTPUT.unit_in(limit_name) or "kW", [row.limit for row in rows]
    decimal = table.decimal or decimal_mark(cells) or decimal_mark_by_size(cells, unit, True, head.separator)
    limits_kw = to_numbers(cells, decimal, unit)[0] * FACTORS[unit] * table.scale
    order = table.date_order or _date_order([text for row in rows for text in (row.start, row.end)])
    limits = []
    for row, limit_kw in zip(rows, limits_kw, strict=True):
        try:
            start = _moment(row.start, table, order, zone, closing=False)
            end = (
                LATEST if _OPEN_END.fullmatch(row.end) else _moment(row.end, table, order, zone, closing=True)
            )
            if end <= start:
                raise SourceError("its end is not after its start; correct one of them")
            if not 0 <= limit_kw < np.inf:
                raise SourceError(f"the limit {row.limit!r:.40} is no power; write 0 or more, in {unit}")
        except SourceError as error:
            raise SourceError(f"line {row.line}: {error}") from None
        limits.append((start, end, limit_kw))
    return limits


def _lines(content: Content, head: Head, first: int) -> list[tuple[int, list[str]]]:
    """The rows that hold something, with the numbers that an editor shows. A # starts a comment."""
    whole = b"".join(content.chunks(limit=MAX_BYTES)) + b"\n"
    text, ends = one_row_a_line(whole, head.separator)
    rows, line, found = split(text, head.encoding, head.separator), 1, []
    for row, (cells, start, end) in enumerate(zip(rows, [0, *ends[:-1] + 1], ends + 1, strict=True)):
        cells = [cell.strip() for cell in cells]
        if row >= first and any(cells) and not cells[0].startswith("#"):
            found.append((line, cells))
        line += len(whole[start:end].splitlines())
    return found


def _date_order(texts: list[str]) -> str | None:
    """The order of day and month, if one date shows it for all."""
    orders = set()
    for text in texts:
        if len(forms := formats_of(text)) > 1:
            fitting = [form for form in forms if parse([text], form, is_zoned(text, form))[0] != NO_TIME]
            orders |= set(map(order_of, fitting)) if len(fitting) == 1 else set()
    return orders.pop() if len(orders) == 1 else None


def _moment(text: str, table: Availability, order: str | None, zone: str, closing: bool) -> int:
    """A date alone is the whole day. Around a clock change, the longer span is taken."""
    forms = [table.time_format] if table.time_format else formats_of(text, order)
    zoned = bool(forms) and is_zoned(text, forms[0])
    seconds = int(best_reading([text], forms, zoned)[0][0]) if forms else NO_TIME
    if seconds == NO_TIME:
        raise SourceError(f"{text!r:.40} is no date or time; write it as 2025-06-01 or 2025-06-01 08:00")
    if zoned:
        return seconds
    if closing and (is_date(forms[0]) or (forms == ["serial"] and text.isdecimal())):
        seconds += DAY_S
    if is_fixed(zone):
        return int(to_utc(np.array([seconds]), zone)[0])
    passes = [from_unix(seconds).replace(tzinfo=zone_info(zone), fold=fold).timestamp() for fold in (0, 1)]
    return int(max(passes) if closing else min(passes))
