"""What all pages share, and the fleet's page, in a real browser."""

import re

import pytest

from tests import kit
from tests.faults.rig import until
from tests.web import fleet
from tests.web.browser import DESKTOP, PHONE

PAGES = ["", "stations/rome?classes=3", "stations/polar", f"stations/{fleet.LONG_NAME}"]


@pytest.fixture
def quick_refresh(monkeypatch):
    monkeypatch.setattr("clearcast.web.pages.REFRESH_S", 1)
    monkeypatch.setattr("clearcast.web.pages.RETRY_S", 1)


def listed(site, query):
    return re.findall(r'<i class="dot [\w-]+"></i><a href="stations/([\w-]+)', site.get(query).text)


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
@pytest.mark.parametrize("path", PAGES)
def test_a_page_loads_cleanly_and_fits_the_screen(site, browser, path, width):
    browser.open(site.url + path, width)
    assert browser.value("document.styleSheets[0].cssRules.length") > 0
    assert (browser.complaints(), browser.spills()) == ([], [])


def test_a_page_asks_no_other_server_for_anything(site, browser):
    browser.open(site.url + "stations/rome")
    asked = browser.value("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert asked and all(url.startswith(site.url) for url in asked)


@pytest.mark.parametrize(("scheme", "dark"), [("light", False), ("dark", True)])
def test_a_page_follows_dark_mode(site, browser, scheme, dark):
    browser.open(site.url, scheme=scheme)
    ink, card = (
        sum(
            map(
                int,
                re.findall(
                    r"\d+", browser.value(f"getComputedStyle(document.querySelector('.card')).{name}")
                ),
            )
        )
        for name in ("color", "backgroundColor")
    )
    assert (ink > card) == dark and abs(ink - card) > 500


def test_a_page_goes_on_refreshing_after_a_click_and_keeps_the_choice(own_site, browser, monkeypatch):
    browser.open(own_site.url + "stations/rome")
    monkeypatch.setattr("clearcast.web.pages.REFRESH_S", 1)
    browser.click("3 classes")
    own_site.now += 60
    until(lambda: "22:01 CET" in browser.text("header"), 10)
    assert "3 classes" in browser.texts("[aria-current]")


@pytest.mark.parametrize(
    ("path", "title"),
    [
        ("stations/nowhere", "Not Found"),
        ("stations/rome?lead=noon-d1", "Not Found"),
        ("?classes=4", "Bad Request"),
        ("stations/rome?day=9999-12-31", "Bad Request"),
    ],
)
def test_a_browser_gets_an_error_as_a_page(site, browser, path, title):
    browser.open(site.url + path)
    assert browser.texts("h1") == [title]


def test_a_program_gets_an_error_as_json(site):
    assert site.get("stations/nowhere").json() == {"error": "There is no station 'nowhere'."}


def test_a_page_comes_back_by_itself_after_a_fault(own_site, browser, quick_refresh):
    state = own_site.install.state
    away = state.rename(state.with_name("away"))
    browser.open(own_site.url + "stations/rome#record")
    assert "there is no database" in browser.text()
    away.rename(state)
    until(lambda: browser.texts("h1") == ["rome"], 10)


def test_a_link_that_picked_up_a_parameter_works(site):
    assert site.get("?utm_source=mail").status_code == 200


@pytest.mark.parametrize(
    "path", ["", f"stations/{fleet.LONG_NAME}", '?q="><b>%26amp;zz', "stations/<b>&amp;"]
)
def test_users_text_stays_text(site, browser, path):
    browser.open(site.url + path)
    assert fleet.MARKUP in browser.text()


def test_stations_that_need_attention_come_first(site):
    assert listed(site, "") == sorted(fleet.ALERTS, key=lambda name: not fleet.ALERTS[name])


def test_the_fleet_shows_yesterday_today_and_tomorrow(site, browser):
    browser.open(site.url + "?q=rome")
    cells = dict(
        zip(browser.texts(".fleet thead th"), browser.texts(".fleet tbody tr:first-child > *"), strict=True)
    )
    for name, day in (("Today", 21), ("Tomorrow", 22)):
        forecast = site.install.forecast(f"2025-12-{day}-evening-d1")
        assert cells[name].startswith(forecast["two_class"]["label"])
        assert cells[name].endswith(f"{forecast['energy_kwh']['p50']:,.0f} kWh")
    assert cells["Yesterday"].startswith(
        ("cloudy", "clear")[site.install.days()["2025-12-20"]["class_2"] - 1]
    )


def test_choices_are_kept_from_the_fleet_to_a_station_and_back(site, browser):
    browser.open(site.url)
    for link in ("3 classes", "30 days", "rome", "All stations"):
        browser.click(link)
    assert browser.texts("[aria-current]") == ["3 classes", "30 days"]


def test_a_phones_first_screen_shows_stations(site, browser):
    browser.open(site.url, PHONE)
    assert browser.on_first_screen(".fleet tbody:nth-of-type(2)")


def test_a_phones_first_screen_shows_stations_below_a_portfolio(plant_site, browser):
    browser.open(plant_site.url, PHONE)
    assert browser.on_first_screen(".fleet tbody")


def test_a_search_on_a_phone_shows_its_result(site, browser):
    browser.open(site.url + "stations/rome", PHONE)
    browser.search("San Giovanni")
    until(lambda: browser.texts(".fleet th a") == ["San Giovanni in Perù"], 10)
    assert browser.on_first_screen(".fleet tbody")


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("+ROM", "rome"),
        ("Late+Clock", "late-clock"),
        ("snowedin", "snowed-in"),
        ("peru+giovanni", "drifting"),
    ],
)
def test_a_search_ignores_case_accents_and_separators(site, words, found):
    assert listed(site, f"?q={words}") == [found]


def test_a_large_fleet_comes_in_pages(site, monkeypatch):
    whole = listed(site, "")
    monkeypatch.setattr("clearcast.web.pages.listing.PAGE_SIZE", 5)
    assert [listed(site, f"?page={n}") for n in (1, 2)] == [whole[:5], whole[5:10]]
    assert listed(site, "?page=99")[-1] == whole[-1]


def test_the_first_day_says_that_there_is_nothing_yet_and_when_there_will_be(first_day):
    for path, words in (("", "None yet"), ("stations/rome", "No forecast yet")):
        page = first_day.get(path).text
        assert words in page and "Not scored yet" in page and "Next forecast today at 21:00 CET" in page


def test_a_station_without_a_slot_has_a_page(own_site):
    slot = fleet.SLOT + 'stations = ["polar"]'
    own_site.install.configure(fleet.SERVICE, slot, kit.station_toml(), kit.station_toml("polar"))
    own_site.reload()
    assert [own_site.get(path).status_code for path in ("", "stations/rome", "metrics")] == [200] * 3


def test_the_daemons_problems_head_the_fleet_page(own_site):
    own_site.problems = ["forecast: stalled"]
    assert "<b>forecast: stalled</b>" in own_site.get("").text


def test_open_meteo_is_credited_where_it_is_used(own_site):
    assert "Open-Meteo" not in own_site.get("").text
    own_site.install.configure(fleet.SERVICE, kit.station_toml(more='guidance = { kind = "open-meteo" }'))
    own_site.reload()
    assert all("CC BY 4.0" in own_site.get(path).text for path in ("", "stations/rome"))
