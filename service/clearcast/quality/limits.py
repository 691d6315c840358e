"""What the sun rules out."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from clearcast.config import Site
from clearcast.series.quantities import GHI
from clearcast.solar.clear_sky import clear_sky_at
from clearcast.solar.geometry import cos_zenith
from clearcast.tables import Floats, Mask
from clearcast.times import DAY_S, HOUR_S
from clearcast.times.columns import as_moments, unix_seconds

# Why a reading is not weather. A sensor can have the first two; the others are a meter's.
FAULTS = pd.CategoricalDtype(["impossible", "stuck", "outage", "curtailed", "snow", "clock", "limited"])

LOWEST_W_M2 = -50.0  # A thermopile reads a little below zero at night. Anything lower is a sentinel.
COVERED_INDEX = 0.03  # Darker than all but 0.15% of real days; snow on the dome gives 0 to 0.02.
HIGH_SUN_W_M2 = 250  # Under this much clear sky, no cloud brings a reading to zero.
CLOCK_SLACK_S = HOUR_S  # A clock that is an hour off leaves the day's total right.
TWILIGHT_WH_M2 = 100

# BSRN's physically possible limit (Long and Dutton 2002): FACTOR * dni_extra * cos_zenith**EXPONENT + OFFSET.
BSRN_FACTOR, BSRN_EXPONENT, BSRN_OFFSET_W_M2 = 1.5, 1.2, 100


def ruled_out(sites: Mapping[str, Site], samples: pd.DataFrame) -> pd.Categorical:
    """The fault of each sub-daily row (`station`, `start`, `end`, `ghi_w_m2`), or NaN if it can be true."""
    start, end = unix_seconds(samples["start"]), unix_seconds(samples["end"])
    ghi, sky = samples[GHI].to_numpy(), clear_sky_at(sites, samples, as_moments((start + end) // 2))
    reach_rad = ((end - start) / 2 + CLOCK_SLACK_S) * (2 * np.pi / DAY_S)
    nearest_noon_rad = (np.abs(sky["hour_angle_rad"].to_numpy()) - reach_rad).clip(min=0)
    highest = cos_zenith(sky["latitude_rad"].to_numpy(), sky["declination_rad"].to_numpy(), nearest_noon_rad)
    limit = BSRN_FACTOR * sky["dni_extra_w_m2"].to_numpy() * highest.clip(min=0) ** BSRN_EXPONENT
    found = {
        "impossible": ghi > limit + BSRN_OFFSET_W_M2,
        "stuck": (ghi == 0) & (sky["ghi_clear_w_m2"].to_numpy() > HIGH_SUN_W_M2),
    }
    codes = np.select(list(found.values()), FAULTS.categories.get_indexer(pd.Index(list(found))).tolist(), -1)
    return pd.Categorical.from_codes(codes, dtype=FAULTS)


def impossible_total(ghi_wh_m2: Floats, ghi_extra_wh_m2: Floats) -> Mask:
    """More than reaches the top of the atmosphere in a day."""
    return ghi_wh_m2 > ghi_extra_wh_m2 + TWILIGHT_WH_M2
