"""Linear models that choose their inputs (section 2.10), from the usual ones and six lags."""

from typing import Self

import numpy as np

from clearcast.models.review.inputs import USUAL, Method, Regressor, lag_names
from clearcast.tables import Floats

CANDIDATES = (*USUAL, *lag_names(6)[2:])


class LeastSquares:
    """Fits of subsets of the columns, with an intercept. One shared Gram matrix makes each cheap."""

    def __init__(self, X: Floats, y: Floats) -> None:
        self.means, self.mean = X.mean(axis=0), float(y.mean())
        X, y = X - self.means, y - self.mean
        self.gram = X.T @ X + 1e-6 * np.eye(X.shape[1])  # Solvable when columns repeat each other.
        self.moments, self.total = X.T @ y, float(y @ y)

    def weights(self, columns: list[int]) -> Floats:
        weights = np.zeros(len(self.gram))
        weights[columns] = np.linalg.solve(self.gram[columns][:, columns], self.moments[columns])
        return weights

    def error(self, columns: list[int]) -> float:
        """The residual sum of squares."""
        return max(self.total - float(self.weights(columns) @ self.moments), 1e-9)

    def grown(self, columns: list[int]) -> list[int]:
        """With the column that helps most, if any is left."""
        larger = ([*columns, new] for new in range(len(self.gram)) if new not in columns)
        return min(larger, key=self.error, default=columns)

    def shrunk(self, columns: list[int]) -> list[int]:
        """Without the column that helps least."""
        return min(([kept for kept in columns if kept != gone] for gone in columns), key=self.error)


class Linear(Regressor):
    def choose(self, fits: LeastSquares, rows: int) -> Floats:
        raise NotImplementedError

    def fit(self, X: Floats, y: Floats) -> Self:
        fits = LeastSquares(X, y)
        self.coef_ = self.choose(fits, len(y))
        self.intercept_ = fits.mean - fits.means @ self.coef_
        return self

    def predict(self, X: Floats) -> Floats:
        return np.asarray(X @ self.coef_ + self.intercept_)


class FoBa(Linear):
    """Zhang's adaptive forward-backward greedy search.

    A column joins while it gains over four times the residual variance. After each, columns leave while that
    loses less than half of what the step to their number had gained.
    """

    def choose(self, fits: LeastSquares, rows: int) -> Floats:
        columns: list[int] = []
        gains: list[float] = []
        while len(columns) < rows // 5:
            larger = fits.grown(columns)
            gain = fits.error(columns) - fits.error(larger)
            if gain <= 4 * fits.error(larger) / rows:
                break
            columns = larger
            gains.append(gain)
            while fits.error(smaller := fits.shrunk(columns)) - fits.error(columns) < gains[-1] / 2:
                columns = smaller
                gains.pop()
                if not columns:
                    break
        return fits.weights(columns)


class LeapForward(Linear):
    """Forward selection, as in R's `leaps`. BIC picks the size along the path."""

    def choose(self, fits: LeastSquares, rows: int) -> Floats:
        path: list[list[int]] = [[]]
        for _ in range(min(len(fits.gram), rows // 5)):
            path.append(fits.grown(path[-1]))
        return fits.weights(
            min(path, key=lambda kept: rows * np.log(fits.error(kept)) + len(kept) * np.log(rows))
        )


class SpikeSlab(Linear):
    """The posterior mean, by Gibbs sampling, when each weight is zero (the spike) or Gaussian (the slab)."""

    SLAB_VARIANCE, PRIOR_SHARE, SWEEPS, BURN_IN = 0.25, 0.3, 300, 50

    def choose(self, fits: LeastSquares, rows: int) -> Floats:
        random = np.random.default_rng(0)
        count = len(fits.gram)
        weights, total = np.zeros(count), np.zeros(count)
        for sweep in range(self.SWEEPS):
            error = fits.total - 2 * weights @ fits.moments + weights @ fits.gram @ weights
            noise = (error + 1) / random.chisquare(rows + 1)
            variances = 1 / (fits.gram.diagonal() / noise + 1 / self.SLAB_VARIANCE)
            log_odds = np.log(
                self.PRIOR_SHARE / (1 - self.PRIOR_SHARE) * np.sqrt(variances / self.SLAB_VARIANCE)
            )
            hurdles, draws = random.logistic(size=count) - log_odds, random.normal(0, np.sqrt(variances))
            for column, variance in enumerate(variances):
                weights[column] = 0
                mean = variance * (fits.moments[column] - fits.gram[column] @ weights) / noise
                if mean**2 / (2 * variance) > hurdles[column]:
                    weights[column] = mean + draws[column]
            total += weights * (sweep >= self.BURN_IN)
        return total / (self.SWEEPS - self.BURN_IN)


def foba() -> Method:
    return Method(CANDIDATES, FoBa())


def leap_forward() -> Method:
    return Method(CANDIDATES, LeapForward())


def spike_slab() -> Method:
    return Method(CANDIDATES, SpikeSlab())
