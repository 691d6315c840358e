"""Meters simulated with other models than the ones that `clearcast.plant` uses.

Light is split by DIRINT and turned by Perez. Reflection is Martin and Ruiz's, the cell temperature Sandia's,
the modules follow the ADR model, and the inverter has a simple standing loss.
"""

import numpy as np
import pandas as pd
import pvlib

# Arrays as (kWp, tilt, azimuth), with None for a tracker's angles; and the AC limit in kW.
LAYOUTS = {
    "fixed": ([(100, 30, 195)], 110),
    "east-west": ([(50, 25, 90), (50, 25, 270)], 110),
    "clipping tracker": ([(100, None, None)], 68),
}
ADR_MODULE = {"k_a": 0.99924, "k_d": -5.49097, "tc_d": 0.01918, "k_rs": 0.06999, "k_rsh": 0.26144}


def simulate_kw(site, ghi, temp_air, layout, separation="dirint", horizon=None):
    """AC power from a series of GHI, whose index is the middle of each interval.

    `horizon` gives the elevation up to which the sun is hidden, for each azimuth.
    """
    arrays, limit_kw = layout
    times, pressure = ghi.index, pvlib.atmosphere.alt2pres(site.altitude_m)
    sun = pvlib.solarposition.ephemeris(times, site.latitude, site.longitude)
    zenith, azimuth = sun["apparent_zenith"], sun["azimuth"]
    if separation == "dirint":
        dni = pvlib.irradiance.dirint(ghi, zenith, times, pressure).fillna(0)
    else:
        dni = pvlib.irradiance.erbs_driesse(ghi, zenith, times)["dni"]
    dhi = (ghi - dni * np.cos(np.radians(zenith))).clip(lower=0)
    in_sight = 1 if horizon is None else sun["apparent_elevation"] > horizon(azimuth)

    dc_kw = pd.Series(0.0, times)
    for kwp, tilt, facing in arrays:
        if tilt is None:
            turned = pvlib.tracking.singleaxis(zenith, azimuth, 0, 180, max_angle=55, gcr=0.4).fillna(0)
            tilt, facing = turned["surface_tilt"], turned["surface_azimuth"]
        dni_extra = pvlib.irradiance.get_extra_radiation(times)
        plane = pvlib.irradiance.get_total_irradiance(
            tilt, facing, zenith, azimuth, dni, ghi, dhi, dni_extra, albedo=0.2, model="perez"
        ).fillna(0)
        passed = pvlib.iam.martin_ruiz(pvlib.irradiance.aoi(tilt, facing, zenith, azimuth))
        effective = plane["poa_direct"] * passed * in_sight + plane["poa_diffuse"]
        temp_cell = pvlib.temperature.sapm_cell(plane["poa_global"], temp_air, 3, -3.47, -0.0594, 3)
        efficiency = pvlib.pvarray.pvefficiency_adr(effective, temp_cell, **ADR_MODULE)
        dc_kw += 0.88 * kwp * efficiency * effective / 1000
    return (0.975 * dc_kw - 0.002 * limit_kw).clip(0, limit_kw).round(3)
