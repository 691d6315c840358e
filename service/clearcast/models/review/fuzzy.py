"""Methods on fuzzy sets (sections 2.2, 2.3 and 2.7)."""

from typing import Self

import numpy as np
import pandas as pd
from skfuzzy.cluster import cmeans, cmeans_predict
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import SplineTransformer

from clearcast.models.review.anfis import Sugeno
from clearcast.models.review.groups import by
from clearcast.models.review.inputs import LAGS, SEASON, SKY, WEATHER, Inputs, Method, Regressor, lag_names
from clearcast.models.review.networks import Network
from clearcast.tables import Floats

FUZZINESS = 2.0


class CMeans(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Gives each row's membership in each fuzzy c-means cluster."""

    def __init__(self, clusters: int = 3) -> None:
        self.clusters = clusters

    def fit(self, X: Floats, y: object = None) -> Self:
        start = np.random.default_rng(0).dirichlet(np.ones(self.clusters), len(X)).T
        self.centres_ = cmeans(X.T, self.clusters, FUZZINESS, error=1e-3, maxiter=100, init=start)[0]
        return self

    def transform(self, X: Floats) -> Floats:
        # With the centres fixed, one step is exact from any start.
        start = np.full((self.clusters, len(X)), 1 / self.clusters)
        return np.asarray(cmeans_predict(X.T, self.centres_, FUZZINESS, error=0, maxiter=2, init=start)[0].T)


class CMeansRules(Sugeno):
    """A rule for each of three c-means clusters of the first input."""

    def fit(self, X: Floats, y: Floats) -> Self:
        self.sets_ = CMeans().fit(X[:, :1])
        return self.fit_conclusions(X, y)

    def strengths(self, X: Floats) -> Floats:
        return self.sets_.transform(X[:, :1])


def fuzzy_cmeans() -> Method:
    """2.2. A Sugeno system whose membership functions are c-means clusters of the last index."""
    return Method((*SKY, *SEASON, "age"), CMeansRules())


def fuzzy_nn() -> Method:
    """2.3. Three c-means sets of the sky and three of the temperature feed a network, with the recent sky.

    The original takes both from a weather forecast; here they are the last day's. Without a temperature,
    its sets are constant and play no part.
    """
    inputs = make_union(
        by(("lag_1",), CMeans()),
        by(("temperature", "temperature_range"), CMeans()),
        Inputs((*SKY, *SEASON, "age")),
    )
    return Method(inputs, Network())


class FuzzyAnn(Regressor):
    """2.7. A network on the recent sky, a fuzzy summary of the weather, and the last forecast's error.

    Cloud (from the index) and each weather reading that the source has fall into three triangular sets, which
    are weighted by how they go with the next index. The error is the last index less what a first network
    forecasts for it from the days before, so it is known from the row alone.
    """

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        triangles = SplineTransformer(n_knots=3, degree=1)
        self.weather_ = Method(("lag_1", *WEATHER), make_pipeline(triangles, Ridge(5.0))).fit(X, y)
        self.first_ = Method(SKY, Network()).fit(X, y)
        self.second_ = Method((*SKY, *SEASON, "age", "fuzzy", "error"), Network()).fit(self._extended(X), y)
        return self

    def last_error(self, X: pd.DataFrame) -> Floats:
        day_before = X[list(lag_names(LAGS))].shift(-1, axis="columns")
        return np.asarray(X["lag_1"] - self.first_.predict(day_before))

    def _extended(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(fuzzy=self.weather_.predict(X), error=self.last_error(X))

    def predict(self, X: pd.DataFrame) -> Floats:
        return self.second_.predict(self._extended(X))
