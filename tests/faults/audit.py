"""An installation to break, and what must hold of it whatever has happened."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from typer.testing import CliRunner

from clearcast.cli import app
from tests import kit
from tests.faults.rig import ANY_PORT

ISSUED = ("forecast.issued", "portfolio.issued")


def fleet(install, receiver, size=2, last="2025-06-01", service="", first="2025-03-01"):
    names = [f"s{number}" for number in range(size)]
    install.configure(ANY_PORT + service, *map(kit.station_toml, names), receiver.toml())
    for seed, name in enumerate(names):
        install.write(kit.daily(first, last, seed=seed), name)
    return names


def feed(install, names, date):
    """Each logger adds a day."""
    for seed, name in enumerate(names):
        row = kit.daily(date, date, seed=[seed, int(date.replace("-", ""))])
        row.to_csv(install.folder / f"{name}.csv", index=False, header=False, mode="a")


def command(install, *words):
    """One that needs no clock of the test's, run in this process."""
    return CliRunner().invoke(app, [*map(str, words), "--config", str(install.path)], catch_exceptions=False)


def ids(receiver, *kinds):
    return [call["id"] for call in receiver.calls if call["type"] in (kinds or ISSUED)]


def peek(install, sql):
    """Asks a copy of a killed process's database, so that recovering the log is left to the product."""
    with TemporaryDirectory() as scratch:
        for part in install.state.glob("clearcast.db*"):
            shutil.copy(part, scratch)
        with closing(sqlite3.connect(Path(scratch, "clearcast.db"))) as db:
            return db.execute(sql).fetchall()


def whole_files(install):
    """Fails on a half-written file. Returns the forecasts by id."""
    found = {}
    for path in install.state.glob("forecasts/*/[!.]*"):
        text = path.read_text()
        assert text.endswith("\n"), path
        if path.name in ("update.json", "power.json"):  # They are replaced through the day.
            json.loads(text)
        elif path.suffix == ".json":
            forecast = json.loads(text)
            assert found.setdefault(forecast["id"], forecast) == forecast
        else:
            rows = list(csv.reader(text.splitlines()))
            assert len(rows) - 1 in (23, 24, 25, 92, 96, 100) and len(set(map(len, rows))) == 1, path
    return found


def sound_after_a_kill(install):
    assert peek(install, "PRAGMA integrity_check") == [("ok",)]
    for path in install.state.glob("backups/clearcast-*.db"):
        with closing(sqlite3.connect(path)) as db:
            assert db.execute("PRAGMA quick_check").fetchall() == [("ok",)]
    return whole_files(install)


def settled(install, receiver, seen=None):
    """Each forecast is delivered and filed, and no copy of it differs, among those `seen` earlier too."""
    assert install.query("PRAGMA integrity_check") == [{"integrity_check": "ok"}]
    assert not install.query("PRAGMA foreign_key_check")
    rows = install.query("SELECT id, data, files_deleted FROM forecasts JOIN messages USING (id)")
    stored, files = {row["id"]: json.loads(row["data"]) for row in rows}, whole_files(install)
    assert set(ids(receiver)) == set(stored)
    assert all(call["data"] == stored[call["id"]] for call in receiver.calls if call["id"] in stored)
    assert set(files) == {row["id"] for row in rows if not row["files_deleted"]}
    assert all(stored[name] == copy for name, copy in [*files.items(), *(seen or {}).items()])
    assert not install.query("SELECT 1 FROM deliveries WHERE state != 'delivered'")
    assert not list(install.state.glob("[!.]*/**/.*.tmp"))
    return stored


def quiet(install):
    """Nothing that is committed still waits for its file or its delivery."""
    return not install.query(
        "SELECT 1 FROM deliveries WHERE state = 'pending' UNION ALL SELECT 1 FROM forecasts WHERE NOT filed"
    )
