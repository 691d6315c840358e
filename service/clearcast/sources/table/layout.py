"""Where a table keeps its stamps and values, and how it writes them."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from clearcast.config.sources import Table, TableGuidance
from clearcast.series.quantities import WEATHER
from clearcast.sky.samples import ENERGY_UNITS, POWER_UNITS
from clearcast.sources.base import NotATable, SourceError
from clearcast.sources.stamps import formats_of, is_zoned
from clearcast.sources.table.head import Head, key

OWN_GHI = {"ghi_wh_m2": "Wh/m2", "ghi_w_m2": "W/m2"}
# The names under which stamps are found without `time_column`, the fullest first.
_TIMES = [
    "time_utc_end", "timestamp", "datetime", "date time", "datum uhrzeit", "datum zeit", "data hora_utc",
    "YYYY-MM-DD HH:MM(LST)", "year month day hour minute", "year month day hour", "year mo dy hr",
    "yyyymmdd hh", "date hour", "date", "time", "last_changed", "mess_datum", "yyyymmdd", "lst_date",
    "datum", "zeitstempel", "time_period", "year month day", "year mo dy", "year doy",
]  # fmt: skip
_UNITS = {key(unit): unit for unit in POWER_UNITS | ENERGY_UNITS}


@dataclass
class Layout:
    """Kept in the cursor. `formats` and `decimal` are narrowed as the rows show which is right."""

    encoding: str
    separator: str
    start: int  # The first row's offset in bytes.
    width: int
    time: list[int]
    formats: list[str]
    zoned: bool
    zone: str | None
    columns: dict[str, int]  # `ghi`, weather, and a guidance's `available` and `model`.
    where: dict[str, int]
    unit: str
    stamp: str | None
    decimal: str | None
    names: list[str]  # For messages: the time columns' names, then GHI's.


def time_columns(names: list[str]) -> list[int]:
    keys = [key(name) for name in names]
    if {"date", key("ghi_wh_m2")} <= set(keys) and not {"time", "hour"} & set(keys):
        return [keys.index("date")]
    for known in map(str.split, _TIMES):
        if all(key(name) in keys for name in known):
            return [keys.index(key(name)) for name in known]
    return []


def unit_in(text: str) -> str | None:
    """The unit that a name such as "Global (kJ/m²)" or a cell of a unit row states."""
    plain = unicodedata.normalize("NFKC", text).lower()
    found = re.search(r"(?<![a-z])((?:k?wh?|[km]j)[/_ ]?m|j[/_ ]?cm)(\^|\*\*|[-−])?2", plain)
    return _UNITS[key(found[1]) + "2"] if found else None


def _zone_in(name: str) -> str | None:
    """The offset that a name such as "Time (UTC)" or "Date Time, GMT-05:00" states."""
    found = re.search(r"(?i)(?<![a-z])(?:utc|gmt)(?![a-z])(?: ?([+-])(\d\d?):?(\d\d)?)?", name)
    return found and (f"{found[1]}{found[2]:0>2}:{found[3] or '00'}" if found[1] else "UTC")


def find_header(head: Head, wanted: list[list[str]]) -> int | None:
    """The first line that has one of the names in each list; with no lists, the first to name a time."""
    for line in range(len(head.lines)):
        names = head.cells(line)
        keys = {key(name) for name in names}
        if wanted and all(keys & set(map(key, choices)) for choices in wanted):
            return line
        # A line such as "Date:,2 June" above the table names a time, but is no header.
        named = not wanted and len(names) > 1 and time_columns(names)
        if named and not any(formats_of(name) for name in names) and (line or names[0] != "TOA5"):
            return line
    return None


def detect(head: Head, table: Table) -> Layout | None:
    """The layout; None if the table has its header but no row yet."""
    ghi_names = [table.ghi_column] if table.ghi_column else list(OWN_GHI)
    asked = [ghi_names, *([name] for name in table.time_column)]
    wanted = [choices for choices in asked if not choices[0].isdecimal()]
    header = find_header(head, wanted) if wanted or not table.time_column else None
    if wanted and header is None:
        header = find_header(head, [])
    names = [] if header is None else head.cells(header)
    if header is None and wanted:  # Only to show the user what there is.
        names = max(map(head.cells, range(min(len(head.lines), 12))), key=lambda cells: len(set(cells)))

    own = [name for name in OWN_GHI if key(name) in map(key, names)]
    if not table.ghi_column and len(own) != 1:
        cause = "both ghi_wh_m2 and ghi_w_m2" if own else "no column ghi_wh_m2 or ghi_w_m2"
        raise NotATable(f"it has {cause}; set ghi_column{among(names)}, or run `clearcast init`")
    ghi = _column(names, table.ghi_column or own[0], "ghi_column")
    time = [_column(names, name, "time_column") for name in table.time_column] or time_columns(names)
    if not time:
        raise NotATable(f"it has no column date or time_utc_end; set time_column{among(names)}")
    columns = {"ghi": ghi} | _others(names, table)

    toa5 = head.cells(0)[:1] == ["TOA5"]
    first = 0 if header is None else header + 1
    rows = ((line, head.cells(line)) for line in range(first, len(head.lines)))
    stamped = ((line, cells, " ".join(cells[n] for n in time if n < len(cells))) for line, cells in rows)
    dated = ((*row, _formats(row[2], table)) for row in stamped)
    sample = list(islice((row for row in dated if row[3] and len(row[1]) > min(ghi, max(time))), 7))
    if not sample:
        ended = len(head.lines) - (head.lines[-1][-1:] not in b"\r\n")
        below = [
            cells for cells in map(head.cells, range(first, ended)) if re.search(r"\d.*\d", " ".join(cells))
        ]
        if header is not None and len(below) <= toa5:  # A row of units may hold digits.
            return None
        shown = " ".join(cells[n] for cells in below[-1:] for n in time if n < len(cells))[:40]
        raise NotATable(f"no row has a known form of date ({shown!r}); check time_column, or set time_format")
    # Some programs leave the time out at midnight, so the first row need not be like the rest.
    formats = Counter(tuple(row[3]) for row in reversed(sample)).most_common(1)[0][0]
    example = next(row for row in sample if tuple(row[3]) == formats)
    # Counting stamps would also fit the numbers in a title row.
    start = sample[0][0] if header is not None else example[0]
    width = len(names) if wanted else max(len(row[1]) for row in sample)
    if max(*time, *columns.values()) >= width:
        raise NotATable(f"it has only {width} columns; check the columns' numbers and separator")

    time_names = [names[n] if n < len(names) else f"column {n + 1}" for n in (*time, ghi)]
    notes = [cells[ghi] for cells in map(head.cells, range(first, start)) if ghi < len(cells)]
    if toa5 and notes[1:2] and notes[1] in ("Max", "Min", "TMx", "TMn", "Std"):
        raise SourceError(
            f"{time_names[-1]!r} holds each interval's {notes[1]}, which gives no energy; "
            "set ghi_column to a column of Avg or Tot"
        )
    stated = map(unit_in, [*notes, time_names[-1], re.sub("(?i)^ghi", "", time_names[-1])])
    unit: str | None = table.unit
    unit = unit or next((found for found in stated if found), None)
    if unit is None:
        choices = ", ".join(_UNITS.values())
        raise SourceError(f"it states no known unit for {time_names[-1]!r}; set unit to one of {choices}")
    own_time = key(time_names[0]) == key("time_utc_end")
    return Layout(
        head.encoding,
        head.separator,
        head.offset(start),
        width,
        time,
        list(formats),
        is_zoned(example[2], formats[0]),
        table.stamp_timezone or ("UTC" if own_time else _zone_in(" ".join(time_names[:-1]))),
        columns,
        {name: _column(names, name, "where") for name in table.where},
        unit,
        table.stamp or ("end" if toa5 or own_time else None),
        table.decimal,
        time_names,
    )


def _formats(stamp: str, table: Table) -> list[str]:
    if table.time_format:
        return [table.time_format] if re.search(r"\d\d", stamp) and not unit_in(stamp) else []
    return formats_of(stamp, table.date_order)


def _others(names: list[str], table: Table) -> dict[str, int]:
    keys = {key(name) for name in names}
    chosen = {name: (name, "columns") for name in WEATHER if key(name) in keys}
    chosen |= {name: (column.name, "columns") for name, column in table.columns.items()}
    if isinstance(table, TableGuidance):
        if table.model_column or "model" in keys:
            chosen["model"] = (table.model_column or "model", "model_column")
        if table.available_column or key("available_utc") in keys:
            chosen["available"] = (table.available_column or "available_utc", "available_column")
        elif not table.live:
            raise SourceError(
                "it does not say when each value became known; add a column available_utc, set "
                "available_column, or set live = true to count values as known from when they are read"
            )
    return {role: _column(names, *choice) for role, choice in chosen.items()}


def _column(names: list[str], name: str, setting: str) -> int:
    if name.isdecimal() and int(name):
        return int(name) - 1
    found = [n for n, cell in enumerate(names) if cell == name]
    found = found or [n for n, cell in enumerate(names) if key(cell) == key(name)]
    if len(found) > 1:
        numbers = " or ".join(str(n + 1) for n in found)
        raise SourceError(f"{len(found)} columns are named {name!r}; set {setting} to the number {numbers}")
    if not found:
        raise NotATable(f"it has no column {name!r}; set {setting}{among(names)}")
    return found[0]


def among(names: list[str]) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:50] if name)
    return f" to one of {shown}, or to a column's number"
