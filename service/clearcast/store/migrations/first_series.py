"""Reading the packed arrays of schema 1, whose meaning lay in the code. This is where it is kept."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import groupby

import numpy as np
import pandas as pd

from clearcast.quality.limits import FAULTS
from clearcast.series.days import FLAGS
from clearcast.store import series
from clearcast.store.connection import Db
from clearcast.tables import concat_stations, station_column
from clearcast.times import DAY_S, HOUR_S, QUARTER_S
from clearcast.times.columns import as_dates, as_moments, local_moments, unix_seconds

WEATHER = (
    *("temp_c", "temp_min_c", "temp_max_c", "humidity_pct", "pressure_hpa", "precip_mm", "wind_m_s"),
    *("sunshine_h", "aerosol_depth", "angstrom_exponent"),
)
CHANNELS = ("ghi", "cover", "wait_s", *WEATHER)  # By their bit in `readings.channels`.
QUARTERS = 100  # The cells of each channel in a sub-daily row. A daily total has one.
FLAG_NAMES = ("good", "missing", "no_sun", "excluded", "unfinished", "impossible", "covered", "stuck", "gap")
DAY_RECORD = np.dtype(
    [
        ("day", "<i4"),
        ("flag", "<i4"),
        ("clearsky_index", "<f8"),
        ("ghi_wh_m2", "<f4"),
        ("ghi_clear_wh_m2", "<f4"),
        ("coverage", "<f4"),
        ("index_so_far", "<f8"),
        ("evening_index", "<f4"),
        ("noon_shift_min", "<f4"),
        *((name, "<f4") for name in WEATHER),
    ]
)
GUIDANCE_RECORD = np.dtype(
    [
        ("day", "<i4"),
        ("start", "<i8"),
        ("end", "<i8"),
        ("available", "<i8"),
        ("ghi", "<f4"),
        ("archived", "?"),
    ]
)
ROWS_AT_ONCE = 100_000  # Bounds memory.


def copy_series(db: Db) -> None:
    waiting: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for station, timezone in db.execute("SELECT id, timezone FROM stations").fetchall():
        waiting["days"].append(_days(db, station))
        waiting["source"].append(_readings(db, station, timezone))
        waiting["guidance"].append(_guidance(db, station))
        if sum(len(table) for tables in waiting.values() for table in tables) > ROWS_AT_ONCE:
            _save(db, waiting)
            waiting.clear()
    _save(db, waiting)


def _save(db: Db, tables: Mapping[str, list[pd.DataFrame]]) -> None:
    series.save(db, series.DAYS, concat_stations(tables["days"]))
    series.save_readings(db, "source", concat_stations(tables["source"]))
    series.save(db, series.GUIDANCE, concat_stations(tables["guidance"]))


def _days(db: Db, station: str) -> pd.DataFrame:
    rows = db.execute("SELECT record FROM first_days WHERE station = ? ORDER BY date", (station,))
    records = np.frombuffer(b"".join(row[0] for row in rows), DAY_RECORD)
    flag_codes = FLAGS.categories.get_indexer(pd.Index(FLAG_NAMES))
    columns = {
        "station": station_column([station], len(records)),
        "date": as_dates(records["day"]),
        "flag": pd.Categorical.from_codes(flag_codes[records["flag"]], dtype=FLAGS),
    }
    numbers = {name: records[name] for name in DAY_RECORD.names or () if name not in ("day", "flag")}
    return pd.DataFrame(columns | numbers)


def _readings(db: Db, station: str, timezone: str) -> pd.DataFrame:
    query = "SELECT channels, length(cells), date, cells FROM first_readings WHERE station = ? ORDER BY date"
    parts = []
    for (bits, _), group in groupby(db.execute(query, (station,)), lambda row: (row[0], row[1])):
        _, _, dates, blobs = zip(*group, strict=True)
        names = [name for bit, name in enumerate(CHANNELS) if bits >> bit & 1]
        by_day_channel_and_cell = np.frombuffer(b"".join(blobs), "<f4").reshape(len(dates), len(names), -1)
        channels = dict(zip(names, by_day_channel_and_cell.swapaxes(0, 1), strict=True))
        parts.append(_as_readings(station, timezone, np.array(dates, "datetime64[s]"), channels))
    return concat_stations(parts)


def _as_readings(
    station: str, timezone: str, dates: np.ndarray, channels: dict[str, np.ndarray]
) -> pd.DataFrame:
    """Each channel is by (day, cell)."""
    daily = channels["ghi"].shape[1] < QUARTERS
    present = np.any([~np.isnan(cells) for name, cells in channels.items() if name != "wait_s"], axis=0)
    present[:, 0] |= ~present.any(axis=1)  # A day of blanks stays a day.
    day, cell = np.nonzero(present)
    values = {name: cells[day, cell] for name, cells in channels.items()}
    start = unix_seconds(local_moments(timezone, dates))[day] + cell * QUARTER_S
    if daily:
        ghi, share = values["ghi"] / np.float32(DAY_S / HOUR_S), (~np.isnan(values["ghi"])).astype(np.float32)
        sample_end = unix_seconds(local_moments(timezone, dates + np.timedelta64(1, "D")))[day]
    else:
        ghi, share = values["ghi"], np.nan_to_num(values["cover"])
        sample_end = start + QUARTER_S + np.nan_to_num(values["wait_s"]).astype(int)
    columns = {
        "station": station_column([station], len(day)),
        "date": dates[day],
        "start": as_moments(start),
        "sample_end": as_moments(sample_end),
        "daily": np.full(len(day), daily),
        "unfinished": daily & (values["cover"] == 0),
        "ghi_w_m2": ghi,
        "measured_share": share,
        "sound_ghi_w_m2": ghi,
        "sound_share": share,
        "fault": pd.Categorical.from_codes(np.full(len(day), -1), dtype=FAULTS),
    }
    return pd.DataFrame(columns | {name: values[name] for name in WEATHER if name in values})


def _guidance(db: Db, station: str) -> pd.DataFrame:
    query = "SELECT model, cells FROM first_guidance WHERE station = ? ORDER BY date, model"
    rows = db.execute(query, (station,)).fetchall()
    if not rows:
        return pd.DataFrame()
    models, blobs = zip(*rows, strict=True)
    records = np.frombuffer(b"".join(blobs), GUIDANCE_RECORD)
    columns = {
        "station": station_column([station], len(records)),
        "date": as_dates(records["day"]),
        "model": pd.Categorical(models).repeat([len(blob) // GUIDANCE_RECORD.itemsize for blob in blobs]),
        "start": as_moments(records["start"].copy()),
        "end": as_moments(records["end"].copy()),
        "available_at": as_moments(records["available"].copy()),
        "archived": records["archived"],
        "ghi_w_m2": records["ghi"],
    }
    return pd.DataFrame(columns)
