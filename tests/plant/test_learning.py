from datetime import date

import numpy as np
import pytest

from clearcast.config import Site
from clearcast.plant import PlantModel, clear_day_kw, learn_plant
from clearcast.series.records import Records
from tests.plant.support import (
    FIRST_DAY,
    ROOF,
    coarser,
    day_of,
    days_by_meter,
    during,
    guidance_of,
    learnt,
    limits_of,
    records_of,
    simulated,
    sky_of,
    station,
    true_index,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:clearcast")


def learn(samples, site=ROOF, **tables):
    return learn_plant(records_of(samples, site, **tables), site.id)


def index_error(samples, plant=None):
    days = days_by_meter({"roof": plant or learn(samples)}, records_of(samples))
    return (days["clearsky_index"] - true_index()).loc[days.index]


@pytest.mark.parametrize(("tilt", "azimuth"), [(30, 195), (45, 110), (20, 260), (90, 180)])
def test_the_size_and_the_angles_are_learnt(tilt, azimuth):
    plant = learn(simulated(([(100, tilt, azimuth)], 110)))
    (array,) = plant.arrays
    assert (array.kwp, array.tilt, array.azimuth) == pytest.approx((103, tilt, azimuth), abs=10)
    assert plant.settled and not (array.tracker or plant.ac_limit_kw or plant.clock or plant.sizes)


def test_a_plant_south_of_the_equator_is_learnt():
    site = Site(latitude=-33.9, longitude=151.2, altitude_m=0, timezone="Australia/Sydney")
    (array,) = learn(simulated(([(100, 25, 30)], 110), 120, site), station(**site.model_dump())).arrays
    assert (array.tilt, array.azimuth) == pytest.approx((25, 30), abs=8)


def test_an_east_west_roof_gets_two_faces():
    arrays = learnt("east-west")["roof"].arrays
    assert sorted(array.azimuth for array in arrays) == pytest.approx([90, 270], abs=15)


@pytest.mark.parametrize("noise", [0, 0.005])
def test_a_tracker_and_its_limit_are_learnt(noise):
    samples = simulated("clipping tracker")
    samples["power_kw"] *= 1 + noise * np.random.default_rng(0).normal(size=len(samples))
    plant = learn(samples)
    assert plant.arrays[0].tracker and plant.ac_limit_kw == pytest.approx(68, rel=0.01)


def test_a_new_export_limit_is_learnt_once_it_has_lasted():
    samples = simulated()
    samples["power_kw"] = samples["power_kw"].mask(
        samples["date"] > "2025-06-01", samples["power_kw"].clip(upper=60)
    )
    assert learn(samples).ac_limit_kw == pytest.approx(60)


def test_a_wrong_statement_changes_little():
    site = station(plant={"arrays": [{"kwp": 160, "tilt": 10, "azimuth": 140}], "ac_limit_kw": 50})
    sky = sky_of("2025-05-01", 1)
    found, wanted = clear_day_kw({"roof": learn(simulated(), site)}, sky), clear_day_kw(learnt(), sky)
    assert np.abs(found - wanted).sum() < 0.02 * wanted.sum()


def test_a_hill_is_learnt_as_shade():
    samples = simulated(horizon=lambda azimuth: np.where(azimuth < 135, 25, 0))
    plant, day = learn(samples), day_of("clear", "2025-04-10")
    hidden = during(samples, day, 8, 8.75)[samples["date"] == day].to_numpy()
    shaded_kw, open_kw = (
        clear_day_kw(plants, sky_of(day, 1))[hidden] for plants in ({"roof": plant}, learnt())
    )
    assert "shade" in plant.describe() and shaded_kw.sum() < 0.65 * open_kw.sum()
    assert index_error(samples, plant).abs().mean() < 0.045


def test_a_plant_that_never_shows_a_smooth_day_is_learnt_from_its_best_hours():
    samples = coarser(simulated(([(100, 40, 120)], 110)), "hour")
    samples["power_kw"] *= np.where(np.arange(len(samples)) % 2, 0.93, 1.03)
    plant = learn(samples)
    assert plant.clear_days == 0 and plant.arrays[0].azimuth == pytest.approx(120, abs=12)
    assert index_error(samples, plant).abs().mean() < 0.06


def test_spikes_a_dull_week_an_outage_and_a_stuck_logger_change_little():
    samples = simulated()
    samples.loc[[2000, 7000, 7250], "power_kw"] = [1e6, 140, -1e4]
    samples.loc[samples["date"].between("2025-03-01", "2025-03-08"), "power_kw"] *= 0.2
    samples.loc[samples["date"].between("2025-04-01", "2025-04-12"), "power_kw"] = 0
    samples.loc[samples["date"].between("2025-06-01", "2025-06-20"), "power_kw"] = 90
    plant, sky = learn(samples), sky_of("2025-05-01", 1)
    assert plant.ac_limit_kw is None
    assert clear_day_kw({"roof": plant}, sky).sum() == pytest.approx(
        clear_day_kw(learnt(), sky).sum(), rel=0.02
    )


def test_limited_and_excluded_days_are_not_learnt_from():
    samples = simulated(days=60)
    samples.loc[samples["date"] >= "2025-02-20", "power_kw"] *= 0.5
    limits = limits_of(("roof", "2025-02-19 23:00", "2025-03-10 00:00", 40))
    plant = learn(samples, station(exclude=[{"from": "2025-03-10", "to": "2025-05-01"}]), limits=limits)
    assert plant.days_learnt == 19 and not plant.sizes


@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_change_of_size_is_not_taken_for_weather(factor):
    samples = simulated()
    samples.loc[samples["date"] >= "2025-06-21", "power_kw"] *= factor
    plant = learn(samples)
    assert abs((plant.sizes[1].since - date(2025, 6, 21)).days) <= 2
    assert index_error(samples, plant).abs().quantile(0.95) < 0.08
    assert PlantModel.from_json(plant.to_json()) == plant


@pytest.mark.parametrize("step", ["quarter", "hour", "day"])
@pytest.mark.parametrize("layout", ["fixed", "east-west", "clipping tracker"])
def test_the_meter_gives_the_index_of_a_pyranometer(layout, step):
    samples = simulated(layout) if step == "quarter" else coarser(simulated(layout), step)
    error = index_error(samples)
    assert error.notna().all()
    assert error.abs().mean() < (0.07 if step == "day" else 0.035)


@pytest.mark.parametrize("azimuth", [90, 270])
def test_hours_with_the_sun_behind_a_steep_roof_are_not_taken_for_cloud(azimuth):
    error = index_error(coarser(simulated(([(100, 40, azimuth)], 110)), "hour"))
    assert abs(error[true_index() > 1].mean()) < 0.06


@pytest.mark.parametrize("step", ["quarter", "day"])
@pytest.mark.parametrize("helped_by", ["guidance", "statement"])
def test_a_first_overcast_day_is_not_taken_for_a_clear_one(helped_by, step):
    day = simulated().query("date == @day_of('overcast', '2025-05-01')")
    samples = day if step == "quarter" else coarser(day, step)
    if helped_by == "guidance":
        plant = learn(samples, guidance=guidance_of(day))
    else:
        plant = learn(samples, station(plant={"arrays": [{"kwp": 110, "tilt": 30, "azimuth": 180}]}))
    assert not plant.settled and "guess" in plant.describe()
    assert abs(index_error(samples, plant).iloc[0]) < 0.2


def test_guidance_says_how_bright_the_clear_days_are():
    samples = simulated(days=60)
    hazy = guidance_of(samples.assign(ghi_w_m2=0.85 * samples["ghi_w_m2"]))
    assert learn(samples, guidance=hazy).kwp > 1.06 * learn(samples).kwp


@pytest.mark.parametrize("hours", [8, 9.5, 13, 24])
def test_the_first_hours_give_a_model(hours):
    samples = simulated()
    assert learn(samples[during(samples, FIRST_DAY, 0, hours + 1)]).capacity_kw > 0


def test_a_meter_without_power_gives_no_model():
    samples = simulated(days=3)
    assert learn(samples.assign(power_kw=0.0)) is None
    assert learn(samples.assign(power_kw=np.nan)) is None
    assert learn_plant(Records({"roof": ROOF}), "roof") is None
