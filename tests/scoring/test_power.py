import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from clearcast.config import Bid
from clearcast.scoring.power import benchmark_as_of, measured_power, power_sums
from clearcast.scoring.power_scores import SUM_COLUMNS, power_scores

NOON = pd.Timestamp("2025-06-21T12:00Z")
BIDS = {"noon": Bid(short_cost=30, long_cost=10)}


def at(minutes):
    return (NOON + pd.to_timedelta(minutes, unit="min")).as_unit("s")


def spans(starts, minutes, station="roof", **columns):
    starts = np.array(starts)
    table = pd.DataFrame({"station": station, "start": at(starts), "end": at(starts + minutes), **columns})
    return table.astype({"station": "category"})


def forecasts(model, measured, day=0, minutes=15, **values):
    starts = day * 1440 + minutes * np.arange(len(measured))
    keys = {"slot": "noon", "days_ahead": 1, "date": np.datetime64("2025-06-21") + day, "model": model}
    return spans(starts, minutes, measured=measured, **keys, **values)


def scores(*tables, bids=BIDS):
    sums = power_sums(pd.concat(tables), bids).groupby(["compared", "model"])[list(SUM_COLUMNS)].sum()
    return {key: power_scores(row, capacity_kw=2000) for key, row in sums.iterrows()}


def meter(starts, power_kw, station="roof", **columns):
    table = spans(starts, 15, station, power_kw=power_kw, measured_share=1.0, daily=False, unfinished=False)
    return table.rename(columns={"end": "sample_end"}).assign(**columns)


PUBLISHED = forecasts("published", [1000, 200], mean=700, p10=400, p50=800, p90=1100, bid=600)


def test_scores_match_a_worked_example():
    one = scores(PUBLISHED)["published", "published"]
    assert (one.days, one.intervals, one.measured_kwh) == (1, 2, 300)
    assert (one.mae_kw, one.bias_kw, one.coverage, one.day_mae_kwh) == (400, 100, 0.5, 50)
    assert (one.mae_of_capacity, one.bias_of_energy) == pytest.approx((0.2, 1 / 6))
    assert one.rmse_kw == pytest.approx(np.sqrt((300**2 + 500**2) / 2))
    assert one.pinball_kw == pytest.approx((60 + 100 + 10 + 180 + 300 + 90) / 6)
    assert (one.bid_cost, one.p50_cost) == pytest.approx((0.1 * 10 + 0.1 * 30, 0.05 * 10 + 0.15 * 30))


def test_a_reference_is_scored_where_it_has_a_value_with_published_beside_it():
    result = scores(PUBLISHED, forecasts("persistence", [1000, 200], mean=[900, np.nan]))
    assert result["persistence", "persistence"].mae_kw == 100
    assert result["persistence", "published"].mae_kw == 200
    assert result["published", "published"].mae_kw == 400


def test_a_reference_is_not_scored_where_nothing_was_published():
    assert list(scores(PUBLISHED, forecasts("vendor", [5], day=1, mean=5))) == [("published", "published")]


def test_a_single_value_is_its_own_bid_and_has_no_coverage():
    vendor = scores(PUBLISHED, forecasts("vendor", [1000, 200], mean=1000))["vendor", "vendor"]
    assert (vendor.bid_cost, vendor.coverage) == (pytest.approx(0.2 * 30), None)


def test_a_slot_without_a_bid_has_no_cost():
    assert scores(PUBLISHED, bids={})["published", "published"].bid_cost is None


def test_days_of_different_steps_are_weighted_by_their_hours():
    hourly = forecasts("published", [100], day=1, minutes=60, mean=0)
    assert scores(PUBLISHED, hourly)["published", "published"].mae_kw == pytest.approx((400 / 2 + 100) / 1.5)


def test_an_interval_that_was_not_measured_is_not_scored():
    assert scores(PUBLISHED.assign(measured=np.nan)) == {}


def test_scores_are_read_without_numpy():
    code = "import sys, clearcast.scoring.power_scores; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_an_hour_is_the_mean_of_its_own_stations_quarters():
    both = pd.concat([meter([0, 15, 30, 45], 9.0, "barn"), meter([0, 15, 30, 45, 60], [1.0, 2, 3, 6, 50])])
    assert measured_power(both, spans([0], 60)).item() == 3


def test_an_interval_with_a_gap_has_no_measurement():
    rows = meter([0, 15, 30, 45], [1, np.nan, 3, 4], measured_share=[1, 0, 0.5, 0.95])
    assert measured_power(rows, spans([0, 15, 30, 45, 60], 15)).fillna(-1).tolist() == [1, -1, -1, 4, -1]
    assert measured_power(rows, spans([0], 60)).isna().all()


def test_a_daily_total_measures_only_its_whole_day():
    total = meter([0], 10.0, daily=True, sample_end=at(1440))
    assert measured_power(total, spans([0], 1440)).item() == 10
    assert measured_power(total, spans([0], 60)).isna().all()
    assert measured_power(total.assign(unfinished=True), spans([0], 1440)).isna().all()


def test_a_daily_total_keeps_its_energy_at_a_clock_change():
    total = meter([0], 10.0, daily=True, sample_end=at(25 * 60))
    assert measured_power(total, spans([0], 25 * 60)).item() * 25 == pytest.approx(240)


def test_a_benchmark_counts_as_it_stood_at_the_issue_time():
    vendor = spans([0, 0], 60, power_kw=[5.0, 7.0], available_at=at([-600, -60]))
    wanted = spans([15, 15, 15, 15], 15, issue_time=at([-700, -600, -61, -60]))
    assert benchmark_as_of(vendor, wanted).fillna(-1).tolist() == [-1, 5, 5, 7]


def test_a_finer_benchmark_is_averaged_where_it_covers_the_interval():
    vendor = spans([0, 5, 10, 15], 5, power_kw=[1.0, 2, 6, 9], available_at=at(-60))
    assert benchmark_as_of(vendor, spans([0, 15], 15, issue_time=NOON)).fillna(-1).tolist() == [3, -1]


def test_another_stations_benchmark_is_not_used():
    vendor = spans([0], 15, "barn", power_kw=1.0, available_at=at(-60))
    assert benchmark_as_of(vendor, spans([0], 15, issue_time=NOON)).isna().all()


def test_a_benchmarks_daily_total_counts_only_for_the_whole_day():
    vendor = spans([0], 24 * 60, power_kw=5.0, available_at=at(-60))
    assert benchmark_as_of(vendor, spans([0], 60, issue_time=NOON)).isna().all()
    assert benchmark_as_of(vendor, spans([0], 24 * 60, issue_time=NOON)).tolist() == [5]
