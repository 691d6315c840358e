"""Tables: a file, a pattern, a folder or a URL."""

import time
from dataclasses import replace
from datetime import UTC, datetime
from itertools import accumulate

import numpy as np

from clearcast.config import Site
from clearcast.config.sources import ForecastTable, Table
from clearcast.series.quantities import WEATHER
from clearcast.sources.base import Cursor, Fetched, NotATable, SourceError, printable
from clearcast.sources.forecasts import forecast_samples
from clearcast.sources.intervals import LONGEST_S, Meaning, looks_daily, times_of_day_s, usual_step_s
from clearcast.sources.measured import measured_samples
from clearcast.sources.rows import joined
from clearcast.sources.set_back import History, Writing
from clearcast.sources.stamps import formats_of, is_date, is_fixed, order_of
from clearcast.sources.table.files import File, find
from clearcast.sources.table.layout import Layout, measurand_in
from clearcast.sources.table.scan import NEVER, Scan, is_counter, scan_file
from clearcast.sources.table.text import key
from clearcast.sources.units import RATES
from clearcast.tables import Ints
from clearcast.times import DAY_S, HOUR_S, MINUTE_S, from_unix

RETRY_S = 60  # A refused file is tried again soon, since the cause may lie outside it.
NEIGHBOUR_FILES_S = 2 * DAY_S  # Files that end within this of a new row are read beside it.
FINISHED_FILE_S = 4 * DAY_S  # A file that ends this long before the newest needs no bookmark.
NIGHT_ENDS_S = 6 * HOUR_S
_TWELFTH = datetime(2012, 12, 12, tzinfo=UTC)  # It reads in any order.


def read(table: Table, site: Site, cursor: Cursor, now: float) -> Fetched:
    """The rows that are new or may have changed. The cursor has an entry for each file."""
    zone, known = site.timezone, cursor.get("files", {})
    files = find(table, known, now)
    states = {file.key: known.get(file.key, {}) for file in files}
    scans = {}
    for file in files:
        state = states[file.key]
        if state.get("version") != file.version or time.time() >= state.get("again", np.inf):
            scans[file.key], states[file.key] = _scan_changed(file, table, zone, state)
    refused = [state["error"] for state in states.values() if "error" in state]
    first_new = min((scan.first_new for scan in scans.values()), default=NEVER)
    if first_new == NEVER and "error" in states[files[-1].key]:
        raise SourceError(refused[-1])
    bad, notes = sum(scan.bad for scan in scans.values()), _notes(list(scans.values()), refused)
    history = History(**cursor.get("history", {}))
    if first_new == NEVER:
        return Fetched(None, cursor | {"files": states}, bad, notes, warnings=history.warnings())

    if isinstance(table, ForecastTable):
        parts = [scan for scan in scans.values() if scan.rows]
    else:
        first_needed = min(first_new, history.withheld_from or NEVER)
        parts = _with_neighbours(files, states, scans, table, zone, first_needed)
    layout, modified = _shared_layout(parts), files[-1].modified
    writing = Writing(
        file_starts=list(accumulate((len(scan.rows["time"]) for scan in parts[:-1]), initial=0)),
        whole=all(scan.floor == -NEVER for scan in parts),
        first_new=first_new,
        at=min(modified or now, now) - getattr(table, "delay_hours", 0) * HOUR_S,
        by_logger=not getattr(table, "format", None),
    )
    rows = joined([scan.rows for scan in parts], is_counter(table))
    meaning = _meaning(rows["time"], rows["value"][-1] > 0, layout, table, zone, history.step_s)
    how = notes if cursor else _describe(files, table, layout, meaning, zone) | notes
    warnings: tuple[str, ...] = ()
    if isinstance(table, ForecastTable):
        history = replace(history, step_s=usual_step_s(rows["time"]) or history.step_s)
        samples = forecast_samples(rows, meaning, zone, now, first_new)
    else:
        samples, history, warnings = measured_samples(rows, writing, meaning, history, zone, now)
    if samples and modified:
        samples = replace(samples, written_at=from_unix(modified))
    _drop_old_bookmarks(states, now)
    return Fetched(samples, {"files": states, "history": vars(history)}, bad, how, warnings=warnings)


def _drop_old_bookmarks(states: Cursor, now: float) -> None:
    finished = min(max(state.get("newest", 0) for state in states.values()), now) - FINISHED_FILE_S
    for name, state in states.items():
        if "bookmark" in state and state.get("newest", now) < finished:
            states[name] = {field: value for field, value in state.items() if field != "bookmark"}


def _scan_changed(file: File, table: Table, zone: str, old: Cursor) -> tuple[Scan, Cursor]:
    try:
        scan = scan_file(file, table, zone, old.get("bookmark"))
    except NotATable as error:
        return Scan(), {"version": file.version, "error": str(error), "again": time.time() + RETRY_S}
    state = {"version": file.version, "bookmark": scan.bookmark, "again": scan.again}
    state["newest"] = old.get("newest") if scan.newest is None else scan.newest
    return scan, {name: value for name, value in state.items() if value is not None}


