"""The forecast of the sky keeps its skill and its calibration, on weather that no pretrained model saw."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from clearcast.config import Classes
from clearcast.forecasting import sky
from clearcast.forecasting.sky_classes import class_forecasts
from clearcast.solar.clear_sky import clear_sky_at
from tests.forecasting import typical_years as year
from tests.forecasting.typical_years import (
    brier,
    inside,
    measured,
    planted,
    predicted,
    trained,
    with_guidance,
)


def by_hour(prediction, table):
    """P10, P50 and P90 of the hours with some sun, beside what came."""
    ghi = prediction.ghi()
    found = ghi.intervals.join(ghi.at([0.1, 0.5, 0.9]).set_axis(["p10", "p50", "p90"], axis=1)).merge(table)
    found["inside"] = found["ghi_w_m2"].between(found["p10"], found["p90"])
    return found[found["clear"] > 60]


@pytest.mark.parametrize("name", year.FILES)
@pytest.mark.parametrize("new", [True, False])
def test_from_history_it_beats_persistence_and_climatology_and_is_calibrated(name, new):
    found = measured(name)
    prediction, index = predicted(found, sky.UNTRAINED if new else trained(found))
    table = class_forecasts(prediction, {name: Classes()})
    wrong = table["class_3"] != np.digitize(index, (0.6, 0.8))[table["request"]] + 1
    wrong = wrong.groupby(table["model"], observed=True).mean()
    assert wrong["published"] < wrong["persistence"]
    assert brier(prediction, index) < brier(prediction, index, "climatology")
    assert 0.72 < inside(prediction, index) < 0.9


@pytest.mark.parametrize("name", year.FILES)
def test_the_hours_are_calibrated_in_each_third_of_the_day(name):
    hours = by_hour(predicted(measured(name), trained(measured(name)))[0], year.hours(name))
    third = hours.groupby("request")["start"].rank(pct=True).mul(3).apply(np.ceil)
    assert hours["inside"].groupby(third).mean().between(0.7, 0.9).all()


def test_good_guidance_is_used_from_the_first_day_whatever_its_bias():
    unguided = brier(*predicted(measured()))
    for scale in (0.85, 1, 1.15):
        prediction, index = predicted(with_guidance(measured(), planted(scale=scale)))
        assert brier(prediction, index) < 0.65 * unguided
        assert inside(prediction, index) > 0.7


def test_useless_guidance_costs_little_before_the_first_training_and_after():
    found, unguided = with_guidance(measured(), planted(shuffled=True)), brier(*predicted(measured()))
    for model in (sky.UNTRAINED, trained(found)):
        prediction, index = predicted(found, model)
        assert brier(prediction, index) < unguided + 0.03
        assert inside(prediction, index) > 0.7


def test_without_any_record_a_longer_lead_widens_the_forecast():
    widths = []
    for days_ahead in (1, 4, 7):
        found = with_guidance(measured(), planted(days_ahead=days_ahead))
        inputs = sky.prepare(
            replace(found, days=pd.DataFrame(), readings=pd.DataFrame()),
            year.requests(found, days_ahead=days_ahead),
        )
        widths.append(
            np.ptp(year.interval(sky.predict({"greensboro": sky.UNTRAINED}, inputs)), axis=0).mean()
        )
    assert widths[0] + 0.04 < widths[1] < widths[2] - 0.04


def test_large_recent_misses_widen_a_new_stations_forecast():
    (small, _), (large, index) = (
        predicted(with_guidance(measured(), planted(error))) for error in (0.05, 0.3)
    )
    assert np.ptp(year.interval(large), axis=0).mean() > 1.2 * np.ptp(year.interval(small), axis=0).mean()
    assert inside(large, index) > 0.7


def test_guidance_that_times_its_clouds_well_is_followed_more_closely_after_training():
    found = with_guidance(measured(), planted().assign(ghi_w_m2=year.hours()["ghi_w_m2"]))
    fitted = trained(found)
    untimed = fitted.model_copy(
        update={"calibration": fitted.calibration.model_copy(update={"timing": np.zeros(2)})}
    )
    learnt, before = (by_hour(predicted(found, model)[0], year.hours()) for model in (fitted, untimed))
    assert (learnt["p50"] - learnt["ghi_w_m2"]).abs().mean() < 0.8 * (
        before["p50"] - before["ghi_w_m2"]
    ).abs().mean()


@pytest.mark.parametrize("bad", [{"shuffled": True}, {"scale": 0.5}, {"scale": 0.3}, {"error": 0.4}])
@pytest.mark.parametrize("good_models", [1, 2])
def test_one_bad_model_does_not_drag_the_rest(bad, good_models):
    good = [planted(model=f"good {n}", seed=n) for n in range(good_models)]
    alone = brier(*predicted(with_guidance(measured(), *good)))
    assert (
        brier(*predicted(with_guidance(measured(), *good, planted(model="bad", seed=9, **bad))))
        < alone + 0.02
    )


def test_of_three_models_one_that_has_just_gone_wrong_loses_its_say():
    runs = [planted(0.03, model=name, seed=n) for n, name in enumerate("abc")]
    sound = predicted(with_guidance(measured(), *runs))[0].days["combined_index"]
    day = sound.idxmax()
    begins = pd.Timestamp(year.requests(measured(), year.SPLIT)["date"][day], tz="UTC") + 5 * year.HOUR
    runs[2]["ghi_w_m2"] *= np.where(runs[2]["start"] >= begins, 0.2, 1)
    assert predicted(with_guidance(measured(), *runs))[0].days["combined_index"][day] > sound[day] - 0.05


def test_the_absence_of_a_biased_model_does_not_move_the_forecast():
    bright, dull = planted(0.05, model="bright", scale=1.15), planted(0.05, model="dull", scale=0.8, seed=1)
    both = predicted(with_guidance(measured(), bright, dull))[0].days["combined_index"]
    one = predicted(with_guidance(measured(), bright, dull[dull["start"] < "2021-07-01T05:00Z"]))[0].days[
        "combined_index"
    ]
    assert abs((one - both)[:7].mean()) < 0.04


def test_guidance_whose_unit_has_become_too_small_is_ruled_out_within_days():
    run = planted(0.02)
    run["ghi_w_m2"] *= np.where(run["start"] >= "2021-07-01T05:00Z", 0.36, 1)
    days = predicted(with_guidance(measured(), run))[0].days
    assert days["guidance_ruled_out"][3:].mean() > 0.9
    assert days["guidance_index"][days["guidance_ruled_out"]].isna().all()


def test_a_hills_morning_shadow_is_learnt():
    table, one = year.hours(), year.station()
    sun = clear_sky_at({one.id: one}, table.assign(station=one.id), table["start"] + year.HOUR / 2)
    table["shaded"] = (sun["hour_angle_rad"] < 0) & (sun["cos_zenith"] < 0.4)
    table["ghi_w_m2"] = table["ghi_w_m2"].mask(
        table["shaded"], table["ghi_w_m2"].clip(upper=0.25 * sun["ghi_clear_w_m2"])
    )
    found = year.records(one, table)
    new, learnt = (
        by_hour(predicted(found, model)[0], table).query("shaded")
        for model in (sky.UNTRAINED, trained(found))
    )
    assert (learnt["p50"] - learnt["ghi_w_m2"]).abs().mean() < (new["p50"] - new["ghi_w_m2"]).abs().mean() / 2
    assert learnt["inside"].mean() > 0.7
