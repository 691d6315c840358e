"""The backtest: every station's walk forward, and then every portfolio's total."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

import pandas as pd

from clearcast.config import Config, Station
from clearcast.forecasting.neighbours import neighbours_of
from clearcast.forecasting.schedule import Lead, training_leads
from clearcast.forecasting.station_model import capacity_kw, plants_of
from clearcast.forecasting.training import with_metered_days
from clearcast.forecasting.verification import NO_MEASUREMENT
from clearcast.forecasting.walk import Fold, Plan, walk
from clearcast.jobs.workers import Workers
from clearcast.loading import Loaded, join_records, read_station
from clearcast.models.hmm import FEWEST_DAYS
from clearcast.plant import meter_days
from clearcast.series.lookup import on_days
from clearcast.series.records import Records
from clearcast.sources import SourceError
from clearcast.study.backtest_plan import Start, Wanted, first_scored_date, measured_span, wanted_forecasts
from clearcast.study.backtest_power import Member, PowerResult, portfolio_power, station_power
from clearcast.study.backtest_tables import class_rows, profile_rows
from clearcast.times import from_unix

log = logging.getLogger(__name__)
# A worker process takes a second or two to start, so a few quick walks stay in this one.
WEEKLY_WALKS_IN_PROCESS, SINGLE_FITS_IN_PROCESS = 3, 100
CLUSTER_PATIENCE_S, CHALLENGERS_PATIENCE_S = 120, 1800


@dataclass
class Outcome:
    forecasts: list[pd.DataFrame] = field(default_factory=list)  # As from `backtest_tables.class_rows`.
    profiles: list[pd.DataFrame] = field(default_factory=list)
    power: dict[str, PowerResult] = field(default_factory=dict)  # By station or portfolio.
    members: dict[str, Member] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, other: "Outcome") -> None:
        self.forecasts += other.forecasts
        self.profiles += other.profiles
        self.power |= other.power
        self.members |= other.members
        self.failures += other.failures
        self.notes += other.notes


def backtest(config: Config, start: Start, plan: Plan, now: float, advance: Callable[[], object]) -> Outcome:
    """`advance` is called twice for each station."""
    outcome, loaded = Outcome(), dict[str, Loaded]()
    for station in config.stations:
        try:
            loaded[station.id] = read_station(
                station, now, [lead.slot for lead in training_leads(config, station)]
            )
            outcome.notes += loaded[station.id].notes
        except SourceError as error:
            outcome.failures.append(f"{station.id}: {error}")
        advance()
    if any(one.records.guidance["archived"].any() for one in loaded.values()):
        outcome.notes.append("Pessimistic: past guidance has a longer lead than live fetches will have.")

    spans = {}
    for name, one in loaded.items():
        if span := measured_span(one.records):
            spans[name] = (max(first_scored_date(one.records, start), span[0]), span[1])
        if not span or spans[name][0] > span[1]:
            spans.pop(name, None)
            held = f"its data runs from {span[0]} to {span[1]}" if span else "it has no measurement"
            outcome.notes.append(f"{name}: no day to score; {held}")
    wanted, neighbours = wanted_forecasts(config, spans), neighbours_of(config)
    tasks = [
        (
            replace(loaded[name], records=_with_neighbours(loaded, name, neighbours[name])),
            config.by_id[name],
            training_leads(config, config.by_id[name]),
            one,
            plan,
            from_unix(now),
        )
        for name, one in wanted.stations.items()
        if name in loaded
    ]
    in_process = WEEKLY_WALKS_IN_PROCESS if plan.weekly else SINGLE_FITS_IN_PROCESS
    processes = -1 if plan.challengers or len(tasks) > in_process else 1
    patience_s = CHALLENGERS_PATIENCE_S if plan.challengers else CLUSTER_PATIENCE_S
    with Workers(processes, config.service.cluster, patience_s) as workers:
        for part in workers.map(backtest_station, tasks):
            outcome.add(part)
            advance()
    for name, periods in wanted.portfolios.items():
        portfolio = config.portfolio_by_id[name]
        if lacking := [member for member in portfolio.stations if member not in outcome.members]:
            outcome.failures.append(f"{name}: not scored, for want of {', '.join(lacking)}")
        else:
            outcome.power[name] = portfolio_power(config, portfolio, periods, outcome.members)
    return outcome


def _with_neighbours(loaded: Mapping[str, Loaded], station: str, near: tuple[str, ...]) -> Records:
    others = [loaded[name].records for name in near if name in loaded]
    sensed = [Records(other.stations, days=other.days, readings=other.readings) for other in others]
    records = join_records([loaded[station].records, *sensed])
    if len(records.readings):  # A daily total says nothing before its day is over, and then `days` has it.
        records = replace(
            records, readings=records.readings[~records.readings["daily"]].reset_index(drop=True)
        )
    return replace(records, neighbours={station: tuple(name for name in near if name in loaded)})


def backtest_station(
    loaded: Loaded, station: Station, leads: list[Lead], wanted: Wanted, plan: Plan, now: datetime
) -> Outcome:
    try:
        return _walked(
            loaded,
            station,
            list(walk(loaded.records, station, leads, *wanted.tables, plan)),
            wanted,
            plan,
            now,
        )
    except Exception as error:  # The edge of one station's job.
        log.debug("where it failed", exc_info=True)
        return Outcome(failures=[f"{station.id}: {type(error).__name__}: {error}"])


def _walked(
    loaded: Loaded, station: Station, folds: list[Fold], wanted: Wanted, plan: Plan, now: datetime
) -> Outcome:
    if not folds:
        return Outcome(notes=[f"{station.id}: no slot gives a forecast of its days in time"])
    # As in the daemon, a meter's days are judged by the newest plant.
    records, model = loaded.records, folds[-1].model
    plants = plants_of(records.stations, {station.id: model})
    days = with_metered_days(records, station, plants.get(station.id), now).days
    failed = {name: error for fold in folds for name, error in fold.failures.items()}
    outcome = Outcome(
        forecasts=[class_rows(folds, days)],
        profiles=[profile_rows(folds, station)] if plan.profile else [],
        failures=[f"{station.id}: {name} failed: {error}" for name, error in failed.items()],
    )
    if any(set(plan.challengers) - {*fold.by_model.get("model", ()), *failed} for fold in folds):
        outcome.notes.append(
            f"{station.id}: the backtest-only models begin after {FEWEST_DAYS} training days"
        )
    if station.has_power:
        meter = records.meter
        if len(meter):
            flags = meter_days(plants, records)
            meter = meter.assign(scored=~on_days(meter, flags[flags["meter_flag"].isin(NO_MEASUREMENT)]))
        member = Member(station, folds, meter, loaded.benchmarks, capacity_kw(station, model))
        outcome.power[station.id] = station_power(member, wanted.slots)
        if wanted.in_portfolio:
            outcome.members[station.id] = member
    return outcome
