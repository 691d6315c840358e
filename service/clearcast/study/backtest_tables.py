"""A station's folds as the tables of `--out` and `--profile-out`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.config.slots import USUAL_PERCENTILES
from clearcast.forecasting.walk import Fold
from clearcast.series.lookup import find_rows
from clearcast.tables import concat_stations
from clearcast.times import HOUR_S
from clearcast.times.columns import day_starts, unix_seconds

COLUMNS = [
    *("station", "slot", "days_ahead", "date", "model", "classes", "forecast", "observed", "index"),
    *("p1", "p2", "p3", "index_p10", "index_p50", "index_p90"),
]
_OF_REQUEST = [
    "station",
    "slot",
    "days_ahead",
    "date",
    "own",
    "ghi_clear_wh_m2",
    "missing_guidance",
    "old_guidance",
]


def class_rows(folds: Sequence[Fold], days: pd.DataFrame) -> pd.DataFrame:
    """COLUMNS, with `clear_sky_wh_m2`, `missing_guidance` and `old_guidance`. `days` has what was observed."""
    folds = [fold for fold in folds if len(fold.by_model)]
    if not folds:
        return pd.DataFrame(columns=[*COLUMNS, "clear_sky_wh_m2"])
    requests = concat_stations(fold.requests for fold in folds)[_OF_REQUEST]
    made = concat_stations(fold.by_model for fold in folds)
    first_request = np.cumsum([0, *(len(fold.requests) for fold in folds[:-1])])
    rows_each = [len(fold.by_model) for fold in folds]
    table = requests.take(made["request"] + np.repeat(first_request, rows_each)).reset_index(drop=True)
    table = table.rename(columns={"ghi_clear_wh_m2": "clear_sky_wh_m2"}).astype({"station": str})
    observed = days["clearsky_index"].to_numpy() if len(days) else []
    index = np.append(observed, np.nan)[find_rows(days, table, "date")]
    table = table.assign(model=made["model"].astype(str), index=index, **made.filter(like="index_p"))

    parts = []
    for count, key in ((2, "two"), (3, "three")):
        thresholds = np.repeat([getattr(fold.classes, key) for fold in folds], rows_each, axis=0)
        observed_class = np.where(np.isnan(index), np.nan, (index[:, None] >= thresholds).sum(axis=1) + 1)
        probabilities = {f"p{n}": made.get(f"p{n}_of_{count}", np.nan) for n in (1, 2, 3)}
        parts.append(
            table.assign(
                classes=count, forecast=made[f"class_{count}"], observed=observed_class, **probabilities
            )
        )
    return pd.concat(parts, ignore_index=True).query("own").drop(columns="own")


def profile_rows(folds: Sequence[Fold], station: Station) -> pd.DataFrame:
    """GHI by hour. A quarter-hourly profile is averaged."""
    parts = []
    for fold in folds:
        if fold.ghi:
            quantiles = fold.ghi.at([percentile / 100 for percentile in USUAL_PERCENTILES])
            requests = fold.requests.take(fold.ghi.intervals["request"]).reset_index(drop=True)
            table = requests[["station", "slot", "days_ahead", "date", "own", "no_sun"]]
            table[[f"p{percentile}" for percentile in USUAL_PERCENTILES]] = quantiles.to_numpy()
            parts.append(
                table.assign(time_utc_end=fold.ghi.intervals["end"], start=fold.ghi.intervals["start"])
            )
    table = concat_stations(parts)
    if table.empty:
        return table
    hour = (unix_seconds(table["start"]) - unix_seconds(day_starts({station.id: station}, table))) // HOUR_S
    table = table.assign(hour=hour).query("own and not no_sun")
    how = {"time_utc_end": "last"} | {f"p{percentile}": "mean" for percentile in USUAL_PERCENTILES}
    hours = table.groupby(["station", "slot", "days_ahead", "date", "hour"], observed=True, sort=False).agg(
        how
    )
    return hours.reset_index().drop(columns=["date", "hour"])
