"""The figures of docs/performance.md: `python -m tests.benchmarks.speed [--openstef PYTHON] [PART ...]`.

Each compares whole processes side by side, by the median of some runs. It needs faketime and ../shared.
"""

import argparse
import compileall
import os
import sqlite3
import subprocess
import sys
import tarfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import clearcast.cli  # noqa: F401  # It sets the process up as the daemon's is, and must precede NumPy.

# isort: split
import pandas as pd
import requests

from clearcast import config
from clearcast.jobs import retrain, rounds
from tests import kit
from tests.benchmarks import fleets, reading, serving
from tests.benchmarks.timing import (
    CLEARCAST,
    ONCE,
    PLAIN,
    YESTERDAY,
    against,
    at,
    cycle,
    keep_as_yesterday,
    loaded,
    medians,
    new_folder,
    rewind,
    run,
    scratch,
)
from tests.faults.rig import Notices, until
from tests.plants import LIVE
from tests.support import ROOT, SHARED

GUIDED = SHARED / "data/guided"
RELEASE = "41e0511"


def first_load(_):
    for stations in (1, 200):
        plain, ours = loaded(stations, 2, PLAIN)[1][0], loaded(stations)[1][0]
        against(f"First load of {stations}", ours, plain)


def daily(_):
    for stations in (1, 1000):
        theirs, ours = loaded(stations, 2, PLAIN)[0], loaded(stations)[0]
        plain, default, bare = medians(
            lambda theirs=theirs: cycle(theirs, command=PLAIN),
            lambda ours=ours: cycle(ours),
            lambda ours=ours: cycle(ours, "backups = 0"),
        )
        against(f"Daily cycle of {stations}, with the day's backup", default, plain)
        against(f"Daily cycle of {stations}", bare, plain)


def history(_):
    short, long = loaded(1000)[0], loaded(1000, 20)[0]
    for service in ("backups = 0", ""):
        two, twenty = medians(*(lambda f=f, s=service: cycle(f, s) for f in (short, long)), runs=3)
        print(f"Cycle of 1000 ({service}): 2 years {two:.2f} s, 20 years {twenty:.2f} s, {twenty / two:.2f}")


def openstef_s(python, stem, last_date):
    command = [python, Path(__file__).with_name("openstef_fit.py"), stem, last_date]
    every_core = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    fits = (subprocess.check_output(command, env=every_core).split()[-1] for _ in range(3))
    return median(map(float, fits)) if python else float("nan")


def retraining_s(path, when):
    """The weekly job for the configuration's first station, with its reading and writing of the database."""
    settings = config.load(path)
    service = settings.service.model_copy(update={"state_dir": new_folder()})
    settings = config.Config(service=service, slots=settings.slots, stations=settings.stations[:1])
    with rounds.started(settings, lambda: kit.at(when)) as context, context.running("retrain"):
        rounds.once(context)

        def weekly():
            context.db.execute("UPDATE models SET trained_at = trained_at - 7 * 86400")
            began = time.perf_counter()
            retrain.retrain(context, settings.stations)
            return time.perf_counter() - began

        return medians(weekly, runs=11)[0]


def peer(python):
    station_s = openstef_s(python, GUIDED / "surfrad-bon", "2018-12-31")
    against(
        "Retraining a guided station", retraining_s(GUIDED / "config.toml", "2019-01-01 12:00"), station_s
    )
    folder = fleets.two_years_of_a_plant(new_folder())
    plant_s = openstef_s(python, folder / "plant", "2019-06-30")
    against("Retraining a plant", retraining_s(folder / "config.toml", "2019-07-01 12:00"), plant_s)
    seconds, mb = run(*at(pd.Timestamp("2019-06-20 04:00")), *CLEARCAST, "once", folder=folder)
    print(f"First load of that plant: {seconds:.1f} s and {mb:.0f} MB")
    for name, options in (("paper", ()), ("plants", ("--from", "2019-01-01"))):
        seconds, _ = run(*CLEARCAST, "backtest", "--config", SHARED / f"data/{name}/config.toml", *options)
        fits = f"{seconds / station_s:.1f} fits of the station, {seconds / plant_s:.1f} of the plant"
        print(f"Backtest of {name}: {seconds:.1f} s, the time of {fits}")


def plants(_, count=1000):
    """Each with a meter and guidance by quarter-hour, and 60 days of both."""
    folder = new_folder()
    portfolio = fleets.portfolio_toml(fleets.plants(folder, count, fleets.PLANTS_YESTERDAY))
    load_s, load_mb = run(*at(fleets.PLANTS_YESTERDAY), *CLEARCAST, "once", folder=folder)
    print(f"First load of {count} plants: {load_s:.1f} s and {load_mb:.0f} MB")
    keep_as_yesterday(folder)
    fleets.plants(folder, count, fleets.PLANTS_TODAY)
    today, daily_folder = (*at(fleets.PLANTS_TODAY), *ONCE), loaded(count)[0]
    stations, alone, summed = medians(
        lambda: cycle(daily_folder),
        lambda: cycle(folder, command=today),
        lambda: cycle(folder, command=today, more=portfolio),
    )
    print(f"Daily cycle of {count} plants and their portfolio: {summed:.1f} s")
    print(f"  {summed / stations:.2f} times the {stations:.1f} s of daily stations")
    print(f"  the portfolio adds {summed / alone - 1:.0%}")
    rewind(folder, more=portfolio)
    print(f"  its memory: {run(*today, folder=folder)[1]:.0f} MB")
    (folder / "now.toml").write_text((folder / "now.toml").read_text() + LIVE)
    for minutes in (15, 30):  # The first round of a day also makes its bases.
        fleets.plants(folder, count, now := fleets.PLANTS_TODAY + pd.Timedelta(minutes=minutes))
        seconds, mb = run(*at(now), *ONCE, folder=folder)
        print(f"A round of updates: {seconds:.1f} s, {seconds / summed:.2f} of the cycle; {mb:.0f} MB")


