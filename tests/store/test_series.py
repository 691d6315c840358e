"""Long tables in packed rows."""

import json
from contextlib import closing
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clearcast.store import series, stations
from clearcast.store.connection import connect, prepare, writing

IDS = ["a", "b"]
KINDS = [series.Series("by day"), series.Series("by month", 32)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    prepare(folder := tmp_path_factory.mktemp("series"))
    with closing(connect(folder, write=True)) as db:
        for name in IDS:
            stations.add(db, name, "UTC")
    return folder


@pytest.fixture
def db(folder):
    with closing(connect(folder, write=True)) as db:
        db.execute("DELETE FROM series")
        yield db


def table(station, first, days, **columns):
    dates = np.datetime64(first, "s") + np.arange(days) * np.timedelta64(1, "D")
    return pd.DataFrame({"station": pd.Categorical([station] * days), "date": dates, **columns})


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("first", ["1969-12-30", "2026-03-28", "2099-01-01"])
def test_each_type_of_column_comes_back_as_it_was(db, kind, first):
    rows = table(
        *("a", first, 3),
        single=np.float32([0.1, np.nan, -3]),
        double=[0.1, np.inf, np.nan],
        count=[1, -2, 2**40],
        flag=[True, False, True],
        cause=pd.Categorical(["snow", None, "gap"]),
    )
    rows["at"] = (rows["date"] - pd.Timedelta(seconds=90_001)).dt.as_unit("s").dt.tz_localize("UTC")
    series.save(db, kind, rows)
    pd.testing.assert_frame_equal(series.load(db, kind, IDS), rows)


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_column_or_category_needs_no_migration_and_is_missing_in_older_rows(db, kind):
    schema = db.execute("SELECT sql FROM sqlite_master").fetchall()
    series.save(db, kind, table("a", "2026-01-01", 1, cause=pd.Categorical(["snow"])))
    series.save(db, kind, table("a", "2026-01-02", 1, cause=pd.Categorical(["dust"]), albedo=[0.2]))
    rows = series.load(db, kind, IDS)
    assert rows["cause"].tolist() == ["snow", "dust"]
    assert rows["albedo"].tolist() == pytest.approx([np.nan, 0.2], nan_ok=True)
    assert db.execute("SELECT sql FROM sqlite_master").fetchall() == schema


def test_a_row_can_be_read_with_numpy_alone(db):
    rows = table("a", "2026-01-01", 1, ghi_w_m2=[512.5], cause=pd.Categorical(["snow"], ["gap", "snow"]))
    series.save(db, KINDS[0], rows.assign(start=pd.to_datetime(["2026-01-01T10:15Z"]).as_unit("s")))
    query = "SELECT first_date, columns, packed_rows FROM series JOIN layouts ON layouts.id = layout"
    ((first_date, layout, packed),) = db.execute(query)
    columns = {column["name"]: column for column in json.loads(layout)}
    (row,) = np.frombuffer(packed, [(name, column["dtype"]) for name, column in columns.items()])
    assert (row["ghi_w_m2"], columns["cause"]["categories"][row["cause"]]) == (512.5, "snow")
    assert columns["start"]["unit"] == "seconds since first_date 00:00 UTC"
    assert np.datetime64(first_date, "s") + row["start"] == np.datetime64("2026-01-01T10:15")


SPANS = st.tuples(st.sampled_from(IDS), st.integers(0, 70), st.integers(1, 40))


@pytest.mark.parametrize("kind", KINDS)
@given(steps=st.lists(st.tuples(st.sampled_from(["save", "save", "extend", "drop"]), SPANS), max_size=6))
def test_saving_extending_and_dropping_touch_only_their_own_days(folder, kind, steps):
    expected = {}
    with closing(connect(folder, write=True)) as db, writing(db):
        series.drop_all(db, kind, IDS)
        for number, (action, (station, offset, days)) in enumerate(steps):
            rows = table(station, np.datetime64("2026-01-01") + offset, days, value=float(number))
            getattr(series, action)(db, kind, rows)
            for key in ((station, day) for day in rows["date"].dt.date):
                before = expected.pop(key, []) if action == "extend" else []
                expected[key] = [] if action == "drop" else [*before, number]
        first, last = date(2026, 1, 10), date(2026, 3, 5)
        found = series.load(db, kind, IDS, first, last).to_dict("records")
    assert [(row["station"], row["date"].date(), row["value"]) for row in found] == [
        (*key, value) for key in sorted(expected) if first <= key[1] <= last for value in expected[key]
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_retention_keeps_each_day_from_its_date_on(db, kind):
    series.save(db, kind, table("a", "2026-01-01", 100, value=1.0))
    series.drop_before(db, kind, IDS, date(2026, 3, 1))
    first, last = series.date_span(series.load(db, kind, IDS))
    assert 0 <= (date(2026, 3, 1) - first).days < kind.days_per_chunk and last == date(2026, 4, 10)
