"""Ineichen-Perez clear-sky GHI by quarter-hour, with pvlib's Linke turbidity climatology.

This gives what `pvlib.location.Location.get_clearsky` gives, many times faster: the sun's place among
the stars is the same for all stations, so SPA runs once for each day and is interpolated.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pvlib

from clearcast.config import Site
from clearcast.sky.calendar import DAY_S, QUARTER_S, QUARTERS, Floats, Ints, Mask, moment_of, moments_of

NO_SUN_WH_M2 = 50.0  # Below this, twilight and sensor offsets outweigh the sun, and an index means nothing.
_YEAR = 365.2425
_BLOCK = 512
_MIDDLES_S = (np.arange(QUARTERS) + 0.5) * QUARTER_S


@dataclass(frozen=True)
class Sky:
    """A row for each station day and a column for each quarter-hour; zero past a day's end."""

    start: Ints
    length: Ints  # In quarter-hours: 92, 96 or 100.
    clear_w_m2: Floats
    top_w_m2: Floats  # On a horizontal plane above the atmosphere.
    hour_angle: Floats  # Radians from solar noon, not wrapped.
    declination: Floats
    latitude: Floats  # Radians, for each row.

    @property
    def clear_wh_m2(self) -> Floats:
        return np.asarray(self.clear_w_m2.sum(axis=1) / 4)

    @property
    def inside(self) -> Mask:
        return np.arange(QUARTERS) < self.length[:, None]

    def passed(self, share: float) -> Ints:
        """The moment at which that share of each day's clear-sky energy has passed."""
        energy = self.clear_w_m2.cumsum(axis=1)
        return np.asarray(self.start + ((energy < share * energy[:, -1:]).sum(axis=1) + 1) * QUARTER_S)

    def height(self, hour_angle: Floats) -> Floats:
        return _height(self.latitude[:, None], self.declination, hour_angle)


def _height(latitude: Floats, declination: Floats, hour_angle: Floats) -> Floats:
    """The sine of the sun's true elevation. Single precision is ample, and several times as fast."""
    tilt, turn = declination.astype(np.float32), hour_angle.astype(np.float32)
    return np.asarray(np.sin(latitude) * np.sin(tilt) + np.cos(latitude) * np.cos(tilt) * np.cos(turn))


def clear_sky(site: Site, days: Ints) -> Sky:
    start, end = moments_of(site.timezone, days), moments_of(site.timezone, days + 1)
    return _sky([site], days, start, end)


def clear_skies(sites: Sequence[Site], days: Ints) -> Sky:
    """One day at each site."""
    pairs = list(zip((site.timezone for site in sites), days.tolist(), strict=True))
    start, end = (np.array([moment_of(zone, day + step) for zone, day in pairs]) for step in (0, 1))
    return _sky(sites, days, start, end)


def _sky(sites: Sequence[Site], days: Ints, start: Ints, end: Ints) -> Sky:
    which = np.arange(len(days)) % len(sites)
    places = np.array([(site.latitude, site.longitude, site.altitude_m or 0) for site in sites])[which]
    (latitude, longitude), length = np.radians(places[:, :2].T), (end - start) // QUARTER_S
    when = (start[:, None] + _MIDDLES_S) / DAY_S
    first, last = (int(days.min()) - 2, int(days.max()) + 2) if len(days) else (0, 0)
    table = np.hstack([_ephemeris(block) for block in range(first // _BLOCK, last // _BLOCK + 1)])
    declination, time_equation, normal_w_m2 = (np.interp(when, table[0], row) for row in table[1:])
    hour_angle = 2 * np.pi * (when % 1 - 0.5) + time_equation + longitude[:, None]
    height = _height(latitude[:, None], declination, hour_angle)
    up = (height > -0.01) & (np.arange(QUARTERS) < length[:, None])

    row = up.nonzero()[0]
    pressure_pa = pvlib.atmosphere.alt2pres(places[:, 2])[row]
    elevation = np.degrees(np.arcsin(height[up].clip(max=1)))
    elevation += pvlib.spa.atmospheric_refraction_correction(pressure_pa / 100, 12, elevation, 0.5667)
    zenith = 90 - elevation.clip(min=1e-6)
    airmass = pvlib.atmosphere.get_absolute_airmass(
        pvlib.atmosphere.get_relative_airmass(zenith), pressure_pa
    )
    month = (when[up] % _YEAR) / _YEAR * 12 + 0.5
    monthly = np.concatenate([_turbidity(site.latitude, site.longitude) for site in sites])
    turbidity = np.interp(month + 14 * which[row], np.arange(len(monthly)), monthly)
    clear = np.zeros_like(when)
    clear[up] = pvlib.clearsky.ineichen(zenith, airmass, turbidity, places[row, 2], normal_w_m2[up])["ghi"]
    return Sky(start, length, clear, normal_w_m2 * height.clip(min=0) * up, hour_angle, declination, latitude)


@lru_cache(maxsize=64)
def _ephemeris(block: int) -> Floats:
    """Rows, at each 00:00 UTC: day, declination, equation of time (radians), extraterrestrial W/m²."""
    days = np.arange(block * _BLOCK, (block + 1) * _BLOCK)
    sidereal, ascension, declination = pvlib.spa.solar_position(
        days * float(DAY_S), 0, 0, 0, 0, 0, 67.0, 0, numthreads=1, sst=True
    )
    time_equation = (sidereal - ascension) % 360 - 180
    normal_w_m2 = pvlib.irradiance.get_extra_radiation(days % _YEAR + 0.5)
    return np.array([days, np.radians(declination), np.radians(time_equation), normal_w_m2])


@cache
def _climatology() -> Any:
    # pvlib's own look-up opens this file on every call, which costs more than a whole forecast.
    # It is compressed in tiles of 0.4 MB, and the cache holds those of a continent or two.
    path = Path(pvlib.__file__).parent / "data/LinkeTurbidities.h5"
    return h5py.File(path, rdcc_nbytes=2**25, rdcc_nslots=10007, rdcc_w0=0)["LinkeTurbidity"]


@lru_cache(maxsize=2**15)
def _turbidity(latitude: float, longitude: float) -> Floats:
    """Monthly values, with December before them and January after."""
    row, column = min(int((90 - latitude) * 12), 2159), min(int((longitude + 180) * 12), 4319)
    return np.asarray(_climatology()[row, column][np.arange(-1, 13) % 12] / 20)
