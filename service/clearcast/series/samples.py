"""The one type that every source gives."""

from dataclasses import dataclass
from datetime import datetime

import pandas as pd


@dataclass(frozen=True)
class Samples:
    """One station's values, at the resolution of its source.

    `table` has a row for each interval from `start` to `end`, with NaN where a value is missing:

    - From a sensor: `ghi_w_m2`, the interval's mean, and any of `quantities.WEATHER`. The rows are in order
      and do not overlap.
    - From a meter: `power_kw`, the interval's mean, positive when producing; otherwise the same.
    - From guidance: as from a sensor, and `model`, `available_at` and `archived` (from past runs, at a longer
      lead than a live fetch would have had). An interval repeats for each model and run, in any order.
    - From a benchmark: `power_kw` and `available_at`. An interval repeats for each issue.
    - From an availability table: `limit_kw`. The rows may overlap, and the lowest limit holds.
    """

    table: pd.DataFrame
    daily: bool = False  # Each row spans one station day exactly, and its mean times that span is its total.
    unit: str = "W/m2"  # As the source gave it, so that a wrong unit can be named.
    written_at: datetime | None = None  # When a file was last changed.
