"""The plants' planned outages and limits, as their availability tables last stood."""

import json
from collections.abc import Collection

import numpy as np
import pandas as pd

from clearcast.store.connection import AMONG, Db
from clearcast.times.columns import as_moments, unix_seconds


def clear(db: Db, station: str) -> None:
    db.execute("DELETE FROM limits WHERE station = ?", (station,))


def replace(db: Db, station: str, limits: pd.DataFrame) -> None:
    clear(db, station)
    if len(limits):
        start, end = (unix_seconds(limits[name]).tolist() for name in ("start", "end"))
        rows = zip(start, end, limits["limit_kw"].tolist(), strict=True)
        db.executemany("INSERT INTO limits VALUES (?, ?, ?, ?)", [(station, *row) for row in rows])


def load(db: Db, stations: Collection[str]) -> pd.DataFrame:
    query = f"SELECT station, start_at, end_at, limit_kw FROM limits WHERE station {AMONG} ORDER BY 1, 2"
    if not (rows := db.execute(query, (json.dumps(list(stations)),)).fetchall()):
        return pd.DataFrame()
    station, start_at, end_at, limit_kw = zip(*rows, strict=True)
    columns = {
        "station": pd.Categorical(station),
        "start": as_moments(np.array(start_at)),
        "end": as_moments(np.array(end_at)),
        "limit_kw": np.array(limit_kw, float),
    }
    return pd.DataFrame(columns)
