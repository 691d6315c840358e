"""A plant that has only a meter, from its file to forecasts and scores."""

import json
import shutil
from datetime import timedelta

import jsonschema
import numpy as np
import pandas as pd
import pytest

from clearcast.jobs import metering
from clearcast.jobs.keep import measurements
from clearcast.scoring.power_scores import power_scores
from tests import kit, plants
from tests.support import ROOT

SLOT = "2026-06-01 11:30"


@pytest.fixture
def fleet(install):
    install.configure(plants.BID + "percentiles = [25]", plants.plant_toml())
    return plants.Fleet(install, {"rome": kit.ROME}, "2026-04-20", "2026-06-10")


def profile(forecast, name):
    return np.array([row["power_kw"][name] for row in forecast["profile"]])


def test_a_meter_alone_gives_classes_and_power_whose_numbers_agree(fleet, install):
    assert fleet.once(SLOT) == 0
    forecast = install.forecast()
    jsonschema.validate(forecast, json.loads((ROOT / "docs/forecast.schema.json").read_text()))
    energy = forecast["energy_kwh"]
    assert list(energy) == ["p10", "p50", "p90", "mean", "p25", "bid"] and forecast["two_class"]
    assert profile(forecast, "mean").sum() / 4 == pytest.approx(energy["mean"], abs=0.02)
    assert 0 < energy["p90"] - energy["p10"] < (profile(forecast, "p90") - profile(forecast, "p10")).sum() / 4
    assert profile(forecast, "bid") == pytest.approx(profile(forecast, "p25"))
    table = pd.read_csv(install.state / "forecasts/rome/2026-06-02-bid-d1.csv")
    assert list(table)[5:8] == ["power_kw_p10", "power_kw_p50", "power_kw_p90"]
    assert table["power_kw_bid"].tolist() == profile(forecast, "bid").tolist()


def test_its_days_have_the_skys_index_and_the_meters_energy(fleet, install):
    fleet.once(SLOT)
    days = pd.DataFrame(install.days().values())[:-1]
    assert days["index"].to_numpy() == pytest.approx(kit.weather(52)[:42], abs=0.12)
    assert days["energy_kwh"].to_numpy() == pytest.approx(
        fleet.files["rome"]["power_kw"].to_numpy().reshape(-1, 96).sum(axis=1)[:42] / 4, abs=0.01
    )


def test_before_its_first_reading_a_plant_of_unknown_size_has_no_power(fleet, install):
    fleet.files["rome"] = fleet.files["rome"][:0]
    fleet.once(SLOT)
    forecast = install.forecast()
    assert forecast["energy_kwh"] is None and "little_meter_history" in forecast["reasons"]


def test_a_limit_caps_the_next_forecast_and_leaves_its_class(fleet, install, tmp_path_factory):
    free = plants.Fleet(
        kit.Install(tmp_path_factory.mktemp("free")), {"rome": kit.ROME}, "2026-04-20", "2026-06-10"
    )
    free.install.configure(plants.BID, plants.plant_toml())
    install.configure(plants.BID, plants.plant_toml(more='availability = { path = "limits.csv" }'))
    (install.folder / "limits.csv").write_text("start,end,limit_kw\n2026-06-02 10:00,2026-06-02 14:00,5\n")
    assert fleet.once(SLOT) == free.once(SLOT) == 0
    capped, usual = install.forecast(), free.install.forecast()
    assert profile(capped, "p90")[40:56].max() == 5 < profile(usual, "p10")[40:56].min()
    assert profile(capped, "p50")[56:].tolist() == profile(usual, "p50")[56:].tolist()
    assert capped["three_class"] == usual["three_class"]


def scores(install, compared, model, station="rome", lead_minutes=0):
    query = """SELECT sums FROM power_scores
        WHERE (station, compared, model, lead_minutes, window_days) = (?, ?, ?, ?, 30)"""
    (row,) = install.query(query, station, compared, model, lead_minutes)
    return power_scores(json.loads(row["sums"]), 100)


def test_the_live_scores_are_those_of_the_issued_forecasts_beside_a_vendors(fleet, install):
    install.configure(
        plants.BID, plants.plant_toml(more='benchmarks = [{ id = "vendor", path = "vendor.csv" }]')
    )
    meter = fleet.files["rome"]
    early = meter.assign(
        power_kw=meter["power_kw"] + 2, available_utc=fleet.files["rome-guidance"]["available_utc"]
    )
    too_late = meter.assign(available_utc=meter["time_utc_end"])
    fleet.files["vendor"] = pd.concat([early, too_late]).sort_values("available_utc")
    for day in (1, 2, 3, 4):
        assert fleet.once(f"2026-06-0{day} 11:30") == 0
    forecasts = [install.forecast(f"2026-06-0{day}-bid-d1") for day in (2, 3)]
    ends = [row["end"] for forecast in forecasts for row in forecast["profile"]]
    measured = meter.set_index("time_utc_end")["power_kw"][ends].to_numpy()
    error = np.concatenate([profile(forecast, "bid") for forecast in forecasts]) - measured
    assert scores(install, "published", "published").bid_cost == pytest.approx(
        np.maximum(30 * error, -10 * error).sum() / 4 / 1000, rel=0.005
    )
    assert scores(install, "vendor", "vendor").mae_kw == pytest.approx(2, abs=0.01)
    assert scores(install, "vendor", "published") == scores(install, "published", "published")


