"""Frames of patterns made from a planted series."""

import numpy as np
import pandas as pd

from clearcast.models.review.inputs import LAGS
from clearcast.series.quantities import WEATHER


def frame(series, **columns):
    """A row for each value but the first, and those values as the targets."""
    series = pd.Series(series, index=np.arange(len(series)) + 18262)
    angle = 2 * np.pi * series.index.to_numpy() / 365.25
    sun = {
        "clear_sky_wh_m2": 5000 - 2500 * np.cos(angle),
        "top_wh_m2": 7000 - 3000 * np.cos(angle),
        "day_length_h": 12 - 3 * np.cos(angle),
    }
    X = pd.DataFrame(
        {f"lag_{n}": series.shift(n) for n in range(1, LAGS + 1)}
        | {"gap": 1.0, "month": pd.to_datetime(series.index, unit="D").month}
        | {"season_sin": np.sin(angle), "season_cos": np.cos(angle)}
        | sun
        | {f"last_{name}": np.roll(values, 1) for name, values in sun.items()}
        | dict.fromkeys([*(f"part_{n}" for n in range(1, 5)), *WEATHER], np.nan)
        | columns
    )
    return X.iloc[1:], series.to_numpy()[1:]
