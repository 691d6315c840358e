"""Live guidance: fetched just before each slot, and every three hours in between."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np

from clearcast.series.quantities import GHI
from clearcast.sources.base import SourceError
from clearcast.sources.open_meteo.allowance import FOR_SLOT, REFRESH, UsedUp, weight_of
from clearcast.sources.open_meteo.client import Calls, Query
from clearcast.sources.open_meteo.ledger import Ledger
from clearcast.sources.open_meteo.plan import Issue, Plan, hours_of_days
from clearcast.sources.open_meteo.variables import VARIABLES, Rows, as_guidance
from clearcast.tables import Ints
from clearcast.times import DAY_S, HOUR_S, MINUTE_S, from_unix, local_date

REFRESH_S = 3 * HOUR_S
# A poll in this time before a slot fetches for it. The slot then need not wait, a fleet has some minutes
# of the allowance to get through, and training finds the values known at the slot's own time.
BEFORE_SLOT_S = 10 * MINUTE_S
FIRST_RETRY_S, LONGEST_RETRY_S = 15 * MINUTE_S, 12 * HOUR_S  # For one weather model that fails.
SPARE_DAYS = 2  # Beyond the furthest target, so that tomorrow's slots have something if Open-Meteo is down.


class Attempt(NamedTuple):
    """A weather model's last call."""

    asked_at: float = 0
    retry_s: float = 0  # Zero if it was answered in full.


@dataclass
class Live:
    attempts: dict[str, Attempt]
    rows: list[Rows] = field(default_factory=list)
    lacking: list[str] = field(default_factory=list)


def daily_weights(plan: Plan) -> tuple[float, float]:
    """What a day's calls count for: those for slots, and those in between."""
    weight = weight_of(len(plan.columns) * len(plan.models), days=1)
    return weight * len(plan.slots), weight * DAY_S / REFRESH_S


def fetch_live(calls: Calls, plan: Plan, stored: dict[str, Any], ledger: Ledger, now: float) -> Live:
    """Whatever is due. Raises SourceError if the station is left without any weather model."""
    live = Live({model: Attempt(*stored.get(model, ())) for model in plan.models})
    # The slots that have passed, or are about to.
    issues = plan.last_issues(now + BEFORE_SLOT_S)
    slot_time = max(issue.time for issue in issues)
    sound = [model for model, attempt in live.attempts.items() if not attempt.retry_s]
    failing = [[model] for model in plan.models if model not in sound]
    for models in filter(None, [sound, *failing]):
        last = min(live.attempts[model] for model in models)
        for_slot = last.asked_at <= slot_time - BEFORE_SLOT_S
        if not for_slot and 0 <= now - last.asked_at < (last.retry_s or REFRESH_S):
            continue
        try:
            _fetch(calls, plan, models, for_slot, live, now)
        except SourceError as error:
            overdue = not last.asked_at or (for_slot and now >= slot_time)
            if isinstance(error, UsedUp) and not overdue:
                break  # A later poll will do.
            if models is sound or not (sound or live.rows):
                raise
            live.lacking.append(f"{models[0]}: {error}")  # What the other models gave is kept.
            live.attempts[models[0]] = last._replace(asked_at=now)
    if live.lacking and not live.rows and all(attempt.retry_s for attempt in live.attempts.values()):
        raise SourceError(live.lacking[0])
    _note_served(live, [issue for issue in issues if now <= issue.time], ledger)
    return live


def _fetch(calls: Calls, plan: Plan, models: list[str], for_slot: bool, live: Live, now: float) -> None:
    today = local_date(plan.timezone, from_unix(now))
    furthest = max(max(slot.days_ahead) for slot in plan.slots) + SPARE_DAYS
    end = hours_of_days(plan.timezone, today, today + timedelta(days=furthest))
    names = [VARIABLES[column].name for column in plan.columns]
    query = Query("api", names, int(end[0]) - HOUR_S, int(end[-1]), FOR_SLOT if for_slot else REFRESH)
    answers = calls.ask(query, models)
    for model in models:
        if model in answers:
            rows = answers[model].rows(plan.columns, end)
            problem = _gap_in(rows, now)
            if not np.isnan(rows[GHI]).all():
                live.rows.append(as_guidance(rows, model, int(now)))
        else:
            problem = str(calls.failures[model])
        retry_s = min(2 * live.attempts[model].retry_s or FIRST_RETRY_S, LONGEST_RETRY_S) if problem else 0
        live.attempts[model] = Attempt(now, retry_s)
        if problem:
            live.lacking.append(f"{model}: {problem}")


def _gap_in(rows: Rows, now: float) -> str:
    """Nulls at the end are no gap: they are beyond the model's reach."""
    known: Ints = np.flatnonzero(~np.isnan(rows[GHI][rows["end"] > now]))
    if not len(known):
        return "Open-Meteo gave no radiation for this site and these days; check models"
    return "Open-Meteo left some hours empty; it will be asked again" if known[-1] >= len(known) else ""


def _note_served(live: Live, coming: list[Issue], ledger: Ledger) -> None:
    """What was fetched in time for a slot is the very thing that its single run would stand in for."""
    for rows in live.rows:
        model = str(rows["model"][0])
        for issue in coming:
            if np.isin(issue.hours, rows["end"][~np.isnan(rows[GHI])]).all():
                ledger.note("single-runs-api", model, issue, filled=True)
