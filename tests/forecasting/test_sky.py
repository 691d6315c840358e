"""What the sky stage promises to its callers."""

import json
from dataclasses import replace
from datetime import time
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clearcast.config import Classes
from clearcast.forecasting import sky
from clearcast.forecasting.sky_classes import class_forecasts, from_distribution, thresholds_of
from clearcast.loading import join_records, records_from
from clearcast.models import hmm
from clearcast.models.distribution import WIDTHS, IndexDistribution
from clearcast.series.records import Records
from clearcast.series.samples import Samples
from clearcast.tables import concat_stations
from tests.forecasting import typical_years as year
from tests.forecasting.typical_years import HOUR, measured, planted, predicted, trained, with_guidance


@cache
def guided():
    return with_guidance(measured(), planted(), planted(model="b", seed=1))


@cache
def model():
    return trained(guided())


def numbers(found, asked, models=None):
    prediction = sky.predict(models or {"greensboro": model()}, sky.prepare(found, asked))
    first = prediction.ghi().intervals["request"] == 0
    parts = [one.cdf[0] for one in prediction.distributions.values()]
    return np.concatenate([*parts, prediction.ghi().quantiles[first].to_numpy().ravel()])


@settings(max_examples=5)
@given(st.integers(1, 28), st.sampled_from([4, 12, 21]), st.sampled_from([0, 3, 50]), st.integers(0, 100))
def test_nothing_that_was_unknown_at_the_issue_time_changes_a_forecast(day, hour, delay_hours, seed):
    one, table = year.station(guided=True, delay_hours=delay_hours), year.hours().iloc[3000:5200]
    runs = pd.concat([planted(days_ahead=2).iloc[3000:5200], planted(seed=1).iloc[3000:5200]])
    asked = year.requests(measured(), f"2021-07-{day:02}", at=time(hour)).head(1)

    def changed_after(moment):
        random = np.random.default_rng(seed)
        unknown = table["end"] + delay_hours * HOUR > moment
        other = table.assign(
            **{
                name: table[name].mask(unknown, table[name] * random.uniform(0.5, 0.9))
                for name in ("ghi_w_m2", "temp_c")
            }
        )
        later = runs["ghi_w_m2"].mask(
            runs["available_at"] > moment, runs["ghi_w_m2"] * random.choice([0, 0.5, 3.6])
        )
        return numbers(year.records(one, other, [runs.assign(ghi_w_m2=later)]), asked)

    issue_time, original = asked["issue_time"][0], numbers(year.records(one, table, [runs]), asked)
    assert changed_after(issue_time) == pytest.approx(original, abs=1e-6)
    assert changed_after(issue_time - 30 * HOUR) != pytest.approx(original, abs=1e-3)


@pytest.mark.parametrize(("hour", "delay_hours"), [(21, 0), (12, 0), (4, 14)])
def test_live_records_cut_to_what_is_needed_give_the_backtests_numbers(hour, delay_hours):
    one, run = year.station(guided=True, delay_hours=delay_hours), planted(days_ahead=2)
    whole = year.records(one, guidance=[run])
    asked = year.requests(whole, "2021-10-10", at=time(hour)).head(1)
    now, table = asked["issue_time"][0], year.hours()
    live = records_from(
        one, {"source": Samples(table[table["end"] + delay_hours * HOUR <= now])}, now.timestamp()
    )
    first = asked["date"][0] - pd.Timedelta(days=1 + sky.GUIDANCE_DAYS_NEEDED)
    guidance = whole.guidance[(whole.guidance["available_at"] <= now) & (whole.guidance["date"] >= first)]
    live = Records(whole.stations, live.days, guidance=guidance, live=True)
    assert numbers(live, asked) == pytest.approx(numbers(whole, asked), abs=1e-6)


def test_a_forecast_does_not_depend_on_the_rest_of_its_batch():
    other, asked = measured("sand-point"), year.requests(guided(), "2021-08-01").head(1)
    batch = concat_stations(
        [asked, year.requests(other).head(5), year.requests(guided(), days_ahead=2).tail(9)]
    )
    models = {"greensboro": model(), "sand-point": sky.UNTRAINED}
    together = numbers(join_records([other, guided()]), batch, models)
    assert together == pytest.approx(numbers(guided(), asked), abs=1e-6)


