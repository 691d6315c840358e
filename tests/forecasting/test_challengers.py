"""The backtest-only models, from samples to forecasts."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from clearcast.config import parse
from clearcast.forecasting.schedule import lead_requests, leads_of
from clearcast.forecasting.walk import Plan, walk
from clearcast.loading import records_from
from clearcast.models.catalog import CHALLENGERS, Entry
from clearcast.series.samples import Samples
from clearcast.times import DAY_S
from clearcast.times.columns import as_moments
from tests import kit

DATES = pd.Series(np.arange("2022-04-18", "2022-07-17", dtype="datetime64[D]").astype("datetime64[s]"))
SCORED = DATES[-8:].reset_index(drop=True)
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
CLASSES = ["class_2", "class_3", "p1_of_2", "p2_of_2", "p1_of_3", "p2_of_3", "p3_of_3"]
QUANTILES = ["index_p10", "index_p50", "index_p90"]


def set_up(case):
    _, delay_hours, at = CASES[case]
    source = {"kind": "table", "path": "unread.csv", "delay_hours": delay_hours}
    site = {"id": "a", "latitude": 45, "longitude": 0, "altitude_m": 0, "timezone": "UTC", "source": source}
    config = parse({"slots": [{"name": "bid", "at": at, "days_ahead": [1]}], "stations": [site]}, Path())
    leads = leads_of(config, config.stations[0])
    return config.stations[0], leads, lead_requests("a", leads, SCORED)


def measured(case, seed):
    random, count = np.random.default_rng(seed), 1 if CASES[case][0] else 24
    sky = kit.clear_sky(set_up(case)[0], DATES.to_numpy())
    clear = sky["ghi_clear_w_m2"].to_numpy().reshape(len(DATES), count, -1).mean(axis=2)
    ghi = (clear * random.uniform(0.3, 1, (len(DATES), 1)) * random.uniform(0.8, 1.05, clear.shape)).ravel()
    edges = as_moments(int(DATES[0].timestamp()) + np.arange(len(ghi) + 1) * (DAY_S // count))
    weather = {name: random.uniform(*limits, len(ghi)) for name, limits in WEATHER.items()}
    return pd.DataFrame({"start": edges[:-1], "end": edges[1:], "ghi_w_m2": ghi, **weather})


def forecast(case, table, names=tuple(CHALLENGERS)):
    station, leads, requests = set_up(case)
    now = table["end"].iloc[-1].timestamp() + 3 * DAY_S
    records = records_from(station, {"source": Samples(table, daily=CASES[case][0])}, now)
    (fold,) = walk(records, station, leads, requests, pd.DataFrame(), Plan(weekly=False, challengers=names))
    return fold


@cache
def original(case):
    return forecast(case, measured(case, 0))


def rows_of(fold, model):
    return fold.by_model[fold.by_model["model"] == model].set_index("request")[CLASSES + QUANTILES]


@pytest.mark.parametrize("case", CASES)
@settings(max_examples=2, phases=[Phase.generate])  # Shrinking would refit every model for minutes.
@given(row=st.integers(0, 3), seed=st.integers(1, 1000), lost=st.sampled_from([0, 0.05]))
def test_what_was_not_known_at_a_slot_changes_no_models_forecast(case, row, seed, lost):
    real, other = measured(case, 0), measured(case, seed)
    station, _, requests = set_up(case)
    known = real["end"] + pd.Timedelta(hours=station.source.delay_hours) <= requests["issue_time"][row]
    other.loc[np.random.default_rng(seed).random(len(known)) < lost, "ghi_w_m2"] = np.nan

    before, after = original(case), forecast(case, pd.concat([real[known], other[~known]]))

    assert not before.failures | after.failures
    for name in CHALLENGERS:
        old, new = rows_of(before, name), rows_of(after, name)
        assert len(old) == len(SCORED) and old[CLASSES].notna().all(axis=None), name
        pd.testing.assert_frame_equal(new.loc[:row], old.loc[:row], rtol=0, atol=1e-9, obj=name)
    # The change does reach later forecasts, so the comparison above could have failed.
    assert len({rows_of(fold, "angstrom-5")["index_p50"].iloc[-1] for fold in (before, after)}) == 2


def test_a_failing_model_is_reported_and_the_others_go_on(monkeypatch):
    monkeypatch.setitem(CHALLENGERS, "broken", Entry("paper:absent", "Cannot be built"))
    fold = forecast("late daily totals", measured("late daily totals", 0), ("broken", "foba"))
    assert list(fold.failures) == ["broken"]
    assert len(rows_of(fold, "foba")) == len(SCORED)


def test_only_the_model_with_an_interval_reports_one():
    fold = original("late daily totals")
    with_interval = [name for name in CHALLENGERS if rows_of(fold, name)[QUANTILES].notna().all(axis=None)]
    assert with_interval == ["kfold-bootstrap"]
