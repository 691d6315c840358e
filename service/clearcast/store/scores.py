"""The rolling scores of the live forecasts. Each window ends yesterday.

Class scores are counted here, in SQL, from the view `outcomes`. A test holds them to `scoring.classes`.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from typing import Any

from clearcast.store.connection import AMONG, Db
from clearcast.store.forecasts import MODELS

WINDOWS = (30, 90, 365)
WITH_PROBABILITIES = ("published", "hmm", "climatology")
_THRESHOLDS = {2: ("two",), 3: ("three_low", "three_high")}


def _brier_sql(model: str, classes: int) -> str:
    below = ["0", *(f"{model}_below_{name}" for name in _THRESHOLDS[classes]), "1"]
    errors = (f"({below[n]} - {below[n - 1]} - (observed_{classes} = {n}))" for n in range(1, classes + 1))
    return " + ".join(f"{error} * {error}" for error in errors)


def _terms(classes: int) -> dict[str, str]:
    """What each day adds to each column of `scores`; NULL adds nothing."""
    wrong = {model: f"({model}_{classes} != observed_{classes})" for model in MODELS}
    return {
        "days": "1",
        **wrong,
        "only_published": f"{wrong['published']} > {wrong['persistence']}",
        "only_persistence": f"{wrong['published']} < {wrong['persistence']}",
        "guidance_days": "guidance_2 NOT NULL",
        "published_on_guidance_days": f"{wrong['published']} AND guidance_2 NOT NULL",
        "brier_days": "published_below_two NOT NULL",
        **{f"{model}_brier": _brier_sql(model, classes) for model in WITH_PROBABILITIES},
    }


_TERMS = {(classes, name): sql for classes in _THRESHOLDS for name, sql in _terms(classes).items()}
_SHORTEST_WINDOW = " ".join(f"WHEN date >= date(?1, '-{days} days') THEN {days}" for days in WINDOWS)
_SUMS = f"""
SELECT station, slot, days_ahead, CASE {_SHORTEST_WINDOW} END AS shortest_window,
    {", ".join(f"coalesce(sum({sql}), 0)" for sql in _TERMS.values())}
FROM outcomes
WHERE date < ?1 AND date >= date(?1, '-{max(WINDOWS)} days') AND station {AMONG}
    AND "index" NOT NULL AND persistence_2 NOT NULL
GROUP BY station, slot, days_ahead, shortest_window"""
_COLUMNS = ("station", "slot", "days_ahead", "classes", "window_days", *_terms(2))


def rescore_classes(db: Db, stations: Collection[str], today: date) -> None:
    """Over the days that have a class and a forecast from persistence; guidance's on its own days."""
    ids = json.dumps(list(stations))
    sums: dict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
    for station, slot, days_ahead, shortest_window, *values in db.execute(_SUMS, (str(today), ids)):
        for window in (days for days in WINDOWS if days >= shortest_window):
            for (classes, name), value in zip(_TERMS, values, strict=True):
                sums[station, slot, days_ahead, classes, window][name] += value
    db.execute(f"DELETE FROM scores WHERE station {AMONG}", (ids,))
    db.executemany(
        f"INSERT INTO scores ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})",
        [(*key, *_finished(total).values()) for key, total in sums.items()],
    )


def _finished(sums: Mapping[str, float]) -> dict[str, float | None]:
    scores: dict[str, float | None] = dict(sums)
    if not sums["guidance_days"]:
        scores["guidance"] = scores["published_on_guidance_days"] = None
    for name in (f"{model}_brier" for model in WITH_PROBABILITIES):
        scores[name] = sums[name] / sums["brier_days"] if sums["brier_days"] else None
    return scores


def replace_power_scores(db: Db, stations: Collection[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Each row has the columns of `power_scores`."""
    db.execute(f"DELETE FROM power_scores WHERE station {AMONG}", (json.dumps(list(stations)),))
    db.executemany(
        """INSERT INTO power_scores
        VALUES (:station, :slot, :days_ahead, :lead_minutes, :window_days, :compared, :model, :sums)""",
        rows,
    )
