import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.special import ndtr

from clearcast.models.intervals import IntervalForecast
from clearcast.scenarios import (
    HISTORY_DAYS,
    UNTRAINED,
    Dependence,
    day_energy,
    draw_scenarios,
    fit_dependence,
)
from tests.scenarios.made import at_levels, by_id, forecast_of, plant

DAY = "2025-06-21"
PAST = pd.date_range(end="2025-06-19", periods=HISTORY_DAYS)
NOON = pd.Timestamp("2025-06-21T11:00Z")
MUNICH, DACHAU, MADRID = plant("munich"), plant("dachau", 48.2, 11.5), plant("madrid", 40.4, -3.7)


def weather(seed, memory=0.9, days=HISTORY_DAYS):
    """Levels for each quarter-hour, which carry that share of the last one over."""
    noise = np.random.default_rng(seed).standard_normal(days * 96)
    return ndtr(lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise))


def learnt(station, levels, dates=PAST):
    hindcast, _ = forecast_of(by_id(station), dates)
    return fit_dependence(hindcast, at_levels(hindcast, levels))


def draw(stations, dependences=None, **columns):
    forecast, requests = forecast_of(stations, [DAY])
    return draw_scenarios(dependences or {}, forecast, requests.assign(**columns), stations)


def correlation_at_noon(scenarios):
    return np.corrcoef(scenarios.values[scenarios.forecast.intervals["start"] == NOON])[0, 1]


def test_each_interval_keeps_its_own_distribution():
    scenarios = draw(by_id(MUNICH), {"munich": learnt(MUNICH, weather(0))})
    drawn = scenarios.values.quantile([0.1, 0.5, 0.9], axis="columns").T
    np.testing.assert_allclose(drawn, scenarios.forecast.at([0.1, 0.5, 0.9]), rtol=0.01)


def test_a_plants_scenarios_are_the_same_in_any_batch():
    dependences = {"munich": learnt(MUNICH, weather(0))}
    among = draw(by_id(plant("hourly", minutes=60), MADRID, MUNICH), dependences)
    rows = among.forecast.intervals["station"] == "munich"
    np.testing.assert_array_equal(among.values[rows], draw(by_id(MUNICH), dependences).values)


def test_new_plants_move_together_the_more_the_nearer_they_are():
    near, far = (correlation_at_noon(draw(by_id(MUNICH, other))) for other in (DACHAU, MADRID))
    assert near > 0.5
    assert abs(far) < 0.2


def test_neighbours_in_different_zones_share_their_weather_at_the_same_moment():
    across = plant("across", timezone="Asia/Kathmandu")
    assert correlation_at_noon(draw(by_id(MUNICH, across))) > 0.99


def test_distant_plants_whose_errors_went_together_move_together():
    dependences = {station.id: learnt(station, weather(0)) for station in (MUNICH, MADRID)}
    assert correlation_at_noon(draw(by_id(MUNICH, MADRID), dependences)) > 0.6


def test_near_plants_whose_errors_were_independent_move_apart():
    dependences = {"munich": learnt(MUNICH, weather(0)), "dachau": learnt(DACHAU, weather(1))}
    assert correlation_at_noon(draw(by_id(MUNICH, DACHAU), dependences)) < 0.35


def test_plants_trained_a_week_apart_still_move_together():
    levels = weather(0, days=HISTORY_DAYS + 7)
    dependences = {
        "munich": learnt(MUNICH, levels[7 * 96 :]),
        "madrid": learnt(MADRID, levels[: -7 * 96], PAST - pd.Timedelta(days=7)),
    }
    assert correlation_at_noon(draw(by_id(MUNICH, MADRID), dependences)) > 0.5


