"""The same table as people and programs save it."""

import bz2
import gzip
import lzma
import tracemalloc
import zipfile
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest

from clearcast.config import ConfigError
from clearcast.sources import SourceError
from clearcast.sources.table import cells, files, text
from tests.sources.reading import days, read, station, values, write

PLAIN = "date,ghi_wh_m2\n2025-01-12,1234.5\n2025-01-13,987\n"
TOTALS = {"2025-01-12": 1234.5, "2025-01-13": 987}
FORMS = {
    "windows line ends": PLAIN.replace("\n", "\r\n"),
    "doubled returns": PLAIN.replace("\n", "\r\r\n"),
    "old mac line ends": PLAIN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + PLAIN,
    "tabs": PLAIN.replace(",", "\t"),
    "spaces": "  " + PLAIN.replace(",", "   "),
    "padded cells": PLAIN.replace(",", " , "),
    "empty rows": PLAIN.replace("\n", "\n\n,\n"),
    "title, units and footer": "Plant 1, 2025\n\nDate,GHI (Wh/m²)\n,Wh/m2\n" + PLAIN[15:] + "Total,2221.5\n",
    "decimal commas": "sep=;\ndate;ghi_wh_m2\n12.01.2025;1.234,5\n13.01.2025;987\n",
    "thousands spaces": "date;ghi_wh_m2\n2025-01-12;1\u00a0234,5\n2025-01-13;987\n",
    "thousands commas": 'date,ghi_wh_m2\n"1/12/2025","1,234.5"\n"1/13/2025","987"\n',
    "day first": "date,ghi_wh_m2\n12/01/2025,1234.5\n13/01/2025,987\n",
    "month names": "date,ghi_wh_m2\n12 Jan 2025,1234.5\n13 Jan 2025,987\n",
    "compact, newest first": "ghi_wh_m2,date\n987,20250113\n1.2345e3,20250112\n",
    "serial numbers": "date,ghi_wh_m2\n45669,1234.5\n45670,987\n",
    "day of the year": "YEAR,DOY,ghi_wh_m2\n2025,12,1234.5\n2025,13,987\n",
    "midnights": "date,ghi_wh_m2\n2025-01-12 00:00:00,1234.5\n2025-01-13 00:00:00,987\n",
    "units in cells": "date,ghi_wh_m2\n2025-01-12,1234.5 Wh/m²\n2025-01-13,987 Wh/m2\n",
    "a corrected row": "date,ghi_wh_m2\n2025-01-12,5\n2025-01-13,987\n2025-01-12,1234.5\n2025-01-13,\n",
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a [copy].csv"


@pytest.mark.parametrize("form", FORMS)
def test_an_ordinary_file_needs_no_settings(path, form):
    path.write_bytes(FORMS[form].encode())
    assert days(read(path, timezone="America/Denver"), "America/Denver") == TOTALS


@pytest.mark.parametrize(("encoding", "setting"), [("cp1252", None), ("utf-16", None), ("cp932", "cp932")])
def test_encodings(path, encoding, setting):
    name = "日射量" if setting else "Globalstrahlung Süd"
    path.write_bytes(PLAIN.replace("ghi_wh_m2", name).encode(encoding))
    assert days(read(path, ghi_column=name, unit="Wh/m²", encoding=setting)) == TOTALS


def test_gzip_and_zip(path):
    path.write_bytes(gzip.compress(PLAIN.encode()))
    assert days(read(path)) == TOTALS
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("about.txt", "Station 1766")
        archive.writestr("produkt.txt", PLAIN)
    assert days(read(path)) == TOTALS


def test_a_workbook_is_read_from_the_one_sheet_that_has_the_columns(path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("2025")
    for row in (["date", "ghi_wh_m2"], [date(2025, 1, 12), 1234.5], [date(2025, 1, 13), 987]):
        sheet.append(row)
    book.save(path)
    assert days(read(path)) == TOTALS
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(SourceError, match="set sheet to one of"):
        read(path)
    assert days(read(path, sheet="2025")) == TOTALS


@pytest.mark.parametrize(
    ("lines", "settings", "message"),
    [
        ("date,ghi_wh_m2\n01/02/2025,1\n02/02/2025,2", {}, '\'01/02/2025\'.*date_order = "dmy" or "mdy"'),
        ("date,ghi_wh_m2\n25/06/13,1\n25/06/14,2", {}, 'date_order = "dmy" or "ymd"'),
        ('date,ghi_wh_m2\n2025-01-01,"1,234"', {}, "'1,234'.*set decimal"),
        ("date,a,b\n2025-01-01,1,2", {}, "set ghi_column to one of 'date', 'a', 'b'"),
        ("date,a,a\n2025-01-01,1,2", {"ghi_column": "a"}, "number 2 or 3"),
        ("date,a\n2025-01-01,1", {"ghi_column": "a"}, "set unit"),
        ("date,a\n2025-01-01,1", {"ghi_column": 3, "unit": "Wh/m2"}, "columns"),
        ("n,from,to,ghi_w_m2\n1,2025-01-01,2025-01-02,1", {}, "set time_column"),
        ("date,ghi_wh_m2\n1 mai 2025 à midi,1", {}, "set time_format"),
        ("date,ghi_wh_m2\n2025-01-01,1", {"time_format": "%Q"}, "time_format '%Q' is not valid"),
        ("time,ghi_wh_m2\n2025-01-01 00:00,1\n2025-01-02 00:00,2", {}, 'set stamp = "start"'),
        ("time,ghi_w_m2\n2025-01-01 01:00,1\n2025-01-01 02:00,1\n2025-01-01 03:00Z,2", {}, "some have none"),
        ("date,ghi_wh_m2\n2025-01-01,1,5\n2025-01-02,2,5", {}, "most rows are unreadable"),
        ("date,ghi_wh_m2\n2025-01-01,5 W/m2", {}, "most rows are unreadable"),
        ("date,ghi_wh_m2,a\n2025-01-01,1,2\ndate,a,ghi_wh_m2\n2025-01-02,1,2", {}, "second header"),
        ("date,h,ghi_w_m2\n" + "\n".join(f"2025-01-01,{n},{n}" for n in range(24)), {}, "list both"),
        ("", {}, "empty"),
    ],
)
def test_what_is_unclear_is_refused_with_the_remedy(path, lines, settings, message):
    with pytest.raises(SourceError, match=message):
        read(write(path, lines), **settings)


def test_date_order_settles_an_unclear_date(path):
    write(path, "date,ghi_wh_m2", "01/02/2025,7")
    assert days(read(path, date_order="dmy")) == {"2025-02-01": 7}
    assert days(read(path, date_order="mdy")) == {"2025-01-02": 7}


@pytest.mark.parametrize(
    "row",
    [
        "2025-02-30,5",
        "9999-01-01,5",
        "2025-01-14,about 5",
        "2025-01-14,52025-01-15,6",
        '"2025-01-14,5',
        "2025-01-14,5\0\0\0",
        '2025-01-14,"5,5"',
    ],
)
def test_a_bad_row_costs_only_itself_and_is_counted(path, row):
    reading = read(
        write(path, "date,ghi_wh_m2", "2025-01-11,1.5", "2025-01-12,1234.5", row, "2025-01-13,987")
    )
    assert (days(reading), reading.bad_rows) == (TOTALS | {"2025-01-11": 1.5}, 1)


@pytest.mark.parametrize(
    "cell", ["-99999", "-999", "-9900", "9999", "7999", "-7999", "NAN", '"NAN"', "INF", "---", ""]
)
def test_a_sentinel_is_missing_whatever_the_scale(path, cell):
    write(path, "time_utc_end,ghi_w_m2", "2025-06-01T11:00Z,-2", f"2025-06-01T12:00Z,{cell}")
    reading = read(path, scale=0.1)
    np.testing.assert_array_equal(values(reading), [-0.2, np.nan])
    assert reading.bad_rows == 0


def test_among_stamps_with_an_offset_one_without_is_a_bad_row(path):
    reading = read(
        write(path, "time,ghi_w_m2", "2025-01-01 01:00Z,1", "2025-01-01 03:00+01:00,1", "2025-01-01 03:00,9")
    )
    assert (days(reading), reading.bad_rows) == ({"2025-01-01": 2}, 1)


def test_a_daily_total_of_7999_is_real(path):
    assert days(read(write(path, "date,ghi_wh_m2", "2025-06-01,7999", "2025-06-02,9999"))) == {
        "2025-06-01": 7999
    }


def test_a_header_alone_is_no_error(path):
    assert read(write(path, "date,ghi_wh_m2")).samples is None


@pytest.mark.parametrize(
    "content", [b"PK\3\4junk", b"\x1f\x8bjunk", gzip.compress(PLAIN.encode())[:-9], bytes(range(256))]
)
def test_a_damaged_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(SourceError, match=r"cannot be read|no rows of stamps"):
        read(path)


def test_a_file_over_the_limit_is_refused_unread(path):
    with write(path, PLAIN).open("r+b") as file:
        file.truncate(files.MAX_BYTES + 1)
    with pytest.raises(SourceError, match="over the limit of 4 GiB"):
        read(path)


def test_an_endless_line_is_refused(path):
    with pytest.raises(SourceError, match="line of over"):
        read(write(path, PLAIN + "9" * 3 * text.MAX_LINE_BYTES))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"kind": "csv"}, "one of table, prometheus"),
        ({"unit": "W/m2"}, "set path"),
        ({"path": "a", "tilt": 30}, "needs azimuth"),
        ({"path": "a", "stamp_timezone": "+1"}, "source.stamp_timezone: write an IANA zone"),
        ({"path": "a", "encoding": "rot13"}, "source.encoding"),
        ({"path": "a", "username": "me"}, "together with password_env"),
    ],
)
def test_a_wrong_setting_is_named(source, message):
    with pytest.raises(ConfigError, match=message):
        station(source)


