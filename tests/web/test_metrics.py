import re
import subprocess
from itertools import product
from math import inf

import pytest

from clearcast.store.forecasts import MODELS
from tests import kit
from tests.support import ROOT, program
from tests.web import fleet


def test_promtool_objects_only_to_the_word_days_in_counts_of_days(plant_site):
    command = [program("promtool"), "check", "metrics"]
    result = subprocess.run(command, input=plant_site.get("metrics").text, capture_output=True, text=True)
    remarks = (result.stdout + result.stderr).splitlines()
    assert remarks and all(
        line.endswith('scored_days use base unit "seconds" instead of "days"') for line in remarks
    )


def test_the_manual_lists_exactly_the_metrics(site):
    table = (ROOT / "docs/monitoring.md").read_text().partition("## Metrics")[2]
    served = re.findall(r"^# TYPE clearcast_(\w+)", site.get("metrics").text, re.M)
    assert sorted(re.findall(r"^\| `(\w+)`", table, re.M)) == sorted(served)


def test_a_station_has_no_more_series_than_the_manual_says(plant_site):
    rows = re.findall(r"^\| [\w ]+ \| (\d+) \| (\d+) \|$", (ROOT / "docs/monitoring.md").read_text(), re.M)
    found = sum(sample.labels.get("station") == "field" for sample in plant_site.samples())
    # It has one of everything, and one lead. Some series come only with age or with a trouble.
    most = sum(int(fixed) + int(for_each_lead) for fixed, for_each_lead in rows)
    assert most - 5 <= found <= most


def test_no_series_comes_twice(plant_site):
    keys = [(sample.name, *sorted(sample.labels.items())) for sample in plant_site.samples()]
    assert len(keys) == len(set(keys))


def test_the_confusion_rate_is_that_of_the_published_files(site):
    days = site.install.days()
    dates = [f"2025-12-{day:02}" for day in range(9, 21)]
    calls = [site.install.forecast(f"{date}-evening-d1")["three_class"]["class"] for date in dates]
    wrong = sum(call != days[date]["class_3"] for call, date in zip(calls, dates, strict=True))
    labels = {"station": "rome", "slot": "evening", "days_ahead": "1", "classes": "3", "window": "30d"}
    assert site.values("scored_days", **labels) == [12]
    assert site.values("confusion_rate", model="published", **labels) == [pytest.approx(wrong / 12, abs=1e-5)]


def test_every_model_has_a_rate_for_each_window_and_number_of_classes(site):
    rates = [s.labels for s in site.samples() if s.name == "clearcast_confusion_rate"]
    found = {(s["model"], s["classes"], s["window"]) for s in rates if s["station"] == "rome"}
    assert found == set(product(MODELS, "23", ("30d", "90d", "365d")))


def test_guidance_is_scored_on_its_own_days_with_the_published_forecast_beside_it(own_site):
    install = own_site.install
    fleet.change(
        install, "UPDATE forecasts SET guidance_2 = NULL, guidance_3 = NULL WHERE date < '2025-12-17'"
    )
    install.once(fleet.NOW + 3 * 3600)
    outcomes = install.query(
        "SELECT * FROM outcomes WHERE station = 'rome' AND date BETWEEN '2025-12-17' AND '2025-12-21'"
    )
    guidance, published = (
        sum(row[f"{model}_2"] != row["observed_2"] for row in outcomes) / 5
        for model in ("guidance", "published")
    )
    labels = {"station": "rome", "classes": "2", "window": "30d"}
    assert (own_site.values("scored_days", **labels), own_site.values("guided_scored_days", **labels)) == (
        [13],
        [5],
    )
    assert own_site.values("confusion_rate", model="guidance", **labels) == [pytest.approx(guidance)]
    assert own_site.values("guided_confusion_rate", **labels) == [pytest.approx(published)]


def test_the_brier_score_is_that_of_the_published_files(site):
    days, dates = site.install.days(), [f"2025-12-{day:02}" for day in range(9, 21)]
    clear = {
        date: site.install.forecast(f"{date}-evening-d1")["two_class"]["probabilities"][1] for date in dates
    }
    brier = sum(2 * (clear[date] - (days[date]["class_2"] == 2)) ** 2 for date in dates) / len(dates)
    labels = {"station": "rome", "classes": "2", "window": "30d", "model": "published"}
    assert site.values("brier_score", **labels) == [pytest.approx(brier, abs=2e-3)]


