"""Issuing what is due. Each forecast is committed together with its deliveries."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

from clearcast.config import Portfolio, Station
from clearcast.forecasting.composing import PROBABILITY_DECIMALS, Issue, Message, station_messages
from clearcast.forecasting.day_ahead import DayForecasts
from clearcast.forecasting.sky_classes import class_forecasts
from clearcast.forecasting.verification import rows_to_score
from clearcast.jobs.adopt import adopt_if_filed
from clearcast.jobs.announce import announce_forecast, announce_miss
from clearcast.jobs.context import Context
from clearcast.jobs.due import Due, issue_requests, key_of, note_settled, still_in_time
from clearcast.jobs.forecast_days import forecast_days
from clearcast.jobs.portfolios import PortfolioIssue
from clearcast.jobs.verify import check_days
from clearcast.models.distribution import KNOTS
from clearcast.store import findings, models, series, stations
from clearcast.store.connection import writing
from clearcast.store.forecasts import ForecastKey
from clearcast.store.scores import WITH_PROBABILITIES
from clearcast.times import from_unix

log = logging.getLogger(__name__)
LOGGED_SINGLY = 20  # With more stations, the log gives only counts.
_KNOT_NAMES = [f"{knot:g}" for knot in KNOTS]


@dataclass(frozen=True)
class Made:
    """A batch of forecasts that are ready to be committed. The lists have an item for each request."""

    issues: list[Issue]
    forecasts: DayForecasts
    messages: list[Message]
    columns: list[dict[str, Any]]  # Of the table `forecasts`: each model's classes and probabilities.
    distributions: list[str | None]
    to_score: pd.DataFrame


def issue(context: Context, dues: Sequence[Due], late: Collection[str] = ()) -> None:
    """`late` are stations whose sources are still being read. A portfolio does not wait for them."""
    logged_singly = len(dues) <= LOGGED_SINGLY
    of_portfolios = [due for due in dues if isinstance(due.owner, Portfolio)]
    done = _settle_the_past(context, of_portfolios)
    of_total = _to_issue(context, of_portfolios, done).values()
    portfolios = [PortfolioIssue(context, one, late) for several in of_total for one in several]
    for batch in context.batches([due for due in dues if isinstance(due.owner, Station)]):
        done |= _settle_the_past(context, batch)
        wanted = _to_issue(context, batch, done)
        made = context.together(wanted, partial(_make, context, _whole_second(context)))
        with writing(context.db):
            for part in made:
                done |= _commit(context, part, logged_singly)
            # Should the fault lie in a station's model, a new one mends it.
            models.outdate(context.db, wanted.keys() - {one.owner for part in made for one in part.issues})
            note_settled(context, batch, done)
        for portfolio in portfolios:
            for part in made:
                portfolio.offer(part.forecasts, part.issues, part.messages)
    for portfolio in portfolios:
        if context.stopping.is_set():
            return
        with context.alone(portfolio.issue.owner):
            portfolio.complete_and_commit(_whole_second(context))
            done.add(key_of(portfolio.issue))
    with writing(context.db):
        note_settled(context, of_portfolios, done)


def _whole_second(context: Context) -> datetime:
    return from_unix(int(context.now()))


def _settle_the_past(context: Context, dues: Sequence[Due]) -> set[ForecastKey]:
    """Take back what went out before a restore, and count the rest that is too late as missed."""
    done = adopt_if_filed(context, (one for due in dues for one in (*due.misses, *due.forecasts)))
    if misses := [one for due in dues for one in due.misses if key_of(one) not in done]:
        with writing(context.db):
            for one in misses:
                with context.alone(one.owner), writing(context.db):
                    announce_miss(context, one)
                    done.add(key_of(one))
    return done


def _to_issue(context: Context, dues: Sequence[Due], done: set[ForecastKey]) -> dict[str, list[Issue]]:
    """By owner. Their time may have run out while others were being made."""
    undone = [one for due in dues for one in due.forecasts if key_of(one) not in done]
    timely, wanted = still_in_time(context.config, undone, from_unix(context.now())), {}
    for due in dues:
        issues = [one for one in due.forecasts if key_of(one) in timely]
        issues.sort(key=lambda one: one.lead.slot_time(one.date))
        if issues:
            wanted[due.owner.id] = [
                replace(one, later_slots=sum(later.date == one.date for later in issues[position + 1 :]))
                for position, one in enumerate(issues)
            ]
    return wanted


def _make(context: Context, now: datetime, wanted: Mapping[str, list[Issue]]) -> Made:
    issues = [one for several in wanted.values() for one in several]
    forecasts = forecast_days(context, issue_requests(issues, now), now)
    check_days(context, {name: forecasts.records.stations[name] for name in wanted}, forecasts.records.days)
    classes = stations.classes(context.db, wanted)
    by_model = class_forecasts(forecasts.sky, classes)
    published = by_model[by_model["model"] == "published"]
    reasons = findings.degrading_reasons(context.db, wanted)
    messages = station_messages(forecasts, published, issues, classes, reasons, now)

    below = forecasts.sky.distributions["published"].cdf.round(PROBABILITY_DECIMALS).tolist()
    distributions = [
        to_json(dict(zip(_KNOT_NAMES, row, strict=True))).decode() if message["index"] else None
        for row, message in zip(below, messages, strict=True)
    ]
    to_score = pd.DataFrame()
    if forecasts.power and forecasts.scenarios:
        # A plant without a meter is never scored.
        slots = [one.lead.slot if forecasts.records.stations[one.owner].meter else None for one in issues]
        to_score = rows_to_score(forecasts.scenarios, forecasts.power.references, forecasts.requests, slots)
    return Made(issues, forecasts, messages, _class_columns(by_model, len(issues)), distributions, to_score)


def _class_columns(by_model: pd.DataFrame, requests: int) -> list[dict[str, Any]]:
    columns: list[dict[str, Any]] = [{} for _ in range(requests)]
    below = np.column_stack([by_model["p1_of_2"], by_model["p1_of_3"], 1 - by_model["p3_of_3"]]).tolist()
    rows = zip(
        *(by_model[name].tolist() for name in ("request", "model", "class_2", "class_3")), below, strict=True
    )
    for request, model, class_2, class_3, probabilities in rows:
        columns[request] |= {f"{model}_2": class_2, f"{model}_3": class_3}
        if model in WITH_PROBABILITIES:
            names = (f"{model}_below_{threshold}" for threshold in ("two", "three_low", "three_high"))
            columns[request] |= zip(names, probabilities, strict=True)
    return columns


def _commit(context: Context, made: Made, logged_singly: bool) -> set[ForecastKey]:
    done = set()
    for one, message, columns, distribution in zip(
        made.issues, made.messages, made.columns, made.distributions, strict=True
    ):
        with context.alone(one.owner), writing(context.db):
            announce_forecast(context, message, one.lead.slot_time(one.date), columns, distribution)
            done.add(key_of(one))
            level = logging.INFO if logged_singly else logging.DEBUG
            log.log(level, "issued %s (%s%s)", one.id, message["status"], ", late" * message["late"])
    series.extend(context.db, series.POWER_FORECASTS, made.to_score)
    context.done["forecast"] += len(done)
    if not logged_singly:
        log.info("issued %d forecasts", len(done))
    return done
