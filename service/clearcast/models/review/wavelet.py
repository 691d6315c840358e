"""A causal wavelet transform into an SVM (section 2.14)."""

import numpy as np
import pandas as pd
import pywt
from sklearn.svm import SVR

from clearcast.models.review.inputs import SEASON, Method, lags
from clearcast.tables import Floats


def bands(X: pd.DataFrame) -> Floats:
    """The last index split into a 32-day trend and five ever finer details, which sum to it.

    Each row's own past is transformed, and Haar's wavelet needs no padding, so nothing later leaks in.
    """
    parts = pywt.mra(lags(X)[:, ::-1], "haar", axis=1, transform="dwt")
    return np.column_stack([part[:, -1] for part in parts])


def wavelet_svm() -> Method:
    """2.14. A Gaussian-kernel SVR on the Haar bands of the last 32 days and on the season."""
    return Method((bands, *SEASON, "age"), SVR(C=1.0, gamma=0.02, epsilon=0.4))
