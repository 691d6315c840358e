"""What one station needs of Open-Meteo: which models and columns, at which times, for which hours."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np

from clearcast.config import Slot, Station
from clearcast.config.open_meteo import OpenMeteoGuidance
from clearcast.config.slots import DEFAULT_SLOTS
from clearcast.series.quantities import GHI
from clearcast.sources.open_meteo.variables import hour_ends
from clearcast.tables import Ints
from clearcast.times import ONE_DAY, from_unix, local_date, local_moment


@dataclass(frozen=True)
class Issue:
    """One slot on one day."""

    slot: Slot
    day: date
    station_timezone: str

    @cached_property
    def time(self) -> int:
        return int(
            local_moment(self.slot.timezone or self.station_timezone, self.day, self.slot.at).timestamp()
        )

    @cached_property
    def hours(self) -> Ints:
        """The ends of the hours of its target days."""
        targets = [self.day + timedelta(days=ahead) for ahead in self.slot.days_ahead]
        return np.concatenate([hours_of_days(self.station_timezone, day, day) for day in targets])


def hours_of_days(timezone: str, first: date, last: date) -> Ints:
    start, stop = (int(local_moment(timezone, day).timestamp()) for day in (first, last + ONE_DAY))
    return hour_ends(start, stop)


@dataclass(frozen=True)
class Plan:
    models: tuple[str, ...]
    columns: tuple[str, ...]
    slots: tuple[Slot, ...]
    timezone: str

    def last_issue(self, slot: Slot, now: float) -> Issue:
        """The newest at or before `now`."""
        today = Issue(slot, local_date(slot.timezone or self.timezone, from_unix(now)), self.timezone)
        return today if today.time <= now else Issue(slot, today.day - ONE_DAY, self.timezone)

    def last_issues(self, now: float) -> list[Issue]:
        return [self.last_issue(slot, now) for slot in self.slots]


def plan_for(settings: OpenMeteoGuidance, station: Station, slots: Sequence[Slot]) -> Plan:
    """With three models, the usual columns still count as one call."""
    for_power = ("snowfall_cm",) if station.has_power else ()
    columns = tuple(dict.fromkeys((GHI, "temp_c", *for_power, *settings.columns)))
    return Plan(
        tuple(dict.fromkeys(settings.models)), columns, tuple(slots) or DEFAULT_SLOTS, station.timezone
    )
