"""The addresses of issued forecasts, which are the same for stations and portfolios."""

from datetime import timedelta

from flask import Blueprint, Response, abort
from pydantic import Field

from clearcast.outputs import files
from clearcast.store import forecasts, issued
from clearcast.times import from_unix, local_date
from clearcast.web.api.replies import MOST_MESSAGES, OWNER_PATH, DatesQuery, listing
from clearcast.web.backend import Backend, Query, parameters

USUAL_SPAN = timedelta(days=7)


class _ForecastsQuery(DatesQuery):
    slot: str | None = None
    days_ahead: int | None = Field(None, ge=0, le=7)


def blueprint(backend: Backend) -> Blueprint:
    routes = Blueprint("forecasts", __name__)

    @routes.get(f"{OWNER_PATH}/latest")
    def latest(section: str, name: str) -> Response:
        parameters(Query)
        owner = backend.owner(section, name)
        with backend.snapshot() as db:
            text = forecasts.latest(db, owner.id, backend.now())
        return Response(text or abort(404, f"{name} has no forecast yet."), mimetype="application/json")

    @routes.get(f"{OWNER_PATH}/forecasts")
    def between(section: str, name: str) -> Response:
        query, config, owner = parameters(_ForecastsQuery), backend.config(), backend.owner(section, name)
        first, last = query.between(
            local_date(config.timezone_of(owner), from_unix(backend.now())) - USUAL_SPAN
        )
        slots = [slot.name for slot in config.slots]
        with backend.snapshot() as db:
            # A slot that has left the configuration still has its forecasts.
            if not (
                query.slot is None or query.slot in slots or issued.slot_has_issued(db, name, query.slot)
            ):
                abort(400, f"slot: there is no slot {query.slot!r}; choose one of {', '.join(slots)}.")
            texts = issued.forecasts_between(
                db, name, first, last, query.slot, query.days_ahead, MOST_MESSAGES + 1
            )
        if len(texts) > MOST_MESSAGES:
            abort(400, f"That is more than {MOST_MESSAGES} forecasts; narrow `from` and `to`.")
        return listing("forecasts", texts)

    @routes.get(f"{OWNER_PATH}/forecasts/<file_name>.csv")
    def as_csv(section: str, name: str, file_name: str) -> Response:
        parameters(Query)
        owner = backend.owner(section, name)
        with backend.snapshot() as db:
            text = issued.forecast_named(db, owner.id, file_name)
        if text is None:
            abort(404, f"{name} has no forecast {file_name!r}; write DATE-SLOT-dN.csv.")
        saved_as = {"Content-Disposition": f'attachment; filename="{name}-{file_name}.csv"'}
        return Response(files.render(text)[f"{file_name}.csv"], headers=saved_as, mimetype="text/csv")

    return routes
