"""A station's page."""

from datetime import timedelta

from flask import render_template

from clearcast.models.catalog import LIVE
from clearcast.store.overview import take_overview
from clearcast.store.scores import WINDOWS
from clearcast.store.track_record import day_outcomes
from clearcast.web import charts
from clearcast.web.backend import Backend
from clearcast.web.pages.calendar import calendar_months, with_gaps_flagged
from clearcast.web.pages.fleet import uses_open_meteo
from clearcast.web.pages.owner import owner_context
from clearcast.web.pages.query import PageQuery

RECORD_SPAN = timedelta(charts.ROLLING_DAYS_SHOWN + max(WINDOWS))  # The chart, and a window before it.
FLAGGED_DAYS = 90


def station_page(backend: Backend, name: str, query: PageQuery) -> str:
    config, station, now = backend.config(), backend.station(name), backend.now()
    with backend.snapshot() as db:
        (state,) = take_overview(db, config, now, [station]).stations
        shared = owner_context(db, config, station, state, query, now)
        stored = day_outcomes(db, name, shared["lead"], query.classes, state.today - RECORD_SPAN, state.today)
    *past, today = with_gaps_flagged(station, stored, now)
    return render_template(
        "station.html",
        **shared,
        station=station,
        models=LIVE,
        rolling=charts.rolling_chart(past, query.window),
        months=calendar_months([*past, today]),
        flagged=[day for day in reversed(past[-FLAGGED_DAYS:]) if day.flag not in (None, "no_sun")],
        credited=uses_open_meteo(station),
    )
