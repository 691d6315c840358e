"""What the learnt changes of a plant's clock and size, and its `exclude`, say of given days."""

from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np
import pandas as pd

from clearcast.plant.model import PlantModel
from clearcast.tables import Floats, Ints, station_codes


def clock_offsets_min(plants: Mapping[str, PlantModel], days: pd.DataFrame) -> Ints:
    changes = {name: [(one.since, one.offset_min) for one in plant.clock] for name, plant in plants.items()}
    return _in_force(changes, days, before=0).astype(int)


def working_shares(plants: Mapping[str, PlantModel], days: pd.DataFrame) -> Floats:
    changes = {name: [(one.since, one.share) for one in plant.sizes] for name, plant in plants.items()}
    return _in_force(changes, days, before=1)


def _in_force(
    changes: Mapping[str, Sequence[tuple[date, float]]], days: pd.DataFrame, before: float
) -> Floats:
    ids, codes = station_codes(days)
    values, dates = np.full(len(days), before, float), days["date"].to_numpy()
    for code, name in enumerate(ids):
        for since, value in changes[name]:
            values[(codes == code) & (dates >= np.datetime64(since))] = value
    return values
