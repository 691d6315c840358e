"""Plants' and portfolios' power: the rolling scores, and the forecast and the meter at this moment."""

import json
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from clearcast.scoring.power_scores import PUBLISHED, PowerScores, power_scores
from clearcast.store.connection import AMONG, Db
from clearcast.store.states import OwnerState, SlotLead
from clearcast.times import DAY_S, MINUTE_S

# An hourly meter's newest value is this old just before the next one has been read.
CURRENT_METER_AGE_S = 75 * MINUTE_S


class ModelPowerScore(NamedTuple):
    """One model's scores over one window, on the intervals for which it made a forecast."""

    slot: str
    days_ahead: int
    lead_minutes: int  # Of updates within the day; 0 for whole days' forecasts.
    window_days: int
    model: str
    own: PowerScores
    published: PowerScores  # On those same intervals.

    @property
    def lead(self) -> SlotLead:
        return SlotLead(self.slot, self.days_ahead)

    @property
    def update_lead(self) -> tuple[str, int]:
        return self.slot, self.lead_minutes


_SCORES = f"""
SELECT own.station, own.slot, own.days_ahead, own.lead_minutes, own.window_days, own.model, own.sums,
    published.sums
FROM power_scores AS own JOIN power_scores AS published
    USING (station, slot, days_ahead, lead_minutes, window_days, compared)
WHERE own.station {AMONG} AND own.window_days = coalesce(?, own.window_days)
    AND own.model = own.compared AND published.model = '{PUBLISHED}'
ORDER BY 1, 2, 3, 4, 5, own.model != '{PUBLISHED}', own.model != 'persistence', own.model != 'guidance', 6"""


def power_scores_of(
    db: Db, owners: Sequence[OwnerState], window_days: int | None = None
) -> dict[str, list[ModelPowerScore]]:
    """By default of every window. The models come as published, persistence, guidance, then benchmarks."""
    capacities = {owner.id: owner.capacity_kw for owner in owners}
    found: dict[str, list[ModelPowerScore]] = {name: [] for name in capacities}
    for owner, *key, own, published in db.execute(_SCORES, (json.dumps(list(found)), window_days)):
        slot, days_ahead, lead_minutes, window, model = key
        scores = (power_scores(json.loads(sums), capacities[owner]) for sums in (own, published))
        found[owner].append(ModelPowerScore(slot, days_ahead, lead_minutes, window, model, *scores))
    return found


def power_scores_hash(db: Db) -> int:
    """It changes with any score, and is quicker than working them all out."""
    query = """SELECT station || group_concat(slot || days_ahead || model || sums)
        FROM power_scores GROUP BY station"""
    return hash(tuple(hash(text) for (text,) in db.execute(query)))


def _first_edge(name: str) -> str:
    return f"strftime('%s', json_extract(data, '$.profile[0].{name}'))"


# A profile's intervals are of one length, so the present one is found by its position.
_CURRENT_FORECAST = f"""
WITH wanted AS (
    SELECT json_extract(value, '$[0]') AS station, json_extract(value, '$[1]') AS date FROM json_each(:days)
), candidates AS (
    SELECT station, issued_at, data FROM (
        SELECT station, id, max(issued_at) AS issued_at FROM wanted CROSS JOIN forecasts USING (station, date)
        WHERE issued_at <= :now + {DAY_S} GROUP BY station, date
    ) JOIN messages USING (id)
    UNION ALL
    SELECT station, issued_at, data FROM wanted CROSS JOIN updates USING (station, date)
    WHERE issued_at <= :now + {MINUTE_S}
)
SELECT station, json_extract(data, '$.profile[' || (
    (:now - {_first_edge("start")}) / ({_first_edge("end")} - {_first_edge("start")})) || '].power_kw')
FROM candidates WHERE :now - {_first_edge("start")} >= 0 ORDER BY issued_at"""


def current_forecast_kw(db: Db, days: Iterable[tuple[str, date]], now: float) -> dict[str, dict[str, float]]:
    """The newest quantiles for the interval under way, from those owners' and days' forecasts and updates."""
    values = {"days": json.dumps([(owner, str(day)) for owner, day in days]), "now": int(now)}
    return {owner: json.loads(text) for owner, text in db.execute(_CURRENT_FORECAST, values) if text}


def current_meter_kw(db: Db, now: float) -> dict[str, float]:
    """Each meter's newest value, unless that is too old to stand for the present."""
    query = """SELECT station, newest_kw FROM feeds
        WHERE kind = 'meter' AND newest_kw NOT NULL AND newest_at BETWEEN ? AND ?"""
    return dict(db.execute(query, (now - CURRENT_METER_AGE_S, now + CURRENT_METER_AGE_S)).fetchall())
