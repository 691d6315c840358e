"""Shade by the sun's position, from how far the best hours there fall short of the clear sky."""

import numpy as np

from clearcast.plant import model
from clearcast.plant.model import ShadedCell
from clearcast.plant.physics import Light
from clearcast.tables import Floats

BEST_QUANTILE = 0.75  # Of the hours of fine days. Thin cloud lowers many of them, but shade lowers all.
LEAST_HOURS = 5  # In a cell.
LEAST_SHORTFALL = 0.15  # Of the power. Less is as likely the model's error as shade.
LEAST_BEAM_SHARE = 0.25  # Of the power. With less, the sun is behind the modules, and shade cannot be seen.
DECIMALS = 2


def learn_shade(
    light: Light, power_kw: Floats, clear_kw: Floats, shaded_kw: Floats
) -> tuple[ShadedCell, ...]:
    """From the hours of fine days, and their clear-sky power in the open and in full shade.

    What shades a sun also shades a lower one in the same direction, so a cell that the sun has not yet
    visited takes the loss of the cell above it.
    """
    azimuth = (light.solar_azimuth // model.SHADE_AZIMUTH_STEP_DEG).astype(int) % model.SHADE_AZIMUTHS
    elevation = ((90 - light.solar_zenith) // model.SHADE_ELEVATION_STEP_DEG).astype(int)
    seen = (elevation >= 0) & (elevation < model.SHADE_ELEVATIONS)
    seen &= (clear_kw > 0) & (clear_kw - shaded_kw > LEAST_BEAM_SHARE * clear_kw)
    cell = (azimuth * model.SHADE_ELEVATIONS + elevation)[seen]
    power_share, beam_share = power_kw[seen] / clear_kw[seen], 1 - shaded_kw[seen] / clear_kw[seen]

    hours = np.bincount(cell, minlength=model.SHADE_AZIMUTHS * model.SHADE_ELEVATIONS)
    known = np.flatnonzero(hours >= LEAST_HOURS)
    rank = (hours.cumsum() - hours + BEST_QUANTILE * (hours - 1)).round().astype(int)
    best = np.lexsort((power_share, cell))[rank[known]]
    shortfall = 1 - power_share[best]
    beam_lost = np.full(len(hours), np.nan)
    beam_lost[known] = np.where(shortfall > LEAST_SHORTFALL, np.minimum(shortfall / beam_share[best], 1), 0)

    by_cell = beam_lost.reshape(model.SHADE_AZIMUTHS, model.SHADE_ELEVATIONS)
    for row in reversed(range(model.SHADE_ELEVATIONS - 1)):
        by_cell[:, row] = np.where(np.isnan(by_cell[:, row]), by_cell[:, row + 1], by_cell[:, row])
    return tuple(
        ShadedCell(azimuth=column, elevation=row, beam_lost=round(float(by_cell[column, row]), DECIMALS))
        for column, row in np.argwhere(by_cell > 0).tolist()
    )
