"""The named features of each sunlit quarter-hour. None tells the station, its size or the year."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.plant import PlantModel
from clearcast.power.daylight import REFERENCE_FLOOR, Daylight
from clearcast.power.past import Past
from clearcast.power.recent import HIGHEST_SHARE, Recent
from clearcast.power.snow import snow_features
from clearcast.tables import Floats, per_row, ratio
from clearcast.times import DAY_S, HOUR_S, MINUTE_S, QUARTERS_PER_HOUR
from clearcast.times.columns import unix_seconds

# Standard deviations of the windows over which the guidance is read. Its clouds are often early or late.
NOW_H, NEAR_H, FAR_H = 0.4, 1.0, 2.5
# What guidance of a given index usually says, so that a column that it lacks can count as "nothing unusual".
CLOUD_PER_LOST_INDEX, DIRECT_SHARE_WHEN_CLEAR, DIRECT_EXPONENT = 1.5, 0.8, 3
HIGHEST_INDEX = 1.5  # More is twilight, where the clear sky is near zero.
NEWS_HALF_LIFE_DAYS = 5.0  # About as long as a spell of weather lasts.
NEWS = {  # Features of the last days, and the same of the last weeks.
    "over_clear_day": "over_clear_weeks",
    "over_clear_days": "over_clear_weeks",
    "over_guided_day": "over_guided_weeks",
    "over_guided_days": "over_guided_weeks",
    "best_day_days": "best_day_weeks",
    "hour_best_days": "hour_best_weeks",
}
LEAST_CLEAR_SHARE = 0.01  # Of the day's peak: keeps a ratio finite before the inverters start.
SHORTEST_LEAD_H = 12  # Guidance is hardly better at shorter leads, and the archives have few of them.


def build_features(
    stations: Mapping[str, Station],
    plants: Mapping[str, PlantModel],
    target: Daylight,
    past: Past,
    recent: Recent,
) -> pd.DataFrame:
    """A row for each of `target.quarters`, with NaN where something is unknown."""
    lately = recent.at(target)
    level = lately.pop("level")
    del lately["metered_days"]
    since_metered_days = (
        unix_seconds(target.quarters["start"]) - unix_seconds(past.known_until)[target.day]
    ) / DAY_S
    limit_kw = per_row(target.days, plants, lambda plant: plant.ac_limit_kw or np.inf)[target.day]
    light = _guidance_features(target)
    columns = {
        # Hourly means scatter less than quarter-hours.
        "hourly": per_row(target.days, stations, lambda one: float(one.profile_minutes * MINUTE_S == HOUR_S))[
            target.day
        ],
        "log_days_since_metered": np.log1p(since_metered_days.clip(min=0)),
        "headroom": np.minimum(limit_kw / (level * target["reference_kw"]), HIGHEST_SHARE),
        **_sun_features(target),
        **light,
        "guided_over_best": ratio(
            light["guided_share"], np.maximum(lately["best_guided_day"], REFERENCE_FLOOR)
        ),
        **_weather_features(target, past, light["index_near"]),
        **snow_features(target, past),
        **_as_news(lately, since_metered_days),
    }
    return pd.DataFrame(columns, copy=False)


def _as_news(lately: dict[str, Floats], since_metered_days: Floats) -> dict[str, Floats]:
    """What the last days showed, as a departure from the last weeks that fades as it gets older."""
    freshness = 0.5 ** (since_metered_days / NEWS_HALF_LIFE_DAYS)
    return lately | {name: (lately[name] - lately[usual]) * freshness for name, usual in NEWS.items()}


def _sun_features(target: Daylight) -> dict[str, Floats]:
    ghi_clear = target["ghi_clear_w_m2"]
    of_noon = ghi_clear / target.on_grid(ghi_clear).max(axis=1)[target.day]
    return {
        "clear_share": target["clear_kw"] / target["reference_kw"],
        # Above 1, the array faces the sun, and a cloud costs it more than it costs the horizontal.
        "plane_gain": target["clear_kw"] / target["peak_kw"] / (of_noon + REFERENCE_FLOOR / 2),
        "cos_zenith": target["cos_zenith"],
        "hour_angle_rad": target["hour_angle_rad"],
    }


def _guidance_features(target: Daylight) -> dict[str, Floats]:
    day = target.day
    index = np.minimum(target["ghi_w_m2"] / target["ghi_clear_w_m2"], HIGHEST_INDEX)
    now, day_index = target.nearby_mean(index, NOW_H), target.daytime_mean(index)
    change_per_h = np.abs(
        target.nearby_mean(index, NOW_H, NEAR_H / 2) - target.nearby_mean(index, NOW_H, -NEAR_H / 2)
    )
    share_of_clear = target["guided_kw"] / np.maximum(
        target["clear_kw"], LEAST_CLEAR_SHARE * target["peak_kw"]
    )
    clear_share = target["clear_kw"] / target["reference_kw"]
    return {
        "guided": (~np.isnan(index)).astype(float),
        "log_lead_h": np.log1p(target.days["lead_h"].to_numpy().clip(min=SHORTEST_LEAD_H))[day],
        "guided_share": target.nearby_mean(share_of_clear, NOW_H) * clear_share,
        "index_now": now,
        "index_near": target.nearby_mean(index, NEAR_H),
        "index_far": target.nearby_mean(index, FAR_H),
        "index_day": day_index[day],
        "index_trend": target.nearby_mean(index, NEAR_H, NEAR_H) - target.nearby_mean(index, NEAR_H, -NEAR_H),
        "roughness_near": target.nearby_mean(change_per_h, NEAR_H),
        "roughness_day": target.daytime_mean(change_per_h)[day],
        "index_spread": np.sqrt(target.daytime_mean((now - day_index[day]) ** 2))[day],
    }


def _weather_features(target: Daylight, past: Past, index: Floats) -> dict[str, Floats]:
    """Damp, still air means haze and fog that guidance misses. A change of air mass means that it ends."""
    day, before = target.day, past.daylight
    index = np.minimum(index, 1)
    dryness = _dryness(target)
    temp_c = target.daytime_mean(target["temp_c"])
    cloud = target["cloud_cover_pct"] / 100 - np.minimum(CLOUD_PER_LOST_INDEX * (1 - index), 1)
    direct = (
        target["direct_w_m2"] / target["ghi_clear_w_m2"] - DIRECT_SHARE_WHEN_CLEAR * index**DIRECT_EXPONENT
    )
    features = {
        "dryness": target.nearby_mean(dryness, NOW_H),
        "dryness_day": target.daytime_mean(dryness)[day],
        "temp_c": temp_c[day],
        "temp_spread_k": np.sqrt(target.daytime_mean((target["temp_c"] - temp_c[day]) ** 2))[day],
        "log_wind": np.log1p(target.daytime_mean(target["wind_m_s"]))[day],
        "extra_cloud": target.nearby_mean(cloud, NOW_H),
        "extra_cloud_day": target.daytime_mean(cloud)[day],
        "extra_direct": target.nearby_mean(direct, NOW_H),
        "extra_direct_day": target.daytime_mean(direct)[day],
        "rain": np.sqrt(np.nan_to_num(target.nearby_mean(target["precip_mm"], NEAR_H)) * QUARTERS_PER_HOUR),
        "index_day_before": before.days["index"].to_numpy()[past.lead_up[:, 0]][day],
    }
    air = {
        "dryness": (dryness, _dryness(before)),
        "dewpoint": (target["dewpoint_c"], before["dewpoint_c"]),
        "temp": (target["temp_c"], before["temp_c"]),
    }
    for name, (on_target, on_days_before) in air.items():
        today, lead_up = target.daytime_mean(on_target), before.daytime_mean(on_days_before)[past.lead_up]
        usual = ratio(np.nansum(lead_up, axis=1), (~np.isnan(lead_up)).sum(axis=1))
        features[f"{name}_change"] = (today - lead_up[:, 0])[day]
        features[f"{name}_anomaly"] = (today - usual)[day]
    return features


def _dryness(daylight: Daylight) -> Floats:
    """The dew-point depression on a scale that tells 1 K from 3 K as well as 10 K from 20 K."""
    return np.asarray(np.log1p((daylight["temp_c"] - daylight["dewpoint_c"]).clip(min=0)))
