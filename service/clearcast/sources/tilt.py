"""GHI from a sensor in the module plane."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pvlib import irradiance, solarposition

from clearcast.config import Site
from clearcast.sky.calendar import QUARTER_S, Floats
from clearcast.sky.samples import Samples

_ALBEDO = 0.2


def to_horizontal(site: Site, samples: Samples, tilt: float, azimuth: float) -> Samples:
    """Invert the Erbs-Driesse and Perez-Driesse models (Driesse, Jensen and Perez, Solar Energy 267, 2024).

    pvlib's own inverse takes one value at a time, which would be hours for years of data. This bisects
    all at once, for each quarter-hour's mean, and scales the readings within it alike.
    """
    middle, seconds = (samples.start + samples.end) // 2, samples.end - samples.start
    lit = np.flatnonzero(samples.ghi_w_m2 > 0)
    _, quarter = np.unique(middle[lit] // QUARTER_S, return_inverse=True)

    def mean(values: Floats) -> Floats:
        return np.bincount(quarter, values * seconds[lit]) / np.bincount(quarter, seconds[lit])

    if not len(lit):
        return samples
    plane = mean(samples.ghi_w_m2[lit])
    times = pd.to_datetime(mean(middle[lit].astype(float)).round(), unit="s", utc=True)
    sun = solarposition.ephemeris(times, site.latitude, site.longitude)
    zenith, bearing = sun["apparent_zenith"].to_numpy(), sun["azimuth"].to_numpy()
    top = irradiance.get_extra_radiation(times).to_numpy()

    def in_plane(ghi: Floats) -> Floats:
        parts = irradiance.erbs_driesse(ghi, zenith, dni_extra=top)
        total = irradiance.get_total_irradiance(
            tilt, azimuth, zenith, bearing, parts["dni"], ghi, parts["dhi"], top, None, _ALBEDO,
            model="perez-driesse",
        )  # fmt: skip
        return np.asarray(total["poa_global"])

    # With the sun low on the plane or behind it, a clearer sky can give the sensor less light. The upper
    # bound keeps the answer to what a sky can give.
    low, high = np.zeros_like(plane), np.maximum(0.85 * top * np.cos(np.radians(zenith)), 1.3 * plane)
    for _ in range(14):
        ghi = (low + high) / 2
        under = in_plane(ghi) < plane
        low, high = np.where(under, ghi, low), np.where(under, high, ghi)
    level = samples.ghi_w_m2.copy()
    level[lit] *= ((low + high) / 2 / plane)[quarter]
    return replace(samples, ghi_w_m2=level)
