"""Reading again: growing, corrected and half-written files, folders and URLs."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from clearcast.sources import SourceError
from clearcast.sources.table import files
from clearcast.sources.table.cells import BlockReader
from tests.sources.reading import append, days, ends, minutes, moment, read, serving, starts, values, write

HEADER = "time_utc_end,ghi_w_m2"
DAILY = ["date,ghi_wh_m2", "2025-06-01,4000.5", "2025-06-02,4100.0"]


def hours(first_day, count):
    """The rows of whole days, from that day of June on. Each day's total is 24 times its date."""
    ends = pd.date_range(f"2025-06-{first_day} 01:00", periods=24 * count, freq="h")
    return [f"{end:%Y-%m-%dT%H:%M}Z,{first_day + n // 24}" for n, end in enumerate(ends)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.csv"


@pytest.fixture
def parsed(monkeypatch):
    """The number of lines in each block that is parsed."""
    counts, real = [], BlockReader.read
    monkeypatch.setattr(
        BlockReader, "read", lambda self, text: counts.append(text.count(b"\n")) or real(self, text)
    )
    return counts


def test_an_unchanged_file_is_not_parsed_even_if_written_again(path, parsed):
    cursor = read(write(path, *DAILY)).cursor
    assert read(path, cursor).samples is None
    os.utime(write(path, *DAILY), (1, 1))
    assert read(path, cursor).samples is None
    assert parsed == [2]


def test_of_a_grown_file_only_the_end_is_parsed(path, parsed):
    cursor = read(write(path, HEADER, "junk", *hours(1, 28))).cursor
    append(path, "\n".join(hours(29, 1)) + "\n")
    reading = read(path, cursor)
    assert days(reading) == {"2025-06-28": 28 * 3, "2025-06-29": 29 * 24}
    assert parsed[1:] == [2 * 24]
    assert reading.samples.written_at.timestamp() == pytest.approx(path.stat().st_mtime, abs=1e-3)


def test_a_bad_row_is_counted_once(path):
    first = read(write(path, *DAILY, "junk"))
    append(path, "2025-06-03,1\n")
    assert (first.bad_rows, read(path, first.cursor).bad_rows) == (1, 0)


def test_a_correction_of_the_same_length_far_back_is_taken(path):
    cursor = read(write(path, HEADER, *hours(1, 28))).cursor
    path.write_text(path.read_text().replace("02T12:00Z,2", "02T12:00Z,9") + hours(29, 1)[0] + "\n")
    assert days(read(path, cursor))["2025-06-02"] == 2 * 24 + 7


def test_an_old_row_that_is_appended_late_fills_its_gap(path):
    rows = hours(1, 28)
    late = rows.pop(35)
    cursor = read(write(path, HEADER, *rows)).cursor
    append(path, late + "\n")
    fetched = read(path, cursor)
    assert values(fetched)[starts(fetched) == moment("2025-06-02T11:00Z")].tolist() == [2]


@example([57, 61], "\r\n")
@given(st.lists(st.integers(52, 13000), min_size=1, max_size=8), st.sampled_from(["\n", "\r\n"]))
def test_a_file_cut_at_any_byte_never_gives_a_wrong_value_and_loses_none(cuts, end):
    stamps = pd.date_range("2025-06-01", periods=500, freq="h", tz="UTC")
    truth = dict(zip(stamps, np.random.default_rng(0).uniform(100, 999, 500).round(1), strict=True))
    text = end.join([HEADER, *(f"{at:%Y-%m-%dT%H:%M}Z,{value}" for at, value in truth.items()), ""]).encode()
    truth, seen, cursor = {at.timestamp(): value for at, value in truth.items()}, {}, {}
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "CHUNK_BYTES", 5000)
        for cut in [text.index(b"\n", 30) + 1, *sorted(cuts), len(text)]:
            Path(folder, "a.csv").write_bytes(text[:cut])
            reading = read(folder, cursor)
            cursor = reading.cursor
            if reading.samples:
                seen |= zip(ends(reading).tolist(), values(reading).tolist(), strict=True)
            assert seen.items() <= truth.items()
            assert reading.bad_rows == 0
    assert seen == truth


@pytest.mark.parametrize("half", ["2025-06", "2025-06-03", '2025-06-03,"42'])
def test_a_last_line_that_lacks_cells_waits_however_long(path, half):
    os.utime(write(path, *DAILY, half, end=""), (1, 1))
    first = read(path)
    assert ("2025-06-03" in days(first), first.bad_rows) == (False, 0)
    write(path, *DAILY, "2025-06-03,4200.5")
    assert days(read(path, first.cursor))["2025-06-03"] == 4200.5


