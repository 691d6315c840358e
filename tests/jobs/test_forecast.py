"""What is issued, and when."""

import json
import sqlite3

import jsonschema
import numpy as np
import pandas as pd
import pytest

from clearcast.config import Site
from tests import kit
from tests.support import ROOT
from tools.write_schemas import SCHEMAS, schema_text

SVALBARD = Site(latitude=78.2, longitude=15.6, timezone="Arctic/Longyearbyen")
PLANT = "plant = { arrays = [{ kwp = 100, tilt = 30, azimuth = 180 }], ac_limit_kw = 70 }"
GUIDED = 'guidance = { kind = "table", path = "guidance.csv" }'
SCHEMA = ROOT / "docs/forecast.schema.json"


def issued(install):
    return [
        row["id"].removeprefix("rome_")
        for row in install.query("SELECT id FROM forecasts ORDER BY slot_at, date")
    ]


@pytest.mark.parametrize("name", SCHEMAS)
def test_the_published_schema_is_that_of_the_message(name):
    assert (ROOT / f"docs/{name}.schema.json").read_text() == schema_text(name)


def test_the_evening_forecast_follows_the_contract_and_uses_today(install):
    install.write(kit.subdaily("2026-01-01", "2026-06-01"))
    install.once("2026-06-01 21:00:01")
    forecast = install.forecast("2026-06-02-evening-d1")
    jsonschema.validate(forecast, json.loads(SCHEMA.read_text()))
    expected = {
        "schema": 1, "id": "rome_2026-06-02_evening_d1", "date": "2026-06-02",
        "issued_at": "2026-06-01T19:00:01Z",
        "last_observed_date": "2026-06-01", "status": "ok", "reasons": [], "late": False,
    }  # fmt: skip
    assert {key: forecast[key] for key in expected} == expected
    two, three = forecast["two_class"]["probabilities"], forecast["three_class"]["probabilities"]
    assert sum(two) == pytest.approx(1) == sum(three)
    assert three[0] <= two[0] <= three[0] + three[1]
    assert forecast == install.forecast()


def test_a_clear_day_makes_the_next_likelier_to_be_clear(install, tmp_path_factory):
    chances = []
    for last in (0.2, 1.0):
        other = kit.Install(tmp_path_factory.mktemp("one"))
        other.write(kit.daily("2025-06-01", "2026-05-31", np.append(kit.weather(364), last)))
        other.once("2026-06-01 04:00")
        chances.append(other.forecast()["two_class"]["probabilities"][1])
    assert chances[1] > chances[0] + 0.25


def test_a_station_without_any_data_gets_a_degraded_forecast(install):
    install.once("2026-06-01 21:00")
    forecast = install.forecast()
    assert (forecast["status"], forecast["last_observed_date"]) == ("degraded", None)
    assert forecast["reasons"] == ["old_measurements", "little_history"]
    assert 0.2 < forecast["two_class"]["probabilities"][1] < 0.9


@pytest.mark.parametrize(("date", "quarters"), [("2025-03-30", 92), ("2025-10-26", 100)])
def test_a_clock_change_gives_one_forecast_a_slot_and_the_right_intervals(install, date, quarters):
    slot = '[[slots]]\nname = "night"\nat = "02:30"\ndays_ahead = [0]'
    install.configure(slot, kit.station_toml(more="profile_minutes = 15"))
    install.write(kit.daily("2025-03-01", "2025-03-20"))
    for step in range(10):
        install.once(kit.at(f"{date} 00:00") + step * 1800)
    assert issued(install) == [f"{date}_night_d0"]
    profile = install.forecast()["profile"]
    assert len(profile) == quarters and pd.Timestamp(profile[0]["start"]).timestamp() == kit.at(
        f"{date} 00:00"
    )
    assert [row["end"] for row in profile[:-1]] == [row["start"] for row in profile[1:]]


def test_a_feed_that_stops_gives_degraded_forecasts_that_fade_to_the_season(install):
    install.write(kit.daily("2025-06-01", "2026-05-31", np.append(kit.weather(364), 0.15)))
    forecasts = []
    for day in (1, 2, 4):
        install.once(f"2026-06-0{day} 04:00")
        forecasts.append(install.forecast())
    assert [forecast["reasons"] for forecast in forecasts] == [[], ["old_measurements"], ["old_measurements"]]
    assert {forecast["last_observed_date"] for forecast in forecasts} == {"2026-05-31"}
    clear = [forecast["two_class"]["probabilities"][1] for forecast in forecasts]
    assert clear == sorted(clear) and max(install.days()) == "2026-05-31"


