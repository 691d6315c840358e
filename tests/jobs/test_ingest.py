"""From a file to stored days."""

import os
import time

import numpy as np
import pandas as pd
import pytest

from clearcast.config import Site
from tests import kit

BERLIN = Site(latitude=52.5, longitude=13.4, timezone="Europe/Berlin")
SYDNEY = Site(latitude=-33.9, longitude=151.2, timezone="Australia/Sydney")


def table_settings(install, settings, site=kit.ROME):
    install.configure(kit.station_toml(site=site).replace('.csv"', f'.csv", {settings}'))


def set_hours(table, first, last, value):
    """Those of 10 June 2026 that end between these hours in Rome."""
    hours = table.time_utc_end.between(f"2026-06-10T{first - 2:02}", f"2026-06-10T{last - 2:02}:30")
    return table.assign(ghi_w_m2=table.ghi_w_m2.astype(object).mask(hours, value))


def test_reading_twice_changes_nothing(install):
    install.write(table := kit.subdaily("2026-06-01", "2026-06-10"))
    install.once("2026-06-11 01:00")
    before = install.days(), install.query("SELECT * FROM series")
    install.write(table[::-1])
    install.once("2026-06-11 02:00")
    assert (install.days(), install.query("SELECT * FROM series")) == before
    assert [day["index"] for day in before[0].values()] == pytest.approx(kit.weather(10), abs=2e-4)


def test_a_file_read_as_it_grows_gives_the_days_of_one_read_whole(install, tmp_path_factory):
    table = kit.subdaily("2026-06-08", "2026-06-10", minutes=15).assign(
        temp_c=lambda t: t.ghi_w_m2 / 50, precip_mm=0.1
    )
    for count in range(7, len(table) + 23, 23):
        install.write(table[:count])
        install.once(pd.Timestamp(table.time_utc_end[:count].iloc[-1]).timestamp() + 60)
    whole = kit.Install(tmp_path_factory.mktemp("whole"))
    whole.write(table)
    whole.once("2026-06-11 00:01")
    assert install.days() == whole.days()


def test_a_late_value_is_taken(install):
    table = kit.daily("2026-06-01", "2026-06-10", 0.9)
    install.write(table.drop(4))
    install.once("2026-06-11 01:00")
    assert "2026-06-05" not in install.days()
    install.write(pd.concat([table.drop(4), table[4:5]]))
    install.once("2026-06-11 02:00")
    assert install.days()["2026-06-05"]["class_3"] == 3


@pytest.mark.parametrize(("date", "rows"), [("2025-03-30", 92), ("2025-10-26", 100)])
def test_a_day_of_a_clock_change_in_local_stamps_is_whole(install, date, rows):
    table = kit.subdaily(date, date, 0.75, BERLIN, minutes=15)
    local = pd.to_datetime(table.time_utc_end).dt.tz_convert(BERLIN.timezone).dt.strftime("%Y-%m-%d %H:%M")
    install.write(pd.DataFrame({"t": local, "g": table.ghi_w_m2}))
    table_settings(install, 'time_column = "t", ghi_column = "g", unit = "W/m2", stamp = "end"', BERLIN)
    install.once(kit.at(f"{date} 12:00") + 86400)
    assert len(table) == rows
    assert {day: row["index"] for day, row in install.days().items()} == {date: 0.75}


@pytest.mark.parametrize("host_zone", ["UTC", "America/Los_Angeles", "Asia/Tokyo"])
def test_an_hour_goes_to_its_station_day_under_any_host_zone(install, monkeypatch, host_zone):
    install.configure(kit.station_toml(site=SYDNEY))
    install.write(pd.DataFrame({"time_utc_end": ["2026-09-20T00:00:00Z"], "ghi_w_m2": [500]}))
    with monkeypatch.context() as patch:
        patch.setenv("TZ", host_zone)
        time.tzset()
        install.once("2026-09-21 12:00")
    time.tzset()
    assert [(day, row["ghi_wh_m2"], row["flag"]) for day, row in install.days().items()] == [
        ("2026-09-20", 500, "gap")
    ]


