"""How often the drift check fires on the archive stations, as they are and with 15% lost over 90 days."""

from dataclasses import replace

import numpy as np

from clearcast.quality.gain import sensor_gain
from clearcast.quality.recent import DAYS_NEEDED, count_known, recent_days
from tests.benchmarks.findings import as_of, measured_days

FALL = np.concatenate([np.linspace(1, 0.85, 90), np.full(56, 0.85)])
YOUNGEST_DAYS, FEWEST_OF_FOUR_WEEKS = 410, 20


def fires(station, days):
    """Whether the check fires in each week; and by (week, weeks into a fall that began then)."""
    weeks = days["date"].iloc[0] + np.arange(YOUNGEST_DAYS, np.ptp(days["date"]).days + 1, 7).astype("m8[D]")
    recent = recent_days(*as_of(station, days, weeks))
    later = len(FALL) // 7
    begins = np.flatnonzero(count_known(recent.clearsky_index[:-later, :28]) >= FEWEST_OF_FOUR_WEEKS)
    after = []
    for week in range(1, later + 1):
        gain = np.append(FALL[: 7 * week][::-1], np.ones(DAYS_NEEDED - 7 * week)).astype(np.float32)
        after.append(
            sensor_gain(replace(recent, clearsky_index=recent.clearsky_index * gain)).drifted[begins + week]
        )
    return sensor_gain(recent).drifted[begins], np.column_stack(after)


if __name__ == "__main__":
    alarms, after = map(np.concatenate, zip(*(fires(*one) for one in measured_days("archive")), strict=True))
    print(f"Of {len(alarms)} weeks, {alarms.mean():.1%} are flagged as they are.")
    print(
        f"Of falls that begin in them, {after.any(axis=1).mean():.0%} are flagged by 8 weeks after their end."
    )
