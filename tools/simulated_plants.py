"""Made-up plants and guidance on real weather, which teach the power network what the few real meters cannot.

Tables here are indexed by the end of each interval, in UTC.
"""

import numpy as np
import pandas as pd
import pvlib
from scipy.ndimage import gaussian_filter1d

from clearcast.config import Station
from clearcast.plant import PlantModel, ac_power_kw
from clearcast.plant.model import ArrayModel, equator_azimuth
from clearcast.solar.clear_sky import clear_sky_at
from clearcast.solar.geometry import solar_position
from clearcast.tables import station_column

KWP = 100.0
QUARTER, HOUR, DAY = pd.Timedelta("15min"), pd.Timedelta("1h"), pd.Timedelta("1D")
SKILL_DAYS = 5.0  # The guidance's skill falls to 1/e in about this many days.


def random_plant(latitude: float, rng: np.random.Generator) -> PlantModel:
    """Mostly one array that faces the equator; else east-west or a tracker. A quarter of them clip."""
    equator = equator_azimuth(latitude)
    facing = ArrayModel(kwp=KWP, tilt=rng.uniform(5, 45), azimuth=(equator + rng.normal(0, 30)) % 360)
    tilt = rng.uniform(8, 35)
    east_west = tuple(ArrayModel(kwp=KWP / 2, tilt=tilt, azimuth=azimuth) for azimuth in (90, 270))
    tracker = ArrayModel(kwp=KWP, tilt=0, azimuth=equator, tracker=True, ground_cover=rng.uniform(0.3, 0.45))
    arrays = [(facing,), east_west, (tracker,)][rng.choice(3, p=[0.65, 0.15, 0.2])]
    limit_kw = KWP * rng.uniform(0.55, 0.8) if rng.random() < 0.25 else None
    return PlantModel(arrays=arrays, ac_limit_kw=limit_kw)


def misstated(plant: PlantModel, rng: np.random.Generator) -> PlantModel:
    """The plant as its owner might state it."""
    size = rng.lognormal(0, 0.25)
    arrays = tuple(
        array.model_copy(
            update={
                "kwp": array.kwp * size,
                "tilt": float(np.clip(array.tilt + rng.normal(0, 8) * (not array.tracker), 0, 60)),
                "azimuth": (array.azimuth + rng.normal(0, 15)) % 360,
            }
        )
        for array in plant.arrays
    )
    return PlantModel(arrays=arrays, ac_limit_kw=plant.ac_limit_kw)