def test_taking_rows_of_the_inputs_equals_preparing_them():
    asked, rows = year.requests(guided(), year.SPLIT), np.array([40, 7, 90])
    taken, own = (
        sky.prepare(guided(), asked).take(rows),
        sky.prepare(guided(), asked.iloc[rows].reset_index(drop=True)),
    )
    for name in ("days", "local", "guided", "sky", "guidance"):
        pd.testing.assert_frame_equal(getattr(taken, name), getattr(own, name))


def test_a_station_without_any_data_has_a_forecast_that_says_what_it_lacked():
    stations = {"greensboro": year.station(guided=True)}
    inputs = sky.prepare(Records(stations), year.requests(measured()).head(1))
    prediction = sky.predict({"greensboro": sky.fit(inputs, Records(stations))}, inputs)
    assert prediction.days.loc[0, ["little_history", "old_measurements", "missing_guidance"]].all()
    assert pd.isna(prediction.days.loc[0, "last_observed_date"])
    assert class_forecasts(prediction, {"greensboro": Classes()})["model"].tolist() == [
        "published",
        "hmm",
        "climatology",
    ]
    assert np.isfinite(prediction.ghi().quantiles).all(axis=None)


@pytest.mark.parametrize("days", [3, 4, 12, 31])
def test_a_few_days_are_enough_to_fit(days):
    found = guided()
    fitted = sky.fit(sky.prepare(found, year.requests(found).head(days)), found)
    assert fitted.days == days
    assert year.inside(*predicted(found, fitted)) > 0.6


def test_guidance_has_no_forecast_on_a_day_without_it():
    run = planted()
    prediction, _ = predicted(with_guidance(measured(), run[run["start"].dt.month != 8]))
    table = class_forecasts(prediction, {"greensboro": Classes()})
    lacking = np.flatnonzero(prediction.days["missing_guidance"])
    assert len(lacking) in (31, 32)
    assert set(table[table["request"].isin(lacking)]["model"]) == {
        "published",
        "hmm",
        "climatology",
        "persistence",
    }


def test_a_station_may_publish_the_hmm_alone():
    found = replace(measured(), stations={"greensboro": year.station(publish="hmm")})
    distributions = predicted(found)[0].distributions
    assert (distributions["published"].cdf == distributions["hmm"].cdf).all()


@pytest.mark.parametrize("minutes", [15, 60])
def test_the_intervals_means_add_up_to_the_days_mean(minutes):
    found = replace(guided(), stations={"greensboro": year.station(guided=True, profile_minutes=minutes)})
    prediction, _ = predicted(found, model())
    ghi = prediction.ghi()
    wh_m2 = ghi.mean().groupby(ghi.intervals["request"]).sum() * minutes / 60
    expected = prediction.distributions["published"].mean() * prediction.days["ghi_clear_wh_m2"]
    assert wh_m2.to_numpy() == pytest.approx(expected, rel=1e-5)
    assert (np.diff(ghi.quantiles) >= 0).all() and not ghi.quantiles[ghi.intervals["clear"] == 0].any(
        axis=None
    )


def test_quarter_hours_do_not_jump_on_the_hour():
    found = replace(guided(), stations={"greensboro": year.station(guided=True, profile_minutes=15)})
    ghi = predicted(found, model())[0].ghi()
    index = ghi.at([0.1, 0.5, 0.9]).div(ghi.intervals["clear"].where(ghi.intervals["clear"] > 100), axis=0)
    step, on_the_hour = index.diff().abs(), ghi.intervals["start"].dt.minute == 0
    assert (step / index).max(axis=None) < 0.3
    assert (step[on_the_hour].mean() < 1.3 * step[~on_the_hour].mean()).all()


