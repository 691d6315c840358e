"""Weights for a mixture of distributions."""

from collections.abc import Mapping

import numpy as np

from clearcast.models.distribution import KNOTS, IndexDistribution
from clearcast.tables import Floats

# Towards the starting weights. Members that differ much overrule it in days, similar ones in years.
PULL = 1.0
_KNOT_SPANS = np.gradient(KNOTS)
_JITTER = 1e-9  # Keeps the cost positive definite where two members are the same.


def weigh(
    members: Mapping[str, IndexDistribution], index: Floats, start: Mapping[str, float]
) -> dict[str, float]:
    """The mixture with the lowest continuous ranked probability score on these out-of-sample days.

    The score is a quadratic form w'Cw in the weights. Its minimum over non-negative weights that add up to 1
    is a non-negative least squares problem, rescaled.
    """
    from scipy.optimize import nnls  # Slow to import, and most runs fit nothing.

    misses = np.array([members[name].cdf for name in start]) - IndexDistribution.certain(index).cdf
    misses = (misses * np.sqrt(_KNOT_SPANS)).reshape(len(start), -1)
    away = np.eye(len(start)) - np.array(list(start.values()))[:, None]
    cost = misses @ misses.T + PULL * away.T @ away
    root = np.linalg.cholesky(cost + _JITTER * np.eye(len(start)))
    weights, _ = nnls(np.vstack([root.T, np.ones(len(start))]), np.append(np.zeros(len(start)), 1))
    return dict(zip(start, (weights / weights.sum()).tolist(), strict=True))


def mix(members: Mapping[str, IndexDistribution], weights: Mapping[str, Floats]) -> IndexDistribution:
    """Each member has a weight for each day."""
    cdf = np.sum([weight[:, None] * members[name].cdf for name, weight in weights.items()], axis=0)
    return IndexDistribution(cdf / cdf[:, -1:])
