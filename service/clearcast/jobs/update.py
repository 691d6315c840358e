"""Updates within the day. Only the newest is kept, and one that is missed is not made up."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import partial

import numpy as np
import pandas as pd
from pydantic_core import to_json

from clearcast import messages
from clearcast.config import Portfolio, Station, UpdateSlot
from clearcast.forecasting.composing import Message, add_power, bare_profiles
from clearcast.forecasting.portfolio import Totalling, market_days, member_days, rest_of_days
from clearcast.forecasting.schedule import sun_is_up, update_time
from clearcast.forecasting.station_model import plants_of
from clearcast.forecasting.update_messages import sealed, station_updates, update_head, update_reasons
from clearcast.forecasting.verification import at_scored_leads, power_table, to_score
from clearcast.forecasting.within_day import update_days
from clearcast.jobs import ingest
from clearcast.jobs.context import Context
from clearcast.jobs.metering import derive_metered_days
from clearcast.jobs.portfolios import Members
from clearcast.jobs.publish import write_files
from clearcast.jobs.records import load_models, update_records
from clearcast.jobs.update_bases import load_bases
from clearcast.models.intervals import IntervalForecast
from clearcast.outputs import files
from clearcast.scenarios import draw_scenarios
from clearcast.series.quantities import POWER
from clearcast.store import findings, outbox, series, updates
from clearcast.store.connection import writing
from clearcast.tables import per_row, station_column
from clearcast.times import MINUTE_S, QUARTER_S, from_unix, local_date
from clearcast.times.columns import as_moments, iso_moments

SOURCE_PATIENCE_S = 2  # An update is worth more on time than with a slow source's last reading.
UPDATES_KEPT_WAITING = 2  # An update that cannot be delivered lapses after this many of its slot's steps.


@dataclass
class _PortfolioUpdate:
    portfolio: Portfolio
    period: pd.DataFrame
    days: set[tuple[str, date]]  # Of its members.
    total: Totalling
    members: Members
    observed_at: list[pd.Timestamp] = field(default_factory=list)


def next_update(context: Context) -> float | None:
    config, now = context.config, from_unix(context.now())
    zones = {config.timezone_of(owner) for owner in config.owners} if config.update_slots else set()
    times = (
        update_time(slot, zone, now) + timedelta(minutes=slot.every_minutes)
        for slot in config.update_slots
        for zone in zones
    )
    return min((moment.timestamp() for moment in times), default=None)


def read_and_update(context: Context) -> None:
    """The daemon's job: the sources are read first."""
    config, ids = context.config, dict[str, None]()
    for slot in config.update_slots:
        for owner in _due(context, slot):
            ids |= dict.fromkeys(owner.stations if isinstance(owner, Portfolio) else [owner.id])
    if ids:
        context.give_way()
        unanswered = ingest.ingest(context, [config.by_id[name] for name in ids], SOURCE_PATIENCE_S)
        update(context, ingest.late_stations(unanswered))


def update(context: Context, late: Collection[str] = ()) -> None:
    """`late` are stations whose sources are still being read."""
    for slot in context.config.update_slots:
        if due := _due(context, slot):
            _update(context, slot, due, late)


def _due(context: Context, slot: UpdateSlot) -> list[Station | Portfolio]:
    """Those whose sun is up, and that have had no update since the slot's last time."""
    config, now = context.config, from_unix(context.now())
    table = pd.DataFrame(
        {"station": station_column(config.by_id, 1), "issue_time": pd.Timestamp(now).floor("s")}
    )
    sunlit = dict(zip(config.by_id, sun_is_up(config.by_id, table).tolist(), strict=True))
    issued_at, due = updates.issued_at(context.db), list[Station | Portfolio]()
    for owner in config.owners:
        lit = any(map(sunlit.__getitem__, owner.stations if isinstance(owner, Portfolio) else [owner.id]))
        if lit and slot in config.update_slots_of(owner):
            since = update_time(slot, config.timezone_of(owner), now).timestamp()
            # A clock that steps back a little must not bring an id round again.
            if (
                not since
                <= issued_at.get((owner.id, slot.name), 0)
                <= now.timestamp() + slot.every_minutes * MINUTE_S
            ):
                due.append(owner)
    return due


def _update(
    context: Context, slot: UpdateSlot, due: Sequence[Station | Portfolio], late: Collection[str]
) -> None:
    now = from_unix(int(context.now()))
    own = {one.id: local_date(one.timezone, now) for one in due if isinstance(one, Station)}
    portfolios = [_begin(context, slot, one, now, late) for one in due if isinstance(one, Portfolio)]
    wanted = {name: {day} for name, day in own.items()}
    for name, day in (day for portfolio in portfolios for day in portfolio.days):
        wanted.setdefault(name, set()).add(day)
    for batch in context.batches(sorted(wanted)):
        context.give_way()
        work = partial(_update_stations, context, slot, now, own, portfolios)
        context.together({name: wanted[name] for name in batch}, work)
    for portfolio in portfolios if not context.stopping.is_set() else ():
        with context.alone(portfolio.portfolio.id):
            _finish(context, slot, portfolio, now)


