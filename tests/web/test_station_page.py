"""A station's page, in a real browser."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
import requests

from tests import kit
from tests.web import fleet

WEEK = '[[slots]]\nname = "week"\nat = "21:00"\ndays_ahead = [1, 2, 3]\n'


def test_every_day_that_is_not_over_is_shown_by_name(install, browser):
    install.write(kit.daily("2025-12-01", "2025-12-20"))
    install.configure(fleet.SERVICE, WEEK, kit.station_toml())
    install.once(fleet.NOW)
    with fleet.server(install) as site:
        browser.open(site.url + "stations/rome")
        names = browser.texts(".day h2")
        browser.open(site.url)
        assert browser.texts(".later a") == ["Tu", "We"]
    assert names == [
        "Yesterday Sat 20 Dec",
        "Today Sun 21 Dec",
        "Tomorrow Mon 22 Dec",
        "Tuesday 23 Dec",
        "Wednesday 24 Dec",
    ]


def test_today_and_tomorrow_show_their_published_energy(site, browser):
    browser.open(site.url + "stations/rome")
    for card, day in zip(browser.texts(".day")[1:], (21, 22), strict=True):
        forecast = site.install.forecast(f"2025-12-{day}-evening-d1")
        assert f"{forecast['energy_kwh']['p50']:,.0f} kWh" in card and forecast["two_class"]["label"] in card


@pytest.mark.parametrize(
    ("when", "headline"),
    [
        ("2025-12-21 22:00", "Tomorrow, 22"),
        ("2025-12-22 12:00", "Today, 22"),
        ("2025-12-23 12:00", "Today, 23"),
    ],
)
def test_a_day_that_is_over_is_never_the_headline(own_site, browser, when, headline):
    own_site.now = kit.at(when)
    browser.open(own_site.url + "stations/rome")
    assert browser.text("#day h2").startswith(headline)


def test_the_time_of_the_next_forecast_is_told(site, browser):
    browser.open(site.url + "stations/rome")
    assert "Next forecast tomorrow at 21:00 CET" in browser.text("header")


def test_power_is_a_table_in_local_time(site, browser):
    browser.open(site.url + "stations/rome")
    noon = datetime(2025, 12, 22, 12, tzinfo=ZoneInfo("Europe/Rome"))
    (kw,) = (
        i["power_kw"]
        for i in site.install.forecast()["profile"]
        if datetime.fromisoformat(i["start"]) == noon
    )
    assert f"12:00–13:00 {kw['p10']:.0f} {kw['p50']:.0f} {kw['p90']:.0f}" in browser.text(".intervals")


def test_the_csv_is_that_of_the_day_shown(site, browser):
    browser.open(site.url + "stations/rome")
    browser.click("Today")
    reply = requests.get(browser.value("document.querySelector('#day a[href$=csv]').href"), timeout=30)
    assert reply.text == (site.install.state / "forecasts/rome/2025-12-21-evening-d1.csv").read_text()


def test_yesterday_is_told_in_words_and_numbers(site, browser):
    browser.open(site.url + "stations/decayed")
    browser.click("Yesterday")
    measured = site.install.days("decayed")["2025-12-20"]["ghi_wh_m2"] / 1000
    told = browser.text(".outcome")
    assert told.startswith("It was clear, as forecast, with 100% of a clear sky")
    assert f"The irradiation was {measured:.2f} kWh/m², against a forecast of" in told


def test_the_calendar_marks_the_days_that_the_scores_count(site, browser):
    browser.open(site.url + "stations/decayed")
    assert (len(browser.texts(".month .wrong")), len(browser.texts(".month .right"))) == (12, 0)


def test_the_calendars_marks_agree_with_its_words_after_a_change_of_thresholds(own_site, browser):
    install = own_site.install
    install.configure(install.path.read_text(), "[classes]\ntwo = [1.2]")
    install.once(fleet.NOW)
    own_site.reload()
    browser.open(own_site.url + "stations/rome")
    cells = browser.value(
        "[...document.querySelectorAll('.month :is(.right, .wrong)')].map(e => [e.className, e.title])"
    )
    assert any(": clear" in title for _, title in cells)
    for classes, title in cells:
        observed, forecast = re.search(r": (\w+), .*forecast (\w+)", title).groups()
        assert classes.split() == [observed, "right" if observed == forecast else "wrong"]


def test_a_day_of_the_calendar_opens_that_day(site, browser):
    browser.open(site.url + "stations/rome")
    browser.open(browser.value("document.querySelector('.month [title^=\"Wed 10 Dec\"]').href"))
    assert browser.text("#day h2").startswith("Wednesday, 10 December 2025") and browser.texts(".intervals")


def test_a_short_record_is_not_called_close(site, browser):
    browser.open(site.url + "stations/rome")
    assert browser.text(".verdict").startswith("Too few days to tell, on 12 days.")


def test_cr_and_the_slots_name_are_explained(site, browser):
    browser.open(site.url + "stations/rome")
    assert (
        "“evening d1” is the forecast that the slot “evening” issues at 21:00 for the next day"
        in browser.text()
    )
    assert "CR, is the share of scored days whose class was wrong" in browser.text()


def test_a_station_with_a_record_has_both_charts(site, browser):
    browser.open(site.url + "stations/rome")
    lengths = browser.value(
        "[...document.querySelectorAll('.chart path')].map(path => path.getTotalLength())"
    )
    assert len(lengths) == 4 and min(lengths) > 50


def test_a_trouble_names_the_file_to_look_at(site, browser):
    browser.open(site.url + "stations/stopped")
    assert str(site.install.folder / "stopped.csv") in browser.texts(".troubles code")


def test_polar_night_is_no_flagged_day(site):
    page = site.get("stations/polar").text
    assert "Polar night" in page and not re.search("<td>(no sun|missing)</td>", page)


def test_flagged_days_are_listed_with_their_cause(site):
    assert site.get("stations/snowed-in").text.count("<td>covered</td>") == 4
