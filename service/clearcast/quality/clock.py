"""Whether the readings' noon is solar noon."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from clearcast.quality.recent import RecentDays, count_known, newest_known, ranked
from clearcast.quality.report import CLOCK_LIMIT_MIN
from clearcast.tables import Floats, sum_by
from clearcast.times import DAY_S, MINUTE_S

WHOLE_SHARE = 0.9  # Of the daylight's quarter-hours.
SUNNY_SHARE = 0.85  # Of the clear sky's daily cycle.
WEAKEST_CYCLE_W_M2 = 2000  # Summed over quarter-hours; near the poles the cycle is too faint to time.

MINUTES_PER_DAY = DAY_S // MINUTE_S
DAYS_SEARCHED, DAYS_COMPARED, FEWEST_DAYS = 120, 10, 3


class Evidence(NamedTuple):
    """Of the newest `days` that tell, at least `agreeing` are this far off, to the same side."""

    days: int
    agreeing: int
    minutes: float


# Morning fog moves a sunny day's noon by up to 50 minutes, so a small error takes more days than a large one.
BY_NOON = (Evidence(3, 3, 45), Evidence(6, 6, CLOCK_LIMIT_MIN), Evidence(DAYS_COMPARED, 8, CLOCK_LIMIT_MIN))
# Hourly rows give the middle of the daylight within half an hour, and overcast adds a little.
DAYLIGHT_ERROR_MIN = 45
BY_DAYLIGHT = (Evidence(2, 2, 2 * DAYLIGHT_ERROR_MIN), Evidence(5, 4, DAYLIGHT_ERROR_MIN))


class Clock(NamedTuple):
    """Of each station, in minutes after solar noon."""

    typical_min: Floats  # NaN if too few days tell.
    error_min: Floats  # NaN unless the readings are certainly off.


def noon_shift_min(sky: pd.DataFrame, ghi_w_m2: Floats) -> Floats:
    """For each day of `sky`: how much later than the clear sky's the phase of the readings' daily cycle is.

    It is NaN unless the day is sunny and whole, since clouds and gaps move the phase too.
    """
    day, ghi_clear = sky["day"].to_numpy(), sky["ghi_clear_w_m2"].to_numpy()
    days, hour_angle = day[-1] + 1, sky["hour_angle_rad"].to_numpy(np.float32)
    cosine, sine = np.cos(hour_angle), np.sin(hour_angle)
    measured, expected = (
        sum_by(day, values * cosine, days) + 1j * sum_by(day, values * sine, days)
        for values in (np.nan_to_num(ghi_w_m2), ghi_clear)
    )
    whole = sum_by(day, ~np.isnan(ghi_w_m2), days) >= WHOLE_SHARE * sum_by(day, ghi_clear > 0, days)
    sunny = np.abs(measured) > SUNNY_SHARE * np.abs(expected).clip(min=WEAKEST_CYCLE_W_M2)
    shift_min = np.angle(measured * expected.conj()) / (2 * np.pi) * MINUTES_PER_DAY
    return np.where(whole & sunny, shift_min, np.nan)


def clock_errors(recent: RecentDays) -> Clock:
    """Sunny days time the noon closely. Dawn and dusk do so roughly, but in any weather.

    So the newest days' daylight finds a large error at once, and overrules sunny days from before a repair.
    """
    noon, daylight = (
        newest_known(shift_min[:, :DAYS_SEARCHED], DAYS_COMPARED)
        for shift_min in (recent.noon_shift_min, recent.daylight_shift_min)
    )
    noon_error, daylight_error = _certain_error(noon, BY_NOON), _certain_error(daylight, BY_DAYLIGHT)
    by_daylight = _median(daylight[:, :FEWEST_DAYS])

    def unless_overruled(shift_min: Floats, otherwise: Floats | float) -> Floats:
        overruled = minutes_apart(shift_min, by_daylight) > DAYLIGHT_ERROR_MIN
        return np.where(np.isnan(shift_min) | overruled, otherwise, shift_min)

    error = unless_overruled(noon_error, unless_overruled(daylight_error, np.nan))
    return Clock(np.where(np.isnan(error), unless_overruled(_median(noon), np.nan), error), error)


def minutes_apart(one_min: Floats | float, other_min: Floats | float) -> Floats:
    """On a 24-hour dial."""
    return np.asarray(
        np.abs((one_min - other_min + MINUTES_PER_DAY / 2) % MINUTES_PER_DAY - MINUTES_PER_DAY / 2)
    )


def _median(shift_min: Floats) -> Floats:
    return np.where(count_known(shift_min) >= FEWEST_DAYS, ranked(shift_min, 1 / 2)[0], np.nan)


def _certain_error(shift_min: Floats, kinds: tuple[Evidence, ...]) -> Floats:
    error_min = np.full(len(shift_min), np.nan)
    for evidence in kinds:
        days = shift_min[:, : evidence.days]
        (median,) = ranked(days, 1 / 2)
        # Half a day late is also half a day early, so the side is judged by the distance to the median.
        off = (np.abs(days) > evidence.minutes) & (minutes_apart(days, median[:, None]) < np.abs(days))
        error_min = np.where(off.sum(axis=1) >= evidence.agreeing, median, error_min)
    return error_min
