"""The addresses of issued forecasts, which are the same for stations and portfolios."""

from datetime import timedelta
from typing import Literal

from flask import Blueprint, Response, abort, jsonify
from pydantic import Field

from clearcast.config import Portfolio
from clearcast.outputs import files
from clearcast.outputs.current_power import current_power
from clearcast.outputs.power_series import DEFAULT_HOURS, FORMATS, LONGEST_HOURS
from clearcast.store import forecasts, issued
from clearcast.times import from_unix, local_date
from clearcast.web.api.replies import MOST_MESSAGES, OWNER_PATH, DatesQuery, listing
from clearcast.web.backend import Backend, Query, parameters

USUAL_SPAN = timedelta(days=7)


class _ForecastsQuery(DatesQuery):
    slot: str | None = None
    days_ahead: int | None = Field(None, ge=0, le=7)


class _PowerQuery(Query):
    hours: float = Field(DEFAULT_HOURS, gt=0, le=LONGEST_HOURS)
    format: Literal["json", "evcc", "emhass"] = "json"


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

    @routes.get(f"{OWNER_PATH}/power")
    def power(section: str, name: str) -> Response:
        query, config = parameters(_PowerQuery), backend.config()
        owner = config.portfolio_by_id.get(name) or backend.owner(section, name)
        if not (isinstance(owner, Portfolio) or owner.has_power):
            abort(404, f"{name} has no power; give it a `meter` or `plant`.")
        with backend.snapshot() as db:
            series = current_power(db, config, [owner], from_unix(int(backend.now())), query.hours)[name]
        if query.format != "json":
            return jsonify(FORMATS[query.format](series))
        return jsonify({"portfolio" if isinstance(owner, Portfolio) else "station": name} | series.as_json())

    return routes