def test_a_metric_that_is_written_in_portions_is_the_same(site, own_site, monkeypatch):
    whole = site.get("metrics").text.partition("# HELP process_")[0]
    monkeypatch.setattr("clearcast.web.metrics.exposition._SAMPLES_AT_ONCE", 3)
    assert own_site.get("metrics").text.partition("# HELP process_")[0] == whole


def test_a_changed_score_shows_in_the_next_scrape(own_site):
    assert set(own_site.values("scored_days", station="rome")) == {12}
    fleet.change(own_site.install, "UPDATE scores SET days = 20")
    assert set(own_site.values("scored_days", station="rome")) == {20}


def test_a_station_without_guidance_has_no_rate_for_it(site):
    assert site.values("confusion_rate", station="decayed", model="guidance") == []


def test_the_days_on_which_only_one_was_wrong_are_counted(site):
    labels = {"station": "decayed", "classes": "2", "window": "90d"}
    assert site.values("only_published_wrong", **labels) == [12]
    assert site.values("only_persistence_wrong", **labels) == [0]


def test_the_chances_are_those_of_the_latest_file(site):
    chances = site.install.forecast()["three_class"]["probabilities"]
    assert site.values("forecast_probability", station="rome", classes="3") == chances


def test_missing_is_never_zero(first_day):
    assert first_day.values("scored_days") == [0] * 6 and first_day.values("data_age_seconds") == [inf]
    for absent in ("confusion_rate", "forecast_class", "observed_index", "sensor_gain_ratio"):
        assert first_day.values(absent) == []


def test_polar_night_has_a_date_but_no_class(site):
    assert site.values("polar_night", station="polar") == [1]
    assert site.values("forecast_date_timestamp_seconds", station="polar") == [kit.at("2025-12-22", "UTC")]
    assert site.values("forecast_class", station="polar") == []


@pytest.mark.parametrize(("name", "minutes"), [("rome", 0), ("late-clock", 60), ("mirrored", -100)])
def test_the_clock_error_is_the_one_that_was_made(site, name, minutes):
    assert site.values("clock_error_seconds", station=name) == [pytest.approx(minutes * 60, abs=120)]


def test_the_reply_is_the_same_with_and_without_gzip(own_site):
    plain, zipped = (own_site.get("metrics", headers={"Accept-Encoding": e}) for e in ("identity", "gzip"))
    assert ("Content-Encoding" in plain.headers, zipped.headers["Content-Encoding"]) == (False, "gzip")
    assert re.sub(r"\nprocess_.*", "", plain.text) == re.sub(r"\nprocess_.*", "", zipped.text)


def test_a_commit_shows_in_the_next_scrape(own_site):
    assert own_site.values("feed_bad_rows_total", station="stopped") == [0]
    fleet.change(own_site.install, "UPDATE feeds SET bad_rows = 7")
    assert own_site.values("feed_bad_rows_total", station="stopped") == [7]


def test_ages_grow_while_the_database_stands_still(own_site):
    (before,) = own_site.values("data_age_seconds", station="stopped")
    own_site.now += 60
    assert own_site.values("data_age_seconds", station="stopped") == [before + 60]


def test_a_removed_station_leaves_the_metrics(own_site):
    assert len(own_site.values("polar_night")) == len(fleet.ALERTS)
    own_site.install.configure(fleet.SERVICE, fleet.SLOT, kit.station_toml())
    own_site.reload()
    assert own_site.values("polar_night") == [0]


def test_the_daemons_problems_show_at_once(own_site):
    assert own_site.values("healthy") == [1]
    own_site.problems = ["forecast: stalled"]
    assert own_site.values("healthy") == [0]


def test_a_miss_is_counted_and_has_an_age(first_day):
    first_day.install.once("2025-12-22 12:00")
    first_day.now = kit.at("2025-12-22 12:01")
    assert (first_day.values("missed_forecasts_total"), first_day.values("miss_age_seconds")) == ([1], [60])
