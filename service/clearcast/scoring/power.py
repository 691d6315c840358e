"""Errors of power forecasts against the meter, for live scores, backtests and reports alike."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from clearcast.config import Bid
from clearcast.scoring.power_scores import PUBLISHED, SUM_COLUMNS
from clearcast.series.lookup import row_keys
from clearcast.tables import Floats, Ints, consecutive, ratio, station_codes, sum_by
from clearcast.times import DAY_S, HOUR_S, MINUTE_S, QUARTER_S
from clearcast.times.columns import unix_seconds

DAY_KEYS = ("station", "slot", "days_ahead", "date")
SCORED_LEVELS = {"p10": 0.1, "p50": 0.5, "p90": 0.9}
KWH_PER_MWH = 1000
LEAST_MEASURED_SHARE = 0.9  # Of an interval. With less, the gap could hide as much as a forecast misses.
FINEST_BENCHMARK_S = 5 * MINUTE_S  # The shortest settlement period in any market.
COARSEST_BENCHMARK_S = 6 * HOUR_S


def power_sums(
    forecasts: pd.DataFrame, bids: Mapping[str, Bid], by: Sequence[str] = DAY_KEYS
) -> pd.DataFrame:
    """The sums from which `power_scores.power_scores` gives the scores.

    Parameters
    ----------
    forecasts : a row for each daylight interval and `model`, with `slot`, the columns of `by`, `start`,
        `end`, and in kW `measured`, `mean`, `p10`, `p50`, `p90` and `bid`. A model with one value has only
        `mean`.
    bids : by the name of each slot that has one.
    by : what makes one forecast. An interval may come only once for each model within it.

    Returns
    -------
    The columns of `by`, `compared`, `model` and `SUM_COLUMNS`. Each model is scored where it, `published`
    and the meter all have a value, in a row in which `compared` is its own name. A further row gives
    `published` on those same intervals.
    """
    table = forecasts.reindex(
        columns=[*{*by, "slot"}, "model", "start", "end", "measured", "mean", "bid", *SCORED_LEVELS]
    )
    table = table[table["measured"].notna() & table["mean"].notna()]
    terms = _interval_terms(table, bids)

    interval = table.groupby([*by, "start"], dropna=False, sort=False).ngroup().to_numpy()
    is_published = (table["model"] == PUBLISHED).to_numpy()
    published_row = np.full(len(table), -1)
    published_row[interval[is_published]] = np.flatnonzero(is_published)
    own = np.flatnonzero(published_row[interval] >= 0)
    references = own[~is_published[own]]

    scored = np.concatenate([own, published_row[interval[references]]])
    keys = table[[*by, "model"]].iloc[scored].reset_index(drop=True)
    keys.insert(len(by), "compared", table["model"].array[np.concatenate([own, references])])
    rows = pd.concat([keys, terms.iloc[scored].reset_index(drop=True)], axis="columns")
    sums = rows.groupby(list(keys), dropna=False, as_index=False).sum()
    return sums.assign(days=1, day_error_kwh=sums["error_kwh"].abs())[[*keys, *SUM_COLUMNS]]


def _interval_terms(table: pd.DataFrame, bids: Mapping[str, Bid]) -> pd.DataFrame:
    hours = _seconds(table) / HOUR_S
    measured, mean = table["measured"].to_numpy(float), table["mean"].to_numpy(float)
    value = {
        name: np.where(table[name].isna(), mean, table[name].to_numpy(float))
        for name in ("bid", *SCORED_LEVELS)
    }
    has_band = table["p10"].notna().to_numpy()
    pinball = [_linear_loss(value[name], measured, 1 - level, level) for name, level in SCORED_LEVELS.items()]

    slot, slots = pd.factorize(table["slot"])
    short_cost = np.array([bids[name].short_cost if name in bids else 0 for name in slots])[slot]
    long_cost = np.array([bids[name].long_cost if name in bids else 0 for name in slots])[slot]
    terms = {
        "intervals": np.ones(len(table), int),
        "hours": hours,
        "measured_kwh": measured * hours,
        "error_kwh": (mean - measured) * hours,
        "absolute_error_kwh": np.abs(value["p50"] - measured) * hours,
        "squared_error_kw2h": (mean - measured) ** 2 * hours,
        "pinball_kwh": np.mean(pinball, axis=0) * hours,
        "band_hours": has_band * hours,
        "inside_hours": (has_band & (value["p10"] <= measured) & (measured <= value["p90"])) * hours,
        "bid_hours": (short_cost > 0) * hours,
        "bid_cost": _linear_loss(value["bid"], measured, short_cost, long_cost) * hours / KWH_PER_MWH,
        "p50_cost": _linear_loss(value["p50"], measured, short_cost, long_cost) * hours / KWH_PER_MWH,
    }
    return pd.DataFrame(terms, copy=False)


def _linear_loss(forecast: Floats, measured: Floats, short: Floats | float, long: Floats | float) -> Floats:
    """`short` for each kW that was measured below the forecast, and `long` for each one above."""
    return np.asarray(np.maximum(short * (forecast - measured), long * (measured - forecast)))


def measured_power(meter: pd.DataFrame, intervals: pd.DataFrame) -> pd.Series:
    """The meter's mean in kW from each row's `start` to its `end`, or NaN unless nearly all was measured.

    A daily total gives a value only to an interval that is that whole day. Faults are not left out, since
    a plant is paid for what it gave; to do so, pass the meter without those rows.
    """
    if meter.empty or intervals.empty:
        return pd.Series(np.nan, intervals.index)
    meter = meter[meter["power_kw"].notna() & ~meter["unfinished"]]
    row_start, start = row_keys("start", meter, intervals)
    end = start + _seconds(intervals)
    row_seconds = np.where(
        meter["daily"], unix_seconds(meter["sample_end"]) - unix_seconds(meter["start"]), QUARTER_S
    )
    order = np.argsort(row_start, kind="stable")

    first, after = np.searchsorted(row_start[order], start), np.searchsorted(row_start[order], end)
    interval, position = consecutive(first, after - first)
    row = order[position]
    within = row_start[row] + row_seconds[row] <= end[interval]
    # A daily row holds its energy over 24 hours, whatever the day's length.
    power_kw = meter["power_kw"].to_numpy(float) * np.where(meter["daily"], DAY_S / row_seconds, 1)
    seconds = row_seconds[row] * meter["measured_share"].to_numpy()[row] * within
    measured_s = sum_by(interval, seconds, len(intervals))
    mean = ratio(sum_by(interval, seconds * power_kw[row], len(intervals)), measured_s)
    return pd.Series(
        np.where(measured_s >= LEAST_MEASURED_SHARE * (end - start), mean, np.nan), intervals.index
    )


def benchmark_as_of(benchmark: pd.DataFrame, intervals: pd.DataFrame) -> pd.Series:
    """What one vendor had last said of each interval by its `issue_time`, in kW; NaN unless it covers it all.

    Parameters
    ----------
    benchmark : `station`, `start`, `end`, `available_at` and `power_kw`, at any step.
    intervals : `station`, `start`, `end` and `issue_time`.
    """
    if benchmark.empty or intervals.empty:
        return pd.Series(np.nan, intervals.index)
    benchmark = benchmark[benchmark["power_kw"].notna()]
    # Both tables are cut into pieces of the longest step that divides all their intervals.
    edges = [
        np.rint(keys / FINEST_BENCHMARK_S).astype(int) for keys in (*_edges(benchmark), *_edges(intervals))
    ]
    step = np.gcd.reduce(np.concatenate(edges))
    said_start, said_end, start, end = (edge // step for edge in edges)
    row, said_piece = consecutive(said_start, said_end - said_start)
    interval, piece = consecutive(start, end - start)

    said = pd.DataFrame({"piece": said_piece, "known_at": unix_seconds(benchmark["available_at"])[row]})
    said["power_kw"] = benchmark["power_kw"].to_numpy()[row]
    said["seconds"] = _seconds(benchmark)[row]
    wanted = pd.DataFrame({"piece": piece, "known_at": unix_seconds(intervals["issue_time"])[interval]})
    wanted["interval"] = interval
    ids, codes = station_codes(intervals)
    said["station"], wanted["station"] = (
        pd.Index(ids).get_indexer(pd.Index(benchmark["station"]))[row],
        codes[interval],
    )
    wanted, said = (table.sort_values("known_at", kind="stable") for table in (wanted, said))
    found = pd.merge_asof(wanted, said, on="known_at", by=["station", "piece"])
    # A day's total says nothing of its hours.
    too_coarse = (
        found["seconds"].to_numpy()
        > np.maximum(COARSEST_BENCHMARK_S, 2 * _seconds(intervals))[found["interval"].to_numpy()]
    )
    total = sum_by(
        found["interval"].to_numpy(), found["power_kw"].mask(too_coarse).to_numpy(), len(intervals)
    )
    return pd.Series(ratio(total, end - start), intervals.index)


def _edges(table: pd.DataFrame) -> tuple[Ints, Ints]:
    return unix_seconds(table["start"]), unix_seconds(table["end"])


def _seconds(table: pd.DataFrame) -> Ints:
    start, end = _edges(table)
    return end - start
