"""Each station's fitted models, as JSON by stage."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from clearcast.store.connection import AMONG, Db
from clearcast.times import HOUR_S


def trainings(db: Db, stations: Collection[str]) -> dict[str, sqlite3.Row]:
    """The rows of `models`: when and on what each station was last trained."""
    found = db.execute(f"SELECT * FROM models WHERE station {AMONG}", (json.dumps(list(stations)),))
    return {row["station"]: row for row in found}


def parameters(db: Db, stations: Collection[str], stages: Collection[str]) -> dict[str, dict[str, str]]:
    """By station and stage."""
    query = f"SELECT * FROM model_parameters WHERE station {AMONG} AND stage {AMONG}"
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for station, stage, text in db.execute(query, (json.dumps(list(stations)), json.dumps(list(stages)))):
        found[station][stage] = text
    return dict(found)


def save(db: Db, training: Mapping[str, Any], by_stage: Mapping[str, str]) -> None:
    """`training` is a row of `models`."""
    station = training["station"]
    db.execute("DELETE FROM model_parameters WHERE station = ?", (station,))
    db.execute(
        f"INSERT OR REPLACE INTO models ({', '.join(training)}) VALUES (:{', :'.join(training)})",
        training,
    )
    db.executemany(
        "INSERT INTO model_parameters VALUES (?, ?, ?)", [(station, *one) for one in by_stage.items()]
    )


def outdate(db: Db, stations: Collection[str]) -> None:
    """They are fitted again without waiting for their week, and serve until then."""
    if stations:
        db.execute(f"UPDATE models SET settings = NULL WHERE station {AMONG}", (json.dumps(list(stations)),))


def outdate_soon(db: Db, stations: Collection[str], now: float) -> None:
    """As `outdate`, but one that is less than an hour old serves until the end of its day."""
    if stations:
        db.execute(
            f"""UPDATE models SET retrain_days = 1, settings = CASE WHEN trained_at > ? THEN settings END
            WHERE station {AMONG}""",
            (now - HOUR_S, json.dumps(list(stations))),
        )
