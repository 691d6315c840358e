"""First-order Sugeno fuzzy inference, and ANFIS (section 2.12)."""

from itertools import product
from typing import Self

import numpy as np
from scipy.special import softmax

from clearcast.models.review.inputs import USUAL, Method, Regressor
from clearcast.tables import Floats

RIDGE = 30.0  # Rules overlap, so plain least squares is ill-conditioned.
PREMISES, EPOCHS, STEP = 2, 15, 0.05


def _with_one(X: Floats) -> Floats:
    return np.column_stack([np.ones(len(X)), X])


class Sugeno(Regressor):
    """Each rule concludes a linear function of the inputs; the output is their mean by firing strength."""

    def strengths(self, X: Floats) -> Floats:
        """A column for each rule. Each row sums to one."""
        raise NotImplementedError

    def fit_conclusions(self, X: Floats, y: Floats) -> Self:
        strengths = self.strengths(X)
        design = (strengths[:, :, None] * _with_one(X)[:, None, :]).reshape(len(X), -1)
        weights = np.linalg.solve(design.T @ design + RIDGE * np.eye(design.shape[1]), design.T @ y)
        self.conclusions_ = weights.reshape(strengths.shape[1], -1).T
        return self

    def predict(self, X: Floats) -> Floats:
        return np.asarray((self.strengths(X) * (_with_one(X) @ self.conclusions_)).sum(axis=1))


class Anfis(Sugeno):
    """Two Gaussian sets on each of the first inputs, and a rule for each combination of sets.

    Jang's hybrid learning: least squares for the conclusions, then a gradient step of fixed length for the
    sets' centres and widths, in turn.
    """

    def _distances(self, X: Floats) -> Floats:
        """From each row to each set, in widths."""
        return np.asarray((X[:, self.input_of_] - self.centres_) / self.widths_)

    def strengths(self, X: Floats) -> Floats:
        return np.asarray(softmax(-(self._distances(X) ** 2) / 2 @ self.rules_.T, axis=1))

    def fit(self, X: Floats, y: Floats) -> Self:
        count = min(PREMISES, X.shape[1])
        self.input_of_ = np.repeat(np.arange(count), 2)
        self.rules_ = np.array([np.ravel(sets) for sets in product(np.eye(2), repeat=count)])
        self.centres_, self.widths_ = np.tile([-1.0, 1.0], count), np.ones(2 * count)
        for _ in range(EPOCHS):
            output = self.fit_conclusions(X, y).predict(X)[:, None]
            by_rule = (output - y[:, None]) * self.strengths(X) * (_with_one(X) @ self.conclusions_ - output)
            distances = self._distances(X)
            by_set = by_rule @ self.rules_ * distances
            gradient = np.array([by_set.sum(axis=0) / self.widths_, (by_set * distances).sum(axis=0)])
            step = STEP * gradient / max(float(np.linalg.norm(gradient)), 1e-12)
            self.centres_, self.widths_ = self.centres_ - step[0], self.widths_ * np.exp(-step[1])
        return self.fit_conclusions(X, y)


def anfis() -> Method:
    """2.12. Four rules on the last two indices, which conclude from the sky, the season and the weather."""
    return Method(USUAL, Anfis())
