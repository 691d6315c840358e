"""examples/receiver.py, as a process that gets real deliveries."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests import kit, plants
from tests.faults.audit import command
from tests.support import ROOT


@pytest.fixture
def example(install):
    """Calling it ends the receiver, and gives the lines that it printed."""
    with subprocess.Popen(
        [sys.executable, ROOT / "examples/receiver.py", "0"],
        cwd=install.folder,
        env=os.environ | {"WEBHOOK_SECRET": kit.SECRET},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        url = process.stdout.readline().split()[-1]
        install.configure(
            kit.station_toml(), f'[[webhooks]]\nid = "a"\nurl = "{url}"\nsecret_file = "secret"'
        )
        install.write(kit.daily("2025-05-01", "2025-06-01"))
        yield lambda: process.terminate() or process.stdout.read().splitlines()
        process.terminate()


def test_it_keeps_the_later_forecast_whatever_is_sent_again(install, example):
    assert install.once("2025-06-01 21:00") == install.once("2025-06-02 04:00") == 0
    install.path.write_text(install.path.read_text() + '\nslots = ["evening"]')
    assert command(install, "webhooks", "resend", "--from", "2025-06-02").output == "a: 1 sent\n"
    forecast = install.forecast()
    with closing(sqlite3.connect(install.folder / "forecasts.db")) as db:
        rows = db.execute("SELECT * FROM forecasts").fetchall()
    assert rows == [("rome", "2025-06-02", forecast["issued_at"], forecast["three_class"]["label"])]
    assert len(example()) == 2


def test_it_tells_of_a_missed_slot_and_accepts_other_events(install, example):
    install.once("2025-06-01 21:00")
    install.once("2025-06-02 09:00")
    assert command(install, "webhooks", "test").exit_code == 0
    assert example()[1:] == ["rome 2025-06-02: no morning forecast will come"]


def test_it_refuses_another_secret(install, example):
    (install.folder / "secret").write_text("whsec_" + "A" * 32)
    assert install.once("2025-06-01 21:00") == 1
    assert install.query("SELECT error FROM deliveries") == [{"error": "HTTP 401"}] and not example()


def test_it_takes_a_portfolios_forecasts_updates_and_misses(install, example):
    _, brackets, webhook = install.path.read_text().partition("[[webhooks]]")
    sections = plants.BID, plants.LIVE, plants.plant_toml(), plants.portfolio_toml("rome")
    install.configure(*sections, brackets + webhook, 'slots = ["bid", "live"]\nstations = ["south"]')
    fleet = plants.Fleet(install, {"rome": kit.ROME}, "2025-05-25", "2025-06-04")
    assert fleet.once("2025-06-01 11:30") == 0
    forecast, update = (install.forecast(file, "south")["energy_kwh"] for file in ("latest", "update"))
    fleet.once("2025-06-03 09:00")
    assert set(example()) >= {
        f"south 2025-06-02: {forecast['mean']:.0f} kWh",
        f"south 2025-06-01: rest of the day {update['mean']:.0f} kWh",
        "south 2025-06-03: no bid forecast will come",
    }
