"""GHI from a sensor in the module plane."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
from pvlib import irradiance, solarposition

from clearcast.config import Site
from clearcast.series.quantities import GHI
from clearcast.series.samples import Samples
from clearcast.tables import Floats, Ints
from clearcast.times import QUARTER_S
from clearcast.times.columns import as_moments, unix_seconds

ALBEDO = 0.2  # Grass or soil.
BISECTIONS = 14  # They narrow 1,200 W/m² down to 0.1.
# With the sun low on the plane or behind it, a clearer sky can give the sensor less light. So the answer is
# kept to what a sky can give: this share of the light above the atmosphere, or this multiple of the reading.
HIGHEST_CLEARNESS, HIGHEST_GHI_PER_POA = 0.85, 1.3
ROWS_AT_ONCE = 2**17


def to_horizontal(site: Site, samples: Samples, tilt: float, azimuth: float) -> Samples:
    """Turn plane-of-array irradiance into GHI, both in W/m².

    It inverts the Erbs-Driesse and Perez-Driesse models (Driesse, Jensen and Perez, Solar Energy 267, 2024).
    pvlib's own inverse takes one value at a time, which would be hours for years of data. This bisects all
    at once, for each quarter-hour's mean, and scales the readings within it alike.

    Parameters
    ----------
    samples : shorter than a day, with the sensor's readings as `ghi_w_m2`.
    tilt, azimuth : of the sensor, in degrees; 180 is south.
    """
    start, end = unix_seconds(samples.table["start"]), unix_seconds(samples.table["end"])
    values = samples.table[GHI].to_numpy(copy=True)
    cuts = start.searchsorted(start[ROWS_AT_ONCE::ROWS_AT_ONCE] // QUARTER_S * QUARTER_S)
    for first, stop in pairwise([0, *cuts, len(values)]):
        if len(lit := first + np.flatnonzero(values[first:stop] > 0)):
            values[lit] *= _ghi_per_poa(site, start[lit], end[lit], values[lit], tilt, azimuth)
    return replace(samples, table=samples.table.assign(**{GHI: pd.Series(values, copy=False)}))


def _ghi_per_poa(site: Site, start: Ints, end: Ints, poa: Floats, tilt: float, azimuth: float) -> Floats:
    middle, seconds = (start + end) // 2, end - start
    _, quarter = np.unique(middle // QUARTER_S, return_inverse=True)

    def mean(values: Floats | Ints) -> Floats:
        return np.bincount(quarter, values * seconds) / np.bincount(quarter, seconds)

    poa_global, times = mean(poa), as_moments(mean(middle).round())
    sun = solarposition.ephemeris(times, site.latitude, site.longitude)
    solar_zenith, solar_azimuth = sun["apparent_zenith"].to_numpy(), sun["azimuth"].to_numpy()
    dni_extra = irradiance.get_extra_radiation(times).to_numpy()

    def in_plane(ghi: Floats) -> Floats:
        parts = irradiance.erbs_driesse(ghi, solar_zenith, dni_extra=dni_extra)
        total = irradiance.get_total_irradiance(
            tilt, azimuth, solar_zenith, solar_azimuth, parts["dni"], ghi, parts["dhi"], dni_extra,
            albedo=ALBEDO, model="perez-driesse",
        )  # fmt: skip
        return np.asarray(total["poa_global"])

    ghi_extra = dni_extra * np.cos(np.radians(solar_zenith))
    low = np.zeros_like(poa_global)
    high = np.maximum(HIGHEST_CLEARNESS * ghi_extra, HIGHEST_GHI_PER_POA * poa_global)
    for _ in range(BISECTIONS):
        ghi = (low + high) / 2
        under = in_plane(ghi) < poa_global
        low, high = np.where(under, ghi, low), np.where(under, high, ghi)
    return np.asarray((low + high) / 2 / poa_global)[quarter]
