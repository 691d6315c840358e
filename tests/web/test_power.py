"""Plants and portfolios in the API and the metrics."""

import json

import pytest

from tests import kit
from tests.web import fleet, plants


def power_score(site, owner, model, window_days=30):
    scores = site.json(f"{owner}/scores")["power_scores"]
    wanted = (model, window_days, None)
    (score,) = (s for s in scores if (s["model"], s["window_days"], s["lead_minutes"]) == wanted)
    return score


def file_of(site, owner, name):
    return (site.install.state / "forecasts" / owner / name).read_text()


@pytest.mark.parametrize("name", plants.KWP)
def test_each_plant_has_just_its_own_troubles(plant_site, name):
    assert plant_site.alerts(name) == plants.ALERTS[name]


def test_a_meter_and_a_benchmark_are_feeds(plant_site):
    feeds = plant_site.json("stations/field")["feeds"]
    assert list(feeds) == ["source", "meter", "guidance", "benchmarks.vendor"]
    assert feeds["meter"] == {"age_s": 300, "error": None}


def test_the_history_ends_with_the_meters_energy(plant_site):
    (day,) = plant_site.json("stations/roof/history?from=2025-06-20&to=2025-06-20")["days"]
    assert list(day)[-2:] == ["flag", "energy_kwh"]
    assert day["energy_kwh"] == pytest.approx(plants.measured_kwh("roof", "2025-06-20"), rel=1e-4)


def test_a_benchmarks_error_is_the_one_that_was_made(plant_site):
    score = power_score(plant_site, "stations/field", "vendor")
    measured_kwh = sum(plants.measured_kwh("field", day) for day in plants.SCORED_DATES)
    assert (score["days"], score["bias_of_energy"]) == (3, pytest.approx(plants.VENDOR_EXCESS, abs=1e-3))
    assert score["bid_cost"] == pytest.approx(measured_kwh / 1000 * plants.VENDOR_EXCESS * 30, rel=1e-2)
    assert score["mae_of_capacity"] == pytest.approx(score["mae_kw"] / plants.KWP["field"])


def test_a_reference_has_the_published_forecast_beside_it_on_the_same_intervals(plant_site):
    score = power_score(plant_site, "stations/field", "persistence")
    assert score["published"]["intervals"] == score["intervals"] > 0


def test_a_portfolio_is_listed_with_its_plants_and_latest_forecast(plant_site):
    (summary,) = plant_site.json("portfolios")["portfolios"]
    latest = plant_site.install.forecast(name="south")
    assert (
        summary == plant_site.json("portfolios/south")
        and plant_site.json("portfolios/south/latest") == latest
    )
    assert (summary["stations"], summary["forecast"]["energy_kwh"]) == (
        ["roof", "field"],
        latest["energy_kwh"],
    )


def test_a_portfolios_past_forecasts_are_its_files(plant_site):
    found = plant_site.json("portfolios/south/forecasts?to=2025-06-20")["forecasts"]
    assert found == [plant_site.install.forecast(f"{day}-evening-d1", "south") for day in plants.SCORED_DATES]


def test_a_portfolios_csv_is_the_traders_file(plant_site):
    text = plant_site.get("api/v1/portfolios/south/forecasts/2025-06-21-evening-d1.csv").text
    assert text == file_of(plant_site, "south", "2025-06-21-evening-d1.csv") and text.count("\n") == 1 + 96


def test_a_portfolio_is_scored_against_its_plants_total(plant_site):
    total = sum(plants.measured_kwh(name, day) for name in ("roof", "field") for day in plants.SCORED_DATES)
    assert power_score(plant_site, "portfolios/south", "published")["measured_kwh"] == pytest.approx(
        total, rel=1e-2
    )


@pytest.mark.parametrize("path", ["stations/roof", "portfolios/south", "stations/south"])
def test_the_power_series_is_that_of_the_file(own_plant_site, path):
    written = json.loads(file_of(own_plant_site, path.partition("/")[2], "power.json"))
    own_plant_site.now = kit.at("2025-06-21 12:00")
    assert own_plant_site.json(f"{path}/power?hours=48") == written


