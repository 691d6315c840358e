"""Fleets for timing: of daily stations, and of plants. Copies of a few sites are no evidence of accuracy."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd

from tests.support import SHARED

PLANTS = SHARED / "data/plants"
SOURCES = ("pvod-00", "pvod-02", "pvod-04", "pvod-06")
# The plants' bid is issued at 11:30 in Hebei.
PLANTS_YESTERDAY, PLANTS_TODAY = (pd.Timestamp(f"2019-05-{day}T03:30:05Z") for day in (30, 31))
_BID = """[service]
state_dir = "state"

[[slots]]
name = "bid"
at = "11:30"
days_ahead = [1]
bid = { short_cost = 30, long_cost = 10 }

[defaults]
timezone = "Asia/Shanghai"
profile_minutes = 15
meter = { kind = "table", path = "{id}.csv" }
guidance = { kind = "table", path = "{id}-guidance.csv" }
"""


def daily_stations(folder, count, years, *options):
    command = [sys.executable, SHARED / "tools/make_fleet.py", folder, str(count), str(years), *options]
    subprocess.run(command, check=True)
    return folder


def plants(folder, count, now, days=60):
    """Each plant's files, with its last `days` as they stand at `now`. Returns the plants' ids."""
    folder.mkdir(parents=True, exist_ok=True)
    sites = {one["id"]: one for one in tomllib.loads((PLANTS / "config.toml").read_text())["stations"]}
    first, last = (f"{at:%Y-%m-%dT%H:%M:%SZ}" for at in (PLANTS_TODAY - pd.Timedelta(days=days), now))
    texts, config, ids = {}, _BID, [f"p{number:05}" for number in range(count)]
    for name in SOURCES:
        for ending, known_at in (("", "time_utc_end"), ("-guidance", "available_utc")):
            table = pd.read_csv(PLANTS / f"{name}{ending}.csv", dtype=str)
            texts[name, ending] = table[(table["time_utc_end"] > first) & (table[known_at] <= last)].to_csv(
                index=False
            )
    for number, name in enumerate(ids):
        source, nudge = SOURCES[number % len(SOURCES)], number // len(SOURCES) * 0.002
        for ending in ("", "-guidance"):
            (folder / f"{name}{ending}.csv").write_text(texts[source, ending])
        site = sites[source]
        config += f'\n[[stations]]\nid = "{name}"\naltitude_m = {site["altitude_m"]}\n'
        config += f"latitude = {site['latitude'] + nudge:.4f}\nlongitude = {site['longitude'] + nudge:.4f}\n"
    (folder / "config.toml").write_text(config)
    return ids


def portfolio_toml(ids):
    return f'\n[[portfolios]]\nid = "all"\nstations = {ids}\n'


def two_years_of_a_plant(folder: Path):
    """pvod-04's year, and the same a year earlier, so that the seasons fit."""
    folder.mkdir(parents=True, exist_ok=True)
    for ending in ("", "-guidance"):
        table = pd.read_csv(PLANTS / f"pvod-04{ending}.csv")
        stamps = [name for name in table if "utc" in name]
        table[stamps] = table[stamps].apply(pd.to_datetime)
        earlier = table.assign(**{name: table[name] - pd.Timedelta(days=365) for name in stamps})
        both = pd.concat([earlier, table]).drop_duplicates("time_utc_end")
        both.to_csv(folder / f"plant{ending}.csv", index=False, date_format="%Y-%m-%dT%H:%M:%SZ")
    place = 'id = "plant"\nlatitude = 39.5155\nlongitude = 114.86767\naltitude_m = 1146\n'
    (folder / "config.toml").write_text(f"{_BID}\n[[stations]]\n{place}")
    return folder
