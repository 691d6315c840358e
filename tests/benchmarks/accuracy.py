"""The sky's figures in docs/accuracy.md: `python -m tests.benchmarks.accuracy [--left-out] [CASE ...]`.

Each case is a backtest, scored by ../shared/tools/score.py against the set's own truth. With `--left-out`,
the networks are pretrained again without the scored stations, which needs the `pretrain` extra.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd

from clearcast.models import pretrained
from tests.support import ROOT, SHARED

DATA = SHARED / "data"
MIDNIGHT = '[[slots]]\nname = "midnight"\nat = "00:05"\ndays_ahead = [0]\n'
NOON = '[[slots]]\nname = "noon"\nat = "11:30"\ndays_ahead = [1, 2, 3, 4, 5, 6, 7]\n'
# Runs the command with other priors, in one process so that they hold throughout.
WITH_PRIORS = """
import os, pathlib, sys
from clearcast.cli import app
from clearcast.models import pretrained
os.environ["JOBLIB_MULTIPROCESSING"] = "0"
pretrained.FOLDER = pathlib.Path(sys.argv.pop(1))
app()
"""


def prepare(name, folder, slots=MIDNIGHT, defaults="", source=None, guidance=None, only=None):
    """A copy of a set, with its tables changed by `source` and `guidance`; `guidance=False` leaves it out."""
    folder.mkdir(exist_ok=True)
    text = f"{slots}\n[defaults]\n{defaults}\n"
    years = pd.read_csv(DATA / name / "stations.csv", index_col="id").test_year
    for station in tomllib.loads((DATA / name / "config.toml").read_text())["stations"]:
        if only is not None and station["id"] not in only:
            continue
        text += "[[stations]]\n"
        for key, value in station.items():
            if key not in ("source", "guidance"):
                text += f"{key} = {json.dumps(value)}\n"
            elif (change := {"source": source, "guidance": guidance}[key]) is not False:
                table = pd.read_csv(DATA / name / value["path"])
                table = change(table, station, years[station["id"]]) if change else table
                table.to_csv(folder / value["path"], index=False)
                text += f'{key} = {{ kind = "table", path = "{value["path"]}" }}\n'
    (folder / "config.toml").write_text(text)
    return folder


def backtest(folder, *options, priors=None):
    command = ["-c", WITH_PRIORS, priors] if priors else ["-m", "clearcast"]
    files = ["--config", folder / "config.toml", "--out", folder / "out.csv"]
    subprocess.run(
        [sys.executable, *command, "backtest", *files, *options], check=True, stdout=subprocess.DEVNULL
    )
    return folder / "out.csv"


def tool(script, name, out):
    command = [sys.executable, SHARED / "tools" / script, DATA / name, out, "--json"]
    return json.loads(subprocess.check_output(command))


def show(case, name, out):
    scores = pd.DataFrame(tool("score.py", name, out))
    for (slot, lead, model), rows in scores.sort_values("classes").groupby(["slot", "days_ahead", "model"]):
        cr, brier = (" / ".join(f"{value:.4f}" for value in rows[column]) for column in ("cr", "brier"))
        inside, won = rows["inside"].iloc[0], rows["stations_won"].iloc[0]
        print(
            f"| {case} | {slot}, day {lead} | {model} | {cr} | {brier} | {inside:.1%} | {won:.0%} |",
            flush=True,
        )


def local_days(table, station):
    middle = pd.to_datetime(table.time_utc_end) - pd.Timedelta("30min")
    return middle.dt.tz_convert(station["timezone"]).dt.strftime("%Y-%m-%d")


def scored_year(table, station, year):
    return table[(table.date if "date" in table else local_days(table, station)).str.startswith(str(year))]


def as_daily(table, station, _):
    """Daily totals of whole days, so that the last hours cannot help."""
    days = table.groupby(local_days(table, station).rename("date"))
    how = {"temp_min_c": "min", "temp_max_c": "max", "precip_mm": "sum"}
    daily = days.agg({column: how.get(column, "mean") for column in table.columns[2:]} | {"ghi_w_m2": "sum"})
    return daily.rename(columns={"ghi_w_m2": "ghi_wh_m2"})[days.ghi_w_m2.count() >= 22].reset_index()


def from_2019(table, *_):
    return table[table.time_utc_end >= "2019"]


def shuffled(table, *_):
    days = table.ghi_w_m2.to_numpy()[: len(table) // 24 * 24].reshape(-1, 24)
    return table[: days.size].assign(ghi_w_m2=np.random.default_rng(0).permutation(days).ravel())


CASES = {
    "paper": ("paper", {}),
    "paper, default slots": ("paper", {"slots": ""}),
    "paper, a week late": ("paper", {"defaults": 'source = { kind = "table", delay_hours = 168 }'}),
    "paper, both": ("paper", {"slots": "", "defaults": 'source = { kind = "table", delay_hours = 168 }'}),
    "neighbours": ("neighbours", {}),
    "neighbours, alone": ("neighbours", {"defaults": "neighbours = 0"}),
    "hourly": ("hourly", {}),
    "hourly, as daily totals": ("hourly", {"source": as_daily}),
    "guided": ("guided", {}),
    "guided, no guidance": ("guided", {"guidance": False}),
    "guided, shuffled": ("guided", {"guidance": shuffled}),
    "guided, scaled by 1.2": ("guided", {"guidance": lambda t, *_: t.assign(ghi_w_m2=t.ghi_w_m2 * 1.2)}),
    "guided-rough": ("guided-rough", {}),
    "paper, new station": ("paper", {"source": scored_year}),
    "guided, new station": ("guided", {"source": scored_year, "guidance": scored_year}),
    "leads": ("leads", {"slots": NOON}),
    "leads, new station": ("leads", {"slots": NOON, "guidance": from_2019}),
}
OPTIONS = {
    "paper, new station": ["--train-years", "0"],
    "guided, new station": ["--train-years", "0"],
    "leads": ["--from", "2019-01-01"],
    "leads, new station": ["--from", "2019-01-01", "--retrain", "never"],
}
WITH_HOURS = ("guided", "guided, no guidance", "leads")


def left_out(name, folder):
    """Each station from its first day, with priors that saw no station within 300 km of it."""
    sites = pd.read_csv(DATA / name / "stations.csv", index_col="id")
    every = pd.concat(
        [pd.read_csv(DATA / other / "stations.csv") for other in ("archive", "guided", "hourly")]
    )
    groups = np.array_split(sites.sort_values("longitude").index.to_numpy(), 7 if name == "guided" else 6)
    parts = []
    for group in groups:
        north = every.latitude.to_numpy()[:, None] - sites.latitude[group].to_numpy()
        east = every.longitude.to_numpy()[:, None] - sites.longitude[group].to_numpy()
        km = 111 * np.hypot(north, east * np.cos(np.radians(every.latitude.to_numpy()))[:, None])
        priors = shutil.copytree(str(pretrained.FOLDER), folder / "priors", dirs_exist_ok=True)
        which = ["history", "guided"] if name == "guided" else ["history"]
        options = ["--out", priors, "--only", *which, "--without", *every.id[km.min(axis=1) < 300]]
        pretrain = [sys.executable, "-m", "tools.pretrain", DATA, *options]
        subprocess.run(pretrain, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
        prepared = prepare(name, folder / "set", source=scored_year, guidance=scored_year, only=set(group))
        parts.append(pd.read_csv(backtest(prepared, "--train-years", "0", priors=priors)))
    pd.concat(parts).to_csv(folder / "all.csv", index=False)
    show(f"{name}, left out", name, folder / "all.csv")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--left-out", action="store_true", help="new stations that no network has seen")
    arguments = parser.parse_args()
    print("| Case | Slot | Model | CR | Brier | Inside P10 to P90 | Stations that beat persistence |")
    for case in ("paper", "guided") if arguments.left_out else arguments.cases:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            if arguments.left_out:
                left_out(case, folder)
                continue
            name, changes = CASES[case]
            hours = ["--profile-out", folder / "hours.csv"] if case in WITH_HOURS else []
            show(case, name, backtest(prepare(name, folder, **changes), *OPTIONS.get(case, []), *hours))
            if hours:
                profile = pd.read_csv(hours[1])
                profile[profile.days_ahead == profile.days_ahead.min()].to_csv(hours[1], index=False)
                print(f"{case}, hourly GHI:", tool("score_profile.py", name, hours[1]), flush=True)


if __name__ == "__main__":
    main()
