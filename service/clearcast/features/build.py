"""The one feature builder, for live forecasts, training, backtests and pretraining."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.features import history
from clearcast.features.arrays import feature_table
from clearcast.features.guided import guidance_features
from clearcast.features.known_days import KnownDays, known_days
from clearcast.features.local import local_features
from clearcast.models import hmm, pretrained
from clearcast.models.distribution import IndexDistribution
from clearcast.series.quantities import GHI
from clearcast.series.records import Records
from clearcast.solar.clear_sky import NO_SUN_WH_M2, clear_sky_quarters
from clearcast.tables import Ints, Mask, consecutive, per_row
from clearcast.times.columns import as_dates

BRIGHT_DAY_LEVEL = 0.9  # This quantile of the history model tells how bright the station's clear days are.
_SEASON = ("summer_declination_rad", "summer_approach_rad_per_day", "ghi_clear_wh_m2")


@dataclass(frozen=True)
class Features:
    """What was known at each request's issue time. Every table has the rows of `requests`."""

    stations: Mapping[str, Station]
    requests: pd.DataFrame
    # `ghi_clear_wh_m2`, `no_sun`; `last_observed_date`, its `last_index`, `gap_days` to the target, and
    # `old_measurements`; `guidance_index` (the models' plain mean), `combined_index`, `guidance_lead_h`,
    # `archived`; and why there is no guidance: `missing_guidance`, `old_guidance`, `guidance_ruled_out`.
    days: pd.DataFrame
    recent_index: pd.DataFrame  # A column for each number of days before the last observed one.
    from_history: IndexDistribution  # The pretrained history model's answer.
    local: pd.DataFrame  # See `features.local`.
    guided: pd.DataFrame  # See `features.guided`. It has no columns if no station has guidance.
    disagreement: pd.DataFrame
    # The guidance's quarter-hours are shared between all the takes of a batch, until they are asked for.
    all_quarters: pd.DataFrame
    original_row: Ints

    def take(self, rows: Ints | Mask) -> "Features":
        tables = {
            name: getattr(self, name).iloc[rows].reset_index(drop=True)
            for name in ("requests", "days", "recent_index", "local", "guided", "disagreement")
        }
        return replace(
            self, **tables, from_history=self.from_history.take(rows), original_row=self.original_row[rows]
        )

    @cached_property
    def sky(self) -> pd.DataFrame:
        """The requested days' `clear_sky_quarters`."""
        return clear_sky_quarters(self.stations, self.requests)

    @cached_property
    def guidance(self) -> pd.DataFrame:
        """The guidance's `ghi_w_m2` for the rows of `sky`, with models weighted by their recent misses."""
        if self.all_quarters.empty:
            return pd.DataFrame({GHI: np.full(len(self.sky), np.nan)})
        day = self.all_quarters["day"].to_numpy()
        first, last = (np.searchsorted(day, self.original_row, side) for side in ("left", "right"))
        return (
            self.all_quarters.drop(columns="day")
            .iloc[consecutive(first, last - first)[1]]
            .reset_index(drop=True)
        )


def history_features(records: Records, requests: pd.DataFrame, known: KnownDays) -> pd.DataFrame:
    """The inputs of the pretrained history model."""
    columns = {
        **history.recent_index_features(known),
        **history.climate_features(known),
        **history.season_features(records, requests),
        **history.weather_features(known),
    }
    return feature_table(columns)


def build_features(records: Records, requests: pd.DataFrame) -> Features:
    """`requests` has at least one row, with `station`, `date` and `issue_time`."""
    known = known_days(records, requests)
    past = history_features(records, requests, known)
    from_history = pretrained.load("history").distribution(past)
    recent_index, expected = known.recent("clearsky_index", hmm.FILTERED_DAYS), from_history.mean()
    ghi_clear_wh_m2 = past["ghi_clear_wh_m2"].to_numpy()
    configured = per_row(requests, records.stations, lambda station: station.guidance is not None)
    nothing, never = np.full(len(requests), np.nan), np.zeros(len(requests), bool)
    outlook = dict.fromkeys(("index", "raw_index", "lead_h"), nothing) | dict.fromkeys(
        ("archived", "old", "ruled_out"), never
    )
    guided = disagreement = pd.DataFrame(index=pd.RangeIndex(len(requests)))
    quarters = pd.DataFrame()
    if configured.any():
        found = guidance_features(records, requests, known, configured)
        outlook = {name: found.days[name].to_numpy() for name in outlook}
        context = {
            "history_mean": expected,
            "history_std": from_history.std(),
            "history_p90": from_history.quantiles([BRIGHT_DAY_LEVEL])[:, 0],
            "last_index": recent_index[:, 0],
            **{name: past[name].to_numpy() for name in _SEASON},
        }
        guided, disagreement, quarters = (
            feature_table({**found.features, **context}),
            found.disagreement,
            found.quarters,
        )

    days = {
        "ghi_clear_wh_m2": ghi_clear_wh_m2,
        "no_sun": ghi_clear_wh_m2 < NO_SUN_WH_M2,
        "last_observed_date": np.where(known.observed, as_dates(known.last_day), np.datetime64("NaT", "s")),
        "last_index": recent_index[:, 0],
        "gap_days": known.gap_days,
        "old_measurements": known.last_day < known.open_day.due_day - 1,
        "guidance_index": outlook["raw_index"],
        "combined_index": outlook["index"],
        "guidance_lead_h": outlook["lead_h"],
        "archived": outlook["archived"],
        "missing_guidance": configured & np.isnan(outlook["index"]) & ~outlook["old"],
        "old_guidance": outlook["old"],
        "guidance_ruled_out": outlook["ruled_out"],
    }
    return Features(
        stations=records.stations,
        requests=requests,
        days=pd.DataFrame(days, copy=False),
        recent_index=pd.DataFrame(recent_index, copy=False),
        from_history=from_history,
        local=feature_table(local_features(records, requests, known, expected)),
        guided=guided,
        disagreement=disagreement,
        all_quarters=quarters,
        original_row=np.arange(len(requests)),
    )
