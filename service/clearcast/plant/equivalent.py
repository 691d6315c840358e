"""The meter as a pyranometer: the GHI that would have given each sample's power."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from clearcast.plant.model import PlantModel
from clearcast.plant.physics import ac_power_kw
from clearcast.plant.plateaus import AT_LIMIT
from clearcast.plant.samples import sum_so_far
from clearcast.plant.screening import Screening, screen
from clearcast.series.quantities import GHI, POWER, WEATHER
from clearcast.series.records import Records
from clearcast.tables import Floats, Ints, per_row, ratio
from clearcast.times import HOUR_S, MINUTE_S
from clearcast.times.columns import as_moments, day_starts, unix_seconds

# The skies under which the plant is modelled. Between them, its power is as good as linear in the index.
INDEX_NODES = np.array([0, 0.3, 0.55, 0.8, 1.0])
HALF_CLEAR_NODE = 2
HIGHEST_INDEX = 1.4  # Of a quarter-hour, at the edge of a cloud.
USUAL_INDEX, USUAL_WEIGHT_WH_M2 = 0.75, 100  # What a day is taken to be until its samples say otherwise.
# A sample is half believed where the plant gains this share of what level modules gain from a clearer sky.
TELLING_GAIN = 0.35
TRUST_POWER = 4  # Steep, so that samples in good light keep their own index.
STC_W_M2 = 1000
AS_IF_CLEAR = 0.6  # A clear sky's diffuse light is known no better than to this share.
CLIPPED_INDEX = 1.0  # A sky that keeps a plant at its limit is most often simply clear.


def equivalent_readings(
    plants: Mapping[str, PlantModel], records: Records, screening: Screening | None = None
) -> pd.DataFrame:
    """A sensor's table of readings (see `series.readings`) from the meter of each station in `plants`.

    The rows are in true time. A sample's GHI follows the clear sky within it, and depends on no later sample.
    `flagged_at` is that of `screen_meter`. `screening` is `screen` of the same, if it is at hand.
    """
    found = screening or screen(plants, records)
    if found is None:
        return pd.DataFrame()
    meter = found.meter
    ghi_clear = found.sky.mean(found.sky.quarters["ghi_clear_w_m2"].to_numpy())
    index = _clearsky_index(plants, found, ghi_clear)[found.samples.of_row]
    ghi = np.where(meter[POWER].isna(), np.nan, np.nan_to_num(index) * ghi_clear).astype(np.float32)
    sound = meter["fault"].isna().to_numpy()
    offset_s = meter["clock_offset_min"].to_numpy() * MINUTE_S
    start_s = unix_seconds(meter["start"]) - offset_s
    stamped_early = (-offset_s).clip(min=0).astype("timedelta64[s]")  # Nothing is known before it happens.
    readings = meter[["station", "date", "daily", "unfinished", "measured_share", "fault"]].assign(
        start=as_moments(start_s),
        sample_end=meter["sample_end"] + stamped_early,
        flagged_at=meter["flagged_at"] + stamped_early,
        **{GHI: ghi},
        sound_ghi_w_m2=np.where(sound, ghi, np.float32("nan")),
        sound_share=meter["measured_share"] * sound,
        **{name: meter[name] for name in WEATHER if name in meter},
    )
    if offset_s.any():  # Rows that the clock moves out of their day are night.
        begin_s, end_s = (unix_seconds(day_starts(records.stations, meter, later)) for later in (0, 1))
        readings = readings[(begin_s <= start_s) & (start_s < end_s)]
    return readings.reset_index(drop=True)


def _clearsky_index(plants: Mapping[str, PlantModel], found: Screening, ghi_clear_of_rows: Floats) -> Floats:
    """Of each sample, by linear interpolation between the plant's power under `INDEX_NODES`.

    With the sun low, shaded or behind the modules, a clearer sky gives hardly more power, or even less. There
    the sample says little, and the index leans on the day so far.
    """
    meter, samples, sky, working = found
    power_kw = samples.power_kw.clip(min=0) / working
    ghi_clear = samples.mean(ghi_clear_of_rows)
    ghi = sky.quarters["ghi_clear_w_m2"].to_numpy()[:, None] * INDEX_NODES[1:]
    quarters_kw = ac_power_kw(plants, sky.quarters, ghi, clipped=False)
    limit_kw = per_row(samples.days, plants, lambda plant: plant.ac_limit_kw or np.inf)[samples.day]
    if samples.daily.any():
        limit_of_quarter = np.where(samples.daily, limit_kw, np.inf)[samples.of_row[sky.row], None]
        quarters_kw = np.minimum(quarters_kw, limit_of_quarter)
    lit = np.flatnonzero((ghi_clear > 0) & ~np.isnan(power_kw))
    nodes_kw = np.column_stack([samples.mean(column)[lit] for column in sky.mean(quarters_kw).T])
    index, gain = np.full((2, len(power_kw)), np.nan)
    index[lit], gain[lit] = _invert(power_kw[lit], nodes_kw)

    clipped = np.abs(ratio(power_kw, limit_kw) - 1) < AT_LIMIT
    index = np.where(clipped, np.maximum(index, CLIPPED_INDEX), index)
    kwp = per_row(samples.days, plants, lambda plant: plant.kwp)[samples.day]
    gain = np.nan_to_num(ratio(gain, kwp * ghi_clear / STC_W_M2))
    trust = np.where(samples.daily, 1, gain**TRUST_POWER / (gain**TRUST_POWER + TELLING_GAIN**TRUST_POWER))

    flagged_at_once = (meter["flagged_at"] <= meter["sample_end"]).to_numpy()[samples.first_row]
    sound = ~flagged_at_once & (power_kw > 0)
    clear_wh_m2 = sound * ghi_clear * (samples.end_s - samples.start_s) / HOUR_S
    leaning = _lean_on_the_day(np.nan_to_num(index), trust, clear_wh_m2, samples.first_of_day())
    return np.asarray(np.where(power_kw > 0, leaning, 0))


def _lean_on_the_day(index: Floats, trust: Floats, clear_wh_m2: Floats, first_of_day: Ints) -> Floats:
    """Each index, with its untrusted part replaced by the trusted index of the day so far.

    A west roof learns only at noon what its morning was like. Earlier samples must not change, so the later
    ones carry that correction, and the day's total is at every moment the best estimate there is.
    """
    trusted_wh_m2 = trust * clear_wh_m2
    so_far = sum_so_far(index * trusted_wh_m2, first_of_day) + USUAL_INDEX * USUAL_WEIGHT_WH_M2
    so_far /= sum_so_far(trusted_wh_m2, first_of_day) + USUAL_WEIGHT_WH_M2
    untrusted_wh_m2 = clear_wh_m2 - trusted_wh_m2
    earlier_wh_m2 = sum_so_far(untrusted_wh_m2, first_of_day) - untrusted_wh_m2
    correction = np.nan_to_num(ratio(earlier_wh_m2 * np.diff(so_far, prepend=0), clear_wh_m2))
    return np.asarray((trust * index + (1 - trust) * so_far + correction).clip(0, HIGHEST_INDEX))


def _invert(power_kw: Floats, nodes_kw: Floats) -> tuple[Floats, Floats]:
    """The lowest index that gives each power, and the kW that a whole unit of index adds from there.

    `nodes_kw` is by (sample, node), without the node of darkness.
    """
    half_clear_kw, clear_kw = nodes_kw[:, HALF_CLEAR_NODE - 1], nodes_kw[:, -1]
    nodes_kw = np.maximum.accumulate(np.insert(nodes_kw, 0, 0, axis=1), axis=1)
    below = (nodes_kw[:, 1:-1] < power_kw[:, None]).sum(axis=1)
    sample = np.arange(len(power_kw))
    low_kw, high_kw = nodes_kw[sample, below], nodes_kw[sample, below + 1]
    gain_kw = (high_kw - low_kw) / np.diff(INDEX_NODES)[below]
    index = INDEX_NODES[below] + np.nan_to_num(ratio(power_kw - low_kw, gain_kw))
    # Out of the beam, a clear sky gives as little as a dull one, and that power may mean either.
    to_clear_kw = (clear_kw - half_clear_kw).clip(min=0) / (1 - INDEX_NODES[HALF_CLEAR_NODE])
    gain_kw = np.where(power_kw > AS_IF_CLEAR * clear_kw, np.minimum(gain_kw, to_clear_kw), gain_kw)
    return np.minimum(index, HIGHEST_INDEX), gain_kw
