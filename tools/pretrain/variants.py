"""The few real stations, altered to stand for the many that a pretrained model will meet."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from clearcast.guidance.intake import to_guidance
from clearcast.guidance.spreading import LOW_SUN_W_M2
from clearcast.series.quantities import GHI, WEATHER
from clearcast.series.records import Records
from clearcast.series.samples import Samples
from clearcast.solar.clear_sky import clear_sky_at
from tools.pretrain.data import between

HOUR, HOURS_PER_DAY = pd.Timedelta(hours=1), 24
AGES_DAYS = (20, 120, 400, 1100, 3000)
LACKING_SENSORS = {
    0: 0.65,
    0.3: 0.2,
    1: 0.15,
}  # The share of its weather that a station lacks, and how often.

# Correlation with the first day's forecast falls as exp(−(days / scale)^exponent). The GEFS mean at the one
# station with long leads has a scale of 10 days. A single run's correlation is about the square of that.
DECAY_EXPONENT, DECAY_SCALES_DAYS = 1.6, (5, 10)
SEASON_DAYS = 21  # A forecast's error is taken from another day within this many.
POOR_MODELS, ENSEMBLE_MEANS, BIASED_MODELS = 0.3, 0.4, 0.6  # How often each is simulated.
POOR_SHARES = (-0.5, 1)  # Of the correlation, that a poor model keeps. Below 0 it has none at all.
SCALES, MISSED_CLOUD = (0.85, 1.2), (-0.1, 0.3)  # A bias on all light, and one on the light that clouds take.
STEPS_H = {1: 0.65, 3: 0.1, 6: 0.25}
DARKEST_INDEX = 0.04

HORIZON_PHASES, HORIZON_EDGE = (0.45, 1.1), 0.04  # Where a hill's shadow ends, and how sharply.
DIFFUSE_INDEX = (0.15, 0.4)  # What is left of a clear sky in it.


def pick(random: np.random.Generator, chances: dict[float, float]) -> float:
    return random.choice(list(chances), p=list(chances.values()))


def pieces(records: Records, random: np.random.Generator) -> Iterator[Records]:
    """The record as stations of every age would have it, some with fewer weather sensors."""
    first, last = records.days["date"].iloc[[0, -1]]
    while first <= last:
        before = first + pd.Timedelta(days=random.choice(AGES_DAYS))
        piece, first = between(records, first, before), before
        share = pick(random, LACKING_SENSORS)
        lacking = [name for name in WEATHER if random.random() < share]
        if piece.days["clearsky_index"].notna().any():
            yield replace(piece, days=piece.days.drop(columns=lacking, errors="ignore"))


def other_guidance(records: Records, days_earlier: int, random: np.random.Generator) -> Records:
    """One station's hourly day-ahead guidance, as another model might have issued it that many days earlier.

    The hourly index keeps a share ρ of its anomaly, and takes the rest of its variance from another day. The
    result may be drawn to the mean as an ensemble's is, be biased, and be averaged over several hours.
    """  # noqa: RUF002
    given = records.guidance.set_index("start")
    start = pd.date_range(
        given.index[0], periods=len(given) // HOURS_PER_DAY * HOURS_PER_DAY, freq="h", unit="s"
    )
    values = given.reindex(start).assign(station=given["station"].iloc[0]).rename_axis("start").reset_index()
    clear = clear_sky_at(records.stations, values, values["start"] + HOUR / 2)["ghi_clear_w_m2"]
    index = ((values[GHI] + LOW_SUN_W_M2) / (clear + LOW_SUN_W_M2)).to_numpy().reshape(-1, HOURS_PER_DAY)

    correlation = np.exp(-((days_earlier / random.uniform(*DECAY_SCALES_DAYS)) ** DECAY_EXPONENT))
    correlation *= max(random.uniform(*POOR_SHARES), 0) if random.random() < POOR_MODELS else 1
    usual = pd.DataFrame(index).rolling(2 * SEASON_DAYS, center=True, min_periods=1).mean().to_numpy()
    apart = random.integers(2, SEASON_DAYS, len(index)) * random.choice([-1, 1], len(index))
    other = index[(np.arange(len(index)) + apart).clip(0, len(index) - 1)]
    anomaly = correlation * (index - usual) + np.sqrt(1 - correlation**2) * (other - usual)
    anomaly *= correlation if random.random() < ENSEMBLE_MEANS else 1
    altered = (usual + anomaly).clip(DARKEST_INDEX, np.maximum(np.maximum(index, other), usual))
    if random.random() < BIASED_MODELS:
        altered = (altered + random.uniform(*MISSED_CLOUD) * (1 - altered).clip(min=0)) * random.uniform(
            *SCALES
        )

    step_h = int(pick(random, STEPS_H))
    ghi = (altered.clip(min=DARKEST_INDEX).ravel() * clear.to_numpy()).reshape(-1, step_h).mean(axis=1)
    table = values.iloc[::step_h][["start", "available_at", "model"]].assign(**{GHI: ghi}, archived=False)
    table["end"] = table["start"] + step_h * HOUR
    table["available_at"] -= pd.Timedelta(days=days_earlier)
    return replace(
        records, guidance=to_guidance(records.stations, dict.fromkeys(records.stations, Samples(table)))
    )


def behind_hills(intervals: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """The measured intervals as they would be with a horizon that takes the direct light of a low sun."""
    morning, evening = random.uniform(*HORIZON_PHASES, 2)
    beyond = np.maximum(-intervals["phase"] - morning, intervals["phase"] - evening)
    shaded = 1 / (1 + np.exp(-beyond / HORIZON_EDGE))
    direct = (intervals["measured"] - random.uniform(*DIFFUSE_INDEX) * intervals["clear"]).clip(lower=0)
    return intervals.assign(measured=intervals["measured"] - shaded * direct)
