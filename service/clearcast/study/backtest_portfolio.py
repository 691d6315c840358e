"""A portfolio's forecasts and updates in a backtest, added up from its members' walks."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta

import numpy as np
import pandas as pd

from clearcast.config import Config, Portfolio, Station
from clearcast.forecasting.portfolio import Total, Totalling, member_days, profile_step
from clearcast.forecasting.verification import observed_total
from clearcast.study.backtest_plan import slots_by_name
from clearcast.study.backtest_power import (
    Batch,
    Evidence,
    PowerResult,
    WalkedPlant,
    published_tables,
    scored_result,
)
from clearcast.tables import concat_stations
from clearcast.times import QUARTER_S

PERIODS_AT_ONCE = 500  # Bounds the memory that the scenarios take.
_MATCHED = ["date", "issue_time", "slot", "days_ahead"]


def portfolio_power(
    config: Config, portfolio: Portfolio, periods: pd.DataFrame, plants: Sequence[WalkedPlant]
) -> PowerResult:
    """Of the periods for which every one of its `plants` has a forecast."""
    stations, slots, tables = config.members_of(portfolio), slots_by_name(config), []
    for (name, is_update), of_slot in periods.groupby(["slot", "update"]):
        step = timedelta(seconds=QUARTER_S) if is_update else profile_step(stations, of_slot)
        for first in range(0, len(of_slot), PERIODS_AT_ONCE):
            part = _with_all_members(of_slot.iloc[first : first + PERIODS_AT_ONCE], stations, plants)
            if len(part):
                total = _total(Totalling(portfolio, stations, part, step), _needed(stations, part), plants)
                references, scenarios = (
                    (None, None) if is_update else (total.references, total.forecast.scenarios)
                )
                tables += published_tables(
                    total.forecast.power, part, slots[str(name)], references, scenarios
                )

    def observe(table: pd.DataFrame, meter: pd.DataFrame, bought: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        return observed_total(table, stations, meter, bought)

    return scored_result(tables, _joint_evidence([plant.evidence for plant in plants]), observe, slots)


def _needed(stations: Mapping[str, Station], periods: pd.DataFrame) -> pd.DataFrame:
    """The members' forecasts that make up each period."""
    return member_days(stations, periods).join(periods[["slot", "days_ahead"]], on="period")


def _found(
    plants: Sequence[WalkedPlant], needed: pd.DataFrame
) -> Iterator[tuple[Station, Batch, pd.DataFrame]]:
    """Each batch that has some of the needed forecasts, and which of its `request`s serves which `period`."""
    by_station = dict(iter(needed.groupby("station", observed=True)))
    for plant in plants:
        own = by_station.get(plant.station.id, needed.iloc[:0])
        for batch in plant.batches:
            times = batch.requests["issue_time"]
            if own["issue_time"].between(times.min(), times.max()).any():
                pairs = batch.requests[_MATCHED].reset_index(names="request").merge(own, on=_MATCHED)
                pairs = pairs[pairs["request"].isin(batch.forecast.intervals["request"].unique())]
                if len(pairs):
                    yield plant.station, batch, pairs


def _with_all_members(
    periods: pd.DataFrame, stations: Mapping[str, Station], plants: Sequence[WalkedPlant]
) -> pd.DataFrame:
    periods = periods.reset_index(drop=True)
    needed = _needed(stations, periods)
    lacking = np.bincount(needed["period"], minlength=len(periods))
    for _, _, pairs in _found(plants, needed):
        lacking -= np.bincount(pairs["period"], minlength=len(periods))
    return periods.iloc[np.flatnonzero(lacking == 0)].reset_index(drop=True)


def _total(totalling: Totalling, needed: pd.DataFrame, plants: Sequence[WalkedPlant]) -> Total:
    for station, batch, pairs in _found(plants, needed):
        used = batch.of_requests(pairs["request"])
        totalling.add(used.scenarios(station), pairs, used.references)
    return totalling.result()


def _joint_evidence(each: Sequence[Evidence]) -> Evidence:
    benchmarks = {
        name: concat_stations(one.benchmarks[name] for one in each if name in one.benchmarks)
        for name in sorted({name for one in each for name in one.benchmarks})
    }
    capacities = [one.capacity_kw for one in each if one.capacity_kw]
    capacity_kw = sum(capacities) if len(capacities) == len(each) else None
    return Evidence(concat_stations(one.meter for one in each), benchmarks, capacity_kw)
