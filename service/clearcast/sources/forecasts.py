"""Tables of forecasts, in which an interval comes once for each model and run."""

from dataclasses import replace

import numpy as np
import pandas as pd

from clearcast.series.quantities import GHI
from clearcast.series.samples import Samples
from clearcast.sources.base import printable
from clearcast.sources.intervals import Meaning, as_samples, to_intervals
from clearcast.sources.rows import Rows, joined, take
from clearcast.times import DAY_S

UNNAMED_MODEL = "guidance"


def forecast_samples(rows: Rows, meaning: Meaning, timezone: str, now: float, since: int) -> Samples | None:
    """Rows without `available` count as known from `now`, and only those that are still of use are given.

    Rows stamped before `since` were read only to show the length of the others.
    """
    live = "available" not in rows
    if live:
        rows["available"] = np.full(len(rows["time"]), int(now))
    codes, models = pd.factorize(rows.pop("model", np.full(len(rows["time"]), "", object)), sort=True)
    parts = []
    for code in range(len(models)):
        own = take(rows, codes == code)
        if not (new := own.pop("new")).any():
            continue
        first_run = own["available"][new].min()
        part = to_intervals(own, meaning, timezone)
        wanted = (part["available_at"] >= first_run) & (part["end"] >= (now - DAY_S if live else since))
        parts.append(take(part, wanted) | {"code": np.full(wanted.sum(), code)})
    intervals = joined(parts)
    codes = intervals.pop("code")
    samples = as_samples(intervals, meaning)
    if samples is None or GHI not in samples.table:
        return samples
    names = pd.Categorical([printable(model) or UNNAMED_MODEL for model in models])
    return replace(samples, table=samples.table.assign(model=names[codes], archived=False))
