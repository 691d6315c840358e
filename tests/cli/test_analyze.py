import re

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from clearcast.cli.analyze import analyze
from clearcast.demo.logger import DATA, LAST_ROW_END, Logger

CONFIG = """
[[stations]]
id = "quito"
latitude = -0.2
longitude = -78.5
timezone = "America/Guayaquil"
source = { kind = "table", path = "ghi.csv" }
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.command()(analyze)

    def run(*arguments, days=200, settings=""):
        ghi = np.random.default_rng(0).uniform(1500, 6000, days).round()
        table = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=days), "ghi_wh_m2": ghi})
        table.drop(range(10, 20)).to_csv("ghi.csv", index=False)
        (tmp_path / "config.toml").write_text(CONFIG + settings)
        result = CliRunner().invoke(app, arguments)
        return result.exit_code, " ".join(result.output.split())

    return run


def test_it_prints_the_figures_names_the_plots_and_writes_nothing(run, tmp_path):
    status, text = run("quito")
    assert status == 0
    assert "190 Of the 200 from 2024-01-01 to 2024-07-18" in text
    assert "white noise" in text and "--report FILE.html" in text
    assert {path.name for path in tmp_path.iterdir()} == {"config.toml", "ghi.csv"}


def test_the_report_holds_five_plots(run, tmp_path):
    assert run("quito", "--report", "a.html")[0] == 0
    assert (tmp_path / "a.html").read_text(encoding="utf-8").count('<img src="data:image/svg') == 5


def test_a_balanced_station_gets_equal_classes(run):
    assert "Two classes 50% / 50%" in run("quito", settings='thresholds = "balanced"')[1]


def test_a_short_history_is_refused_with_a_remedy(run):
    status, text = run("quito", days=40)
    assert status == 1
    assert "quito: 30 days have an index, and the analysis needs 90; add history" in text


def test_a_report_that_cannot_be_written_is_named_in_the_error(run):
    status, text = run("quito", "--report", "absent/a.html")
    assert status == 2
    assert "cannot write absent/a.html" in text


def test_a_station_with_only_a_meter_is_analysed_through_its_plant(run, tmp_path):
    Logger(tmp_path).write_until(LAST_ROW_END.timestamp())
    status, text = run("pvod-00", settings=(DATA / "config.toml").read_text())
    assert status == 0 and "from 2019-01-01 to 2019-06-10" in text
    assert 0.6 < float(re.search(r"Mean index ([\d.]+)", text)[1]) < 0.85
