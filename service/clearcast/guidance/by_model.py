"""What each weather model said of the requested days, as it was known at their issue times."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearcast.config import Site
from clearcast.guidance import checks
from clearcast.guidance.intake import NO_GUIDANCE
from clearcast.guidance.newest import Issues, lay_out
from clearcast.tables import sum_by
from clearcast.times import QUARTERS_PER_HOUR
from clearcast.times.columns import as_moments, unix_seconds

OLD_H = 48  # Guidance that has not been renewed for this long is not used.
OLDER_RUNS = 4  # How many are tried when the newest is faulty: a day's worth, for most models.


@dataclass(frozen=True)
class ModelForecasts:
    # By request and model: `request`, `station`, `date`, `model`, and the columns of `checks.judge_days`.
    model_days: pd.DataFrame
    values: pd.DataFrame  # The guidance rows behind them, with `model_day` and `sound`.
    cells: pd.DataFrame  # Which quarter-hours each value holds; see `newest.lay_out`.


def model_forecasts(
    guidance: pd.DataFrame,
    requests: pd.DataFrame,
    sky: pd.DataFrame,
    sites: Mapping[str, Site],
    older_runs: int = OLDER_RUNS,
    old_h: float = OLD_H,
) -> ModelForecasts:
    """Each model's newest forecast of each requested day. If that is faulty, its newest one that is not."""
    guidance = guidance if len(guidance) else NO_GUIDANCE
    issues = Issues(guidance)
    model_days = issues.model_days(requests)
    request, day = model_days["request"].to_numpy(), sky["day"].to_numpy()
    totals = {
        f"{name}_wh_m2": sum_by(day, sky[f"{name}_w_m2"].to_numpy(), len(requests))[request]
        / QUARTERS_PER_HOUR
        for name in ("ghi_clear", "ghi_extra")
    }
    bright = checks.bright_values(sites, guidance)
    model_days = model_days.assign(**totals, known_at=model_days["issue_time"])

    def examined(asked: pd.DataFrame) -> ModelForecasts:
        asked = asked.assign(too_bright=checks.too_bright_lately(bright, asked))
        values, cells = lay_out(issues.newest_values(asked), sky)
        values["sound"] = checks.sound_values(sites, values)
        return ModelForecasts(
            pd.concat([asked, checks.judge_days(asked, values, old_h)], axis=1), values, cells
        )

    newest = attempt = examined(model_days)
    mended = False
    for _ in range(older_runs):
        faulty = attempt.model_days["cause"].isin(checks.FAULTS).to_numpy()
        if not faulty.any():
            break
        issued = np.zeros(len(faulty), np.int64)
        np.maximum.at(
            issued, attempt.values["model_day"].to_numpy(), unix_seconds(attempt.values["available_at"])
        )
        asked = model_days.loc[attempt.model_days.index[faulty]]
        attempt = examined(asked.assign(known_at=as_moments(issued[faulty] - 1)))
        usable = attempt.model_days[attempt.model_days["cause"].isna()]
        model_days.loc[usable.index, "known_at"] = usable["known_at"]
        mended |= len(usable) > 0
    return examined(model_days) if mended else newest
