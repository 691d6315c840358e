"""Whether readings can be in the unit that they are said to be in."""

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.quality.zones import signs_by_zone
from clearcast.series.quantities import GHI, IRRADIANCE_UNITS, IRRADIATION_UNITS
from clearcast.solar.clear_sky import clear_sky_energy, clear_sky_quarters
from clearcast.tables import Floats, station_column
from clearcast.times import DAY_S, HOUR_S, QUARTERS_PER_HOUR
from clearcast.times.columns import unix_seconds

FEWEST_DAYS_FOR_UNIT = 30
MOST_DAYS = 120  # A longer read is sampled.

# A day tells of the unit if its sun is high enough, and if more than a sliver of it was measured.
LEAST_CLEAR_WH_M2, LEAST_CLEAR_PEAK_W_M2 = 1000, 200
FEWEST_LIT_QUARTERS = 3 * QUARTERS_PER_HOUR

HIGHEST_TYPICAL_INDEX = 2  # Cloud edges and a low sun lift single days, but not half of them.
SEASON_DAYS, LOWEST_BEST_INDEX_IN_A_SEASON = 60, 0.42  # A season has a fair day, even at Bergen.
LOWEST_BEST_INDEX = 0.008  # A few dark days can be weather or snow, but kW/m² for W/m² gives 0.001.
BEST_QUANTILE = 0.95
FEWEST_DAYS_WITH_A_CLEAR_ONE, USUAL_INDEX = 10, 0.75
LARGEST_MISFIT = np.log(2)  # Units that could be confused differ by at least 2.8 times.


def wrong_unit(station: Station, readings: pd.DataFrame, unit: str) -> str | None:
    """If one station's readings as a whole cannot be in `unit`, a sentence that names the likely one."""
    index = _rough_index(station, readings)
    if not len(index) or _plausible(index):
        return None

    typical, best = np.quantile(index, [0.5, BEST_QUANTILE])
    level, expected = (best, 1.0) if len(index) >= FEWEST_DAYS_WITH_A_CLEAR_ONE else (typical, USUAL_INDEX)
    sample_h = (unix_seconds(readings["sample_end"]) - unix_seconds(readings["start"])).max() / HOUR_S
    if readings["daily"].iloc[0]:
        sample_h = DAY_S / HOUR_S
    w_m2_per_unit = IRRADIANCE_UNITS | {name: wh / sample_h for name, wh in IRRADIATION_UNITS.items()}
    as_written = level / w_m2_per_unit.get(unit, 1)
    misfit = {name: abs(np.log(as_written * w_m2 / expected)) for name, w_m2 in w_m2_per_unit.items()}
    likely = min(misfit, key=misfit.__getitem__)
    fits = misfit[likely] < LARGEST_MISFIT and likely != unit
    remedy = f'it looks like unit = "{likely}"' if fits else "check the column and its scale"
    zone = signs_by_zone(station.latitude, station.longitude, station.timezone)
    mirrored = _rough_index(station.model_copy(update={"latitude": -station.latitude}), readings)
    if not zone.right_latitude and len(mirrored) and _plausible(mirrored, LOWEST_BEST_INDEX_IN_A_SEASON):
        sign = "they fit the other hemisphere, so check the latitude's sign (south is negative)"
        remedy = sign if zone.wrong_latitude else f"{sign}; else {remedy}"
    return f"read as {unit}, the values are {level:.2g} times the clear sky; {remedy}"


def _plausible(index: Floats, lowest_best: float = LOWEST_BEST_INDEX) -> bool:
    typical, best = np.quantile(index, [0.5, BEST_QUANTILE])
    if len(index) >= SEASON_DAYS:
        lowest_best = LOWEST_BEST_INDEX_IN_A_SEASON
    return bool(typical < HIGHEST_TYPICAL_INDEX and best > lowest_best)


def _rough_index(station: Station, readings: pd.DataFrame) -> Floats:
    """Of the telling days: the total over the clear sky's, or the peak, which a wrong clock leaves alone."""
    ghi = readings[GHI].to_numpy()
    lit = np.flatnonzero(ghi > 0)
    if not len(lit):
        return np.zeros(0)
    dates, first, quarters = np.unique(
        readings["date"].to_numpy()[lit], return_index=True, return_counts=True
    )
    chosen = np.linspace(0, len(dates) - 1, min(len(dates), MOST_DAYS)).astype(int)
    peak, sites = np.maximum.reduceat(ghi[lit], first)[chosen], {station.id: station}
    days = pd.DataFrame({"station": station_column(sites, len(chosen)), "date": dates[chosen]})
    if readings["daily"].iloc[0]:
        clear_wh_m2 = clear_sky_energy(sites, days)["ghi_clear_wh_m2"].to_numpy()
        telling = clear_wh_m2 > LEAST_CLEAR_WH_M2
        return np.asarray(peak[telling] / (clear_wh_m2[telling] * HOUR_S / DAY_S))
    clear_peak = clear_sky_quarters(sites, days).groupby("day")["ghi_clear_w_m2"].max().to_numpy()
    telling = (clear_peak > LEAST_CLEAR_PEAK_W_M2) & (quarters[chosen] >= FEWEST_LIT_QUARTERS)
    return np.asarray(peak[telling] / clear_peak[telling])