def hourly(path, texts, separator=";", name="ghi_w_m2"):
    rows = (f"2025-06-01 {hour:02}:00{separator}{cell}" for hour, cell in enumerate(texts, 1))
    return write(path, f"time{separator}{name}", *rows)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["987", "1.012", "0"], [987, 1012, 0]),
        (["987", "1,012", "0"], [987, 1012, 0]),
        (["987,5", "1.012", "1'013", "1\u2019014", "1\u202f015"], [987.5, 1012, 1013, 1014, 1015]),
        (["987", "1.012", "0.512"], [987, 1.012, 0.512]),
        (["612", "523.125"], [612, 523.125]),
        (["-999", "1.012"], [np.nan, 1.012]),
        (["987 W/m²", "1.010 kW/m²", "500 mW/m²"], [987, 1010, 0.5]),
        (["(2.5)", "3.5-", "−4", "５"], [-2.5, -3.5, -4, 5]),  # noqa: RUF001
    ],
)
def test_cells_as_people_write_them(path, texts, expected):
    np.testing.assert_allclose(values(read(hourly(path, texts))), expected)


@pytest.mark.parametrize("mark", [".", ","])
@pytest.mark.parametrize("name", ["Wh/m2", "kWh/m2"])
def test_the_unit_of_daily_totals_shows_what_their_mark_means(path, mark, name):
    write(path, f"date;{name}", *(f"2025-06-0{day};{day}{mark}432" for day in (4, 5, 6)))
    assert days(read(path, column=name))["2025-06-05"] == 5432


