"""The two point forecasts that the published power is scored beside."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.plant import ac_power_kw, stated_plant
from clearcast.power.daylight import Daylight
from clearcast.power.past import Past
from clearcast.tables import Floats, per_row, station_codes
from clearcast.times import DAY_S, QUARTER_S
from clearcast.times.columns import unix_seconds

WHOLE_DAY_SHARE = 0.9  # Of the clear day's energy, as for a day that gets a class.


def raw_guidance_kw(stations: Mapping[str, Station], target: Daylight) -> Floats:
    """The guidance through the stated plant, or the learnt one where none is stated."""
    ids, _ = station_codes(target.quarters)
    stated = {name: plant for name in ids if (plant := stated_plant(stations[name]))}
    power_kw = target["guided_kw"].copy()
    if stated:
        rows = per_row(target.quarters, stations, lambda station: station.plant is not None)
        power_kw[rows] = ac_power_kw(
            stated, target.quarters[rows], target["ghi_w_m2"][rows], target["temp_c"][rows]
        )
    return power_kw


def persistence_kw(target: Daylight, past: Past, metered: pd.DataFrame) -> Floats:
    """The last whole day known, at the same time of day, for each sunlit quarter-hour of the targets."""
    whole = past.daylight.total(past.daylight["clear_kw"])
    before, power_kw = past.daylight, metered["power_kw"].to_numpy()
    start_s, measured = unix_seconds(before.quarters["start"]), ~np.isnan(power_kw)
    complete_s = np.zeros(len(before.days), np.int64)
    np.maximum.at(
        complete_s, before.day, np.where(measured, unix_seconds(metered["sample_end"]), start_s + QUARTER_S)
    )
    enough = before.total(before["clear_kw"] * measured) > WHOLE_DAY_SHARE * whole
    usable = enough[past.recent] & (complete_s[past.recent] <= unix_seconds(past.known_until)[:, None])
    source = np.take_along_axis(past.recent, usable.argmax(axis=1)[:, None], axis=1)[target.day, 0]

    # Whole days of UTC apart, so that a change of the clocks does not move the sun.
    day_start_s = np.zeros(len(before.days), np.int64)
    day_start_s[before.day] = start_s - before["quarter"] * QUARTER_S
    quarter = (unix_seconds(target.quarters["start"]) - day_start_s[source]) % DAY_S // QUARTER_S
    return np.where(usable[target.day].any(axis=1), before.on_grid(power_kw)[source, quarter], np.nan)
