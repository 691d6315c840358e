"""What a sensor reads at night. It is no light, and while the readings stay at it, the sensor sees none."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from clearcast.quality.limits import CLOCK_SLACK_S, NIGHT_COS_ZENITH, NIGHT_NOISE_W_M2, RADIANS_PER_S
from clearcast.quality.stuck import LEAST_OFFSET_W_M2, SAME_W_M2
from clearcast.series.quantities import GHI
from clearcast.tables import Floats, Ints, Mask
from clearcast.times import QUARTER_S
from clearcast.times.columns import unix_seconds

NOISE_DEVIATIONS = 4  # Mean absolute deviations: 3.2 standard deviations of normal noise.


class Night(NamedTuple):
    dark: Mask  # The sun is down for the whole sample, even if the clock is an hour off.
    at_night_level: Mask  # No different from an offset or a held value that this day's night shows.


def find_night(readings: pd.DataFrame, sky: pd.DataFrame, sky_row: Ints) -> Night:
    """Of each reading, whose row of `clear_sky_quarters` is `sky_row`.

    The hours before and after midday each have their own night level, since a logger that holds its last
    value holds another each evening.
    """
    day, ghi = sky["day"].to_numpy()[sky_row], readings[GHI].to_numpy()
    quarters = np.bincount(sky["day"].to_numpy())
    midday_row = quarters.cumsum() - quarters // 2
    reach_s = np.zeros(len(quarters), np.int64)
    np.maximum.at(reach_s, day, unix_seconds(readings["sample_end"]) - unix_seconds(readings["start"]))
    reach_rad = (reach_s - QUARTER_S / 2 + CLOCK_SLACK_S) * RADIANS_PER_S
    latitude, declination = (sky[name].to_numpy()[midday_row] for name in ("latitude_rad", "declination_rad"))
    nightfall_rad = hour_angle_at(NIGHT_COS_ZENITH, latitude, declination) + reach_rad
    dark = np.abs(sky["hour_angle_rad"].to_numpy()[sky_row]) > nightfall_rad[day]

    at_night_level = np.zeros(len(readings), bool)
    evening = sky_row >= midday_row[day]
    for half in (evening, ~evening):
        lit, unlit = (
            np.bincount(day[half & dark & which], minlength=len(quarters))
            for which in (ghi > LEAST_OFFSET_W_M2, ghi <= LEAST_OFFSET_W_M2)
        )
        if len(rows := np.flatnonzero(((lit > 0) & (lit >= unlit))[day])):
            night_ghi = pd.Series(np.where((half & dark)[rows], ghi[rows], np.nan))
            level = night_ghi.groupby(day[rows]).transform("median")
            noise = (night_ghi - level).abs().groupby(day[rows]).transform("mean")
            tolerance = (NOISE_DEVIATIONS * noise).clip(SAME_W_M2, NIGHT_NOISE_W_M2)
            at_level = (level > LEAST_OFFSET_W_M2) & ((level - ghi[rows]).abs() <= tolerance)
            at_night_level[rows] |= at_level.to_numpy()
    return Night(dark, at_night_level)


def hour_angle_at(cos_zenith: float, latitude_rad: Floats, declination_rad: Floats) -> Floats:
    """When the sun sinks to that height, in radians from noon: 0 if it stays below, π if it stays above."""
    above_mean = cos_zenith - np.sin(latitude_rad) * np.sin(declination_rad)
    return np.asarray(np.arccos((above_mean / (np.cos(latitude_rad) * np.cos(declination_rad))).clip(-1, 1)))
