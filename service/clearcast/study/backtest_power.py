"""The power that a backtest's folds published, for plants and portfolios, beside what the meters showed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd

from clearcast.config import BaseSlot, Config, Portfolio, Station
from clearcast.forecasting.portfolio import Totalling, member_days, profile_step
from clearcast.forecasting.verification import (
    at_scored_leads,
    daily_sums,
    observed,
    observed_total,
    power_table,
    to_score,
    whole_day_rows,
)
from clearcast.forecasting.walk import Fold
from clearcast.models.intervals import IntervalForecast
from clearcast.scenarios import Scenarios, day_energy, draw_scenarios
from clearcast.tables import concat_stations
from clearcast.times import QUARTER_S

PERIODS_AT_ONCE = 500  # Bounds the memory of a portfolio's scenarios.
_MATCHED = ["date", "issue_time", "slot", "days_ahead"]
Observe = Callable[[pd.DataFrame, pd.DataFrame, Mapping[str, pd.DataFrame]], pd.DataFrame]


@dataclass(frozen=True)
class Member:
    """One plant's walk, and what it is held against."""

    station: Station
    folds: Sequence[Fold]
    meter: pd.DataFrame  # With `scored`: false on days on which it did not measure.
    benchmarks: Mapping[str, pd.DataFrame]
    capacity_kw: float | None


@dataclass(frozen=True)
class PowerResult:
    intervals: pd.DataFrame  # As from `verification.power_table`, with `measured` and each benchmark.
    days: pd.DataFrame  # The same for whole days, in mean kW.
    sums: pd.DataFrame  # As from `verification.daily_sums`.
    capacity_kw: float | None


def station_power(member: Member, slots: Mapping[str, BaseSlot]) -> PowerResult:
    tables = []
    for fold in member.folds:
        for forecast, requests, references in _forecasts_of(fold):
            for name, own in requests[requests["own"]].groupby("slot"):
                rows = forecast.intervals["request"].isin(own.index).to_numpy()
                of_slot = forecast.take(rows)
                scenarios = None if references is None else _scenarios(member, fold, of_slot, requests)
                tables += _tables(
                    of_slot, scenarios, requests, slots[str(name)], references[rows] if scenarios else None
                )
    return _result(tables, observed, member.meter, member.benchmarks, slots, member.capacity_kw)


def portfolio_power(
    config: Config, portfolio: Portfolio, periods: pd.DataFrame, walked: Mapping[str, Member]
) -> PowerResult:
    """Only periods for which every member has a forecast count."""
    stations, members, tables = (
        config.members_of(portfolio),
        [walked[name] for name in portfolio.stations],
        [],
    )
    slots: dict[str, BaseSlot] = {slot.name: slot for slot in (*config.slots, *config.update_slots)}
    for (name, is_update), of_slot in periods.groupby(["slot", "update"]) if len(periods) else ():
        step = timedelta(seconds=QUARTER_S) if is_update else profile_step(stations, of_slot)
        for first in range(0, len(of_slot), PERIODS_AT_ONCE):
            part = of_slot.iloc[first : first + PERIODS_AT_ONCE].reset_index(drop=True)
            part = part[_complete(members, _needed(stations, part), bool(is_update), len(part))].reset_index(
                drop=True
            )
            if part.empty:
                continue
            totalling, needed = Totalling(portfolio, stations, part, step), _needed(stations, part)
            for member in members:
                _add(totalling, member, needed[needed["station"] == member.station.id], bool(is_update))
            total = totalling.result()
            scenarios = None if is_update else total.forecast.scenarios
            references = None if is_update else total.references
            tables += _tables(total.forecast.power, scenarios, part, slots[str(name)], references)
    capacities = [member.capacity_kw or np.nan for member in members]
    names = {name for member in members for name in member.benchmarks}
    return _result(
        tables,
        lambda table, meter, benchmarks: observed_total(table, stations, meter, benchmarks),
        concat_stations(member.meter for member in members),
        {
            name: concat_stations(m.benchmarks[name] for m in members if name in m.benchmarks)
            for name in sorted(names)
        },
        slots,
        None if np.isnan(capacities).any() else sum(capacities),
    )


