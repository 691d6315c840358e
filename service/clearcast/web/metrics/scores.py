"""The metrics of the rolling scores, of classes and of power."""

from collections.abc import Iterator
from itertools import product

from clearcast.scoring.power_scores import PUBLISHED
from clearcast.store.connection import Db
from clearcast.store.forecasts import MODELS
from clearcast.store.power_record import ModelPowerScore, power_scores_hash, power_scores_of
from clearcast.store.scores import WINDOWS, WITH_PROBABILITIES
from clearcast.store.states import ClassScore, Overview
from clearcast.web.metrics.families import Column, Family, Labels, families_of, watts


def scores_hash(db: Db, overview: Overview) -> int:
    """It changes with anything that `score_families` depends on."""
    owners = tuple((owner.id, owner.capacity_kw, *owner.leads) for owner in overview.owners)
    return hash(
        (owners, tuple(tuple(station.scores) for station in overview.stations), power_scores_hash(db))
    )


def score_families(db: Db, overview: Overview) -> Iterator[Family]:
    yield from _class_families(overview)
    yield from _power_families(db, overview)


def _class_families(overview: Overview) -> Iterator[Family]:
    every = [
        (_labels(station.id, score) | {"classes": str(classes)}, score)
        for station in overview.stations
        for lead, classes, window_days in product(station.leads, (2, 3), WINDOWS)
        for score in [station.score(classes, window_days, lead)]
    ]
    scored = [(labels, score) for labels, score in every if score.days]
    yield Family(
        "confusion_rate",
        "The share of scored days whose forecast class was wrong.",
        ((labels | {"model": model}, score.rate(model)) for labels, score in scored for model in MODELS),
    )
    yield Family(
        "brier_score",
        "The mean squared error of the class probabilities, summed over the classes.",
        (
            (labels | {"model": model}, score.brier(model))
            for labels, score in scored
            for model in WITH_PROBABILITIES
        ),
    )
    yield Family(
        "scored_days", "The days behind the confusion rates.", ((labels, one.days) for labels, one in every)
    )
    yield from families_of(scored, _OF_CLASS_SCORE)


def _power_families(db: Db, overview: Overview) -> Iterator[Family]:
    by_owner = power_scores_of(db, overview.owners)
    days, updates = [], []
    for owner in overview.owners:
        for score in by_owner[owner.id]:
            labels = _labels(owner.id, score) | {"model": score.model}
            if score.lead_minutes:
                del labels["days_ahead"]
                updates.append((labels | {"lead_minutes": str(score.lead_minutes)}, score))
            elif score.lead in owner.leads:
                days.append((labels, score))
    yield from families_of(days, _OF_POWER_SCORE)
    yield from families_of([(labels, one) for labels, one in days if one.model != PUBLISHED], _OF_REFERENCE)
    yield from families_of(updates, _OF_UPDATE_SCORE)


def _labels(owner: str, score: ClassScore | ModelPowerScore) -> Labels:
    return {
        "station": owner,
        "slot": score.slot,
        "days_ahead": str(score.days_ahead),
        "window": f"{score.window_days}d",
    }


_ONLY_WRONG = "The scored days on which, of published and persistence, only {} was wrong.".format
_OF_CLASS_SCORE: list[Column[ClassScore]] = [
    ("only_published_wrong", _ONLY_WRONG("published"), lambda score: score.only_published),
    ("only_persistence_wrong", _ONLY_WRONG("persistence"), lambda score: score.only_persistence),
    ("guided_scored_days", "The scored days that had guidance.", lambda score: score.guidance_days or None),
    (
        "guided_confusion_rate",
        "The published forecast's confusion rate on those days.",
        lambda score: score.rate("published_on_guidance_days"),
    ),
]
_OF_POWER_SCORE: list[Column[ModelPowerScore]] = [
    ("power_scored_days", "The days with an interval on which the model was scored.", lambda s: s.own.days),
    ("power_mae_watts", "The mean absolute error of P50.", lambda s: watts(s.own.mae_kw)),
    ("power_mae_capacity_ratio", "That error as a share of capacity.", lambda s: s.own.mae_of_capacity),
    ("power_rmse_watts", "The root mean square error of the mean.", lambda s: watts(s.own.rmse_kw)),
    (
        "power_bias_watts",
        "The mean error of the mean; positive when too high.",
        lambda s: watts(s.own.bias_kw),
    ),
    ("power_pinball_watts", "The mean pinball loss of P10, P50 and P90.", lambda s: watts(s.own.pinball_kw)),
    ("power_coverage_ratio", "The share of the time between P10 and P90.", lambda s: s.own.coverage),
    (
        "imbalance_cost",
        "What the model's bids would have cost, in the slot's currency.",
        lambda s: s.own.bid_cost,
    ),
    (
        "p50_imbalance_cost",
        "The same for bidding the published P50.",
        lambda s: s.own.p50_cost if s.model == PUBLISHED else None,
    ),
]
_OF_REFERENCE: list[Column[ModelPowerScore]] = [
    (
        "published_power_mae_watts",
        "The published forecast's error on the intervals on which that model was scored.",
        lambda s: watts(s.published.mae_kw),
    ),
    (
        "published_imbalance_cost",
        "The published bid's cost on those intervals.",
        lambda s: s.published.bid_cost,
    ),
]
_OF_UPDATE_SCORE: list[Column[ModelPowerScore]] = [
    ("update_mae_watts", "The mean absolute error of updates within the day.", lambda s: watts(s.own.mae_kw)),
    ("update_coverage_ratio", "The share of their time between P10 and P90.", lambda s: s.own.coverage),
]
