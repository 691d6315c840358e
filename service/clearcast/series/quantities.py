"""The quantities that sources and guidance can carry. The database needs no change for a new one."""

from typing import Literal, NamedTuple

GHI, POWER = "ghi_w_m2", "power_kw"  # What a sensor and a meter measure, as means over an interval.


class Quantity(NamedTuple):
    daily: Literal["mean", "min", "max", "sum"]  # How a day's values are summarised. A sum is an amount.
    lowest: float  # Values outside these are in another unit, or faults. A sum's limit is for a day.
    highest: float


WEATHER = {
    "temp_c": Quantity("mean", -70, 60),
    "temp_min_c": Quantity("min", -70, 60),
    "temp_max_c": Quantity("max", -70, 60),
    "dewpoint_c": Quantity("mean", -80, 40),
    "humidity_pct": Quantity("mean", 1, 105),
    "pressure_hpa": Quantity("mean", 500, 1100),
    "precip_mm": Quantity("sum", 0, 1000),
    "wind_m_s": Quantity("mean", 0, 60),
    "sunshine_h": Quantity("sum", 0, 24),
    "aerosol_depth": Quantity("mean", 0, 10),
    "angstrom_exponent": Quantity("mean", -1, 5),
    "direct_w_m2": Quantity("mean", 0, 1400),  # On the horizontal.
    "cloud_cover_pct": Quantity("mean", 0, 100),
    "snowfall_cm": Quantity("sum", 0, 300),
    "snow_depth_cm": Quantity("mean", 0, 1500),
}

# Wh/m² for one unit of irradiation, and W/m² for one unit of irradiance.
IRRADIATION_UNITS = {
    "Wh/m2": 1.0,
    "kWh/m2": 1000.0,
    "kJ/m2": 1 / 3.6,
    "MJ/m2": 1000 / 3.6,
    "J/cm2": 10 / 3.6,
    "langley": 41.84 / 3.6,  # A thermochemical calorie on each cm².
}
IRRADIANCE_UNITS = {"W/m2": 1.0, "kW/m2": 1000.0}

# kWh for one unit of a meter's energy, and kW for one unit of its power.
ENERGY_UNITS = {"Wh": 0.001, "kWh": 1.0, "MWh": 1000.0}
POWER_UNITS = {"W": 0.001, "kW": 1.0, "MW": 1000.0}
