"""Samples averaged over quarter-hours: the form in which sensors' and meters' measurements are stored.

A table of readings has a row for each quarter-hour that a sample touches, in order:

| Column | Meaning |
|---|---|
| `station`, `date`, `start` | Which quarter-hour |
| `sample_end` | The end of the sample that filled it. An hourly sample fills four rows alike |
| `ghi_w_m2` or `power_kw` | The mean as measured; NaN if it is missing |
| `measured_share` | How much of the quarter-hour has a value |
| `daily` | The row is no quarter-hour but a whole day's total, as a mean over 24 hours |
| `unfinished` | That total was read before its day was over |
| any of `quantities.WEATHER` | Means, or for an amount such as rain its sum |

A sensor's readings also have `sound_ghi_w_m2` and `sound_share`, which leave out the samples that the sun
rules out, and `fault`, which says why it does.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np
import pandas as pd

from clearcast.config import Site
from clearcast.quality.limits import FAULTS, LOWEST_W_M2, ruled_out
from clearcast.series.lookup import find_rows, on_days, row_keys
from clearcast.series.quantities import GHI, WEATHER
from clearcast.series.samples import Samples
from clearcast.tables import Floats, Ints, concat_stations, consecutive, ratio, station_codes, station_column
from clearcast.times import DAY_S, QUARTER_S
from clearcast.times.columns import as_moments, station_dates, unix_seconds

ROWS_AT_ONCE = 40_000  # Bounds the memory that years of one-minute rows take.
LARGEST_VALUE = 1e9  # No quantity comes near it, and it keeps sums within single precision.
SAME_SHARE = 1e-3  # Shares of a quarter-hour that differ by less, about a second, count as equal.


def to_readings(sites: Mapping[str, Site], samples: Mapping[str, Samples], quantity: str) -> pd.DataFrame:
    """The readings of each station's samples, whose `quantity` is `ghi_w_m2` or `power_kw`."""
    parts: list[pd.DataFrame] = []
    small = {True: dict[str, pd.DataFrame](), False: dict[str, pd.DataFrame]()}
    for station, one in samples.items():
        if len(one.table) > ROWS_AT_ONCE and not one.daily:
            parts += _in_pieces(sites, station, one.table, quantity)
        elif len(one.table):
            small[one.daily][station] = one.table
    if small[True]:
        parts.append(_daily_totals(sites, _one_table(small[True], quantity), quantity))
    for group in _groups(small[False]):
        parts.append(_quarter_hours(sites, _one_table(group, quantity), quantity))
    return concat_stations(parts)


def _groups(tables: dict[str, pd.DataFrame]) -> Iterator[dict[str, pd.DataFrame]]:
    group, rows = dict[str, pd.DataFrame](), 0
    for station, table in tables.items():
        group[station], rows = table, rows + len(table)
        if rows >= ROWS_AT_ONCE:
            yield group
            group, rows = {}, 0
    if group:
        yield group


