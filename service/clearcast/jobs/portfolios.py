"""Issuing a portfolio's forecast. It takes its members' own where those are made at the same slot."""

import logging
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import partial

import numpy as np
import pandas as pd

from clearcast.forecasting.composing import Issue, Message, portfolio_message, status
from clearcast.forecasting.day_ahead import DayForecasts
from clearcast.forecasting.portfolio import Totalling, market_days, member_days, profile_step
from clearcast.forecasting.verification import rows_to_score
from clearcast.jobs.announce import announce_forecast
from clearcast.jobs.context import Context
from clearcast.jobs.due import issue_requests
from clearcast.jobs.forecast_days import fallback_days, forecast_days
from clearcast.jobs.ingest import late_stations
from clearcast.store import feeds, findings, series
from clearcast.store.connection import writing
from clearcast.times import from_unix

log = logging.getLogger(__name__)
# A member with one of these has lost an input, and its forecast is the one that it falls back on.
FALLBACK_REASONS = {"old_measurements", "old_meter", "missing_guidance", "old_guidance"}


class Members:
    """How each member's forecast came about."""

    def __init__(self, context: Context, ids: Sequence[str], late: Collection[str]) -> None:
        self._ids, self._reasons = ids, list[str]()
        failing = late_stations(
            key for key, feed in feeds.of_stations(context.db, ids).items() if feed["error"]
        )
        self.filled, self.added = failing | set(late), set[str]()

    def note(self, member: str, reasons: Sequence[str]) -> None:
        self.added.add(member)
        self._reasons += reasons
        if FALLBACK_REASONS.intersection(reasons):
            self.filled.add(member)

    def fields(self, needed: Collection[str]) -> Message:
        filled = [name for name in self._ids if name in self.filled and name in self.added]
        left_out = [name for name in self._ids if name in needed and name not in self.added]
        reasons = ["members_filled"] * bool(filled) + ["members_left_out"] * bool(left_out)
        return status([*reasons, *sorted(self._reasons)]) | {"filled": filled, "left_out": left_out}


class PortfolioIssue:
    """A portfolio's forecast in the making."""

    def __init__(self, context: Context, issue: Issue, late: Collection[str]) -> None:
        self.issue, self._context = issue, context
        portfolio = context.config.portfolio_by_id[issue.owner]
        stations = context.config.members_of(portfolio)
        now = pd.DatetimeIndex([from_unix(int(context.now()))])
        self._period = market_days(issue.lead.timezone, np.array([issue.date], "datetime64[s]"), now)
        days = member_days(stations, self._period)
        self._lacking = dict.fromkeys(zip(days["station"], days["date"].dt.date, strict=True))
        self._needed = set(days["station"])
        self._total = Totalling(portfolio, stations, self._period, profile_step(stations, self._period))
        self._members = Members(context, portfolio.stations, late)

    def offer(self, forecasts: DayForecasts, issues: Sequence[Issue], messages: Sequence[Message]) -> None:
        """Take those of a batch that are of this slot, and of the days that the portfolio needs."""
        own = self.issue.lead
        alike = [
            one.lead.name == own.name and one.lead.slot_time(one.date) == own.slot_time(self.issue.date)
            for one in issues
        ]
        self._add(forecasts, issues, [message["reasons"] for message in messages], alike)

    def complete_and_commit(self, now: datetime) -> None:
        context, issue = self._context, self.issue
        for fall_back in (False, True):
            wanted: dict[str, list[Issue]] = {}
            for name, day in self._lacking:
                wanted.setdefault(name, []).append(Issue(name, issue.lead, day))
            for batch in context.batches(list(wanted)):
                context.together(
                    {name: wanted[name] for name in batch}, partial(self._forecast, now, fall_back)
                )
        if context.stopping.is_set():
            raise InterruptedError("stopped before it was complete")
        if not self._members.added:
            raise ValueError(
                "nothing is known yet of any member's size; give them `plant`, or meter readings"
            )
        total = self._total.result(without=self._needed - self._members.added)
        message = portfolio_message(issue, total.forecast, self._members.fields(self._needed), now)
        requests = self._period.assign(days_ahead=issue.lead.days_ahead)
        to_score = rows_to_score(total.forecast.scenarios, total.references, requests, [issue.lead.slot])
        with writing(context.db):
            announce_forecast(context, message, issue.lead.slot_time(issue.date), {})
            if not message["left_out"]:
                series.extend(context.db, series.POWER_FORECASTS, to_score)
        context.done["forecast"] += 1
        log.info("issued %s (%s%s)", issue.id, message["status"], ", late" * message["late"])

    def _forecast(self, now: datetime, fall_back: bool, wanted: Mapping[str, list[Issue]]) -> None:
        context, issues = self._context, [one for several in wanted.values() for one in several]
        requests = issue_requests(issues, now)
        forecasts = fallback_days(context, requests) if fall_back else forecast_days(context, requests, now)
        found = findings.degrading_reasons(context.db, wanted)
        reasons = [
            [*own, *found.get(one.owner, ())] for one, own in zip(issues, forecasts.reasons, strict=True)
        ]
        self._add(forecasts, issues, reasons, [True] * len(issues))

    def _add(
        self,
        forecasts: DayForecasts,
        issues: Sequence[Issue],
        reasons: Sequence[list[str]],
        alike: Sequence[bool],
    ) -> None:
        requests = [
            request
            for request, one in enumerate(issues)
            if alike[request] and (one.owner, one.date) in self._lacking and one.owner in forecasts.plants
        ]
        if requests and forecasts.power and forecasts.scenarios:
            pairs = pd.DataFrame({"request": requests, "period": 0})
            self._total.add(forecasts.scenarios, pairs, forecasts.power.references)
            for request in requests:
                del self._lacking[issues[request].owner, issues[request].date]
                self._members.note(issues[request].owner, reasons[request])
