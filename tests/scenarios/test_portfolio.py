from datetime import date, time

import numpy as np
import pandas as pd
import pytest

from clearcast.config import Bid, Slot
from clearcast.models.intervals import IntervalForecast
from clearcast.scenarios import PortfolioSum, draw_scenarios, share_bid, summarise_energy, summarise_power
from clearcast.times import ONE_DAY, local_moment
from tests.scenarios.made import HOUR, QUARTER, by_id, forecast_of, plant

DAY = date(2025, 6, 21)
SLOT = Slot(name="bid", at=time(11), days_ahead=(1,), percentiles=(5,), bid=Bid(short_cost=30, long_cost=10))
MEMBERS = by_id(plant("munich"), plant("berlin", 52.5, 13.4), plant("bonn", 50.7, 7.1, minutes=60))


def market_day(day=DAY, zone="Europe/Berlin"):
    return pd.DataFrame({"start": [local_moment(zone, day)], "end": [local_moment(zone, day + ONE_DAY)]})


def scenarios_of(stations, dates=(DAY,)):
    return draw_scenarios({}, *forecast_of(stations, dates), stations)


def total_of(stations, day=DAY, step=QUARTER):
    total = PortfolioSum("all", stations, market_day(day), step)
    total.add(scenarios_of(stations, [day - ONE_DAY, day, day + ONE_DAY]))
    return total.result()


def width(forecast):
    return (forecast.at([0.9]).to_numpy() - forecast.at([0.1]).to_numpy()).sum()


def test_a_portfolio_of_one_is_that_plant():
    alone = by_id(plant("munich"))
    levels = [0.1, 0.5, 0.9]
    np.testing.assert_allclose(
        total_of(alone).power.at(levels), scenarios_of(alone).forecast.at(levels), rtol=1e-5
    )


@pytest.mark.parametrize("step", [QUARTER, HOUR])
def test_the_members_means_add_up_to_the_totals_and_those_to_the_days(step):
    total, members = total_of(MEMBERS, step=step), scenarios_of(MEMBERS).forecast
    np.testing.assert_allclose(total.member_means.sum(axis="columns"), total.power.mean(), rtol=1e-12)
    assert total.energy().mean().item() == pytest.approx(members.mean() @ members.hours(), rel=1e-12)


def test_the_band_of_scattered_plants_is_narrower_than_the_sum_of_their_bands():
    stations = by_id(plant("munich"), plant("berlin", 52.5, 13.4), plant("bonn", 50.7, 7.1))
    assert 0.5 < width(total_of(stations).power) / width(scenarios_of(stations).forecast) < 0.8


def test_adding_in_batches_and_in_any_order_gives_the_same_total():
    total = PortfolioSum("all", MEMBERS, market_day(), QUARTER)
    for name in reversed(MEMBERS):
        total.add(scenarios_of(by_id(MEMBERS[name], plant("outsider"))))
    pd.testing.assert_frame_equal(
        total.result().power.quantiles, total_of(MEMBERS).power.quantiles, rtol=1e-12
    )


@pytest.mark.parametrize(("day", "quarters"), [(date(2025, 3, 30), 92), (DAY, 96), (date(2025, 10, 26), 100)])
def test_a_market_day_follows_the_clock_changes(day, quarters):
    assert len(total_of(MEMBERS, day).power.intervals) == quarters
    assert len(total_of(MEMBERS, day, HOUR).power.intervals) == quarters // 4


@pytest.mark.parametrize("step", [QUARTER, HOUR])
@pytest.mark.parametrize(
    "member",
    [
        plant("far", -34.9, 138.6, "Australia/Adelaide", minutes=60),
        plant("far", 27.7, 85.3, "Asia/Kathmandu", minutes=60),
        plant("far", 37.8, -122.4, "America/Los_Angeles"),
    ],
    ids=lambda member: member.timezone,
)
def test_a_member_in_another_zone_counts_at_the_right_moments(member, step):
    total = total_of(by_id(plant("munich"), member), step=step)
    own, _ = forecast_of(by_id(member), [DAY - ONE_DAY, DAY, DAY + ONE_DAY])
    by_quarter = own.mean().set_axis(own.intervals["start"]).resample(QUARTER).ffill()
    expected = by_quarter.resample(step).mean()[total.power.intervals["start"]]
    np.testing.assert_allclose(total.member_means["far"], expected)


