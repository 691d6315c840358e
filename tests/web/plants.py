"""Plants with meters, a benchmark, a portfolio, bids and updates, run through the real jobs up to NOW."""

from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd

from tests import kit
from tests.web.fleet import SERVICE

NOW = kit.at("2025-06-21 12:05")
FIRST, LAST = "2025-05-20", "2025-06-22"
SCORED_DATES = ["2025-06-18", "2025-06-19", "2025-06-20"]
KWP = {"roof": 100, "field": 2000, "tripped": 500}
ALERTS = {"roof": set(), "field": set(), "tripped": {"LowYield", "DaysFlagged"}, "south": set()}
VENDOR_EXCESS = 0.25  # The bought forecast is the truth and this much more.
SLOTS = """
[[slots]]
name = "evening"
at = "21:00"
days_ahead = [1]
percentiles = [5]
bid = { short_cost = 30, long_cost = 10 }

[[slots]]
name = "live"
every_minutes = 60
"""
PORTFOLIO = '[[portfolios]]\nid = "south"\nstations = ["roof", "field"]\n'


@cache
def sunshine():
    """Clouds come and go within each day."""
    even, clear = (kit.subdaily(FIRST, LAST, index, seed=3, minutes=15).ghi_w_m2 for index in (None, 1))
    clouds = np.random.default_rng(0).uniform(-1, 1, len(even)) * np.minimum(even, abs(clear - even)) * 0.8
    return kit.subdaily(FIRST, LAST, minutes=15).assign(ghi_w_m2=(even + clouds).round(2))


def meter(name):
    """A flat plant's output by quarter-hour. `tripped` has stood still since the scored days began."""
    table = sunshine()
    running = (name != "tripped") | (table.time_utc_end < SCORED_DATES[0])
    power_kw = (table.ghi_w_m2 / 1000 * 0.85 * KWP[name] * running).round(3)
    return pd.DataFrame({"time_utc_end": table.time_utc_end, "power_kw": power_kw})


def measured_kw(name, start, minutes):
    """The mean from a local time on."""
    ends = kit.stamps(kit.at(start) + np.arange(15, minutes + 1, 15) * 60)
    return meter(name).set_index("time_utc_end").power_kw[ends].mean()


def measured_kwh(name, day):
    return measured_kw(name, day, 24 * 60) * 24


def _station(name, more=""):
    place = kit.station_toml(name).replace("source =", "meter =")
    plant = f"plant = {{ arrays = [{{ kwp = {KWP[name]}, tilt = 0, azimuth = 180 }}] }}"
    return f'{place}{plant}\nguidance = {{ kind = "table", path = "guidance.csv" }}\n{more}\n'


def _forecast_table(table):
    """Each day's values, known from noon of the day before."""
    days = (pd.to_datetime(table.time_utc_end) - pd.Timedelta(seconds=1)).dt.floor("D")
    return table.assign(available_utc=(days - pd.Timedelta(hours=14)).dt.strftime("%Y-%m-%dT%H:%M:%SZ"))


def run(install, now):
    """The files hold what is known by then."""
    (stamp,) = kit.stamps([now])
    measured = {name: meter(name) for name in KWP} | {"sensor": sunshine()}
    for name, table in measured.items():
        install.write(table[table.time_utc_end <= stamp], name)
    vendor = measured["field"].assign(power_kw=measured["field"].power_kw * (1 + VENDOR_EXCESS))
    for name, table in (("guidance", sunshine()), ("vendor", vendor)):
        issued = _forecast_table(table)
        install.write(issued[issued.available_utc <= stamp], name)
    install.once(now)


@cache
def built(parent):
    """Once for each run. Tests that change anything work on a `fleet.copy`."""
    install = kit.Install(Path(mkdtemp(dir=parent)))
    field = 'source = { kind = "table", path = "sensor.csv" }\n'
    field += 'benchmarks = [{ id = "vendor", path = "vendor.csv" }]'
    stations = _station("roof", "profile_minutes = 15"), _station("field", field), _station("tripped")
    install.configure(SERVICE, SLOTS, *stations, PORTFOLIO)
    for when in ("17 21:00", "18 21:00", "19 21:00", "20 11:00", "20 21:00", "21 12:00"):
        run(install, kit.at(f"2025-06-{when}"))
    return install
