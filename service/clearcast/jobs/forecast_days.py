"""Forecasts of whole days from what is stored, for a slot, a portfolio or the base of an update."""

import logging
from datetime import datetime

import pandas as pd

from clearcast.forecasting.day_ahead import DayForecasts
from clearcast.forecasting.station_model import StationModel
from clearcast.jobs.context import Context
from clearcast.jobs.metering import derive_metered_days
from clearcast.jobs.records import live_records, load_models
from clearcast.jobs.retrain import retrain
from clearcast.series.records import Records
from clearcast.store import limits, models
from clearcast.store.connection import writing
from clearcast.tables import station_codes

log = logging.getLogger(__name__)


def forecast_days(context: Context, requests: pd.DataFrame, now: datetime) -> DayForecasts:
    """A model that cannot be read is fitted again first."""
    stations = {name: context.config.by_id[name] for name in station_codes(requests)[0]}
    loaded, unreadable = load_models(context.db, stations)
    if unreadable:
        log.warning("the stored model cannot be read, and is fitted again: %s", ", ".join(unreadable))
        with writing(context.db):
            models.outdate(context.db, unreadable)
        retrain(context, [stations[name] for name in unreadable], for_slot=True)
        loaded |= load_models(context.db, unreadable)[0]
    derive_metered_days(context, stations)
    return DayForecasts(live_records(context, stations, now), loaded, requests)


def fallback_days(context: Context, requests: pd.DataFrame) -> DayForecasts:
    """From the plants, their limits and the pretrained models alone, for a station whose forecast fails."""
    stations = {name: context.config.by_id[name] for name in station_codes(requests)[0]}
    plants, _ = load_models(context.db, stations, ["plant"])
    records = Records(stations, limits=limits.load(context.db, stations), live=True)
    return DayForecasts(
        records, {name: StationModel(plant=one.plant) for name, one in plants.items()}, requests
    )
