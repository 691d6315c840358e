"""What the checks found about a station. Nothing here imports NumPy, so `clearcast status` can use it."""

from typing import NamedTuple

CLOCK_LIMIT_MIN = 25  # Afternoon storms move noon by up to this; a wrong `stamp` on hours, by 30 or 60.
GAIN_LIMIT = 0.92  # Clean sensors' clear days differ by a few percent from one year to the next.


class Finding(NamedTuple):
    reason: str  # As a degraded forecast gives it, such as `check_longitude`.
    key: str  # The setting to look at, such as `longitude` or `source.scale`.
    text: str  # What was seen, and what to do.
    degrades: (
        bool  # The settings contradict the data, so no forecast is `ok`. Otherwise it is only a trouble.
    )


class StationReport(NamedTuple):
    clock_error_min: float | None = None  # How much later than solar noon the readings are centred.
    sensor_gain: float | None = None  # The index of clear days now, over that before.
    findings: tuple[Finding, ...] = ()


SensorReport = dict[str, StationReport]  # By station id.
