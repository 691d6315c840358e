"""One plant's correction to the pretrained network: a linear quantile regression on what that leaves over.

Each quantile moves by the forecast's own spread times

    shift(x) + stretch(x) z + skew(x) (z² − 1) / √2,

where z is its level's normal score, and the three are linear in the terms x. They are fitted on the pinball
loss with a ridge penalty. So a short history moves little, and all levels share what there is to learn.
Lastly, each side of the median is widened until it holds its share of the weeks that the fit did not see.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from clearcast.models.intervals import LEVELS
from clearcast.power.network import Network
from clearcast.tables import Floats, Ints

MODES = ("shift", "stretch", "skew")
NORMAL_SCORES = np.array([NormalDist().inv_cdf(level) for level in LEVELS])
P10, P50, P90 = (int(np.abs(LEVELS - level).argmin()) for level in (0.1, 0.5, 0.9))
_MODE_SHAPES = np.array([np.ones(len(LEVELS)), NORMAL_SCORES, (NORMAL_SCORES**2 - 1) / np.sqrt(2)])
_FITTED = [int(np.abs(LEVELS - level).argmin()) for level in (0.025, 0.1, 0.25, 0.4, 0.6, 0.75, 0.9, 0.975)]

LEAST_SPREAD, USUAL_SPREAD = 0.02, 0.13  # Standard deviations, as shares of the reference.
# Bell-shaped terms, for what is not linear: shade at some hour, or guidance that is too bright when cloudy.
HOUR_ANGLES_RAD, HOUR_ANGLE_WIDTH_RAD = np.linspace(-1.65, 1.65, 12), 0.3
MEDIAN_SHARES, MEDIAN_SHARE_WIDTH = np.linspace(0, 1.2, 6), 0.2
# Each feature also comes times how sunny the forecast is: damp air matters more under cloud.
USUAL_SHARE_OF_CLEAR, LEAST_CLEAR_SHARE = 0.7, 0.2

# These were chosen by walking forward on plants that the network had not seen.
RIDGE_HOURS = np.array([25.0, 25.0, 75.0])  # By mode: as many full-sun hours in which nothing was to correct.
FEATURE_SCALE, SUNNY_SCALE = 0.25, 0.7  # A feature needs more evidence than a bell.
PRIOR_TRUST, PRIOR_TRUST_HOURS = 0.7, 150.0
PRIOR_WIDENING, PRIOR_WIDENING_HOURS = 1.1, 40.0
WIDENING_HALF_LIFE_DAYS = 60.0
OUTSIDE_EACH_SIDE = (
    0.09  # Under a tenth, since the next week is further from the fit than one between others.
)
WIDENING_RANGE = (0.9, 2.0)

FOLDS = 5
TRUSTS = np.linspace(0, 1, 6)
NEWTON_STEPS = 4
SMOOTHING = 0.25  # The pinball loss is rounded within this many spreads of its corner.
PEAKEDNESS = 1.5  # The errors are denser around their quantiles than a normal distribution's, by about this.


@dataclass(frozen=True)
class FirstGuess:
    """The network's forecast of some quarter-hours, and the terms that correct it."""

    shares: Floats  # By (row, level).
    spread: Floats
    terms: Floats  # By (row, term), as `term_names` lists them.

    def corrected(self, modes: Floats, widening: Floats) -> Floats:
        """The shares, moved by `modes`, by (row, mode), and widened by (row, lower or upper side)."""
        moved = np.sort(self.shares + (modes * self.spread[:, None]) @ _MODE_SHAPES, axis=1)
        median = moved[:, [P50]]
        return np.asarray(
            np.maximum(median + (moved - median) * widening[:, (NORMAL_SCORES > 0).astype(int)], 0)
        )


@dataclass(frozen=True)
class Fit:
    coefficients: Floats  # By (term, mode).
    without_fold: Floats  # By (fold, term, mode).
    widening: Floats  # Of the lower side and the upper.


def term_names(network: Network) -> tuple[str, ...]:
    hours = (f"near_hour_angle_{angle:.2f}" for angle in HOUR_ANGLES_RAD)
    medians = (f"near_median_{share:.2f}" for share in MEDIAN_SHARES)
    return ("constant", *hours, *medians, *network.features, *(f"sunny_{name}" for name in network.features))


def first_guess(network: Network, features: pd.DataFrame) -> FirstGuess:
    standardised = network.standardised(features)
    shares = network.shares(standardised)
    width = (shares[:, P90] - shares[:, P10]) / (NORMAL_SCORES[P90] - NORMAL_SCORES[P10])
    of_clear = shares[:, P50] / np.maximum(features["clear_share"].to_numpy(), LEAST_CLEAR_SHARE)
    sunny = of_clear.clip(0, 1) - USUAL_SHARE_OF_CLEAR
    terms = [
        np.ones((len(shares), 1)),
        _bells(features["hour_angle_rad"].to_numpy(), HOUR_ANGLES_RAD, HOUR_ANGLE_WIDTH_RAD),
        _bells(shares[:, P50], MEDIAN_SHARES, MEDIAN_SHARE_WIDTH),
        FEATURE_SCALE * standardised,
        standardised * (SUNNY_SCALE * sunny[:, None]),
    ]
    return FirstGuess(shares, np.maximum(width, LEAST_SPREAD), np.hstack(terms))


