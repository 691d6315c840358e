"""Real files and recorded replies, read with the settings that docs/sources.md gives."""

import csv
import re
import tomllib
from pathlib import Path
from typing import get_args

import numpy as np
import pvlib
import pytest

from clearcast.config.sources import Weather
from clearcast.series.quantities import WEATHER
from clearcast.sources import SourceError, read_source
from tests.sources.reading import days, ends, moment, read, serving, station, values, write
from tests.support import ROOT, shared

BLOCKS = map(
    tomllib.loads, re.findall(r"```toml\n(#.*?)```", (ROOT / "docs/sources.md").read_text("utf-8"), re.S)
)
DOCUMENTED = {block.pop("path"): block for block in BLOCKS}
MADE_UP = {"690190_*.csv", "history.csv"}
REPLIES = {
    "nasa_power_daily_ag.json": {"kind": "nasa-power"},
    "nasa_power_hourly_utc.json": {"kind": "nasa-power", "resolution": "hourly"},
    "open_meteo_forecast.json": {"kind": "open-meteo"},
    "prometheus_query_range.json": {"kind": "prometheus", "query": "ghi"},
    "influxdb_v1_query.json": {"kind": "influxdb", "database": "d", "measurement": "m", "field": "f"},
}


def checks():
    with shared("samples/samples.csv").open(encoding="utf-8") as file:
        return {row["file"]: row for row in csv.DictReader(file)}


def zone_of(check):
    """The zone of the checked day, which the note names if it is not that of the stamps."""
    named = re.search(r"Check day is (\w+/\w+|UTC-7)", check["note"])
    zone = named[1].replace("UTC-7", "Etc/GMT+7") if named else check["timezone"]
    return zone if "/" in zone else "UTC"


@pytest.mark.parametrize("name", sorted(DOCUMENTED.keys() - MADE_UP))
def test_a_real_file_gives_its_checked_total(name):
    check = checks()[name]
    reading = read(shared(f"samples/{name}"), timezone=zone_of(check), **DOCUMENTED[name])
    total = days(reading, zone_of(check))[check["check_date"]]
    assert total == pytest.approx(float(check["check_ghi_wh_m2"]), rel=0.001)
    assert reading.bad_rows == 0


@pytest.mark.parametrize("name", REPLIES)
def test_a_recorded_reply_gives_its_checked_total(name):
    check = checks()[name]
    with serving(lambda _: shared(f"samples/{name}").read_bytes()) as (url, _):
        site = station(REPLIES[name] | {"url": url}, zone_of(check), longitude=float(check["longitude"]))
        reading = read_source(site, {}, moment(f"{check['check_date']}T00:00Z") + 5 * 86400)
    total = days(reading, zone_of(check))[check["check_date"]]
    assert total == pytest.approx(float(check["check_ghi_wh_m2"]), rel=0.001)


def test_every_sample_with_a_checked_total_is_covered():
    checked = {name for name, check in checks().items() if check["check_date"]}
    # That reply holds three hours, and its total is in a daily field that the client never asks for.
    assert checked - DOCUMENTED.keys() - REPLIES.keys() == {"open_meteo_satellite.json"}


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("toa5_daily_table_no_total.dat", {"ghi_column": "SlrMJ_Max"}, "Max, which gives no energy"),
        ("sma_sunny_portal_layout_only.csv", {}, "set ghi_column to one of 'Time period', 'Bad Heizkörper"),
        ("pvgis_seriescalc_layout_only.csv", {"format": "pvgis"}, "slope of 30°, so it is not GHI"),
        ("knmi_etmgeg_269.txt", {"format": "tmy3"}, "cannot read it as tmy3"),
    ],
)
def test_a_file_without_usable_ghi_gets_the_reason(name, settings, message):
    with pytest.raises(SourceError, match=message):
        read(shared(f"samples/{name}"), **settings)


def test_a_portal_export_keeps_its_thousands_and_its_repeated_hour():
    path = shared("samples/sma_sunny_portal_layout_only.csv")
    settings = {"ghi_column": "PV generation [W]", "unit": "W/m2", "decimal": "."}
    fetched = read(path, timezone="Europe/Berlin", **settings)
    assert values(fetched)[ends(fetched) == moment("2024-10-27T13:00+01:00")] == [1137]
    assert set(np.diff(ends(fetched)[ends(fetched) >= moment("2024-10-27T02:00+02:00")])) == {900}


def test_weather_columns_are_mapped_and_scaled():
    knmi, nsrdb = (
        read(shared(f"samples/{name}"), **DOCUMENTED[name]).samples.table
        for name in ("knmi_etmgeg_269.txt", "nsrdb_psm4_30min.csv")
    )
    assert knmi["sunshine_h"].iloc[-1] == pytest.approx(14.0)
    assert np.nanmin(knmi["sunshine_h"]) == 0
    assert (nsrdb["aerosol_depth"][0], nsrdb["angstrom_exponent"][0]) == (0.025, 1.2)


def test_the_settings_know_every_weather_column():
    assert set(get_args(Weather)) == WEATHER.keys()


def test_nsrdb_station_files_of_1991_to_2005(tmp_path):
    header = "YYYY-MM-DD,HH:MM (LST),Zenith (deg),Glo Mod  (W/m^2),Glo Mod Unc (%),Meas Glo (W/m^2)"
    for date in ("2004-12-31", "2005-01-01"):
        rows = (f"{date},{hour}:00,99.0,{hour},8,-9900" for hour in range(1, 25))
        write(tmp_path / f"690190_{date[:4]}.csv", header, *rows)
    reading = read(tmp_path / "690190_*.csv", timezone="America/Chicago", **DOCUMENTED["690190_*.csv"])
    assert days(reading, "America/Chicago") == {"2004-12-31": 300, "2005-01-01": 300}


def test_home_assistant_states_hold_until_the_next(tmp_path):
    states = {"00:00": 600, "01:00": 1200, "01:20": 300, "09:20": "unavailable", "11:00": 0, "15:00": 0}
    rows = [f"sensor.ghi,{state},2025-06-01T10:{at}.000Z" for at, state in states.items()]
    path = write(
        tmp_path / "h.csv", "entity_id,state,last_changed", *rows, "sensor.t,21,2025-06-01T10:05:00.000Z"
    )
    total = (600 * 60 + 1200 * 20 + 300 * 480) / 3600
    assert days(read(path, **DOCUMENTED["history.csv"])) == {"2025-06-01": pytest.approx(total, abs=0.01)}


def test_a_tmy3_file_goes_through_pvlib():
    path = Path(pvlib.__file__).parent / "data/723170TYA.CSV"
    first_day = [float(line.split(",")[4]) for line in path.read_text().splitlines()[2:26]]
    fetched = read(path, format="tmy3")
    assert (days(fetched, "Etc/GMT+5")["1988-01-01"], len(fetched.samples.table)) == (sum(first_day), 8760)
