"""Guidance and benchmarks from tables, and a plant's planned limits."""

import pandas as pd
import pytest

from clearcast.sources import SourceError, read_availability, read_benchmark, read_guidance
from tests.sources.reading import NOW, append, minutes, station, values, write

METER = {"kind": "table", "path": "none.csv"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.csv"


def guidance(path, cursor=None, **settings):
    return read_guidance(station(guidance={"kind": "table", "path": path} | settings), cursor or {}, NOW)


def run(model, hour, value):
    return [f"2026-10-02T{end}:00Z,{value},2026-10-01T{hour}:00Z,{model}" for end in (12, 15, 18, 21)]


def test_guidance_keeps_each_run_of_each_model(path):
    rows = [*run("gfs", "06", 1), *run("ifs", "06", 2), *run("gfs", "18", 3)]
    fetched = guidance(write(path, "time_utc_end,ghi_w_m2,available_utc,model", *rows))
    table = fetched.samples.table
    runs = table.groupby(["model", table["available_at"].dt.hour])["ghi_w_m2"].sum()
    assert runs.to_dict() == {("gfs", 6): 4, ("gfs", 18): 12, ("ifs", 6): 8}
    assert set(minutes(fetched)) == {180}


def test_of_a_grown_table_only_the_new_run_is_given(path):
    first = guidance(
        write(path, "time_utc_end,ghi_w_m2,available_utc,model", *run("gfs", "06", 1), *run("ifs", "06", 2))
    )
    append(path, "\n".join(run("gfs", "18", 3)) + "\n")
    assert values(guidance(path, first.cursor)).tolist() == [3] * 4


def test_guidance_carries_its_weather(path):
    write(
        path,
        "time_utc_end,ghi_w_m2,available_utc,snow_depth_cm,T",
        "2026-10-02T11:00Z,1,2026-10-01T06:00Z,12,283",
    )
    table = guidance(path, columns={"temp_c": {"name": "T", "offset": -273}}).samples.table
    assert table[["snow_depth_cm", "temp_c"]].to_numpy().tolist() == [[12, 10]]


def test_guidance_is_never_assumed_to_have_been_known(path):
    write(path, "time_utc_end,ghi_w_m2", "2026-09-01T11:00Z,1", "2026-10-02T11:00Z,2", "2026-10-02T12:00Z,3")
    with pytest.raises(SourceError, match="available_utc"):
        guidance(path)
    fetched = guidance(path, live=True)
    assert values(fetched).tolist() == [2, 3]
    assert set(fetched.samples.table["available_at"]) == {pd.Timestamp(NOW, unit="s", tz="UTC")}


def test_a_benchmark_is_read_from_a_file_for_each_issue(tmp_path):
    site = station(meter=METER, benchmarks=[{"id": "vendor", "path": tmp_path / "*.csv"}])
    cursor, given = {}, []
    for hour, power in (("06", 5), ("18", 7)):
        write(tmp_path / f"{hour}.csv", "time_utc_end,power_kw,available_utc,model", *run("x", hour, power))
        fetched = read_benchmark(site, site.benchmarks[0], cursor, NOW)
        cursor, given = fetched.cursor, [*given, values(fetched).tolist()]
    assert given == [[5] * 4, [7] * 4]
    assert list(fetched.samples.table) == ["start", "end", "power_kw", "available_at"]


def limits(path, cursor=None):
    site = station(timezone="Europe/Berlin", meter=METER, availability={"path": path})
    return read_availability(site, cursor or {}, NOW)


@pytest.mark.parametrize(
    ("row", "start", "end", "limit_kw"),
    [
        ("2026-06-01 08:00,2026-06-01 12:30,0", "2026-06-01 06:00", "2026-06-01 10:30", 0),
        ("2026-06-01,2026-06-02,2.5", "2026-05-31 22:00", "2026-06-02 22:00", 2.5),
        ("2026-06-01T08:00Z,2026-06-01T12:00+01:00,1.2 MW", "2026-06-01 08:00", "2026-06-01 11:00", 1200),
        ("01/06/2026,13/06/2026 24:00,5", "2026-05-31 22:00", "2026-06-13 22:00", 5),
        ("2026-10-25 02:15,2026-10-25 02:30,5", "2026-10-25 00:15", "2026-10-25 01:30", 5),
        ("2026-06-01,,40", "2026-05-31 22:00", "2100-01-01", 40),
    ],
)
def test_a_limit_is_in_the_stations_zone_and_a_date_is_a_whole_day(path, row, start, end, limit_kw):
    table = limits(write(path, "start,end,limit_kw", row, end="")).samples.table
    assert table.to_numpy().tolist() == [
        [pd.Timestamp(start, tz="UTC"), pd.Timestamp(end, tz="UTC"), limit_kw]
    ]


@pytest.mark.parametrize("emptied", ["start,end,limit_kw\n", ""])
def test_limits_are_given_whole_when_they_change_even_if_none_is_left(path, emptied):
    first = limits(write(path, "start;end;limit_kw;note", "1.6.2026;2.6.2026;0,5;works"))
    assert limits(path, first.cursor).samples is None
    append(path, "5.6.2026;6.6.2026;7\n")
    second = limits(path, first.cursor)
    assert second.samples.table["limit_kw"].tolist() == [0.5, 7]
    path.write_text(emptied)
    assert limits(path, second.cursor).samples.table.empty


@pytest.mark.parametrize(
    "row",
    [
        "2026-06-31,2026-07-01,5",
        ",2026-07-01,5",
        "2026-07-01,soon,5",
        "2026-07-02,2026-07-01,5",
        "2026-07-01,2026-07-02,",
        "2026-07-01,2026-07-02,-1",
        "2026-07-01,2026-07-02,half",
        "01/07/2026,02/07/2026,5",
        "2026-07-01,2026-07-02,1,5,x",
    ],
)
def test_a_limit_that_cannot_be_read_is_an_error_that_names_its_line(path, row):
    write(path, "start,end,limit_kw,note", '2026-06-01,2026-06-02,1,"two', 'lines"', "", row)
    with pytest.raises(SourceError, match=r"a\.csv: line 5\b"):
        limits(path)
