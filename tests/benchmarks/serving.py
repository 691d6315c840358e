"""The times of /metrics and the fleet page, at rest and during retraining.

python -m tests.benchmarks.serving CONFIG

The fleet must have been loaded by `clearcast once`. The work is done on a copy of its database.
"""

import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

import requests

from clearcast import config
from clearcast.store.connection import FILE
from tests.benchmarks.reading import timed
from tests.faults.rig import Notices

CLEARCAST = [sys.executable, "-m", "clearcast"]
PATHS = {"/metrics": "metrics", "fleet page": ""}
ROUNDS = 20
# A fleet that has just been loaded has no scores, and they are most of the metrics.
SCORES = """INSERT OR REPLACE INTO scores (station, slot, days_ahead, classes, window_days, days,
    published, hmm, persistence, climatology, guidance, only_published, only_persistence)
    SELECT ?, ?, ?, classes.value, days.value, days.value,
    abs(random()) % days.value, abs(random()) % days.value, abs(random()) % days.value,
    abs(random()) % days.value, NULL, abs(random()) % 9, abs(random()) % 19
    FROM json_each('[2, 3]') AS classes, json_each('[30, 90, 365]') AS days"""


@contextmanager
def copied(path):
    """The configuration stays in its folder, so that its relative paths hold."""
    path = Path(path)
    with (
        tempfile.TemporaryDirectory() as state,
        tempfile.NamedTemporaryFile("w", suffix=".toml", dir=path.parent) as file,
        closing(sqlite3.connect(config.load(path).service.state_dir / FILE)) as original,
        closing(sqlite3.connect(Path(state, FILE), timeout=60)) as db,
    ):
        original.backup(db)
        file.write(re.sub(r"(?ms)^\[service\].*?(?=^\[|\Z)", "", path.read_text()))
        file.write(f'\n[service]\nstate_dir = "{state}"\nlisten = "127.0.0.1:0"\nbackups = 0\n')
        file.flush()
        yield Path(file.name), db


@contextmanager
def daemon(path):
    with closing(Notices()) as notices:
        command = ["env", f"NOTIFY_SOCKET={notices.address}", *CLEARCAST, "run", "--config", path]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                yield notices.url()
            finally:
                process.terminate()


def replies(url, go_on=lambda: True):
    """Each address's times, to the last byte of the unzipped reply. The first finds nothing cached."""
    times = {name: [] for name in PATHS}
    for _ in range(ROUNDS):
        for name, path in PATHS.items():
            seconds, reply = timed(requests.get, url + path, timeout=120)
            reply.raise_for_status()
            times[name].append(seconds)
            time.sleep(0.25)
        if not go_on():
            break
    return times


def measure(config_path):
    """Prints the figures, and returns them by name: each ends with its unit, `s` or `count`."""
    figures, times = {}, {}
    with copied(config_path) as (path, db):
        subprocess.run([*CLEARCAST, "once", "--config", path], check=True)
        settings = config.load(path)
        leads = [(s, slot) for s in settings.stations for slot in settings.slots_of(s)]
        with db:
            db.executemany(SCORES, [(s.id, slot.name, n) for s, slot in leads for n in slot.days_ahead])
        with daemon(path) as url:
            time.sleep(5)  # The jobs' first round.
            times["at rest"] = replies(url)
            lines = requests.get(url + "metrics", timeout=120).text.splitlines()
            figures["series, count"] = sum(not line.startswith("#") for line in lines)

        with db:
            week_old = db.execute("UPDATE models SET trained_at = trained_at - 8 * 86400").rowcount

        def untrained():
            query = "SELECT count(*) FROM models WHERE trained_at < ?"
            return db.execute(query, (time.time() - 7 * 86400,)).fetchone()[0]

        with daemon(path) as url:
            deadline = time.monotonic() + 300
            while untrained() == week_old:
                assert time.monotonic() < deadline, "retraining did not begin"
                time.sleep(0.1)
            times["retraining"] = replies(url, untrained)
            figures["requests of each while retraining, count"] = len(times["retraining"]["/metrics"])
    for state, by_path in times.items():
        for name, (first, *later) in by_path.items():
            figures[f"{name}, {state}, first, s"] = first
            if later:
                figures[f"{name}, {state}, median, s"] = median(later)
                figures[f"{name}, {state}, slowest later, s"] = max(later)
    for name, value in figures.items():
        print(f"{name:48}{round(value, 3):>8,}")
    return figures


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    measure(sys.argv[1])
