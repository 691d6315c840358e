"""The series of `power_series`, from the database: for the API and for power.json alike."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np
import pandas as pd

from clearcast.config import Config, Portfolio, Station
from clearcast.outputs.power_series import DEFAULT_HOURS, Measured, PowerSeries, power_series
from clearcast.series.lookup import find_rows
from clearcast.solar.clear_sky import clear_sky_at
from clearcast.store import forecasts, series, updates
from clearcast.store.connection import Db
from clearcast.tables import Floats, consecutive, station_column
from clearcast.times import ONE_DAY, QUARTER_S, QUARTERS_PER_HOUR, from_unix, local_date, local_moment
from clearcast.times.columns import as_moments

AWAKE_COS_ZENITH = 0.05  # With the sun under 3°, an inverter that is silent gives nothing.
FALSE_READINGS = ("stuck", "impossible")  # With any other fault, the meter still shows what the plant gave.
LONGEST_BRIDGED_QUARTERS = 2  # A longer gap in daylight ends what counts as measured.


def current_power(
    db: Db, config: Config, owners: Sequence[Station | Portfolio], now: datetime, hours: float = DEFAULT_HOURS
) -> dict[str, PowerSeries]:
    """By the id of each station or portfolio."""
    measured, found = _measured_today(db, config, owners, now), {}
    for owner in owners:
        timezone = config.timezone_of(owner)
        # From yesterday, since a portfolio's market day may be of another zone.
        texts = forecasts.newest_of_each_day(
            db, owner.id, local_date(timezone, now) - ONE_DAY, now.timestamp()
        )
        texts += filter(None, [updates.newest(db, owner.id, now.timestamp())])
        found[owner.id] = power_series(texts, timezone, now, measured.get(owner.id), hours)
    return found


def _measured_today(
    db: Db, config: Config, owners: Sequence[Station | Portfolio], now: datetime
) -> dict[str, Measured]:
    """A portfolio's reaches as far as that of all its members."""
    members = {o.id: config.members_of(o) if isinstance(o, Portfolio) else {o.id: o} for o in owners}
    members = {name: own for name, own in members.items() if all(station.meter for station in own.values())}
    stations = {name: station for own in members.values() for name, station in own.items()}
    if not stations:
        return {}
    zones = {owner.id: config.timezone_of(owner) for owner in owners if owner.id in members}
    midnights = {
        name: int(local_moment(zone, local_date(zone, now)).timestamp()) for name, zone in zones.items()
    }
    first_s = min(midnights.values())
    power_kw = _quarter_hours(db, stations, first_s, now)
    row_of, found = {name: row for row, name in enumerate(stations)}, {}
    for name, own in members.items():
        total_kw = power_kw[
            [row_of[member] for member in own], (midnights[name] - first_s) // QUARTER_S :
        ].sum(axis=0)
        if known := int(np.isfinite(total_kw).cumprod().sum()):
            until = from_unix(midnights[name] + known * QUARTER_S)
            found[name] = Measured(float(total_kw[:known].sum()) / QUARTERS_PER_HOUR, until)
    return found


def _quarter_hours(db: Db, stations: Mapping[str, Station], first_s: int, now: datetime) -> Floats:
    """Power in kW by (station, quarter-hour from `first_s` until now), and NaN where it is not known."""
    count = int(now.timestamp() - first_s) // QUARTER_S
    _, quarter = consecutive(np.full(len(stations), first_s // QUARTER_S), np.full(len(stations), count))
    grid = pd.DataFrame(
        {"station": station_column(stations, count), "start": as_moments(quarter * QUARTER_S)}
    )
    first_date = from_unix(first_s).date() - ONE_DAY
    meter = series.load(db, series.quarter_hours("meter"), stations, first_date)
    if meter.empty or not count:
        return np.full((len(stations), count), np.nan)
    power_kw = np.append(meter["power_kw"].to_numpy(float).clip(min=0), np.nan)[
        find_rows(meter, grid, "start")
    ]
    if len(screened := series.load(db, series.SCREENED_METER, stations, first_date)):
        power_kw[find_rows(screened[screened["fault"].isin(FALSE_READINGS)], grid, "start") >= 0] = np.nan
    sun = clear_sky_at(stations, grid, as_moments(quarter * QUARTER_S + QUARTER_S // 2))
    power_kw[np.isnan(power_kw) & (sun["cos_zenith"].to_numpy() < AWAKE_COS_ZENITH)] = 0
    by_quarter_and_station = pd.DataFrame(power_kw.reshape(len(stations), count).T)
    if np.isnan(power_kw).any():
        by_quarter_and_station = by_quarter_and_station.interpolate(
            limit=LONGEST_BRIDGED_QUARTERS, limit_area="inside"
        )
    return by_quarter_and_station.to_numpy().T
