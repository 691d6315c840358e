"""Small steps between arrays and tables of features."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from clearcast.tables import Floats, Mask, ratio

Columns = Mapping[str, Floats | Mask]


def feature_table(columns: Columns) -> pd.DataFrame:
    """One block of floats, which pandas builds, slices and hands to NumPy many times faster than columns."""
    return pd.DataFrame(np.array(list(columns.values()), float).T, columns=list(columns), copy=False)


def columns_of(table: pd.DataFrame) -> dict[str, Floats]:
    """The inverse of `feature_table`."""
    return dict(zip(table.columns.tolist(), table.to_numpy(float).T, strict=True))


def mean_of_known(values: Floats) -> Floats:
    """Over the second axis; NaN, without a warning, where all are missing."""
    known = ~np.isnan(values)
    return ratio(np.where(known, values, 0).sum(axis=1), known.sum(axis=1))
