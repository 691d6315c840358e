"""Features of a station's measured past, and of the season. None tells a station's identity or the year."""

import numpy as np
import pandas as pd

from clearcast.features.arrays import Columns, mean_of_known
from clearcast.features.known_days import MEASURED_WEATHER, RECENT_DAYS, KnownDays
from clearcast.models.distribution import HIGHEST_FITTED_INDEX, TYPICAL_INDEX
from clearcast.models.hmm import TYPICAL_SQUARED_INDEX
from clearcast.series.records import Records
from clearcast.solar.clear_sky import clear_sky_energy
from clearcast.solar.geometry import ephemeris
from clearcast.tables import Floats, Ints, per_row
from clearcast.times import DAY_S, HOUR_S
from clearcast.times.columns import as_moments, day_starts, unix_seconds

# The last day's weather says 1/e as much for each further day and a half of the gap.
WEATHER_MEMORY_DAYS = 1.5
GAP_SCALES_DAYS = (0.7, 3, 20)  # A network reads the gap through decays on these scales.
LAST_DAYS, WEATHER_DAYS = 4, 3  # Given one by one.
MEAN_DAYS = (7, 15, RECENT_DAYS)
RECENT_PERCENTILES = (100, 90, 75, 50, 20)

TRAILING_DAYS = {"90d": 90, "365d": 365}  # Up to the last observed day.
SEASONS_DAYS = {"season_1y_ago": (-395, -335), "season_2y_ago": (-760, -700)}  # From the target.
# Each span also counts this many days of the pretraining stations' typical climate.
TYPICAL_DAYS, TYPICAL_SQUARED_STEP = 5, 0.09
TYPICAL_SHARE_UNDER = {0.3: 0.12, 0.5: 0.25, 0.6: 0.33, 0.7: 0.42, 0.8: 0.53, 0.9: 0.67, 1.0: 0.87}
MIN_VARIANCE = 1e-3

# What the value itself is measured against, where it matters beside its anomaly. Rain is log(1 + mm).
USUAL_WEATHER = {"temp_min_c": 5, "humidity_pct": 70, "precip_mm": 0, "temp_range_c": 11}
TROPICS_RAD = 0.25  # Summer fades out within about this latitude of the equator.


def fading(gap_days: Ints, scale_days: float) -> Floats:
    """1 for tomorrow, and 1/e as much for each `scale_days` beyond."""
    return np.asarray(np.exp(-(gap_days.clip(min=1) - 1) / scale_days))


def recent_index_features(known: KnownDays) -> Columns:
    """Of the month up to the last observed day."""
    recent = np.minimum(known.recent("clearsky_index"), HIGHEST_FITTED_INDEX)
    good_days, month = (~np.isnan(recent)).sum(axis=1), mean_of_known(recent)
    filled = np.where(np.isnan(recent), month[:, None], recent)
    brightest_first, request = -np.sort(-recent, axis=1), np.arange(len(recent))
    return {
        **{f"gap_fading_{scale:g}d": fading(known.gap_days, scale) for scale in GAP_SCALES_DAYS},
        "good_days_32d": good_days,
        **{f"index_{days}d_before_last": filled[:, days] for days in range(LAST_DAYS)},
        **{f"index_mean_{days}d": mean_of_known(recent[:, :days]) for days in MEAN_DAYS},
        **{
            f"index_p{percent}_32d": brightest_first[request, good_days * (100 - percent) // 100]
            for percent in RECENT_PERCENTILES
        },
        "index_anomaly_fading": (filled[:, 0] - month) * fading(known.gap_days, WEATHER_MEMORY_DAYS),
    }


def lag_one_autocorrelation(mean_squared_step: Floats, variance: Floats) -> Floats:
    """How much of today's index carries over to tomorrow, from E[(k₁ − k₀)²] = 2 var (1 − r)."""
    return 1 - mean_squared_step / (2 * variance + MIN_VARIANCE)


def climate_features(known: KnownDays) -> Columns:
    """The index's distribution and persistence over the last season and year, and in this season before."""
    index = np.minimum(known.calendar.grid("clearsky_index"), HIGHEST_FITTED_INDEX)
    step = np.diff(index, prepend=np.nan)
    # Each term's value by (station, day), and its mean in a typical climate.
    terms = {
        "days": (~np.isnan(index), 1),
        "index": (np.fmax(index, 0), TYPICAL_INDEX),
        "square": (np.fmax(index**2, 0), TYPICAL_SQUARED_INDEX),
        "steps": (~np.isnan(step), 1),
        "squared_step": (np.fmax(step**2, 0), TYPICAL_SQUARED_STEP),
        **{f"under_{level}": (index < level, share) for level, share in TYPICAL_SHARE_UNDER.items()},
    }
    spans = {name: (known.last_day - days, known.last_day) for name, days in TRAILING_DAYS.items()}
    spans |= {name: (known.target_day + a, known.target_day + b) for name, (a, b) in SEASONS_DAYS.items()}
    after_day, last_day = np.array(list(spans.values())).transpose(1, 0, 2)
    totals = known.totals(np.array([values for values, _ in terms.values()], float), after_day, last_day)
    total = {name: sums + TYPICAL_DAYS * terms[name][1] for name, sums in zip(terms, totals, strict=True)}

    mean = total["index"] / total["days"]
    variance = total["square"] / total["days"] - mean**2
    by_span = {
        "index_mean": mean,
        "index_std": np.sqrt(variance),
        "autocorrelation": lag_one_autocorrelation(total["squared_step"] / total["steps"], variance),
        **{f"share_under_{level}": total[f"under_{level}"] / total["days"] for level in TYPICAL_SHARE_UNDER},
        "log_good_days": np.log(total["days"]),
    }
    return {f"{name}_{span}": values[n] for n, span in enumerate(spans) for name, values in by_span.items()}


def season_features(records: Records, requests: pd.DataFrame) -> Columns:
    """The season as the sky has it, which means the same on both sides of the equator."""
    noon_s = unix_seconds(day_starts(records.stations, requests)) + DAY_S // 2
    declination, hour_later = (ephemeris(as_moments(noon_s + s)).declination_rad for s in (0, HOUR_S))
    summer = np.tanh(np.radians(per_row(requests, records.stations, lambda s: s.latitude)) / TROPICS_RAD)
    return {
        "summer_declination_rad": summer * declination,
        "summer_approach_rad_per_day": summer * (hour_later - declination) * DAY_S / HOUR_S,
        "ghi_clear_wh_m2": clear_sky_energy(records.stations, requests)["ghi_clear_wh_m2"].to_numpy(),
    }


def weather_features(known: KnownDays) -> Columns:
    weather, anomalies = known.weather, known.weather_anomalies
    fresh = fading(known.gap_days, WEATHER_MEMORY_DAYS)
    return {
        **{f"has_{name}": ~np.isnan(weather[name][:, 0]) for name in MEASURED_WEATHER[1:]},
        **{f"{name}_fading": (weather[name][:, 0] - usual) * fresh for name, usual in USUAL_WEATHER.items()},
        **{
            f"{name}_anomaly_{days}d_before_last_fading": values[:, days] * fresh
            for days in range(WEATHER_DAYS)
            for name, values in anomalies.items()
        },
    }
