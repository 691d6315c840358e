import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from clearcast.models.intervals import LEVELS
from clearcast.power import stage
from clearcast.power.network import pretrained
from clearcast.power.stage import UNTRAINED, PowerModel
from clearcast.tables import concat_stations
from tests.power.world import DAY, HOUR, forecast, station, train, world

TRAINED, LATER = 80, range(80, 120)


def pinball(roof, published):
    miss = roof.measured(published).to_numpy()[:, None] - published.quantiles.to_numpy()
    return np.maximum(LEVELS * miss, (LEVELS - 1) * miss).mean()


def inside(published, measured):
    bright = published.intervals["clear"] > 10
    return measured.between(published.quantiles[0.1], published.quantiles[0.9])[bright].mean()


@pytest.mark.parametrize(
    ("minutes", "meter_step", "delay_hours"),
    [(15, "15min", 0), (60, "15min", 0), (15, "h", 0), (60, "h", 720)],
)
def test_forecasts_are_calibrated_and_beat_both_references(minutes, meter_step, delay_hours):
    roof = world(station(profile_minutes=minutes, delay_hours=delay_hours))
    prediction = forecast(roof, LATER, train(roof, TRAINED, meter_step)[0], meter_step)
    published = prediction.published
    measured = roof.measured(published)
    assert 0.72 < inside(published, measured) < 0.92
    assert published.mean().sum() == pytest.approx(measured.sum(), rel=0.06)
    assert (
        2 * pinball(roof, published) < 0.95 * prediction.references.sub(measured, axis=0).abs().mean().min()
    )


def test_guidance_without_skill_is_learnt_to_be_ignored():
    roof = world()
    roof = replace(roof, quarters=roof.quarters.assign(ghi_w_m2=world(seed=5).quarters["ghi_w_m2"]))
    untrained, trained = (
        forecast(roof, LATER, model).published for model in (UNTRAINED, train(roof, TRAINED)[0])
    )
    assert pinball(roof, trained) < 0.97 * pinball(roof, untrained)
    assert 0.7 < inside(trained, roof.measured(trained)) < 0.9


def test_what_the_meter_showed_under_a_limit_is_not_learnt():
    roof = world()
    start = roof.requests([41], at_h=0)["issue_time"]
    roof = replace(roof, limits=pd.DataFrame({"start": start, "end": start + 20 * DAY, "limit_kw": 30.0}))
    low, lower = (
        roof.changed(40, 59, power_kw=lambda kw, most=most: kw.clip(upper=most)) for most in (30, 10)
    )
    assert train(low, TRAINED)[0] == train(lower, TRAINED)[0]


@pytest.mark.parametrize("fault", ["outage", "excluded"])
def test_faulty_and_excluded_days_have_no_measurement_to_learn_from(fault):
    span = {"from": "2024-04-10", "to": "2024-04-14"}
    roof = world().changed(40, 44, power_kw=0.0) if fault == "outage" else world(station(exclude=[span]))
    _, hindcast = train(roof, TRAINED)
    assert hindcast.requests["date"].between(roof.date(39), roof.date(45)).sum() == 2


def test_the_hindcast_has_each_day_once_at_the_nearest_lead_with_its_measurements():
    roof = world()
    records = roof.records(days_ahead=3)
    requests = concat_stations(roof.requests(range(TRAINED), days_ahead) for days_ahead in (3, 1))
    _, hindcast = stage.fit_with_hindcast(stage.prepare(records, requests, {"roof": roof.plant}), records)
    issued = hindcast.requests["issue_time"].dt.tz_localize(None)
    assert len(hindcast.requests) == TRAINED and (hindcast.requests["date"] - issued < DAY).all()
    assert hindcast.measured_kw.notna().mean() > 0.95
    assert (hindcast.measured_kw - roof.measured(hindcast.forecast)).abs().max() < 0.01
    assert 0.72 < inside(hindcast.forecast, hindcast.measured_kw) < 0.88


def test_the_hindcast_of_an_hourly_meter_is_hourly():
    intervals = train(world(station(profile_minutes=15)), 30, "h")[1].forecast.intervals
    assert set(intervals["end"] - intervals["start"]) == {HOUR}


def test_daily_totals_train_nothing():
    model, hindcast = train(world(), 30, "day")
    assert model == UNTRAINED and hindcast.requests.empty and hindcast.forecast.intervals.empty


def test_a_model_is_small_and_comes_back_from_json():
    model, _ = train(world().changed(20, 29, ghi_w_m2=np.nan), 40)
    assert model.guided.terms and model.unguided.terms and len(model.to_json()) < 20_000
    assert PowerModel.from_json(model.to_json()) == model
    assert PowerModel.from_json(UNTRAINED.to_json()) == UNTRAINED


@pytest.mark.parametrize(
    "damage",
    [
        {"version": 2},
        {"network": "another"},
        {"guided": {"terms": {"constant": [0, 0, 0]}, "widening": [1, 1]}},
        {"days_trained": None},
        {"extra": 1},
    ],
    ids=lambda damage: next(iter(damage)),
)
def test_a_damaged_or_foreign_model_is_refused(damage):
    stored = json.loads(train(world(), 20)[0].to_json())
    with pytest.raises(ValueError):
        PowerModel.from_json(json.dumps(stored | damage))


def test_the_shipped_network_reads_exactly_the_features_that_are_built():
    roof = world()
    inputs = stage.prepare(roof.records(), roof.requests([40]), {"roof": roof.plant})
    assert pretrained().features == tuple(inputs.features)
    assert len(pretrained().biases[-1]) == len(LEVELS)
