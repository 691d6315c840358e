"""Guidance from Open-Meteo: live forecasts for the slots, and what past slots would have had, to train on."""

from collections.abc import Sequence

from clearcast.config import Slot, Station
from clearcast.config.open_meteo import OpenMeteoGuidance
from clearcast.sources.base import Cursor, Fetched
from clearcast.sources.open_meteo import CREDIT
from clearcast.sources.open_meteo.backfill import Backfill
from clearcast.sources.open_meteo.client import Calls
from clearcast.sources.open_meteo.ledger import Ledger
from clearcast.sources.open_meteo.live import BEFORE_SLOT_S, daily_weights, fetch_live
from clearcast.sources.open_meteo.plan import Plan, plan_for
from clearcast.sources.open_meteo.variables import to_samples
from clearcast.times import HOUR_S, MINUTE_S

AFTER_SLOT_S = 5 * MINUTE_S  # A large fleet's slot is issued within this time.
LONGEST_WITHOUT_BACKFILL_S = 6 * HOUR_S  # For `clearcast once`, if cron runs it only at the slots.


def read(
    settings: OpenMeteoGuidance,
    station: Station,
    cursor: Cursor,
    now: float,
    slots: Sequence[Slot] = (),
    whole: bool = False,
) -> Fetched:
    """Live guidance if a call is due, and the next portion of past guidance; all of it if `whole`.

    Without `slots`, the default ones are served.
    """
    plan = plan_for(settings, station, slots)
    cursor = _for_plan(cursor, plan)
    ledger = Ledger(cursor.get("ledger", {}), now)
    with Calls(settings, station, now) as calls:
        allowances = {host: calls.allowance(host) for host in ("api", "previous-runs-api", "single-runs-api")}
        for host, allowance in allowances.items():
            allowance.remember(cursor.get("allowances", {}).get(host, {}), now)
        allowances["api"].expect(f"{station.id} guidance", *daily_weights(plan))

        live = fetch_live(calls, plan, cursor.get("live", {}), ledger, now)
        past = Backfill(calls, plan, ledger, dict(cursor.get("rests", {})), now, whole)
        if settings.previous_runs and (whole or not _slot_would_wait(plan, cursor, now)):
            past.run()
            cursor["backfilled_at"] = now
    cursor |= {
        "live": {model: list(attempt) for model, attempt in live.attempts.items()},
        "ledger": ledger.to_json(),
        "rests": past.rests,
        "allowances": {host: one.to_json() for host, one in allowances.items() if one.limited},
    }
    how = {"service": f"Open-Meteo, {', '.join(plan.models)}", "credit": CREDIT}
    lacking = "; ".join([*live.lacking, *past.lacking])
    return Fetched(to_samples([*live.rows, *past.rows]), cursor, how=how, lacking=lacking)


def _for_plan(cursor: Cursor, plan: Plan) -> Cursor:
    """A copy, less what no longer holds: new columns need everything again, and new slots a call now."""
    columns = list(plan.columns)
    needs = [*plan.models, *(f"{slot.at} {slot.timezone} {slot.days_ahead}" for slot in plan.slots)]
    if cursor.get("columns") != columns:
        cursor = {"allowances": cursor.get("allowances", {})}
    elif cursor.get("needs") != needs:
        cursor = cursor | {"live": {}, "rests": {}}
    return cursor | {"columns": columns, "needs": needs}


def _slot_would_wait(plan: Plan, cursor: Cursor, now: float) -> bool:
    """A slot waits for its station's read, so around one a read brings only live guidance."""
    slot_time = max(issue.time for issue in plan.last_issues(now + BEFORE_SLOT_S))
    if now < slot_time:
        return True
    recently_filled = 0 <= now - cursor.get("backfilled_at", 0) < LONGEST_WITHOUT_BACKFILL_S
    return bool(now < slot_time + AFTER_SLOT_S and recently_filled)
