import numpy as np
import pandas as pd
import pytest

from clearcast.guidance.findings import guidance_findings
from tests.guidance.planted import EVENING, SITES, day, run, shifted, table

NOW = pd.Timestamp(EVENING).to_pydatetime()
ZONE, UNIT = "guidance.stamp_timezone", "guidance.unit"


def cut_short(values):
    return values.assign(ghi_w_m2=values["ghi_w_m2"] * (values["end"] <= pd.Timestamp("2026-06-11T10:00Z")))


FAULTY = {
    "zeros from mid-morning": (cut_short(run()), ZONE),
    "six-hour zeros": (cut_short(run(hours=6)), ZONE),
    "sun at midnight": (
        run().assign(ghi_w_m2=lambda t: t["ghi_w_m2"].mask(t["end"].dt.hour == 1, 700)),
        ZONE,
    ),
    "one value all day": (run().assign(ghi_w_m2=300.0), ZONE),
    "three hours late": (shifted(run(0.3), 3), ZONE),
    "eight hours early": (shifted(run(), -8), ZONE),
    "kilowatts": (run(0.001), UNIT),
    "kilojoules": (run(3.6), UNIT),
    "joules": (run(3600), UNIT),
    "kilojoules on a dull day": (run(lambda start: np.where(start.day == 11, 0.25, 0.9) * 3.6), UNIT),
}


@pytest.mark.parametrize("name", FAULTY)
def test_what_the_sun_rules_out_is_missing_and_its_setting_is_named(name):
    values, key = FAULTY[name]
    found = day(values)
    assert np.isnan(found["index"]) and found["ruled_out"]
    (finding,) = guidance_findings(SITES, table(values), NOW)["roof"]
    assert finding.key == key and key in finding.text


@pytest.mark.parametrize("name", FAULTY)
def test_a_faulty_run_gives_way_to_the_one_before_or_to_another_model(name):
    values, _ = FAULTY[name]
    assert day(values, run(0.7, model="b"))["index"] == 0.7
    assert day(values, run(0.7, "2026-06-10T02:00Z"))["index"] == 0.7


def test_one_sentinel_costs_only_its_own_hour():
    values = run(0.7)
    values.loc[values["end"] == pd.Timestamp("2026-06-11T08:00Z"), "ghi_w_m2"] = 9999
    assert day(values)["index"] == 0.7


@pytest.mark.parametrize("index", [0.02, 0.5, 1.15])
def test_dark_and_bright_weather_is_believed(index):
    assert day(run(index))["index"] == index
    assert guidance_findings(SITES, table(run(index)), NOW) == {}


def test_stamps_an_hour_off_degrade_the_station():
    (finding,) = guidance_findings(SITES, table(shifted(run(days=5), 1)), NOW)["roof"]
    assert finding.degrades and "60 minutes late" in finding.text


def test_weeks_without_a_fair_day_point_to_the_unit():
    (finding,) = guidance_findings(SITES, table(run(0.36, first="2026-05-20", days=24)), NOW)["roof"]
    assert finding.degrades and finding.key == UNIT


def test_one_faulty_model_among_sound_ones_is_a_trouble_but_degrades_nothing():
    (finding,) = guidance_findings(SITES, table(run(0.001), run(model="b")), NOW)["roof"]
    assert "(a)" in finding.text and not finding.degrades