@pytest.mark.parametrize("last", ["900.5", "4200", "0"])
def test_a_file_may_be_saved_without_a_last_line_end(path, last):
    cursor = read(write(path, *DAILY, end="")).cursor
    append(path, f"\n2025-06-03,{last}")
    assert days(read(path, cursor))["2025-06-03"] == float(last)


def test_a_last_line_may_end_in_an_empty_weather_cell(path):
    write(path, "date,ghi_wh_m2,temp_c", "2025-06-02,4000,20.5", "2025-06-03,420,", end="")
    assert days(read(path))["2025-06-03"] == 420


def test_a_line_that_goes_on_is_corrected_and_its_writer_is_waited_for_from_then_on(path):
    first = read(write(path, *DAILY, "2025-06-03,42", end=""))
    append(path, "00.5\n2025-06-04,43")
    assert days(read(path, first.cursor)) == {"2025-06-03": 4200.5}


def test_a_file_saved_again_without_its_last_line_end_is_taken_once_it_has_rested(path, monkeypatch):
    cursor = read(write(path, *DAILY)).cursor
    first = read(write(path, "date,ghi_wh_m2", "2025-06-02,4000", "2025-06-03,420", end=""), cursor)
    assert ("2025-06-03" in days(first), "last line" in first.how) == (False, True)
    monkeypatch.setattr(time, "time", lambda: path.stat().st_mtime + 121)
    assert days(read(path, first.cursor))["2025-06-03"] == 420


def test_a_writer_that_ends_its_lines_is_waited_for(path):
    cursor = read(write(path, "date,ghi_wh_m2", "2025-06-02,990")).cursor
    append(path, "2025-06-03,100")
    os.utime(path, (time.time() - 3600,) * 2)
    assert read(path, cursor).samples is None


def test_a_new_file_in_a_folder_is_read_with_its_neighbours_only(tmp_path, parsed):
    (tmp_path / "06").mkdir()
    for day in range(1, 21):
        write(tmp_path / f"06/{day}.csv", HEADER, *hours(day, 1))
    first = read(tmp_path)
    assert days(first) == {f"2025-06-{day:02}": day * 24 for day in range(1, 21)}
    write(tmp_path / "06/21.csv", HEADER, *hours(21, 1))
    assert days(read(tmp_path, first.cursor)) == {"2025-06-20": 60, "2025-06-21": 504}
    assert len(parsed) <= 20 + 4


def test_the_newer_of_two_files_counts(tmp_path):
    os.utime(write(tmp_path / "z.csv", *DAILY), (1, 1))
    write(tmp_path / "a.csv", "date,ghi_wh_m2,temp_c", "2025-06-02,7,20")
    assert days(read(tmp_path / "*.csv")) == {"2025-06-01": 4000.5, "2025-06-02": 7}


def test_a_bad_file_in_a_folder_blocks_no_other_and_is_reported(tmp_path):
    os.utime(write(tmp_path / "a.csv", *DAILY), (1, 1))
    write(tmp_path / "b.csv", "<html>Please log in</html>")
    first = read(tmp_path)
    assert (len(days(first)), "b.csv" in first.how["files passed over"]) == (2, True)
    with pytest.raises(SourceError, match=r"b\.csv"):
        read(tmp_path, first.cursor)


def test_a_missing_file_is_named(path):
    with pytest.raises(SourceError, match=r"no file is found at .*a\.csv"):
        read(path)


