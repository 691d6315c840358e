"""From distributions and single values of the index to classes, their probabilities, and quantiles."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from clearcast.config import Classes
from clearcast.forecasting.sky import SkyPrediction
from clearcast.models.distribution import IndexDistribution
from clearcast.tables import Floats, Ints, station_codes

PERCENTILES = (10, 50, 90)
CLASS_COUNTS = (2, 3)
Thresholds = dict[int, Floats]  # By the number of classes, and then by (day, threshold).
Columns = dict[str, Floats | Ints]


def class_forecasts(prediction: SkyPrediction, classes: Mapping[str, Classes]) -> pd.DataFrame:
    """A row for each live model and each request for which it has a forecast; none has one in polar night.

    The columns are `request`, `model`, `class_2`, `class_3`, the probabilities `p1_of_2` to `p3_of_3`, and
    `index_p10`, `index_p50` and `index_p90`. A model that names one value has it as `index_p50`.
    """
    ids, station = station_codes(prediction.inputs.requests)
    thresholds = thresholds_of([classes[name] for name in ids], station)
    by_model = {name: from_distribution(one, thresholds) for name, one in prediction.distributions.items()}
    by_model["persistence"] = from_index(prediction.days["last_index"].to_numpy(), thresholds)
    by_model["guidance"] = from_index(prediction.days["guidance_index"].to_numpy(), thresholds)

    stacked = {
        name: np.array([columns[name] for columns in by_model.values()]) for name in by_model["published"]
    }
    model, request = np.nonzero(~np.isnan(stacked["index_p50"]) & ~prediction.days["no_sun"].to_numpy())
    labels = {"request": request, "model": pd.Categorical.from_codes(model, pd.Index(list(by_model)))}
    return pd.DataFrame(
        labels | {name: values[model, request] for name, values in stacked.items()}, copy=False
    )


def thresholds_of(classes: list[Classes], which: Ints) -> Thresholds:
    return {
        2: np.array([one.two for one in classes])[which],
        3: np.array([one.three for one in classes])[which],
    }


def from_distribution(distribution: IndexDistribution, thresholds: Thresholds) -> Columns:
    """The likeliest of two classes, and the likeliest of three that does not contradict it."""
    two, three = (distribution.probabilities(thresholds[count]) for count in CLASS_COUNTS)
    clear, split = two[:, 1:] >= two[:, :1], thresholds[2]
    edges = np.pad(thresholds[3], [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
    overlaps = np.where(clear, edges[:, 1:] > split, edges[:, :-1] < split)
    chosen = {2: clear[:, 0] + 1, 3: np.where(overlaps, three, -1).argmax(axis=1) + 1}
    return forecast_columns(chosen, {2: two, 3: three}, distribution.quantiles(np.array(PERCENTILES) / 100))


def from_index(index: Floats, thresholds: Thresholds) -> Columns:
    """For a model that names one value. An index on a threshold belongs to the upper class."""
    chosen = {count: (index[:, None] >= thresholds[count]).sum(axis=1) + 1 for count in CLASS_COUNTS}
    certain = {count: np.eye(count)[chosen[count] - 1] for count in CLASS_COUNTS}
    return forecast_columns(chosen, certain, index[:, None] * [np.nan, 1, np.nan])


def forecast_columns(
    chosen: Mapping[int, Ints], probabilities: Mapping[int, Floats], quantiles: Floats
) -> Columns:
    """The mappings are by the number of classes, and the arrays by (day, class) and (day, percentile)."""
    return {
        **{f"class_{count}": chosen[count] for count in CLASS_COUNTS},
        **{
            f"p{n + 1}_of_{count}": probabilities[count][:, n] for count in CLASS_COUNTS for n in range(count)
        },
        **{f"index_p{percent}": quantiles[:, n] for n, percent in enumerate(PERCENTILES)},
    }
