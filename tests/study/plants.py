"""Made-up plants with meters, guidance and a benchmark, and the backtest command."""

import shlex

import pandas as pd
from typer.testing import CliRunner

from clearcast.cli import app
from tests import kit

BID = '[[slots]]\nname = "bid"\nat = "11:30"\ndays_ahead = [1]\nbid = { short_cost = 30, long_cost = 10 }\n'
FIRST, LAST = "2026-03-01", "2026-04-09"


def backtest(install, options=""):
    words = [word.replace("@", f"{install.folder}/") for word in shlex.split(options)]
    return CliRunner().invoke(app, ["backtest", *words, "--config", str(install.path)])


def meter(site=kit.ROME, kw_per_w_m2=0.1, seed=0):
    table = kit.subdaily(FIRST, LAST, site=site, seed=seed)
    return table.assign(power_kw=table.pop("ghi_w_m2") * kw_per_w_m2)


def issued_ahead(table, hours):
    """With `available_utc` that many hours before the start of each row's day in UTC."""
    day = pd.to_datetime(table["time_utc_end"]).dt.floor("D")
    return table.assign(available_utc=(day - pd.Timedelta(hours=hours)).dt.strftime("%Y-%m-%dT%H:%M:%SZ"))


def plant_toml(name="rome", site=kit.ROME, kwp=100, more=""):
    plant = f"plant = {{ arrays = [{{ kwp = {kwp}, tilt = 0, azimuth = 180 }}] }}\n{more}"
    return kit.station_toml(name, site, plant).replace("source =", "meter =", 1)


def table_toml(key, name):
    return f'{key} = {{ kind = "table", path = "{name}.csv" }}\n'
