"""Walking forward through a station's records, with the daemon's retraining, forecasts and updates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd

from clearcast.config import Classes, Station
from clearcast.features.patterns import patterns
from clearcast.forecasting import sky as sky_stage
from clearcast.forecasting.challengers import Challenger
from clearcast.forecasting.day_ahead import DayForecasts, history_needed
from clearcast.forecasting.schedule import Lead, lead_requests
from clearcast.forecasting.sky_classes import class_forecasts
from clearcast.forecasting.station_model import StationModel, plants_of
from clearcast.forecasting.training import Training, train, with_metered_days
from clearcast.forecasting.within_day import bases_of, newest_guidance_s, update_days, without_limits
from clearcast.models.hmm import FEWEST_DAYS
from clearcast.models.intervals import IntervalForecast
from clearcast.plant import SCREENING_DAYS
from clearcast.series.classes import balanced_classes
from clearcast.series.lookup import between_dates, on_days
from clearcast.series.quantities import POWER
from clearcast.series.records import Records
from clearcast.tables import concat_stations
from clearcast.times import ONE_DAY, local_date, local_moment
from clearcast.updates import Update

UPDATE_HORIZON = timedelta(hours=4)  # Of each update; the daemon's go on to the end of the day.


@dataclass(frozen=True)
class Plan:
    weekly: bool = True
    challengers: tuple[str, ...] = ()
    profile: bool = False


@dataclass(frozen=True)
class Fold:
    """The forecasts between two retrainings. In its tables, `request` is a row of `requests`."""

    model: StationModel
    classes: Classes
    requests: pd.DataFrame  # With the columns of the sky's `days`.
    by_model: pd.DataFrame = field(default_factory=pd.DataFrame)  # As from `class_forecasts`.
    ghi: IntervalForecast | None = None
    power: IntervalForecast | None = None
    references: pd.DataFrame | None = None  # For the rows of `power`.
    update: Update | None = None  # Of power.
    failures: dict[str, str] = field(default_factory=dict)  # By model.


def walk(
    records: Records,
    station: Station,
    leads: Sequence[Lead],
    requests: pd.DataFrame,
    updates: pd.DataFrame,
    plan: Plan,
) -> Iterator[Fold]:
    """Make those forecasts and updates, each from what was known at its `issue_time`.

    Parameters
    ----------
    records : of the station and its neighbours.
    leads : those that the station is trained for.
    requests, updates : `station`, `date`, `issue_time` and `lead`; further columns are handed on.
    """
    for_training = for_requests = None  # A sensor's features do not depend on the training, so once will do.
    if station.source and len(records.days) and plan.weekly:
        good_days = records.days[
            (records.days["station"] == station.id) & records.days["clearsky_index"].notna()
        ]
        for_training = sky_stage.prepare(records, lead_requests(station.id, leads, good_days["date"]))
        requests = requests.reset_index(drop=True)
        for_requests = sky_stage.prepare(records, requests) if len(requests) else None
    model, classes = None, station.classes if station.thresholds == "fixed" else None
    while len(requests) or len(updates):
        now = min(table["issue_time"].min() for table in (requests, updates) if len(table)).to_pydatetime()
        training = train(records, station, leads, now, model, for_training)
        model = training.model
        if len(training.days):
            classes = classes or balanced_classes(training.days["clearsky_index"].to_numpy())
        until = _next_training(station, model, now) if plan.weekly else None
        (due, requests), (due_updates, updates) = _split(requests, until), _split(updates, until)
        sky_inputs = for_requests.take(due.index.to_numpy()) if for_requests else None
        due = due.reset_index(drop=True)
        last_date = max(table["date"].max() for table in (due, due_updates) if len(table)).date()
        known = _records_of_fold(records, station, training, now, last_date)
        fold = Fold(model, classes or station.classes, due)
        if len(due):
            fold = _with_forecasts(fold, known, station, plan, sky_inputs)
            fold = _with_challengers(fold, records if station.source else known, training, leads, plan)
        yield replace(fold, update=_updated(known, station, model, due_updates) if len(due_updates) else None)


def _next_training(station: Station, model: StationModel, now: datetime) -> datetime:
    """As in the daemon, a station that had nothing to learn from is looked at again the next day."""
    days = model.retrain_days(station) if model.to_json() else 1
    return local_moment(station.timezone, local_date(station.timezone, now) + timedelta(days=days))


def _split(table: pd.DataFrame, until: datetime | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    due = (table["issue_time"] < until).to_numpy() if until and len(table) else np.ones(len(table), bool)
    return table[due], table[~due]


def _records_of_fold(
    records: Records, station: Station, training: Training, now: datetime, last: date
) -> Records:
    """Just what these forecasts read, with a meter's days as the fold's plant gives them."""
    first_metered, first_guided = history_needed({station.id: station}, now)
    first_screened = first_metered - timedelta(days=SCREENING_DAYS)
    known = replace(
        records,
        meter=between_dates(records.meter, first_screened, last),
        guidance=between_dates(records.guidance, min(first_guided, first_screened), last + ONE_DAY),
        readings=between_dates(records.readings, first_screened - timedelta(hours=station.delay_hours), last),
    )
    plant = plants_of(records.stations, {station.id: training.model}).get(station.id)
    derived = with_metered_days(known, station, plant, local_moment(station.timezone, last + 2 * ONE_DAY))
    if station.source or derived is known:
        return derived
    return replace(
        derived, days=concat_stations([training.days, derived.days[~on_days(derived.days, training.days)]])
    )


def _with_forecasts(
    fold: Fold, records: Records, station: Station, plan: Plan, sky_inputs: sky_stage.Inputs | None
) -> Fold:
    forecasts = DayForecasts(records, {station.id: fold.model}, fold.requests, sky_inputs)
    power, described = forecasts.power, forecasts.sky.days
    return replace(
        fold,
        requests=pd.concat(
            [fold.requests, described.drop(columns=fold.requests.columns, errors="ignore")], axis=1
        ),
        by_model=class_forecasts(forecasts.sky, {station.id: fold.classes}),
        ghi=forecasts.ghi if plan.profile else None,
        power=power.published if power else None,
        references=power.references if power else None,
        failures={"hmm": "its fit was not finite; the last one was kept"} if fold.model.sky.hmm_kept else {},
    )


def _with_challengers(
    fold: Fold, records: Records, training: Training, leads: Sequence[Lead], plan: Plan
) -> Fold:
    """Each lead has its own fit of each. One model's failure is reported, and the others go on."""
    good = training.good_days
    if not plan.challengers or len(good) < FEWEST_DAYS:
        return fold
    tables, failures = [fold.by_model], dict(fold.failures)
    for lead in leads:
        requests = fold.requests[(fold.requests["lead"] == lead.name) & ~fold.requests["no_sun"]]
        if requests.empty:
            continue
        seen = patterns(records, lead_requests(requests["station"].iloc[0], [lead], good["date"]))
        asked = patterns(records, requests.reset_index(drop=True))
        for name in plan.challengers:
            try:
                table = Challenger(name, fold.classes, seen, good["clearsky_index"].to_numpy()).forecast(
                    asked
                )
                tables.append(table.assign(request=requests.index[table["request"]]))
            except Exception as error:
                failures[name] = f"{type(error).__name__}: {error}"
    return replace(fold, by_model=concat_stations(tables), failures=failures)


def _updated(records: Records, station: Station, model: StationModel, updates: pd.DataFrame) -> Update | None:
    updates = updates.sort_values(["date", "issue_time"], ignore_index=True)
    runs = updates.assign(run=newest_guidance_s(records.guidance, updates))
    renewed = ~runs.duplicated(["date", "run"])
    requests = updates.loc[renewed, ["station", "date", "issue_time", "lead"]].reset_index(drop=True)
    forecasts = without_limits(DayForecasts(records, {station.id: model}, requests))
    if not forecasts.power:
        return None
    bases = {POWER: bases_of(forecasts)[POWER]}
    updates["request"] = renewed.cumsum() - 1
    return update_days(records, forecasts.plants, bases, updates, UPDATE_HORIZON)[POWER]
