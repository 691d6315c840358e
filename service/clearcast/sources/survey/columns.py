"""Which of a file's columns holds GHI or a plant's output, by what the file calls them."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from clearcast.sources.numbers import is_number
from clearcast.sources.stamps import formats_of
from clearcast.sources.table.files import Content
from clearcast.sources.table.layout import SHOWN_NAMES, among, column_of, find_header
from clearcast.sources.table.text import Head, key, one_row_a_line, split
from clearcast.sources.table.time_columns import CLOCK, named_time, stamped_columns
from clearcast.sources.units import IRRADIANCE, OUTPUT

Role = Literal["source", "meter"]
Settings = dict[str, Any]


def _words(whole: str, parts: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({whole})(?![a-z])|{parts}")


_GHI = _words(
    r"ghi|glo|kdn|slr\w*|srad|sw_?in|dw_solar|g_h\d*",
    "global|irrad|radia[tcz]|strahlung|sol(ar)?.?(rad|irr)|insolation|pyrano|allsky_sfc_sw_dwn|일사|日射|辐射",
)
_NOT_GHI = _words(
    "mv|max|min|tmx|std|hi|flg|flag|unc|par|uv|poa|lw|temp",
    "diffus|direct|direkt|clear|tilt|plane|net|longwave|terrestrial|reflect|radiation.?(out|up)",
)
_PRODUCED = _words(
    "pv|e.?total|pac|ac",
    "produc|produk|produz|solar|yield|generat|ertrag|erzeug|inverter|active.?power|발전|発電|发电",
)
_NOT_PRODUCED = _words(
    "dc|max|min|peak|home|load|l[123]|limit",
    "consum|verbrauch|import|purchas|bezug|batter|charg|reactive|phase|phs|capacity|self|per.?kwp",
)
_EXPORTED = _words("net", "export|feed.?in|einspeis|grid")
_FORECAST = _words(
    "nwp|fc|fcst|gfs|ecmwf|icon|sim|p[159]0",
    "forecast|predict|prognos|previs|prévi|vorhersage|model|expected|anticipated|estimat|simulat|예측|予測",
)
# In a long table, such a column says whose value a row holds.
_SERIES_NAMES = (
    "entity_id", "meas_name", "metric", "_field", "variable", "parameter", "name", "series", "sensor", "tag",
    "channel", "device", "inverter", "source_key", "site",
)  # fmt: skip
# Exports that are known by their columns, and leave something unsaid.
_KNOWN: dict[tuple[str, ...], tuple[Role, Settings]] = {
    ("STN", "YYYYMMDD", "Q", "SQ"): (
        "source",
        {"column": "Q", "unit": "J/cm2", "columns": {"sunshine_h": {"name": "SQ", "scale": 0.1}}},
    ),
    ("MESS_DATUM", "GS_10"): (
        "source",
        {"column": "GS_10", "unit": "J/cm2", "stamp": "end", "stamp_timezone": "UTC"},
    ),
    ("MESS_DATUM", "FG_STRAHL"): ("source", {"column": "FG_STRAHL", "unit": "J/cm2"}),
    ("LST_DATE", "SOLARAD_DAILY"): ("source", {"column": "SOLARAD_DAILY", "unit": "MJ/m2"}),
    ("Metering.TotWhOut",): ("meter", {"column": "Metering.TotWhOut", "counter": True}),
    ("Date time", "Solar Energy (kWh)", "From Grid (kWh)"): (
        "meter",
        {"column": "Solar Energy (kWh)", "stamp": "start"},
    ),
}


@dataclass(frozen=True)
class Candidate:
    """A column of numbers, or one series of a long table."""

    name: str  # Empty if the file gives none.
    text: str  # All that the file says of it.
    settings: Settings  # Those that choose it.

    def could_be(self, role: Role) -> bool:
        text, in_plant_unit = (
            self.text.lower(),
            OUTPUT.unit_in(self.text) and not IRRADIANCE.unit_in(self.text),
        )
        if _FORECAST.search(text):
            return False
        if role == "source":
            return bool(_GHI.search(text) and not _NOT_GHI.search(text) and not in_plant_unit)
        named = re.search("power|energy|yield|leistung", text) and not _GHI.search(text)
        return bool(
            (in_plant_unit or named) and not IRRADIANCE.unit_in(text) and not _NOT_PRODUCED.search(text)
        )

    def role_by_unit(self) -> Role | None:
        return "source" if IRRADIANCE.unit_in(self.text) else "meter" if OUTPUT.unit_in(self.text) else None

    def is_production(self) -> bool:
        return bool(_PRODUCED.search(self.text.lower()) and not _EXPORTED.search(self.text.lower()))


@dataclass(frozen=True)
class Choice:
    role: Role
    settings: Settings
    named: bool = True  # Else only the size of its values can say what it is.
    problem: str | None = None


def choose(head: Head, content: Content, given: Settings, role: Role | None) -> Choice:
    """The settings that pick the values. Where more than one column could be meant, the user is asked."""
    header, first_row, time = _frame(head, given)
    names = [] if header is None else head.rows[header]
    keys, roles = set(map(key, names)), (role,) if role else ("source", "meter")
    for codes, (known_role, settings) in _KNOWN.items():
        if "column" not in given and known_role in roles and keys.issuperset(map(key, codes)):
            return Choice(known_role, settings)
    candidates = _candidates(head, header, first_row, time, given)
    if len(candidates) == 1:
        candidates = _series(candidates[0], head, content, names, first_row, given.get("where", {}))
    lone = candidates[0] if len(candidates) == 1 else None
    for each, measurand in (("source", IRRADIANCE), ("meter", OUTPUT)):
        own = [one for one in candidates if key(one.name) in map(key, measurand.own_columns)]
        if each in roles and len(own) == 1:
            return Choice(each, {name: value for name, value in own[0].settings.items() if name != "column"})
    if (
        lone
        and role == "source"
        and OUTPUT.unit_in(lone.text)
        and not IRRADIANCE.unit_in(lone.text)
        and "unit" not in given
    ):
        return Choice(role, {}, problem=f"{lone.name!r} is a plant's output, not irradiance; pass --meter")
    for each in roles:
        likely = [one for one in candidates if one.could_be(each)]
        if each == "meter" and len(likely) > 1:
            likely = [one for one in likely if one.is_production()] or likely
        if len(likely) == 1:
            return Choice(each, likely[0].settings)
        if likely:
            return Choice(each, {}, problem=f"{_WHAT[each]} could be any of {_listed(likely, each)}")
    if lone and ("column" in given or not _FORECAST.search(lone.text.lower())):
        stated = lone.role_by_unit()
        if role or "column" in given or not lone.name or (stated and not _NOT_GHI.search(lone.text.lower())):
            return Choice(role or stated or "source", lone.settings, named=bool(role or stated))
    what = " or ".join(_WHAT[each] for each in roles)
    setting = _setting(candidates, role or "source")
    remedy = _listed(candidates, role or "source") if "where" in setting else f"set {setting}{among(names)}"
    return Choice(role or "source", {}, problem=f"no name says which is {what} as measured: {remedy}")


_WHAT = {"source": "GHI", "meter": "the plant's output"}


def _setting(candidates: list[Candidate], role: Role) -> str:
    if candidates and "where" in candidates[0].settings:
        return f'where = {{ {list(candidates[0].settings["where"])[-1]} = "…" }}'
    return (IRRADIANCE if role == "source" else OUTPUT).setting


def _listed(candidates: list[Candidate], role: Role) -> str:
    return (
        ", ".join(repr(one.name) for one in candidates[:SHOWN_NAMES]) + f"; set {_setting(candidates, role)}"
    )


def _frame(head: Head, given: Settings) -> tuple[int | None, int, list[int]]:
    """The header's line, the first row's, and the columns of the stamps."""
    wanted = [[name] for name in map(str, given.get("time_column", [])) if not name.isdecimal()]
    header = find_header(head, wanted)
    names = [] if header is None else head.rows[header]
    time = [column_of(names, str(name), "time_column") for name in given.get("time_column", [])]
    time = time or named_time(names) or stamped_columns(head, set()) or [0]

    def is_row(cells: list[str]) -> bool:
        stamp = "".join(cells[time[0] : time[0] + 1])
        return len(cells) > 1 and bool(stamp.isdecimal() or formats_of(stamp) or CLOCK.fullmatch(stamp))

    below = range(0 if header is None else header + 1, len(head.rows))
    first_row = next((line for line in below if is_row(head.rows[line])), below.start)
    if header is None and first_row:
        above = [line for line in range(first_row) if len(head.rows[line]) >= len(head.rows[first_row])]
        # Of several lines of headings, the names are those that differ most and say most.
        header = max(
            above, key=lambda line: len({cell for cell in head.rows[line][1:] if cell}), default=None
        )
    return header, first_row, time


def _candidates(
    head: Head, header: int | None, first_row: int, time: list[int], given: Settings
) -> list[Candidate]:
    names, rows = [] if header is None else head.rows[header], head.rows[first_row:]
    width = len(names) or max(map(len, rows[:1]), default=0)
    headings = (
        [] if header is None else [cells for cells in head.rows[header:first_row] if len(cells) >= width]
    )
    named_time_columns = (
        {"time_column": [names[n] for n in time]} if names and named_time(names) == time else {}
    )
    chosen = [column_of(names, str(given["column"]), "column")] if "column" in given else range(width)
    found = []
    for n in chosen:
        cells = [row[n] for row in rows if n < len(row)]
        name = names[n] if n < len(names) else ""
        numeric = n not in time and key(name) not in map(key, _SERIES_NAMES)
        if "column" in given or (numeric and (any(map(is_number, cells)) or not any(cells))):
            said = [row[n] for row in headings if n < len(row)] + [
                c for c in cells[:1] if c[-1:].isalpha() and is_number(c)
            ]
            by_name = bool(name) and bool(named_time_columns or width > 2) and names.count(name) == 1
            if name or any(cells):
                found.append(
                    Candidate(
                        name, " ".join(said), named_time_columns | {"column": name if by_name else n + 1}
                    )
                )
    return found


def _series(
    column: Candidate, head: Head, content: Content, names: list[str], first_row: int, where: dict[str, str]
) -> list[Candidate]:
    """A long table has one column of values, and holds a series for each text in another."""
    places = [n for n, name in enumerate(names) if key(name) in map(key, _SERIES_NAMES)]
    fixed = {column_of(names, name, "where"): text for name, text in where.items()}
    texts: dict[int, dict[str, None]] = {n: {} for n in places}
    rest = b""
    for chunk in content.chunks(head.offsets[first_row]) if places else ():
        lines, _, rest = (rest + chunk).rpartition(b"\n")
        for cells in split(one_row_a_line(lines + b"\n", head.separator)[0], head.encoding, head.separator):
            if len(cells) == len(names) and all(cells[n].strip() == text for n, text in fixed.items()):
                for n in places:
                    if len(texts[n]) <= SHOWN_NAMES and cells[n].strip() not in ("", names[n]):
                        texts[n][cells[n].strip()] = None
    said = " ".join([column.text, *(text for n in places if len(texts[n]) == 1 for text in texts[n])])
    for n in places:
        if len(texts[n]) > 1:
            return [
                Candidate(text, f"{said} {text}", column.settings | {"where": where | {names[n]: text}})
                for text in texts[n]
            ]
    return [Candidate(column.name, said, column.settings)]
