"""Cells into numbers, with either decimal mark, thousands separators and units."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from clearcast.sources.base import SourceError
from clearcast.sources.units import FACTORS, IRRADIANCE, OUTPUT, RATES, measurand_of
from clearcast.tables import Floats

_MISSING = re.compile(r"(?i)[-–—]*|[+-]?(nan|inf|infinity)|#?n/?a|null|none|unavailable|unknown")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{group} '\u2019]\d\d)*([{group} '\u2019]\d{{3}})+)"
        rf"([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # As 1,234 and 1.234 can be read.
_SUFFIX = re.compile(r"(?<=\d) ?([%°A-Za-z][A-Za-z/ ·]*(\^?-?2)?)$")
_HUNDREDS = re.compile(r"[+-]?(?!999)[1-9]\d\d")  # 999 stands for a missing value.

MILLI = 0.001
FEW_THOUSANDS = 10  # Values in the hundreds have neighbours below this many thousand.
VOTING_CELLS = 50  # Enough to outvote a few misprints.
COARSE_UNITS = ("kW/m2", "kWh/m2", "MJ/m2")  # The sun never gives a thousand of these.
FINE_DAILY_UNITS = ("Wh/m2", "kJ/m2", "Wh")  # A day gives thousands of these...
FINE_DAY_LEAST = 100  # ...so it is not to be believed that no day reaches this many.
FINE_DAYS_NEEDED = 3


def decimal_mark(cells: Sequence[str]) -> str | None:
    """The decimal mark, by the votes of the cells that can be read one way only; None if there are none."""
    numbers = [number for number, _ in _marked(cells)]
    lead = sum(bool(_NUMBER[","].fullmatch(n)) - bool(_NUMBER["."].fullmatch(n)) for n in numbers)
    return "," if lead > 0 else "." if lead else None


def decimal_mark_by_size(values: Sequence[str], unit: str | None, daily: bool, separator: str) -> str | None:
    """The decimal mark where every mark has three digits after it; None if a point can be taken for it.

    987 and 1.012 are neighbours only if the point marks thousands. `unit` is None if the values are scaled,
    so that their size says nothing.
    """
    unclear = [(number, suffix) for number, suffix in _marked(values) if _EITHER.fullmatch(number)]
    if not unclear:
        return None
    example, suffix = unclear[0]
    mark, other_mark = (",", ".") if "," in example else (".", ",")
    if (IRRADIANCE.unit_in(suffix) or unit) in COARSE_UNITS:
        return mark
    sizes = [abs(float(number.replace(",", "."))) for number, _ in unclear]
    whole = [number for number, own in map(_number_and_unit, set(values)) if own == suffix]
    if min(sizes) < FEW_THOUSANDS and any(map(_HUNDREDS.fullmatch, whole)):
        return other_mark
    too_small = daily and unit in FINE_DAILY_UNITS and max(sizes) < FINE_DAY_LEAST
    if too_small and len(unclear) >= FINE_DAYS_NEEDED:
        return other_mark
    # A plant can be of any size, and semicolons come from the countries that write 1.234 for 1234.
    any_size = daily and unit in OUTPUT.spellings and separator == ";"
    if too_small or any_size or mark == ",":
        raise SourceError(
            f'the mark in {example!r} may be for decimals or thousands; set decimal = "," or "."'
        )
    return None


def _marked(cells: Sequence[str]) -> list[tuple[str, str]]:
    marked = [cell for cell in cells if "," in cell or "." in cell]
    return [_number_and_unit(cell) for cell in marked[:: len(marked) // VOTING_CELLS + 1]]


def to_numbers(cells: Sequence[str], decimal: str | None, unit: str) -> tuple[Floats, list[int]]:
    """The values, and the places of the cells that hold neither a number nor a word for a missing one.

    `unit` is that of the values, or the name of a weather column, which ends in its unit.
    """
    if decimal != ",":
        with suppress(ValueError):
            return np.array([cell or "nan" for cell in cells] if "" in cells else cells, float), []
    known = {cell: _number(cell, decimal or ".", unit) for cell in set(cells)}
    values = [known[cell] for cell in cells]
    return np.array(values, float), [n for n, value in enumerate(values) if value is None]


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(_number_and_unit(cell)[0]) for pattern in _NUMBER.values())


def _number_and_unit(cell: str) -> tuple[str, str]:
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").strip()
    suffix = _SUFFIX.search(text)
    number = text[: suffix.start()] if suffix else text
    if number.endswith((")", "-")):  # As accountants write negative numbers.
        number = re.sub(r"^\((\d.*)\)$|^(\d.*)-$", r"-\1\2", number)
    return number, suffix[1] if suffix else ""


def _number(cell: str, decimal: str, unit: str) -> float | None:
    number, suffix = _number_and_unit(cell)
    if not _NUMBER[decimal].fullmatch(number):
        return np.nan if _MISSING.fullmatch(number) else None
    value = float(re.sub(rf"[^\d{decimal}eE+-]", "", number).replace(",", "."))
    if not suffix:
        return value
    if unit not in FACTORS:
        ending = re.sub(r"\W", "", suffix.lower().replace("/", "_").replace("%", "pct"))
        return value if unit.endswith("_" + ending) else None
    # Dashboards change the prefix with the size: 987 W/m², then 1.01 kW/m².
    milli = suffix.startswith("mW")
    own = measurand_of(unit).unit_in(suffix[milli:])
    if own is None or (own in RATES) != (unit in RATES):
        return None
    return value * FACTORS[own] / FACTORS[unit] * (MILLI if milli else 1)