def test_thousands_that_first_come_in_a_later_read_are_seen(path):
    cursor = read(hourly(path, ["850", "987"])).cursor
    assert values(read(hourly(path, ["850", "987", "1.012"]), cursor))[-1] == 1012


def test_the_unit_may_stand_in_the_cells_alone(path):
    assert values(read(hourly(path, ["0.5 kW/m²", "20 W/m²"], name="sun"), column="sun")).tolist() == [
        500,
        20,
    ]


@pytest.mark.parametrize("name", ["Sol Rad (Ly/day)", "langleys", "Rs cal/cm²"])
def test_langleys(path, name):
    assert days(read(write(path, f"date,{name}", "2025-06-01,360"), column=name)) == {"2025-06-01": 4184}


@pytest.mark.parametrize("rows", [30, 3000])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("note", ['"dome\ncleaned, ""ok""\n\n2025-06-01,9"', '5" of snow', '"a\n5"" b\nc"'])
def test_a_note_costs_no_row_wherever_the_blocks_end(path, monkeypatch, note, end, rows):
    stamps = pd.date_range("2025-06-01", periods=rows, freq="h").astype(str)
    lines = [f"{stamp},{note if n % 7 == 3 else ''},{n}" for n, stamp in enumerate(stamps)]
    path.write_bytes("\n".join(['time,"Operator\'s\nnote",ghi_w_m2', *lines, ""]).replace("\n", end).encode())
    monkeypatch.setattr(files, "CHUNK_BYTES", rows * 13)
    fetched = read(path)
    assert (values(fetched).tolist(), fetched.bad_rows) == (list(range(rows)), 0)