def simulated_meter(
    station: Station, plant: PlantModel, ghi: pd.Series, weather: pd.DataFrame, rng: np.random.Generator
) -> pd.Series:
    """Quarter-hourly power in kW from hourly GHI, with a horizon, drift, steps in the level, and snow.

    `weather` is hourly, with `temp_c`, and where there is to be snow, `snowfall_cm` and `snow_depth_cm`.
    """
    end = pd.date_range(ghi.index[0] - HOUR + QUARTER, ghi.index[-1], freq=QUARTER)
    hour = end.ceil(HOUR)
    sky = pd.DataFrame(
        {"station": station_column([station.id], len(end)), "start": (end - QUARTER).as_unit("s")}
    )
    sky = sky.join(clear_sky_at({station.id: station}, sky, end - QUARTER / 2))
    ghi_clear = pd.Series(sky["ghi_clear_w_m2"].to_numpy(), end)
    index = (ghi.reindex(hour).to_numpy() / ghi_clear.groupby(hour).transform("mean").clip(lower=1)).clip(
        0, 1.4
    )
    broken_cloud = np.sqrt((index * (0.95 - index)).clip(lower=0)) * 0.55 + 0.01
    flicker = np.exp(broken_cloud * rng.normal(size=len(end)))
    flicker /= flicker.groupby(hour).transform("mean")
    ghi_w_m2 = (ghi_clear * np.minimum(index * flicker, np.maximum(index, 1.15))).to_numpy()

    sun = solar_position(sky)
    zenith = sun["solar_zenith"].to_numpy().clip(max=90)
    split = rng.choice([pvlib.irradiance.erbs, pvlib.irradiance.disc])
    direct = split(ghi_w_m2, zenith, end.day_of_year.to_numpy())["dni"] * sky["cos_zenith"].to_numpy().clip(
        min=0
    )
    horizon_deg = np.where(sky["hour_angle_rad"] < 0, *rng.exponential(5, 2))
    shaded = direct / (1 + np.exp((90 - zenith - horizon_deg) / 1.5))
    weather = weather.reindex(hour)
    unlimited = {station.id: plant.model_copy(update={"ac_limit_kw": None})}
    power_kw = ac_power_kw(unlimited, sky, ghi_w_m2 - shaded, weather["temp_c"], direct - shaded)
    power_kw *= _wandering_level(len(end) // 96 + 1, rng)[np.arange(len(end)) // 96]
    if "snowfall_cm" in weather:
        power_kw *= _through_snow(weather.set_axis(end), pd.Series(ghi_w_m2, end), plant.arrays[0].tilt, rng)
    power_kw *= ~(power_kw < KWP * rng.uniform(0, 0.012))  # An inverter needs some power to start.
    return pd.Series(np.minimum(power_kw, plant.ac_limit_kw or np.inf), end)


def _wandering_level(days: int, rng: np.random.Generator) -> np.ndarray:
    """Soiling and ageing drift; at some plants, strings fail and are repaired."""
    level = np.exp(gaussian_filter1d(rng.normal(0, rng.uniform(0, 0.15), days), 5))
    if rng.random() < 0.3:
        spell = (rng.random(days) < 1 / 20).cumsum()
        level *= np.where(rng.random(days + 1) < 0.5, 1, rng.uniform(0.4, 0.95, days + 1))[spell]
    return level


def _through_snow(weather: pd.DataFrame, ghi: pd.Series, tilt: float, rng: np.random.Generator) -> np.ndarray:
    """Marion's model, from steep frames that shed at once to roofs that stay white as long as the ground."""
    cover = pvlib.snow.coverage_nrel(
        weather["snowfall_cm"].fillna(0) / 4,
        ghi.fillna(0),
        weather["temp_c"] + rng.normal(0, 1.5),
        max(tilt, 10),
        weather["snow_depth_cm"],
        threshold_snowfall=rng.uniform(0.1, 0.5),
        threshold_depth=rng.uniform(0.2, 2),
        slide_amount_coefficient=np.exp(rng.uniform(np.log(0.005), np.log(0.4))),
    )
    thin_cover_passes = rng.uniform(0, 0.6) * np.exp(-weather["snow_depth_cm"].fillna(0) / rng.uniform(1, 5))
    return (1 - cover * (1 - thin_cover_passes)).to_numpy()


def with_snow(guidance: pd.DataFrame, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Hourly weather with made-up snow, and the guidance with a faulty forecast of it. Both are colder."""
    guidance = guidance.copy()
    guidance[["temp_c", "dewpoint_c"]] -= rng.uniform(0, 5)
    hours, temp_c = len(guidance), guidance["temp_c"].fillna(0).to_numpy()
    damp = (guidance["temp_c"] - guidance["dewpoint_c"]).rolling(24, center=True, min_periods=1).mean()
    storm = (rng.random(hours) < 0.025) & (damp < damp.quantile(0.6)).to_numpy()
    amount_cm = storm * rng.exponential(4, hours)
    forecast_cm = amount_cm * rng.lognormal(0, 0.5, hours) * (rng.random(hours) > 0.1)
    amount_cm *= rng.random(hours) > 0.1
    tables = []
    for cm, error_k in ((amount_cm, gaussian_filter1d(rng.normal(0, 8, hours), 12)), (forecast_cm, 0)):
        air_c = temp_c + error_k
        snowfall_cm = np.roll(gaussian_filter1d(cm, 3), rng.integers(-2, 3)) * (air_c < 1)
        melt_cm = 0.06 * air_c.clip(min=0) + 0.005 + 5e-5 * guidance["ghi_w_m2"].fillna(0).to_numpy()
        gained = np.cumsum(snowfall_cm - melt_cm)
        depth_cm = gained - np.minimum.accumulate(gained).clip(max=0)
        tables.append(guidance.assign(temp_c=air_c, snowfall_cm=snowfall_cm, snow_depth_cm=depth_cm))
    weather, forecast = tables
    # Weather models take in the measured snow depth, so its error does not build up for long.
    drift_cm = (forecast["snow_depth_cm"] - weather["snow_depth_cm"]).ewm(halflife=72).mean()
    forecast["snow_depth_cm"] = (forecast["snow_depth_cm"] - drift_cm.shift(24).fillna(0)).clip(
        lower=0
    ) * rng.lognormal(0, 0.4)
    forecast["snow_depth_cm"] *= forecast["snow_depth_cm"] > 0.5
    return weather, forecast


def further_ahead(guidance: pd.DataFrame, days: int, rng: np.random.Generator) -> pd.DataFrame:
    """Day-ahead guidance as it might have been `days` earlier: on some days, partly another day's."""
    values = guidance.drop(columns="available_at")
    other = (
        values.shift(int(rng.choice([-4, -3, -2, 2, 3, 4])), freq=DAY).reindex(values.index).fillna(values)
    )
    lost = 1 - np.exp(-days / SKILL_DAYS)
    run, runs = pd.factorize(guidance["available_at"])
    mixed = values + (other - values).mul(rng.beta(1.5 * lost, 1.5 * (1 - lost), len(runs))[run], axis=0)
    return mixed.assign(available_at=guidance["available_at"] - days * DAY)
