"""Which columns make up a table's stamps, and in what form."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from clearcast.config.sources import Table
from clearcast.sources.base import NotATable
from clearcast.sources.stamps import COUNTS, date_in_name, formats_of, is_date
from clearcast.sources.table.text import Head, key
from clearcast.sources.units import IRRADIANCE

SAMPLE_ROWS = 7
LAST_HOUR, LAST_MONTH, LAST_DAY = 24, 12, 31

_HHMM = ("hhmm", "est", "cst", "mst", "pst")  # NREL's stations name the time after their zone.
_DAY_OF_YEAR = ("doy", "jday", "dayofyear", "julianday", "jul")
# The names under which stamps are found without `time_column`, the fullest first.
_KNOWN = [
    "time_utc_end", "timestamp", "datetime", "date time", "datum uhrzeit", "datum zeit", "data hora_utc",
    "YYYY-MM-DD HH:MM(LST)", "year month day hour minute", "year month day hour", "year mo dy hr",
    "yyyymmdd hh", "date hour", "date hhmm", "year doy hour minute",
    *(f"year {day} {clock}" for day in _DAY_OF_YEAR for clock in (*_HHMM, "time", "hour")),
    "date", "time", "last_changed", "mess_datum", "yyyymmdd", "lst_date", "datum", "zeitstempel",
    "time_period", "year month day", "year mo dy", *(f"year {day}" for day in _DAY_OF_YEAR),
]  # fmt: skip
_KNOWN_KEYS = [[key(name) for name in known.split()] for known in _KNOWN]
CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?( ?[AaPp][Mm])?")


class Stamps(NamedTuple):
    line: int  # Of the first row.
    formats: list[str]
    example: str
    date: str  # From the file's name, if the rows have none.


def named_time(names: list[str]) -> list[int]:
    keys = [key(name) for name in names]
    present = set(keys)
    if {"date", key("ghi_wh_m2")} <= present and not {"time", "hour"} & present:
        return [keys.index("date")]
    known = next((known for known in _KNOWN_KEYS if present.issuperset(known)), [])
    return [keys.index(name) for name in known]


def stamped_columns(head: Head, taken: set[int]) -> list[int]:
    """Where no name tells: the one column that holds stamps, and a time of day that follows it."""
    found: Counter[tuple[int, ...]] = Counter()
    for cells in list(filter(any, head.rows))[-SAMPLE_ROWS:]:
        forms = {n: formats_of(cell) for n, cell in enumerate(cells) if n not in taken}
        # A plain number could be a serial date, or a count of seconds, by chance.
        dated = [
            n
            for n, form in forms.items()
            if form and (form[0] not in COUNTS or (not n and "unix" in form[0]))
        ]
        if len(dated) == 1 or dated[:1] == [0]:
            n = dated[0]
            timed = is_date(forms[n][0]) and CLOCK.fullmatch("".join(cells[n + 1 : n + 2]))
            found[(n, n + 1) if timed else (n,)] += 1
        elif CLOCK.fullmatch(cells[0]):
            found[(0,)] += 1
    return list(found.most_common(1)[0][0]) if found else []


def zone_in(name: str) -> str | None:
    """The offset that a name such as "Time (UTC)" or "Date Time, GMT-05:00" states."""
    found = re.search(r"(?i)(?<![a-z])(?:utc|gmt)(?![a-z])(?: ?([+-])(\d\d?):?(\d\d)?)?", name)
    return found and (f"{found[1]}{found[2]:0>2}:{found[3] or '00'}" if found[1] else "UTC")


def first_stamps(
    head: Head, header: int | None, time: list[int], names: list[str], table: Table, file_name: str
) -> Stamps | None:
    """Where the rows begin and how they are stamped; None if there is a header but no row yet."""
    first, last_column = 0 if header is None else header + 1, max(time)
    rows = {
        line: [cells[n] for n in time]
        for line, cells in enumerate(head.rows[first:], first)
        if len(cells) > max(last_column, 1)
    }
    date = ""
    if len(time) == 1 and any(
        CLOCK.fullmatch(parts[0]) for parts in islice(reversed(rows.values()), SAMPLE_ROWS)
    ):
        date = date_in_name(file_name, table.date_order)
    stated = f"%Y-%m-%d {table.time_format}" if table.time_format and date else table.time_format
    day_of_year, hhmm = _bare_numbers(list(rows.values()), names)
    if day_of_year and not stated:
        stated = "%Y %j %H%M" if hhmm else "%Y %j %H"

    def formats(stamp: str) -> list[str]:
        if stated:
            return (
                [stated] if re.search(r"\d\d", stamp[len(date) :]) and not IRRADIANCE.unit_in(stamp) else []
            )
        return formats_of(stamp, table.date_order)

    stamps = ((line, joined_stamp([date, *parts], hhmm)) for line, parts in rows.items() if parts[0])
    dated = (Stamps(line, formats(stamp), stamp, date) for line, stamp in stamps)
    if not (sample := list(islice((one for one in dated if one.formats), SAMPLE_ROWS))):
        whole = head.rows[first : len(head.rows) - head.cut]
        below = [cells for cells in whole if re.search(r"\d.*\d", " ".join(cells))]
        if header is not None and len(below) <= (head.rows[0][:1] == ["TOA5"]):  # Its units may hold digits.
            return None
        shown = " ".join(cells[n] for cells in below[-1:] for n in time if n < len(cells))
        raise NotATable(
            f"no row has a known form of date ({shown!r:.40}); check time_column, or set time_format"
        )
    # Some programs leave the time out at midnight, so the first row need not be like the rest.
    timed = [one for one in sample if not is_date(one.formats[0])]
    alike = timed if len(timed) * 3 >= len(sample) else sample
    usual = Counter(tuple(one.formats) for one in reversed(alike)).most_common(1)[0][0]
    example = next(one for one in alike if tuple(one.formats) == usual)
    # Without a header, stamps that are counts would also fit the numbers in a title row.
    return example if header is None and usual[0] in COUNTS else example._replace(line=sample[0].line)


def joined_stamp(parts: Sequence[str], hhmm: bool) -> str:
    """Loggers write 00:05 as the number 5, if the time of day is `hhmm`."""
    clock = parts[-1].strip()
    return " ".join([*parts[:-1], clock.zfill(len("HHMM")) if hhmm and clock else clock]).strip()


def _bare_numbers(rows: list[list[str]], names: list[str]) -> tuple[bool, bool]:
    """Whether stamps are a year, a day of the year and a time; and whether that time is HHMM.

    One row cannot tell: "2025 1 5" may be 5 January, or 1 January at 05:00 or at 00:05.
    """
    rows = [parts for parts in rows if len(parts) > 1 and parts[-1].isdecimal()]
    if not rows:
        return False, False
    last = [int(parts[-1]) for parts in rows]
    hhmm = max(last) > LAST_HOUR or key(names[-1]) in _HHMM or len(rows[0][-1]) == len("HHMM")
    if re.fullmatch(r"\d{4} \d{1,3}", " ".join(rows[0][:-1])) and len(names) > 2:
        days = [int(parts[1]) for parts in rows if parts[1].isdecimal()]
        no_month = key(names[1]) in _DAY_OF_YEAR or max(days) > LAST_MONTH
        day_of_year = no_month or not 0 < min(last) <= max(last) <= LAST_DAY
        return day_of_year, day_of_year and hhmm
    date = formats_of(" ".join(rows[0][:-1]))
    return False, hhmm and bool(date) and is_date(date[0])
