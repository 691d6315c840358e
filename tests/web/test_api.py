import json
import re

import pytest

from tests import kit
from tests.support import ROOT
from tests.web import fleet


def test_latest_is_the_published_file(site):
    assert site.json("stations/rome/latest") == site.install.forecast()


def test_a_station_without_a_forecast_has_no_latest(first_day):
    reply = first_day.get("api/v1/stations/rome/latest")
    assert (reply.status_code, reply.json()) == (404, {"error": "rome has no forecast yet."})


def test_the_list_holds_each_stations_summary_in_the_configured_order(site):
    assert site.json("stations")["stations"] == [site.json(f"stations/{name}") for name in fleet.ALERTS]


def test_a_summary_holds_the_latest_forecast_without_its_profile(site):
    forecast = site.install.forecast()
    del forecast["profile"]
    assert site.json("stations/rome")["forecast"] == forecast


def test_a_feed_without_a_value_has_no_age(first_day):
    assert "Infinity" not in first_day.get("api/v1/stations").text
    assert first_day.json("stations/rome")["feeds"]["source"]["age_s"] is None


@pytest.mark.parametrize(
    ("query", "days"),
    [
        ("", range(14, 23)),
        ("from=2025-12-10&to=2025-12-11", (10, 11)),
        ("to=2025-12-10", (9, 10)),
        ("from=2025-12-22&slot=evening&days_ahead=1", (22,)),
        ("days_ahead=0", ()),
    ],
)
def test_past_forecasts_are_the_published_files(site, query, days):
    files = [site.install.forecast(f"2025-12-{day:02}-evening-d1") for day in days]
    assert site.json(f"stations/rome/forecasts?{query}")["forecasts"] == files


def test_a_slot_that_has_left_the_configuration_keeps_its_forecasts(own_site):
    own_site.install.configure(fleet.SERVICE, fleet.SLOT.replace("evening", "night"), kit.station_toml())
    own_site.reload()
    found = [
        own_site.json(f"stations/rome/forecasts?slot={slot}")["forecasts"] for slot in ("evening", "night")
    ]
    assert list(map(len, found)) == [9, 0]


def test_a_forecasts_csv_is_the_published_file(site):
    name = "2025-12-22-evening-d1.csv"
    reply = site.get(f"api/v1/stations/rome/forecasts/{name}")
    assert reply.text == (site.install.state / "forecasts/rome" / name).read_text()


def test_too_many_forecasts_are_refused_not_cut(site, monkeypatch):
    monkeypatch.setattr("clearcast.web.api.forecasts.MOST_MESSAGES", 3)
    assert site.get("api/v1/stations/rome/forecasts").status_code == 400


def test_a_flagged_day_has_no_index_in_the_history(site):
    good, flagged = site.json("stations/snowed-in/history?from=2025-12-16&to=2025-12-17")["days"]
    assert (good["index"], good["class_3"], good["flag"]) == (pytest.approx(0.9, abs=1e-3), 3, None)
    assert "energy_kwh" not in good
    assert (flagged["index"], flagged["class_3"], flagged["flag"]) == (None, None, "covered")


def test_scores_carry_the_verdict(site):
    scores = site.json("stations/decayed/scores")["scores"]
    (score,) = (s for s in scores if (s["classes"], s["window_days"]) == (2, 90))
    assert (score["days"], score["confusion_rate"]["published"], score["verdict"]) == (12, 1, "worse")


def test_a_consumer_catches_up_from_its_last_webhook(install, receiver):
    install.configure(fleet.SERVICE, fleet.SLOT, kit.station_toml(), receiver.toml())
    for when in ("2025-12-18 21:00", "2025-12-19 21:00", "2025-12-21 12:00", "2025-12-21 21:00"):
        install.once(when)
    with fleet.server(install) as site:
        events = site.json(f"events?after={receiver.calls[0]['id']}")["events"]
    assert events == receiver.calls[1:] and "forecast.missed" in [event["type"] for event in events]


def test_paging_through_the_events_skips_and_repeats_none(site):
    page = site.json("events?limit=7")
    events = page["events"]
    while page["more"]:
        page = site.json(f"events?limit=7&after={events[-1]['id']}")
        events += page["events"]
    assert sorted(e["id"] for e in events) == [
        r["id"] for r in site.install.query("SELECT id FROM messages ORDER BY 1")
    ]


@pytest.mark.parametrize(
    ("since", "count"), [("2025-12-21T21:00:00%2B01:00", 9), ("2025-12-21T20:00:01Z", 0)]
)
def test_events_begin_at_a_time(site, since, count):
    assert len(site.json(f"events?since={since}")["events"]) == count


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("stations/nowhere", 404, "no station 'nowhere'"),
        ("stations/nowhere/latest", 404, "no station"),
        ("stations/nowhere/history", 404, "no station"),
        ("stations/rome/history?form=2025-01-01", 400, "takes from, to"),
        ("stations/rome/history?from=0", 400, "from:"),
        ("stations/rome/history?from=2025-02-01&to=2025-01-01", 400, "swap"),
        ("stations/rome/forecasts?days_ahead=99999999999999999999", 400, "days_ahead:"),
        ("events?after=unknown", 404, "since"),
        ("events?since=2025-12-21T00:00:00", 400, "timezone"),
        ("events?since=0001-01-01T00:00:00%2B05:00", 400, "since:"),
        ("events?since=2025", 400, "since:"),
        ("events?since=", 400, "since:"),
        ("events?since=yesterday&after=rome_2025-12-22_evening_d1", 400, "since:"),
        ("stations/rome/forecasts?slot=evenning", 400, "choose one of evening"),
        ("stations/rome/forecasts?slot=", 400, "slot:"),
        ("stations/rome/forecasts/2025-12-22-noon-d1.csv", 404, "DATE-SLOT-dN"),
        ("stations/rome/power?hours=0", 400, "hours:"),
        ("stations/rome/power?hours=nan", 400, "hours:"),
        ("stations/rome/power?format=csv", 400, "evcc"),
        ("stations/stopped/power", 404, "`meter` or `plant`"),
        ("portfolios/rome/latest", 404, "no portfolio 'rome'"),
        ("events?limit=0", 400, "limit:"),
        ("nothing", 404, "not found"),
    ],
)
def test_a_wrong_request_is_told_why_in_json(site, path, status, words):
    reply = site.get(f"api/v1/{path}", headers={"Accept": "text/html"})
    assert reply.status_code == status and words in reply.json()["error"]


def keys_within(value):
    return set(re.findall(r'"(\w+)":', json.dumps(value)))


def test_the_manual_names_every_address_and_field(plant_site):
    manual = (ROOT / "docs/api.md").read_text()
    paths = re.findall(r"^\| `/api/v1/(\S+)`", manual, re.M)
    assert len(paths) == 17
    # The schemas describe the fields of forecasts, and integrations.md those of the power series.
    issued = keys_within([plant_site.install.forecast(name=name) for name in ("field", "south")])
    for path in paths:
        real = path.replace("stations/ID", "stations/field").replace("ID", "south")
        reply = plant_site.get("api/v1/" + real.replace("DATE-SLOT-dN", "2025-06-21-evening-d1"))
        assert reply.ok, path
        if not path.endswith((".csv", "/power")):
            fields = keys_within(reply.json()) - issued
            assert {name for name in fields if not re.search(f'[`"]{name}[`"]', manual)} == set()
