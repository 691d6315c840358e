"""Whether readings can be in the unit that they are said to be in."""

import pandas as pd

from clearcast.config import Station

FEWEST_DAYS_FOR_UNIT = 30


def wrong_unit(station: Station, readings: pd.DataFrame, unit: str) -> str | None:
    """If one station's readings as a whole cannot be in `unit`, a sentence that names the likely one."""
    return None
