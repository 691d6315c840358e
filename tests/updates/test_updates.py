from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from clearcast.config import Station
from clearcast.models.intervals import IntervalForecast
from clearcast.scenarios import day_energy, draw_scenarios
from clearcast.updates import predict, prepare
from tests.scenarios.made import HOUR, QUARTER, by_id, forecast_of, meter_of, plant

DAY = "2025-06-21"
NOW = pd.Timestamp("2025-06-21T08:00Z")
ROOF = by_id(plant("roof"))


def update(meter, stations=ROOF, now=NOW, base=None, day=DAY, **options):
    usual, requests = forecast_of(stations, [day])
    updates = requests.assign(request=requests.index, issue_time=now)
    return predict(prepare(base or usual, meter, updates, stations, **options))


def index_at(result, level, lead):
    """The quantile over a clear day's power, in the interval that ends that long after NOW."""
    forecast = result.forecast
    return (forecast.at([level])[level] / forecast.intervals["clear"])[
        forecast.intervals["end"] == NOW + lead
    ].item()


def width_at(result, lead):
    return index_at(result, 0.9, lead) - index_at(result, 0.1, lead)


def since(meter, moment, **columns):
    meter = meter.copy()
    for name, value in columns.items():
        meter.loc[meter["start"] >= moment, name] = value
    return meter


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.forecast.quantiles, other.forecast.quantiles, rtol=1e-9)


def broken_cloud(seed=0):
    return np.random.default_rng(seed).uniform(0.3, 1, 96)


@pytest.mark.parametrize("index", [0.2, 1.0])
def test_the_next_quarter_hour_follows_the_meter(index):
    result = update(meter_of(ROOF, [DAY], index))
    assert index_at(result, 0.5, QUARTER) == pytest.approx(index, abs=0.04)
    assert result.updates["last_observed_at"].item() == NOW


def test_the_band_widens_with_the_lead_until_the_update_is_its_base():
    result = update(meter_of(ROOF, [DAY], 0.9))
    assert width_at(result, QUARTER) < width_at(result, HOUR) < width_at(result, 4 * HOUR)
    assert index_at(result, 0.5, 9 * HOUR) == pytest.approx(0.6)


def test_the_band_widens_with_the_readings_age():
    meter = meter_of(ROOF, [DAY], 0.9)
    assert width_at(update(meter[meter["start"] < NOW - 2 * HOUR]), QUARTER) > 2 * width_at(
        update(meter), QUARTER
    )


def test_broken_cloud_gives_a_wider_band_than_a_steady_sky():
    steady, broken = (update(meter_of(ROOF, [DAY], index)) for index in (0.65, broken_cloud()))
    assert width_at(broken, QUARTER) > 2 * width_at(steady, QUARTER)


@pytest.mark.parametrize("minutes", [15, 60])
@pytest.mark.parametrize("sample", [QUARTER, HOUR])
def test_every_step_of_meter_and_profile_follows_the_meter(minutes, sample):
    stations = by_id(plant("roof", minutes=minutes))
    assert index_at(update(meter_of(stations, [DAY], 0.25, sample), stations), 0.5, HOUR) == pytest.approx(
        0.3, abs=0.1
    )


def with_sensor_only(delay_hours=0):
    settings = ROOF["roof"].model_dump(include={"id", "latitude", "longitude", "altitude_m", "timezone"})
    source = {"kind": "table", "path": "/ghi.csv", "delay_hours": delay_hours}
    return by_id(Station(source=source, profile_minutes=15, **settings))


def test_power_that_is_worked_out_from_a_sensor_is_as_late_as_the_sensor():
    result = update(meter_of(ROOF, [DAY]), with_sensor_only(delay_hours=1))
    assert result.updates["last_observed_at"].item() == NOW - HOUR


def test_a_sensor_updates_irradiance_as_a_meter_does_power():
    meter = meter_of(ROOF, [DAY], 0.3)
    readings = meter.drop(columns=["power_kw", "flagged_at"]).assign(
        ghi_w_m2=meter["power_kw"], sound_ghi_w_m2=meter["power_kw"], sound_share=1.0
    )
    assert_same(update(readings, with_sensor_only()), update(meter))


@pytest.mark.parametrize(
    "meter",
    [pd.DataFrame(), meter_of(ROOF, ["2025-06-20"]), meter_of(ROOF, [DAY]).assign(daily=True)],
    ids=["none", "yesterday's", "daily totals"],
)
def test_without_readings_of_today_the_update_is_its_base(meter):
    result, (base, _) = update(meter), forecast_of(ROOF, [DAY])
    pd.testing.assert_frame_equal(result.forecast.quantiles, base.take(base.intervals["end"] > NOW).quantiles)
    assert result.updates["last_observed_at"].isna().all()


@pytest.mark.parametrize("fault", ["outage", "curtailed", "stuck"])
def test_a_faulty_plant_is_not_taken_for_a_cloudy_sky(fault):
    meter = meter_of(ROOF, [DAY])
    result = update(since(meter, NOW - HOUR, power_kw=30.0, fault=fault))
    assert_same(result, update(meter[meter["start"] < NOW - HOUR]))
    told = result.updates[["fault", "left_out_minutes", "last_observed_at"]].iloc[0].tolist()
    assert told == [fault, 60, NOW - HOUR]


