"""Stations, weather and meters for the plant's tests."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

import numpy as np
import pandas as pd

from clearcast.config import Site, Station
from clearcast.guidance.intake import to_guidance
from clearcast.plant import equivalent_readings, learn_plant
from clearcast.series.days import assess_days
from clearcast.series.readings import to_readings
from clearcast.series.records import Records
from clearcast.series.samples import Samples
from clearcast.solar.clear_sky import clear_sky_quarters
from clearcast.tables import station_column
from tests.plant.simulation import LAYOUTS, simulate_kw

LATER = datetime(2030, 1, 1, tzinfo=UTC)
QUARTER = pd.Timedelta(minutes=15).as_unit("s")
FIRST_DAY = pd.Timestamp("2025-02-01")
SKIES = ("clear", "broken", "overcast", "clear", "broken")  # Day after day from FIRST_DAY.


PLACE = Site(latitude=48.1, longitude=11.6, altitude_m=500, timezone="Europe/Berlin")


def station(**settings):
    metered = {"id": "roof", "meter": {"kind": "table", "path": "meter.csv"}}
    return Station.model_validate(PLACE.model_dump() | metered | settings)


ROOF = station()


def sky_of(first, days, site=PLACE, name="roof"):
    dates = pd.date_range(first, periods=days, unit="s")
    table = pd.DataFrame({"station": station_column([name], days), "date": dates})
    return clear_sky_quarters({name: site}, table)


def day_of(kind, after):
    """The first day with that sky from `after` on."""
    return next(day for day in pd.date_range(after, periods=5) if SKIES[(day - FIRST_DAY).days % 5] == kind)


@cache
def weather(days=200, site=PLACE):
    sky = sky_of(FIRST_DAY, days, site)
    random = np.random.default_rng(1)
    kind = np.array(SKIES)[sky["day"] % len(SKIES)]
    drift = np.convolve(random.normal(size=len(sky)), np.ones(4) / 2, "same")
    index = np.select(
        [kind == "clear", kind == "broken"],
        [1.03 + 0.002 * drift, (random.uniform(0.4, 0.85, days)[sky["day"]] + 0.22 * drift).clip(0.15, 1.08)],
        0.22 * np.exp(0.25 * drift),
    )
    return sky.assign(ghi_w_m2=index * sky["ghi_clear_w_m2"], end=sky["start"] + QUARTER)


def simulated(layout="fixed", days=200, site=PLACE, horizon=None):
    """Quarter-hourly samples, with the `date`, the local `hour` and the true `ghi_w_m2`."""
    return _simulated(
        layout if isinstance(layout, str) else (tuple(layout[0]), layout[1]), days, site, horizon
    ).copy()


@cache
def _simulated(layout, days, site, horizon):
    table = weather(days, site)
    ghi = pd.Series(table["ghi_w_m2"].to_numpy(), pd.DatetimeIndex(table["start"] + QUARTER / 2))
    power_kw = simulate_kw(site, ghi, 15, LAYOUTS.get(layout, layout), horizon=horizon).to_numpy()
    local = table["start"].dt.tz_convert(site.timezone)
    columns = ["date", "start", "end", "ghi_w_m2", "ghi_clear_w_m2"]
    return table[columns].assign(power_kw=power_kw, hour=local.dt.hour + local.dt.minute / 60)


def during(samples, day, first_hour=0, last_hour=24):
    return (samples["date"] == day) & (samples["hour"] >= first_hour) & (samples["hour"] < last_hour)


def coarser(samples, step):
    """Hourly means, or with "day" daily totals."""
    groups = samples.groupby("date" if step == "day" else samples["start"].dt.floor("h").rename("group"))
    means = dict.fromkeys(("power_kw", "ghi_w_m2"), "mean")
    return groups.agg(
        {"start": "first", "end": "last", "date": "first", "hour": "first"} | means
    ).reset_index(drop=True)


def records_of(samples, site=ROOF, **tables):
    daily = (samples["end"] - samples["start"]).min() > pd.Timedelta(hours=20)
    given = {site.id: Samples(samples[["start", "end", "power_kw"]], daily=daily)}
    return Records({site.id: site}, meter=to_readings({site.id: site}, given, "power_kw"), **tables)


def guidance_of(samples, **columns):
    """A perfect forecast, issued a day ahead."""
    table = samples[["start", "end", "ghi_w_m2"]].assign(model="model", archived=False, **columns)
    table["available_at"] = table["start"].dt.floor("D") - pd.Timedelta(days=1)
    return to_guidance({ROOF.id: ROOF}, {ROOF.id: Samples(table)})


def limits_of(*rows):
    table = pd.DataFrame(rows, columns=["station", "start", "end", "limit_kw"]).astype(
        {"station": "category"}
    )
    return table.assign(
        **{name: pd.to_datetime(table[name], utc=True).dt.as_unit("s") for name in ("start", "end")}
    )


@cache
def learnt(layout="fixed"):
    return {ROOF.id: learn_plant(records_of(simulated(layout)), ROOF.id)}


def until(records, moment):
    return replace(records, meter=records.meter[records.meter["sample_end"] <= moment])


def days_by_meter(plants, records):
    return assess_days(records.stations, equivalent_readings(plants, records), LATER).set_index("date")


def true_index(days=200):
    sums = weather(days).groupby("date")[["ghi_w_m2", "ghi_clear_w_m2"]].sum()
    return sums["ghi_w_m2"] / sums["ghi_clear_w_m2"]