def _bells(values: Floats, centres: Floats, width: float) -> Floats:
    return np.exp(-(((values[:, None] - centres) / width) ** 2) / 2)


def fit_correction(guess: FirstGuess, examples: pd.DataFrame) -> Fit:
    """Fit the coefficients, and scale them to what pays on folds that were left out.

    That is nearly nothing for a plant that the network already suits.

    Parameters
    ----------
    examples : for the rows of `guess`: `share`, as measured; `hours`, the row's weight in hours at the day's
        peak; `age_days`; and `fold`, below `FOLDS`. A day's hours err together, so whole weeks share a fold.
    """
    measured, hours, fold = (examples[name].to_numpy() for name in ("share", "hours", "fold"))
    weight = hours * guess.spread / USUAL_SPREAD
    miss = (measured[:, None] - guess.shares[:, _FITTED]) / guess.spread[:, None]
    coefficients, without_fold = _regress(guess.terms, miss, weight, fold)

    modes = modes_out_of_fold(guess.terms, without_fold, fold)
    moved = modes @ _MODE_SHAPES[:, _FITTED]
    losses = [weight @ _pinball(miss - trust * moved, LEVELS[_FITTED]) for trust in TRUSTS]
    trust = _with_prior(TRUSTS[np.argmin(losses)], hours.sum(), PRIOR_TRUST, PRIOR_TRUST_HOURS)

    unseen = guess.corrected(trust * modes, np.ones((len(modes), 2)))
    recent_hours = hours * 0.5 ** (examples["age_days"].to_numpy() / WIDENING_HALF_LIFE_DAYS)
    widening = [
        _widening(unseen[:, P50], unseen[:, side], measured, side, recent_hours) for side in (P10, P90)
    ]
    return Fit(trust * coefficients, trust * without_fold, np.array(widening))


def _regress(terms: Floats, miss: Floats, weight: Floats, fold: Ints) -> tuple[Floats, Floats]:
    """The coefficients from all rows, and without each fold. `miss` is by (row, fitted level), in spreads.

    Newton's method takes the errors as normal, so one Hessian serves every step and level. A fold is left out
    by one more step.
    """
    levels, shapes = LEVELS[_FITTED], _MODE_SHAPES[:, _FITTED]
    density = np.array([NormalDist().pdf(score) for score in NORMAL_SCORES[_FITTED]])
    curvature = PEAKEDNESS * (density * shapes**2).mean(axis=1)
    folds = [np.flatnonzero(fold == number) for number in range(FOLDS)]
    rooted = terms * np.sqrt(weight)[:, None]
    grams = np.array([part.T @ part for part in (rooted[rows] for rows in folds)])
    ridge = RIDGE_HOURS[:, None, None] * np.eye(terms.shape[1])

    def pull(coefficients: Floats) -> Floats:
        """Each row's descent of the loss, by (row, mode)."""
        above = ((miss - terms @ coefficients @ shapes) / SMOOTHING).clip(-1, 1) / 2 + 1 / 2
        return np.asarray((above + levels - 1) @ shapes.T * (weight / len(levels))[:, None])

    def stepped(coefficients: Floats, gram: Floats, descent: Floats) -> Floats:
        hessians, penalised = curvature[:, None, None] * gram + ridge, descent - RIDGE_HOURS * coefficients
        return np.asarray(coefficients + np.linalg.solve(hessians, penalised.T[..., None])[..., 0].T)

    gram = grams.sum(axis=0)
    on_all: Floats = np.zeros((terms.shape[1], len(MODES)))
    for _ in range(NEWTON_STEPS):
        on_all = stepped(on_all, gram, terms.T @ pull(on_all))
    pulled = pull(on_all)
    descents = np.array([terms[rows].T @ pulled[rows] for rows in folds])
    descent = descents.sum(axis=0)
    without_fold = [stepped(on_all, gram - grams[n], descent - descents[n]) for n in range(FOLDS)]
    return stepped(on_all, gram, descent), np.array(without_fold)


def modes_out_of_fold(terms: Floats, without_fold: Floats, fold: Ints) -> Floats:
    """By (row, mode), each row from the coefficients that were fitted without its fold."""
    return np.asarray((terms @ without_fold)[fold, np.arange(len(fold))])


def _widening(median: Floats, edge: Floats, measured: Floats, side: int, hours: Floats) -> float:
    """By how much the distance from the median to P10 or P90 must grow, to leave its share outside."""
    reach = (
        np.sign(NORMAL_SCORES[side])
        * (measured - median)
        / np.maximum(np.abs(edge - median), LEAST_SPREAD / 2)
    )
    needed = np.quantile(reach, 1 - OUTSIDE_EACH_SIDE, weights=hours, method="inverted_cdf")
    return _with_prior(np.clip(needed, *WIDENING_RANGE), hours.sum(), PRIOR_WIDENING, PRIOR_WIDENING_HOURS)


def _with_prior(found: float, hours: float, prior: float, prior_hours: float) -> float:
    return float((found * hours + prior * prior_hours) / (hours + prior_hours))


def _pinball(miss: Floats, levels: Floats) -> Floats:
    return np.asarray(miss @ levels - np.minimum(miss, 0).sum(axis=1))