def test_staleness_is_counted_beyond_the_sources_delay(install):
    install.configure(kit.station_toml().replace('.csv"', '.csv", delay_hours = 168'))
    install.write(kit.daily("2026-01-01", "2026-05-24"))
    install.once("2026-06-01 04:00")
    assert install.forecast()["status"] == "ok"


def test_a_forecast_names_its_date_and_never_says_tomorrow(install):
    install.write(kit.daily("2026-05-01", "2026-05-31"))
    install.once("2026-06-01 23:00")
    install.once("2026-06-02 00:30")
    assert install.forecast()["date"] == "2026-06-02"
    assert "tomorrow" not in json.dumps(install.forecast()).lower()


def test_polar_night_has_no_sun_and_no_score(install):
    install.configure(kit.station_toml(site=SVALBARD, more=PLANT))
    install.write(kit.subdaily("2026-12-19", "2026-12-22", 1, SVALBARD))
    install.once("2026-12-20 21:00")
    forecast = install.forecast()
    assert [forecast[key] for key in ("status", "two_class", "three_class", "index")] == [
        "no_sun",
        None,
        None,
        None,
    ]
    assert {*forecast["ghi_wh_m2"].values(), *forecast["energy_kwh"].values()} == {0}
    assert install.once("2026-12-23 01:00") == 0
    assert {day["flag"] for day in install.days().values()} == {"no_sun"}
    assert install.query("SELECT * FROM scores") == []


def test_under_the_midnight_sun_the_whole_day_is_summed(install):
    install.configure(kit.station_toml(site=SVALBARD))
    install.write(table := kit.subdaily("2026-06-21", "2026-06-21", 0.8, SVALBARD))
    install.once("2026-06-22 01:00")
    assert table.ghi_w_m2.min() > 50
    assert install.days()["2026-06-21"]["ghi_wh_m2"] == pytest.approx(table.ghi_w_m2.sum(), abs=0.1)


def test_a_noon_bid_follows_the_markets_zone_and_uses_the_morning(tmp_path_factory):
    slot = '[[slots]]\nname = "bid"\nat = "11:00"\ntimezone = "Europe/London"\ndays_ahead = [1]'
    chances = []
    for morning in (0.15, 1.0):
        install = kit.Install(tmp_path_factory.mktemp("bid"))
        install.configure(slot, kit.station_toml())
        install.write(kit.subdaily("2026-02-01", "2026-06-01", np.r_[kit.weather(119), 0.75, morning]))
        install.once("2026-06-01 11:59")
        assert issued(install) == []
        install.once("2026-06-01 12:00")
        assert (install.forecast()["date"], install.forecast()["last_observed_date"]) == (
            "2026-06-02",
            "2026-05-31",
        )
        assert install.query("SELECT persistence_3 FROM forecasts") == [{"persistence_3": 2}]
        chances.append(install.forecast()["two_class"]["probabilities"][1])
    assert chances[1] > chances[0] + 0.15


def test_after_an_outage_what_is_in_time_is_late_and_the_rest_is_missed(install, receiver):
    install.configure(kit.station_toml(), receiver.toml())
    install.write(kit.daily("2026-05-01", "2026-06-05"))
    install.once("2026-06-01 21:00")
    for _ in range(2):
        install.once("2026-06-04 21:30")
    assert issued(install) == ["2026-06-02_evening_d1", "2026-06-05_evening_d1"]
    assert install.forecast()["late"]
    missed = [(row["date"][-2:], row["slot"]) for row in install.query("SELECT * FROM misses")]
    assert missed == [
        ("02", "morning"),
        ("03", "evening"),
        ("03", "morning"),
        ("04", "evening"),
        ("04", "morning"),
    ]
    told = [call["id"] for call in receiver.calls if call["type"] == "forecast.missed"]
    assert sorted(told) == ["rome_2026-06-04_evening_d1_missed", "rome_2026-06-04_morning_d0_missed"]


@pytest.mark.parametrize(
    ("when", "count"), [("06-01 05:59", 2), ("06-01 08:30", 0), ("12-01 08:30", 2), ("12-01 10:00", 0)]
)
def test_a_forecast_is_in_time_until_six_or_two_percent_of_the_days_energy(install, when, count):
    install.once(f"2026-{when}")
    assert len(issued(install)) == count
    assert install.query("SELECT * FROM misses") == []


