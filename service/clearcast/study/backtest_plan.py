"""Which forecasts and updates a backtest makes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from clearcast.config import BaseSlot, Config, Portfolio, Station, UpdateSlot
from clearcast.forecasting.portfolio import market_days, member_days, rest_of_days
from clearcast.forecasting.schedule import (
    in_time,
    lead_requests,
    leads_of,
    nearest_lead,
    sun_is_up,
    update_times,
)
from clearcast.forecasting.walk import UPDATE_HORIZON
from clearcast.series.records import Records
from clearcast.store.series import date_span
from clearcast.tables import concat_stations, station_column
from clearcast.times.columns import local_dates

Start = date | int  # Where scoring begins: a date, or years after each station's first.
Span = tuple[date, date]
SUBSTANTIAL_COVERAGE = 0.5
_KEYS = ["station", "date", "issue_time", "slot", "days_ahead"]


@dataclass(frozen=True)
class Wanted:
    """Of one station. Both tables have `station`, `date`, `issue_time`, `lead`, `slot`, `days_ahead` and `own`.

    A row that is not its `own` is made only for a portfolio.
    """

    requests: pd.DataFrame
    updates: pd.DataFrame
    slots: Mapping[str, BaseSlot]  # By name.
    in_portfolio: bool

    @property
    def tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return self.requests, self.updates


@dataclass(frozen=True)
class WantedByAll:
    stations: dict[str, Wanted]
    # Each portfolio's periods (see `forecasting.portfolio`), with `slot` and `days_ahead`.
    portfolios: dict[str, pd.DataFrame]


def measured_span(records: Records) -> Span | None:
    """Of one station's sensor, or else its meter."""
    table = records.days if len(records.days) else records.meter
    return date_span(table) if len(table) else None


def first_scored_date(records: Records, start: Start) -> date:
    if isinstance(start, date):
        return start
    # A few hours of the year before, as a file cut in UTC leaves them, do not make it the first year.
    if len(records.days):
        substantial = records.days[
            (records.days["coverage"] > SUBSTANTIAL_COVERAGE) | records.readings["daily"].all()
        ]
    else:
        substantial = records.meter[records.meter["power_kw"] > 0]
    first = date_span(substantial)[0] if len(substantial) else (measured_span(records) or (date.min,))[0]
    return date(min(first.year + start, date.max.year), 1, 1)


def wanted_forecasts(config: Config, spans: Mapping[str, Span]) -> WantedByAll:
    """`spans` has the days to score at each station. A portfolio's are those that all its members have."""
    requests, updates = defaultdict[str, list[pd.DataFrame]](list), defaultdict[str, list[pd.DataFrame]](list)
    for name, span in spans.items():
        station = config.by_id[name]
        requests[name].append(_slot_rows(config, station, span).assign(own=True))
        for slot in config.update_slots_of(station) if station.has_power else ():
            updates[name].append(_update_rows(config, station, slot, span).assign(own=True))

    portfolios = {}
    for portfolio in config.portfolios:
        members = config.members_of(portfolio)
        own_spans = [spans.get(name, (date.max, date.min)) for name in members]
        span = max(first for first, _ in own_spans), min(last for _, last in own_spans)
        periods = _periods(config, portfolio, span) if span[0] <= span[1] else pd.DataFrame()
        portfolios[portfolio.id] = periods
        if len(periods):
            days = member_days(members, periods)
            days = days.join(periods[["slot", "days_ahead", "lead", "update"]], on="period").assign(own=False)
            for (name, is_update), rows in days.groupby(["station", "update"], observed=True):
                (updates if is_update else requests)[str(name)].append(
                    rows.drop(columns=["period", "update"])
                )

    slots: dict[str, BaseSlot] = {slot.name: slot for slot in (*config.slots, *config.update_slots)}
    stations = {}
    for name in requests:
        station, of_day = config.by_id[name], _distinct(updates[name])
        of_day = of_day.assign(lead=station_column([nearest_lead(config, station)], len(of_day)))
        stations[name] = Wanted(_distinct(requests[name]), of_day, slots, bool(config.portfolios_of(station)))
    return WantedByAll(stations, portfolios)


def _distinct(tables: list[pd.DataFrame]) -> pd.DataFrame:
    table = concat_stations(tables)
    return table.drop_duplicates(_KEYS).astype({"slot": str}).reset_index(drop=True) if len(table) else table


def _slot_rows(config: Config, owner: Station | Portfolio, span: Span) -> pd.DataFrame:
    dates, leads = pd.date_range(*span, unit="s"), leads_of(config, owner)
    rows = lead_requests(owner.id, leads, dates).assign(
        slot=np.repeat([lead.slot.name for lead in leads], len(dates)),
        days_ahead=np.repeat([lead.days_ahead for lead in leads], len(dates)),
    )
    return rows[in_time(config.site_of(owner), rows["date"], rows["issue_time"])]


def _update_rows(config: Config, owner: Station | Portfolio, slot: UpdateSlot, span: Span) -> pd.DataFrame:
    """At the slot's times at which the sun is up; for a portfolio, at any member."""
    members = config.members_of(owner) if isinstance(owner, Portfolio) else {owner.id: owner}
    times = update_times(slot, config.timezone_of(owner), *span)
    sunlit = np.zeros(len(times), bool)
    for name in members:
        sunlit |= sun_is_up(
            members, pd.DataFrame({"station": station_column([name], len(times)), "issue_time": times})
        )
    timezone = slot.timezone if isinstance(owner, Portfolio) and slot.timezone else config.timezone_of(owner)
    columns = {
        "station": station_column([owner.id], sunlit.sum()),
        "date": local_dates(timezone, times[sunlit]),
    }
    return pd.DataFrame(columns | {"issue_time": times[sunlit], "slot": slot.name, "days_ahead": 0})


def _periods(config: Config, portfolio: Portfolio, span: Span) -> pd.DataFrame:
    parts, slots = [], _slot_rows(config, portfolio, span)
    for lead in leads_of(config, portfolio):
        rows = slots[slots["lead"] == lead.name]
        periods = market_days(lead.timezone, rows["date"], rows["issue_time"])
        parts.append(
            periods.assign(slot=lead.slot.name, days_ahead=lead.days_ahead, lead=lead.name, update=False)
        )
    for slot in config.update_slots_of(portfolio):
        rows = _update_rows(config, portfolio, slot, span)
        periods = market_days(
            slot.timezone or config.timezone_of(portfolio), rows["date"], rows["issue_time"]
        )
        parts.append(
            rest_of_days(periods, UPDATE_HORIZON).assign(
                slot=slot.name, days_ahead=0, lead=slot.name, update=True
            )
        )
    return concat_stations(parts)
