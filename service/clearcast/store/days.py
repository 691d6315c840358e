"""Station days, kept twice: packed for the models, and as the plain table that people read."""

import json
from collections.abc import Collection
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from clearcast.config import Classes
from clearcast.store import series, stations
from clearcast.store.connection import AMONG, Db
from clearcast.tables import station_codes, station_column

_SAVE = """
INSERT INTO station_days (station, date, ghi_wh_m2, clear_sky_wh_m2, flag, "index", class_2, class_3)
VALUES (?1, ?2, ?3, ?4, ?5, ?6, 1 + (?6 >= ?7), 1 + (?6 >= ?8) + (?6 >= ?9))
ON CONFLICT (station, date) DO UPDATE SET ghi_wh_m2 = ?3, clear_sky_wh_m2 = ?4, flag = ?5, "index" = ?6,
    class_2 = excluded.class_2, class_3 = excluded.class_3"""
_SAVE_METERED = """
INSERT INTO station_days (station, date, energy_kwh, meter_flag, expected_kwh) VALUES (?1, ?2, ?3, ?4, ?5)
ON CONFLICT (station, date) DO UPDATE SET energy_kwh = ?3, meter_flag = ?4, expected_kwh = ?5"""
_BLANK = """UPDATE station_days SET (ghi_wh_m2, clear_sky_wh_m2, "index", class_2, class_3, flag)
    = (NULL, NULL, NULL, NULL, NULL, 'missing') WHERE (station, date) = (?, ?)"""
KWH_DECIMALS = 3
UNJUDGED = "unjudged"  # The flag of a meter's day while nothing is known of its plant.


def save(db: Db, days: pd.DataFrame) -> None:
    """A table of `series.days`, classified by each station's thresholds."""
    if days.empty:
        return
    ids, _ = station_codes(days)
    thresholds = {name: (*one.two, *one.three) for name, one in stations.classes(db, ids).items()}
    energies = (_rounded(days[name], 1) for name in ("ghi_wh_m2", "ghi_clear_wh_m2"))
    rows = zip(*_keys(days), *energies, days["flag"].tolist(), days["clearsky_index"].tolist(), strict=True)
    db.executemany(_SAVE, (row + thresholds[row[0]] for row in rows))
    series.save(db, series.DAYS, days)
    stations.note_changed(db, set(days.loc[days["flag"] != "unfinished", "station"].unique()))


def save_metered(db: Db, days: pd.DataFrame) -> None:
    """A table of `plant.meter_days`."""
    if len(days):
        energy, expected = (_rounded(days[name], KWH_DECIMALS) for name in ("energy_kwh", "expected_kwh"))
        flags = days["meter_flag"].cat.add_categories(UNJUDGED).fillna(UNJUDGED).tolist()
        db.executemany(_SAVE_METERED, zip(*_keys(days), energy, flags, expected, strict=True))


def drop(db: Db, days: pd.DataFrame) -> None:
    """Forget the irradiation and index of those `station` and `date`."""
    if len(days):
        db.executemany(_BLANK, zip(*_keys(days), strict=True))
        _delete_blank(db, days, "meter_flag IS NULL")
        series.drop(db, series.DAYS, days)
        stations.note_changed(db, station_codes(days)[0])


def drop_metered(db: Db, days: pd.DataFrame) -> None:
    if len(days):
        blank = (
            "SET (energy_kwh, meter_flag, expected_kwh) = (NULL, NULL, NULL) WHERE (station, date) = (?, ?)"
        )
        db.executemany(f"UPDATE station_days {blank}", zip(*_keys(days), strict=True))
        _delete_blank(db, days, "clear_sky_wh_m2 IS NULL")


def _delete_blank(db: Db, days: pd.DataFrame, blank: str) -> None:
    db.executemany(
        f"DELETE FROM station_days WHERE (station, date) = (?, ?) AND {blank}", zip(*_keys(days), strict=True)
    )


def reclassify(db: Db, station: str, classes: Classes, balanced: bool) -> None:
    thresholds = dict(zip(("two", "three_low", "three_high"), (*classes.two, *classes.three), strict=True))
    db.execute(
        """UPDATE station_days SET class_2 = 1 + ("index" >= :two),
        class_3 = 1 + ("index" >= :three_low) + ("index" >= :three_high) WHERE station = :station""",
        thresholds | {"station": station},
    )
    stations.update(db, {station: thresholds | {"balanced": balanced}})


def listed(db: Db, station: str) -> pd.DataFrame:
    """The `station` and `date` of all its days."""
    dates = [row[0] for row in db.execute("SELECT date FROM station_days WHERE station = ?", (station,))]
    return pd.DataFrame(
        {"station": station_column([station], len(dates)), "date": np.array(dates, "datetime64[s]")}
    )


def first_metered_date(db: Db, station: str) -> date | None:
    query = "SELECT date FROM station_days WHERE station = ? AND meter_flag NOT NULL ORDER BY date LIMIT 1"
    row = db.execute(query, (station,)).fetchone()
    return date.fromisoformat(row[0]) if row else None


def last_good_date(db: Db, station: str, until: date) -> str | None:
    query = (
        "SELECT date FROM station_days WHERE station = ? AND flag = 'good' AND date <= ? ORDER BY date DESC"
    )
    row = db.execute(f"{query} LIMIT 1", (station, str(until))).fetchone()
    return row[0] if row else None


def load_metered(db: Db, ids: Collection[str], first: date, last: date) -> pd.DataFrame:
    """What `save_metered` was given."""
    columns = ["station", "date", "energy_kwh", "meter_flag", "expected_kwh"]
    query = f"""SELECT {", ".join(columns)} FROM station_days
        WHERE station {AMONG} AND date BETWEEN ? AND ? AND meter_flag NOT NULL ORDER BY station, date"""
    rows = db.execute(query, (json.dumps(list(ids)), str(first), str(last)))
    types: dict[str, Any] = {
        "station": "category",
        "date": "datetime64[s]",
        "energy_kwh": float,
        "expected_kwh": float,
    }
    return pd.DataFrame(map(tuple, rows), columns=columns).astype(types)


def _keys(days: pd.DataFrame) -> tuple[list[str], list[str]]:
    return days["station"].tolist(), np.datetime_as_string(days["date"].to_numpy(), "D").tolist()


def _rounded(column: pd.Series, decimals: int) -> list[float]:
    return list(column.to_numpy(float).round(decimals).tolist())
