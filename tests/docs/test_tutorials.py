"""The manual's worked examples, run as they are printed."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests import kit, plants
from tests.docs.pages import code, follow

NOON = kit.at("2026-06-02 12:00", "Asia/Shanghai")  # Years after the samples end, as for any reader.


@pytest.fixture
def clone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Also restores the folder that a page's `cd` leaves.
    return tmp_path


def test_the_tutorial_ends_with_tomorrows_power_and_a_folder_for_the_notebook(clone):
    outputs = follow("tutorial.md", clone, NOON)
    forecast = json.loads(Path("var/forecasts/hebei/latest.json").read_text())
    assert (forecast["date"], forecast["status"]) == ("2026-06-03", "degraded")
    assert 10_000 < forecast["energy_kwh"]["mean"] < 40_000
    assert "hebei" in outputs["status"] and "persistence" in Path("report.html").read_text()

    names = {}
    exec(code("contributing.md", "python")[0], names)
    assert names["power_kw"].shape == (24, 3) and 3000 < names["power_kw"][0.5].max() < 6600


def test_the_trading_page_ends_with_the_costs_and_the_traders_file(clone):
    outputs = follow("trading.md", clone, NOON)
    costs = outputs["backtest"].partition("2 plants: imbalance cost")[2].partition("\n\n")[0]
    assert {line.split()[0] for line in costs.splitlines()} >= {"P50", "persistence", "guidance", "vendor"}
    assert "limits.csv" in outputs["check"]

    file = Path("var/forecasts/hebei/2026-06-03-bid-d1.csv")
    assert file.read_text().splitlines()[0] == code("trading.md", "csv")[-1].splitlines()[0]
    schedule, forecast = pd.read_csv(file), json.loads(file.with_suffix(".json").read_text())
    assert schedule["position"].tolist() == list(range(1, 97)) and schedule["total_mw"].max() > 1
    assert np.allclose(schedule["pvod-00_mw"] + schedule["pvod-02_mw"], schedule["total_mw"])
    assert np.allclose(schedule["total_mw"] * 1000, [row["power_kw"]["bid"] for row in forecast["profile"]])


def test_the_database_can_be_read_as_its_page_shows(install, clone):
    install.configure(plants.plant_toml("roof"))
    fleet = plants.Fleet(install, {"roof": kit.ROME}, "2025-05-30", "2025-06-02")
    fleet.once("2025-06-01 21:00")
    fleet.once("2025-06-03 04:00")

    names = {}
    exec(code("database.md", "python")[0], names)
    given = fleet.files["roof"]
    assert np.allclose(names["meter"]["power_kw"], given["power_kw"])
    assert (names["meter"]["sample_end"] == pd.to_datetime(given["time_utc_end"])).all()
    with closing(sqlite3.connect(install.state / "clearcast.db")) as db:
        date, _, observed = db.execute(*code("database.md", "sql")).fetchone()
    assert (date, observed) == ("2025-06-02", install.days("roof")["2025-06-02"]["class_3"])
