"""A station's folds as the tables of `--out` and `--profile-out`, and writing such tables."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.config.slots import USUAL_PERCENTILES
from clearcast.forecasting.walk import Fold
from clearcast.guidance.by_model import OLD_H
from clearcast.series.classes import classify
from clearcast.series.lookup import find_rows
from clearcast.series.quantities import GHI
from clearcast.tables import concat_stations
from clearcast.times import HOUR_S
from clearcast.times.columns import day_starts, unix_seconds

WHICH_FORECAST = ["station", "slot", "days_ahead", "date"]
COLUMNS = [
    *WHICH_FORECAST,
    *("model", "classes", "forecast", "observed", "index"),
    *("p1", "p2", "p3", "index_p10", "index_p50", "index_p90"),
]
PERCENTILE_COLUMNS = [f"p{percentile}" for percentile in USUAL_PERCENTILES]
PROFILE_COLUMNS = ["station", "slot", "days_ahead", "time_utc_end", *PERCENTILE_COLUMNS]
INDEX_DECIMALS, GHI_DECIMALS = 4, 1
POWER_DECIMALS = 4  # A tenth of a watt, for the dawn of a 1 kW roof.

# Why a forecast had no guidance. The first that holds is given.
NO_GUIDANCE = pd.CategoricalDtype(
    [
        "the station has no `guidance`",
        "its values cannot be true (see `clearcast check`)",
        f"it was over {OLD_H} hours old",
        "its source has none for the day",
        "it came only after the slot's time",
        "it covered too little of the day",
    ]
)


def request_rows(
    folds: Sequence[Fold], station: Station, days: pd.DataFrame, guidance: pd.DataFrame
) -> pd.DataFrame:
    """A row for each forecast of a whole day that was asked of the folds, in their order.

    It has WHICH_FORECAST, `own`, `clear_sky_wh_m2`, `little_history`, `archived`, `no_guidance` (one of
    NO_GUIDANCE, or NaN), and from `days` the observed `index` and its `flag`.
    """
    requests = concat_stations(fold.requests for fold in folds)
    if requests.empty:
        return requests
    observed = days.reindex(columns=["clearsky_index", "flag"]).reset_index(drop=True)
    observed = observed.reindex(find_rows(days, requests, "date"))
    return requests[[*WHICH_FORECAST, "own", "little_history", "archived"]].assign(
        station=station.id,
        clear_sky_wh_m2=requests["ghi_clear_wh_m2"],
        index=observed["clearsky_index"].to_numpy(),
        flag=observed["flag"].astype(object).fillna("missing").to_numpy(),
        no_guidance=_why_no_guidance(requests, station, guidance),
    )


def _why_no_guidance(requests: pd.DataFrame, station: Station, guidance: pd.DataFrame) -> pd.Categorical:
    first_available_s = pd.Series(np.nan, requests.index)
    if len(guidance):
        sunlit = guidance[guidance[GHI] > 0]  # The run before often reaches into the night.
        available_s = pd.Series(unix_seconds(sunlit["available_at"]), sunlit["date"])
        first_available_s = requests["date"].map(available_s.groupby(level=0).min())
    holds = [
        np.full(len(requests), station.guidance is None),
        requests["guidance_ruled_out"],
        requests["old_guidance"],
        first_available_s.isna(),
        first_available_s > unix_seconds(requests["issue_time"]),
        np.ones(len(requests), bool),
    ]
    codes = np.where(requests["guidance_index"].isna(), np.array(holds).argmax(axis=0), -1)
    return pd.Categorical.from_codes(codes, dtype=NO_GUIDANCE)


def class_rows(folds: Sequence[Fold], requests: pd.DataFrame) -> pd.DataFrame:
    """COLUMNS and `clear_sky_wh_m2`, for the station's own forecasts. `requests` are its `request_rows`."""
    parts, first_row = [], 0
    for fold in folds:
        if len(made := fold.by_model):
            row = first_row + made["request"].to_numpy()
            index = requests["index"].to_numpy()[row]
            observed = {
                "observed_2": classify(index, fold.classes.two),
                "observed_3": classify(index, fold.classes.three),
            }
            parts.append(made.assign(request=row, **observed))
        first_row += len(fold.requests)
    if not parts:
        return pd.DataFrame(columns=[*COLUMNS, "clear_sky_wh_m2"])
    table = concat_stations(parts).astype({"model": str}).join(requests, on="request")
    table = table[table["own"]]
    by_count = [
        table.assign(
            classes=count,
            forecast=table[f"class_{count}"],
            observed=table[f"observed_{count}"].where(table["index"].notna()),
            **{f"p{n}": table.get(f"p{n}_of_{count}", np.nan) for n in (1, 2, 3)},
        )[[*COLUMNS, "clear_sky_wh_m2"]]
        for count in (2, 3)
    ]
    return pd.concat(by_count, ignore_index=True)


def profile_rows(folds: Sequence[Fold], station: Station) -> pd.DataFrame:
    """PROFILE_COLUMNS: GHI by hour. A quarter-hourly profile is averaged."""
    parts = []
    for fold in folds:
        if fold.ghi:
            intervals = fold.ghi.intervals
            quantiles = fold.ghi.at([percentile / 100 for percentile in USUAL_PERCENTILES])
            table = fold.requests[[*WHICH_FORECAST, "own", "no_sun"]].take(intervals["request"].to_numpy())
            table[PERCENTILE_COLUMNS] = quantiles.to_numpy()
            parts.append(table.assign(time_utc_end=intervals["end"].array, start=intervals["start"].array))
    table = concat_stations(parts)
    if table.empty:
        return pd.DataFrame(columns=PROFILE_COLUMNS)
    into_day_s = unix_seconds(table["start"]) - unix_seconds(day_starts({station.id: station}, table))
    table = table.assign(hour=into_day_s // HOUR_S).query("own and not no_sun")
    by_hour = table.groupby([*WHICH_FORECAST, "hour"], observed=True, sort=False)
    hours = by_hour.agg({"time_utc_end": "last"} | dict.fromkeys(PERCENTILE_COLUMNS, "mean"))
    return hours.reset_index()[PROFILE_COLUMNS]


def write_csv(table: pd.DataFrame, path: Path, decimals: int) -> None:
    """With moments in ISO 8601. `to_csv`'s own `date_format` and `float_format` are several times slower."""
    numbers = (
        table.select_dtypes(["float32", "float64"]).astype(float).round(decimals) + 0
    )  # Which makes -0.0 plain.
    moments = {
        name: np.datetime_as_string(unix_seconds(column).astype("datetime64[s]"), timezone="UTC")
        for name, column in table.select_dtypes("datetimetz").items()
    }
    table.assign(**dict(numbers.items()), **moments).to_csv(path, index=False)  # type: ignore[arg-type]
