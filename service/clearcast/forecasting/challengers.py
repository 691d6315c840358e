"""Running a backtest-only model beside the live ones."""

import numpy as np
import pandas as pd

from clearcast.config import Classes
from clearcast.forecasting.sky_classes import PERCENTILES, forecast_columns, from_index, thresholds_of
from clearcast.models import catalog
from clearcast.tables import Floats


class Challenger:
    """Fitted on construction, to rows of `features.patterns.patterns` and the index of their days."""

    def __init__(self, name: str, classes: Classes, patterns: pd.DataFrame, index: Floats) -> None:
        self._name, self._classes, self._classifies = name, classes, catalog.CHALLENGERS[name].classifies
        wanted = (classes.two, classes.three) if self._classifies else (classes.two,)
        self._fits = {len(cuts) + 1: catalog.build(name, cuts).fit(patterns, index) for cuts in wanted}

    def forecast(self, patterns: pd.DataFrame) -> pd.DataFrame:
        """As `sky_classes.class_forecasts`, with `request` counting the rows of `patterns`."""
        if self._classifies:
            columns = forecast_columns(
                {count: fit.predict(patterns) for count, fit in self._fits.items()},
                {count: fit.predict_proba(patterns) for count, fit in self._fits.items()},
                np.full((len(patterns), len(PERCENTILES)), np.nan),
            )
            made = columns["class_2"] > 0
        else:
            fit, thresholds = self._fits[2], thresholds_of([self._classes], np.zeros(len(patterns), int))
            columns = from_index(np.asarray(fit.predict(patterns), float), thresholds)
            if hasattr(fit, "predict_quantiles"):
                columns["index_p10"], _, columns["index_p90"] = fit.predict_quantiles(patterns).T
            made = ~np.isnan(columns["index_p50"])
        table = pd.DataFrame({"request": np.arange(len(patterns)), "model": self._name, **columns})
        return table[made].reset_index(drop=True)
