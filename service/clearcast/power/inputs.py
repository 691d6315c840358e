"""Everything that a power forecast reads, as it was known at each request's issue time."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearcast.plant import PlantModel, limits_kw
from clearcast.power.air import recent_air_c
from clearcast.power.daylight import Daylight, daylight_of
from clearcast.power.features import build_features
from clearcast.power.metered import metered_quarters
from clearcast.power.past import past_of
from clearcast.power.recent import recent_of
from clearcast.power.references import persistence_kw, raw_guidance_kw
from clearcast.power.snow import snow_expected
from clearcast.series.records import Records
from clearcast.solar.clear_sky import clear_sky_quarters
from clearcast.tables import Floats, Ints, Mask, per_row
from clearcast.times import MINUTE_S, QUARTER_S
from clearcast.times.columns import day_starts, unix_seconds

# Cold air, snow on the ground and the edge of a cloud can lift a quarter-hour this far above the capacity.
HIGHEST_OVER_CAPACITY = 1.3
REQUEST_COLUMNS = ["station", "date", "issue_time", "lead"]


@dataclass(frozen=True)
class Inputs:
    """The requests of the stations that have a plant.

    `target.days` has a row for each of them, with `request`, its row among all that were asked, and

    - `metered` and `sensed`, whether it has a meter and a sensor; `level` and `metered_days` (see `Recent`);
    - `snow_expected`, and `air_c`, as lately measured;
    - `day_start`, `day_quarters`, `interval_quarters`, and `clock_quarters`, by which the meter is late;
    - `ceiling_kw`, the most that the plant can give.

    `target.quarters` also has `limit_kw`, `persistence_kw` and `raw_guidance_kw`.
    """

    plants: Mapping[str, PlantModel]
    asked: int  # How many requests there were.
    target: Daylight
    features: pd.DataFrame  # The rows of `target.quarters`; NaN for a station without a meter.

    def take(self, rows: Ints | Mask) -> "Inputs":
        """The inputs of those requests, which are numbered from 0 again."""
        day_of_request = np.full(self.asked, -1)
        day_of_request[self.target.days["request"].to_numpy()] = np.arange(len(self.target.days))
        taken = day_of_request[rows]
        request = np.flatnonzero(taken >= 0)
        target = self.target.take(taken[request])
        features = self.features.take(self.target.rows_of(taken[request])[0]).reset_index(drop=True)
        return Inputs(
            self.plants, len(taken), Daylight(target.days.assign(request=request), target.quarters), features
        )

    def reference_kw(self) -> Floats:
        """What the network's shares are shares of, in each sunlit quarter-hour."""
        return np.asarray(self.target["reference_kw"] * self.target.days["level"].to_numpy()[self.target.day])


def prepare(records: Records, requests: pd.DataFrame, plants: Mapping[str, PlantModel]) -> Inputs:
    """Gather the features of each request. Nothing that came after its `issue_time` is read.

    Parameters
    ----------
    records : with a meter that has been through `plant.screen_meter`.
    requests : `station`, `date`, `issue_time` and `lead`.
    plants : learnt or stated, by station id. A station without one gets no power forecast.
    """
    stations = records.stations
    has_plant = requests["station"].isin(list(plants)).to_numpy()
    days = requests.loc[has_plant, REQUEST_COLUMNS].reset_index(drop=True)
    if days.empty:
        return Inputs(
            plants,
            len(requests),
            Daylight(days.assign(request=0), pd.DataFrame({"day": np.zeros(0, int)})),
            pd.DataFrame(),
        )
    target = daylight_of(records, plants, days, clear_sky_quarters(stations, days))
    metered = per_row(days, stations, lambda station: station.meter is not None)
    level, metered_days = np.ones(len(days)), np.zeros(len(days))
    last_day_kw, features = np.full(len(target.quarters), np.nan), pd.DataFrame()
    if metered.any():
        own, rows = target.take(np.flatnonzero(metered)), np.flatnonzero(metered[target.day])
        past = past_of(records, plants, own.days)
        meter = metered_quarters(records, past.daylight.quarters)
        recent = recent_of(records, plants, past, meter)
        level[metered], metered_days[metered] = recent.days["level"], recent.days["metered_days"]
        last_day_kw[rows] = persistence_kw(own, past, meter)
        features = build_features(stations, plants, own, past, recent).set_axis(rows)

    ac_limit_kw = per_row(days, plants, lambda plant: plant.ac_limit_kw or np.inf)
    usual_most_kw = per_row(days, plants, lambda plant: max(plant.capacity_kw, plant.peak_kw or 0))
    ceiling_kw = np.minimum(ac_limit_kw, HIGHEST_OVER_CAPACITY * usual_most_kw * np.maximum(level, 1))
    day_start, day_end = day_starts(stations, days), day_starts(stations, days, days_later=1)
    interval_quarters = per_row(
        days, stations, lambda station: station.profile_minutes * MINUTE_S // QUARTER_S
    )
    days = target.days.assign(
        request=np.flatnonzero(has_plant),
        metered=metered,
        level=level,
        sensed=per_row(days, stations, lambda station: station.source is not None),
        air_c=recent_air_c(records, days),
        metered_days=metered_days,
        snow_expected=snow_expected(target),
        day_start=day_start,
        day_quarters=(unix_seconds(day_end) - unix_seconds(day_start)) // QUARTER_S,
        interval_quarters=interval_quarters,
        clock_quarters=per_row(days, plants, lambda plant: plant.clock_offset_min * MINUTE_S // QUARTER_S),
        ceiling_kw=ceiling_kw,
    )
    quarters = target.quarters.assign(
        limit_kw=limits_kw(records.limits, target.quarters, ceiling_kw[target.day]),
        persistence_kw=last_day_kw,
        raw_guidance_kw=raw_guidance_kw(stations, target),
    )
    return Inputs(plants, len(requests), Daylight(days, quarters), features.reindex(quarters.index))
