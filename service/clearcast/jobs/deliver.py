"""Emptying the outbox, with a thread for each webhook. A delivery is marked done only after its 2xx."""

import logging
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import wait
from functools import partial

from clearcast.config import Webhook
from clearcast.jobs.context import Context, backoff_s
from clearcast.net import Client
from clearcast.outputs.webhooks import DeliveryError, send
from clearcast.store import outbox
from clearcast.store.connection import writing

log = logging.getLogger(__name__)


class _Unnoted(Exception):
    """Calls were made, and the database could not take their outcome."""

    def __init__(self, note: Callable[[], None]) -> None:
        self.note = note


def deliver(context: Context) -> None:
    """Starts the sending, and does not wait for it."""
    db, now = context.db, context.now()
    try:
        finish(context, 0)
        for name, count in outbox.expire(db, now).items():
            log.warning("%s: dropped %d deliveries whose day is over", name, count)
    finally:  # What is committed goes out, even while nothing can be written.
        for webhook in context.config.webhooks:
            if webhook.id not in context.sends and outbox.due(db, webhook.id, now, now, limit=1):
                context.sends[webhook.id] = context.senders.submit(partial(_drain, context, webhook))


def finish(context: Context, patience_s: float | None = None) -> None:
    wait(context.sends.values(), patience_s)
    for name in [name for name, sending in context.sends.items() if sending.done()]:
        if isinstance(error := context.sends[name].exception(), _Unnoted):
            # Until this works the webhook stays busy, or a full disk would repeat its calls without end.
            with context.running("deliver"):
                error.note()
            del context.sends[name]
        else:
            context.sends.pop(name).result()


def _drain(context: Context, webhook: Webhook) -> None:
    # Retries that fall due on the way wait for the next call, so that this one ends.
    started = context.now()
    with context.running("deliver"), Client() as client:
        while (
            not context.stopping.is_set()
            and webhook in context.newest_config.webhooks  # A reload may have changed or removed it.
            and (rows := outbox.due(context.db, webhook.id, context.now(), started, limit=50))
        ):
            _send_some(context, client, webhook, rows)


def _send_some(context: Context, client: Client, webhook: Webhook, rows: list[sqlite3.Row]) -> None:
    """Successes are noted together, at least each second: a crash can repeat those, under the same ids."""
    sent, failure, deadline = [], None, time.monotonic() + 1
    for row in rows:
        try:
            send(client, webhook, row["message"], row["type"], row["timestamp"], row["data"])
        except DeliveryError as error:
            failure = error
            break
        sent.append(row["message"])
        if time.monotonic() > deadline or context.stopping.is_set():
            break

    def note() -> None:
        with writing(context.db):
            if sent:
                outbox.delivered(context.db, webhook.id, sent, context.now())
            if failure and webhook in context.newest_config.webhooks:
                _put_off(context, webhook.id, row, failure)

    try:
        note()
    except sqlite3.OperationalError:
        raise _Unnoted(note) from None


def _put_off(context: Context, webhook: str, row: sqlite3.Row, failure: DeliveryError) -> None:
    db = context.db
    in_a_row = outbox.failures_in_a_row(db, webhook)
    wait_s = max(failure.retry_after_s, backoff_s(row["attempts"], 5, 900))
    pause_s = max(failure.retry_after_s, backoff_s(in_a_row, 5, 300)) if failure.whole_endpoint else None
    outbox.failed(db, webhook, row["message"], str(failure), context.now(), wait_s, pause_s, failure.gone)
    then = (
        "nothing more is sent until `clearcast webhooks test` succeeds"
        if failure.gone
        else f"next try in {max(wait_s, pause_s or 0):.0f} s"
    )
    context.trouble(webhook, f"{row['message']}: {failure}; {then}")
