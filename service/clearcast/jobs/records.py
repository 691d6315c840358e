"""Stations' records and models, from the database."""

import logging
from collections.abc import Collection, Mapping
from datetime import date, datetime, timedelta

import pandas as pd

from clearcast.config import Station
from clearcast.config.open_meteo import OpenMeteoGuidance
from clearcast.forecasting import sky as sky_stage
from clearcast.forecasting.day_ahead import history_needed
from clearcast.forecasting.station_model import STAGES, StationModel
from clearcast.forecasting.training import training_span
from clearcast.jobs.context import Context
from clearcast.plant import SCREENING_DAYS
from clearcast.series.records import Records
from clearcast.store import feeds, limits, models, series
from clearcast.store.connection import Db
from clearcast.tables import station_codes
from clearcast.times import ONE_DAY

log = logging.getLogger(__name__)
LONGEST_LEAD = timedelta(days=8)  # Seven days ahead, of a slot in another zone.


def load_guidance(
    db: Db, stations: Mapping[str, Station], first: date, last: date = date.max
) -> pd.DataFrame:
    """Weather models that are no longer configured stay stored, but are not given."""
    guided = [name for name, station in stations.items() if station.guidance]
    guidance = series.load(db, series.GUIDANCE, guided, first, last) if guided else pd.DataFrame()
    if guidance.empty:
        return guidance
    ids, station = station_codes(guidance)
    configured, model = feeds.weather_models(db, guided), guidance["model"].cat
    for name in guided:
        if isinstance(settings := stations[name].guidance, OpenMeteoGuidance):
            configured[name] = list(settings.models)
    stored_models = model.categories.tolist()
    allowed = pd.DataFrame([[one in configured.get(name, [one]) for one in stored_models] for name in ids])
    wanted = allowed.to_numpy()[station, model.codes.to_numpy()]
    guidance["model"] = model.reorder_categories(sorted(stored_models))
    return guidance if wanted.all() else guidance[wanted].reset_index(drop=True)


def live_records(context: Context, stations: Mapping[str, Station], now: datetime) -> Records:
    """What a forecast at `now` reads."""
    db, today = context.db, now.date() - ONE_DAY  # In every zone, it is at least this day.
    neighbours = context.neighbours_of(stations)
    everyone = _with_neighbours(context, stations, neighbours)
    metered = [name for name, station in stations.items() if station.meter]
    first_metered, first_guided = history_needed(stations, now)
    return Records(
        everyone,
        days=series.load(db, series.DAYS, everyone, today - timedelta(days=sky_stage.DAYS_NEEDED)),
        screened=series.load(db, series.SCREENED_METER, metered, first_metered),
        guidance=load_guidance(db, stations, first_guided),
        limits=limits.load(db, stations),
        neighbours=neighbours,
        live=True,
    )


def training_records(context: Context, station: Station, now: datetime) -> Records:
    """What `forecasting.training.train` reads."""
    db, own = context.db, {station.id: station}
    neighbours = context.neighbours_of(own)
    everyone = _with_neighbours(context, own, neighbours)
    sensors = [name for name, one in everyone.items() if one.source]
    delays = [feed.delay_hours for feed in (station.source, station.meter) if feed]
    first = training_span(station, max(delays), now)[0] - LONGEST_LEAD - timedelta(hours=max(delays))
    last = training_span(station, min(delays), now)[1]
    if len(everyone) > 1:
        last += ONE_DAY  # A neighbour may lie in another zone.
    days = series.load(db, series.DAYS, sensors, first - timedelta(days=sky_stage.DAYS_NEEDED), last)
    return Records(
        everyone,
        days=days,
        readings=series.load(db, series.quarter_hours("source"), sensors, first, last),
        meter=series.load_readings(db, "meter", own, first) if station.meter else pd.DataFrame(),
        guidance=load_guidance(db, own, first - timedelta(days=sky_stage.GUIDANCE_DAYS_NEEDED), last),
        limits=limits.load(db, own),
        neighbours=neighbours,
    )


def metering_records(db: Db, stations: Mapping[str, Station], first: date, last: date) -> Records:
    """What it takes to screen those stations' meters, and to judge their days, from `first` to `last`."""
    sensors = [name for name, station in stations.items() if station.source]
    screened_from = first - timedelta(days=SCREENING_DAYS)
    return Records(
        stations,
        days=series.load(db, series.DAYS, sensors, screened_from, last),
        readings=series.load_readings(db, "source", sensors, screened_from, last),
        meter=series.load_readings(db, "meter", stations, screened_from, last),
        guidance=load_guidance(db, stations, screened_from, last),
        limits=limits.load(db, stations),
        live=True,
    )


def update_records(db: Db, stations: Mapping[str, Station], first: date, last: date) -> Records:
    """What updates of those days read."""
    sensed = [name for name, station in stations.items() if not station.meter]
    return Records(
        stations,
        readings=series.load_readings(db, "source", sensed, first, last),
        screened=series.load(db, series.SCREENED_METER, stations.keys() - sensed, first, last),
        guidance=load_guidance(db, stations, first, last),
        limits=limits.load(db, stations),
        live=True,
    )


def _with_neighbours(
    context: Context, stations: Mapping[str, Station], neighbours: Mapping[str, tuple[str, ...]]
) -> dict[str, Station]:
    return dict(stations) | {
        name: context.config.by_id[name] for near in neighbours.values() for name in near
    }


def load_models(
    db: Db, stations: Collection[str], stages: Collection[str] = tuple(STAGES)
) -> tuple[dict[str, StationModel], list[str]]:
    """Each station's model, and the stations whose stored one cannot be read and is left untrained."""
    stored, loaded, unreadable = models.parameters(db, stations, stages), {}, []
    for name in stations:
        try:
            loaded[name] = StationModel.from_json(stored.get(name, {}))
        except ValueError:
            log.debug("%s: why its model cannot be read", name, exc_info=True)
            loaded[name] = StationModel()
            unreadable.append(name)
    return loaded, unreadable
