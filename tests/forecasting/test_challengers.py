"""The backtest-only models, from samples to forecasts."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from clearcast.config import parse
from clearcast.forecasting.schedule import lead_requests, leads_of
from clearcast.forecasting.walk import Plan, walk
from clearcast.loading import records_from
from clearcast.models.catalog import CHALLENGERS, Entry
from clearcast.series.samples import Samples
from clearcast.solar.clear_sky import clear_sky_quarters

DATES = pd.date_range("2022-04-18", periods=90, unit="s")
SCORED = DATES[-8:]
WEATHER = {
    "temp_c": (5, 25),
    "humidity_pct": (40, 95),
    "pressure_hpa": (990, 1030),
    "wind_m_s": (0, 10),
    "sunshine_h": (0, 0.5),
    "aerosol_depth": (0.05, 0.5),
    "angstrom_exponent": (0.5, 1.5),
}
# Whether the source gives daily totals, its delay in hours, and the slot.
CASES = {"late daily totals": (True, 30, "12:00"), "hourly, before sunset": (False, 0, "17:00")}


def setup(case):
    _, delay_hours, at = CASES[case]
    source = {"kind": "table", "path": "unread.csv", "delay_hours": delay_hours}
    site = {"id": "a", "latitude": 45, "longitude": 0, "altitude_m": 0, "timezone": "UTC", "source": source}
    config = parse({"slots": [{"name": "bid", "at": at, "days_ahead": [1]}], "stations": [site]}, Path())
    return config.stations[0], leads_of(config, config.stations[0])[0]


def measured(case, seed):
    random, count = np.random.default_rng(seed), 1 if CASES[case][0] else 24
    sky = clear_sky_quarters({"a": setup(case)[0]}, pd.DataFrame({"station": "a", "date": DATES}))
    clear = sky["ghi_clear_w_m2"].to_numpy().reshape(len(DATES), count, -1).mean(axis=2)
    ghi = (clear * random.uniform(0.3, 1, (len(DATES), 1)) * random.uniform(0.8, 1.05, clear.shape)).ravel()
    start = sky["start"].array[:: 96 // count]
    weather = {name: random.uniform(*limits, len(ghi)) for name, limits in WEATHER.items()}
    return pd.DataFrame(
        {"start": start, "end": start + pd.Timedelta(hours=24 // count), "ghi_w_m2": ghi} | weather
    )


def forecast(case, table, names=tuple(CHALLENGERS)):
    station, lead = setup(case)
    records = records_from(station, {"source": Samples(table, CASES[case][0])}, 2e9)
    requests, plan = lead_requests("a", [lead], SCORED), Plan(weekly=False, challengers=names)
    (fold,) = walk(records, station, [lead], requests, requests.head(0), plan)
    return fold


@cache
def original(case):
    return forecast(case, measured(case, 0))


def numbers(fold, name):
    return fold.by_model[fold.by_model["model"] == name].drop(columns="model").set_index("request")


@pytest.mark.parametrize(("case", "row", "lost"), list(zip(CASES, (1, 3), (0, 0.05), strict=True)))
def test_what_was_not_known_at_a_slot_changes_no_models_forecast(case, row, lost):
    before, real, other = original(case), measured(case, 0), measured(case, 1)
    known = real["end"] + pd.Timedelta(hours=CASES[case][1]) <= before.requests["issue_time"].iloc[row]
    other.loc[np.random.default_rng(0).random(len(known)) < lost, "ghi_w_m2"] = np.nan

    after = forecast(case, real.where(known, other))

    assert not before.failures | after.failures
    for name in CHALLENGERS:
        old, new = numbers(before, name), numbers(after, name)
        assert len(old) == len(SCORED) and old.filter(regex="class|_of_").notna().all(axis=None)
        pd.testing.assert_frame_equal(new.loc[:row], old.loc[:row], atol=1e-9, rtol=0, obj=name)
    # The change does reach later forecasts, so the comparison above could have failed.
    assert not numbers(after, "angstrom-5").equals(numbers(before, "angstrom-5"))


def test_a_failing_model_is_reported_and_the_others_go_on(monkeypatch):
    monkeypatch.setitem(CHALLENGERS, "broken", Entry("paper:absent", "Cannot be built"))
    fold = forecast("late daily totals", measured("late daily totals", 0), ("broken", "foba"))
    assert list(fold.failures) == ["broken"]
    assert len(numbers(fold, "foba"))


def test_only_the_model_with_an_interval_reports_one():
    fold = original("late daily totals")
    assert [name for name in CHALLENGERS if numbers(fold, name)["index_p10"].notna().all()] == [
        "kfold-bootstrap"
    ]
