"""What the sun says of a file's clock and unit."""

import numpy as np
import pandas as pd

from clearcast.config import Site
from clearcast.series.quantities import IRRADIANCE_UNITS, IRRADIATION_UNITS
from clearcast.series.samples import Samples
from clearcast.solar.clear_sky import NO_SUN_WH_M2, clear_sky_energy
from clearcast.solar.geometry import ephemeris
from clearcast.sources.units import FACTORS, measurand_of
from clearcast.tables import Floats, Ints, station_column
from clearcast.times import DAY_S, HOUR_S
from clearcast.times.columns import as_dates, station_days, unix_seconds

ROWS_JUDGED = 2**19  # A year of minutes.
SUNNY_WH_M2 = 10 * NO_SUN_WH_M2
DAYS_FOR_ENERGY_UNITS = 10  # In fewer, a dull spell could pass for a smaller unit.
BRIGHT_QUANTILE, BRIGHT_INDEX = 0.9, (0.7, 1.35)  # Where the clear-sky index of a site's best days lies.
SAME_INDEX = 0.01


def noon_error_s(samples: Samples, site: Site) -> float:
    """How long after solar noon the middle of the readings' energy lies."""
    middle, seconds, values = _rows(samples)
    hour_angle = ephemeris(middle.view("datetime64[s]")).greenwich_hour_angle_rad + np.radians(site.longitude)
    return float(np.angle((values * seconds) @ np.exp(1j * hour_angle)) / (2 * np.pi) * DAY_S)


def likely_unit(samples: Samples, site: Site) -> str | None:
    """The one unit in which the brightest days come near the clear sky. `samples` were read as a rate."""
    middle, seconds, values = _rows(samples)
    values = values / FACTORS[samples.unit]
    days, day = np.unique(station_days(site.timezone, middle), return_inverse=True)
    table = pd.DataFrame({"station": station_column(["site"], len(days)), "date": as_dates(days)})
    ghi_clear = clear_sky_energy({"site": site}, table)["ghi_clear_wh_m2"].to_numpy()
    if not (sunny := ghi_clear > SUNNY_WH_M2).any():
        return None
    totals = {unit: np.bincount(day, values * seconds / HOUR_S) * f for unit, f in IRRADIANCE_UNITS.items()}
    if sunny.sum() >= DAYS_FOR_ENERGY_UNITS:
        totals |= {unit: np.bincount(day, values) * factor for unit, factor in IRRADIATION_UNITS.items()}
    bright = {
        unit: np.quantile(ghi[sunny] / ghi_clear[sunny], BRIGHT_QUANTILE) for unit, ghi in totals.items()
    }
    fitting = [unit for unit, index in bright.items() if BRIGHT_INDEX[0] < index < BRIGHT_INDEX[1]]
    # For hourly rows, W/m2 and Wh/m2 are the same.
    return fitting[0] if fitting and np.ptp([bright[unit] for unit in fitting]) < SAME_INDEX else None


def _rows(samples: Samples) -> tuple[Ints, Ints, Floats]:
    """Each sample's middle, length and value."""
    table = samples.table.tail(ROWS_JUDGED)
    start, end = unix_seconds(table["start"]), unix_seconds(table["end"])
    values = table[measurand_of(samples.unit).name].to_numpy(float)
    return (start + end) // 2, end - start, np.nan_to_num(values.clip(min=0))
