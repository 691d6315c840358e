"""From a frame of patterns to the numbers that an estimator sees. Each row is treated alone."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone

from clearcast.tables import Floats

LAGS = 32
LIMIT = 3.0  # Standard deviations. A sensor fault or a first long gap must not throw a forecast far out.

SKY = ("lag_1", "lag_2", "mean_8", "mean_32")
SEASON = ("season_sin", "season_cos", "clear_sky_wh_m2")
WEATHER = ("temperature", "temperature_range", "humidity_pct", "pressure_hpa", "rain", "wind_m_s")
USUAL = (*SKY, *SEASON, "age", "part_4", *WEATHER)


def lag_names(count: int) -> tuple[str, ...]:
    return tuple(f"lag_{n}" for n in range(1, count + 1))


def lags(X: pd.DataFrame) -> Floats:
    """Newest first. Where the history is too short, the mean of what there is stands in."""
    values = X[list(lag_names(LAGS))].to_numpy(float)
    return np.where(np.isnan(values), _mean(values, axis=1)[:, None], values)


def sunshine(X: pd.DataFrame) -> "pd.Series[float]":
    """The last day's sunshine duration over its length.

    Where it is not measured, it comes from the index by Ångström-Prescott with FAO 56's coefficients:
    index = (0.25 + 0.5 × sunshine) / 0.75.
    """
    return (X["sunshine_h"] / X["last_day_length_h"]).fillna(1.5 * X["lag_1"] - 0.5)


DERIVED: dict[str, Callable[[pd.DataFrame], Any]] = {
    "mean_8": lambda X: lags(X)[:, :8].mean(axis=1),
    "mean_32": lambda X: lags(X).mean(axis=1),
    "age": lambda X: np.log1p(X["gap"]),
    "temperature": lambda X: X["temp_c"].fillna((X["temp_min_c"] + X["temp_max_c"]) / 2),
    "temperature_range": lambda X: X["temp_max_c"] - X["temp_min_c"],
    "rain": lambda X: np.log1p(X["precip_mm"].clip(lower=0)),
    "sunshine": sunshine,
}

# A column, a key of DERIVED, or a function of the frame that gives one or more columns.
Feature = str | Callable[[pd.DataFrame], Any]


def _mean(values: Floats, axis: int) -> Floats:
    """`nanmean` without its warning for a row or column that is empty."""
    return np.asarray(np.ma.masked_invalid(values).mean(axis=axis).filled(np.nan))


class Inputs(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Standard scores. A missing value is the mean, and what never varied in training is left out."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = features

    def _read(self, X: pd.DataFrame) -> Floats:
        readers = (DERIVED.get(name, name) if isinstance(name, str) else name for name in self.features)
        return np.column_stack([X[read] if isinstance(read, str) else read(X) for read in readers])

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        values = self._read(X)
        self.mean_ = _mean(values, axis=0)
        self.scale_ = np.sqrt(_mean((values - self.mean_) ** 2, axis=0))
        self.kept_ = self.scale_ > 1e-9
        return self

    def transform(self, X: pd.DataFrame) -> Floats:
        if not self.kept_.any():
            return np.zeros((len(X), 1))
        scores = (self._read(X) - self.mean_)[:, self.kept_] / self.scale_[self.kept_]
        return np.asarray(np.nan_to_num(scores).clip(-LIMIT, LIMIT))


class Regressor(BaseEstimator):  # type: ignore[misc]
    """The base of the estimators here, which scikit-learn's ensembles accept as a regressor."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor"
        return tags


class Method(Regressor):
    """A model of standard scores as an estimator of the index, kept within the range that it trained on.

    `inputs` is a list of features, or a transformer of the frame.
    """

    def __init__(self, inputs: Any, model: Any) -> None:
        self.inputs = inputs
        self.model = model

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        y = np.asarray(y, float)
        self.mean_, self.scale_, self.range_ = y.mean(), max(y.std(), 1e-6), (y.min(), y.max())
        scores = (y - self.mean_) / self.scale_
        self.inputs_ = Inputs(self.inputs) if isinstance(self.inputs, Sequence) else clone(self.inputs)
        self.model_ = clone(self.model).fit(self.inputs_.fit_transform(X, scores), scores)
        return self

    def to_index(self, scores: Floats) -> Floats:
        return np.asarray((self.mean_ + self.scale_ * scores).clip(*self.range_))

    def predict(self, X: pd.DataFrame) -> Floats:
        return self.to_index(self.model_.predict(self.inputs_.transform(X)))
