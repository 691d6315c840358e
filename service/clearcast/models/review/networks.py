"""Networks with one hidden layer, on standard scores."""

import warnings
from typing import Self

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from clearcast.models.review.inputs import Regressor
from clearcast.tables import Floats

STEPS = 40  # Of L-BFGS. More change the forecasts little and cost time.


class Network(Regressor):
    """A tanh perceptron. Its weight decay does not grow with the rows, so few rows give a plain fit."""

    def __init__(self, hidden: int = 6, decay: float = 15.0) -> None:
        self.hidden = hidden
        self.decay = decay

    def fit(self, X: Floats, y: Floats) -> Self:
        self.network_ = MLPRegressor(
            hidden_layer_sizes=(self.hidden,),
            activation="tanh",
            solver="lbfgs",
            alpha=self.decay,
            max_iter=STEPS,
            random_state=0,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.network_.fit(X, y)
        return self

    def predict(self, X: Floats) -> Floats:
        return np.asarray(self.network_.predict(X))


class WaveletNetwork(Regressor):
    """Mexican-hat wavelons beside a linear term. Each one's direction, dilation and shift are learned."""

    def __init__(self, hidden: int = 4, decay: float = 60.0) -> None:
        self.hidden = hidden
        self.decay = decay

    def _run(self, weights: Floats, X: Floats) -> tuple[Floats, Floats]:
        """The output for each row, and its derivative by each weight."""
        X = np.column_stack([np.ones(len(X)), X])
        linear, heights, inner = np.split(weights, [X.shape[1], X.shape[1] + self.hidden])
        z = X @ inner.reshape(-1, self.hidden)
        bell = np.exp(-(z**2) / 2)
        hats, slopes = (1 - z**2) * bell, (z**3 - 3 * z) * bell * heights
        by_inner = (X[:, :, None] * slopes[:, None, :]).reshape(len(X), -1)
        return X @ linear + hats @ heights, np.hstack([X, hats, by_inner])

    def fit(self, X: Floats, y: Floats) -> Self:
        def loss(weights: Floats) -> tuple[float, Floats]:
            output, derivative = self._run(weights, X)
            error = output - y
            penalty = self.decay * weights
            return float(error @ error + penalty @ weights) / 2, error @ derivative + penalty

        start = np.random.default_rng(0).normal(0, 0.3, (X.shape[1] + 1) * (self.hidden + 1) + self.hidden)
        self.weights_ = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": STEPS}).x
        return self

    def predict(self, X: Floats) -> Floats:
        return self._run(self.weights_, X)[0]
