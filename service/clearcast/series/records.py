"""All that is known about some stations: what the forecasting stages read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import pandas as pd

from clearcast.config import Station


@dataclass(frozen=True)
class Records:
    """Every table has `station` and `date`, and is ordered by both, each station's rows together.

    A table without rows may lack its columns. In training and backtests the tables reach past the issue
    times, and a measurement is known at its `sample_end` plus its source's `delay_hours`. With `live`, every
    measurement here is known. Guidance is known from its `available_at` either way.
    """

    TABLES: ClassVar = ("days", "readings", "meter", "guidance", "limits")

    stations: Mapping[str, Station]  # By id, with the neighbours.
    days: pd.DataFrame = field(default_factory=pd.DataFrame)  # Index, flag and weather; see `series.days`.
    readings: pd.DataFrame = field(default_factory=pd.DataFrame)  # A sensor's; see `series.readings`.
    meter: pd.DataFrame = field(default_factory=pd.DataFrame)  # The same, with `power_kw`.
    # `plant.screen_meter` of the meter, where that is at hand. A forecast then reads no `meter`.
    screened: pd.DataFrame = field(default_factory=pd.DataFrame)
    guidance: pd.DataFrame = field(default_factory=pd.DataFrame)  # As it was issued; see `guidance`.
    limits: pd.DataFrame = field(default_factory=pd.DataFrame)  # `start`, `end`, `limit_kw`, but no `date`.
    neighbours: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    live: bool = False
