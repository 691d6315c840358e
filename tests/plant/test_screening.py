from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from clearcast.plant import SCREENING_DAYS, equivalent_readings, learn_plant, meter_days, screen_meter
from clearcast.series.records import Records
from clearcast.tables import concat_stations
from tests.plant.support import (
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
    station,
    true_index,
    until,
)
from tests.support import shared

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:clearcast")

CLEAR, BROKEN = day_of("clear", "2025-05-10"), day_of("broken", "2025-05-10")
WINTRY = day_of("clear", "2025-02-06")
HOUR = pd.Timedelta(hours=1).as_unit("s")
# The flag, and the day, the hours and the change that plant it.
FAULTS = {
    "a trip": ("outage", CLEAR, 11, 14, lambda kw: 0),
    "a day off": ("outage", BROKEN, 0, 24, lambda kw: 0),
    "a value held into the night": ("stuck", BROKEN, 13, 24, lambda kw: kw.iloc[0]),
    "a small value held all day": ("stuck", BROKEN, 0, 24, lambda kw: 1.6),
    "a setpoint": ("curtailed", CLEAR, 0, 24, lambda kw: kw.clip(upper=40)),
    "a setpoint under broken cloud": ("curtailed", BROKEN, 0, 24, lambda kw: kw.clip(upper=20)),
    "a setpoint with a controller's noise": (
        "curtailed", CLEAR, 0, 24, lambda kw: np.minimum(kw, 40 + 0.1 * np.sin(np.arange(len(kw)))),
    ),
    "a counter's jump": ("impossible", CLEAR, 11, 14, lambda kw: 30 * kw),
    "snow": ("snow", WINTRY, 0, 24, lambda kw: kw / 100),
}  # fmt: skip


def with_fault(name, samples=None):
    samples = simulated() if samples is None else samples
    _, day, first_hour, last_hour, change = FAULTS[name]
    rows = during(samples, day, first_hour, last_hour)
    samples.loc[rows, "power_kw"] = change(samples.loc[rows, "power_kw"])
    return samples[samples["date"].between(day - pd.Timedelta(days=2), day + pd.Timedelta(days=3))]


def flagged(samples, plants=None, **tables):
    flags = days_by_meter(plants or learnt(), records_of(samples, **tables))["flag"]
    return flags[flags != "good"].to_dict()


def late_from(day, hours=1):
    samples = simulated()
    late = samples["power_kw"].shift(4 * hours, fill_value=0)
    return samples.assign(power_kw=samples["power_kw"].mask(samples["date"] >= day, late))


@pytest.mark.parametrize("step", ["quarter", "hour"])
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_costs_its_own_day_the_class(name, step):
    samples = with_fault(name) if step == "quarter" else coarser(with_fault(name), step)
    flag, day, *_ = FAULTS[name]
    assert flagged(samples) == {day: flag}
    assert meter_days(learnt(), records_of(samples)).set_index("date")["meter_flag"][day] == flag


@pytest.mark.parametrize("step", ["quarter", "hour", "day"])
@pytest.mark.parametrize("layout", ["fixed", "east-west", "clipping tracker"])
def test_clipping_and_overcast_are_no_faults(layout, step):
    samples = simulated(layout) if step == "quarter" else coarser(simulated(layout), step)
    assert screen_meter(learnt(layout), records_of(samples))["fault"].isna().all()


def test_a_coarse_counter_is_neither_stuck_nor_out():
    samples = coarser(simulated(), "hour")
    samples["power_kw"] = np.diff((samples["power_kw"].cumsum() / 12).round(), prepend=0)
    assert flagged(samples, {"roof": learn_plant(records_of(samples), "roof")}) == {}


def test_an_idle_meters_reading_is_no_fault():
    samples = simulated(days=20)
    for idle_kw in (0.02, -0.3):
        assert (
            flagged(samples.assign(power_kw=samples["power_kw"].mask(samples["power_kw"] == 0, idle_kw)))
            == {}
        )


def test_a_silent_inverter_is_zero_at_night_and_missing_by_day():
    samples = simulated().query("date == @CLEAR")
    samples["power_kw"] = samples["power_kw"].mask(
        (samples["power_kw"] == 0) | during(samples, CLEAR, 11, 14)
    )
    screened = screen_meter(learnt(), records_of(samples))
    assert screened["power_kw"].isna().tolist() == during(samples, CLEAR, 11, 14).tolist()
    assert flagged(samples) == {CLEAR: "gap"}


def test_daily_totals_can_be_out_stuck_or_impossible():
    samples = coarser(simulated(), "day").set_index("date", drop=False)
    samples.loc["2025-05-01", "power_kw"] = 0
    samples.loc["2025-05-05", "power_kw"] = 900
    samples.loc["2025-06-01":"2025-06-05", "power_kw"] = 12.5
    found = {f"{day:%m-%d}": flag for day, flag in flagged(samples).items()}
    assert found == {"05-01": "outage", "05-05": "impossible", "06-05": "stuck"}


def test_a_low_yield_is_snow_only_if_the_guidance_has_snow():
    samples = simulated(days=20)
    samples.loc[during(samples, WINTRY), "power_kw"] *= 0.15
    assert flagged(samples, guidance=guidance_of(samples, snow_depth_cm=10.0)) == {WINTRY: "snow"}
    assert flagged(samples, guidance=guidance_of(samples, snow_depth_cm=0.0)) == {}


