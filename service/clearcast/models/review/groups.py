"""Group the patterns, fit an expert to each group: the idea that most of the review's methods share."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.metrics import pairwise_distances_argmin, silhouette_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline

from clearcast.models.review.inputs import Feature, Inputs, Regressor
from clearcast.tables import Floats, Ints

SMALLEST_GROUP = 30


class Grouped(Regressor):
    """`groups` labels the rows of a frame, and a copy of `expert` learns each group.

    A group too small to learn from is left to an expert that learned from all rows.
    """

    def __init__(self, groups: Any, expert: Any) -> None:
        self.groups = groups
        self.expert = expert

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        y = np.asarray(y)
        self.experts_ = {}
        self.groups_ = None
        small = np.ones(len(y), bool)
        if len(y) >= 2 * SMALLEST_GROUP:
            self.groups_ = clone(self.groups).fit(X)
            labels = self.groups_.predict(X)
            for label in np.flatnonzero(np.bincount(labels) >= SMALLEST_GROUP):
                self.experts_[label] = clone(self.expert).fit(X[labels == label], y[labels == label])
            small = ~np.isin(labels, list(self.experts_))
        # With no small group, only a group that training never showed is left: any expert will do for it.
        self.general_ = clone(self.expert).fit(X, y) if small.any() else next(iter(self.experts_.values()))
        return self

    def predict(self, X: pd.DataFrame) -> Floats:
        labels = self.groups_.predict(X) if self.groups_ else np.zeros(len(X), int)
        index = np.empty(len(X))
        for label in np.unique(labels):
            index[labels == label] = self.experts_.get(label, self.general_).predict(X[labels == label])
        return index


def by(features: Sequence[Feature], clusters: Any) -> Pipeline:
    return make_pipeline(Inputs(features), clusters)


def _distinct(X: Floats) -> int:
    return len(np.unique(X, axis=0))


class SelfOrganisingMap(BaseEstimator):  # type: ignore[misc]
    """Kohonen's batch map on a grid. Its Gaussian neighbourhood shrinks until each unit stands alone."""

    def __init__(self, rows: int = 2, columns: int = 2) -> None:
        self.rows = rows
        self.columns = columns

    def fit(self, X: Floats, y: object = None) -> Self:
        grid = np.indices((self.rows, self.columns)).reshape(2, -1).T
        apart = ((grid[:, None] - grid) ** 2).sum(axis=2)
        self.units_ = np.random.default_rng(0).choice(X, len(grid))
        for radius in np.geomspace(max(self.rows, self.columns) / 2, 0.3, 20):
            pull = np.exp(-apart / (2 * radius**2))[self.predict(X)]
            self.units_ = pull.T @ X / pull.sum(axis=0)[:, None]
        return self

    def predict(self, X: Floats) -> Ints:
        return np.asarray(pairwise_distances_argmin(X, self.units_))


class SilhouetteKMeans(BaseEstimator):  # type: ignore[misc]
    """k-means with the k, from 2 to `most`, whose silhouette is best."""

    def __init__(self, most: int = 5) -> None:
        self.most = most

    def fit(self, X: Floats, y: object = None) -> Self:
        def silhouette(kmeans: KMeans) -> float:
            return float(silhouette_score(X, kmeans.labels_))

        counts = range(2, min(self.most, _distinct(X) - 1) + 1)
        fits = [KMeans(count, n_init=2, random_state=0).fit(X) for count in counts]
        self.kmeans_ = max(fits, key=silhouette) if fits else KMeans(1, random_state=0).fit(X)
        return self

    def predict(self, X: Floats) -> Ints:
        return np.asarray(self.kmeans_.predict(X))


class SpectralTypes(BaseEstimator):  # type: ignore[misc]
    """Spectral clustering of profiles. A new profile takes the type of its five nearest neighbours.

    Distance weighs the profile's Fourier amplitudes by `frequency`, and the profile itself by the rest.
    """

    def __init__(self, types: int = 6, frequency: float = 0.5) -> None:
        self.types = types
        self.frequency = frequency

    def _attributes(self, profiles: Floats) -> Floats:
        amplitudes = np.abs(np.fft.fft(profiles, norm="ortho"))
        return np.hstack([np.sqrt(1 - self.frequency) * profiles, np.sqrt(self.frequency) * amplitudes])

    def fit(self, X: Floats, y: object = None) -> Self:
        attributes = self._attributes(X)
        clusters = SpectralClustering(
            min(self.types, _distinct(attributes)),
            gamma=1 / max(attributes.var(axis=0).sum(), 1e-9),
            assign_labels="cluster_qr",
            random_state=0,
        )
        self.neighbours_ = KNeighborsClassifier(algorithm="kd_tree").fit(
            attributes, clusters.fit_predict(attributes)
        )
        return self

    def predict(self, X: Floats) -> Ints:
        return np.asarray(self.neighbours_.predict(self._attributes(X)))
