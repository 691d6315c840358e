"""The arrays that best explain a plant's power under a clear sky."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from clearcast.plant.model import ArrayModel
from clearcast.plant.physics import Light, dc_per_kwp, tracker_angles
from clearcast.tables import Floats

SCATTER = 0.04  # Of a clear hour around a good model, as a share of the peak. Larger errors count for less.
HOURS_PER_FORTNIGHT = 4  # The model errs alike on all days of a season, so their hours count as only these.
PEAK_QUANTILE = 0.9
UPRIGHT_DEG, EAST_DEG, WEST_DEG = 90, 90, 270
# How far the slopes to the east and the south are from a guess. One season confounds the second with size.
SLOPE_SD_DEG = (20, 10)
EAST_WEST_TILT_DEG = 20  # Where the search for two faces begins.
GROUND_COVER_RANGE, MAX_ANGLE_RANGE = (0.15, 0.7), (35, 70)  # Of trackers as they are built.
TRACKER_SD = (0.15, 10)  # How far a real tracker's ground cover and limit are from the usual ones.
# A second face must leave less than this share of the misfit, which haze and shade alone seldom do.
SECOND_FACE_GAIN = 0.7
LEAST_FACE_SHARE = 0.15  # Of the kWp. A smaller face only patches the model's errors.
MAX_STEPS, TOLERANCE, DIFFERENCE_STEP = 10, 3e-3, 0.01  # Of the search; far finer than the fit's own error.


class Fit(NamedTuple):
    arrays: tuple[ArrayModel, ...]  # Sized so that their DC power is the given one.
    misfit: float


Fitter = Callable[[Light, Floats, tuple[ArrayModel, ...], int], Fit]


def best_arrays(light: Light, power_kw: Floats, guess: tuple[ArrayModel, ...], fortnights: int) -> Fit:
    """One face, two faces or a tracker, whichever fits those clear hours best.

    The hours come from that many `fortnights`. The fewer they are, the more the `guess` counts.
    """
    main = max(guess, key=lambda array: array.kwp)
    level = ArrayModel(kwp=main.kwp, tilt=0, azimuth=main.azimuth)
    one_face = refit(light, power_kw, (level if main.tracker else main,), fortnights)
    tracker = refit(
        light, power_kw, (main if main.tracker else level.model_copy(update={"tracker": True}),), fortnights
    )
    east_west = tuple(
        ArrayModel(kwp=1, tilt=EAST_WEST_TILT_DEG, azimuth=side) for side in (EAST_DEG, WEST_DEG)
    )
    several = refit(light, power_kw, guess if len(guess) > 1 else east_west, fortnights)
    best = min(one_face, tracker, key=lambda fit: fit.misfit)
    if len(guess) > 1:
        return several if SECOND_FACE_GAIN * several.misfit < best.misfit else best
    sizes = [array.kwp for array in several.arrays]
    two_faces = min(sizes) > LEAST_FACE_SHARE * sum(sizes) and several.misfit < SECOND_FACE_GAIN * best.misfit
    return several if two_faces else best


def refit(light: Light, power_kw: Floats, guess: tuple[ArrayModel, ...], fortnights: int) -> Fit:
    """The sizes and angles of arrays of the same kinds as `guess`, by robust least squares.

    Each array has three parameters, all in units of what is plausible: its share of the power, and either its
    slopes towards the east and the south, or a tracker's ground cover and limit.
    """
    peak_kw = float(np.quantile(power_kw, PEAK_QUANTILE))
    light = Light(*(values.astype(float) for values in light))  # Differences need double precision.
    weight = np.sqrt(min(1, HOURS_PER_FORTNIGHT * fortnights / len(power_kw)))
    outputs = [_output_of(array, light) for array in guess]
    shapes = np.array([_shape(array) for array in guess])  # By (array, parameter), as are the next three.
    spread = np.array([TRACKER_SD if array.tracker else SLOPE_SD_DEG for array in guess])
    ranges = np.array([_ranges(array) for array in guess])
    shapes = shapes.clip(ranges[..., 0], ranges[..., 1])
    kwp = np.array([array.kwp for array in guess])
    modelled_kw = sum(size * output(*shape) for size, output, shape in zip(kwp, outputs, shapes, strict=True))
    kwp *= np.sum(power_kw) / np.sum(modelled_kw)

    def unpack(x: Floats) -> tuple[Floats, Floats]:
        by_array = x.reshape(len(guess), -1)
        return kwp * by_array[:, 0], shapes + spread * by_array[:, 1:]

    is_angle = np.tile([False, True, True], len(guess))
    scale = 1 / (SCATTER * peak_kw)

    def residuals(x: Floats) -> Floats:
        parts = [size * output(*shape) for output, size, shape in zip(outputs, *unpack(x), strict=True)]
        return np.append((np.sum(parts, axis=0) - power_kw) * scale, x[is_angle])

    def jacobian(x: Floats) -> Floats:
        """Each array is moved alone, which takes far fewer runs of the model than moving the sum."""
        columns = []
        for output, unit, steps, size, shape in zip(outputs, kwp, spread, *unpack(x), strict=True):
            here = output(*shape)
            moved = [output(*(shape + step)) for step in np.diag(steps * DIFFERENCE_STEP)]
            columns += [unit * here, *(size * (there - here) / DIFFERENCE_STEP for there in moved)]
        return np.vstack([np.transpose(columns) * scale, np.eye(len(x))[is_angle]])

    def loss(squares: Floats) -> Floats:
        """Cauchy's for the hours, and plain squares for the guess; with its two derivatives."""
        hours = np.arange(len(squares)) < len(power_kw)
        cauchy = weight**2 * np.array([np.log1p(squares), 1 / (1 + squares), 0 * squares])
        return np.where(hours, cauchy, [squares, np.ones_like(squares), 0 * squares])

    low, high = ((ranges[..., side] - shapes) / spread for side in (0, 1))
    bounds = np.insert(low, 0, TOLERANCE, axis=1).ravel(), np.insert(high, 0, np.inf, axis=1).ravel()
    start = np.where(is_angle, 0.0, 1.0)
    found = least_squares(
        residuals, start, jacobian, bounds, "dogbox", TOLERANCE, TOLERANCE, loss=loss, max_nfev=MAX_STEPS
    )
    arrays = tuple(_array(*each) for each in zip(guess, *unpack(found.x), strict=True))
    return Fit(arrays, float(np.mean(np.log1p(found.fun[: len(power_kw)] ** 2))))


