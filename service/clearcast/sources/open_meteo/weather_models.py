"""What is known of Open-Meteo's weather models: when a run is out, how far it reaches, what is archived.

The figures are from Open-Meteo's documentation, source and issue tracker as of late 2026. Hours count from
a run's start.
"""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from clearcast.tables import Ints
from clearcast.times import DAY_S, HOUR_S

LONGEST_PREVIOUS_DAYS = 7  # `_previous_day1` to `_previous_day7` exist.
RUN_EVERY_S = 6 * HOUR_S
LONG_RUN_EVERY_S = 12 * HOUR_S  # The runs of 00 and 12 UTC, which often reach further than the other two.
_FINE_STEP_H, _COARSE_STEP_H = 3, 6


@dataclass(frozen=True)
class WeatherModel:
    """The defaults are for a model that is not listed, and err on the side of knowing things late."""

    published_h: float = 8
    run_every_h: int = 1
    hourly_until_h: int = 0  # Then its steps are three hours long,
    three_hourly_until_h: int = 0  # and after this, six.
    reach_h: int = 384
    short_reach_h: int = 384  # Of the runs of 06 and 18 UTC.
    previous_runs_from: date = date(2024, 1, 24)
    single_runs_from: date | None = None
    short_runs_from: date = date.min  # Before it, only the runs of 00 and 12 UTC were archived.

    @property
    def published_s(self) -> int:
        return round(self.published_h * HOUR_S)

    def reaches_previous_day(self, days: int) -> bool:
        return days * DAY_S + LONG_RUN_EVERY_S <= self.reach_h * HOUR_S

    def previous_day_available(self, end: Ints, days: int) -> Ints:
        """When the values of `_previous_day{days}` for the hours that end at `end` were sure to be out.

        Each model step holds the newest run that began at least `days` before it. Hours between steps come
        from a cubic through four of them, so an hour draws on steps, and so on runs, up to two steps later.
        """
        longest_lead_h = (days * DAY_S + LONG_RUN_EVERY_S) // HOUR_S
        if longest_lead_h <= self.hourly_until_h:
            look_ahead_h = 0
        elif longest_lead_h <= self.three_hourly_until_h:
            look_ahead_h = 2 * _FINE_STEP_H
        else:
            look_ahead_h = 2 * _COARSE_STEP_H
        latest_start = end + look_ahead_h * HOUR_S - days * DAY_S
        return np.asarray(latest_start - latest_start % (self.run_every_h * HOUR_S) + self.published_s)

    def runs_served(self, moment: int, until: int) -> list[tuple[int, int, int]]:
        """The runs that a live call at `moment` is answered from, for the hours up to `until`.

        Each is the run's start, and the span that it gives: beyond a short run, the long one before it.
        """
        latest_start = moment - self.published_s
        newest, newest_long = (latest_start - latest_start % s for s in (RUN_EVERY_S, LONG_RUN_EVERY_S))
        short_runs_from = (self.short_runs_from - date(1970, 1, 1)).days * DAY_S
        long_until = min(until, newest_long + self.reach_h * HOUR_S)
        if newest == newest_long or newest < short_runs_from:
            return [(newest_long, newest_long, long_until)]
        short_until = min(until, newest + self.short_reach_h * HOUR_S)
        beyond = [(newest_long, short_until, long_until)] if long_until > short_until else []
        return [(newest, newest, short_until), *beyond]


# `ecmwf_ifs` has been seen 5 h 45 to 6 h 25 after its start, and all servers have it ten minutes later. GFS
# and ICON are out no later. With one figure for the three, one call fetches the same run of each.
_GLOBAL = WeatherModel(published_h=6.75, run_every_h=6, single_runs_from=date(2026, 4, 2))
_IFS = replace(_GLOBAL, three_hourly_until_h=144, reach_h=360, short_reach_h=144)
_GFS = replace(_GLOBAL, hourly_until_h=120, three_hourly_until_h=384)
_ICON = replace(_GLOBAL, hourly_until_h=78, three_hourly_until_h=180, reach_h=180, short_reach_h=120)
_REGIONAL = WeatherModel(published_h=4, hourly_until_h=48, three_hourly_until_h=120, reach_h=48)

_KNOWN = {
    "ecmwf_ifs": replace(
        _IFS,
        hourly_until_h=90,
        previous_runs_from=date(2025, 10, 1),
        single_runs_from=date(2024, 3, 14),
        short_runs_from=date(2024, 8, 7),
    ),
    "ecmwf_ifs025": replace(_IFS, published_h=8, previous_runs_from=date(2024, 3, 5)),
    "ecmwf_aifs025_single": replace(_GLOBAL, published_h=8, reach_h=360, short_reach_h=360),
    **dict.fromkeys(("gfs_global", "gfs_seamless", "ncep_gfs_global", "ncep_gfs_seamless"), _GFS),
    **dict.fromkeys(("icon_global", "icon_seamless", "dwd_icon_global", "dwd_icon_seamless"), _ICON),
    **dict.fromkeys(("gfs_hrrr", "icon_d2", "meteofrance_arome_france"), _REGIONAL),
    "icon_eu": replace(_REGIONAL, hourly_until_h=78, reach_h=120),
    "meteofrance_seamless": WeatherModel(reach_h=96),
    "ukmo_seamless": WeatherModel(reach_h=168),
    "bom_access_global": WeatherModel(published_h=12, reach_h=240),  # It can be over 8 hours late.
}


def weather_model(name: str) -> WeatherModel:
    return _KNOWN.get(name, WeatherModel())
