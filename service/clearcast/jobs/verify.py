"""Watching the sensors and scoring the live forecasts: once a day, and again when the data changes."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from functools import partial
from typing import Any, TypeVar

import pandas as pd

from clearcast.config import Portfolio, Station
from clearcast.forecasting.verification import (
    NO_MEASUREMENT,
    SCORE_KEYS,
    daily_sums,
    observed,
    observed_total,
)
from clearcast.jobs.context import Context
from clearcast.jobs.metering import derive_metered_days
from clearcast.quality.findings import DAYS_NEEDED, sensor_findings
from clearcast.scoring.plant_yield import YIELD_DAYS, recent_yield
from clearcast.scoring.power_scores import SUM_COLUMNS
from clearcast.series.lookup import on_days
from clearcast.solar.clear_sky import end_of_polar_night
from clearcast.store import days as stored_days
from clearcast.store import scores, series, stations
from clearcast.store.connection import Db, writing
from clearcast.tables import concat_stations
from clearcast.times import ONE_DAY, from_unix, local_date

Owner = TypeVar("Owner", Station, Portfolio)
LONGEST_WINDOW = timedelta(days=max(scores.WINDOWS))


def verify(context: Context) -> None:
    config = context.config
    for batch in context.batches(config.stations):
        derive_metered_days(context, {station.id: station for station in batch})
    rows = stations.rows(context.db)
    # Portfolios go first, while their members still say which days are to be scored again.
    _verify(context, config.portfolios, rows, _verify_portfolios)
    _verify(context, config.stations, rows, _verify_stations)


def _verify(
    context: Context,
    owners: Sequence[Owner],
    rows: Mapping[str, sqlite3.Row],
    work: Callable[[Context, date, Mapping[str, Owner]], None],
) -> None:
    now, by_today = from_unix(context.now()), defaultdict(list)
    for owner in owners:
        today = local_date(context.config.timezone_of(owner), now)
        watched = owner.stations if isinstance(owner, Portfolio) else (owner.id,)
        unscored = min(rows[name]["unscored_date"] or str(today) for name in watched)
        if rows[owner.id]["verified_date"] != str(today) or unscored < str(today):
            by_today[today].append(owner)
    for today, due in by_today.items():
        for batch in context.batches(due):
            context.give_way()
            with writing(context.db):
                context.together({owner.id: owner for owner in batch}, partial(work, context, today))


def check_days(context: Context, chosen: Mapping[str, Station], days: pd.DataFrame | None = None) -> None:
    """Hold the days against the settings, where that is not yet done today. `days` saves loading them."""
    db, now = context.db, from_unix(context.now())
    todays = {name: local_date(station.timezone, now) for name, station in chosen.items()}
    rows = stations.rows(db, chosen)
    due = {
        name: station for name, station in chosen.items() if rows[name]["checked_date"] != str(todays[name])
    }
    if not due:
        return
    if days is None:
        days = series.load(db, series.DAYS, due, min(todays.values()) - timedelta(days=DAYS_NEEDED))
    reports = sensor_findings(due, days[days["station"].isin(list(due))] if len(days) else days, todays)
    changes: dict[str, dict[str, Any]] = {}
    for name, report in reports.items():
        changes[name] = {
            "checked_date": str(todays[name]),
            "clock_error_min": report.clock_error_min,
            "sensor_gain": report.sensor_gain,
            "last_good_date": stored_days.last_good_date(db, name, todays[name]),
        }
        if sun_returns := end_of_polar_night(due[name], todays[name]):
            changes[name]["sun_returns_at"] = sun_returns.timestamp()
    with writing(db):
        stations.update(db, changes)
        context.note_findings("days", {name: report.findings for name, report in reports.items()})


def _verify_stations(context: Context, today: date, chosen: Mapping[str, Station]) -> None:
    db = context.db
    check_days(context, chosen)
    scores.rescore_classes(db, chosen, today)
    if metered := {name: station for name, station in chosen.items() if station.meter}:
        if (span := _unscored_span(db, list(metered), today)) and len(
            table := _forecasts(db, metered, *span)
        ):
            meter, benchmarks = _observations(db, metered, *span)
            _save_errors(context, table, observed(table, meter, benchmarks))
        _rescore_power(db, list(metered), today)
        yields = recent_yield(
            stored_days.load_metered(db, metered, today - timedelta(days=YIELD_DAYS), today - ONE_DAY)
        )
        context.note_findings(
            "yield", {name: yields[name].findings if name in yields else () for name in metered}
        )
        stations.update(
            db, {name: {"yield_ratio": yields[name].ratio if name in yields else None} for name in metered}
        )
    stations.update(db, {name: {"verified_date": str(today), "unscored_date": None} for name in chosen})


def _verify_portfolios(context: Context, today: date, chosen: Mapping[str, Portfolio]) -> None:
    db = context.db
    for name, portfolio in chosen.items():
        members = context.config.members_of(portfolio)
        span = _unscored_span(db, list(members), today)
        # A member's day may begin in the market day before, and that market day may only now be over.
        first, last = min(span[0] if span else today, today - ONE_DAY) - ONE_DAY, today - ONE_DAY
        if len(table := _forecasts(db, [name], first, last)):
            first, last = series.date_span(table)
            meter, benchmarks = _observations(db, members, first - ONE_DAY, last + ONE_DAY)
            _save_errors(context, table, observed_total(table, members, meter, benchmarks))
        capacities = [row["capacity_kw"] for row in stations.rows(db, members).values()]
        changes = {"verified_date": str(today), "capacity_kw": sum(capacities) if all(capacities) else None}
        stations.update(db, {name: changes})
    _rescore_power(db, list(chosen), today)


def _unscored_span(db: Db, ids: list[str], today: date) -> tuple[date, date] | None:
    dates = [row["unscored_date"] for row in stations.rows(db, ids).values() if row["unscored_date"]]
    return (max(date.fromisoformat(min(dates)), today - LONGEST_WINDOW), today - ONE_DAY) if dates else None


def _forecasts(db: Db, ids: Mapping[str, Station] | list[str], first: date, last: date) -> pd.DataFrame:
    kinds = (series.POWER_FORECASTS, series.UPDATE_FORECASTS)
    return concat_stations(series.load(db, kind, ids, first, last) for kind in kinds)


def _observations(
    db: Db, metered: Mapping[str, Station], first: date, last: date
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """The meters, without the days on which they did not measure; and each benchmark's rows."""
    meter, days = (
        series.load_readings(db, "meter", metered, first, last),
        stored_days.load_metered(db, metered, first, last),
    )
    benchmarks = {}
    for name in sorted({benchmark.id for station in metered.values() for benchmark in station.benchmarks}):
        buyers = [one.id for one in metered.values() if any(other.id == name for other in one.benchmarks)]
        benchmarks[name] = series.load(db, series.benchmark(name), buyers, first, last)
    return meter[~on_days(meter, days[days["meter_flag"].isin(NO_MEASUREMENT)])], benchmarks


def _save_errors(context: Context, table: pd.DataFrame, observations: pd.DataFrame) -> None:
    series.drop(context.db, series.POWER_ERRORS, table[["station", "date"]].drop_duplicates())
    series.save(context.db, series.POWER_ERRORS, daily_sums(table, observations, context.config.bids))


def _rescore_power(db: Db, ids: list[str], today: date) -> None:
    errors, rows = series.load(db, series.POWER_ERRORS, ids, today - LONGEST_WINDOW, today - ONE_DAY), []
    keys = [*(key for key in SCORE_KEYS if key != "date"), "compared", "model"]
    for days in scores.WINDOWS if len(errors) else ():
        window = errors[errors["date"] >= pd.Timestamp(today - timedelta(days=days))]
        totals = window.groupby(keys, observed=True)[list(SUM_COLUMNS)].sum()
        for key, values in zip(totals.index, totals.to_numpy(float).tolist(), strict=True):
            sums = json.dumps(dict(zip(SUM_COLUMNS, values, strict=True)))
            rows.append(dict(zip(keys, key, strict=True)) | {"window_days": days, "sums": sums})
    scores.replace_power_scores(db, ids, rows)
