"""What the guidance says about snow on the modules."""

import numpy as np

from clearcast.power.daylight import Daylight
from clearcast.power.past import Past
from clearcast.tables import Floats, Mask
from clearcast.times import QUARTERS_PER_HOUR

# Marion's criterion (`pvlib.snow.coverage_nrel`): snow slides while the air is warmer than −POA / 80 W/m²K.
SLIDE_W_M2_PER_K = 80.0
SLIDE_PER_H = 0.1  # Marion's 0.197 × sin(tilt) of the slant height an hour, at a tilt of 30°.
COVERING_CM = 1.0  # Fresh snow that covers the modules; pvlib's threshold too.
THAW_RANGE_K = 5.0  # Further from the criterion than this, a forecast's error no longer matters.


def snow_expected(daylight: Daylight) -> Mask:
    """For each day, whether the guidance has snow falling or lying."""
    lying_cm = np.nan_to_num(daylight.daytime_mean(daylight["snow_depth_cm"]))
    return np.asarray(np.maximum(lying_cm, daylight.days["snowfall_cm"].to_numpy()) >= COVERING_CM / 2)


def snow_features(target: Daylight, past: Past) -> dict[str, Floats]:
    """Features of each sunlit quarter-hour of the target days. All are zero without snow.

    `snow_cover` is the covered share of the modules, after Marion's model: snowfall covers them, and they
    clear at a steady rate while it is warm or bright enough. It is followed day by day through the lead-up,
    and then by quarter-hours. `snow_cover_change` and `snow_depth_change` are since the last day that the
    meter has shown, so they say whether what it showed still holds.
    """
    before, day = past.daylight, target.day
    fell, slid = before.days["snowfall_cm"].to_numpy() / COVERING_CM, before.total(_slide(before))
    cover = cover_when_metered = np.zeros(len(target.days))
    for lead_up_day in past.lead_up.T[::-1]:
        covered = np.minimum(cover + fell[lead_up_day], 1)
        cover = np.maximum(covered - slid[lead_up_day], 0)
        cover_when_metered = np.where(
            lead_up_day == past.recent[:, 0], (covered + cover) / 2, cover_when_metered
        )
    slid_so_far = target.off_grid(target.on_grid(_slide(target)).cumsum(axis=1))
    fallen_cm = target["fallen_cm"]
    cover_now = np.maximum(np.minimum(cover[day] + fallen_cm / COVERING_CM, 1) - slid_so_far, 0)

    depth = np.log1p(np.nan_to_num(target["snow_depth_cm"]))
    depth_before = np.log1p(np.nan_to_num(before.daytime_mean(before["snow_depth_cm"])))
    fresh = np.log1p(fallen_cm + fell[past.lead_up[:, 0]][day] * COVERING_CM)
    snowy = np.minimum(np.maximum(depth, fresh) + cover_now, 1)
    return {
        "snow_cover": cover_now,
        "snow_cover_change": cover_now - cover_when_metered[day],
        "snow_depth": depth,
        "snow_depth_change": depth - depth_before[past.recent[:, 0]][day],
        "snow_fresh": fresh,
        "snow_thaw": snowy * np.tanh(np.nan_to_num(_above_sliding_k(target)) / THAW_RANGE_K),
    }


def _above_sliding_k(daylight: Daylight) -> Floats:
    """GHI stands in for the light on the modules, since the rate is a rough one anyway."""
    return daylight["temp_c"] + daylight["ghi_w_m2"] / SLIDE_W_M2_PER_K


def _slide(daylight: Daylight) -> Floats:
    """The share that clears in each quarter-hour. Without a temperature, snow is taken to slide."""
    return np.where(_above_sliding_k(daylight) <= 0, 0, SLIDE_PER_H / QUARTERS_PER_HOUR)
