"""The forecast of whole days: the sky, then each interval's GHI and power, then scenarios and energy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.forecasting import sky as sky_stage
from clearcast.forecasting.station_model import StationModel, plants_of
from clearcast.forecasting.training import last_arrived_date
from clearcast.models.intervals import IntervalForecast
from clearcast.plant import PlantModel, screen_meter
from clearcast.power import stage as power_stage
from clearcast.scenarios import Scenarios, draw_scenarios
from clearcast.series.records import Records
from clearcast.times import ONE_DAY

# Columns of the sky's prediction that are reasons for `degraded`.
SKY_REASONS = ("old_measurements", "little_history", "missing_guidance", "old_guidance")


def history_needed(stations: Mapping[str, Station], now: datetime) -> tuple[date, date]:
    """The first days of the screened meters and of the guidance that a forecast at `now` reads."""
    today = now.date() - ONE_DAY  # In every zone, it is at least this day.
    delay = timedelta(hours=max((one.meter.delay_hours for one in stations.values() if one.meter), default=0))
    first_metered = today - delay - timedelta(days=power_stage.METER_DAYS_NEEDED)
    longest_delay = timedelta(hours=max(one.delay_hours for one in stations.values()))
    return first_metered, min(
        first_metered, today - longest_delay - timedelta(days=sky_stage.GUIDANCE_DAYS_NEEDED)
    )


@dataclass(frozen=True)
class DayForecasts:
    """Each part is worked out when it is first asked for.

    Parameters
    ----------
    records : `days` must include those that come from a meter.
    models : for each station in the requests.
    requests : `station`, `date`, `issue_time` and `lead`, with a RangeIndex.
    sky_inputs : `sky.prepare` of these requests, if it is at hand.
    """

    records: Records
    models: Mapping[str, StationModel]
    requests: pd.DataFrame
    sky_inputs: sky_stage.Inputs | None = None

    @cached_property
    def sky(self) -> sky_stage.SkyPrediction:
        inputs = self.sky_inputs or sky_stage.prepare(self.records, self.requests)
        return sky_stage.predict({name: model.sky for name, model in self.models.items()}, inputs)

    @cached_property
    def ghi(self) -> IntervalForecast:
        return self.sky.ghi()

    @cached_property
    def plants(self) -> dict[str, PlantModel]:
        return plants_of(self.records.stations, self.models)

    @cached_property
    def _screened(self) -> pd.DataFrame:
        return screen_meter(self.plants, self.records)

    @cached_property
    def power(self) -> power_stage.PowerPrediction | None:
        """For the requests of the stations in `plants`; None if there are none."""
        if not self.plants:
            return None
        inputs = power_stage.prepare(replace(self.records, meter=self._screened), self.requests, self.plants)
        models = {name: model.power for name, model in self.models.items()}
        return power_stage.predict(models, inputs, self.ghi, self.sky.days["guidance_ruled_out"].to_numpy())

    @cached_property
    def scenarios(self) -> Scenarios | None:
        if self.power is None:
            return None
        dependences = {name: model.dependence for name, model in self.models.items()}
        requests = self.requests.assign(missing_guidance=self.sky.days["missing_guidance"])
        return draw_scenarios(dependences, self.power.published, requests, self.records.stations)

    @cached_property
    def reasons(self) -> list[list[str]]:
        """For each request, what its forecast lacked."""
        lacking = {name: self.sky.days[name].to_numpy() for name in SKY_REASONS} | self._meter_reasons()
        lacking["check_guidance"] = self.sky.days["guidance_ruled_out"].to_numpy()
        found = np.column_stack(list(lacking.values())).tolist()
        dark = self.sky.days["no_sun"].tolist()  # Polar night needs no data.
        return [list(compress(lacking, row)) * (not no_sun) for row, no_sun in zip(found, dark, strict=True)]

    def _meter_reasons(self) -> dict[str, np.ndarray]:
        unknown_plant, old_meter = np.zeros((2, len(self.requests)), bool)
        stations, meter = self.records.stations, self._screened
        if any(stations[name].meter for name in self.models):
            measured = meter[meter["measured_share"] > 0] if len(meter) else meter
            newest = measured.groupby("station", observed=True)["date"].max().dt.date if len(measured) else {}
            for row, (name, moment) in enumerate(
                zip(self.requests["station"], self.requests["issue_time"], strict=True)
            ):
                if settings := (station := stations[name]).meter:
                    unknown_plant[row] = not self.models[name].knows_plant()
                    expected = last_arrived_date(station, settings.delay_hours, moment)
                    # Without a sensor, `old_measurements` says it.
                    old_meter[row] = bool(station.source) and (name not in newest or newest[name] < expected)
        return {"little_meter_history": unknown_plant, "old_meter": old_meter}
