"""What is due: the forecasts that can still be issued, and those that are missed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import compress

import numpy as np
import pandas as pd

from clearcast.config import Config, Portfolio, Station
from clearcast.forecasting.composing import Issue
from clearcast.forecasting.schedule import Lead, in_time, last_issue_times, leads_of
from clearcast.jobs.context import Context
from clearcast.store import forecasts, leads
from clearcast.store.connection import StoreError, writing
from clearcast.store.forecasts import ForecastKey
from clearcast.times import DAY_S, ONE_DAY, from_unix, local_date
from clearcast.times.columns import as_moments

ISSUES_AT_ONCE = 1000  # Bounds memory.
LONGEST_OUTAGE = timedelta(days=366)  # Bounds the work that a wild clock can cause.
# The targets of slots that have passed lie within this span around today in UTC, whatever the zones.
EARLIEST_TARGET, LATEST_TARGET = timedelta(days=-3), timedelta(days=9)


@dataclass
class Due:
    owner: Station | Portfolio
    found_at: datetime  # A slot that comes later, while these are being issued, is still to be looked at.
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
    dues = [
        _lacking(config, owner, since[owner.id], issued, now) for owner in config.owners if owner.id in since
    ]
    timely = still_in_time(config, [one for due in dues for one in due.forecasts], now)
    for due in dues:
        last_too_late = {one.lead.name: one for one in due.forecasts if key_of(one) not in timely}
        due.forecasts = [one for one in due.forecasts if key_of(one) in timely]
        for name, last in last_too_late.items():
            due.misses += _missed(context, last, since[due.owner.id][name])
    return dues


def _lacking(
    config: Config,
    owner: Station | Portfolio,
    names: Collection[str],
    issued: set[ForecastKey],
    now: datetime,
) -> Due:
    """The recent forecasts of the named leads whose slots have passed and that were not issued."""
    due, today = Due(owner, now), local_date(config.timezone_of(owner), now)
    due.leads = [lead for lead in leads_of(config, owner) if lead.name in names]
    for lead in due.leads:
        newest = lead.newest_target(now)
        recent = (Issue(owner.id, lead, day) for day in _dates(min(today, newest) - ONE_DAY, newest))
        due.forecasts += [issue for issue in recent if key_of(issue) not in issued]
    return due


def _dates(first: date, last: date) -> list[date]:
    return [first + timedelta(days=n) for n in range((last - first).days + 1)]


def issue_requests(issues: Sequence[Issue], now: datetime) -> pd.DataFrame:
    columns = {
        "station": pd.Categorical([one.owner for one in issues]),
        "date": np.array([one.date for one in issues], "datetime64[s]"),
        "issue_time": as_moments(np.full(len(issues), now.timestamp())),
        "lead": pd.Categorical([one.lead.name for one in issues]),
        "days_ahead": [one.lead.days_ahead for one in issues],
    }
    return pd.DataFrame(columns)


def _sites(config: Config, issues: Iterable[Issue]) -> dict[str, Station]:
    return {one.owner: config.site_of(config.owner(one.owner)) for one in issues}


def still_in_time(config: Config, issues: Sequence[Issue], now: datetime) -> set[ForecastKey]:
    timely: set[ForecastKey] = set()
    for first in range(0, len(issues), ISSUES_AT_ONCE):
        part = issues[first : first + ISSUES_AT_ONCE]
        timely.update(map(key_of, compress(part, in_time(_sites(config, part), issue_requests(part, now)))))
    return timely


def too_late_since(config: Config, issue: Issue) -> datetime:
    """When it could last have been issued; or its slot's time, if even that was too late."""
    slot_time = issue.lead.slot_time(issue.date)
    last = last_issue_times(_sites(config, [issue]), issue_requests([issue], slot_time))[0]
    return max(last.to_pydatetime(), slot_time)


def _missed(context: Context, last: Issue, configured_since: datetime) -> list[Issue]:
    """Those up to `last`, not yet counted, whose slots passed while they were configured."""
    lead = last.lead
    first = max(
        lead.newest_target(configured_since - timedelta(seconds=1)) + ONE_DAY, last.date - LONGEST_OUTAGE
    )
    if first <= last.date and (settled := forecasts.last_settled(context.db, key_of(last))):
        first = max(first, settled + ONE_DAY)
    return [Issue(last.owner, lead, day) for day in _dates(first, last.date)]


def note_settled(context: Context, dues: Iterable[Due], done: set[ForecastKey]) -> None:
    """Each lead is next due at its oldest slot that is not `done`, or else at the next one."""
    due_at = []
    for due in dues:
        undone = [issue for issue in (*due.forecasts, *due.misses) if key_of(issue) not in done]
        for lead in due.leads:
            waiting = [lead.slot_time(issue.date) for issue in undone if issue.lead == lead]
            due_at.append(
                (
                    (due.owner.id, lead.name),
                    min(waiting, default=lead.next_slot_time(due.found_at)).timestamp(),
                )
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
