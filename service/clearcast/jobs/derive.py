"""Bringing the days up to date with what they rest on: the clock and the settings."""

from collections.abc import Mapping
from datetime import date, datetime
from functools import partial

import pandas as pd

from clearcast.config import Station
from clearcast.guidance.intake import to_guidance
from clearcast.jobs.context import Context
from clearcast.series.days import assess_days
from clearcast.series.lookup import on_days
from clearcast.series.quantities import GHI, POWER
from clearcast.series.readings import as_samples, to_readings
from clearcast.series.samples import Samples
from clearcast.store import days as stored_days
from clearcast.store import models, series, stations
from clearcast.store.connection import Db, writing
from clearcast.tables import concat_stations, station_column
from clearcast.times import from_unix, local_date
from clearcast.times.columns import day_starts


def close_days(context: Context) -> None:
    """A day that was last assessed before its end is now whole, or has a gap."""
    now, by_id = from_unix(context.now()), context.config.by_id
    opened = [(by_id[name], day) for name, day in stations.open_days(context.db).items() if name in by_id]
    over = [(station, day) for station, day in opened if day < local_date(station.timezone, now)]
    for batch in context.batches(over):
        with writing(context.db):
            context.together(
                {station.id: (station, day) for station, day in batch}, partial(_close, context.db, now)
            )


def _close(db: Db, now: datetime, opened: Mapping[str, tuple[Station, date]]) -> None:
    sites = {name: station for name, (station, _) in opened.items()}
    days = pd.DataFrame(
        {"station": station_column(opened, 1), "date": pd.to_datetime([day for _, day in opened.values()])}
    )
    sensors = [name for name, station in sites.items() if station.source]
    readings = series.load(db, series.quarter_hours("source"), sensors, *series.date_span(days))
    stored_days.save(db, assess_days(sites, readings[on_days(readings, days)], now))
    stations.note_meter_changed(db, [(name, day) for name, (station, day) in opened.items() if station.meter])
    stations.update(db, {name: {"open_date": None} for name in opened})


def derive_anew(db: Db, station: Station, old_timezone: str, now: datetime) -> None:
    """After a change of position, zone or `exclude`. It goes by what is stored, which the source may lack."""
    own = {station.id: station}
    series.drop_all(db, series.SCREENED_METER, own)
    old_days = stored_days.listed(db, station.id)
    stored_days.drop(db, old_days)
    for feed, quantity in (("source", GHI), ("meter", POWER)):
        totals, quarters = (
            series.load(db, kind(feed), own) for kind in (series.totals, series.quarter_hours)
        )
        if len(totals):
            totals = totals.assign(
                start=day_starts(own, totals), sample_end=day_starts(own, totals, days_later=1)
            )
        if len(quarters):
            quarters = to_readings(own, {station.id: as_samples(quarters, quantity)}, quantity)
            quarters = quarters[~on_days(quarters, totals)]
        readings = concat_stations([totals, quarters])
        if readings.empty:
            continue
        readings = readings.sort_values("start", ignore_index=True)
        series.drop_all(db, series.quarter_hours(feed), own)
        series.save_readings(db, feed, readings)
        if feed == "source":
            stored_days.save(db, assess_days(own, readings, now))
        else:
            stored_days.drop_metered(db, old_days)
            stations.note_meter_changed(db, [(station.id, series.date_span(readings)[0])])
    if old_timezone != station.timezone and len(guidance := series.load(db, series.GUIDANCE, own)):
        series.drop_all(db, series.GUIDANCE, own)
        samples = Samples(guidance.drop(columns=["station", "date"]))
        series.save(db, series.GUIDANCE, to_guidance(own, {station.id: samples}))
    models.outdate(db, own)
