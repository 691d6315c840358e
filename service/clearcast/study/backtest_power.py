"""The power that a plant's walk published, beside what its meter showed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from clearcast.config import BaseSlot, Station
from clearcast.config.slots import USUAL_PERCENTILES
from clearcast.forecasting.verification import (
    at_scored_leads,
    daily_sums,
    observed,
    power_table,
    to_score,
    whole_day_rows,
)
from clearcast.forecasting.walk import Fold
from clearcast.models.intervals import IntervalForecast
from clearcast.scenarios import Dependence, Scenarios, day_energy, draw_scenarios
from clearcast.tables import Mask, concat_stations

# `verification.observed` for a plant, and its like for a portfolio.
Observe = Callable[[pd.DataFrame, pd.DataFrame, Mapping[str, pd.DataFrame]], pd.DataFrame]


@dataclass(frozen=True)
class Batch:
    """One fold's forecasts of power, or its updates."""

    forecast: IntervalForecast
    requests: pd.DataFrame
    references: pd.DataFrame | None  # For the rows of `forecast`. Updates have none.
    dependence: Dependence

    @property
    def is_update(self) -> bool:
        return self.references is None

    def of_requests(self, requests: pd.Index | pd.Series) -> "Batch":
        rows: Mask = self.forecast.intervals["request"].isin(requests).to_numpy()
        references = None if self.references is None else self.references[rows]
        return Batch(self.forecast.take(rows), self.requests, references, self.dependence)

    def scenarios(self, station: Station) -> Scenarios:
        dependences, stations = {station.id: self.dependence}, {station.id: station}
        return draw_scenarios(dependences, self.forecast, self.requests, stations)


@dataclass(frozen=True)
class Evidence:
    """What forecasts of power are held against."""

    meter: pd.DataFrame  # With `scored`, which is false on the days on which it did not measure.
    benchmarks: Mapping[str, pd.DataFrame]  # By id.
    capacity_kw: float | None


@dataclass(frozen=True)
class WalkedPlant:
    station: Station
    batches: Sequence[Batch]
    evidence: Evidence


@dataclass(frozen=True)
class PowerResult:
    intervals: pd.DataFrame  # As from `verification.power_table`, with `update` and `measured`.
    days: pd.DataFrame  # The same for whole days, in mean kW. `measured` is NaN where it is not scored.
    sums: pd.DataFrame  # As from `verification.daily_sums`.
    capacity_kw: float | None


def batches_of(folds: Iterable[Fold]) -> Iterator[Batch]:
    for fold in folds:
        if fold.power:
            yield Batch(fold.power, fold.requests, fold.references, fold.model.dependence)
        if fold.update:
            yield Batch(fold.update.forecast, fold.update.updates, None, fold.model.dependence)


def station_power(plant: WalkedPlant, slots: Mapping[str, BaseSlot]) -> PowerResult:
    """Of the plant's own forecasts and updates. `slots` are by name."""
    tables = []
    for batch in plant.batches:
        for name, requests in batch.requests[batch.requests["own"]].groupby("slot"):
            own = batch.of_requests(requests.index)
            if len(own.forecast.intervals):
                scenarios = None if own.is_update else own.scenarios(plant.station)
                tables += published_tables(
                    own.forecast, own.requests, slots[str(name)], own.references, scenarios
                )
    return scored_result(tables, plant.evidence, observed, slots)


def published_tables(
    forecast: IntervalForecast,
    requests: pd.DataFrame,
    slot: BaseSlot,
    references: pd.DataFrame | None,
    scenarios: Scenarios | None,
) -> list[pd.DataFrame]:
    """A table of the intervals, and one of the whole days. Updates have no scenarios, and only the first."""
    # Each copy joins a hundred percentiles' columns into one block, without which pandas is slow.
    table = power_table(forecast, requests, slot, references).copy().assign(update=scenarios is None)
    return (
        [table, whole_day_rows(table, forecast, day_energy(scenarios), slot).copy()] if scenarios else [table]
    )


def scored_result(
    tables: list[pd.DataFrame], evidence: Evidence, observe: Observe, slots: Mapping[str, BaseSlot]
) -> PowerResult:
    """Holds one plant's or portfolio's `published_tables` against the evidence."""
    table, meter = concat_stations(tables), evidence.meter
    if table.empty:
        return PowerResult(table, table, table, evidence.capacity_kw)
    intervals, days = (table[table["whole_day"] == whole].reset_index(drop=True) for whole in (False, True))
    sound_meter = meter[meter["scored"]] if len(meter) else meter
    intervals["measured"] = observe(intervals, meter, {})["measured"]
    days["measured"] = observe(days, sound_meter, {})["measured"] if len(days) else []

    scored = to_score(concat_stations([table[~table["update"]], at_scored_leads(table[table["update"]])]))
    bids = {name: slot.bid for name, slot in slots.items() if slot.bid}
    sums = daily_sums(scored, observe(scored, sound_meter, evidence.benchmarks), bids)
    return PowerResult(intervals, days, sums, evidence.capacity_kw)


def power_out(results: Mapping[str, PowerResult]) -> pd.DataFrame:
    """The table of `--power-out`."""
    table = concat_stations(result.intervals for result in results.values())
    table = table.rename(columns={"issue_time": "issued_at", "end": "time_utc_end"})
    usual = [f"p{percentile}" for percentile in USUAL_PERCENTILES]
    further = [name for name in map("p{}".format, range(1, 100)) if name in table and name not in usual]
    which = ["station", "slot", "days_ahead", "issued_at", "time_utc_end"]
    return table.reindex(columns=[*which, "measured", "mean", "bid", *usual, *further])
