"""What a station's own record adds to a pretrained distribution F.

Where each day fell in F, as a normal score z = Φ⁻¹(F(index)), is regressed on local features x. The corrected
distribution is Φ((Φ⁻¹(F) − w·x) / spread).
"""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import PositiveFloat
from scipy.special import ndtr, ndtri

from clearcast.models.distribution import IndexDistribution
from clearcast.models.stored import Stored
from clearcast.tables import Floats, Ints

PENALTY_DAYS = 700  # A feature of unit spread needs this many days to get half its least-squares weight.
SPREAD_DAYS = 100  # The belief that F has the right spread counts as this many days.
RAREST = 0.003  # A day in a year. Rarer days count as this, so that a faulty one does not weigh on the fit.
LARGEST_SHIFT = 3
INTERVAL = (0.1, 0.9)  # The spread is taken from the interval that is published, which wild days leave alone.


class Correction(Stored):
    weights: dict[str, float]  # By feature.
    spread: PositiveFloat = 1


def fit(
    pretrained: IndexDistribution, index: Floats, features: Mapping[str, Floats], start: Correction
) -> Correction:
    """A ridge regression that is drawn towards `start`."""
    from sklearn import config_context  # Slow to import, and most runs fit nothing.
    from sklearn.linear_model import ridge_regression

    if len(index) < 2:
        return start
    names = [name for name, values in features.items() if values.any()]
    design = np.column_stack([features[name] for name in names])
    usual = np.array([start.weights.get(name, 0) for name in names])
    miss = ndtri(pretrained.below(index[:, None])[:, 0].clip(RAREST, 1 - RAREST)) - design @ usual
    with config_context(skip_parameter_validation=True):
        weights = ridge_regression(design, miss, PENALTY_DAYS, solver="cholesky", check_input=False)
    spread = np.ptp(np.quantile(miss - design @ weights, INTERVAL)) / np.ptp(ndtri(INTERVAL))
    return Correction(
        weights=start.weights | dict(zip(names, (usual + weights).tolist(), strict=True)),
        spread=(len(index) * spread + SPREAD_DAYS) / (len(index) + SPREAD_DAYS),
    )


def apply(
    corrections: Sequence[Correction],
    which: Ints,
    pretrained: IndexDistribution,
    features: Mapping[str, Floats],
) -> IndexDistribution:
    """`which` is each day's position in `corrections`."""
    weights = np.array([[one.weights.get(name, 0) for one in corrections] for name in features])[:, which]
    shift = (weights * np.array(list(features.values()))).sum(axis=0).clip(-LARGEST_SHIFT, LARGEST_SHIFT)
    spread = np.array([one.spread for one in corrections])[which]
    return IndexDistribution(ndtr((ndtri(pretrained.cdf.clip(0, 1)) - shift[:, None]) / spread[:, None]))