@pytest.mark.parametrize(("stamp", "shift"), [("start", "-1h"), ("end", "0h"), ("instant", "-30min")])
def test_each_stamp_convention_gives_the_same_index(install, stamp, shift):
    table = kit.subdaily("2026-06-01", "2026-06-01", 0.65)
    install.write(
        pd.DataFrame({"t": pd.to_datetime(table.time_utc_end) + pd.Timedelta(shift), "g": table.ghi_w_m2})
    )
    table_settings(install, f'time_column = "t", ghi_column = "g", unit = "W/m2", stamp = "{stamp}"')
    install.once("2026-06-02 12:00")
    assert install.days()["2026-06-01"]["index"] == 0.65


@pytest.mark.parametrize("clock", ["00:00", "00:30"])
def test_a_daily_total_stamped_at_its_end_belongs_to_the_day_before(install, clock):
    install.write(pd.DataFrame({"t": [f"2026-06-0{day} {clock}" for day in (2, 3)], "g": [5000, 6000]}))
    table_settings(install, 'time_column = "t", ghi_column = "g", unit = "Wh/m2", stamp = "end"')
    install.once("2026-06-04 12:00")
    assert {day: row["ghi_wh_m2"] for day, row in install.days().items()} == {
        "2026-06-01": 5000,
        "2026-06-02": 6000,
    }


def write_in_unit(install, values, unit):
    install.write(pd.DataFrame({"t": pd.date_range("2026-06-01", periods=len(values)), "g": values}))
    table_settings(install, f'time_column = "t", ghi_column = "g", unit = "{unit}"')


@pytest.mark.parametrize(("value", "unit"), [(5, "kWh/m2"), (5000, "Wh/m2"), (18, "MJ/m2"), (1800, "J/cm2")])
def test_units_agree(install, value, unit):
    write_in_unit(install, [value] * 3, unit)
    install.once("2026-06-05 12:00")
    assert [row["ghi_wh_m2"] for row in install.days().values()] == [5000] * 3


@pytest.mark.parametrize(
    ("value", "unit", "likely", "days"),
    [
        (5000, "kWh/m2", "Wh/m2", 1),
        (5, "Wh/m2", "kWh/m2", 3),
        (26, "kWh/m2", "MJ/m2", 20),
        (7, "MJ/m2", "kWh/m2", 70),
    ],
)
def test_a_wrong_unit_is_refused_and_the_likely_one_named(install, value, unit, likely, days):
    write_in_unit(install, [value] * days, unit)
    assert install.once("2026-09-05 12:00") == 1
    assert install.days() == {}
    assert f'unit = "{likely}"' in install.query("SELECT error FROM feeds")[0]["error"]


@pytest.mark.parametrize("junk", [-99999, -999, 9999, 7999, 2500, "NAN", "", 0])
def test_junk_at_noon_is_missing_and_lowers_the_coverage(install, junk):
    table = kit.subdaily("2026-06-09", "2026-06-10", 0.9)
    install.write(set_hours(table, 12, 14, junk))
    install.once("2026-06-11 01:00")
    day = install.days()["2026-06-10"]
    assert day["flag"] in ("gap", "impossible", "stuck") and day["class_2"] is None


@pytest.mark.parametrize("night", [-2, ""])
def test_night_values_count_as_zero(install, night):
    table = kit.subdaily("2026-06-10", "2026-06-10", 0.9)
    install.write(table.assign(ghi_w_m2=table.ghi_w_m2.astype(object).mask(table.ghi_w_m2 == 0, night)))
    install.once("2026-06-11 01:00")
    assert install.days()["2026-06-10"]["index"] == 0.9


def test_a_short_gap_near_dawn_leaves_the_index_right(install):
    install.write(set_hours(kit.subdaily("2026-06-10", "2026-06-10", 0.9), 7, 8, ""))
    install.once("2026-06-11 01:00")
    assert install.days()["2026-06-10"]["index"] == pytest.approx(0.9, abs=2e-4)


