"""The addresses of the stations' state, history and scores."""

import json
from datetime import date
from math import inf

from flask import Blueprint, Response

from clearcast.health.troubles import station_troubles
from clearcast.health.verdicts import verdict
from clearcast.store.forecasts import MODELS
from clearcast.store.overview import take_overview
from clearcast.store.states import ClassScore, StationState
from clearcast.store.track_record import measured_days
from clearcast.web.api.replies import DatesQuery, Json, listing
from clearcast.web.backend import Backend, Query, parameters


def blueprint(backend: Backend) -> Blueprint:
    routes = Blueprint("stations", __name__)

    def state_of(name: str) -> StationState:
        parameters(Query)
        station = backend.station(name)
        with backend.snapshot() as db:
            return take_overview(db, backend.config(), backend.now(), [station]).stations[0]

    @routes.get("/stations")
    def stations() -> Response:
        parameters(Query)
        # In pieces: the objects of 10,000 stations at once would take more memory than their text.
        return listing("stations", (json.dumps(_summary(station)) for station in backend.overview().stations))

    @routes.get("/stations/<name>")
    def summary(name: str) -> Json:
        return _summary(state_of(name))

    @routes.get("/stations/<name>/scores")
    def scores(name: str) -> Json:
        return {"scores": [_class_score(score) for score in state_of(name).scores]}

    @routes.get("/stations/<name>/history")
    def history(name: str) -> Json:
        station, dates = backend.station(name), parameters(DatesQuery).between(date.min)
        with backend.snapshot() as db:
            days = measured_days(db, [name], *dates)[name].values()
        return {"days": [day.as_row(with_energy=bool(station.meter)) for day in days]}

    return routes


def _summary(station: StationState) -> Json:
    return {
        "id": station.id,
        "name": station.name,
        "forecast": station.forecast,
        "troubles": [trouble._asdict() for trouble in station_troubles(station)],
        "last_good_date": station.last_good_date,
        "feeds": {
            feed.kind: {"age_s": None if feed.age_s == inf else round(feed.age_s), "error": feed.error}
            for feed in station.feeds
        },
        "clock_error_min": station.clock_error_min,
        "sensor_gain": station.sensor_gain,
        "missed_forecasts": station.misses,
    }


def _class_score(score: ClassScore) -> Json:
    return {
        **{name: getattr(score, name) for name in ("slot", "days_ahead", "classes", "window_days", "days")},
        "confusion_rate": {model: score.rate(model) for model in MODELS},
        "only_published_wrong_days": score.only_published,
        "only_persistence_wrong_days": score.only_persistence,
        "verdict": verdict(score),
    }
