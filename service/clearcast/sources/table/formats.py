"""Formats of the solar networks and data sets, which pvlib reads."""

import tempfile
import warnings
from pathlib import Path

import pandas as pd
from pvlib import iotools

from clearcast.config.sources import TableSource
from clearcast.sources.base import NotATable, SourceError
from clearcast.sources.rows import Rows, take
from clearcast.sources.stamps import NO_TIME, parse
from clearcast.sources.table.files import MAX_HELD_BYTES, Content
from clearcast.sources.table.layout import Layout

# pvlib's reader, and what the stamps that it returns mark.
_READERS = {
    "bsrn": (iotools.read_bsrn, "start"),
    "cams": (lambda path: iotools.read_cams(path, label="left"), "start"),
    "crn": (iotools.read_crn, "end"),
    "epw": (iotools.read_epw, "start"),
    "midc": (iotools.read_midc, "end"),
    "nsrdb": (iotools.read_nsrdb_psm4, "instant"),
    "pvgis": (lambda path: iotools.read_pvgis_hourly(path, "csv"), "instant"),
    "solaranywhere": (iotools.read_solaranywhere, "end"),
    "solrad": (iotools.read_solrad, "end"),
    "srml": (iotools.read_srml, "start"),
    "surfrad": (iotools.read_surfrad, "end"),
    "tmy3": (lambda path: iotools.read_tmy3(path, encoding="latin-1"), "end"),
}


def read_format(content: Content, source: TableSource) -> tuple[Rows, Layout]:
    reader, stamp = _READERS[str(source.format)]
    # Some of the readers take only the name of an unpacked file.
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        with (path := Path(folder, "data.txt")).open("wb") as copy:
            copy.writelines(content.chunks(limit=MAX_HELD_BYTES))
        try:
            result = reader(str(path))
            data, about = result if isinstance(result, tuple) else (result, {})
            time = parse(pd.DatetimeIndex(data.index).tz_convert("UTC"), "ISO8601", aware=True)
        except Exception as error:  # pvlib lets through whatever a wrong file makes pandas raise.
            cause = f"{type(error).__name__}: {error!s:.80}"
            raise NotATable(f"pvlib cannot read it as {source.format} ({cause}); check format") from None
    if source.format == "pvgis":
        slope = float(str(about["inputs"].get("Slope", "nan")).split()[0])
        if slope != source.tilt:
            raise SourceError(f"it is for a slope of {slope:g}°, so it is not GHI; ask PVGIS for slope 0")
        data["ghi"] = data.filter(like="poa_").sum(axis=1)

    names = {"value": source.column or source.ghi_column or ("ghi_0" if source.format == "srml" else "ghi")}
    names |= {name: column.name for name, column in source.columns.items()}
    rows: Rows = {"time": time}
    for role, name in names.items():
        if not (found := [column for column in data if str(column).lower() == name.lower()]):
            setting = "ghi_column" if role == "value" else "columns"
            raise NotATable(f"pvlib finds no column {name!r}; set {setting} to one of {list(data)}")
        rows[role] = pd.to_numeric(data[found[0]], errors="coerce").to_numpy(float, copy=True)
    rows = take(rows, time != NO_TIME)
    if not len(rows["time"]):
        raise NotATable("it has no rows; download it again")
    shown = [f"{source.format} format", names["value"]]
    return rows, Layout(shown, ["pvlib"], source.unit or "W/m2", source.stamp or stamp, zoned=True)
