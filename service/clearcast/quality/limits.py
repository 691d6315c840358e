"""What the sun rules out, one row at a time. It serves sensors and guidance alike."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from clearcast.config import Site
from clearcast.series.quantities import GHI
from clearcast.solar.geometry import cos_zenith, ephemeris
from clearcast.tables import Floats, Ints, Mask, station_codes
from clearcast.times import DAY_S, HOUR_S, QUARTER_S
from clearcast.times.columns import as_moments, unix_seconds

# Why a reading is not weather. A sensor can have the first two; the others are a meter's.
FAULTS = pd.CategoricalDtype(["impossible", "stuck", "outage", "curtailed", "snow", "clock", "limited"])
_IMPOSSIBLE, _STUCK = (list(FAULTS.categories).index(name) for name in ("impossible", "stuck"))

LOWEST_W_M2 = -50.0  # A thermopile reads a little below zero at night. Anything lower is a sentinel.
COVERED_INDEX = 0.03  # Darker than all but 0.15% of real days; snow on the dome gives 0 to 0.02.
CLOCK_SLACK_S = HOUR_S  # A clock that is an hour off leaves the day's total right.
TWILIGHT_WH_M2 = 100  # What a day can get with the sun below the horizon, sensor offsets included.
RADIANS_PER_S = 2 * np.pi / DAY_S

# BSRN's physically possible limit (Long and Dutton 2002): FACTOR * dni_extra * cos_zenith**EXPONENT + OFFSET.
BSRN_FACTOR, BSRN_EXPONENT, BSRN_OFFSET_W_M2 = 1.5, 1.2, 100
NIGHT_COS_ZENITH = np.sin(np.radians(-3))  # Twilight is then under 1 W/m².
NIGHT_NOISE_W_M2 = 10  # A sound sensor's offset, or a weather model's rounding, stays below it.

# Under a lower sun, real overcast can round to zero.
HIGH_SUN_COS_ZENITH, RISEN_COS_ZENITH = np.sin(np.radians(10)), np.sin(np.radians(2))
DARKEST_SHARE = 0.0005  # Of the light above the atmosphere. Thunderstorms in SURFRAD's hours reach 0.001.


def ruled_out(sites: Mapping[str, Site], samples: pd.DataFrame) -> pd.Categorical:
    """The fault of each row (`station`, `start`, `end`, `ghi_w_m2`), or NaN if it can be true.

    A row is `impossible` above BSRN's physical limit or with light at night, and `stuck` if it is dark under
    a high sun. Both allow for a clock that is an hour off. No row's verdict depends on another row.
    """
    start, end = unix_seconds(samples["start"]), unix_seconds(samples["end"])
    # Short rows are judged by the sun of their quarter-hour, so years of minutes need it far less often.
    middle = (start + end) // 2
    middle = np.where(end - start < QUARTER_S, middle // QUARTER_S * QUARTER_S + QUARTER_S // 2, middle)
    length_s = np.maximum(end - start, QUARTER_S)
    ids, station = station_codes(samples)
    new_sun = np.ones(len(samples), bool)
    new_sun[1:] = (
        (middle[1:] != middle[:-1]) | (length_s[1:] != length_s[:-1]) | (station[1:] != station[:-1])
    )
    first = np.flatnonzero(new_sun)
    limits = _limits_w_m2([sites[name] for name in ids], station[first], middle[first], length_s[first])
    too_dark, brightest = (limit.repeat(np.diff(first, append=len(samples))) for limit in limits)

    ghi, codes = samples[GHI].to_numpy(), np.full(len(samples), -1, np.int8)
    codes[ghi <= too_dark] = _STUCK
    codes[ghi > brightest] = _IMPOSSIBLE
    return pd.Categorical.from_codes(codes, dtype=FAULTS, validate=False)


def _limits_w_m2(sites: list[Site], site: Ints, middle_s: Ints, length_s: Ints) -> tuple[Floats, Floats]:
    """The lower and upper limit of each interval's mean. `site` is its position in `sites`."""
    sun = ephemeris(as_moments(middle_s))
    latitude_rad = np.radians([one.latitude for one in sites])[site]
    hour_angle_rad = sun.greenwich_hour_angle_rad + np.radians([one.longitude for one in sites])[site]
    from_noon_rad = np.abs((hour_angle_rad + np.pi) % (2 * np.pi) - np.pi)

    def cos_zenith_at(seconds_further_from_noon: Floats | float) -> Floats:
        angle_rad = (from_noon_rad + seconds_further_from_noon * RADIANS_PER_S).clip(0, np.pi)
        return cos_zenith(latitude_rad, sun.declination_rad, angle_rad)

    highest, lowest = cos_zenith_at(-length_s / 2 - CLOCK_SLACK_S), cos_zenith_at(CLOCK_SLACK_S)
    bsrn = BSRN_FACTOR * sun.dni_extra_w_m2 * highest.clip(min=0) ** BSRN_EXPONENT + BSRN_OFFSET_W_M2
    high_sun = (cos_zenith_at(0) > HIGH_SUN_COS_ZENITH) & (lowest > RISEN_COS_ZENITH)
    return (
        np.where(high_sun, DARKEST_SHARE * sun.dni_extra_w_m2 * lowest, -np.inf),
        np.where(highest < NIGHT_COS_ZENITH, NIGHT_NOISE_W_M2, bsrn),
    )


def impossible_total(ghi_wh_m2: Floats, ghi_extra_wh_m2: Floats) -> Mask:
    """More than reaches the top of the atmosphere in a day."""
    return ghi_wh_m2 > ghi_extra_wh_m2 + TWILIGHT_WH_M2
