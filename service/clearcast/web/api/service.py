"""The addresses of the service as a whole: its events and its state."""

from datetime import UTC, datetime
from typing import Annotated

from flask import Blueprint, Response, abort
from pydantic import BeforeValidator, Field

from clearcast.health.troubles import file_problems, service_troubles
from clearcast.store import issued
from clearcast.store.overview import take_overview
from clearcast.web.api.replies import MOST_MESSAGES, Json, listing
from clearcast.web.backend import Backend, Query, parameters

_EARLIEST, _LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)


def _iso_moment(text: str) -> datetime:
    """pydantic alone takes "2027" for Unix seconds."""
    try:
        moment = datetime.fromisoformat(text)
        if moment.tzinfo and _EARLIEST <= moment < _LATEST:
            return moment
    except ValueError:
        pass
    raise ValueError("write a time with its timezone, such as 2027-06-01T00:00:00Z, and + as %2B")


class _EventsQuery(Query):
    after: str | None = None
    since: Annotated[datetime, BeforeValidator(_iso_moment)] | None = None
    limit: int = Field(100, ge=1, le=MOST_MESSAGES)


def blueprint(backend: Backend) -> Blueprint:
    routes = Blueprint("service", __name__)

    @routes.get("/events")
    def events() -> Response:
        query = parameters(_EventsQuery)
        with backend.snapshot() as db:
            if query.after:
                position = issued.position_after(db, query.after)
                if position is None:
                    abort(404, "after: no event has this id; start again with `since`.")
            else:
                position = issued.position_since(db, query.since) if query.since else 0
            found = [] if position is None else issued.events_from(db, position, query.limit + 1)
        texts = (
            '{{"id":"{}","type":"{}","timestamp":"{}","data":{}}}'.format(*one)
            for one in found[: query.limit]
        )
        return listing("events", texts, more=len(found) > query.limit)

    @routes.get("/service")
    def service() -> Json:
        parameters(Query)
        with backend.snapshot() as db:
            overview = take_overview(db, backend.config(), backend.now(), owners=())
        return {
            "problems": [*backend.job_problems(), *file_problems(overview)],
            "troubles": [trouble._asdict() for trouble in service_troubles(overview)],
            "webhooks": [hook._asdict() | {"gone": bool(hook.gone)} for hook in overview.webhooks],
            "jobs": [job._asdict() for job in overview.jobs],
        }

    return routes
