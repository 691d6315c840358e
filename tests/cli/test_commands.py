import re
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

from clearcast.cli import app
from tests import kit
from tests.support import ROOT


def clearcast(install, *words):
    return CliRunner().invoke(app, [*map(str, words), "--config", str(install.path)])


def test_help_imports_nothing_heavy():
    code = "import sys, clearcast.cli; print({'numpy', 'pandas', 'pydantic', 'requests'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    "command", ["run", "once", "check", "status", "history rome", "backtest", "analyze rome"]
)
def test_bad_configuration_is_one_line_and_status_2(install, command):
    install.configure(kit.station_toml(more="colour = 1"))
    result = clearcast(install, *command.split())
    assert (result.exit_code, result.output.count("\n")) == (
        2,
        1,
    ) and "stations[rome].colour" in result.output


def test_the_example_configuration_passes_check():
    result = CliRunner().invoke(app, ["check", "--config", str(ROOT / "config.toml")])
    assert result.exit_code == 0 and "122 good" in result.output


def test_check_shows_the_last_days_warns_of_a_wrong_clock_and_writes_nothing(install):
    table = kit.subdaily("2026-06-01", "2026-06-10", 0.95)
    install.write(table.assign(time_utc_end=pd.to_datetime(table.time_utc_end) + pd.Timedelta("1h")))
    before = sorted(install.folder.iterdir())
    output = clearcast(install, "check").output
    assert re.search(r"2026-06-09 +\d+ +0.95 +clear +clear", output) and "+60 min from solar noon" in output
    assert sorted(install.folder.iterdir()) == before


def test_check_recommends_guidance_for_a_late_source(install):
    install.configure(kit.station_toml().replace('.csv"', '.csv", delay_hours = 168'))
    install.write(kit.daily("2026-01-01", "2026-06-10"))
    assert re.search("slot morning.* 8 days before .*add guidance", clearcast(install, "check").output)


def test_check_fails_on_a_source_that_cannot_be_read(install):
    result = clearcast(install, "check")
    assert result.exit_code == 1 and "rome.csv" in result.output


def test_history_has_a_row_for_every_day(install):
    install.write(kit.daily("2026-06-01", "2026-06-04", [0.65, 1, 0.01, 0.8]).drop(1))
    install.once("2026-06-05 04:00")
    header, *rows = (line.split(",") for line in clearcast(install, "history", "rome").stdout.splitlines())
    assert header == ["date", "ghi_wh_m2", "clear_sky_wh_m2", "index", "class_2", "class_3", "flag"]
    assert [",".join(row[3:]) for row in rows] == ["0.65,1,2,", ",,,missing", ",,,covered", "0.8,2,3,"]
    assert clearcast(install, "history", "paris").exit_code == 2


@pytest.mark.parametrize("name", ["rome.csv", "config.toml"])
@pytest.mark.parametrize("words", ["backtest --out", "analyze rome --report"])
def test_no_output_overwrites_an_input(install, name, words):
    install.write(kit.daily("2023-01-01", "2025-02-01"))
    before = (install.folder / name).read_text()
    assert clearcast(install, *words.split(), install.folder / name).exit_code == 2
    assert (install.folder / name).read_text() == before


@pytest.mark.parametrize(
    ("longitude", "zone", "doubted"),
    [(96.6, "America/Chicago", True), (-96.6, "UTC", False), (76, "Asia/Shanghai", False)],
)
def test_check_doubts_a_longitudes_sign_also_with_daily_totals(install, longitude, zone, doubted):
    install.configure(
        kit.station_toml(site=kit.ROME.model_copy(update={"longitude": longitude, "timezone": zone}))
    )
    install.write(kit.daily("2026-06-01", "2026-06-10"))
    assert ("longitude's sign" in clearcast(install, "check").output) == doubted
