"""Reading config.toml, and saying what is wrong with it."""

import difflib
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from clearcast.config.base import ConfigError, Settings
from clearcast.config.fleet import read_fleet
from clearcast.config.schema import Config
from clearcast.config.stations import Station

Table = dict[str, Any]
_FEEDS = ("source", "meter", "guidance", "availability", "benchmarks")


def load(path: Path) -> Config:
    try:
        raw = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}; pass --config FILE, or run `clearcast init`") from None
    except UnicodeError:
        raise ConfigError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise ConfigError(f"{path} nests brackets too deeply; no setting needs more than four") from None
    try:
        return parse(raw, path.absolute().parent)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
    except RecursionError:
        raise ConfigError(f"{path} nests keys too deeply; no setting needs more than four") from None


def parse(raw: Table, folder: Path) -> Config:
    """Validate settings whose relative paths start at `folder`."""
    raw = dict(raw)
    defaults, fleet, stations = raw.pop("defaults", {}), raw.pop("fleet", None), raw.get("stations", [])
    if not isinstance(defaults, dict) or not isinstance(fleet, str | None):
        raise ConfigError('write `fleet = "FILE.csv"` above all sections, and [defaults] as a section')
    if not isinstance(stations, list) or not all(isinstance(station, dict) for station in stations):
        raise ConfigError("stations: start each station with [[stations]], in double brackets")
    shared = _merged({"classes": raw.get("classes", {})}, defaults)
    listed = [*stations, *(read_fleet(folder / fleet) if fleet else ())]
    if not listed:
        raise ConfigError("stations: there is none; add a [[stations]] section, or run `clearcast init`")
    raw["stations"] = [_with_id(_merged(shared, station), str(station.get("id"))) for station in listed]
    try:
        return Config.model_validate(raw, context={"folder": folder})
    except ValidationError as error:
        # A misspelt key also shows as a missing one; the misspelling is the cause.
        first = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        raise ConfigError(_explain(first, raw)) from None


def _merged(base: Table, own: Table) -> Table:
    merged = base | own
    for key in base.keys() & own.keys():
        old, new = base[key], own[key]
        if isinstance(old, dict) and isinstance(new, dict) and new.get("kind") in (None, old.get("kind")):
            merged[key] = old | new
    return merged


def _with_id(station: Table, name: str) -> Table:
    """Fill `{id}` in, so that one line under [defaults] can name every station's file or series."""

    def filled(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: filled(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [filled(inner) for inner in value]
        return value.replace("{id}", name) if isinstance(value, str) else value

    return station | {key: filled(station[key]) for key in _FEEDS if key in station}


def _explain(error: ErrorDetails, raw: Table) -> str:
    key, node = "", raw
    for step in error["loc"]:
        if isinstance(node, dict) and step not in node and step in (node.get("kind"), "(days)", "(updates)"):
            continue  # pydantic lists the kind of a source or a slot as if it were a key.
        try:
            node = node[step]  # type: ignore[index]
        except (LookupError, TypeError):
            node = {}
        if isinstance(step, int):
            key += f"[{node.get('id') or node.get('name') or step + 1}]" if isinstance(node, dict) else ""
        else:
            key += f".{step}" if key else step
    if error["type"] == "extra_forbidden":
        word = str(error["loc"][-1]).lower()
        known = {"defaults", "fleet", *_keys(Settings)}
        if word in known and word == error["loc"][-1]:
            home = "a station or [defaults]" if word in Station.model_fields else "another section"
            return f"{key}: this key belongs to {home}; see docs/configuration.md"
        close = difflib.get_close_matches(word, known, n=1)
        return f"{key}: unknown key; " + (f"did you mean `{close[0]}`?" if close else "remove it")
    text = "missing; add it" if error["type"] == "missing" else error["msg"].removeprefix("Value error, ")
    return f"{key}: {text}" if key else text


def _keys(model: type[Settings]) -> Iterator[str]:
    yield from (field.alias or name for name, field in model.model_fields.items())
    for child in model.__subclasses__():
        yield from _keys(child)
