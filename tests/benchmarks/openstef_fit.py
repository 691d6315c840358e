"""Seconds that OpenSTEF 4.7 takes to fit a station or a plant. It needs its own Python 3.12.

python openstef_fit.py FOLDER/NAME LAST_DATE
"""

import sys
import time

import pandas as pd
from openstef_core.datasets import TimeSeriesDataset
from openstef_core.types import LeadTime, Q
from openstef_models.presets import ForecastingWorkflowConfig, create_forecasting_workflow

measured, guidance = (
    pd.read_csv(f"{sys.argv[1]}{ending}.csv", index_col=0, parse_dates=True) for ending in ("", "-guidance")
)
names = {"ghi_w_m2": "radiation", "temp_c": "temperature", "pressure_hpa": "pressure"}
table = guidance[list(names)].rename(columns=names).assign(load=measured.iloc[:, 0])[: sys.argv[2]]
step = table.index.to_series().diff().min().to_pytimedelta()
settings = ForecastingWorkflowConfig(
    model_id="station",
    model="xgboost",
    quantiles=[Q(0.1), Q(0.5), Q(0.9)],
    sample_interval=step,
    horizons=[LeadTime.from_string("PT24H")],
    mlflow_storage=None,
)
workflow = create_forecasting_workflow(settings)
data = TimeSeriesDataset(table.asfreq(step).rename_axis("timestamp"), step)
start = time.perf_counter()
workflow.fit(data)
print(time.perf_counter() - start)
