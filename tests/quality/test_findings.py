"""Settings that contradict the data."""

import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import pytest

from clearcast.quality.findings import sensor_findings
from clearcast.quality.report import StationReport
from clearcast.series.quantities import GHI
from clearcast.tables import concat_stations
from tests.quality.planted import ROME, days_of, means, report_of, shifted, station, totals, weather

METER_ONLY = {"source": None, "meter": {"kind": "table", "path": "meter.csv"}}


def reasons(report):
    return [finding.reason for finding in report.findings]


def without_data(site):
    return sensor_findings({"s": site}, pd.DataFrame(), {"s": date(2026, 1, 1)})["s"]


def test_status_can_read_findings_without_numpy():
    code = "import sys, clearcast.quality.report; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        ((36.6, 116, "America/Los_Angeles"), ["check_longitude"]),
        ((39.7, 105.2, "Etc/GMT+7"), ["check_longitude"]),
        ((48.1, -11.6, "Europe/Berlin"), ["check_longitude"]),
        ((-36.8, -174.8, "Pacific/Auckland"), ["check_longitude"]),
        ((33.9, 151.2, "Australia/Sydney"), ["check_latitude"]),
        ((34.6, 58.4, "America/Argentina/Buenos_Aires"), ["check_latitude", "check_longitude"]),
        ((36.6, -116, "UTC"), []),
        ((39.5, 76, "Asia/Shanghai"), []),
        ((38.6, -7.9, "Europe/Berlin"), []),  # A plant in Portugal that keeps its market's zone.
        ((39.6, 2.9, "Europe/Madrid"), []),
        ((3.6, 98.7, "Asia/Jakarta"), []),
        ((52.2, 178.0, "America/Adak"), []),
    ],
)
def test_the_zone_alone_shows_a_wrong_sign(place, expected):
    assert reasons(without_data(station(*place))) == expected


def test_a_finding_names_the_key_and_the_value_to_try():
    (finding,) = without_data(station(36.6, 116.25, "America/Los_Angeles")).findings
    assert finding.degrades and finding.key == "longitude" and "longitude = -116.25" in finding.text


@pytest.mark.parametrize(("longitude", "zone"), [(12.5, "Europe/Rome"), (12.5, "UTC"), (-75, "UTC")])
def test_solar_noon_shows_a_wrong_sign_of_the_longitude(longitude, zone):
    table = means(station(41.9, longitude, zone), "2026-06-01", [0.95] * 5, 60)
    report = report_of(station(41.9, -longitude, zone), table)
    assert reasons(report) == ["check_longitude"]
    assert report.clock_error_min == pytest.approx(-8 * longitude, abs=3)


def test_readings_that_confirm_the_position_overrule_the_zone():
    far_from_home = station(25.5, -67, "Asia/Karachi")
    assert reasons(without_data(far_from_home)) == ["check_longitude"]
    assert reasons(report_of(far_from_home, means(far_from_home, "2026-06-01", [0.95] * 6, 60))) == []


@pytest.mark.parametrize("first", ["2026-01-10", "2026-05-10"])
def test_three_cloudy_days_show_a_wrong_sign_of_the_latitude_by_their_length(first):
    table = means(station(-38, 10, "UTC"), first, [0.4] * 3, 60)
    assert reasons(report_of(station(38, 10, "UTC"), table)) == ["check_latitude"]


@pytest.mark.parametrize(("first", "days"), [("2026-01-01", 20), ("2026-05-20", 40), ("2026-02-01", 120)])
def test_daily_totals_show_a_wrong_sign_of_the_latitude_by_the_seasons(first, days):
    table = totals(station(-38, 10, "UTC"), first, weather(days))
    assert reasons(report_of(station(38, 10, "UTC"), table)) == ["check_latitude"]


@pytest.mark.parametrize(
    ("late_min", "index"),
    [(30, [0.95] * 8), (60, [0.95] * 4), (-60, [0.3] * 7), (300, [0.3] * 5), (720, [1] * 6)],
)
def test_a_clock_error_is_found_the_sooner_the_larger_it_is_and_in_any_weather(late_min, index):
    report = report_of(ROME, shifted(means(ROME, "2026-03-01", index), late_min))
    assert [(one.reason, one.key) for one in report.findings] == [
        ("check_stamp_timezone", "source.stamp_timezone")
    ]
    assert abs(report.clock_error_min) == pytest.approx(abs(late_min), abs=10)


def test_a_clock_that_was_set_right_is_cleared_within_days_even_under_cloud():
    table = means(ROME, "2026-03-01", [0.95] * 12 + [0.3] * 4)
    wrong = shifted(table[: 12 * 96 - 4], 60)
    assert reasons(report_of(ROME, wrong)) == ["check_stamp_timezone"]
    assert reasons(report_of(ROME, pd.concat([wrong, table[12 * 96 :]]))) == []


