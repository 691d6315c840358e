"""A fleet with one station for each kind of trouble, run through the real jobs up to NOW."""

import shutil
import sqlite3
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import requests
from prometheus_client.parser import text_string_to_metric_families

from clearcast import config
from clearcast.web.server import serving
from tests import kit

NOW = kit.at("2025-12-21 22:00")
SERVICE = '[service]\nlisten = "127.0.0.1:0"\n'
SLOT = '[[slots]]\nname = "evening"\nat = "21:00"\ndays_ahead = [1]\n'
SVALBARD = config.Site(latitude=78.2, longitude=15.6, altitude_m=0, timezone="Arctic/Longyearbyen")
MARKUP = "<b>&amp;"  # In the name of a file that is missing.
LONG_NAME = "new-" + "x" * 60
ALERTS = {
    "rome": set(),
    "polar": set(),  # Its logger is off for the winter.
    "stopped": {"DataStale"},
    "drifting": {"SensorDrift"},
    "late-clock": {"ClockError"},
    "mirrored": {"SettingsContradicted"},
    "snowed-in": {"DaysFlagged"},
    "decayed": {"WorseThanPersistence"},
    LONG_NAME: {"FeedFailing", "DataStale", "GuidanceMissing"},
}


@cache
def _hours():
    return kit.subdaily("2025-06-01", "2025-12-21")


def _until(now, readings):
    return readings[readings.time_utc_end <= kit.stamps([now])[0]]


def _write_tables(install):
    hours = _hours()
    ends = hours.time_utc_end.str[:-1].to_numpy("datetime64[s]").astype("int64")
    install.write(kit.daily("2025-09-01", "2025-11-10", site=SVALBARD), "polar")
    install.write(kit.daily("2025-06-01", "2025-12-17"), "stopped")
    years = kit.daily("2024-09-01", "2025-12-20")
    gain = np.append(np.ones(len(years) - 90), np.linspace(1, 0.85, 90))
    install.write(years.assign(ghi_wh_m2=years.ghi_wh_m2 * gain), "drifting")
    install.write(hours.assign(time_utc_end=kit.stamps(ends + 3600))[-900:], "late-clock")
    install.write(kit.subdaily("2025-11-15", "2025-12-21"), "mirrored")
    install.write(kit.daily("2025-11-21", "2025-12-20", index=[0.9] * 26 + [0.02] * 4), "snowed-in")


def _evening(install, days_back):
    """The day's readings and the next day's guidance come in, and the slot passes."""
    now, day = NOW - 3600 - days_back * 86400, f"2025-12-{22 - days_back:02}"
    guidance = kit.subdaily(day, day, seed=days_back).assign(available_utc=kit.stamps([now - 3600])[0])
    install.write(guidance, "guidance")
    install.write(_until(now, _hours()))
    install.write(kit.daily("2025-11-21", f"2025-12-{20 - days_back:02}", index=1.0), "decayed")
    install.once(now)


@cache
def built(parent):
    """Once for each run. Tests that change anything work on a `copy`."""
    install, receiver = kit.Install(Path(mkdtemp(dir=parent))), kit.Receiver()
    _write_tables(install)
    guided = 'guidance = { kind = "table", path = "%s.csv" }\n'
    plant = "plant = { arrays = [{ kwp = 1000, tilt = 30, azimuth = 180 }] }"
    more = {
        "rome": guided % "guidance" + plant,
        "drifting": 'name = "San Giovanni in Perù"',
        LONG_NAME: guided % MARKUP + f'name = "{MARKUP}"',
    }
    sites = {"polar": SVALBARD, "mirrored": kit.ROME.model_copy(update={"longitude": -kit.ROME.longitude})}
    stations = {
        name: kit.station_toml(name, sites.get(name, kit.ROME), more.get(name, "")) for name in ALERTS
    }
    hook = receiver.toml(more='stations = ["rome"]')
    with kit.served(receiver):
        # Only two need a track record, and each round costs time.
        install.configure(SERVICE, SLOT, hook, stations["rome"], stations["decayed"])
        for days_back in range(13, 0, -1):
            _evening(install, days_back)
        change(install, "UPDATE forecasts SET published_2 = 1 WHERE station = 'decayed'")
        install.configure(SERVICE, SLOT, hook, *stations.values())
        _evening(install, 0)
    return install


def copy(install, folder):
    shutil.copytree(install.folder, folder, dirs_exist_ok=True)
    copied = kit.Install(folder)
    copied.configure(install.path.read_text())
    return copied


def change(install, sql, *values):
    with closing(sqlite3.connect(install.state / "clearcast.db")) as db, db:
        db.execute(sql, values)


class Server:
    """The real HTTP server without the jobs, so that a test sets the time and the daemon's problems."""

    def __init__(self, install, now):
        self.install, self.now, self.problems, self.url = install, now, [], ""
        self.reload()

    def reload(self):
        self.config = config.load(self.install.path)

    def get(self, path, **options):
        return requests.get(self.url + path, timeout=30, **options)

    def json(self, path):
        reply = self.get(f"api/v1/{path}")
        assert reply.status_code == 200, reply.text
        return reply.json()

    def alerts(self, name="rome"):
        return {t["alert"].removeprefix("Clearcast") for t in self.json(f"stations/{name}")["troubles"]}

    def samples(self, prefix=""):
        """Parsing is slow, so only the lines with that prefix are read."""
        lines = "\n".join(line for line in self.get("metrics").text.splitlines() if line.startswith(prefix))
        return [sample for family in text_string_to_metric_families(lines) for sample in family.samples]

    def values(self, metric, **labels):
        found = (s for s in self.samples(f"clearcast_{metric}") if s.name == f"clearcast_{metric}")
        return [s.value for s in found if labels.items() <= s.labels.items()]


@contextmanager
def server(install, now=NOW):
    site = Server(install, now)
    with serving(lambda: site.config, lambda: site.now, lambda: site.problems) as site.url:
        yield site
