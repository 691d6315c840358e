import numpy as np
import pandas as pd
import pytest

from clearcast.series import readings as module
from clearcast.series.quantities import GHI, POWER
from clearcast.series.readings import as_samples, merge_readings, to_readings
from tests.quality.planted import (
    ROME,
    during,
    means,
    readings_of,
    replaced,
    samples_of,
    shifted,
    station,
    totals,
)

DAY = "2026-06-10"


def wh_m2(readings):
    return (readings[GHI] * readings["measured_share"]).sum() / 4


@pytest.mark.parametrize("minutes", [1, 10, 15, 60])
@pytest.mark.parametrize("late_min", [0, 7])
def test_quarter_hours_keep_the_energy_of_samples_of_any_length(minutes, late_min):
    table = shifted(means(ROME, DAY, 0.8, minutes), late_min)
    assert wh_m2(readings_of(ROME, table)) == pytest.approx(table[GHI].sum() * minutes / 60, rel=1e-5)


def test_an_hourly_sample_fills_four_rows_that_are_known_at_its_end():
    table = means(ROME, DAY, 0.8, 60)[12:13]
    readings = readings_of(ROME, table)
    assert readings[GHI].tolist() == pytest.approx([table[GHI].iloc[0]] * 4)
    assert set(readings["sample_end"]) == set(table["end"])


@pytest.mark.parametrize(("value", "expected"), [(-2, 0), (-999, np.nan), (np.inf, np.nan)])
def test_a_small_negative_value_is_zero_and_a_sentinel_is_missing(value, expected):
    readings = readings_of(ROME, replaced(means(ROME, DAY, 1)[:1], True, value))
    assert readings[GHI].tolist() == pytest.approx([expected], nan_ok=True)


def test_a_meter_keeps_what_it_draws_at_night():
    table = means(ROME, DAY, 1)[:1].drop(columns=GHI).assign(**{POWER: -80.0})
    assert to_readings({"s": ROME}, {"s": samples_of(table)}, POWER)[POWER].tolist() == [-80]


def test_rain_is_shared_among_the_quarters_and_temperature_is_not():
    readings = readings_of(ROME, means(ROME, DAY, 1, 60)[:1].assign(precip_mm=2.0, temp_c=20.0))
    assert readings["precip_mm"].sum() == 2 and set(readings["temp_c"]) == {20}


def test_a_long_read_in_pieces_equals_one_read_whole(monkeypatch):
    table = shifted(means(ROME, DAY, [0.8, 0.3], 10), 3)
    whole = readings_of(ROME, table)
    monkeypatch.setattr(module, "ROWS_AT_ONCE", 50)
    pd.testing.assert_frame_equal(readings_of(ROME, table), whole)


def test_stations_in_one_batch_get_what_they_get_alone():
    sites = {"s": ROME, "tokyo": station(35.7, 139.7, "Asia/Tokyo", id="tokyo"), "d": station(id="d")}
    tables = {
        "s": means(ROME, DAY, 0.8),
        "tokyo": means(sites["tokyo"], DAY, 0.4, 60),
        "d": totals(ROME, DAY, 1),
    }
    together = to_readings(sites, {name: samples_of(table) for name, table in tables.items()}, GHI)
    for name, table in tables.items():
        alone = readings_of(sites[name], table).drop(columns="station")
        pd.testing.assert_frame_equal(
            together[together["station"] == name][alone.columns].reset_index(drop=True), alone
        )


def test_readings_turn_back_into_their_samples():
    table = means(ROME, DAY, 0.8, 60).assign(precip_mm=1.0)
    again = as_samples(readings_of(ROME, table), GHI).table
    pd.testing.assert_frame_equal(again[table.columns], table, check_dtype=False, check_freq=False)


def test_a_corrected_value_wins_and_a_missing_one_does_not():
    table = means(ROME, DAY, 0.8)
    stored = readings_of(ROME, table)
    corrected = readings_of(ROME, replaced(means(ROME, DAY, 0.9), during(table, 0, 13), np.nan))
    merged = merge_readings(stored, corrected, GHI)
    assert merged[GHI].tolist() == stored[GHI][:52].tolist() + corrected[GHI][52:].tolist()


def test_part_of_a_quarter_hour_does_not_replace_the_whole():
    table = means(ROME, DAY, 0.8, 1)
    stored = readings_of(ROME, table)
    merged = merge_readings(stored, readings_of(ROME, replaced(table[725:730], True, 300)), GHI)
    pd.testing.assert_frame_equal(merged, stored)


def test_a_day_has_either_a_total_or_quarter_hours_whichever_came_last():
    quarters, total = readings_of(ROME, means(ROME, DAY, 0.8)), readings_of(ROME, totals(ROME, DAY, 0.5))
    assert merge_readings(quarters, total, GHI)["daily"].tolist() == [True]
    assert merge_readings(total, quarters, GHI)["daily"].tolist() == [False] * 96


def test_a_blank_day_of_the_other_kind_replaces_nothing_and_is_not_kept():
    quarters, total = readings_of(ROME, means(ROME, DAY, 0.8)), readings_of(ROME, totals(ROME, DAY, 0.5))
    assert merge_readings(total, readings_of(ROME, means(ROME, DAY, np.nan)), GHI)["daily"].tolist() == [True]
    assert not merge_readings(quarters, readings_of(ROME, totals(ROME, DAY, np.nan)), GHI)["daily"].any()


def test_an_unfinished_total_stays_so_until_its_value_changes():
    early = readings_of(ROME, totals(ROME, DAY, 0.3))
    stored = early.assign(unfinished=True)
    assert merge_readings(stored, early, GHI)["unfinished"].tolist() == [True]
    assert merge_readings(stored, readings_of(ROME, totals(ROME, DAY, 0.9)), GHI)["unfinished"].tolist() == [
        False
    ]
