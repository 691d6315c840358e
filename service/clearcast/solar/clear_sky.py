"""Clear-sky GHI by the Ineichen-Perez model (Solar Energy 73, 2002), with pvlib's turbidity climatology.

It is what `pvlib.location.Location.get_clearsky` gives, for many stations and days at once.
"""

from collections.abc import Mapping
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pvlib

from clearcast.config import Site
from clearcast.solar import geometry, maps
from clearcast.tables import Floats, Ints, categories_of, consecutive, station_codes, station_column, sum_by
from clearcast.times import DAY_S, HOUR_S, QUARTER_S, QUARTERS_PER_HOUR, YEAR_DAYS, local_moment
from clearcast.times.columns import Column, as_moments, day_starts, unix_seconds

NO_SUN_WH_M2 = 50.0  # Below this, twilight and sensor offsets outweigh the sun, and an index means nothing.
BEGUN_SHARE = 0.02  # Once this share of a day's clear-sky energy has passed, it is too late to forecast it.
FINISHED_SHARE = 0.98  # Once this share has passed, the day can have a class.

LOWEST_LIT_COS_ZENITH = -0.01  # Refraction lifts the sun by about 0.57°.
REFRACTION_AIR_C, HORIZON_REFRACTION_DEG = 12, 0.5667  # pvlib's defaults.
LOWEST_ELEVATION_DEG = 1e-3  # The air mass has no value below the horizon.
MONTHS = 12
DAYS_AT_ONCE = 5000  # A fleet's first load asks for far more, and memory would grow with them.
QUADRATURE_NODES = 12
LOWEST_POLAR_LATITUDE_DEG, LONGEST_POLAR_NIGHT_DAYS = 60, 220  # Both are ample, in the sense of NO_SUN_WH_M2.


