"""The sunlit quarter-hours of some plant days, with the guidance and what the plant would make of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd

from clearcast.guidance.as_of import guidance_as_of
from clearcast.guidance.intake import COLUMNS
from clearcast.plant import PlantModel, ac_power_kw, clear_day_kw
from clearcast.series.records import Records
from clearcast.tables import Floats, Ints, Mask, consecutive, per_row, ratio, sum_by
from clearcast.times import QUARTERS_PER_HOUR

MOST_QUARTERS = 100  # In the day on which clocks go back.
# Power is forecast as a share of `reference_kw`: the clear day's power plus this share of its peak. Without
# it, shares would have no bound where the array faces away from the sun, and clouds bring more light.
REFERENCE_FLOOR = 0.1
LEAST_PEAK_SHARE = 1e-3  # Of the capacity. On the edge of polar night, a clear day may give nothing at all.
SNOWING_BELOW_C, SNOW_CM_PER_MM = 1.0, 1.0  # Rules of thumb, for guidance with precipitation but no snowfall.


@dataclass(frozen=True)
class Daylight:
    """Some days, and those of their quarter-hours in which the sun is up, in true time.

    `quarters` has the columns of `clear_sky_quarters`, and

    - `quarter`, its place in the day from 0;
    - `ghi_w_m2` and all of `guidance.intake.COLUMNS`, NaN where the guidance lacks them;
    - `fallen_cm`, the snowfall since midnight;
    - `clear_kw` and `guided_kw`, the plant's power under the clear sky and under the guidance;
    - `peak_kw`, the day's highest `clear_kw`, and `reference_kw`.
    """

    days: pd.DataFrame  # `station`, `date`, `issue_time`, the columns of `Outlook.days`, and `snowfall_cm`.
    quarters: pd.DataFrame

    def __getitem__(self, column: str) -> Floats:
        return self.quarters[column].to_numpy()

    @cached_property
    def day(self) -> Ints:
        return self.quarters["day"].to_numpy()

    @cached_property
    def _cell(self) -> Ints:
        return np.asarray(self.day * MOST_QUARTERS + self.quarters["quarter"].to_numpy())

    def rows_of(self, days: Ints) -> tuple[Ints, Ints]:
        """The rows of `quarters` of those days in turn, and each row's position in `days`."""
        count = np.bincount(self.day, minlength=len(self.days))
        position, rows = consecutive((count.cumsum() - count)[days], count[days])
        return rows, position

    def take(self, days: Ints) -> "Daylight":
        rows, day = self.rows_of(days)
        quarters = self.quarters.take(rows).reset_index(drop=True).assign(day=day)
        return Daylight(self.days.take(days).reset_index(drop=True), quarters)

    def total(self, values: Floats | Mask) -> Floats:
        """Each day's sum over its quarter-hours."""
        return sum_by(self.day, values, len(self.days))

    def daytime_mean(self, values: Floats) -> Floats:
        """Each day's mean of the known values, weighted by the clear sky."""
        weight = self["ghi_clear_w_m2"] * ~np.isnan(values)
        return ratio(self.total(np.where(weight > 0, values, 0) * weight), self.total(weight))

    def on_grid(self, values: Floats) -> Floats:
        """By (day, quarter), with zero at night."""
        grid = np.zeros(len(self.days) * MOST_QUARTERS)
        grid[self._cell] = values
        return grid.reshape(-1, MOST_QUARTERS)

    def off_grid(self, grid: Floats) -> Floats:
        """The inverse of `on_grid`."""
        return grid.ravel()[self._cell]

    def nearby_mean(self, values: Floats, hours: float, later_h: float = 0) -> Floats:
        """The mean around each quarter-hour, within its day, weighted by the clear sky.

        The window is Gaussian, with `hours` as its standard deviation and its middle `later_h` ahead.
        """
        window, weight = _window(hours, later_h), self["ghi_clear_w_m2"]
        weighted, weights = (
            self.off_grid(self.on_grid(terms) @ window) for terms in (values * weight, weight)
        )
        return ratio(weighted, weights)


@cache
def _window(hours: float, later_h: float) -> Floats:
    """Weights by (the quarter that is averaged, the quarter that it is averaged for)."""
    hour = np.arange(MOST_QUARTERS) / QUARTERS_PER_HOUR
    log_weight = -(((hour[:, None] - hour - later_h) / hours) ** 2) / 2
    return np.where(log_weight > np.log(np.finfo(float).eps), np.exp(log_weight), 0)


def daylight_of(
    records: Records, plants: Mapping[str, PlantModel], days: pd.DataFrame, sky: pd.DataFrame
) -> Daylight:
    """`days` has `station`, `date` and the `issue_time` that the guidance is read at; `sky` is theirs."""
    outlook = guidance_as_of(records.guidance, days, sky, records.stations)
    day = sky["day"].to_numpy()
    lit = np.flatnonzero(sky["ghi_clear_w_m2"].to_numpy() > 0)
    lit_sky = sky.take(lit).reset_index(drop=True)
    guidance = {
        name: outlook.quarters[name].to_numpy()[lit]
        if name in outlook.quarters
        else np.full(len(lit), np.nan)
        for name in ("ghi_w_m2", *COLUMNS)
    }
    clear_kw = clear_day_kw(plants, lit_sky)
    peak_kw = per_row(days, plants, lambda plant: plant.capacity_kw * LEAST_PEAK_SHARE)
    np.maximum.at(peak_kw, day[lit], clear_kw)
    quarter = np.arange(len(sky)) - np.searchsorted(day, np.arange(len(days)))[day]
    fallen_cm = np.zeros((len(days), MOST_QUARTERS))
    fallen_cm[day, quarter] = _snowfall_cm(outlook.quarters)
    fallen_cm = fallen_cm.cumsum(axis=1)
    columns = {
        "quarter": quarter[lit],
        **guidance,
        "fallen_cm": fallen_cm[day[lit], quarter[lit]],
        "clear_kw": clear_kw,
        "guided_kw": ac_power_kw(plants, lit_sky, guidance["ghi_w_m2"], guidance["temp_c"]),
        "peak_kw": peak_kw[day[lit]],
        "reference_kw": clear_kw + REFERENCE_FLOOR * peak_kw[day[lit]],
    }
    return Daylight(
        pd.concat([days, outlook.days.assign(snowfall_cm=fallen_cm[:, -1])], axis=1),
        pd.concat([lit_sky, pd.DataFrame(columns, copy=False)], axis=1),
    )


def _snowfall_cm(guidance: pd.DataFrame) -> Floats:
    """In each row of `Outlook.quarters`, night included. Zero where the guidance does not say."""
    given, precip_mm, temp_c = (
        guidance[name].to_numpy() if name in guidance else np.full(len(guidance), np.nan)
        for name in ("snowfall_cm", "precip_mm", "temp_c")
    )
    inferred = np.where(temp_c < SNOWING_BELOW_C, precip_mm * SNOW_CM_PER_MM, 0)
    return np.nan_to_num(np.where(np.isnan(given), inferred, given))
