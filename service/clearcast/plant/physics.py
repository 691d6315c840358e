"""A plant's AC power from the weather, through pvlib.

GHI is split into beam and diffuse light, turned onto each array by Hay and Davies' model, reduced by shade
and reflection, and converted by Faiman's cell temperature and PVWatts' modules and inverter (Dobos 2014).
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pvlib
from numpy.typing import ArrayLike
from scipy.ndimage import map_coordinates

from clearcast.plant import model
from clearcast.plant.model import INVERTER_EFFICIENCY, USUAL_AC_PER_KWP, ArrayModel, PlantModel
from clearcast.solar.geometry import solar_position
from clearcast.tables import Floats, Ints, station_codes
from clearcast.times import DAY_S, YEAR_DAYS
from clearcast.times.columns import unix_seconds

POWER_PER_KELVIN = -0.0037  # Crystalline silicon.
WIND_M_S = 2  # A usual speed at the height of the modules.
LOWEST_COS_ZENITH = 0.01745  # pvlib's bound in the Hay-Davies model: a sun 1° high.
MAX_BEAM_ZENITH_DEG = 87  # pvlib's bound in the separation models.

# A rough daytime temperature by latitude, season and altitude.
EQUATOR_AIR_C, COOLING_PER_LATITUDE_SQUARED, SUMMER_C_PER_LATITUDE, COOLING_PER_M = 30, 0.0065, 0.22, 0.004
SOLSTICE_DECLINATION_RAD = 0.41


class Light(NamedTuple):
    """The sun and the weather at some moments, in pvlib's names and units.

    The last axis is the moment. The irradiances may have another before it, for several skies.
    """

    solar_zenith: Floats
    solar_azimuth: Floats
    cos_zenith: Floats
    dni_extra: Floats
    temp_air: Floats
    ghi: Floats
    dni: Floats
    dhi: Floats

    def take(self, moments: Ints) -> "Light":
        return Light(*(values[..., moments] for values in self))


def ac_power_kw(
    plants: Mapping[str, PlantModel],
    sky: pd.DataFrame,
    ghi_w_m2: ArrayLike,
    temp_air_c: ArrayLike | None = None,
    direct_w_m2: ArrayLike | None = None,
    *,
    clipped: bool = True,
) -> Floats:
    """The AC power of many plants, in kW and in the shape of `ghi_w_m2`.

    Parameters
    ----------
    plants : by station id.
    sky : rows of `clear_sky_quarters`, in true time.
    ghi_w_m2 : for each row, perhaps with a column for each quantile. NaN gives NaN while the sun is up.
    temp_air_c : for each row, or one for all. Where it is unknown, `usual_air_c` stands in.
    direct_w_m2 : the beam's part of the GHI, for each row or in the shape of `ghi_w_m2`. Where it is unknown,
        a separation model gives it.
    clipped : whether the AC limits apply.
    """
    ghi = np.asarray(ghi_w_m2, float)
    power_kw = np.zeros(ghi.shape)
    lit = np.flatnonzero(sky["ghi_clear_w_m2"].to_numpy() > 0)
    if not len(lit):
        return power_kw
    ids, codes = station_codes(sky)
    models, plant = [plants[name] for name in ids], codes[lit]
    temp_air = None if temp_air_c is None else np.broadcast_to(np.asarray(temp_air_c, float), len(sky))[lit]
    direct = None if direct_w_m2 is None else np.asarray(direct_w_m2, float)[lit].T
    light = light_on(models, plant, sky[_SKY_COLUMNS].take(lit), ghi[lit].T, temp_air, direct)
    power_kw[lit] = power_in(light, models, plant, clipped).T
    return power_kw


_SKY_COLUMNS = ["start", "cos_zenith", "hour_angle_rad", "declination_rad", "latitude_rad", "dni_extra_w_m2"]


def clear_day_kw(plants: Mapping[str, PlantModel], sky: pd.DataFrame) -> Floats:
    """The AC power under the clear sky, at the usual temperature, for each row of `sky`."""
    return ac_power_kw(plants, sky, sky["ghi_clear_w_m2"].to_numpy())


def usual_air_c(sky: pd.DataFrame, altitude_m: Floats | float) -> Floats:
    """A rough daytime temperature for each row of `sky`. Ten kelvin off is 3.7% of power."""
    latitude = np.degrees(sky["latitude_rad"].to_numpy())
    northern_summer = sky["declination_rad"].to_numpy() / SOLSTICE_DECLINATION_RAD
    annual_mean = EQUATOR_AIR_C - COOLING_PER_LATITUDE_SQUARED * latitude**2 - COOLING_PER_M * altitude_m
    return np.asarray(annual_mean + SUMMER_C_PER_LATITUDE * latitude * northern_summer)


def light_on(
    plants: Sequence[PlantModel],
    plant: Ints,
    sky: pd.DataFrame,
    ghi: Floats,
    temp_air: Floats | None = None,
    direct: Floats | None = None,
) -> Light:
    """The light at the rows of `sky`, whose positions in `plants` are `plant`. Rows are the last axis.

    A stated plant has Erbs' separation (Solar Energy 28, 1982). A learnt one has Maxwell's DISC (1987), which
    knows that a low sun is dim under a clear sky too: with Erbs, the fitted angles make up for its winters.
    Single precision is ample, and twice as fast.
    """
    sun = solar_position(sky)
    altitude_m = np.array([one.altitude_m for one in plants])
    usual = usual_air_c(sky, altitude_m[plant])
    temp_air = usual if temp_air is None else np.where(np.isnan(temp_air), usual, temp_air)
    zenith, azimuth, cos_zenith, dni_extra, temp_air, ghi, day_of_year, pressure_pa = (
        np.ascontiguousarray(values, np.float32)
        for values in (
            sun["solar_zenith"],
            sun["solar_azimuth"],
            sky["cos_zenith"].to_numpy().clip(min=LOWEST_COS_ZENITH),
            sky["dni_extra_w_m2"],
            temp_air,
            ghi.clip(min=0),
            unix_seconds(sky["start"]) / DAY_S % YEAR_DAYS + 1,
            pvlib.atmosphere.alt2pres(altitude_m)[plant],
        )
    )
    learnt = np.array([one.days_learnt > 0 for one in plants])[plant]
    dni = np.zeros_like(ghi)
    if not learnt.all():
        dni = pvlib.irradiance.erbs(ghi, zenith, day_of_year)["dni"]
    if learnt.any():
        above_horizon = np.minimum(zenith, 90)  # The air mass has no value below it.
        dni = np.where(
            learnt, pvlib.irradiance.disc(ghi, above_horizon, day_of_year, pressure_pa)["dni"], dni
        )
    if direct is not None:
        given = np.minimum(direct.clip(min=0) / cos_zenith, dni_extra) * (zenith < MAX_BEAM_ZENITH_DEG)
        dni = np.where(np.isnan(direct), dni, given)
    dni = np.minimum(dni, ghi / cos_zenith, dtype=np.float32)
    return Light(zenith, azimuth, cos_zenith, dni_extra, temp_air, ghi, dni, ghi - dni * cos_zenith)


def power_in(light: Light, plants: Sequence[PlantModel], plant: Ints, clipped: bool = True) -> Floats:
    """AC power in kW. `plant` is each moment's position in `plants`."""
    unshaded = _unshaded_share(light, plants, plant)
    kept = np.array([1 - one.losses_pct / 100 for one in plants], np.float32)[plant]
    shared_dc_kw, own_ac_kw = np.zeros_like(light.ghi), np.zeros_like(light.ghi)
    for position in range(max(len(one.arrays) for one in plants)):
        arrays = [one.arrays[min(position, len(one.arrays) - 1)] for one in plants]
        has_it = np.array([position < len(one.arrays) for one in plants])[plant]
        at = slice(None) if has_it.all() else np.flatnonzero(has_it)
        on_array = light if isinstance(at, slice) else light.take(at)
        tilt, azimuth = _surface_angles(on_array, arrays, plant[at])
        kwp = np.array([array.kwp for array in arrays], np.float32)[plant[at]]
        dc_kw = kwp * kept[at] * dc_per_kwp(on_array, tilt, azimuth, unshaded[at])
        own_limit_kw = np.array([array.ac_limit_kw or np.nan for array in arrays])[plant[at]]
        shared = np.isnan(own_limit_kw)
        shared_dc_kw[..., at] += dc_kw * shared
        if not shared.all():
            own_ac_kw[..., at] += np.where(shared, 0, _inverter_kw(dc_kw, own_limit_kw, clipped))
    rating_kw = np.array([_shared_inverter_kw(one) for one in plants], np.float32)[plant]
    power_kw = own_ac_kw + _inverter_kw(shared_dc_kw, rating_kw, clipped)
    limit_kw = np.array([one.ac_limit_kw or np.inf for one in plants])[plant]
    return np.minimum(power_kw, limit_kw) if clipped else power_kw


