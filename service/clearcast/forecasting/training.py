"""Fitting all of a station's models on the days that are over."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.forecasting import sky as sky_stage
from clearcast.forecasting.schedule import Lead, lead_requests
from clearcast.forecasting.station_model import StationModel, plants_of
from clearcast.plant import PlantModel, equivalent_readings, learn_plant, screen
from clearcast.power import stage as power_stage
from clearcast.scenarios import fit_dependence
from clearcast.series.days import GOOD, assess_days
from clearcast.series.lookup import between_dates, find_rows
from clearcast.series.records import Records
from clearcast.tables import concat_stations
from clearcast.times import ONE_DAY, local_date


@dataclass(frozen=True)
class Training:
    model: StationModel
    days: pd.DataFrame  # The station's own that it was fitted on, flagged ones too.

    @cached_property
    def good_days(self) -> pd.DataFrame:
        return self.days[self.days["flag"] == GOOD] if len(self.days) else self.days


def last_arrived_date(station: Station, delay_hours: float, now: datetime) -> date:
    """The last day whose measurements have nominally all arrived."""
    return local_date(station.timezone, now - timedelta(hours=delay_hours)) - ONE_DAY


def training_span(station: Station, delay_hours: float, now: datetime) -> tuple[date, date]:
    last = last_arrived_date(station, delay_hours, now)
    return last - timedelta(days=sky_stage.TRAINING_DAYS - 1), last


def train(
    records: Records,
    station: Station,
    leads: Sequence[Lead],
    now: datetime,
    previous: StationModel | None = None,
    sky_inputs: sky_stage.Inputs | None = None,
) -> Training:
    """Fit the plant, then the sky, then the power and how its errors move together.

    Parameters
    ----------
    records : of this station, with its neighbours' `days` and `readings`. They may reach past `now`.
    previous : what a stage keeps if its fit fails.
    sky_inputs : what `sky.prepare` gives for these leads on all days. A sensor's do not change from one
        training to the next, so a backtest works them out once.
    """
    records = _until(records, station, now)
    plant = learn_plant(records, station.id) if station.meter else None
    model = StationModel(plant=plant)
    plants = plants_of(records.stations, {station.id: model})
    records = with_metered_days(records, station, plants.get(station.id), now)

    days = between_dates(records.days, *training_span(station, station.delay_hours, now), station.id)
    training = Training(model, days)
    if len(training.good_days) and leads:
        requests = lead_requests(station.id, leads, training.good_days["date"])
        if sky_inputs is None:
            inputs = sky_stage.prepare(records, requests)
        else:
            inputs = sky_inputs.take(
                np.flatnonzero(find_rows(training.good_days, sky_inputs.requests, "date") >= 0)
            )
        model = replace(model, sky=sky_stage.fit(inputs, records, previous.sky if previous else None))
    if plant and leads:
        model = _with_power(model, replace(records, meter=records.screened), station, leads)
    return Training(model, days)


def with_metered_days(records: Records, station: Station, plant: PlantModel | None, now: datetime) -> Records:
    """With the meter screened. A station without a sensor gets its readings and days from it."""
    plants = {station.id: plant} if plant else {}
    if not (screening := screen(plants, records)):
        return records
    records = replace(records, screened=screening.meter)
    if station.source:
        return records
    readings = equivalent_readings(plants, records, screening)
    days = assess_days(records.stations, readings, now)
    return replace(
        records,
        readings=concat_stations([readings, records.readings]),
        days=concat_stations([days, records.days]),
    )


def _until(records: Records, station: Station, now: datetime) -> Records:
    """The station's own measurements, up to the last whole day that had arrived."""

    def own_until(table: pd.DataFrame, last: date) -> pd.DataFrame:
        if table.empty:
            return table
        unknown = (table["date"].to_numpy() > np.datetime64(last)) & (
            table["station"] == station.id
        ).to_numpy()
        return table[~unknown].reset_index(drop=True) if unknown.any() else table

    if station.source:
        last = last_arrived_date(station, station.source.delay_hours, now)
        records = replace(
            records, days=own_until(records.days, last), readings=own_until(records.readings, last)
        )
    if station.meter:
        span = training_span(station, station.meter.delay_hours, now)
        records = replace(records, meter=between_dates(records.meter, *span))
    return replace(records, live=False)


def _with_power(
    model: StationModel, records: Records, station: Station, leads: Sequence[Lead]
) -> StationModel:
    """`records.meter` has been screened."""
    dates = records.meter["date"].unique()
    dates = dates[dates > dates.max() - timedelta(days=power_stage.TRAINING_DAYS)]
    plants = plants_of(records.stations, {station.id: model})
    inputs = power_stage.prepare(records, lead_requests(station.id, leads, dates), plants)
    power, hindcast = power_stage.fit_with_hindcast(inputs, records)
    return replace(model, power=power, dependence=fit_dependence(hindcast.forecast, hindcast.measured_kw))
