"""A station's page."""

from datetime import timedelta

from flask import abort, render_template

from clearcast.health.troubles import station_troubles
from clearcast.models.catalog import LIVE
from clearcast.store import issued
from clearcast.store.forecasts import WINDOWS
from clearcast.store.overview import take_overview
from clearcast.store.states import NO_LEAD, LeadKey
from clearcast.store.track_record import day_outcomes, measured_days
from clearcast.times import ONE_DAY, from_unix, local_date
from clearcast.web import charts
from clearcast.web.backend import Backend
from clearcast.web.pages.calendar import calendar_months, with_missing_flagged
from clearcast.web.pages.days import LONGEST_LEAD_DAYS, DayView, headline_day, shown_dates
from clearcast.web.pages.fleet import uses_open_meteo
from clearcast.web.pages.query import PageQuery
from clearcast.web.profiles import profile_rows

RECORD_SPAN = timedelta(charts.ROLLING_DAYS_SHOWN + max(WINDOWS))  # The chart, and a window before it.
FLAGGED_SPAN = timedelta(90)
LISTED = 8  # Flagged days, and deliveries.


def station_page(backend: Backend, name: str, query: PageQuery) -> str:
    config, station, now = backend.config(), backend.station(name), backend.now()
    quantity = "power_kw" if station.has_power and query.show == "power" else "ghi_w_m2"
    with backend.snapshot() as db:
        state = take_overview(db, config, now, [station]).stations[0]
        today, lead = state.today, chosen_lead(query, name, state.leads)
        first, last = today - ONE_DAY, today + timedelta(LONGEST_LEAD_DAYS)
        forecasts = issued.newest_by_date(db, [name], first, last, now)[name]
        measured = measured_days(db, [name], first, last)[name]
        dates = shown_dates(today, forecasts)
        chosen = query.chosen_date(today)
        if chosen:
            forecasts |= issued.newest_by_date(db, [name], chosen, chosen, now)[name]
            measured |= measured_days(db, [name], chosen, chosen)[name]
        outcomes = day_outcomes(db, name, lead, query.classes, today - RECORD_SPAN, today)
        deliveries = issued.last_deliveries(db, name, LISTED)

    def view(day):
        rows = profile_rows(day, station.timezone, quantity, forecasts.get(day))
        return DayView(day, today, query, forecasts.get(day), measured.get(day), rows)

    days = [view(day) for day in dates]
    outcomes = with_missing_flagged(
        outcomes, local_date(station.timezone, from_unix(now) - timedelta(hours=station.delay_hours))
    )
    return render_template(
        "station.html",
        query=query,
        now=now,
        moment=from_unix(now),
        timezone=station.timezone,
        api=f"api/v1/stations/{name}",
        station=station,
        state=state,
        troubles=station_troubles(state),
        quantity=quantity,
        days=days,
        day=view(chosen) if chosen else headline_day(days, from_unix(now)),
        lead=lead,
        slots={slot.name: slot for slot in config.slots},
        models={model: text for model, text in LIVE.items() if model != "guidance" or station.guidance},
        rolling=charts.rolling_chart(outcomes[:-1], query.window),
        months=calendar_months(outcomes),
        flagged=[
            day
            for day in reversed(outcomes[:-1])
            if day.date >= today - FLAGGED_SPAN and day.flag not in (None, "no_sun")
        ],
        listed=LISTED,
        deliveries=deliveries,
        credited=uses_open_meteo(station),
    )


def chosen_lead(query: PageQuery, owner: str, leads: list[LeadKey]) -> LeadKey:
    if query.lead is None:
        return next(iter(leads), NO_LEAD)
    by_name = {lead.name: lead for lead in leads}
    return by_name.get(query.lead) or abort(404, f"{owner} has no slot {query.lead!r}.")