def test_daily_totals_are_enough_for_a_forecast_and_its_scores(fleet, install):
    meter = fleet.files.pop("rome")
    totals = pd.DataFrame({"date": pd.date_range("2026-04-20", "2026-06-10")})
    totals["energy_kwh"] = meter["power_kw"].to_numpy().reshape(-1, 96).sum(axis=1) / 4
    for day in (1, 3):
        install.write(totals[totals["date"] < f"2026-06-0{day}"])
        assert fleet.once(f"2026-06-0{day} 11:30") == 0
    miss_kwh = install.forecast("2026-06-02-bid-d1")["energy_kwh"]["mean"] - totals["energy_kwh"][43]
    assert scores(install, "published", "published").day_mae_kwh == pytest.approx(abs(miss_kwh), abs=0.05)
    assert abs(miss_kwh) < 200


def test_a_plant_that_stands_still_has_no_class_and_raises_a_finding(fleet, install):
    meter = fleet.files["rome"]
    meter.loc[meter["time_utc_end"] > "2026-05-28T22", "power_kw"] = 0
    fleet.once(SLOT)
    assert [install.days()[f"2026-05-{day}"]["class_2"] for day in (29, 30, 31)] == [None] * 3
    assert install.query("SELECT reason FROM findings") == [{"reason": "low_yield"}]
    assert install.forecast()["status"] == "degraded"


def test_a_meter_in_the_wrong_unit_never_publishes_ok_until_it_is_corrected(fleet, install):
    stated = "plant = { arrays = [{ kwp = 100, tilt = 30, azimuth = 180 }] }"
    fleet.files["rome"]["power_kw"] *= 1000
    install.configure(plants.BID, plants.plant_toml(more=stated))
    fleet.once(SLOT)
    assert "check_meter" in install.forecast()["reasons"]
    install.configure(plants.BID, plants.plant_toml(more=stated, meter=', column = "power_kw", unit = "W"'))
    fleet.once("2026-06-02 11:30")
    forecast = install.forecast()
    assert "check_meter" not in forecast["reasons"] and 50 < forecast["energy_kwh"]["mean"] < 800


def test_the_series_beside_latest_has_today_and_tomorrow(fleet, install):
    fleet.once(SLOT)
    fleet.once("2026-06-02 11:30")
    series = install.forecast("power")
    assert series["tomorrow_kwh"] == pytest.approx(install.forecast()["energy_kwh"]["mean"], abs=0.02)
    assert series["measured_kwh"] == pytest.approx(install.days()["2026-06-02"]["energy_kwh"], abs=0.01)
    assert series["today_kwh"] == pytest.approx(
        series["measured_kwh"] + series["rest_of_today_kwh"], abs=0.01
    )


def test_no_forecast_is_ok_while_the_limits_cannot_be_read(install):
    fleet = plants.Fleet(install, {"rome": kit.ROME}, "2025-05-27", "2025-06-05")
    limited = plants.plant_toml(more='availability = { path = "limits.csv" }')
    install.configure(plants.BID, limited, plants.portfolio_toml("rome"))
    table = install.folder / "limits.csv"
    for day, limit in enumerate([None, "20", "2O", None], start=1):
        table.unlink(missing_ok=True)
        if limit:
            table.write_text(f"start,end,limit_kw\n2025-06-01,2025-06-30,{limit}\n")
        fleet.once(f"2025-06-0{day} 11:31")
        for forecast in (install.forecast(), install.forecast(name="south")):
            assert ("unknown_limits" in forecast["reasons"]) == (limit != "20")
            assert day == 1 or max(one["power_kw"]["p90"] for one in forecast["profile"]) <= 20


def test_a_stuck_meter_adds_nothing_to_todays_energy(install):
    fleet = plants.Fleet(install, {"rome": kit.ROME}, "2025-05-22", "2025-06-03")
    install.configure(plants.BID, plants.LIVE, plants.plant_toml())
    meter = fleet.files["rome"]
    meter.loc[meter["time_utc_end"] > "2025-06-01T09", "power_kw"] = 41.3
    fleet.once("2025-06-01 11:31")
    fleet.once("2025-06-02 11:31")
    today = install.forecast("power")
    forecast_kwh = install.forecast("2025-06-02-bid-d1")["energy_kwh"]["mean"]
    assert not today["measured_kwh"] and today["today_kwh"] == pytest.approx(forecast_kwh, rel=0.2)


def test_guidance_whose_unit_has_become_too_small_leaves_the_power_too(install):
    install.configure(plants.BID, plants.plant_toml())
    fleet = plants.Fleet(install, {"rome": kit.ROME}, "2025-05-12", "2025-06-03", index=1.0)
    guidance = fleet.files["rome-guidance"]
    guidance.loc[guidance["time_utc_end"] > "2025-05-31", "ghi_w_m2"] *= 0.36
    fleet.once("2025-06-01 11:31")
    forecast = install.forecast()
    clear_day_kwh = install.days()["2025-05-31"]["energy_kwh"]
    assert "check_guidance" in forecast["reasons"]
    assert forecast["energy_kwh"]["p50"] == pytest.approx(forecast["index"]["p50"] * clear_day_kwh, rel=0.15)


def test_a_meters_days_are_the_same_when_judged_span_by_span(fleet, install, monkeypatch):
    fleet.once(SLOT)
    at_once = install.days()
    shutil.rmtree(install.state)
    monkeypatch.setattr(metering, "LONGEST_SPAN", timedelta(days=12))
    monkeypatch.setattr(measurements, "MANY_SAMPLES", 100)
    fleet.once(SLOT)
    assert install.days() == at_once