def test_a_url_is_downloaded_only_when_it_has_changed(monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cret")
    lines = list(DAILY)

    def answer(request):
        tag = f'"{len(lines)}"'
        fresh = request.headers["If-None-Match"] != tag
        return (200, "\n".join(lines).encode(), {"ETag": tag}) if fresh else (304, b"")

    with serving(answer) as (url, requests):
        first = read(f"{url}/a.csv?key=s3cret", token_env="TOKEN")
        assert read(url, first.cursor).samples is None
        lines.append("2025-06-03,4200.5")
        assert days(read(url, first.cursor))["2025-06-03"] == 4200.5
    assert requests[0].headers["Authorization"] == "Bearer s3cret"
    assert requests[1].headers["If-None-Match"] == '"3"'
    assert "s3cret" not in repr(first)


@pytest.mark.parametrize(
    ("reply", "message", "wait_s"),
    [
        ((429, b"", {"Retry-After": "600"}), "429", 600),
        ((401, {"error": "bad key s3cret for pa55"}), "401.*credentials", 0),
        ((302, b"", {"Location": "/elsewhere"}), "redirects", 0),
        ((200, b"", {"Content-Length": 2**31}), "over the limit", 0),
        ((200, b"date,ghi_wh_m2\n2025-06-01,4", {"Content-Length": 99}), "connection failed", 0),
    ],
)
def test_a_failing_url_gives_the_cause_and_no_secret(reply, message, wait_s):
    with serving(lambda _: reply) as (url, _), pytest.raises(SourceError, match=message) as caught:
        read(url.replace("//", "//me:pa55@") + "/a.csv?key=s3cret")
    assert caught.value.retry_after_s == wait_s
    assert "s3cret" not in str(caught.value) and "pa55" not in str(caught.value)


@pytest.mark.parametrize("name", ["ghi_w_m2", "ghi_wh_m2"])
def test_the_lone_row_of_a_rotated_file_keeps_the_loggers_step(path, name):
    rows = [f"2025-06-01T23:{minute}0Z,50" for minute in range(6)]
    cursor = read(write(path, f"time_utc_end,{name}", *rows)).cursor
    fetched = read(write(path, f"time_utc_end,{name}", "2025-06-02T00:00Z,50"), cursor)
    assert (minutes(fetched), fetched.samples.daily) == ([10], False)


def test_a_grown_file_gives_whole_quarter_hours(path):
    rows = [f"2025-06-01T10:{minute:02}Z,1" for minute in range(1, 42)]
    cursor = read(write(path, HEADER, *rows[:-1])).cursor
    assert starts(read(write(path, HEADER, *rows), cursor))[0] == moment("2025-06-01T10:30Z")


def test_a_grown_file_of_daily_totals_gives_only_its_new_days(path):
    cursor = read(write(path, *DAILY)).cursor
    assert days(read(write(path, *DAILY, "2025-06-03,1"), cursor)) == {"2025-06-03": 1}


TOKEN = "k7Qw9ZxT3mPa81Lr-" + "x" * 60


@pytest.mark.parametrize(
    "reply",
    [
        (404, {"error": f"Cannot GET /share/{TOKEN}/a.csv\x1b[2J"}),
        (403, {"reason": f"link {TOKEN} has expired"}),
        (200, f"error,{TOKEN}\n2025-06-01,404\n".encode()),
    ],
)
def test_a_token_in_the_path_is_never_echoed(reply):
    with serving(lambda _: reply) as (url, _), pytest.raises(SourceError) as caught:
        read(f"{url}/share/{TOKEN}/a.csv")
    assert (
        TOKEN[:8] not in str(caught.value) and "***" in str(caught.value) and str(caught.value).isprintable()
    )


def test_files_with_other_weather_columns_are_joined_in_any_precision(tmp_path, monkeypatch):
    monkeypatch.setattr("clearcast.sources.rows.MANY_ROWS", 1)
    for day, name in enumerate(["temp_c", "wind_m_s", "temp_c"], 1):
        os.utime(
            write(tmp_path / f"{day}.csv", f"date,ghi_wh_m2,{name}", f"2025-06-0{day},24,{day}"), (day, day)
        )
    table = read(tmp_path).samples.table[["ghi_w_m2", "temp_c", "wind_m_s"]]
    np.testing.assert_array_equal(table, [[1, 1, np.nan], [1, np.nan, 2], [1, 3, np.nan]])


def test_the_last_hours_may_be_appended_again_with_other_values(path):
    cursor = read(write(path, HEADER, *hours(1, 9))).cursor
    append(path, "".join(f"2025-06-09T{hour}:00Z,0\n" for hour in range(10, 22)))
    assert values(read(path, cursor)).tolist().count(0) == 12


@given(
    seed=st.integers(0, 999),
    step=st.sampled_from([5, 15, 60]),
    stamp=st.sampled_from(["start", "end", "instant"]),
    name=st.sampled_from(["ghi_w_m2", "ghi_wh_m2"]),
)
def test_reading_bit_by_bit_gives_what_one_read_gives(tmp_path_factory, seed, step, stamp, name):
    path, random = tmp_path_factory.mktemp("log") / "a.csv", np.random.default_rng(seed)
    times = pd.date_range("2025-10-25 18:00", periods=200, freq=f"{step}min", tz="Europe/Berlin")
    times = times[(random.random(200) > 0.05) | (np.arange(200) < 10) | (times.hour == 2)]
    lines = [f"{at:%Y-%m-%d %H:%M},{random.uniform(1, 90):.1f}" for at in times]
    keys, seen, cursor = {"timezone": "Europe/Berlin", "stamp": stamp}, {}, {}
    for count in [*np.unique(random.integers(5, len(lines), 8)), len(lines)]:
        fetched = read(write(path, f"time,{name}", *lines[:count]), cursor, **keys)
        cursor = fetched.cursor
        seen |= zip(zip(starts(fetched), ends(fetched), strict=True), values(fetched), strict=True)
    whole = read(path, **keys)
    assert seen == dict(zip(zip(starts(whole), ends(whole), strict=True), values(whole), strict=True))