@pytest.mark.parametrize("make", [kit.daily, kit.subdaily])
def test_zeros_do_not_replace_a_good_day(install, make):
    install.write(make("2026-06-08", "2026-06-10", 0.9))
    install.once("2026-06-11 01:00")
    install.write(make("2026-06-08", "2026-06-10", [0.9, 0, 0.9]))
    install.once("2026-06-11 02:00")
    assert install.days()["2026-06-09"]["index"] == 0.9
    assert install.query("SELECT refused_days FROM feeds") == [{"refused_days": 1}]


def test_snow_is_flagged_and_real_overcast_is_kept(install):
    install.write(kit.daily("2026-01-01", "2026-01-10", [0.9, *[0.02] * 4, *[0.15] * 4, 0.9]))
    install.once("2026-01-11 01:00")
    days = list(install.days().values())
    assert [(day["flag"], day["class_2"]) for day in days[1:9]] == [("covered", None)] * 4 + [("", 1)] * 4


@pytest.mark.parametrize(("gain", "low", "high"), [(0.85, 0.85, 0.91), (1, 0.97, 1.03)])
def test_drift_shows_in_the_gain_and_changes_no_value(install, gain, low, high):
    index = np.minimum(kit.weather(270) * 1.1, 1) * np.r_[np.ones(180), np.linspace(1, gain, 90)]
    install.write(kit.daily("2026-01-01", "2026-09-27", index))
    install.once("2026-09-28 01:00")
    assert low < install.query("SELECT sensor_gain FROM stations")[0]["sensor_gain"] < high
    assert [day["index"] for day in install.days().values()] == pytest.approx(index, abs=2e-4)


def test_only_a_daytime_run_is_stuck(install):
    install.write(set_hours(kit.subdaily("2026-06-09", "2026-06-10", 0.5), 11, 15, 412.0))
    install.once("2026-06-11 01:00")
    assert [day["flag"] for day in install.days().values()] == ["", "stuck"]


def test_a_daily_total_that_keeps_repeating_is_stuck_also_when_read_day_by_day(install):
    table = kit.daily("2026-06-01", "2026-06-06").assign(ghi_wh_m2=6000)
    for day in range(1, 7):
        install.write(table[:day])
        install.once(f"2026-06-0{day + 1} 01:00")
    assert [day["flag"] for day in install.days().values()] == [""] * 4 + ["stuck"] * 2


def test_a_running_total_is_no_cloudy_day(install):
    install.write(kit.daily("2026-06-09", "2026-06-10", [0.9, 0.4]))
    install.once("2026-06-10 12:00")
    assert (install.days()["2026-06-10"]["flag"], install.days()["2026-06-10"]["class_2"]) == (
        "unfinished",
        None,
    )
    install.write(kit.daily("2026-06-09", "2026-06-10", 0.9))
    install.once("2026-06-10 21:00")
    assert install.days()["2026-06-10"]["class_2"] == 2
    assert install.forecast()["last_observed_date"] == "2026-06-10"


def test_the_running_total_of_a_logger_that_died_at_noon_never_counts(install):
    install.write(kit.daily("2026-06-09", "2026-06-10", [0.9, 0.4]))
    os.utime(install.folder / "rome.csv", (0, kit.at("2026-06-10 12:00")))
    install.once("2026-06-12 12:00")
    assert install.days()["2026-06-10"]["flag"] == "unfinished"


def test_a_day_that_stops_at_noon_is_unfinished_and_then_has_a_gap(install):
    install.write(kit.subdaily("2026-06-10", "2026-06-10", 0.9)[:12])
    install.once("2026-06-10 12:05")
    assert install.days()["2026-06-10"]["flag"] == "unfinished"
    install.once("2026-06-11 00:05")
    assert install.days()["2026-06-10"]["flag"] == "gap"