@pytest.mark.parametrize("trained", [False, True])
def test_with_less_skill_the_hours_move_together_more(trained):
    dependences = {"munich": learnt(MUNICH, weather(0))} if trained else {}

    def day_band(**columns):
        return np.ptp(day_energy(draw(by_id(MUNICH), dependences, **columns)).at([0.1, 0.9]).to_numpy())

    assert day_band() < day_band(issue_time=NOON - pd.Timedelta(days=7)) < day_band(missing_guidance=True)


def test_without_guidance_new_plants_share_weather_systems():
    stations = [
        by_id(plant("a", guided=guided), plant("b", 50, 11, guided=guided)) for guided in (True, False)
    ]
    guided, unguided = (correlation_at_noon(draw(pair)) for pair in stations)
    assert unguided > guided + 0.15


def test_errors_just_after_a_reading_are_less_alike_between_plants():
    stations = by_id(MUNICH, DACHAU)
    updated = correlation_at_noon(draw(stations, last_observed_at=NOON))
    assert updated < correlation_at_noon(draw(stations)) - 0.3


@pytest.mark.parametrize("memory", [0.9, 0.97, 0.99])
def test_four_days_in_five_have_their_energy_within_p10_to_p90(memory):
    scenarios = draw(by_id(MUNICH), {"munich": learnt(MUNICH, weather(0, memory))})
    days = [at_levels(scenarios.forecast, day).sum() / 4 for day in weather(1, memory, 600).reshape(-1, 96)]
    p10, p90 = day_energy(scenarios).at([0.1, 0.9]).iloc[0]
    assert pd.Series(days).between(p10, p90).mean() == pytest.approx(0.8, abs=0.09)


@pytest.mark.parametrize("minutes", [15, 60])
def test_the_days_mean_is_the_sum_of_the_intervals_means(minutes):
    scenarios = draw(by_id(plant("munich", minutes=minutes)))
    expected = scenarios.forecast.mean().sum() * minutes / 60
    assert day_energy(scenarios).mean().item() == pytest.approx(expected, rel=1e-12)


def test_the_rest_of_the_day_counts_only_the_part_of_an_interval_that_is_left():
    scenarios = draw(by_id(plant("munich", minutes=60)))
    mean, start = scenarios.forecast.mean(), scenarios.forecast.intervals["start"]
    rest = day_energy(scenarios, since=pd.Series([NOON + pd.Timedelta(minutes=45)]))
    assert rest.mean().item() == pytest.approx(mean[start > NOON].sum() + mean[start == NOON].item() / 4)


def test_polar_night_has_no_energy():
    stations = by_id(plant("south", -80, 0, "UTC"))
    assert (day_energy(draw(stations)).quantiles == 0).all(axis=None)


def test_an_empty_batch_has_no_days():
    forecast, requests = forecast_of(by_id(MUNICH), [DAY])
    scenarios = draw_scenarios({}, forecast.take(np.arange(0)), requests[:0], {})
    assert day_energy(scenarios).intervals.empty


def test_a_plant_without_measurements_is_untrained():
    assert learnt(MUNICH, np.nan) == UNTRAINED


def test_intervals_that_a_limit_fixes_teach_nothing():
    hindcast, _ = forecast_of(by_id(MUNICH), PAST[:2])
    switched_off = IntervalForecast(hindcast.intervals, hindcast.quantiles * 0)
    assert fit_dependence(switched_off, at_levels(hindcast, 0.5)) == UNTRAINED


def test_a_stored_dependence_reads_back_and_stays_small():
    dependence = learnt(MUNICH, weather(0, days=80), pd.date_range(end="2025-06-19", periods=80))
    assert Dependence.from_json(dependence.to_json()) == dependence
    assert len(dependence.to_json()) < 6500


@pytest.mark.parametrize(
    "damage", [{"version": 2}, {"ranks": ["abc"]}, {"ranks": ["?" * 96]}, {"first_day": "x"}]
)
def test_a_damaged_dependence_is_refused(damage):
    with pytest.raises(ValueError, match=next(iter(damage))):
        Dependence.from_json(json.dumps(json.loads(UNTRAINED.to_json()) | damage))
