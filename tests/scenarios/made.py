"""Made-up plants and forecasts, for the tests of scenarios and updates."""

from datetime import timedelta

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.models.intervals import LEVELS, IntervalForecast
from clearcast.quality.limits import FAULTS
from clearcast.solar.clear_sky import clear_sky_quarters

QUARTER, HOUR = timedelta(minutes=15), timedelta(hours=1)
LOWEST_INDEX, HIGHEST_INDEX = 0.1, 1.1


def plant(
    name, latitude=48.1, longitude=11.6, timezone="Europe/Berlin", minutes=15, delay_hours=0, guided=True
):
    meter = {"kind": "table", "path": "/meter.csv", "delay_hours": delay_hours}
    place = {"latitude": latitude, "longitude": longitude, "altitude_m": 100, "timezone": timezone}
    guidance = {"kind": "table", "path": "/guidance.csv"} if guided else None
    return Station(id=name, meter=meter, guidance=guidance, profile_minutes=minutes, **place)


def by_id(*stations):
    return {station.id: station for station in stations}


def forecast_of(stations, dates):
    """Every station on each date. A clear day gives a kW for each W/m², and the index is uniform."""
    requests = pd.DataFrame(
        {
            "station": pd.Categorical(np.repeat(list(stations), len(dates))),
            "date": np.tile(np.array(dates, "datetime64[s]"), len(stations)),
        }
    )
    requests["issue_time"] = requests["date"].dt.tz_localize("UTC") - 12 * HOUR
    sky = clear_sky_quarters(stations, requests)
    quarters = sky["station"].map({name: one.profile_minutes // 15 for name, one in stations.items()})
    sky["interval"] = sky.groupby("day").cumcount() // quarters.astype(int)
    sky["end"] = (sky["start"] + QUARTER).dt.as_unit("s")
    intervals = sky.groupby(["day", "interval"]).agg(
        request=("day", "first"),
        station=("station", "first"),
        start=("start", "first"),
        end=("end", "last"),
        clear=("ghi_clear_w_m2", "mean"),
    )
    quantiles = np.outer(intervals["clear"], LOWEST_INDEX + (HIGHEST_INDEX - LOWEST_INDEX) * LEVELS)
    return IntervalForecast(
        intervals.reset_index(drop=True), pd.DataFrame(quantiles, columns=LEVELS)
    ), requests


def at_levels(forecast, levels):
    """The outcome that lies at those levels of `forecast_of`'s distributions."""
    return forecast.intervals["clear"] * (LOWEST_INDEX + (HIGHEST_INDEX - LOWEST_INDEX) * levels)


def meter_of(stations, dates, index=1.0, sample=QUARTER):
    """A screened meter without faults that shows that share of a clear day."""
    by_quarter = {name: one.model_copy(update={"profile_minutes": 15}) for name, one in stations.items()}
    forecast, requests = forecast_of(by_quarter, dates)
    meter = forecast.intervals[["station", "start"]].copy()
    meter["date"] = requests["date"].to_numpy()[forecast.intervals["request"]]
    meter["sample_end"] = forecast.intervals["end"].dt.ceil(sample)
    power_kw = forecast.intervals["clear"] * index
    meter["power_kw"] = power_kw.groupby([meter["station"], meter["sample_end"]]).transform("mean")
    no_fault = pd.Categorical([None] * len(meter), dtype=FAULTS)
    return meter.assign(
        measured_share=1.0, daily=False, unfinished=False, fault=no_fault, flagged_at=meter["sample_end"]
    )
