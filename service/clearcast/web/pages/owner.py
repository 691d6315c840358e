"""What the pages of a station and of a portfolio share: the days, the power's record, and the deliveries."""

import json
from datetime import date, timedelta
from functools import partial
from typing import Any

from flask import abort

from clearcast.config import Config, Portfolio, Station
from clearcast.health.troubles import owner_troubles
from clearcast.store import issued, updates
from clearcast.store.connection import Db
from clearcast.store.power_record import power_scores_of
from clearcast.store.states import NO_LEAD, OwnerState, SlotLead
from clearcast.store.track_record import dates_between
from clearcast.times import ONE_DAY, from_unix
from clearcast.web import charts
from clearcast.web.measurements import measured_days_of, measured_quarters, station_ids
from clearcast.web.pages.days import LONGEST_LEAD_DAYS, DayView, headline_day, shown_dates
from clearcast.web.pages.query import PageQuery
from clearcast.web.profiles import profile_rows

LISTED = 8  # Rows in one of the small tables.
ENERGY_SPAN = timedelta(30)  # More days would crowd the chart on a phone.


def owner_context(
    db: Db, config: Config, owner: Station | Portfolio, state: OwnerState, query: PageQuery, now: float
) -> dict[str, Any]:
    """The variables of days.html, power_record.html and deliveries.html."""
    today, chosen, lead = state.today, query.chosen_date(state.today), _chosen_lead(query, state)
    days_between = partial(_day_views, db, owner, state, query, now)
    near = days_between(today - ONE_DAY, today + timedelta(LONGEST_LEAD_DAYS))
    days = [near[day] for day in shown_dates(today, (day for day, view in near.items() if view.forecast))]
    if chosen:
        shown = near.get(chosen) or days_between(chosen, chosen)[chosen]
    else:
        shown = headline_day(days, from_unix(now))
    scores = power_scores_of(db, [state], query.window)[owner.id]
    return {
        "query": query,
        "now": now,
        "moment": from_unix(now),
        "state": state,
        "timezone": state.timezone,
        "api": f"api/v1/{'portfolios' if isinstance(owner, Portfolio) else 'stations'}/{owner.id}",
        "troubles": owner_troubles(state),
        "quantity": _quantity(owner, query),
        "days": days,
        "day": shown,
        "lead": lead,
        "slots": {slot.name: slot for slot in config.slots},
        "power_scores": [score for score in scores if score.lead == lead and not score.lead_minutes],
        "update_scores": [score for score in scores if score.lead_minutes],
        "energy_chart": _energy_chart(db, owner, lead, today),
        "listed": LISTED,
        "deliveries": issued.last_deliveries(db, owner.id, LISTED),
    }


def _quantity(owner: Station | Portfolio, query: PageQuery) -> str:
    as_power = isinstance(owner, Portfolio) or (owner.has_power and query.show == "power")
    return "power_kw" if as_power else "ghi_w_m2"


def _day_views(
    db: Db,
    owner: Station | Portfolio,
    state: OwnerState,
    query: PageQuery,
    now: float,
    first: date,
    last: date,
) -> dict[date, DayView]:
    quantity = _quantity(owner, query)
    forecasts = issued.newest_by_date(db, [owner.id], first, last, now)[owner.id]
    measured = measured_days_of(db, [owner], first, last)[owner.id]
    quarters = measured_quarters(db, station_ids(owner), quantity, first, last)
    newest_update = json.loads(updates.newest(db, owner.id, now) or "{}")
    views = {}
    for day in dates_between(first, last):
        forecast = forecasts.get(day)
        update = newest_update if day == state.today and newest_update.get("date") == str(day) else None
        timezone = (forecast or {}).get("timezone", state.timezone)  # A portfolio's is its slot's.
        rows = profile_rows(day, timezone, quantity, forecast, update, quarters)
        views[day] = DayView(state.today, day, query, forecast, measured.get(day), rows, update)
    return views


def _chosen_lead(query: PageQuery, state: OwnerState) -> SlotLead:
    if query.lead is None:
        return next(iter(state.leads), NO_LEAD)
    by_name = {lead.name: lead for lead in state.leads}
    return by_name.get(query.lead) or abort(404, f"{state.id} has no slot {query.lead!r}.")


def _energy_chart(db: Db, owner: Station | Portfolio, lead: SlotLead, today: date) -> charts.Chart | None:
    first, last = today - ENERGY_SPAN, today - ONE_DAY
    measured = measured_days_of(db, [owner], first, last)[owner.id]
    measured_kwh = {day: one.energy_kwh for day, one in measured.items() if one.energy_kwh is not None}
    return charts.energy_chart(issued.forecast_energies(db, owner.id, lead, first, last), measured_kwh)
