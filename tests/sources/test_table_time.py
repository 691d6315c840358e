"""Stamps, zones and intervals."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clearcast.series.quantities import IRRADIANCE_UNITS, IRRADIATION_UNITS
from clearcast.sources import SourceError, intervals
from clearcast.sources.table import files
from tests.sources.reading import days, ends, minutes, moment, read, starts, write

BERLIN, SYDNEY = "Europe/Berlin", "Australia/Sydney"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.csv"


def logged(path, times, form="%Y-%m-%d %H:%M"):
    return write(path, "time,ghi_w_m2", *(f"{stamp},100" for stamp in times.strftime(form)))


def at_minutes(path, offsets):
    start = pd.Timestamp("2025-06-01 03:00")
    return logged(path, start + pd.to_timedelta(offsets, "min"), "%Y-%m-%d %H:%M:%S")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("date", "rows"), [("2025-03-30", 92), ("2025-10-26", 100)])
def test_the_days_of_clock_changes_are_complete(path, date, rows, order):
    times = pd.date_range(date, periods=rows, freq="15min", tz=BERLIN)
    reading = read(logged(path, times[::order]), timezone=BERLIN, stamp="start")
    assert starts(reading).tolist() == [each.timestamp() for each in times]
    assert days(reading, BERLIN) == {date: rows * 25}


def test_the_hour_that_ends_as_clocks_go_forward_may_be_stamped_two(path):
    write(path, "time,ghi_w_m2", *(f"2025-03-30 0{hour}:00,0" for hour in (1, 2, 4, 5)))
    assert np.diff(ends(read(path, timezone=BERLIN))).tolist() == [3600] * 3


@pytest.mark.parametrize(("step", "missing"), [("15min", "02:15"), ("h", "02:00")])
def test_a_logger_on_standard_time_is_told_its_setting(path, step, missing):
    logged(path, pd.date_range("2025-10-04", "2025-10-07", freq=step))
    with pytest.raises(
        SourceError, match=f'{missing} on 2025-10-05 does not exist.*stamp_timezone = "\\+10:00"'
    ):
        read(path, timezone=SYDNEY)
    assert days(read(path, timezone=SYDNEY, stamp_timezone="+10:00"), SYDNEY)["2025-10-05"] == 2300


@pytest.mark.parametrize("host_zone", ["UTC", "America/New_York"])
def test_a_lone_hour_goes_to_its_station_day_under_any_host_zone(path, monkeypatch, host_zone):
    write(path, "time_utc_end,ghi_w_m2", "2026-09-20T00:00Z,500")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", host_zone)
        time.tzset()
        totals = days(read(path, timezone=SYDNEY), SYDNEY)
    time.tzset()
    assert totals == {"2026-09-20": 500}


@pytest.mark.parametrize("clock", ["00:00", "00:30"])
def test_a_daily_total_stamped_at_its_end_belongs_to_the_day_before(path, clock):
    write(path, "time,ghi_wh_m2", f"2025-06-02 {clock},5000")
    reading = read(path, timezone=BERLIN, stamp="end")
    fetched = reading
    assert (fetched.samples.daily, starts(fetched)[0]) == (True, moment("2025-06-01T00:00+02:00"))
    assert days(reading, BERLIN) == {"2025-06-01": 5000}


def test_a_daily_toa5_row_belongs_to_the_day_before(path):
    head = ['"TOA5","a","CR1000"', '"TIMESTAMP","SlrMJ_Tot"', '"TS","MJ/m^2"', '"","Tot"']
    assert read(write(path, *head), ghi_column="SlrMJ_Tot").samples is None
    write(path, *head, '"2025-06-02 00:00:00",18', '"2025-06-03 00:00:00",3.6')
    assert days(read(path, ghi_column="SlrMJ_Tot")) == {"2025-06-01": 5000, "2025-06-02": 1000}


@pytest.mark.parametrize(
    "stamp",
    [
        "2025-06-13 24:00",
        "2025-06-13T24:00:00Z",
        "2025-06-14T05:30:00+05:30",
        "2025-06-13 23:59:59.8",
        "13.06.2025 24:00",
        "6/14/2025 12:00:00 AM",
        "14-Jun-2025 00:00",
        "202506132400",
        "2025061400",
        "20250614:0000",
        "1749859200",
        "1749859200000",
        "45822.0",
    ],
)
def test_forms_of_one_stamp(path, stamp):
    fetched = read(write(path, "time,ghi_w_m2", f"{stamp},1"))
    assert ends(fetched).tolist() == [moment("2025-06-14T00:00Z")]


def test_a_midnight_without_its_time_is_kept(path):
    write(path, "time,ghi_w_m2", "13.06.2025 22:00,1", "13.06.2025 23:00,1", "14.06.2025,1")
    assert days(read(path)) == {"2025-06-13": 3}


def test_the_offset_in_a_column_name_is_used(path):
    write(path, '"Date Time, GMT-05:00",ghi_w_m2', "2025-06-01 12:00,1")
    assert ends(read(path, time_column="Date Time, GMT-05:00")) == [moment("2025-06-01T17:00Z")]


@pytest.mark.parametrize("stamp", ["start", "end", "instant"])
def test_gaps_stay_gaps_even_on_a_patchy_day(path, stamp):
    hours = [*range(9), 10, 12, 15, 17, 19, 22, *range(23, 32), 80]
    assert set(minutes(read(at_minutes(path, np.array(hours) * 60), stamp=stamp))) == {60}


def test_a_logger_may_change_its_interval(path):
    steps = [60] * 12 + [10] * 12 + [30] * 12
    assert minutes(read(at_minutes(path, np.cumsum(steps)))) == steps


def test_jittering_stamps_leave_no_holes_but_keep_a_real_one(path):
    offsets = np.delete(np.arange(100) * 5.0, range(50, 53)) + np.random.default_rng(0).uniform(-0.4, 0.4, 97)
    fetched = read(at_minutes(path, offsets), stamp="instant")
    holes = starts(fetched)[1:] - ends(fetched)[:-1]
    assert holes[holes != 0] == pytest.approx([900], abs=90)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 999),
    unit=st.sampled_from(sorted(IRRADIANCE_UNITS | IRRADIATION_UNITS)),
    stamp=st.sampled_from(["start", "end", "instant"]),
    step=st.sampled_from([10, 30, 60]),
    clock=st.sampled_from([BERLIN, "UTC", "-03:30"]),
    form=st.sampled_from(["%Y-%m-%dT%H:%M:%S", "%d.%m.%Y %H:%M", "%Y%m%d%H%M", "%Y-%m-%d %H:%M%z"]),
    first=st.sampled_from(["2025-03-29", "2025-06-01", "2025-10-25"]),
    order=st.sampled_from(["oldest first", "newest first", "shuffled"]),
    parts=st.integers(1, 4),
)
def test_the_same_readings_give_the_same_days(seed, unit, stamp, step, clock, form, first, order, parts):
    random = np.random.default_rng(seed)
    begins = pd.date_range(first, periods=3 * 1440 // step, freq=f"{step}min", tz=BERLIN)
    begins = begins[random.random(len(begins)) > 0.05]
    ghi = pd.Series(random.uniform(1, 900, len(begins)) * begins.hour.isin(range(6, 20)), begins)
    expected = (ghi * step / 60).groupby(begins.strftime("%Y-%m-%d")).sum()

    values = (
        ghi / IRRADIANCE_UNITS[unit]
        if unit in IRRADIANCE_UNITS
        else ghi * step / 60 / IRRADIATION_UNITS[unit]
    )
    times = begins + pd.Timedelta(minutes=step * {"start": 0, "instant": 0.5, "end": 1}[stamp])
    lines = np.array(
        [f"{at};{value}" for at, value in zip(times.tz_convert(clock).strftime(form), values, strict=True)]
    )
    lines = {"oldest first": lines, "newest first": lines[::-1], "shuffled": random.permutation(lines)}[order]
    with tempfile.TemporaryDirectory() as folder:
        for n, part in enumerate(np.array_split(lines, parts)):
            write(Path(folder, f"{n}.csv"), "t;g", *part)
        keys = {"time_column": "t", "ghi_column": "g", "unit": unit, "stamp": stamp, "stamp_timezone": clock}
        totals = days(read(folder, timezone=BERLIN, **keys), BERLIN)
    assert {date: totals[date] for date in expected.index} == pytest.approx(expected.to_dict(), abs=0.01)


@pytest.mark.parametrize(
    ("lines", "settings", "hours"),
    [
        (["date,ghi_w_m2", "2025-03-30,100"], {}, 23),
        (["date,ghi_w_m2", "2025-03-30,100"], {"stamp_timezone": "UTC"}, 24),
        (["date,ghi_w_m2", "2025-03-30,100"], {"stamp_timezone": "+01:00"}, 24),
        (["time_utc_end,ghi_w_m2", *(f"2025-03-{day}T00:00Z,100" for day in range(27, 32))], {}, 24),
        (["time_utc_end,ghi_w_m2", "2025-03-29T23:00Z,1", "2025-03-30T22:00Z,100"], {}, 23),
    ],
)
def test_a_daily_mean_is_for_a_day_of_its_own_clock(path, lines, settings, hours):
    assert days(read(write(path, *lines), timezone=BERLIN, **settings), BERLIN)["2025-03-30"] == 100 * hours


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("2025-06-03.csv", {}),
        ("logger12_20250603.txt", {}),
        ("2025/06/03.csv", {}),
        ("2025-07-01/03.06.2025.csv", {}),
        ("min250603.csv", {"date_order": "ymd"}),
    ],
)
def test_the_date_may_be_in_the_files_name_alone(tmp_path, name, settings):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    write(tmp_path / name, "time,ghi_w_m2", *(f"{hour % 24:02}:00,10" for hour in range(1, 25)))
    assert days(read(tmp_path, **settings)) == {"2025-06-03": 240}


def test_times_of_day_without_any_date_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SourceError, match="its name has no date"):
        read(write(Path("today.csv"), "time,ghi_w_m2", "10:00,1", "11:00,2"))


@pytest.mark.parametrize("names", ["Year,DOY,MST", "yr,day,t"])
@pytest.mark.parametrize("first", ["2025-01-05", "2025-06-09"])
@pytest.mark.parametrize("step", ["min", "15min", "h"])
def test_year_day_of_year_and_hhmm(path, names, first, step):
    times = pd.date_range(first, periods=100, freq=step)
    rows = (f"{at.year},{at.day_of_year},{at.hour * 100 + at.minute},1" for at in times)
    fetched = read(write(path, f"{names},ghi_w_m2", *rows), time_column=names.split(","))
    assert ends(fetched).tolist() == [at.timestamp() for at in times]


def test_stamps_are_found_under_any_name(path):
    write(path, "site,when,at,ghi_w_m2", "a,13.06.2025,11:00,1", "a,13.06.2025,12:00,2")
    assert ends(read(path))[-1] == moment("2025-06-13T12:00Z")


def test_the_repeated_hour_survives_the_end_of_a_block(path, monkeypatch):
    times = pd.date_range("2025-10-26", periods=300, freq="min", tz=BERLIN)
    monkeypatch.setattr(files, "CHUNK_BYTES", 500)
    assert ends(read(logged(path, times), timezone=BERLIN)).tolist() == [at.timestamp() for at in times]


@pytest.mark.parametrize("stamp", ["start", "end", "instant"])
@pytest.mark.parametrize("gap", [10, 200])
def test_intervals_are_the_same_when_they_are_found_in_pieces(path, monkeypatch, gap, stamp):
    offsets = np.cumsum([60] * 30 + [10] * 25 + [gap] + [10] * 25 + [30] * 30)
    whole = read(at_minutes(path, offsets), stamp=stamp).samples.table
    monkeypatch.setattr(intervals, "ROWS_AT_ONCE", 7)
    pd.testing.assert_frame_equal(read(path, stamp=stamp).samples.table, whole)
