"""Forecast files. A reader sees the old file or the new one, never half, also after a power cut."""

import os
import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from clearcast.config import Config
from clearcast.store.forecasts import ForecastKey
from clearcast.times import DAY_S, QUARTER_S, zone_info

FOLDER, LATEST, POWER_SERIES, UPDATE = "forecasts", "latest.json", "power.json", "update.json"
REWRITTEN_FOR_S = 2 * DAY_S
KW_PER_MW, MW_DECIMALS = 1000, 6
_USUAL = ("p10", "p50", "p90")
_NAME = "{date}-{slot}-d{days_ahead}"
_NAME_PATTERN = re.compile(r"(\d{4}-\d\d-\d\d)-(.+)-d(\d)\.json")


def folder(config: Config) -> Path:
    """It has a folder for each station and portfolio."""
    return config.service.state_dir / FOLDER


def render(data: str) -> dict[str, str]:
    """A forecast's CSV and JSON files, by name. A portfolio's CSV is the trader's file."""
    forecast = from_json(data)
    name = _NAME.format_map(forecast)
    rows = _schedule(forecast) if "portfolio" in forecast else _profile(forecast)
    return {
        f"{name}.csv": "".join(",".join(map(str, row)) + "\n" for row in rows),
        f"{name}.json": data + "\n",
    }


def _profile(forecast: dict[str, Any]) -> list[list[Any]]:
    profile = forecast["profile"]
    power = list(profile[0]["power_kw"] or ())
    header = [
        "start_utc",
        "end_utc",
        *(f"ghi_w_m2_{name}" for name in _USUAL),
        *(f"power_kw_{name}" for name in power),
    ]
    rows = (
        [row["start"], row["end"], *row["ghi_w_m2"].values(), *(row["power_kw"] or {}).values()]
        for row in profile
    )
    return [header, *rows]


def _schedule(forecast: dict[str, Any]) -> list[list[Any]]:
    """A row for each quarter-hour of the market day, in MW. An hour's value stands for each of its four."""
    zone, quarter = zone_info(forecast["timezone"]), timedelta(seconds=QUARTER_S)
    plants = forecast["schedule_kw"]
    rows: list[list[Any]] = [["position", "start", "end", *(f"{name}_mw" for name in plants), "total_mw"]]
    for interval, *parts_kw in zip(forecast["profile"], *plants.values(), strict=True):
        start, end = (datetime.fromisoformat(interval[name]) for name in ("start", "end"))
        values = [f"{kw / KW_PER_MW:.{MW_DECIMALS}f}" for kw in (*parts_kw, sum(parts_kw))]
        while start < end:
            rows.append(
                [len(rows), *(at.astimezone(zone).isoformat() for at in (start, start + quarter)), *values]
            )
            start += quarter
    return rows


def write(folder: Path, files: dict[str, str]) -> None:
    """They appear in the order given."""
    folder.mkdir(parents=True, exist_ok=True)
    handle = os.open(folder, os.O_RDONLY)
    try:
        for name, text in files.items():
            partial = folder / f".{name}.tmp"
            try:
                with partial.open("wb") as file:
                    file.write(text.encode())
                    file.flush()
                    os.fsync(file.fileno())
            except OSError:
                partial.unlink(missing_ok=True)
                raise
            partial.replace(folder / name)
        os.fsync(handle)
    finally:
        os.close(handle)


def _path(folder: Path, key: ForecastKey, ending: str) -> Path:
    return folder.joinpath(key.station, _NAME.format_map(key._asdict()) + ending)


def read_forecast(folder: Path, key: ForecastKey) -> str | None:
    try:
        return _path(folder, key, ".json").read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return None


def forecast_keys(folder: Path, owner: str) -> set[ForecastKey]:
    """Of the forecasts that have a file."""
    names = (_NAME_PATTERN.fullmatch(path.name) for path in (folder / owner).glob("*.json"))
    return {ForecastKey(owner, name[1], name[2], int(name[3])) for name in names if name}


def remove(folder: Path, key: ForecastKey) -> None:
    for ending in (".json", ".csv"):
        _path(folder, key, ending).unlink(missing_ok=True)
