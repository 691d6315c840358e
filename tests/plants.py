"""Plants with made-up weather: a meter, guidance of some skill, and their settings."""

import numpy as np
import pandas as pd
import pvlib

from clearcast import config
from clearcast.solar.geometry import solar_position
from clearcast.times.columns import unix_seconds
from tests import kit

NAPLES = config.Site(latitude=40.9, longitude=14.3, altitude_m=20, timezone="Europe/Rome")
LISBON = config.Site(latitude=38.7, longitude=-9.1, altitude_m=50, timezone="Europe/Lisbon")
BID = '[[slots]]\nname = "bid"\nat = "11:30"\ndays_ahead = [1]\nbid = { short_cost = 30, long_cost = 10 }\n'
LIVE = '[[slots]]\nname = "live"\nevery_minutes = 15\n'


def tables(first, last, site=kit.ROME, seed=0, kwp=100, index=None):
    """The meter and the guidance, by quarter-hour. Guidance comes out at 06:00 UTC on the day before."""
    dates, random = np.arange(np.datetime64(first), np.datetime64(last) + 1), np.random.default_rng(seed)
    index = kit.weather(len(dates), seed) if index is None else np.broadcast_to(index, len(dates))
    sky = kit.clear_sky(site, dates)
    day, sun, ends = sky["day"].to_numpy(), solar_position(sky), unix_seconds(sky["start"]) + 900
    clouds = (
        np.convolve(random.normal(size=len(sky)), np.ones(6) / 6**0.5, "same") * 0.25 * (1.06 - index[day])
    )
    ghi = sky["ghi_clear_w_m2"] * (index[day] * (1 + clouds)).clip(0.05, 1.1)
    parts = pvlib.irradiance.erbs(ghi, sun["solar_zenith"], sky["date"].dt.day_of_year.to_numpy())
    plane = pvlib.irradiance.get_total_irradiance(
        30, 180, sun["solar_zenith"], sun["solar_azimuth"], parts["dni"], ghi, parts["dhi"]
    )
    said = (index + random.normal(0, 0.08, len(dates))).clip(0.1, 1.05)
    issued = unix_seconds(sky["date"]) - 18 * 3600
    meter = {"time_utc_end": kit.stamps(ends), "power_kw": (plane["poa_global"] * kwp * 0.8 / 1000).round(3)}
    guidance = {"time_utc_end": kit.stamps(ends), "ghi_w_m2": (sky["ghi_clear_w_m2"] * said[day]).round(1)}
    return pd.DataFrame(meter), pd.DataFrame(guidance | {"available_utc": kit.stamps(issued)})


def plant_toml(name="rome", site=kit.ROME, more="", meter=""):
    guidance = f'guidance = {{ kind = "table", path = "{name}-guidance.csv" }}'
    text = kit.station_toml(name, site, f"{guidance}\nprofile_minutes = 15\n{more}")
    return text.replace("source = {", "meter = {").replace(f'"{name}.csv"', f'"{name}.csv"{meter}')


def portfolio_toml(*members, name="south"):
    return f'[[portfolios]]\nid = "{name}"\nstations = {list(members)}\n'


def known_at(table, delay_hours=0):
    """In Unix seconds, for each row."""
    column = table["available_utc" if "available_utc" in table else "time_utc_end"]
    return unix_seconds(pd.to_datetime(column)) + delay_hours * 3600


class Fleet:
    """Plants whose files hold what is known at each run."""

    def __init__(self, install, sites, first, last, **options):
        self.install, self.files = install, {}
        for seed, (name, site) in enumerate(sites.items()):
            self.files[name], self.files[f"{name}-guidance"] = tables(first, last, site, seed, **options)

    def write(self, now=np.inf, delay_hours=0):
        for name, table in self.files.items():
            self.install.write(table[known_at(table, delay_hours * ("power_kw" in table)) <= now], name)

    def once(self, when, delay_hours=0):
        now = kit.at(when) if isinstance(when, str) else when
        self.write(now, delay_hours)
        return self.install.once(now)
