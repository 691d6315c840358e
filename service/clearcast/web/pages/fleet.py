"""The first page: every station and portfolio with its coming days, and what needs attention."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from flask import render_template

from clearcast.config import Station
from clearcast.health.troubles import service_troubles
from clearcast.series.classes import LABELS
from clearcast.store.states import Overview, OwnerState
from clearcast.times import ONE_DAY
from clearcast.web.backend import Backend
from clearcast.web.pages.listing import make_listing
from clearcast.web.pages.query import PageQuery


def fleet_page(backend: Backend, query: PageQuery) -> str:
    config, overview = backend.config(), backend.overview()
    # A reload may have come between the two.
    known = [owner for owner in overview.stations if owner.id in config.by_id]
    portfolios = [owner for owner in overview.portfolios if owner.id in config.portfolio_by_id]
    with backend.snapshot() as db:
        return render_template(
            "fleet.html",
            query=query,
            overview=overview,
            now=overview.at,
            timezone=overview.timezone,
            due_at=overview.due_at,
            stations=make_listing(db, config, _found(query.q, known), query, backend.now()),
            portfolios=make_listing(
                db, config, _found(query.q, portfolios), query, backend.now(), paged=False
            ),
            outlook=_outlook(overview, query.classes),
            problems=backend.job_problems(),
            troubles=service_troubles(overview),
            pooled=overview.pooled_score(query.classes, query.window),
            credited=any(map(uses_open_meteo, config.stations)),
        )


def uses_open_meteo(station: Station) -> bool:
    return any(feed and feed.kind == "open-meteo" for feed in (station.source, station.guidance))


def _found(search: str, owners: Sequence[OwnerState]) -> list[OwnerState]:
    words = [_folded(word) for word in search.split()]
    return [
        owner
        for owner in owners
        if all(word in _folded(owner.id) or word in _folded(owner.name or "") for word in words)
    ]


def _folded(text: str) -> str:
    """Letters and digits alone, without case or accents: "San Giovanni" is then in `san_giovanni-2`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def _outlook(overview: Overview, classes: int) -> tuple[str, Counter[str]] | None:
    """How many stations have each class tomorrow, or today while none has a forecast for tomorrow."""
    for name, ahead in (("Tomorrow", ONE_DAY), ("Today", timedelta())):
        forecast = (station.classes_by_date.get(str(station.today + ahead)) for station in overview.stations)
        numbers = [dict(zip(LABELS, both, strict=True))[classes] for both in forecast if both]
        if numbers:
            return name, Counter(LABELS[classes][number - 1] if number else "no sun" for number in numbers)
    return None
