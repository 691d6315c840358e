"""Backtest frames whose scores are known by construction."""

import numpy as np
import pandas as pd

from clearcast.series.classes import classify

CLEAR, CLOUDY = 0.9, 0.3


def rows(model, forecast, observed, station="a", slot="evening", sure=1.0, start="2025-01-01"):
    """One model's rows from daily indices. `sure` is the chance it gives the class of its forecast."""
    forecast, observed = np.array(forecast, float), np.array(observed, float)
    spread = 0.1 if sure < 1 else np.nan
    parts = []
    for classes, thresholds in {2: (0.7,), 3: (0.6, 0.8)}.items():
        said = classify(forecast, thresholds)
        chances = {
            f"p{n}": np.where(said == n, sure, (1 - sure) / (classes - 1)) for n in range(1, classes + 1)
        }
        columns = {
            "station": station,
            "slot": slot,
            "days_ahead": 1,
            "date": pd.date_range(start, periods=len(observed)),
            "model": model,
            "classes": classes,
            "forecast": said,
            "observed": np.where(np.isnan(observed), np.nan, classify(observed, thresholds)),
            "index": observed,
            **chances,
            "index_p10": forecast - spread,
            "index_p50": forecast,
            "index_p90": forecast + spread,
            "clear_sky_wh_m2": 5000.0,
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts)


def weather(station="a", slot="evening", days=120, seed=0):
    """A good `published` and a good point model beside references that know nothing."""
    random = np.random.default_rng(seed)
    observed = random.uniform(0.3, 1.1, days)
    forecasts = {
        "published": (observed + random.normal(0, 0.08, days), 0.8),
        "nar": (observed + random.normal(0, 0.15, days), 1.0),
        "climatology": (np.full(days, 0.75), 0.5),
        "persistence": (np.roll(observed, 1), 1.0),
    }
    return pd.concat(
        rows(name, made, observed, station, slot, sure) for name, (made, sure) in forecasts.items()
    )
