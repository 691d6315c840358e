"""Which guidance values were the newest at an issue time, and which quarter-hours each of them covers."""

import numpy as np
import pandas as pd

from clearcast.tables import Ints, consecutive, station_codes, sum_by
from clearcast.times import DAY_S, QUARTER_S, QUARTERS_PER_HOUR
from clearcast.times.columns import day_numbers, unix_seconds

_QUARTERS_PER_DAY = DAY_S // QUARTER_S
_DAYS_PER_STATION = 2**20  # Room for every date, in a key that joins a station and a date.
_SECONDS_PER_INTERVAL = 2**36  # Room for every moment, in a key that joins an interval and a moment.


def first_rows(*columns: np.ndarray) -> Ints:
    """Where each run of rows that are equal in all the columns begins."""
    changes = np.zeros(len(columns[0]), bool)
    changes[:1] = True
    for column in columns:
        changes[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(changes)


class Issues:
    """A guidance table, indexed for the question "what did this model say of that day, at that time?"."""

    def __init__(self, guidance: pd.DataFrame) -> None:
        self._guidance = guidance
        station, model = (guidance[name].cat.codes.to_numpy() for name in ("station", "model"))
        day = day_numbers(guidance["date"])
        start, end = unix_seconds(guidance["start"]), unix_seconds(guidance["end"])
        self._interval_rows = first_rows(station, day, model, start, end)
        versions = np.diff(self._interval_rows, append=len(guidance))
        interval = np.repeat(np.arange(len(versions)), versions)
        self._version_key = interval * _SECONDS_PER_INTERVAL + unix_seconds(guidance["available_at"])

        station, model = station[self._interval_rows], model[self._interval_rows]
        day = day[self._interval_rows]
        self._first_interval = first_rows(station, day, model)
        self._intervals = np.diff(self._first_interval, append=len(versions))
        self._day_key = (station.astype(np.int64) * _DAYS_PER_STATION + day)[self._first_interval]

    def model_days(self, requests: pd.DataFrame) -> pd.DataFrame:
        """A row for each request and each model that says anything of its day, at any time.

        The columns are `request`, `station`, `date`, `model`, `issue_time`, and `group` for `newest_values`.
        """
        ids, codes = station_codes(requests)
        station = self._guidance["station"].cat.categories.get_indexer(pd.Index(ids))[codes]
        wanted = station * _DAYS_PER_STATION + day_numbers(requests["date"])
        order = np.argsort(self._day_key, kind="stable")
        first, last = (np.searchsorted(self._day_key[order], wanted, side) for side in ("left", "right"))
        request, position = consecutive(first, last - first)
        group = order[position]
        columns = {
            "request": request,
            **{name: requests[name].array[request] for name in ("station", "date", "issue_time")},
            "model": self._guidance["model"].array[self._interval_rows[self._first_interval[group]]],
            "group": group,
        }
        return pd.DataFrame(columns, copy=False)

    def newest_values(self, model_days: pd.DataFrame) -> pd.DataFrame:
        """The newest guidance row of each interval at `known_at`, with its `model_day` and `request`."""
        group = model_days["group"].to_numpy()
        model_day, interval = consecutive(self._first_interval[group], self._intervals[group])
        wanted = interval * _SECONDS_PER_INTERVAL + unix_seconds(model_days["known_at"])[model_day]
        row = np.searchsorted(self._version_key, wanted, side="right") - 1
        known = row >= self._interval_rows[interval]
        row, model_day = row[known], model_day[known]
        columns = {name: column.array[row] for name, column in self._guidance.items()}
        labels = {"model_day": model_day, "request": model_days["request"].to_numpy()[model_day]}
        return pd.DataFrame(columns | labels, copy=False)


def lay_out(values: pd.DataFrame, sky: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Put `newest_values` on the quarter-hours of `sky`. A value covers those whose middle lies in it.

    Returns
    -------
    values : with `ghi_clear_w_m2`, the clear sky's mean over the whole interval (beyond midnight, the sky
        is taken as it is 24 hours away); and the `hours` that it holds, with their `ghi_clear_wh_m2`.
    cells : a row for each quarter-hour that a model covers, in order: `model_day`, `quarter` (the row of
        `sky`) and `value` (the row of `values`). Where two overlap the newest holds, then the shortest.
    """
    request, model_day = values["request"].to_numpy(), values["model_day"].to_numpy()
    day_rows = first_rows(sky["day"].to_numpy())
    day_row, day_quarters = day_rows[request], np.diff(day_rows, append=len(sky))[request]
    day_start = unix_seconds(sky["start"])[day_row]
    first, last = (
        (unix_seconds(values[edge]) - day_start + QUARTER_S // 2) // QUARTER_S for edge in ("start", "end")
    )
    first_today, last_today = first.clip(0, day_quarters), last.clip(0, day_quarters)
    value, quarter = consecutive(day_row + first_today, last_today - first_today)

    ghi_clear = sky["ghi_clear_w_m2"].to_numpy()
    clear = sum_by(value, ghi_clear[quarter], len(values))
    for begin, finish in ((first, first_today), (last_today, last)):
        owner, beyond = consecutive(begin, (finish - begin).clip(min=0))
        alike = day_row[owner] + np.minimum(beyond % _QUARTERS_PER_DAY, day_quarters[owner] - 1)
        clear += sum_by(owner, ghi_clear[alike], len(values))

    place = model_day[value] * len(sky) + quarter
    if (np.diff(place) <= 0).any():
        order = np.lexsort(((last - first)[value], -unix_seconds(values["available_at"])[value], place))
        chosen = order[first_rows(place[order])]
        quarter, value = quarter[chosen], value[chosen]
    cells = pd.DataFrame({"model_day": model_day[value], "quarter": quarter, "value": value}, copy=False)
    values = values.assign(
        ghi_clear_w_m2=clear / (last - first).clip(min=1),
        hours=np.bincount(value, minlength=len(values)) / QUARTERS_PER_HOUR,
        ghi_clear_wh_m2=sum_by(value, ghi_clear[quarter], len(values)) / QUARTERS_PER_HOUR,
    )
    return values, cells
