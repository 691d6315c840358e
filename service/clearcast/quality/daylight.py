"""When a sensor saw daylight. Clouds hardly move that, so any day tells of the clock and the latitude."""

import numpy as np
import pandas as pd

from clearcast.tables import Floats, Mask, sum_by
from clearcast.times import DAY_S, MINUTE_S, QUARTERS_PER_HOUR

DAYLIGHT_W_M2 = 4  # A clear sky gives it at sunrise, and overcast within half an hour.
FAINTEST_PEAK_W_M2 = 40  # A darker day may have had its dawn and dusk under that.
DIM_SHARE = 0.25  # Of the day's peak: readings that begin and end below it have seen dawn and dusk.
MOST_MISSING_QUARTERS = 2
SHORTEST_NIGHT_H = 2


def measured_daylight(sky: pd.DataFrame, ghi_w_m2: Floats, no_light: Mask) -> dict[str, Floats]:
    """For each day of `sky`: `daylight_h`, and `daylight_shift_min`, from solar noon to its middle.

    Both are NaN unless the readings run unbroken from dawn to dusk. `no_light` marks those that are only an
    offset or a held value. Nothing here relies on the sun being where the settings say.
    """
    day = sky["day"].to_numpy()
    days, row = day[-1] + 1, np.arange(len(sky))
    first_row = np.flatnonzero(np.diff(day, prepend=-1))
    measured, ghi = ~np.isnan(ghi_w_m2), np.where(no_light, 0, np.nan_to_num(ghi_w_m2))
    first = np.minimum.reduceat(np.where(measured, row, row[-1]), first_row)
    last = np.maximum.reduceat(np.where(measured, row, 0), first_row)
    peak, count = np.maximum.reduceat(ghi, first_row), sum_by(day, measured, days)
    round_the_clock = count >= np.bincount(day) - MOST_MISSING_QUARTERS
    dawn_to_dusk = (count > last - first - MOST_MISSING_QUARTERS) & (
        np.maximum(ghi[first], ghi[last]) < DIM_SHARE * peak
    )
    whole = (round_the_clock | dawn_to_dusk) & (peak > FAINTEST_PEAK_W_M2)

    lit = np.flatnonzero(ghi > DAYLIGHT_W_M2)
    daylight_h = np.bincount(day[lit], minlength=days) / QUARTERS_PER_HOUR
    hour_angle = sky["hour_angle_rad"].to_numpy()[lit].astype(np.float32)
    middle_rad = np.arctan2(*(sum_by(day[lit], wave(hour_angle), days) for wave in (np.sin, np.cos)))
    has_night = daylight_h <= np.bincount(day) / QUARTERS_PER_HOUR - SHORTEST_NIGHT_H
    return {
        "daylight_h": np.where(whole, daylight_h, np.nan),
        "daylight_shift_min": np.where(
            whole & has_night, middle_rad / (2 * np.pi) * DAY_S / MINUTE_S, np.nan
        ),
    }
