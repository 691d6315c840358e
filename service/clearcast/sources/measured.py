"""A logger's rows into samples, with what earlier reads have shown of it."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from clearcast.series.samples import Samples
from clearcast.sources.base import SourceError
from clearcast.sources.intervals import LONGEST_S, TO_MIDDLE_OF_DAY_S, Meaning, to_samples, usual_step_s
from clearcast.sources.rows import Rows, keep
from clearcast.sources.set_back import History, SetBack, Writing, find_set_backs
from clearcast.sources.units import RATES
from clearcast.tables import Floats, Ints
from clearcast.times import DAY_S, ONE_DAY, QUARTER_S, from_unix, local_date, local_moment

ROWS_GIVEN_AGAIN = 3  # The rows before the new ones may have had a wrong interval, for want of neighbours.
LEAST_CLASHES, CLASHING_SHARE = 8, 0.3  # Beyond both, repeated stamps are no corrections.
ROWS_JUDGED = 2**20


def measured_samples(
    rows: Rows, writing: Writing, meaning: Meaning, history: History, timezone: str, now: float
) -> tuple[Samples | None, History, tuple[str, ...]]:
    """The samples from the quarter-hour or day that the new rows touch, the new history, and warnings."""
    set_backs = find_set_backs(rows, writing, history, now) if writing.by_logger else []
    first, file_starts = (
        _first_to_give(rows["time"], writing.first_new, set_backs, history),
        writing.file_starts,
    )
    if set_backs:
        true = np.ones(len(rows["time"]), bool)
        for set_back in set_backs:
            true[set_back.rows] = False
        file_starts = [int(true[:start].sum()) for start in file_starts] if file_starts[1:] else file_starts
        keep(rows, true)
    warnings = tuple(set_back.warning() for set_back in set_backs[-1:])
    history = history.after(set_backs)
    if first is None or not len(rows["time"]):
        return None, history, warnings
    if writing.whole and not (rows["time"][1:] > rows["time"][:-1]).all():
        for start, stop in pairwise([*file_starts, len(rows["time"])]):
            _refuse_clashes(rows["time"][start:stop], rows["value"][start:stop])

    since = _since(rows["time"], first, meaning, timezone)
    history = _remember(history, rows, meaning, writing.at, now)
    return to_samples(rows, meaning, timezone, since), history, warnings


def _first_to_give(time: Ints, first_new: int, set_backs: list[SetBack], history: History) -> int | None:
    """The first stamp whose value may have changed; None if only a wrong clock has written."""
    for set_back in set_backs:
        if first_new in time[set_back.rows]:
            if set_back.after != history.set_back_after:  # Its first rows may have passed for corrections.
                return min(first_new, set_back.first)
            return None if set_back.ongoing else int(time[set_back.rows.stop])
    if history.withheld_from and all(one.after != history.set_back_after for one in set_backs):
        return min(first_new, history.withheld_from)  # They were corrections after all.
    return first_new


def _refuse_clashes(time: Ints, values: Floats) -> None:
    time, values = time[-ROWS_JUDGED:], values[-ROWS_JUDGED:]
    order = time.argsort(kind="stable")
    repeated = np.diff(time[order]) == 0
    clashes = np.count_nonzero(repeated & (np.abs(np.diff(values[order])) > 0))
    if clashes >= LEAST_CLASHES and clashes > CLASHING_SHARE * np.count_nonzero(~repeated):
        raise SourceError(
            "many stamps come more than once with different values; if the time of day has a column of its "
            'own, list both in time_column, and if several sensors share the file, set where = { NAME = "…" }'
        )


def _since(time: Ints, first_new: int, meaning: Meaning, timezone: str) -> float:
    earlier = time[time < first_new]
    if not len(earlier):
        return -np.inf
    if meaning.daily:
        day = local_date(timezone, from_unix(first_new + TO_MIDDLE_OF_DAY_S[meaning.stamp]))
        # A mean's day may turn out to have had 23 or 25 hours, and a counter's last reading to be a glitch.
        again = meaning.unit in RATES or meaning.counter
        return local_moment(timezone, day - ONE_DAY if again else day).timestamp()
    earlier.sort()
    reach = max(int(earlier[-ROWS_GIVEN_AGAIN:][0]), first_new - LONGEST_S)
    return (reach - 1) // QUARTER_S * QUARTER_S


def _remember(history: History, rows: Rows, meaning: Meaning, written_at: float, now: float) -> History:
    """Also puts a counter's last reading before the rows, if they no longer hold it."""
    time, reading = rows["time"], history.reading
    step_s = usual_step_s(time) if len(time) > ROWS_GIVEN_AGAIN or not history.step_s else None
    newest = int(time.max(initial=history.newest or 0, where=time <= now + DAY_S)) or None
    if meaning.counter:
        if reading and reading[0] < time.min():
            for name, column in rows.items():
                rows[name] = np.insert(column, 0, {"time": reading[0], "value": reading[1]}.get(name, np.nan))
        if len(counting := np.flatnonzero(rows["value"] * meaning.scale > 0)):
            reading = [int(rows["time"][counting[-1]]), float(rows["value"][counting[-1]])]
    lag_s = written_at - newest if newest else None
    return replace(history, step_s=step_s or history.step_s, newest=newest, lag_s=lag_s, reading=reading)
