"""Where a table keeps its stamps and values, and how it writes them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from clearcast.config.sources import Benchmark, ForecastTable, Table, TableGuidance, TableMeter
from clearcast.series.quantities import WEATHER
from clearcast.sources.base import NotATable, SourceError
from clearcast.sources.stamps import formats_of, is_zoned
from clearcast.sources.table.files import Content
from clearcast.sources.table.text import Head, key, read_head
from clearcast.sources.table.time_columns import first_stamps, named_time, stamped_columns, zone_in
from clearcast.sources.units import IRRADIANCE, OUTPUT, Measurand

Found = TypeVar("Found")

TEXT_COLUMNS = ("available", "model")
ROWS_OF_A_TABLE = 5  # With fewer rows of numbers, and under a third of its lines, a file is no table.
TITLE_LINES = 12
SHOWN_NAMES, SHOWN_CHARS = 50, 60
_NO_ENERGY = ("Max", "Min", "TMx", "TMn", "Std")  # How a Campbell logger summarised an interval.
_IMPLIED_STAMPS = {key("time_utc_end"): "end", key("last_changed"): "start"}


class UnknownUnit(SourceError):
    """Neither the file nor the settings state it."""


@dataclass
class Layout:
    """Kept in the cursor. `formats` and `decimal` are narrowed as the rows show which is right."""

    names: list[str]  # For messages: the time columns' names, then the values'.
    formats: list[str]
    unit: str
    stamp: str | None
    zoned: bool = False  # Each stamp has its offset.
    zone: str | None = None
    date: str = ""  # From the file's name, where the rows have only a time of day.
    encoding: str = ""
    separator: str = ""
    decimal: str | None = None
    start: int = 0  # The first row's offset in bytes.
    width: int = 0
    time: list[int] = field(default_factory=list)
    columns: dict[str, int] = field(default_factory=dict)  # Named as in `Rows`.
    where: dict[str, int] = field(default_factory=dict)


def measurand_in(table: Table) -> Measurand:
    return OUTPUT if isinstance(table, TableMeter | Benchmark) else IRRADIANCE


def choose_sheet(
    parts: dict[str, Content], table: Table, timezone: str, look: Callable[[Head], Found | None]
) -> tuple[Content, Found | None]:
    """Of a workbook's sheets or a zip's members, the one in whose head `look` finds what it needs."""
    if table.sheet and "" not in parts:
        if table.sheet not in parts:
            raise NotATable(f"it has no sheet {table.sheet!r}; set sheet to one of {list(parts)}")
        parts = {table.sheet: parts[table.sheet]}
    found, errors = {}, [(0, NotATable("it is empty; export it again"))]
    for name, part in parts.items():
        size = 0
        try:
            head, content = read_head(part, table, timezone)
            size = len(head.rows)
            try:
                found[name] = (content, look(head))
            except SourceError:
                check_rows(head)
                raise
        except NotATable as error:
            errors.append((size + 1, error))
    if not found:
        raise max(errors, key=lambda pair: pair[0])[1]
    if len(filled := [name for name in found if found[name][1]]) > 1:
        raise SourceError(f"several sheets have the columns; set sheet to one of {filled}")
    return found[(filled or list(found))[0]]


def check_rows(head: Head) -> None:
    """Call this before quoting a file. One that is no table may be a secret that shares the folder."""

    def is_row(cells: list[str]) -> bool:
        numeric = [cell for cell in cells if re.search(r"\d", cell)]
        plain = any(re.fullmatch(r"[+-]?[\d.,]+( \S+)?", cell) for cell in numeric)
        return bool(formats_of(cells[0])) or (len(numeric) > 1 and plain)

    rows = [cells for cells in head.rows if cells]
    if sum(map(is_row, rows)) < min(ROWS_OF_A_TABLE, len(rows) / 3):
        raise NotATable("it has no rows of stamps and numbers; check path and separator")


def find_header(head: Head, wanted: list[list[str]]) -> int | None:
    """The first line that has one of the names in each list; with no lists, the first to name a time."""
    choices = [set(map(key, names)) for names in wanted]
    for line, names in enumerate(head.rows):
        if wanted and all(not choice.isdisjoint(map(key, names)) for choice in choices):
            return line
        # A line such as "Date:,2 June" above the table names a time, but is no header.
        named = not wanted and len(names) > 1 and named_time(names)
        if named and not any(map(formats_of, names)) and (line or names[0] != "TOA5"):
            return line
    return None


def detect(head: Head, table: Table, file_name: str) -> Layout | None:
    """The layout; None if the table has its header but no row yet."""
    measurand, value_name = measurand_in(table), table.column or table.ghi_column
    asked = [[value_name] if value_name else list(measurand.own_columns), *([n] for n in table.time_column)]
    wanted = [choices for choices in asked if not choices[0].isdecimal()]
    header = find_header(head, wanted) if wanted else None
    if header is None and (wanted or not table.time_column):
        header = find_header(head, [])
    names = [] if header is None else head.rows[header]
    if header is None and wanted:  # Only to show the user what there is.
        names = max(
            head.rows[:TITLE_LINES],
            key=lambda cells: len(set(cells)) * (not formats_of(cells[0]) if cells else 0),
        )

    columns = {"value": column_of(names, value_name or _own_name(names, measurand), measurand.setting)}
    columns |= _other_columns(names, table)
    time = [column_of(names, name, "time_column") for name in table.time_column]
    time = time or named_time(names) or stamped_columns(head, set(columns.values()))
    if not time:
        raise NotATable(f"it has no column date or time_utc_end; set time_column{among(names)}")
    where = {name: column_of(names, name, "where") for name in table.where}
    texts = {*time, *where.values(), *(columns[name] for name in TEXT_COLUMNS if name in columns)}
    if any(n in (time if name in TEXT_COLUMNS else texts) for name, n in columns.items()):
        raise SourceError(
            "one column is named for two purposes; check time_column and the other columns' keys"
        )
    labels = [names[n] if n < len(names) else f"column {n + 1}" for n in (*time, columns["value"])]
    if not (stamps := first_stamps(head, header, time, labels[:-1], table, file_name)):
        return None
    data = head.rows[stamps.line : stamps.line + ROWS_OF_A_TABLE]
    width = len(names) if wanted else max(map(len, data))
    if max(*time, *columns.values()) >= width:
        raise NotATable(f"it has only {width} columns; check the columns' numbers and separator")

    above = head.rows[0 if header is None else header + 1 : stamps.line]
    notes = [cells[columns["value"]] for cells in above if len(cells) > columns["value"]]
    toa5 = head.rows[0][:1] == ["TOA5"]
    if toa5 and notes[1:2] and notes[1] in _NO_ENERGY:
        raise SourceError(
            f"{labels[-1]!r} holds each interval's {notes[1]}, which gives no energy; "
            f"set {measurand.setting} to a column of Avg or Tot"
        )
    in_cells = [cells[columns["value"]] for cells in data if len(cells) > columns["value"]]
    return Layout(
        labels,
        stamps.formats,
        table.unit or _unit([*notes, labels[-1], *in_cells], labels[-1], measurand),
        table.stamp or ("end" if toa5 else _IMPLIED_STAMPS.get(key(labels[0]))),
        zoned=is_zoned(stamps.example, stamps.formats[0]),
        zone=table.stamp_timezone or zone_in(" ".join(labels[:-1])),
        date=stamps.date,
        encoding=head.encoding,
        separator=head.separator,
        decimal=table.decimal,
        start=head.offsets[stamps.line],
        width=width,
        time=time,
        columns=columns,
        where=where,
    )


def _own_name(names: list[str], measurand: Measurand) -> str:
    own = [name for name in measurand.own_columns if key(name) in map(key, names)]
    if len(own) != 1:
        cause = "both " + " and ".join(own) if own else "no column " + " or ".join(measurand.own_columns)
        raise NotATable(f"it has {cause}; set {measurand.setting}{among(names)}, or run `clearcast init`")
    return own[0]


def _unit(texts: list[str], name: str, measurand: Measurand) -> str:
    own = {key(column): unit for column, unit in measurand.own_columns.items()}
    if unit := next(filter(None, map(measurand.unit_in, texts)), None) or own.get(key(name)):
        return unit
    if unit := measurand.unit_in(re.sub("(?i)^ghi", "", name)):
        return unit
    raise UnknownUnit(
        f"it states no known unit for {name!r}; set unit to one of {', '.join(measurand.spellings)}, "
        "and scale if it is another"
    )


def _other_columns(names: list[str], table: Table) -> dict[str, int]:
    keys = {key(name) for name in names}
    chosen = {name: (name, "columns") for name in WEATHER if key(name) in keys}
    chosen |= {name: (column.name, "columns") for name, column in table.columns.items()}
    if isinstance(table, TableGuidance) and (table.model_column or "model" in keys):
        chosen["model"] = (table.model_column or "model", "model_column")
    if isinstance(table, ForecastTable):
        if table.available_column or key("available_utc") in keys:
            chosen["available"] = (table.available_column or "available_utc", "available_column")
        elif not table.live:
            raise SourceError(
                "it does not say when each value became known; add a column available_utc, set "
                "available_column, or set live = true to count values as known from when they are read"
            )
    return {role: column_of(names, *choice) for role, choice in chosen.items()}


def column_of(names: list[str], name: str, setting: str) -> int:
    """The place of a column that is given by its name or its number."""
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
    """The end of an error that asks for a column."""
    shown = ", ".join(repr(name[:SHOWN_CHARS]) for name in names[:SHOWN_NAMES] if name)
    garbled = "" if shown.isascii() else " (set encoding if these names look garbled)"
    return f" to one of {shown}, or to a column's number{garbled}" if shown else " to a column's number"
