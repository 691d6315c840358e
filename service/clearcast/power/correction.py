"""One plant's correction to the pretrained network: a linear quantile regression on what that leaves over.

Each quantile moves by the forecast's own spread times

    shift(x) + stretch(x) z + skew(x) (z² − 1) / √2,

where z is its level's normal score, and the three are linear in the terms x. They are fitted on the pinball
loss with a ridge penalty. So a short history moves little, and all levels share what there is to learn.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from clearcast.models.intervals import LEVELS
from clearcast.power.network import Network
from clearcast.tables import Floats, Ints

MODES = ("shift", "stretch", "skew")
_SCORE = np.array([NormalDist().inv_cdf(level) for level in LEVELS])
_MODE_SHAPES = np.array([np.ones_like(_SCORE), _SCORE, (_SCORE**2 - 1) / np.sqrt(2)])  # By (mode, level).
_P10, _P50, _P90 = (int(np.abs(LEVELS - level).argmin()) for level in (0.1, 0.5, 0.9))
_FITTED = [int(np.abs(LEVELS - level).argmin()) for level in (0.025, 0.1, 0.25, 0.4, 0.6, 0.75, 0.9, 0.975)]

LEAST_SPREAD, USUAL_SPREAD = 0.02, 0.13  # Standard deviations, as shares of the reference.
# Bell-shaped terms, for what is not linear: shade at some hour, or guidance that is too bright when cloudy.
HOUR_ANGLES_RAD, HOUR_ANGLE_WIDTH_RAD = np.linspace(-1.65, 1.65, 12), 0.3
MEDIAN_SHARES, MEDIAN_SHARE_WIDTH = np.linspace(0, 1.2, 6), 0.2
# Chosen by forward validation. A feature's term is scaled down, so that it needs more evidence than a bell.
RIDGE_HOURS = np.array([25.0, 25.0, 75.0])  # By mode: as many full-sun hours in which nothing was to correct.
FEATURE_SCALE = 0.25
NEWTON_STEPS = 4
SMOOTHING = 0.25  # The pinball loss is rounded within this many spreads of its corner.
PEAKEDNESS = 1.5  # The errors are denser around their quantiles than a normal distribution's, by about this.
FOLDS = 5
TRUSTS = np.linspace(0, 1, 6)
PRIOR_TRUST, PRIOR_TRUST_HOURS = 0.7, 150.0


@dataclass(frozen=True)
class FirstGuess:
    """The network's forecast of some quarter-hours, and the terms that correct it."""

    shares: Floats  # By (row, level).
    spread: Floats
    terms: Floats  # By (row, term), as `term_names` lists them.

    def corrected(self, modes: Floats) -> Floats:
        """The shares, once they have moved by `modes`, which are by (row, mode)."""
        return np.sort(self.shares + (modes * self.spread[:, None]) @ _MODE_SHAPES, axis=1).clip(min=0)


def term_names(network: Network) -> tuple[str, ...]:
    hours = (f"near_hour_angle_{angle:.2f}" for angle in HOUR_ANGLES_RAD)
    return ("constant", *hours, *(f"near_median_{share:.2f}" for share in MEDIAN_SHARES), *network.features)


def first_guess(network: Network, features: pd.DataFrame) -> FirstGuess:
    standardised = network.standardised(features)
    shares = network.shares(standardised)
    spread = np.maximum((shares[:, _P90] - shares[:, _P10]) / (_SCORE[_P90] - _SCORE[_P10]), LEAST_SPREAD)
    terms = [
        np.ones((len(shares), 1)),
        _bells(features["hour_angle_rad"].to_numpy(), HOUR_ANGLES_RAD, HOUR_ANGLE_WIDTH_RAD),
        _bells(shares[:, _P50], MEDIAN_SHARES, MEDIAN_SHARE_WIDTH),
        FEATURE_SCALE * standardised,
    ]
    return FirstGuess(shares, spread, np.hstack(terms))


def _bells(values: Floats, centres: Floats, width: float) -> Floats:
    return np.exp(-(((values[:, None] - centres) / width) ** 2) / 2)


def fit_correction(guess: FirstGuess, measured: Floats, hours: Floats, fold: Ints) -> Floats:
    """Coefficients by (fold, term, mode): fitted without each of the folds in turn, and lastly on all rows.

    Newton's method takes the errors as normal with the forecast's spread, so one Hessian serves every step
    and level. A fold is left out by one more step. The coefficients are then scaled to what pays on the folds
    that were left out: nearly zero for a plant that the network already suits.

    Parameters
    ----------
    measured : shares of the reference.
    hours : each row's weight, in hours at the day's peak.
    fold : from 0 to `FOLDS` - 1. The hours of a day err together, so whole weeks should share a fold.
    """
    levels, shapes = LEVELS[_FITTED], _MODE_SHAPES[:, _FITTED]
    terms, weight = guess.terms, hours * guess.spread / USUAL_SPREAD
    miss = (measured[:, None] - guess.shares[:, _FITTED]) / guess.spread[:, None]
    density = np.array([NormalDist().pdf(score) for score in _SCORE[_FITTED]])
    curvature = PEAKEDNESS * (density * shapes**2).mean(axis=1)
    folds = [np.flatnonzero(fold == number) for number in range(FOLDS)]
    rooted = terms * np.sqrt(weight)[:, None]
    grams = np.array([part.T @ part for part in (rooted[rows] for rows in folds)])
    ridge = RIDGE_HOURS[:, None, None] * np.eye(terms.shape[1])

    def pull(coefficients: Floats) -> Floats:
        """Each row's descent of the loss, by (row, mode)."""
        above = ((miss - terms @ coefficients @ shapes) / (2 * SMOOTHING)).clip(-0.5, 0.5) + 0.5
        return np.asarray((above + levels - 1) @ shapes.T * (weight / len(levels))[:, None])

    def stepped(coefficients: Floats, gram: Floats, descent: Floats) -> Floats:
        penalised = (descent - RIDGE_HOURS * coefficients).T[..., None]
        return np.asarray(
            coefficients + np.linalg.solve(curvature[:, None, None] * gram + ridge, penalised)[..., 0].T
        )

    gram, on_all = grams.sum(axis=0), np.zeros((terms.shape[1], len(MODES)))
    for _ in range(NEWTON_STEPS):
        on_all = stepped(on_all, gram, terms.T @ pull(on_all))
    pulled = pull(on_all)
    descents = np.array([terms[rows].T @ pulled[rows] for rows in folds])
    descent = descents.sum(axis=0)
    without = [stepped(on_all, gram - grams[n], descent - descents[n]) for n in range(FOLDS)]
    coefficients = np.array([*without, stepped(on_all, gram, descent)])

    moved = modes_out_of_fold(terms, coefficients, fold) @ shapes
    losses = [weight @ _pinball(miss - trust * moved, levels) for trust in TRUSTS]
    evidence = hours.sum() / (hours.sum() + PRIOR_TRUST_HOURS)
    return np.asarray(coefficients * (PRIOR_TRUST + evidence * (TRUSTS[np.argmin(losses)] - PRIOR_TRUST)))


def modes_out_of_fold(terms: Floats, coefficients: Floats, fold: Ints) -> Floats:
    """By (row, mode), each row from the coefficients that were fitted without its fold."""
    return np.asarray((terms @ coefficients[:FOLDS])[fold, np.arange(len(fold))])


def _pinball(miss: Floats, levels: Floats) -> Floats:
    return np.asarray(miss @ levels - np.minimum(miss, 0).sum(axis=1))
