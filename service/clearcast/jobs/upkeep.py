"""Retention, and the daily backup."""

import sqlite3
from datetime import date, timedelta
from itertools import groupby

from clearcast.jobs.context import BATCH, Context
from clearcast.outputs import files
from clearcast.store import backups, forecasts, jobs, outbox, scores, series
from clearcast.store.connection import StoreError, explain, writing
from clearcast.times import DAY_S, local_moment


def upkeep(context: Context) -> None:
    _retain(context)
    _back_up(context)


def _retain(context: Context) -> None:
    """Only days on which Clearcast issued count, so neither a wild clock nor an outage ages anything."""
    db, config = context.db, context.config
    if first_kept := forecasts.issue_day_before(db, context.now(), config.service.keep_days):
        _remove_files(context, first_kept)
        with writing(db):
            outbox.forget(db, local_moment("UTC", first_kept).timestamp())
    if first_scored := forecasts.issue_day_before(db, context.now(), max(scores.WINDOWS)):
        owners = [*(station.id for station in config.stations if station.meter), *config.portfolio_by_id]
        for batch in context.batches(owners):
            context.give_way()
            with writing(db):
                for kind in (series.POWER_FORECASTS, series.UPDATE_FORECASTS, series.POWER_ERRORS):
                    series.drop_before(db, kind, batch, first_scored - timedelta(days=1))


def _remove_files(context: Context, first_kept: date) -> None:
    for batch in context.batches(forecasts.with_files_before(context.db, first_kept), 10 * BATCH):
        for station, keys in groupby(batch, lambda key: key.station):
            with context.alone(station):
                for key in keys:
                    files.remove(files.folder(context.config), key)
        with writing(context.db):
            forecasts.note_files_deleted(context.db, batch)


def _back_up(context: Context) -> None:
    db, service, now = context.db, context.config.service, context.now()
    if not service.backups:
        return

    def go_on() -> bool:
        context.beat()
        return not context.stopping.is_set()

    last = jobs.last_success(db, "backup")
    try:
        # One that exists is never replaced: after a restore, or a step of the clock, it may be the better.
        if not backups.daily_path(service.state_dir, now).exists():
            backups.make_daily(db, service.state_dir, now, go_on)
        elif last and last // DAY_S == now // DAY_S:
            return
        backups.settle(db, service.state_dir, now, service.backups)
    except (sqlite3.Error, OSError, StoreError) as error:
        if go_on():
            context.trouble("no backup was made", explain(error, service.state_dir), "backup")
