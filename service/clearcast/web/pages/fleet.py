"""The first page: every station and portfolio with its coming days, and what needs attention."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from math import ceil

from flask import render_template

from clearcast.config import Station
from clearcast.health.troubles import Trouble, service_troubles, station_troubles
from clearcast.sky.classes import LABELS
from clearcast.store.connection import Db
from clearcast.store.issued import newest_by_date
from clearcast.store.states import Overview, StationState
from clearcast.store.track_record import measured_days
from clearcast.times import ONE_DAY
from clearcast.web.backend import Backend
from clearcast.web.pages.days import LONGEST_LEAD_DAYS, DayView, shown_dates
from clearcast.web.pages.query import PageQuery

PAGE_SIZE = 100  # Stations.


@dataclass(frozen=True)
class FleetRow:
    state: StationState
    troubles: list[Trouble]
    days: list[DayView]


def fleet_page(backend: Backend, query: PageQuery) -> str:
    overview = backend.overview()
    troubles = {station.id: station_troubles(station) for station in overview.stations}
    words = [_folded(word) for word in query.q.split()]
    found = [station for station in overview.stations if _matches(words, station)]
    found.sort(key=lambda station: not troubles[station.id])
    pages = max(ceil(len(found) / PAGE_SIZE), 1)
    page = min(query.page, pages)
    shown = found[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    with backend.snapshot() as db:
        days = _days_of(db, shown, query, backend.now())
    zones = {station.timezone for station in overview.stations}
    return render_template(
        "fleet.html",
        query=query,
        overview=overview,
        now=overview.at,
        timezone=zones.pop() if len(zones) == 1 else "UTC",
        due_at=min((station.due_at for station in overview.stations if station.due_at), default=None),
        rows=[FleetRow(station, troubles[station.id], days[station.id]) for station in shown],
        found=len(found),
        page=page,
        pages=pages,
        outlook=_outlook(overview, query.classes),
        troubled=sum(map(bool, troubles.values())),
        problems=backend.job_problems(),
        troubles=service_troubles(overview),
        pooled=overview.pooled_score(query.classes, query.window),
        credited=any(map(uses_open_meteo, backend.config().stations)),
    )


def uses_open_meteo(station: Station) -> bool:
    return any(feed and feed.kind == "open-meteo" for feed in (station.source, station.guidance))


def _folded(text: str) -> str:
    """Letters and digits alone, without case or accents: "San Giovanni" is then in `san_giovanni-2`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def _matches(words: list[str], state: StationState) -> bool:
    return all(word in _folded(state.id) or word in _folded(state.name or "") for word in words)


def _days_of(db: Db, states: list[StationState], query: PageQuery, now: float) -> dict[str, list[DayView]]:
    if not states:
        return {}
    ids, todays = [state.id for state in states], [state.today for state in states]
    first, last = min(todays) - ONE_DAY, max(todays) + timedelta(LONGEST_LEAD_DAYS)
    forecasts = newest_by_date(db, ids, first, last, now, profiles=False)
    measured = measured_days(db, ids, first, last)
    return {
        state.id: [
            DayView(day, state.today, query, forecasts[state.id].get(day), measured[state.id].get(day))
            for day in shown_dates(state.today, forecasts[state.id])
        ]
        for state in states
    }


def _outlook(overview: Overview, classes: int) -> tuple[str, Counter[str]] | None:
    """How many stations have each class tomorrow, or today while none has a forecast for tomorrow."""
    for name, ahead in (("Tomorrow", ONE_DAY), ("Today", timedelta())):
        forecast = (station.classes_by_date.get(str(station.today + ahead)) for station in overview.stations)
        numbers = [both[classes - 2] for both in forecast if both]
        if numbers:
            return name, Counter(LABELS[classes][number - 1] if number else "no sun" for number in numbers)
    return None
