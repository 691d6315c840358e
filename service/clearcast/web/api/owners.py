"""The addresses of the stations' and portfolios' state, history and scores."""

import json
from dataclasses import asdict
from datetime import date
from math import inf

from flask import Blueprint, Response

from clearcast.health.troubles import owner_troubles
from clearcast.health.verdicts import verdict
from clearcast.scoring.power_scores import PUBLISHED
from clearcast.store.forecasts import MODELS
from clearcast.store.overview import take_overview
from clearcast.store.power_record import ModelPowerScore, power_scores_of
from clearcast.store.scores import WITH_PROBABILITIES
from clearcast.store.states import ClassScore, OwnerState, PortfolioState, StationState
from clearcast.store.track_record import measured_days
from clearcast.times import from_unix, iso_utc
from clearcast.web.api.replies import OWNER_PATH, DatesQuery, Json, listing
from clearcast.web.backend import Backend, Query, parameters


def blueprint(backend: Backend) -> Blueprint:
    routes = Blueprint("owners", __name__)

    @routes.get("/<any(stations, portfolios):section>")
    def summaries(section: str) -> Response:
        parameters(Query)
        overview = backend.overview()
        owners = overview.stations if section == "stations" else overview.portfolios
        # In pieces: the objects of 10,000 stations at once would take more memory than their text.
        return listing(section, (json.dumps(_summary(owner)) for owner in owners))

    @routes.get(OWNER_PATH)
    def summary(section: str, name: str) -> Json:
        parameters(Query)
        owner = backend.owner(section, name)
        with backend.snapshot() as db:
            return _summary(take_overview(db, backend.config(), backend.now(), [owner]).owners[0])

    @routes.get(f"{OWNER_PATH}/scores")
    def scores(section: str, name: str) -> Json:
        parameters(Query)
        owner = backend.owner(section, name)
        with backend.snapshot() as db:
            (state,) = take_overview(db, backend.config(), backend.now(), [owner]).owners
            of_power = power_scores_of(db, [state])[name]
        of_classes = (
            {"scores": list(map(_class_score, state.scores))} if isinstance(state, StationState) else {}
        )
        return of_classes | {"power_scores": list(map(_power_score, of_power))}

    @routes.get("/stations/<name>/history")
    def history(name: str) -> Json:
        station, dates = backend.station(name), parameters(DatesQuery).between(date.min)
        with backend.snapshot() as db:
            days = measured_days(db, [name], *dates)[name].values()
        return {"days": [day.as_row(with_energy=bool(station.meter)) for day in days]}

    return routes


def _summary(owner: OwnerState) -> Json:
    summary: Json = {
        "id": owner.id,
        "name": owner.name,
        "forecast": owner.forecast,
        "next_forecast_at": owner.due_at and iso_utc(from_unix(owner.due_at)),
        "troubles": [trouble._asdict() for trouble in owner_troubles(owner)],
        "missed_forecasts": owner.misses,
        "capacity_kw": owner.capacity_kw,
    }
    if isinstance(owner, PortfolioState):
        summary |= {"stations": owner.members, "timezone": owner.timezone}
    if isinstance(owner, StationState):
        summary |= {
            "last_good_date": owner.last_good_date,
            "feeds": {
                feed.kind: {"age_s": None if feed.age_s == inf else round(feed.age_s), "error": feed.error}
                for feed in owner.feeds
            },
            "clock_error_min": owner.clock_error_min,
            "sensor_gain": owner.sensor_gain,
            "yield_ratio": owner.yield_ratio,
        }
    return summary


def _class_score(score: ClassScore) -> Json:
    return {
        **{name: getattr(score, name) for name in ("slot", "days_ahead", "classes", "window_days", "days")},
        "confusion_rate": {model: score.rate(model) for model in MODELS},
        "guidance_days": score.guidance_days,
        "published_on_guidance_days": score.rate("published_on_guidance_days"),
        "brier_days": score.brier_days,
        "brier_score": {model: score.brier(model) for model in WITH_PROBABILITIES},
        "only_published_wrong_days": score.only_published,
        "only_persistence_wrong_days": score.only_persistence,
        "verdict": verdict(score),
    }


def _power_score(score: ModelPowerScore) -> Json:
    return {
        **{name: getattr(score, name) for name in ("slot", "days_ahead", "window_days", "model")},
        "lead_minutes": score.lead_minutes or None,
        **asdict(score.own),
        "published": None if score.model == PUBLISHED else asdict(score.published),
    }
