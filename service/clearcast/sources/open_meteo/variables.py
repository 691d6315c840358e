"""Open-Meteo's hourly variables, and how each becomes a column of samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clearcast.series.quantities import GHI
from clearcast.series.samples import Samples
from clearcast.tables import Floats, Ints
from clearcast.times import HOUR_S
from clearcast.times.columns import as_moments

Rows = dict[str, NDArray[Any]]  # Columns of samples, with moments in Unix seconds, and without `start`.


@dataclass(frozen=True)
class Variable:
    name: str
    scale: float = 1
    instant: bool = False  # Otherwise it is a mean or a sum over the hour before its stamp.
    in_previous_runs: bool = True


VARIABLES = {
    GHI: Variable("shortwave_radiation"),
    "temp_c": Variable("temperature_2m", instant=True),
    "dewpoint_c": Variable("dew_point_2m", instant=True),
    "direct_w_m2": Variable("direct_radiation"),
    "cloud_cover_pct": Variable("cloud_cover", instant=True),
    "precip_mm": Variable("precipitation"),
    "wind_m_s": Variable("wind_speed_10m", scale=1 / 3.6, instant=True),  # From km/h.
    "snowfall_cm": Variable("snowfall"),
    "snow_depth_cm": Variable("snow_depth", scale=100, instant=True, in_previous_runs=False),  # From m.
}


def hour_ends(start: int, stop: int) -> Ints:
    """The ends of the UTC hours that overlap a span."""
    return np.arange(start - start % HOUR_S + HOUR_S, stop + HOUR_S, HOUR_S)


@dataclass(frozen=True)
class Hourly:
    """One weather model's part of a reply."""

    stamps: Ints
    values: dict[str, Floats]  # By Open-Meteo's name.

    def at(self, name: str, stamps: Ints) -> Floats:
        """NaN for a null, and where the reply lacks the stamp or the variable."""
        if name not in self.values:
            return np.full(len(stamps), np.nan)
        position = np.searchsorted(self.stamps, stamps).clip(max=len(self.stamps) - 1)
        return np.where(self.stamps[position] == stamps, self.values[name][position], np.nan)

    def rows(self, columns: Sequence[str], end: Ints, suffix: str = "") -> Rows:
        """The hours that end at `end`. An instant value becomes the mean of the hour's two ends."""
        rows: Rows = {"end": end}
        for column in columns:
            variable = VARIABLES[column]
            values = self.at(variable.name + suffix, end)
            if variable.instant:
                before = self.at(variable.name + suffix, end - HOUR_S)
                values = np.where(np.isnan(before), values, (before + values) / 2)
            rows[column] = values * variable.scale
        return rows


def as_guidance(rows: Rows, model: str, available_at: Ints | int, archived: bool = False) -> Rows:
    labels = {"model": model, "available_at": available_at, "archived": archived}
    return rows | {name: np.broadcast_to(value, len(rows["end"])) for name, value in labels.items()}


def to_samples(parts: Sequence[Rows]) -> Samples | None:
    """The rows that have a GHI; None if there is none."""
    if not parts:
        return None
    has_ghi = ~np.isnan(np.concatenate([part[GHI] for part in parts]))
    if not has_ghi.any():
        return None
    rows = {name: np.concatenate([part[name] for part in parts])[has_ghi] for name in parts[0]}
    table: dict[str, Any] = {"start": as_moments(rows["end"] - HOUR_S)} | rows
    table["end"] = as_moments(rows["end"])
    if "model" in rows:
        table["model"] = pd.Categorical(rows["model"])
        table["available_at"] = as_moments(rows["available_at"])
    return Samples(pd.DataFrame(table))
