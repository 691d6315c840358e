"""Guidance from Open-Meteo: live forecasts, and previous runs to train on."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import numpy as np

from clearcast.config import Site
from clearcast.config.open_meteo import OpenMeteoGuidance
from clearcast.sky.calendar import DAY_S, HOUR_S, Mask, day_at, moment_of, to_day
from clearcast.sky.samples import Samples
from clearcast.sources.base import Cursor, Reading, SourceError
from clearcast.sources.calls import HISTORY_S, Refusal
from clearcast.sources.intervals import Meaning, Rows, joined, take, to_samples
from clearcast.sources.open_meteo.client import fetch

_GHI = "shortwave_radiation"
_EVERY_S = 3 * HOUR_S
_DAYS = 8  # As far as any slot may look. Up to 14 days weigh no more than one.
_ARCHIVE_START = to_day(date(2024, 1, 1))
_PIECE_DAYS = 366
# An hour of `previous_dayN` comes from a run begun at least N days before it. A global run is out within
# 8 hours, and an hour between three-hourly steps may draw on a step, and so a run, 3 hours later.
_PUBLISHED_S = (8 + 3) * HOUR_S

Found = list[tuple[str, Rows]]  # Rows of `time`, `ghi` and `available`, with their weather model.


def read(guidance: OpenMeteoGuidance, site: Site, cursor: Cursor, now: float) -> Reading:
    cursor, lacking = dict(cursor), ""
    live: Found = []
    past: Found = []
    if not 0 <= now - cursor.get("asked", -_EVERY_S) < _EVERY_S:
        live, cursor["asked"] = _live(guidance, site, now), now
    oldest = max(_ARCHIVE_START, int(now - HISTORY_S) // DAY_S)
    cursor.setdefault("reached", int(now) // DAY_S + 2)  # Previous runs are read backwards from here.
    while guidance.previous_runs and cursor["reached"] > oldest and now >= cursor.get("resume", 0):
        first = max(oldest, cursor["reached"] - _PIECE_DAYS)
        try:
            piece = _previous(guidance, site, (first, cursor["reached"] - 1), now)
        except SourceError as error:
            # Live guidance goes on. A plan without this service is unlikely to gain it within the day.
            refused = isinstance(error, Refusal) and error.status < 429
            cursor["resume"] = now + (error.retry_after_s or (DAY_S if refused else HOUR_S))
            lacking = f"past guidance is incomplete: {error}"
        else:
            past += piece
            cursor["reached"] = first if piece else oldest
    samples = (*_samples(live, site, archived=False), *_samples(past, site, archived=True))
    return Reading(samples, cursor, lacking=lacking)


def _live(guidance: OpenMeteoGuidance, site: Site, now: float) -> Found:
    today = day_at(site.timezone, now)
    start, stop = (moment_of(site.timezone, day) for day in (today, today + _DAYS))
    days = (start // DAY_S, (stop + HOUR_S - 1) // DAY_S)
    end, columns = fetch(guidance, guidance.url, "api", site, [_GHI], guidance.models, days, now)
    rows = {"time": end, "available": np.full(len(end), int(now))}
    if found := _pick(guidance, _GHI, columns, rows, (end > start) & (end < stop + HOUR_S)):
        return found
    raise SourceError("Open-Meteo gave no radiation for this site and these days; check models")


def _previous(guidance: OpenMeteoGuidance, site: Site, days: tuple[int, int], now: float) -> Found:
    leads = {f"{_GHI}_previous_day{lead}": lead for lead in (1, 2)}
    url = guidance.previous_runs_url or guidance.url
    # Half of the allowance stays free for live guidance.
    end, columns = fetch(guidance, url, "previous-runs-api", site, [*leads], guidance.models, days, now, 0.5)
    found = []
    for variable, lead in leads.items():
        available = end - lead * DAY_S + _PUBLISHED_S
        # What is not yet sure to be published may still be replaced by a later run.
        found += _pick(guidance, variable, columns, {"time": end, "available": available}, available <= now)
    return found


def _pick(guidance: OpenMeteoGuidance, variable: str, columns: Rows, rows: Rows, wanted: Mask) -> Found:
    # A reply with one model does not name it, also when that is because the others do not cover the site.
    keys = {f"{variable}_{model}": model for model in guidance.models}
    keys[variable] = guidance.models[0] if len(guidance.models) == 1 else "open-meteo"
    return [
        (model, take(rows | {"ghi": columns[key]}, usable))
        for key, model in keys.items()
        if key in columns and (usable := wanted & ~np.isnan(columns[key])).any()
    ]


def _samples(found: Found, site: Site, archived: bool) -> Iterator[Samples]:
    for model in dict(found):
        rows = joined([rows for name, rows in found if name == model])
        samples = to_samples(rows, Meaning("W/m2", interval_s=HOUR_S), site.timezone)
        yield replace(samples, model=model, archived=archived)
