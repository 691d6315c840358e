"""When each forecast is due, and until when it may be issued."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import pairwise

import numpy as np
import pandas as pd

from clearcast.config import Config, Portfolio, Site, Slot, Station, UpdateSlot
from clearcast.config.slots import LAST_ISSUE
from clearcast.solar.clear_sky import clear_sky_at, clear_sky_days
from clearcast.tables import Ints, Mask, station_column
from clearcast.times import MINUTE_S, ONE_DAY, local_date, local_moment
from clearcast.times.columns import Column, as_moments, day_starts, local_moments, unix_seconds

ON_TIME = timedelta(minutes=10)  # A forecast issued later than this after its slot is marked `late`.


@dataclass(frozen=True)
class Lead:
    """One of a slot's days ahead, in the zone in which the slot's time is meant."""

    slot: Slot
    days_ahead: int
    timezone: str

    @property
    def name(self) -> str:
        return f"{self.slot.name}-d{self.days_ahead}"

    def slot_time(self, target: date) -> datetime:
        return local_moment(self.timezone, target - timedelta(days=self.days_ahead), self.slot.at)

    def slot_times(self, targets: Column) -> pd.DatetimeIndex:
        return local_moments(
            self.timezone, np.asarray(targets) - np.timedelta64(self.days_ahead, "D"), self.slot.at
        )

    def newest_target(self, now: datetime) -> date:
        """The target day of the last slot that has passed."""
        target = local_date(self.timezone, now) + timedelta(days=self.days_ahead)
        return target if self.slot_time(target) <= now else target - ONE_DAY

    def next_slot_time(self, now: datetime) -> datetime:
        return self.slot_time(self.newest_target(now) + ONE_DAY)


def leads_of(config: Config, owner: Station | Portfolio) -> list[Lead]:
    timezone = config.timezone_of(owner)
    return [
        Lead(slot, days_ahead, slot.timezone or timezone)
        for slot in config.slots_of(owner)
        for days_ahead in slot.days_ahead
    ]


def training_leads(config: Config, station: Station) -> list[Lead]:
    """Its own, and those at which it is forecast only for a portfolio."""
    owners: tuple[Station | Portfolio, ...] = (*config.portfolios_of(station), station)
    return list({lead.name: lead for owner in owners for lead in leads_of(config, owner)}.values())


def nearest_lead(config: Config, station: Station) -> str:
    """The name of the one whose slot comes last before its day. Updates build on what was learnt for it."""
    leads = training_leads(config, station)
    return min(leads, key=lambda lead: (lead.days_ahead, -lead.slot.at.hour)).name if leads else "none"


def lead_requests(station: str, leads: Iterable[Lead], targets: Column) -> pd.DataFrame:
    """The requests for those days at each lead in turn, each at its slot's time."""
    each, dates = list(leads), np.asarray(targets, "datetime64[s]")
    issue_time = [unix_seconds(lead.slot_times(dates)) for lead in each]
    columns = {
        "station": station_column([station], len(each) * len(dates)),
        "date": np.tile(dates, len(each)),
        "issue_time": as_moments(np.array(issue_time, np.int64).ravel()),
        "lead": pd.Categorical([lead.name for lead in each]).repeat(len(dates)),
    }
    return pd.DataFrame(columns, copy=False)


def last_issue_times(sites: Mapping[str, Site], days: pd.DataFrame) -> pd.DatetimeIndex:
    """06:00 of each `station` and `date`, or when 2% of its clear-sky energy has passed if that is later."""
    begun_at = unix_seconds(clear_sky_days(sites, days)["begun_at"])
    return as_moments(np.maximum(begun_at, _usual_last_issue_s(sites, days)))


def in_time(sites: Mapping[str, Site], requests: pd.DataFrame) -> Mask:
    """Whether each `station` and `date` may still be forecast at its `issue_time`."""
    seconds = unix_seconds(requests["issue_time"])
    timely = seconds <= _usual_last_issue_s(sites, requests)
    doubtful = ~timely & (seconds < unix_seconds(day_starts(sites, requests, days_later=1)))
    if doubtful.any():
        timely[doubtful] = seconds[doubtful] <= unix_seconds(last_issue_times(sites, requests[doubtful]))
    return timely


def _usual_last_issue_s(sites: Mapping[str, Site], days: pd.DataFrame) -> Ints:
    """The whole of that minute counts, so that a slot at 06:00 is in time."""
    return unix_seconds(day_starts(sites, days, at=LAST_ISSUE)) + MINUTE_S - 1


def update_time(slot: UpdateSlot, timezone: str, now: datetime) -> datetime:
    """The slot's last time that has come. They are counted from local midnight."""
    timezone, step = slot.timezone or timezone, timedelta(minutes=slot.every_minutes)
    midnight = local_moment(timezone, local_date(timezone, now))
    return midnight + (now - midnight) // step * step


def update_times(slot: UpdateSlot, timezone: str, first: date, last: date) -> pd.DatetimeIndex:
    """All of the slot's times on those days, by day and by night."""
    edges = local_moments(slot.timezone or timezone, pd.date_range(first, last + ONE_DAY, unit="s"))
    step_s, seconds = slot.every_minutes * MINUTE_S, unix_seconds(edges)
    return as_moments(np.concatenate([np.arange(*day, step_s) for day in pairwise(seconds)]))


def sun_is_up(sites: Mapping[str, Site], table: pd.DataFrame) -> Mask:
    """At each row's `station` and `issue_time`."""
    return clear_sky_at(sites, table, table["issue_time"])["cos_zenith"].to_numpy() > 0
