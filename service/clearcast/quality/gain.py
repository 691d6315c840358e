"""Whether a sensor reads lower or higher than it used to.

The limits were set on 276,000 days of 44 stations; `tests/benchmarks/drift.py` counts how often they fire.
"""

from typing import NamedTuple

import numpy as np

from clearcast.quality.recent import YEAR, RecentDays, count_known, ranked
from clearcast.quality.report import GAIN_LIMIT
from clearcast.quality.scale import has_plateau
from clearcast.tables import Floats, Mask

# Spans of days before the newest. The clear-sky model's error follows the season, so years are compared.
NOW, MONTHS_AGO, YEAR_BEFORE_THAT = slice(0, 28), slice(85, 175), slice(175, 175 + YEAR)
SAME_WEEKS = [slice(ago, ago + NOW.stop) for ago in (YEAR, 2 * YEAR)]
SAME_SEASON = [slice(weeks.start - NOW.stop, weeks.stop + NOW.stop) for weeks in SAME_WEEKS]
FEWEST_DAYS = 20
# The shares of days that lie above a level. An earlier level is taken lower, to be sure of a fall.
CLEAR_SHARE, EARLIER_SHARE, AGREEING_SHARE = 0.04, 0.08, 0.1
# Where a winter's clear days are this far under the autumn's, hills shade them, and snow decides how much.
SHADED_RATIO, SHADED_SHARE = 0.92, 0.3
NOW_SPREAD, EARLIER_SPREAD = 0.08, 0.1  # Clear days agree this closely. Otherwise there were too few.
HIGH_NOON_DEG = 26  # Under a lower sun, hills take more of a valley's light with every week.

# A change counts if it leads away from a clear day's usual index. One towards it is a cleaning or a repair.
ORDINARY_INDEX = (1.05, 1.12)
RISE_LIMIT = (
    1.12  # A dirty sensor or a hazy year makes an earlier level too low, but nothing makes it too high.
)
STEP_DOWN, STEP_UP, LOWERED_INDEX = 0.75, 1.15, 0.8  # These move many days across a class.
FIRST_YEAR_STEP_UP = 1.18  # Against another season, since autumn air can be that much clearer than May's.
STEP_NOON_DEG = 35  # Under a lower sun, snow and clean air can raise clear days as much.


class Gain(NamedTuple):
    """Of each station."""

    ratio: Floats  # NaN without enough clear days.
    drifted: Mask
    stepped: Mask  # The change is too large, and too certain, to forecast with.


def sensor_gain(recent: RecentDays) -> Gain:
    """The index of the last four weeks' clear days, over the nearest level that they had before.

    A fall has to pass the lowest of the earlier levels, and a rise the highest; between them the gain is 1.
    Those levels are the same season's in the last two years, and that of three to six months ago. Under a
    low sun only the very same weeks can be compared, so a station's first winter has no gain.
    """
    index = recent.clearsky_index
    noon_deg = 90 - np.degrees(np.abs(recent.latitude_rad - recent.declination_rad))
    high_now, high_before = (noon_deg[:, span].min(axis=1) > HIGH_NOON_DEG for span in (NOW, MONTHS_AGO))

    def levels(spans: list[slice], share_above: float) -> list[Floats]:
        return [_clear_level(index[:, span], share_above) for span in spans]

    now = _clear_level(index[:, NOW], CLEAR_SHARE, NOW_SPREAD)
    months_ago = _clear_level(index[:, MONTHS_AGO], CLEAR_SHARE, EARLIER_SPREAD)
    winter = np.fmin(*levels(SAME_WEEKS, EARLIER_SHARE))
    winter = np.where(winter < SHADED_RATIO * months_ago, np.fmin(*levels(SAME_WEEKS, SHADED_SHARE)), winter)
    years_ago = np.where(high_now, np.fmin(*levels(SAME_SEASON, EARLIER_SHARE)), winter)
    lowest = np.where(high_now | ~np.isnan(years_ago), np.fmin(years_ago, months_ago), np.nan)
    highest = np.fmax.reduce(levels([*SAME_SEASON, YEAR_BEFORE_THAT], CLEAR_SHARE))
    highest = np.where(np.isnan(years_ago), np.where(high_now & high_before, months_ago, np.nan), highest)
    fall, rise = now / lowest, now / highest
    gain = np.select([fall < 1, rise > 1, np.isfinite(np.fmax(fall, rise))], [fall, rise, 1], np.nan)

    fallen = (gain < GAIN_LIMIT) & (now < ORDINARY_INDEX[0])
    risen = (gain > RISE_LIMIT) & (now > ORDINARY_INDEX[1]) & high_now
    stepped_down = (gain < STEP_DOWN) & (now < LOWERED_INDEX) & high_now & has_plateau(index[:, NOW])
    step_up = np.where(np.isnan(years_ago), FIRST_YEAR_STEP_UP, STEP_UP)
    stepped_up = risen & (gain > step_up) & (noon_deg[:, NOW].min(axis=1) > STEP_NOON_DEG)
    return Gain(gain, fallen | risen, stepped_down | stepped_up)


def _clear_level(index: Floats, share_above: float, spread: float = np.inf) -> Floats:
    best, level, fairly_good = ranked(index, 0, share_above, AGREEING_SHARE)
    return np.where(
        (count_known(index) >= FEWEST_DAYS) & (best - fairly_good < spread * level), level, np.nan
    )