def dc_per_kwp(
    light: Light, tilt: Floats | float, azimuth: Floats | float, unshaded: Floats | float = 1
) -> Floats:
    """DC power before losses, in kW for each kWp, of modules at those angles."""
    cos_aoi = pvlib.irradiance.aoi_projection(tilt, azimuth, light.solar_zenith, light.solar_azimuth)
    facing_sun = np.maximum(cos_aoi, 0) * unshaded
    beam = light.dni * facing_sun
    diffuse = pvlib.irradiance.haydavies(
        tilt, azimuth, light.dhi, light.dni, light.dni_extra, projection_ratio=facing_sun / light.cos_zenith
    ) + pvlib.irradiance.get_ground_diffuse(tilt, light.ghi)
    transmitted = pvlib.iam.physical(np.degrees(np.arccos(cos_aoi))).astype(np.float32)
    temp_cell = pvlib.temperature.faiman(beam + diffuse, light.temp_air, WIND_M_S).astype(np.float32)
    return np.asarray(pvlib.pvsystem.pvwatts_dc(beam * transmitted + diffuse, temp_cell, 1, POWER_PER_KELVIN))


def tracker_angles(
    light: Light, tilt: ArrayLike, azimuth: ArrayLike, max_angle: ArrayLike, ground_cover: ArrayLike
) -> tuple[Floats, Floats]:
    """The modules' tilt and azimuth on a backtracking single-axis tracker whose axis has those angles."""
    limits = (np.negative(max_angle), max_angle)
    turned = pvlib.tracking.singleaxis(
        light.solar_zenith, light.solar_azimuth, tilt, azimuth, limits, backtrack=True, gcr=ground_cover
    )
    return np.nan_to_num(turned["surface_tilt"]), np.nan_to_num(turned["surface_azimuth"])


