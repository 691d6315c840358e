"""The backtest: every station's walk forward, and then every portfolio's total."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date

import pandas as pd

from clearcast.config import Config
from clearcast.forecasting.neighbours import neighbours_of
from clearcast.forecasting.schedule import training_leads
from clearcast.forecasting.walk import Plan
from clearcast.jobs.workers import Workers
from clearcast.loading import Loaded, join_records, read_station
from clearcast.series.records import Records
from clearcast.sources import SourceError
from clearcast.study.backtest_plan import (
    Span,
    Start,
    measured_span,
    span_to_score,
    usable_dates,
    wanted_forecasts,
)
from clearcast.study.backtest_portfolio import portfolio_power
from clearcast.study.backtest_power import PowerResult, WalkedPlant
from clearcast.study.backtest_station import StationOutcome, Trained, backtest_station
from clearcast.times import from_unix

log = logging.getLogger(__name__)
# A worker process takes a second or two to start, so a few quick walks stay in this one.
WEEKLY_WALKS_IN_PROCESS, SINGLE_FITS_IN_PROCESS = 3, 100
CLUSTER_PATIENCE_S, CHALLENGERS_PATIENCE_S = 120, 1800


@dataclass(frozen=True)
class Data:
    """What a station's sources held."""

    span: Span | None
    middle: date | None  # Half of its usable days come before this one.
    scored: Span | None  # The part from the backtest's start on.


@dataclass
class Outcome:
    """The lists have a table for each station; see `StationOutcome`."""

    data: dict[str, Data] = field(default_factory=dict)  # Of each station whose sources could be read.
    trained: dict[str, Trained] = field(default_factory=dict)
    requests: list[pd.DataFrame] = field(default_factory=list)
    forecasts: list[pd.DataFrame] = field(default_factory=list)
    profiles: list[pd.DataFrame] = field(default_factory=list)
    power: dict[str, PowerResult] = field(default_factory=dict)  # By station or portfolio.
    failed: set[str] = field(default_factory=set)  # The stations and portfolios that a failure stopped.
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, one: StationOutcome) -> None:
        lists = (self.requests, self.forecasts, self.profiles)
        for tables, table in zip(lists, (one.requests, one.forecasts, one.profile), strict=True):
            if len(table):
                tables.append(table)
        if one.trained:
            self.trained[one.station] = one.trained
        elif one.failures:
            self.failed.add(one.station)
        if one.power:
            self.power[one.station] = one.power
        self.failures += one.failures
        self.notes += one.notes


def backtest(config: Config, start: Start, plan: Plan, now: float, advance: Callable[[], object]) -> Outcome:
    """`advance` is called when a station has been read, and again when it has been walked."""
    outcome = Outcome()
    loaded = _read_all(config, now, outcome, advance)
    outcome.data = {name: _describe(one.records, start) for name, one in loaded.items()}
    wanted = wanted_forecasts(config, {name: one.scored for name, one in outcome.data.items() if one.scored})

    neighbours, tasks = neighbours_of(config), []
    for name, its_wanted in wanted.stations.items():
        station = config.by_id[name]
        own = replace(loaded[name], records=_with_neighbours(loaded, name, neighbours[name]))
        tasks.append((own, station, training_leads(config, station), its_wanted, plan, from_unix(now)))
    plants = {}
    with _workers(config, plan, len(tasks)) as workers:
        for one in workers.map(backtest_station, tasks):
            outcome.add(one)
            if one.plant:
                plants[one.station] = one.plant
            advance()
    for name, periods in wanted.portfolios.items():
        _add_portfolio(outcome, config, name, periods, plants)
    return outcome


def _read_all(
    config: Config, now: float, outcome: Outcome, advance: Callable[[], object]
) -> dict[str, Loaded]:
    loaded = {}
    for station in config.stations:
        slots = [lead.slot for lead in training_leads(config, station)]
        try:
            loaded[station.id] = read_station(station, now, slots)
            outcome.notes += loaded[station.id].notes
        except SourceError as error:
            outcome.add(StationOutcome(station.id, failures=[f"{station.id}: {error}"]))
        advance()
    return loaded


def _describe(records: Records, start: Start) -> Data:
    usable = usable_dates(records)
    middle = usable[len(usable) // 2] if usable else None
    return Data(measured_span(records), middle, span_to_score(records, start))


def _with_neighbours(loaded: Mapping[str, Loaded], station: str, near: tuple[str, ...]) -> Records:
    others = [loaded[name].records for name in near if name in loaded]
    sensed = [Records(other.stations, days=other.days, readings=other.readings) for other in others]
    records = join_records([loaded[station].records, *sensed])
    readings = records.readings
    if len(readings):  # A daily total says nothing before its day is over, and then `days` has it.
        readings = readings[~readings["daily"]].reset_index(drop=True)
    return replace(
        records, readings=readings, neighbours={station: tuple(name for name in near if name in loaded)}
    )


def _workers(config: Config, plan: Plan, walks: int) -> Workers:
    in_process = WEEKLY_WALKS_IN_PROCESS if plan.weekly else SINGLE_FITS_IN_PROCESS
    processes = -1 if plan.challengers or walks > in_process else 1
    patience_s = CHALLENGERS_PATIENCE_S if plan.challengers else CLUSTER_PATIENCE_S
    return Workers(processes, config.service.cluster, patience_s)


def _add_portfolio(
    outcome: Outcome, config: Config, name: str, periods: pd.DataFrame, plants: Mapping[str, WalkedPlant]
) -> None:
    portfolio = config.portfolio_by_id[name]
    if all(member in plants for member in portfolio.stations):
        members = [plants[member] for member in portfolio.stations]
        try:
            outcome.power[name] = portfolio_power(config, portfolio, periods, members)
        except Exception as error:  # The edge of one portfolio's job.
            log.debug("where it failed", exc_info=True)
            outcome.add(StationOutcome(name, failures=[f"{name}: {type(error).__name__}: {error}"]))
