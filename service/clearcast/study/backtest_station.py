"""One station's part of a backtest. It may run in another process, or on another machine."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

import pandas as pd

from clearcast.config import Classes, Station
from clearcast.forecasting.schedule import Lead
from clearcast.forecasting.station_model import capacity_kw, plants_of
from clearcast.forecasting.training import with_metered_days
from clearcast.forecasting.verification import NO_MEASUREMENT
from clearcast.forecasting.walk import Fold, Plan, walk
from clearcast.loading import Loaded
from clearcast.models.hmm import FEWEST_DAYS
from clearcast.plant import meter_days
from clearcast.quality.findings import sensor_findings
from clearcast.series.lookup import on_days
from clearcast.study.backtest_plan import Wanted
from clearcast.study.backtest_power import Evidence, PowerResult, WalkedPlant, batches_of, station_power
from clearcast.study.backtest_tables import class_rows, profile_rows, request_rows
from clearcast.times import ONE_DAY

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    """What a station's forecasts rested on."""

    fits: int
    first_days: int  # How many days with a class the first fit had.
    classes: tuple[Classes, ...]  # In the order of their use. Balanced ones replace the default, once.


@dataclass
class StationOutcome:
    station: str
    trained: Trained | None = None
    requests: pd.DataFrame = field(default_factory=pd.DataFrame)  # Its own `request_rows`.
    forecasts: pd.DataFrame = field(default_factory=pd.DataFrame)  # As from `class_rows`.
    profile: pd.DataFrame = field(default_factory=pd.DataFrame)  # As from `profile_rows`.
    power: PowerResult | None = None
    plant: WalkedPlant | None = None  # Only if a portfolio needs it.
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def backtest_station(
    loaded: Loaded, station: Station, leads: list[Lead], wanted: Wanted, plan: Plan, now: datetime
) -> StationOutcome:
    try:
        folds = list(walk(loaded.records, station, leads, wanted.requests, wanted.updates, plan))
        return _outcome(loaded, station, folds, wanted, plan, now) if folds else StationOutcome(station.id)
    except Exception as error:  # The edge of one station's job.
        log.debug("where it failed", exc_info=True)
        return StationOutcome(station.id, failures=[f"{station.id}: {type(error).__name__}: {error}"])


def _outcome(
    loaded: Loaded, station: Station, folds: Sequence[Fold], wanted: Wanted, plan: Plan, now: datetime
) -> StationOutcome:
    # As in the daemon, a meter's days are judged by the plant as it was learnt last.
    records, model = loaded.records, folds[-1].model
    plants = plants_of(records.stations, {station.id: model})
    days = with_metered_days(records, station, plants.get(station.id), now).days
    requests = request_rows(folds, station, days, records.guidance)
    failed = {name: error for fold in folds for name, error in fold.failures.items()}
    outcome = StationOutcome(
        station.id,
        Trained(len(folds), folds[0].model.sky.days, tuple(dict.fromkeys(fold.classes for fold in folds))),
        requests[requests["own"]] if len(requests) else requests,
        class_rows(folds, requests),
        profile_rows(folds, station) if plan.profile else pd.DataFrame(),
        failures=[f"{station.id}: {name} failed: {error}" for name, error in failed.items()],
        notes=_contradictions(station, days),
    )
    if waited := [name for name in plan.challengers if name not in failed and _began_late(name, folds)]:
        outcome.notes.append(
            f"{station.id}: no forecast of {', '.join(waited)} until a fit has {FEWEST_DAYS} good days"
        )
    if station.has_power:
        meter = records.meter
        if len(meter):
            flags = meter_days(plants, records)
            meter = meter.assign(scored=~on_days(meter, flags[flags["meter_flag"].isin(NO_MEASUREMENT)]))
        evidence = Evidence(meter, loaded.benchmarks, capacity_kw(station, model))
        plant = WalkedPlant(station, list(batches_of(folds)), evidence)
        outcome.power = station_power(plant, wanted.slots)
        outcome.plant = plant if wanted.in_portfolio else None
    return outcome


def _began_late(model: str, folds: Sequence[Fold]) -> bool:
    return any(len(fold.by_model) and not (fold.by_model["model"] == model).any() for fold in folds)


def _contradictions(station: Station, days: pd.DataFrame) -> list[str]:
    """Settings that the sensor's data contradicts. They make every score doubtful."""
    if not station.source or days.empty:
        return []
    own = days[days["station"] == station.id]
    if own.empty:
        return []
    today = own["date"].max().date() + ONE_DAY
    report = sensor_findings({station.id: station}, own, {station.id: today})[station.id]
    return [f"{station.id}: {finding.text}" for finding in report.findings if finding.degrades]