def test_rows_under_a_limit_are_limited():
    limits = limits_of(
        ("roof", f"{CLEAR:%F} 09:10", f"{CLEAR:%F} 12:00", 0),
        ("other", "2025-01-01 00:00", "2026-01-01 00:00", 0),
    )
    screened = screen_meter(learnt(), records_of(simulated(), limits=limits))
    assert screened["fault"].dropna().tolist() == ["limited"] * 12


def test_a_limit_that_the_plant_cannot_reach_costs_no_day():
    limits = limits_of(("roof", "2025-01-01", "2026-01-01", 110))
    plants = {"roof": learn_plant(records_of(simulated(), limits=limits), "roof")}
    assert flagged(simulated(), plants, limits=limits) == {}


@pytest.mark.parametrize("hours", [1, -1, 2])
def test_a_shifted_clock_costs_three_days_and_is_then_followed(hours):
    records = records_of(late_from(CLEAR, hours))
    days = days_by_meter(learnt(), records)
    assert days["flag"][days["flag"] != "good"].to_dict() == dict.fromkeys(
        pd.date_range(CLEAR, periods=3), "clock"
    )
    assert (days["clearsky_index"] - true_index()).abs().mean() < 0.035
    last_day = screen_meter(learnt(), records).query("date == @day_of('clear', '2025-08-01')")
    assert set(last_day["clock_offset_min"]) == {60 * hours}
    assert (last_day["power_kw"] - last_day["clear_kw"]).abs().max() < 8


def test_a_learnt_shift_costs_no_day():
    samples = late_from(CLEAR)
    plant = learn_plant(records_of(samples), "roof")
    assert [(change.since, change.offset_min) for change in plant.clock] == [(CLEAR.date(), 60)]
    assert plant.arrays[0].azimuth == pytest.approx(195, abs=5)
    assert flagged(samples, {"roof": plant}) == {}


@pytest.mark.parametrize("name", FAULTS)
def test_a_day_in_progress_shows_what_was_flagged_by_then(name):
    records = records_of(with_fault(name))
    whole = screen_meter(learnt(), records)
    for hour in (9, 11, 14, 20):
        moment = FAULTS[name][1].tz_localize("UTC") + hour * HOUR
        so_far = screen_meter(learnt(), until(records, moment))
        assert so_far["fault"].notna().tolist() == (whole["flagged_at"] <= moment)[so_far.index].tolist()


def test_later_samples_leave_earlier_readings_alone():
    records = records_of(simulated(days=20))
    so_far = equivalent_readings(learnt(), until(records, pd.Timestamp("2025-02-12 11:00", tz="UTC")))
    pd.testing.assert_frame_equal(so_far, equivalent_readings(learnt(), records).head(len(so_far)))


def test_the_hours_after_a_mornings_outage_are_sound():
    samples = simulated().query("date == @CLEAR")
    samples["power_kw"] *= samples["hour"] >= 15
    fault = screen_meter(learnt(), records_of(samples))["fault"].to_numpy()
    assert set(fault[during(samples, CLEAR, 7, 15)]) == {"outage"}
    assert pd.isna(fault[during(samples, CLEAR, 15, 19)]).all()


def test_a_trip_is_flagged_in_its_first_quarter_hour():
    screened = screen_meter(learnt(), records_of(with_fault("a trip"))).dropna(subset="fault")
    assert (screened["flagged_at"] == screened["sample_end"]).all() and len(screened) == 12


def test_older_days_and_other_stations_change_nothing():
    samples = late_from(CLEAR - pd.Timedelta(days=5))
    with_fault("a setpoint", samples)
    records, other = records_of(samples), station(id="other", latitude=-20)
    recent = records.meter[records.meter["date"].between(CLEAR - pd.Timedelta(days=SCREENING_DAYS), CLEAR)]
    batch = concat_stations([records_of(simulated(days=9), other).meter, records.meter])
    plants = learnt() | {"other": learnt("east-west")["roof"]}
    for function in (screen_meter, equivalent_readings, meter_days):
        alone = function(learnt(), replace(records, meter=recent))
        together = function(plants, Records({"roof": ROOF, "other": other}, meter=batch))
        pd.testing.assert_frame_equal(
            *(
                table.query("station == 'roof' and date == @CLEAR")
                .drop(columns="station")
                .reset_index(drop=True)
                for table in (alone, together)
            )
        )


def test_stations_without_a_model_or_without_rows_are_left_out():
    for function in (screen_meter, equivalent_readings):
        assert function({}, records_of(simulated(days=3))).empty
        assert function(learnt(), Records({"roof": ROOF})).empty


def test_no_day_of_a_real_stuck_logger_has_a_class():
    table = pd.read_csv(shared("data/snow/trondheim-b.csv"))
    end = pd.to_datetime(table["time_utc_end"]).dt.as_unit("s")
    site = station(latitude=63.43, longitude=10.4, altitude_m=7, timezone="Europe/Oslo")
    records = records_of(table.assign(start=end - HOUR, end=end), site)
    days = days_by_meter({"roof": learn_plant(records, "roof")}, records)
    held = records.meter.groupby("date")["power_kw"].nunique() <= 1
    assert held.sum() > 200 and days["clearsky_index"][held].isna().all()
    assert (days["flag"][~held] == "good").mean() > 0.8