def clear_sky_quarters(sites: Mapping[str, Site], days: pd.DataFrame) -> pd.DataFrame:
    """The sun and the clear sky in the middle of every quarter-hour of some station days.

    Parameters
    ----------
    sites : by station id.
    days : has `station` and `date`. A day may be listed more than once.

    Returns
    -------
    A table with 96 rows for each day, or 92 or 100 at a clock change, in order. Its columns are

    - `day`: the row of `days` that it belongs to, counted from 0; `station`, `date` and `start`;
    - `ghi_clear_w_m2`; `ghi_extra_w_m2` and `dni_extra_w_m2`, above the atmosphere;
    - `cos_zenith`, `hour_angle_rad` (from -π to π, 0 at solar noon), `declination_rad` and `latitude_rad`.
    """
    ids, codes = station_codes(days)
    day_start = unix_seconds(day_starts(sites, days))
    quarters = (unix_seconds(day_starts(sites, days, days_later=1)) - day_start) // QUARTER_S
    day, quarter = consecutive(day_start // QUARTER_S, quarters)
    start = quarter * QUARTER_S
    columns = {
        "day": day,
        "station": pd.Categorical.from_codes(codes[day], dtype=categories_of(tuple(ids)), validate=False),
        "date": days["date"].to_numpy("datetime64[s]")[day],
        "start": as_moments(start),
        **_sun_and_clear_sky([sites[name] for name in ids], codes[day], start + QUARTER_S // 2),
    }
    return pd.DataFrame(columns, copy=False)


def clear_sky_at(sites: Mapping[str, Site], table: pd.DataFrame, moments: Column) -> pd.DataFrame:
    """The sun and clear-sky columns of `clear_sky_quarters`, at one moment for each row's `station`."""
    ids, codes = station_codes(table)
    columns = _sun_and_clear_sky([sites[name] for name in ids], codes, unix_seconds(moments))
    return pd.DataFrame(columns, table.index, copy=False)


def clear_sky_days(sites: Mapping[str, Site], days: pd.DataFrame) -> pd.DataFrame:
    """The clear sky of whole days, with the index of `days`. See `daily_totals` for the columns."""
    return daily_totals(clear_sky_quarters(sites, days)).set_axis(days.index)


def clear_sky_energy(sites: Mapping[str, Site], days: pd.DataFrame) -> pd.DataFrame:
    """`ghi_clear_wh_m2`, `ghi_extra_wh_m2` and `no_sun` of `clear_sky_days`, in a sixth of the time.

    The clear sky is integrated from sunrise to sunset by Gauss-Legendre quadrature. That agrees with the
    sum over quarter-hours within 0.1%, or 2 Wh/m² near polar night.
    """
    if len(days) > DAYS_AT_ONCE:
        pieces = (days.iloc[first : first + DAYS_AT_ONCE] for first in range(0, len(days), DAYS_AT_ONCE))
        return pd.concat([clear_sky_energy(sites, piece) for piece in pieces])
    ids, site = station_codes(days)
    places = [sites[name] for name in ids]
    midday_s = unix_seconds(day_starts(sites, days)) + DAY_S // 2
    sun = geometry.ephemeris(midday_s.view("datetime64[s]"))
    hour_angle_rad = _hour_angle_rad(sun, np.radians([one.longitude for one in places])[site])
    latitude_rad = np.radians([one.latitude for one in places])[site]
    sunset_rad = np.arccos((-np.tan(latitude_rad) * np.tan(sun.declination_rad)).clip(-1, 1))

    nodes, weights = np.polynomial.legendre.leggauss(QUADRATURE_NODES)
    seconds_per_rad = DAY_S / (2 * np.pi)
    by_day_and_node = (
        midday_s[:, None] + (sunset_rad[:, None] * nodes - hour_angle_rad[:, None]) * seconds_per_rad
    )
    sky = _sun_and_clear_sky(
        places, site.repeat(len(nodes)), by_day_and_node.round().astype(np.int64).ravel()
    )
    clear, extra = (
        (sky[name].reshape(-1, len(nodes)) * weights).sum(axis=1) * sunset_rad * seconds_per_rad / HOUR_S
        for name in ("ghi_clear_w_m2", "ghi_extra_w_m2")
    )
    columns = {"ghi_clear_wh_m2": clear, "ghi_extra_wh_m2": extra, "no_sun": clear < NO_SUN_WH_M2}
    return pd.DataFrame(columns, days.index, copy=False)


def daily_totals(sky: pd.DataFrame) -> pd.DataFrame:
    """A row for each `day` of `clear_sky_quarters`.

    The columns are `ghi_clear_wh_m2` and `ghi_extra_wh_m2`; `no_sun`, for polar night; and `begun_at` and
    `finished_at`, when 2% and 98% of the clear-sky energy have passed.
    """
    day, ghi_clear = sky["day"].to_numpy(), sky["ghi_clear_w_m2"].to_numpy()
    quarters = np.bincount(day)
    first_row = quarters.cumsum() - quarters
    total = sum_by(day, ghi_clear, len(quarters))
    so_far = ghi_clear.cumsum() - (total.cumsum() - total)[day]
    day_start = unix_seconds(sky["start"])[first_row]

    def passed(share: float) -> pd.DatetimeIndex:
        quarters_before = sum_by(day, so_far < share * total[day], len(quarters)) * (total > 0)
        return as_moments(day_start + (quarters_before + 1) * QUARTER_S)

    columns = {
        "ghi_clear_wh_m2": total / QUARTERS_PER_HOUR,
        "ghi_extra_wh_m2": sum_by(day, sky["ghi_extra_w_m2"].to_numpy(), len(quarters)) / QUARTERS_PER_HOUR,
        "no_sun": total / QUARTERS_PER_HOUR < NO_SUN_WH_M2,
        "begun_at": passed(BEGUN_SHARE),
        "finished_at": passed(FINISHED_SHARE),
    }
    return pd.DataFrame(columns, copy=False)


def end_of_polar_night(site: Site, day: date) -> datetime | None:
    """The start of the next day with sun, if that day has none."""
    if abs(site.latitude) < LOWEST_POLAR_LATITUDE_DEG:
        return None
    dates = pd.date_range(day, periods=LONGEST_POLAR_NIGHT_DAYS, unit="s")
    days = pd.DataFrame({"station": station_column(["site"], len(dates)), "date": dates})
    if not clear_sky_energy({"site": site}, days[:1])["no_sun"].iloc[0]:
        return None
    dark_days = int(clear_sky_energy({"site": site}, days)["no_sun"].argmin())
    return local_moment(site.timezone, day + timedelta(days=dark_days))


def _sun_and_clear_sky(sites: list[Site], site: Ints, seconds: Ints) -> dict[str, Floats]:
    """`site` is each moment's position in `sites`."""
    latitude_rad = np.radians([one.latitude for one in sites])[site]
    longitude_rad = np.radians([one.longitude for one in sites])[site]
    sun = geometry.ephemeris(seconds.view("datetime64[s]"))
    hour_angle_rad = _hour_angle_rad(sun, longitude_rad)
    cos_zenith = geometry.cos_zenith(latitude_rad, sun.declination_rad, hour_angle_rad)

    lit = np.flatnonzero(cos_zenith > LOWEST_LIT_COS_ZENITH)
    ghi_clear = np.zeros(len(seconds))
    if len(lit):
        ghi_clear[lit] = _ineichen(sites, site[lit], seconds[lit], cos_zenith[lit], sun.dni_extra_w_m2[lit])
    return {
        "ghi_clear_w_m2": ghi_clear,
        "ghi_extra_w_m2": sun.dni_extra_w_m2 * cos_zenith.clip(min=0),
        "dni_extra_w_m2": sun.dni_extra_w_m2,
        "cos_zenith": cos_zenith,
        "hour_angle_rad": hour_angle_rad,
        "declination_rad": sun.declination_rad,
        "latitude_rad": latitude_rad,
    }


def _hour_angle_rad(sun: geometry.Ephemeris, longitude_rad: Floats) -> Floats:
    """From -π to π."""
    angle = sun.greenwich_hour_angle_rad + longitude_rad
    return np.asarray(angle - 2 * np.pi * np.rint(angle / (2 * np.pi)))


def _ineichen(sites: list[Site], site: Ints, seconds: Ints, cos_zenith: Floats, dni_extra: Floats) -> Floats:
    """In single precision, which is ample and twice as fast."""
    altitude_m = np.array([maps.altitude_m(one) for one in sites], np.float32)
    pressure_pa = pvlib.atmosphere.alt2pres(altitude_m)[site]
    elevation = np.degrees(np.arcsin(cos_zenith, dtype=np.float32))
    elevation += pvlib.spa.atmospheric_refraction_correction(
        pressure_pa / 100, REFRACTION_AIR_C, elevation, HORIZON_REFRACTION_DEG
    )
    apparent_zenith = 90 - elevation.clip(min=LOWEST_ELEVATION_DEG)
    airmass = pvlib.atmosphere.get_relative_airmass(apparent_zenith)
    airmass = pvlib.atmosphere.get_absolute_airmass(airmass, pressure_pa)
    turbidity = _linke_turbidity(sites, site, seconds).astype(np.float32)
    clear = pvlib.clearsky.ineichen(
        apparent_zenith, airmass, turbidity, altitude_m[site], dni_extra.astype(np.float32)
    )
    return np.asarray(clear["ghi"])


def _linke_turbidity(sites: list[Site], site: Ints, seconds: Ints) -> Floats:
    """Linear between the middles of the months, as in pvlib."""
    monthly = np.array([maps.monthly_linke_turbidity(one) for one in sites])  # By (site, month).
    months_since_mid_january = seconds / (DAY_S * YEAR_DAYS / MONTHS) - 0.5
    month = np.floor(months_since_mid_january)
    cell = site * MONTHS + (month - MONTHS * np.floor(month / MONTHS)).astype(np.intp)
    change = np.roll(monthly, -1, axis=1) - monthly
    return np.asarray(monthly.take(cell) + (months_since_mid_january - month) * change.take(cell))
