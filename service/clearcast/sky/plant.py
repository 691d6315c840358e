"""A plant's AC power from GHI: pvlib's Erbs, Hay-Davies, reflection losses, Faiman and PVWatts."""

import numpy as np
import pvlib

from clearcast.config import Plant, Site
from clearcast.sky.calendar import Floats
from clearcast.sky.clear import Sky

_GAMMA = -0.0037  # Power per kelvin, for crystalline silicon.
_INVERTER = 0.96


def usual_air_c(site: Site, sky: Sky) -> float:
    """A rough daytime temperature for a station that measures none. Ten kelvin off is 3.7% of power."""
    summer = np.sign(site.latitude) * sky.declination.mean() / 0.41
    return float(
        30 - 0.0065 * site.latitude**2 + 0.22 * abs(site.latitude) * summer - 0.004 * (site.altitude_m or 0)
    )


def power_kw(plant: Plant, sky: Sky, ghi_w_m2: Floats, air_c: float) -> Floats:
    """`sky` is one day, and `ghi_w_m2` has a row of its quarter-hours for each case."""
    angle = sky.hour_angle[0]
    height = sky.height(sky.hour_angle)[0].clip(-1, 1)
    # pvlib's analytical azimuth goes through arccos, which fails near solar noon.
    south = np.cos(angle) * np.sin(sky.latitude) - np.tan(sky.declination[0]) * np.cos(sky.latitude)
    azimuth = 180 + np.degrees(np.arctan2(np.sin(angle), south))
    zenith, day_of_year = np.degrees(np.arccos(height)), sky.start[0] / 86400 % 365.2425 + 1
    split = pvlib.irradiance.erbs(ghi_w_m2, zenith, day_of_year)
    normal_w_m2 = pvlib.irradiance.get_extra_radiation(day_of_year)

    dc_kw = np.zeros_like(ghi_w_m2)
    for array in plant.arrays:
        tilt, facing = array.tilt, array.azimuth
        if array.tracker:
            turned = pvlib.tracking.singleaxis(
                zenith,
                azimuth,
                tilt or 0,
                180 if facing is None else facing,
                array.max_angle,
                True,
                array.ground_cover,
            )
            tilt, facing = np.nan_to_num(turned["surface_tilt"]), np.nan_to_num(turned["surface_azimuth"])
        plane = pvlib.irradiance.get_total_irradiance(
            tilt,
            facing,
            zenith,
            azimuth,
            split["dni"],
            ghi_w_m2,
            split["dhi"],
            normal_w_m2,
            model="haydavies",
        )
        passed = pvlib.iam.physical(pvlib.irradiance.aoi(tilt, facing, zenith, azimuth))
        cell_c = pvlib.temperature.faiman(plane["poa_global"], air_c, wind_speed=2)
        dc_kw += pvlib.pvsystem.pvwatts_dc(
            plane["poa_direct"] * passed + plane["poa_diffuse"], cell_c, array.kwp, _GAMMA
        )
    limit_kw = plant.ac_limit_kw or 1.2 * sum(array.kwp for array in plant.arrays)
    return np.asarray(
        pvlib.inverter.pvwatts(dc_kw * (1 - plant.losses_pct / 100), limit_kw / _INVERTER, _INVERTER)
    )
