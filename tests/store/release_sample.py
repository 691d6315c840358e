"""A state folder as the first release left it, with one station of each kind and made-up weather.

    python -m tests.store.release_sample PATH    # PATH holds that release's package, `clearcast`

It was written once, and never changes.
"""

import os
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from clearcast.config import Site
from tests import kit
from tests.faults.rig import ANY_PORT
from tests.jobs.test_forecast import PLANT, guidance

SAMPLE = Path(__file__).with_name("version-1-state.tar.xz")
DENVER = Site(latitude=39.7, longitude=-105, timezone="America/Denver")  # It lies at 1,600 m.
HALLEY = Site(latitude=-75.6, longitude=-26.2, altitude_m=30, timezone="UTC")  # In polar night.
LAST_RUN = "2025-06-03 06:00"
STATIONS = {
    "daily": kit.station_toml(
        "daily", more='thresholds = "balanced"\nexclude = [{ from = 2025-04-01, to = 2025-04-03 }]'
    ),
    "hourly": kit.station_toml("hourly", more=PLANT),
    "minutes": kit.station_toml("minutes", more="profile_minutes = 15"),
    "guided": kit.station_toml("guided", more='guidance = { kind = "table", path = "guidance.csv" }'),
    "denver": kit.station_toml("denver", DENVER, 'thresholds = "balanced"'),
    "polar": kit.station_toml("polar", HALLEY),
}
_ONCE = """import sys, pathlib; from clearcast import config; from clearcast.jobs import rounds
with rounds.started(config.load(pathlib.Path(sys.argv[1])), lambda: float(sys.argv[2])) as context:
    rounds.once(context)"""


def configure(install, *more):
    install.configure(ANY_PORT, *STATIONS.values(), *more)


def tables():
    random, last = np.random.default_rng(0), "2025-06-06"
    daily, hourly = kit.daily("2025-01-01", last), kit.subdaily("2025-03-25", last, seed=1)
    daily = daily.assign(temp_c=random.integers(5, 25, len(daily))).drop(index=[40, 41])
    hourly = hourly.assign(humidity_pct=random.integers(40, 90, len(hourly))).drop(index=range(490, 495))
    quarters = kit.subdaily("2025-05-28", last, seed=2, minutes=15)
    ends = pd.to_datetime(quarters["time_utc_end"]).dt.as_unit("s").astype("int64").to_numpy()
    minute_ends = np.arange(ends[0] - 840, ends[-1] + 1, 60)
    minutes = {
        "time_utc_end": kit.stamps(minute_ends),
        "ghi_w_m2": np.interp(minute_ends, ends - 420, quarters["ghi_w_m2"]).round(1),
    }
    guided = kit.daily("2025-04-01", last, seed=3)
    said = [kit.weather(len(guided), 3) + random.normal(0, 0.08, len(guided)) for _ in "ab"]
    runs = [guidance("2025-04-01", last, index.clip(0.1, 1.05), 30).round({"ghi_w_m2": 0}) for index in said]
    runs = pd.concat([run.assign(model=name) for name, run in zip("ab", runs, strict=True)])
    return {
        "daily": daily,
        "hourly": hourly,
        "minutes": pd.DataFrame(minutes),
        "guided": guided,
        "guidance": runs[~runs["time_utc_end"].str.startswith("2025-06-01")],
        "denver": kit.daily("2025-01-01", last, site=DENVER.model_copy(update={"altitude_m": 1600}), seed=4),
        "polar": kit.daily("2025-03-01", last, site=HALLEY, seed=5),
        "removed": kit.daily("2025-05-01", last, seed=6),
    }


def write_sources(install, when):
    """What is known at that time in Rome."""
    now = pd.Timestamp(kit.at(when), unit="s", tz="UTC")
    for name, table in tables().items():
        if "date" in table:
            known_at = pd.to_datetime(table["date"], utc=True) + pd.Timedelta(
                hours=30 if name == "denver" else 24
            )
        else:
            known_at = pd.to_datetime(table.get("available_utc", table["time_utc_end"]))
        install.write(table[known_at <= now], name)


def unpack(install):
    with tarfile.open(SAMPLE) as sample:
        sample.extractall(install.state, filter="data")


def main(release):
    def once(when):
        write_sources(install, when)
        command = [sys.executable, "-c", _ONCE, install.path, str(kit.at(when))]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": release}, check=True)

    with TemporaryDirectory() as folder, kit.served(kit.Receiver()) as receiver:
        install = kit.Install(Path(folder))
        configure(install, kit.station_toml("removed"), receiver.toml())
        once("2025-05-31 06:00")
        configure(install, receiver.toml())
        once("2025-06-01 06:00")
        receiver.answers.append((503, {}))  # So that it has misses, scores and pending deliveries.
        once(LAST_RUN)
        with closing(sqlite3.connect(install.state / "clearcast.db")) as db:
            db.execute("VACUUM")
        with tarfile.open(SAMPLE, "w:xz") as sample:
            for name in ("clearcast.db", "forecasts"):
                sample.add(install.state / name, name)
    print(SAMPLE)


if __name__ == "__main__":
    main(sys.argv[1])
