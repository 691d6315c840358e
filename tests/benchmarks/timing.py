"""Timing whole processes, side by side."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from statistics import median

from tests.benchmarks import fleets
from tests.support import ROOT, SHARED

CLEARCAST = (sys.executable, "-m", "clearcast")
PLAIN = (sys.executable, SHARED / "tools/plain_script.py", "config.toml", "state")
YESTERDAY = ("faketime", "-f", "-1d")
ONCE = (*CLEARCAST, "once", "--config", "now.toml")
scratch = tempfile.TemporaryDirectory()


def new_folder():
    return Path(tempfile.mkdtemp(dir=scratch.name))


def run(*command, folder=ROOT):
    """Seconds, and peak memory in MB. GNU time's child, unlike ours, does not start with our memory."""
    report, start = Path(scratch.name, "peak"), time.perf_counter()
    subprocess.run(["time", "-f%M", "-o", report, *command], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start, int(report.read_text()) * 1024 / 1e6


def at(moment):
    """The start of a command whose clock begins then."""
    return ("env", "TZ=UTC", "NO_FAKE_STAT=1", "faketime", f"{moment:%Y-%m-%d %H:%M:%S}")


def keep_as_yesterday(folder):
    for backup in folder.glob("state/backups/*.db"):
        backup.write_bytes(b"")  # Only its name matters, and each run copies the folder.
    (folder / "state").rename(folder / "yesterday")


@cache
def loaded(stations, years=2, command=(*YESTERDAY, *CLEARCAST, "once")):
    """A fleet loaded yesterday, with one more day in its files; and that load's time and memory."""
    folder = fleets.daily_stations(new_folder(), stations, years, "--hold-back")
    cost = run(*command, folder=folder)
    keep_as_yesterday(folder)
    return fleets.daily_stations(folder, stations, years), cost


def rewind(folder, service="", more=""):
    # Set aside, not deleted: ext4 is slow to make files while it has many freshly deleted ones.
    if (state := folder / "state").exists():
        for large in state.glob("**/*.db"):
            large.unlink()
        state.rename(tempfile.mkdtemp(dir=folder))
    shutil.copytree(folder / "yesterday", state)
    text = (folder / "config.toml").read_text().replace("[service]", f"[service]\n{service}")
    (folder / "now.toml").write_text(text + more)
    os.sync()


def cycle(folder, service="", command=ONCE, more=""):
    rewind(folder, service, more)
    return run(*command, folder=folder)[0]


def medians(*works, runs=3):
    """They take turns, so that a busy moment falls on all."""
    return [median(times) for times in zip(*([work() for work in works] for _ in range(runs)), strict=True)]


def against(what, ours, theirs):
    print(f"{what}: {ours:.3f} s against {theirs:.3f} s; {theirs / ours:.2f} times as fast")
