"""Tables of scores, which a terminal and a report show alike."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

TERMINAL_WIDTH = 80
MOST_LISTED = 8
SAME_DAYS = "└ published"  # Under a reference that has fewer days: the published forecast on just those.


class LeadKey(NamedTuple):
    """Which of a slot's forecasts. Only an update has `lead_minutes`."""

    slot: str
    days_ahead: int
    lead_minutes: int = 0

    @property
    def ahead(self) -> str:
        if self.lead_minutes:
            return f"{self.lead_minutes} min ahead"
        return {0: "same day", 1: "next day"}.get(self.days_ahead, f"{self.days_ahead} days ahead")

    def __str__(self) -> str:
        return f"{self.slot}, {self.ahead}"


def figure(value: float | None, form: str = ".3f") -> str:
    """A number for a table; a dash where it does not apply.

    The form `amount` suits kW, kWh and money of any size: it keeps three digits, or all before the point.
    """
    if value is None or math.isnan(value):
        return "–"
    if form.endswith("amount"):
        decimals = min(max(2 - math.floor(math.log10(abs(value))), 0), 4) if value else 0
        form = f"{form.removesuffix('amount')}z,.{decimals}f"
    return format(value, form).replace("inf%", "∞")


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    every = list(names)
    rest = f" and {len(every) - MOST_LISTED:,} more" if len(every) > MOST_LISTED else ""
    return ", ".join(every[:MOST_LISTED]) + rest


@dataclass(frozen=True)
class Column:
    name: str
    heading: str  # A terminal breaks it at a line break.
    form: str = ".3f"
    scale: float = 1

    def text(self, row: Mapping[Any, Any]) -> str:
        value = row[self.name]
        return value if isinstance(value, str) else figure(value * self.scale, self.form)


@dataclass(frozen=True)
class Sheet:
    """Each row has a `section`, a `name` and a value for each column."""

    title: str
    first_heading: str
    columns: Sequence[Column]
    rows: Sequence[Mapping[Any, Any]]
    caption: str = ""

    @property
    def sections(self) -> dict[str, list[Mapping[Any, Any]]]:
        found: dict[str, list[Mapping[Any, Any]]] = {}
        for row in self.rows:
            found.setdefault(row["section"], []).append(row)
        return found


def as_text(sheet: Sheet) -> str:
    """Plain columns, which suit grep. No figure is cut short, however narrow the terminal."""
    headings = [sheet.first_heading, *(column.heading for column in sheet.columns)]
    upper, lower = ([heading.rpartition("\n")[part] for heading in headings] for part in (0, 2))
    head = [upper, lower] if any(upper) else [lower]
    body = {
        section: [[row["name"], *(column.text(row) for column in sheet.columns)] for row in rows]
        for section, rows in sheet.sections.items()
    }
    every_row = [*head, *(cells for rows in body.values() for cells in rows)]
    widths = [max(map(len, column)) for column in zip(*every_row, strict=True)]

    def aligned(cells: list[str]) -> str:
        figures = (cell.rjust(width) for cell, width in zip(cells[1:], widths[1:], strict=True))
        return "  ".join(["", cells[0].ljust(widths[0]), *figures]).rstrip()

    lone = len(body) == 1
    lines = [f"{sheet.title} ({next(iter(body))})" if lone else sheet.title, *map(aligned, head)]
    for section, rows in body.items():
        lines += [*([] if lone else [f" {section}"]), *map(aligned, rows)]
    caption = textwrap.wrap(sheet.caption, TERMINAL_WIDTH, initial_indent="  ", subsequent_indent="  ")
    return "\n".join([*lines, *caption])
