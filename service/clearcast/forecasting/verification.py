"""Published power beside its references and the meter, for the live scores and the backtest alike."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from clearcast.config import BaseSlot, Bid, Station
from clearcast.forecasting.portfolio import REFERENCES
from clearcast.forecasting.within_day import SCORED_LEADS_MIN
from clearcast.models.intervals import IntervalForecast
from clearcast.scenarios import Scenarios, day_energy, summarise_energy, summarise_power
from clearcast.scoring.power import DAY_KEYS, benchmark_as_of, measured_power, power_sums
from clearcast.scoring.power_scores import DAY_AHEAD, PUBLISHED
from clearcast.series.lookup import on_days
from clearcast.solar.clear_sky import clear_sky_at
from clearcast.tables import Floats, concat_stations, station_column, sum_by
from clearcast.times import MINUTE_S
from clearcast.times.columns import station_dates, unix_seconds

SCORED_COLUMNS = ("mean", "p10", "p50", "p90", "bid")
SCORE_KEYS = (*DAY_KEYS, "lead_minutes")
NO_MEASUREMENT = ("stuck", "impossible")  # With any other fault, the plant did give what the meter shows.
ASLEEP_COS_ZENITH = 0.02  # With the sun under about a degree, an inverter that is silent gives nothing.


def power_table(
    forecast: IntervalForecast, requests: pd.DataFrame, slot: BaseSlot, references: pd.DataFrame | None = None
) -> pd.DataFrame:
    """A row for each interval of one slot's forecasts, with all that is published of it.

    `requests` has `date`, `issue_time` and `days_ahead`. The further columns are `station`, `slot`, `start`,
    `end`, `daylight`, `whole_day` (False), `lead_minutes` (0), `summarise_power`'s and the references.
    """
    intervals = forecast.intervals
    request = intervals["request"].to_numpy()
    columns: dict[Hashable, Any] = {
        "station": intervals["station"].array,
        "slot": station_column([slot.name], len(intervals)),
        **{name: requests[name].array[request] for name in ("days_ahead", "date", "issue_time")},
        **{name: intervals[name].array for name in ("start", "end")},
        "daylight": intervals["clear"].to_numpy() > 0,
        "whole_day": False,
        "lead_minutes": np.int16(0),
        **dict(summarise_power(forecast, slot).items()),
        **{name: np.nan if references is None else references[name].to_numpy() for name in REFERENCES},
    }
    return pd.DataFrame(columns, copy=False)


def whole_day_rows(
    table: pd.DataFrame, power: IntervalForecast, energy: IntervalForecast, slot: BaseSlot
) -> pd.DataFrame:
    """Each day of a `power_table` as one interval of mean power, to hold a meter's totals against."""
    first_row = [rows.start for rows in power.request_rows().values()]
    day = np.searchsorted(first_row, np.arange(len(table)), "right") - 1
    hours = energy.hours()

    def mean_kw(name: str) -> Floats:
        kwh = np.where(table["daylight"], table[name], 0) * power.hours()
        return sum_by(day, kwh, len(hours)) / hours

    days = table.iloc[first_row].reset_index(drop=True)
    days[["start", "end"]] = energy.intervals[["start", "end"]]
    days["daylight"], days["whole_day"] = energy.intervals["clear"] > 0, True
    summary = summarise_energy(energy, power, slot).div(hours, axis="index")
    return days.assign(
        **{name: summary[name] for name in summary.columns}, **{name: mean_kw(name) for name in REFERENCES}
    )


def at_scored_leads(table: pd.DataFrame) -> pd.DataFrame:
    """Of a `power_table` of updates: the interval that is under way at each of SCORED_LEADS_MIN."""
    issued_s = unix_seconds(table["issue_time"].dt.floor("5min"))
    start, end = (unix_seconds(table[name]) - issued_s for name in ("start", "end"))
    return concat_stations(
        table[(start < minutes * MINUTE_S) & (minutes * MINUTE_S <= end)].assign(
            lead_minutes=np.int16(minutes)
        )
        for minutes in SCORED_LEADS_MIN
    )


def to_score(table: pd.DataFrame) -> pd.DataFrame:
    """Just the rows and columns that the scores need, in single precision."""
    if table.empty:
        return table
    numbers = table.reindex(columns=[*SCORED_COLUMNS, *REFERENCES]).astype(np.float32)
    kept = table[[*SCORE_KEYS, "issue_time", "start", "end", "whole_day"]].astype({"days_ahead": np.int16})
    return pd.concat([kept, numbers], axis="columns")[table["daylight"]].reset_index(drop=True)


