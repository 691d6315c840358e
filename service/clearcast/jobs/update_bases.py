"""The bases of updates, kept in the database from one update to the next."""

from collections.abc import Mapping
from datetime import datetime

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.forecasting.schedule import nearest_lead
from clearcast.forecasting.within_day import bases_of, newest_guidance_s, without_limits
from clearcast.jobs.context import Context
from clearcast.jobs.forecast_days import forecast_days
from clearcast.models.intervals import LEVELS, IntervalForecast
from clearcast.series.lookup import find_rows, rows_of_days
from clearcast.store import series
from clearcast.store.connection import writing
from clearcast.tables import concat_stations, per_row
from clearcast.times.columns import unix_seconds

_LEVEL_NAMES = [f"quantile_{level:g}" for level in LEVELS]
_LACKS = ("missing_guidance", "old_guidance", "little_history", "little_meter_history")


def load_bases(
    context: Context,
    stations: Mapping[str, Station],
    updates: pd.DataFrame,
    guidance: pd.DataFrame,
    now: datetime,
) -> tuple[dict[str, IntervalForecast], list[list[str]]]:
    """By quantity, with `request` as the row of `updates`; and what each one's base lacked."""
    stored = series.load(context.db, series.UPDATE_BASE, stations, *series.date_span(updates))
    made_s = np.zeros(len(updates))
    if len(stored):
        days = stored.drop_duplicates(["station", "date"])
        made_s = np.append(unix_seconds(days["made_at"]), 0)[find_rows(days, updates, "date")]
    renewed = (made_s == 0) | (made_s < newest_guidance_s(guidance, updates)) | (made_s > now.timestamp())
    if renewed.any():
        _renew(context, stations, updates[renewed].reset_index(drop=True), now)
        stored = series.load(context.db, series.UPDATE_BASE, stations, *series.date_span(updates))

    lacks: list[list[str]] = [[] for _ in range(len(updates))]
    rows, request = rows_of_days(stored, updates)
    if not len(rows):
        return {}, lacks
    table = stored.take(rows).assign(request=request)
    for number, *lacked in table.drop_duplicates("request")[["request", *_LACKS]].itertuples(index=False):
        lacks[number] = [name for name, holds in zip(_LACKS, lacked, strict=True) if holds]
    bases = {}
    for quantity, part in table.groupby("quantity", observed=True):
        own = part.reset_index(drop=True)
        quantiles = own[_LEVEL_NAMES].astype(float).set_axis(LEVELS, axis="columns")
        bases[str(quantity)] = IntervalForecast(
            own[["request", "station", "start", "end", "clear"]], quantiles
        )
    return bases, lacks


def _renew(context: Context, stations: Mapping[str, Station], updates: pd.DataFrame, now: datetime) -> None:
    lead = per_row(updates, stations, lambda station: nearest_lead(context.config, station))
    requests = updates[["station", "date", "issue_time"]].assign(lead=pd.Categorical(lead))
    forecasts, tables = without_limits(forecast_days(context, requests, now)), []
    lacks = {name: np.array([name in reasons for reasons in forecasts.reasons]) for name in _LACKS}
    for quantity, base in bases_of(forecasts).items():
        request = base.intervals["request"].to_numpy()
        table = base.intervals[["station", "start", "end", "clear"]].assign(
            date=requests["date"].to_numpy()[request],
            made_at=requests["issue_time"].array[request],
            quantity=pd.Categorical([quantity]).repeat(len(request)),
            **{name: lacked[request] for name, lacked in lacks.items()},
        )
        tables.append(
            pd.concat([table, base.quantiles.set_axis(_LEVEL_NAMES, axis="columns")], axis="columns")
        )
    with writing(context.db):
        series.drop_before(context.db, series.UPDATE_BASE, stations, series.date_span(updates)[0])
        series.save(context.db, series.UPDATE_BASE, concat_stations(tables))