def _output_of(array: ArrayModel, light: Light) -> Callable[[float, float], Floats]:
    """DC power for each kWp, as a function of the two parameters of `_shape`."""

    def tracking(ground_cover: float, max_angle: float) -> Floats:
        return dc_per_kwp(light, *tracker_angles(light, array.tilt, array.azimuth, max_angle, ground_cover))

    def fixed(east: float, south: float) -> Floats:
        return dc_per_kwp(light, *_angles(east, south))

    return cache(tracking if array.tracker else fixed)


def _shape(array: ArrayModel) -> tuple[float, float]:
    """Slopes, unlike tilt and azimuth, pass smoothly through the level."""
    if array.tracker:
        return array.ground_cover, array.max_angle
    return array.tilt * np.sin(np.radians(array.azimuth)), -array.tilt * np.cos(np.radians(array.azimuth))


def _ranges(array: ArrayModel) -> tuple[tuple[float, float], ...]:
    if array.tracker:
        return GROUND_COVER_RANGE, MAX_ANGLE_RANGE
    return ((-UPRIGHT_DEG, UPRIGHT_DEG),) * 2


def _angles(east: float, south: float) -> tuple[float, float]:
    return min(float(np.hypot(east, south)), UPRIGHT_DEG), float(np.degrees(np.arctan2(east, -south)) % 360)


def _array(like: ArrayModel, kwp: float, shape: Floats) -> ArrayModel:
    if like.tracker:
        found = {"ground_cover": round(float(shape[0]), 2), "max_angle": round(float(shape[1]), 0)}
    else:
        tilt, azimuth = _angles(*shape)
        found = {"tilt": round(tilt, 1), "azimuth": round(azimuth, 1)}
    return like.model_copy(update=found | {"kwp": float(kwp)})