def test_the_power_series_has_the_hours_asked_for_in_each_programs_shape(plant_site):
    series, evcc, emhass = (
        plant_site.json(f"stations/roof/power?hours=2&format={name}") for name in ("json", "evcc", "emhass")
    )
    watts = [pytest.approx(1000 * interval["power_kw"]["mean"], abs=0.1) for interval in series["intervals"]]
    assert len(watts) == 9  # From the quarter-hour under way.
    assert [rate["value"] for rate in evcc] == watts and list(emhass["pv_power_forecast"].values()) == watts


@pytest.mark.parametrize("when", ["2025-06-21 11:50", "2025-06-21 12:05", "2025-06-21 15:44"])
@pytest.mark.parametrize("owner", ["roof", "field", "south"])
def test_the_metrics_present_forecast_is_that_of_the_power_series(own_plant_site, owner, when):
    own_plant_site.now = kit.at(when)
    kw = own_plant_site.json(f"stations/{owner}/power")["intervals"][0]["power_kw"]["p50"]
    assert own_plant_site.values("forecast_power_watts", station=owner, level="p50") == [
        pytest.approx(1000 * kw)
    ]


def test_the_measured_power_is_the_meters_newest_and_a_portfolios_their_sum(plant_site):
    roof, field = (1000 * plants.measured_kw(name, "2025-06-21 11:45", 15) for name in ("roof", "field"))
    found = [plant_site.values("measured_power_watts", station=name) for name in ("roof", "south")]
    assert found == [[pytest.approx(roof)], [pytest.approx(roof + field)]]


def test_old_power_is_not_passed_off_as_present(own_plant_site):
    own_plant_site.now = kit.at("2025-06-22 12:00")
    assert (
        own_plant_site.values("measured_power_watts") == own_plant_site.values("forecast_power_watts") == []
    )


def test_the_power_scores_in_the_metrics_are_those_of_the_api(plant_site):
    score = power_score(plant_site, "portfolios/south", "persistence")
    labels = {"station": "south", "window": "30d", "model": "persistence"}
    assert plant_site.values("power_mae_watts", **labels) == [pytest.approx(1000 * score["mae_kw"])]
    assert plant_site.values("published_imbalance_cost", **labels) == [
        pytest.approx(score["published"]["bid_cost"], abs=1e-4)
    ]


def test_a_changed_power_score_shows_in_the_next_scrape(own_plant_site):
    assert set(own_plant_site.values("power_scored_days", station="field", model="vendor")) == {3}
    fleet.change(own_plant_site.install, "UPDATE power_scores SET sums = json_set(sums, '$.days', 7)")
    assert set(own_plant_site.values("power_scored_days", station="field", model="vendor")) == {7}


def test_a_silent_meter_is_a_trouble_though_the_sensor_goes_on(own_plant_site):
    fleet.change(
        own_plant_site.install, "UPDATE feeds SET newest_at = newest_at - 2 * 86400 WHERE kind = 'meter'"
    )
    (trouble,) = own_plant_site.json("stations/field")["troubles"]
    assert trouble["text"] == "No meter readings for 2 days" and "field.csv" in trouble["remedy"]


def test_a_portfolio_that_lacked_a_plant_has_a_trouble_that_names_it(own_plant_site):
    install = own_plant_site.install
    added = kit.station_toml("added").replace("source =", "meter =")
    install.configure(install.path.read_text().replace('"field"]', '"field", "added"]'), added)
    own_plant_site.now = kit.at("2025-06-21 21:00")
    plants.run(install, own_plant_site.now)
    own_plant_site.reload()
    (trouble,) = own_plant_site.json("portfolios/south")["troubles"]
    assert (
        trouble["alert"] == "ClearcastPortfolioIncomplete" and "`clearcast status added`" in trouble["remedy"]
    )
    assert own_plant_site.values("portfolio_missing_members") == [1]
