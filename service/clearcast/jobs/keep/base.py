"""What goes into keeping, what comes out, and how a correction of the settings is recognised."""

import sqlite3
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from clearcast.config import Station
from clearcast.config.base import Settings
from clearcast.jobs.context import digest
from clearcast.quality.report import Finding
from clearcast.sources import Fetched

# The settings that choose which values are read, and those that say what they mean. Any other, such as a
# password, leaves the stored values right.
SELECTING = {
    *("path", "url", "sheet", "where", "column", "ghi_column", "model_column", "model", "models", "product"),
    *("kind", "query", "database", "measurement", "field", "tags"),
}
INTERPRETING = {
    *("time_column", "time_format", "date_order", "stamp", "stamp_timezone", "interval_minutes"),
    *("unit", "scale", "decimal", "missing", "counter", "tilt", "azimuth", "available_column"),
}
_ADDRESS = {"path", "url"}
FORECAST_INPUTS = {"source", "meter", "guidance", "availability"}  # A benchmark is only scored.


class Correction(Enum):
    """What has changed since the stored values were read."""

    NONE = auto()
    ADDRESS = auto()  # The same values may have moved.
    SELECTION = auto()  # Other values, such as a new sensor's. The stored ones were read rightly.
    MEANING = auto()  # The same values, which had been misread.


@dataclass(frozen=True)
class Read:
    station: Station
    feed: sqlite3.Row  # As it stood when the read began.
    at: float
    fetched: Fetched

    @property
    def settings(self) -> Settings:
        return feed_settings(self.station)[self.feed["kind"]]

    @property
    def first(self) -> bool:
        """Nothing has been kept yet under the present settings."""
        return bool(self.feed["kept_settings"] != self.feed["settings"])

    def digests(self) -> dict[str, str]:
        """The feed's `address`, `selection` and `meaning` under the present settings."""
        settings, station = self.settings, self.station

        def stated(keys: set[str]) -> dict[str, Any]:
            return settings.model_dump(include=keys, exclude_defaults=True)

        # A weather service is asked for a place. It counts as another from about ten kilometres on.
        asked_for_place = getattr(settings, "kind", None) in ("open-meteo", "nasa-power")
        place = (round(station.latitude, 1), round(station.longitude, 1)) if asked_for_place else None
        return {
            "address": digest(stated(_ADDRESS)),
            "selection": digest(stated(SELECTING - _ADDRESS)),
            "meaning": digest(stated(INTERPRETING), None if place else station.timezone, place),
        }

    def correction(self) -> Correction:
        if not self.first or self.feed["meaning"] is None:
            return Correction.NONE
        changed = {name for name, value in self.digests().items() if value != self.feed[name]}
        for name in ("selection", "meaning", "address"):
            if name in changed:
                return Correction[name.upper()]
        return Correction.NONE


@dataclass
class Kept:
    """What keeping one read came to."""

    changed_days: int = 0
    refused_days: int = 0  # Good days that stay as they were, against worse values.
    refusal: str | None = None  # Why none of it was kept.
    read_again: bool = False  # Some of it is not final, so the cursor must stay.
    findings: list[Finding] = field(default_factory=list)
    feed: dict[str, Any] = field(default_factory=dict)  # New values for columns of `feeds`.


def feed_settings(station: Station) -> dict[str, Settings]:
    """Each of a station's sources, by its key."""
    feeds = {
        "source": station.source,
        "meter": station.meter,
        "guidance": station.guidance,
        "availability": station.availability,
        **{f"benchmarks.{benchmark.id}": benchmark for benchmark in station.benchmarks},
    }
    return {kind: settings for kind, settings in feeds.items() if settings}