def test_a_meter_gets_its_own_keys_and_no_verdict_on_its_scale():
    roof = station(**METER_ONLY)
    (finding,) = report_of(roof, shifted(means(ROME, "2026-03-01", [0.95] * 6), 180)).findings
    assert finding.key == "meter.stamp_timezone"
    assert report_of(roof, totals(ROME, "2026-03-01", 0.5 * weather(120))) == StationReport()


def test_a_modelled_source_is_only_held_against_the_zone():
    modelled = station(41.9, -12.5, source={"kind": "nasa-power"})
    assert reasons(report_of(modelled, means(modelled, "2026-03-01", [0.95] * 6))) == ["check_longitude"]


@pytest.mark.parametrize(("scale", "days"), [(0.3, 25), (0.65, 35), (0.75, 95), (1.3, 20), (1.8, 10)])
def test_a_sensor_that_has_always_read_far_off_is_found(scale, days):
    (finding,) = report_of(ROME, totals(ROME, "2026-04-01", scale * weather(days))).findings
    assert (finding.reason, finding.key, finding.degrades) == ("check_scale", "source.scale", True)


def test_readings_that_the_sun_has_ruled_out_for_days_point_to_the_scale():
    assert reasons(report_of(ROME, means(ROME, "2026-04-01", [0.9] * 5 + [9] * 4, 60))) == ["check_scale"]


@pytest.mark.parametrize("days_before", [150, 500])
@pytest.mark.parametrize(("step", "words"), [(1.2, "higher"), (0.7, "lower")])
def test_a_step_in_the_gain_degrades(days_before, step, words):
    index = weather(days_before + 30) * np.r_[np.ones(days_before), np.full(30, step)]
    report = report_of(ROME, totals(ROME, pd.Timestamp("2026-08-01") - pd.Timedelta(days=days_before), index))
    assert reasons(report) == ["check_scale"] and words in report.findings[0].text
    assert report.sensor_gain == pytest.approx(step, abs=0.02)


@pytest.mark.parametrize(("first", "days_before"), [("2026-01-01", 180), ("2024-09-01", 400)])
def test_a_slow_fall_is_a_trouble_and_does_not_degrade(first, days_before):
    gain = np.r_[np.ones(days_before), np.linspace(1, 0.85, 90)]
    report = report_of(ROME, totals(ROME, first, weather(len(gain)) * gain))
    assert [(one.reason, one.degrades) for one in report.findings] == [("sensor_drift", False)]
    assert 0.85 < report.sensor_gain < 0.91


def test_a_cleaned_sensor_raises_nothing():
    index = weather(230) * np.r_[np.full(200, 0.84), np.ones(30)]
    assert reasons(report_of(ROME, totals(ROME, "2026-01-01", index))) == []


@pytest.mark.parametrize("age", [200, 420, 770])
def test_a_valley_that_hills_shade_in_winter_is_not_taken_for_drift(age):
    valley = station(46.2, 7.3, "Europe/Zurich")
    dates = pd.date_range(end="2026-03-15", periods=age + 150)
    lit = np.interp(np.abs((dates.day_of_year + 192) % 365 - 182), [0, 30, 55], [0.72, 0.8, 1])
    days = days_of(valley, totals(valley, dates[0], weather(len(dates)) * lit))
    for today in dates[-150::10]:
        assert sensor_findings({"s": valley}, days, {"s": today.date()})["s"].findings == ()


def test_a_finding_stands_when_the_feed_stopped_long_ago():
    days = days_of(ROME, shifted(means(ROME, "2025-03-01", [0.95] * 6), 60))
    assert reasons(sensor_findings({"s": ROME}, days, {"s": date(2026, 6, 1)})["s"]) == [
        "check_stamp_timezone"
    ]


def test_excluded_days_count_for_nothing():
    table = totals(ROME, "2026-04-01", weather(60) * np.r_[np.full(40, 1.5), np.ones(20)])
    assert reasons(report_of(ROME, table)) == ["check_scale"]
    assert reasons(report_of(station(exclude=[{"from": "2026-04-01", "to": "2026-05-10"}]), table)) == []


def test_a_report_depends_neither_on_the_batch_nor_on_later_days():
    low, late, empty = (station(id=name) for name in ("low", "late", "empty"))
    dim = totals(low, "2026-04-01", np.r_[0.5 * weather(60), 1])
    days = concat_stations(
        [days_of(low, dim), days_of(late, shifted(means(late, "2026-04-01", [1] * 5), 60))]
    )
    today = {"empty": date(2020, 1, 1), "late": date(2026, 4, 6), "low": date(2026, 5, 31)}
    together = sensor_findings({"empty": empty, "late": late, "low": low}, days, today)
    assert together["low"] == report_of(low, dim[:-1]) != report_of(low, dim)
    assert reasons(together["late"]) == ["check_stamp_timezone"] and together["empty"] == StationReport()


def test_an_offset_at_night_is_taken_neither_for_a_long_day_nor_for_a_clock_error():
    site = station(45, 9, "UTC")
    table = means(site, "2025-12-10", weather(12), 60)
    assert reasons(report_of(site, table.assign(**{GHI: table[GHI] + 8}))) == []
