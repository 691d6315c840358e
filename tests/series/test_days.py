from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from clearcast.config import load
from clearcast.loading import read_station
from clearcast.series.days import assess_days, days_so_far
from clearcast.tables import concat_stations
from tests.quality.planted import LATER, ROME, days_of, during, means, readings_of, replaced, station, totals
from tests.support import shared

DAY = "2026-06-10"


def moment(text):
    return pd.Timestamp(text, tz=ROME.timezone).tz_convert("UTC").as_unit("s")


@pytest.mark.parametrize("make", [totals, means])
@pytest.mark.parametrize("day", ["2026-03-29", DAY, "2026-10-25"])
def test_the_index_is_the_share_of_the_clear_sky_also_at_a_clock_change(make, day):
    assert days_of(ROME, make(ROME, day, 0.73))["clearsky_index"].tolist() == [0.73]


@pytest.mark.parametrize(("hours", "flag"), [((0, 5), "good"), ((7, 8), "good"), ((12, 14), "gap")])
def test_a_gap_costs_the_day_only_if_it_held_a_tenth_of_the_energy(hours, flag):
    table = means(ROME, DAY, 0.9)
    day = days_of(ROME, table[~during(table, *hours)]).iloc[0]
    assert (day["flag"], day["index_so_far"]) == (flag, 0.9)


@pytest.mark.parametrize(("value", "flag"), [(7999, "impossible"), (0, "stuck"), (-999, "gap")])
def test_the_flag_names_what_took_the_day(value, flag):
    table = means(ROME, DAY, 0.9, 60)
    assert days_of(ROME, replaced(table, during(table, 12, 14), value))["flag"].tolist() == [flag]


def test_a_day_that_stops_at_noon_is_unfinished_and_then_has_a_gap():
    morning = means(ROME, DAY, 0.9)[:48]
    flags = [days_of(ROME, morning, moment(now))["flag"][0] for now in (f"{DAY} 23:00", "2026-06-11 00:05")]
    assert flags == ["unfinished", "gap"]


@pytest.mark.parametrize("make", [totals, means])
def test_blank_and_excluded_days_have_no_index(make):
    site = station(exclude=[{"from": "2026-06-12", "to": "2026-06-12"}])
    days = days_of(site, make(site, DAY, [0.9, np.nan, 0.9]))
    assert days["flag"].tolist() == ["good", "missing", "excluded"]
    assert days["clearsky_index"].notna().tolist() == [True, False, False]


def test_the_evening_index_is_that_of_the_last_hours():
    table = means(ROME, DAY, 1)
    table.loc[during(table, 16, 24), "ghi_w_m2"] *= 0.3
    assert days_of(ROME, table)["evening_index"][0] == pytest.approx(0.3)


def test_weather_is_summed_up_by_day():
    table = means(ROME, DAY, 1, 60).assign(temp_c=np.arange(24.0), precip_mm=0.5)
    day = days_of(ROME, table).iloc[0]
    assert day[["temp_c", "temp_min_c", "temp_max_c", "precip_mm"]].tolist() == [11.5, 0, 23, 12]


def test_a_day_so_far_knows_only_the_samples_that_had_ended():
    table = means(ROME, DAY, 0.9, 60)
    readings = readings_of(ROME, replaced(table, during(table, 11, 24), 7999))
    known_until = [moment(f"{DAY} 03:00"), moment(f"{DAY} 11:59")]
    days = days_so_far(
        {"s": ROME}, readings, readings[["station", "date"]][:2].assign(known_until=known_until)
    )
    assert days["flag"].tolist() == ["missing", "unfinished"] and days["index_so_far"][1] == 0.9


def test_a_meters_fault_keeps_its_name_and_counts_only_once_it_could_be_known():
    table = means(ROME, DAY, 0.9)
    out = during(table, 10, 16).to_numpy()
    readings = readings_of(ROME, replaced(table, out, 0))
    readings["fault"] = readings["fault"].mask(out, "outage")
    readings["flagged_at"] = readings["sample_end"].clip(lower=moment(f"{DAY} 11:00")).where(out)
    known_until = [moment(f"{DAY} {hour}") for hour in ("10:30", "11:00")]
    days = days_so_far(
        {"s": ROME}, readings, readings[["station", "date"]][:2].assign(known_until=known_until)
    )
    assert days["index_so_far"][0] < 0.8 and days["index_so_far"][1] == 0.9
    assert assess_days({"s": ROME}, readings, LATER)["flag"].tolist() == ["outage"]


def test_a_day_does_not_depend_on_the_other_days_and_stations_of_its_batch():
    other = station(52.4, 13.1, "Europe/Berlin", id="other")
    table = means(ROME, DAY, [0.9, 0.5, 0.7], 60)
    table = replaced(table, table["ghi_w_m2"] == 0, 6)
    readings = concat_stations([readings_of(other, means(other, DAY, 0.3, 180)), readings_of(ROME, table)])
    together = assess_days({"s": ROME, "other": other}, readings, LATER).iloc[2]
    alone = days_of(ROME, table[table["start"] >= moment(DAY) + timedelta(days=1)][:24]).iloc[0]
    pd.testing.assert_series_equal(together, alone, check_names=False)


@pytest.mark.parametrize("name", ["paper", "hourly", "guided-rough", "leads"])
def test_the_index_agrees_with_the_reference_and_real_overcast_survives(name):
    truth = pd.read_csv(shared(f"data/{name}/truth.csv"), parse_dates=["date"])
    stations = load(shared(f"data/{name}/config.toml")).stations[::3]
    days = concat_stations(
        read_station(one, LATER.timestamp(), guidance=False).records.days for one in stations
    )
    both = truth.merge(days.astype({"station": str}), on=["station", "date"])
    errors = (both["clearsky_index"] - both["index"]).abs()
    assert errors.mean() < 0.001 and errors.isna().mean() < 0.005
