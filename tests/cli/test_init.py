import csv

import pandas as pd
import pvlib
import pytest
import typer
from typer.testing import CliRunner

from clearcast.cli.init import init
from clearcast.config import load
from clearcast.sources import read_source
from tests.sources.reading import NOW, days, write
from tests.support import shared

app = typer.Typer()
app.command()(init)


@pytest.fixture
def config(tmp_path):
    return tmp_path / "config.toml"


def run(file, config, *options, latitude=37.5, longitude=15.09, timezone="Europe/Rome"):
    place = ["--latitude", latitude, "--longitude", longitude, "--timezone", timezone]
    return CliRunner().invoke(app, list(map(str, [file, *place, "--config", config, *options])))


def totals(config):
    (station,) = load(config).stations
    return days(read_source(station, {}, NOW), station.timezone)


@pytest.mark.parametrize(
    ("name", "timezone"),
    [
        ("toa5_cambridge_bay_hourly.dat", "Etc/GMT+6"),
        ("toa5_sandia_1min_resaved.dat", "America/Denver"),
        ("inmet_brasilia_hourly.csv", "America/Sao_Paulo"),
        ("plant_alcolea_5min_headerless.csv", "Europe/Madrid"),
        ("knmi_etmgeg_269.txt", "Europe/Amsterdam"),
        ("dwd_10min_solar_01766.txt", "Europe/Berlin"),
        ("uscrn_daily_manhattan_resaved.csv", "America/Chicago"),
        ("nsrdb_psm4_30min.csv", "America/Denver"),
        ("surfrad_slv16001.dat", "America/Denver"),
        ("nasa_power_daily_re.csv", "Asia/Hong_Kong"),
        ("open_meteo_archive_daily.csv", "Europe/Berlin"),
    ],
)
def test_a_real_file_gets_a_working_configuration(config, name, timezone):
    with shared("samples/samples.csv").open(encoding="utf-8") as file:
        check = next(row for row in csv.DictReader(file) if row["file"] == name)
    place = {"latitude": check["latitude"] or 37.7, "longitude": check["longitude"] or -5.6}
    assert run(shared(f"samples/{name}"), config, timezone=timezone, **place).exit_code == 0
    assert totals(config)[check["check_date"]] == pytest.approx(float(check["check_ghi_wh_m2"]), rel=0.005)


def test_an_unstated_clock_and_unit_are_judged_and_marked(tmp_path, config):
    starts = pd.date_range("2025-03-20", periods=24 * 20, freq="h", tz="+01:00")
    ghi = pvlib.location.Location(37.5, 15.09).get_clearsky(starts + pd.Timedelta("30min"))["ghi"]
    rows = (f"{at:%d.%m.%Y %H:%M};{value * 3.6:.0f}" for at, value in zip(starts, ghi, strict=True))
    result = run(write(tmp_path / 'Süd "1".csv', "Zeit;Globalstrahlung", *rows), config)
    (station,) = load(config).stations
    fetched = read_source(station, {}, NOW)
    assert (fetched.samples.unit, starts(fetched)[0], starts(fetched)[-1]) == (
        "kJ/m2",
        starts[0].timestamp(),
        starts[-1].timestamp(),
    )
    assert "does not state unit" in result.output
    assert 'path = "Süd \\"1\\".csv"' in config.read_text("utf-8")


@pytest.mark.parametrize(
    ("lines", "key", "option"),
    [
        (["date,GHI 1 Wh/m2,GHI 2 Wh/m2", "2025-02-01,5,7"], "ghi_column", ["--ghi-column", "3"]),
        (["date,ghi_wh_m2", "01/02/2025,7"], "date_order", ["--date-order", "dmy"]),
        (["date,ghi", "2025-02-01,7"], "unit", ["--unit", "Wh/m2"]),
    ],
)
def test_what_cannot_be_told_is_named_and_an_option_settles_it(tmp_path, config, lines, key, option):
    file = write(tmp_path / "a.csv", *lines)
    result = run(file, config)
    assert (result.exit_code, f"set {key}" in result.output, f"set {key}" in config.read_text()) == (
        1,
        True,
        True,
    )
    config.unlink()
    assert run(file, config, *option).exit_code == 0
    assert totals(config) == {"2025-02-01": 7}


def test_an_existing_configuration_is_left_alone(tmp_path, config):
    config.write_text("mine")
    assert run(write(tmp_path / "a.csv", "date,ghi_wh_m2", "2025-02-01,7"), config).exit_code == 2
    assert config.read_text() == "mine"


def test_wrong_arguments_write_nothing(tmp_path, config):
    missing, zone = run(tmp_path / "a.csv", config), run(tmp_path / "a.csv", config, timezone="Rome")
    assert (missing.exit_code, "no file is found" in missing.output) == (1, True)
    assert (zone.exit_code, "no IANA time zone" in zone.output) == (2, True)
    assert not config.exists()


def test_the_order_of_day_and_month_is_written_if_the_file_shows_it_and_else_asked_for(tmp_path, config):
    run(write(tmp_path / "may.csv", "date,ghi_wh_m2", "05/12/2025,6000", "05/13/2025,6100"), config)
    assert load(config).stations[0].source.date_order == "mdy"
    result = run(write(tmp_path / "one.csv", "date,ghi_wh_m2", "05/05/2025,6000"), tmp_path / "other.toml")
    assert "set date_order to dmy or mdy" in result.output