def _in_pieces(
    sites: Mapping[str, Site], station: str, table: pd.DataFrame, quantity: str
) -> Iterator[pd.DataFrame]:
    """A sample that straddles two pieces goes into both, and each keeps its own quarter-hours."""
    start, end = unix_seconds(table["start"]), unix_seconds(table["end"])
    edges = np.unique([*start[::ROWS_AT_ONCE] // QUARTER_S, end[-1] // QUARTER_S + 1]) * QUARTER_S
    for first, last in pairwise(edges):
        piece = table.iloc[np.searchsorted(end, first, "right") : np.searchsorted(start, last)]
        readings = _quarter_hours(sites, _one_table({station: piece}, quantity), quantity)
        seconds = unix_seconds(readings["start"])
        yield readings[(first <= seconds) & (seconds < last)]


def _one_table(tables: Mapping[str, pd.DataFrame], quantity: str) -> pd.DataFrame:
    samples = pd.concat(tables.values(), ignore_index=True)
    samples["station"] = station_column(tables, [len(table) for table in tables.values()])
    values = samples[quantity].to_numpy(float)
    values = np.where(np.abs(values) < LARGEST_VALUE, values, np.nan)
    if quantity == GHI:
        values = np.where(values < LOWEST_W_M2, np.nan, values.clip(min=0))
    samples[quantity] = values
    return samples


def _weather(samples: pd.DataFrame) -> Iterator[tuple[str, Floats]]:
    for name in WEATHER:
        if name in samples:
            values = samples[name].to_numpy(float)
            yield name, np.where(np.abs(values) < LARGEST_VALUE, values, np.nan)


def _daily_totals(sites: Mapping[str, Site], samples: pd.DataFrame, quantity: str) -> pd.DataFrame:
    span_s = unix_seconds(samples["end"]) - unix_seconds(samples["start"])
    mean = samples[quantity].to_numpy() * span_s / DAY_S
    numbers = {quantity: mean, "measured_share": ~np.isnan(mean), **dict(_weather(samples))}
    readings = _table(sites, samples["station"].array, samples["start"], samples["end"], numbers, daily=True)
    if quantity == GHI:  # A total is held against the sun when its day is assessed.
        readings["sound_ghi_w_m2"], readings["sound_share"] = readings[GHI], readings["measured_share"]
        readings["fault"] = pd.Categorical.from_codes(np.full(len(readings), -1), dtype=FAULTS)
    return readings


def _quarter_hours(sites: Mapping[str, Site], samples: pd.DataFrame, quantity: str) -> pd.DataFrame:
    """Each sample is cut at the quarter-hours into pieces, which are weighted by their length."""
    start, end = unix_seconds(samples["start"]), unix_seconds(samples["end"])
    count = (end - 1) // QUARTER_S - start // QUARTER_S + 1
    sample, quarter = consecutive(start // QUARTER_S, count)
    quarter *= QUARTER_S
    piece_s = np.minimum(end[sample], quarter + QUARTER_S) - np.maximum(start[sample], quarter)
    _, station = station_codes(samples)
    first_piece = np.flatnonzero(np.diff(quarter, prepend=-1) | np.diff(station[sample], prepend=-1))

    def mean_and_share(values: Floats) -> tuple[Floats, Floats]:
        seconds = np.where(np.isnan(values), 0, 1)[sample] * piece_s
        measured_s = np.add.reduceat(seconds, first_piece)
        total = np.add.reduceat(np.nan_to_num(values)[sample] * seconds, first_piece)
        return ratio(total, measured_s), measured_s / QUARTER_S

    values, numbers = samples[quantity].to_numpy(), {}
    numbers[quantity], numbers["measured_share"] = mean_and_share(values)
    for name, weather in _weather(samples):
        per_quarter = QUARTER_S / (end - start) if WEATHER[name].daily == "sum" else 1
        numbers[name], _ = mean_and_share(weather * per_quarter)
    faults = ruled_out(sites, samples) if quantity == GHI else None
    if faults is not None:
        numbers["sound_ghi_w_m2"], numbers["sound_share"] = mean_and_share(
            np.where(faults.isna(), values, np.nan)
        )
    readings = _table(
        sites,
        samples["station"].array[sample[first_piece]],
        as_moments(quarter[first_piece]),
        as_moments(np.maximum.reduceat(end[sample], first_piece)),
        numbers,
        daily=False,
    )
    if faults is not None:
        codes = np.maximum.reduceat(faults.codes[sample], first_piece)
        readings["fault"] = pd.Categorical.from_codes(codes, dtype=FAULTS)
    return readings


def _table(
    sites: Mapping[str, Site],
    station: pd.api.extensions.ExtensionArray,
    start: pd.Series | pd.Index,
    sample_end: pd.Series | pd.Index,
    numbers: Mapping[str, Floats | Ints],
    daily: bool,
) -> pd.DataFrame:
    columns = {
        "station": station,
        "date": station_dates(sites, pd.DataFrame({"station": station}), start),
        "start": as_moments(unix_seconds(start)),
        "sample_end": as_moments(unix_seconds(sample_end)),
        "daily": np.full(len(start), daily),
        "unfinished": np.zeros(len(start), bool),
        **{name: values.astype(np.float32) for name, values in numbers.items()},
    }
    return pd.DataFrame(columns, copy=False)


def as_samples(readings: pd.DataFrame, quantity: str) -> Samples:
    """One station's sub-daily readings as samples again, to derive them anew after a change of position."""
    quarter_end = unix_seconds(readings["start"]) + QUARTER_S
    sample_end = unix_seconds(readings["sample_end"])
    # The quarter-hours of one longer sample are joined, since the sun judges a sample as a whole.
    first = np.flatnonzero(np.diff(sample_end, prepend=-1))
    last = np.append(first[1:], len(readings)) - 1
    table = readings[[quantity, *readings.columns.intersection(list(WEATHER))]]
    sample = np.repeat(np.arange(len(first)), last - first + 1)
    means = table.groupby(sample).mean()
    amounts = [name for name in means.columns.drop(quantity) if WEATHER[name].daily == "sum"]
    means[amounts] = means[amounts].mul(last - first + 1, axis=0)
    means["start"], means["end"] = readings["start"].array[first], as_moments(quarter_end[last])
    return Samples(means)


def merge_readings(stored: pd.DataFrame, new: pd.DataFrame, quantity: str) -> pd.DataFrame:
    """New readings win, unless they are missing or cover less than the stored ones.

    A day has either a total or quarter-hours, whichever came last. A total that was read too early stays
    `unfinished` for as long as it does not change: copying a file does not finish its day.
    """
    if stored.empty:
        return new
    measured = new["measured_share"].to_numpy() > 0
    replaced = np.zeros(len(stored), bool)
    for daily in (True, False):
        if (other_kind := stored["daily"].to_numpy() != daily).any():
            replaced |= other_kind & on_days(stored, new[measured & (new["daily"].to_numpy() == daily)])
    stored = stored[~replaced]
    for daily in (True, False):  # A day that is left with the other kind has only blank rows among the new.
        if (other_kind := stored["daily"].to_numpy() != daily).any():
            new = new[(new["daily"].to_numpy() != daily) | ~on_days(new, stored[other_kind])]

    both = concat_stations([stored, new])
    old_row = find_rows(stored, new, "start")
    new_row, old_row = np.flatnonzero(old_row >= 0) + len(stored), old_row[old_row >= 0]
    share, value, unfinished = (both[name].to_numpy() for name in ("measured_share", quantity, "unfinished"))
    still_unfinished = unfinished[old_row] & (value[old_row] == value[new_row])
    old_wins = (share[new_row] < share[old_row] - SAME_SHARE) | still_unfinished
    winner, loser = np.where(old_wins, old_row, new_row), np.where(old_wins, new_row, old_row)
    for name in both.columns.intersection(list(WEATHER)):
        weather = both[name].to_numpy(np.float32, copy=True)
        weather[winner] = np.where(np.isnan(weather[winner]), weather[loser], weather[winner])
        both[name] = weather

    kept = np.delete(np.arange(len(both)), loser)
    (keys,) = row_keys("start", both)
    return both.take(kept[np.argsort(keys[kept], kind="stable")]).reset_index(drop=True)
