"""Bagged multivariate adaptive regression splines (section 2.10)."""

from typing import Self

import numpy as np
from sklearn.ensemble import BaggingRegressor

from clearcast.models.review.inputs import USUAL, Method, Regressor
from clearcast.models.review.sparse import LeastSquares
from clearcast.tables import Floats

KNOTS, PAIRS = (0.15, 0.3, 0.5, 0.7, 0.85), 5


class Mars(Regressor):
    """Friedman's MARS, additive as R's `earth` is by default, with knots at five quantiles of each input.

    The forward pass adds five mirrored pairs of hinges. The backward pass drops hinges one by one, and
    generalised cross-validation (GCV), at a cost of two for each knot, picks where to stop.
    """

    def _hinges(self, X: Floats) -> Floats:
        """Each rising hinge, followed by its mirror."""
        beyond = (X[:, None, :] - self.knots_).reshape(len(X), -1, 1)
        return np.asarray((beyond * [1, -1]).clip(min=0).reshape(len(X), -1))

    def fit(self, X: Floats, y: Floats) -> Self:
        self.knots_ = np.quantile(X, KNOTS, axis=0)
        fits = LeastSquares(self._hinges(X), y)
        pairs = np.arange(len(fits.gram)).reshape(-1, 2).tolist()
        kept: list[int] = []
        for _ in range(PAIRS):
            kept = min((kept + pair for pair in pairs if pair[0] not in kept), key=fits.error)
        path = [kept]
        while path[-1]:
            path.append(fits.shrunk(path[-1]))

        def gcv(hinges: list[int]) -> float:
            return fits.error(hinges) / max(len(y) - 1 - 2 * len(hinges), 1e-3) ** 2

        self.coef_ = fits.weights(min(path, key=gcv))
        self.intercept_ = fits.mean - fits.means @ self.coef_
        return self

    def predict(self, X: Floats) -> Floats:
        return np.asarray(self._hinges(X) @ self.coef_ + self.intercept_)


def bagged_mars() -> Method:
    """2.10. The mean of ten MARS models, each on a bootstrap sample."""
    return Method(USUAL, BaggingRegressor(Mars(), n_estimators=10, random_state=0))
