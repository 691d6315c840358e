"""Rows from a logger whose date was set back, which must not rewrite the days that they name.

Corrections repeat old stamps too. The difference is that logging takes time. Rows from a wrong clock stand
where rows are lacking: the true stamps pause for about as long as the wrong ones run. Corrections come all at
once, and leave no such hole.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clearcast.sources.intervals import DAILY_S, usual_step_s
from clearcast.sources.rows import Rows
from clearcast.tables import Ints
from clearcast.times import DAY_S, HOUR_S, from_unix, iso_utc

LEAST_JUMP_S = 12 * HOUR_S  # A shorter step back is a clock being adjusted, and the last value counts.
FACTORY_JUMP_S = 300 * DAY_S  # A logger that has lost its clock starts again in some year long past.
LONGEST_OUTAGE_S = 90 * DAY_S  # What may have come before that.
LEAST_HOLE, GREATEST_HOLE = 0.75, 2  # As a share of the time that the rows cover. A day more is allowed.
LEAST_ROWS = 3  # Fewer are taken for corrections, unless they carry on at the same time of day.
SAME_STAMP_STEPS = 0.6


@dataclass(frozen=True)
class Writing:
    """How some rows came to be. They are in the order in which they were written."""

    file_starts: list[int]  # Where each file's rows begin.
    whole: bool  # They are all that those files hold, and not just their ends.
    first_new: int  # The earliest stamp that was not read before.
    at: float  # When the last was written.
    by_logger: bool  # Unlike a typical year, whose months come from different years.


@dataclass(frozen=True)
class SetBack:
    rows: slice
    after: int  # The last true stamp.
    first: int
    ongoing: bool

    def warning(self) -> str:
        return (
            f"the logger's date went back from {iso_utc(from_unix(self.after))} to "
            f"{iso_utc(from_unix(self.first))}, and the {self.rows.stop - self.rows.start:,} rows since are "
            "left out; set its clock and correct their dates, or, if they are corrections, put them in "
            "place of the old rows"
        )


@dataclass(frozen=True)
class History:
    """What earlier reads have shown of a logger. It is kept in the cursor, since files are rotated."""

    newest: int | None = None
    step_s: int | None = None
    lag_s: float | None = None  # How long after that stamp its file was written.
    reading: list[float] | None = None  # A counter's last stamp and value.
    set_back_after: int | None = None  # The last true stamp before the latest set-back.
    withheld_from: int | None = None  # While that goes on, its first stamp...
    warning: str = ""  # ...and what to say of it.

    def after(self, set_backs: list[SetBack]) -> Self:
        if set_backs and (last := set_backs[-1]).ongoing:
            return replace(self, set_back_after=last.after, withheld_from=last.first, warning=last.warning())
        after = set_backs[-1].after if set_backs else self.set_back_after
        return replace(self, set_back_after=after, withheld_from=None, warning="") if after else self

    def warnings(self) -> tuple[str, ...]:
        return (self.warning,) if self.warning else ()


def find_set_backs(rows: Rows, writing: Writing, history: History, now: float) -> list[SetBack]:
    time = rows["time"]
    # A rotated file no longer holds the rows that it would overwrite.
    rotated = history.newest is not None and time[0] <= history.newest - LEAST_JUMP_S
    rotated = rotated and (time.max() < (history.newest or 0) or history.newest == history.set_back_after)
    steps_back = (time[1:] < time[:-1]).nonzero()[0]
    if not rotated and not (time[steps_back] - time[steps_back + 1] >= LEAST_JUMP_S).any():
        return []
    newest = np.empty(len(time) + 1, np.int64)  # Before each row. A misprinted year to come does not count.
    newest[0], newest[1:] = np.iinfo(np.int64).min, time
    newest[newest > now + DAY_S] = newest[0]
    if rotated and history.newest and history.newest not in time:
        newest[0] = history.newest
    np.maximum.accumulate(newest, out=newest)
    behind = np.concatenate([[False], time <= newest[:-1], [False]])
    found = []
    for first, stop in np.flatnonzero(behind[1:] != behind[:-1]).reshape(-1, 2).tolist():
        run = SetBack(slice(first, stop), int(newest[first]), int(time[first]), stop == len(time))
        if run.after - run.first >= LEAST_JUMP_S and _is_logged(run, rows, writing, history):
            found.append(run)
    return found


def _is_logged(run: SetBack, rows: Rows, writing: Writing, history: History) -> bool:
    stamps, earlier = rows["time"][run.rows], rows["time"][: run.rows.start]
    step_s = usual_step_s(earlier) or history.step_s or HOUR_S
    daily, span_s = step_s >= DAILY_S, int(np.ptp(stamps)) + step_s
    caught_up = stamps[-1] > run.after - 2 * step_s
    if run.after == history.set_back_after and (run.ongoing or caught_up):
        return True
    if run.ongoing:  # A day's total is written when the day is over.
        hole_s = writing.at - run.after - daily * DAY_S
    else:
        hole_s = rows["time"][run.rows.stop] - run.after - step_s
        # A clock that is still wrong has run past the hole, which shows only in how late its stamps now are.
        if caught_up and history.lag_s is not None and run.after >= (history.newest or 0):
            hole_s += max(writing.at - rows["time"][-1] - history.lag_s, 0)
    if hole_s < LEAST_HOLE * span_s:
        return False
    far = run.after - run.first > FACTORY_JUMP_S and run.rows.start not in writing.file_starts
    if far and stamps.max() < earlier.min():
        return hole_s < GREATEST_HOLE * span_s + LONGEST_OUTAGE_S
    if hole_s > GREATEST_HOLE * span_s + DAY_S or (usual_step_s(stamps) or 0) > 2 * step_s:
        return False
    if not len(earlier):
        return True
    # The hour of slack is for a jump across a change to summer time.
    off_s = (run.first - run.after - step_s + DAY_S // 2) % DAY_S - DAY_S // 2
    carries_on = min(abs(off_s), abs(abs(off_s) - HOUR_S)) < step_s / 2
    enough = len(stamps) >= LEAST_ROWS or (carries_on and len(stamps) > daily)
    return enough and _overwrites(run, rows, step_s)


def _overwrites(run: SetBack, rows: Rows, step_s: int) -> bool:
    """Whether most of the run falls on readings, and changes some. Else it fills a gap, or is a copy."""
    stamps, values = rows["time"][run.rows], rows["value"][run.rows]
    earlier, reach_s = rows["time"][: run.rows.start], SAME_STAMP_STEPS * step_s
    there: Ints = np.flatnonzero((earlier >= stamps.min() - reach_s) & (earlier <= stamps.max() + reach_s))
    if not len(there):
        return False
    there = there[earlier[there].argsort(kind="stable")]
    twin = there[earlier[there].searchsorted(stamps - reach_s).clip(max=len(there) - 1)]
    covered = np.abs(earlier[twin] - stamps) <= reach_s
    return bool(covered.mean() >= 0.5 and (np.abs(rows["value"][twin] - values)[covered] > 0).any())
