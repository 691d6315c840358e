"""Whether the readings' noon is solar noon."""

import numpy as np
import pandas as pd

from clearcast.tables import Floats, sum_by
from clearcast.times import DAY_S, MINUTE_S

WHOLE_SHARE = 0.9  # Of the daylight's quarter-hours.
SUNNY_SHARE = 0.85  # Of the clear sky's daily cycle.
WEAKEST_CYCLE_W_M2 = 2000  # Summed over quarter-hours; near the poles the cycle is too faint to time.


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
    shift_min = np.angle(measured * expected.conj()) / (2 * np.pi) * DAY_S / MINUTE_S
    return np.where(whole & sunny, shift_min, np.nan)
