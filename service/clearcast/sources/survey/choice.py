"""Which of a file's columns holds GHI or a plant's output, by what the file calls them."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from clearcast.sources.survey.columns import Candidate, Columns, Settings
from clearcast.sources.table.layout import SHOWN_NAMES, among
from clearcast.sources.table.text import key
from clearcast.sources.units import IRRADIANCE, OUTPUT

Role = Literal["source", "meter"]

MEASURANDS = {"source": IRRADIANCE, "meter": OUTPUT}
_WHAT = {"source": "GHI", "meter": "the plant's output"}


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
_OUTPUT = re.compile("power|energy|yield|leistung")
_NOT_PRODUCED = _words(
    "dc|max|min|peak|home|load|l[123]|limit",
    "consum|verbrauch|import|purchas|bezug|batter|charg|reactive|phase|phs|capacity|self|per.?kwp",
)
_EXPORTED = _words("net", "export|feed.?in|einspeis|grid")
_FORECAST = _words(
    "nwp|fc|fcst|gfs|ecmwf|icon|sim|p[159]0",
    "forecast|predict|prognos|previs|prévi|vorhersage|model|expected|anticipated|estimat|simulat|예측|予測",
)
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
class Choice:
    role: Role
    settings: Settings
    named: bool = True  # Else only the size of its values can say what it is.
    problem: str | None = None
    meter_beside: Settings | None = None  # Where a sensor's file holds the plant's output too.


def choose(columns: Columns, given: Settings, role: Role | None) -> Choice:
    """The settings that pick the values. Where more than one column could be meant, the user is asked."""
    roles: tuple[Role, ...] = (role,) if role else ("source", "meter")
    if "column" in given and len(columns.candidates) == 1:
        return _given(columns.candidates[0], role, given)
    for codes, (known_role, settings) in _KNOWN.items():
        if known_role in roles and set(map(key, columns.names)).issuperset(map(key, codes)):
            return Choice(known_role, settings)
    for each in roles:
        if len(likely := _likely(columns.candidates, each)) > 1:
            return Choice(each, {}, problem=f"{_WHAT[each]} could be any of {_listed(likely, each)}")
        if likely:
            choice, beside = Choice(each, _settings(likely[0], each)), _likely(columns.candidates, "meter")
            if not role and each == "source" and len(beside) == 1 and _is_production(beside[0]):
                return replace(choice, meter_beside=_settings(beside[0], "meter"))
            return choice
    if len(columns.candidates) == 1:
        (lone,) = columns.candidates
        doubtful = any(words.search(lone.text.lower()) for words in (_FORECAST, _NOT_GHI, _NOT_PRODUCED))
        if not doubtful and (role or not lone.name or _role_by_unit(lone)):
            return _given(lone, role, given)
    if columns.candidates and "where" in columns.candidates[0].settings:
        remedy = _listed(columns.candidates, roles[0])
    else:
        remedy = f"set {MEASURANDS[role].setting if role else 'column'}{among(columns.names)}"
    what = " or ".join(_WHAT[each] for each in roles)
    return Choice(roles[0], {}, problem=f"no name says which is {what} as measured: {remedy}")


def _given(column: Candidate, role: Role | None, given: Settings) -> Choice:
    """The column is settled. What it measures may not be."""
    said = _role_by_unit(column) or next(
        (each for each in ("source", "meter") if _likely([column], each)), None
    )
    if role == "source" and _role_by_unit(column) == "meter" and "unit" not in given:
        return Choice(role, {}, problem=f"{column.name!r} is a plant's output, not irradiance; pass --meter")
    return Choice(role or said or "source", column.settings, named=bool(role or said))


def _likely(candidates: list[Candidate], role: Role) -> list[Candidate]:
    if own := [one for one in candidates if _has_own_name(one, role)]:
        return own
    measured = [one for one in candidates if not _FORECAST.search(one.text.lower())]
    if role == "source":
        return [one for one in measured if _is_ghi(one)]
    output = [one for one in measured if _is_output(one)]
    return [one for one in output if _is_production(one)] or output


def _has_own_name(column: Candidate, role: Role) -> bool:
    return key(column.name) in map(key, MEASURANDS[role].own_columns)


def _role_by_unit(column: Candidate) -> Role | None:
    return "source" if IRRADIANCE.unit_in(column.text) else "meter" if OUTPUT.unit_in(column.text) else None


def _is_ghi(column: Candidate) -> bool:
    text = column.text.lower()
    return bool(_GHI.search(text) and not _NOT_GHI.search(text) and _role_by_unit(column) != "meter")


def _is_output(column: Candidate) -> bool:
    text, by_unit = column.text.lower(), _role_by_unit(column)
    by_name = not by_unit and _OUTPUT.search(text) and not _GHI.search(text)
    return bool((by_unit == "meter" or by_name) and not _NOT_PRODUCED.search(text))


def _is_production(column: Candidate) -> bool:
    text = column.text.lower()
    return _has_own_name(column, "meter") or bool(_PRODUCED.search(text) and not _EXPORTED.search(text))


def _settings(column: Candidate, role: Role) -> Settings:
    return {} if _has_own_name(column, role) and "where" not in column.settings else column.settings


def _listed(candidates: list[Candidate], role: Role) -> str:
    where = candidates[0].settings.get("where")
    setting = f'where = {{ {list(where)[-1]} = "…" }}' if where else MEASURANDS[role].setting
    return ", ".join(repr(one.name) for one in candidates[:SHOWN_NAMES]) + f"; set {setting}"
