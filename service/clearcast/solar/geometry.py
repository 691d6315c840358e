"""Where the sun is.

The sun's place among the stars is the same for all stations. So pvlib's SPA (Reda and Andreas 2004) runs once
for each day, and is interpolated. That is many times faster than `pvlib.solarposition.get_solarposition`,
and agrees with it within 0.02°.
"""

from functools import lru_cache
from math import floor
from typing import NamedTuple

import numpy as np
import pandas as pd
import pvlib

from clearcast.tables import Floats
from clearcast.times import DAY_S, YEAR_DAYS
from clearcast.times.columns import Column, unix_seconds

DELTA_T_S = 67.0  # Terrestrial less universal time; pvlib's default.
_DAYS_PER_BLOCK = 512


class Ephemeris(NamedTuple):
    """The sun as seen from the whole earth at some moments."""

    declination_rad: Floats
    greenwich_hour_angle_rad: Floats
    dni_extra_w_m2: Floats


def ephemeris(moments: Column) -> Ephemeris:
    days = unix_seconds(moments) / DAY_S
    first, last = (floor(days.min()), floor(days.max()) + 1) if days.size else (0, 0)
    blocks = [_daily_ephemeris(n) for n in range(first // _DAYS_PER_BLOCK, last // _DAYS_PER_BLOCK + 1)]
    daily = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    whole_days = np.floor(days)
    row, share_of_day = (whole_days - daily["day"][0]).astype(np.intp), days - whole_days

    def interpolated(name: str) -> Floats:
        return np.asarray(daily[name].take(row) + share_of_day * np.diff(daily[name]).take(row))

    mean_hour_angle_rad = 2 * np.pi * share_of_day - np.pi
    return Ephemeris(
        interpolated("declination_rad"),
        mean_hour_angle_rad + interpolated("equation_of_time_rad"),
        interpolated("dni_extra_w_m2"),
    )


@lru_cache(maxsize=64)
def _daily_ephemeris(block: int) -> dict[str, Floats]:
    """At 00:00 UTC of each day in a block."""
    days = np.arange(block * _DAYS_PER_BLOCK, (block + 1) * _DAYS_PER_BLOCK, dtype=float)
    sidereal_time, right_ascension, declination = pvlib.spa.solar_position(
        days * DAY_S, 0, 0, 0, 0, 0, DELTA_T_S, 0, numthreads=1, sst=True
    )
    return {
        "day": days,
        "declination_rad": np.radians(declination),
        "equation_of_time_rad": np.radians((sidereal_time - right_ascension) % 360 - 180),
        "dni_extra_w_m2": pvlib.irradiance.get_extra_radiation(days % YEAR_DAYS + 0.5),
    }


def cos_zenith(latitude_rad: Floats | float, declination_rad: Floats, hour_angle_rad: Floats) -> Floats:
    """Of the true zenith angle; negative at night. Single precision is ample, and several times as fast."""
    declination, hour_angle = declination_rad.astype(np.float32), hour_angle_rad.astype(np.float32)
    latitude = np.asarray(latitude_rad, np.float32)
    cosine = np.sin(latitude) * np.sin(declination)
    cosine += np.cos(latitude) * np.cos(declination) * np.cos(hour_angle)
    return np.asarray(cosine.clip(-1, 1), float)


def solar_position(sky: pd.DataFrame) -> pd.DataFrame:
    """`solar_zenith` and `solar_azimuth` in degrees, for the rows of `clear_sky_quarters`."""
    hour_angle, declination, latitude = (
        sky[name].to_numpy(np.float32) for name in ("hour_angle_rad", "declination_rad", "latitude_rad")
    )
    # pvlib's analytical azimuth goes through arccos, which fails near solar noon.
    southward = np.cos(hour_angle) * np.sin(latitude) - np.tan(declination) * np.cos(latitude)
    columns = {
        "solar_zenith": np.degrees(np.arccos(sky["cos_zenith"].to_numpy())),
        "solar_azimuth": 180 + np.degrees(np.arctan2(np.sin(hour_angle), southward), dtype=float),
    }
    return pd.DataFrame(columns, sky.index, copy=False)