def test_latest_is_the_nearest_day_of_the_last_issue(install):
    install.configure('[[slots]]\nname = "noon"\nat = "12:00"\ndays_ahead = [1, 2, 3]', kit.station_toml())
    for now in ("2026-06-01 12:00", "2026-06-02 12:00", "2026-06-02 11:00"):
        install.once(now)
    assert install.forecast()["id"] == "rome_2026-06-03_noon_d1"


def test_an_issued_message_cannot_be_changed(install):
    install.once("2026-06-01 21:00")
    with pytest.raises(sqlite3.IntegrityError, match="never changes"):
        install.query("UPDATE messages SET data = '{}'")


def test_a_plant_adds_power_and_a_days_energy_that_is_no_sum_of_quantiles(install):
    install.configure(kit.station_toml(more=PLANT))
    install.write(kit.subdaily("2026-02-01", "2026-06-01"))
    install.once("2026-06-01 21:00")
    table, energy = (
        pd.read_csv(install.state / "forecasts/rome/2026-06-02-evening-d1.csv"),
        install.forecast()["energy_kwh"],
    )
    assert table.power_kw_p50.tolist() == [row["power_kw"]["p50"] for row in install.forecast()["profile"]]
    assert table.power_kw_p10.sum() < energy["p10"] < energy["p50"] < energy["p90"] < table.power_kw_p90.sum()
    assert table.power_kw_p90.max() <= 70 and 300 < energy["p50"] < 700


def guidance(first, last, index, hours_before=12):
    table = kit.subdaily(first, last, index)
    starts = pd.to_datetime(table.time_utc_end) - pd.Timedelta("1h")
    midnights = starts.dt.tz_convert(kit.ROME.timezone).dt.normalize().dt.tz_convert("UTC")
    return table.assign(available_utc=midnights - pd.Timedelta(hours=hours_before))


@pytest.mark.parametrize(("said", "expected"), [(0.25, "cloudy"), (1.0, "clear")])
def test_guidance_decides_from_the_first_day(install, said, expected):
    install.configure(kit.station_toml(more=GUIDED))
    install.write(kit.daily("2026-05-31", "2026-05-31", 0.7))
    install.write(guidance("2026-06-02", "2026-06-02", said), "guidance")
    install.once("2026-06-01 21:00")
    two = install.forecast()["two_class"]
    assert two["label"] == expected and max(two["probabilities"]) > 0.8  # Its guidance is still unproven.
    assert install.query("SELECT guidance_2 FROM forecasts") == [{"guidance_2": two["class"]}]


@pytest.mark.parametrize(
    ("date", "hours_before", "reason"),
    [
        ("2026-06-01", 12, "missing_guidance"),
        ("2026-06-02", 1, "missing_guidance"),
        ("2026-06-02", 60, "old_guidance"),
    ],
)
def test_without_usable_guidance_the_forecast_is_that_of_history(
    install, tmp_path_factory, date, hours_before, reason
):
    plain = kit.Install(tmp_path_factory.mktemp("plain"))
    install.configure(kit.station_toml(more=GUIDED))
    install.write(guidance(date, date, 0.2, hours_before), "guidance")
    for one in (install, plain):
        one.write(kit.daily("2026-01-01", "2026-05-31"))
        one.once("2026-06-01 21:00")
    assert install.forecast() == plain.forecast() | {"status": "degraded", "reasons": [reason]}


def test_the_hmm_can_be_published_alone(install, tmp_path_factory):
    blend = kit.Install(tmp_path_factory.mktemp("blend"))
    install.configure(kit.station_toml(more='publish = "hmm"'))
    for one in (install, blend):
        one.write(kit.daily("2026-01-01", "2026-05-31"))
        one.once("2026-06-01 21:00")
    (row,) = install.query("SELECT * FROM forecasts")
    assert (row["published_2"], row["published_3"]) == (row["hmm_2"], row["hmm_3"])
    assert install.forecast()["index"] != blend.forecast()["index"]


def test_two_forecasts_of_one_day_that_are_issued_together_do_not_tie(install):
    install.write(kit.daily("2026-06-01", "2026-06-10"))
    install.once("2026-06-11 04:30")
    evening, morning = (install.forecast(f"2026-06-11-{name}") for name in ("evening-d1", "morning-d0"))
    assert evening["issued_at"] < morning["issued_at"] and install.forecast() == morning
