"""A hidden Markov model of sky regimes. Each emits the index and, as a second channel, the guidance's index.

hmmlearn fits the regimes. The season then tilts the chance of entering each, and forecasts come from a
forward filter, written here since hmmlearn's cannot step over a gap and smooths with later days.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.special import ndtr

from clearcast.models import seasons
from clearcast.models.distribution import (
    HIGHEST_FITTED_INDEX,
    HIGHEST_USUAL_INDEX,
    KNOTS,
    MIDDLES,
    TYPICAL_INDEX,
    IndexDistribution,
)
from clearcast.models.stored import Stored, array
from clearcast.tables import Floats, Ints
from clearcast.times.columns import Dates, day_numbers

REGIMES = 4  # Overcast, broken, fair and clear.
FEWEST_DAYS = 30
FILTERED_DAYS = 8  # Earlier days no longer move the state.
MIXED_DAYS = 14  # Beyond this gap, only the season matters.
LONGEST_STEP_DAYS = 3  # Each sequence costs hmmlearn a Python call, so a gap of a day or two ends none.
FLOOR = 0.004  # Spread over all indices, so that no class is ever called impossible.
SMALLEST_DEVIATION = 0.025  # Of a regime: one bin of the distribution.

# How many days the starting values count as, in each regime.
PRIOR_DAYS, MEAN_PRIOR_DAYS, LINE_PRIOR_DAYS, SCATTER_PRIOR_DAYS = 3, 0.1, 10, 5
TYPICAL_SQUARED_INDEX = 0.57
TILT_DAMPING = 0.02  # Added to a regime's observed and expected share, so that a rare one is not tilted far.
LEAST_GUIDANCE_DENSITY = 0.02  # Guidance can be wildly wrong, so it rules out no index.


class Regimes(Stored):
    mean: Annotated[Floats, array(REGIMES, lowest=0)]
    deviation: Annotated[Floats, array(REGIMES, lowest=SMALLEST_DEVIATION)]
    transitions: Annotated[Floats, array(REGIMES, REGIMES, lowest=0)]  # By (from, to).
    tilt: Annotated[Floats, array(seasons.SEASONS, REGIMES, lowest=0)]  # On the chance of entering each.


class Channel(Stored):
    """In each regime, the guidance's index is normal around `intercept + slope × index`."""

    intercept: Annotated[Floats, array(REGIMES)]
    slope: Annotated[Floats, array(REGIMES)]
    deviation: Annotated[Floats, array(REGIMES, lowest=1e-3)]


# Rounded from fits to the pretraining stations: where fitting starts, and what a new station uses.
START = Regimes(
    mean=np.array([0.28, 0.6, 0.85, 1.0]),
    deviation=np.array([0.14, 0.16, 0.11, 0.06]),
    transitions=np.array(
        [[0.42, 0.33, 0.15, 0.1], [0.22, 0.42, 0.24, 0.12], [0.11, 0.25, 0.46, 0.18], [0.08, 0.15, 0.2, 0.57]]
    ),
    tilt=np.ones((seasons.SEASONS, REGIMES)),
)
USUAL_CHANNEL = Channel(
    intercept=np.full(REGIMES, 0.22),
    slope=np.full(REGIMES, 0.72),
    deviation=np.array([0.16, 0.16, 0.12, 0.08]),
)
USUAL_PRECISION = float(
    np.mean(USUAL_CHANNEL.slope / USUAL_CHANNEL.deviation.mean()) ** 2
)  # What it adds to 1/σ².


class DegenerateFit(Exception):
    pass


def fit(dates: Dates, index: Floats, start: Regimes, rounds: int) -> Regimes:
    """That many rounds of Baum-Welch from `start`, on good days in order."""
    from hmmlearn.hmm import GaussianHMM  # Slow to import, and most runs fit nothing.

    if len(dates) < FEWEST_DAYS:
        return start
    emitted = index.clip(max=HIGHEST_FITTED_INDEX)[:, None]
    breaks = np.flatnonzero(np.diff(day_numbers(dates)) > LONGEST_STEP_DAYS) + 1
    lengths = np.diff(breaks, prepend=0, append=len(dates))
    model = GaussianHMM(
        REGIMES,
        "diag",
        transmat_prior=1 + 2 * PRIOR_DAYS * START.transitions,
        means_prior=START.mean[:, None],
        means_weight=MEAN_PRIOR_DAYS,
        covars_prior=PRIOR_DAYS * START.deviation[:, None] ** 2,
        covars_weight=PRIOR_DAYS + 1,
        n_iter=rounds,
        tol=-np.inf,
        params="tmc",
        init_params="",
        implementation="scaling",
    )
    model.monitor_.report = lambda _: None  # With priors the likelihood may dip, which it would log.
    model.n_features, model.startprob_, model.transmat_ = 1, np.full(REGIMES, 1 / REGIMES), start.transitions
    model.means_, model.covars_ = start.mean[:, None], start.deviation[:, None] ** 2
    states = model.fit(emitted, lengths).predict_proba(emitted, lengths)
    if not np.isfinite(states).all():
        raise DegenerateFit("the HMM's fit is not finite")

    deviation = np.sqrt(model.covars_[:, 0, 0]).clip(min=SMALLEST_DEVIATION)
    transitions, tilt = _by_season(dates[1:], states, model.transmat_)
    return Regimes(mean=model.means_[:, 0], deviation=deviation, transitions=transitions, tilt=tilt)


