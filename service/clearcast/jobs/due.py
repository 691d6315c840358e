"""What is due: the forecasts that can still be issued, and those that are missed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

import numpy as np

from clearcast.config import Config, Portfolio, Station
from clearcast.forecasting.composing import Issue
from clearcast.forecasting.schedule import Lead, in_time, last_issue_times, leads_of
from clearcast.jobs.context import Context
from clearcast.store import forecasts, leads
from clearcast.store.connection import StoreError, writing
from clearcast.store.forecasts import ForecastKey
from clearcast.times import DAY_S, ONE_DAY, from_unix, local_date

LONGEST_OUTAGE = timedelta(days=366)  # Bounds the work that a wild clock can cause.
# The targets of slots that have passed lie within this span around today in UTC, whatever the zones.
EARLIEST_TARGET, LATEST_TARGET = timedelta(days=-3), timedelta(days=9)


@dataclass
class Due:
    owner: Station | Portfolio
    leads: list[Lead] = field(default_factory=list)  # Those that were looked at.
    forecasts: list[Issue] = field(default_factory=list)
    misses: list[Issue] = field(default_factory=list)


def key_of(issue: Issue) -> ForecastKey:
    return ForecastKey(issue.owner, str(issue.date), issue.lead.slot.name, issue.lead.days_ahead)


def find_due(context: Context) -> list[Due]:
    """Stations in the order of the configuration, then portfolios."""
    db, config, now = context.db, context.config, from_unix(context.now())
    _refuse_a_clock_set_back(context)
    since: dict[str, dict[str, datetime]] = defaultdict(dict)
    clock_ran_ahead = set()
    for row in leads.due(db, now.timestamp()):
        since[row["station"]][row["name"]] = from_unix(row["since_at"])
        if row["due_at"] > now.timestamp():
            clock_ran_ahead.add(row["station"])
    if clock_ran_ahead:
        with writing(db):
            forecasts.forget_misses_ahead(db, clock_ran_ahead, now.timestamp())
    issued = forecasts.issued_between(db, since, now.date() + EARLIEST_TARGET, now.date() + LATEST_TARGET)
    return [
        _due_of(context, owner, since[owner.id], issued, now) for owner in config.owners if owner.id in since
    ]


def _due_of(
    context: Context,
    owner: Station | Portfolio,
    since: dict[str, datetime],
    issued: set[ForecastKey],
    now: datetime,
) -> Due:
    due, today = Due(owner), local_date(context.config.timezone_of(owner), now)
    for lead in leads_of(context.config, owner):
        if lead.name not in since:
            continue
        due.leads.append(lead)
        newest = lead.newest_target(now)
        recent = (Issue(owner.id, lead, day) for day in _dates(min(today, newest) - ONE_DAY, newest))
        lacking = [issue for issue in recent if key_of(issue) not in issued]
        timely = [issue for issue in lacking if is_timely(context.config, issue, now)]
        due.forecasts += timely
        if too_late := [issue for issue in lacking if issue not in timely]:
            due.misses += _missed(context, too_late[-1], since[lead.name])
    return due


def _dates(first: date, last: date) -> list[date]:
    return [first + timedelta(days=n) for n in range((last - first).days + 1)]


def is_timely(config: Config, issue: Issue, now: datetime) -> bool:
    site = config.site_of(config.owner(issue.owner))
    if (today := local_date(site.timezone, now)) != issue.date:
        return issue.date > today
    return bool(
        in_time(
            site, np.array([issue.date], "datetime64[s]"), np.array([now.timestamp()], int).view("M8[s]")
        )[0]
    )


def too_late_since(config: Config, issue: Issue) -> datetime:
    """When it could last have been issued; or its slot's time, if even that was too late."""
    last = last_issue_times(
        config.site_of(config.owner(issue.owner)), np.array([issue.date], "datetime64[s]")
    )[0]
    return max(last.to_pydatetime(), issue.lead.slot_time(issue.date))


def _missed(context: Context, last: Issue, configured_since: datetime) -> list[Issue]:
    """Those up to `last`, not yet counted, whose slots passed while they were configured."""
    lead = last.lead
    first = max(
        lead.newest_target(configured_since - timedelta(seconds=1)) + ONE_DAY, last.date - LONGEST_OUTAGE
    )
    if first <= last.date and (settled := forecasts.last_settled(context.db, key_of(last))):
        first = max(first, settled + ONE_DAY)
    return [Issue(last.owner, lead, day) for day in _dates(first, last.date)]


def note_settled(context: Context, dues: Iterable[Due], done: set[ForecastKey], now: datetime) -> None:
    """Each lead is next due at its oldest slot that is not `done`, or else at the one after `now`."""
    due_at = []
    for due in dues:
        undone = [issue for issue in (*due.forecasts, *due.misses) if key_of(issue) not in done]
        for lead in due.leads:
            waiting = [lead.slot_time(issue.date) for issue in undone if issue.lead == lead]
            due_at.append(
                ((due.owner.id, lead.name), min(waiting, default=lead.next_slot_time(now)).timestamp())
            )
    leads.set_due(context.db, due_at)


def next_slot(context: Context) -> float:
    config, now = context.config, from_unix(context.now())
    zones = {config.timezone_of(owner) for owner in config.owners}
    slots = (Lead(slot, 0, slot.timezone or zone) for slot in config.slots for zone in zones)
    return min(lead.next_slot_time(now) for lead in slots).timestamp()


def _refuse_a_clock_set_back(context: Context) -> None:
    """A host that boots with a flat clock battery would otherwise publish forecasts for years ago."""
    first = forecasts.first_issued_at(context.db)
    if first and context.now() < first - DAY_S:
        raise StoreError(
            f"the clock says {from_unix(context.now()).date()}, which is before the first forecast; "
            "set the clock, or begin a new state_dir if it was wrong then"
        )
