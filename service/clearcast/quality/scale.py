"""Whether a sensor reads far too low or too high for any climate.

The limits were set on 276,000 days of 44 stations; `tests/benchmarks/findings.py` lists where they fire.
"""

from typing import NamedTuple

import numpy as np

from clearcast.quality.hemisphere import ghi_extra_wh_m2
from clearcast.quality.recent import YEAR, RecentDays, count_known, newest_known, ranked
from clearcast.tables import Floats, Mask, ratio

# Of clear sky. Under a high sun, hills and snow no longer move the index of a clear day by a quarter.
SOME_SUN_WH_M2, FAIR_SUN_WH_M2, HIGH_SUN_WH_M2, SUMMER_SUN_WH_M2 = 500, 1000, 2500, 5000

# By sun and number of days: so many in a row have one above this index, even in Hong Kong's spring.
LOWEST_BEST_INDEX = {
    SOME_SUN_WH_M2: {60: 0.45, 90: 0.6},
    HIGH_SUN_WH_M2: {21: 0.35, 45: 0.6, 60: 0.7, 90: 0.78, 200: 0.81},
}
# Dull days differ. So best days that agree are clear ones, and tell sooner.
PLATEAU_DAYS, PLATEAU_SHARE, PLATEAU_SPREAD, LOWEST_PLATEAU = 30, 0.2, 0.04, 0.72

# Mauna Loa, at 3,400 m, gets 0.84 of the light above the atmosphere.
HIGHEST_CLEARNESS, RAISED_INDEX = 0.86, 1.15
HIGHEST_INDEX = {HIGH_SUN_WH_M2: 1.3, SUMMER_SUN_WH_M2: 1.23}  # By sun.
TOO_BRIGHT_DAYS = {7: 3, 42: 4}  # Within so many days, so many.
SEASON_DAYS, CLEAR_SHARE, HIGHEST_SEASON_INDEX = (
    120,
    0.1,
    1.25,
)  # A tenth of a season's days, under a high sun.


class TooLow(NamedTuple):
    """Of each station that has had no fair day for too long. NaN for the others."""

    best_index: Floats
    days: Floats


class TooHigh(NamedTuple):
    """Of each station."""

    found: Mask
    clearsky_index: Floats  # Of the days that are too bright. NaN if the sun ruled their readings out.


def too_low(recent: RecentDays) -> TooLow:
    """It ends with the first fair day."""
    found = TooLow(*np.full((2, len(recent.clearsky_index)), np.nan))
    for least_sun_wh_m2, limits in LOWEST_BEST_INDEX.items():
        index = _newest_index(recent, least_sun_wh_m2, max(limits))
        tests: list[tuple[int, Floats | float]] = list(limits.items())
        if least_sun_wh_m2 == HIGH_SUN_WH_M2:
            tests.insert(0, (PLATEAU_DAYS, has_plateau(index[:, :PLATEAU_DAYS]) * LOWEST_PLATEAU))
        for days, lowest in tests:
            best = index[:, :days].max(axis=1)  # NaN with fewer days.
            low = best < lowest
            found.best_index[low], found.days[low] = best[low], days
    return found


def too_high(recent: RecentDays) -> TooHigh:
    """Several recent days that are brighter than any sky, or a season of clear days that are nearly so."""
    weeks = slice(max(TOO_BRIGHT_DAYS))
    ghi, ghi_clear = recent.ghi_wh_m2[:, weeks], recent.ghi_clear_wh_m2[:, weeks]
    index, clearness = ratio(ghi, ghi_clear), ratio(ghi, ghi_extra_wh_m2(recent)[:, weeks])
    too_bright = (ghi_clear > FAIR_SUN_WH_M2) & (clearness > HIGHEST_CLEARNESS) & (index > RAISED_INDEX)
    for least_sun_wh_m2, highest_index in HIGHEST_INDEX.items():
        too_bright |= (ghi_clear > least_sun_wh_m2) & (index > highest_index)
    suspect = too_bright | ((ghi_clear > FAIR_SUN_WH_M2) & recent.impossible[:, weeks])
    often = np.any(
        [suspect[:, :days].sum(axis=1) >= least for days, least in TOO_BRIGHT_DAYS.items()], axis=0
    )
    (typical,) = ranked(np.where(too_bright, index, np.nan), 1 / 2)

    season = _newest_index(recent, HIGH_SUN_WH_M2, SEASON_DAYS)
    (level,) = ranked(season, CLEAR_SHARE)
    raised = (count_known(season) >= SEASON_DAYS / 2) & (level > HIGHEST_SEASON_INDEX)
    return TooHigh(often | raised, np.where(often, typical, level))


def has_plateau(clearsky_index: Floats) -> Mask:
    """Whether each station's best days agree so closely that they must have been clear."""
    best, fairly_good = ranked(clearsky_index, 0, PLATEAU_SHARE)
    return np.asarray(best - fairly_good < PLATEAU_SPREAD * best)


def _newest_index(recent: RecentDays, least_sun_wh_m2: float, days: int) -> Floats:
    sunny = recent.ghi_clear_wh_m2 > least_sun_wh_m2
    return newest_known(np.where(sunny, recent.clearsky_index[:, :YEAR], np.nan), days)