def _with_neighbours(
    files: list[File], states: Cursor, scans: dict[str, Scan], table: Table, zone: str, first_new: int
) -> list[Scan]:
    """Every file's rows from a little before the first new one, since a row's interval depends on others."""
    parts, since = [], first_new - HOUR_S
    for file in files:
        if states[file.key].get("newest", -NEVER) >= first_new - NEIGHBOUR_FILES_S:
            scan = scans.get(file.key)
            if scan is None or not scan.rows or scan.floor >= since:
                scan = scan_file(file, table, zone, states[file.key].get("bookmark"), since)
            parts += [scan] if scan.rows else []
    return parts


def _shared_layout(parts: list[Scan]) -> Layout:
    layouts = [scan.layout for scan in parts if scan.layout]
    if not layouts:
        raise SourceError("a file was replaced while it was read; it will be read again")
    if len({(one.unit, one.stamp, "available" in one.columns) for one in layouts}) > 1:
        raise SourceError("the files differ in unit or in kind of stamp; narrow path to those that agree")
    return layouts[-1]


def _meaning(stamps: Ints, lit: bool, layout: Layout, table: Table, zone: str, step_s: int | None) -> Meaning:
    interval_s = round(table.interval_minutes * MINUTE_S) if table.interval_minutes else None
    dated, stamp, counter = is_date(layout.formats[0]), layout.stamp, getattr(table, "counter", False)
    daily = dated or (
        interval_s > LONGEST_S if interval_s else looks_daily(stamps, lit, layout.unit, zone, step_s)
    )
    if counter and not dated and key(layout.names[0]) != "date":
        stamp = table.stamp or "end"  # A reading closes the time since the last.
    elif stamp is None and daily:
        stamp = "instant"
        names_day = dated or key(layout.names[0]) == "date" or layout.formats == ["serial"]
        if not names_day and (times_of_day_s(stamps, zone) < NIGHT_ENDS_S).any():
            raise SourceError(
                "a daily total stamped in the night may belong to that date or to the day before; "
                'set stamp = "start" for the first or "end" for the second'
            )
    steady = False
    if daily and layout.unit in RATES and (layout.zoned or (layout.zone and is_fixed(layout.zone))):
        # Stamps that follow the station's midnight through a clock change are not steady, even in UTC.
        steady = dated or bool(np.ptp((stamps - stamps[0] + DAY_S // 2) % DAY_S) < HOUR_S / 2)
    if counter is None and daily and key(layout.names[-1]) in map(key, measurand_in(table).own_columns):
        counter = False
    weather = {str(name): (column.scale, column.offset) for name, column in table.columns.items()}
    return Meaning(
        layout.unit,
        stamp or "end",
        daily,
        table.scale,
        interval_s,
        step_s,
        counter,
        steady,
        table.missing,
        weather,
    )


def _notes(scans: list[Scan], refused: list[str]) -> dict[str, str]:
    notes = {
        "first bad row": next((scan.first_bad for scan in scans if scan.bad), ""),
        "last line": "has no line end, and waits for its writer" if any(scan.again for scan in scans) else "",
        "files passed over": f"{len(refused)}, such as {refused[-1]}" if refused else "",
    }
    return {name: printable(text) for name, text in notes.items() if text}


def _describe(files: list[File], table: Table, layout: Layout, meaning: Meaning, zone: str) -> dict[str, str]:
    how = {"file": files[-1].name + (f" and {len(files) - 1} more" if files[1:] else "")}
    parts = ["the file's name"] * bool(layout.date) + [name or "unnamed" for name in layout.names[:-1]]
    how["time column"] = f"{' + '.join(parts)} ({layout.formats[0]})"
    if not (table.date_order or table.time_format) and formats_of(_TWELFTH.strftime(layout.formats[0]))[1:]:
        how["date order"] = " or ".join(map(order_of, layout.formats))
    how[f"{measurand_in(table).label} column"] = layout.names[-1]
    how["unit"] = meaning.unit + (f", scaled by {meaning.scale:g}" if meaning.scale != 1 else "")
    how["unit"] += ", as a running total" if meaning.counter else ""
    if is_date(layout.formats[0]) and not layout.stamp:
        how["stamp"] = "the station day"
    else:
        assumed = "" if layout.stamp or meaning.counter else " (the default; set stamp if not)"
        clock = "with its own offset" if layout.zoned else f"in {layout.zone or zone}"
        how["stamp"] = f"{meaning.stamp}{assumed}, {clock}"
    if weather := sorted(layout.columns.keys() & WEATHER.keys()):
        how["weather"] = ", ".join(weather)
    return {name: printable(text) for name, text in how.items()}