def _forecasts_of(fold: Fold) -> Iterator[tuple[IntervalForecast, pd.DataFrame, pd.DataFrame | None]]:
    """Each with its requests, and its references. Updates have none."""
    if fold.power:
        yield fold.power, fold.requests, fold.references
    if fold.update:
        yield fold.update.forecast, fold.update.updates, None


def _scenarios(member: Member, fold: Fold, forecast: IntervalForecast, requests: pd.DataFrame) -> Scenarios:
    name = member.station.id
    return draw_scenarios({name: fold.model.dependence}, forecast, requests, {name: member.station})


def _needed(stations: Mapping[str, Station], periods: pd.DataFrame) -> pd.DataFrame:
    return member_days(stations, periods).join(periods[["slot", "days_ahead"]], on="period")


def _pairs(member: Member, needed: pd.DataFrame, updates: bool) -> Iterator[tuple[Fold, pd.DataFrame]]:
    """Each fold that has some of the needed forecasts, and which `request` serves which `period`."""
    for fold in member.folds:
        for _, requests, references in _forecasts_of(fold):
            times = requests["issue_time"]
            if (references is None) == updates and needed["issue_time"].between(
                times.min(), times.max()
            ).any():
                yield fold, requests[_MATCHED].reset_index(names="request").merge(needed, on=_MATCHED)


def _complete(members: Sequence[Member], needed: pd.DataFrame, updates: bool, periods: int) -> np.ndarray:
    lacking = np.bincount(needed["period"], minlength=periods)
    for member in members:
        for _, pairs in _pairs(member, needed[needed["station"] == member.station.id], updates):
            lacking -= np.bincount(pairs["period"], minlength=periods)
    return np.asarray(lacking == 0)


def _add(totalling: Totalling, member: Member, needed: pd.DataFrame, updates: bool) -> None:
    for fold, pairs in _pairs(member, needed, updates):
        for forecast, requests, references in _forecasts_of(fold):
            rows = forecast.intervals["request"].isin(pairs["request"]).to_numpy()
            if (references is None) == updates and rows.any():
                scenarios = _scenarios(member, fold, forecast.take(rows), requests)
                totalling.add(scenarios, pairs, None if references is None else references[rows])


def _tables(
    forecast: IntervalForecast,
    scenarios: Scenarios | None,
    requests: pd.DataFrame,
    slot: BaseSlot,
    references: pd.DataFrame | None,
) -> list[pd.DataFrame]:
    """The intervals, and given `scenarios`, the whole days. Without them, these are updates."""
    table = power_table(forecast, requests, slot, references).assign(update=scenarios is None)
    return [table, whole_day_rows(table, forecast, day_energy(scenarios), slot)] if scenarios else [table]


def _result(
    tables: list[pd.DataFrame],
    observe: Observe,
    meter: pd.DataFrame,
    benchmarks: Mapping[str, pd.DataFrame],
    slots: Mapping[str, BaseSlot],
    capacity_kw: float | None,
) -> PowerResult:
    table = concat_stations(tables)
    if table.empty:
        return PowerResult(table, table, table, capacity_kw)
    scored = to_score(concat_stations([table[~table["update"]], at_scored_leads(table[table["update"]])]))
    bids = {name: slot.bid for name, slot in slots.items() if slot.bid}
    sums = daily_sums(
        scored, observe(scored, meter[meter["scored"]] if len(meter) else meter, benchmarks), bids
    )
    table = pd.concat([table, observe(table, meter, benchmarks)], axis="columns")
    return PowerResult(table[~table["whole_day"]], table[table["whole_day"]], sums, capacity_kw)


def power_out(results: Mapping[str, PowerResult]) -> pd.DataFrame:
    """The table of `--power-out`."""
    table = concat_stations(result.intervals for result in results.values())
    table = table.rename(columns={"issue_time": "issued_at", "end": "time_utc_end"})
    first = [
        "station",
        "slot",
        "days_ahead",
        "issued_at",
        "time_utc_end",
        "measured",
        "mean",
        "bid",
        "p10",
        "p50",
        "p90",
    ]
    further = sorted(
        {f"p{n}" for n in range(1, 100)}.intersection(table) - {*first}, key=lambda name: int(name[1:])
    )
    return table.reindex(columns=[*first, *further])