def test_a_dip_in_quarter_hourly_guidance_shows_in_its_own_quarter_hour():
    found = replace(guided(), stations={"greensboro": year.station(guided=True, profile_minutes=15)})
    hourly = planted().iloc[4000:5000]
    run = pd.concat([hourly.assign(start=hourly["start"] + n * HOUR / 4) for n in range(4)])
    dip = (run["start"].dt.hour == 17) & (run["start"].dt.minute == 15)
    run = run.assign(end=run["start"] + HOUR / 4, ghi_w_m2=run["ghi_w_m2"].mask(dip, run["ghi_w_m2"] / 2))
    ghi = predicted(with_guidance(found, run), before="2021-07-20")[0].ghi()
    by_time = ghi.mean().groupby(ghi.intervals["start"].dt.time).mean()
    assert by_time[time(17, 15)] < 0.98 * min(by_time[time(17)], by_time[time(17, 30)])


def test_a_stored_model_forecasts_exactly_as_the_fitted_one():
    asked, stored = year.requests(guided(), year.SPLIT).head(1), sky.SkyModel.from_json(model().to_json())
    assert (numbers(guided(), asked, {"greensboro": stored}) == numbers(guided(), asked)).all()


DAMAGE = {
    "another version": lambda plain: plain.update(version=1),
    "other pretrained models": lambda plain: plain["fitted_against"].update(guided="0"),
    "an unknown feature": lambda plain: plain["leads"]["d1"]["history"]["weights"].update(moon=1),
    "a lost part": lambda plain: plain.pop("regimes"),
    "a short table": lambda plain: plain["climatology"].pop(),
    "a null": lambda plain: plain["shade"]["clear_day"][0].__setitem__(0, None),
    "an object for numbers": lambda plain: plain["regimes"].update(mean={}),
    "weights of nothing": lambda plain: plain["leads"]["d1"].update(weights={"history": 0, "hmm": 0}),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_stored_model_that_does_not_fit_the_code_is_refused(name):
    plain = json.loads(model().to_json())
    DAMAGE[name](plain)
    with pytest.raises(ValueError):
        sky.SkyModel.from_json(json.dumps(plain))


def test_a_degenerate_hmm_gives_way_to_the_last_one(monkeypatch):
    def fail(*_):
        raise hmm.DegenerateFit

    previous, found = model(), measured()
    monkeypatch.setattr(hmm, "fit", fail)
    fitted = sky.fit(sky.prepare(found, year.requests(found)), found, previous)
    assert fitted.hmm_kept and (fitted.regimes.mean == previous.regimes.mean).all()


@given(st.integers(0, 10**6), st.sampled_from([0.3, 0.6, 0.7, 0.8, 0.9]))
def test_the_two_labels_never_contradict(seed, split):
    classes, masses = Classes(two=(split,)), np.random.default_rng(seed).dirichlet([0.1] * len(WIDTHS), 200)
    found = from_distribution(
        IndexDistribution.from_masses(masses), thresholds_of([classes], np.zeros(200, int))
    )
    edges = np.array([0, *classes.three, 2])
    assert np.where(
        found["class_2"] == 2, edges[found["class_3"]] > split, edges[found["class_3"] - 1] < split
    ).all()


@pytest.mark.parametrize("minutes", [15, 60])
def test_polar_night_polar_day_and_clock_changes_have_whole_finite_days(minutes):
    one = year.station(guided=True, profile_minutes=minutes)
    one = one.model_copy(update={"latitude": 78.2, "longitude": 15.6, "timezone": "Europe/Oslo"})
    for day, hours, no_sun in [
        ("12-21", 24, True),
        ("06-21", 24, False),
        ("03-28", 23, False),
        ("10-31", 25, True),
    ]:
        asked = year.requests(measured(), f"2021-{day}").head(1)
        prediction = sky.predict({one.id: model()}, sky.prepare(Records({one.id: one}), asked))
        quantiles = prediction.ghi().quantiles
        assert len(quantiles) == hours * 60 // minutes and np.isfinite(quantiles).all(axis=None)
        assert (
            prediction.days["no_sun"][0] == no_sun == class_forecasts(prediction, {one.id: Classes()}).empty
        )
