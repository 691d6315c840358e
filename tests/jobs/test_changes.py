"""A station that gains or loses a feed, a portfolio whose members change, and an id that is used anew."""

import pytest

from clearcast import config
from clearcast.jobs import forecast, retrain, rounds
from clearcast.jobs.due import find_due
from tests import kit, plants
from tests.jobs.test_forecast import GUIDED, guidance
from tests.jobs.test_portfolios import SITES, set_up
from tests.jobs.test_power import scores

SENSOR = 'source = { kind = "table", path = "sensor.csv" }'


def scored(install, name):
    return install.query("SELECT * FROM power_scores WHERE station = ?", name)


def test_a_sensor_that_comes_back_gives_its_days_again(install):
    fleet = plants.Fleet(install, {"rome": kit.ROME}, "2026-05-10", "2026-06-02")
    install.write(kit.daily("2026-05-10", "2026-05-31", seed=1), "sensor")
    found = []
    for minute, sensor in enumerate((SENSOR, "", SENSOR)):
        install.configure(plants.BID, plants.plant_toml() + sensor)
        assert fleet.once(f"2026-06-01 11:3{minute}") == 0
        found.append([day["index"] for day in install.days().values()][:22])
    assert found[2] == found[0] == pytest.approx(kit.weather(22, 1), abs=1e-3) != found[1]


def test_a_station_that_loses_its_meter_keeps_its_energy_and_no_trouble_or_score_of_it(install):
    fleet = plants.Fleet(install, {"rome": kit.ROME}, "2026-05-10", "2026-06-04")
    install.write(kit.daily("2026-05-10", "2026-06-02"), "sensor")
    install.configure(plants.BID, plants.LIVE, plants.plant_toml() + SENSOR)
    for day in (1, 3):
        fleet.once(f"2026-06-0{day} 11:30")
    assert scored(install, "rome")
    install.write(kit.daily("2026-05-10", "2026-06-02"))
    install.configure(plants.BID, plants.LIVE, kit.station_toml())
    assert install.once("2026-06-03 11:45") == 0
    assert not scored(install, "rome") and install.days()["2026-06-02"]["energy_kwh"] > 0
    assert install.query("SELECT yield_ratio FROM stations") == [{"yield_ratio": None}]
    assert install.forecast("update")["energy_kwh"] is None


def test_forecasts_for_other_members_are_not_scored_against_a_new_members_meter(install):
    fleet = set_up(install, first="2026-05-20")
    both = install.path.read_text()
    install.configure(plants.BID, plants.plant_toml(), plants.portfolio_toml("rome"))
    for day in (1, 3):
        fleet.once(f"2026-06-0{day} 11:30")
    before = scores(install, "published", "published", "south")
    install.path.write_text(both)
    assert fleet.once("2026-06-03 23:00") == 0
    assert scores(install, "published", "published", "south") == before


def test_a_stations_id_may_become_a_portfolios_and_no_forecast_goes_out_twice(install, receiver):
    fleet = plants.Fleet(install, SITES, "2026-05-20", "2026-06-05")
    as_station = plants.plant_toml(), plants.plant_toml("naples", plants.NAPLES)
    as_portfolio = plants.plant_toml(), plants.portfolio_toml("rome", name="naples")
    for owners, when in [(as_station, "01 11:30"), (as_station, "03 11:30"), (as_portfolio, "03 11:40")]:
        install.configure(plants.BID, *owners, receiver.toml())
        assert fleet.once(f"2026-06-{when}") == 0
    assert not scored(install, "naples") and not install.query("SELECT 1 FROM feeds WHERE station = 'naples'")
    for owners, day, kind in [(as_portfolio, 4, "portfolio"), (as_station, 5, "station")]:
        install.configure(plants.BID, *owners, receiver.toml())
        assert fleet.once(f"2026-06-0{day} 11:30") == 0
        assert install.forecast(name="naples")[kind] == install.forecast("power", "naples")[kind] == "naples"
    sent = [call["id"] for call in receiver.calls]
    assert len(sent) == len(set(sent))


def test_a_benchmark_that_cannot_be_read_leaves_its_portfolio_whole(install):
    fleet = set_up(install, first="2026-05-20")
    vendor = 'profile_minutes = 15\nbenchmarks = [{ id = "vendor", path = "absent.csv" }]'
    install.path.write_text(install.path.read_text().replace("profile_minutes = 15", vendor))
    assert fleet.once("2026-06-01 11:30") > 0
    assert install.forecast(name="south")["filled"] == []


def test_past_guidance_that_comes_in_portions_is_trained_on_at_most_hourly_and_at_last_in_full(install):
    install.write(kit.daily("2026-01-01", "2026-06-10"))
    install.configure(kit.station_toml(more='guidance = { kind = "table", path = "guidance-*.csv" }'))
    trained = []
    for month, when in enumerate(("11 12:00", "11 12:10", "11 13:10", "11 13:20", "12 00:10"), 1):
        if month < 5:
            install.write(guidance(f"2026-0{month}-01", f"2026-0{month}-28", 0.7, 20), f"guidance-{month}")
        install.once(f"2026-06-{when}")
        trained.append(install.query("SELECT trained_at FROM models")[0]["trained_at"])
    assert trained == [
        kit.at(f"2026-06-{when}") for when in ("11 12:00",) * 2 + ("11 13:10",) * 2 + ("12 00:10",)
    ]


def test_an_update_that_a_clock_set_back_repeats_has_another_id(install):
    fleet = plants.Fleet(install, {"rome": kit.ROME}, "2026-05-20", "2026-06-02")
    install.configure(plants.LIVE, plants.plant_toml())
    fleet.once("2026-06-02 10:00")
    first = install.forecast("update")
    fleet.once("2026-06-02 11:00")
    fleet.files["rome"]["power_kw"] *= 0.9
    fleet.once("2026-06-02 10:00")
    again = install.forecast("update")
    assert again["issued_at"] == first["issued_at"] and again["profile"] != first["profile"]
    assert again["id"] != first["id"]


def test_a_slot_that_comes_while_the_sources_are_read_after_a_start_is_not_passed_over(install):
    install.write(kit.daily("2026-05-01", "2026-06-01"))
    now = kit.at("2026-06-01 20:59:58")
    with rounds.started(config.load(install.path), lambda: now) as context, context.running("forecast"):
        dues = find_due(context)
        now += 5
        forecast.issue(context, dues)
    install.once("2026-06-01 21:01")
    assert install.forecast()["id"] == "rome_2026-06-02_evening_d1"


def test_guidance_that_is_first_stored_during_a_fit_is_trained_on_at_once(install, monkeypatch):
    def train(*values, real=retrain.train):
        install.write(guidance("2026-05-01", "2026-06-01", 0.7), "guidance")
        rounds.run(context, "ingest", rounds.read_all)
        return real(*values)

    install.configure(kit.station_toml(more=GUIDED))
    install.write(kit.daily("2026-05-01", "2026-06-01"))
    monkeypatch.setattr(retrain, "train", train)
    with rounds.started(config.load(install.path), lambda: kit.at("2026-06-02 12:00")) as context:
        rounds.run(context, "ingest", rounds.read_all)
        for _ in range(3):
            rounds.run(context, "retrain", rounds.retrain_all)
    assert context.done["model"] == 2
