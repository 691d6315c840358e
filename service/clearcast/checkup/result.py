"""The result of a check, and the phrases that its parts share."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from clearcast.quality.report import Finding

SHOWN_DAYS = 5
SHOWN_DIGITS = 4  # Enough to compare with an inverter's display.


@dataclass
class Section:
    facts: dict[str, str] = field(default_factory=dict)
    table: pd.DataFrame = field(default_factory=pd.DataFrame)  # Of text, with its headings as column names.


@dataclass
class Checkup:
    """Of a station, a portfolio or the slots."""

    title: str
    facts: dict[str, str] = field(default_factory=dict)
    sections: dict[str, Section] = field(default_factory=dict)  # By their key in the settings.
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    clear_day_kwh: float | None = None  # Today's, if it has a plant.

    def section(self, key: str) -> Section:
        return self.sections.setdefault(key, Section())

    def note(self, findings: Iterable[Finding]) -> None:
        self.warnings += [
            one.text + (f". Until then, forecasts are degraded ({one.reason})" if one.degrades else "")
            for one in findings
        ]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def tally(labels: pd.Series) -> str:
    """As in "120 good, 2 gap"."""
    return ", ".join(f"{count} {label}" for label, count in labels.value_counts().items() if count)


def date_range(dates: pd.Series) -> str:
    return f"{dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}"


def amount(value: float) -> str:
    """To four digits or a whole number, whichever shows more. NaN is blank."""
    return "" if pd.isna(value) else f"{value:.{max(0, SHOWN_DIGITS - len(f'{abs(value):.0f}'))}f}"


def every_day(days: pd.DataFrame, flag_column: str) -> pd.DataFrame:
    """One station's days, with a `missing` one for each that has no row."""
    dates = pd.date_range(days["date"].iloc[0], days["date"].iloc[-1], unit="s", name="date")
    filled = days.set_index("date").reindex(dates).reset_index()
    return filled.fillna({flag_column: "missing"})
