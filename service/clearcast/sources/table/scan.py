"""Reading one file: only its end if it has merely grown, else all of it."""

import time
from dataclasses import dataclass, field

import numpy as np
import xxhash

from clearcast.config.sources import ForecastTable, Table, TableSource
from clearcast.sources.base import Cursor, NotATable
from clearcast.sources.rows import GrowingRows, Rows, take
from clearcast.sources.stamps import is_newest_first
from clearcast.sources.table.cells import Block, BlockReader
from clearcast.sources.table.files import CHUNK_BYTES, Content, File, unpacked
from clearcast.sources.table.layout import Layout, choose_sheet, detect
from clearcast.sources.table.text import blocks, split
from clearcast.times import DAY_S, HOUR_S

MAX_ROWS = 50_000_000
SHOWN_BYTES = 120
# The next read starts this far before the newest row, so that the new rows have their neighbours.
OVERLAP_S, OVERLAP_ROWS = 3 * HOUR_S, 24
# How long a file lies unchanged before a last line without a line end counts, if it may be half written.
SAVED_REST_S, APPENDED_REST_S = 120, DAY_S
NEVER = 2**62


@dataclass
class Scan:
    rows: Rows = field(default_factory=dict)  # Every row after `floor`, and perhaps some before.
    layout: Layout | None = None
    bookmark: Cursor | None = None  # What the next read needs to start near the end.
    floor: int = -NEVER
    first_new: int = NEVER
    newest: int | None = None
    bad: int = 0
    first_bad: str = ""
    again: float | None = None  # By the wall clock, when a last line that is held back may be taken.


def is_counter(table: Table) -> bool:
    return bool(getattr(table, "counter", False))


def scan_file(
    file: File, table: Table, timezone: str, bookmark: Cursor | None, since: int | None = None
) -> Scan:
    """With `since`, the rows from then on are read even if none is new."""
    with unpacked(file) as parts:
        if isinstance(table, TableSource) and table.format:
            from clearcast.sources.table.formats import read_format

            rows, layout = read_format(next(iter(parts.values())), table)
            return Scan(rows, layout, first_new=int(rows["time"].min()), newest=int(rows["time"].max()))
        near_end = bookmark and "" in parts and (since is None or bookmark["floor"] < since)
        if (
            bookmark
            and near_end
            and (digest := _digest(parts[""], bookmark["done"])).hexdigest() == bookmark["hash"]
        ):
            if since is None and not parts[""].stream.read(1):
                return Scan(bookmark=bookmark)
            return _scan(parts[""], file, Layout(**bookmark["layout"]), table, timezone, bookmark, digest)
        content, found = choose_sheet(parts, table, timezone, lambda head: detect(head, table, file.name))
        if found is None:
            return Scan()
        start = {"resume": found.start, "done": found.start, "floor": -NEVER, "saved": True}
        start["ends_lines"] = bool(bookmark and bookmark["ends_lines"])
        return _scan(content, file, found, table, timezone, start, _digest(content, found.start))


def _digest(content: Content, size: int) -> xxhash.xxh3_64:
    digest = xxhash.xxh3_64()
    content.stream.seek(0)
    while size and (chunk := content.stream.read(min(size, CHUNK_BYTES))):
        digest.update(chunk)
        size -= len(chunk)
    return digest