@pytest.mark.parametrize("separator", [",", ";", " "])
def test_long_and_short_files_are_read_alike(path, monkeypatch, separator):
    rows = [
        [at, f"{n % 900}.5", "7"]
        for n, at in enumerate(
            pd.date_range("2025-06-01", periods=1500, freq="min").strftime("%Y-%m-%dT%H:%M")
        )
    ]
    rows[10][0], rows[20][1], rows[30][1], rows[40][2], rows[50] = "soon", "n/a", "x", "wet", []
    rows[60], rows[70] = rows[60] + rows[61], rows[70][:1]
    write(path, *map(separator.join, [["time", "ghi_w_m2", "temp_c"], *rows]))
    by_pandas = read(path)
    monkeypatch.setattr(cells, "PANDAS_LINES", 10**6)
    by_csv = read(path)
    pd.testing.assert_frame_equal(by_pandas.samples.table, by_csv.samples.table)
    assert by_pandas.bad_rows == by_csv.bad_rows == 4


@pytest.mark.parametrize(
    ("timezone", "encoding", "header", "date"),
    [
        ("Asia/Seoul", "cp949", "일시,일사(MJ/m2)", "2025년 6월 1일"),
        ("Asia/Tokyo", "cp932", "年月日,日射量(MJ/㎡)", "2025年6月1日"),
        ("Asia/Tokyo", "euc_jp", "年月日,全天日射量(MJ/m2)", "2025/6/1"),
    ],
)
def test_east_asian_files_need_no_encoding_at_home(path, timezone, encoding, header, date):
    path.write_bytes(f"{header}\n{date},18\n".encode(encoding))
    name = header.split(",")[1]
    assert days(read(path, timezone=timezone, column=name), timezone) == {"2025-06-01": 5000}


def test_garbled_names_point_to_the_encoding(path):
    path.write_bytes("일시,일사\n2025-06-01,18\n".encode("cp949"))
    with pytest.raises(SourceError, match="set encoding"):
        read(path, column="일사")


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress])
def test_other_compressions(path, pack):
    path.write_bytes(pack(PLAIN.encode()))
    assert days(read(path)) == TOTALS


def test_a_small_file_that_unpacks_to_far_more_is_refused(path, monkeypatch):
    monkeypatch.setattr(files, "ALWAYS_UNPACKED_BYTES", 2**19)
    path.write_bytes(bz2.compress(PLAIN.encode() + b"\n" * 2**20))
    with pytest.raises(SourceError, match="over the limit"):
        read(path)


def test_a_long_run_of_empty_lines_is_passed_over(path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_LINES", 500)
    assert days(read(write(path, PLAIN + "\n" * 3000))) == TOTALS


def test_a_distant_cell_of_a_workbook_takes_no_memory(path):
    book = openpyxl.Workbook()
    for row in (["date", "ghi_wh_m2"], [date(2025, 1, 12), 1234.5], [date(2025, 1, 13), 987]):
        book.active.append(row)
    book.active["XFD20000"] = "stray"
    book.save(path)
    tracemalloc.start()
    totals, peak = days(read(path)), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (totals, peak < 20e6) == (TOTALS, True)


def test_no_control_character_leaves_a_file(path):
    fetched = read(write(path, PLAIN + "\x1b[2J\x07 2025\x85,1"))
    assert fetched.bad_rows == 1 and "".join(fetched.how.values()).isprintable()
