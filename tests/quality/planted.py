"""Made-up sensors whose true index is known, and the way from their samples to days and findings."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.quality.findings import sensor_findings
from clearcast.series.days import assess_days
from clearcast.series.quantities import GHI
from clearcast.series.readings import to_readings
from clearcast.series.samples import Samples
from clearcast.solar.clear_sky import clear_sky_at, clear_sky_days
from clearcast.tables import station_column
from clearcast.times.columns import day_starts, local_dates

LATER = datetime(2030, 1, 1, tzinfo=UTC)


def station(latitude=41.9, longitude=12.5, timezone="Europe/Rome", **more):
    settings = {"id": "s", "altitude_m": 50, "source": {"kind": "table", "path": "s.csv"}} | more
    return Station(latitude=latitude, longitude=longitude, timezone=timezone, **settings)


ROME, POTSDAM = station(), station(52.4, 13.1, "Europe/Berlin")


def weather(days, seed=0):
    """Indices of which about half are clear."""
    random = np.random.default_rng(seed)
    return np.where(random.random(days) < 0.5, random.uniform(0.97, 1, days), random.uniform(0.2, 0.9, days))


def _days(site, first, index):
    index = np.atleast_1d(index)
    dates = pd.date_range(first, periods=len(index), unit="s")
    days = pd.DataFrame({"station": station_column([site.id], len(index)), "date": dates, "index": index})
    sites = {site.id: site}
    return days.assign(start=day_starts(sites, days), end=day_starts(sites, days, days_later=1))


def totals(site, first, index):
    """Daily totals from `first` on, as a table of samples."""
    days = _days(site, first, index)
    wh_m2 = clear_sky_days({site.id: site}, days)["ghi_clear_wh_m2"] * days["index"]
    return days[["start", "end"]].assign(
        **{GHI: wh_m2 / ((days["end"] - days["start"]) / timedelta(hours=1))}
    )


def means(site, first, index, minutes=15):
    """Means over so many minutes, each day at its own index."""
    days, step = _days(site, first, index), timedelta(minutes=min(minutes, 15))
    start = pd.date_range(days["start"].iloc[0], days["end"].iloc[-1], freq=step, inclusive="left", unit="s")
    rows = pd.DataFrame({"station": station_column([site.id], len(start))})
    ghi = clear_sky_at({site.id: site}, rows, start + step / 2)["ghi_clear_w_m2"].to_numpy()
    ghi = ghi * days.set_index("date")["index"][local_dates(site.timezone, start)].to_numpy()
    each = max(minutes // 15, 1)
    start, ghi = start[::each], ghi.reshape(-1, each).mean(axis=1)
    return pd.DataFrame({"start": start, "end": start + timedelta(minutes=minutes), GHI: ghi})


def shifted(table, minutes):
    return table.assign(**{name: table[name] + timedelta(minutes=minutes) for name in ("start", "end")})


def during(table, first_hour, last_hour, site=ROME):
    """The rows that start from one local hour up to another."""
    local = table["start"].dt.tz_convert(site.timezone)
    return (local.dt.hour + local.dt.minute / 60).between(first_hour, last_hour, inclusive="left")


def replaced(table, rows, ghi_w_m2):
    return table.assign(**{GHI: np.where(rows, ghi_w_m2, table[GHI])})


def samples_of(table, **more):
    return Samples(table, daily=table["end"].iloc[0] - table["start"].iloc[0] > timedelta(hours=20), **more)


def readings_of(site, table):
    return to_readings({site.id: site}, {site.id: samples_of(table)}, GHI)


def days_of(site, table, now=LATER):
    return assess_days({site.id: site}, readings_of(site, table), now)


def report_of(site, table):
    """On the day after the table's last."""
    days = days_of(site, table)
    today = days["date"].iloc[-1].date() + timedelta(days=1)
    return sensor_findings({site.id: site}, days, {site.id: today})[site.id]
