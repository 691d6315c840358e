"""What the sun rules out is missing, and real weather is not."""

import numpy as np
import pandas as pd
import pytest

from clearcast.quality.limits import ruled_out
from clearcast.series.quantities import GHI
from tests.quality.planted import POTSDAM, ROME, days_of, during, means, replaced, shifted, station, totals

WINTER, SUMMER = "2025-12-10", "2025-06-10"
QUITO = station(-0.2, -78.5, "America/Guayaquil", altitude_m=2800)


def noise(table, size):
    return np.random.default_rng(0).uniform(-size, size, len(table))


def faults(site, table):
    return pd.Series(ruled_out({site.id: site}, table.assign(station=site.id)))


@pytest.mark.parametrize("minutes", [1, 15, 60])
@pytest.mark.parametrize("dusk_w_m2", [3, 15, 40])
def test_a_dusk_value_held_overnight_leaves_the_index_right(minutes, dusk_w_m2):
    true = means(POTSDAM, WINTER, [0.56, 0.6, 0.56], minutes)
    awake = true[GHI].where((true[GHI] > dusk_w_m2) | (during(true, 0, 12, POTSDAM) & (true[GHI] > 0)))
    day = days_of(POTSDAM, true.assign(**{GHI: awake.ffill()})).iloc[2]
    if dusk_w_m2 > 15:  # The hold begins so early that a tenth of the day is lost.
        assert day["index_so_far"] == pytest.approx(0.56, abs=0.02)
    else:
        assert day["clearsky_index"] == pytest.approx(0.56, abs=0.01)
        assert day["ghi_wh_m2"] == pytest.approx(0.56 * day["ghi_clear_wh_m2"], rel=0.04)


@pytest.mark.parametrize("minutes", [5, 60])
@pytest.mark.parametrize(("offset", "jitter"), [(4, 0), (8, 3), (30, 5)])
def test_an_offset_at_night_stays_out_of_the_index(minutes, offset, jitter):
    true = means(POTSDAM, WINTER, 0.5, minutes)
    day = days_of(POTSDAM, replaced(true, true[GHI] == 0, offset + noise(true, jitter))).iloc[0]
    assert day["index_so_far"] == pytest.approx(0.5, abs=0.012)


@pytest.mark.parametrize("site", [ROME, POTSDAM, QUITO], ids=lambda site: site.timezone)
@pytest.mark.parametrize("first", [WINTER, SUMMER])
@pytest.mark.parametrize(("minutes", "late_min"), [(1, 60), (15, -60), (60, 60), (60, 0), (180, 0)])
def test_a_clock_an_hour_off_and_means_across_sunrise_keep_the_total(site, first, minutes, late_min):
    table = shifted(means(site, first, [0.9] * 3, minutes), late_min)
    assert faults(site, table).isna().all()
    assert days_of(site, table).set_index("date")["clearsky_index"][first:].iloc[1] == pytest.approx(
        0.9, abs=0.004
    )


@pytest.mark.parametrize(("site", "first"), [(ROME, SUMMER), (POTSDAM, WINTER)])
def test_single_zeros_among_minutes_are_missing_and_not_dark(site, first):
    true = means(site, first, 0.95, minutes=1)
    day = days_of(site, replaced(true, during(true, 11, 13.5, site) & (true.index % 7 == 0), 0)).iloc[0]
    assert day["clearsky_index"] == pytest.approx(0.95, abs=0.002) and 0.9 < day["coverage"] < 0.97


def test_a_spike_among_minutes_is_taken_out_before_it_is_averaged():
    true = means(ROME, SUMMER, 0.5, minutes=1)
    assert days_of(ROME, replaced(true, true.index == 720, 7999))["clearsky_index"][0] == pytest.approx(
        0.5, abs=1e-3
    )


def test_light_at_midnight_is_impossible_and_a_zero_at_noon_is_stuck():
    table = means(ROME, SUMMER, 1, minutes=60)
    table.loc[[0, 1, 12], GHI] = 30, 3, 0
    assert faults(ROME, table).dropna().to_dict() == {0: "impossible", 12: "stuck"}


@pytest.mark.parametrize("minutes", [10, 60])
@pytest.mark.parametrize("logs_at_night", [True, False])
@pytest.mark.parametrize(("level", "jitter"), [(5, 0), (5, 1), (12, 2), (60, 3)])
def test_a_sensor_dead_at_a_constant_gives_no_class(minutes, logs_at_night, level, jitter):
    true = means(POTSDAM, WINTER, [1, 1], minutes)
    dead = replaced(true, True, level + noise(true, jitter))
    days = days_of(POTSDAM, dead if logs_at_night else dead[true[GHI] > 0])
    assert set(days["flag"]) <= {"stuck", "covered"}


@pytest.mark.parametrize(
    ("hours", "level", "jitter"), [((13, 24), 25, 2), ((10, 15), 5, 1), ((10, 15), 412, 0)]
)
def test_a_sensor_that_is_dead_for_part_of_the_day_costs_the_day(hours, level, jitter):
    true = means(ROME, SUMMER, 0.9)
    day = days_of(ROME, replaced(true, during(true, *hours), level + noise(true, jitter))).iloc[0]
    assert day["flag"] == "stuck" and day["index_so_far"] == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize(("w_m2", "jitter", "good_days"), [(5, 0, 1), (5, 0.3, 2), (9, 0.5, 4), (50, 0, 4)])
def test_daily_totals_of_a_dead_sensor_lose_their_class_the_sooner_the_darker_they_are(
    w_m2, jitter, good_days
):
    table = totals(station(45, 9), WINTER, [1] * 8)
    days = days_of(station(45, 9), replaced(table, True, w_m2 + noise(table, jitter)))
    assert days["flag"].tolist() == ["good"] * good_days + ["stuck"] * (8 - good_days)


@pytest.mark.parametrize("make", [totals, means])
def test_snow_on_the_dome_is_flagged_and_a_week_of_overcast_is_kept(make):
    days = days_of(ROME, make(ROME, WINTER, [0.02] * 4 + [0.15] * 7))
    assert days["flag"].tolist() == ["covered"] * 4 + ["good"] * 7


def test_a_dark_day_from_a_logger_that_rounds_coarsely_is_kept():
    true = means(POTSDAM, WINTER, 0.08, minutes=60)
    day = days_of(POTSDAM, replaced(true, True, (true[GHI] / 2.8).round() * 2.8)).iloc[0]
    assert day["clearsky_index"] == pytest.approx(0.08, abs=0.01)


def test_the_midnight_sun_counts_and_a_polar_night_has_no_sun():
    svalbard = station(78.2, 15.6, "Arctic/Longyearbyen")
    assert days_of(svalbard, means(svalbard, "2025-06-21", 0.8, 60))["clearsky_index"][0] == pytest.approx(
        0.8
    )
    assert days_of(svalbard, replaced(means(svalbard, "2025-12-21", 1), True, 2))["flag"][0] == "no_sun"


def test_a_total_above_what_reaches_the_atmosphere_is_impossible():
    assert days_of(ROME, totals(ROME, SUMMER, [1.1, 1.7]))["flag"].tolist() == ["good", "impossible"]
