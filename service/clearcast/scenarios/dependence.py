"""What a plant remembers of its recent forecast errors.

That is all that scenarios need. Two plants whose forecasts were too high at the same times will be so in the
same scenarios, without either knowing of the other.
"""

import json
import string
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, StringConstraints
from scipy.special import ndtri

from clearcast.models.intervals import IntervalForecast
from clearcast.tables import Floats, consecutive
from clearcast.times import DAY_S, QUARTER_S
from clearcast.times.columns import as_dates, unix_seconds

HISTORY_DAYS = 60  # Long enough to tell a correlation to about 0.1, and short enough to follow the seasons.
QUARTERS_PER_DAY = DAY_S // QUARTER_S

RANKS = string.ascii_lowercase  # Equally likely bands of a forecast's distribution, from lowest to highest.
NO_RANK = "."

_NORMAL_SCORE_OF_BYTE = np.full(256, np.nan, np.float32)
_NORMAL_SCORE_OF_BYTE[list(RANKS.encode())] = ndtri((np.arange(len(RANKS)) + 0.5) / len(RANKS))


class _Stored(BaseModel):
    version: Literal[1]
    first_day: date
    ranks: list[Annotated[str, StringConstraints(pattern=f"^[a-z.]{{{QUARTERS_PER_DAY}}}$")]] = Field(
        max_length=HISTORY_DAYS
    )


@dataclass(frozen=True)
class Dependence:
    """Where the measured power lay within its forecast, on recent days.

    `ranks` has a line for each UTC day from `first_day` on, with a letter for each quarter-hour: "a" is far
    below the forecast, "z" far above, and "." is night or not measured.
    """

    first_day: date = date(1970, 1, 1)
    ranks: tuple[str, ...] = ()

    def normal_scores(self) -> Floats:
        """The ranks as standard normal values, or NaN, for each quarter-hour since `first_day` began."""
        return _NORMAL_SCORE_OF_BYTE[np.frombuffer("".join(self.ranks).encode(), np.uint8)]

    def to_json(self) -> str:
        return json.dumps({"version": 1, "first_day": self.first_day.isoformat(), "ranks": self.ranks})

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Raises ValueError if the text is damaged or of another version."""
        stored = _Stored.model_validate_json(text)
        return cls(stored.first_day, tuple(stored.ranks))


UNTRAINED = Dependence()  # For a new plant, and for one without a meter.


def fit_dependence(hindcast: IntervalForecast, measured: pd.Series) -> Dependence:
    """Rank one plant's measurements within its forecasts, over the last `HISTORY_DAYS` that have any.

    Parameters
    ----------
    hindcast : one forecast for each recent day.
    measured : a value for each of its intervals, in the same unit; NaN where it is missing or faulty.
    """
    quantiles, level = hindcast.quantiles.to_numpy(), hindcast.level_of(measured).to_numpy()
    telling = np.isfinite(level) & (quantiles[:, -1] > quantiles[:, 0])
    if not telling.any():
        return UNTRAINED
    start, end = (unix_seconds(hindcast.intervals[name])[telling] // QUARTER_S for name in ("start", "end"))
    interval, quarter = consecutive(start, end - start)
    letter = np.array(list(RANKS))[(level[telling] * len(RANKS)).astype(int)][interval]

    day, quarter_of_day = np.divmod(quarter, QUARTERS_PER_DAY)
    first_day = max(day.min(), day.max() - HISTORY_DAYS + 1)
    recent = day >= first_day
    letters = np.full((day.max() - first_day + 1, QUARTERS_PER_DAY), NO_RANK)
    letters[day[recent] - first_day, quarter_of_day[recent]] = letter[recent]
    return Dependence(as_dates(np.array([first_day]))[0].item().date(), tuple(map("".join, letters)))
