import numpy as np
import pandas as pd
import pvlib
import pytest

from clearcast.plant import PlantModel, ac_power_kw, clear_day_kw, stated_plant
from clearcast.tables import concat_stations
from tests.plant.support import QUARTER, ROOF, learnt, sky_of, station, weather

SOUTH = {"kwp": 100, "tilt": 30, "azimuth": 180}
MOUNTS = {
    "south": ({"tilt": 30, "azimuth": 180}, pvlib.pvsystem.FixedMount(30, 180)),
    "east": ({"tilt": 40, "azimuth": 90}, pvlib.pvsystem.FixedMount(40, 90)),
    "tracker": ({"tracker": True}, pvlib.pvsystem.SingleAxisTrackerMount(0, 180, 60, gcr=0.35)),
}


def stated(*arrays, **plant):
    return {"roof": stated_plant(station(plant={"arrays": arrays, **plant}))}


@pytest.mark.parametrize("mount", MOUNTS)
def test_a_stated_plant_agrees_with_a_model_chain(mount):
    sky = weather().query("day % 12 == 0")
    plants = stated({"kwp": 100, **MOUNTS[mount][0]}, ac_limit_kw=70, losses_pct=10)
    ours = ac_power_kw(plants, sky, sky["ghi_w_m2"], 15)

    ghi = pd.Series(sky["ghi_w_m2"].to_numpy(), pd.DatetimeIndex(sky["start"] + QUARTER / 2))
    place = pvlib.location.Location(ROOF.latitude, ROOF.longitude, altitude=ROOF.altitude_m)
    light = pvlib.irradiance.erbs(ghi, place.get_solarposition(ghi.index).zenith, ghi.index)
    array = pvlib.pvsystem.Array(
        MOUNTS[mount][1],
        module_parameters={"pdc0": 90, "gamma_pdc": -0.0037},
        temperature_model_parameters={"u0": 25, "u1": 6.84},
    )
    system = pvlib.pvsystem.PVSystem([array], inverter_parameters={"pdc0": 70 / 0.96})
    chain = pvlib.modelchain.ModelChain(system, place, aoi_model="physical", spectral_model="no_loss")
    theirs = chain.run_model(light.assign(ghi=ghi, temp_air=15, wind_speed=2)).results.ac.fillna(0).to_numpy()

    assert ours.max() == pytest.approx(70)
    assert np.abs(ours - theirs).sum() < 0.01 * theirs.sum()


def test_an_arrays_own_limit_clips_only_that_array():
    sky = sky_of("2025-06-01", 1)
    both = clear_day_kw(stated(SOUTH | {"ac_limit_kw": 30}, SOUTH), sky)
    assert both.max() == pytest.approx(30 + clear_day_kw(stated(SOUTH), sky).max())


@pytest.mark.parametrize(("latitude", "azimuth"), [(35, 180), (-35, 0)])
def test_a_tilted_tracker_leans_to_the_equator(latitude, azimuth):
    site = station(latitude=latitude, plant={"arrays": [{"kwp": 1, "tracker": True, "tilt": 20}]})
    assert stated_plant(site).arrays[0].azimuth == azimuth


def test_a_plants_power_does_not_depend_on_the_batch_or_on_other_quantiles():
    plants = {
        "a": stated(SOUTH | {"ac_limit_kw": 30}, {"kwp": 5, "tracker": True})["roof"],
        "b": learnt("clipping tracker")["roof"],
        "c": stated(SOUTH)["roof"],
    }
    skies = [sky_of("2025-04-01", 1, name=name) for name in plants]
    sky = concat_stations(skies)
    together = ac_power_kw(plants, sky, sky[["ghi_clear_w_m2"]].to_numpy() * [0.4, 1])
    assert together[:, 1] == pytest.approx(
        np.concatenate([clear_day_kw(plants, one) for one in skies]), rel=1e-5
    )


def test_given_weather_replaces_the_usual_only_where_it_is_known():
    sky, plants = sky_of("2025-03-01", 1), stated(SOUTH)
    ghi, usual, unknown = sky["ghi_clear_w_m2"], clear_day_kw(plants, sky), np.full(len(sky), np.nan)
    assert ac_power_kw(plants, sky, ghi, unknown, unknown) == pytest.approx(usual)
    assert ac_power_kw(plants, sky, ghi, temp_air_c=40).max() < 0.92 * usual.max()
    assert ac_power_kw(plants, sky, ghi, direct_w_m2=0 * ghi).max() < 0.75 * usual.max()


def test_missing_ghi_gives_missing_power_by_day():
    sky = sky_of("2025-03-01", 1)
    power_kw = ac_power_kw(learnt(), sky, np.full(len(sky), np.nan))
    assert (np.isnan(power_kw) == (sky["ghi_clear_w_m2"] > 0)).all()


def test_a_model_survives_storage():
    plant = learnt("clipping tracker")["roof"]
    assert PlantModel.from_json(plant.to_json()) == plant


@pytest.mark.parametrize(
    "damage",
    [
        ('"version":1', '"version":2'),
        ('"version":1,', ""),
        ('"kwp":', '"kwp":-'),
        ("}]", ""),
        ("tilt", "slope"),
    ],
)
def test_a_damaged_model_is_refused(damage):
    with pytest.raises(ValueError, match=r"version|validation error"):
        PlantModel.from_json(learnt()["roof"].to_json().replace(*damage))


def test_the_description_has_the_size_the_angles_and_the_limit():
    text = stated(SOUTH | {"kwp": 6600}, ac_limit_kw=5000)["roof"].describe()
    assert text == "6,600 kWp at tilt 30°, azimuth 180°; AC limit 5,000 kW"
