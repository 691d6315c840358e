"""Committing a message together with its deliveries."""

import logging
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

from pydantic_core import to_json

from clearcast import messages
from clearcast.forecasting.composing import Issue, Message
from clearcast.jobs.context import Context
from clearcast.jobs.due import key_of, too_late_since
from clearcast.store import forecasts, outbox
from clearcast.times import ONE_DAY, from_unix, iso_utc, local_date, local_moment

log = logging.getLogger(__name__)


def announce_forecast(
    context: Context,
    message: Message,
    slot_time: datetime | None,
    more_columns: Mapping[str, Any],
    probability_below: str | None = None,
    text: str | None = None,
) -> None:
    """A station's or a portfolio's. `text` is its JSON, where that exists already."""
    owner = message.get("station") or message["portfolio"]
    issued_at = datetime.fromisoformat(message["issued_at"])
    row = {name: message[name] for name in ("id", "date", "slot", "days_ahead", "status", "late")}
    row |= {"station": owner, "issued_at": int(issued_at.timestamp())}
    row["slot_at"] = int((slot_time or issued_at).timestamp())
    if (two := message.get("two_class")) and (three := message["three_class"]):
        row |= zip(
            ("two", "three_low", "three_high"), (*two["thresholds"], *three["thresholds"]), strict=True
        )
        row |= {"published_2": two["class"], "published_3": three["class"]}
    kind = messages.FORECAST_ISSUED if "station" in message else messages.PORTFOLIO_ISSUED
    _announce(context, owner, kind, issued_at, message, text or to_json(message).decode())
    forecasts.add_forecast(context.db, row | dict(more_columns), probability_below)


def announce_miss(context: Context, issue: Issue) -> None:
    """Its message does not depend on when the miss was noticed, so it is the same after a restore."""
    config, now = context.config, context.now()
    forecasts.add_miss(context.db, key_of(issue), now)
    log.warning("missed %s", issue.id)
    is_station = issue.owner in config.by_id
    message = issue.head("station" if is_station else "portfolio") | {"id": f"{issue.id}_missed"}
    # Nobody is still waiting for an earlier day.
    awaited = issue.date >= local_date(_timezone(context, issue.owner, message), from_unix(now))
    if awaited and not forecasts.has_message(context.db, message["id"]):
        kind = messages.FORECAST_MISSED if is_station else messages.PORTFOLIO_MISSED
        _announce(
            context, issue.owner, kind, too_late_since(config, issue), message, to_json(message).decode()
        )


def _announce(context: Context, owner: str, kind: str, at: datetime, message: Message, text: str) -> None:
    forecasts.add_message(context.db, message["id"], kind, iso_utc(at), text)
    if hooks := [hook.id for hook in context.config.webhooks if hook.wants(owner, message["slot"])]:
        day_end = local_moment(
            _timezone(context, owner, message), date.fromisoformat(message["date"]) + ONE_DAY
        )
        # One that is taken back from its file after its day was most likely delivered, and is not owed.
        if day_end.timestamp() > (now := context.now()):
            outbox.queue(context.db, hooks, message["id"], owner, now, day_end.timestamp())


def _timezone(context: Context, owner: str, message: Message) -> str:
    config = context.config
    return message.get("timezone") or config.timezone_of(config.owner(owner))
