"""When each forecast is due, and until when it may be issued."""

from dataclasses import dataclass

import numpy as np

from clearcast.config import Config, Slot, Station
from clearcast.config.slots import LAST_ISSUE
from clearcast.sky.calendar import Ints, day_at, moment_of, moments_of
from clearcast.sky.clear import clear_sky

ON_TIME_S = 600  # A forecast issued later than this after its slot is marked `late`.


@dataclass(frozen=True)
class Lead:
    """One of a slot's days ahead."""

    slot: Slot
    days_ahead: int
    timezone: str

    @property
    def name(self) -> str:
        return f"{self.slot.name}-d{self.days_ahead}"

    def cutoff(self, target: int) -> int:
        return moment_of(self.timezone, target - self.days_ahead, self.slot.at)

    def cutoffs(self, targets: Ints) -> Ints:
        return moments_of(self.timezone, targets - self.days_ahead, self.slot.at)

    def newest_target(self, now: float) -> int:
        """The target day of the last slot that has passed."""
        target = day_at(self.timezone, now) + self.days_ahead
        return target if self.cutoff(target) <= now else target - 1


def leads_of(config: Config, station: Station) -> list[Lead]:
    return [
        Lead(slot, days_ahead, slot.timezone or station.timezone)
        for slot in config.slots_of(station)
        for days_ahead in slot.days_ahead
    ]


def in_time(station: Station, targets: Ints, moments: Ints) -> np.ndarray:
    """Until 06:00 of its day, or until 2% of that day's clear-sky energy has passed if that is later."""
    early = moments < moments_of(station.timezone, targets, LAST_ISSUE) + 60
    doubtful = ~early & (moments < moments_of(station.timezone, targets + 1))
    if doubtful.any():
        early[doubtful] = moments[doubtful] <= clear_sky(station, targets[doubtful]).passed(0.02)
    return early