def test_a_fault_that_has_ended_is_no_longer_named():
    meter = since(meter_of(ROOF, [DAY]), NOW - HOUR, fault="stuck")
    told = update(since(meter, NOW - QUARTER, fault=np.nan)).updates.iloc[0]
    assert pd.isna(told["fault"])
    assert told["left_out_minutes"] == 45


def test_a_fault_counts_only_from_when_it_could_be_known():
    meter = meter_of(ROOF, [DAY], 0.4)
    assert_same(update(since(meter, NOW - HOUR, fault="stuck", flagged_at=NOW + QUARTER)), update(meter))


def test_snow_is_expected_to_last():
    assert index_at(update(meter_of(ROOF, [DAY], 0.05).fillna({"fault": "snow"})), 0.5, HOUR) < 0.2


def test_a_planned_limit_caps_the_update_and_is_not_taken_for_cloud():
    limits = pd.DataFrame(
        {"station": ["roof"], "start": [NOW - HOUR], "end": [NOW + HOUR], "limit_kw": [100.0]}
    )
    result = update(since(meter_of(ROOF, [DAY]), NOW - HOUR, power_kw=99.0, fault="limited"), limits=limits)
    assert result.forecast.quantiles[result.forecast.intervals["end"] <= NOW + HOUR].max(axis=None) == 100
    assert index_at(result, 0.5, HOUR + QUARTER) > 0.7
    assert result.updates["fault"].item() == "limited"


def test_an_update_stays_below_the_inverters_limit():
    base, _ = forecast_of(ROOF, [DAY])
    clipped = IntervalForecast(
        base.intervals.assign(clear=base.intervals["clear"].clip(upper=500)), base.quantiles.clip(upper=500)
    )
    meter = meter_of(ROOF, [DAY])
    result = update(meter.assign(power_kw=meter["power_kw"].clip(upper=500)), base=clipped)
    assert result.forecast.quantiles.max(axis=None) <= 500


def test_a_dull_morning_lowers_the_energy_of_the_rest_of_today():
    def rest_of_today(index):
        result = update(meter_of(ROOF, [DAY], index))
        scenarios = draw_scenarios({}, result.forecast, result.updates, ROOF)
        return day_energy(scenarios, since=result.updates["issue_time"]).at([0.1, 0.5, 0.9]).iloc[0]

    assert (rest_of_today(0.2) < rest_of_today(1.0)).all()


def test_polar_night_stays_dark():
    stations = by_id(plant("south", -80, 0, "UTC"))
    assert (update(meter_of(stations, [DAY]), stations).forecast.quantiles == 0).all(axis=None)


def test_the_horizon_counts_from_the_issue_time():
    intervals = update(meter_of(ROOF, [DAY]), horizon=4 * HOUR).forecast.intervals
    assert (intervals["start"].min(), intervals["end"].max()) == (NOW, NOW + 4 * HOUR)


@pytest.mark.parametrize(("day", "quarters"), [("2025-03-30", 56), ("2025-10-26", 60)])
def test_an_update_reaches_local_midnight_at_a_clock_change(day, quarters):
    result = update(meter_of(ROOF, [day]), now=pd.Timestamp(f"{day}T08:00Z"), day=day)
    assert len(result.forecast.intervals) == quarters


def test_an_update_is_the_same_in_any_batch():
    stations = by_id(plant("barn", minutes=60), plant("far", 35, 139, "Asia/Tokyo")) | ROOF
    among = update(meter_of(stations, [DAY], np.tile(broken_cloud(), 3)), stations).forecast
    alone = update(meter_of(ROOF, [DAY], broken_cloud())).forecast
    np.testing.assert_allclose(
        among.quantiles[among.intervals["station"] == "roof"], alone.quantiles, rtol=1e-9
    )


@pytest.mark.parametrize("seed", range(12))
def test_a_backtest_gives_what_the_daemon_would_have_with_the_readings_so_far(seed):
    random = np.random.default_rng(seed)
    delay_hours = float(random.choice([0, 0.25, 2]))
    stations = by_id(plant("roof", minutes=int(random.choice([15, 60])), delay_hours=delay_hours))
    meter = meter_of(stations, [DAY], broken_cloud(seed), random.choice([QUARTER, HOUR]))
    now = NOW + timedelta(minutes=5 * int(random.integers(100)))
    known = meter["sample_end"] <= now - timedelta(hours=delay_hours)
    spoilt = meter.assign(
        power_kw=meter["power_kw"].where(known, 1e6), fault=meter["fault"].where(known, "outage")
    )

    backtest, daemon = update(spoilt, stations, now), update(meter[known], stations, now, live=True)
    assert_same(backtest, daemon)
    assert backtest.updates.equals(daemon.updates)


@pytest.mark.parametrize("seed", range(8))
def test_quantiles_are_finite_and_rising_whatever_the_meter_shows(seed):
    random = np.random.default_rng(seed)
    meter = meter_of(ROOF, [DAY], random.choice([0, -0.1, 1e-6, 0.5, 1, 40, np.nan], 96))
    quantiles = update(meter, now=NOW + timedelta(hours=seed - 4)).forecast.quantiles.to_numpy()
    assert (quantiles >= 0).all()
    assert (np.diff(quantiles) >= 0).all()
    assert (quantiles[-1] == 0).all()
