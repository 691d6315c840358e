"""The models of Nunnari (2018), "Forecasting the Class of Daily Clearness Index for PV Applications".

The fifth, persistence, is a live model. docs/paper.md sets the results beside the paper's.
"""

from typing import Self

import numpy as np
import pandas as pd
from hmmlearn.hmm import CategoricalHMM
from sklearn.base import BaseEstimator
from sklearn.naive_bayes import CategoricalNB
from sklearn.neighbors import KernelDensity

from clearcast.models.review.inputs import LAGS, Method, Regressor, lag_names, lags
from clearcast.models.review.networks import Network
from clearcast.tables import Floats, Ints


class _Classifier(BaseEstimator):  # type: ignore[misc]
    def __init__(self, thresholds: tuple[float, ...]) -> None:
        self.thresholds = thresholds

    def _past(self, X: pd.DataFrame) -> Ints:
        """Each row's past classes from 0, oldest first. A row with no past counts as the clearest."""
        return np.digitize(lags(X)[:, ::-1], self.thresholds)


class ClassHMM(_Classifier):
    """The state is the target day's class, and it emits the class of the day before.

    Both matrices are counts of pairs of days, plus one so that an unseen class stays possible. The class is
    the last state of the Viterbi path over the row's own past; the chances are the forward filter's.
    """

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        classes = len(self.thresholds) + 1
        pairs = np.ones((classes, classes))
        np.add.at(pairs, (self._past(X)[:, -1], np.digitize(y, self.thresholds)), 1)
        self.hmm_ = CategoricalHMM(classes, n_features=classes, implementation="scaling")
        self.hmm_.startprob_ = pairs.sum(axis=0) / pairs.sum()
        self.hmm_.transmat_ = pairs / pairs.sum(axis=1, keepdims=True)
        self.hmm_.emissionprob_ = (pairs / pairs.sum(axis=0)).T
        return self

    def predict(self, X: pd.DataFrame) -> Ints:
        path = self.hmm_.predict(self._past(X).reshape(-1, 1), [LAGS] * len(X))
        return np.asarray(path[LAGS - 1 :: LAGS] + 1)

    def predict_proba(self, X: pd.DataFrame) -> Floats:
        chances = self.hmm_.predict_proba(self._past(X).reshape(-1, 1), [LAGS] * len(X))
        return np.asarray(chances[LAGS - 1 :: LAGS])


class NaiveBayes(_Classifier):
    """On the last day's class alone. The paper names no inputs, but its two-class CR equals persistence's."""

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        classes = len(self.thresholds) + 1
        target = np.digitize(y, self.thresholds)
        prior = (np.bincount(target, minlength=classes) + 1) / (len(y) + classes)
        self.bayes_ = CategoricalNB(min_categories=classes, class_prior=prior)
        self.bayes_.partial_fit(self._past(X)[:, -1:], target, classes=np.arange(classes))
        return self

    def predict(self, X: pd.DataFrame) -> Ints:
        return np.asarray(self.bayes_.predict(self._past(X)[:, -1:]) + 1)

    def predict_proba(self, X: pd.DataFrame) -> Floats:
        return np.asarray(self.bayes_.predict_proba(self._past(X)[:, -1:]))


def nar() -> Method:
    """Two lags and 20 hidden neurons, as in the paper. The light weight decay is chosen here."""
    return Method(lag_names(2), Network(hidden=20, decay=1.0))


class Surrogate(Regressor):
    """A draw from a Gaussian kernel density of the month's indices (of all, for a month not yet seen).

    The bandwidth is Silverman's. The target day seeds the draw, so a forecast can be repeated.
    """

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        y = np.asarray(y)
        self.all_ = self._density(y)
        self.months_ = {
            month: self._density(y[X["month"] == month]) for month in X["month"].dropna().unique()
        }
        return self

    @staticmethod
    def _density(index: Floats) -> KernelDensity:
        return KernelDensity(bandwidth=max(1.06 * index.std() * len(index) ** -0.2, 1e-3)).fit(index[:, None])

    def predict(self, X: pd.DataFrame) -> Floats:
        draws = [
            self.months_.get(month, self.all_).sample(random_state=day % 2**32).item()
            for day, month in zip(X.index, X["month"], strict=True)
        ]
        return np.abs(draws)  # The kernels' tails below zero are folded back.
