from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from clearcast.plant import learn_plant, limits_kw, meter_days, plant_contradictions
from clearcast.series.days import assess_days
from clearcast.series.readings import to_readings
from clearcast.series.samples import Samples
from tests.plant.support import (
    LATER,
    coarser,
    guidance_of,
    learnt,
    limits_of,
    records_of,
    simulated,
    station,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:clearcast")


def spring():
    """With the day on which the clocks go forward."""
    return simulated().query("'2025-03-25' <= date <= '2025-04-15'")


def measured_kwh(samples):
    return samples.groupby("date")["power_kw"].sum().to_numpy() / 4


@pytest.mark.parametrize("step", ["hour", "day"])
def test_a_days_energy_needs_no_model(step):
    days = meter_days({}, records_of(coarser(spring(), step)))
    assert days["energy_kwh"].to_numpy() == pytest.approx(measured_kwh(spring()), rel=1e-5)
    assert days["meter_flag"].isna().all() and days["expected_kwh"].isna().all()


def test_a_day_without_a_value_has_no_energy():
    days = meter_days(learnt(), records_of(spring().assign(power_kw=np.nan)))
    assert days["energy_kwh"].isna().all() and set(days["meter_flag"]) == {"missing"}


@pytest.mark.parametrize("step", ["hour", "day"])
def test_the_guidance_shows_what_a_failing_plant_could_have_given(step):
    failing = coarser(spring().eval("power_kw = power_kw / 10"), step)
    days = meter_days(learnt(), records_of(failing, guidance=guidance_of(spring())))
    assert days["expected_kwh"].sum() == pytest.approx(measured_kwh(spring()).sum(), rel=0.05)


def test_a_sensor_outranks_the_guidance():
    site = station(source={"kind": "table", "path": "ghi.csv"})
    readings = to_readings(
        {"roof": site}, {"roof": Samples(spring()[["start", "end", "ghi_w_m2"]])}, "ghi_w_m2"
    )
    records = records_of(spring(), site, guidance=guidance_of(spring().eval("ghi_w_m2 = ghi_clear_w_m2 / 4")))
    records = replace(records, readings=readings, days=assess_days(records.stations, readings, LATER))
    assert meter_days(learnt(), records)["expected_kwh"].sum() == pytest.approx(
        measured_kwh(spring()).sum(), rel=0.05
    )


def test_nothing_is_expected_without_weather_or_during_a_planned_outage():
    assert meter_days(learnt(), records_of(spring()))["expected_kwh"].isna().all()
    limits = limits_of(("roof", "2025-03-01", "2025-05-01", 0))
    days = meter_days(learnt(), records_of(spring(), guidance=guidance_of(spring()), limits=limits))
    assert (days["expected_kwh"] == 0).all() and set(days["meter_flag"]) == {"limited"}


def hours_of(name):
    return limits_of(
        *((name, f"2025-06-01 {hour}:00", f"2025-06-01 {hour + 1}:00", 0) for hour in (10, 11, 12, 13))
    )


def test_the_lowest_limit_holds_weighted_by_time():
    limits = limits_of(
        ("roof", "2025-06-01 11:00", "2025-06-01 13:30", 60),
        ("roof", "2025-06-01 12:30", "2025-06-01 13:00", 20),
        ("other", "2025-01-01 00:00", "2026-01-01 00:00", 0),
    )
    assert limits_kw(limits, hours_of("roof")) == pytest.approx([np.nan, 60, 40, 60], nan_ok=True)
    assert limits_kw(limits, hours_of("roof"), np.full(4, 100)) == pytest.approx(
        [np.nan, 60, 40, 80], nan_ok=True
    )
    assert limits_kw(limits, hours_of("other")).tolist() == [0] * 4
    assert np.isnan([limits_kw(limits, hours_of("third")), limits_kw(pd.DataFrame(), hours_of("roof"))]).all()


def contradictions(samples, **settings):
    site = station(**settings)
    records = records_of(samples, site)
    return " ".join(plant_contradictions(site, learn_plant(records, "roof"), records.meter))


@pytest.mark.parametrize(
    ("kwp", "named"), [(70, ""), (140, ""), (400, "meter.unit"), (0.1, "1,000"), (1e5, "1,000")]
)
def test_only_a_size_that_is_far_off_is_a_contradiction(kwp, named):
    text = contradictions(spring(), plant={"arrays": [{"kwp": kwp, "tilt": 30, "azimuth": 180}]})
    assert named in text and bool(text) == bool(named)


@pytest.mark.parametrize(
    ("hours", "named"),
    [(1, "60 minutes late"), (-2, "120 minutes early"), (4, "meter.stamp_timezone"), (-8, "longitude")],
)
def test_stamps_that_are_off_by_hours_are_a_contradiction(hours, named):
    text = contradictions(spring().assign(power_kw=np.roll(spring()["power_kw"], 4 * hours)))
    assert named in text and bool(text) == bool(named)


def test_a_summer_at_the_wrong_sign_of_latitude_is_a_contradiction():
    assert "latitude" in contradictions(
        simulated().query("'2025-06-01' <= date <= '2025-06-21'"), latitude=-48.1
    )


@pytest.mark.parametrize("step", ["quarter", "day"])
@pytest.mark.parametrize(("factor", "named"), [(1000, "larger"), (0.001, "smaller")])
def test_a_unit_that_changes_is_a_contradiction_until_the_older_days_are_excluded(factor, named, step):
    samples = spring() if step == "quarter" else coarser(spring(), step)
    samples = samples.assign(
        power_kw=samples["power_kw"] * np.where(samples["date"] < "2025-04-05", 1, factor)
    )
    assert f"{named} since 2025-04-05" in contradictions(samples)
    assert not contradictions(samples, exclude=[{"from": "2025-01-01", "to": "2025-04-04"}])


def test_a_net_meter_and_a_load_are_named():
    assert "net meter" in contradictions(spring().eval("power_kw = power_kw - 4"))
    assert "net meter" in contradictions(spring().assign(power_kw=(spring()["power_kw"] - 20).clip(lower=0)))
    assert "not a load" in contradictions(spring().eval("power_kw = 50 + hour"))


def test_a_stuck_logger_or_an_idle_meter_is_no_contradiction():
    assert not contradictions(
        spring().assign(power_kw=lambda table: table["power_kw"].mask(table["date"] > "2025-03-29", 30))
    )
    assert not contradictions(spring().eval("power_kw = power_kw - 0.2"))
    assert not contradictions(spring().eval("power_kw = power_kw + 0.2"))
