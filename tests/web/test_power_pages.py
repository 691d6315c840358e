"""Plants and portfolios on the pages, in a real browser."""

import pytest
import requests

from tests.web import plants
from tests.web.browser import DESKTOP, PHONE


def row_of(browser, table, first_cell):
    heads = browser.texts(f"{table} thead th")
    rows = browser.value(
        f"[...document.querySelectorAll(`{table} tbody tr`)].map(row => [...row.cells].map(c => c.innerText))"
    )
    (cells,) = (row for row in rows if row[0].startswith(first_cell))
    return dict(zip(heads, cells, strict=True))


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
@pytest.mark.parametrize("path", ["", "stations/field", "portfolios/south?day=yesterday"])
def test_a_page_loads_cleanly_and_fits_the_screen(plant_site, browser, path, width):
    browser.open(plant_site.url + path, width)
    assert (browser.complaints(), browser.spills()) == ([], [])


def test_todays_table_has_the_meter_so_far_and_then_the_update(plant_site, browser):
    browser.open(plant_site.url + "stations/field")
    before, after = (row_of(browser, ".intervals", hour) for hour in ("11:00", "13:00"))
    assert before["Measured"] == f"{plants.measured_kw('field', '2025-06-21 11:00', 60):,.0f}"
    assert (before["Update"], after["Measured"]) == ("–", "–") and after["Update"] != "–"


def test_todays_table_opens_at_the_present(plant_site, browser):
    browser.open(plant_site.url + "stations/roof")
    box, row = (
        browser.value(f"document.querySelector('{name}').getBoundingClientRect()")
        for name in (".intervals", ".current")
    )
    assert browser.text(".current").startswith("12:00–12:15") and box["top"] < row["top"] < box["bottom"]


def test_the_table_has_the_slots_percentiles_and_bid(plant_site, browser):
    browser.open(plant_site.url + "stations/roof")
    assert browser.texts(".intervals thead th")[:7] == ["CEST", "P5", "P10", "P50", "P90", "Mean", "Bid"]


def test_yesterday_sets_the_output_against_the_forecast(plant_site, browser):
    browser.open(plant_site.url + "stations/field?day=yesterday")
    forecast = plant_site.install.forecast("2025-06-20-evening-d1", "field")["energy_kwh"]["p50"]
    measured = plants.measured_kwh("field", "2025-06-20")
    assert f"was {measured:,.0f} kWh, against a forecast of {forecast:,.0f} kWh" in browser.text(".outcome")


def test_a_plant_that_stood_still_is_shown_with_zero_and_its_flag(plant_site, browser):
    browser.open(plant_site.url + "stations/tripped?day=yesterday")
    told = browser.text(".outcome")
    assert "The output was 0 kWh" in told and "below its range" in told and "flagged" in told


def test_a_day_from_before_the_first_forecast_shows_the_meter(plant_site, browser):
    browser.open(plant_site.url + "stations/field?day=2025-06-01")
    assert row_of(browser, ".intervals", "11:00") == {
        "CEST": "11:00–11:15",
        "Measured": f"{plants.measured_kw('field', '2025-06-01 11:00', 15):,.0f}",
    }


def test_a_sensors_readings_are_set_against_the_irradiance_forecast(plant_site, browser):
    browser.open(plant_site.url + "stations/field")
    browser.click("Irradiance")
    ghi_w_m2 = plants.measured_kw("field", "2025-06-21 11:00", 60) / (0.85 * plants.KWP["field"]) * 1000
    assert row_of(browser, ".intervals", "11:00")["Measured"] == f"{ghi_w_m2:,.0f}"


def test_a_benchmark_stands_beside_the_published_forecast_in_kw_and_in_money(plant_site, browser):
    browser.open(plant_site.url + "stations/field")
    scores = plant_site.json("stations/field/scores")["power_scores"]
    (score,) = (
        s for s in scores if (s["model"], s["window_days"], s["lead_minutes"]) == ("vendor", 90, None)
    )
    assert row_of(browser, ".errors", "vendor")["MAE"].endswith(f"{score['mae_of_capacity']:.1%}")
    assert row_of(browser, ".costs", "vendor")["Cost"] == f"{score['bid_cost']:,.0f}"


def test_a_portfolios_page_has_its_plants_their_measured_total_and_the_traders_csv(plant_site, browser):
    browser.open(plant_site.url)
    browser.click("south")
    total = sum(plants.measured_kw(name, "2025-06-21 11:00", 15) for name in ("roof", "field"))
    assert row_of(browser, ".intervals", "11:00–11:15")["Measured"] == f"{total:,.0f}"
    assert browser.texts(".fleet th a") == ["roof", "field"]
    reply = requests.get(browser.value("document.querySelector('#day a[href$=csv]').href"), timeout=30)
    assert reply.text.startswith("position,start,end,roof_mw,field_mw,total_mw\n")


def test_a_search_finds_a_portfolio(plant_site, browser):
    browser.open(plant_site.url + "?q=South", PHONE)
    assert browser.texts(".listing th a") == ["south"] and browser.on_first_screen(".listing")
