"""The table of docs/review.md: the review's methods a day ahead, and 1 to 48 hours ahead.

    python -m tests.benchmarks.review_methods [--hours 1 6 24 48] [--models foba cubist]

Each station's third year is scored after one fit on the two before it. Figures are means over stations.
"""

import argparse
import time
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from clearcast.config import load
from clearcast.features.patterns import LAGS, patterns
from clearcast.forecasting.schedule import lead_requests, leads_of
from clearcast.forecasting.walk import Plan
from clearcast.loading import read_station
from clearcast.models.catalog import CHALLENGERS, build
from clearcast.scoring.errors import error_metrics
from clearcast.series.lookup import find_rows
from clearcast.series.quantities import WEATHER
from clearcast.solar.clear_sky import clear_sky_quarters
from clearcast.study.backtest import backtest
from clearcast.study.summary import summarise
from clearcast.times import HOUR_S, QUARTERS_PER_HOUR, YEAR_DAYS
from clearcast.times.columns import day_numbers, unix_seconds
from tests.support import SHARED

METHODS = [name for name, entry in CHALLENGERS.items() if entry.factory.startswith("review.")]
DAYLIGHT_W_M2 = 100  # Under a lower clear sky, an hour's index is mostly noise.
TRAINING_HOURS = 2000  # A seeded sample: the kernel and spectral methods cost more than the square of this.


def stations(folder):
    """Each station's records, its first lead, and the first day of its scored year, counted from 1970."""
    config = load(folder / "config.toml")
    for station in config.stations:
        records = read_station(station, time.time()).records
        year = records.days["date"].median().year + 1
        yield records, leads_of(config, station)[0], (date(year, 1, 1) - date(1970, 1, 1)).days


def good_days(records):
    return records.days.dropna(subset="clearsky_index")


def daily_patterns(records, lead):
    """The backtest's frame for the good days, and their index."""
    (station,), good = records.stations, good_days(records)
    return patterns(records, lead_requests(station, [lead], good["date"])), good["clearsky_index"].to_numpy()


def good_hours(records):
    """The daylight hours of the good days, by hours since 1970."""
    sky = clear_sky_quarters(records.stations, good_days(records))
    measured = records.readings.reindex(index=find_rows(records.readings, sky, "start"))
    day = day_numbers(sky["date"])
    quarters = pd.DataFrame(
        {
            "day": day,
            "ghi": measured["sound_ghi_w_m2"].to_numpy(),
            "month": sky["date"].dt.month,
            "season_sin": np.sin(day * 2 * np.pi / YEAR_DAYS),
            "season_cos": np.cos(day * 2 * np.pi / YEAR_DAYS),
            "clear_sky_wh_m2": sky["ghi_clear_w_m2"],
            "top_wh_m2": sky["ghi_extra_w_m2"],
            "day_length_h": (sky["ghi_extra_w_m2"] > 0).groupby(day).transform("sum") / QUARTERS_PER_HOUR,
            **{name: measured[name].to_numpy() if name in measured else np.nan for name in WEATHER},
        },
        dtype=float,
    )
    by_hour = quarters.groupby(unix_seconds(sky["start"]) // HOUR_S)
    hours = by_hour.mean()[by_hour["ghi"].count() == QUARTERS_PER_HOUR].astype({"month": int})
    hours = hours[hours["clear_sky_wh_m2"] >= DAYLIGHT_W_M2]
    return hours.assign(index=hours["ghi"] / hours["clear_sky_wh_m2"])


def hourly_patterns(hours, ahead):
    """The same frame with hours for days: the lags are the good hours that ended `ahead` hours before."""
    last = np.searchsorted(hours.index, hours.index - ahead, side="right") - 1
    target, last = hours[last >= LAGS], last[last >= LAGS]
    known = hours.iloc[last].set_axis(target.index)
    sun = ["clear_sky_wh_m2", "top_wh_m2", "day_length_h"]
    X = pd.concat(
        [
            target[["month", "season_sin", "season_cos", *sun]],
            known[sun].add_prefix("last_"),
            known[[*WEATHER]],
        ],
        axis=1,
    ).assign(
        gap=(target.index - hours.index[last]) / 24,
        sunshine_h=known["sunshine_h"] * 4 * known["day_length_h"],  # The last hour's share, over a day.
        **{f"lag_{n + 1}": hours["index"].to_numpy()[last - n] for n in range(LAGS)},
        **{f"part_{n}": np.nan for n in range(1, 5)},
    )
    return X, target


def hours_ahead(folder, names, horizons):
    """RMSE skill over clear-sky persistence, which carries the last good hour's index forward."""
    rows = []
    for records, _, first_day in stations(folder):
        hours = good_hours(records)
        for ahead in horizons:
            X, target = hourly_patterns(hours, ahead)
            scored = target["day"] >= first_day
            earlier = np.flatnonzero(target.index <= target.index[scored][0] - ahead)
            seen = np.sort(np.random.default_rng(0).permutation(earlier)[:TRAINING_HOURS])
            clear, observed = target[scored][["clear_sky_wh_m2", "ghi"]].to_numpy().T
            for name in names:
                model = build(name, ()).fit(X.iloc[seen], target["index"].to_numpy()[seen])
                forecast, persistence = model.predict(X[scored]), X["lag_1"][scored].to_numpy()
                skill = error_metrics(forecast * clear, observed, persistence * clear)["forecast_skill"]
                rows.append((name, ahead, skill))
    table = pd.DataFrame(rows, columns=["model", "ahead", "skill"])
    return table.pivot_table("skill", "model", "ahead").add_suffix(" h")


def day_ahead(folder, names):
    """What `clearcast backtest --retrain never` reports."""
    plan = Plan(weekly=False, challengers=tuple(names))
    outcome = backtest(load(folder / "config.toml"), 2, plan, time.time(), lambda: None)
    if outcome.failures:
        raise SystemExit("\n".join(outcome.failures))
    table = summarise(pd.concat(outcome.forecasts, ignore_index=True)).set_index("model")
    columns = {
        "cr_2": "CR 2",
        "cr_3": "CR 3",
        "nrmse": "nRMSE",
        "forecast_skill": "1 day",
        "inside": "Inside",
    }
    return table.loc[[*names, "persistence"], list(columns)].rename(columns=columns)


def fit_times(folder, names):
    """The median processor time of a fit on two years, over every ninth station."""
    rows = []
    for records, lead, first_day in list(stations(folder))[::9]:
        X, y = daily_patterns(records, lead)
        for name in names:
            model, start = build(name, ()), time.process_time()
            model.fit(X[X.index < first_day], y[X.index < first_day])
            rows.append((name, 1000 * (time.process_time() - start)))
    times = pd.DataFrame(rows, columns=["model", "Fit, ms"]).groupby("model").median()
    return times.round().astype(int).astype(str)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--daily", type=Path, default=SHARED / "data/paper", help="a folder with config.toml")
    parser.add_argument("--hourly", type=Path, default=SHARED / "data/hourly", help="likewise, sub-daily")
    parser.add_argument(
        "--hours", type=int, nargs="+", default=[1, 6, 24, 48], choices=range(1, 49), metavar="H"
    )
    parser.add_argument("--models", nargs="+", default=METHODS, choices=METHODS, metavar="NAME")
    given = parser.parse_args()
    with threadpool_limits(1):
        table = day_ahead(given.daily, given.models)
        table = table.join(hours_ahead(given.hourly, given.models, given.hours))
        table = table.join(fit_times(given.daily, given.models))
    print(table.sort_values("1 day", ascending=False).to_string(float_format="%.3f", na_rep="-"))


if __name__ == "__main__":
    main()
