"""The twelve error metrics of a point forecast. docs/backtest.md gives their formulas."""

import math

import numpy as np

from clearcast.tables import Floats, ratio

METRICS = (
    "mse", "nmse", "rmse", "nrmse", "mae", "nmae", "mape", "mbe", "nmbe", "mabe", "smape", "forecast_skill",
)  # fmt: skip


def skill(loss: Floats | float, reference_loss: Floats | float) -> Floats:
    """The share of the reference's loss that is avoided: 1 is perfect, 0 no better, below 0 worse.

    Against a perfect reference it is 0 for another perfect forecast, and otherwise NaN.
    """
    return np.where(np.equal(loss, reference_loss), 0.0, 1 - ratio(loss, reference_loss))


def error_metrics(forecast: Floats, observed: Floats, persistence: Floats) -> dict[str, float]:
    """`METRICS` for three aligned series of irradiation, over the places that have both first two.

    RMSE, MAE, MBE and MABE are in the series' unit and MSE in its square. The rest are fractions,
    not percentages. A normalised error of 0/0 is 0; any other division by zero gives NaN, as does
    having nothing to score. MAPE leaves out observations of zero. The skill compares the two
    forecasts where both exist.
    """
    known = np.isfinite(forecast) & np.isfinite(observed)
    if not known.any():
        return dict.fromkeys(METRICS, math.nan)
    forecast, observed, persistence = forecast[known], observed[known], persistence[known]
    error = forecast - observed
    size, square = np.abs(error), error**2
    mse, mae, mbe, mean = _mean(square), _mean(size), _mean(error), _mean(observed)
    lit, shared = observed != 0, np.isfinite(persistence)
    midpoint = (np.abs(forecast) + np.abs(observed)) / 2
    reference_mse = _mean((persistence - observed)[shared] ** 2)
    return {
        "mse": mse,
        "nmse": _normalised(mse, _mean(forecast) * mean),
        "rmse": math.sqrt(mse),
        "nrmse": _normalised(math.sqrt(mse), mean),
        "mae": mae,
        "nmae": _normalised(mae, float(observed.max())),  # The review's: no share of a plant's capacity.
        "mape": _mean(size[lit] / np.abs(observed[lit])),
        "mbe": mbe,
        "nmbe": _normalised(mbe, mean),
        "mabe": mae,  # The literature has two names for one formula.
        # The usual form. The review that lists these twelve squares the denominator, which gives it a unit.
        "smape": _mean(size / np.where(midpoint == 0, 1, midpoint)),
        "forecast_skill": float(skill(math.sqrt(_mean(square[shared])), math.sqrt(reference_mse))),
    }


def _mean(values: Floats) -> float:
    return float(values.sum()) / len(values) if len(values) else math.nan


def _normalised(error: float, scale: float) -> float:
    return float(ratio(error, scale)) if error else 0.0
