"""Methods that forecast from a type of day or of weather (sections 2.4, 2.5, 2.9, 2.11 and 2.15)."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import StackingRegressor, VotingRegressor
from sklearn.metrics import mean_squared_error
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

from clearcast.models.review import embedding
from clearcast.models.review.groups import Grouped, SelfOrganisingMap, SilhouetteKMeans, SpectralTypes, by
from clearcast.models.review.inputs import USUAL, WEATHER, Method, Regressor, lag_names, lags
from clearcast.models.review.networks import Network, WaveletNetwork
from clearcast.tables import Floats

PARTS = ("part_1", "part_2", "part_3", "part_4")


class Spectral(Regressor):
    """2.4. Six spectral types of profile; the forecast is the mean of what followed that type.

    The profile is the last day in four parts, or the last four days for a daily source. Time attributes,
    frequency attributes and their mean are each tried, and the one that best explains the targets is kept.
    """

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        profile = PARTS if X["part_4"].notna().mean() > 0.5 else lag_names(4)
        fits = {
            frequency: Grouped(by(profile, SpectralTypes(frequency=frequency)), DummyRegressor()).fit(X, y)
            for frequency in (0.0, 0.5, 1.0)
        }
        # The types never see the targets, so the training error is a fair judge of them.
        self.frequency_ = min(fits, key=lambda frequency: mean_squared_error(y, fits[frequency].predict(X)))
        self.model_ = fits[self.frequency_]
        return self

    def predict(self, X: pd.DataFrame) -> Floats:
        return self.model_.predict(X)


class KMeansNar(Regressor):
    """2.5. Delay by mutual information, dimension by false nearest neighbours and k by silhouette.

    The forecast is the mean of the cluster's own NAR network and a global one.
    """

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        past = np.nan_to_num(lags(X), nan=float(np.mean(y)))
        self.delay_ = embedding.delay(past)
        self.dimension_ = embedding.dimension(past, self.delay_)
        phase = lag_names(past.shape[1])[:: self.delay_][: self.dimension_]
        nar = Method(phase, Network(decay=5.0))
        local = Grouped(by(phase, SilhouetteKMeans()), nar)
        self.model_ = VotingRegressor([("local", local), ("global", nar)]).fit(X, y)
        return self

    def predict(self, X: pd.DataFrame) -> Floats:
        return np.asarray(self.model_.predict(X))


class TypeOfDay(Regressor):
    """k-means sorts the targets into three types, and a classifier forecasts the type: its centre."""

    def __init__(self, classifier: Any) -> None:
        self.classifier = classifier

    def fit(self, X: Floats, y: Floats) -> Self:
        types = KMeans(min(3, len(np.unique(y))), n_init=1, random_state=0).fit(y[:, None])
        self.centres_ = types.cluster_centers_[:, 0]
        classifier = clone(self.classifier) if len(self.centres_) > 1 else DummyClassifier()
        self.classifier_ = classifier.fit(X, types.labels_)
        return self

    def predict(self, X: Floats) -> Floats:
        return np.asarray(self.centres_[self.classifier_.predict(X)])


def kmeans_dt_svm() -> Method:
    """2.9. A tree and an SVM each forecast the k-means type of the day, and an SVR its index.

    A network joins the three, and learns from their out-of-fold forecasts.
    """
    stages = [
        ("tree", TypeOfDay(DecisionTreeClassifier(max_depth=4, min_samples_leaf=20, random_state=0))),
        ("svm", TypeOfDay(SVC(gamma=0.03))),
        ("svr", SVR(C=0.5, gamma=0.03, epsilon=0.4)),
    ]
    return Method(USUAL, StackingRegressor(stages, Network(hidden=3, decay=2.0), cv=3))


def som_wavelet() -> Grouped:
    """2.11. A map of three weather types, from the last day's sky and weather; a wavelet network for each."""
    return Grouped(
        by(("lag_1", "mean_8", *WEATHER), SelfOrganisingMap(1, 3)), Method(USUAL, WaveletNetwork())
    )


def kmeans_tdnn() -> Grouped:
    """2.15. Subsequences of eight days in up to four clusters; a network on that delay line for each."""
    window = lag_names(8)
    return Grouped(by(window, SilhouetteKMeans(most=4)), Method(window, Network()))