def _scan(
    content: Content,
    file: File,
    layout: Layout,
    table: Table,
    timezone: str,
    old: Cursor,
    digest: xxhash.xxh3_64,
) -> Scan:
    """Read from the `old` bookmark's `resume`, below which no stamp is later than its `floor`.

    Rows beyond its `done` are new. `digest` covers the bytes up to there.
    """
    bookmark = {name: old[name] for name in ("resume", "done", "floor", "ends_lines")}
    scan, newest = Scan(layout=layout, bookmark=bookmark, floor=old["floor"]), old["floor"]
    reader, growing = BlockReader(layout, table, timezone), GrowingRows(is_counter(table))
    if "loose_end" in old:  # If the last line went on after it was read, this writer stops in mid-line.
        content.stream.seek(old["loose_end"])
        bookmark["ends_lines"] |= content.stream.read(1) not in b"\r\n"
    loose = b""
    for offset, text, loose in blocks(content, old["resume"]):
        digest.update(memoryview(text)[max(bookmark["done"] - offset, 0) :])
        bookmark["done"] = max(bookmark["done"], offset + len(text))
        if loose.strip():
            bookmark["loose_end"] = offset + len(text) + len(loose)
            rest_s = _rest_needed_s(loose, content, layout, bookmark["ends_lines"], "saved" in old)
            if bookmark["loose_end"] == old.get("loose_end"):  # It is the same line, and has waited a while.
                rest_s = min(rest_s, old["rest_s"])
            bookmark["rest_s"] = rest_s
            if not rest_s or time.time() >= (ready := (file.modified or 0) + rest_s):
                text += loose + b"\n"
            else:
                scan.again = ready
        if not text:
            continue
        block = reader.read(text)
        stamps, first_new = block.rows["time"], int(block.offsets.searchsorted(old["done"] - offset))
        if isinstance(table, ForecastTable):
            block.rows["new"] = np.arange(len(stamps)) >= first_new
        growing.add(block.rows)
        scan.first_new = int(stamps[first_new:].min(initial=scan.first_new))
        if bad := block.bad_offsets[block.bad_offsets >= old["done"] - offset].tolist():
            scan.bad += len(bad)
            line = text[bad[0] : bad[0] + SHOWN_BYTES].splitlines()[0]
            scan.first_bad = scan.first_bad or file.without_secrets(line.decode(layout.encoding, "replace"))
        if growing.count > MAX_ROWS:
            raise NotATable(f"it has over {MAX_ROWS:,} rows; split it into files in a folder")
        if len(stamps):
            scan.newest = newest = _move_bookmark(bookmark, block, offset, newest)
    bookmark["ends_lines"] |= not loose
    bookmark |= {"hash": digest.hexdigest(), "layout": vars(layout)}
    scan.rows = growing.rows() if growing.count else {}
    if "saved" in old and scan.bad:
        _refuse_mostly_bad(scan, growing.count)
    if scan.rows and is_newest_first(scan.rows["time"]):
        scan.rows = take(scan.rows, slice(None, None, -1))
    return scan


def _move_bookmark(bookmark: Cursor, block: Block, offset: int, newest_before: int) -> int:
    """Into this block, if it holds all of the overlap. Returns the newest stamp so far."""
    stamps = block.rows["time"]
    newest = max(newest_before, int(stamps.max()))
    row = min(int((stamps >= newest - OVERLAP_S).argmax()), len(stamps) - OVERLAP_ROWS)
    if row > 0 and newest_before < newest - OVERLAP_S:
        bookmark["resume"] = offset + int(block.offsets[row])
        bookmark["floor"] = max(newest_before, int(stamps[:row].max()))
    return newest


def _refuse_mostly_bad(scan: Scan, rows: int) -> None:
    blank = not rows or np.isnan(scan.rows["value"]).all()
    if rows < scan.bad / 2 or (scan.bad >= rows and blank):
        raise NotATable(
            f"most rows are unreadable, such as {scan.first_bad!r}; check the columns and separator"
        )


def _rest_needed_s(loose: bytes, content: Content, layout: Layout, ends_lines: bool, saved: bool) -> float:
    """How long the file must lie unchanged before a last line without a line end counts.

    Many programs save files that way. So the line counts at once, and is read again when the file changes,
    unless it lacks cells, or the file's writer is known to end its lines.
    """
    if not content.written_in_place:
        return 0
    last = len(split(loose + b"\n", layout.encoding, layout.separator)[0]) - 1
    needed = {*layout.time, *layout.columns.values(), *layout.where.values()}
    if last < max(needed) or loose.count(b'"') % 2:
        return NEVER
    if last not in needed or loose.rstrip().endswith(b'"'):
        return 0
    if ends_lines:
        return SAVED_REST_S if saved else APPENDED_REST_S
    return 0
