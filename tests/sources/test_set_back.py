"""A logger whose date goes back, and the corrections that look like it."""

import os

import pandas as pd
import pytest

from tests.sources.reading import days, moment, read, write

HEADER = "time_utc_end,ghi_w_m2"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.csv"


def hours(after, count, value):
    return [f"{end:%Y-%m-%dT%H:%M}Z,{value}" for end in pd.date_range(after, periods=count + 1, freq="h")[1:]]


SETTLED = hours("2025-05-01", 40 * 24, 100)  # Up to 10 June, 00:00.


def read_at(time, path, cursor=None, **settings):
    now = moment(time + "Z")
    os.utime(path, (now, now))
    return read(settings.pop("folder", path), cursor, now=now, **settings)


def first_read(path):
    return read_at("2025-06-10T00:05", write(path, HEADER, *SETTLED)).cursor


@pytest.mark.parametrize("back_to", ["2025-05-10", "2025-06-07 05:00", "2000-01-01"])
@pytest.mark.parametrize("read_before", [True, False])
def test_settled_days_are_not_rewritten_and_the_jump_is_told(path, back_to, read_before):
    cursor = first_read(path) if read_before else None
    fetched = read_at("2025-06-12T00:05", write(path, HEADER, *SETTLED, *hours(back_to, 48, 7)), cursor)
    assert 7 not in set(fetched.samples.table["ghi_w_m2"])
    assert "date went back from 2025-06-10T00:00:00Z" in fetched.warnings[0]
    assert read(path, fetched.cursor).warnings == fetched.warnings


@pytest.mark.parametrize("rotated", [False, True])
def test_it_is_seen_from_the_first_row_on_and_ends_when_the_clock_is_set(path, rotated):
    cursor, kept, wrong = first_read(path), [] if rotated else SETTLED, hours("2025-05-10", 30, 7)
    for count in (1, 2, 30):
        time = f"{pd.Timestamp('2025-06-10 00:05') + pd.Timedelta(hours=count):%Y-%m-%dT%H:%M}"
        fetched = read_at(time, write(path, HEADER, *kept, *wrong[:count]), cursor)
        cursor = fetched.cursor
        assert fetched.warnings and (
            fetched.samples is None or 7 not in set(fetched.samples.table["ghi_w_m2"])
        )
    for count in (1, 2, 42):
        write(path, HEADER, *kept, *wrong, *hours("2025-06-11 06:00", count, 100))
        fetched = read_at("2025-06-13T00:05", path, cursor)
        cursor = fetched.cursor
        assert set(fetched.samples.table["ghi_w_m2"]) == {100}
    assert (days(fetched)["2025-06-12"], read(path, cursor).warnings) == (2400, ())


def test_a_new_file_in_a_folder_is_held_against_the_others(tmp_path):
    cursor = read_at("2025-06-10T00:05", write(tmp_path / "1.csv", HEADER, *SETTLED), folder=tmp_path).cursor
    wrong = write(tmp_path / "2.csv", HEADER, *hours("2025-05-10", 24, 7))
    fetched = read_at("2025-06-11T00:05", wrong, cursor, folder=tmp_path)
    assert (days(fetched)["2025-05-10"], len(fetched.warnings)) == (2400, 1)


def test_a_daily_logger_has_its_day_put_back_at_the_second_row(path):
    rows = ["date,ghi_wh_m2", *(f"2025-06-{day:02},5000" for day in range(1, 21))]
    cursor = read_at("2025-06-21T00:05", write(path, *rows)).cursor
    cursor = read_at("2025-06-22T00:05", write(path, *rows, "2025-06-05,7"), cursor).cursor
    fetched = read_at("2025-06-23T00:05", write(path, *rows, "2025-06-05,7", "2025-06-06,7"), cursor)
    assert (days(fetched)["2025-06-05"], days(fetched)["2025-06-06"]) == (5000, 5000)


@pytest.mark.parametrize(
    ("time", "after"),
    [("2025-06-10T01:05", []), ("2025-06-11T00:05", hours("2025-06-10", 24, 100)), ("2026-01-01T00:00", [])],
    ids=["at once", "followed by the next day", "long after the logger stopped"],
)
def test_a_day_that_is_appended_again_is_a_correction(path, time, after):
    cursor = first_read(path)
    fetched = read_at(time, write(path, HEADER, *SETTLED, *hours("2025-05-10", 24, 7), *after), cursor)
    assert (days(fetched)["2025-05-10"], fetched.warnings) == (7 * 24, ())


def test_a_correction_that_was_held_back_counts_once_the_rows_go_on_without_a_hole(path):
    rows = [HEADER, *SETTLED, *hours("2025-05-10", 24, 7)]
    cursor = first_read(path)
    held = read_at("2025-06-11T00:05", write(path, *rows), cursor)
    fetched = read_at("2025-06-11T00:10", write(path, *rows, *hours("2025-06-10", 24, 100)), held.cursor)
    assert (len(held.warnings), days(fetched)["2025-05-10"], fetched.warnings) == (1, 7 * 24, ())


def test_rows_that_fill_an_old_gap_count(path):
    rows = [HEADER, *SETTLED[:216], *SETTLED[240:], *hours("2025-05-10", 24, 7)]
    fetched = read_at("2025-06-11T00:05", write(path, *rows))
    assert (days(fetched)["2025-05-10"], fetched.warnings) == (7 * 24, ())


def test_one_misprinted_year_does_not_put_the_later_rows_behind(path):
    fetched = read_at(
        "2025-06-10T00:05", write(path, HEADER, *SETTLED[:99], "2052-05-05T04:00Z,1", *SETTLED[99:])
    )
    assert (days(fetched)["2025-06-09"], fetched.warnings) == (2400, ())


def test_a_clock_that_has_run_past_the_last_true_stamp_is_seen_by_its_lateness(path):
    cursor = first_read(path)
    fetched = read_at("2025-06-13T00:05", write(path, HEADER, *SETTLED, *hours("2025-06-09", 72, 7)), cursor)
    assert (days(fetched)["2025-06-09"], len(fetched.warnings)) == (2400, 1)


def test_exports_that_overlap_and_always_come_late_are_corrections(path):
    cursor = read_at("2025-06-11T00:05", write(path, HEADER, *SETTLED)).cursor
    fetched = read_at("2025-06-12T00:05", write(path, HEADER, *SETTLED, *hours("2025-06-09", 48, 7)), cursor)
    assert (days(fetched)["2025-06-09"], fetched.warnings) == (7 * 24, ())
