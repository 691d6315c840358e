"""What only meters have: a sign, and a place in the wiring."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from clearcast.series.quantities import POWER
from clearcast.sources.base import Cursor, Fetched
from clearcast.tables import Floats

ROWS_JUDGED = 20_000
PEAK_SHARE = 0.02  # The peak is taken this far in from the extreme, so that no glitch sets it.
# Inverters and transformers draw under 1% of the peak at night. A building draws more, and for most of it.
DRAWING_SHARE, LEAST_DRAWING_ROWS, LEAST_DRAWING_TIME = 0.015, 24, 0.15

NET_METER = (
    "net meter: it often shows power drawn from the grid, so it measures what is exported and not what is "
    "produced; use the inverter's or a generation meter's column"
)


def read_signed(read: Callable[[Cursor], Fetched], cursor: Cursor, find_sign: bool) -> Fetched:
    """Read a meter, with production positive whichever way it is wired.

    Production is the direction of the highest power. The cursor remembers that peak. If a higher one comes
    in the other direction, as on the first morning after a night of standby, all is read again.
    """
    seen = cursor.get("meter", {"peak_kw": 0.0, "rows": 0, "drawing": 0})
    fetched = read({name: value for name, value in cursor.items() if name != "meter"})
    if fetched.samples is not None:
        power = fetched.samples.table[POWER].to_numpy()
        judged = power[:: len(power) // ROWS_JUDGED + 1]
        judged = np.sort(judged[~np.isnan(judged)])
        peak_kw = max(seen["peak_kw"], _peak_kw(judged, find_sign), key=abs)
        if peak_kw * seen["peak_kw"] < 0:
            return read_signed(read, {}, find_sign)
        drawing = int(np.count_nonzero(judged * peak_kw < -DRAWING_SHARE * peak_kw**2))
        seen = {"peak_kw": peak_kw, "rows": seen["rows"] + len(judged), "drawing": seen["drawing"] + drawing}
        if peak_kw < 0:
            fetched.samples.table[POWER] = 0 - power
            fetched.how["sign"] = "negative when producing"
    net = seen["drawing"] >= max(LEAST_DRAWING_ROWS, LEAST_DRAWING_TIME * seen["rows"])
    warnings = fetched.warnings + ((NET_METER,) if net else ())
    return replace(fetched, cursor=fetched.cursor | {"meter": seen}, warnings=warnings)


def _peak_kw(ordered: Floats, either_sign: bool) -> float:
    if not len(ordered):
        return 0.0
    inward = min(int(PEAK_SHARE * len(ordered)) + 1, (len(ordered) - 1) // 2)
    lowest, highest = float(ordered[inward]), float(ordered[-1 - inward])
    return lowest if either_sign and -lowest > highest else max(highest, 0.0)