def _by_season(dates: Dates, states: Floats, transitions: Floats) -> tuple[Floats, Floats]:
    """Transitions and tilt, by iterative scaling. Part of what looked like long spells is the season."""
    before, after, window = states[:-1] + np.finfo(np.float32).eps, states[1:], seasons.window(dates)
    moved = transitions * before.sum(axis=0)[:, None]
    tilt = np.ones((seasons.SEASONS, REGIMES))
    for _ in range(2):
        expected = before @ transitions * seasons.read(tilt[None], 0, dates)
        expected /= expected.sum(axis=1, keepdims=True)
        tilt *= (window @ after + TILT_DAMPING) / (window @ expected + TILT_DAMPING)
        daily = seasons.read(tilt[None], 0, dates)
        transitions = moved / ((before / (daily @ transitions.T)).T @ daily)
        transitions /= transitions.sum(axis=1, keepdims=True)
    return transitions, tilt


def fit_channel(regimes: Regimes, index: Floats, guidance_index: Floats) -> Channel:
    """A weighted regression for each regime, drawn towards the line through all days."""
    if not len(index):
        return USUAL_CHANNEL
    states = _density(index[:, None], regimes.mean, regimes.deviation) + FLOOR
    states /= states.sum(axis=1, keepdims=True)
    design = np.column_stack([np.ones(len(index)), index])
    pull = LINE_PRIOR_DAYS * np.array([[1, TYPICAL_INDEX], [TYPICAL_INDEX, TYPICAL_SQUARED_INDEX]])

    def line(weights: Floats | float, towards: Floats) -> Floats:
        weighted = design.T * weights
        return np.linalg.solve(weighted @ design + pull, weighted @ guidance_index + pull @ towards)

    common = line(1, np.array([USUAL_CHANNEL.intercept[0], USUAL_CHANNEL.slope[0]]))
    lines = np.column_stack([line(weights, common) for weights in states.T])  # By (coefficient, regime).
    squares = (states * (guidance_index[:, None] - design @ lines) ** 2).sum(axis=0)
    squares += SCATTER_PRIOR_DAYS * USUAL_CHANNEL.deviation**2
    deviation = np.sqrt(squares / (states.sum(axis=0) + SCATTER_PRIOR_DAYS))
    return Channel(intercept=lines[0], slope=lines[1], deviation=deviation)


@dataclass(frozen=True)
class Belief:
    """What the model expects of some target days."""

    weights: Floats  # By (day, regime, bin of the index).

    def given_guidance(
        self, channels: Sequence[Channel], which: Ints, guidance_index: Floats, worth: Floats
    ) -> "Belief":
        """Once each day's guidance is seen, which is NaN where there is none.

        `worth`, from 0 to 1, is the share of the channel's information that the day's guidance has.
        """
        stacked = np.array([(one.intercept, one.slope, one.deviation) for one in channels])[which]
        intercept, slope, deviation = np.moveaxis(stacked, 1, 0)[..., None]
        density = _density(guidance_index[:, None, None], intercept + slope * MIDDLES, deviation)
        return Belief(self.weights * np.fmax(density, LEAST_GUIDANCE_DENSITY) ** worth[:, None, None])

    def distribution(self) -> IndexDistribution:
        cdf = IndexDistribution.from_masses(self.weights.sum(axis=1)).cdf
        return IndexDistribution((1 - FLOOR) * cdf + FLOOR * (KNOTS / HIGHEST_USUAL_INDEX).clip(max=1))


def filtered(models: Sequence[Regimes], which: Ints, dates: Dates, gap_days: Ints, recent: Floats) -> Belief:
    """The forward filter, for target `dates` that each use the model `which`.

    `recent` is by (target, day): the index from `gap_days` before the target backwards, NaN where unknown.
    """
    mean = np.array([one.mean for one in models])[..., None]
    deviation = np.array([one.deviation for one in models])[..., None]
    seen = recent[:, None, FILTERED_DAYS - 1 :: -1]
    likelihood = np.where(np.isnan(seen), 1, _density(seen, mean[which], deviation[which]) + FLOOR)
    tilt = seasons.read(np.array([one.tilt for one in models]), which, dates)
    moves = np.array([one.transitions for one in models])[which] * tilt[:, None]
    moves /= moves.sum(axis=2, keepdims=True)

    state = np.ones((len(dates), REGIMES))
    for day in range(FILTERED_DAYS):
        state = np.einsum("df,dft->dt", state, moves) * likelihood[:, :, day]
    for step in range(min(int(gap_days.max(initial=1)), MIXED_DAYS)):
        rows = np.flatnonzero(step < gap_days.clip(min=1))
        state[rows] = np.einsum("df,dft->dt", state[rows], moves[rows])

    emitted = np.diff(ndtr((KNOTS - mean) / deviation))
    return Belief(state[:, :, None] * (emitted / emitted.sum(axis=-1, keepdims=True))[which])


def _density(value: Floats, mean: Floats, deviation: Floats) -> Floats:
    """The normal density, but for its constant factor."""
    return np.asarray(np.exp(-(((value - mean) / deviation) ** 2) / 2) / deviation)