def _begin(
    context: Context, slot: UpdateSlot, portfolio: Portfolio, now: datetime, late: Collection[str]
) -> _PortfolioUpdate:
    timezone, stations = (
        slot.timezone or context.config.timezone_of(portfolio),
        context.config.members_of(portfolio),
    )
    today = np.array([local_date(timezone, now)], "datetime64[s]")
    period = rest_of_days(market_days(timezone, today, pd.DatetimeIndex([now])))
    days = member_days(stations, period)
    return _PortfolioUpdate(
        portfolio,
        period,
        set(zip(days["station"], days["date"].dt.date, strict=True)),
        Totalling(portfolio, stations, period, timedelta(seconds=QUARTER_S)),
        Members(context, portfolio.stations, late),
    )


def _update_stations(
    context: Context,
    slot: UpdateSlot,
    now: datetime,
    own: Mapping[str, date],
    portfolios: Sequence[_PortfolioUpdate],
    wanted: Mapping[str, set[date]],
) -> None:
    """`own` has the day of each station that gets an update itself, and not only as a member."""
    db, stations = context.db, {name: context.config.by_id[name] for name in wanted}
    days = [(name, day) for name, several in wanted.items() for day in sorted(several)]
    rows = pd.DataFrame(
        {
            "station": station_column(wanted, [len(several) for several in wanted.values()]),
            "date": np.array([day for _, day in days], "datetime64[s]"),
            "issue_time": as_moments(np.full(len(days), now.timestamp())),
            "request": np.arange(len(days)),
            "days_ahead": 0,
            "own": [own.get(name) == day for name, day in days],
        }
    )
    derive_metered_days(context, stations)
    records = update_records(db, stations, *series.date_span(rows))
    bases, lacks = load_bases(context, stations, rows, records.guidance, now)
    models, _ = load_models(db, stations, ["plant", "dependence"])
    updated = update_days(records, plants_of(stations, models), bases, rows)
    found = findings.degrading_reasons(db, stations)
    reasons = update_reasons(
        updated, stations, [[*one, *found.get(name, ())] for one, (name, _) in zip(lacks, days, strict=True)]
    )

    scenarios, scored = None, pd.DataFrame()
    if power := updated.get(POWER):
        dependences = {name: model.dependence for name, model in models.items()}
        scenarios = draw_scenarios(dependences, power.forecast, power.updates, stations)
        metered = power.updates["own"] & per_row(power.updates, stations, lambda station: bool(station.meter))
        scored = _to_score(
            power.forecast.take(metered.to_numpy()[power.forecast.intervals["request"]]), power.updates, slot
        )
    _commit(context, slot, station_updates(slot, updated, scenarios, reasons, now), scored)
    if not (power and scenarios):
        return
    for portfolio in portfolios:
        rows_used = [
            row for row, number in enumerate(power.updates["request"]) if days[number] in portfolio.days
        ]
        if rows_used:
            portfolio.total.add(scenarios, pd.DataFrame({"request": rows_used, "period": 0}))
            portfolio.observed_at += power.updates["last_observed_at"].iloc[rows_used].dropna().tolist()
        for number in power.updates["request"].iloc[rows_used]:
            portfolio.members.note(days[number][0], reasons[number])


def _finish(context: Context, slot: UpdateSlot, one: _PortfolioUpdate, now: datetime) -> None:
    needed = {name for name, _ in one.days}
    if not one.members.added:
        return
    forecast = one.total.result(without=needed - one.members.added).forecast
    profiles = {
        request: [row | {"ghi_w_m2": None} for row in rows]
        for request, rows in bare_profiles(forecast.power).items()
    }
    energies = add_power(profiles, forecast.power, forecast.energy(since=one.period["issue_time"]), [slot])
    message = update_head("portfolio", one.portfolio.id, slot, one.period["date"].iloc[0].date(), now)
    message |= one.members.fields(needed) | {
        "last_observed_at": iso_moments(pd.DatetimeIndex([max(one.observed_at)]))[0]
        if one.observed_at
        else None,
        "energy_kwh": energies[0],
        "profile": profiles[0],
    }
    scored = _to_score(forecast.power, one.period.assign(days_ahead=0), slot)
    _commit(context, slot, [message], scored[:0] if message["left_out"] else scored)


def _to_score(forecast: IntervalForecast, rows: pd.DataFrame, slot: UpdateSlot) -> pd.DataFrame:
    return (
        to_score(at_scored_leads(power_table(forecast, rows, slot)))
        if len(forecast.intervals)
        else pd.DataFrame()
    )


def _commit(context: Context, slot: UpdateSlot, made: Sequence[Message], scored: pd.DataFrame) -> None:
    db, now, texts = context.db, context.now(), {}
    with writing(db):
        for message in map(sealed, made):
            owner = message.get("station") or message["portfolio"]
            row: Message = {name: message[name] for name in ("id", "slot", "date")} | {
                "station": owner,
                "type": messages.FORECAST_UPDATED if "station" in message else messages.PORTFOLIO_UPDATED,
                "timestamp": message["issued_at"],
                "issued_at": int(datetime.fromisoformat(message["issued_at"]).timestamp()),
                "data": to_json(message).decode(),
            }
            updates.replace(db, row)
            hooks = [hook.id for hook in context.config.webhooks if hook.wants_updates(owner, slot.name)]
            outbox.queue(
                db, hooks, row["id"], owner, now, now + UPDATES_KEPT_WAITING * slot.every_minutes * MINUTE_S
            )
            texts[owner] = {files.UPDATE: row["data"] + "\n"}
        series.extend(db, series.UPDATE_FORECASTS, scored)
    context.done["update"] += len(made)
    write_files(context, texts)
