"""Methods on sunshine duration and aerosols (sections 2.8, 2.13 and 2.16).

Where the source has no sunshine duration, `inputs.sunshine` estimates it from the index. Where it has no
aerosols, the aerosol methods run on their other inputs.
"""

from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from clearcast.models.review.inputs import SEASON, SKY, Method, Regressor, lags, sunshine
from clearcast.models.review.networks import Network
from clearcast.tables import Floats


class Angstrom(Regressor):
    """2.8. Five Ångström-Prescott forms for the irradiation H, fitted by least squares.

    The review names their inputs but not their equations, so these are chosen to match. With E the target's
    extraterrestrial irradiation and, from the last day, s its relative sunshine, H₁ its irradiation, C₁ its
    clear-sky irradiation and E₁ its E, k₂ the index before it and k̄ the mean of the last 32:

    1. H = C₁ (a + b s), Ångström's own form
    2. H = C₁ (a + b s + c k₂) + d
    3. H = E (a + b s), Prescott's
    4. H = E (a + b s + c s²)
    5. H = E (a + b s + c H₁/E₁ + d k₂ + e k̄)
    """

    def __init__(self, form: int) -> None:
        self.form = form

    def _terms(self, X: pd.DataFrame) -> Floats:
        s, past, one = sunshine(X), lags(X), np.ones(len(X))
        clear, top = X["last_clear_sky_wh_m2"], X["top_wh_m2"]
        scale, terms = {
            1: (clear, [one, s]),
            2: (clear, [one, s, past[:, 1], 1 / clear]),
            3: (top, [one, s]),
            4: (top, [one, s, s**2]),
            5: (top, [one, s, past[:, 0] * clear / X["last_top_wh_m2"], past[:, 1], past.mean(axis=1)]),
        }[self.form]
        return np.asarray(scale.to_numpy()[:, None] * np.column_stack(terms))

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        terms, irradiation = self._terms(X), np.asarray(y * X["clear_sky_wh_m2"])
        known = np.isfinite(terms).all(axis=1) & np.isfinite(irradiation)
        self.coefficients_ = np.linalg.lstsq(terms[known], irradiation[known])[0]
        self.mean_, self.range_ = np.mean(y), (np.min(y), np.max(y))
        return self

    def predict(self, X: pd.DataFrame) -> Floats:
        index = self._terms(X) @ self.coefficients_ / X["clear_sky_wh_m2"]
        return np.asarray(index.fillna(self.mean_).clip(*self.range_))


angstrom_1, angstrom_2, angstrom_3, angstrom_4, angstrom_5 = (partial(Angstrom, n) for n in range(1, 6))


def svr_sunshine() -> Method:
    """2.13. An SVR on the last day's relative sunshine duration and the target day's length."""
    return Method(("sunshine", "day_length_h"), SVR(C=0.5, gamma=0.1, epsilon=0.4))


def _with_aerosols(model: Any) -> Method:
    return Method((*SKY, *SEASON, "age", "aerosol_depth", "angstrom_exponent"), model)


def aerosol_mlp() -> Method:
    """2.16. A network on the recent sky, the season, and the last day's aerosol depth and exponent."""
    return _with_aerosols(Network())


def aerosol_svr() -> Method:
    """2.16. A Gaussian-kernel SVR on the inputs of `aerosol_mlp`."""
    return _with_aerosols(SVR(C=0.5, gamma=0.03, epsilon=0.4))


class Neighbours(Regressor):
    """The mean of the nearest rows: 1.5 √n of them."""

    def fit(self, X: Floats, y: Floats) -> Self:
        count = min(round(1.5 * len(y) ** 0.5), len(y))
        self.neighbours_ = KNeighborsRegressor(count, algorithm="kd_tree").fit(X, y)
        return self

    def predict(self, X: Floats) -> Floats:
        return np.asarray(self.neighbours_.predict(X))


def aerosol_knn() -> Method:
    """2.16. Nearest neighbours on the inputs of `aerosol_mlp`."""
    return _with_aerosols(Neighbours())


def aerosol_tree() -> Method:
    """2.16. A tree of up to eight leaves, none under 8% of the rows, on the inputs of `aerosol_mlp`."""
    return _with_aerosols(DecisionTreeRegressor(max_leaf_nodes=8, min_samples_leaf=0.08, random_state=0))
