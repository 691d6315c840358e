"""Real weather that every clone has: the typical meteorological years that come with pvlib."""

from dataclasses import replace
from datetime import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pvlib

from clearcast import config
from clearcast.forecasting import sky
from clearcast.guidance.intake import to_guidance
from clearcast.loading import records_from
from clearcast.series.samples import Samples
from clearcast.solar.clear_sky import clear_sky_at
from clearcast.times.columns import local_moments

FILES = {"greensboro": "723170TYA.CSV", "sand-point": "703165TY.csv"}
HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
SPLIT = pd.Timestamp("2021-07-01")
LATER = pd.Timestamp("2023-01-01T00:00Z").timestamp()


@cache
def _read(name):
    return pvlib.iotools.read_tmy3(Path(pvlib.__file__).parent / "data" / FILES[name], coerce_year=2021)


def station(name="greensboro", guided=False, delay_hours=0, **settings):
    _, site = _read(name)
    settings |= {key: site[key] for key in ("latitude", "longitude")}
    settings |= {"id": name, "altitude_m": site["altitude"], "timezone": f"Etc/GMT{-site['TZ']:+.0f}"}
    settings["source"] = {"kind": "table", "path": "unread.csv", "delay_hours": delay_hours}
    if guided:
        settings["guidance"] = {"kind": "table", "path": "unread.csv"}
    return config.parse({"stations": [settings]}, Path()).stations[0]


def hours(name="greensboro"):
    data, _ = _read(name)
    end = data.index.tz_convert("UTC").as_unit("s")
    columns = {"ghi": "ghi_w_m2", "temp_air": "temp_c", "relative_humidity": "humidity_pct"}
    return (
        data[list(columns)]
        .astype(float)
        .rename(columns=columns)
        .reset_index(drop=True)
        .assign(start=end - HOUR, end=end)
    )


def records(one, table=None, guidance=()):
    found = records_from(one, {"source": Samples(hours(one.id) if table is None else table)}, LATER)
    return with_guidance(found, *guidance)


@cache
def measured(name="greensboro"):
    return records(station(name))


def with_guidance(found, *runs):
    if not runs:
        return found
    (name,) = found.stations
    stations = {
        name: found.stations[name].model_copy(update={"guidance": station(name, guided=True).guidance})
    }
    return replace(found, stations=stations, guidance=to_guidance(stations, {name: Samples(pd.concat(runs))}))


def planted(error=0.1, days_ahead=1, model="a", scale=1.0, seed=0, shuffled=False):
    """Guidance for Greensboro: what came, with a normal error in each day's index. It is issued at 08:00."""
    table, random = hours()[["start", "end", "ghi_w_m2"]], np.random.default_rng(seed)
    clear = clear_sky_at(measured().stations, table.assign(station="greensboro"), table["start"] + HOUR / 2)
    clear = clear["ghi_clear_w_m2"].to_numpy()
    index = measured().days["clearsky_index"].fillna(0.7).to_numpy()
    index = (random.permutation(index) if shuffled else index) + random.normal(0, error, len(index))
    midnight = table["start"].iloc[::24].repeat(24).array
    return table.assign(
        ghi_w_m2=clear * index.clip(0.1, 1.05).repeat(24) * scale,
        available_at=midnight - days_ahead * DAY + 8 * HOUR,
        model=model,
        archived=False,
    )


def requests(found, first="2021-01-01", before="2022-01-01", days_ahead=1, at=time(21)):
    """For each good day of the first station."""
    one, days = next(iter(found.stations.values())), found.days.dropna(subset="clearsky_index")
    days = days[(days["station"] == one.id) & (days["date"] >= first) & (days["date"] < before)]
    issue_time = local_moments(one.timezone, days["date"] - days_ahead * DAY, at)
    table = days[["station", "date"]].assign(issue_time=issue_time, lead=f"d{days_ahead}")
    return table.reset_index(drop=True).astype({"lead": "category"})


def trained(found, **when):
    """On the first half of the year."""
    return sky.fit(sky.prepare(found, requests(found, before=SPLIT, **when)), found)


def predicted(found, model=sky.UNTRAINED, first=SPLIT, **when):
    """The prediction, and the index that came."""
    asked = requests(found, first, **when)
    index = asked.merge(found.days)["clearsky_index"].to_numpy()
    return sky.predict(dict.fromkeys(found.stations, model), sky.prepare(found, asked)), index


def brier(prediction, index, model="published"):
    """Of three classes."""
    probabilities = prediction.distributions[model].probabilities((0.6, 0.8))
    return ((probabilities - np.eye(3)[np.digitize(index, (0.6, 0.8))]) ** 2).sum(axis=1).mean()


def interval(prediction):
    return prediction.distributions["published"].quantiles([0.1, 0.9]).T


def inside(prediction, index):
    low, high = interval(prediction)
    return ((low <= index) & (index <= high)).mean()
