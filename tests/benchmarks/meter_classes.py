"""How often a simulated meter, with no `plant` setting, gets the class of the pyranometer that drove it.

Each plant is learnt from 2017 and 2018, and judged on 2019. A day that the meter leaves without a class
counts as wrong. The plants' air temperature is the guidance's; the learner gets no guidance.
"""

import numpy as np
import pandas as pd

from clearcast import config
from clearcast.plant import learn_plant
from clearcast.series.days import assess_days
from clearcast.series.readings import to_readings
from clearcast.series.samples import Samples
from tests.plant.simulation import LAYOUTS, simulate_kw
from tests.plant.support import LATER, days_by_meter, records_of, until
from tests.support import SHARED

GUIDED = SHARED / "data/guided"
SCORED_FROM = "2019-01-01"
HOUR = pd.Timedelta(hours=1).as_unit("s")


def read_hours(name):
    table = pd.read_csv(GUIDED / f"{name}.csv")
    end = pd.to_datetime(table.pop("time_utc_end")).dt.as_unit("s")
    return table.assign(start=end - HOUR, end=end).set_index((end - HOUR / 2).rename("middle"))


def as_totals(hours, timezone):
    days = hours.groupby(hours.index.tz_convert(timezone).date)
    totals = days.agg({"start": "first", "end": "last", "power_kw": "mean"})
    return totals[days["power_kw"].count() >= 23]


def agreement(station, samples, truth):
    records = records_of(samples.reset_index(drop=True), station)
    plant = learn_plant(until(records, pd.Timestamp(SCORED_FROM, tz="UTC")), station.id)
    index = days_by_meter({station.id: plant}, records)["clearsky_index"].reindex(truth.index)
    return {
        name: np.mean((np.digitize(index, cuts) == np.digitize(truth, cuts)) & index.notna())
        for name, cuts in station.classes.model_dump().items()
    } | {"index_mae": (index - truth).abs().mean()}


def results():
    for sensed in config.load(GUIDED / "config.toml").stations:
        hours, stations = read_hours(sensed.id), {sensed.id: sensed}
        temp_air = read_hours(f"{sensed.id}-guidance")["temp_c"].reindex(hours.index).interpolate().bfill()
        readings = to_readings(stations, {sensed.id: Samples(hours.reset_index(drop=True))}, "ghi_w_m2")
        truth = (
            assess_days(stations, readings, LATER).set_index("date")["clearsky_index"][SCORED_FROM:].dropna()
        )
        metered = sensed.model_copy(update={"source": None, "guidance": None})
        for layout in LAYOUTS:
            for separation in ("dirint", "erbs"):
                power_kw = simulate_kw(sensed, hours["ghi_w_m2"], temp_air, LAYOUTS[layout], separation)
                samples = hours.assign(power_kw=power_kw.where(hours["ghi_w_m2"].notna()))
                for step, given in (("hourly", samples), ("daily", as_totals(samples, sensed.timezone))):
                    case = {"step": step, "separation": separation, "layout": layout}
                    yield case | agreement(metered, given, truth)


if __name__ == "__main__":
    cases = pd.DataFrame(results()).groupby(["step", "separation", "layout"])
    print(cases.mean().assign(two_at_worst_station=cases["two"].min()).round(3).to_string())