@pytest.mark.parametrize(("longitude", "hours", "minutes"), [(12.5, 0, 0), (12.5, 1, 60), (-12.5, 0, -100)])
def test_a_wrong_clock_or_longitude_shows_as_a_noon_shift(install, longitude, hours, minutes):
    table = kit.subdaily("2026-06-01", "2026-06-10", 0.95)
    install.write(table.assign(time_utc_end=pd.to_datetime(table.time_utc_end) + pd.Timedelta(hours=hours)))
    install.configure(kit.station_toml(site=kit.ROME.model_copy(update={"longitude": longitude})))
    install.once("2026-06-11 03:00")
    assert install.query("SELECT clock_error_min FROM stations")[0]["clock_error_min"] == pytest.approx(
        minutes, abs=3
    )


def test_a_file_that_turns_bad_costs_nothing_stored_and_no_other_station(install):
    install.configure(kit.station_toml(), kit.station_toml("other"))
    for name in ("rome", "other"):
        install.write(kit.daily("2026-06-01", "2026-06-09"), name)
    install.once("2026-06-10 01:00")
    (install.folder / "rome.csv").write_text("<html>Bad gateway</html>")
    install.write(kit.daily("2026-06-01", "2026-06-10"), "other")
    assert install.once("2026-06-11 04:00") == 1
    assert (len(install.days()), len(install.days("other"))) == (9, 10)
    assert install.forecast()["date"] == install.forecast(name="other")["date"] == "2026-06-11"


@pytest.mark.parametrize("columns", ["", ", time_column = 1, ghi_column = 2"])
@pytest.mark.parametrize("text", ["{}", "# Since 2025\nexport KEY_1={}\nPORT 8000\n", "user1,{}\n"])
def test_a_folder_source_quotes_no_secret_that_lies_in_it(install, caplog, text, columns):
    install.configure(kit.station_toml().replace('"rome.csv"', '"."' + columns))
    install.write(kit.daily("2026-06-01", "2026-06-10"))
    install.once("2026-06-11 04:00")
    (install.folder / "secret").write_text(text.format("a1b2c3d4e5f6"))
    install.once("2026-06-11 04:10")
    (feed,) = install.query("SELECT * FROM feeds")
    assert "secret: it has no rows" in feed["error"] and "a1b2" not in f"{feed}{caplog.text}"


def test_a_folder_source_passes_over_the_state_folder_within_it(install):
    install.configure(kit.station_toml().replace("rome.csv", "."))
    install.write(kit.daily("2026-06-01", "2026-06-10"))
    assert [install.once(f"2026-06-11 04:{minute}") for minute in (10, 20, 30)] == [0, 0, 0]


def test_guidance_in_a_wrong_unit_is_never_used(install, caplog):
    def forecast(day, scale):
        said = kit.subdaily(f"2026-06-{day}", f"2026-06-{day}", 0.9)
        said = said.assign(ghi_w_m2=said.ghi_w_m2 * scale, available_utc=f"2026-06-{day - 1}T12:00Z")
        install.write(said, "said")
        install.once(f"2026-06-{day - 1} 21:00")
        return install.forecast()["reasons"]

    install.configure(kit.station_toml(more='guidance = { kind = "table", path = "said.csv" }'))
    install.write(kit.daily("2026-06-01", "2026-06-10"))
    assert "missing_guidance" in forecast(12, 0.001) and "check guidance.unit" in caplog.text
    assert "missing_guidance" not in forecast(13, 1)
    assert "missing_guidance" in forecast(14, 0.001)


def test_a_sensor_that_dies_in_the_afternoon_is_stuck_also_when_it_is_polled(install):
    table = kit.subdaily("2026-06-09", "2026-06-10", 0.95)
    table.loc[table["time_utc_end"] > "2026-06-10T12", "ghi_w_m2"] = 412.0
    for rows in range(38, 49):
        install.write(table[:rows])
        install.once(pd.Timestamp(table["time_utc_end"][rows - 1]).timestamp() + 60)
    assert install.days()["2026-06-10"]["class_2"] is None
    assert install.query("SELECT refused_days FROM feeds") == [{"refused_days": 0}]
