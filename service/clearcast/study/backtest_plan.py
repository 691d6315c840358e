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
from clearcast.series.days import GOOD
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
    """One station's forecasts and updates.

    Both tables have `station`, `date`, `issue_time`, `lead`, `slot`, `days_ahead` and `own`. A row that is
    not its `own` is made only for a portfolio.
    """

    requests: pd.DataFrame
    updates: pd.DataFrame
    slots: Mapping[str, BaseSlot]  # By name.
    in_portfolio: bool


@dataclass(frozen=True)
class WantedByAll:
    stations: dict[str, Wanted]
    # The periods (see `forecasting.portfolio`) of each portfolio that has any, with `slot` and `days_ahead`.
    portfolios: dict[str, pd.DataFrame]


def measured_span(records: Records) -> Span | None:
    """The first and last day of one station's sensor and meter."""
    spans = [date_span(table) for table in (records.days, records.meter) if len(table)]
    return (min(first for first, _ in spans), max(last for _, last in spans)) if spans else None


def usable_dates(records: Records) -> list[date]:
    """The days on which one station's sensor gave a class, or its plant some power, in order."""
    days, meter = records.days, records.meter
    dates = set(days.loc[days["flag"] == GOOD, "date"].dt.date) if len(days) else set()
    if len(meter):
        dates |= set(meter.loc[meter["power_kw"] > 0, "date"].drop_duplicates().dt.date)
    return sorted(dates)


def span_to_score(records: Records, start: Start) -> Span | None:
    """From `start` to the end of one station's data; None if the data ends before."""
    if not (measured := measured_span(records)):
        return None
    if not isinstance(start, date):
        start = date(min(_first_year(records, measured) + start, date.max.year), 1, 1)
    first, last = measured
    return (max(first, start), last) if start <= last else None


def _first_year(records: Records, measured: Span) -> int:
    """A few hours of the year before, as a file cut in UTC leaves them, do not make it the first year."""
    days, meter, substantial = records.days, records.meter, []
    if len(days):
        only_totals = records.readings["daily"].all()
        substantial.append(days if only_totals else days[days["coverage"] > SUBSTANTIAL_COVERAGE])
    if len(meter):
        substantial.append(meter[meter["power_kw"] > 0])
    return min((date_span(table)[0] for table in substantial if len(table)), default=measured[0]).year


def wanted_forecasts(config: Config, spans: Mapping[str, Span]) -> WantedByAll:
    """`spans` has the days to score at each station. A portfolio's are those that all its members have."""
    requests: dict[str, list[pd.DataFrame]] = {}
    updates = defaultdict[str, list[pd.DataFrame]](list)
    for name, span in spans.items():
        station = config.by_id[name]
        requests[name] = [_slot_rows(config, station, span).assign(own=True)]
        for slot in config.update_slots_of(station) if station.has_power else ():
            updates[name].append(_update_rows(config, station, slot, span).assign(own=True))

    portfolios = {}
    for portfolio in config.portfolios:
        shared = _shared_span([spans.get(name) for name in portfolio.stations])
        if shared and len(periods := _periods(config, portfolio, shared)):
            portfolios[portfolio.id] = periods
            days = member_days(config.members_of(portfolio), periods).assign(own=False)
            days = days.join(periods[["slot", "days_ahead", "lead", "update"]], on="period")
            for (member, is_update), rows in days.groupby(["station", "update"], observed=True):
                tables = updates if is_update else requests
                tables[str(member)].append(rows.drop(columns=["period", "update"]))

    in_portfolios = {member for name in portfolios for member in config.portfolio_by_id[name].stations}
    stations = {}
    for name in spans:
        within_day, lead = _distinct(updates[name]), nearest_lead(config, config.by_id[name])
        within_day = within_day.assign(lead=station_column([lead], len(within_day)))
        stations[name] = Wanted(
            _distinct(requests[name]), within_day, slots_by_name(config), name in in_portfolios
        )
    return WantedByAll(stations, portfolios)


def slots_by_name(config: Config) -> dict[str, BaseSlot]:
    return {slot.name: slot for slot in (*config.slots, *config.update_slots)}


def _shared_span(spans: list[Span | None]) -> Span | None:
    given = [span for span in spans if span]
    if len(given) < len(spans):
        return None
    first, last = max(first for first, _ in given), min(last for _, last in given)
    return (first, last) if first <= last else None


def _distinct(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Where a portfolio needs one of the station's own forecasts, the first row stands for both."""
    table = concat_stations(tables)
    return table.drop_duplicates(_KEYS).astype({"slot": str}).reset_index(drop=True) if len(table) else table


def _slot_rows(config: Config, owner: Station | Portfolio, span: Span) -> pd.DataFrame:
    dates, leads = pd.date_range(*span, unit="s"), leads_of(config, owner)
    rows = lead_requests(owner.id, leads, dates).assign(
        slot=np.repeat([lead.slot.name for lead in leads], len(dates)),
        days_ahead=np.repeat([lead.days_ahead for lead in leads], len(dates)),
    )
    return rows[in_time({owner.id: config.site_of(owner)}, rows)]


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