def test_a_member_needs_no_forecast_for_its_night():
    stations = by_id(plant("munich"), plant("lisbon", 38.7, -9.1, "Europe/Lisbon"))
    total = PortfolioSum("all", stations, market_day(), QUARTER)
    total.add(scenarios_of(stations))
    pd.testing.assert_series_equal(total.result().power.mean(), total_of(stations).power.mean())


def test_a_missing_member_is_named_and_never_counted_as_zero():
    total = PortfolioSum("all", MEMBERS, market_day(), QUARTER)
    total.add(scenarios_of(by_id(MEMBERS["munich"], MEMBERS["bonn"])))
    with pytest.raises(ValueError, match="portfolio all: berlin has 0 forecasts"):
        total.result()


def test_a_member_can_be_left_out_by_name():
    total = PortfolioSum("all", MEMBERS, market_day(), QUARTER)
    total.add(scenarios_of(by_id(MEMBERS["munich"], MEMBERS["bonn"])))
    expected = total_of(MEMBERS).member_means.assign(berlin=0.0)
    pd.testing.assert_frame_equal(total.result(without={"berlin"}).member_means, expected)


def test_a_member_is_never_counted_twice():
    total = PortfolioSum("all", MEMBERS, market_day(), QUARTER)
    total.add(scenarios_of(MEMBERS))
    total.add(scenarios_of(by_id(MEMBERS["bonn"])))
    with pytest.raises(ValueError, match="bonn has 2 forecasts"):
        total.result()


def test_pairs_keep_two_forecasts_of_one_day_apart():
    alone = by_id(plant("munich"))
    forecast, requests = forecast_of(alone, [DAY, DAY])
    doubled = IntervalForecast(
        forecast.intervals, forecast.quantiles.mul(forecast.intervals["request"] + 1, axis=0)
    )
    total = PortfolioSum("all", alone, pd.concat([market_day()] * 2), QUARTER)
    total.add(
        draw_scenarios({}, doubled, requests, alone), pd.DataFrame({"request": [0, 1], "period": [1, 0]})
    )
    first, second = total.result().energy().mean()
    assert first == pytest.approx(2 * second)


def test_no_other_quantity_has_a_lower_expected_cost_than_the_bid():
    total = total_of(MEMBERS)
    table = summarise_power(total.power, SLOT)

    def cost(bid_kw):
        excess = total.scenarios.values.sub(bid_kw, axis=0)
        return np.maximum(10 * excess, -30 * excess).sum(axis=None)

    assert list(table) == ["mean", "p5", "p10", "p50", "p90", "bid"]
    assert cost(table["bid"]) < min(cost(table["bid"] * 0.95), cost(table["bid"] * 1.05), cost(table["p50"]))


def test_the_days_bid_is_the_sum_of_the_intervals_bids():
    total = total_of(MEMBERS)
    day = summarise_energy(total.energy(), total.power, SLOT)
    assert day["bid"].item() == pytest.approx(summarise_power(total.power, SLOT)["bid"].sum() / 4)


@pytest.mark.parametrize("level", [0.001, 0.25, 0.9, 0.999])
@pytest.mark.parametrize("resolution_kw", [None, 1])
def test_the_plants_parts_add_up_to_the_bid_and_keep_their_limits(level, resolution_kw):
    forecast, requests = forecast_of(MEMBERS, [DAY])
    limit_kw = forecast.intervals["station"].map({"munich": 200, "berlin": 0, "bonn": 9999}).astype(float)
    limited = IntervalForecast(forecast.intervals, forecast.quantiles.clip(upper=limit_kw, axis=0))
    total = PortfolioSum("all", MEMBERS, market_day(), QUARTER)
    total.add(draw_scenarios({}, limited, requests, MEMBERS))
    bid_kw = total.result().power.at([level])[level]

    parts = share_bid(total.result(), bid_kw, resolution_kw)
    np.testing.assert_allclose(
        parts.sum(axis="columns"), bid_kw.round() if resolution_kw else bid_kw, rtol=1e-6
    )
    assert parts["munich"].between(0, 200).all()
    assert (parts["berlin"] == 0).all()
