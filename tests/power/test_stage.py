from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from clearcast.models.intervals import LEVELS
from clearcast.plant import PlantModel, ac_power_kw
from clearcast.power import stage
from clearcast.solar.clear_sky import clear_sky_quarters
from clearcast.tables import concat_stations
from tests.power.world import (
    DAY,
    HOUR,
    KWP,
    climatology,
    forecast,
    index_of,
    predict,
    station,
    together,
    train,
    world,
)

SENSOR = {"kind": "table", "path": "ghi.csv"}


def energy(prediction):
    return prediction.published.mean().sum()


def width(prediction):
    return (prediction.published.quantiles[0.9] - prediction.published.quantiles[0.1]).sum()


def assert_same(first, second):
    np.testing.assert_allclose(first.published.quantiles, second.published.quantiles, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(first.references, second.references, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("minutes", [15, 60])
def test_every_interval_is_listed_with_rising_quantiles_and_a_dark_night(minutes):
    roof = world(station(profile_minutes=minutes))
    days = [29, 30, 31]  # The clocks go forward on the second.
    published = forecast(roof, days).published
    expected = climatology({"roof": roof.station}, roof.requests(days)).intervals
    pd.testing.assert_frame_equal(published.intervals.drop(columns="clear"), expected.drop(columns="clear"))
    quantiles = published.quantiles.to_numpy()
    assert len(quantiles) == (24 + 23 + 24) * 60 // minutes
    assert (np.diff(quantiles) >= 0).all() and quantiles.min() == 0
    assert (quantiles[expected["clear"] == 0] == 0).all()


@pytest.mark.parametrize("meter_step", ["15min", "h", "day"])
@pytest.mark.parametrize(
    ("delay_hours", "days_ahead", "at_h"), [(0, 1, 11.5), (0, 0, 5), (5, 3, 14.2), (720, 1, 21)]
)
def test_nothing_that_arrives_after_the_issue_time_is_read(meter_step, delay_hours, days_ahead, at_h):
    roof = world(station(delay_hours=delay_hours))
    requests = roof.requests([60], days_ahead, at_h)
    whole, known = (
        roof.records(meter_step, until, max(days_ahead, 1)) for until in (None, requests["issue_time"][0])
    )
    assert_same(
        *(predict({"roof": roof.plant}, records, requests) for records in (whole, replace(known, live=True)))
    )


def test_a_fault_that_shows_only_after_the_issue_time_does_not_count():
    roof = world()
    requests = roof.requests([60])
    issue_time = requests["issue_time"][0]
    stuck = roof.quarters["start"].between(issue_time - 0.5 * HOUR, issue_time + 12 * HOUR)
    roof = replace(roof, quarters=roof.quarters.assign(power_kw=roof.quarters["power_kw"].mask(stuck, 33.0)))
    whole, known = roof.records(), roof.records(until=issue_time)
    assert whole.meter["fault"].notna().any() and known.meter["fault"].isna().all()
    assert_same(*(predict({"roof": roof.plant}, records, requests) for records in (whole, known)))


def test_days_before_those_that_are_needed_change_nothing():
    roof = world(station(delay_hours=50))
    whole, requests = roof.records(), roof.requests([60])
    known_until = (requests["issue_time"][0] - 50 * HOUR).tz_localize(None)
    meter = whole.meter[whole.meter["date"] >= known_until - stage.METER_DAYS_NEEDED * DAY]
    guidance = whole.guidance[whole.guidance["date"] >= known_until - stage.GUIDANCE_DAYS_NEEDED * DAY]
    short = replace(whole, meter=meter, guidance=guidance)
    assert_same(*(predict({"roof": roof.plant}, records, requests) for records in (whole, short)))


def test_a_batch_gives_what_each_station_and_day_gives_alone():
    south = {"arrays": [{"kwp": 5, "tilt": 20, "azimuth": 0}]}
    worlds = [
        world(station("z-roof", profile_minutes=15)),
        world(station("sensor", meter=None, source=SENSOR), seed=1),
        world(
            station(
                "a-barn",
                delay_hours=30,
                latitude=-33,
                longitude=151,
                timezone="Australia/Sydney",
                plant=south,
            )
        ),
    ]
    plants = {one.station.id: one.plant for one in worlds}
    models = {"z-roof": train(worlds[0], 40)[0]}
    records = [one.records() for one in worlds]
    requests = concat_stations(one.requests([day]) for day in (50, 51) for one in worlds)
    batch = predict(plants, together(records), requests, models)
    for request in requests.index:
        alone = predict(plants, records[request % 3], requests.iloc[[request]].reset_index(drop=True), models)
        rows = (batch.published.intervals["request"] == request).to_numpy()
        assert_same(stage.PowerPrediction(batch.published.take(rows), batch.references[rows]), alone)


def test_taking_inputs_equals_preparing_only_those_requests():
    roof, bare = world(), world(station("bare", meter=None, plant=None, source=SENSOR))
    records, plants = together([roof.records(), bare.records()]), {"roof": roof.plant}
    requests = concat_stations([roof.requests([40, 41]), bare.requests([40]), roof.requests([42])])
    chosen = requests.iloc[[3, 2, 0]].reset_index(drop=True)
    taken = stage.prepare(records, requests, plants).take(np.array([3, 2, 0]))
    prediction = stage.predict({}, taken, climatology(records.stations, chosen))
    assert prediction.published.intervals["request"].unique().tolist() == [0, 2]
    assert_same(prediction, predict(plants, records, chosen))


def test_stations_without_a_plant_give_an_empty_forecast_and_an_untrained_model():
    bare = world(station(meter=None, plant=None, source=SENSOR))
    records, requests = bare.records(), bare.requests([40])
    assert predict({}, records, requests).published.intervals.empty
    assert stage.fit(stage.prepare(records, requests, {}), records) == stage.UNTRAINED


def test_a_plant_without_a_meter_is_the_ghi_through_its_physical_model():
    roof = world(station(meter=None, source=SENSOR, profile_minutes=15))
    sky = clear_sky_quarters({"roof": roof.station}, roof.requests([40]))
    expected = ac_power_kw({"roof": roof.plant}, sky, sky["ghi_clear_w_m2"] * index_of(0), 15)
    prediction = forecast(roof, [40])
    assert prediction.published.quantiles[0.5].sum() == pytest.approx(expected.sum(), rel=1e-3)
    assert prediction.references["persistence"].isna().all()


def test_the_first_day_is_the_physical_model_widened():
    new = forecast(world().changed(0, 200, power_kw=np.nan), [40])
    unmetered = forecast(world(station(meter=None, source=SENSOR)), [40])
    np.testing.assert_allclose(new.published.quantiles[0.5], unmetered.published.quantiles[0.5])
    assert width(new) > 1.1 * width(unmetered)


@pytest.mark.parametrize("size", [0.1, 0.6, 3])
def test_a_wrong_stated_size_is_put_right_within_days(size):
    new = world().changed(0, 39, power_kw=np.nan)
    wrong = new.changed(40, 200, power_kw=lambda kw: kw * size)
    assert energy(forecast(wrong, [44, 45])) == pytest.approx(
        size * energy(forecast(new, [44, 45])), rel=0.12
    )


@pytest.mark.parametrize("meter_step", ["15min", "day"])
def test_a_drop_in_level_is_followed_without_retraining(meter_step):
    roof = world()
    dropped = roof.changed(60, 200, power_kw=lambda kw: kw * 0.6)

    def share(days):
        return energy(forecast(dropped, days, meter_step=meter_step)) / energy(
            forecast(roof, days, meter_step=meter_step)
        )

    assert share(range(65, 70)) < 0.8
    assert share(range(76, 81)) == pytest.approx(0.6, abs=0.05)


@pytest.mark.parametrize("power_kw", [0.0, 41.0], ids=["outage", "stuck"])
def test_faulty_days_do_not_move_the_forecast_after_them(power_kw):
    roof = world()
    faulty = roof.changed(55, 58, power_kw=power_kw)
    assert energy(forecast(faulty, [60, 61])) == pytest.approx(energy(forecast(roof, [60, 61])), rel=0.05)


def test_snow_in_the_guidance_lowers_the_forecast_and_the_thaw_restores_it():
    roof = world(first_date="2024-01-01")
    snowy = roof.changed(39, 39, snowfall_cm=0.6, temp_c=-8.0).changed(
        40, 44, snow_depth_cm=14.0, temp_c=-8.0, power_kw=0.0
    )

    def share(day):
        return energy(forecast(snowy, [day])) / energy(forecast(roof, [day]))

    assert share(40) < 0.6
    assert share(43) < 0.3
    assert share(48) > 0.85


def test_a_limit_caps_every_quantile_while_it_holds():
    roof = world()
    free = forecast(roof, [60]).published
    noon = free.intervals["start"][12]
    limits = pd.DataFrame(
        {"start": [noon - 2 * HOUR, noon], "end": [noon, noon + HOUR], "limit_kw": [20.0, 0.0]}
    )
    limited = forecast(replace(roof, limits=limits), [60]).published.quantiles
    assert limited[LEVELS[-1]][10:13].tolist() == [20, 20, 0]
    pd.testing.assert_frame_equal(limited.drop([10, 11, 12]), free.quantiles.drop([10, 11, 12]))


def test_a_clipping_plant_is_forecast_at_its_limit_and_never_above():
    quantiles = forecast(world(station(ac_limit_kw=55)), range(60, 80)).published.quantiles
    assert quantiles.to_numpy().max() == 55
    assert quantiles[0.5].max() > 53


def test_a_day_without_guidance_is_wider_and_has_no_guidance_reference():
    roof = world()
    guided, unguided = (forecast(one, range(60, 70)) for one in (roof, roof.changed(60, 69, ghi_w_m2=np.nan)))
    assert width(unguided) > 1.1 * width(guided)
    assert unguided.references["guidance"].isna().all() and guided.references["guidance"].notna().all()


def test_forecasts_widen_with_the_lead():
    widths = [width(forecast(world(), range(60, 90), days_ahead=days_ahead)) for days_ahead in (1, 3, 7)]
    assert widths == sorted(widths)


def test_quarter_hours_from_an_hourly_meter_and_hourly_guidance_have_no_steps():
    published = forecast(world(station(profile_minutes=15)), range(60, 70), meter_step="h").published
    bends = published.quantiles[0.5].diff().diff().abs()
    assert bends.max() < 0.04 * KWP


def test_the_forecast_follows_a_meter_whose_clock_is_late():
    roof = world(station(profile_minutes=15))
    late = PlantModel(**roof.plant.model_dump() | {"clock": [{"since": "2024-01-01", "offset_min": 60}]})
    shifted = replace(
        roof,
        plant=late,
        quarters=roof.quarters.assign(power_kw=roof.quarters["power_kw"].shift(4, fill_value=0)),
    )
    on_time, stamped = (forecast(one, [60], at_h=23).published.mean() for one in (roof, shifted))
    np.testing.assert_allclose(stamped, np.roll(on_time, 4), atol=1e-6)


@pytest.mark.parametrize(("at_h", "days_back"), [(11.5, 2), (23, 1)])
def test_persistence_is_the_last_whole_day_known(at_h, days_back):
    roof = world()
    expected = roof.measured(forecast(roof, [60 - days_back]).published)
    np.testing.assert_allclose(forecast(roof, [60], at_h=at_h).references["persistence"], expected, atol=0.01)


def test_the_guidance_reference_goes_through_the_stated_plant_and_else_the_learnt_one():
    roof = world()
    learnt = roof.plant.model_copy(update={"losses_pct": 57})
    unstated = roof.station.model_copy(update={"plant": None})
    stated, with_learnt, only_learnt = (
        forecast(one, [60]).references["guidance"].sum()
        for one in (roof, replace(roof, plant=learnt), replace(roof, plant=learnt, station=unstated))
    )
    assert with_learnt == stated
    assert only_learnt == pytest.approx(stated / 2, rel=0.05)


@pytest.mark.parametrize("first_date", ["2023-10-15", "2024-04-01"], ids=["polar night", "midnight sun"])
def test_the_far_north_has_a_forecast_on_every_day(first_date):
    roof = world(station(latitude=70, longitude=20, timezone="Europe/Oslo"), first_date)
    published = forecast(roof, range(120), train(roof, 100)[0]).published
    assert np.isfinite(published.quantiles.to_numpy()).all()
    assert published.mean().sum() == pytest.approx(roof.measured(published).sum(), rel=0.15)


def test_a_day_of_polar_night_alone_is_all_zero():
    roof = world(station(latitude=78, longitude=16, timezone="Europe/Oslo"), "2023-11-15")
    prediction = forecast(roof, [40], train(roof, 30)[0])
    assert len(prediction.published.quantiles) == 24 and not prediction.published.quantiles.to_numpy().any()


def test_without_a_forecast_temperature_the_last_known_week_s_is_used():
    roof = world(station(meter=None, source=SENSOR)).changed(0, 200, temp_c=np.nan)
    days = roof.requests(range(45))[["station", "date"]]

    def at(known_c, later_c):
        records = replace(
            roof.records(), days=days.assign(temp_c=np.where(days.index < 39, known_c, later_c))
        )
        return energy(predict({"roof": roof.plant}, records, roof.requests([40])))

    assert at(30, 30) == pytest.approx(at(0, 0) * (1 - 30 * 0.0037), rel=0.02)
    assert at(0, 30) == at(0, 0)


def test_excluded_days_do_not_move_the_level():
    roof = world(station(exclude=[{"from": "2024-04-20", "to": "2024-04-27"}]))
    assert_same(forecast(roof, [60]), forecast(roof.changed(50, 57, power_kw=lambda kw: kw * 0.7), [60]))
