import csv

import pandas as pd
import pvlib
import pytest
import typer
from typer.testing import CliRunner

from clearcast.cli.init import init
from clearcast.config import load
from clearcast.sources import read_meter, read_source
from tests.sources.reading import NOW, days, starts, write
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
    begins = pd.date_range("2025-03-20", periods=24 * 20, freq="h", tz="+01:00")
    ghi = pvlib.location.Location(37.5, 15.09).get_clearsky(begins + pd.Timedelta("30min"))["ghi"]
    rows = (f"{at:%d.%m.%Y %H:%M};{value * 3.6:.0f}" for at, value in zip(begins, ghi, strict=True))
    result = run(write(tmp_path / 'Süd "1".csv', "Zeit;Globalstrahlung", *rows), config)
    (station,) = load(config).stations
    fetched = read_source(station, {}, NOW)
    assert (fetched.samples.unit, starts(fetched)[0], starts(fetched)[-1]) == (
        "kJ/m2",
        begins[0].timestamp(),
        begins[-1].timestamp(),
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


def shining(days=20, step="30min"):
    """Each interval's end, and its clear-sky GHI."""
    stamps = pd.date_range("2025-06-01", periods=days * 48, freq=step, tz="Europe/Rome")
    ghi = pvlib.location.Location(37.5, 15.09).get_clearsky(stamps - pd.Timedelta(step) / 2)["ghi"]
    return zip(stamps.strftime("%Y-%m-%d %H:%M"), ghi.round(1), strict=True)


def table(tmp_path, header, *factors):
    rows = (",".join([at, *(f"{ghi * factor:.2f}" for factor in factors)]) for at, ghi in shining())
    return write(tmp_path / "a.csv", header, *rows)


def test_a_forecast_column_is_not_taken_for_the_sensor(tmp_path, config):
    assert run(table(tmp_path, "time,nwp_global,site_irradiance", 0.9, 1), config).exit_code == 0
    assert load(config).stations[0].source.ghi_column == "site_irradiance"


@pytest.mark.parametrize(
    "header",
    [
        "time,GHI forecast (W/m2),Temperature",
        "time,Pyranometer,GHI",
        "time,PV east (kW),PV west (kW)",
        "time,Consumption (kWh),Battery (kWh)",
    ],
)
def test_it_asks_unless_just_one_measured_column_can_be_meant(tmp_path, config, header):
    result = run(table(tmp_path, header, 1, 1), config)
    assert (result.exit_code, "column" in result.output) == (1, True)


@pytest.mark.parametrize("name", ["Solar Energy (kWh)", "Global yield [kWh]", "kWh"])
def test_a_plants_energy_is_a_meter_even_at_the_size_of_irradiance(tmp_path, config, name):
    file = table(tmp_path, f"time,{name}", 1)
    assert run(file, config).exit_code == 0
    (station,) = load(config).stations
    assert (station.source, station.meter.unit) == (None, "kWh")
    assert run(file, tmp_path / "other.toml", "--ghi-column", name).exit_code == 1


def test_a_file_with_irradiance_and_output_gives_both(tmp_path, config):
    assert (
        run(table(tmp_path, "time,Global (W/m2),AC power (kW),Load (kW)", 1, 0.02, 0.01), config).exit_code
        == 0
    )
    (station,) = load(config).stations
    assert (station.source.ghi_column, station.meter.column) == ("Global (W/m2)", "AC power (kW)")


def test_a_doubtful_sign_of_the_longitude_is_told(tmp_path, config):
    file = write(tmp_path / "a.csv", "date,ghi_wh_m2", "2025-02-01,7")
    assert (
        "longitude's sign"
        in run(file, config, latitude=39.7, longitude=105, timezone="America/Denver").output
    )


AMSTERDAM, CAPE_TOWN = (52, 5, "Europe/Amsterdam"), (-33.9, 18.9, "Africa/Johannesburg")
LOS_ANGELES = (34, -118, "America/Los_Angeles")
# The options give only what the file does not hold.
EXPORTS = {
    "enphase-hourly.csv": (AMSTERDAM, ""),
    "fleet-sma-5min.csv": (LOS_ANGELES, "--unit kW"),
    "fronius-logger-day.csv": ((51.7, -1.2, "Europe/London"), "--column 2 --unit W"),
    "grafana-counter.csv": (AMSTERDAM, ""),
    "home-assistant-fronius.csv": (CAPE_TOWN, "--where entity_id=sensor.fronius_grid_power --unit W"),
    "home-assistant-goodwe.csv": (CAPE_TOWN, "--unit kW"),
    "metern-daily.csv": (AMSTERDAM, "--unit Wh"),
    "sma-sunnybeam-day.csv": (AMSTERDAM, ""),
    "sma-webui-5min.csv": (AMSTERDAM, ""),
    "solarman-daily.xlsx": (AMSTERDAM, ""),
    "tesla-daily.csv": (LOS_ANGELES, ""),
    "utility-inverter-snow.csv": ((42, -72, "America/New_York"), ""),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_a_real_export_gives_its_days_energy(config, name):
    with shared("samples/meters/index.csv").open(encoding="utf-8") as file:
        check = next(row for row in csv.DictReader(file) if row["file"] == name)
    (latitude, longitude, zone), options = EXPORTS[name]
    path, place = (
        shared(f"samples/meters/{name}"),
        {"latitude": latitude, "longitude": longitude, "timezone": zone},
    )
    assert run(path, config, *options.split(), **place).exit_code == 0
    fetched = read_meter(load(config).stations[0], {}, NOW)
    assert days(fetched, zone)[check["date"]] == pytest.approx(float(check["kwh"]), rel=0.001)
    assert (fetched.bad_rows, fetched.warnings) == (0, ())
    if options:
        assert run(path, config.with_name("bare.toml"), **place).exit_code == 1