def _surface_angles(light: Light, arrays: Sequence[ArrayModel], array: Ints) -> tuple[Floats, Floats]:
    """`array` is each moment's position in `arrays`."""

    def each(name: str, at: Ints) -> Floats:
        return np.array([getattr(one, name) for one in arrays], np.float32)[at]

    tilt, azimuth = each("tilt", array), each("azimuth", array)
    if any(one.tracker for one in arrays):
        at = np.flatnonzero(each("tracker", array))
        tilt[at], azimuth[at] = tracker_angles(
            light.take(at),
            tilt[at],
            azimuth[at],
            each("max_angle", array[at]),
            each("ground_cover", array[at]),
        )
    return tilt, azimuth


def _shared_inverter_kw(plant: PlantModel) -> float:
    """The rating of the inverter that serves the arrays without one of their own."""
    shared_kwp = sum(array.kwp for array in plant.arrays if array.ac_limit_kw is None)
    return plant.ac_limit_kw or USUAL_AC_PER_KWP * (shared_kwp or plant.kwp)


def _inverter_kw(dc_kw: Floats, rating_kw: Floats, clipped: bool) -> Floats:
    full_load_dc_kw = rating_kw / INVERTER_EFFICIENCY
    # PVWatts' efficiency curve falls without end beyond full load.
    ac_kw = pvlib.inverter.pvwatts(np.minimum(dc_kw, full_load_dc_kw), full_load_dc_kw, INVERTER_EFFICIENCY)
    return np.asarray(
        ac_kw if clipped else ac_kw + INVERTER_EFFICIENCY * (dc_kw - full_load_dc_kw).clip(min=0)
    )


def _unshaded_share(light: Light, plants: Sequence[PlantModel], plant: Ints) -> Floats:
    """The share of the beam that reaches the modules, linear between the middles of the sky's cells."""
    unshaded = np.ones(len(plant), np.float32)
    if not any(one.shade for one in plants):
        return unshaded
    beam_lost = np.zeros((len(plants), model.SHADE_AZIMUTHS, model.SHADE_ELEVATIONS + 1))
    for position, one in enumerate(plants):
        for cell in one.shade:
            beam_lost[position, cell.azimuth, cell.elevation] = cell.beam_lost
    azimuth = light.solar_azimuth / model.SHADE_AZIMUTH_STEP_DEG - 0.5
    elevation = (90 - light.solar_zenith) / model.SHADE_ELEVATION_STEP_DEG - 0.5
    at = np.flatnonzero(elevation < model.SHADE_ELEVATIONS)
    cells = [plant[at], azimuth[at], elevation[at].clip(min=0)]
    unshaded[at] -= map_coordinates(beam_lost, cells, order=1, mode="grid-wrap")
    return unshaded
