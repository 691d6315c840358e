"""The power figures of docs/accuracy.md: `python -m tests.benchmarks.power_accuracy [CASE ...]`.

Each case is a backtest, scored by ../shared/tools/score_power.py over the span of the set's scoring.json.
"""

import json
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pvlib
import tomlkit

from tests.benchmarks.accuracy import DATA, tool

SHORT_COST, LONG_COST = 30, 10
LEADS_MIN = [15, 60, 120, 240]
LOWEST_SUN_DEG = 5  # For the share inside P10 to P90, as in the set's own scorer.


def with_bid_and_updates(config):
    config["slots"][0]["bid"] = {"short_cost": SHORT_COST, "long_cost": LONG_COST}
    config["slots"].append({"name": "live", "every_minutes": 15})


def without(key):
    return lambda config: [station.pop(key) for station in config["stations"]]


CASES = {
    "plants": ("plants", with_bid_and_updates),
    "plants, no plant stated": ("plants", without("plant")),
    "plants, no guidance": ("plants", without("guidance")),
    "gefcom": ("gefcom", None),
    "snow": ("snow", None),
}


def backtest(name, change, folder):
    """The table of `--power-out`, and what the command printed."""
    for table in (DATA / name).glob("*.csv"):
        (folder / table.name).symlink_to(table)
    config = tomllib.loads((DATA / name / "config.toml").read_text())
    if change:
        change(config)
    (folder / "config.toml").write_text(tomlkit.dumps(config))
    first = pd.Timestamp(rules_of(name)["from"]).tz_convert(config["stations"][0]["timezone"])
    command = ["-m", "clearcast", "backtest", "--from", f"{first:%Y-%m-%d}", "--power-out", "power.csv"]
    printed = subprocess.check_output([sys.executable, *command], cwd=folder, text=True)
    return pd.read_csv(folder / "power.csv", parse_dates=["issued_at", "time_utc_end"]), printed


def rules_of(name):
    return json.loads((DATA / name / "scoring.json").read_text())


def scored_daylight(name, table):
    rules, sites = rules_of(name), pd.read_csv(DATA / name / "stations.csv", index_col="id")
    table = table[table.time_utc_end.between(rules["from"], rules["to"]) & table.measured.notna()].copy()
    for station, rows in table.groupby("station"):
        site = sites.loc[rules["portfolios"].get(station, [station])[0]]
        ends = pd.DatetimeIndex(rows.time_utc_end.unique()).sort_values()
        middles = ends - ends.diff().min() / 2
        elevation = pvlib.solarposition.get_solarposition(middles, site.latitude, site.longitude).elevation
        table.loc[rows.index, "sun"] = elevation.set_axis(ends)[rows.time_utc_end].to_numpy()
    inside = table.measured.between(table.p10, table.p90).astype(float)
    table["inside"] = inside.where(table.sun > LOWEST_SUN_DEG)
    table["error"] = (table.p50 - table.measured).abs()
    return table[table.sun > 0]


def imbalance_cost(table, column):
    excess = table[column] - table.measured
    return np.maximum(SHORT_COST * excess, -LONG_COST * excess).groupby(table.station).sum()


def show_bids_and_updates(table):
    ahead, updates = table[table.days_ahead > 0], table[table.days_ahead == 0]
    show("The bid's cost over P50's", imbalance_cost(ahead, "bid") / imbalance_cost(ahead, "p50"))
    updates = updates.assign(lead=(updates.time_utc_end - updates.issued_at) // pd.Timedelta(minutes=1))
    both = updates[updates.lead.isin(LEADS_MIN)].merge(
        ahead, on=["station", "time_utc_end"], suffixes=("", "_ahead")
    )
    means = both.groupby(["station", "lead"])[["error", "error_ahead", "inside"]].mean()
    show("Updates' MAE over the day-ahead forecast's", (means.error / means.error_ahead).unstack())
    show("Updates inside P10 to P90", means.inside.unstack())


def show(title, table):
    print(title, table.round(3).to_string(), sep="\n", flush=True)


def main(cases):
    for case in cases:
        name, change = CASES[case]
        with tempfile.TemporaryDirectory() as scratch:
            table, printed = backtest(name, change, Path(scratch))
            table[table.days_ahead > 0].to_csv(ahead := Path(scratch, "ahead.csv"), index=False)
            show(case, pd.DataFrame(tool("score_power.py", name, ahead)).T)
        if change is with_bid_and_updates:
            show_bids_and_updates(scored_daylight(name, table))
            print(printed)  # It has the references, the money and the days' energy.


if __name__ == "__main__":
    main(sys.argv[1:] or CASES)
