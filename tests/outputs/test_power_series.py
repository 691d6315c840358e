"""One series from the issued forecasts and the newest update."""

import json
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise

import pytest

from clearcast import messages
from clearcast.outputs.power_series import FORMATS, Measured, power_series
from clearcast.times import ONE_DAY, local_moment

ZONE = "Europe/Rome"
TODAY = date(2027, 6, 2)


def at(text):
    return datetime.fromisoformat(f"2027-{text}Z")


NOW = at("06-02T10:20")  # 12:20 in Rome, where the day ends at 22:00 UTC.


def power(mean):
    return {"p10": mean / 2, "p50": mean * 1.1, "p90": mean * 2, "mean": mean}


def fields(start, end, mean_kw, issued, minutes):
    step = timedelta(minutes=minutes)
    profile = [
        {
            "start": start + n * step,
            "end": start + (n + 1) * step,
            "power_kw": power(mean_kw),
            "ghi_w_m2": None,
        }
        for n in range((end - start) // step)
    ]
    common = {
        "id": "x",
        "slot": "s",
        "portfolio": "p",
        "status": "ok",
        "reasons": [],
        "filled": [],
        "left_out": [],
    }
    return common | {"issued_at": at(issued), "profile": profile, "energy_kwh": power(1)}


def forecast(day, mean_kw, issued="06-02T02:00", minutes=60, zone=ZONE):
    span = local_moment(zone, day), local_moment(zone, day + ONE_DAY)
    more = {"date": day, "days_ahead": 0, "timezone": zone, "late": False, "schedule_kw": {}}
    return messages.PortfolioForecast(**fields(*span, mean_kw, issued, minutes), **more).model_dump_json()


def update(mean_kw, issued="06-02T10:15", minutes=15):
    rest = fields(at(issued), local_moment(ZONE, TODAY + ONE_DAY), mean_kw, issued, minutes)
    return messages.PortfolioUpdate(**rest, date=TODAY, last_observed_at=None).model_dump_json()


BOTH_DAYS = [forecast(TODAY, 2), forecast(TODAY + ONE_DAY, 3)]


def series(texts=BOTH_DAYS, now=NOW, **more):
    return power_series(texts, ZONE, now, **more).as_json()


def test_it_runs_from_the_interval_under_way_to_the_end_of_the_forecasts():
    result = series()
    rows = result["intervals"]
    assert (rows[0]["start"], rows[-1]["end"]) == ("2027-06-02T10:00:00Z", "2027-06-03T22:00:00Z")
    assert all(one["end"] == following["start"] for one, following in pairwise(rows))
    assert result["now_kw"] == 2 and rows[0]["power_kw"] == power(2)


def test_hours_cuts_the_series_and_not_the_energies():
    result = series(hours=2)
    assert result["intervals"][-1]["end"] == "2027-06-02T13:00:00Z"
    assert (result["today_kwh"], result["tomorrow_kwh"]) == (48, 72)


@pytest.mark.parametrize("order", [1, -1])
def test_each_interval_has_its_newest_value_and_says_when_that_was_issued(order):
    texts = [forecast(TODAY + ONE_DAY, 9, "06-01T19:00"), *BOTH_DAYS, update(1)]
    rows = series(texts[::order])["intervals"]
    assert {(row["power_kw"]["mean"], row["issued_at"]) for row in rows} == {
        (1, "2027-06-02T10:15:00Z"),
        (3, "2027-06-02T02:00:00Z"),
    }


@pytest.mark.parametrize(("issued", "mean_kw"), [("06-02T10:15", 1), ("06-02T10:16", 5)])
def test_an_update_yields_only_to_a_later_forecast(issued, mean_kw):
    assert series([update(1), forecast(TODAY, 5, issued)])["now_kw"] == mean_kw


def test_today_is_the_meter_then_the_forecast_then_the_update():
    result = series([*BOTH_DAYS, update(1)], measured=Measured(7.5, at("06-02T09:45")))
    assert result["today_kwh"] == 7.5 + 0.5 * 2 + 11.75 * 1
    assert result["rest_of_today_kwh"] == pytest.approx(11 + 40 / 60, abs=1e-3)
    assert (result["measured_kwh"], result["measured_until"]) == (7.5, "2027-06-02T09:45:00Z")


def test_a_meter_that_reaches_into_another_day_is_not_todays():
    result = series(measured=Measured(30, at("06-01T22:00")))
    assert (result["today_kwh"], result["measured_kwh"]) == (48, None)


def test_what_no_forecast_covers_is_null_and_never_zero():
    result = series([update(1), forecast(TODAY + 2 * ONE_DAY, 3)])
    assert (result["today_kwh"], result["tomorrow_kwh"]) == (None, None)
    assert result["rest_of_today_kwh"] > 0
    assert not [row for row in result["intervals"] if "2027-06-02T22" <= row["start"] < "2027-06-03T22"]
    assert series(BOTH_DAYS[1:])["now_kw"] is None


def test_without_power_in_any_message_each_format_is_empty():
    message = json.loads(BOTH_DAYS[0])
    message["profile"] = [row | {"power_kw": None} for row in message["profile"]]
    empty = power_series([json.dumps(message)], ZONE, NOW)
    assert empty.as_json()["intervals"] == empty.as_evcc() == []
    assert empty.as_emhass()["pv_power_forecast"] == {} and empty.today_kwh is None


def test_a_forecast_without_means_stands_in_with_its_medians():
    assert series([BOTH_DAYS[0].replace('"mean"', '"p95"')])["now_kw"] == 2.2


def test_the_day_of_a_clock_change_has_its_25_hours():
    autumn = date(2027, 10, 31)
    assert series([forecast(autumn, 1)], datetime(2027, 10, 30, 12, tzinfo=UTC))["tomorrow_kwh"] == 25


def test_market_days_of_another_zone_are_cut_to_fit():
    texts = [forecast(TODAY + n * ONE_DAY, 4, "06-01T09:00", zone="Asia/Kolkata") for n in range(3)]
    result = series([*texts, BOTH_DAYS[0]])
    assert all(one["end"] == following["start"] for one, following in pairwise(result["intervals"]))
    assert (result["today_kwh"], result["tomorrow_kwh"]) == (48, 96)


def test_evcc_gets_quarter_hours_in_watts_with_the_same_energy():
    rates = power_series(BOTH_DAYS, ZONE, NOW).as_evcc()
    assert rates[0] == {"start": "2027-06-02T10:00:00Z", "end": "2027-06-02T10:15:00Z", "value": 2000}
    assert sum(rate["value"] for rate in rates) / 4000 == 12 * 2 + 24 * 3


def test_emhass_gets_the_mean_and_p10_in_watts_on_one_timeline():
    parameters = power_series(BOTH_DAYS, ZONE, NOW).as_emhass()
    assert parameters["pv_power_forecast"].keys() == parameters["pv_power_forecast_p10"].keys()
    assert [values["2027-06-03T12:15:00Z"] for values in parameters.values()] == [3000, 1500]


def test_each_format_is_plain_json():
    result = power_series([*BOTH_DAYS, update(1)], ZONE, NOW, Measured(1, NOW))
    for shape in FORMATS.values():
        assert json.loads(json.dumps(shape(result), allow_nan=False)) == shape(result)


def test_it_does_not_load_numpy():
    program = "import sys, clearcast.outputs.power_series; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
