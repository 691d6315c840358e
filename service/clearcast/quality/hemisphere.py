"""Whether the readings follow the seasons of the station's hemisphere, or of the other one."""

from typing import NamedTuple

import numpy as np

from clearcast.quality.limits import TWILIGHT_WH_M2
from clearcast.quality.night import hour_angle_at
from clearcast.quality.recent import RecentDays, count_known, newest_known, ranked
from clearcast.tables import Floats, Mask
from clearcast.times import DAY_S, HOUR_S

HOURS_PER_RADIAN = DAY_S / HOUR_S / (2 * np.pi)

# Over a few days, real hourly readings give the length of the day within 1.7 h.
TELLING_DIFFERENCE_H, CLOSE_H = 3, 1.3
DAYS_COMPARED, FEWEST_DAYS = 15, 3

BLOCK_DAYS, FEWEST_DAYS_IN_BLOCK = 10, 3
# The best clearness (GHI over extraterrestrial GHI) in ten real days. Weather can lower it, but not raise it.
USUAL_CLEARNESS, BELOW_SCALE, ABOVE_SCALE = (0.6, 0.82), 0.3, 0.05  # The scales are of its logarithm.
WORST_MISFIT = 9  # Three such scales: one block of faults cannot decide.
DECISIVE_MISFIT, FITTING_MISFIT = 16, 1  # Over all blocks; and on average.


class Hemisphere(NamedTuple):
    """Of each station. Where the data cannot tell yet, neither is True."""

    right: Mask
    wrong: Mask


def by_day_length(recent: RecentDays) -> Hemisphere:
    """Whether the newest days that can tell are as long as they are here, or as in the other hemisphere."""
    here_h, mirrored_h = (
        2 * HOURS_PER_RADIAN * hour_angle_at(0, sign * recent.latitude_rad, recent.declination_rad)
        for sign in (1, -1)
    )
    measured_h = np.where(np.abs(here_h - mirrored_h) > TELLING_DIFFERENCE_H, recent.daylight_h, np.nan)

    def matches(expected_h: Floats) -> Mask:
        error_h = newest_known(np.abs(measured_h - expected_h), DAYS_COMPARED)
        return (count_known(error_h) >= FEWEST_DAYS) & (ranked(error_h, 1 / 2)[0] < CLOSE_H)

    return Hemisphere(right=matches(here_h), wrong=matches(mirrored_h))


def by_seasons(recent: RecentDays) -> Hemisphere:
    """Whether the best totals of every ten days are what the sun gives here, or in the other hemisphere."""
    blocks = recent.ghi_wh_m2.shape[1] // BLOCK_DAYS

    def in_blocks(values: Floats | Mask) -> Floats:
        return np.asarray(values[:, : blocks * BLOCK_DAYS].reshape(len(values), blocks, BLOCK_DAYS))

    known = in_blocks(~np.isnan(recent.ghi_wh_m2)).sum(axis=2) >= FEWEST_DAYS_IN_BLOCK

    def misfit(sign: int) -> Floats:
        # With twilight added to both, a polar night fits, and light in one does not.
        clearness = (recent.ghi_wh_m2 + TWILIGHT_WH_M2 * USUAL_CLEARNESS[0]) / (
            ghi_extra_wh_m2(recent, sign) + TWILIGHT_WH_M2
        )
        best = np.fmax.reduce(in_blocks(clearness), axis=2)
        outside = np.log(best / best.clip(*USUAL_CLEARNESS))
        squared = (outside / np.where(outside > 0, ABOVE_SCALE, BELOW_SCALE)) ** 2
        return np.asarray(squared.clip(max=WORST_MISFIT).sum(axis=1, where=known))

    here, mirrored, fitting = misfit(1), misfit(-1), FITTING_MISFIT * known.sum(axis=1)
    return Hemisphere(
        right=(mirrored - here > DECISIVE_MISFIT) & (here < fitting),
        wrong=(here - mirrored > DECISIVE_MISFIT) & (mirrored < fitting),
    )


def ghi_extra_wh_m2(recent: RecentDays, latitude_sign: int = 1) -> Floats:
    """Each day's irradiation of a level surface above the atmosphere: `ghi_extra` integrated over the day."""
    latitude, declination = latitude_sign * recent.latitude_rad, recent.declination_rad
    sunset = hour_angle_at(0, latitude, declination)
    half_day = sunset * np.sin(latitude) * np.sin(declination)
    half_day += np.sin(sunset) * np.cos(latitude) * np.cos(declination)
    return np.asarray(2 * HOURS_PER_RADIAN * recent.dni_extra_w_m2 * half_day)