def rows_to_score(
    scenarios: Scenarios, references: pd.DataFrame, requests: pd.DataFrame, slots: Sequence[BaseSlot | None]
) -> pd.DataFrame:
    """`to_score` of whole days' forecasts, by interval and by day. `slots` has each request's, or None."""
    power, energy, parts = scenarios.forecast, day_energy(scenarios), []
    for slot in {slot.name: slot for slot in slots if slot}.values():
        served = np.array([one is slot for one in slots])
        rows = served[power.intervals["request"].to_numpy()]
        if rows.any():
            own_power, own_energy = (
                power.take(rows),
                energy.take(served[energy.intervals["request"].to_numpy()]),
            )
            table = power_table(own_power, requests, slot, references[rows])
            parts += [to_score(table), to_score(whole_day_rows(table, own_power, own_energy, slot))]
    return concat_stations(parts)


def observed(
    table: pd.DataFrame, meter: pd.DataFrame, benchmarks: Mapping[str, pd.DataFrame]
) -> pd.DataFrame:
    """`measured`, and what each benchmark had said by then, for each row of stations' forecasts."""
    measured = measured_power(meter, table)
    return pd.DataFrame(
        {"measured": measured} | {name: benchmark_as_of(rows, table) for name, rows in benchmarks.items()}
    )


def observed_total(
    table: pd.DataFrame,
    members: Mapping[str, Station],
    meter: pd.DataFrame,
    benchmarks: Mapping[str, pd.DataFrame],
) -> pd.DataFrame:
    """The same for a portfolio's rows: the sum over its members, or NaN if one lacks a value in daylight."""
    each = table[["start", "end", "issue_time"]].iloc[np.tile(np.arange(len(table)), len(members))]
    each = each.assign(station=station_column(members, len(table))).reset_index(drop=True)
    values = {"measured": measured_power(meter, each)}
    bought_by_all = set.intersection(
        *({one.id for one in station.benchmarks} for station in members.values())
    )
    values |= {
        name: benchmark_as_of(benchmarks[name], each) for name in sorted(bought_by_all & {*benchmarks})
    }
    # A member that has no intervals on that day is not asleep, or the total would be scored at dusk alone.
    each["date"] = station_dates(members, each, each["start"])
    by_interval = meter[~meter["daily"] & meter["power_kw"].notna()] if len(meter) else meter
    dark = np.tile(~table["whole_day"].to_numpy(), len(members)) & on_days(each, by_interval)
    for edge in ("start", "end"):
        dark &= clear_sky_at(members, each, each[edge])["cos_zenith"].to_numpy() < ASLEEP_COS_ZENITH

    def total(by_member: pd.Series) -> Floats:
        by_member_and_row = by_member.mask(dark & by_member.isna(), 0).to_numpy().reshape(len(members), -1)
        any_known = by_member.notna().to_numpy().reshape(len(members), -1).any(axis=0)
        return np.where(any_known, by_member_and_row.sum(axis=0), np.nan)

    return pd.DataFrame({name: total(one) for name, one in values.items()}, table.index)


def daily_sums(table: pd.DataFrame, observations: pd.DataFrame, bids: Mapping[str, Bid]) -> pd.DataFrame:
    """`power_sums` of `to_score`'s rows, by SCORE_KEYS. Whole days count where no interval does."""
    if table.empty:
        return table
    if (updates := table["lead_minutes"] > 0).any():  # They are held against the newest median of their day.
        said = table[~updates & ~table["whole_day"]].rename(
            columns={"issue_time": "available_at", "p50": "power_kw"}
        )
        observations = observations.assign(**{DAY_AHEAD: benchmark_as_of(said, table[updates])})
    table = pd.concat([table, observations[["measured"]]], axis="columns")
    measured = table["measured"].notna()
    table_days = table[measured & ~table["whole_day"]]
    measured &= ~(table["whole_day"] & on_days(table, table_days))
    if not measured.any():
        return pd.DataFrame()
    # Updates of one interval, at one lead, can come twice where the profile is coarser than the slot.
    shared = [*SCORE_KEYS, "start", "end", "measured"]
    rows = table[measured].drop_duplicates([*SCORE_KEYS, "start"]).index
    points = pd.concat([table[list(REFERENCES)], observations.drop(columns="measured")], axis="columns").loc[
        rows
    ]
    table = table.loc[rows]
    long = [table[[*shared, *SCORED_COLUMNS]].assign(model=PUBLISHED)]
    long += [
        table[shared].assign(model=str(name), mean=values.astype(np.float32))
        for name, values in points.items()
    ]
    sums = power_sums(pd.concat(long, ignore_index=True), bids, SCORE_KEYS)
    return sums.astype(dict.fromkeys(("station", "slot", "compared", "model"), "category"))
