"""Shade by the sun's position, from how far the best hours there fall short of the clear sky."""

import numpy as np

from clearcast.plant import model
from clearcast.plant.hours import Hours, unclipped_kw
from clearcast.plant.model import PlantModel, ShadedCell
from clearcast.tables import Floats, Ints, Mask, ratio

# Cloud lowers many hours in a cell of the sky, but shade lowers all. So a cell is judged by a high quantile:
# of at least so many hours of clear days, or else of many hours in any weather.
CLEAR_DAY_HOURS, CLEAR_DAY_QUANTILE = 5, 0.75
ANY_HOURS, ANY_QUANTILE = 20, 0.95
LEAST_SHORTFALL = 0.2  # Of the power. Less is as likely the model's error as shade.
LEAST_BEAM_SHARE = 0.25  # Of the power. With less, the sun is behind the modules, and shade cannot be seen.
DECIMALS = 2
CELLS = model.SHADE_AZIMUTHS * model.SHADE_ELEVATIONS


def learn_shade(hours: Hours, clear_days: Mask, plant: PlantModel) -> tuple[ShadedCell, ...]:
    """The cells in which the hours lack beam that `plant`, sized to its clear hours, would get.

    A cell with too few hours takes the loss of those beside it, or else of the one above it: what shades a
    sun also shades a lower one in the same direction.
    """
    elevation = ((90 - hours.light.solar_zenith) // model.SHADE_ELEVATION_STEP_DEG).astype(int)
    at = np.flatnonzero((elevation < model.SHADE_ELEVATIONS) & (hours.power_kw > 0))
    light = hours.light.take(at)
    azimuth = (light.solar_azimuth // model.SHADE_AZIMUTH_STEP_DEG).astype(int) % model.SHADE_AZIMUTHS
    cell = azimuth * model.SHADE_ELEVATIONS + elevation[at]
    clear_kw = unclipped_kw(plant, light)
    beam_share = 1 - unclipped_kw(plant, light._replace(dni=0 * light.dni)) / clear_kw
    shortfall = np.where(
        hours.held[at], 0, 1 - hours.power_kw[at] / clear_kw
    )  # A clipped hour lacks nothing.
    lost = np.where(
        shortfall > LEAST_SHORTFALL, shortfall / np.maximum(beam_share, shortfall.clip(LEAST_SHORTFALL)), 0
    )

    seen = beam_share > LEAST_BEAM_SHARE
    on_clear_day = seen & clear_days[hours.day[at]]
    beam_lost = _least(lost[on_clear_day], cell[on_clear_day], CLEAR_DAY_HOURS, CLEAR_DAY_QUANTILE)
    beam_lost = np.where(
        np.isnan(beam_lost), _least(lost[seen], cell[seen], ANY_HOURS, ANY_QUANTILE), beam_lost
    )

    by_cell = beam_lost.reshape(model.SHADE_AZIMUTHS, model.SHADE_ELEVATIONS)
    beside = np.array([np.roll(by_cell, step, axis=0) for step in (-1, 1)])
    beside_mean = ratio(np.nansum(beside, axis=0), np.sum(~np.isnan(beside), axis=0))
    by_cell = np.where(np.isnan(by_cell), beside_mean, by_cell)
    for row in reversed(range(model.SHADE_ELEVATIONS - 1)):
        by_cell[:, row] = np.where(np.isnan(by_cell[:, row]), by_cell[:, row + 1], by_cell[:, row])
    return tuple(
        ShadedCell(azimuth=column, elevation=row, beam_lost=round(float(by_cell[column, row]), DECIMALS))
        for column, row in np.argwhere(by_cell > 0).tolist()
    )


def _least(lost: Floats, cell: Ints, least_hours: int, quantile: float) -> Floats:
    """In each cell, the loss that so large a share of its hours has at least; NaN with too few hours."""
    count = np.bincount(cell, minlength=CELLS)
    known = count >= least_hours
    rank = (count.cumsum() - count + (1 - quantile) * (count - 1)).round().astype(int)
    least = np.full(CELLS, np.nan)
    least[known] = lost[np.lexsort((lost, cell))[rank[known]]]
    return least
