"""What a meter's new readings give: their faults, the days' energy, and without a sensor the index."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import partial

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.forecasting.day_ahead import history_needed
from clearcast.forecasting.station_model import plants_of
from clearcast.jobs.context import Context
from clearcast.jobs.records import load_models, metering_records
from clearcast.plant import PlantModel, equivalent_readings, meter_days, screen
from clearcast.series.days import assess_days
from clearcast.series.lookup import between_dates
from clearcast.series.records import Records
from clearcast.store import days as stored_days
from clearcast.store import series, stations
from clearcast.store.connection import Db, writing
from clearcast.tables import per_row
from clearcast.times import ONE_DAY, from_unix

STATION_DAYS_AT_ONCE = 2000  # Of meters that are worked on together; it bounds memory.
LONGEST_SPAN = timedelta(days=800)  # The same for one meter with many years.


def derive_metered_days(context: Context, chosen: Mapping[str, Station]) -> None:
    """For those of the stations whose meter has changed."""
    now = from_unix(context.now())
    changed = stations.meter_changes(context.db, [name for name, station in chosen.items() if station.meter])
    for group in _of_similar_span(changed, now.date()):
        context.give_way()
        with writing(context.db):
            context.together({name: chosen[name] for name in group}, partial(_derive, context.db, now))
        context.beat()


def _of_similar_span(first_dates: Mapping[str, date], today: date) -> Iterator[list[str]]:
    group: list[str] = []
    for name in sorted(first_dates, key=first_dates.__getitem__):
        if group and (len(group) + 1) * (today - first_dates[group[0]]).days > STATION_DAYS_AT_ONCE:
            yield group
            group = []
        group.append(name)
    if group:
        yield group


def _derive(db: Db, now: datetime, metered: Mapping[str, Station]) -> None:
    if not (first_dates := stations.meter_changes(db, metered)):  # Another job may have come first.
        return
    metered = {name: metered[name] for name in first_dates}
    plants = plants_of(metered, load_models(db, metered, ["plant"])[0])
    first = min(first_dates.values())
    while (last := first + LONGEST_SPAN) < now.date():
        _derive_span(db, now, metering_records(db, metered, first, last), plants, first_dates)
        first = last + ONE_DAY
        first_dates = {name: max(own, first) for name, own in first_dates.items()}
    _derive_span(db, now, metering_records(db, metered, first, date.max), plants, first_dates)
    stations.note_derived(db, first_dates)


def _derive_span(
    db: Db, now: datetime, records: Records, plants: Mapping[str, PlantModel], first_dates: Mapping[str, date]
) -> None:
    metered = records.stations

    def changed(table: pd.DataFrame) -> pd.DataFrame:
        """Earlier days were loaded only to judge these by."""
        if table.empty:
            return table
        first = per_row(table, first_dates, np.datetime64)
        return table[table["date"].to_numpy() >= first].reset_index(drop=True)

    screening = screen(plants, records)
    screened = changed(screening.meter) if screening else pd.DataFrame()
    stored_days.save_metered(
        db, meter_days(plants, replace(records, meter=changed(records.meter), screened=screened))
    )
    unsensed = [name for name in plants if not metered[name].source]
    if screening and unsensed:
        readings = changed(equivalent_readings(plants, records, screening))
        stored_days.save(db, assess_days(metered, readings[readings["station"].isin(unsensed)], now))

    first_needed, _ = history_needed(metered, now)
    series.drop_before(db, series.SCREENED_METER, metered, first_needed)
    series.save(db, series.SCREENED_METER, between_dates(screened, first_needed, date.max))
