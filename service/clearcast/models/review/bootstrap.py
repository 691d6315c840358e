"""k-fold and bootstrap, with a prediction interval (section 2.6)."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.feature_selection import mutual_info_regression
from sklearn.model_selection import KFold

from clearcast.models.review.inputs import USUAL, Method, Regressor
from clearcast.models.review.networks import Network
from clearcast.tables import Floats

FOLDS, RESAMPLES, SHARE_OF_INPUTS = 5, 2, 0.6


class Resampled(Regressor):
    """The mean of ten networks: two bootstrap samples of what each of five folds leaves."""

    def fit(self, X: Floats, y: Floats) -> Self:
        information = mutual_info_regression(X, y, random_state=0)
        self.columns_ = np.argsort(-information, kind="stable")[: round(SHARE_OF_INPUTS * X.shape[1])]
        X = X[:, self.columns_]
        random = np.random.default_rng(0)
        self.networks_ = []
        self.out_of_fold_ = np.zeros(len(y))
        for seen, held in KFold(FOLDS).split(X):
            for rows in random.choice(seen, (RESAMPLES, len(seen))):
                self.networks_.append(Network().fit(X[rows], y[rows]))
                self.out_of_fold_[held] += self.networks_[-1].predict(X[held]) / RESAMPLES
        return self

    def predict(self, X: Floats) -> Floats:
        return np.asarray(np.mean([net.predict(X[:, self.columns_]) for net in self.networks_], axis=0))


class KFoldBootstrap(Method):
    """2.6. Resampled networks on the 60% of the inputs that share most information with the index.

    The index is already the series made stationary by the clear sky. The interval is read from the
    distribution of what came true after the quarter of the out-of-fold forecasts that best match this one.
    """

    def __init__(self) -> None:
        super().__init__(USUAL, Resampled())

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        self.outcomes_ = np.asarray(y)
        return super().fit(X, y)

    def predict_quantiles(self, X: pd.DataFrame) -> Floats:
        """P10, P50 and P90."""
        past = self.to_index(self.model_.out_of_fold_)
        nearest = np.argsort(np.abs(self.predict(X)[:, None] - past), axis=1, kind="stable")
        matching = self.outcomes_[nearest[:, : max(len(past) // 4, 20)]]
        return np.asarray(np.quantile(matching, [0.1, 0.5, 0.9], axis=1).T)