def migration(_):
    """From the release's database to the end of the migration, and to the end of that day's `once`."""
    release = new_folder()
    with subprocess.Popen(
        ["git", "archive", RELEASE, "service"], cwd=ROOT, stdout=subprocess.PIPE
    ) as archive:
        tarfile.open(fileobj=archive.stdout, mode="r|").extractall(release, filter="data")  # noqa: SIM115
    folder, _ = loaded(1000, 2, ("env", f"PYTHONPATH={release / 'service'}", *YESTERDAY, *CLEARCAST, "once"))
    prepare = "import pathlib, clearcast.store.connection as c; c.prepare(pathlib.Path('state'))"
    load_s = loaded(1000)[1][0]
    for what, command in (("migration", (sys.executable, "-c", prepare)), ("first `once` after it", ONCE)):
        seconds = cycle(folder, command=command)
        print(f"The {what}, 1000 stations: {seconds:.1f} s, {seconds / load_s:.2f} of their first load")


def growth(_):
    """The larger fleet's first load lies between two of the smaller's, and the cycles take turns."""
    (small, (before_s, _)), (large, (large_s, large_mb)) = loaded(1000), loaded(10000)
    after_s, _ = loaded(1000, 2, ("env", *YESTERDAY, *CLEARCAST, "once"))[1]
    small_s = (before_s + after_s) / 2
    print(f"First load of 10000: {large_s:.0f} s and {large_mb:.0f} MB, {large_s / small_s:.1f} times")
    small_s, large_s = medians(lambda: cycle(small), lambda: cycle(large))
    print(f"Cycle of 1000: {small_s:.2f} s; of 10000: {large_s:.1f} s, {large_s / small_s:.1f} times")
    rewind(large)
    print(f"  its memory: {run(*ONCE, folder=large)[1]:.0f} MB")


def start(_):
    imports = (sys.executable, "-c", "import pvlib, hmmlearn.hmm")
    for stations, words in ((1, "--help"), (1, "status"), (1000, "status"), (1000, "history s00000")):
        cycle(folder := loaded(stations)[0])
        commands = ((*CLEARCAST, *words.split()), imports)
        ours, theirs = medians(*(lambda c=c, f=folder: run(*c, folder=f)[0] for c in commands))
        print(f"{words} with {stations}: {ours:.2f} s, {ours / theirs:.2f} of the imports' {theirs:.2f} s")


def daemon(_):
    """The real daemon on the next morning: files, webhooks, the backup, a scrape and the fleet page."""
    for stations in (1, 1000):
        folder, (load_s, load_mb) = loaded(stations)
        (cycle_s,) = medians(lambda folder=folder: cycle(folder, "backups = 0"), runs=3)
        (folder / "secret").write_text(kit.SECRET)
        with kit.served(kit.Receiver()) as receiver, closing(Notices()) as notices:
            rewind(folder, 'listen = "127.0.0.1:0"', receiver.toml())
            began, command = time.perf_counter(), [*CLEARCAST, "run", "--config", folder / "now.toml"]
            environment = os.environ | {"NOTIFY_SOCKET": notices.address}
            with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
                try:
                    url = notices.url()
                    until(lambda n=stations, r=receiver: len(r.calls) >= n, 900)
                    seconds = time.perf_counter() - began
                    until(lambda f=folder: len(list(f.glob("state/backups/*.db"))) > 1, 900)
                    for path in ("metrics", ""):
                        requests.get(url + path, timeout=60).raise_for_status()
                    peak_kb = Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
                finally:
                    process.terminate()
        with closing(sqlite3.connect(folder / "state/clearcast.db")) as db:
            states = db.execute("SELECT state, count(*) FROM deliveries GROUP BY 1").fetchall()
        print(
            f"{stations}: first load {load_s:.1f} s and {load_mb:.0f} MB; cycle {cycle_s:.2f} s; daemon "
            f"{seconds:.1f} s to the last webhook and {int(peak_kb) * 1024 / 1e6:.0f} MB; {states}; "
            f"database {(folder / 'state/clearcast.db').stat().st_size / 1e6:.0f} MB"
        )


def files(_):
    reading.speed()
    install = kit.Install(new_folder())
    path = install.folder / "rome.csv"
    path.write_text("time_utc_end,ghi_w_m2\n")
    for year in range(10):
        reading.append_minutes(path, year * 365, 365)
    plain = run(sys.executable, "-c", f"import pandas; pandas.read_csv('{path}', parse_dates=[0])")
    for what, cost in (("read_csv", plain), ("once", run(*CLEARCAST, "once", folder=install.folder))):
        print(f"  as a process, {what}: {cost[0]:.1f} s and {cost[1]:.0f} MB")


def pages(_):
    cycle(folder := loaded(1000)[0])
    serving.measure(folder / "config.toml")


PARTS = {
    part.__name__: part
    for part in (first_load, daily, peer, plants, migration, files, start, pages, daemon, history, growth)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--openstef", metavar="PYTHON", help="one that has OpenSTEF 4.7")
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    compileall.compile_dir(ROOT / "service", quiet=1)
    with scratch:
        for name in arguments.parts:
            PARTS[name](arguments.openstef)
