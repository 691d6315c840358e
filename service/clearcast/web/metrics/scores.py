"""The metrics of the rolling scores."""

from collections.abc import Iterator
from itertools import product

from clearcast.store.forecasts import MODELS, WINDOWS
from clearcast.store.states import ClassScore, Overview
from clearcast.web.metrics.families import Family, Labels, families_of


def scores_of(overview: Overview) -> object:
    """All that `score_families` depends on, for comparing with the last time."""
    return [(station.id, station.leads, station.scores) for station in overview.stations]


def score_families(overview: Overview) -> Iterator[Family]:
    every = [
        (_labels(station.id, score), score)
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
    yield from families_of(
        every, [("scored_days", "The days on which every model was scored.", lambda s: s.days)]
    )
    only_wrong = "The scored days on which, of published and persistence, only {} was wrong.".format
    yield from families_of(
        scored,
        [
            ("only_published_wrong", only_wrong("published"), lambda score: score.only_published),
            ("only_persistence_wrong", only_wrong("persistence"), lambda score: score.only_persistence),
        ],
    )


def _labels(station: str, score: ClassScore) -> Labels:
    return {
        "station": station,
        "slot": score.slot,
        "days_ahead": str(score.days_ahead),
        "classes": str(score.classes),
        "window": f"{score.window_days}d",
    }
