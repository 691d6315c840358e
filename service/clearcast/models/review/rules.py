"""Quinlan's Cubist (section 2.10). The `cubist` package is under the GPL, and only this module loads it."""

import pandas as pd
from cubist import Cubist
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from clearcast.models.review.inputs import USUAL, Method
from clearcast.tables import Floats


def _named(X: Floats) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("input")  # Cubist names bare columns itself, then warns of them.


def cubist() -> Method:
    """2.10. Five committees of up to four rules with linear models, corrected to be unbiased."""
    rules = Cubist(n_rules=4, n_committees=5, unbiased=True, random_state=0)
    return Method(USUAL, make_pipeline(FunctionTransformer(_named), rules))
