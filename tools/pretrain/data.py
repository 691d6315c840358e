"""The stations to learn from, each cut before its scored year."""

import hashlib
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from clearcast import config
from clearcast.loading import read_station
from clearcast.series.records import Records

SITE_KEYS = ("id", "latitude", "longitude", "altitude_m", "timezone")


@dataclass(frozen=True)
class Source:
    """One station."""

    folder: str
    station: config.Station
    records: Records
    files: tuple[Path, ...]


def read_folder(folder: Path, without: Collection[str] = ()) -> Iterator[Source]:
    """The folder has `stations.csv`, and for each station `ID.csv` and perhaps `ID-guidance.csv`."""
    for site in pd.read_csv(folder / "stations.csv").to_dict("records"):
        name = site["id"]
        if name in without:
            continue
        files = {"source": folder / f"{name}.csv", "guidance": folder / f"{name}-guidance.csv"}
        files = {key: path for key, path in files.items() if path.exists()}
        settings = {key: site[key] for key in SITE_KEYS}
        settings |= {key: {"kind": "table", "path": path.name} for key, path in files.items()}
        (station,) = config.parse({"stations": [settings]}, folder).stations
        records = read_station(station, time.time()).records
        records = replace(records, readings=records.readings[~records.readings["daily"]])
        if "test_year" in site:
            records = between(records, pd.Timestamp.min, pd.Timestamp(site["test_year"], 1, 1))
        yield Source(folder.name, station, records, tuple(files.values()))


def between(records: Records, first: pd.Timestamp, before: pd.Timestamp) -> Records:
    tables = {name: getattr(records, name) for name in ("days", "readings", "guidance")}
    return replace(
        records,
        **{
            name: table[(table["date"] >= first) & (table["date"] < before)].reset_index(drop=True)
            for name, table in tables.items()
            if len(table)
        },
    )


def digest(files: Sequence[Path]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(path.read_bytes()).digest() for path in files)).hexdigest()


def describe(sources: Sequence[Source]) -> dict[str, object]:
    """What a pretrained file says of its training data."""
    files = [path for source in sources for path in source.files]
    spans = {
        f"{source.folder}/{source.station.id}": [
            f"{day:%Y-%m-%d}" for day in source.records.days["date"].iloc[[0, -1]]
        ]
        for source in sources
    }
    return {
        "sha256": digest(files),
        "files": [f"{path.parent.name}/{path.name}" for path in files],
        "days": spans,
    }
